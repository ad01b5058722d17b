"""Commands that read and claim."""

from contextlib import suppress
from typing import TYPE_CHECKING

import agentpost
from agentpost_cli.failed_jobs import failed_letter
from agentpost_cli.frame import (
    ACTING,
    AGENT,
    DONE,
    LIMIT,
    MESSAGE_ID,
    NOTHING,
    Call,
    UsageError,
    argument,
    command,
)
from agentpost_cli.output import note, print_json
from agentpost_cli.showing import show_envelopes, show_letters

if TYPE_CHECKING:
    from agentpost import Letter

_BATCH_BYTES = 10_000
"""Hosts cut a command's long output, and a letter that was claimed must be seen."""
_HEADER_BYTES = 250


@command(
    AGENT,
    ACTING,
    argument("--state", default="unread", metavar="unread|read|sent|expired|retracted|delayed"),
    argument("--since", metavar="CURSOR", help="only what came after an earlier listing; begin with 'start'"),
    LIMIT,
    examples="""
        agentpost list
        agentpost list reviewer --state read --limit 10
    """,
)
def list_mail(call: Call) -> None:
    given = call.options
    listing = call.mailbox.list(given.state, since=given.since, limit=call.limit)
    show_envelopes(call, listing, f"{call.mailbox.name} has no {given.state} mail.")
    call.note_cut(len(listing), listing.total)
    if given.since or len(listing) < listing.total:
        note(f"carry on with --since {listing.cursor}")


@command(AGENT, MESSAGE_ID, ACTING, examples="agentpost read reviewer ID")
def read(call: Call) -> None:
    letter = call.readable_mail.read(call.options.id)
    show_letters(call, letter, [letter])


@command(
    AGENT,
    ACTING,
    argument("--message-id", metavar="ID", help="this letter, not the oldest"),
    argument("--all", action="store_true", help=f"the oldest letters, up to {_BATCH_BYTES:,} bytes in all"),
    examples="""
        agentpost next
        agentpost next --all
        agentpost next reviewer --message-id ID
    """,
)
def claim(call: Call) -> int:
    """It exits with 3 when there is no unread mail. A letter that cannot be printed stays unread."""
    _keep_session_to_its_own_mail(call)
    wanted = call.options.message_id
    if call.options.all:
        if wanted is not None:
            raise UsageError("give --all or --message-id, not both")
        return _claim_batch(call)
    letter = call.mailbox.claim_next() if wanted is None else call.mailbox.claim(wanted)
    claimed = [letter] if letter else []
    call.hand_over(claimed, lambda: show_letters(call, letter, claimed))
    if letter is None:
        note(f"{call.mailbox.name} has no unread mail.")
    return DONE if letter else NOTHING


def _claim_batch(call: Call) -> int:
    claimed: list[Letter] = []

    def claim_and_show() -> None:
        for message_id in _one_batch(call):
            with suppress(agentpost.AlreadyClaimed, agentpost.NotFound):  # It has gone since the listing.
                claimed.append(call.mailbox.claim(message_id))
        show_letters(call, claimed, claimed)

    call.hand_over(claimed, claim_and_show)
    if not claimed:
        note(f"{call.mailbox.name} has no unread mail.")
    elif left := call.mailbox.count():
        note(f"{left} more unread. Run this again for them.")
    return DONE if claimed else NOTHING


