"""Choose the form of `top`: data, one frame, a view to watch, or the operator's place to work."""

import time
from collections.abc import Callable

from rich.console import Group
from rich.live import Live
from rich.text import Text

from agentpost import OfficeBoard
from agentpost.system import is_terminal
from agentpost_cli.extras import has_extra, how_to_add
from agentpost_cli.frame import Call, argument, command
from agentpost_cli.output import print_json, print_rows
from agentpost_cli.terminal import console
from agentpost_cli.top.panels import frame_of
from agentpost_cli.top.sections import Look, look_at, sections


@command(
    argument("--once", action="store_true", help="print one frame, as in a pipe"), examples="agentpost top"
)
def top(call: Call) -> None:
    """It leads with what needs you, above agents, open questions, tasks, locks and recent mail. At your own
    terminal you can open an item, answer, approve and pause; its last line lists the keys. Ctrl-C ends it.
    """
    call.expect_office()
    board, screen = OfficeBoard(call.root), console()

    def look() -> Look:
        return look_at(call.office, board)

    if call.as_json:
        print_json(look()._asdict())
    elif not call.on_terminal:
        print_rows((each.title.upper(), *row) for each in sections(look()) for row in each.rows)
    elif call.options.once:
        screen.print(frame_of(sections(look()), screen.width, screen.height - 1), height=screen.height - 1)
    elif reason := _why_only_watching(call):
        _watch(look, reason)
    else:
        from agentpost_cli.top.app import TopApp

        TopApp(call.office, board).run(mouse=False)  # The terminal keeps the mouse, for copying text.


def _why_only_watching(call: Call) -> str:
    if not is_terminal(0):
        return "standard input is no terminal."
    if not call.caller.at_terminal:
        return "an agent's session may not act as the operator."
    return "" if has_extra("top") else f"the keys need the extra agentpost[top]. {how_to_add('top')}"


def _watch(look: Callable[[], Look], reason: str) -> None:
    screen, notice = console(), Text(f"Only watching: {reason}", style="dim")
    with Live(console=screen, screen=True, auto_refresh=False) as live:
        while True:
            height = screen.height - len(notice.wrap(screen, screen.width))
            live.update(Group(notice, frame_of(sections(look()), screen.width, height)), refresh=True)
            time.sleep(1)
