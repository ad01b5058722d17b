"""What Windows does differently must make no difference. These run on every system."""

import ast
import errno
import gc
import os
import threading
from pathlib import Path

import anyio
import attrs
import pytest

import agentpost
from agentpost import AgentChannel, AgentRuntime, Attachment, Directory, Mailbox, PostOffice, TaskBoard
from agentpost._store import files, system
from agentpost._store.checkouts import Checkout
from agentpost._store.doorbells import Doorbells, sleep_on_any
from agentpost._tasks.client_folder import ClientFolder, client_folder
from agentpost._tasks.places import Place
from tests.library.disk_calls import before_each_disk_call
from tests.library.permissions import delete_tree, is_private, is_read_only, open_to_others
from tests.library.support import LONG, bodies, crashes, ids, in_background, may_fork, refused

_MODULES_OF_ONE_SYSTEM = {"_winapi", "ctypes", "fcntl", "msvcrt", "platform", "pwd", "resource", "termios"}
_ASKING = {"sys.platform", "os.name", "os.uname"}
# These are missing on Windows, or fail there while another process has the file open.
_NOT_PORTABLE = {
    *(f"os.{name}" for name in ("open", "pread", "pwrite", "rename", "replace", "link", "unlink", "remove")),
    *(f"os.{name}" for name in ("chmod", "fchmod", "fsync", "getuid", "mkfifo", "register_at_fork")),
    "shutil.rmtree",
}


@pytest.mark.parametrize(("package", "banned"), [("agentpost", _NOT_PORTABLE), ("agentpost_cli", set())])
def test_only_the_system_package_asks_which_system_it_is_on(package, banned):
    gc.collect()  # Python 3.11 fails a parse during which a finalizer formats a traceback.
    found = []
    for path in (Path(agentpost.__file__).parents[1] / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())) if path.parent.name != "system" else ():
            match node:
                case ast.Attribute(value=ast.Name(id=module), attr=name):
                    used = {f"{module}.{name}"}
                case ast.ImportFrom(module=module, names=names):
                    used = {module, *(f"{module}.{each.name}" for each in names)}
                case ast.Import(names=names):
                    used = {each.name for each in names}
                case _:
                    continue
            found += [f"{path}: {name}" for name in used & {*_MODULES_OF_ONE_SYSTEM, *_ASKING, *banned}]
    assert not found


@pytest.mark.parametrize("name", ["con", "nul", "aux", "com1"])
def test_an_agent_may_have_the_name_of_a_device(alice, directory, root, name):
    directory.register(name)
    with AgentRuntime(name) as runtime:
        asked = alice.question(name, "Why?").message_id
        assert ids(runtime.get(LONG)) == ids(runtime.mailbox.search("why")) == [asked]
        runtime.channel.reply(asked, "Because.")
    delete_tree(root / "threads")
    assert alice.panel(asked).answer.body == "Because."
    assert all(finding.ok for finding in PostOffice().check())
    directory.remove(name, delete_mail=True)
    with refused("unknown_recipient"):
        alice.message(name, "Hello")


@pytest.mark.parametrize("name", ["aux.c", "NUL", "12:30.log", "what?", "ends.", "ends ", r"..\..\..\out"])
def test_an_attachment_of_any_name_opens_in_any_program(alice, root, name):
    Path("source").write_bytes(content := b"one\r\ntwo\n\x1athree")
    alice.message("bob", "See this.", attachments=[Attachment("source", name, "elsewhere")])
    letter = Mailbox("bob").claim_next()
    (copy,) = (root / "files" / letter.token / "0").iterdir()
    assert copy.read_bytes() == content
    assert copy.samefile(letter.attachments[0])


def test_paths_in_an_office_may_pass_260_characters(root):
    deep = root / ("d" * (225 - len(str(root))))
    name = "n" * 60
    directory = Directory(deep)
    for each in ("alice", name):
        directory.register(each)
    asked = AgentChannel("alice", root=deep).question(name, "Why?", key="once", deadline="1h").message_id
    with AgentRuntime(name, root=deep) as runtime:
        assert ids(runtime.get(LONG)) == [asked]
        runtime.channel.reply(asked, "Because.")
    assert [each.body for each in Mailbox("alice", root=deep).thread(asked)] == ["Why?", "Because."]
    system.remove_tree(str(deep))


def test_a_body_keeps_its_line_ends_and_control_characters(alice):
    alice.message("bob", body := "one\r\ntwo\nthree\r\x1afour é")
    assert Mailbox("bob").claim_next().body == body


