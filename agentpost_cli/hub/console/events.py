"""The stream that an open console holds. While it runs, the operator is present."""

import time

from litestar import get
from litestar.response import ServerSentEvent

from agentpost_cli.hub.access.guard import WebRequest
from agentpost_cli.hub.api.parameters import TheHub
from agentpost_cli.hub.api.streams import EVENT_STREAM, Events, event_of, stream_of
from agentpost_cli.hub.office import Hub

_BEAT_SECONDS = 2


@get("/console/events", media_type=EVENT_STREAM)
async def console_events(request: WebRequest, hub: TheHub) -> ServerSentEvent:
    """`change` says that something happened. `needs` comes at each beat, and holds no letter's text."""
    return stream_of(request, _events(hub))


async def _events(hub: Hub) -> Events:
    source = hub.followers.everything()
    with source.listening() as listener:
        await source.started.wait()
        yield event_of("ready", {})
        next_beat = 0.0
        while listener.is_open:
            if time.monotonic() >= next_beat:
                await hub.office.attend_async("console")
                yield event_of(
                    "needs", {each.id: each.description for each in await hub.office.needs_you_async()}
                )
                next_beat = time.monotonic() + _BEAT_SECONDS
            if await listener.take(next_beat - time.monotonic()):
                yield event_of("change", {})


HANDLERS = [console_events]
