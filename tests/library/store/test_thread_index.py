"""The results of neighbouring jobs share a folder of the index, and each thread still has only its own."""

import pytest

from agentpost import AgentRuntime, Mailbox, PostOffice
from tests.library.permissions import delete_tree
from tests.library.support import LONG

JOBS = [f"job {number}" for number in range(40)]


@pytest.fixture
def questions(alice):
    with (
        AgentRuntime("bob").serve_in_background(lambda letter: letter.body.upper()),
        alice.ask_many("bob", JOBS, timeout=LONG) as batch,
    ):
        batch.results()
    return batch.message_ids


def threads(questions):
    return [[letter.body for letter in Mailbox("alice").thread(each)] for each in questions]


def test_a_batch_needs_no_folder_for_each_result(root, questions):
    assert len(list(root.glob("threads/[!.]*"))) == 2
    assert threads(questions) == [[job, job.upper()] for job in JOBS]


def test_a_thread_goes_on_after_its_result(alice, questions):
    alice.reply(alice.panel(questions[3]).answer.message_id, "Thanks.")
    assert threads(questions[2:5]) == [["job 2", "JOB 2"], ["job 3", "JOB 3", "Thanks."], ["job 4", "JOB 4"]]


def test_a_deleted_index_is_rebuilt(root, questions):
    delete_tree(root / "threads")
    assert threads(questions) == [[job, job.upper()] for job in JOBS]


def test_deleting_the_mail_leaves_no_result_in_the_index(root, questions, clock):
    clock.advance("3d")
    PostOffice().configure(retention_days=1)
    PostOffice().purge()
    assert not list(root.glob("threads/[!.]*"))
