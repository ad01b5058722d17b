"""The process that runs a session. Its id alone may have passed to another, as after a restart."""

from agentpost._store.session_files import Record
from agentpost._store.system.process_table import is_running, parent_and_birth


def birth_of(process: int | None) -> str:
    """Return nothing for a process that is unknown, has gone, or is hidden by a sandbox."""
    try:
        return parent_and_birth(process)[1] if process else ""
    except ProcessLookupError:
        return ""


def is_host_running(record: Record) -> bool:
    if record.is_remote or not (record.process and is_running(record.process)):
        return False
    return is_same_host(record, record.process)


def is_same_host(record: Record, process: int) -> bool:
    return process == record.process and (not record.birth or birth_of(process) in ("", record.birth))
