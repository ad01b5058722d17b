"""Pools, batches, pauses, delays, files and removal, used together on both back ends."""

import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import anyio
import pytest

from agentpost import (
    AgentChannel,
    AgentPostError,
    AgentRuntime,
    Mailbox,
    OfficeBoard,
    PostOffice,
    Reply,
    Retry,
    TaskBoard,
    current_job,
)
from tests.cli.hub.test_files import downloads  # noqa: F401
from tests.library.mail.test_attached_files import stored, write
from tests.library.support import BRIEFLY, LONG, writable

pytestmark = [
    pytest.mark.parametrize("back_end", ["folder", "hub"], indirect=True),
    pytest.mark.usefixtures("downloads"),
]


@dataclass
class Page:
    number: int


@pytest.fixture
def office(root, directory):
    return PostOffice(root)


def pool_member(handler, **options):
    return AgentRuntime("bob", shared=True).serve_in_background(handler, **options)


def test_a_pause_holds_the_rest_of_a_batch_until_it_is_resumed(office, alice, eventually):
    served, lock = [], threading.Lock()

    def work(letter):
        with lock:
            served.append(letter.data_as(Page).number)
            if len(served) == 3:
                office.pause()
        return Page(-letter.data_as(Page).number)

    with (
        pool_member(work),
        pool_member(work),
        alice.ask_many("bob", map(Page, range(40)), timeout=4 * LONG) as batch,
    ):
        results = iter(batch)
        for _ in range(3):
            next(results)
        assert not alice.wait(batch.message_ids[-1], timeout=3 * BRIEFLY).complete
        assert len(served) <= 4
        office.resume()
        assert [panel.answer.data_as(Page).number for panel in batch.results()] == list(range(0, -40, -1))
    assert sorted(served) == list(range(40))


def test_a_retry_and_a_delay_that_come_due_in_a_pause_wait_for_its_end(office, alice, eventually):
    def work(letter):
        if letter.body == "Retried" and current_job().attempt == 1:
            office.pause("bob")
            raise Retry(after="10ms")
        return "Done."

    with pool_member(work, retries=1):
        retried = alice.question("bob", "Retried")
        eventually(office.needs_you)
        delayed = alice.question("bob", "Delayed", delay="10ms")
        eventually(lambda: Mailbox("bob").count() == 2)
        assert not alice.wait(delayed.message_id, timeout=3 * BRIEFLY).complete
        office.resume("bob")
        assert all(alice.wait(each.message_id, timeout=LONG).complete for each in (retried, delayed))


@pytest.mark.parametrize("is_sync", [False, True])
def test_closing_a_batch_stops_its_running_jobs_also_in_a_pause(office, alice, eventually, is_sync):
    begun, stopped = [], []

    def in_thread(letter):
        begun.append(letter)
        eventually(lambda: current_job().cancelled)
        stopped.append(letter)
        return "Too late."

    async def on_loop(letter):
        begun.append(letter)
        try:
            await anyio.sleep_forever()
        finally:
            stopped.append(letter)

    with pool_member(in_thread if is_sync else on_loop, concurrency=2):
        with alice.ask_many("bob", ["One", "Two", "Three"]):
            eventually(lambda: len(begun) == 2)
            office.pause()
        eventually(lambda: len(stopped) == 2)
        office.resume()
        eventually(lambda: not Mailbox("bob").count())
    assert (len(begun), Mailbox("alice").count(), Mailbox("bob").failed()) == (2, 0, ())


def test_a_delayed_job_keeps_its_file_and_data_through_retries_and_purges(office, alice, root):
    office.configure(retention_days=1e-12)

    def work(letter):
        office.purge()
        current_job().progress("Begun.")
        if current_job().attempt == 1:
            raise Retry(after="10ms")
        text = Path(letter.attachments[0]).read_bytes()
        return Reply(data=letter.data_as(Page), attachments=write("result.txt", text.upper()))

    asked = alice.question("bob", data=Page(7), attachments=write("page.txt", b"text"), delay="50ms", key="a")
    assert office.purge().letters == 0
    with pool_member(work, retries=1):
        answer = alice.wait(asked.message_id, timeout=LONG).answer
    assert (answer.data_as(Page), Path(answer.attachments[0]).read_bytes()) == (Page(7), b"TEXT")
    office.purge()
    assert not stored(root)
    assert not [path for kind in ("attempts", "due", "keys") for path in root.glob(f"agents/*/{kind}/*")]


def test_a_failed_job_keeps_its_file_until_it_is_dismissed(office, alice, root, eventually):
    office.configure(retention_days=1e-12)
    with pool_member(lambda letter: 1 / 0):
        sent = alice.message("carol", "Divide", cc="bob", attachments=write("page.txt", b"text"))
        Mailbox("carol").claim_next()
        eventually(Mailbox("bob").failed)
    office.purge()
    assert Path(Mailbox("bob").read(sent.token).attachments[0]).read_bytes() == b"text"
    Mailbox("bob").dismiss(sent.token)
    office.purge()
    assert not stored(root)


