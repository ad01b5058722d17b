"""The largest file crosses a real broker."""

import filecmp
import re
from pathlib import Path
from random import Random

from agentpost import MAX_FILE_BYTES
from tests.e2e.relay.rig import acquaint, until


def peak_bytes(office):
    status = Path(f"/proc/{office.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024


def test_the_largest_file_crosses_in_little_memory(rig, tmp_path):
    server = rig.server()
    east, west = rig.office("east", "alice", [server]), rig.office("west", "bob", [server])
    acquaint(east, west)
    (source := tmp_path / "model.bin").write_bytes(Random(1).randbytes(MAX_FILE_BYTES))
    before = peak_bytes(east), peak_bytes(west)
    east.channel("alice").message("bob@west", "The weights.", attachments=source)
    until(west.mailbox("bob").list)
    assert filecmp.cmp(source, west.mailbox("bob").claim_next().attachments[0], shallow=False)
    assert max(peak_bytes(east) - before[0], peak_bytes(west) - before[1]) < MAX_FILE_BYTES / 3
