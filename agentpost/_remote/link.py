"""The connections to one hub. A response is lines of JSON, and a blank line shows that the hub is alive.

`http.client` follows no redirect and uses no proxy, so the token reaches only this hub. It also imports in
a fifth of the time of httpx, which would take a command past ten times a bare Python start.
"""

import http.client
import json
import os
import socket
import ssl
import threading
import time
import weakref
from collections.abc import Callable, Generator, Iterable
from contextlib import closing, suppress
from functools import cache, lru_cache
from typing import Any

from agentpost._core.checks import MAX_BODY_BYTES
from agentpost._core.errors import HubUnreachable, NotFound, TooLarge, UnsupportedFormat
from agentpost._core.times import seconds_until
from agentpost._remote.addresses import HubAddress
from agentpost._remote.values import error_from
from agentpost._store import system
from agentpost._store.system.doorbells import is_readable

Frame = dict[str, Any]

PULSE_SECONDS = 2
"""A hub that is still at work says so this often."""
_SILENCE_SECONDS = 5
_RESTART_SECONDS = 4
_IN_DOUBT_SECONDS = 20
_MAX_REQUEST_BYTES = 7 * MAX_BODY_BYTES
_MOST_IDLE = 32


class Hangup:
    """Lets another thread end a call. What the hub has already sent can still be read."""

    def __init__(self) -> None:
        self.requested = threading.Event()
        self._lock = threading.Lock()
        self._socket: socket.socket | None = None

    def __call__(self) -> None:
        self.requested.set()
        self.watch(self._socket, only_if_current=True)

    def watch(self, current: socket.socket | None, *, only_if_current: bool = False) -> None:
        with self._lock, suppress(OSError):
            self._socket = self._socket if only_if_current else current
            if self._socket and self.requested.is_set():
                socket.socket.shutdown(self._socket, socket.SHUT_WR)  # TLS must stay on for the reading.


class _TryAgain(Exception):
    pass


