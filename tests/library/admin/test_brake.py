"""`pause` holds wakes while mail is stored, and `resume` lets them go."""

import threading

import pytest

from agentpost import AgentChannel, AgentRuntime, InvalidInput, Mailbox, PostOffice, UnknownAgent
from agentpost.hosting import HostSession


@pytest.fixture
def office(directory):
    return PostOffice()


def assert_not_woken(runtime):
    with pytest.raises(TimeoutError):
        runtime.get(0)


@pytest.mark.parametrize("whom", [None, "bob", " BOB "])
def test_mail_is_stored_and_the_sender_is_told(office, alice, whom):
    with AgentRuntime("bob") as runtime:
        office.pause(whom)
        sent = alice.question("bob", "Now?")
        assert sent.deliveries[0].state == "queued"
        assert "paused" in sent.deliveries[0].reason
        assert "paused" in alice.trace(sent.message_id).recipients[0].reason
        assert [need.kind for need in office.needs_you()] == ["paused"]
        assert Mailbox("bob").count() == 1
        assert_not_woken(runtime)

        office.resume(whom)
        assert [each.message_id for each in runtime.get(30)] == [sent.message_id]
    assert office.needs_you() == ()


def test_one_agent_can_be_resumed_while_all_are_paused(office, directory):
    office.pause()
    office.resume("bob")
    directory.register("dave")
    paused = {name: directory.presence(name).paused for name in ("alice", "bob", "dave", "operator")}
    assert paused == {"alice": True, "bob": False, "dave": True, "operator": False}
    office.pause("bob")
    office.resume()
    assert not directory.presence("bob").paused


@pytest.mark.parametrize("shared", [False, True])
def test_a_worker_stops_in_the_middle_of_its_backlog(office, alice, eventually, shared):
    served, has_paused = [], threading.Event()

    def handle(letter):
        served.append(letter.body)
        if len(served) == 1:
            office.pause("bob")
            has_paused.set()

    for body in "abc":
        alice.message("bob", body)
    with AgentRuntime("bob", shared=shared) as runtime:
        runtime.serve_in_background(handle)
        assert has_paused.wait(30)
        eventually(lambda: office.backlog("bob").presence.state == "idle")
        seen = office.backlog("bob").presence.last_seen
        eventually(lambda: office.backlog("bob").presence.last_seen > seen)
        assert served == ["a"]
        office.resume()
        eventually(lambda: served == list("abc"))


def test_a_paused_session_ends_its_turn_and_hears_of_its_mail_afterwards(office, alice):
    session = HostSession("claude", "one")
    session.join("bob", ".")
    session.begin_turn()
    office.pause()
    sent = alice.question("bob", "Now?")
    assert session.continue_turn() == session.end_turn() == ""
    office.resume()
    assert sent.token in session.end_turn()


def test_a_held_loop_is_explained_and_goes_on_with_a_fresh_count(office, alice, bob, caplog):
    office.configure(hop_limit=1)
    first = bob.reply(alice.message("bob", "One").message_id, "Two")
    Mailbox("bob").claim_next()
    with AgentRuntime("bob") as runtime:
        assert_not_woken(runtime)
        held = alice.reply(first.message_id, "Three")
        assert_not_woken(runtime)
        assert "past the limit" in caplog.text
        assert "past the limit" in alice.trace(held.message_id).recipients[0].reason
        assert "past the limit" in bob.trace(first.message_id).recipients[0].reason
        assert "past the limit" in office.needs_you()[0].description

        assert office.resume() == (held.message_id,)
        assert office.needs_you() == office.resume() == ()
        assert "held" not in alice.trace(held.message_id).recipients[0].reason
        assert [each.message_id for each in runtime.get(30)] == [held.message_id]
        with runtime.turn():
            again = AgentChannel("bob").reply(held.message_id, "Four")
    assert office.read(again.message_id).hops == 1
    assert "wake held" in alice.reply(again.message_id, "Five").deliveries[0].reason


def test_only_an_agent_can_be_paused(office):
    with pytest.raises(UnknownAgent, match="bob"):
        office.pause("bop")
    with pytest.raises(UnknownAgent):
        office.pause("")
    with pytest.raises(InvalidInput):
        office.pause("operator")
    assert office.needs_you() == ()
