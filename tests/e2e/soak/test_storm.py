"""Many processes use one office while they are killed and frozen at random."""

import shutil

from tests.e2e.soak.storm.checker import examine
from tests.e2e.soak.storm.weather import Storm

EVENTS = ("opened", "read a file", "noted", "dismissed", "paused", "locked", "trimmed")


def test_nothing_is_lost_doubled_partial_or_leaked(tmp_path, seed, is_full, record_property):
    letters, kills = (100_000, 2_000) if is_full else (2_000, 150)
    storm = Storm(tmp_path, seed, letters, kills, EVENTS).rage()
    problems, counts = examine(storm)
    for name, count in {**counts, **storm.blows}.items():
        record_property(f"storm: {name}", count)
    (tmp_path / "problems.txt").write_text("\n".join(problems))
    assert not problems, f"{len(problems)} problems, all listed in {tmp_path}/problems.txt"
    assert counts["acknowledged sends"] >= letters
    assert all(counts.values())
    shutil.rmtree(storm.graveyard)
