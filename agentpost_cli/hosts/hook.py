"""Runs one hook. Whatever goes wrong, it ends promptly, with exit code 0, and the host carries on."""

import gc
import json
import os
import sys
from contextlib import suppress

from . import NAMES, load
from .quiet import needs_no_answer
from .time_limit import ends_within

TYPE_CHECKING = False  # A quiet hook has no time to import `typing`.
if TYPE_CHECKING:
    from .host import Payload, Reply, Root

RESIDENT_ROLES = ("monitor", "watcher")

_USAGE = f"""usage: agentpost hook {"|".join(NAMES)} [EVENT]

Hosts call this, with the event as JSON on standard input. EVENT names it where the JSON has no
`hook_event_name`: Antigravity's are PreInvocation and Stop. `agentpost install HOST` sets that up."""

_INPUT_SECONDS = 5.0
"""A busy host can be seconds late with its event, and a dropped one would let an edit past a lock."""
_MAX_INPUT_BYTES = 64 * 1024 * 1024
_LAST_RESORT_SECONDS = 8


def hook(_: str, root: "Root", arguments: list[str]) -> int:
    name, event, *_rest = *arguments, "", ""
    if name not in NAMES:
        print(_USAGE, file=sys.stdout if name in ("-h", "--help") else sys.stderr)
        return 0
    if event in RESIDENT_ROLES:
        from agentpost_cli.pinned_source import pin_source

        pin_source()
        gc.enable()  # The command line switches it off for commands that end at once.
        load(name).watch(event, root)
        return 0
    try:
        payload = _read_payload()
        if "hook_event_name" in payload or not event:
            event = payload["hook_event_name"]
        if needs_no_answer(name, event, payload, root):
            return 0
        reply = _ask_adapter(name, event, payload, root)
    except Exception as error:
        print(f"agentpost hook {name}: {_describe(error)}", file=sys.stderr)
        reply = load(name).silence(event)
    return _send(reply)


def _describe(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"Standard input must hold the event as JSON: {error}"
    if isinstance(error, KeyError):
        return f"The event has no {error}. See `agentpost hook --help`."
    return f"{type(error).__name__}: {error}"


def _ask_adapter(name: str, event: str, payload: "Payload", root: "Root") -> "Reply":
    """A frozen process may hold a lock that we need, and Codex would wait ten minutes for us."""
    replies: list[Reply] = []
    if not ends_within(_LAST_RESORT_SECONDS, lambda: replies.append(load(name).hook(event, payload, root))):
        raise RuntimeError("The office does not answer.")
    return replies[0]


def _read_payload() -> "Payload":
    """Read one JSON object, without waiting for a host that leaves the pipe open."""
    data = bytearray()
    whole: list[Payload] = []

    def read() -> None:
        while not whole and len(data) < _MAX_INPUT_BYTES and (chunk := os.read(0, 1 << 20)):
            data.extend(chunk)
            if chunk.rstrip().endswith(b"}"):
                with suppress(ValueError):  # That brace closed something inside.
                    whole.append(json.loads(data))

    ends_within(_INPUT_SECONDS, read)
    return dict(whole[0] if whole else json.loads(bytes(data)))


def _send(reply: "Reply") -> int:
    if reply.output is not None:
        print(json.dumps(reply.output))
    if reply.alarm:
        print(reply.alarm, file=sys.stderr)
    return 2 if reply.alarm else 0
