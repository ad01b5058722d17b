"""Mail, from Python"""

import asyncio
import threading
import time

from agentpost import AgentChannel, AgentRuntime, Directory, Mailbox
from tests.benchmarks.harness import BODY, Row, fill, medians, milliseconds
from tests.benchmarks.responder import responding


def rows(bench):
    yield from sending(bench)
    yield from conversing(bench)
    yield from backlog(bench)
    yield from crowds(bench)


def sending(bench):
    root = bench.office("ann", "bob")
    ann, bob, ids = AgentChannel("ann", root=root), Mailbox("bob", root=root), []
    yield bench.in_f("Send 1 KiB", lambda: ids.append(ann.message("bob", BODY).message_id), 1, times=600)
    yield bench.in_f("Claim", lambda: bob.claim(ids.pop()), 0.45, times=600)
    with asyncio.Runner() as loop:
        yield bench.in_f("Send 1 KiB, async", lambda: loop.run(ann.message_async("bob", BODY)))
    yield bench.in_f("Send 1 KiB with a key", lambda: ids.append(ann.message("bob", BODY, key=str(len(ids)))))
    large = BODY * 1024
    yield bench.in_f("Send 1 MiB", lambda: ann.message("bob", large), times=20)


def conversing(bench):
    root = bench.office("ann", "bob", "cat")
    ann = AgentChannel("ann", root=root)
    with responding(root, "bob"):
        yield bench.in_f(
            "Question to answer, two processes", lambda: ann.ask("bob", BODY, timeout=10).answer, 10
        )
    woken = threading.Semaphore(0)
    with AgentRuntime("cat", root=root, on_mail=lambda notice: woken.release()):

        def send_and_wake():
            ann.message("cat", BODY)
            woken.acquire()

        yield bench.in_f("Send and wake, in a burst", send_and_wake)
        yield bench.in_f(
            "Send and wake, after a quiet second", send_and_wake, times=10, prepare=lambda: time.sleep(1)
        )


def backlog(bench):
    root = bench.office("ann", "bob")
    ids, bob = iter(fill(root, "ann", "bob", 10_000)), Mailbox("bob", root=root)
    yield bench.in_f("With 10,000 unread: read by id", lambda: bob.read(next(ids)), 0.3)

    unread = root / "agents/bob/unread"
    listing, reading = medians(bob.list, lambda: [path.read_bytes() for path in unread.iterdir()], times=7)
    yield Row("List 10,000, against reading the same files", listing / reading, "x", 2, milliseconds(listing))
    yield bench.in_f("With 10,000 unread: each claim_next of a drain", bob.claim_next, 0.9, times=2000)


def crowds(bench):
    names = [f"agent-{number}" for number in range(1000)]
    root = bench.office("ann")
    directory, ann = Directory(root), AgentChannel("ann", root=root)
    for name in names:
        directory.register(name, summary=f"Looks after part {name}.", roles=[f"keeper of {name}"])
    directory.set_group("twenty", names[:20])
    directory.set_group("thousand", names)
    yield bench.in_f("Send to a group of 20", lambda: ann.message("twenty", BODY), 8, times=100)
    yield bench.in_f("Send to a group of 1,000", lambda: ann.message("thousand", BODY), times=5)
    yield bench.in_f(
        "Resolve a label and send, 1,000 agents", lambda: ann.message("keeper of agent-500", BODY), 4
    )
    yield bench.in_f(
        "Find among 1,000 agents", lambda: directory.find("keeper 500", include_offline=True), times=10
    )
