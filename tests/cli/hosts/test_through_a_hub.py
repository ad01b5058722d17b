"""Hooks and watchers whose office is behind a real hub on loopback."""

import json
import os
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from agentpost import AgentChannel, Caller, Forbidden, IdentityMismatch, TaskBoard, join_hub, token_of
from agentpost.hosting import HostSession, Watcher
from tests.cli.hosts.test_bridge import Plugin
from tests.cli.hub.rig import RunningHub
from tests.cli.running import started
from tests.repositories import git, repository, write


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    with RunningHub(tmp_path_factory.mktemp("hub")) as hub:
        yield hub


@pytest.fixture
def me(hub, monkeypatch):
    """The agent that the working folder has joined as. A slow machine must not pass for a silent hub."""
    monkeypatch.delenv("AGENTPOST_ROOT")
    monkeypatch.setenv("AGENTPOST_HUB_TIMEOUT", "30s")
    client = hub.agent("me")
    return join_hub(hub.url, client.token).name


@pytest.fixture
def peer(hub):
    return hub.agent("peer")


@pytest.fixture
def send(hub, me, peer):
    channel = AgentChannel(peer.name, root=hub.root)
    return lambda to=me, **options: token_of(channel.message(to, "Hello.", **options).message_id)


def opened(name="one", folder=".", root=None, **options):
    session = HostSession("test", name, root=root)
    assert session.connect(os.path.abspath(folder), **options)
    return session


def wake(watcher, session):
    def look():
        assert watcher.start()
        said = "".join(watcher.notice(each) for each in watcher.hold([session]))
        watcher.sleep(0.1)
        return said

    return look


@pytest.mark.parametrize("host", ["claude", "codex"])
def test_hooks_follow_a_turn(hub, me, send, hook, host):
    backlog = send()
    start = str(hook(host, "SessionStart", source="startup"))
    assert f"You are {me}" in start
    assert backlog in start
    assert hook(host, "UserPromptSubmit", prompt="Work.") is None

    hook(host, "PermissionRequest")
    assert hub.directory.presence(me).needs_human

    urgent, later = send(notify="immediate"), send(notify="idle")
    step = str(hook(host, "PostToolUse"))
    assert (urgent in step, later in step) == (True, False)
    assert not hub.directory.presence(me).needs_human
    assert later in str(hook(host, "Stop"))

    hook(host, "SessionEnd")
    assert hub.directory.presence(me).state == "offline"
    assert not Path("~/.agentpost").expanduser().exists()


def test_a_lock_in_another_clone_stops_an_edit(hub, me, peer, hook, tmp_path):
    theirs = repository(tmp_path / "theirs")
    git(".", "clone", theirs, ".")
    TaskBoard(peer.name, root=hub.url, token=peer.token, caller=Caller(folder=str(theirs))).lock("src")

    def edit(path):
        return hook("claude", "PreToolUse", tool_name="Write", tool_input={"file_path": path})

    assert f"locked by {peer.name}" in str(edit("src/api/x.py"))
    assert edit("docs/a.md") is None


def test_git_may_not_discard_locked_work(hub, me, peer, hook):
    repository(".")
    TaskBoard(peer.name, root=hub.url, token=peer.token).lock("src")
    write(".", "src/api/x.py")

    def run(command):
        return hook("codex", "PreToolUse", tool_name="Bash", tool_input={"command": command})

    assert f"locked by {peer.name}" in str(run("git stash"))
    assert run("git restore docs") is None


def test_one_watcher_wakes_the_agents_of_two_tokens(hub, me, peer, send, eventually, tmp_path, monkeypatch):
    (other := tmp_path / "other").mkdir()
    join_hub(hub.url, peer.token, folder=other)
    monkeypatch.chdir("/")
    sessions = [opened("one", tmp_path / "cwd", hub.url), opened("two", other, hub.url)]
    assert [each.agent for each in sessions] == [me, peer.name]

    with closing(Watcher("test", "w", root=hub.url)) as watcher:
        assert watcher.start()
        eventually(lambda: len(watcher.hold(sessions)) == 2)
        assert sessions[0].is_watched
        assert hub.directory.presence(peer.name).is_live
        token = send()
        assert token in eventually(wake(watcher, sessions[0]))
        assert token not in sessions[0].continue_turn()

        [doorbell] = (hub.root / "agents" / me).rglob("bell.mail.*")
        doorbell.unlink()
        eventually(lambda: watcher.hold(sessions) and list(doorbell.parent.glob("bell.mail.*")))
    eventually(lambda: not hub.directory.presence(me).is_live)


