"""`formats/1` is an office as release 2.0.0 wrote it. Every release must open it, so it is never edited."""

import shutil
from pathlib import Path

import pyotp
import pytest

from agentpost import (
    AgentChannel,
    AgentRuntime,
    Directory,
    Mailbox,
    OfficeBoard,
    PostOffice,
    Profile,
    TaskBoard,
)
from agentpost.hosting import HostSession
from agentpost.relay import link_status
from agentpost_cli.hub.access.login import Login
from agentpost_cli.hub.access.tokens import Tokens

pytestmark = pytest.mark.filterwarnings("error::agentpost.DamagedFileWarning")


@pytest.fixture(autouse=True)
def frozen_office(root):
    shutil.copytree(Path(__file__).parents[1] / "formats/1", root)


def subjects(name, state="unread"):
    return [each.subject for each in Mailbox(name).list(state)]


def sent(subject):
    (envelope,) = (each for each in Mailbox("alice").list("sent") if each.subject == subject)
    return Mailbox("alice").read(envelope.message_id)


def test_settings_profiles_and_groups():
    settings, directory = PostOffice().settings, Directory()
    assert (settings.connection_mode, settings.hop_limit) == ("manual", 40)
    assert settings.allowed_secrets == ("EXAMPLE$",)
    assert PostOffice().retention().last_run.letters == 0
    assert directory.get("alice") == Profile(
        "alice",
        'Alice "Lead" 😀',
        "role",
        "Leads the shop.",
        "Shop",
        roles=["lead"],
        projects=["shop"],
        project_roots=["/srv/shop"],
        specialties=["planning"],
        handles=["priorities"],
        does_not_handle=["backups"],
    )
    assert (directory.get("erin").interrupted_by, directory.get("erin").interrupts_per_hour) == (("team",), 0)
    assert directory.get("finn").private and directory.presence("finn").is_out_of_quota
    assert directory.groups() == {"team": ("alice", "erin", "finn")}


def test_a_letter_with_everything():
    letter = sent("Everything")
    assert letter.body == "Grüße\r\n\r\n`code` $(text) ✅"
    assert (letter.to, letter.cc, letter.attachments) == (("erin",), ("finn",), ("/srv",))
    assert (letter.metadata, letter.expires.year) == ({"trace": "7"}, 2127)
    assert AgentChannel("alice").message("erin", "Again.", key="once").message_id == letter.message_id
    assert [hit.message_id for hit in Mailbox("finn").search("grüße")] == [letter.message_id]


def test_every_state_of_a_letter():
    assert subjects("erin")[:2] == ["Everything", "Replacing"]
    assert subjects("erin", "read") == ["Question", "Serving"]
    assert (subjects("erin", "expired"), subjects("erin", "retracted")) == (["Expired"], ["Replaced"])
    assert subjects("finn")[-1] == "In the outbox"

    Mailbox("finn").release(sent("Withdrawn").message_id)
    assert subjects("finn", "retracted") == ["Withdrawn"]
    Directory().register("gone")
    assert subjects("gone") == ["Kept"]
    with AgentRuntime("erin", token="frozen token"):
        assert "Serving" in subjects("erin")


def test_a_question_with_its_panel_and_trace():
    question, alice = sent("Question"), AgentChannel("alice")
    panel = alice.panel(question.message_id)
    assert (question.quorum, question.deadline.year, question.capped) == (2, 2127, ("erin",))
    assert (panel.answer.body, panel.answer.verified, list(panel.errors)) == ("Yes.", "token", ["finn"])
    assert all(each.claimed and each.answered for each in alice.trace(question.token).recipients)
    assert len(Mailbox("alice").thread(question.message_id)) == 3
    assert [each.message_id for each in Mailbox("erin").brief().owed] == [sent("Serving").message_id]


def test_tasks_and_locks():
    tasks = {task.title: task for task in OfficeBoard().tasks()}
    assert {title: task.status for title, task in tasks.items()} == {
        "Done": "done",
        "Claimed": "claimed",
        "Open": "open",
        "Cancelled": "cancelled",
        "Blocked": "blocked",
        "Awaiting": "awaiting_approval",
    }
    assert (tasks["Done"].result, tasks["Done"].approved_by, len(tasks["Done"].history)) == (
        "Result.",
        "alice",
        4,
    )
    assert tasks["Claimed"].after == (tasks["Done"].id,)
    assert {lock.path: lock.owner for lock in OfficeBoard().locks()} == {
        "/srv/shop/src": "erin",
        "/srv/shop/docs": "alice",
    }
    TaskBoard("alice").unlock()
    assert subjects("erin")[-1].startswith("Free now")


def test_the_relays_records():
    alice, question = AgentChannel("alice"), sent("Remote")
    assert alice.panel(question.message_id).answers["bob@west"].body == "From the west."
    assert alice.trace(question.message_id).recipients[0].claimed
    assert alice.resolve("nina@north") == ("nina@north",)
    assert {spool.office: spool.letters for spool in link_status().spools}["west"] == 1


def test_sessions_and_the_hubs_records(root):
    assert HostSession("codex", "thread-1").agent == "erin"
    assert [(grant.label, grant.agents) for grant in Tokens(root).grants()] == [("container", ("erin",))]
    Login(root).verify("a frozen password", pyotp.TOTP("JBSWY3DPEHPK3PXPJBSWY3DPEHPK3PXP").now())
