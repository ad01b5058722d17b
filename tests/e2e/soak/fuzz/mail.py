"""The parsers of letters, addresses and ids."""

from contextlib import suppress

import attrs

from agentpost import AgentPostError, Envelope, InvalidInput, Profile, State
from agentpost._admin.letters_1x import decode_1x_letter
from agentpost._core.checks import is_mailbox_address
from agentpost._core.ids import is_token, token_of
from agentpost._directory import addressing
from agentpost._store import letter_format


def letter(data):
    """What is accepted has safe names, matches its envelope, and is the same after being written again."""
    try:
        parsed = letter_format.decode_letter(data)
    except InvalidInput:
        with suppress(InvalidInput):
            letter_format.decode_envelope(data, len(data), State.SENT, "")
        return
    _check(parsed)
    envelope = letter_format.decode_envelope(data, len(data), State.SENT, "")
    assert all(
        getattr(parsed, field.name) == getattr(envelope, field.name) for field in attrs.fields(Envelope)
    )


def old_letter(data):
    try:
        parsed = decode_1x_letter(data)
    except InvalidInput:
        return
    _check(parsed)


def _check(parsed):
    assert all(map(is_mailbox_address, (parsed.sender, *parsed.recipients, *parsed.capped)))
    related = filter(None, (parsed.message_id, parsed.in_reply_to, parsed.thread_id, parsed.replaces))
    assert all(is_token(token_of(each)) for each in related)
    again = letter_format.decode_letter(letter_format.encode_letter(parsed))
    assert _essence(again) == _essence(parsed), (again, parsed)


def _essence(parsed):
    """Leave out what may be spelled in two ways."""
    return attrs.evolve(parsed, size=0, recipients=frozenset(parsed.recipients), quorum=parsed.quorum or None)


class Book:
    """An office with clashing labels, a group that names a removed agent, and a colleague elsewhere."""

    names, live = ("alice", "bob", "code-reviewer", "code_reviewer", "carol"), ("alice", "bob")
    _labels = addressing.Labels(
        [
            Profile("alice", display_name="Älice Straße", roles=("code review",), projects=("shop",)),
            Profile("bob", roles=("code review",), projects=("shop",), specialties=("sql",)),
            Profile("carol", handles=("billing",)),
            Profile("code-reviewer"),
            Profile("code_reviewer"),
        ]
    )

    def has_agent(self, name):
        return name in self.names

    def groups(self):
        return {"team": ("alice", "bob", "gone", "zoe@far"), "solo": ("alice",)}

    def members_of(self, group):
        return [name for name in self.groups()[group] if self.has_agent(name) or self.has_remote(name)]

    def labels(self):
        return self._labels

    def without_own_office(self, name):
        return name.removesuffix("@local")

    def has_remote(self, name):
        return name in self.remote_names()

    def remote_names(self):
        return ["zoe@far"]

    def neighbours(self, name, others):
        return []

    def is_live(self, name):
        return name in self.live


def address(data):
    """An address reaches somebody, only agents that exist, and each once. Their names reach the same."""
    text, book = data.decode(errors="surrogateescape"), Book()
    for typed in (text, text.split("|")):
        try:
            names = addressing.resolve(typed, book, "alice")
        except AgentPostError as refusal:
            str(refusal).encode()
            continue
        assert 0 < len(names) == len(set(names))
        assert set(names) <= {*book.names, *book.remote_names()}
        assert addressing.resolve(names, book, "alice") == names


def message_id(data):
    """An id becomes a file name, so it must never hold a path."""
    with suppress(InvalidInput):
        token = token_of(data.decode(errors="surrogateescape"))
        assert token.isascii() and token.replace("-", "").replace("_", "").isalnum()
