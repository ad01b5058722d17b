"""Wait for any number of events with one thread, for any event loop. The system's pool does the waiting.

`_overlapped` is the standard library's own module behind asyncio on Windows.
"""

import _overlapped  # type: ignore[import-not-found]
import sys
import threading
from collections.abc import Callable

assert sys.platform == "win32"

_lock = threading.Lock()
_waits: dict[int, tuple[int, Callable[[], object]]] = {}
"""By event, the handle of the system's wait and what to call."""
_port = _overlapped.CreateIoCompletionPort(_overlapped.INVALID_HANDLE_VALUE, 0, 0, 1)


def call_when_set(event: int, callback: Callable[[], object]) -> None:
    """Call it once, on another thread, in place of the event's earlier callback. The call may be needless."""
    with _lock:
        if event in _waits:
            _waits[event] = _waits[event][0], callback
        else:
            _waits[event] = (
                _overlapped.RegisterWaitWithQueue(event, _port, event, _overlapped.INFINITE),
                callback,
            )


def forget(event: int) -> Callable[[], object] | None:
    """End an event's wait, which must come before it is closed. Return what it would have called."""
    with _lock:
        if event not in _waits:
            return None
        wait, callback = _waits.pop(event)
        _overlapped.UnregisterWaitEx(wait, _overlapped.INVALID_HANDLE_VALUE)
    return callback


def _pass_on() -> None:
    while True:
        status = _overlapped.GetQueuedCompletionStatus(_port, _overlapped.INFINITE)
        if status and (callback := forget(status[3])):
            callback()


threading.Thread(target=_pass_on, name="agentpost-doorbells", daemon=True).start()
