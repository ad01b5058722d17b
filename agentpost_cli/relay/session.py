"""Keep a relay connected. Any failure ends the connection, and the next one assumes nothing."""

import asyncio
import itertools
import random
import time
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from typing import Any, NoReturn

import nats.errors
import nats.js.errors
from nats.aio.client import Client

from agentpost.relay import Relay
from agentpost.system import on_stop_signal
from agentpost_cli.output import cell, note
from agentpost_cli.relay.access import Access, without_login
from agentpost_cli.relay.broker import TIMEOUT_SECONDS, Broker, BrokerProblem

# nats-py raises the last when the answer to a watch comes just after its time is up.
_FAILURES = (nats.errors.Error, OSError, BrokerProblem, asyncio.InvalidStateError)
_NOT_NATS = "it does not greet as a NATS server; check the host and the port"
_LONGEST_PAUSE_SECONDS = 3.0


def run(relay: Relay, access: Access) -> None:
    """Return when the process is told to stop."""

    async def main() -> None:
        loop = asyncio.get_running_loop()
        loop.set_exception_handler(_report_unless_failure)
        staying = asyncio.create_task(_stay_connected(relay, access))
        beating = asyncio.create_task(_beat(relay))
        on_stop_signal(staying.cancel)
        with suppress(asyncio.CancelledError):
            await staying
        beating.cancel()
        # The signal may have cut a session's clean-up short, and left its tasks running.
        await _cancel(asyncio.all_tasks() - {asyncio.current_task()})

    # The default loop on Windows cannot wait for the relay's descriptor.
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        runner.run(main())


def _report_unless_failure(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """A task of nats-py's own dies if it flushes to a broken connection. The session reports that loss."""
    if not isinstance(context.get("exception"), _FAILURES):
        loop.default_exception_handler(context)


async def _beat(relay: Relay) -> NoReturn:
    while True:
        await asyncio.sleep(1)
        relay.beat()


async def _stay_connected(relay: Relay, access: Access) -> None:
    told: set[str] = set()
    failures = 0
    for url in itertools.cycle(random.sample(access.servers, len(access.servers))):
        session, started = _Session(relay, access, url), time.monotonic()
        problem = f"{without_login(url)}: {await session.run()}"
        if session.is_open.is_set() and time.monotonic() - started > _LONGEST_PAUSE_SECONDS:
            told, failures = set(), 0
        relay.disconnected(problem)
        if problem not in told:
            told.add(problem)
            note(f"{cell(problem)}. Mail is kept, and the relay tries again.")
        failures += 1
        await asyncio.sleep(min(0.1 * failures, _LONGEST_PAUSE_SECONDS) * random.uniform(0.5, 1))


class _Session:
    """The library's calls block the loop for a batch's worth of writes. A thread would only add latency."""

    def __init__(self, relay: Relay, access: Access, url: str) -> None:
        self._relay, self._access, self._url = relay, access, url
        self._client = Client()
        self._broker = Broker(self._client, relay.office)
        self._is_caught_up, self._has_work = asyncio.Event(), asyncio.Event()
        self._errors: asyncio.Queue[Exception] = asyncio.Queue()
        self.is_open = asyncio.Event()

    async def run(self) -> str:
        """Relay until something fails, and return what."""
        works = (self._fail_with_client, self._connect_and_hear, self._post, self._send, self._receive)
        tasks = [asyncio.create_task(work()) for work in works]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            next(task for task in tasks if task in done).result()
        except _FAILURES as error:
            return _describe(error)
        finally:
            await _cancel(tasks)
            asyncio.get_running_loop().remove_reader(self._relay.fileno())
            with suppress(Exception):  # The connection may be in any state, and is of no more use.
                async with asyncio.timeout(1):
                    await self._client.close()
        return "the connection ended"

    async def _connect_and_hear(self) -> None:
        await self._connect()
        await self._broker.prepare(self._access.replicas)
        async for bulletin in self._broker.bulletins():
            if bulletin is None:
                self._is_caught_up.set()
            else:
                self._relay.hear(bulletin.office, bulletin.topic, bulletin.data, is_fresh=bulletin.is_fresh)

    async def _connect(self) -> None:
        try:
            await self._client.connect(
                self._url,
                name=f"agentpost {self._relay.office}",
                inbox_prefix=f"_INBOX.{self._relay.office}",
                allow_reconnect=False,
                connect_timeout=int(TIMEOUT_SECONDS),
                error_cb=self._errors.put,
                closed_cb=self._note_close,
                **self._access.login,
            )
        except _FAILURES:
            raise
        except Exception as error:  # nats-py takes the greeting apart unchecked.
            raise BrokerProblem(_NOT_NATS) from error

    async def _note_close(self) -> None:
        self._errors.put_nowait(self._client.last_error or BrokerProblem("the server closed the connection"))

    async def _fail_with_client(self) -> NoReturn:
        raise BrokerProblem(_describe(await self._errors.get()))

    async def _post(self) -> NoReturn:
        await self._is_caught_up.wait()
        while self._relay.is_name_in_doubt:
            await asyncio.sleep(0.1)
        self._relay.connected(without_login(self._url))
        self.is_open.set()
        note(f"{self._relay.office} is connected to {without_login(self._url)}.")
        while True:
            for topic, data in self._relay.bulletins().items():
                await self._broker.post(topic, data)
            self._has_work.set()
            await asyncio.sleep(1)

    async def _receive(self) -> None:
        await self.is_open.wait()
        async for office, message in self._broker.batches():
            self._relay.receive(office, message.data)
            self._has_work.set()
            await message.ack()
            await asyncio.sleep(0)  # A backlog must not starve the confirmations and the pulse.

    async def _send(self) -> NoReturn:
        await self.is_open.wait()
        loop = asyncio.get_running_loop()
        while True:
            self._has_work.clear()
            by_office = defaultdict(list)
            for office, data in self._relay.outgoing():
                by_office[office].append(data)
            await asyncio.gather(*itertools.starmap(self._send_in_order, by_office.items()))
            # Only while waiting: the descriptor stays readable until the next `outgoing`.
            loop.add_reader(self._relay.fileno(), self._has_work.set)
            await self._has_work.wait()
            loop.remove_reader(self._relay.fileno())

    async def _send_in_order(self, office: str, batches: list[bytes]) -> None:
        for data in batches:
            await self._broker.send(office, data)


async def _cancel(tasks: Collection[asyncio.Task[Any]]) -> None:
    # More than once: the `wait_for` inside nats-py can swallow a cancellation on Python 3.11.
    while running := [task for task in tasks if task.cancel()]:
        await asyncio.wait(running, timeout=0.1)
    await asyncio.gather(*tasks, return_exceptions=True)


def _describe(error: BaseException) -> str:
    if isinstance(error, TimeoutError):
        return "the server did not answer in time"
    if isinstance(error, ConnectionRefusedError):
        return "the connection was refused"
    if "info message" in str(error).lower():
        return _NOT_NATS
    if isinstance(error, nats.js.errors.ServiceUnavailableError) and not error.description:
        return "JetStream is not available; a server needs `--jetstream`"
    return (getattr(error, "description", None) or str(error)).removeprefix("nats: ") or type(error).__name__
