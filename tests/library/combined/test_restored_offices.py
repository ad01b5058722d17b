"""A copy of an office goes on from where the original stood, with all that is under way."""

import shutil
from pathlib import Path

import pytest

from agentpost import AgentChannel, AgentRuntime, Mailbox, PostOffice, Retry, TaskBoard, current_job
from tests.library.mail.test_attached_files import stored, write
from tests.library.permissions import delete_tree
from tests.library.support import LONG


@pytest.mark.parametrize("copy", [shutil.copy, shutil.move], ids=["without-links-or-times", "moved"])
def test_files_retries_failures_pauses_keys_and_batches_go_along(
    alice, root, tmp_path, clock, eventually, copy
):
    def first_try(letter):
        if letter.body == "Retried":
            raise Retry(after="1h")
        return "\ud800"

    page = write("page.txt", b"text")
    with AgentRuntime("bob").serve_in_background(first_try, retries=1):
        alice.question("bob", "Retried", attachments=page)
        failed = alice.message("bob", "Failed", attachments=page)
        eventually(lambda: Mailbox("bob").failed() and Mailbox("bob").count("delayed"))
    delayed = alice.question("bob", "Delayed", attachments=page, delay="1h", key="delayed")
    job_ids = alice.ask_many("bob", ["Job"], key="batch").message_ids
    TaskBoard("bob").lock("/src")
    PostOffice().pause("bob")
    eventually(lambda: not list(root.glob("agents/*/adapter/bell.*")))  # A dropped batch closes on a thread.
    shutil.copytree(root, restored := tmp_path / "restored", copy_function=copy)
    delete_tree(root)

    office, alice, served = PostOffice(restored), AgentChannel("alice", root=restored), {}
    office.configure(retention_days=1e-12)
    assert office.purge().letters == 0
    assert [need.kind for need in office.needs_you()] == ["failed_job", "owner_gone", "paused"]
    assert alice.question("bob", "Again", key="delayed").token == delayed.token
    assert TaskBoard("bob", root=restored).locks()

    def work(letter):
        served[letter.body] = current_job().attempt, [Path(each).read_bytes() for each in letter.attachments]
        return "Done."

    clock.advance("2h")
    office.configure(retention_days=0)
    Mailbox("bob", root=restored).release(failed.token)
    office.resume()
    with AgentRuntime("bob", root=restored).serve_in_background(work, retries=1):
        batch = alice.ask_many("bob", ["Job"], key="batch", timeout=LONG)
        assert (batch.message_ids, batch.results()[0].complete) == (job_ids, True)
        eventually(lambda: len(served) == 4)
    text = [b"text"]
    assert served == {"Retried": (2, text), "Failed": (1, text), "Delayed": (1, text), "Job": (1, [])}
    while Mailbox("alice", root=restored).claim_next():
        pass
    office.configure(retention_days=1e-12)
    office.purge()
    assert not stored(restored)
    assert not root.exists()
