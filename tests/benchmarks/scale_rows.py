"""With 100,000 letters stored, against 100"""

import itertools
import random
import shutil
import subprocess
import time
from functools import partial

from agentpost import AgentChannel, Mailbox
from tests.benchmarks.harness import BODY, Row, fill, medians, milliseconds

_random = random.Random(1)
_WORDS = [
    "".join(_random.choices("abcdefghijklmnopqrstuvwxyz", k=_random.randint(3, 9))) for _ in range(20_000)
]
# Zipf's law, as in real text: a few words are in every letter, and most are rare.
_WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(1, len(_WORDS) + 1)))


def prose(_):
    return " ".join(_random.choices(_WORDS, cum_weights=_WEIGHTS, k=146))


class Office:
    def __init__(self, bench, stored):
        self.root = bench.office("ann", "bob")
        self.ann, self.bob = AgentChannel("ann", root=self.root), Mailbox("bob", root=self.root)
        self.stored = fill(self.root, "ann", "bob", stored, prose)
        self.question = self.ann.question("bob", BODY).message_id
        AgentChannel("bob", root=self.root).reply(self.question, BODY)
        self.sent = []

    def send(self):
        self.sent.append(self.ann.message("bob", BODY).message_id)

    def read(self):
        self.bob.read(_random.choice(self.stored))

    def claim(self):
        self.bob.claim(self.sent.pop())

    def panel(self):
        self.ann.panel(self.question)

    def thread(self):
        self.bob.thread(self.question)


def rows(bench):
    small, large = Office(bench, 100), Office(bench, 100_000)
    for work in ("send", "read", "claim", "panel", "thread"):
        many, few = medians(getattr(large, work), getattr(small, work), times=300)
        yield Row(work.capitalize(), many / few, "x", 1.5, milliseconds(many))
    yield from looking_at_the_backlog(small, large)
    yield from searching(large)
    yield from long_thread(bench)


def looking_at_the_backlog(small, large):
    time.sleep(0.1)  # The listing of a folder that has only just changed is not kept.
    for label, (work, target) in {
        "count()": (Mailbox.count, 3),
        "brief(), after the first": (Mailbox.brief, 3),
        "list(limit=50)": (lambda mailbox: mailbox.list(limit=50), 3),
        "threads(limit=50)": (lambda mailbox: mailbox.threads(limit=50), None),
    }.items():
        many, few = medians(partial(work, large.bob), partial(work, small.bob), times=30 if target else 3)
        yield Row(label, many / few, "x", target, milliseconds(many))
    many, few = medians(
        large.bob.count, small.bob.count, times=5, prepare=lambda: (large.send(), small.send())
    )
    yield Row("count(), just after a new letter", many / few, "x", 3, milliseconds(many))


def searching(office):
    started = time.perf_counter()
    office.bob.search("anything")
    yield Row("First search, which builds the index", time.perf_counter() - started, "s")
    grep = [shutil.which("grep"), "-rlF"]
    for kind, word in {"a rare word": _WORDS[5000], "a word in every letter": _WORDS[0]}.items():
        ours, theirs = medians(
            lambda word=word: office.bob.search(word),
            lambda word=word: subprocess.run([*grep, word, office.root / "agents/bob"], capture_output=True),
            times=3,
        )
        yield Row(f"Search for {kind}, against grep -r", ours / theirs, "x", 0.1, milliseconds(ours))


def long_thread(bench):
    root = bench.office("ann", "bob")
    channels = [AgentChannel("bob", root=root), AgentChannel("ann", root=root)]
    turns = [channels[1].message("bob", BODY).message_id]

    def reply():
        turns.append(channels[(len(turns) - 1) % 2].reply(turns[-1], BODY).message_id)

    yield bench.in_f("Reply in a short thread", reply, times=50)
    while len(turns) < 1000:
        reply()
    yield bench.in_f("Reply in a thread of 1,000 turns", reply, times=50)
    (took,) = medians(lambda: Mailbox("bob", root=root).thread(turns[0]), times=5)
    yield Row("Read that thread", took * 1000, "ms")
