"""What all the console's forms share. The guard has checked the session and the form's key."""

from collections.abc import Callable
from urllib.parse import parse_qsl, urlencode, urlsplit

from litestar.di import NamedDependency
from litestar.response import Redirect

from agentpost_cli.hub.access.guard import WebRequest, hub_of
from agentpost_cli.hub.access.vault import digest
from agentpost_cli.hub.office import Hub

Form = NamedDependency[dict[str, str]]


def key_of(form: dict[str, str]) -> str:
    """A form that is submitted twice has one key. With any field changed, it has a new one."""
    return digest(repr(form))


def once(hub: Hub, form: dict[str, str], make: Callable[[], str]) -> str:
    """Give a second click on a form the secret that the first one made."""
    return hub.results.once(key_of(form), make) if "key" in form else make()


def see(path: str) -> Redirect:
    return Redirect(path, status_code=303)


def see_with_notice(request: WebRequest, address: str, notice: str) -> Redirect:
    """The address holds only a key to the notice, so no link can put words on a page."""
    parts = urlsplit(address)
    query = dict(parse_qsl(parts.query)) | {"done": hub_of(request).notices.put(notice)}
    return see(parts._replace(query=urlencode(query)).geturl())


def go_back(request: WebRequest, notice: str, otherwise: str) -> Redirect:
    """Return to the page that the form was on."""
    came_from = urlsplit(request.headers.get("referer", ""))
    is_ours = came_from.path == "/" or came_from.path.startswith("/console/")
    return see_with_notice(request, f"{came_from.path}?{came_from.query}" if is_ours else otherwise, notice)
