"""Count the commands and characters that four exchanges cost the agents in them.

The agents run every command that a notice suggests. `python tests/benchmarks/attention.py` measures the
AgentPost that it imports, so PYTHONPATH can name the checkout of another version.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile

from agentpost import AgentChannel, Directory
from agentpost.hosting import HostSession

TEXT = ("The cache is read before the lock is taken, so two writers can both miss it. " * 6)[:400]


class Crew:
    def __init__(self, folder):
        self.root, self.folder = f"{folder}/office", folder
        self.commands = self.characters = 0
        for name in ("lead", "worker"):
            Directory(self.root).register(name)
            session = HostSession("claude", name, root=self.root)
            session.join(name, folder)
            session.greet()

    def run(self, agent, command):
        variables = {"PYTHONPATH": os.environ.get("PYTHONPATH", ""), "CLAUDE_CODE_SESSION_ID": agent}
        arguments = [sys.executable, "-m", "agentpost_cli", "--root", self.root, *shlex.split(command)[1:]]
        done = subprocess.run(
            arguments, env=variables | {"HOME": self.folder}, cwd=self.folder, capture_output=True, check=True
        )
        self.commands += 1
        self.characters += len(command) + len(done.stdout) + len(done.stderr)
        return done.stdout.decode()

    def wake(self, agent):
        """Follow the notice, and return the tokens that it names and the last output."""
        notice = HostSession("claude", agent, root=self.root).end_turn()
        self.characters += len(notice)
        tokens, shown = re.findall(r"(\w{26}) \(", notice), ""
        for command in re.findall("`(.+?)`", notice):
            for token in tokens if command.endswith(" ID") else [""]:
                shown = self.run(agent, command.replace(" ID", f" {token}"))
        return tokens, shown


def answer_a_question(crew):
    AgentChannel("lead", root=crew.root).question("worker", TEXT)
    (token,), _ = crew.wake("worker")
    crew.run("worker", f"agentpost reply {token} '{TEXT}'")


def take_five_letters(crew):
    for _ in range(5):
        AgentChannel("lead", root=crew.root).message("worker", TEXT)
    crew.wake("worker")


def hand_over_a_task(crew):
    crew.run("lead", f"agentpost task-open --title 'Mend the cache' --body '{TEXT}' --to worker")
    task = re.search(r"task-claim ([\w-]+)", crew.wake("worker")[1])[1]
    crew.run("worker", f"agentpost task-claim {task}")
    crew.run("worker", f"agentpost task-finish {task} --status done --result '{TEXT}'")
    crew.wake("lead")


def get_a_review(crew):
    crew.run("worker", f"agentpost question lead '{TEXT}'")
    (token,), _ = crew.wake("lead")
    crew.run("lead", f"agentpost reply {token} '{TEXT}'")
    crew.wake("worker")


if __name__ == "__main__":
    for exchange in (answer_a_question, take_five_letters, hand_over_a_task, get_a_review):
        with tempfile.TemporaryDirectory() as folder:
            exchange(crew := Crew(folder))
        print(f"{exchange.__name__}: {crew.commands} commands, {crew.characters:,} characters")
