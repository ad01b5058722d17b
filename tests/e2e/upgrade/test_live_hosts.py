"""An upgrade under idle coding agents, which must still be woken. The test plays each host's part."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from agentpost._core.settings import FORMAT
from tests.e2e.upgrade.releases import Upgrade, add_program
from tests.e2e.upgrade.support import bodies, is_live, send, soon, stops_clearly


def hook(release, host, event, status=0, variables=(), **fields):
    payload = {"session_id": "one", "cwd": os.getcwd(), "hook_event_name": event, **fields}
    return release.run("hook", host, stdin=json.dumps(payload), status=status, **dict(variables))


def test_an_idle_claude_code_is_still_woken(upgrade, start):
    claude = start(upgrade.before, code="import time; time.sleep(120)")
    variables = {
        "CLAUDE_PID": str(claude.process.pid),
        "CLAUDE_CODE_ENTRYPOINT": "cli",
        "CLAUDE_CODE_SESSION_ID": "one",
    }
    upgrade.before.run("join", "bob")
    monitor = start(upgrade.before, "hook", "claude", "monitor", **variables)
    started = hook(upgrade.before, "claude", "SessionStart", variables=variables, source="startup")
    (doorbell,) = map(Path, json.loads(started.stdout)["hookSpecificOutput"]["watchPaths"])
    first = send(upgrade.before, "bob", "first")
    soon(lambda: monitor.has_said(first))
    told = []

    def answer_doorbell():
        """Claude Code runs a hook when the file changes, and shows the model what that says."""
        if doorbell.read_text():
            doorbell.write_text("")
            told.append(
                hook(upgrade.after, "claude", "FileChanged", None, variables, file_path=str(doorbell))
            )
        return "".join(each.stderr for each in told)

    upgrade.happen()
    second = send(upgrade.after, "bob", "second")
    soon(lambda: second in answer_doorbell())
    assert is_live(upgrade.after, "bob") and bodies(upgrade.after, "bob") == ["first", "second"]
    assert not monitor.has_said("Traceback")


def test_an_idle_codex_is_still_woken(upgrade, tmp_path):
    (queue := tmp_path / "queue").touch()
    add_program("codex", f'echo "$@" >> {queue}')
    upgrade.before.run("join", "bob")
    hook(upgrade.before, "codex", "SessionStart", source="startup")
    hook(upgrade.before, "codex", "Stop")
    try:
        # 2.0.0's watcher imports modules until its first round has ended, which a second wake shows.
        for body in ("first", "second"):
            token = send(upgrade.before, "bob", body)
            soon(lambda token=token: token in queue.read_text())
        upgrade.happen()
        third = send(upgrade.after, "bob", "third")
        soon(lambda: third in queue.read_text())
        assert is_live(upgrade.after, "bob") and bodies(upgrade.after, "bob") == ["first", "second", "third"]
    finally:
        hook(upgrade.after, "codex", "SessionEnd")  # The watcher ends when no session is left.


def test_an_old_watcher_that_still_has_its_lock_keeps_no_new_one_out(old, today, tmp_path):
    """A watcher that starts during an upgrade can read the old format, and then take its lock."""
    Upgrade(old, today)
    (queue := tmp_path / "queue").touch()
    add_program("codex", f'echo "$@" >> {queue}')
    old.run("join", "bob")
    hook(old, "codex", "SessionStart", source="startup")
    hook(old, "codex", "Stop")
    try:
        soon(lambda: is_live(old, "bob"))
        config = Path(os.environ["AGENTPOST_ROOT"], "config.toml")
        (raised := tmp_path / "raised").write_text(
            config.read_text().replace("format = 1", f"format = {FORMAT}")
        )
        raised.replace(config)
        today.put_on_path()
        today.run("migrate")
        token = send(today, "bob", "first")
        soon(lambda: token in queue.read_text())
        assert is_live(today, "bob") and len(queue.read_text().splitlines()) == 1
    finally:
        hook(today, "codex", "SessionEnd")


def test_a_bridge_ends_so_that_its_plugin_starts_the_next_release(today, next_major, start):
    upgrade = Upgrade(today, next_major)
    today.run("join", "bob")
    bridge = start(today, "bridge", "pi", stdin=subprocess.PIPE)
    show = {"id": 1, "event": "show", "session": "one", "folder": os.getcwd()}
    with bridge.process.stdin as plugin:
        plugin.write(json.dumps(show).encode() + b"\n")
        plugin.flush()
        soon(lambda: is_live(today, "bob"))
        upgrade.happen()
        assert stops_clearly(bridge)


def settings_in(home):
    files = (path for path in home.rglob("*") if path.is_file())
    return {
        str(path.relative_to(home)): sorted(path.read_text().replace(",", "").splitlines()) for path in files
    }


@pytest.mark.parametrize("host", ["claude", "codex", "antigravity"])
def test_install_brings_the_set_up_of_2_0_0_to_that_of_a_new_user(host, old, today, tmp_path):
    Upgrade(old, today)
    home = tmp_path / "home"
    old.run("install", host, "--trust")
    today.put_on_path()
    assert "updated" in today.run("install", host, "--trust").stdout
    upgraded = settings_in(home)

    home.rename(tmp_path / "upgraded")
    home.mkdir()
    today.run("install", host, "--trust")
    fresh = settings_in(home)
    assert {name: upgraded.get(name) for name in fresh} == fresh
    assert [name for name in upgraded.keys() - fresh.keys() if "backup" not in name] == []


def test_a_git_hook_and_a_lock_of_2_0_0_still_stop_a_commit(old, today):
    upgrade = Upgrade(old, today)

    def git(*arguments):
        command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.org", *arguments]
        environment = today.environment(AGENTPOST_AGENT="alice")
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    git("init")
    Path("plan.md").touch()
    git("add", "plan.md")
    old.run("lock-check", "--install")
    old.run("lock", "plan.md", "--from", "bob")
    upgrade.happen()
    assert "bob" in git("commit", "-m", "Plan").stderr
    today.run("unlock", "--from", "bob")
    assert git("commit", "-m", "Plan").returncode == 0
