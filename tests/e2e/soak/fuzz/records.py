"""What is read back from JSON and other records: an office's files, the joined hubs, and typed data."""

import json
import os
import random
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import Path
from unittest import mock
from uuid import UUID

from agentpost import AgentPostError, InvalidInput, Mailbox, OfficeBoard, PostOffice, TaskBoard
from agentpost._core.typed_data import typed_data
from agentpost._store.joined_hubs import hub_url
from agentpost._store.light_files import joined_hubs_path
from agentpost.hosting import HostSession
from tests.e2e.soak.fuzz.changed_json import changed, changed_text
from tests.e2e.soak.fuzz.offices import fresh_office, model_office

_ODD_WORDS = (b"", b"-1", b"nan", b"inf", b"1e99", b"9" * 5000, b"\xff", b"\0", b"../outside", b"\n")


def _records():
    found = (path.relative_to(model_office()) for path in model_office().rglob("*") if path.is_file())
    return sorted(path for path in found if path.suffix not in (".md", ".parsed", ".lock"))


def _damaged(content, data):
    with suppress(ValueError):
        if content.startswith(b"{"):
            return changed_text([json.loads(content)], data)
    chooser, words = random.Random(data), content.split(b" ")
    words[chooser.randrange(len(words))] = chooser.choice([*_ODD_WORDS, data])
    return b" ".join(words)


def office_record(data):
    """One record is damaged: a pause, a retry, a task, the plan, a session and so on. No mail is lost."""
    record = random.Random(b"which" + data).choice(_records())
    with fresh_office() as root:
        (root / record).write_bytes(content := _damaged((root / record).read_bytes(), data))
        letters = len(list(root.glob("agents/*/*/*.md")))
        for use in (
            lambda: [Mailbox(name, root=root).brief() for name in ("alice", "bob")],
            lambda: Mailbox("bob", root=root).claim_next(),
            lambda: PostOffice(root).needs_you(),
            lambda: PostOffice(root).overview(),
            lambda: HostSession("claude", "one", root=root).continue_turn(),
            lambda: OfficeBoard(root).tasks(),
            lambda: TaskBoard("bob", root=root).unlock(),
        ):
            try:
                use()
            except AgentPostError:
                pass
            except Exception as error:
                error.add_note(f"{record} held {content!r:.1500}")
                raise
        assert len(list(root.glob("agents/*/*/*.md"))) >= letters


def joined_hubs(data):
    join = {"folder": os.getcwd(), "url": "https://hub.example", "token": "t", "agent": "bob"}
    Path(joined_hubs_path()).parent.mkdir(parents=True, exist_ok=True)
    Path(joined_hubs_path()).write_bytes(changed_text([[join | {"plain_http": False}]], data))
    with suppress(AgentPostError), mock.patch.dict(os.environ, AGENTPOST_ROOT=""):
        assert isinstance(hub_url(), str | None)


@dataclass
class Job:
    id: UUID
    due: datetime
    pause: timedelta
    price: Decimal
    colour: Enum("Colour", "RED")
    sizes: dict[int, tuple[float, ...]]
    note: str | list[int] | None


_JOB = {"id": str(UUID(int=1)), "due": "2026-01-02T03:04:05Z", "pause": 1, "price": "1.5", "colour": 1}


def typed_value(data):
    with suppress(InvalidInput):
        assert isinstance(typed_data(changed([_JOB | {"sizes": {"1": [2]}, "note": [3]}], data), Job), Job)
