"""Running the application on uvicorn."""

import socket
import ssl
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import uvicorn
from litestar.concurrency import set_asyncio_executor

from agentpost import InvalidInput
from agentpost.alerts import sending_alerts
from agentpost.system import allow_open_files
from agentpost_cli.hub.app import build_app
from agentpost_cli.hub.office import Hub

_WANTED_DESCRIPTORS = 10_240
# Handlers wait for the disk. asyncio's default, six on two cores, would let a few searches hold up all sends.
_THREADS = 40


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, hub: Hub, on_ready: Callable[[], object]) -> None:
        super().__init__(config)
        self._hub, self._on_ready = hub, on_ready

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self.started:
            self._on_ready()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._hub.stop()
        await super().shutdown(sockets)


def listen(host: str, port: int) -> socket.socket:
    try:
        bound = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError, TypeError) as error:
        raise InvalidInput(
            f"Cannot listen on {host}:{port}: {error}. Choose another --host or --port."
        ) from None
    # Wrapped anew to learn its protocol. Without that asyncio leaves Nagle's delay on, 40 ms a response.
    return socket.socket(bound.family, bound.type, socket.IPPROTO_TCP, bound.detach())


def run(
    hub: Hub,
    listener: socket.socket,
    *,
    certificate: str | None,
    key: str | None,
    on_ready: Callable[[], object],
) -> None:
    config = uvicorn.Config(
        build_app(hub),
        interface="asgi3",
        lifespan="on",
        ws="none",
        ssl_certfile=certificate,
        ssl_keyfile=key,
        access_log=False,  # It would record sign-in links and searches.
        log_level="warning",
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=8,  # A container gets 10 seconds to stop.
    )
    try:
        config.load()
    except (OSError, ssl.SSLError) as error:
        raise InvalidInput(
            f"Cannot use --tls-cert and --tls-key: {error}. Give PEM files that match."
        ) from None
    allow_open_files(_WANTED_DESCRIPTORS)  # A stream holds a socket, a lease and a doorbell.
    set_asyncio_executor(ThreadPoolExecutor(_THREADS, "hub"))
    with sending_alerts(hub.root):
        _Server(config, hub, on_ready).run([listener])
