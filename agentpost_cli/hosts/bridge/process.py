"""The process: one thread answers the plugin, and the main one watches for mail."""

import json
import os
import threading
from contextlib import closing, suppress

from agentpost import AgentPostError, InvalidInput, Outdated
from agentpost.hosting import Watcher

from ..dead_sessions import close_dead_sessions
from ..host import Payload, Root
from ..shell_environment import shell_variables
from .conversations import Conversations
from .requests import checked
from .screen import Screen

_LOOK_SECONDS = 1.0
"""Nothing rings when somebody makes the office, or joins the folder from another terminal."""


class Bridge:
    def __init__(self, host: str, root: Root) -> None:
        self._host, self._root = host, root
        self._conversations = Conversations(host, root)
        self._conversations.session("")  # This refuses a name that no host can have.
        self._screen = Screen(self._conversations)
        self._watcher = Watcher(host, f"bridge-{os.getpid()}", root=root)
        self._lock = threading.Lock()
        self._changed = threading.Event()
        self._has_ended = False

    def run(self) -> None:
        with suppress(AgentPostError):
            close_dead_sessions(self._host, self._root)
        threading.Thread(target=self._answer_all, daemon=True).start()
        with closing(self._conversations), closing(self._watcher):
            while not self._has_ended:
                if self._screen.is_in_use and self._look():
                    self._watcher.sleep(_LOOK_SECONDS)
                else:
                    self._changed.wait(_LOOK_SECONDS if self._screen.is_in_use else None)
                    self._changed.clear()

    def _look(self) -> bool:
        """Deliver what is due. Return whether the watcher runs."""
        try:
            if not self._watcher.start():
                return False
            with self._lock:
                if wake := self._screen.look(self._watcher):
                    _send(wake)
        except Outdated:
            raise  # The plugin starts another bridge, which is of the new release.
        except (AgentPostError, OSError):  # The office may come back, as after a full disk.
            with suppress(AgentPostError):
                self._watcher.close()
            return False
        return True

    def _answer_all(self) -> None:
        # Python aborts at exit if a thread is reading `sys.stdin`, so this thread has its own reader.
        with suppress(OSError), open(0, "rb", closefd=False) as lines:
            for line in filter(bytes.strip, lines):
                with self._lock:
                    _send(self._reply(line))
        self._has_ended = True
        self._wake_main_thread()

    def _reply(self, line: bytes) -> Payload:
        reply: Payload = {"id": None, "text": ""}
        try:
            if not isinstance(fields := json.loads(line), dict):
                raise InvalidInput("A request is a JSON object.")
            reply["id"] = fields.get("id")
            match (request := checked(fields)).event:
                case "show":
                    self._screen.show(request)
                    self._wake_main_thread()
                case "missed":
                    self._screen.miss(request)
                case "shell":
                    reply["env"] = shell_variables(self._host, request.session)
                case _:
                    reply["text"] = self._conversations.answer(request)
        except Exception as error:  # Whatever went wrong, the host carries on, and so does the bridge.
            reply["error"] = f"{type(error).__name__}: {error}"
            if isinstance(error, Outdated):
                self._has_ended = True
                self._wake_main_thread()
        return reply

    def _wake_main_thread(self) -> None:
        self._changed.set()
        with suppress(AgentPostError, OSError):
            self._watcher.ring()


def _send(message: Payload) -> None:
    print(json.dumps(message), flush=True)