def test_the_bridge_wakes_its_plugin(hub, me, send, eventually):
    with started("bridge", "toy") as process:
        plugin = Plugin(process)
        plugin.ask("show")
        eventually(lambda: hub.directory.presence(me).is_live)
        token = send()
        assert token in plugin.next_push()["text"]


def test_the_grant_for_codexs_sandbox_is_checked_and_removed(me, cli):
    cli("install", "codex")
    assert "FAIL\tcodex sandbox" in cli("doctor", "--cli", "codex", status=1).stdout
    cli("install", "codex", "--trust")
    report = cli("doctor", "--cli", "codex", status=None).stdout
    assert "ok\tcodex sandbox" in report
    assert f"takes the token for {me}" in report
    cli("uninstall", "codex")
    assert not Path("~/.codex/rules/agentpost.rules").expanduser().exists()


def test_leaving_the_hub_unbinds_the_sessions(hub, me, hook, cli):
    hook("claude", "UserPromptSubmit", prompt="Work.")
    cli("disconnect")
    assert HostSession("claude", "one", root=hub.url).agent is None
    assert hub.directory.presence(me).state == "offline"


def test_a_second_session_stands_by(hub, me):
    opened("one", process=1234).begin_turn()
    second = opened("two", process=5678)
    assert "stands by" in second.begin_turn()
    assert second.stands_by
    assert HostSession.all_open("test", root=hub.root) == []
    with pytest.raises(IdentityMismatch, match="stands by"):
        TaskBoard(me, caller=Caller(session_agent=me, stands_by=True)).lock("notes")


def test_a_token_reaches_only_its_own_agents_sessions(hub, me, peer, send):
    local = HostSession("test", "one", root=hub.root)
    local.join(peer.name, str(hub.folder))
    token = send(peer.name)

    intruder = opened("one", agent=peer.name)
    with pytest.raises(Forbidden, match=f"acts only as {me}"):
        intruder.begin_turn()
    intruder.close(forget=True)
    opened("one").close()

    assert token in HostSession("test", "one", root=hub.root).begin_turn()


def test_a_watcher_outlasts_a_restart_of_the_hub(hub, me, send, hook, eventually):
    session = opened()
    with closing(Watcher("test", "w")) as watcher:
        assert watcher.start()
        eventually(lambda: watcher.hold([session]))
        hub.kill()
        try:
            assert hook("claude", "UserPromptSubmit", prompt="Work.") is None
            token = send()
        finally:
            hub.start()
        assert token in eventually(wake(watcher, session))


def test_a_hanging_hub_holds_up_one_hook_at_most(hub, me, send, hook, cli, monkeypatch):
    monkeypatch.setenv("AGENTPOST_HUB_TIMEOUT", "0.3s")
    psutil.Process(hub.process.pid).suspend()
    try:
        assert hook("claude", "UserPromptSubmit", prompt="Work.") is None
        monkeypatch.setenv("AGENTPOST_HUB_TIMEOUT", "1h")
        edit = {"hook_event_name": "PreToolUse", "tool_name": "Write", "tool_input": {"file_path": "a"}}
        done = cli("hook", "claude", stdin=json.dumps({"session_id": "one", **edit}))
    finally:
        psutil.Process(hub.process.pid).resume()
    assert done.stdout == ""
    assert f"The hub at {hub.url} does not answer" in done.stderr
    assert HostSession("claude", "one").worked


def test_claude_keeps_its_hub_outside_the_joined_folder(hub, me, peer, send, hook, monkeypatch):
    project = os.getcwd()
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", project)
    TaskBoard(peer.name, root=hub.url, token=peer.token).lock("src")
    hook("claude", "SessionStart", source="startup")
    hook("claude", "UserPromptSubmit", prompt="Work.")
    monkeypatch.chdir("/")

    edit = hook("claude", "PreToolUse", tool_name="Write", tool_input={"file_path": f"{project}/src/x.py"})
    assert f"locked by {peer.name}" in str(edit)
    assert send(notify="immediate") in str(hook("claude", "PostToolUse"))
