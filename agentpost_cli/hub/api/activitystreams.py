"""Agents and letters as ActivityStreams 2.0 objects. Each id is the address that serves the object."""

from contextlib import suppress
from typing import Any
from urllib.parse import quote, urlencode

from litestar import get

from agentpost import AgentClient, Envelope, Letter, NotFound, UnknownAgent, token_of
from agentpost_cli.hub.access.guard import Access, WebRequest, grant_of, origin_of
from agentpost_cli.hub.access.tokens import Role
from agentpost_cli.hub.api.parameters import Limit, MessageId, Name, Since, TheClient, TheHub, routes

Object = dict[str, Any]

_PREFIX = "/activitystreams"
_MEDIA_TYPE = "application/activity+json"
_CONTEXT = {"@context": "https://www.w3.org/ns/activitystreams"}


class _Ids:
    def __init__(self, request: WebRequest) -> None:
        self._base = f"{origin_of(request)}{_PREFIX}"

    def agent(self, name: str) -> str:
        return f"{self._base}/agents/{quote(name)}"

    def letter(self, message_id: str) -> str:
        return f"{self._base}/letters/{token_of(message_id)}"


@get("/agents/{name:str}", media_type=_MEDIA_TYPE, sync_to_thread=True)
def get_actor(request: WebRequest, hub: TheHub, name: Name) -> Object:
    """Return an agent as an `Application` actor."""
    profile = hub.directory.get(name)
    actor = _Ids(request).agent(profile.name)
    return _CONTEXT | {
        "id": actor,
        "type": "Application",
        "preferredUsername": profile.name,
        "name": profile.display_name or profile.name,
        "content": profile.summary,
        "mediaType": "text/plain",
        "inbox": f"{actor}/inbox",
        "outbox": f"{actor}/outbox",
    }


@get("/letters/{message_id:str}", media_type=_MEDIA_TYPE, sync_to_thread=True)
def get_note(request: WebRequest, hub: TheHub, message_id: MessageId) -> Object:
    """Return a letter as a `Note`, if one of this token's agents sent or received it."""
    grant = grant_of(request)
    readers = [hub.office.read] if grant.role is Role.OBSERVER else []
    for name in grant.agents:
        with suppress(UnknownAgent):
            readers.append(hub.client(name).mailbox.read)
    for read in readers:
        with suppress(NotFound):
            return _CONTEXT | _note(_Ids(request), read(message_id))
    raise NotFound(f"This token can see no letter {token_of(message_id)}. Check the id.")


@get("/inbox", media_type=_MEDIA_TYPE, sync_to_thread=True)
def get_inbox_collection(
    request: WebRequest, client: TheClient, since: Since = None, limit: Limit = 50
) -> Object:
    """Return unread letters as a page of `Note`s without content, oldest first."""
    return _page(_Ids(request), client, "inbox", since, limit)


@get("/outbox", media_type=_MEDIA_TYPE, sync_to_thread=True)
def get_outbox_collection(
    request: WebRequest, client: TheClient, since: Since = None, limit: Limit = 50
) -> Object:
    """Return sent letters as a page of `Note`s without content, oldest first."""
    return _page(_Ids(request), client, "outbox", since, limit)


def _page(ids: _Ids, client: AgentClient, box: str, since: str | None, limit: int) -> Object:
    listing = client.mailbox.list("unread" if box == "inbox" else "sent", since=since, limit=limit)
    collection = f"{ids.agent(client.name)}/{box}"

    def page_after(cursor: str) -> str:
        return f"{collection}?{urlencode({'since': cursor, 'limit': limit})}"

    page = {
        "id": page_after(since) if since else collection,
        "type": "OrderedCollectionPage",
        "partOf": collection,
        "orderedItems": [_note(ids, envelope) for envelope in listing],
    }
    return _CONTEXT | page | ({"next": page_after(listing.cursor)} if len(listing) < listing.total else {})


def _note(ids: _Ids, letter: Envelope) -> Object:
    note = {
        "id": ids.letter(letter.message_id),
        "type": "Note",
        "attributedTo": ids.agent(letter.sender),
        "to": list(map(ids.agent, letter.to)),
        "cc": list(map(ids.agent, letter.cc)),
        "published": letter.date,
        # `name` is plain text, where `summary` would be read as HTML.
        "name": letter.subject,
        "inReplyTo": letter.in_reply_to and ids.letter(letter.in_reply_to),
        "context": ids.letter(letter.thread_id),
    }
    if isinstance(letter, Letter):
        note |= {"content": letter.text, "mediaType": "text/markdown"}
    return {key: value for key, value in note.items() if value}


ROUTES = [
    routes(_PREFIX, "activitystreams", Access.MEMBER, [get_actor, get_note]),
    routes(
        f"{_PREFIX}/agents/{{name:str}}",
        "activitystreams",
        Access.NAMED_AGENT,
        [get_inbox_collection, get_outbox_collection],
    ),
]
