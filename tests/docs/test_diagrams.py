"""The diagrams show what the code does."""

from xml.etree import ElementTree

import pytest

from agentpost import AgentChannel, Mailbox, State
from tests.docs.diagrams import DIAGRAMS, IMAGES, LETTER_STEPS, arrows


@pytest.mark.parametrize("title", DIAGRAMS)
def test_the_picture_has_exactly_the_steps(title):
    edges = ElementTree.parse(IMAGES / f"life-of-a-{title}.svg").iterfind(".//{*}g[@class='edge']")
    drawn = {
        tuple(edge.findtext("{*}title").split("->")): [each.text.strip() for each in edge.iterfind("{*}text")]
        for edge in edges
    }
    assert drawn == arrows(DIAGRAMS[title][0]), "Run `python -m tests.docs.diagrams`."


def test_every_state_of_a_received_letter_is_drawn():
    assert {target for _, _, target in LETTER_STEPS} == set(State) - {State.SENT}


@pytest.mark.parametrize(("source", "step", "target"), LETTER_STEPS)
def test_a_letter_takes_the_step(source, step, target, directory, clock):
    alice, bob = AgentChannel("alice"), Mailbox("bob")
    delay = "1h" if source == "delayed" or step == "send with a delay" else None
    sent = alice.message("bob", "Hello", delay=delay, expires="1d").message_id

    def states():
        return [state for state in State if bob.list(state)]

    if source == "read":
        bob.claim(sent)
    if source != "start":
        assert states() == [source]
        {
            "its time comes": lambda: clock.advance("2h"),
            "its lifetime ends": lambda: clock.advance("2d"),
            "retract": lambda: alice.retract(sent),
            "claim": lambda: bob.claim(sent),
            "reply": lambda: AgentChannel("bob").reply(sent, "Hello"),
            "release": lambda: bob.release(sent),
            "release with a delay": lambda: bob.release(sent, delay="1h"),
        }[step]()
    assert [state for state in states() if state != "sent"] == [target]