def _one_batch(call: Call) -> list[str]:
    """Return the ids of the oldest unread letters that fit together. The first may be of any size."""
    chosen: list[str] = []
    room = _BATCH_BYTES
    for envelope in call.mailbox.list(limit=_BATCH_BYTES // _HEADER_BYTES):
        try:
            letter = call.mailbox.read(envelope.message_id)
        except (agentpost.NotFound, agentpost.StorageFailed) as error:  # It must not hold up the rest.
            note(f"warning: {error}")
            continue
        shown = (letter.subject, letter.text, letter.to, letter.cc, letter.metadata, letter.files)
        room -= _HEADER_BYTES + sum(len(str(part).encode(errors="replace")) for part in shown if part)
        if room < 0 and chosen:
            break
        chosen.append(letter.message_id)
    return chosen


@command(
    AGENT,
    MESSAGE_ID,
    ACTING,
    argument("--delay", metavar="WHEN", help="have it unread only then, such as in 10m"),
    examples="agentpost release ID",
)
def release(call: Call) -> None:
    _keep_session_to_its_own_mail(call)
    call.mailbox.release(call.options.id, delay=call.options.delay)
    letter = call.mailbox.read(call.options.id)
    call.show(letter, [("RELEASED", call.id(letter.message_id))])


@command(
    AGENT,
    ACTING,
    argument("--retry", action="store_true", help="have them all served again"),
    argument("--dismiss", action="store_true", help="give up on them all"),
    examples="agentpost failed reviewer",
)
def failed(call: Call) -> None:
    """`release` has one of them served again, and `dismiss` gives up on one."""
    if call.options.retry and call.options.dismiss:
        raise UsageError("give --retry or --dismiss, not both")
    if call.options.retry or call.options.dismiss:
        _keep_session_to_its_own_mail(call)
    letters = call.mailbox.failed()
    rows = [(call.id(each.message_id), each.sender, each.reason) for each in letters]
    if call.options.retry:
        for each in letters:
            call.mailbox.release(each.message_id)
        note(f"released {len(letters)} to be served again.")
    if call.options.dismiss:
        for each in letters:
            call.mailbox.dismiss(each.message_id)
        note(f"dismissed {len(letters)}.")
    call.show(letters, rows, ["Id", "From", "Reason"], f"{call.mailbox.name} has no failed letters.")


@command(AGENT, MESSAGE_ID, ACTING, examples="agentpost dismiss reviewer ID")
def dismiss(call: Call) -> None:
    """It stays read, and is not served again. `release` can still bring it back."""
    _keep_session_to_its_own_mail(call)
    letter = failed_letter(call.mailbox, call.options.id)
    call.mailbox.dismiss(letter.message_id)
    call.show(letter, [("DISMISSED", call.id(letter.message_id))])


@command(AGENT, MESSAGE_ID, ACTING, examples="agentpost thread ID")
def thread(call: Call) -> None:
    """An agent sees only the letters that it sent or received. The operator sees all."""
    letters = call.readable_mail.thread(call.options.id)
    show_letters(call, letters, letters)


@command(AGENT, ACTING, LIMIT, examples="agentpost threads --limit 10")
def threads(call: Call) -> None:
    with call.busy("Reading envelopes"):
        found = call.mailbox.threads(limit=call.limit and call.limit + 1)
    shown = found[: call.limit]
    rows = [
        (
            call.id(each.thread_id),
            each.participants,
            each.letters,
            each.unread,
            call.time(each.last_activity),
            each.subject,
        )
        for each in shown
    ]
    call.show(shown, rows, ["Id", "Who", "Letters", "Unread", "Active", "Subject"], "No conversations yet.")
    if len(found) > len(shown):  # Counting them all would open every letter.
        note(f"showing the latest {len(shown)}. Pass --limit N for more, or --limit 0 for all.")


@command(
    argument("query", nargs="+", metavar="QUERY", help="words; a letter must hold all of them"),
    ACTING,
    LIMIT,
    examples="agentpost search index migration",
)
def search(call: Call) -> None:
    """As the operator, you search the whole office."""
    with call.busy("Indexing new mail, and searching"):
        hits = call.readable_mail.search(" ".join(call.options.query), limit=call.limit)
    rows = [(call.id(hit.message_id), hit.envelope.sender, hit.envelope.subject, hit.snippet) for hit in hits]
    call.show(hits, rows, ["Id", "From", "Subject", "Text"], "No letter holds all of these words.")
    call.note_cut(len(hits), hits.total)


@command(AGENT, ACTING, examples="agentpost brief")
def brief(call: Call) -> None:
    found = call.mailbox.brief()
    if call.as_json:
        print_json(found)
    else:
        print(found)


def _keep_session_to_its_own_mail(call: Call) -> None:
    """A model may take `--from bob` for a filter, and bob would then miss a letter, or work on it twice."""
    if call.caller.stands_by or (call.named_agent and call.caller.session_agent):
        call.directory.check_caller(call.named_agent or call.agent)
