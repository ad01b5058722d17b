"""Commands that send."""

import sys
from typing import TYPE_CHECKING

from agentpost_cli.frame import (
    ACTING,
    DONE,
    FAILED,
    MESSAGE_ID,
    NOTHING,
    Call,
    UsageError,
    argument,
    command,
    duration,
)
from agentpost_cli.output import note
from agentpost_cli.showing import show_panel, show_receipt
from agentpost_cli.text_input import BODY, BODY_FILE, read_body, read_file, split_paths

if TYPE_CHECKING:
    from agentpost import MessageOptions, QuestionOptions, Receipt, ReplyOptions

_MODES = ("immediate", "idle", "silent")
_TO = argument("to", metavar="TO", help="names, groups or labels, with commas")
_EXACT = (
    argument("acting", metavar="SENDER"),
    argument("to", metavar="TO", help="mailbox names, with commas"),
)
_NOTIFY = argument(
    "--notify", metavar="|".join(_MODES), help="interrupt, wait for the turn's end, or wake nobody"
)
_KEY = argument("--key", help="a repeat with this key sends nothing, and prints the first receipt")
_ANSWERS = (
    argument("--quorum", type=int, metavar="N", help="how many answers are enough (default: all)"),
    argument("--deadline", metavar="WHEN", help="wake me then at the latest, naming who is missing"),
)
_EVERY_SEND = (
    BODY,
    BODY_FILE,
    argument("--data", metavar="JSON", help="data for a program, or - for standard input; BODY is optional"),
    _NOTIFY,
    argument("--cc", action="append", metavar="ADDRESSES", help="who gets a copy that never interrupts"),
    argument(
        "--attach",
        action="append",
        default=[],
        metavar="PATHS",
        help="files to copy, or folders, with commas",
    ),
    argument(
        "--metadata", action="append", default=[], metavar="NAME=VALUE", help="for programs; repeatable"
    ),
    _KEY,
)
_LETTER = (
    *_EVERY_SEND,
    argument("--subject"),
    argument("--expires", metavar="WHEN", help="a lifetime such as 90m or 2h, or an ISO 8601 time"),
    argument(
        "--delay", metavar="WHEN", help="announce it only then, such as in 10m; to yourself, a reminder"
    ),
    argument("--replaces", metavar="ID", help="retract this earlier letter of yours where it is unread"),
)
_QUESTION = (
    *_LETTER,
    argument(
        "--wait",
        type=duration,
        metavar="DURATION",
        help="wait this long for the answers, such as 30 or 2m; claim and show them",
    ),
    *_ANSWERS,
)


@command(
    _TO,
    *_LETTER,
    ACTING,
    examples="""
        agentpost message reviewer "The branch is ready." --subject "Review"
        git diff | agentpost message @reviewers --from writer
    """,
)
def message(call: Call) -> None:
    show_receipt(call, call.channel.message(call.options.to, _body(call), **_message_options(call)))


@command(
    _TO,
    *_QUESTION,
    ACTING,
    examples="""
        agentpost question "code review" "Is this safe?" --wait 60
        agentpost question @reviewers "Ship it?" --quorum 2 --deadline 10m
    """,
)
def question(call: Call) -> int:
    given = call.options
    options: QuestionOptions = {**_message_options(call), "quorum": given.quorum, "deadline": given.deadline}
    if given.wait is None:
        show_receipt(call, call.channel.question(given.to, _body(call), **options))
        return DONE

    def on_sent(receipt: "Receipt") -> None:
        if not call.as_json:
            show_receipt(call, receipt)
            sys.stdout.flush()

    panel = call.channel.ask(given.to, _body(call), timeout=given.wait, on_sent=on_sent, **options)
    claimed = [letter for letter in panel.responses if letter.message_id in panel.claimed]
    call.hand_over(claimed, lambda: show_panel(call, panel))
    if panel.complete:
        return DONE
    note(f"no quorum: {panel.why_incomplete()}.")
    return NOTHING if panel.pending else FAILED


