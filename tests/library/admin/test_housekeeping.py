"""No send waits for housekeeping, and nothing but mail grows for ever."""

import os
import threading
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

import agentpost
from agentpost import AgentRuntime, Change, Mailbox, PostOffice
from agentpost._store.log_file import LogFile
from agentpost._store.session_files import Sessions
from agentpost.hosting import HostSession, Watcher, is_watcher_running
from tests.library.support import bodies, crashes, may_fork

_LOGS = ("bob/received.log", "bob/history.log", "alice/sent.log")


@pytest.fixture
def office(directory):
    return PostOffice()


@pytest.fixture
def old_mail(office, alice, clock):
    """Bob left the first and the middle one of 300 letters unread, 40 days ago. It gives their cursors."""
    mailbox, cursors = Mailbox("bob"), []
    for number in range(300):
        sent = alice.message("bob", f"Old {number}")
        cursors.append(mailbox.list(since=cursors[-1] if cursors else None).cursor)
        if number % 150:
            mailbox.claim(sent.message_id)
    clock.advance("40d")
    return cursors


def purge(office):
    office.configure(retention_days=30)
    done = office.purge()
    office.configure(retention_days=0)
    return done


def bodies_in(listing):
    return [Mailbox("bob").read(each.message_id).body for each in listing]


def without_dashes(lines):
    return [(offset, line) for offset, line in lines if not line.startswith(b"-")]


def test_a_send_returns_while_its_retention_is_still_at_work(
    office, alice, old_mail, eventually, monkeypatch
):
    from agentpost._admin import purging

    may_go_on, delete = threading.Event(), purging.delete_thread
    monkeypatch.setattr(purging, "delete_thread", lambda *given: may_go_on.wait(30) and delete(*given))
    office.configure(retention_days=30)
    alice.message("bob", "Fresh")
    assert len(bodies("bob", "read")) == 298
    may_go_on.set()
    assert eventually(lambda: office.retention().last_run).letters == 298


def test_a_program_can_run_retention_its_own_way(office, alice, root):
    roots = []
    office.configure(retention_days=30)
    agentpost.start_retention_with(roots.append)
    try:
        alice.message("bob", "Due")
        office.purge()
        alice.message("bob", "Not due")
    finally:
        agentpost.start_retention_with(None)
    assert roots == [str(root)]


def test_a_send_does_the_run_that_another_process_never_did(office, alice, old_mail, clock):
    starts = []
    office.configure(retention_days=30)
    agentpost.start_retention_with(starts.append)
    try:
        for _ in range(3):
            alice.message("bob", "In a burst")
        assert (len(starts), office.retention().last_run) == (1, None)
        clock.advance("2m")
        alice.message("bob", "Later")
        assert (len(starts), office.retention().last_run.letters) == (1, 298)
        clock.advance("2h")
        alice.message("bob", "Due again")
        assert len(starts) == 2
    finally:
        agentpost.start_retention_with(None)


def test_the_logs_shrink_with_the_mail(office, old_mail, root):
    before = [(root / "agents" / log).stat().st_size for log in _LOGS]
    assert purge(office).letters == 298
    assert min(before) > 8000
    assert max((root / "agents" / log).stat().st_size for log in _LOGS) < 800
    assert bodies("bob") == bodies("alice", "sent") == ["Old 0", "Old 150"]
    assert [Mailbox("bob").claim_next().body for _ in range(2)] == ["Old 0", "Old 150"]


def test_a_cursor_keeps_its_place_when_its_record_has_gone(office, alice, old_mail):
    purge(office)
    alice.message("bob", "Fresh")
    for number, expected in {0: 2, 70: 2, 149: 2, 150: 1, 151: 1, 220: 1, 299: 1}.items():
        for limit in (None, 5):
            listing = Mailbox("bob").list(since=old_mail[number], limit=limit)
            assert bodies_in(listing) == ["Old 150", "Fresh"][-expected:]


def test_a_cursor_skips_nothing_when_its_record_went_with_a_lost_log(office, alice, clock, root):
    Mailbox("bob").claim(alice.message("bob", "Seen").message_id)
    cursor = Mailbox("bob").list().cursor
    clock.advance("40d")
    purge(office)
    (root / "agents/bob/received.log").unlink()
    alice.message("bob", "Unseen")
    for number in range(300):
        Mailbox("bob").claim(alice.message("bob", f"Old {number}").message_id)
    clock.advance("40d")
    purge(office)
    assert bodies_in(Mailbox("bob").list(since=cursor)) == ["Unseen"]


def test_live_readers_neither_miss_nor_repeat_anything_across_a_trim(office, alice, old_mail):
    stop = threading.Event()
    with AgentRuntime("bob") as runtime:
        assert len(runtime.get(timeout=30)) == 2
        events = (each for each in office.events("bob", stop=stop) if each.envelope)
        purge(office)
        fresh = alice.message("bob", "Fresh").message_id
        assert [each.message_id for each in runtime.get(timeout=30)] == [fresh]
        Mailbox("bob").claim(fresh)
        seen = [next(events) for _ in range(3)]
    stop.set()
    assert [each.change for each in seen] == [Change.DELIVERED, Change.ANNOUNCED, Change.CLAIMED]
    assert {each.envelope.message_id for each in seen} == {fresh}
    assert office.trace(fresh).recipients[0].claimed


