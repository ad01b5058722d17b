"""A file that is attached is copied, and stays for as long as a letter has it."""

import hashlib
import json
import os
import shutil
import tracemalloc
from pathlib import Path

import pytest

from agentpost import (
    MAX_FILE_BYTES,
    AgentChannel,
    AgentRuntime,
    Attachment,
    InvalidInput,
    Letter,
    Mailbox,
    PostOffice,
    Reply,
    SecretDetected,
    TooLarge,
    from_data,
    to_data,
)
from tests.library.permissions import delete_tree, is_private, is_read_only
from tests.library.support import is_killed_at, may_fork

SECRET = (
    "-----BEGIN RSA "
    + "PRIVATE KEY-----\n"
    + "MIIEowIBAAKCAQEA7bq98x1Zk3Jd0PqLw5vT2nYc8RfGh4sUa6eWm9KoXi1BzNlD\n" * 3
)


def write(path, content=b"\x89PNG\0 a chart"):
    path = Path(path).absolute()
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    return path


def stored(root):
    return [path for path in root.glob("files/**/*") if path.is_file()]


def purge(root):
    PostOffice(root).configure(retention_days=1e-12)
    PostOffice(root).purge()
    PostOffice(root).configure(retention_days=0)


def test_the_reader_gets_a_read_only_copy_and_its_source(alice, root):
    chart = write("work/chart ü.png")
    content = chart.read_bytes()
    alice.message("bob", "See this.", attachments=[chart, "work"])
    chart.unlink()
    letter = Mailbox("bob").claim_next()
    copy, folder = map(Path, letter.attachments)
    assert (copy.name, copy.read_bytes(), is_read_only(copy), is_private(copy)) == (
        chart.name,
        content,
        True,
        True,
    )
    assert copy.is_relative_to(root)
    assert letter.files == (
        Attachment(
            str(copy), chart.name, str(chart), "file", len(content), hashlib.sha256(content).hexdigest()
        ),
        Attachment(str(chart.parent), "work", str(folder), "folder"),
    )
    assert from_data(to_data(letter), Letter) == letter
    # This header is all that a reader of 2.0.0 knows.
    assert (
        f"X-Agent-Attachments: {json.dumps(letter.attachments, ensure_ascii=False)}"
        in letter.path.read_text("utf-8")
    )


def test_equal_content_is_stored_once_and_equal_names_are_kept_apart(alice, bob, root):
    sources = [
        write("a/x.txt", b"one"),
        write("b/x.txt", b"two"),
        write("b/y.txt", b"one"),
        write("empty", b""),
    ]
    alice.message("bob", "Four.", attachments=sources)
    bob.message("carol", "Sent on.", attachments=Mailbox("bob").claim_next().files)
    letter = Mailbox("carol").claim_next()
    assert [Path(each).read_bytes() for each in letter.attachments] == [b"one", b"two", b"one", b""]
    assert [each.source for each in letter.files] == list(map(str, sources))
    assert len({path.stat().st_ino for path in stored(root)}) == 3


def test_a_copy_that_was_edited_is_not_given_to_a_later_letter(alice):
    alice.message("bob", "First.", attachments=write("x.txt", b"one"))
    copy = Path(Mailbox("bob").claim_next().attachments[0])
    copy.chmod(0o600)
    copy.write_bytes(b"bad")
    alice.message("bob", "Second.", attachments="x.txt")
    assert Path(Mailbox("bob").claim_next().attachments[0]).read_bytes() == b"one"


def test_each_reply_of_a_handler_has_the_file_as_that_job_left_it(alice):
    def draw(letter):
        return Reply("Drawn.", attachments=write("chart.txt", letter.body.encode()))

    jobs = [f"job {number}" for number in range(6)]
    with alice.ask_many("bob", jobs, timeout=60) as batch, AgentRuntime("bob") as runtime:
        runtime.serve_in_background(draw)
        assert [Path(each.answer.attachments[0]).read_text() for each in batch.results()] == jobs


def test_copies_move_with_the_office(alice, root, tmp_path):
    alice.message("bob", "See this.", attachments=write("x.txt", b"one"))
    shutil.copytree(root, restored := tmp_path / "restored")
    delete_tree(root)
    purge(restored)
    assert Path(Mailbox("bob", root=restored).claim_next().attachments[0]).read_bytes() == b"one"


def test_a_pipe_a_device_and_a_loop_of_links_are_refused_by_name(alice):
    os.mkfifo("pipe")
    Path("loop").symlink_to("loop")
    for path, reason in [("pipe", "is a pipe"), (os.devnull, "is a device"), ("loop", "cannot be read")]:
        with pytest.raises(InvalidInput, match=reason):
            alice.message("bob", "See this.", attachments=[path])


