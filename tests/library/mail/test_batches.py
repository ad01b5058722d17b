"""`ask_many`: many jobs at once, their results as they complete, and what ending a batch does."""

import gc
import itertools
import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import anyio
import pytest

from agentpost import AgentChannel, AgentRuntime, Mailbox, PostOffice, Question, StorageFailed
from tests.library.mail.test_attached_files import SECRET, stored, write
from tests.library.support import (
    LONG,
    assert_quiet,
    before_disk_call,
    bodies,
    crashes,
    in_background,
    letters,
    may_fork,
    process,
    refused,
    stored_mail,
)

JOBS = [f"job {number}" for number in range(70)]


@pytest.fixture
def worker(directory):
    with AgentRuntime("bob").serve_in_background(lambda letter: letter.body.upper(), concurrency=2):
        yield


def answers(panels):
    return [panel.answer.body for panel in panels]


def test_results_are_in_the_order_asked_and_claimed(alice, worker):
    with alice.ask_many("bob", iter(JOBS), timeout=LONG) as batch:
        assert answers(batch.results()) == [job.upper() for job in JOBS]
    assert tuple(panel.message_id for panel in batch.results()) == batch.message_ids
    assert (len(batch), Mailbox("alice").count(), Mailbox("alice").count("read")) == (70, 0, 70)


@dataclass
class Job:
    topic: str
    pages: tuple[int, ...]


def test_jobs_may_be_structured_values(alice):
    jobs = [Job("caches", (1, 2)), {"topic": "queues", "pages": []}, 0, "plain text"]
    first, again = (alice.ask_many("bob", jobs, key="night", timeout=0) for _ in range(2))
    assert first.results() == again.results()
    value, mapping, number, text = letters("bob")
    assert (value.data_as(Job), mapping.data, number.data, text.body) == tuple(jobs)
    with refused("invalid_input", "Job 0: ", "was another"):
        alice.ask_many("bob", [Job("caches", (1, 3))], key="night")


def test_iteration_is_in_the_order_of_completion(alice, bob):
    with alice.ask_many("bob", ["a", "b", "c"], timeout=LONG) as batch:
        results = iter(batch)
        for index in (2, 0, 1):
            bob.reply(batch.message_ids[index], "No.", error=index == 0)
            found, panel = next(results)
            assert (found, panel.complete, list(panel.errors)) == (index, index != 0, ["bob"] * (index == 0))
        assert list(results) == []
        assert [index for index, _ in batch] == [2, 0, 1]


@pytest.mark.anyio
async def test_under_an_event_loop(alice, worker):
    async with await alice.ask_many_async("bob", JOBS, timeout=LONG) as batch:
        seen = {index: panel.answer.body async for index, panel in batch}
        assert answers(await batch.results_async()) == [seen[index] for index in range(70)]
    assert seen[69] == "JOB 69"


@pytest.mark.anyio
async def test_cancelling_the_block_retracts_the_jobs(alice):
    with anyio.CancelScope() as scope:
        async with await alice.ask_many_async("bob", JOBS) as batch:
            scope.cancel()
            await batch.results_async()
    assert (Mailbox("bob").count(), Mailbox("bob").count("retracted")) == (0, 70)


def test_threads_may_share_a_batch(alice, worker):
    with alice.ask_many("bob", JOBS, timeout=LONG) as batch:
        first, second = (in_background(batch.results) for _ in range(2))
        assert answers(first.result(LONG)) == answers(second.result(LONG)) == [job.upper() for job in JOBS]


def test_each_job_goes_to_everybody_addressed(alice, bob, carol):
    with alice.ask_many("bob, carol", ["a"], timeout=LONG, subject="Vote") as batch:
        for each in (bob, carol):
            each.reply(batch.message_ids[0], each.name)
        assert list(batch.results()[0].answers) == ["bob", "carol"]
    assert Mailbox("carol").list("read")[0].subject == "Vote"


