"""`formats/2` is an office as release 3.0.0 wrote it. Every release must open it, so it is never edited."""

import shutil
from pathlib import Path

import pyotp
import pytest

import agentpost
from agentpost import (
    AgentChannel,
    AgentRuntime,
    Directory,
    InvalidToken,
    Mailbox,
    OfficeBoard,
    PostOffice,
    TaskBoard,
    current_job,
)
from agentpost.hosting import HostSession
from agentpost.relay import link_status
from agentpost_cli.hub.access.login import Login
from agentpost_cli.hub.access.tokens import Tokens

pytestmark = pytest.mark.filterwarnings("error::agentpost.DamagedFileWarning")

CENTURY = 100 * 365 * 86400


@pytest.fixture(autouse=True)
def frozen_office(root):
    shutil.copytree(Path(__file__).parents[1] / "formats/2", root)


def subjects(name, state="unread"):
    return [each.subject for each in Mailbox(name).list(state)]


def sent(subject):
    (envelope,) = (each for each in Mailbox("alice").list("sent") if each.subject == subject)
    return Mailbox("alice").read(envelope.message_id)


def test_settings_profiles_groups_and_a_pause():
    settings, directory = PostOffice().settings, Directory()
    assert (settings.connection_mode, settings.hop_limit) == ("manual", 40)
    assert PostOffice().retention().last_run.letters == 0
    assert (directory.get("alice").display_name, directory.name_for("José")) == ('Alice "Lead" 😀', "jose")
    assert directory.groups() == {"team": ("alice", "erin", "finn")}
    assert directory.presence("finn").is_out_of_quota
    assert [directory.presence(name).paused for name in ("erin", "finn")] == [False, True]
    assert directory.removed_at("gone")
    with pytest.raises(InvalidToken):
        AgentChannel("jose", token="not the one").message("alice", "Hello.")


def test_a_letter_with_data_and_files(root):
    letter = sent("Everything")
    assert letter.body.startswith("Grüße\r\n\r\n`code` ✅")
    assert (letter.data, letter.cc, letter.metadata) == ({"rows": [1, 2]}, ("finn",), {"trace": "7"})
    copy, folder = letter.files
    assert (copy.source, folder.kind) == ("/srv/shop/The plan.md", "folder")
    assert Path(copy.path).is_relative_to(root) and Path(copy.path).read_bytes() == b"The plan.\r\n"
    assert AgentChannel("alice").message("erin", "Again.", key="once").message_id == letter.message_id
    assert [hit.message_id for hit in Mailbox("finn").search("grüße")] == [letter.message_id]


def test_every_state_of_a_letter(clock):
    assert subjects("erin")[:2] == ["Everything", "Replacing"]
    assert sorted(subjects("erin", "delayed")) == ["Delayed", "Released"]
    assert subjects("erin", "expired") == ["Expired"] and "Replaced" in subjects("erin", "retracted")
    assert subjects("finn")[-1] == "In the outbox"
    assert "For the human" in subjects("operator")
    Mailbox("finn").release(sent("Withdrawn").message_id)
    assert "Withdrawn" in subjects("finn", "retracted")
    Directory().register("gone")
    assert subjects("gone") == ["Kept"]
    clock.advance(CENTURY + 86400)
    assert {"Delayed", "Released"} <= set(subjects("erin"))


def test_trimmed_logs_and_the_key_of_a_hubs_call(root):
    assert (root / "agents/tidy/received.log").read_bytes().startswith(b"#")
    first = Mailbox("tidy").list(limit=1)
    later = Mailbox("tidy").list(since=first.cursor)
    assert [each.subject for each in (*first, *later)] == ["Old 50", "Old 150", "Old 250", "Through a hub"]
    again = AgentChannel("alice").message("tidy", "New.", key="agentpost:call:0123")
    assert again.message_id == later[-1].message_id


def test_a_question_with_its_panel_progress_and_trace():
    question, alice = sent("Question"), AgentChannel("alice")
    panel = alice.panel(question.message_id)
    assert (question.quorum, panel.answer.body, list(panel.errors)) == (2, "Yes.", ["finn"])
    assert "Halfway." in [each.body for each in Mailbox("alice").thread(question.message_id)]
    assert all(each.claimed and each.answered for each in alice.trace(question.token).recipients)


def test_jobs_that_are_done_failed_or_to_be_retried(clock):
    batch = AgentChannel("alice").ask_many("worker", ["one", "two"], key="batch", timeout=30)
    assert [panel.answer.body for panel in batch.results()] == ["ONE", "TWO"]
    assert len(Mailbox("worker").failed()) == 1
    clock.advance(CENTURY + 86400)
    with AgentRuntime("worker").serve_in_background(lambda _: str(current_job().attempt), retries=1):
        assert AgentChannel("alice").wait(sent("Retried").message_id, 30).answer.body == "2"


def test_the_job_of_a_dead_member_of_a_pool():
    with AgentRuntime("pool", shared=True).serve_in_background(lambda letter: "Recovered."):
        assert AgentChannel("alice").wait(sent("Serving").message_id, 30).answer.body == "Recovered."


def test_tasks_with_their_plan_and_reviews():
    tasks = {task.title: task for task in OfficeBoard().tasks()}
    assert {title: task.status for title, task in tasks.items()} == {
        "Done": "done",
        "Claimed": "claimed",
        "Planned": "open",
        "Declined": "open",
        "Cancelled": "cancelled",
        "Blocked": "blocked",
        "Awaiting": "awaiting_approval",
    }
    done = tasks["Done"]
    assert (done.result, done.reviewer, done.approved_by, done.branch) == ("Result.", "finn", "finn", "main")
    assert "Add a test." in [step.note for step in done.history]
    assert TaskBoard("alice").open("Done again", key="task").id == done.id
    assert TaskBoard("alice").approve(tasks["Awaiting"].id).status == "done"
    assert tasks["Planned"].waits_on == (tasks["Claimed"].id,)
    TaskBoard("erin").finish(tasks["Claimed"].id)
    assert Mailbox("finn").read(Mailbox("finn").list()[-1].message_id).metadata["task"] == tasks["Planned"].id


def test_locks_and_who_waits_for_them():
    locks = {lock.path: lock for lock in OfficeBoard().locks()}
    assert {path: (lock.owner, lock.this_checkout) for path, lock in locks.items()} == {
        "/srv/shop/src": ("erin", False),
        "/srv/shop/docs": ("alice", True),
        "/srv/plain": ("alice", False),
    }
    assert locks["/srv/shop/src"].checkout.repository == "git.example/shop"
    TaskBoard("alice").unlock()
    assert subjects("erin")[-1].startswith("Free now")


def test_the_relays_records():
    alice, question = AgentChannel("alice"), sent("Remote")
    assert alice.panel(question.message_id).answers["bob@west"].body == "From the west."
    assert alice.trace(question.message_id).recipients[0].claimed
    assert {spool.office: spool.letters for spool in link_status().spools} == {"west": 1}
    assert Path(sent("Spooled").files[0].path).read_bytes() == b"The plan.\r\n"


def test_sessions_and_the_hubs_records(root):
    assert HostSession("codex", "thread-1").agent == "erin"
    assert [(grant.label, grant.agents) for grant in Tokens(root).grants()] == [("container", ("erin",))]


def test_the_consoles_login(root, clock):
    clock.advance(60)  # The code with which it was enrolled is used up.
    Login(root).verify(
        "a frozen password", pyotp.TOTP("JBSWY3DPEHPK3PXPJBSWY3DPEHPK3PXP").at(agentpost.now())
    )
