"""Which conversation a host's process shows, for hosts that do not tell every shell command.

Hooks keep these notes outside the office, because a session's first `join` may be what makes the office.
"""

import os
from contextlib import suppress

from agentpost.files import reading, replace
from agentpost.system import parent_and_birth

from .host import DATA_FOLDER

_SHOWN = "shown"


class ProcessNotes:
    """Small named texts, which last as long as one process of a host."""

    def __init__(self, host: str, pid: int) -> None:
        self.pid = pid
        self.parent, birth = parent_and_birth(pid)
        self._all = os.path.expanduser(f"{DATA_FOLDER}/processes/{host}")
        self._folder = f"{self._all}/{pid}-{birth}"

    @property
    def shown(self) -> str:
        """The id of the conversation, or nothing if no hook has run in this process."""
        return self.read(_SHOWN)

    def show(self, session_id: str) -> None:
        self.write(_SHOWN, session_id)

    def read(self, name: str) -> str:
        try:
            with reading(f"{self._folder}/{name}") as file:
                return file.readall().decode()
        except OSError:
            return ""

    def write(self, name: str, text: str) -> None:
        if not os.path.isdir(self._folder):
            os.makedirs(self._folder, mode=0o700, exist_ok=True)
            self._forget_the_dead()
        replace(f"{self._folder}/{name}", text.encode(), durable=False)

    def names(self, prefix: str) -> list[str]:
        try:
            return [name for name in os.listdir(self._folder) if name.startswith(prefix)]
        except FileNotFoundError:
            return []

    def remove(self, *names: str) -> None:
        for name in names:
            with suppress(FileNotFoundError):
                os.unlink(f"{self._folder}/{name}")

    def _forget_the_dead(self) -> None:
        import shutil

        from agentpost.hosting import is_running

        for name in os.listdir(self._all):
            if (pid := name.partition("-")[0]).isdecimal() and not is_running(int(pid)):
                shutil.rmtree(f"{self._all}/{name}", ignore_errors=True)


def shown_above(host: str) -> tuple[str, int | None]:
    """The conversation and the id of the host's process that is this command's nearest ancestor."""
    pid = os.getppid()
    with suppress(ProcessLookupError):  # An ancestor has gone.
        while pid > 1:
            if (notes := ProcessNotes(host, pid)).shown:
                return notes.shown, pid
            pid = notes.parent
    return "", None
