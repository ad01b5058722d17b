"""The reply that ends the work on a served letter. Its mark tells it from a reply such as "On it."."""

from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from enum import Enum
from typing import Any

import attrs

from agentpost._core.checks import OWN_METADATA_KEY, check_metadata
from agentpost._core.letters import AutoSubmitted, Envelope, Kind, Letter, State
from agentpost._mail.drafts import Attachments, Draft
from agentpost._store.arrivals import note_damage
from agentpost._store.commits import commits_in
from agentpost._store.letter_files import DamagedLetter, read_letter
from agentpost._store.mail_folder import SENT, SERVING
from agentpost._store.store import Store

Handler = Callable[[Letter], object]
"""What `serve` runs on each letter, sync or async. It returns text, a structured value, a `Reply` or None."""

RESULT_METADATA = {OWN_METADATA_KEY: "result"}
BATCH_JOB_METADATA = {OWN_METADATA_KEY: "job"}


@attrs.frozen
class Reply:
    """What a handler returns when its reply has several parts."""

    body: str = ""
    data: Any = attrs.field(default=None, kw_only=True, hash=False)
    attachments: Attachments | None = attrs.field(default=None, kw_only=True, hash=False)
    metadata: Mapping[str, str] | None = attrs.field(default=None, kw_only=True, hash=False)


def result_draft(result: object, kind: Kind = Kind.ANSWER) -> Draft:
    """Make the reply from what a handler returned."""
    if isinstance(result, Reply):
        metadata = check_metadata(result.metadata) | RESULT_METADATA
        return Draft(
            kind, (), result.body, attachments=result.attachments, metadata=metadata, data=result.data
        )
    if isinstance(result, str) and not isinstance(result, Enum):
        return Draft(kind, (), result, metadata=RESULT_METADATA)
    return Draft(kind, (), "", metadata=RESULT_METADATA, data=result)


def is_result(letter: Letter) -> bool:
    return RESULT_METADATA.items() <= letter.metadata.items()


def is_handlers_error(letter: Letter) -> bool:
    """Say whether `serve` wrote a letter from a handler's exception, or from the refusal of its reply."""
    is_automatic_error = letter.kind is Kind.ERROR and letter.auto_submitted is AutoSubmitted.REPLIED
    return is_automatic_error and is_result(letter)


def has_sent_result(store: Store, name: str, letter: Envelope, since: datetime | None = None) -> bool:
    """A result from before `since` belongs to an earlier run, after which the letter was released."""
    replies = _own_replies(store, name, letter)
    return any(is_result(each) and (since is None or each.date >= since) for each in replies)


def sent_errors(store: Store, name: str, letter: Envelope) -> list[Letter]:
    """Return the errors with which `serve` has given up on a letter."""
    return [each for each in _own_replies(store, name, letter) if each.kind is Kind.ERROR and is_result(each)]


def is_batch_job(letter: Letter) -> bool:
    return letter.awaited and BATCH_JOB_METADATA.items() <= letter.metadata.items()


def leaves_batch_waiting(store: Store, name: str, letter: Letter) -> bool:
    """Say whether a letter is a job of a batch, which its handler has neither answered nor released."""
    if not is_batch_job(letter):
        return False
    if not store.box(name).has(SERVING, letter.token):
        return False
    return all(each.progress or is_result(each) for each in _own_replies(store, name, letter))


def _own_replies(store: Store, name: str, letter: Envelope) -> Iterator[Letter]:
    store.outbox.recover()
    # The outbox is read first, because a reply moves from there into the thread.
    on_the_way = store.outbox.replies_on_the_way(letter.message_id)
    tokens = [each.token for each in on_the_way if each.sender == name]
    tokens += [entry.token for entry in store.threads.replies(letter) if entry.sender == name]
    return filter(None, (_sent_letter(store, name, token) for token in tokens))


def _sent_letter(store: Store, name: str, token: str) -> Letter | None:
    commit = commits_in(store.outbox.folder).get(token)
    try:
        committed = read_letter(commit.path, token, State.SENT) if commit else None
        return committed or store.box(name).letter(token, (SENT,))
    except DamagedLetter as damage:  # Its reader cannot use it either, so it ends nothing.
        note_damage(store.box(name), SENT, token, damage)
        return None
