"""Who is calling a server that a host started on standard input and output."""

from collections.abc import Mapping
from typing import Any

from agentpost import Caller
from agentpost.hosting import HostSession
from agentpost.system import parent_process
from agentpost.tools import Toolbox
from agentpost_cli.hosts import caller_in, calling_session

# Where a host names the conversation in each call's `_meta`. A Codex subagent has a thread id of its own,
# and its parent's session id.
_CONVERSATION_KEYS = (
    ("codex", "sessionId"),
    ("codex", "threadId"),
    ("antigravity", "antigravity.google/conversation_id"),
)


class Callers:
    """One server may serve many conversations. Each keeps a toolbox, and so the name that it joined with."""

    def __init__(self, agent: str | None, root: str | None) -> None:
        self._agent, self._root = agent, root
        self._toolboxes: dict[tuple[str | None, Caller], Toolbox] = {}

    def toolbox(self, meta: Mapping[str, Any]) -> Toolbox:
        named = [(host, meta[key]) for host, key in _CONVERSATION_KEYS if isinstance(meta.get(key), str)]
        sessions = [HostSession(host, each, root=self._root) for host, each in named] or self._own_sessions()
        caller = caller_in(next((session for session in sessions if session.agent), None))
        key = (named[0][1] if named else None, caller)
        if key not in self._toolboxes:
            self._toolboxes[key] = Toolbox(self._agent, root=self._root, caller=caller, adapter="mcp")
        return self._toolboxes[key]

    def _own_sessions(self) -> list[HostSession]:
        """After `/clear` the environment still names the first session. The host's process knows better."""
        first = calling_session(self._root)
        if first is None or first.is_open:
            return [first] if first else []
        others = HostSession.all_open(first.host, root=self._root)
        host = parent_process()
        return [*(each for each in reversed(others) if each.process == host), first]
