"""What vouches for a sender's name, and the audit log of refusals."""

import hashlib

import pytest

from agentpost import AgentChannel, AgentRuntime, Caller, Directory, Mailbox, PostOffice
from tests.library.support import refused, snapshot, stored_mail


@pytest.fixture(autouse=True)
def folders(directory, tmp_path):
    """alice has a project root, bob a marker, and carol no folder."""
    for name in ("alice", "bob"):
        (tmp_path / name / "src").mkdir(parents=True)
    directory.register("alice", project_roots=tmp_path / "alice")
    directory.join_folder("bob", tmp_path / "bob")


@pytest.fixture
def working_in(tmp_path):
    return lambda name, **facts: Caller(folder=str(tmp_path / name), **facts)


def verified(name, **options):
    receipt = AgentChannel(name, **options).message("carol", "Confidential words")
    return Mailbox("carol").read(receipt.message_id).verified


def test_the_senders_own_folder_vouches_for_it(working_in, tmp_path, monkeypatch):
    assert verified("bob", caller=working_in("bob/src")) == "folder"
    monkeypatch.chdir(tmp_path / "alice/src")
    assert verified("alice") == "folder"


@pytest.mark.parametrize(("name", "owner"), [("alice", "bob"), ("bob", "alice")])
def test_a_name_typed_in_another_agents_folder_is_refused(working_in, root, name, owner):
    with refused("identity_mismatch", name, owner):
        verified(name, caller=working_in(owner))
    assert stored_mail(root) == []


def test_without_a_conflict_nothing_vouches_and_nothing_is_refused(working_in):
    assert verified("alice", caller=working_in("cwd")) == "none"
    assert verified("carol", caller=working_in("bob")) == "none"


def test_a_python_program_may_name_its_agents_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path / "bob")
    assert verified("alice") == "none"


def test_an_agent_that_was_launched_or_has_joined_passes(directory, working_in, tmp_path, monkeypatch):
    assert verified("alice", caller=working_in("bob", session_agent="alice")) == "folder"
    directory.join_folder("alice", tmp_path / "bob")
    assert verified("alice", caller=working_in("bob")) == "folder"
    monkeypatch.setenv("AGENTPOST_AGENT", "bob")
    assert verified("bob", caller=working_in("alice")) == "folder"


def test_a_token_vouches_in_any_folder(directory, working_in, monkeypatch):
    token = directory.issue_token("alice")
    assert verified("alice", token=token, caller=working_in("bob")) == "token"
    monkeypatch.setenv("AGENTPOST_TOKEN", token)
    assert verified("alice", caller=working_in("bob")) == "token"


def test_a_token_that_is_given_must_match_even_at_home(directory, working_in):
    bobs = directory.issue_token("bob")
    with refused("invalid_token"):
        verified("alice", token=bobs, caller=working_in("alice"))


def test_a_new_token_ends_the_old_one_at_once(directory):
    channel = AgentChannel("alice", token=directory.issue_token("alice"))
    channel.message("bob", "Hello")
    new = directory.issue_token("alice")
    with refused("invalid_token"):
        channel.message("bob", "Hello")
    assert verified("alice", token=new) == "token"


def test_only_a_tokens_hash_is_stored(directory, root):
    token = directory.issue_token("alice")
    verified("alice", token=token)
    stored = b"".join(content or b"" for _, content in snapshot(root).values())
    assert token.encode() not in stored
    assert hashlib.sha256(token.encode()).hexdigest().encode() in stored


def test_a_strict_office_refuses_what_nothing_vouches_for(directory, working_in):
    PostOffice().configure(strict_senders=True)
    with refused("token_required", "agentpost token carol"):
        verified("carol")
    with refused("token_required"):
        AgentRuntime("carol").start()
    assert verified("alice", caller=working_in("alice")) == "folder"
    assert verified("carol", token=directory.issue_token("carol")) == "token"
    with refused("token_required"):
        directory.issue_token("carol")


@pytest.mark.parametrize(
    "change",
    [
        lambda directory: directory.register("alice", summary="Changed."),
        lambda directory: directory.remove("alice"),
        lambda directory: directory.set_status("alice", "Away"),
        lambda directory: directory.issue_token("alice"),
    ],
)
def test_the_same_check_guards_another_agents_profile(working_in, root, change):
    before = snapshot(root / "agents")
    with refused("identity_mismatch"):
        change(Directory(caller=working_in("bob")))
    assert snapshot(root / "agents") == before


def test_the_same_check_guards_replies_retractions_and_rings(working_in):
    sent = AgentChannel("alice").message("alice", "Hello").message_id
    impostor = AgentChannel("alice", caller=working_in("bob"))
    with refused("identity_mismatch"):
        impostor.reply(sent, "Hi")
    with refused("identity_mismatch"):
        impostor.retract(sent)
    with refused("identity_mismatch"):
        impostor.notify("alice", sent)
    assert Mailbox("alice").count() == 1


def test_refusals_are_logged_without_the_token_or_the_body(directory, working_in, root):
    token = directory.issue_token("bob")
    with refused("invalid_token") as refusal:
        verified("alice", token=token)
    with refused("identity_mismatch"):
        verified("alice", caller=working_in("bob"))
    with refused("secret_detected"):
        AgentChannel("alice").message("bob", f"Confidential: {token}")
    log = (root / "audit.log").read_text()
    codes = [line.split("\t")[1] for line in log.splitlines()]
    assert codes == ["invalid_token", "identity_mismatch", "secret_detected"]
    assert token not in log + str(refusal.value)
    assert "Confidential" not in log


def test_the_audit_log_is_bounded(root):
    channel = AgentChannel("alice", token="wrong", caller=Caller(folder="/" + "x" * 250))
    for _ in range(2000):
        with refused("invalid_token"):
            channel.message("bob", "Hello")
    assert 0 < sum(path.stat().st_size for path in root.glob("audit.log*")) < 300_000
