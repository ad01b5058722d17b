"""Letting remote agents in: their tokens, and the page that they start from."""

from litestar import get, post
from litestar.params import FromPath
from litestar.response import Redirect

from agentpost import InvalidInput
from agentpost_cli.hub.access.guard import WebRequest, origin_of
from agentpost_cli.hub.access.tokens import Role
from agentpost_cli.hub.api.parameters import TheHub
from agentpost_cli.hub.api.public import onboarding
from agentpost_cli.hub.console.forms import Form, once, see_with_notice
from agentpost_cli.hub.console.rendering import Html, render
from agentpost_cli.hub.office import Hub


@get("/console/tokens", sync_to_thread=True)
def tokens(request: WebRequest, hub: TheHub) -> Html:
    return _tokens_page(request, hub)


@post("/console/tokens", sync_to_thread=True)
def issue_token(request: WebRequest, hub: TheHub, form: Form) -> Html:
    if form.get("role") not in list(Role):
        raise InvalidInput("Choose what the token is for.")
    role = Role(form["role"])
    names = [form.get("agents", "")] if role is Role.AGENT else []
    token = once(hub, form, lambda: hub.tokens.issue(role, names, form.get("label", ""))[1])
    return _tokens_page(request, hub, token)


@post("/console/tokens/{grant_id:str}/revoke", sync_to_thread=True)
def revoke_token(request: WebRequest, hub: TheHub, grant_id: FromPath[str]) -> Redirect:
    grant = hub.tokens.revoke(grant_id)
    return see_with_notice(request, "/console/tokens", f"Revoked the token “{grant.label or grant.id}”.")


@get("/console/onboarding", sync_to_thread=True)
def onboarding_page(request: WebRequest) -> Html:
    return render(request, "onboarding", page=onboarding(request), origin=origin_of(request))


def _tokens_page(request: WebRequest, hub: Hub, new_token: str | None = None) -> Html:
    names = [each.name for each in hub.directory.profiles()]
    return render(request, "tokens", grants=hub.tokens.grants(), names=names, new_token=new_token)


HANDLERS = [tokens, issue_token, revoke_token, onboarding_page]