def test_what_cannot_be_copied_is_refused_by_name(alice, root):
    os.truncate(write("huge"), MAX_FILE_BYTES + 1)
    for path, error, reason in [
        ("", InvalidInput, "blank"),
        ("huge", TooLarge, "100 MiB"),
        (Attachment(str(write("x")), "../../x", "x"), InvalidInput, "not a file's name"),
    ]:
        with pytest.raises(error, match=reason):
            alice.message("bob", "See this.", attachments=[write("fine"), path])
    assert not Mailbox("bob").list()
    assert not stored(root)


def during_the_copy(monkeypatch, source, action):
    real_read = os.read

    def read(descriptor, size):
        if os.path.samestat(os.fstat(descriptor), source.stat()):
            monkeypatch.setattr(os, "read", real_read)
            action()
        return real_read(descriptor, size)

    monkeypatch.setattr(os, "read", read)


def test_a_file_that_changes_during_the_copy_is_refused(alice, root, monkeypatch):
    log = write("build.log", b"start\n")
    during_the_copy(monkeypatch, log, lambda: log.write_bytes(b"start\nmore\n"))
    with pytest.raises(InvalidInput, match="changed while"):
        alice.message("bob", "See this.", attachments=[write("fine"), log])
    assert not stored(root)


def test_a_purge_spares_a_send_under_way(alice, root, monkeypatch):
    during_the_copy(monkeypatch, second := write("second", b"two"), lambda: purge(root))
    alice.message("bob", "See this.", attachments=[write("first", b"one"), second])
    assert [Path(each).read_bytes() for each in Mailbox("bob").claim_next().attachments] == [b"one", b"two"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("lines", [0, 256 * 1024 // 8 - 3, 70_000])
def test_a_secret_is_found_anywhere_in_a_text_file(alice, root, encoding, lines):
    notes = write("notes.txt", ("grüße\n" * lines + SECRET).encode(encoding))
    with pytest.raises(SecretDetected, match=f"Line {lines + 1} of the attachment notes.txt"):
        alice.message("bob", "See this.", attachments=notes)
    assert not stored(root)


def test_a_large_text_file_takes_little_memory(alice):
    notes = write("notes.txt", b"One long line without an end. " * 400_000)
    alice.message("bob", "Warm up.", attachments=write("small"))
    tracemalloc.start()
    try:
        alice.message("bob", "See this.", attachments=notes)
        assert tracemalloc.get_traced_memory()[1] < 4_000_000
    finally:
        tracemalloc.stop()


def test_retention_removes_a_file_with_its_last_letter(alice, root):
    for name in ("bob", "carol"):
        alice.message(name, "See this.", attachments=write("x.txt", b"one"))
    first = Mailbox("bob").claim_next()
    purge(root)
    assert not Path(first.attachments[0]).exists()
    assert Path(Mailbox("carol").claim_next().attachments[0]).read_bytes() == b"one"
    purge(root)
    assert not stored(root)


def test_deleting_mail_removes_a_file_with_its_last_holder(alice, directory, root):
    alice.message("bob", "See this.", attachments=write("x.txt", b"one"))
    directory.remove("alice", delete_mail=True)
    assert Path(Mailbox("bob").claim_next().attachments[0]).read_bytes() == b"one"
    directory.remove("bob", delete_mail=True)
    assert not stored(root)


@may_fork
def test_the_next_send_clears_what_a_killed_sender_left(directory, root):
    AgentChannel("alice").message("bob", "Earlier.", attachments=write("kept", b"one"))
    write("lost", b"two")
    assert is_killed_at(0, lambda: AgentChannel("alice").message("bob", "Hi", attachments="lost"), {"fsync"})
    assert b"two" in {path.read_bytes() for path in stored(root)}
    AgentChannel("alice").message("bob", "Later.", attachments="kept")
    assert {path.read_bytes() for path in stored(root)} == {b"one"}


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        ("run 12:30?.log", "run 12_30_.log"),
        ("back\\slash.", "back_slash_"),
        ("aux.c", "_aux.c"),
        pytest.param("nul." + "x" * 251, "_ul." + "x" * 251, id="longest"),
        ("auxiliary é.c", "auxiliary é.c"),
    ],
)
def test_a_copy_has_a_name_that_every_system_can_store(alice, bob, root, name, stored):
    sent = alice.message("bob", "See this.", attachments=Attachment(str(write("x", b"one")), name, "x"))
    [file] = Mailbox("bob").read(sent.message_id).files
    assert (file.name, Path(file.path).name) == (name, stored)
    assert os.listdir(Path(file.path).parent) == [stored]
