"""`join --hub`, and its undoing."""

import os
import sys
from pathlib import Path

import agentpost
from agentpost.system import is_terminal
from agentpost_cli.frame import Call
from agentpost_cli.output import note


def join(call: Call, url: str, folder: Path) -> str:
    """Return the agent's name."""
    options = call.options
    profile = agentpost.join_hub(
        url, _token(url), options.label, folder=folder, plain_http=options.plain_http
    )
    if os.environ.get("AGENTPOST_ROOT", "").rstrip("/") not in ("", url.rstrip("/")):
        note("warning: AGENTPOST_ROOT names another office, and comes before this join. Unset it.")
    return profile.name


def leave(call: Call, folder: Path) -> bool:
    """Say whether the folder had joined a hub."""
    if url := agentpost.leave_hub(folder):
        call.show({"hub": url}, [("LEFT", url)])
    return url is not None


def _token(url: str) -> str | None:
    """None keeps the token of the working folder's join. A token is shown once, and may be lost."""
    if token := os.environ.get("AGENTPOST_HUB_TOKEN"):
        return token
    import getpass

    has_joined = not os.environ.get("AGENTPOST_ROOT") and agentpost.hub_url() == url.rstrip("/")
    prompt = "Token (Enter keeps this folder's): " if has_joined else "Token: "
    try:
        token = getpass.getpass(prompt) if is_terminal(0) else sys.stdin.readline()
    except EOFError:
        token = ""
    if not (token.strip() or has_joined):
        raise agentpost.TokenRequired(
            "Set AGENTPOST_HUB_TOKEN, or type the token. The hub's owner issues one."
        )
    return token.strip() or None
