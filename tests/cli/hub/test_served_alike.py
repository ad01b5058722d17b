"""`serve` treats a handler alike on a folder and through a hub."""

import threading
import time

import pytest

from agentpost import AgentChannel, AgentRuntime, Mailbox, Reply, current_job
from tests.library.support import LONG


@pytest.fixture(params=["folder", "hub"])
def runtime(request, hub, bob):
    access = {"root": hub.root} if request.param == "folder" else {"root": hub.url, "token": bob.token}
    with AgentRuntime(bob.name, **access) as runtime:
        yield runtime


@pytest.mark.parametrize("result", [object(), Reply("See.", attachments="missing.txt")])
def test_a_result_that_cannot_be_sent_is_not_retried(hub, ann, runtime, result):
    runs = []
    runtime.serve_in_background(lambda letter: runs.append(letter) or result, retries=1)
    AgentChannel(ann.name, root=hub.root).ask(runtime.name, "Work.", timeout=LONG)
    [error] = (mailbox := Mailbox(ann.name, root=hub.root)).list("read")
    assert (len(runs), mailbox.read(error.token).body[:22]) == (1, "The reply was refused.")


def test_a_retracted_sync_handler_keeps_its_slot_until_it_returns(hub, ann, runtime):
    has_begun, still_unread = threading.Event(), []

    def work(letter):
        if letter.body == "First.":
            has_begun.set()
            while not current_job().cancelled:
                time.sleep(0.01)
            time.sleep(0.5)  # A slot that was freed would now be filled.
            still_unread.append(Mailbox(runtime.name, root=hub.root).count())
        return "Done."

    channel = AgentChannel(ann.name, root=hub.root)
    runtime.serve_in_background(work)
    first = channel.question(runtime.name, "First.")
    assert has_begun.wait(LONG)
    second = channel.question(runtime.name, "Second.")
    channel.retract(first.message_id)
    assert channel.wait(second.message_id, LONG).complete
    assert still_unread
