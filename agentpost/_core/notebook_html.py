"""Values as a notebook shows them. Users' text stays text: it is escaped, and a body's HTML is not run."""

from collections.abc import Sequence
from datetime import datetime
from functools import cache
from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

MOST_ROWS = 50
_MOST_CHARACTERS = 20_000
_LEFT = 'style="text-align: left"'


def frame(*parts: str) -> str:
    # The classes keep MathJax from reading the text between two dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def card(heading: str, facts: Sequence[object], body: str, attachments: tuple[str, ...], *, by: str) -> str:
    shown = " · ".join(_cell(each) for each in facts if each)
    cut = len(body) - _MOST_CHARACTERS
    return (
        '<div style="border-left: 3px solid #8886; margin: 0.8em 0; padding-left: 1em">'
        f"<p><b>{_cell(by)}</b> {_cell(heading)}<br>"
        f'<small style="opacity: 0.7">{shown}</small></p>'
        + str(_markdown().render(body[:_MOST_CHARACTERS]))
        + (f"<p><i>And {cut:,} more characters, in .body.</i></p>" if cut > 0 else "")
        + (f"<p><i>Attached:</i> {_cell(attachments)}</p>" if attachments else "")
        + "</div>"
    )


def table(title: str, columns: Sequence[str], rows: Sequence[Sequence[object]], total: int) -> str:
    shown = rows[:MOST_ROWS]
    used = [position for position in range(len(columns)) if any(row[position] for row in shown)]

    def line(tag: str, row: Sequence[object]) -> str:
        return "<tr>" + "".join(f"<{tag} {_LEFT}>{_cell(row[each])}</{tag}>" for each in used) + "</tr>"

    body = "".join(line("td", row) for row in shown)
    html = f'<table style="margin-left: 0"><thead>{line("th", columns)}</thead><tbody>{body}</tbody></table>'
    return f"<p><b>{_cell(title)}</b></p>{html if shown else ''}{rest(total, len(shown))}"


def rest(total: int, shown: int = MOST_ROWS) -> str:
    return f"<p><i>And {total - shown:,} more.</i></p>" if total > shown else ""


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value.astimezone():%Y-%m-%d %H:%M:%S}"
    return escape(", ".join(value) if isinstance(value, tuple) else str(value))


@cache
def _markdown() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # This preset escapes HTML and refuses script links. An image would be fetched unasked.
    return MarkdownIt("js-default").disable("image")
