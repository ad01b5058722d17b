"""After a storm: let the office finish its work, then hold its files against the ledgers."""

import os
import time
from collections import Counter, defaultdict
from contextlib import closing
from datetime import datetime
from random import Random
from typing import NamedTuple

from agentpost import Mailbox, OfficeBoard, PostOffice, TaskBoard
from tests.e2e.soak import leaks
from tests.e2e.soak.storm import roles
from tests.e2e.soak.storm.graveyard import burying
from tests.e2e.soak.storm.ledger import Ledger, body_of, by_event, label_of, records


class Copy(NamedTuple):
    agent: str
    shelf: str
    purged_at: float | None


class Found(NamedTuple):
    """A letter as its files show it. They are read without the library."""

    headers: dict
    label: str
    is_whole: bool
    copies: list

    @property
    def is_note(self):
        return "X-Agent-Progress" in self.headers


def examine(storm):
    """Return every broken promise, each starting with one word for its kind, and some counts."""
    with burying(storm.graveyard), closing(Ledger(storm.ledgers / "calm")) as ledger:
        problems = list(
            _calm(storm, roles.Life(storm.root, "calm", ledger, Random(storm.seed), _past(storm)))
        )
    ledgers, letters = by_event(storm.ledgers), _letters(storm)
    for check in (_deliveries, _sends, _claims, _answers, _tasks, _cursor):
        problems += check(storm, ledgers, letters)
    problems += [f"failed: {trace}" for (trace,) in ledgers["failed"]]
    problems += [f"leaked: {path}" for path in leaks.litter(storm.root) + leaks.remains_of_mail(storm.root)]
    problems += [f"leaked: {path}" for path in storm.root.glob("files/**/*") if path.is_file()]
    counts = {
        "letters": len(letters),
        "acknowledged sends": len({message_id for _, message_id in ledgers["sent"]}),
        "claims": len(ledgers["claimed"]),
        "letters served": sum(letter.headers["From"] == roles.SERVER for letter in letters.values()),
        "tasks": len(ledgers["opened"]),
        "files read": len(ledgers["read a file"]),
        "progress notes": sum(letter.is_note for letter in letters.values()),
        "dismissals": len(ledgers["dismissed"]),
        "trimmed logs": len(ledgers["trimmed"]),
        "pauses": len(ledgers["paused"]),
        "repository locks": len(ledgers["locked"]),
    }
    return problems, counts


def _past(storm):
    """Return the follower's latest cursor, as the record that `Life` looks for."""
    place = roles.CAST.index(roles.Life.follow)
    lives = sorted(storm.ledgers.glob(f"{place}-*"), key=lambda path: int(path.name.partition("-")[2]))
    return [record for path in lives for record in records(path) if record[0] == "listed"][-1:]


