"""When Codex's watcher goes on and when it ends. Each step of a test stands in for one of its sleeps."""

import errno
import os
from types import SimpleNamespace
from unittest import mock

import pytest

from agentpost._store.session_files import Sessions
from agentpost.hosting import HostSession, Watcher
from agentpost_cli.hosts.codex import watcher as codex_watcher
from agentpost_cli.hosts.codex.daemon import Daemon
from agentpost_cli.hosts.codex.home import watcher_name


@pytest.fixture
def session(bob):
    session = HostSession("codex", "one")
    session.connect(os.getcwd(), process=os.getpid())
    session.assign(watcher_name())
    return session


@pytest.fixture
def watch(programs, root, tmp_path, monkeypatch):
    """Run the watcher until it ends, which must be after the last step. Return what it has queued."""
    (queue := tmp_path / "queue").touch()
    programs("codex", f"open({str(queue)!r}, 'a', encoding='utf-8').write(sys.argv[-1])")
    monkeypatch.setattr(Daemon, "follow", lambda daemon: None)
    monkeypatch.chdir(".")  # The watcher leaves the folder.

    def watch(*steps):
        left = list(steps)
        # Every sleep takes a minute, as on a machine that stalls or is suspended.
        clock = SimpleNamespace(monotonic=lambda: 60.0 * (len(steps) - len(left)))
        monkeypatch.setattr(codex_watcher, "time", clock)
        monkeypatch.setattr(Watcher, "sleep", lambda watcher: left.pop(0)())
        codex_watcher.watch(root)
        assert not left, "it ended early"
        return queue.read_text(encoding="utf-8")

    return watch


def test_a_long_sleep_does_not_end_a_watcher_that_is_needed(session, watch, send):
    tokens = []
    queued = watch(lambda: tokens.append(send()), session.close)
    assert tokens[0] in queued


def test_a_watcher_outlives_a_damaged_setting(session, watch, send, root):
    config, tokens = root / "config.toml", []
    sound = config.read_bytes()

    def damage():
        tokens.append(send())
        config.write_text("format = ")

    queued = watch(damage, lambda: None, lambda: config.write_bytes(sound), session.close)
    assert tokens[0] in queued


def test_a_setting_that_stays_damaged_does_not_keep_a_watcher_that_is_not_needed(session, watch, send, root):
    def damage():
        send()
        (root / "config.toml").write_text("format = ")

    assert watch(damage, lambda: None, session.close) == ""


def test_a_watcher_outlives_sessions_that_cannot_be_read(session, watch, send):
    fault, tokens = mock.patch.object(Sessions, "open_records", side_effect=OSError(errno.EIO, "Failed")), []
    try:
        queued = watch(fault.start, fault.stop, lambda: tokens.append(send()), session.close)
    finally:
        fault.stop()
    assert tokens[0] in queued
