"""The choice among the three kinds of output, and how the values that several commands share are printed."""

import os
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from typing import TYPE_CHECKING

import agentpost
from agentpost.system import is_terminal
from agentpost_cli.output import Row, age, harmless, note, print_json, print_rows

if TYPE_CHECKING:
    from agentpost import Envelope, Letter, Panel, Receipt


class Output:
    def __init__(self, *, as_json: bool) -> None:
        self.as_json = as_json
        # Gemini CLI gives its model's commands a terminal, and a model needs whole rows.
        self.on_terminal = not as_json and is_terminal(1) and not os.environ.get("GEMINI_CLI")

    def show(self, value: object, rows: Iterable[Row], columns: Sequence[str] = (), empty: str = "") -> None:
        """Print `value` as JSON, or `rows` as a table or as lines. A terminal shows `empty` for no rows."""
        if self.as_json:
            print_json(value)
        elif self.on_terminal:
            from agentpost_cli import terminal

            terminal.print_table(list(rows), columns, empty)
        else:
            print_rows(rows)

    def id(self, message_id: str) -> str:
        """People get the short form of an id, and programs the whole one."""
        return agentpost.token_of(message_id) if self.on_terminal else message_id

    def time(self, moment: datetime | None) -> object:
        return f"{age(moment)} ago" if self.on_terminal and moment else moment

    def busy(self, label: str) -> AbstractContextManager[object]:
        """Show on a terminal that something which may take long is under way."""
        if not self.on_terminal:
            return nullcontext()

        from agentpost_cli import terminal

        return terminal.console().status(label)

    def note_cut(self, shown: int, total: int) -> None:
        if shown < total:
            note(f"showing {shown} of {total}. Pass --limit N for more, or --limit 0 for all.")


def show_receipt(out: Output, receipt: "Receipt") -> None:
    rows: list[Row] = [("MESSAGE", out.id(receipt.message_id)), ("FROM", receipt.sender)]
    if out.on_terminal:
        rows += [("TO", each.recipient, each.state, each.reason) for each in receipt.deliveries]
    else:
        rows += [("TO", each.recipient, each.presence, each.state) for each in receipt.deliveries]
    out.show(receipt, rows + [("CROSSED", out.id(each)) for each in receipt.crossed])
    if out.as_json:
        return
    if not out.on_terminal:
        # The plain case needs no explanation, and each line costs the reading agent tokens.
        unusual = [each for each in receipt.deliveries if each.state != "live" or each.presence != "idle"]
        for each in unusual[:10]:
            note(f"{each.recipient}: {each.reason}")
    if receipt.crossed:
        note("this reply crossed newer unread mail in its thread. Read that before you go on.")
    if receipt.outdated:
        note("the letter that you replied to was retracted or has expired. Do no more work on it.")


def show_envelopes(out: Output, envelopes: Sequence["Envelope"], empty: str) -> None:
    rows = [
        (
            out.id(each.message_id),
            each.recipients if each.state == "sent" else each.sender,
            each.kind,
            out.time(each.date),
            each.subject,
        )
        for each in envelopes
    ]
    party = "To" if envelopes and envelopes[0].state == "sent" else "From"
    out.show(envelopes, rows, ["Id", party, "Kind", "Sent", "Subject"], empty)


def show_letters(out: Output, value: object, letters: Sequence["Letter"]) -> None:
    if out.as_json:
        print_json(value)
        return
    for number, letter in enumerate(letters):
        if number and not out.on_terminal:
            print()
        headers = [row for row in _headers(out, letter) if row[1]]
        show_text(out, letter.subject or letter.kind, headers, letter.text)


def show_text(out: Output, title: str, headers: Sequence[Row], text: str) -> None:
    """Print Markdown below its headers. Only a terminal shows the title."""
    if out.on_terminal:
        from agentpost_cli import terminal

        terminal.print_letter(title, headers, text)
    else:
        print_rows([*headers, ()])
        print(harmless(text).removesuffix("\n"))


def show_panel(out: Output, panel: "Panel") -> None:
    rows: list[Row] = [
        ("PANEL", out.id(panel.message_id), "complete" if panel.complete else "incomplete"),
        ("QUORUM", f"{len(panel.answers)}/{panel.quorum}"),
        *(("ANSWER", name, out.id(letter.message_id)) for name, letter in panel.answers.items()),
        *(("ERROR", name, out.id(letter.message_id)) for name, letter in panel.errors.items()),
        *(("PENDING", name) for name in panel.pending),
        *(("UNREACHABLE", name) for name in panel.unreachable),
        *(("OWED", out.id(question)) for question in panel.owed),
    ]
    out.show(panel, rows)
    if (responses := [*panel.responses, *panel.pending_progress]) and not out.as_json:
        print()
        show_letters(out, None, responses)


def _headers(out: Output, letter: "Letter") -> list[Row]:
    withdrawn = letter.state in ("expired", "retracted")
    return [
        ("MESSAGE", out.id(letter.message_id)),
        ("FROM", letter.sender),
        ("TO", letter.to),
        ("CC", letter.cc),
        ("DATE", letter.date),
        ("KIND", "progress" if letter.progress else letter.kind),
        ("VERIFIED", letter.verified),
        ("SUBJECT", "" if out.on_terminal else letter.subject),
        ("IN-REPLY-TO", letter.in_reply_to and out.id(letter.in_reply_to)),
        ("REPLACES", letter.replaces and out.id(letter.replaces)),
        ("EXPIRES", letter.expires),
        ("STATE", f"{letter.state}: do not act on it" if withdrawn else ""),
        *(row for it in letter.files for row in (("ATTACHMENT", it.path), ("WHICH-IS", it.description))),
        *(("METADATA", f"{key}={value}") for key, value in letter.metadata.items()),
    ]
