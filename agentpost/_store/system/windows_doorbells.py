"""Doorbells on Windows: an empty file names an event, which exists for as long as its waiter does."""

import _winapi
import ctypes
import os
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

assert sys.platform == "win32"

from agentpost._core.wake_flag import WakeFlag
from agentpost._store.system.windows_api import (
    BOOL,
    DWORD,
    HANDLE,
    POINTER,
    TEXT,
    close_handle,
    declare,
    kernel32,
    last_error,
)
from agentpost._store.system.windows_files import create_file
from agentpost._store.system.windows_privacy import private

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

_EVENT_MODIFY_STATE = 2
_ERROR_FILE_NOT_FOUND = 2
_LONGEST_SLEEP_SECONDS = 3600
_MOST_IN_ONE_WAIT = 62

_create_event = declare(kernel32, "CreateEventW", HANDLE, POINTER, BOOL, BOOL, TEXT)
_open_event = declare(kernel32, "OpenEventW", HANDLE, DWORD, BOOL, TEXT)
_set_event = declare(kernel32, "SetEvent", BOOL, HANDLE)
_reset_event = declare(kernel32, "ResetEvent", BOOL, HANDLE)


class Bell:
    def __init__(self, path: str) -> None:
        self._event: int = _create_event(ctypes.byref(private()), True, False, _event_name(path))
        if not self._event:
            raise last_error(path)
        self._is_watched = False
        self._on_ring: Callable[[], object] | None = None
        try:
            os.close(create_file(path, os.O_WRONLY))
        except OSError:
            close_handle(self._event)
            raise

    def sleep(self, timeout: float | None) -> None:
        sleep_on_any([self], timeout)

    async def sleep_async(self, timeout: float | None) -> None:
        flag = WakeFlag()
        self._call_when_rung(flag.set)
        await flag.sleep_until_set_async(_capped(timeout))

    def listen(self, loop: "AbstractEventLoop", on_ring: Callable[[], object]) -> None:
        def pass_on() -> None:
            if self._on_ring is on_ring:
                on_ring()
            if self._on_ring is on_ring:
                self._call_when_rung(wake_loop)

        def wake_loop() -> None:
            with suppress(RuntimeError):  # The event loop has ended.
                loop.call_soon_threadsafe(pass_on)

        self._on_ring = on_ring
        self._call_when_rung(wake_loop)

    def stop_listening(self, loop: "AbstractEventLoop") -> None:
        self._on_ring = None

    def clear(self) -> None:
        _reset_event(self._event)

    def ring(self) -> None:
        _set_event(self._event)

    def close(self) -> None:
        if self._is_watched:
            from agentpost._store.system import windows_waits

            windows_waits.forget(self._event)
        close_handle(self._event)

    def _is_rung(self) -> bool:
        return _winapi.WaitForSingleObject(self._event, 0) == _winapi.WAIT_OBJECT_0

    def _call_when_rung(self, callback: Callable[[], object]) -> None:
        from agentpost._store.system import windows_waits  # Senders only ring.

        self._is_watched = True
        windows_waits.call_when_set(self._event, callback)


class BellGroup:
    """Its descriptor is a socket, which is all that an event loop on Windows can wait to read."""

    def __init__(self) -> None:
        import socket

        self._reader, self._writer = socket.socketpair()
        self._reader.setblocking(False)
        self._writer.setblocking(False)
        self._names: dict[Bell, str] = {}

    def fileno(self) -> int:
        return self._reader.fileno()

    def add(self, bell: Bell, name: str) -> None:
        self._names[bell] = name
        bell._call_when_rung(self._make_readable)

    def remove(self, bell: Bell) -> None:
        del self._names[bell]

    def take_rung(self) -> list[str]:
        with suppress(BlockingIOError):
            self._reader.recv(65536)
        rung = [bell for bell in self._names if bell._is_rung()]
        for bell in rung:
            bell.clear()
        for bell in self._names:
            bell._call_when_rung(self._make_readable)
        return [self._names[bell] for bell in rung]

    def close(self) -> None:
        self._reader.close()
        self._writer.close()

    def _make_readable(self) -> None:
        with suppress(OSError):  # A full socket is readable already, and a closed one has no reader.
            self._writer.send(b"!")


def sleep_on_any(bells: Sequence[Bell], timeout: float | None) -> None:
    if 0 < len(bells) <= _MOST_IN_ONE_WAIT:
        milliseconds = -int(-_capped(timeout) * 1000 // 1)
        # On the main thread Ctrl-C ends this call, and its handler then runs.
        with suppress(InterruptedError):
            _winapi.WaitForMultipleObjects([bell._event for bell in bells], False, milliseconds)
        return
    rung = threading.Event()
    for bell in bells:
        bell._call_when_rung(rung.set)
    rung.wait(_capped(timeout))


def reach_bell(path: str, *, ring: bool) -> bool | None:
    if not (event := _open_event(_EVENT_MODIFY_STATE, False, _event_name(path))):
        # Another account may not ring it. The waiter then finds its mail on the next heartbeat.
        return False if ctypes.get_last_error() == _ERROR_FILE_NOT_FOUND else None
    if ring:
        _set_event(event)
    close_handle(event)
    return True


def is_readable(socket: int) -> bool:
    import select

    return bool(select.select([socket], [], [], 0)[0])


def _capped(timeout: float | None) -> float:
    return _LONGEST_SLEEP_SECONDS if timeout is None else min(timeout, _LONGEST_SLEEP_SECONDS)


def _event_name(path: str) -> str:
    """The name is global, so that a service, an SSH login and the desktop reach each other."""
    return "Global\\agentpost." + ".".join(os.path.basename(path).split(".")[:3])
