"""What the conformance suite must know to work a host."""

import json

from ..model import Model
from ..terminal import Terminal
from ..wire import chat_events


class Driver:
    id: str
    name: str
    """What `agentpost install` calls the host. Its row in the README links to docs/hosts/NAME.md."""
    ready: str
    """Text on the screen of a host that takes prompts."""

    def __init__(self, stage):
        self.stage = stage

    def prepare(self):
        """Put the program on the PATH, and write the settings of a user who has run it before."""

    def start(self, *arguments, agent=None, model=None, cwd=None):
        """Start the host with a model of its own, by our launcher if there is an `agent`."""
        model = model or Model()
        command = [*self.launcher(agent), *arguments]
        terminal = Terminal(self.stage, command, model, cwd=cwd, variables=self.variables(model))
        terminal.shows(self.ready)
        return terminal

    def launcher(self, agent):
        return ("agentpost", self.name, "--agent", agent) if agent else (self.name,)

    def variables(self, model):
        """Point the next process at this model, and return the variables that it needs."""
        raise NotImplementedError

    def write(self, path):
        """The step that creates a file, given relative to the project."""
        raise NotImplementedError

    def dialog(self):
        """The step for which the host asks its user."""
        raise NotImplementedError

    def grant(self, terminal):
        terminal.choose("Yes")

    def interrupt(self, terminal):
        terminal.press("Escape")

    def queued(self, token):
        """Wait until the host has an urgent letter, if it is told during a tool call and not after it."""

    def link(self, name, target):
        (path := self.stage.folder / "bin" / name).unlink(missing_ok=True)
        path.symlink_to(target)

    def put(self, path, content):
        (path := self.stage.home / path).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))

    def serve_chat(self, model, shell):
        """Serve Chat Completions for a host whose shell tool is called `shell`. Returns the base URL."""
        return self.stage.serve(lambda _, body: chat_events(model, body, shell)) + "/v1"
