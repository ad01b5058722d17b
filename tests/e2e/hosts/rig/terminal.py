"""A host's real terminal, in tmux, with the user's hands on it."""

import itertools
import re
import time

from .model import Run, Say
from .waiting import PATIENCE, until

_numbers = itertools.count(1)
_CURSOR = re.compile(r"[\u203a\u276f]\s*(\d)\. ")


class Terminal:
    def __init__(self, machine, command, model, *, cwd=None, variables=None):
        self.model = model
        self._machine = machine
        self._name = f"terminal-{next(_numbers):04}"
        environment = [f"{name}={value}" for name, value in (machine.environment | (variables or {})).items()]
        window = ["-s", self._name, "-x", "170", "-y", "50", "-c", cwd or machine.project]
        started = machine.tmux(
            "new-session", "-dPF", "#{pane_pid}", *window, "env", "-i", *environment, *command
        )
        self.pid = int(started)

    def screen(self):
        lines = self._machine.tmux("capture-pane", "-p", "-t", self._name).splitlines()
        return "\n".join(line for line in lines if line.strip())

    def screen_in_colour(self):
        return self._machine.tmux("capture-pane", "-peN", "-t", self._name)

    def resize(self, columns, rows):
        self._machine.tmux("resize-window", "-t", self._name, "-x", str(columns), "-y", str(rows))

    def shows(self, text):
        until(lambda: text in self.screen(), lambda: f"{text!r} is not on the screen:\n{self.screen()}")

    def press(self, *keys):
        self._machine.tmux("send-keys", "-t", self._name, *keys)

    def type(self, text):
        self.press("-l", text)
        self.shows(text[:40])

    def enter(self, text):
        self.type(text)
        time.sleep(0.4)  # Both hosts take an Enter that follows other keys at once for part of a paste.
        self.press("Enter")

    def turn(self, *steps):
        """The user prompts, the model takes these steps and ends its turn. Returns the turn's requests."""
        number, before = next(_numbers), len(self.model.requests)
        self.model.will(*steps, Say(f"Finished {number}."))
        self.enter(f"Prompt {number}.")
        self.shows(f"Finished {number}.")
        return self.model.requests[before:]

    def approve(self, command):
        """A turn with one command, which the host asks the user about."""
        number = next(_numbers)
        self.model.will(Run(command), Say(f"Finished {number}."))
        self.enter(f"Prompt {number}.")
        self.choose("Yes")
        self.shows(f"Finished {number}.")

    def choose(self, option):
        """Answer a dialog. The hosts ignore keys for a moment after they open one, so look before each."""
        numbered = re.compile(rf"(\d)\. {option}")
        wanted = until(lambda: numbered.search(self.screen()), self.screen)[1]
        for _ in range(2 * PATIENCE):
            time.sleep(0.5)
            if not numbered.search(screen := self.screen()):
                return
            if cursor := _CURSOR.search(screen):
                self.press("Enter" if cursor[1] == wanted else "Down" if cursor[1] < wanted else "Up")
        raise AssertionError(f"The dialog stays open:\n{self.screen()}")

    def compact(self):
        before = len(self.model.requests)
        self.model.will(Say("A summary."))
        self.enter("/compact")
        until(lambda: self.model.requests[before:], self.screen)
        until(
            lambda: re.search("compacted", self.screen().rpartition("Finished")[2], re.IGNORECASE),
            self.screen,
        )

    def close(self):
        self._machine.tmux("kill-session", "-t", self._name)

    def quit(self):
        self.enter("/exit")
        # A host may clear its screen seconds before it ends.
        until(lambda: not self._machine.tmux("list-panes", "-t", self._name), self.screen)
