"""A long listing of unread mail is kept on disk. Counts, pages and briefs must stay exact all the same."""

import os
import shutil
import subprocess
import sys

import pytest

from agentpost import AgentChannel, DamagedFileWarning, Mailbox

COUNT = 320


@pytest.fixture
def unread(root):
    return root / "agents/bob/unread"


@pytest.fixture
def backlog(alice, bob):
    return list(alice.ask_many("bob", [f"Job {number}" for number in range(COUNT)], timeout=0).message_ids)


@pytest.fixture
def kept(root, eventually):
    """Look at the mailbox until its listing is kept."""

    def look():
        listing = root / "agents/bob/adapter/unread"
        listing.unlink(missing_ok=True)
        eventually(lambda: Mailbox("bob").brief() and listing.exists())
        return listing

    return look


def all_counts():
    mailbox = Mailbox("bob")
    return {mailbox.count(), mailbox.brief().unread, mailbox.list(limit=50).total, len(mailbox.list())}


def test_an_unchanged_folder_is_not_listed_again(backlog, kept, unread, monkeypatch):
    from agentpost._store import files

    kept()
    listed, names_in = [], files.names_in
    monkeypatch.setattr(files, "names_in", lambda folder: listed.append(folder) or names_in(folder))
    mailbox = Mailbox("bob")
    assert mailbox.count() == mailbox.brief().unread == mailbox.list(limit=50).total == COUNT
    assert listed
    assert not [folder for folder in listed if folder.endswith("unread")]


def test_pages_give_each_letter_once(backlog, kept):
    kept()
    mailbox, cursor, seen = Mailbox("bob"), None, []
    while page := mailbox.list(since=cursor, limit=45):
        assert page.total == COUNT - len(seen)
        seen, cursor = [*seen, *(each.message_id for each in page)], page.cursor
    assert seen == backlog


def test_sends_claims_and_releases_are_counted_at_once(backlog, kept, alice, bob):
    mailbox = Mailbox("bob")
    kept()
    alice.message("bob", "One more")
    assert all_counts() == {COUNT + 1}
    kept()
    mailbox.claim(backlog[0])
    assert all_counts() == {COUNT}
    kept()
    assert [each.message_id for each in mailbox.brief().owed] == backlog[:1]
    bob.reply(backlog[0], "Done")
    assert mailbox.brief().owed == ()
    mailbox.release(backlog[0])
    assert all_counts() == {COUNT + 1}


def test_files_that_are_moved_by_hand_are_counted_at_once(backlog, kept, unread, alice):
    stray = Mailbox("carol").read(alice.message("carol", "Copied").message_id)
    kept()
    first = next(unread.iterdir())
    first.rename(unread.parent / "read" / first.name)
    assert all_counts() == {COUNT - 1}
    kept()
    before = unread.stat()
    shutil.copy(stray.path, unread)
    if os.name == "posix":  # As `cp -a` does.
        os.utime(unread, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert all_counts() == {COUNT}


def test_a_copy_that_is_finished_later_is_counted(backlog, unread, alice):
    stray = Mailbox("carol").read(alice.message("carol", "Copied").message_id)
    copy = unread / f"{stray.token}.md"
    copy.write_bytes(b"Message-")
    os.utime(unread, (1e9, 1e9))
    assert Mailbox("bob").count() == COUNT
    shutil.copyfile(stray.path, copy)
    assert all_counts() == {COUNT + 1}


def test_a_letter_that_expires_leaves_the_count(backlog, kept, clock):
    AgentChannel("carol").message("bob", "Soon stale", expires="1h")
    kept()
    assert all_counts() == {COUNT + 1}
    clock.advance("2h")
    assert all_counts() == {COUNT}


@pytest.mark.parametrize("length", [0, 30, 500, 5000])
def test_a_listing_that_a_power_cut_has_torn_does_no_harm(backlog, kept, length):
    listing = kept()
    listing.write_bytes(listing.read_bytes()[:length])
    first = Mailbox("bob").list(limit=200)
    rest = Mailbox("bob").list(since=first.cursor, limit=200)
    assert [each.message_id for each in (*first, *rest)] == backlog
    assert all_counts() == {COUNT}


def test_a_page_passes_over_a_letter_that_is_damaged_later(backlog, kept):
    kept()
    path = Mailbox("bob").read(backlog[1]).path
    os.chmod(path, 0o600)
    os.truncate(path, 10)
    with pytest.warns(DamagedFileWarning):
        assert [each.message_id for each in Mailbox("bob").list(limit=2)] == [backlog[0], backlog[2]]


def test_the_latest_threads_are_those_that_a_whole_listing_begins_with(backlog, alice, bob, unread):
    bob.reply(backlog[3], "Done")
    alice.message("bob", "Later", delay="1h")
    shutil.copy(Mailbox("carol").read(alice.message("carol", "Copied").message_id).path, unread)
    for name in ("alice", "bob"):
        latest = Mailbox(name).threads(limit=3)
        assert latest == Mailbox(name).threads()[:3]
    assert latest[0].participants == ("alice", "carol")
    assert len(Mailbox("bob").threads(limit=COUNT + 50)) == COUNT + 1


def test_a_first_brief_tells_many_answered_questions_from_the_open_ones(backlog, alice, bob):
    replies = [bob.reply(each, "Done").message_id for each in backlog[:-4]]
    bob.retract(replies[-1])
    Mailbox("alice").claim(replies[-2])
    bob.retract(replies[-2])
    bob.reply(backlog[-4], "Halfway", progress=True)
    bob.message("alice", "For now", replaces=bob.reply(backlog[-3], "Soon").message_id)
    copied = alice.question("bob", "And you?", cc="carol").message_id
    AgentChannel("carol").reply(copied, "Not asked")
    bob.reply(both := alice.question("bob, carol", "Both?").message_id, "Yes")
    still_open = [*backlog[-6:], copied, both]
    assert [each.message_id for each in Mailbox("alice").brief().awaited] == still_open


def test_new_processes_deliver_many_delayed_letters_on_time(alice, root):
    def unread_after(hours):
        program = (
            "import agentpost, agentpost.testing\n"
            "with agentpost.testing.Clock() as clock:\n"
            f"    clock.advance({hours} * 3600)\n"
            f"    print(agentpost.Mailbox('bob', root={str(root)!r}).count())"
        )
        return int(subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout)

    for _ in range(60):
        alice.message("bob", "Much later", delay="5h")
    os.utime(root / "agents/bob/delayed", (1e9, 1e9))
    assert [unread_after(1), unread_after(3)] == [0, 0]
    assert (root / "agents/bob/adapter/next-due").exists()
    alice.message("bob", "Sooner", delay="2h")
    assert [unread_after(hours) for hours in (1, 3, 4, 6)] == [0, 1, 1, 61]
