"""Kill senders and workers at random for a while, then account for every letter. It runs on any system."""

import random
import subprocess
import sys
import time
from collections import Counter

from agentpost import AgentChannel, Mailbox, PostOffice
from tests.library.support import bodies

KILLS = 24

# Each prints a line only for what it has been told is done. A sender's successor repeats its last key.
SENDER = """
import itertools, sys
from agentpost import AgentChannel
name, first = sys.argv[1], int(sys.argv[2])
for number in itertools.count(first):
    AgentChannel("alice").message("bob, carol", f"{name}-{number}", key=f"{name}-{number}")
    print(f"{name}-{number}", flush=True)
"""
CLAIMER = """
import time
from agentpost import Mailbox
while True:
    if letter := Mailbox("bob").claim_next():
        print(letter.body, flush=True)
    else:
        time.sleep(0.05)
"""
WORKER = """
import anyio
from agentpost import AgentRuntime
def handle(letter):
    print(letter.body, flush=True)
    return letter.body
with AgentRuntime("carol", shared=True) as runtime:
    anyio.run(runtime.serve, handle)
"""


class Role:
    def __init__(self, name, program, folder):
        self.name, self.program = name, program
        self.output, self.errors = folder / f"{name}.out", folder / f"{name}.err"
        self.output.touch()
        self.start()

    def lines(self):
        return self.output.read_text().split()

    def start(self):
        self.lines_before = len(self.lines())
        with self.output.open("ab") as output, self.errors.open("ab") as errors:
            command = [sys.executable, "-c", self.program, self.name, str(self.lines_before)]
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=errors)

    def is_at_work(self):
        assert self.process.poll() is None, self.errors.read_text()
        return len(self.lines()) > self.lines_before

    def kill(self):
        self.process.kill()
        self.process.wait()


def counted(name, *states):
    return Counter(body for state in states for body in bodies(name, state))


def test_no_letter_is_lost_or_doubled(directory, root, tmp_path, eventually):
    chance = random.Random(1)
    senders, claimers, workers = (
        [Role(f"{kind}{number}", program, tmp_path) for number in range(2)]
        for kind, program in (("sender", SENDER), ("claimer", CLAIMER), ("worker", WORKER))
    )
    everybody = [*senders, *claimers, *workers]
    try:
        for _ in range(KILLS):
            victim = chance.choice(eventually(lambda: [each for each in everybody if each.is_at_work()]))
            time.sleep(chance.random() / 4)
            victim.kill()
            victim.start()
        for each in (*senders, *claimers):
            each.kill()
        for each in senders:  # The send that its last kill cut off may or may not have committed.
            last = f"{each.name}-{len(each.lines())}"
            AgentChannel("alice").message("bob, carol", last, key=last)
        sent = Counter(f"{each.name}-{number}" for each in senders for number in range(len(each.lines()) + 1))
        eventually(lambda: Mailbox("alice").count() >= len(sent), limit=240)
    finally:
        for each in everybody:
            each.kill()

    assert not [each.name for each in everybody if "Traceback" in each.errors.read_text()]
    assert counted("alice", "sent") == counted("bob", "unread", "read") == counted("carol", "read") == sent
    assert counted("alice", "unread") == sent, "each job has one result"
    claims = Counter(line for each in claimers for line in each.lines())
    assert set(claims.values()) == {1}
    assert all(finding.ok for finding in PostOffice().check())
    assert not list(root.glob("outbox/*"))
    print(f"{len(sent)} letters, {KILLS} kills")
