"""The parsers of files: alert settings, awaited questions, logs, attached text and Git's own files."""

import os
import re
from contextlib import suppress
from functools import partial
from pathlib import Path
from unittest import mock

from agentpost import AgentPostError, Directory, SecretDetected
from agentpost._alerts.settings import read_settings, settings_path
from agentpost._mail.file_screening import screened
from agentpost._store.arrival_log import ArrivalLog, arrivals_of
from agentpost._store.awaited_list import AWAITED, IN_HANDLER, AwaitedListReader
from agentpost._store.checkouts import checkout_of
from agentpost._store.store import locate_store
from agentpost._tasks import git
from agentpost._tasks.merges import files_being_merged
from tests.e2e.soak.short_logs import trimming_short_logs


def _write(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).unlink(missing_ok=True)
    Path(path).write_bytes(content)


def alert_settings(data):
    _write(settings_path(), data)
    with suppress(AgentPostError):
        assert all("://" in url for url in read_settings().services)


def awaited_list(data):
    """Reading a list in two parts gives what reading it whole does."""
    path, content = Path("awaited"), b"0123456789abcdef\n" + data
    _write(path, content[: 17 + len(data) // 2])
    (reader := AwaitedListReader(str(path))).states()
    _write(path, content)
    assert reader.states() == AwaitedListReader(str(path)).states()
    assert set(reader.states().values()) <= {AWAITED, IN_HANDLER}


def git_layout(data):
    """The parts are a worktree's `.git`, its `commondir` and the `config`. A hook must read any of them."""
    places = ("shop/tree/.git", "shop/main/.git/worktrees/tree/commondir", "shop/main/.git/config")
    for path, content in zip(places, [*data.split(b"|", 2), b"", b""], strict=False):
        _write(path, content)
    for folder in ("shop/main/.git", "shop/main/.git/worktrees/tree"):
        _write(f"{folder}/HEAD", b"ref: refs/heads/main\n")
    if checkout := checkout_of(os.path.abspath("shop/tree/src")):
        checkout.repository.encode()


def merge_marks(data):
    """The check before a commit reads what a merge has left, and passes on only what can be an argument."""

    def attempt(top, *arguments):
        assert not any(b"\0" in os.fsencode(each) for each in arguments)
        return ""

    _write("shop/.git/HEAD", b"ref: refs/heads/main\n")
    for name in ("MERGE_HEAD", "SQUASH_MSG"):
        _write(mark := Path("shop/.git", name), data)
        with mock.patch.multiple(git, attempt=attempt, attempt_on_files=attempt):
            assert files_being_merged("shop") == set()
        mark.unlink()


def attached_text(data):
    """A file in any encoding is refused for a secret, or passes unchanged."""
    if not os.path.exists(root := os.path.abspath("office")):
        Directory(root).register("alice")
    blocks = [data[:100], data[100:]]
    with suppress(SecretDetected):
        assert list(screened(locate_store(root), "alice", "a.txt", iter(blocks))) == blocks


def trimmed_log(data):
    """Whatever a log holds, it can be read and trimmed, and a new line is found where the log ended."""
    _write("received.log", data)
    log = ArrivalLog(os.path.abspath("received.log"))
    end = log.size()
    log.append(b"\n+NEW\n")
    log.arrivals_after("A1"), list(log.page(0))
    if (header := re.match(rb"#\d{15} (\d{15})\n", data + b"\n")) and int(header[1]) > len(data):
        return  # It was cut off inside its trimmed part, which is among the limits in reliability.md.
    with trimming_short_logs():
        log.trim(end, partial(arrivals_of, {b"A2", b"NEW"}))
    assert log.read(end, log.size()) == b"\n+NEW\n"
