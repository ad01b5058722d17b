"""Each operation that stores something, with the disk failing or the power going at each step."""

from random import Random

import pytest

from tests.e2e.soak.interruptions import cut_power, fail_each_call
from tests.e2e.soak.operations import OPERATIONS
from tests.e2e.soak.short_logs import trimmed_logs

pytestmark = [
    pytest.mark.filterwarnings("error::agentpost.DamagedFileWarning"),
    pytest.mark.filterwarnings("ignore:.*The relay writes it again"),
    pytest.mark.filterwarnings("ignore:.*a crash cut this letter off"),
]

each_operation = pytest.mark.parametrize("operation", OPERATIONS.values(), ids=OPERATIONS)


@each_operation
@pytest.mark.parametrize("is_full_disk", [False, True], ids=["one-error", "full-disk"])
def test_each_call_to_the_disk_may_fail(operation, is_full_disk, folder, record_property):
    failed = fail_each_call(operation, folder, is_full_disk=is_full_disk)
    record_property("disk faults", failed)
    assert failed


@each_operation
def test_the_power_may_go_at_each_step(operation, folder, seed, is_full, record_property):
    states = cut_power(operation, folder, Random(seed), sample=300 if is_full else 12)
    record_property("states after a power cut", states)
    assert states > 1


@pytest.mark.parametrize("name", ["send", "purge_and_trim_logs", "purge_a_relayed_letter_and_get_it_again"])
def test_every_cut_without_sampling(name, folder, seed, record_property):
    states = cut_power(OPERATIONS[name], folder, Random(seed))
    record_property("states after a power cut", states)
    assert states > 100


@pytest.mark.parametrize("name", ["purge_and_trim_logs", "trim_logs_again"])
def test_the_operations_that_should_trim_logs_do(name, directory, root):
    """A trim changes nothing that a user sees, so the checks above could not tell if none happened."""
    call = OPERATIONS[name].prepare(root)
    before = trimmed_logs(root)
    call(root)
    assert len(trimmed_logs(root) - before) == 3, "bob's arrivals and history, and what alice sent"
