"""How often an agent was interrupted in the last hour, kept only for those that set a limit."""

import os

from agentpost._core.times import timestamp
from agentpost._store import files
from agentpost._store.mail_folder import MailFolder


def spend_interrupt(box: MailFolder, per_hour: int) -> bool:
    """Count one more interrupt, unless that would pass the limit."""
    path = f"{box.adapter_folder}/interrupts"
    now = int(timestamp())
    with files.locked(path) as descriptor:
        times = [int(each) for each in files.read_open(descriptor).split() if each.isdigit()]
        recent = [each for each in times if now - each < 3600]
        if len(recent) >= per_hour:
            return False
        os.ftruncate(descriptor, 0)
        files.write_all(descriptor, " ".join(map(str, [*recent, now])).encode(), path)
    return True
