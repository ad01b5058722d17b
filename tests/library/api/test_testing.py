import os
import time

import pytest

from agentpost import AgentChannel, AgentRuntime, Directory, NoAnswer, PostOffice
from agentpost._admin import retention
from agentpost.testing import TemporaryOffice


def test_the_office_is_the_default_only_inside_with(root, monkeypatch, cli):
    monkeypatch.setenv("AGENTPOST_TOKEN", "for-the-real-office")
    before = dict(os.environ)
    with TemporaryOffice("me") as office:
        reviewer = office.colleague("reviewer", "Fine.", roles=["code review"])
        assert AgentChannel("me").ask("code review", "Safe?", timeout=30).answer.body == "Fine."
        cli("send", "me", "reviewer", "From a child process")
        assert [letter.body for letter in reviewer.wait_for(2)] == ["Safe?", "From a child process"]
    assert dict(os.environ) == before
    assert not office.root.exists()
    assert not root.exists()


def test_a_list_gives_one_reply_for_each_letter():
    with TemporaryOffice("me") as office:
        office.colleague("bob", ["One.", RuntimeError("out of quota"), None])
        me = office.channel("me")
        assert me.ask("bob", "1?", timeout=30).answer.body == "One."
        assert "out of quota" in me.ask("bob", "2?", timeout=30).errors["bob"].body
        ignored = me.question("bob", "3?")
        with pytest.raises(NoAnswer, match="no reply left"):
            _ = me.ask("bob", "4?", timeout=30).answer
        assert me.panel(ignored.message_id).pending == ("bob",)


@pytest.mark.anyio
async def test_a_function_is_a_handler_also_beside_a_running_loop():
    async def shout(letter):
        return letter.body.upper()

    with TemporaryOffice("me") as office:
        office.colleague("loud", shout)
        office.colleague("quiet", lambda letter: letter.body.lower())
        panel = await office.channel("me").ask_async("everyone", "Hello", timeout=30)
    assert {name: each.body for name, each in panel.answers.items()} == {"loud": "HELLO", "quiet": "hello"}


def test_a_colleague_without_a_script_only_records_and_can_leave():
    with TemporaryOffice("me") as office:
        bob = office.colleague("bob")
        with pytest.raises(TimeoutError, match="0 of 1"):
            bob.wait_for(timeout=0)
        assert office.channel("me").message("bob", "Hi").deliveries[0].state == "live"
        bob.wait_for()
        bob.close()
        assert not Directory().presence("bob").is_live
        assert office.mailbox("me").count() == 0


def test_a_handler_in_the_background_may_close_its_own_runtime(directory):
    runtime = AgentRuntime("bob")

    def last_words(letter):
        runtime.close()
        return "Goodbye."

    with runtime.serve_in_background(last_words):
        assert AgentChannel("alice").ask("bob", "Stop.", timeout=30).answer.body == "Goodbye."
    assert not directory.presence("bob").is_live


def test_closing_waits_for_the_retention_that_a_send_has_started(monkeypatch):
    def purge_slowly(store):
        time.sleep(0.2)
        found_the_office.append(store.exists())

    found_the_office = []
    monkeypatch.setattr(retention, "purge_if_due", purge_slowly)
    with TemporaryOffice("me", "bob") as office:
        PostOffice().configure(retention_days=30)
        office.channel("me").message("bob", "Hello")
    assert found_the_office == [True] and not office.root.exists()
