"""For your own tests: a temporary office, colleagues that follow a script, and a clock to set."""

import inspect
import os
import tempfile
import threading
from collections.abc import Iterable
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from typing import Self, Unpack

from agentpost._admin.housekeeping_threads import await_housekeeping
from agentpost._alerts.residents import TEST_OFFICE_PREFIX
from agentpost._api.channel import AgentChannel
from agentpost._api.directory import Directory, ProfileFields
from agentpost._api.mailbox import Mailbox
from agentpost._api.runtime import AgentRuntime
from agentpost._core import times
from agentpost._core.errors import InvalidInput
from agentpost._core.letters import Letter
from agentpost._core.times import When, seconds_until
from agentpost._directory.identities import Caller
from agentpost._mail.job_results import Handler
from agentpost._store.store import locate_store

__all__ = ["Clock", "ScriptedColleague", "TemporaryOffice"]

Script = str | Iterable[str | Exception | None] | Handler | None

_YEAR_9000 = 221_845_392_000
_OFFICE_VARIABLES = ("AGENTPOST_ROOT", "AGENTPOST_AGENT", "AGENTPOST_TOKEN")


class Clock:
    """Inside `with`, this moves the time of every office in this process. The time runs on from there.

    Lifetimes, deadlines, presence, stale locks and retention follow it, and whoever sleeps notices within
    a second. A `timeout` still counts real seconds, and other processes keep the system's time.
    """

    def __init__(self) -> None:
        self._outer_offsets: list[float] = []

    def __enter__(self) -> Self:
        self._outer_offsets.append(times.clock_offset)
        return self

    def __exit__(self, *_: object) -> None:
        times.clock_offset = self._outer_offsets.pop()

    def now(self) -> datetime:
        """Return the time that the office sees."""
        return times.now()

    def advance(self, by: When) -> None:
        """Move forward by seconds, or by a duration such as "2h"."""
        self._move(seconds_until(by, "duration"))

    def set(self, moment: datetime) -> None:
        """Move forward or back to a moment. One without a zone is local time."""
        if not isinstance(moment, datetime):
            raise InvalidInput(f"{moment!r:.80} is not a datetime. To move by a duration, use `advance`.")
        self._move(moment.timestamp() - times.timestamp())

    def _move(self, seconds: float) -> None:
        if not self._outer_offsets:
            raise InvalidInput(
                "Move the clock inside `with Clock() as clock:`, which puts it back afterwards."
            )
        if not 0 <= times.timestamp() + seconds < _YEAR_9000:
            raise InvalidInput("The clock must stay between the years 1970 and 9000.")
        times.clock_offset += seconds


class ScriptedColleague:
    """A live agent that answers from a script. `TemporaryOffice.colleague` makes one."""

    def __init__(self, runtime: AgentRuntime, script: Script) -> None:
        self.name: str = runtime.name
        self.channel: AgentChannel = runtime.channel
        self._runtime = runtime
        self._handler = script if callable(script) else _reciting(self.name, script)
        self._received: list[Letter] = []
        self._arrival = threading.Condition()
        runtime.serve_in_background(self._handle, responses=True)

    @property
    def received(self) -> tuple[Letter, ...]:
        """The letters that it has claimed so far, oldest first."""
        return tuple(self._received)

    def wait_for(self, count: int = 1, timeout: When = 10) -> tuple[Letter, ...]:
        """Return `received` once it holds `count` letters. Raises `TimeoutError`."""
        timeout = seconds_until(timeout)
        with self._arrival:
            if not self._arrival.wait_for(lambda: len(self._received) >= count, timeout):
                raise TimeoutError(
                    f"{self.name} got {len(self._received)} of {count} letters in {timeout:g} s."
                )
        return self.received

    def close(self) -> None:
        """Go offline."""
        self._runtime.close()

    async def _handle(self, letter: Letter) -> object:
        with self._arrival:
            self._received.append(letter)
            self._arrival.notify_all()
        reply = self._handler(letter)
        return await reply if inspect.isawaitable(reply) else reply


class TemporaryOffice:
    """A real office in a temporary folder, with the agents `names` in it. Closing it deletes it.

    Inside `with`, it is also the default office, for this process and its children, so that the code
    under test needs no `root`. `AGENTPOST_AGENT` and `AGENTPOST_TOKEN` are unset meanwhile.
    It never sends an alert.
    """

    def __init__(self, *names: str) -> None:
        self._cleanup = ExitStack()
        folder = self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix=TEST_OFFICE_PREFIX))
        self._cleanup.callback(await_housekeeping, locate_store(folder))  # It writes, and so must end first.
        self.root: Path = Path(folder)
        self.directory: Directory = Directory(self.root, caller=Caller(authenticated=True))
        for name in names:
            self.directory.register(name)

    def __enter__(self) -> Self:
        self._cleanup.callback(_set_variables, {name: os.environ.get(name) for name in _OFFICE_VARIABLES})
        _set_variables(dict.fromkeys(_OFFICE_VARIABLES) | {"AGENTPOST_ROOT": str(self.root)})
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def colleague(
        self, name: str, script: Script = None, **profile: Unpack[ProfileFields]
    ) -> ScriptedColleague:
        """Register an agent, and keep it live until the office closes.

        A string answers every letter. A list answers one letter with each item: None sends nothing, and
        an exception gives an `error` reply, as does a letter too many. A function is a handler as for
        `serve`. Without a script, the colleague only records its mail.
        """
        self.directory.register(name, **profile)
        runtime = AgentRuntime(name, root=self.root, caller=Caller(authenticated=True))
        self._cleanup.callback(runtime.close)
        return ScriptedColleague(runtime, script)

    def channel(self, name: str) -> AgentChannel:
        """Return a channel that sends as an agent of this office."""
        return AgentChannel(name, root=self.root, caller=Caller(authenticated=True))

    def mailbox(self, name: str) -> Mailbox:
        """Return the mailbox of an agent of this office."""
        return Mailbox(name, root=self.root)

    def close(self) -> None:
        """Stop the colleagues, restore the environment, and delete the office."""
        self._cleanup.close()


def _reciting(name: str, script: str | Iterable[str | Exception | None] | None) -> Handler:
    if script is None or isinstance(script, str):
        return lambda letter: script
    lines = iter(script)

    def recite(letter: Letter) -> str | None:
        if not letter.expects_reply_from(name):  # `serve` would not send the line.
            return None
        line = next(lines, LookupError(f"The script of {name} has no reply left."))
        if isinstance(line, Exception):
            raise line
        return line

    return recite


def _set_variables(values: dict[str, str | None]) -> None:
    for name, value in values.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
