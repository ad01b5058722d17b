"""The screen of one opened item. No refresh changes it."""

from collections.abc import Callable
from typing import ClassVar

from rich.console import Group, RenderableType
from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import VerticalScroll
from textual.screen import Screen
from textual.widgets import Footer, Static, TextArea

from agentpost import PostOffice
from agentpost_cli.output import cell, harmless
from agentpost_cli.terminal import table
from agentpost_cli.top.items import OpenedItem
from agentpost_cli.top.keys import StatusLine, key, set_paused

_LONGEST_SHOWN = 100_000


class _Editor(TextArea):
    """Its own keys arrive in order with the text, so Enter never sends half of what was typed."""

    def __init__(self, send: Callable[[], None]) -> None:
        super().__init__()
        self._send = send
        self.display = False
        self.border_subtitle = "Enter sends, Ctrl-J starts a line, Esc keeps the draft"

    def on_key(self, event: events.Key) -> None:
        if event.key in ("enter", "ctrl+j"):
            event.prevent_default().stop()
            if event.key == "enter":
                self._send()
            else:
                self.insert("\n")


class ItemScreen(Screen[str]):
    """It closes with the line that says what was done. `drafts` outlives it."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("r", "write('answer')", "Answer"),
        key("a", "approve", "Approve"),
        key("c", "write('send_back')", "Ask for changes"),
        key("t", "retry", "Try again"),
        key("d", "give_up", "Dismiss"),
        key("m", "write('write')", "Write"),
        key("p", "pause(True)", "Pause"),
        key("u", "pause(False)", "Resume"),
        key("escape", "back", "Back"),
    ]

    def __init__(self, office: PostOffice, item: OpenedItem, drafts: dict[str, str]) -> None:
        super().__init__()
        self._office, self._item, self._drafts = office, item, drafts
        headers, text = item.content()
        shown = harmless(text[:_LONGEST_SHOWN]).replace("\r\n", "\n").replace("\r", "\\r")
        cut = Text(f"The last {len(text) - _LONGEST_SHOWN} characters are not shown.", style="red")
        parts: list[RenderableType] = [table([row for row in headers if row[1]]), Text(), Text(shown)]
        self._page = VerticalScroll(Static(Group(*parts, *([cut] if len(text) > _LONGEST_SHOWN else []))))
        self._page.border_title = Text(cell(item.title))
        self._editor, self._status = _Editor(self._send), StatusLine()
        self._purposes = {
            "answer": (f"Answer to {item.agent}", item.answer),
            "send_back": (f"Changes for {item.agent}", item.send_back),
            "write": (f"Letter to {item.agent}", item.write),
        }
        self._purpose = ""
        self._is_done = False

    def compose(self) -> ComposeResult:
        yield from (self._page, self._editor, self._status, Footer())

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if self._purpose or action == "back":  # While the user writes, letters are text.
            return action == "back"
        if action == "approve" or parameters == ("send_back",):
            return self._item.can_approve
        if action in ("retry", "give_up"):
            return self._item.has_failed
        return parameters != ("answer",) or self._item.can_answer

    def action_write(self, purpose: str) -> None:
        self._purpose = purpose
        self._editor.border_title = Text(self._purposes[purpose][0])
        self._editor.text = self._drafts.get(self._draft_key(), "")
        self._editor.move_cursor(self._editor.document.end)
        self._show_editor(True)

    def action_approve(self) -> None:
        self._finish(self._item.approve)

    def action_retry(self) -> None:
        self._finish(self._item.retry)

    def action_give_up(self) -> None:
        self._finish(self._item.dismiss)

    def action_pause(self, is_paused: bool) -> None:
        self._status.attempt(lambda: set_paused(self._office, self._item.agent, is_paused))

    def action_back(self) -> None:
        if self._purpose:
            self._drafts[self._draft_key()] = self._editor.text
            self._purpose = ""
            self._show_editor(False)
        else:
            self._finish(str)

    def _send(self) -> None:
        if self._purpose and self._editor.text.strip():
            self._finish(lambda: self._purposes[self._purpose][1](self._editor.text))
            if self._is_done:
                self._drafts.pop(self._draft_key(), None)

    def _finish(self, action: Callable[[], str]) -> None:
        """A key that is pressed twice acts once."""
        if not self._is_done and (result := self._status.attempt(action)) is not None:
            self._is_done = True
            self.dismiss(result)

    def _show_editor(self, is_shown: bool) -> None:
        self._editor.display = is_shown
        self.set_focus(self._editor if is_shown else self._page)
        self.refresh_bindings()

    def _draft_key(self) -> str:
        """A draft belongs to an agent, so that it is still there for the question that replaces this one."""
        return f"{self._purpose} {self._item.agent}"
