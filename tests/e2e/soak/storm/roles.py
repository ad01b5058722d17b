"""What the storm's processes do. Each role is one step, which its process repeats until it is killed."""

import time
from contextlib import suppress

from agentpost import (
    AgentChannel,
    AgentRuntime,
    AreaLocked,
    Directory,
    Mailbox,
    NotFound,
    PostOffice,
    Retry,
    TaskBoard,
    TaskNotClaimable,
    current_job,
)
from tests.e2e.soak.storm.ledger import body_of, label_of

TEAM = ("ann", "bob", "cy", "dee", "eve", "fay")
SERVER = "server"
ABSENT = "absent"
"""Claims nothing until the storm is over, so none of its threads may be purged."""
BUILDERS = ("builder-a", "builder-b")
AGENTS = (*TEAM, SERVER, ABSENT, *BUILDERS)

JOBS_A_BATCH = 3

_RETENTION_SECONDS = 2


def found_office(root):
    directory = Directory(root)
    for name in AGENTS:
        directory.register(name)
    directory.set_group("team", TEAM)
    PostOffice(root).configure(retention_days=_RETENTION_SECONDS / 86400)


class Life:
    """One process, from its start to its death. `past` holds the records of the last one in its place."""

    def __init__(self, root, name, ledger, random, past=(), count_letter=lambda: None):
        self.root, self.name, self.random = root, name, random
        self.note = ledger.note
        self._count_letter = count_letter
        self._labels = 0
        self._cursor = next((facts[0] for event, *facts in reversed(past) if event == "listed"), None)
        self._in_doubt = past[-1][1:] if past and past[-1][0] == "sending" else None
        plans = [facts for event, *facts in past if event in ("planning", "planned")]
        self._plan = plans[-1] if plans else None

    def send(self):
        if self._in_doubt:
            (label, sender, to, is_keyed), self._in_doubt = self._in_doubt, None
            if is_keyed:
                self._message(label, sender, to, to, is_keyed)
        sender, *others = self.random.sample(TEAM, len(TEAM))
        choices = [others[:1], others[:2], others, [others[0], ABSENT], [SERVER]]
        (to,) = self.random.choices(choices, [82, 8, 4, 1, 5])
        is_keyed = self.random.random() < 0.25
        self._message(self._label(), sender, "@team" if to is others else to, to, is_keyed)
        self._count_letter()

    def race_for_key(self):
        """Every process in this role sends the same letter, with the same key, in the same moment."""
        time.sleep(0.1 - time.time() % 0.1)
        self._message(f"shared-{time.time():.1f}", "ann", "bob, cy", ["bob", "cy"], True)

    def claim(self):
        name = self.random.choice(TEAM)
        for _ in range(50):
            if not (letter := self.claim_next(name)):
                time.sleep(0.01)
                return
            chance = self.random.random()
            with suppress(NotFound):  # Retention took it while this process was frozen.
                if chance < 0.01:
                    self.note("releasing", name, letter.token)
                    Mailbox(name, root=self.root).release(letter.token)
                elif chance < 0.15 and letter.sender in TEAM:
                    self._reply(name, letter)

    def claim_next(self, name):
        if letter := Mailbox(name, root=self.root).claim_next():
            self._claimed(name, letter)
        return letter

    def ask(self):
        label, sender = self._label(), self.random.choice(TEAM)
        self.note("sending", label, sender, [SERVER], False)
        with suppress(NotFound):
            panel = AgentChannel(sender, root=self.root).ask(
                SERVER,
                body_of(label),
                timeout=0.3,
                on_sent=lambda it: self.note("sent", label, it.message_id),
            )
            self._note_answers(sender, label, panel)
        self._count_letter()

    def plan(self):
        """Send a batch with a key, or pick up the one that the last process in this place died in."""
        (key, sender), self._plan = self._plan or (self._label(), self.random.choice(TEAM)), None
        self.note("planning", key, sender)
        labels = [f"{key}-{index}" for index in range(JOBS_A_BATCH)]
        for label in labels:
            self.note("sending", label, sender, [SERVER], True)
        channel = AgentChannel(sender, root=self.root)
        batch = channel.ask_many(SERVER, map(body_of, labels), key=key, timeout=0.3)
        for label, message_id in zip(labels, batch.message_ids, strict=True):
            self.note("sent", label, message_id)
            self._count_letter()
        for index, panel in batch:
            self._note_answers(sender, labels[index], panel)
        self.note("planned")

    def serve(self, until=None):
        """Serve for a moment, alone or in a pool, or stand by. Some letters need a second attempt."""

        def answer(letter):
            assert letter.body == body_of(label_of(letter.body))
            if current_job().attempt == 1 and self.random.random() < 0.2:
                raise Retry(after=self.random.uniform(0, 0.2))
            return body_of(f"re-{label_of(letter.body)}")

        runtime = AgentRuntime(SERVER, root=self.root, shared=self.random.random() < 0.8)
        with runtime.serve_in_background(answer, concurrency=2, retries=1):
            time.sleep(self.random.uniform(0.1, 1.5))
            while until and not until():
                time.sleep(0.05)

    def follow(self):
        page = Mailbox(ABSENT, root=self.root).list(since=self._cursor)
        self._cursor = page.cursor
        self.note("listed", page.cursor, [envelope.token for envelope in page])
        time.sleep(0.1)

    def open_task(self):
        label, areas = self._label(), self.random.sample(["/src", "/src/deep", "/docs", "/tests"], 2)
        task = TaskBoard("ann", root=self.root).open(label, body_of(label), areas=areas, key=label)
        self.note("opened", label, task.id)
        time.sleep(0.1)

    def build(self, name):
        board = TaskBoard(name, root=self.root)
        for task in (*board.tasks("claimed", owner=name), *board.tasks("open")[:5]):
            with suppress(AreaLocked, TaskNotClaimable):
                board.claim(task.id)
                self.note("took", task.id, name)
                assert {lock.path for lock in board.locks(owner=name)} == set(task.areas)
                rivals = [lock for lock in board.locks() if lock.owner != name]
                assert not [it for it in rivals for area in task.areas if _overlap(it.path, area)], rivals
                board.finish(task.id, result=body_of(f"done-{task.title}"))
        time.sleep(0.05)

    def purge(self):
        PostOffice(self.root).purge()
        time.sleep(self.random.uniform(0, 2))

    def ring(self, name):
        """Send one more letter, since it is senders who clear away the doorbells of dead waiters."""
        self._message(self._label(), "ann", name, [name], False)

    def _label(self):
        self._labels += 1
        return f"{self.name}-{self._labels}"

    def _message(self, label, sender, address, to, is_keyed):
        self.note("sending", label, sender, to, is_keyed)
        channel = AgentChannel(sender, root=self.root)
        delay = self.random.uniform(0, 0.2) if self.random.random() < 0.03 else None
        receipt = channel.message(address, body_of(label), key=label if is_keyed else None, delay=delay)
        self.note("sent", label, receipt.message_id)

    def _reply(self, name, letter):
        label = self._label()
        self.note("sending", label, name, [letter.sender], False)
        self.note(
            "sent", label, AgentChannel(name, root=self.root).reply(letter.token, body_of(label)).message_id
        )
        self._count_letter()

    def _note_answers(self, sender, label, panel):
        for response in panel.responses:
            self.note("awaited", sender, response.token)
        assert all(each.body == body_of(f"re-{label}") for each in panel.answers.values()), panel

    def _claimed(self, name, letter):
        self.note("claimed", name, letter.token)
        assert letter.kind == "error" or letter.body == body_of(label_of(letter.body)), letter


def _overlap(path, other):
    return f"{path}/".startswith(f"{other}/") or f"{other}/".startswith(f"{path}/")


CAST = (
    *[Life.send] * 4,
    *[Life.race_for_key] * 2,
    *[Life.claim] * 4,
    *[Life.serve] * 3,
    *[Life.purge] * 2,
    Life.ask,
    Life.plan,
    Life.follow,
    Life.open_task,
    *(lambda life, name=name: life.build(name) for name in BUILDERS),
)