class Link:
    """Safe for threads."""

    def __init__(self, address: HubAddress, token: str) -> None:
        self.address = address
        self.names: dict[str, str] = {}
        """The agents that the hub has confirmed, by what was typed."""
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        self._idle: list[http.client.HTTPConnection] = []
        self._was_reached = False
        weakref.finalize(self, _close_all, self._idle)

    def frames(
        self,
        request: Callable[[], Frame],
        *,
        changes: bool,
        hangup: Hangup | None = None,
        path: str = "/call",
    ) -> Generator[Frame, None, None]:
        """Yield a call's frames. A broken one is repeated, with a fresh `request()`, so that must be safe."""
        hangup, pause, heard, may_have_run = hangup or Hangup(), 0.02, time.monotonic(), False
        longest = longest_wait()
        while not hangup.requested.is_set():
            body = _body(request())
            try:
                connection = self._connection(min(_SILENCE_SECONDS, longest))
                may_have_run = changes
                with closing(self._exchange(connection, path, body, hangup)) as frames:
                    for frame in frames:
                        self._was_reached = True
                        if "error" not in frame:
                            heard = time.monotonic()
                            yield frame
                if "error" not in frame:
                    return
                if isinstance(refusal := _raised_for(frame["error"]), _TryAgain):
                    raise refusal
                break
            except ssl.SSLCertVerificationError as error:
                raise HubUnreachable(
                    f"The certificate of {self.address} is not trusted: {error.verify_message}. "
                    "Name its authority's file in SSL_CERT_FILE."
                ) from None
            except (OSError, UnicodeError, http.client.HTTPException, _TryAgain) as error:
                patience = self._patience(longest, has_begun=may_have_run)
                if time.monotonic() + pause - heard > patience and not hangup.requested.is_set():
                    raise self._unreachable(error, may_have_run) from None
            hangup.requested.wait(pause)
            pause = min(2 * pause, 0.5)
        else:
            return
        raise refusal  # Out here, because a `TimeoutError` would pass for the connection's.

    def transfer(
        self,
        path: str,
        read: Callable[[http.client.HTTPResponse], Any],
        blocks: Callable[[], Iterable[bytes]] | None = None,
    ) -> Any:
        """Post `blocks()`, or without them get a file. A transfer that breaks begins again."""
        headers = {**self._headers, "Content-Type": "application/octet-stream"}
        # A download belongs to a call that has begun, and that may have claimed the file's letter.
        longest, pause, broke_at, has_begun = longest_wait(), 0.02, 0.0, not blocks
        while True:
            try:
                with closing(self._connection(min(_SILENCE_SECONDS, longest))) as connection:
                    has_begun = True
                    connection.sock.settimeout(longest)
                    connection.request("POST" if blocks else "GET", path, blocks and blocks(), headers)
                    with connection.getresponse() as response:
                        if response.status == 404 and not blocks:
                            raise NotFound("The hub has no such file.")
                        if response.status != 200:
                            raise self._refusal(response)
                        self._was_reached = True
                        return read(response)
            except (OSError, http.client.HTTPException, _TryAgain) as error:
                broke_at = broke_at or time.monotonic()
                if time.monotonic() + pause - broke_at > self._patience(longest, has_begun=has_begun):
                    raise self._unreachable(error, may_have_run=False) from None
            time.sleep(pause)
            pause = min(2 * pause, 0.5)

    def _patience(self, longest: float, *, has_begun: bool) -> float:
        return longest if has_begun else min(_RESTART_SECONDS if self._was_reached else 0, longest)

    def _exchange(
        self, connection: http.client.HTTPConnection, path: str, body: bytes, hangup: Hangup
    ) -> Generator[Frame, None, None]:
        last = None
        try:
            hangup.watch(connection.sock)
            connection.request("POST", path, body, self._headers)
            with connection.getresponse() as response:
                if response.status != 200 or "json" not in response.getheader("content-type", ""):
                    raise self._refusal(response)
                while last is None:
                    if not (line := response.readline()).endswith(b"\n") and path == "/call":
                        raise _TryAgain("the connection was cut")
                    frame = self._frame_in(line) if line.strip() else {}
                    if path != "/call" or "result" in frame or "error" in frame:
                        response.read()
                        last = frame
                    else:
                        yield frame
        finally:
            hangup.watch(None)
            if last is None or hangup.requested.is_set() or len(self._idle) >= _MOST_IDLE:
                connection.close()
            else:
                self._idle.append(connection)
        yield last

    def _frame_in(self, line: bytes) -> Frame:
        with suppress(ValueError, RecursionError):
            match json.loads(line):
                case {"error": {"code": str(), "message": str()}} as frame:
                    return dict(frame)
                case dict() as frame if "error" not in frame:
                    return frame
        raise HubUnreachable(f"{self.address} gives JSON that is no hub's reply. Check the URL.")

    def _connection(self, timeout: float) -> http.client.HTTPConnection:
        with suppress(IndexError):
            while connection := self._idle.pop():
                if connection.sock and not _is_readable(connection.sock):
                    connection.sock.settimeout(timeout)
                    return connection
                connection.close()
        scheme, host, port = self.address
        if scheme == "https":
            connection = http.client.HTTPSConnection(host, port, timeout=timeout, context=_tls_context())
        else:
            connection = http.client.HTTPConnection(host, port, timeout=timeout)
        connection.connect()
        return connection

    def _refusal(self, response: http.client.HTTPResponse) -> Exception:
        with suppress(ValueError, KeyError, TypeError):
            problem = json.loads(response.read(MAX_BODY_BYTES))["error"]
            if response.status not in (404, 405):
                return _raised_for(problem)
            return UnsupportedFormat(
                f"The hub at {self.address} runs AgentPost 2.0, which has only its HTTP API. Upgrade the hub."
            )
        if response.status in (502, 503, 504):
            return _TryAgain(f"a proxy answers {response.status}")
        what = "a redirect, which a token never follows" if 300 <= response.status < 400 else "no hub's reply"
        return HubUnreachable(f"{self.address} gives {what} (status {response.status}). Check the URL.")

    def _unreachable(self, cause: Exception, may_have_run: bool) -> Exception:
        if isinstance(cause.__cause__, Exception) and getattr(cause.__cause__, "code", "") == "throttled":
            return cause.__cause__
        outcome = "The call may have been carried out." if may_have_run else "Nothing was changed."
        if isinstance(cause, ssl.SSLError) and getattr(cause, "reason", None) in _NOT_TLS:
            return HubUnreachable(
                f"The server at {self.address} does not speak TLS. {outcome} "
                "The address of a hub that was started without --tls-cert begins with http://."
            )
        why = str(getattr(cause, "strerror", None) or cause).removesuffix(".")
        return HubUnreachable(
            f"Cannot reach the hub at {self.address}: {why:.200}. {outcome} Check that the hub is running."
        )


def longest_wait(usual: float = _IN_DOUBT_SECONDS) -> float:
    limit = os.environ.get("AGENTPOST_HUB_TIMEOUT")
    return seconds_until(limit, "AGENTPOST_HUB_TIMEOUT") if limit else usual


def _raised_for(problem: Frame) -> Exception:
    error = error_from(problem)
    if problem["code"] not in ("interrupted", "throttled"):
        return error
    again = _TryAgain(str(error))
    again.__cause__ = error
    return again


def _body(request: Frame) -> bytes:
    try:
        body = json.dumps(request, ensure_ascii=False).encode()
    except UnicodeEncodeError:  # The operation itself says which text is not UTF-8.
        body = json.dumps(request).encode()
    if len(body) > _MAX_REQUEST_BYTES:
        raise TooLarge(f"A call to a hub takes at most {_MAX_REQUEST_BYTES:,} bytes. Send less at once.")
    return body


def _is_readable(idle: socket.socket) -> bool:
    """An idle connection has something to read only when the hub has closed it."""
    return is_readable(idle.fileno())


def _close_all(connections: list[http.client.HTTPConnection]) -> None:
    while connections:
        connections.pop().close()


_tls_context = cache(ssl.create_default_context)
# What the versions of OpenSSL report when the answer to their greeting is plain HTTP.
_NOT_TLS = ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE")
_links: "weakref.WeakSet[Link]" = weakref.WeakSet()


@lru_cache(maxsize=64)
def link_to(address: HubAddress, token: str) -> Link:
    _links.add(link := Link(address, token))
    return link


def _forget_connections() -> None:
    """A forked child must not read its parent's responses."""
    for link in _links:
        _close_all(link._idle)


system.register_at_fork(after_in_child=_forget_connections)