def test_at_the_timeout_the_rest_come_with_incomplete_panels(alice, bob):
    with alice.ask_many("bob", ["a", "b"], timeout=0) as batch:
        bob.reply(batch.message_ids[1], "Done.")
        assert [panel.pending for panel in batch.results()] == [("bob",), ()]
    assert bodies("bob", "retracted") == ["a"]


def test_leaving_the_block_retracts_what_is_unanswered_and_keeps_answers(alice, bob):
    with alice.ask_many("bob", ["answered", "in hand", "unread"]) as batch:
        bob.reply(batch.message_ids[0], "Done.")
        Mailbox("bob").claim(batch.message_ids[1])
    assert bodies("bob", "retracted") == ["unread"]
    assert [notice.replaces for notice in Mailbox("bob").list()] == [batch.message_ids[1]]
    assert bodies("alice") == ["Done."]
    assert [panel.unreachable for panel in batch.results()] == [(), ("bob",), ("bob",)]


def test_a_removed_worker_ends_every_job(alice, directory):
    with alice.ask_many("bob", JOBS * 5, timeout=LONG) as batch:
        directory.remove("bob")
        assert {panel.unreachable for panel in batch.results()} == {("bob",)}


def test_a_runtime_does_not_announce_a_batchs_answers(alice, bob):
    with AgentRuntime("alice") as runtime, alice.ask_many("bob", ["a"]) as batch:
        assert bob.reply(batch.message_ids[0], "Done.").deliveries[0].reason == "waiting for this reply"
        assert_quiet(runtime)


def test_a_planner_that_also_serves_keeps_a_batchs_answers_from_its_handler(alice, worker):
    handled = []
    with AgentRuntime("alice").serve_in_background(handled.append), alice.ask_many("bob", JOBS) as batch:
        assert all(panel.claimed for panel in batch.results())
    assert handled == []


def test_a_batch_that_is_dropped_lets_go_of_its_doorbell(alice, root, eventually):
    alice.ask_many("bob", ["a"])
    gc.collect()
    eventually(lambda: not list(root.glob("agents/alice/adapter/bell.*")))
    assert bodies("bob") == ["a"]


def test_no_jobs_give_no_results(alice, root):
    assert alice.ask_many("bob", [], key="none").results() == []
    assert not list(root.glob("agents/alice/adapter/bell.*"))


@pytest.mark.parametrize(
    ("jobs", "code", "phrase"),
    [
        ("one text", "invalid_input", "a list of jobs"),
        ({"a": 1}, "invalid_input", "a list of jobs"),
        (7, "invalid_input", "a list of jobs"),
        ([*JOBS, ""], "invalid_input", "Job 70: "),
        ([*JOBS, None], "invalid_input", "Job 70: "),
        ([*JOBS, object()], "invalid_input", "Job 70: "),
        (itertools.repeat("again"), "too_large", "1,000,000"),
    ],
)
def test_bad_jobs_send_nothing(alice, root, jobs, code, phrase):
    with refused(code, phrase):
        alice.ask_many("bob", jobs)
    assert stored_mail(root) == list(root.glob("agents/alice/adapter/bell.*")) == []


def test_a_failure_while_sending_takes_back_the_jobs_that_went(alice):
    def fail():
        raise OSError(28, os.strerror(28))

    with before_disk_call(100, fail, {"link"}), pytest.raises(StorageFailed):
        alice.ask_many("bob", JOBS)
    assert (Mailbox("bob").count(), Mailbox("bob").count("retracted")) == (0, 32)


def test_a_file_that_changes_after_its_check_is_not_sent(alice, root):
    def jobs_files():
        yield write("first.txt", SECRET.encode()).with_name("second.txt")

    write("second.txt")
    jobs = [
        Question("Read", attachments=write("first.txt", b"fine")),
        Question("Read", attachments=jobs_files()),
    ]
    with refused("invalid_input", "first.txt is no longer"):
        alice.ask_many("bob", jobs)
    assert (Mailbox("bob").count(), stored(root)) == (0, [])


