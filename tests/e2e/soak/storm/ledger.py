"""The storm's own record of what was tried and what was acknowledged, kept outside the office."""

import json
import os
import zlib
from collections import defaultdict


class Ledger:
    """One process's records. A kill can tear only the last, and that one is then ignored."""

    def __init__(self, path):
        self._descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND)

    def note(self, event, *facts):
        os.write(self._descriptor, f"{json.dumps([event, *facts])}\n".encode())

    def close(self):
        os.close(self._descriptor)


def records(path):
    return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []


def by_event(folder):
    found = defaultdict(list)
    for path in folder.iterdir():
        for event, *facts in records(path):
            found[event].append(facts)
    return found


def body_of(label):
    """Return the one right text for a label, so that any reader can tell a whole letter. A few are large."""
    chance = zlib.crc32(label.encode())
    return f"{label}\n" + f"Grüße from {label}.\n" * (10_000 if chance % 499 == 0 else chance % 60) + "End."


def label_of(body):
    return body.partition("\n")[0]


def is_one_in(count, label, purpose):
    """Decide by the label alone, so that a repeat of a send and its reader decide alike."""
    return zlib.crc32(f"{purpose} {label}".encode()) % count == 0


def file_of(label):
    """Return a letter's attached text. Few differ, so that letters share what the office has stored."""
    return body_of(f"file-{zlib.crc32(label.encode()) % 5}")
