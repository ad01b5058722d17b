"""What differs on macOS: Finder's files, names, the descriptor limit, sleep, and the hosts' sandboxes.

Each test holds on every system. `nox -s macos` also runs them where names ignore case.
"""

import errno
import os
import subprocess
import sys
import threading
import time
import unicodedata
from pathlib import Path

import anyio
import pytest

from agentpost import (
    AgentChannel,
    AgentRuntime,
    AreaLocked,
    Mailbox,
    NotFound,
    PostOffice,
    TaskBoard,
    UnknownSender,
    token_of,
)
from tests.library.support import bodies

LONG = 30
APPLE_DOUBLE = b"\0\5\x16\7\0\2\0\0Mac OS X        " + bytes(200)


def browse_in_finder(top):
    """Leave what Finder does, and what a copy through a volume with no extended attributes does."""
    for folder, subfolders, names in list(os.walk(top)):
        for name in (".DS_Store", *(f"._{each}" for each in (*subfolders, *names))):
            Path(folder, name).write_bytes(APPLE_DOUBLE)
            Path(folder, name).chmod(0o644)


def test_finders_files_are_passed_over_everywhere(alice, bob, root, clock, caplog):
    Path("notes.txt").write_text("Notes")
    first = alice.question("bob", "Ready?", key="one", attachments=["notes.txt"], deadline="1h").message_id
    bob.reply(first, "Yes.")
    alice.message("bob", "Unread")
    alice.message("bob", "Later", delay="1h")
    task = TaskBoard("alice").open("Tidy up")
    with AgentRuntime("carol", shared=True).serve_in_background(lambda letter: "Done."):
        browse_in_finder(root)
        assert alice.ask("carol", "And you?", timeout=LONG).answer.body == "Done."

    assert [each for each in PostOffice().check() if not each.ok] == []
    assert (bodies("bob"), Mailbox("bob").count()) == (["Unread"], 1)
    assert len(Mailbox("bob").search("ready")) >= 1
    assert alice.question("bob", "Ready?", key="one").message_id == first
    assert [each.id for each in TaskBoard("bob").tasks()] == [task.id]

    Mailbox("alice").claim_next()
    PostOffice().configure(retention_days=1)
    clock.advance("3d")
    PostOffice().purge()
    assert not (root / "threads" / token_of(first)).exists()
    assert not (root / "files" / token_of(first)).exists()
    assert caplog.records == []


def test_a_file_of_finders_can_still_be_attached(alice):
    Path(".DS_Store").write_text("Mine")
    alice.message("bob", "Look.", attachments=[".DS_Store"])
    assert Path(Mailbox("bob").claim_next().attachments[0]).read_text() == "Mine"


def test_an_id_may_be_typed_in_small_letters(alice, bob, root):
    sent = alice.question("bob", "Ready?").message_id
    assert Mailbox("bob").read(token_of(sent).lower()).message_id == sent
    bob.reply(token_of(sent).lower(), "Yes.")
    assert os.listdir(root / "agents/bob/read") == [f"{token_of(sent)}.md"]
    assert alice.wait(token_of(sent).lower(), timeout=LONG).answer.in_reply_to == sent


def test_an_id_of_another_form_must_be_typed_as_it_is(alice, root):
    token = token_of(alice.message("bob", "Hello").message_id)
    stored = root / f"agents/bob/unread/{token}.md"
    stored.with_name("abc-def.md").write_bytes(stored.read_bytes().replace(token.encode(), b"abc-def"))
    for use in (Mailbox("bob").read, Mailbox("bob").claim):
        with pytest.raises(NotFound):
            use("ABC-DEF")
    assert "abc-def.md" in os.listdir(stored.parent)


@pytest.mark.parametrize("typed", ["CAFÉ", unicodedata.normalize("NFD", "Café")], ids=["case", "decomposed"])
def test_a_folder_is_one_project_however_it_is_spelled(directory, tmp_path, typed):
    (stored := tmp_path / "Café" / "src").mkdir(parents=True)
    other = tmp_path / typed / "src"
    is_same_folder = other.exists()
    other.mkdir(parents=True, exist_ok=True)

    directory.register("dave", project_roots=[str(other.parent)])
    assert directory.identify(other).name == "dave"
    TaskBoard("alice").lock(other / "new.py")
    if is_same_folder:
        assert directory.identify(stored).name == "dave"
        with pytest.raises(AreaLocked):
            TaskBoard("bob").lock(stored / "NEW.py")
    else:
        with pytest.raises(UnknownSender):
            directory.identify(stored)


def test_two_hundred_runtimes_fit_a_process_that_began_with_256_descriptors(directory):
    program = """if True:
        import resource
        from agentpost import AgentChannel, AgentRuntime, Directory
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
        names = [Directory().register(f"agent-{number}").name for number in range(200)]
        runtimes = [AgentRuntime(name).serve_in_background(lambda letter: "Here.") for name in names[:1]]
        print(resource.getrlimit(resource.RLIMIT_NOFILE)[0])
        runtimes += [AgentRuntime(name).serve_in_background(lambda letter: "Here.") for name in names[1:]]
        print(len(AgentChannel("alice").ask(names, "Who is there?", timeout=100).answers))
        for runtime in runtimes:
            runtime.close()
    """
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["256", "200"]


