"""Notices that joined a running turn. Esc discards those that the model has not been sent."""

from contextlib import suppress

from ..processes import HostFailed
from .app_server import Message, connect


class Steers:
    def __init__(self) -> None:
        self._notices: dict[str, list[str]] = {}

    def remember(self, thread_id: str, notice: str) -> None:
        self._notices.setdefault(thread_id, []).append(notice)

    def take_discarded(self, thread_id: str) -> str:
        """For a thread whose turn is over: return the notices to which the model never got to react."""
        if notices := self._notices.pop(thread_id, []):
            with suppress(HostFailed, LookupError), connect() as server:
                latest = server.call("thread/turns/list", threadId=thread_id, limit=1, itemsView="full")
                turn = latest["data"][0]
                if turn["status"] == "interrupted":
                    followed = [
                        part.get("text") for item in turn["items"][:-1] for part in _typed_parts(item)
                    ]
                    return "\n".join(notice for notice in notices if notice not in followed)
        return ""


def _typed_parts(item: Message) -> list[Message]:
    return list(item["content"]) if item["type"] == "userMessage" else []
