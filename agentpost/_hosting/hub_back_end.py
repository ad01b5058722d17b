"""A session whose office is behind a hub.

Its record stays on the host's machine, where its process ids mean something and reading it needs no network.
Each step sends the record to the hub, which runs the same `Announcer` and says what that has changed.
"""

import zlib
from contextlib import suppress
from typing import Any

from agentpost._core.checks import check_name
from agentpost._core.errors import AgentPostError, HubUnreachable
from agentpost._core.names import OPERATOR_NAME
from agentpost._core.times import timestamp
from agentpost._hosting.hub_calls import HubCalls
from agentpost._store import files, system
from agentpost._store.session_files import Record, Sessions


class HubBackEnd:
    def __init__(self, url: str, host: str) -> None:
        self.hub, self.host = HubCalls(url), host
        self.root = self.hub.url
        self.sessions = Sessions(self.hub.folder, host, makes_root=True)

    def exists(self) -> bool:
        return True

    def has_agent(self, name: str) -> bool:
        """The hub checks the agent at every step."""
        return bool(name)

    def is_humans(self, name: str) -> bool:
        """No token acts as a mailbox that the hub has reserved, so only this one needs refusing here."""
        return name == OPERATOR_NAME

    def require(self, name: str) -> str:
        return check_name(name.strip().lower(), "agent")

    def announcer(self, record: Record) -> "HubAnnouncer":
        return HubAnnouncer(self, record)

    def sweep(self, agent: str) -> None:
        """The hub sweeps as it ends the turn."""

    def set_dialog(self, record: Record, is_open: bool) -> None:
        """A watcher says this four times a second, so only a change goes to the hub."""
        mark = self._dialog_mark(record)
        if is_open != files.exists(mark):
            with suppress(HubUnreachable):
                self.announcer(record).run("set_dialog", is_open=is_open)
                if is_open:
                    files.replace(mark, b"", durable=False)
                else:
                    files.remove(mark)

    def follow_change(self, before: Record, after: Record) -> None:
        if after.worked != before.worked:  # The hub ends the dialog by the same rule.
            files.remove(self._dialog_mark(before))
        if before.is_open and before.agent and (after.agent != before.agent or not after.is_open):
            with suppress(AgentPostError):  # The hub forgets a silent session by itself.
                self.announcer(before).run("leave")

    def _dialog_mark(self, record: Record) -> str:
        return f"{self.hub.folder}/dialog-{self.host}-{zlib.crc32(ascii(record.id).encode()):x}"


class HubAnnouncer:
    """While the hub is away a session is told nothing, and its record still follows its turns."""

    def __init__(self, back_end: HubBackEnd, record: Record) -> None:
        self.record, self._back_end = record, back_end

    def is_watched(self) -> bool:
        with suppress(AgentPostError):
            return bool(self.run("is_watched"))
        return False

    def greet(self, with_mail: bool) -> str:
        return self._tell("greet", {}, with_mail=with_mail)

    def begin_turn(self) -> str:
        return self._tell("begin_turn", {"worked": timestamp(), "prompted": timestamp()})

    def continue_turn(self) -> str:
        return self._tell("continue_turn", {"worked": timestamp()})

    def end_turn(self) -> str:
        return self._tell("end_turn", {"worked": None})

    def stop_working(self) -> str:
        return self._tell("stop_working", {"worked": None})

    def take_postponed(self) -> str:
        said, self.record = self.record.postponed, self.record._replace(postponed="")
        return said

    def sign_off(self) -> None:
        with suppress(AgentPostError):  # A session must be able to end, also with a revoked token.
            self.run("sign_off")

    def run(self, step: str, *, held: str | None = None, **given: object) -> Any:
        """Have the hub run a step, on the lease that it holds under the id `held` if there is one."""
        back_end, record = self._back_end, self.record
        sent = {"machine": system.machine_name(), "now": timestamp(), "record": record._asdict()}
        request = {"object": "HostSession", "method": step, "agent": record.agent, "session": held}
        arguments = {"host": back_end.host, "sent": sent, **given}
        answer = back_end.hub.call(record.agent, {**request, "with": arguments})
        changes = {name: value for name, value in answer["changes"].items() if name in Record._fields}
        # Adapters compare these times with this machine's clock, which may differ from the hub's.
        changes |= {name: timestamp() for name in ("worked", "prompted") if changes.get(name)}
        self.record = record._replace(**changes)
        return answer["said"]

    def _tell(self, step: str, meanwhile: dict[str, Any], **given: object) -> str:
        try:
            return str(self.run(step, held=None, **given))
        except HubUnreachable:
            self.record = self.record._replace(**meanwhile)
            return ""
