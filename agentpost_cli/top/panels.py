"""Fit sections into a frame of a given size."""

from rich.layout import Layout
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from agentpost_cli.output import cell
from agentpost_cli.terminal import styled
from agentpost_cli.top.sections import Section

_TWO_COLUMNS_FROM = 130
_FRAME_LINES = 3


def frame_of(sections: list[Section], width: int, height: int) -> Layout:
    """A wide frame has two columns, which take the sections in turn."""
    frame = Layout()
    if width < _TWO_COLUMNS_FROM:
        frame.split_column(*_stack(sections, height))
    else:
        frame.split_row(Layout(), Layout())
        # Rich joins the columns line by line, so below a short left column the right one would slide left.
        frame.children[0].split_column(*_stack(sections[::2], height), Layout(" "))
        frame.children[1].split_column(*_stack(sections[1::2], height))
    return frame


def _stack(sections: list[Section], height: int) -> list[Layout]:
    """Deal the lines out in turn to the sections that still have rows. One that gets none is one line."""
    shown = [0] * len(sections)
    spare = height - len(sections)
    for _ in range(height):
        for number, each in enumerate(sections):
            cost = 1 if shown[number] else _FRAME_LINES
            if shown[number] < len(each.rows) and cost <= spare:
                shown[number] += 1
                spare -= cost
    return [
        Layout(_panel(each, count), size=count + _FRAME_LINES) if count else Layout(_line(each), size=1)
        for each, count in zip(sections, shown, strict=True)
    ]


def _line(section: Section) -> Text:
    summary = f"{len(section.rows)}, with no room to show them." if section.rows else section.empty
    return Text.assemble((f"   {section.title}  ", "bold"), (summary, "dim"), no_wrap=True)


def _panel(section: Section, shown: int) -> Panel:
    grid = Table(box=None, expand=True, pad_edge=False, header_style="dim")
    for name in section.columns[:-1]:
        grid.add_column(name, no_wrap=True, max_width=18)
    grid.add_column(section.columns[-1], no_wrap=True, ratio=1)
    for row in section.rows[:shown]:
        grid.add_row(*(styled(cell(value)[:200]) for value in row))
    more = f" ({shown} of {len(section.rows)})" if shown < len(section.rows) else ""
    return Panel(grid, title=Text(section.title + more, "bold"), title_align="left", border_style="blue")
