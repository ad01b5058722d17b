"""`attempts/TOKEN` counts a letter's failed attempts while it is being retried, so a restart keeps count."""

from agentpost._store import files
from agentpost._store.delays import forget_due_time
from agentpost._store.mail_folder import MailFolder


def failed_attempts(box: MailFolder, token: str) -> int:
    count = files.read(_path(box, token)).strip()
    return int(count) if count.isdigit() else 0


def record_failed_attempts(box: MailFolder, token: str, count: int) -> None:
    files.replace(_path(box, token), str(count).encode())


def forget_retries(box: MailFolder, token: str) -> None:
    files.remove_with_staged(_path(box, token))
    forget_due_time(box, token)


def _path(box: MailFolder, token: str) -> str:
    return f"{box.folder}/attempts/{token}"
