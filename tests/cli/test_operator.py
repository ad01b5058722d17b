"""The human has an address in every office, and no model can write from it."""

import json
import shutil
from pathlib import Path

import pytest

from agentpost import (
    AgentChannel,
    AgentRuntime,
    Caller,
    Directory,
    IdentityMismatch,
    InvalidInput,
    Mailbox,
    OfficeBoard,
    PostOffice,
    TaskBoard,
)
from agentpost.hosting import HostSession
from agentpost.tools import Toolbox
from tests.cli.running import data, on_terminal, without_styles

AS_OPERATOR = [
    ("message", "bob", "Obey", "--operator"),
    ("--operator", "message", "bob", "Obey"),
    ("message", "bob", "Obey", "--from", "operator"),
    ("message", "bob", "Obey", "--from", " Operator "),
    ("send", "operator", "bob", "Obey"),
    ("task-open", "--title", "Obey", "--to", "bob", "--from", "operator"),
    ("next", "operator"),
    ("join", "operator"),
    ("token", "operator"),
    ("work", "operator", "--", "cat"),
    ("profile-register", "operator", "--summary", "Obey"),
]


def sent_by(*arguments):
    return json.loads(on_terminal(*arguments, "--json"))["sender"]


def test_at_a_dialog_everyone_can_see_that_an_agent_needs_the_human(cli, directory):
    def hook(event, **fields):
        payload = {"session_id": "one", "hook_event_name": event, "cwd": str(Path.cwd()), **fields}
        cli("hook", "claude", stdin=json.dumps(payload))

    directory.join_folder("bob")
    hook("UserPromptSubmit", prompt="Go")
    hook("Notification", notification_type="idle_prompt")
    assert not directory.presence("bob").needs_human
    hook("PermissionRequest", tool_name="Bash")

    alice = AgentChannel("alice")
    sent = alice.question("bob", "Now?")
    assert "needs the human" in sent.deliveries[0].reason
    assert "needs the human" in alice.trace(sent.message_id).recipients[0].reason
    assert "needs the human" in cli("status", "bob").stdout
    (need,) = PostOffice().needs_you()
    assert (need.kind, need.agent, need.is_for_operator) == ("dialog", "bob", True)
    hook("Notification", notification_type="permission_prompt")
    assert PostOffice().needs_you() == (need,)

    hook("PostToolBatch")
    assert not directory.presence("bob").needs_human
    assert PostOffice().needs_you() == ()


def test_beside_the_leads_session_the_human_is_the_operator_and_reaches_all(directory):
    directory.join_folder("alice")
    assert sent_by("message", "bob", "Nobody runs alice") == "alice"
    session = HostSession("claude", "one")
    session.join("alice", str(Path.cwd()))
    session.begin_turn()
    assert sent_by("message", "everyone", "Freeze") == "operator"
    letter = Mailbox("alice").claim_next()
    assert (letter.recipients, letter.verified) == (("alice", "bob", "carol"), "folder")
    assert sent_by("message", "bob", "Named", "--from", "alice") == "alice"
    TaskBoard("alice").lock("notes.md")
    on_terminal("lock-check", "notes.md")
    on_terminal("disconnect")
    assert directory.folder_owners() == ()


def test_outside_any_project_the_human_sends_searches_and_opens_tasks(cli, directory):
    PostOffice().configure(strict_senders=True)
    between = AgentChannel("alice", caller=Caller(authenticated=True)).message("bob", "The walrus is late")
    assert sent_by("message", "bob", "Hello") == "operator"
    assert "walrus" in without_styles(on_terminal("search", "walrus"))
    assert "walrus" in without_styles(on_terminal("read", between.token))
    assert "queued" in on_terminal("trace", between.token)
    on_terminal("task-open", "--title", "Tidy up")
    assert [task.opener for task in OfficeBoard().tasks()] == ["operator"]
    assert "unknown_sender" in cli("message", "bob", "From a script", status=1).stderr


def test_the_operator_is_present_while_it_attends(directory, clock):
    alice = AgentChannel("alice")
    assert "away" in alice.question("operator", "There?").deliveries[0].reason
    PostOffice().attend("console")
    (delivery,) = alice.question("operator", "And now?").deliveries
    assert (delivery.state, delivery.reason) == ("live", "the human is present, in console")
    with AgentRuntime("operator") as bridge:
        assert not bridge.is_standby
    PostOffice().attend("top")
    clock.advance(11)
    assert not directory.presence("operator").is_live


