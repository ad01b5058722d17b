"""Through a hub, jobs that run at once are claimed and answered together."""

import errno
import os
import threading

import pytest

from agentpost import AgentRuntime, Mailbox
from agentpost._runtime.job_finishing import JobFinisher
from agentpost._store import files
from tests.library.support import LONG, bodies

pytestmark = pytest.mark.parametrize("back_end", ["hub"], indirect=True)

NUMBERS = [str(number) for number in range(8)]


def serving_at_once(handler):
    all_begun = threading.Barrier(len(NUMBERS))

    def wait_and_handle(letter):
        all_begun.wait(LONG)
        return handler(letter)

    return AgentRuntime("bob").serve_in_background(wait_and_handle, len(NUMBERS))


def test_the_claims_for_free_slots_share_their_syncs(alice, monkeypatch):
    synced, write_out, at_first_result = [], files.write_out, []
    with alice.ask_many("bob", NUMBERS, timeout=LONG) as batch:
        monkeypatch.setattr(
            files, "write_out", lambda file, path: synced.append(path) or write_out(file, path)
        )
        with serving_at_once(lambda letter: at_first_result.append(synced.copy()) or letter.body):
            assert [(each.answer.body, each.answer.hops) for each in batch.results()] == [
                (body, 1) for body in NUMBERS
            ]
    assert sum(os.path.basename(path) == "serving" for path in at_first_result[0]) == 2


def test_a_refusal_spoils_no_neighbour_and_is_audited_once(alice, directory, root):
    secret = directory.issue_token("carol")
    with (
        alice.ask_many("bob", NUMBERS, timeout=LONG) as batch,
        serving_at_once(lambda letter: secret if letter.body in "35" else letter.body),
    ):
        replies = [panel.responses[0] for panel in batch.results()]
    expected = ["SecretDetected" if each in "35" else each for each in NUMBERS]
    assert [each.metadata.get("exception", each.body) for each in replies] == expected
    assert len(Mailbox("bob").failed()) == 2
    assert len((root / "audit.log").read_text().splitlines()) == 2


@pytest.mark.parametrize("is_sent", [False, True])
def test_a_passing_fault_repeats_no_job_and_no_reply(alice, monkeypatch, is_sent):
    handled, faults, finish_together = [], [OSError(errno.ENOSPC, "Full")], JobFinisher.finish_together

    def fail_once(*arguments, **options):
        if is_sent or not faults:
            finish_together(*arguments, **options)
        if faults:
            raise faults.pop()

    monkeypatch.setattr(JobFinisher, "finish_together", fail_once)
    with (
        alice.ask_many("bob", NUMBERS, timeout=LONG) as batch,
        serving_at_once(lambda letter: handled.append(letter.body) or letter.body),
    ):
        assert all(panel.complete for panel in batch.results())
    assert faults == []
    assert sorted(handled) == sorted(bodies("bob", "sent")) == bodies("bob", "read") == NUMBERS
