"""What the two screens share: how keys are bound, and the line that says what a key did."""

from collections.abc import Callable

from rich.text import Text
from textual.binding import Binding
from textual.widgets import Static

from agentpost import AgentPostError, PostOffice
from agentpost_cli.output import cell

EVERYONE = "everyone"


def key(keys: str, action: str, label: str = "") -> Binding:
    """With priority, Textual runs each action before it reads the next key, however fast the user types."""
    return Binding(keys, action, label, show=bool(label), priority=True)


def set_paused(office: PostOffice, agent: str, is_paused: bool) -> str:
    (office.pause if is_paused else office.resume)(None if agent == EVERYONE else agent)
    return f"{'Paused' if is_paused else 'Resumed'} {agent}."


class StatusLine(Static):
    def say(self, text: str, style: str = "green") -> None:
        self.update(Text(cell(text), style=style))

    def attempt(self, action: Callable[[], str]) -> str | None:
        """Show what the action returns, and return it too. If it is refused, show why."""
        try:
            self.say(result := action())
        except AgentPostError as error:
            self.say(str(error), "red")
            return None
        return result
