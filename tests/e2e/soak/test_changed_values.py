"""One value at a time is changed in a sound record or message, and the office must cope."""

import traceback
from random import Random

import pytest

from tests.e2e.soak.fuzz import peers, records
from tests.e2e.soak.outcomes import without_flushes

pytestmark = pytest.mark.filterwarnings("ignore::agentpost.DamagedFileWarning")

# For each target, how many changes the short form tries.
TARGETS = {
    records.typed_value: 500,
    records.joined_hubs: 200,
    records.office_record: 150,
    peers.hub_call: 100,
    peers.hub_response: 200,
    peers.relay_traffic: 60,
    peers.hook_event: 100,
    peers.bridge_request: 100,
}


@pytest.mark.parametrize("target", TARGETS, ids=lambda target: target.__name__)
def test_a_changed_value_is_refused_cleanly_or_does_no_harm(
    target, folder, seed, is_full, monkeypatch, record_property
):
    monkeypatch.chdir(folder)
    random, findings = Random(seed), {}
    runs = TARGETS[target] * (15 if is_full else 1)
    with without_flushes():
        for _ in range(runs):
            try:
                target(random.randbytes(8))
            except Exception as error:  # One run shows every place that fails.
                place = traceback.extract_tb(error.__traceback__)[-1][:2]
                findings.setdefault(place, "".join(traceback.format_exception(error, limit=-4)))
    assert not findings, "\n".join(findings.values())
    record_property("changed values", runs)
