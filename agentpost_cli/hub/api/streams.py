"""Server-sent events. A notice only says when to look; the mailbox's cursor says what is new."""

from collections import OrderedDict
from collections.abc import AsyncGenerator
from contextlib import suppress
from typing import Annotated

from litestar import get
from litestar.background_tasks import BackgroundTask
from litestar.params import HeaderParameter
from litestar.response import ServerSentEvent, ServerSentEventMessage
from litestar.serialization import encode_json

from agentpost import AgentClient, AgentPostError, Envelope, Mailbox
from agentpost_cli.hub.access.guard import Access, WebRequest, admit, hub_of
from agentpost_cli.hub.api.parameters import Since, TheClient, TheHub, routes
from agentpost_cli.hub.api.shapes import Page
from agentpost_cli.hub.office import Hub

Events = AsyncGenerator[ServerSentEventMessage, None]

EVENT_STREAM = "text/event-stream"
_QUIET_SECONDS = 15
_PAGE = 200
_MAX_AHEAD = 10_000
_STILL_HERE = ServerSentEventMessage(data=None, comment="still here")


@get("/agents/{name:str}/events", media_type=EVENT_STREAM, sync_to_thread=True)
def follow_mail(
    request: WebRequest,
    client: TheClient,
    since: Since = None,
    last_event_id: Annotated[str | None, HeaderParameter(name="Last-Event-ID")] = None,
) -> ServerSentEvent:
    """Be present, and hear of unread mail. The stream claims nothing.

    `ready` comes first. Each `mail` event holds a page of envelopes, and its id is the cursor to resume
    from, so no letter is missed or told twice. A `reminder` names letters that were told before and want
    attention again. While another consumer holds the mailbox, `ready` says `standby` and no mail is told.
    """
    cursor = last_event_id or since
    client.mailbox.list(since=cursor, limit=0)  # A wrong name or cursor is refused while a status can say so.
    return stream_of(request, _mail_events(hub_of(request), client, _MailStream(client.mailbox, cursor)))


@get("/observe/events", media_type=EVENT_STREAM)
async def observe_events(request: WebRequest, hub: TheHub) -> ServerSentEvent:
    """Follow the office from `ready` on. Each `change` is a delivery, a claim, a presence or the like."""
    return stream_of(request, _office_events(hub))


class _MailStream:
    """How far one stream has told its agent."""

    def __init__(self, mailbox: Mailbox, cursor: str | None) -> None:
        self._mailbox, self._cursor = mailbox, cursor
        # A listing can be ahead of the notices, and a notice that only catches up with it is no reminder.
        self._ahead: OrderedDict[str, None] = OrderedDict()

    async def tell(self, noticed: list[Envelope]) -> Events:
        while listing := await self._mailbox.list_async(since=self._cursor, limit=_PAGE):
            self._cursor = listing.cursor
            self._ahead.update(dict.fromkeys(each.message_id for each in listing))
            yield event_of("mail", Page.of(listing), listing.cursor)
            if len(listing) == listing.total:
                break
        if again := [each for each in noticed if self._ahead.pop(each.message_id, True)]:
            yield event_of("reminder", {"envelopes": again[:_PAGE], "total": len(again)})
        while len(self._ahead) > _MAX_AHEAD:
            self._ahead.popitem(last=False)


async def _mail_events(hub: Hub, client: AgentClient, stream: _MailStream) -> Events:
    source = hub.followers.agent(client.name)
    with source.listening() as listener:
        await source.started.wait()
        if not listener.is_open:
            return
        is_standby = source.is_standby()
        yield event_of("ready", {"agent": client.name, "standby": is_standby})
        if not is_standby:
            async for event in stream.tell([]):
                yield event
        while listener.is_open:
            if notices := await listener.take(_QUIET_SECONDS):
                async for event in stream.tell([envelope for notice in notices for envelope in notice]):
                    yield event
            else:
                yield _STILL_HERE


async def _office_events(hub: Hub) -> Events:
    source = hub.followers.everything()
    with source.listening() as listener:
        await source.started.wait()
        yield event_of("ready", {})
        while listener.is_open:
            changes = await listener.take(_QUIET_SECONDS)
            for event in [event_of("change", change) for change in changes] or [_STILL_HERE]:
                yield event


def stream_of(request: WebRequest, events: Events) -> ServerSentEvent:
    async def while_admitted() -> Events:
        if hub_of(request).is_stopping:
            return
        # A refusal can only end the stream now. The client's next attempt is told why.
        with suppress(AgentPostError):
            async for event in events:
                admit(request)
                yield event

    async def close() -> None:
        """Litestar drops a generator unclosed if the client leaves mid-write, which would keep it present."""
        await events.aclose()

    return ServerSentEvent(while_admitted(), background=BackgroundTask(close))


def event_of(name: str, data: object, cursor: str | None = None) -> ServerSentEventMessage:
    return ServerSentEventMessage(encode_json(data), event=name, id=cursor, sep="\n")


ROUTES = [
    routes("/", "mail", Access.NAMED_AGENT, [follow_mail]),
    routes("/", "observe", Access.OBSERVER, [observe_events]),
]
