"""The removal of a commit is not synced, so a power cut can bring back that of a finished delivery."""

import os

from agentpost import AgentChannel, Mailbox
from agentpost._store.commits import Commit, checksum_of
from tests.library.support import bodies


def test_the_recovery_of_a_reply_does_not_undo_a_later_release(directory, root):
    question = AgentChannel("alice").question("bob", "Why?").message_id
    reply = AgentChannel("bob").reply(question, "Later.").token
    Mailbox("bob").release(question)
    copy = root / f"agents/bob/sent/{reply}.md"
    os.link(copy, Commit(str(root / "outbox"), reply, checksum_of(copy.read_bytes())).path)
    assert (bodies("bob"), bodies("alice")) == (["Why?"], ["Later."])
    assert os.listdir(root / "outbox") == []
