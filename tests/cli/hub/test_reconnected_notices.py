"""After a break, a hub's client is told of all that is news, and of nothing twice."""

import queue

import pytest

from agentpost import AgentChannel, AgentRuntime, Mailbox
from tests.cli.hub.rig import RunningHub
from tests.library.support import LONG


@pytest.mark.parametrize("by_callback", [False, True])
def test_what_is_released_or_rung_again_during_a_break_is_told_again(tmp_path, by_callback):
    with RunningHub(tmp_path) as hub:
        ann, bob, notices = hub.agent("ann"), hub.agent("bob"), queue.SimpleQueue()
        channel, mailbox = AgentChannel(ann.name, root=hub.root), Mailbox(bob.name, root=hub.root)
        untouched, released, rung, later = (channel.message(bob.name, "Hello").token for _ in range(4))
        on_mail = notices.put if by_callback else None

        def told_until_now():
            last, tokens = channel.message(bob.name, "The last").token, []
            while last not in tokens:
                tokens += [each.token for each in (notices if by_callback else runtime).get(timeout=LONG)]
            return sorted(set(tokens) - {last})

        with AgentRuntime(bob.name, root=hub.url, token=bob.token, on_mail=on_mail) as runtime:
            assert told_until_now() == sorted([untouched, released, rung, later])
            hub.kill()
            mailbox.release(mailbox.claim(released).token)
            channel.notify(bob.name, rung)
            new = channel.message(bob.name, "New").token
            hub.start()
            assert told_until_now() == sorted([released, rung, new])
            mailbox.release(mailbox.claim(later).token)
            assert told_until_now() == [later]
