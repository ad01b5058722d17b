"""Reading, searching and writing mail. Looking consumes nothing."""

from contextlib import suppress
from typing import Any, Literal, cast

from litestar import get, post
from litestar.params import FromPath, FromQuery
from litestar.response import File, Redirect

from agentpost import AgentClient, AlreadyClaimed, MessageOptions, Receipt, State, token_of
from agentpost_cli.hub.access.guard import WebRequest
from agentpost_cli.hub.api.files import file_of
from agentpost_cli.hub.api.parameters import MessageId, TheHub
from agentpost_cli.hub.console.forms import Form, go_back, key_of, see, see_with_notice
from agentpost_cli.hub.console.paging import PageNumber, needed_for, page_of, thread_page
from agentpost_cli.hub.console.rendering import Html, render

View = FromQuery[Literal["threads", "unread"]]


@get("/console/inbox", sync_to_thread=True)
def inbox(request: WebRequest, hub: TheHub, view: View = "threads", page: PageNumber = 1) -> Html:
    return render(request, "inbox", mail=mail_of(hub.operators_client, view, page))


@get("/console/threads/{message_id:str}", sync_to_thread=True)
def open_thread(hub: TheHub, message_id: MessageId, reader: FromQuery[str]) -> Redirect:
    """Go to the first letter that `reader` has not read, or else to the last."""
    mailbox = hub.client(reader).mailbox
    letters = hub.office.thread(message_id)
    unread = {each.token for each in mailbox.list(State.UNREAD)}
    token = next((each for each in letters if each.token in unread), letters[-1]).token
    return see(f"/console/letters/{token}#{token}")


@get("/console/letters/{message_id:str}", sync_to_thread=True)
def thread(request: WebRequest, hub: TheHub, message_id: MessageId, page: FromQuery[int] = 0) -> Html:
    letters = hub.office.thread(message_id)
    shown = thread_page(letters, max(page, 0), token_of(message_id))
    return render(
        request,
        "thread",
        letters=letters,
        page=shown,
        human_in=hub.human_in,
        traces={each.token: hub.office.trace(each.message_id) for each in shown.rows},
        replacements={each.replaces: each for each in letters if each.replaces},
    )


@get("/console/letters/{message_id:str}/files/{number:int}", sync_to_thread=True)
def attached_file(hub: TheHub, message_id: MessageId, number: FromPath[int]) -> File:
    return file_of(hub.office.read(message_id), number, shows_images=True)


@get("/console/search", sync_to_thread=True)
def search(request: WebRequest, hub: TheHub, q: FromQuery[str] = "", page: PageNumber = 1) -> Html:
    if not q.strip():
        return render(request, "search", q=q, page=None)
    hits = hub.office.search(q, limit=needed_for(page))
    return render(request, "search", q=q, page=page_of(hits, page, hits.total))


@get("/console/compose", sync_to_thread=True)
def compose(request: WebRequest, hub: TheHub, to: FromQuery[str] = "") -> Html:
    names = [each.name for each in hub.directory.find(include_offline=True) if each.name != hub.operator]
    groups = [f"@{each}" for each in hub.directory.groups()]
    return render(request, "compose", to=to, addresses=[*names, *groups, "everyone"])


@post("/console/compose", sync_to_thread=True)
def send(request: WebRequest, hub: TheHub, form: Form) -> Redirect:
    channel = hub.operators_client.channel
    options = MessageOptions(
        subject=form.get("subject"), cc=form.get("cc"), notify=cast(Any, form.get("notify")), key=key_of(form)
    )
    deliver = channel.question if form.get("kind") == "question" else channel.message
    receipt = deliver(form.get("to", ""), form.get("body", ""), **options)
    return see_with_notice(request, f"/console/letters/{receipt.token}", _sent(receipt))


@post("/console/letters/{message_id:str}/reply", sync_to_thread=True)
def reply(request: WebRequest, hub: TheHub, message_id: MessageId, form: Form) -> Redirect:
    channel = hub.client(hub.human_in(hub.office.read(message_id))).channel
    receipt = channel.reply(message_id, form.get("body", ""), to_all="to_all" in form, key=key_of(form))
    return go_back(request, _sent(receipt), f"/console/letters/{receipt.token}")


@post("/console/letters/{message_id:str}/claim", sync_to_thread=True)
def mark_read(request: WebRequest, hub: TheHub, message_id: MessageId, form: Form) -> Redirect:
    """`others` holds the tokens of further letters that were on the page."""
    letter, others = hub.office.read(message_id), form.get("others", "").split()
    for each in (letter, *map(hub.office.read, others)):
        with suppress(AlreadyClaimed):
            hub.client(hub.human_in(each)).mailbox.claim(each.message_id)
    what = f"{1 + len(others)} letters" if others else f"the letter from {letter.sender}"
    return go_back(request, f"Marked {what} as read.", f"/console/letters/{letter.token}")


def mail_of(client: AgentClient, view: str, number: int) -> dict[str, object]:
    mailbox, limit = client.mailbox, needed_for(number)
    unread = mailbox.count()
    if view == "unread":
        page = page_of(mailbox.list(limit=limit), number, unread)
    else:
        page = page_of(mailbox.threads(limit=limit), number)
    return {"reader": client.name, "view": view, "page": page, "unread": unread}


def _sent(receipt: Receipt) -> str:
    return f"Sent to {', '.join(each.recipient for each in receipt.deliveries)}."


HANDLERS = [inbox, open_thread, thread, attached_file, search, compose, send, reply, mark_read]
