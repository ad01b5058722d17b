"""Adopting an office that AgentPost 1.x wrote."""

import itertools
from pathlib import Path

import pytest

from agentpost import AgentChannel, Directory, Mailbox, PostOffice
from tests.library import office_1x
from tests.library.office_1x import ANSWER, FIRST, QUESTION, SECOND
from tests.library.support import ids, is_killed_at, may_fork, race, refused, snapshot


@pytest.fixture(autouse=True)
def originals(root):
    office_1x.build(root)
    return contents(root)


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_all_survived(root, originals):
    directory, bob = Directory(root), Mailbox("bob", root=root)
    assert PostOffice(root).settings.connection_mode == "manual"
    assert directory.groups() == {"team": ("bob", "carol")}
    assert (directory.get("bob").display_name, directory.resolve("carol work")) == ("Bob B", ("carol",))
    assert [ids(bob.list(state)) for state in ("unread", "read", "sent")] == [
        [FIRST, SECOND],
        [QUESTION],
        [ANSWER],
    ]
    assert ids(Mailbox("alice", root=root).list("sent")) == [QUESTION, FIRST, SECOND]
    assert (bob.read(QUESTION).subject, bob.read(QUESTION).recipients) == (
        office_1x.SUBJECT,
        ("bob", "carol"),
    )
    assert bob.read(SECOND).body == office_1x.SECOND_BODY
    assert AgentChannel("alice", root=root).panel(QUESTION).pending == ("carol",)
    assert ids(Mailbox("alice", root=root).brief().awaited) == [QUESTION]
    assert contents(root / "backup-1x").items() >= originals.items()


def test_until_then_the_office_is_refused_untouched(root):
    before = snapshot(root)
    for opener in (Directory, lambda: Mailbox("bob"), lambda: AgentChannel("bob"), PostOffice().overview):
        with refused("unsupported_format", "migrate"):
            opener()
    assert snapshot(root) == before


@pytest.mark.filterwarnings("error")
def test_everything_survives_and_the_office_is_healthy(root, originals):
    progress = []
    done = PostOffice().migrate(lambda *step: progress.append(step))
    assert (done.agents, done.letters, Path(done.backup), done.skipped) == (3, 4, root / "backup-1x", ())
    assert progress == [(number, 9) for number in range(1, 10)]
    assert_all_survived(root, originals)
    assert [finding for finding in PostOffice().check() if not finding.ok] == []


def test_old_and_new_mail_work_together():
    PostOffice().migrate()
    AgentChannel("carol").reply(QUESTION, "A little.")
    new = AgentChannel("alice").message("bob", "New").message_id
    assert AgentChannel("alice").wait(QUESTION, timeout=0).complete
    assert len(Mailbox("alice").thread(ANSWER)) == 3
    assert ids(iter(Mailbox("bob").claim_next, None)) == [FIRST, SECOND, new]


def test_a_second_run_changes_nothing(root):
    PostOffice().migrate()
    before = snapshot(root)
    assert PostOffice().migrate().backup is None
    assert snapshot(root) == before


def test_a_file_that_is_no_letter_is_left_and_named(root, originals):
    junk = root / "agents/bob/unread/01--junk.md"
    junk.write_text("Not a letter")
    assert PostOffice().migrate().skipped == (str(junk),)
    assert junk.read_text() == "Not a letter"
    assert_all_survived(root, originals)


def test_a_newer_format_is_not_migrated(root):
    (root / "config.toml").write_text("format = 99\nversion = 1")
    before = snapshot(root)
    with refused("unsupported_format"):
        PostOffice().migrate()
    assert snapshot(root) == before


@may_fork
def test_two_runs_at_once_do_no_harm(root, originals):
    race(PostOffice().migrate, PostOffice().migrate)
    assert_all_survived(root, originals)


@may_fork
@pytest.mark.timeout(600)  # Thousands of syncs, which a slow disk takes minutes for.
def test_it_can_be_run_again_after_a_crash_at_any_step(tmp_path, originals):
    for step in itertools.count():
        office = tmp_path / f"office-{step}"
        office_1x.build(office)
        if not is_killed_at(step, PostOffice(office).migrate, {"rename", "link", "unlink"}):
            break
        PostOffice(office).migrate()
        assert_all_survived(office, originals)
    assert step > len(originals)
