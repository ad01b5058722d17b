"""Every public value compares, hashes, prints and pickles by its fields."""

import pickle

import attrs
import pytest

from agentpost import AgentChannel, Caller, Mailbox, PostOffice, TaskBoard
from tests.library.support import refused


@pytest.fixture
def values(directory):
    receipt = AgentChannel("alice").question("bob", "Well?", metadata={"trace": "7"})
    board, bob = TaskBoard("bob"), Mailbox("bob")
    task = board.claim(board.open("Index", areas=["db"]).id)
    return [
        *(
            receipt,
            *receipt.deliveries,
            *bob.list(),
            bob.claim(receipt.token),
            bob.brief(),
            *bob.brief().owed,
        ),
        *(task, *task.history, *board.locks(), PostOffice().settings, Caller("/srv")),
        *(directory.get("bob"), directory.presence("bob"), directory.identify(agent="bob")),
    ]


def test_a_copy_is_equal_and_no_other_value_is(values):
    copies = pickle.loads(pickle.dumps(values))
    assert [values.index(copy) for copy in copies] == list(range(len(values)))
    assert len({*values, *copies}) == len(values)


def test_a_value_is_frozen_and_shows_every_field(values):
    for value in values:
        for field in attrs.fields(type(value)):
            assert f"{field.name}={getattr(value, field.name)!r}" in repr(value)
            with pytest.raises(AttributeError):
                setattr(value, field.name, None)


def test_a_difference_in_one_field_counts():
    assert Caller("/srv") != Caller("/srv", authenticated=True)


def test_a_value_in_place_of_its_id_is_told_the_field(directory):
    alice, bob, board = AgentChannel("alice"), Mailbox("bob"), TaskBoard("bob")
    receipt = alice.question("bob", "Well?")
    with refused("invalid_input", "Receipt", "`.message_id`"):
        alice.wait(receipt)
    with refused("invalid_input", "Envelope", "`.message_id`"):
        bob.claim(bob.list()[0])
    with refused("invalid_input", "`.id`"):
        board.claim(board.open("Index"))
