"""The relay's stream, consumers and bucket in JetStream.

docs/guides/relay.md lists the permissions that they take.

agentpost.mail.TO.FROM        batches, in the work queue AGENTPOST, with one consumer for each office
$KV.agentpost.OFFICE.TOPIC    bulletins, in the bucket agentpost

The sender's office is always read from the subject, which is what the server's permissions guard.
"""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from typing import Any, NamedTuple

from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.js import api
from nats.js.errors import APIError, NotFoundError

STREAM = "AGENTPOST"
BUCKET = "agentpost"
TIMEOUT_SECONDS = 5.0

_BUCKET_STREAM = f"KV_{BUCKET}"
_KEPT_SECONDS = 7 * 86400
_PULL = {"batch": 16, "expires": 2 * 10**9}
_PULL_EXPIRED = "408"
_NOT_CLUSTERED = 10074
_FULL = {10002, 10023, 10077}
"""The account, the server or the stream has no room."""
_TRIES_WHEN_FULL = 10
_SILENT_WATCH_SECONDS = 8.0


class BrokerProblem(Exception):
    """The connection is of no more use."""


class Bulletin(NamedTuple):
    office: str
    topic: str
    data: bytes
    is_fresh: bool


class Broker:
    """One office's view of JetStream, for the life of one connection."""

    def __init__(self, client: Client, office: str) -> None:
        self._client, self._office = client, office
        self._js = client.jetstream(timeout=TIMEOUT_SECONDS)

    async def prepare(self, replicas: int | None) -> None:
        """Make whatever is missing. What exists is left as its owner set it up."""
        await self._ensure(_BUCKET_STREAM, self._make_bucket, replicas)
        await self._ensure(STREAM, self._make_stream, replicas)
        self._bucket = await self._js.key_value(BUCKET)
        try:
            await self._js.consumer_info(STREAM, self._office)
        except NotFoundError:
            await self._js.add_consumer(
                STREAM,
                name=self._office,
                durable_name=self._office,
                filter_subject=f"agentpost.mail.{self._office}.*",
                ack_policy=api.AckPolicy.EXPLICIT,
            )

    async def send(self, office: str, data: bytes) -> None:
        await _retry_while_full(partial(self._js.publish, f"agentpost.mail.{office}.{self._office}", data))

    async def post(self, topic: str, data: bytes) -> None:
        await _retry_while_full(partial(self._bucket.put, f"{self._office}.{topic}", data))

    async def batches(self) -> AsyncIterator[tuple[str, Msg]]:
        """Yield each batch with its office.

        Not `fetch`, which cannot tell a consumer that is gone from one that has no mail.
        """
        inbox = await self._client.subscribe(self._client.new_inbox())
        next_subject = f"$JS.API.CONSUMER.MSG.NEXT.{STREAM}.{self._office}"
        while True:
            await self._client.publish(next_subject, json.dumps(_PULL).encode(), reply=inbox.subject)
            for _ in range(_PULL["batch"]):
                message = await inbox.next_msg(2 + TIMEOUT_SECONDS)
                address, _, origin = message.subject.rpartition(".")
                headers = message.headers or {}
                if address == f"agentpost.mail.{self._office}":
                    yield origin, message
                elif headers.get(api.Header.STATUS) == _PULL_EXPIRED:
                    break
                else:
                    raise BrokerProblem(
                        f"the consumer is gone: {headers.get(api.Header.DESCRIPTION, 'no reply')}"
                    )

    async def bulletins(self) -> AsyncIterator[Bulletin | None]:
        """Yield each bulletin, and None whenever no more wait. Our own show that the watch is alive."""
        stored = (await self._js.stream_info(_BUCKET_STREAM)).state
        watcher = await self._bucket.watch(">", inactive_threshold=_SILENT_WATCH_SECONDS)
        if not stored.messages:
            yield None
        while True:
            entry = await watcher.updates(_SILENT_WATCH_SECONDS)  # type: ignore[no-untyped-call]
            if entry is None:  # nats-py's own mark for the end of what is stored can overtake all of that.
                continue
            if entry.value:
                office, _, topic = entry.key.partition(".")
                yield Bulletin(office, topic, entry.value, entry.revision > stored.last_seq)
            if not entry.delta:
                yield None

    async def _ensure(self, name: str, make: Callable[[int], Awaitable[Any]], replicas: int | None) -> None:
        try:
            config = (await self._js.stream_info(name)).config
        except NotFoundError:
            try:
                await make(replicas or 3)
            except APIError as error:
                if replicas or error.err_code != _NOT_CLUSTERED:
                    raise
                await make(1)
            return
        if config.republish or config.sources or config.mirror or config.subject_transform:
            raise BrokerProblem(f"the stream {name} rewrites subjects, so senders could be forged. Delete it")

    async def _make_bucket(self, replicas: int) -> None:
        await self._js.create_key_value(bucket=BUCKET, history=1, replicas=replicas)

    async def _make_stream(self, replicas: int) -> None:
        await self._js.add_stream(
            name=STREAM,
            subjects=["agentpost.mail.*.*"],
            retention=api.RetentionPolicy.WORK_QUEUE,
            max_age=_KEPT_SECONDS,
            num_replicas=replicas,
        )


async def _retry_while_full(publish: Callable[[], Awaitable[object]]) -> None:
    """Only taking batches makes room, so a full broker must not end the connection at once."""
    for _ in range(_TRIES_WHEN_FULL):
        try:
            await publish()
            return
        except APIError as error:
            if error.err_code not in _FULL:
                raise
        await asyncio.sleep(0.4)
    raise BrokerProblem(
        "its store is full. Start the relays of the offices that are away, or give it more room"
    )
