"""`join --hub`, and its undoing."""

import os
import sys
from pathlib import Path

import agentpost
from agentpost_cli.frame import Call
from agentpost_cli.output import note


def join(call: Call, url: str, folder: Path) -> str:
    """Return the agent's name."""
    options = call.options
    profile = agentpost.join_hub(url, _token(), options.label, folder=folder, plain_http=options.plain_http)
    if os.environ.get("AGENTPOST_ROOT", "").rstrip("/") not in ("", url.rstrip("/")):
        note("warning: AGENTPOST_ROOT names another office, and comes before this join. Unset it.")
    return profile.name


def leave(call: Call, folder: Path) -> bool:
    """Say whether the folder had joined a hub."""
    if url := agentpost.leave_hub(folder):
        call.show({"hub": url}, [("LEFT", url)])
    return url is not None


def _token() -> str:
    if token := os.environ.get("AGENTPOST_HUB_TOKEN"):
        return token
    import getpass

    try:
        token = getpass.getpass("Token: ") if sys.stdin.isatty() else sys.stdin.readline()
    except EOFError:
        token = ""
    if not token.strip():
        raise agentpost.TokenRequired(
            "Set AGENTPOST_HUB_TOKEN, or type the token. The hub's owner issues one."
        )
    return token