def test_a_batch_that_is_picked_up_after_a_dismissal_runs_no_job_again(alice, eventually):
    served = []
    with pool_member(lambda letter: served.append(letter.body) or str(1 / int(letter.body))):
        first = alice.ask_many("bob", ["1", "0"], key="once", timeout=LONG).results()
        (failure,) = eventually(Mailbox("bob").failed)
        Mailbox("bob").dismiss(failure.message_id)
        with alice.ask_many("bob", ["1", "0"], key="once", timeout=LONG) as batch:
            assert [bool(each.errors) for each in (*first, *batch.results())] == [False, True] * 2
    assert sorted(served) == ["0", "1"]


@pytest.mark.parametrize("way", ["at once", "later", "after a dismissal"])
def test_a_batch_that_is_picked_up_waits_for_a_failed_job_that_was_released(alice, bob, way):
    with pool_member(lambda letter: 1 / 0):
        (failed,) = alice.ask_many("bob", ["One"], key="night", timeout=LONG).results()
    assert list(failed.errors) == ["bob"]
    if way == "after a dismissal":
        Mailbox("bob").dismiss(failed.message_id)
    Mailbox("bob").release(failed.message_id, delay=BRIEFLY if way == "later" else None)
    reopened = alice.panel(failed.message_id)
    assert (reopened.errors, reopened.pending) == ({}, ("bob",))
    assert [each.message_id for each in Mailbox("alice").brief().awaited] == [failed.message_id]
    with alice.ask_many("bob", ["One"], key="night", timeout=LONG) as batch, pool_member(lambda _: "Mended."):
        assert batch.results()[0].answer.body == "Mended."


def test_a_failed_job_that_is_released_too_late_to_run_keeps_its_error(alice):
    with pool_member(lambda letter: 1 / 0):
        asked = alice.ask("bob", "One", timeout=LONG, expires="1h").message_id
    Mailbox("bob").release(asked, delay="2h")
    assert "ZeroDivisionError" in alice.panel(asked).errors["bob"].body


@pytest.mark.filterwarnings("ignore::agentpost.DamagedFileWarning")
def test_a_damaged_reply_does_not_keep_its_question_from_being_released(alice, root):
    asked = alice.question("bob", "One").message_id
    reply = AgentChannel("bob").reply(asked, "On it.")
    writable(root / f"agents/bob/sent/{reply.token}.md").write_bytes(b"\0\0\0")
    Mailbox("bob").release(asked)
    assert Mailbox("bob").count() == 1


def test_a_released_job_that_fails_again_reports_its_new_error(alice):
    with pool_member(lambda letter: 1 / 0):
        asked = alice.ask("bob", "One", timeout=LONG).message_id
    Mailbox("bob").release(asked)
    with pool_member(lambda letter: {}[letter.body]):
        assert alice.wait(asked, timeout=LONG).errors["bob"].body == "KeyError: 'One'"


def test_releasing_a_letter_leaves_an_error_that_its_reader_wrote(alice):
    asked = alice.question("bob", "One").message_id
    AgentChannel("bob").reply(asked, "Not today.", error=True)
    Mailbox("bob").release(asked)
    assert alice.panel(asked).errors["bob"].body == "Not today."


def test_closing_a_batch_at_its_timeout_retracts_the_rest(alice, bob):
    with alice.ask_many("bob", ["One", "Two"], timeout=BRIEFLY) as batch:
        assert [panel.pending for panel in batch.results()] == [("bob",)] * 2
    assert Mailbox("bob").count("retracted") == 2


@pytest.mark.parametrize("delete_mail", [False, True])
def test_removing_a_busy_agent_frees_all_who_wait_for_it(
    office, alice, directory, root, eventually, delete_mail
):
    board, begun, go_on = TaskBoard("bob"), threading.Event(), threading.Event()
    task = board.claim(TaskBoard("alice").open("Work", areas=["/src"]).id)
    board.lock("/docs")
    later = alice.question("bob", "Later", delay="1h", attachments=write("page.txt", b"text"))
    runtime = pool_member(lambda letter: begun.set() or (go_on.wait(LONG) and "Done."))
    with alice.ask_many("bob", ["One", "Two"], timeout=LONG) as batch:
        assert begun.wait(LONG)
        office.pause("bob")
        directory.remove("bob", delete_mail=delete_mail)
        go_on.set()
        assert not any(panel.pending or panel.complete for panel in batch.results())
    assert not alice.wait(later.message_id, timeout=LONG).pending
    with suppress(AgentPostError):
        runtime.close()
    assert (OfficeBoard(root).locks(), TaskBoard("carol").claim(task.id).owner) == ((), "carol")
    assert (root / "agents/bob").exists() != delete_mail
    assert office.needs_you() == ()
    assert [each for each in office.check() if not each.ok] == []
    directory.register("bob")
    if delete_mail:
        assert not directory.presence("bob").paused
