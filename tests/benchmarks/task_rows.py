"""Tasks and locks"""

import os
from unittest import mock

from agentpost import Caller, TaskBoard, blocking_locks
from tests.benchmarks.harness import BODY, COMMAND


def rows(bench):
    root = bench.office("ann", "bob", "cat")
    outside_git = Caller(folder=str(bench.folder))  # In a repository, each finish would also run Git.
    ann, bob, cat = (TaskBoard(name, root=root, caller=outside_git) for name in ("ann", "bob", "cat"))
    areas, ids = [bench.folder / "src", bench.folder / "docs"], []

    def open_next():
        if ids:
            bob.finish(ids[-1])
        ids.append(ann.open("Add the index", BODY, areas=areas).id)

    def claim():
        bob.claim(ids[-1])

    def claim_next():
        open_next()
        claim()

    def run(*arguments):
        bench.run(COMMAND, "--root", root, *arguments, "--from", "bob")

    yield bench.in_f("Claim a task with two folders", claim, 6, prepare=open_next)
    yield bench.in_f("Finish a task, and mail the result", lambda: bob.finish(ids[-1]), prepare=claim_next)

    with mock.patch("os.fsync"):  # Only their presence matters.
        while len(ids) < 10_000:
            claim_next()
    os.sync()
    yield bench.in_f("With 10,000 finished: claim", claim, 6, prepare=open_next)
    yield bench.in_f("With 10,000 finished: list the claimed tasks", lambda: ann.tasks("claimed"))
    yield bench.in_p("task-claim, as a process", lambda: run("task-claim", ids[-1]), prepare=open_next)
    yield bench.in_p("With 10,000 finished: tasks, as a process", lambda: run("tasks"))

    cat.lock([bench.folder / f"module{number}" for number in range(100)])
    yield bench.in_f("With 100 locks held: claim", claim, 6, prepare=open_next)
    yield bench.in_f(
        "With 100 locks held: check a path", lambda: blocking_locks(areas[0] / "x.py", root=root)
    )
