"""Which hub a URL names, and which token may go to it."""

import ipaddress
import os
from typing import NamedTuple
from urllib.parse import urlsplit

from agentpost._core.errors import InvalidInput, InvalidToken, TokenRequired
from agentpost._store.joined_hubs import JoinedHub, all_joins, hub_url, joined_hub

_USUAL_PORTS = {"http": 80, "https": 443}


class HubAddress(NamedTuple):
    scheme: str
    host: str
    port: int

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}" + ("" if self.port == _USUAL_PORTS[self.scheme] else f":{self.port}")


def parse_address(url: str) -> HubAddress:
    try:
        parts = urlsplit(url.strip())
        has_more = parts.path.strip("/") or parts.query or parts.fragment or "@" in parts.netloc
        usual_port = _USUAL_PORTS[parts.scheme]
        if (host := parts.hostname) and not has_more and host.isprintable() and " " not in host:
            return HubAddress(parts.scheme, host, parts.port or usual_port)
    except (ValueError, KeyError):
        pass
    # The URL is not shown, because it may hold a password.
    raise InvalidInput(
        "A hub's URL is https:// or http://, a host and perhaps a port number. It has no path and no "
        "password. Write it like https://post.example.org."
    )


def token_for(address: HubAddress, token: str | None, *, plain_http: bool = False) -> str:
    """Return the token that is meant for this hub, if the way to the hub is safe for it."""
    joined = _join_for(address)
    is_allowed = plain_http or (joined and joined.plain_http) or os.environ.get("AGENTPOST_PLAIN_HTTP") == "1"
    is_allowed = is_allowed or any(
        each.plain_http and (each.url, each.token) == (str(address), token) for each in all_joins()
    )
    if address.scheme == "http" and not (is_allowed or _is_loopback(address.host)):
        raise InvalidInput(
            f"{address} is plain HTTP, which shows the token to the network. Use https. On a network that "
            "you trust, set AGENTPOST_PLAIN_HTTP=1, or join with --plain-http."
        )
    named = os.environ.get("AGENTPOST_ROOT") and hub_url()
    variable = os.environ.get("AGENTPOST_HUB_TOKEN")
    if token is None and named and parse_address(named) == address:
        token = variable or (joined.token if joined else None)
    elif token is None and joined:
        token = joined.token
    elif token is None and variable and not named and _may_go_to(address, variable):
        token = variable
    if not token:
        raise TokenRequired(
            f"There is no token for {address}. Set AGENTPOST_HUB_TOKEN, which goes only to the hub in "
            "AGENTPOST_ROOT if that names one, or run `agentpost join --hub URL`."
        )
    token = _trimmed(token) if isinstance(token, str) else ""
    if not (token and token.isascii() and token.isprintable()):
        raise InvalidToken("The token is not one line of ASCII text. Copy it again.")
    return token


def _join_for(address: HubAddress) -> JoinedHub | None:
    """A launcher or a worker names the hub and the agent, so its program keeps their join after a `cd`."""
    here = joined_hub()
    here = here if here and here.url == str(address) else None
    agent = os.environ.get("AGENTPOST_AGENT")
    if not (agent and os.environ.get("AGENTPOST_ROOT")) or (here and here.agent == agent):
        return here
    return next((each for each in all_joins() if (each.url, each.agent) == (str(address), agent)), here)


def _may_go_to(address: HubAddress, token: str) -> bool:
    """The variable often outlasts the join that it was set for, and then belongs to that hub."""
    hubs = {each.url for each in all_joins() if each.token == _trimmed(token)}
    return not hubs or str(address) in hubs


def _trimmed(token: str) -> str:
    return token.strip().removeprefix("\ufeff")


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
