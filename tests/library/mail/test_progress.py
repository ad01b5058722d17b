"""A progress note is no answer, wakes nobody, and leaves nothing unread."""

from queue import Queue

import pytest

from agentpost import AgentChannel, AgentRuntime, InvalidInput, Mailbox, current_job
from agentpost.tools import Toolbox


@pytest.fixture
def asked(directory):
    return AgentChannel("alice").question("bob", "Ready?").message_id


def test_a_note_is_no_answer_and_is_not_unread(asked):
    for text in ("Fetched.", "Parsed."):
        AgentChannel("bob").reply(asked, text, progress=True, notify="immediate")
    panel = AgentChannel("alice").wait(asked, 0)
    note = panel.progress["bob"]
    assert (panel.pending, panel.responses) == (("bob",), ())
    assert (note.body, note.in_reply_to, note.notify, note.progress) == ("Parsed.", asked, "silent", True)
    assert Mailbox("alice").count() == Mailbox("bob").count() == 0
    assert len(Mailbox("alice").thread(asked)) == 3
    assert AgentChannel("alice").trace(asked).recipients[0].state == "claimed"


def test_a_note_does_not_displace_the_answer(asked):
    AgentChannel("bob").reply(asked, "Yes.")
    AgentChannel("bob").reply(asked, "Tidying up.", progress=True)
    assert AgentChannel("alice").wait(asked, 0).answer.body == "Yes."


def test_a_reader_that_knows_no_notes_sees_no_reply(asked):
    AgentChannel("bob").reply(asked, "Fetched.", progress=True)
    assert "In-Reply-To" not in AgentChannel("alice").panel(asked).progress["bob"].path.read_text()


def test_a_note_cannot_be_an_error(asked):
    with pytest.raises(InvalidInput, match="either"):
        AgentChannel("bob").reply(asked, "No.", progress=True, error=True)


def test_commands_and_tools_send_and_show_notes(asked, cli):
    cli("reply", asked, "Fetched.", "--progress", "--from", "bob")
    assert Toolbox("alice").wait_for_mail(0, asked)["progress"] == {"bob": "Fetched."}
    Toolbox("bob").reply_message(asked, "Parsed.", progress=True)
    assert AgentChannel("alice").panel(asked).progress["bob"].body == "Parsed."


def test_handlers_send_notes_and_are_served_none(directory):
    async def work(letter):
        current_job().progress("Fetched.")
        await current_job().progress_async("Parsed.")
        return "Done."

    served = Queue()
    with AgentRuntime("bob").serve_in_background(work), AgentRuntime("alice").serve_in_background(served.put):
        asked = AgentChannel("alice").question("bob", "Ready?").message_id
        assert served.get(timeout=30).body == "Done."
    assert served.empty()
    assert AgentChannel("alice").panel(asked).progress["bob"].body == "Parsed."


def test_past_the_deadline_a_panel_does_not_advise_waiting(directory, clock):
    alice = AgentChannel("alice")
    asked = alice.question("bob", "Ready?", deadline="1h").message_id
    assert "wait again" in alice.panel(asked).why_incomplete()
    clock.advance("2h")
    assert alice.panel(asked).why_incomplete() == "nothing from bob by the deadline; trace it, or ask anew"
