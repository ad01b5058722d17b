"""A hook skips its adapter while nothing has changed, and never when the adapter has something to do."""

import json
import os
import shutil
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from agentpost import AgentChannel, AgentRuntime, Mailbox, PostOffice, TaskBoard
from agentpost.hosting import HostSession, Watcher, is_quiet

AFTER_A_TOOL = {"claude": "PostToolBatch", "codex": "PostToolUse"}
PATCH = "*** Begin Patch\n*** Update File: x.py\n*** End Patch"
EDIT = {"tool_name": "Edit", "tool_input": {"file_path": "x.py", "command": PATCH}}
SYSTEM_MODULES = (
    [f"windows_{topic}" for topic in ("api", "files", "handles", "locks", "moves", "names", "privacy")]
    if os.name == "nt"
    else ["posix_files", "posix_locks"]
)
either_host = pytest.mark.parametrize("host", AFTER_A_TOOL)


def step(host="claude"):
    time.sleep(0.06)  # A file's time counts only once the clock has moved on.
    return HostSession(host, "one").continue_turn()


def quiet_session(host="claude"):
    HostSession(host, "one").connect(os.getcwd())
    assert any(step(host) == "" and is_quiet(host, "one") for _ in range(10))
    return HostSession(host, "one")


def modules_of(cli, *arguments, **options):
    done = cli(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}, **options)
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines() if "|" in line}


@either_host
@pytest.mark.parametrize("is_edit", [False, True])
def test_what_a_quiet_hook_loads(host, is_edit, bob, cli):
    quiet_session(host)
    event = {"session_id": "one", "hook_event_name": "PreToolUse" if is_edit else AFTER_A_TOOL[host], **EDIT}
    loaded = modules_of(cli, "hook", host, stdin=json.dumps(event))
    assert {name for name in loaded if name.startswith("agentpost")} == {
        "agentpost",
        "agentpost._hosting",
        "agentpost._hosting.quiet",
        "agentpost._store",
        "agentpost._store.light_files",
        "agentpost._store.system",
        *(f"agentpost._store.system.{name}" for name in SYSTEM_MODULES),
        "agentpost.hosting",
        "agentpost_cli",
        "agentpost_cli.catalogue",
        "agentpost_cli.virtual_environment",
        "agentpost_cli.hosts",
        "agentpost_cli.hosts.hook",
        "agentpost_cli.hosts.quiet",
        "agentpost_cli.hosts.time_limit",
        "agentpost_cli.main",
    }
    assert not loaded & {"attr", "datetime", "signal"}
    assert "typing" not in loaded or os.name == "nt"


@either_host
def test_a_quiet_session_hears_of_mail_and_locks(host, bob, hook, send):
    quiet_session(host)
    assert hook(host, AFTER_A_TOOL[host]) is None
    token = send(notify="immediate")
    assert token in str(hook(host, AFTER_A_TOOL[host]))

    quiet_session(host)
    TaskBoard("alice").lock(["x.py"])
    assert not is_quiet(host, "one", for_edit=True)
    quiet_session(host)
    assert "deny" in str(hook(host, "PreToolUse", **EDIT))


def test_a_letter_that_is_copied_in(bob, root, send, tmp_path):
    token = send(notify="immediate")
    unread = Path(root, "agents", "bob", "unread")
    letter = shutil.move(unread / f"{token}.md", tmp_path)
    Path(root, "agents", "bob", "received.log").write_text("")
    quiet_session()
    shutil.copy(letter, unread)
    assert not is_quiet("claude", "one")
    assert token in step()


def test_a_released_letter_and_a_resumed_agent(bob, send):
    token = send(notify="immediate")
    Mailbox("bob").claim(token)
    quiet_session()
    Mailbox("bob").release(token)
    assert not is_quiet("claude", "one")

    PostOffice().pause("bob")
    quiet_session()
    PostOffice().resume("bob")
    assert not is_quiet("claude", "one")
    assert token in step()


@pytest.mark.parametrize("cause", ["delay", "deadline"])
def test_what_the_clock_alone_brings(cause, bob, send, clock, monkeypatch):
    quiet_session()
    due = datetime.now(UTC) + timedelta(hours=1)
    if cause == "delay":
        send(notify="immediate", delay=due)
    else:
        AgentChannel("bob").question("alice", "Well?", deadline=due)
    # The hook's clock stands still, and then moves by less than the half minute that ends any quiet.
    with monkeypatch.context() as patches:
        for source in ("time.time", "agentpost._core.times.unix_seconds"):
            patches.setattr(source, lambda: due.timestamp() - 1)
        quiet_session()
        patches.setattr(time, "time", lambda: due.timestamp() + 1)
        assert not is_quiet("claude", "one")
    clock.advance(3601)
    assert step() + HostSession("claude", "one").end_turn()


def test_a_dialog_is_ended_by_the_next_step(bob, directory, hook):
    quiet_session().set_needs_human(True)
    assert directory.presence("bob").needs_human
    hook("claude", "PostToolBatch")
    assert not directory.presence("bob").needs_human


@pytest.mark.parametrize(
    "change",
    [
        lambda session: session.postpone("A notice."),
        lambda session: session.lose_context(restarted=False),
        lambda session: session.join("alice", os.getcwd()),
        HostSession.begin_turn,
        HostSession.end_turn,
        HostSession.disconnect,
        HostSession.close,
    ],
)
def test_a_change_of_the_session(change, bob):
    change(quiet_session())
    assert not is_quiet("claude", "one")


def test_a_consumer_that_comes_or_goes(bob):
    session, watcher = quiet_session(), Watcher("claude", "test")
    watcher.start()
    watcher.hold([session])
    quiet_session()
    watcher.close()
    assert not is_quiet("claude", "one")

    quiet_session()
    with AgentRuntime("bob"):
        assert not is_quiet("claude", "one")
        assert "stands by" in step()


def test_a_sign_of_life_is_given_every_half_minute(bob, monkeypatch):
    quiet_session()
    later = time.time() + 30
    monkeypatch.setattr(time, "time", lambda: later)
    assert not is_quiet("claude", "one")


@pytest.mark.parametrize("damage", [b"", b"[]", b'{"since": null}', b"\xff"])
def test_a_torn_mark(damage, bob, root):
    quiet_session()
    Path(root, "sessions", "claude", "quiet", "one").write_bytes(damage)
    assert not is_quiet("claude", "one")
