"""Rich output. It is imported only when standard output is a terminal."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console, Group
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from agentpost_cli.output import Row, cell, harmless

_STYLES = {
    word: style
    for style, words in {
        "green": "ok live idle answered done complete",
        "yellow": "queued working pending announced claimed question awaiting_approval",
        "red": "FAIL error expired retracted blocked",
        "dim": "offline",
    }.items()
    for word in words.split()
}
_WHOLE_COLUMNS = {"Id", "Agent", "Name"}
_LONGEST_RENDERED = 100_000


def console() -> Console:
    return Console(markup=False, emoji=False, highlight=False)


def styled(value: object) -> Text:
    text = cell(value)
    return Text(text, style=_STYLES.get(text, ""))


def table(rows: Sequence[Row], columns: Sequence[str] = ()) -> Table:
    grid = Table(
        box=box.SIMPLE_HEAD if columns else None, show_header=bool(columns), show_edge=False, pad_edge=False
    )
    for name in columns or [""] * max(map(len, rows), default=0):
        grid.add_column(name, no_wrap=name in _WHOLE_COLUMNS, overflow="fold")
    for row in rows:
        grid.add_row(*map(styled, row))
    return grid


def _report(rows: Sequence[Row]) -> Table:
    """Rows of several shapes share only their first column, so that no row squeezes another."""
    grid = table([], ())
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    for label, *rest in rows:
        grid.add_row(styled(label), Text("  ").join(map(styled, rest)))
    return grid


def print_table(rows: Sequence[Row], columns: Sequence[str], empty: str) -> None:
    if rows and not columns and len(set(map(len, rows))) > 1:
        console().print(_report(rows))
    elif rows:
        console().print(table(rows, columns))
    elif empty:
        console().print(Text(empty, style="dim"))


def print_letter(title: str, headers: Sequence[Row], body: str) -> None:
    from rich.markdown import Markdown

    text = harmless(body).replace("\r\n", "\n").replace("\r", "\\r")
    if len(text) > _LONGEST_RENDERED:
        content: Text | Markdown = Text(text)
    else:
        from markdown_it import MarkdownIt

        content = Markdown("", hyperlinks=False)
        # Rich drops HTML, which would hide `<placeholders>`, and it would print decoded entities raw.
        parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
        content.parsed = parser.disable(["entity", "image", "reference"]).parse(text)
    heading = table(headers)
    heading.columns[0].style = "dim"
    console().print(
        Panel(Group(heading, Text(), content), title=Text(cell(title), "bold"), title_align="left")
    )


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    from rich.progress import Progress

    with Progress(console=console(), transient=True) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