def _calm(storm, life):
    """Use the office as its agents would, and no tool for repair. In the end, retention should empty it."""
    root = storm.root
    life.operate()
    for name in roles.AGENTS:
        life.ring(name)
    for _ in range(len(OfficeBoard(root).tasks("open")) // 5 + 2):
        for name in roles.BUILDERS:
            life.build(name)
    while life.carry_out_plan():
        pass
    for name in roles.LOCKERS:
        TaskBoard(name, root=root).unlock()
    deadline = time.monotonic() + 300
    server = Mailbox(roles.SERVER, root=root)
    while True:  # The last handlers of one round may leave retries for the next.
        life.serve(until=lambda: not server.count() or time.monotonic() > deadline)
        if not (server.count("delayed") or server.count()) or time.monotonic() > deadline:
            break
    time.sleep(0.2)  # That is the longest delay.
    life.follow()
    purged = {name.split(".")[2] for name in os.listdir(storm.graveyard)}
    for envelope in Mailbox(roles.ABSENT, root=root).list():
        if envelope.token in purged:
            yield f"lost: {envelope.token} was purged while {roles.ABSENT} had not read it"
    for name in roles.AGENTS:
        while name != roles.SERVER and life.claim_next(name):
            pass
    office = PostOffice(root)
    yield from (f"damaged: {finding.detail}" for finding in office.check() if not finding.ok)
    office.configure(retention_days=1e-9)
    office.purge()


def _letters(storm):
    letters = {}
    places = [
        (path, path.parts[-3], path.parts[-2], path.stem, None) for path in storm.root.glob("agents/*/*/*.md")
    ]
    for path in storm.graveyard.iterdir():
        *place, moment = path.name.split(".")
        places.append((path, *place, int(moment) / 1e9))
    for path, agent, shelf, token, purged_at in places:
        head, _, body = path.read_bytes().decode(errors="replace").partition("\n\n")
        headers = dict(line.partition(": ")[::2] for line in head.split("\n"))
        if headers.get("From") in roles.CREW:
            continue
        data = f'\n\n```json\n["{label_of(body)}"]\n```\n' if "X-Agent-Data" in headers else ""
        is_whole = headers.get("X-Agent-Kind") == "error" or body == body_of(label_of(body)) + data
        letter = letters.setdefault(token, Found(headers, label_of(body), True, []))
        letter.copies.append(Copy(agent, shelf, purged_at))
        letters[token] = letter._replace(is_whole=letter.is_whole and is_whole)
    return letters


def _token(message_id):
    return message_id.strip("<").partition("@")[0]


def _deliveries(storm, ledgers, letters):
    """Acknowledged or not, a letter is whole, and reached everybody once."""
    for token, letter in letters.items():
        if not letter.is_whole:
            yield f"partial: the text of {token} is not what was sent"
            continue
        expected = Counter(
            [*((name, "read") for name in letter.headers["To"].split(", ")), (letter.headers["From"], "sent")]
        )
        held = Counter(copy[:2] for copy in letter.copies)
        if held != expected:
            kind = (
                "doubled" if held.total() > expected.total() else "partial" if held < expected else "stranded"
            )
            yield f"{kind}: {token} should be at {sorted(expected)}, and is at {letter.copies}"


def _sends(storm, ledgers, letters):
    tried = {label: (sender, sorted(to), is_keyed) for label, sender, to, is_keyed in ledgers["sending"]}
    for label, message_id in ledgers["sent"]:
        letter = letters.get(_token(message_id))
        if not letter or letter.label != label:
            yield f"lost: {label} was acknowledged as {message_id}"
        elif (letter.headers["From"], sorted(letter.headers["To"].split(", "))) != tried[label][:2]:
            yield f"partial: {label} was for {tried[label]}, and has {letter.headers}"
    versions = defaultdict(list)
    for token in sorted(letters):
        if letters[token].label in tried:
            versions[letters[token].label].append(letters[token])
    for label, (first, *repeats) in versions.items():
        for earlier, later in zip([first, *repeats], repeats, strict=False):
            if not (tried[label][2] and _was_purged_before(earlier, later)):
                yield f"doubled: {label} is both {earlier} and {later}"


def _was_purged_before(earlier, later):
    """Retention frees a letter's key."""
    sent_at = datetime.fromisoformat(later.headers["Date"]).timestamp()
    return any(copy.shelf == "sent" and (copy.purged_at or sent_at) < sent_at for copy in earlier.copies)


def _claims(storm, ledgers, letters):
    claims, releases = (Counter(map(tuple, ledgers[event])) for event in ("claimed", "releasing"))
    for (agent, token), count in claims.items():
        if count > 1 + releases[agent, token]:
            yield f"doubled: {count} claims of {agent} won {token}"
    seen = {*claims, *map(tuple, ledgers["awaited"])}
    received = (
        (it.agent, token)
        for token, letter in letters.items()
        for it in letter.copies
        if it.shelf == "read" and not letter.is_note
    )
    unseen = [copy for copy in received if copy not in seen and copy[0] != roles.SERVER]
    # A process that dies between its claims and its record of them takes those letters along.
    at_once = {
        roles.Life.claim: 1,
        roles.Life.follow: 1,
        roles.Life.ask: 1,
        roles.Life.plan: roles.JOBS_A_BATCH,
    }
    by_place = {str(place): at_once.get(role, 0) for place, role in enumerate(roles.CAST)}
    excused = sum(by_place.get(path.name.partition("-")[0], 0) for path in storm.ledgers.iterdir())
    if len(unseen) > excused:
        yield f"lost: {len(unseen)} letters were claimed for nobody, and deaths explain only {excused}"


def _answers(storm, ledgers, letters):
    served = [letter for letter in letters.values() if letter.headers.get("From") == roles.SERVER]
    answers = Counter(_token(letter.headers["In-Reply-To"]) for letter in served if not letter.is_note)
    for token, letter in letters.items():
        if letter.headers.get("To") == roles.SERVER and answers[token] != 1:
            kind = "doubled" if answers[token] else "stranded"
            yield f"{kind}: {token} was answered {answers[token]} times"


def _tasks(storm, ledgers, letters):
    board = OfficeBoard(storm.root)
    tasks = {task.id: task for task in board.tasks()}
    results = Counter(letter.label for letter in letters.values())
    yield from (f"lost: the task {label}" for label, task_id in ledgers["opened"] if task_id not in tasks)
    for task_id, name in ledgers["took"]:
        if task_id in tasks and tasks[task_id].owner != name:
            yield f"doubled: {name} won {task_id}, and so did {tasks[task_id].owner}"
    for task in tasks.values():
        steps = [step.action for step in task.history]
        ending = ["submit", "approve"] if task.reviewer else ["complete"]
        if steps != ["open", "claim", *ending] or task.body != body_of(task.title):
            yield f"partial: {task.id} went through {steps}"
        elif task.opener == roles.PLANNER:
            if any(tasks[each].history[-1].at > task.history[1].at for each in task.after):
                yield f"early: {task.id} was claimed before its prerequisite was approved"
        elif (count := results[f"done-{task.title}"]) != 1:
            yield f"{'doubled' if count else 'lost'}: the result of {task.id} was mailed {count} times"
    yield from (f"leaked: {lock}" for lock in board.locks())


def _cursor(storm, ledgers, letters):
    listed = {token for _, tokens in ledgers["listed"] for token in tokens}
    for token, letter in letters.items():
        if token not in listed and any(copy.agent == roles.ABSENT for copy in letter.copies):
            yield f"lost: the cursor skipped {token}"
