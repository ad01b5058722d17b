"""Observers of the whole office: the feed of events, and the overview. Neither consumes anything."""

import threading

import pytest

from agentpost import AgentRuntime, Mailbox, PostOffice
from tests.library.support import LONG, drop, ids, refused


@pytest.fixture
def follow(directory):
    """Start a feed. It ends by itself if a test waits too long for an event."""
    stop, feeds = threading.Event(), []
    limit = threading.Timer(LONG, stop.set)
    limit.start()

    def start(agent=None):
        feeds.append(PostOffice().events(agent, stop=stop))
        return feeds[-1]

    yield start
    limit.cancel()
    for feed in feeds:
        feed.close()


def next_mail(events):
    event = next(event for event in events if event.envelope)
    return event.change, event.agent, event.envelope.token


def test_a_letters_life_is_reported_in_order_from_the_call_on(alice, follow):
    alice.message("bob", "Before")
    events = follow()
    token = alice.message("bob", "Hello").token
    Mailbox("bob").claim(token)
    Mailbox("bob").release(token)
    alice.retract(token)
    changes = ["delivered", "claimed", "released", "retracted"]
    assert [next_mail(events) for _ in changes] == [(change, "bob", token) for change in changes]


def test_following_one_agent_takes_no_lease_and_shows_only_its_events(alice, follow):
    events = follow("bob")
    alice.message("carol", "Not for bob")
    with AgentRuntime("bob") as runtime:
        assert not runtime.is_standby
        event = next(events)
        assert (event.change, event.agent, event.presence.state) == ("presence", "bob", "idle")
    assert next(events).presence.state == "offline"


def test_new_agents_and_letters_that_are_copied_in_are_reported(alice, directory, follow, root):
    events = follow()
    drop(root, "HAND")
    assert next_mail(events) == ("delivered", "bob", "HAND")
    directory.register("dave")
    token = alice.message("dave", "Welcome").token
    assert next_mail(events) == ("delivered", "dave", token)


def test_a_feed_ends_when_it_is_told_to(directory):
    stop = threading.Event()
    threading.Timer(0.05, stop.set).start()
    assert list(PostOffice().events(stop=stop)) == []


def test_there_is_no_feed_without_an_office():
    with refused("not_found", "init"):
        PostOffice().events()


def test_the_overview_shows_backlogs_open_questions_and_recent_mail(alice, bob):
    office = PostOffice()
    question = alice.question("bob, carol", "Why?")
    assert [each.unread for each in office.overview().agents] == [0, 1, 1]
    later = [bob.reply(question.message_id, "Because."), alice.message("carol", "Well?")]
    overview = office.overview(recent=2)
    assert [each.unread for each in overview.agents] == [1, 0, 2]
    assert overview.agents[2].oldest_unread == office.read(question.message_id).date
    assert [(each.question.token, each.pending) for each in overview.questions] == [
        (question.token, ("carol",))
    ]
    assert ids(overview.recent) == ids(reversed(later))
