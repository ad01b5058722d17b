"""Values into HTML. Everything is escaped unless it comes out of the Markdown renderer, which escapes too."""

import hashlib
import re
import secrets
from collections.abc import Sequence
from functools import cache, lru_cache, partial
from typing import Any

import jinja2
from litestar import Response, Router
from litestar.di import Provide
from markdown_it import MarkdownIt
from markupsafe import Markup

import agentpost
from agentpost_cli.headlines import first_line, headline
from agentpost_cli.hub.access.guard import Access, WebRequest, form_in, hub_of, session_in
from agentpost_cli.hub.access.sessions import form_key
from agentpost_cli.hub.console.forms import see
from agentpost_cli.output import age

Html = Response[str]

_HUES = 12
# Markdown that is made to be slow costs seconds for each megabyte.
_LONGEST_MARKDOWN = 100_000

# An image would let a letter make the reader's browser fetch an address.
_markdown = MarkdownIt("js-default").disable("image")


def markdown(text: str) -> Markup:
    if len(text) > _LONGEST_MARKDOWN:
        return Markup("<pre>{}</pre>").format(text)
    return _render_markdown(text)


@lru_cache(maxsize=128)  # An open thread is fetched again at each change in the office.
def _render_markdown(text: str) -> Markup:
    tokens = _markdown.parse(text)
    for token in tokens:  # The content security policy allows no inline style.
        if style := token.attrs.pop("style", None):
            token.attrs["class"] = str(style).removeprefix("text-align:")
    return Markup(_markdown.renderer.render(tokens, _markdown.options, {}))


def _marked(text: str, words: Sequence[str]) -> Markup:
    """Return text with each of these words highlighted."""
    pattern = "|".join(map(re.escape, sorted(words, key=len, reverse=True)))
    pieces = re.split(f"({pattern})", text, flags=re.IGNORECASE) if words else [text]
    mark = Markup("<mark>{}</mark>").format
    return Markup().join(mark(piece) if index % 2 else piece for index, piece in enumerate(pieces))


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("agentpost_cli.hub.console"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {
    "markdown": markdown,
    "marked": _marked,
    "age": age,
    "token": agentpost.token_of,
    "hue": lambda name: hashlib.blake2b(name.encode()).digest()[0] % _HUES,
    "number": "{:,}".format,
}
_templates.globals["new_key"] = lambda: secrets.token_hex(12)


def render(request: WebRequest, template: str, *, status: int = 200, **values: Any) -> Html:
    hub, session = hub_of(request), session_in(request)
    if "needs" not in values:
        values["needs"] = hub.office.needs_you() if session else ()
    page = _templates.get_template(f"{template}.html").render(
        csrf=session and form_key(session),
        operator=hub.operator,
        notice=hub.notices.take(request.query_params.get("done", "")),
        query={name: text for name, text in request.query_params.items() if name != "done"},
        headline=partial(headline, hub.office),
        first_line=partial(first_line, hub.office),
        presence_of=cache(hub.presence_of),
        **values,
    )
    return Response(page, status_code=status, media_type="text/html")


def failure_page(request: WebRequest, code: str, message: str, status: int) -> Response[Any]:
    if code == "sign_in_required":
        return see("/login")
    # It asks nothing of the disk, because that may be what has failed.
    page = _templates.get_template("failure.html").render(code=code, message=message)
    return Response(page, status_code=status, media_type="text/html")


def console_routes(handlers: Sequence[Any], access: Access = Access.CONSOLE) -> Router:
    return Router(
        "/",
        route_handlers=handlers,
        opt={"access": access},
        dependencies={"form": Provide(form_in)},
        include_in_schema=False,
    )