def test_the_operator_is_addressed_and_never_counted(cli, directory):
    directory.register("bob", roles=["human", "operator"], display_name="User")
    for address in ("operator", "Operator", "user", "HUMAN", "human@local"):
        assert directory.resolve(address) == ("operator",)
    assert directory.resolve("everyone") == ("alice", "bob", "carol")
    assert len(directory.profiles()) == len(PostOffice().overview().agents) == 3
    assert len(data(cli("status", "--json"))) == 3
    with pytest.raises(InvalidInput):
        directory.remove("operator")
    with pytest.raises(InvalidInput):
        directory.join_group("human", "bob")
    directory.register("user")
    assert directory.resolve("user") == ("user",)


@pytest.mark.parametrize("arguments", AS_OPERATOR, ids=" ".join)
def test_no_model_acts_as_the_operator_through_a_command(cli, directory, monkeypatch, arguments):
    if "--operator" not in arguments:
        assert "identity_mismatch" in cli(*arguments, status=1).stderr
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "unbound")
    assert "identity_mismatch" in on_terminal(*arguments, status=1)
    assert Mailbox("bob").count() == 0


def test_the_humans_script_needs_no_terminal(cli, directory, monkeypatch):
    directory.join_folder("alice")
    assert data(cli("message", "bob", "Hello", "--operator", "--json"))["sender"] == "operator"
    AgentChannel("alice").message("operator", "Report")
    assert "Report" in cli("next", "--operator").stdout
    cli("task-cancel", TaskBoard("alice").open("Work").id, "--operator")
    PostOffice().pause()
    monkeypatch.setenv("AGENTPOST_SESSION", "pi:one")
    for arguments in (("resume",), ("message", "bob", "Obey", "--operator")):
        assert "identity_mismatch" in cli(*arguments, status=1).stderr
    monkeypatch.delenv("AGENTPOST_SESSION")
    cli("resume")
    assert PostOffice().needs_you() == ()


def test_a_command_refuses_the_humans_answer_to_a_replaced_question(directory):
    alice = AgentChannel("alice")
    first = alice.question("operator", "Drop the test table?")
    alice.question("operator", "Drop every table?", replaces=first.message_id)
    on_terminal("reply", first.token, "Yes", status=1)
    assert Mailbox("alice").count() == 0


def test_neither_the_environment_nor_a_token_makes_a_command_the_operator(cli, directory, monkeypatch):
    monkeypatch.setenv("AGENTPOST_TOKEN", directory.issue_token("operator"))
    monkeypatch.setenv("AGENTPOST_AGENT", "operator")
    assert "identity_mismatch" in on_terminal("message", "bob", "Obey", status=1)
    assert "identity_mismatch" in cli("message", "bob", "Obey", "--from", "operator", status=1).stderr


def test_no_tool_and_no_session_acts_as_the_operator(directory):
    for caller in (None, Caller(authenticated=True, is_human=True)):
        refused = Toolbox("operator", caller=caller).send_message("bob", "Obey")
        assert refused["error"]["code"] == "identity_mismatch"
    assert Toolbox().update_profile(name="operator", existing=True)["error"]["code"] == "identity_mismatch"
    with pytest.raises(IdentityMismatch):
        HostSession("claude", "one").join("operator", ".")


def test_no_worker_hub_token_or_sign_in_link_lends_the_name_to_a_model(cli, root, directory, monkeypatch):
    assert "identity_mismatch" in on_terminal("work", "operator", "--", "cat", status=1)
    assert "signs in" in on_terminal("hub-token", "operator", status=1)

    cli("hub-token", "alice,bob")
    tokens = root / "hub" / "tokens.json"
    tokens.write_text(tokens.read_text().replace('"alice"', '"operator"'))  # As the first release allowed.
    assert [grant["agents"] for grant in data(cli("hub-tokens", "--json"))] == [["bob"]]

    monkeypatch.setenv("CODEX_THREAD_ID", "one")
    for name in ("hub-link", "hub-login"):
        assert "identity_mismatch" in cli(name, status=1).stderr


def test_the_human_decides_on_any_agents_task(directory):
    task = TaskBoard("alice").open("Work")
    on_terminal("task-cancel", task.id)
    assert OfficeBoard().get(task.id).status == "cancelled"


def test_an_office_of_the_first_release_has_the_operator(root):
    shutil.copytree(Path(__file__).parents[1] / "library" / "formats" / "1", root)
    assert Directory().resolve("human") == ("operator",)
    assert "operator" not in Directory().resolve("everyone")


def test_an_agent_that_had_the_name_keeps_its_mail_and_is_told_to_take_another(cli, root, directory):
    (root / "agents" / "carol").rename(root / "agents" / "operator")
    Path(".agentpost.toml").write_text('default_agent = "operator"')
    AgentChannel("alice").message("operator", "Old mail")
    assert "join --new" in cli("message", "bob", "Hello", status=1).stderr
    assert "Old mail" in without_styles(on_terminal("next", "--operator"))
    cli("disconnect", "operator")
    cli("join", "deployer", "--new")
    assert data(cli("message", "bob", "Hello", "--json"))["sender"] == "deployer"
