"""A coding agent cannot take a colleague's mail by mistake."""

import os

from agentpost import Mailbox


def test_a_session_does_not_claim_the_mail_of_another_folders_agent(cli, directory, bob, send, tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    carol = {"cwd": elsewhere, "env": os.environ | {"CLAUDE_CODE_SESSION_ID": "one"}}
    cli("join", "carol", **carol)
    token = send()

    assert "identity_mismatch" in cli("next", "--from", "bob", status=1, **carol).stderr
    assert Mailbox("bob").count() == 1
    cli("next", "carol", status=3, **carol)
    assert token in cli("next", "bob", cwd=elsewhere).stdout
    assert "identity_mismatch" in cli("release", "bob", token, status=1, **carol).stderr
    assert Mailbox("bob").count() == 0