def test_readers_that_lag_behind_deleted_mail_neither_miss_nor_repeat_anything(office, alice, clock, root):
    stop = threading.Event()
    alice.message("bob", "Announced")
    with AgentRuntime("bob") as runtime:
        assert len(runtime.get(timeout=30)) == 1
        events = (each for each in office.events("bob", stop=stop) if each.change is Change.DELIVERED)
        office.pause("bob")
        kept = []
        for number in range(300):
            sent = alice.message("bob", f"Old {number}").message_id
            if number % 100:
                Mailbox("bob").claim(sent)
            else:
                kept.append(sent)
        clock.advance("40d")
        purge(office)
        assert (root / "agents/bob/received.log").stat().st_size < 800
        office.resume("bob")
        assert [each.message_id for each in runtime.get(timeout=30)] == kept
        assert [next(events).envelope.message_id for _ in kept] == kept
    stop.set()


@may_fork
def test_a_trim_that_is_killed_leaves_whole_logs(office, old_mail, root):
    office.configure(retention_days=30)
    for copy in crashes(root, lambda copy: PostOffice(copy).purge(), {"rename"}):
        assert [each.token for each in Mailbox("bob", root=copy).list(since=old_mail[70])] == [
            old_mail[150].removeprefix("after-")
        ]


def test_lines_that_are_added_during_trims_all_stay_in_order(tmp_path):
    log = LogFile(str(tmp_path / "log"))
    log.append(b"start\n")

    def write(name):
        for number in range(300):
            LogFile(log.path).append(b"%s %d\n%s\n" % (name, number, b"-" * 2000))

    writers = [threading.Thread(target=write, args=[name]) for name in (b"a", b"b")]
    for writer in writers:
        writer.start()
    while any(writer.is_alive() for writer in writers):
        log.trim(log.size(), without_dashes)
    lines = log.lines_past(0)[0].splitlines()
    for name in (b"a", b"b"):
        assert [line for line in lines if line[:1] == name] == [b"%s %d" % (name, n) for n in range(300)]


@given(st.lists(st.lists(st.booleans(), max_size=12), max_size=4))
def test_every_line_that_is_kept_keeps_its_offset(tmp_path_factory, rounds):
    log, kept, offsets = LogFile(str(tmp_path_factory.mktemp("log") / "log")), {}, [0]
    log.append(b"")
    for lines in rounds:
        for is_kept in lines:
            log.append(line := b"%d\n" % offsets[-1] if is_kept else b"-" * 3000 + b"\n")
            if is_kept:
                kept[offsets[-1]] = line
            offsets.append(offsets[-1] + len(line))
        log.trim(log.size(), without_dashes)
        assert log.size() == offsets[-1]
        for start in offsets:
            text, end = log.lines_past(start)
            assert end == offsets[-1]
            assert text.replace(b"-" * 3000 + b"\n", b"") == b"".join(kept[at] for at in kept if at >= start)


def test_restarts_do_not_lengthen_the_history(office, alice, root):
    for number in range(5):
        alice.message("bob", f"Letter {number}")
    sizes = set()
    for _ in range(3):
        with AgentRuntime("bob") as runtime:
            assert len(runtime.get(timeout=30)) == 5
        sizes.add((root / "agents/bob/history.log").stat().st_size)
    assert len(sizes) == 1


def test_the_key_of_a_claim_outlasts_a_purge(office, alice):
    first, _ = (alice.message("bob", body).message_id for body in ("One", "Two"))
    Mailbox("bob").claim_next(key="job")
    purge(office)
    assert Mailbox("bob").claim_next(key="job").message_id == first


def test_the_keys_of_a_hubs_old_calls_go_and_a_senders_own_stay(office, alice, root, clock, eventually):
    from agentpost._admin.housekeeping import CallKeySweeper
    from agentpost._remote.backend import new_key
    from agentpost._store.store import locate_store

    sweeper, keys = CallKeySweeper(locate_store(root)), root / "agents/alice/keys"
    own = alice.message("bob", "Mine", key="mine").message_id
    alice.message("bob", "Through a hub", key=new_key())
    assert len(os.listdir(keys)) == 2
    clock.advance("8d")
    sweeper.start_if_due()
    eventually(lambda: len(os.listdir(keys)) == 1)
    assert alice.message("bob", "Mine", key="mine").message_id == own
    assert bodies("bob") == ["Mine", "Through a hub"]


def test_old_sessions_are_forgotten_unless_their_host_still_runs(office, root, clock, tmp_path):
    for name, process in (("closed", None), ("killed", None), ("running", os.getpid())):
        HostSession("claude", name).join("bob", str(tmp_path), process=process)
    HostSession("claude", "closed").close()
    clock.advance("80d")
    HostSession("claude", "second").join("alice", str(tmp_path), process=os.getpid())
    assert HostSession("claude", "closed").agent == "bob"
    clock.advance("20d")
    HostSession("claude", "third").join("carol", str(tmp_path), process=os.getpid())
    for shelf in ("records", "open"):
        assert sorted(os.listdir(root / "sessions/claude" / shelf)) == ["running", "second", "third"]


def test_the_lock_of_a_killed_watcher_is_cleared_away(office, root, clock):
    with closing(Watcher("claude", "running")) as watcher:
        assert watcher.start()
        (left := root / "sessions/claude/watchers/killed").touch()
        clock.advance("100d")
        HostSession("claude", "new").join("bob", "/")
        assert not left.exists() and is_watcher_running("claude", "running")


def test_an_old_session_that_is_resumed_during_the_sweep_is_kept(office, root, monkeypatch):
    HostSession("claude", "old").join("bob", "/")
    HostSession("claude", "old").close()
    os.utime(root / "sessions/claude/records/old", (0, 0))
    (root / "sessions/claude/swept").unlink()
    list_old = Sessions.unchanged_since

    def list_and_resume(*arguments):
        names = list_old(*arguments)
        assert HostSession("claude", "old").connect("/")
        return names

    monkeypatch.setattr(Sessions, "unchanged_since", list_and_resume)
    HostSession("claude", "new").join("alice", "/")
    assert HostSession("claude", "old").agent == "bob"
