"""A delayed letter wakes a host session once it is due."""

from contextlib import closing

import pytest

from agentpost import AgentChannel, Mailbox
from agentpost.hosting import HostSession, Watcher


@pytest.mark.parametrize("sender", ["alice", "bob"])
def test_a_delayed_letter_wakes_an_idle_session_once_and_not_early(directory, clock, eventually, sender):
    session = HostSession("host", "one")
    session.join("bob", "/")
    session.greet()
    with closing(Watcher("host", "one")) as watcher:

        def look():
            watcher.sleep(0.05)
            assert watcher.hold([session])
            return watcher.notice(session)

        assert watcher.start()
        assert not look()
        sent = AgentChannel(sender).message("bob", "Check the build.", delay="1h")
        assert not look()
        clock.advance("59m")
        assert not look()

        clock.advance("2m")
        assert sent.message_id[1:].partition("@")[0] in eventually(look)
        assert not look()
    assert Mailbox("bob").claim_next().body == "Check the build."
