"""`adapter/dialog` exists while an agent's host waits for its user. It counts only during a turn."""

from contextlib import suppress
from datetime import UTC, datetime

from agentpost._core.times import timestamp
from agentpost._store import files
from agentpost._store.mail_folder import MailFolder


def set_dialog(box: MailFolder, is_open: bool) -> None:
    if is_open == has_dialog(box):
        return
    if is_open:
        files.replace(_path(box), b"%f" % timestamp(), durable=False)
    else:
        files.remove(_path(box))


def has_dialog(box: MailFolder) -> bool:
    return files.exists(_path(box))


def dialog_since(box: MailFolder) -> datetime | None:
    with suppress(ValueError, OverflowError):
        return datetime.fromtimestamp(float(files.read(_path(box))), UTC)
    return None


def _path(box: MailFolder) -> str:
    return f"{box.adapter_folder}/dialog"
