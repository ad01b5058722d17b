"""Answers a plugin's requests about turns and tools, for any number of sessions."""

import time
from collections import defaultdict

from agentpost import InvalidInput
from agentpost.hosting import WAKE_STARTS, HostSession
from agentpost.system import parent_process, real_path

from ..host import Root, launched_agent
from ..locks import tool_refusal
from .requests import Request

BLANK_SCREEN = "blank-screen-"
"""How the id of a stand-in begins, which holds the mailbox while a terminal shows no conversation."""

_HANDOVER_SECONDS = 3.0


class Conversations:
    def __init__(self, host: str, root: Root) -> None:
        self.host, self.process = host, parent_process()
        self._root = root
        self._met: set[str] = set()
        self._unseen: dict[str, list[str]] = defaultdict(list)

    def session(self, session_id: str) -> HostSession:
        return HostSession(self.host, session_id, root=self._root)

    def connect(self, session: HostSession, folder: str) -> bool:
        """A session stays with the process that opened it: a host's server and terminal may both report."""
        self._met.add(session.id)
        is_owned = session.is_open and session.is_host_running
        return session.connect(folder, process=None if is_owned else self.process, agent=launched_agent())

    def answer(self, request: Request) -> str:
        session = self.session(request.session)
        match request.event:
            case "tool":
                return tool_refusal(
                    session,
                    request.folder,
                    command=request.command,
                    path=request.path,
                    patch=request.patch,
                    is_subagent=request.subagent,
                )
            case "dialog":  # A subagent's dialog holds its parent up too.
                session.set_needs_human(request.open)
            case "prompt" | "step" | "ending" | "seen" | "stop" | "compacted" | "close" if request.subagent:
                pass  # Mail is for its parent.
            case "prompt" | "step" | "ending":
                return self.hand_out(session, self._follow_turn(request))
            case "seen":
                self._unseen.pop(session.id, None)
            case "stop":
                self.stop(session, interrupted=request.interrupted)
            case "compacted":
                session.lose_context(restarted=False)
            case "close":
                self.stop(session, interrupted=False)
                session.close()
            case _:
                raise InvalidInput(f"There is no event {request.event!r:.80}.")
        return ""

    def hand_out(self, session: HostSession, text: str) -> str:
        """Remember a text until the model has seen it."""
        if text:
            self._unseen[session.id].append(text)
        return text

    def forget_unseen(self, session: HostSession) -> list[str]:
        return self._unseen.pop(session.id, [])

    def stop(self, session: HostSession, *, interrupted: bool) -> None:
        if (unseen := "\n".join(self.forget_unseen(session))) and interrupted:
            keep_for_later(session, unseen)
        session.set_working(False)

    def close(self) -> None:
        for session in map(self.session, self._met):
            if session.process == self.process and not session.is_watched:
                session.close(forget=session.id.startswith(BLANK_SCREEN))
            elif session.id.startswith(BLANK_SCREEN):
                session.close(forget=True)

    def _follow_turn(self, request: Request) -> str:
        if request.event == "prompt" and request.session not in self._met:
            self._await_terminal(request)
        session = self.session(request.session)
        if not self.connect(session, request.folder):
            return ""
        if request.event == "ending":
            return "" if session.is_watched else session.end_turn()
        return session.begin_turn() if request.event == "prompt" else session.continue_turn()

    def _await_terminal(self, request: Request) -> None:
        """A server may hear a first prompt before the terminal has reported the new conversation."""
        deadline, folder = time.monotonic() + _HANDOVER_SECONDS, real_path(request.folder)
        while not self.session(request.session).is_open and time.monotonic() < deadline:
            others = HostSession.all_open(self.host, root=self._root)
            blanks = (each for each in others if each.id.startswith(BLANK_SCREEN) and each.is_watched)
            if not any(real_path(each.folder) == folder for each in blanks):
                return
            time.sleep(0.02)


def keep_for_later(session: HostSession, text: str) -> None:
    """A postponed text wakes an idle session, which a brief alone must not. So a brief is only owed again."""
    if any(start in text for start in WAKE_STARTS):
        session.postpone(text)
    else:
        session.lose_context(restarted=False)
