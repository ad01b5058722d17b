"""A machine with AgentPost on it, and the moves that most tests make."""

import re
from datetime import timedelta

from agentpost import AgentChannel, Directory, Mailbox, token_of

from .machine import Machine
from .model import Run
from .waiting import until

NOTICE = "AgentPost: mail for"


def first_id(request):
    """The first letter that a notice names."""
    return re.search(rf"{NOTICE} [\w-]+: (\S+) ", request.news)[1]


class Gate:
    """A tool call that lasts until the test lets it end."""

    def __init__(self, machine, name="gate", folder=None):
        self._path = (folder or machine.project) / name
        self.step = Run(f"await-gate {name}")
        self.passed = f"Passed {name}"

    def is_reached(self):
        return self._path.with_suffix(".reached").exists()

    def reached(self):
        until(self.is_reached)

    def open(self):
        self._path.with_suffix(".open").touch()


class Stage(Machine):
    def __init__(self, folder):
        super().__init__(folder)
        self.directory = Directory(self.office)
        self.daemon = None

    def set_up(self, host, *agents, daemon=True):
        """Register `sender` and these agents, and join them to the project. The first is its default."""
        for name in ("sender", *agents):
            self.directory.register(name)
        if host == "codex" and daemon and not self.daemon:
            self.daemon = self.start_codex_daemon()
        self.agentpost("install", host, "--trust")
        for name in agents:
            self.directory.join_folder(name, self.project)

    def start(self, host, *arguments, agent=None, model=None):
        launcher = ("agentpost", host, "--agent", agent) if agent else (host,)
        return getattr(self, host)(*arguments, launcher=launcher, model=model)

    def arm(self, host, *arguments):
        """Start a plain session for `worker`, and give it the first turn that Codex needs."""
        self.set_up(host, "worker")
        terminal = self.start(host, *arguments)
        terminal.turn()
        self.becomes("worker", "idle")
        return terminal

    def channel(self, name="sender"):
        return AgentChannel(name, root=self.office)

    def mailbox(self, name="worker"):
        return Mailbox(name, root=self.office)

    def send(self, to="worker", **options):
        """Send a letter, and return the token by which notices name it."""
        return token_of(self.channel().message(to, "Please have a look.", **options).message_id)

    def becomes(self, name, state):
        presence = self.directory.presence
        until(lambda: presence(name).state == state, lambda: f"{name} is not {state}: {presence(name)}")

    def watcher_has_spoken(self, token):
        """Codex's watcher speaks at once, and Codex holds the words. It beats again only after that."""
        announced = until(lambda: self.channel().trace(token).recipients[0].announced)
        until(lambda: self.directory.presence("worker").last_seen > announced + timedelta(milliseconds=1))

    def helpers(self):
        """The ids of our resident processes."""
        resident = re.compile(r"python.* (hook \w+ (monitor|watcher)|bridge \w+)")
        return [pid for pid, command in self.processes().items() if resident.search(command)]