def get_nothing(timeout):
    with AgentRuntime("bob") as bob, pytest.raises(TimeoutError):
        bob.get(timeout)
    return True


@pytest.mark.parametrize(
    "wait",
    [
        get_nothing,
        lambda timeout: not Mailbox("bob")._wait_for_mail(None, 10, timeout),
        lambda timeout: not AgentChannel("alice").ask("carol", "Ready?", timeout=timeout).answers,
        lambda timeout: (
            not next(iter(AgentChannel("alice").ask_many("carol", ["A"], timeout=timeout)))[1].answers
        ),
    ],
    ids=["get", "wait", "ask", "batch"],
)
def test_a_timeout_counts_the_time_that_the_machine_slept(directory, monkeypatch, eventually, wait):
    slept, outcome, awake = [0], [], time.clock_gettime
    monkeypatch.setattr(time, "clock_gettime", lambda clock: awake(clock) + slept[0])
    threading.Thread(target=lambda: outcome.append(wait(3600)), daemon=True).start()

    def has_ended():
        slept[0] += 60
        return outcome

    assert eventually(has_ended) == [True]


@pytest.fixture
def no_fifos(monkeypatch):
    def refuse(path, mode):
        raise PermissionError(errno.EPERM, os.strerror(errno.EPERM), path)

    monkeypatch.setattr(os, "mkfifo", refuse, raising=False)


@pytest.mark.parametrize("pool", [False, True])
def test_waits_work_where_a_sandbox_refuses_fifos(alice, root, no_fifos, pool):
    with AgentRuntime("bob", shared=pool).serve_in_background(lambda letter: letter.body.upper()):
        assert [alice.ask("bob", word, timeout=LONG).answer.body for word in "ab"] == ["A", "B"]
    assert list(root.rglob("bell.*")) == []


@pytest.mark.anyio
async def test_another_process_rings_a_doorbell_that_is_no_fifo(directory, root, no_fifos, cli):
    from agentpost._store.doorbells import Doorbells

    doorbell = Doorbells(str(root / "agents/bob/adapter")).arm()
    cli("message", "bob", "Hello", "--from", "alice")
    with anyio.fail_after(LONG):
        await doorbell.sleep_async(None)
    doorbell.close()


def test_a_doorbell_that_is_no_fifo_goes_when_its_waiter_has_died(alice, root):
    (left := root / "agents/bob/adapter/bell.mail.0123456789ab").parent.mkdir(exist_ok=True)
    left.touch()
    alice.message("bob", "Hello")
    assert not left.exists()


@pytest.mark.parametrize("hindrance", ["CODEX_SANDBOX", "SANDBOX_RUNTIME", "an error"])
def test_changes_are_noticed_where_files_cannot_be_watched(directory, root, monkeypatch, hindrance):
    import watchfiles

    from agentpost._store.file_watch import changed_agents
    from agentpost._store.store import Store

    def watch(*folders, **options):
        if hindrance == "an error":
            raise OSError("OS file watch limit reached.")
        while True:  # A sandbox lets the watch begin, and tells it nothing.
            yield set()

    monkeypatch.setattr(watchfiles, "watch", watch)
    if hindrance.isupper():
        monkeypatch.setenv(hindrance, "1")
    changes = changed_agents(Store(str(root)), None, threading.Event())
    next(changes)
    AgentChannel("alice").message("bob", "Hello")
    assert "bob" in next(changes)


def test_a_process_that_a_sandbox_hides_is_not_taken_for_dead(monkeypatch):
    import psutil

    from agentpost._store.system.psutil_process_table import is_running

    def refuse(pid):
        raise psutil.AccessDenied(pid)

    def refuse_signal(pid, number, kill=os.kill):
        kill(pid, number)
        raise PermissionError

    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as child:
        monkeypatch.setattr(psutil, "Process", refuse)
        monkeypatch.setattr(os, "kill", refuse_signal)
        assert is_running(child.pid)
        child.communicate(b"\n")
    assert not is_running(child.pid)


def test_processes_agree_on_a_birth_though_one_has_seen_the_clock_set(monkeypatch):
    import psutil

    from agentpost._store.system.psutil_process_table import parent_and_birth

    create_time = psutil.Process.create_time
    monkeypatch.setattr(psutil.Process, "create_time", lambda process: create_time(process) + 5)
    ask = f"import {parent_and_birth.__module__} as table; print(table.parent_and_birth({os.getpid()})[1])"
    births = subprocess.check_output([sys.executable, "-c", ask], text=True).split()
    assert births == [parent_and_birth(os.getpid())[1]]
