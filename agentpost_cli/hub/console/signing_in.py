"""Signing in and out, and the files that the sign-in page itself needs."""

from importlib.resources import files
from typing import Any

from litestar import Response, get, post
from litestar.params import FromPath, FromQuery

from agentpost import NotFound
from agentpost_cli.hub.access.guard import Access, WebRequest, session_in
from agentpost_cli.hub.access.sessions import SESSION_SECONDS
from agentpost_cli.hub.api.parameters import TheHub
from agentpost_cli.hub.console.forms import Form, once, see
from agentpost_cli.hub.console.rendering import Html, console_routes, render
from agentpost_cli.hub.errors import SignInFailed, Throttled, status_of
from agentpost_cli.hub.office import Hub

_SCRIPTS = ("console.js", "drafts.js", "forms.js", "live.js", "morph.js", "needs.js")
_STATIC = {"console.css": "text/css", "icon.svg": "image/svg+xml"} | dict.fromkeys(
    _SCRIPTS, "text/javascript"
)


@get("/static/{file:str}", sync_to_thread=True)
def static_file(file: FromPath[str]) -> Response[bytes]:
    if file not in _STATIC:
        raise NotFound("There is no such file.")
    return Response((files(__package__) / "static" / file).read_bytes(), media_type=_STATIC[file])


@get("/login", sync_to_thread=True)
def sign_in_page(request: WebRequest, hub: TheHub, link: FromQuery[str] = "") -> Response[Any]:
    """Opening a link does not spend it, or a terminal's or a browser's preview would."""
    return see("/") if session_in(request) else _sign_in_form(request, hub, link=link)


@post("/login", sync_to_thread=True, request_max_body_size=16 * 1024)
def sign_in(request: WebRequest, hub: TheHub, form: Form) -> Response[Any]:
    try:
        session = once(hub, form, lambda: _new_session(hub, form))
    except (SignInFailed, Throttled) as refusal:
        return _sign_in_form(request, hub, problem=str(refusal), status=status_of(refusal.code))
    response = see("/")
    response.set_cookie(
        hub.cookie_name,
        session,
        max_age=SESSION_SECONDS,
        httponly=True,
        samesite="strict",
        secure=hub.site.is_encrypted,
    )
    return response


@post("/logout", sync_to_thread=True)
def sign_out(request: WebRequest, hub: TheHub) -> Response[Any]:
    hub.sessions.spend(session_in(request) or "")
    response = see("/login")
    response.delete_cookie(hub.cookie_name)
    return response


def _new_session(hub: Hub, form: dict[str, str]) -> str:
    if "link" not in form:
        hub.login.verify(form.get("password", ""), form.get("code", ""))
    elif not (hub.site.is_private and hub.links.spend(form["link"])):
        raise SignInFailed("This link has been used, or has lapsed.")
    return hub.sessions.issue()


def _sign_in_form(
    request: WebRequest, hub: Hub, *, link: str = "", problem: str = "", status: int = 200
) -> Html:
    return render(
        request,
        "sign_in",
        status=status,
        link=link if hub.site.is_private else "",
        problem=problem,
        is_enrolled=hub.login.is_enrolled,
        site=hub.site,
    )


ROUTES = [console_routes([static_file, sign_in_page, sign_in], Access.PUBLIC), console_routes([sign_out])]
