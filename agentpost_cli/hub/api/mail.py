"""The mail routes that are more than one operation, or give its result another shape."""

from typing import TYPE_CHECKING, Annotated, Literal

import msgspec
from litestar import get, post
from litestar.params import JSONBody

from agentpost import AgentChannel, InvalidInput, Receipt
from agentpost.operations import signature_of
from agentpost_cli.hub.access.guard import Access
from agentpost_cli.hub.api.json_types import request_type
from agentpost_cli.hub.api.parameters import TheClient, routes
from agentpost_cli.hub.api.shapes import Count, Request

Address = Annotated[str | list[str], msgspec.Meta(description="Names, labels or @groups.")]


class _Addressing(Request, kw_only=True):
    """The fields by which one route chooses among `message`, `question` and `reply`."""

    body: str = ""
    to: Address | None = None
    in_reply_to: str | None = None
    in_reply_to_alias: str | None = msgspec.field(default=None, name="inReplyTo")
    kind: Literal["letter", "question", "error"] = "letter"


if TYPE_CHECKING:
    Draft = _Addressing
else:
    # Each option is None unless it is given, so that the chosen call gets only what its sender wrote.
    _OPTIONS = {
        each.name: each.replace(annotation=each.annotation | None, default=None)
        for method in (AgentChannel.question, AgentChannel.reply)
        for each in signature_of(method).parameters.values()
        if each.kind is each.KEYWORD_ONLY and each.name != "error"
    }
    Draft = request_type("Draft", _OPTIONS.values(), _Addressing)


@post("/outbox", sync_to_thread=True)
def send(client: TheClient, data: JSONBody[Draft]) -> Receipt:
    """Send a letter or a question `to` an address, or reply with `inReplyTo`, which claims the original.

    A reply always goes to the other side, and whoever else is in `to` or `cc` gets a copy.
    Give a `key`, and a send whose response was lost is safe to repeat.
    """
    options = data.given(but=_Addressing.__struct_fields__)
    original = data.in_reply_to_alias if data.in_reply_to is None else data.in_reply_to
    if data.in_reply_to_alias not in (None, original):
        raise InvalidInput("`inReplyTo` and `in_reply_to` mean the same. Give one of them.")
    if original is not None:
        if data.kind == "question":
            raise InvalidInput("A reply cannot be a question. Leave out `inReplyTo` or `kind`.")
        options["cc"] = [*_listed(data.to), *_listed(options.get("cc"))]
        return client.channel.reply(original, data.body, error=data.kind == "error", **options)
    if data.to is None or data.kind == "error":
        raise InvalidInput("Give `to` for a letter or a question, or `inReplyTo` for a reply or an error.")
    deliver = client.channel.question if data.kind == "question" else client.channel.message
    return deliver(data.to, data.body, **options)


def _listed(address: Address | None) -> list[str]:
    return [address] if isinstance(address, str) else address or []


@get("/inbox/count", sync_to_thread=True)
def count_unread(client: TheClient) -> Count:
    """Count the unread letters."""
    return Count(client.mailbox.count())


ROUTES = [routes("/agents/{name:str}", "mail", Access.NAMED_AGENT, [send, count_unread])]
