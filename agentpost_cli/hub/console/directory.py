"""Agents, their groups, and who talks to whom."""

from urllib.parse import urlencode

from litestar import get, post
from litestar.params import FromQuery
from litestar.response import Redirect

from agentpost import InvalidInput
from agentpost.inputs import fold, is_remote
from agentpost_cli.hub.access.guard import WebRequest
from agentpost_cli.hub.api.parameters import Name, TheHub
from agentpost_cli.hub.console import graph
from agentpost_cli.hub.console.forms import Form, go_back, see, see_with_notice
from agentpost_cli.hub.console.mail import View, mail_of
from agentpost_cli.hub.console.paging import PageNumber
from agentpost_cli.hub.console.rendering import Html, render
from agentpost_cli.hub.office import Hub

_LETTERS_IN_GRAPH = 500


@get("/console/agents", sync_to_thread=True)
def directory(request: WebRequest, hub: TheHub, q: FromQuery[str] = "") -> Html:
    colleagues = [each for each in hub.directory.find(q, include_offline=True) if each.name != hub.operator]
    return render(request, "directory", q=q, colleagues=colleagues, groups=hub.directory.groups())


@get("/console/agents/{name:str}", sync_to_thread=True)
def agent(request: WebRequest, hub: TheHub, name: Name, view: View = "threads", page: PageNumber = 1) -> Html:
    if hub.presence_of(name) is None and (is_remote(name) or hub.directory.removed_at(name)):
        return render(request, "former_agent", name=name)
    colleague = hub.colleague(name)
    mail = None if is_remote(colleague.name) else mail_of(hub.client(name), view, page)
    return render(request, "agent", colleague=colleague, mail=mail)


@get("/console/groups", sync_to_thread=True)
def group(request: WebRequest, hub: TheHub, name: FromQuery[str]) -> Html:
    name, members = _group(hub, name)
    return render(request, "group", name=name, members=members)


@post("/console/groups", sync_to_thread=True)
def set_group(request: WebRequest, hub: TheHub, form: Form) -> Redirect:
    """A name alone opens the group, and changes nothing."""
    name, members = _group(hub, form.get("group", ""))
    address = f"/console/groups?{urlencode({'name': name})}"
    wanted = tuple(filter(None, map(str.strip, form.get("members", "").split(","))))
    if not wanted:
        if "seen" in form:
            raise InvalidInput(f"@{name} needs at least one member. To be rid of it, choose Delete group.")
        return see(address)
    if list(map(fold, wanted)) != list(map(fold, members)):
        _require_seen(form, name, members)
    warning = hub.directory.takeover_warning(name)
    saved = hub.directory.set_group(name, wanted)
    return go_back(request, f"Saved @{name}: {', '.join(saved)}. {warning}".strip(), address)


@post("/console/groups/delete", sync_to_thread=True)
def delete_group(request: WebRequest, hub: TheHub, form: Form) -> Redirect:
    name, members = _group(hub, form.get("group", ""))
    if members:
        _require_seen(form, name, members)
        hub.directory.set_group(name, ())
    return see_with_notice(request, "/console/agents", f"Deleted the group @{name}.")


@get("/console/graph", sync_to_thread=True)
def who_talks(request: WebRequest, hub: TheHub) -> Html:
    recent = hub.office.overview(recent=_LETTERS_IN_GRAPH, questions=0).recent
    return render(
        request, "graph", graph=graph.draw(recent), letters=len(recent), size=(graph.WIDTH, graph.HEIGHT)
    )


def _group(hub: Hub, typed: str) -> tuple[str, tuple[str, ...]]:
    """Return a group's own spelling of its name, and its members. A new group has none."""
    name = typed.strip().removeprefix("@")
    known = (each for each in hub.directory.groups().items() if fold(each[0]) == fold(name))
    return next(known, (name, ()))


def _require_seen(form: dict[str, str], name: str, members: tuple[str, ...]) -> None:
    if members and form.get("seen") != ",".join(members):
        raise InvalidInput(
            f"@{name} now has the members {', '.join(members)}, which this form did not show. "
            "Nothing changed. Look at the group, and try again."
        )


HANDLERS = [directory, agent, group, set_group, delete_group, who_talks]