def test_a_claim_outwaits_a_program_that_holds_the_letter_for_a_moment(alice):
    alice.message("bob", "Hello")
    with open(Mailbox("bob").list()[0].path, "rb") as held:
        threading.Timer(0.3, held.close).start()
        assert Mailbox("bob").claim_next().body == "Hello"


def test_the_search_index_is_deleted_only_while_no_search_can_have_it_open(alice, directory, root):
    alice.message("bob", "Hello")
    assert Mailbox("bob").search("hello")
    was_locked = []

    def look(_):
        if (root / "search.sqlite").exists():
            was_locked.append(files.is_locked(str(root / ".search.lock")))

    with before_each_disk_call(look, {"unlink"}):
        directory.remove("bob", delete_mail=True)
    assert was_locked[-1] and not (root / "search.sqlite").exists()


def test_threads_that_race_for_letters_claim_each_once(alice):
    sent = [alice.message("bob", "Hello").message_id for _ in range(30)]
    racers = [in_background(lambda: ids(iter(Mailbox("bob").claim_next, None))) for _ in range(6)]
    assert sorted(each for racer in racers for each in racer.result(LONG)) == sent


@may_fork
def test_more_recipients_than_a_file_can_have_links_get_all_or_none(directory, root, monkeypatch):
    link = system.link

    def at_most_two(source, target):
        if os.stat(source).st_nlink >= 2:
            raise OSError(errno.EMLINK, os.strerror(errno.EMLINK))
        link(source, target)

    def send(office):
        AgentChannel("alice", root=office).message("bob, carol", "Hello")

    monkeypatch.setattr(system, "link", at_most_two)
    outcomes = set()
    for office in crashes(root, send):
        outcomes.add((*bodies("bob", root=office), *bodies("carol", root=office)))
        assert not list(office.glob("outbox/*"))
    assert outcomes == {(), ("Hello", "Hello")}
    send(root)
    assert [is_read_only(path) for path in root.rglob("*.md")] == [True] * 3


def test_an_office_in_a_folder_that_others_can_read_is_private(root):
    root.mkdir()
    (root / "notes").touch()
    open_to_others(root)
    Directory().register("alice")
    AgentChannel("alice").message("alice", "Hello")
    assert [path for path in root.rglob("*") if not is_private(path) and path.name != "notes"] == []


def test_a_sleep_on_more_doorbells_than_one_system_call_takes(tmp_path):
    doorbells = [Doorbells(str(tmp_path)).arm() for _ in range(70)]
    sleeper = in_background(sleep_on_any, doorbells, None)
    doorbells[-1].ring()
    assert sleeper.result(LONG) is None
    for each in doorbells:
        each.close()


@pytest.mark.anyio
async def test_hundreds_of_tasks_sleep_on_doorbells_without_a_thread_each(tmp_path):
    doorbells, threads = [Doorbells(str(tmp_path)).arm() for _ in range(600)], threading.active_count()
    with anyio.fail_after(LONG):
        async with anyio.create_task_group() as tasks:
            for each in doorbells:
                tasks.start_soon(each.sleep_async, None)
            await anyio.wait_all_tasks_blocked()
            assert threading.active_count() <= threads + 1
            Doorbells(str(tmp_path)).ring()
    for each in doorbells:
        each.close()


def lock_as_a_client(agent, place):
    earlier = client_folder.set(ClientFolder(place.checkout, (place,)))
    try:
        return TaskBoard(agent).lock(place.path)
    finally:
        client_folder.reset(earlier)


@pytest.mark.parametrize("held", [r"C:\Work\Src", "c:/work/src/a.py", "C:\\"])
def test_a_hub_on_any_system_compares_the_paths_of_windows_clients(directory, held):
    lock_as_a_client("alice", Place(held))
    with refused("area_locked"):
        lock_as_a_client("bob", Place(r"c:\WORK\src\A.py"))
    assert lock_as_a_client("bob", Place(r"D:\Work\Src"))


def test_clones_on_windows_and_on_linux_share_their_locks(directory):
    on_linux = Checkout("/work/api", "example.org/shop/api", "local:1-1", is_remote=True)
    on_windows = attrs.evolve(on_linux, folder=r"C:\api", clone="local:2-2")
    lock_as_a_client("alice", Place("/work/api/src", relative_path="src", checkout=on_linux))
    with refused("area_locked", "src"):
        lock_as_a_client("bob", Place(r"C:\api\src\a.py", relative_path="src/a.py", checkout=on_windows))
    (lock,) = lock_as_a_client(
        "bob", Place(r"C:\api\docs\a.md", relative_path="docs/a.md", checkout=on_windows)
    )
    assert lock.path == r"C:\api\docs\a.md"