@command(
    _TO,
    BODY,
    BODY_FILE,
    argument("--commit", default="HEAD", metavar="REF", help="the last commit to review (default: HEAD)"),
    argument("--base", metavar="REF", help="what the work started from (default: the main line)"),
    _NOTIFY,
    _KEY,
    *_ANSWERS,
    ACTING,
    examples="""
        agentpost review reviewer "Mind the index."
        agentpost review @reviewers --commit parser --base release --quorum 2
    """,
)
def review(call: Call) -> None:
    """The question names the commits, their changed files and the command for the diff. BODY is optional."""
    given = call.options
    body = "" if given.body is None and given.body_file is None else read_body(given.body, given.body_file)
    options = {name: getattr(given, name) for name in ("notify", "key", "quorum", "deadline")}
    show_receipt(call, call.channel.review(given.to, body, given.commit, given.base, **options))


@command(*_EXACT, *_LETTER, examples='agentpost send writer reviewer "The branch is ready."')
def send(call: Call) -> None:
    _require_exact_names(call)
    message.action(call)


@command(*_EXACT, *_QUESTION, examples='agentpost ask writer reviewer "Is this safe?" --wait 60')
def ask(call: Call) -> int | None:
    _require_exact_names(call)
    return question.action(call)


@command(
    MESSAGE_ID,
    *_EVERY_SEND,
    ACTING,
    argument("--all", action="store_true", help="copy the original's other recipients"),
    argument("--error", action="store_true", help="say that you cannot answer"),
    argument("--automatic", action="store_true", help="for a script's reply, which no program answers"),
    argument("--progress", action="store_true", help="an interim note, which is no answer and wakes nobody"),
    examples='agentpost reply ID "Yes, apart from the index name."',
)
def reply(call: Call) -> None:
    given = call.options
    receipt = call.channel.reply(
        given.id,
        _body(call),
        to_all=given.all,
        error=given.error,
        automatic=given.automatic,
        progress=given.progress,
        **_shared_options(call),
    )
    show_receipt(call, receipt)


@command(
    _TO,
    MESSAGE_ID,
    ACTING,
    argument("--mode", default="immediate", metavar="|".join(_MODES)),
    examples="agentpost notify reviewer ID",
)
def notify(call: Call) -> None:
    show_receipt(call, call.channel.notify(call.options.to, call.options.id, call.options.mode))


def _require_exact_names(call: Call) -> None:
    """`name@local` is an address that no group or label can answer to."""
    names = [name.strip() for name in call.options.to.split(",") if name.strip()]
    call.options.to = [name if "@" in name[1:] else f"{name}@local" for name in names]


def _body(call: Call) -> str:
    given = call.options
    if given.data is not None and given.body is None and given.body_file is None:
        return ""
    if given.data == "-" and "-" in (given.body, given.body_file):
        raise UsageError("standard input can give the BODY or --data, not both")
    return read_body(given.body, given.body_file)


def _data(typed: str | None) -> object:
    if typed is None:
        return None
    from agentpost.inputs import parse_data

    return parse_data(read_file("-") if typed == "-" else typed)


def _shared_options(call: Call) -> "ReplyOptions":
    given = call.options
    if not all("=" in pair for pair in given.metadata):
        raise UsageError("--metadata takes NAME=VALUE")
    return {
        "notify": given.notify,
        "cc": given.cc,
        "attachments": split_paths(given.attach),
        "metadata": dict(pair.split("=", 1) for pair in given.metadata),
        "key": given.key,
        "data": _data(given.data),
    }


def _message_options(call: Call) -> "MessageOptions":
    given = call.options
    return {
        **_shared_options(call),
        "subject": given.subject,
        "expires": given.expires,
        "replaces": given.replaces,
        "delay": given.delay,
    }
