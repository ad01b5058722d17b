"""A round of quick jobs, whose claims and results share their syncs, under disk faults and power cuts."""

from random import Random

import pytest

from agentpost import AgentChannel
from agentpost._runtime import job_rounds
from agentpost._store.mail_folder import MailFolder
from tests.e2e.soak.interruptions import cut_power, fail_each_call
from tests.e2e.soak.operations import Operation
from tests.e2e.soak.serving import serve_what_is_unread

pytestmark = [
    pytest.mark.filterwarnings("error::agentpost.DamagedFileWarning"),
    pytest.mark.filterwarnings("ignore:.*a crash cut this letter off"),
]


@pytest.fixture(autouse=True)
def every_job_is_quick(monkeypatch):
    monkeypatch.setattr(job_rounds, "_QUICK_SECONDS", 10)
    monkeypatch.setattr(job_rounds, "_LONGEST_WAIT_SECONDS", 60)


def three_jobs(shared):
    def prepare(root):
        for body in ("One", "Two", "Three"):
            AgentChannel("alice", root=root).question("bob", body)
        return lambda root: serve_what_is_unread(root, lambda letter: letter.body, shared=shared)

    return Operation(prepare, is_repeatable=True, is_atomic=False, is_durable=True, starts_by_hand=False)


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("is_full_disk", [False, True], ids=["one-error", "full-disk"])
def test_each_call_to_the_disk_may_fail(shared, is_full_disk, folder):
    assert fail_each_call(three_jobs(shared), folder, is_full_disk=is_full_disk)


@pytest.mark.parametrize("shared", [False, True])
def test_the_power_may_go_at_each_step(shared, folder, seed, is_full):
    assert cut_power(three_jobs(shared), folder, Random(seed), sample=300 if is_full else 12) > 1


def test_power_cuts_show_claims_that_are_never_synced(monkeypatch, folder, seed):
    monkeypatch.setattr(MailFolder, "sync", lambda box, shelf: None)
    with pytest.raises(AssertionError, match=r"it was acknowledged|a second try"):
        cut_power(three_jobs(shared=False), folder, Random(seed), sample=12)