@pytest.mark.parametrize(("key", "outcome"), [(None, "Jobs 0 to 31 were sent"), ("night", "32 of the jobs")])
def test_a_file_that_goes_late_says_what_was_sent(alice, key, outcome):
    def last_files():
        os.remove("32.txt")
        yield write("last.txt")

    jobs = [Question("Read", attachments=write(f"{number}.txt")) for number in range(33)]
    with refused("invalid_input", "Job 32: ", "does not exist", outcome):
        alice.ask_many("bob", [*jobs, Question("Read", attachments=last_files())], key=key)
    assert Mailbox("bob").count("unread" if key else "retracted") == 32


class TestWithAKey:
    def test_a_killed_planner_picks_its_batch_up_again(self, alice, worker):
        program = f"""
            for number, _ in enumerate(AgentChannel("alice").ask_many("bob", {JOBS}, key="night")):
                if number == 10:
                    print("some are in")
                    sys.stdin.read()
        """
        with process(program):
            pass
        with alice.ask_many("bob", JOBS, key="night", timeout=LONG) as batch:
            assert answers(batch.results()) == [job.upper() for job in JOBS]
        assert bodies("alice", "sent") == JOBS

    @may_fork
    def test_each_job_has_its_file_wherever_the_sending_died(self, directory, root):
        jobs = [Question(text, attachments=write(f"{text}.txt", text.encode())) for text in ("one", "two")]

        def send(office):
            return AgentChannel("alice", root=office).ask_many("bob", jobs, key="night", timeout=0)

        for office in crashes(root, send):
            send(office).results()
            found = [
                (each.body, Path(each.attachments[0]).read_text()) for each in letters("bob", root=office)
            ]
            assert sorted(found) == [("one", "one"), ("two", "two")]

    @may_fork
    def test_no_job_is_repeated_wherever_the_sending_died(self, directory, root):
        def send(office):
            return AgentChannel("alice", root=office).ask_many("bob", JOBS[:3], key="night", timeout=0)

        for office in crashes(root, send):
            assert len(send(office).results()) == 3
            assert sorted(bodies("bob", root=office)) == JOBS[:3]

    def test_an_exception_leaves_the_jobs_and_a_plain_exit_retracts_them(self, alice):
        start = partial(alice.ask_many, "bob", JOBS, key="night")
        with pytest.raises(KeyboardInterrupt), start() as first:
            raise KeyboardInterrupt
        assert bodies("bob") == JOBS
        with start() as second:
            assert second.message_ids == first.message_ids
        assert bodies("bob", "retracted") == JOBS

    def test_the_key_outlives_a_purge_of_its_first_job(self, alice, bob):
        start = partial(alice.ask_many, "bob", ["a", "b"], key="night", timeout=0)
        batch = start()
        bob.reply(batch.message_ids[0], "Done.")
        batch.results()
        PostOffice().configure(retention_days=1e-9)
        PostOffice().purge()
        assert bodies("alice", "sent") == ["b"]
        start().results()
        assert bodies("bob").count("b") == 1

    def test_other_jobs_under_the_same_key_are_refused(self, alice):
        alice.ask_many("bob", ["a", "b"], key="night", timeout=0).results()
        with refused("invalid_input", "Job 1: ", "was another"):
            alice.ask_many("bob", ["a", "c", "d"], key="night")
        assert bodies("bob") == ["a", "b"]


def test_the_progress_bar_goes_to_standard_error(alice, worker, capsys):
    alice.ask_many("bob", JOBS, timeout=LONG, progress=True).results()
    shown = capsys.readouterr()
    assert (shown.out, "70/70" in shown.err) == ("", True)


def test_a_notebook_shows_each_job_as_text(alice, bob):
    with alice.ask_many("bob", JOBS) as batch:
        bob.reply(batch.message_ids[0], "<script>")
        next(iter(batch))
        assert repr(batch) == "<Batch: 70 jobs, 1 answered, 0 unanswered, 69 not collected>"
        assert all(part in batch._repr_html_() for part in ("&lt;script&gt;", "pending", "And 20 more"))
