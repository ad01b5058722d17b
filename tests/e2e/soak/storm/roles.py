"""What the storm's processes do. Each role is one step, which its process repeats until it is killed."""

import time
from contextlib import suppress
from pathlib import Path

from agentpost import (
    AgentChannel,
    AgentRuntime,
    AreaLocked,
    Caller,
    Directory,
    Mailbox,
    NotFound,
    PostOffice,
    Retry,
    TaskBoard,
    TaskNotClaimable,
    TaskStatus,
    current_job,
)
from agentpost._admin.log_trimming import trim_logs
from agentpost._store.store import locate_store
from tests.e2e.soak.storm.ledger import body_of, file_of, is_one_in, label_of
from tests.repositories import repository, worktree

TEAM = ("ann", "bob", "cy", "dee", "eve", "fay")
SERVER = "server"
ABSENT = "absent"
"""Follows a cursor. It claims only what is for it alone, so the rest must outlast purges and trimmed logs."""
BUILDERS = ("builder-a", "builder-b")
PLANNER, MAKER, REVIEWER = CREW = ("planner", "maker", "reviewer")
"""They work through plans with reviews. The board words their letters, so only their tasks are checked."""
LOCKERS = ("locker-a", "locker-b")
"""Each has a worktree of one repository, beside the office."""
AGENTS = (*TEAM, SERVER, ABSENT, *BUILDERS, *CREW, *LOCKERS)

JOBS_A_BATCH = 3

_RETENTION_SECONDS = 2


