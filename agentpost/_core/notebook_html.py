"""Values as a notebook shows them. Users' text stays text: it is escaped, and a body's HTML is not run."""

from collections.abc import Sequence
from datetime import datetime
from functools import cache
from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

    from agentpost._core.letters import Envelope, Letter
    from agentpost._directory.colleagues import Colleague
    from agentpost._mail.panels import Panel
    from agentpost._mail.receipts import Receipt

MOST_ROWS = 50
_MOST_CHARACTERS = 20_000
_LEFT = 'style="text-align: left"'


def letter(value: "Letter") -> str:
    return _frame(_card(value))


def thread(letters: Sequence["Letter"]) -> str:
    return _frame(*map(_card, letters[:MOST_ROWS]), _rest(len(letters)))


def panel(value: "Panel") -> str:
    rows = [
        *((name, "answered") for name in value.answers),
        *((name, "failed") for name in value.errors),
        *((name, "pending") for name in value.pending),
        *((name, "unreachable") for name in value.unreachable),
    ]
    state = "Complete" if value.complete else "Incomplete"
    title = f"{state}: {len(value.answers)} answered, quorum {value.quorum}"
    responses = [*value.answers.values(), *value.errors.values()][:MOST_ROWS]
    return _frame(_table(title, ("Agent", "Response"), rows, len(rows)), *map(_card, responses))


def envelopes(title: str, values: Sequence["Envelope"], total: int) -> str:
    rows = [
        (each.sender, each.recipients, each.kind, each.subject, each.date, each.token)
        for each in values[:MOST_ROWS]
    ]
    columns = ("From", "To", "Kind", "Subject", "Sent", "Id")
    return _frame(_table(f"{title}: {total}", columns, rows, total))


def receipt(value: "Receipt") -> str:
    rows = [(each.recipient, each.state, each.reason) for each in value.deliveries]
    return _frame(_table(f"{value.sender} sent {value.token}", ("To", "Delivery", "Why"), rows, len(rows)))


def colleagues(values: Sequence["Colleague"]) -> str:
    rows = [
        (each.name, each.presence.state, each.profile.roles, each.profile.summary, each.presence.note)
        for each in values
    ]
    columns = ("Agent", "Presence", "Roles", "Summary", "Note")
    return _frame(_table(f"Agents: {len(rows)}", columns, rows, len(rows)))


def _frame(*parts: str) -> str:
    # The classes keep MathJax from reading the text between two dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _card(value: "Letter") -> str:
    withdrawn = f"{value.state}: do not act on it" if value.state in ("expired", "retracted") else ""
    facts = " · ".join(_cell(each) for each in (value.kind, value.date, value.token, withdrawn) if each)
    subject = f": {_cell(value.subject)}" if value.subject else ""
    cut = len(value.body) - _MOST_CHARACTERS
    return (
        '<div style="border-left: 3px solid #8886; margin: 0.8em 0; padding-left: 1em">'
        f"<p><b>{_cell(value.sender)}</b> to {_cell(value.recipients)}{subject}<br>"
        f'<small style="opacity: 0.7">{facts}</small></p>'
        + str(_markdown().render(value.body[:_MOST_CHARACTERS]))
        + (f"<p><i>And {cut:,} more characters, in .body.</i></p>" if cut > 0 else "")
        + (f"<p><i>Attached:</i> {_cell(value.attachments)}</p>" if value.attachments else "")
        + "</div>"
    )


def _table(title: str, columns: Sequence[str], rows: Sequence[Sequence[object]], total: int) -> str:
    shown = rows[:MOST_ROWS]
    used = [position for position in range(len(columns)) if any(row[position] for row in shown)]

    def line(tag: str, row: Sequence[object]) -> str:
        return "<tr>" + "".join(f"<{tag} {_LEFT}>{_cell(row[each])}</{tag}>" for each in used) + "</tr>"

    body = "".join(line("td", row) for row in shown)
    table = f'<table style="margin-left: 0"><thead>{line("th", columns)}</thead><tbody>{body}</tbody></table>'
    return f"<p><b>{_cell(title)}</b></p>{table if shown else ''}{_rest(total, len(shown))}"


def _rest(total: int, shown: int = MOST_ROWS) -> str:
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
