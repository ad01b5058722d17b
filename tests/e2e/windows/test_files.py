"""What only Windows asks of the library: drives, case, backslashes, and files that a program holds."""

import os
from contextlib import contextmanager
from pathlib import Path
from threading import Timer

import pytest
import win32file

from agentpost import AgentChannel, Mailbox, PostOffice, TaskBoard, blocking_locks
from agentpost._store import system
from agentpost._store.system import windows_handles as handles
from tests.library.support import bodies, refused

SPELLINGS = {
    "capitals": str.upper,
    "small letters": str.lower,
    "slashes": lambda path: path.replace("\\", "/"),
    "no drive": lambda path: path[2:],
    "verbatim": lambda path: f"\\\\?\\{path}",
    "a dot at the end": lambda path: f"{path}.",
}
each_spelling = pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)


@contextmanager
def scanned(path, share=win32file.FILE_SHARE_READ):
    """Hold a file as a virus scanner does."""
    handle = win32file.CreateFile(
        str(path), win32file.GENERIC_READ, share, None, win32file.OPEN_EXISTING, 0, 0
    )
    try:
        yield handle
    finally:
        handle.Close()


@each_spelling
@pytest.mark.parametrize("exists", [True, False])
def test_a_lock_covers_each_spelling_of_its_path(directory, spell, exists):
    if exists:
        os.makedirs("Src/Deep")
    locks = TaskBoard("alice").lock(r"Src\Deep")
    spelled = spell(os.path.abspath("Src/Deep"))
    with refused("area_locked"):
        TaskBoard("bob").lock(spelled)
    assert blocking_locks(os.path.join(spelled, "a.py"), agent="bob") == locks
    assert TaskBoard("alice").unlock(spelled) == locks


@each_spelling
def test_a_project_root_owns_its_folder_in_each_spelling(directory, tmp_path, spell):
    for name in ("One", "Two"):
        (tmp_path / name / "src").mkdir(parents=True)
    directory.register("alice", project_roots=spell(str(tmp_path / "One")))
    directory.register("bob", project_roots=tmp_path / "Two")
    assert directory.identify(tmp_path / "One/src").name == "alice"
    assert directory.identify(spell(str(tmp_path / "Two/src"))).name == "bob"


def test_paths_are_shown_with_backslashes(directory, root):
    Path("chart.png").touch()
    AgentChannel("alice").message("bob", "See this.", attachments="chart.png")
    letter = Mailbox("bob").claim_next()
    assert letter.attachments == (str(root / "files" / letter.token / "0" / "chart.png"),)
    assert letter.files[0].name == "chart.png"


@pytest.mark.parametrize("held", ["config.toml", "agents/bob/received.log", "agents/bob/profile.toml"])
def test_a_scanner_that_shares_a_file_with_nobody_only_delays(directory, root, held):
    AgentChannel("alice").message("bob", "First")
    with scanned(root / held, share=0) as handle:
        Timer(0.2, handle.Close).start()
        AgentChannel("alice").message("bob", "Second")
        directory.register("bob", summary="Reads.")
        PostOffice().configure(retention_days=30)
    assert bodies("bob") == ["First", "Second"]


def test_a_link_outwaits_the_deletion_of_its_source():
    """Until the last handle closes, Windows answers that access is denied."""
    Path("source").touch()
    handle = win32file.CreateFile("source", handles.DELETE, 0, None, win32file.OPEN_EXISTING, 0, 0)
    win32file.SetFileInformationByHandle(handle, win32file.FileDispositionInfo, True)
    Timer(0.2, handle.Close).start()
    with pytest.raises(FileNotFoundError):
        system.link("source", "target")


def test_a_letter_that_stays_open_is_named_and_stays_unread(directory):
    AgentChannel("alice").message("bob", "Hello")
    path = Mailbox("bob").list()[0].path
    with scanned(path), refused("storage_failed", path, "Another program has it open"):
        Mailbox("bob").claim_next()
    assert Mailbox("bob").claim_next().body == "Hello"
