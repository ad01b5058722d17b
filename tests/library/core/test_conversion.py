"""Every public value goes to JSON and back, whole."""

import json
import typing
from collections.abc import Mapping
from datetime import UTC, datetime
from enum import Enum
from types import UnionType

import attrs
import pytest

import agentpost
import agentpost.relay
from agentpost import Hits, InvalidInput, Letter, Listing, Mailbox, Notice, Thread, from_data, to_data

PUBLIC = [getattr(module, name) for module in (agentpost, agentpost.relay) for name in module.__all__]
VALUES = [
    kind
    for kind in PUBLIC
    if isinstance(kind, type)
    and (attrs.has(kind) or issubclass(kind, Enum | tuple))
    and kind is not agentpost.relay.Parcel  # It is bytes for a transport.
    and kind not in (agentpost.Reply, agentpost.Question)  # They hold a program's own values.
]


def sample(kind):
    """Build a value in which every field is filled."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (UnionType, typing.Union):
        return sample(arguments[0])
    if kind is typing.Any:
        return {"key": [1, None]}
    if origin is typing.Literal:
        return arguments[-1]
    if origin is Mapping:
        return {"key": sample(arguments[1])}
    if origin:
        return tuple(sample(each) for each in arguments if each is not ...)
    if issubclass(kind, Enum):
        return list(kind)[-1]
    if attrs.has(kind):
        return kind(**{field.alias: sample(field.type) for field in attrs.fields(attrs.resolve_types(kind))})
    if kind is Thread:
        return Thread([sample(Letter)])
    if issubclass(kind, tuple):
        hints = typing.get_type_hints(kind.__new__)
        return kind(**{name: sample(hint) for name, hint in hints.items() if name != "return"})
    return {str: "text", int: 7, float: 1.5, bool: True, datetime: datetime(2030, 1, 2, 3, 4, 5, 6, UTC)}[
        kind
    ]


def assert_round_trip(value):
    back = from_data(json.loads(json.dumps(to_data(value))), type(value))
    assert (type(back), back) == (type(value), value)
    if isinstance(value, tuple):
        assert vars(back) == vars(value)


@pytest.mark.parametrize("kind", VALUES)
def test_every_public_value_round_trips(kind):
    assert_round_trip(sample(kind))


def test_real_results_round_trip(alice, bob):
    asked = alice.question("bob", "walrus", cc="carol", metadata={"a": "b"}, deadline="1h").message_id
    alice.message("bob", "walrus")
    mailbox = Mailbox("bob")
    listing, hits = mailbox.list(limit=1), mailbox.search("walrus", limit=1)
    receipt = bob.reply(asked, "Yes")
    results = [listing, hits, receipt, mailbox.read(asked), mailbox.thread(asked), mailbox.brief()]
    for result in [*results, alice.panel(asked), alice.trace(asked), agentpost.PostOffice().overview()]:
        assert_round_trip(result)
    assert (to_data(listing)["cursor"], to_data(listing)["total"]) == (listing.cursor, 2)
    assert to_data(hits)["total"] == 2


@pytest.mark.parametrize("kind", [Letter, Listing, Thread, Hits, Notice])
@pytest.mark.parametrize("data", [None, 7, "text", [7], {"total": 1}, {"envelopes": "", "hits": {}}])
def test_other_data_is_refused(kind, data):
    with pytest.raises(InvalidInput, match=f"Not a valid {kind.__name__}"):
        from_data(data, kind)


def test_a_number_that_no_float_can_hold_is_refused():
    assert from_data(10**300, float) == 10**300
    with pytest.raises(InvalidInput, match="Not a valid float"):
        from_data(10**400, float)
