"""`agentpost top`: the office on one screen. It consumes nothing."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from rich.console import RenderableType
from rich.layout import Layout
from rich.live import Live
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from agentpost import Backlog, Lock, OfficeBoard, Overview, Task, TaskStatus
from agentpost_cli.frame import Call, argument, command
from agentpost_cli.output import NOBODY, Row, age, cell, print_json, print_rows
from agentpost_cli.terminal import console, styled

_TWO_COLUMNS_FROM = 130
_FRAME_LINES = 3


class _Section(NamedTuple):
    title: str
    columns: Sequence[str]
    """The last one takes whatever width is left."""
    rows: Sequence[Row]
    empty: str


@command(
    argument("--once", action="store_true", help="print one frame, as in a pipe"), examples="agentpost top"
)
def top(call: Call) -> None:
    """It shows agents, backlogs, open questions, tasks, locks and recent mail. Ctrl-C ends it."""
    call.expect_office()
    board = OfficeBoard(call.root)

    def look() -> tuple[Overview, Sequence[Task], Sequence[Lock]]:
        return call.office.overview(recent=40), board.tasks(TaskStatus.unfinished()), board.locks()

    screen = console()
    if call.as_json:
        print_json(dict(zip(("overview", "tasks", "locks"), look(), strict=True)))
    elif not call.on_terminal:
        print_rows((each.title.upper(), *row) for each in _sections(*look()) for row in each.rows)
    elif call.options.once:
        screen.print(_frame(_sections(*look()), screen.width, screen.height - 1), height=screen.height - 1)
    else:
        with Live(console=screen, screen=True, auto_refresh=False) as live:
            while True:
                live.update(_frame(_sections(*look()), screen.width, screen.height), refresh=True)
                time.sleep(1)


def _sections(overview: Overview, tasks: Sequence[Task], locks: Sequence[Lock]) -> list[_Section]:
    agents = sorted(overview.agents, key=lambda each: (not each.presence.is_live, -each.unread))
    questions = [
        (
            age(each.question.date),
            each.question.sender,
            each.pending,
            each.question.subject or each.question.token,
        )
        for each in overview.questions
    ]
    return [
        _Section(
            "Agents",
            ["Agent", "Presence", "Via", "Unread", "Oldest", "Note"],
            list(map(_agent_row, agents)),
            NOBODY,
        ),
        _Section("Questions", ["Age", "From", "Waits for", "Subject"], questions, "No question is open."),
        _Section(
            "Tasks",
            ["Status", "Owner", "Age", "Title"],
            [(each.status, each.owner, age(each.opened_at), each.title) for each in tasks],
            "No task is open.",
        ),
        _Section(
            "Locks",
            ["Owner", "Age", "Path"],
            [(each.owner, age(each.since), each.label) for each in locks],
            "Nothing is locked.",
        ),
        _Section(
            "Mail",
            ["Age", "From", "To", "Kind", "Subject"],
            [
                (age(each.date), each.sender, each.recipients, each.kind, each.subject)
                for each in overview.recent
            ],
            "No mail yet.",
        ),
    ]


def _agent_row(backlog: Backlog) -> Row:
    presence = backlog.presence
    notes = [
        presence.note,
        presence.fault and f"stalled: {presence.fault}",
        f"{backlog.held} held as a loop" if backlog.held else "",
    ]
    oldest = age(backlog.oldest_unread)
    return (
        backlog.name,
        presence.state,
        presence.adapter,
        backlog.unread or "",
        oldest,
        "; ".join(filter(None, notes)),
    )


def _frame(sections: list[_Section], width: int, height: int) -> Layout:
    frame = Layout()
    if width < _TWO_COLUMNS_FROM:
        frame.split_column(*_stack(sections, height))
    else:
        frame.split_row(Layout(), Layout())
        agents, questions, tasks, locks, mail = sections
        frame.children[0].split_column(*_stack([agents, tasks, locks], height))
        frame.children[1].split_column(*_stack([questions, mail], height))
    return frame


def _stack(sections: list[_Section], height: int) -> list[Layout]:
    """Deal the lines out in turn to the sections that still have rows. The last takes what is left."""
    shown = [0] * len(sections)
    spare = height - _FRAME_LINES * len(sections)
    while spare > 0 and (hungry := [n for n, each in enumerate(sections) if shown[n] < len(each.rows)]):
        for number in hungry[:spare]:
            shown[number] += 1
        spare -= len(hungry)
    layouts = [
        Layout(_panel(each, count), size=count + _FRAME_LINES)
        for each, count in zip(sections, shown, strict=True)
    ]
    layouts[-1].size = None
    return layouts


def _panel(section: _Section, shown: int) -> Panel:
    content: RenderableType = Text(section.empty, style="dim")
    if section.rows:
        content = grid = Table(box=None, expand=True, pad_edge=False, header_style="dim")
        for name in section.columns[:-1]:
            grid.add_column(name, no_wrap=True, max_width=18)
        grid.add_column(section.columns[-1], no_wrap=True, ratio=1)
        for row in section.rows[:shown]:
            grid.add_row(*(styled(cell(value)[:200]) for value in row))
    more = f" ({shown} of {len(section.rows)})" if shown < len(section.rows) else ""
    return Panel(content, title=Text(section.title + more, "bold"), title_align="left", border_style="blue")
