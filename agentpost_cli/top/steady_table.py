"""A table that is refreshed without moving what the user is about to choose."""

import time
from collections.abc import Mapping
from typing import Generic, TypeVar

from rich.text import Text
from textual.widgets import DataTable

from agentpost_cli.output import Row, cell
from agentpost_cli.terminal import styled
from agentpost_cli.top.sections import Section

Item = TypeVar("Item")

_STILL_SECONDS = 3


class SteadyTable(DataTable[Text], Generic[Item]):
    """New rows join at the end. One that has gone stays, struck out, while it is selected or keys move."""

    def __init__(self) -> None:
        super().__init__(cursor_type="row", cursor_foreground_priority="css")
        self._items: dict[str, Item] = {}
        self._moved_at = 0.0

    @property
    def selected(self) -> Item | None:
        key = self._selected_key()
        return None if key is None else self._items[key]

    def step(self, rows: int) -> None:
        self._moved_at = time.monotonic()
        self.move_cursor(row=max(0, self.cursor_row + rows))

    def show(self, section: Section, items: Mapping[str, Item]) -> None:
        """`items` has the item of each of the section's rows, in their order, under a lasting key."""
        if not self.columns:
            self.add_columns(*section.columns)
        self.border_title = Text(f"{section.title} ({len(items)})")
        self.border_subtitle = Text("" if items else section.empty)
        for key, row in zip(items, section.rows, strict=True):
            self._put(key, row)
        self._items |= items
        selected = self._selected_key()
        for key in self._items.keys() - items.keys():
            if key != selected and time.monotonic() - self._moved_at > _STILL_SECONDS:
                self.remove_row(key)
                del self._items[key]
            else:
                for column, text in zip(self.columns, self.get_row(key), strict=True):
                    self.update_cell(key, column, Text(text.plain, style="dim strike"))
        if selected is not None:
            self.move_cursor(row=self.get_row_index(selected))

    def _put(self, key: str, row: Row) -> None:
        texts = [styled(cell(value)[:200]) for value in row]
        if key not in self._items:
            self.add_row(*texts, key=key)
            return
        for column, old, new in zip(self.columns, self.get_row(key), texts, strict=True):
            if (old.plain, old.style) != (new.plain, new.style):
                self.update_cell(key, column, new, update_width=len(new) > len(old))

    def _selected_key(self) -> str | None:
        return self.ordered_rows[self.cursor_row].key.value if self.row_count else None
