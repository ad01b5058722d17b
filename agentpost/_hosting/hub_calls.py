"""The calls that hooks and watchers make to a hub. None of them may keep a host waiting."""

import os
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from agentpost._core.errors import AgentPostError, HubUnreachable
from agentpost._remote.addresses import parse_address, token_for
from agentpost._store import files
from agentpost._store.joined_hubs import all_joins, joined_hub

if TYPE_CHECKING:
    from agentpost._tasks.locks import Lock

_PATIENCE_SECONDS = 3
_REST_SECONDS = 15
"""After one call has waited in vain, the hooks that follow do not wait again for this long."""


class HubCalls:
    def __init__(self, url: str) -> None:
        self.address = parse_address(url)
        self.url = str(self.address)
        self.folder = os.path.expanduser(f"~/.local/share/agentpost/hubs/{self.url.replace('://', '-')}")
        """Where this machine keeps the records of its sessions at this hub."""

    def token_of(self, agent: str | None) -> str:
        """One watcher may serve the agents of many folders, and each folder has joined with its own token."""
        joins = [each for each in all_joins() if (each.url, each.agent) == (self.url, agent)]
        nearest = joined_hub()
        return token_for(self.address, joins[-1].token if joins and nearest not in joins else None)

    def joined_agent(self, folder: str) -> tuple[str, str] | None:
        """Return the agent that has joined this hub in a folder, and the top folder of that join."""
        joined = joined_hub(folder)
        return (joined.agent, joined.folder) if joined and joined.url == self.url else None

    def own_agent(self) -> str:
        agent: str = self.call(None, {"object": "Directory", "method": "_own_agent"})
        return agent

    def locks(self, folder: str) -> "tuple[Lock, ...]":
        agent, _ = self.joined_agent(folder) or (None, None)
        locks: tuple[Lock, ...] = self.call(agent, {"object": "OfficeBoard", "method": "locks"})
        return locks

    def call(self, agent: str | None, request: dict[str, Any]) -> Any:
        """The call runs in a thread, because no timeout of a socket covers the lookup of a name."""
        if self._is_resting():
            raise self._silence()
        from agentpost._remote.link import Hangup, link_to, longest_wait
        from agentpost._remote.values import PROTOCOL, decode

        link, hangup = link_to(self.address, self.token_of(agent)), Hangup()
        whole = {**request, "protocol": PROTOCOL, "id": os.urandom(12).hex()}
        outcome: list[Any] = []

        def run() -> None:
            try:
                outcome.extend(list(link.frames(lambda: whole, changes=False, hangup=hangup))[-1:])
            except (AgentPostError, TimeoutError) as error:
                outcome.append(error)

        patience = longest_wait(_PATIENCE_SECONDS)
        started, thread = time.monotonic(), threading.Thread(target=run, name="agentpost-hub", daemon=True)
        thread.start()
        thread.join(patience)
        if outcome and isinstance(outcome[0], dict) and "result" in outcome[0]:
            return decode(outcome[0]["result"])
        hangup()
        error = outcome[0] if outcome and isinstance(outcome[0], Exception) else self._silence()
        if isinstance(error, HubUnreachable) and time.monotonic() - started > patience / 2:
            self.make_folder()
            files.replace(f"{self.folder}/silent", b"", durable=False)
        raise error

    def note_answer(self) -> None:
        with suppress(OSError):
            files.remove(f"{self.folder}/silent")

    def make_folder(self) -> None:
        os.makedirs(self.folder, 0o700, exist_ok=True)

    def _is_resting(self) -> bool:
        try:
            return abs(time.time() - os.path.getmtime(f"{self.folder}/silent")) < _REST_SECONDS
        except OSError:
            return False

    def _silence(self) -> HubUnreachable:
        return HubUnreachable(f"The hub at {self.url} does not answer. Check that it is running.")