def found_office(root):
    directory = Directory(root)
    for name in AGENTS:
        directory.register(name)
    directory.set_group("team", TEAM)
    main = repository(root.parent / "shop")
    for name in LOCKERS:
        worktree(main, name)
    (root.parent / "sources").mkdir()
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
        choices = [others[:1], others[:2], others, [others[0], ABSENT], [ABSENT], [SERVER]]
        (to,) = self.random.choices(choices, [76, 8, 4, 1, 6, 5])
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
        """Serve for a moment, alone or in a pool, or stand by. Some letters are retried, or fail."""

        def answer(letter):
            label = label_of(letter.body)
            handled.append(label)
            self._check_whole(SERVER, letter)
            if is_one_in(10, label, "progress"):
                current_job().progress(body_of(f"note-{label}"))
                self.note("noted")
            if is_one_in(10, label, "failure"):
                raise Retry(after=0)
            if current_job().attempt == 1 and self.random.random() < 0.2:
                raise Retry(after=self.random.uniform(0, 0.2))
            return body_of(f"re-{label}")

        def owes_work():
            """A slow machine must see letters served too."""
            return len(handled) < 5 and not runtime.is_standby and runtime.mailbox.count()

        handled = []
        runtime = AgentRuntime(SERVER, root=self.root, shared=self.random.random() < 0.8)
        with runtime.serve_in_background(answer, concurrency=2, retries=1):
            time.sleep(self.random.uniform(0.1, 1.5))
            while (not until()) if until else owes_work():
                time.sleep(0.05)

    def follow(self):
        page = Mailbox(ABSENT, root=self.root).list(since=self._cursor)
        self._cursor = page.cursor
        self.note("listed", page.cursor, [envelope.token for envelope in page])
        for envelope in page:
            if envelope.recipients == (ABSENT,):
                self._claimed(ABSENT, Mailbox(ABSENT, root=self.root).claim(envelope.token))
        time.sleep(0.1)

    def open_task(self):
        label, areas = self._label(), self.random.sample(["/src", "/src/deep", "/docs", "/tests"], 2)
        task = TaskBoard("ann", root=self.root).open(label, body_of(label), areas=areas, key=label)
        self.note("opened", label, task.id)
        time.sleep(0.1)

    def build(self, name):
        board = TaskBoard(name, root=self.root)
        free = [task for task in board.tasks("open") if not task.assignee]
        for task in (*board.tasks("claimed", owner=name), *free[:5]):
            with suppress(AreaLocked, TaskNotClaimable):
                board.claim(task.id)
                self.note("took", task.id, name)
                assert {lock.path for lock in board.locks(owner=name)} == set(task.areas)
                rivals = [lock for lock in board.locks() if lock.owner != name]
                assert not [it for it in rivals for area in task.areas if _overlap(it.path, area)], rivals
                board.finish(task.id, result=body_of(f"done-{task.title}"))
        time.sleep(0.05)

    def open_plan(self):
        board, label = TaskBoard(PLANNER, root=self.root), self._label()
        first = board.open(label, body_of(label), assignee=MAKER, reviewer=REVIEWER)
        self.note("opened", label, first.id)
        self.note("opened", label, board.open(label, body_of(label), assignee=MAKER, after=first.id).id)
        time.sleep(0.5)

    def carry_out_plan(self):
        """Return whether anything is left to do."""
        maker, reviewer = (TaskBoard(name, root=self.root) for name in (MAKER, REVIEWER))
        tasks = [task for task in maker.tasks(TaskStatus.unfinished()) if task.opener == PLANNER]
        for task in tasks:
            if task.status == "awaiting_approval":
                reviewer.approve(task.id)
            elif not task.waits_on:
                maker.finish(maker.claim(task.id).id, result="Done.")
        time.sleep(0.1)
        return bool(tasks)

    def hold_lock(self, name):
        board = TaskBoard(name, root=self.root, caller=Caller(folder=str(self.root.parent / name)))
        with suppress(AreaLocked):
            board.lock(self.random.choice(["src", "src/api"]))
            assert {lock.owner for lock in board.locks() if lock.checkout} == {name}
            self.note("locked", name)
            time.sleep(0.03)
        board.unlock()
        time.sleep(self.random.uniform(0, 0.1))

    def operate(self):
        """Pause the server or everybody for a moment, and dismiss what has failed."""
        office, server = PostOffice(self.root), Mailbox(SERVER, root=self.root)
        office.pause(self.random.choice([SERVER, None]))
        self.note("paused")
        time.sleep(0.05)
        office.resume()
        for failure in server.failed():
            with suppress(NotFound):
                server.dismiss(failure.message_id)
                self.note("dismissed")
        time.sleep(self.random.uniform(0, 0.5))

    def purge(self):
        PostOffice(self.root).purge()
        time.sleep(self.random.uniform(0, 2))

    def trim(self):
        """A purge trims last, and in a storm seldom lives so long. So one process does that for all."""
        name = self.random.choice([*TEAM, SERVER, ABSENT, ABSENT])
        box = locate_store(self.root).box(name)
        logs = (box.received_log, box.sent_log, box.history)
        before = [log.trimmed_up_to() for log in logs]
        trim_logs(box)
        for log, earlier in zip(logs, before, strict=True):
            if log.trimmed_up_to() > earlier:
                self.note("trimmed", name)
        time.sleep(0.1)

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
        parts = {"data": [label]} if is_one_in(20, label, "data") else {}
        if is_one_in(20, label, "file"):
            parts["attachments"] = source = self.root.parent / "sources" / self.name
            source.write_text(file_of(label))
        key = label if is_keyed else None
        receipt = channel.message(address, body_of(label), key=key, delay=delay, **parts)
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
        if letter.kind != "error" and name not in CREW:
            self._check_whole(name, letter)

    def _check_whole(self, name, letter):
        label = label_of(letter.body)
        assert (letter.body, letter.data or [label]) == (body_of(label), [label]), letter
        for path in letter.attachments:
            try:
                assert Path(path).read_text() == file_of(label), letter
                self.note("read a file")
            except FileNotFoundError:  # Retention may have taken it while this process was frozen.
                with suppress(NotFound):
                    raise AssertionError(
                        f"{Mailbox(name, root=self.root).read(letter.token)} lost its file"
                    ) from None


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
    Life.trim,
    Life.open_task,
    Life.open_plan,
    Life.carry_out_plan,
    Life.operate,
    *(lambda life, name=name: life.hold_lock(name) for name in LOCKERS),
    *(lambda life, name=name: life.build(name) for name in BUILDERS),
)
