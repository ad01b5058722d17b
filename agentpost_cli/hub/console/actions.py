"""What the console's forms do. The guard has checked the session and the form's key."""

from typing import Any, Literal, cast

from litestar import post
from litestar.params import FromPath
from litestar.response import Redirect

from agentpost import InvalidInput, MessageOptions
from agentpost_cli.hub.access.guard import WebRequest
from agentpost_cli.hub.access.tokens import Role
from agentpost_cli.hub.access.vault import digest
from agentpost_cli.hub.api.parameters import MessageId, TaskId, TheHub
from agentpost_cli.hub.console.pages import tokens_page
from agentpost_cli.hub.console.rendering import Form, Html, see


@post("/console/compose", sync_to_thread=True)
def send(hub: TheHub, form: Form) -> Redirect:
    channel = hub.operators_client.channel
    options = MessageOptions(
        subject=form.get("subject"), cc=form.get("cc"), notify=cast(Any, form.get("notify")), key=_key(form)
    )
    deliver = channel.question if form.get("kind") == "question" else channel.message
    receipt = deliver(form.get("to", ""), form.get("body", ""), **options)
    return see(f"/console/letters/{receipt.token}", "sent")


@post("/console/letters/{message_id:str}/reply", sync_to_thread=True)
def reply(hub: TheHub, message_id: MessageId, form: Form) -> Redirect:
    channel = hub.operators_client.channel
    receipt = channel.reply(message_id, form.get("body", ""), to_all="to_all" in form, key=_key(form))
    return see(f"/console/letters/{receipt.token}", "sent")


@post("/console/letters/{message_id:str}/claim", sync_to_thread=True)
def mark_read(hub: TheHub, message_id: MessageId) -> Redirect:
    return see(f"/console/letters/{hub.operators_client.mailbox.claim(message_id).token}", "read")


@post("/console/groups", sync_to_thread=True)
def set_group(hub: TheHub, form: Form) -> Redirect:
    group = form.get("group", "")
    is_takeover = hub.directory.takeover_warning(group)
    members = hub.directory.set_group(group, form.get("members", ""))
    return see("/console/agents", "takeover" if is_takeover and members else "group")


@post("/console/tasks/{task_id:str}/{step:str}", sync_to_thread=True)
def decide(hub: TheHub, task_id: TaskId, step: FromPath[Literal["approve", "cancel", "reopen"]]) -> Redirect:
    getattr(hub.board, step)(task_id)
    return see("/console/tasks", step)


@post("/console/unlock", sync_to_thread=True)
def unlock(hub: TheHub, form: Form) -> Redirect:
    hub.board.unlock(form.get("path", ""))
    return see("/console/tasks", "unlock")


@post("/console/tokens", sync_to_thread=True)
def issue_token(request: WebRequest, hub: TheHub, form: Form) -> Html:
    if form.get("role") not in list(Role):
        raise InvalidInput("Choose what the token is for.")
    role = Role(form["role"])
    names = [form.get("agents", "")] if role is Role.AGENT else []
    return tokens_page(request, hub, hub.tokens.issue(role, names, form.get("label", ""))[1])


@post("/console/tokens/{grant_id:str}/revoke", sync_to_thread=True)
def revoke_token(hub: TheHub, grant_id: FromPath[str]) -> Redirect:
    hub.tokens.revoke(grant_id)
    return see("/console/tokens", "revoke")


def _key(form: dict[str, str]) -> str:
    """A form that is submitted twice sends once. With any field changed, it is a new letter."""
    return digest(repr(form))


HANDLERS = [send, reply, mark_read, set_group, decide, unlock, issue_token, revoke_token]
