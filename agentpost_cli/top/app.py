"""The operator's place to work. Whoever runs it has made sure that a human is at the keys."""

import asyncio
from functools import lru_cache, partial
from typing import ClassVar

from rich.layout import Layout
from textual.app import App, ComposeResult
from textual.binding import BindingType
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import Footer

from agentpost import AgentPostError, Need, OfficeBoard, PostOffice
from agentpost_cli.headlines import first_line
from agentpost_cli.top.item_screen import ItemScreen
from agentpost_cli.top.items import OpenedItem
from agentpost_cli.top.keys import EVERYONE, StatusLine, key, set_paused
from agentpost_cli.top.panels import frame_of
from agentpost_cli.top.sections import Look, Section, look_at, sections
from agentpost_cli.top.steady_table import SteadyTable


class _Panels(Widget):
    """The sections that are only read."""

    def __init__(self) -> None:
        super().__init__()
        self.sections: list[Section] = []

    def render(self) -> Layout | str:
        return frame_of(self.sections, *self.size) if self.sections else ""


class _OfficeScreen(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("up,k", "step(-1)"),
        key("down,j", "step(1)"),
        key("enter", "open", "Open"),
        key("tab", "switch", "Switch list"),
        key("p", "pause(True)", "Pause"),
        key("u", "pause(False)", "Resume"),
        key("P", "pause_all(True)", "Pause all"),
        key("U", "pause_all(False)", "Resume all"),
        key("q", "app.quit", "Quit"),
    ]

    def __init__(self, office: PostOffice, board: OfficeBoard) -> None:
        super().__init__()
        self._office, self._board = office, board
        self._needs, self._agents = SteadyTable[Need](), SteadyTable[str]()
        self._panels, self._status = _Panels(), StatusLine()
        self._drafts: dict[str, str] = {}
        self._has_failed = False
        self._first_line = lru_cache(maxsize=4096)(partial(first_line, office))

    def compose(self) -> ComposeResult:
        yield from (self._needs, self._agents, self._panels, self._status, Footer())

    async def on_mount(self) -> None:
        await self._refresh_sections()
        self.run_worker(self._keep_refreshing())

    def action_step(self, rows: int) -> None:
        (self._agents if self.focused is self._agents else self._needs).step(rows)

    def action_switch(self) -> None:
        self.set_focus(self._needs if self.focused is self._agents else self._agents)

    async def action_open(self) -> None:
        need, agent = self._selection()
        if agent is None:
            return
        try:
            screen = ItemScreen(
                self._office, OpenedItem(self._office, self._board, agent, need), self._drafts
            )
        except AgentPostError as error:
            self._status.say(str(error), "red")
        else:
            await self.app.push_screen(screen, lambda result: self._status.say(result or ""))

    def action_pause(self, is_paused: bool) -> None:
        if agent := self._selection()[1]:
            self._status.attempt(lambda: set_paused(self._office, agent, is_paused))

    def action_pause_all(self, is_paused: bool) -> None:
        self._status.attempt(lambda: set_paused(self._office, EVERYONE, is_paused))

    def _selection(self) -> tuple[Need | None, str | None]:
        if self.focused is self._agents:
            return None, self._agents.selected
        need = self._needs.selected
        return need, need.agent if need else None

    async def _keep_refreshing(self) -> None:
        while True:
            await asyncio.sleep(1)
            await self._refresh_sections()

    async def _refresh_sections(self) -> None:
        try:
            look, shown = await asyncio.to_thread(self._attend_and_look)
        except AgentPostError as error:
            self._has_failed = True
            self._status.say(f"This view is out of date. {error}", "red")
            return
        if self._has_failed:
            self._has_failed = False
            self._status.say("")
        needs, agents, *self._panels.sections = shown
        self._needs.show(needs, {need.id: need for need in look.needs})
        self._agents.show(agents, {str(row[0]): str(row[0]) for row in agents.rows})
        self._panels.refresh()

    def _attend_and_look(self) -> tuple[Look, list[Section]]:
        if self._office.exists:
            self._office.attend("top")
        look = look_at(self._office, self._board)
        return look, sections(look, lambda letter: letter.subject or self._first_line(letter.message_id))


class TopApp(App[None]):
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [key("ctrl+c", "quit")]
    CSS = """
    SteadyTable, VerticalScroll, TextArea { border: round $primary; border-title-style: bold; }
    SteadyTable:focus, VerticalScroll:focus, TextArea:focus { border: round $accent; }
    SteadyTable { height: auto; max-height: 30%; scrollbar-size: 0 1; }
    _Panels, VerticalScroll { height: 1fr; }
    TextArea { height: 8; }
    StatusLine { height: auto; min-height: 1; }
    """

    def __init__(self, office: PostOffice, board: OfficeBoard) -> None:
        super().__init__()
        self._office, self._board = office, board

    def get_default_screen(self) -> Screen[None]:
        return _OfficeScreen(self._office, self._board)
