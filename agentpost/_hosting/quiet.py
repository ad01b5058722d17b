"""Whether a session's last step still stands. It knows no rule about mail: `quiet_marks.py` has the terms."""

import json
import os
import time

from agentpost._store.light_files import (
    DEFAULT_ROOT,
    chosen_root,
    is_locked,
    joined_hubs_path,
    revision,
    session_path,
)


def is_quiet(
    host: str, session_id: str, *, root: str | os.PathLike[str] | None = None, for_edit: bool = False
) -> bool:
    """Say that `continue_turn` would say nothing, and may be skipped. False only means that it must be asked.

    With `for_edit`, also say that no lock exists. This imports almost nothing, and writes nothing.
    """
    if chosen_root(root) == DEFAULT_ROOT and os.path.exists(joined_hubs_path()):
        return False  # The working folder may have joined a hub.
    office = os.path.expanduser(chosen_root(root))
    try:
        with open(session_path(office, host, "quiet", session_id), "rb") as file:
            mark = json.load(file)
        with open(session_path(office, host, "records", session_id), "rb") as file:
            record = json.load(file)
        return bool(
            mark["since"] <= time.time() < mark["until"]
            and not (for_edit and mark["has_board"])
            and mark["record"].items() <= record.items()
            and all(revision(path) == seen for path, seen in mark["revisions"].items())
            and all(is_locked(path) == seen for path, seen in mark["locks"].items())
        )
    except (OSError, ValueError, TypeError, KeyError, AttributeError):  # The mark is missing or torn.
        return False
