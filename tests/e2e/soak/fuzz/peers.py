"""The parsers of what other programs send: a hub and its clients, other relays, hosts and their plugins."""

import asyncio
import json
import os
import threading
import zlib
from contextlib import suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from unittest import mock

from agentpost import AgentChannel, AgentPostError, Caller, Directory, Mailbox, OfficeBoard, PostOffice
from agentpost._calls.rights import Rights
from agentpost._relay import wire
from agentpost._remote.values import PROTOCOL, encode
from agentpost.calls import CallServer
from agentpost.hosting import HostSession
from agentpost.relay import Relay
from agentpost_cli.hosts import load
from agentpost_cli.hosts.bridge.conversations import Conversations
from agentpost_cli.hosts.bridge.requests import checked
from tests.e2e.soak.fuzz.changed_json import changed, changed_text
from tests.e2e.soak.fuzz.offices import fresh_office

_CHECKOUT = {"folder": "/shop", "repository": "example.org/shop", "clone": "local:1", "worktree": "tree"}
_PLACE = {"path": "/shop/src", "relative_path": "src", "checkout": _CHECKOUT}
_SCANNER = {"position": [0, ""], "waiting": {"A1": "idle"}, "replies": ["A1"], "swept": 1}
_RECORD = {"id": "one", "process": 1, "is_open": True, "prompted": 1.0, "worked": 1.0, "scanner": _SCANNER}
_SENT = {"machine": "far", "now": 1.0, "record": _RECORD}
_UPLOAD = {"upload": "0" * 32, "name": "a.txt", "source": "/a.txt", "sha256": ""}
_CALLS = [
    {"protocol": PROTOCOL, "id": "1", "agent": "bob", "object": owner, "method": method, "with": given} | more
    for owner, method, given, more in (
        (
            "AgentChannel",
            "message",
            {"address": "alice", "data": [1], "delay": 1, "key": "k"},
            {"handling": []},
        ),
        ("AgentChannel", "question", {"address": ["alice"], "body": "?", "attachments": [_UPLOAD]}, {}),
        ("AgentChannel", "ask", {"address": "alice", "body": "?", "timeout": 0, "quorum": 1}, {}),
        ("AgentChannel", "ask_many", {"address": "alice", "jobs": ["One", {"n": 2}], "metadata": {}}, {}),
        ("Mailbox", "list", {"state": "read", "since": "start", "limit": 5}, {"traceparent": ""}),
        ("Mailbox", "claim_next", {"key": "k"}, {"standby_of": None, "callbacks": []}),
        ("Directory", "register", {"name": "bob", "roles": ["review"], "interrupts_per_hour": 1}, {}),
        ("TaskBoard", "lock", {"paths": ["src"]}, {"folder": {"checkout": _CHECKOUT, "places": [_PLACE]}}),
        ("TaskBoard", "open", {"title": "Work", "assignee": "alice", "after": [], "reviewer": "bob"}, {}),
        ("AgentRuntime", "start", {"shared": True, "adapter": "hub", "attempts": 1, "on_mail": False}, {}),
        ("HostSession", "end_turn", {"host": "claude", "sent": _SENT}, {}),
    )
]


def hub_call(data):
    """Any other exception would be a fault in the hub's log, and no message for its client."""

    async def call(root):
        server = CallServer(root, lambda name: Caller(authenticated=True))
        answering = asyncio.create_task(
            server.answer(changed(_CALLS, data), Rights("k", ("bob",)), lambda frame: answering.cancel())
        )
        asyncio.get_running_loop().call_later(0.2, answering.cancel)
        with suppress(AgentPostError, asyncio.CancelledError):
            json.dumps(await answering)

    with fresh_office() as root:
        asyncio.run(call(root))
        _use(root)


@cache
def _hub_frames():
    with fresh_office() as root:
        bob = Mailbox("bob", root=root)
        values = (bob.list(), bob.brief(), PostOffice(root).needs_you(), OfficeBoard(root).tasks())
    return [
        *({"result": encode(each)} for each in values),
        {"error": {"code": "not_found", "message": "No."}},
    ]


def hub_response(data):
    """A client gets its result or one of our errors, whatever a server on its URL replies."""
    body = changed_text(_hub_frames(), data) + b'\n{"result": null}\n'

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: application/x-ndjson\r\n\r\n" + body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        with suppress(AgentPostError):
            PostOffice(f"http://127.0.0.1:{server.server_port}", token="apt_x").log()


@cache
def _from_afar():
    Directory(root := Path("far").absolute()).register("zoe")
    Path("a.txt").write_text("text")
    with Relay("there", root=root) as there, fresh_office() as near, Relay("here", root=near) as here:
        for relay in (here, there):
            relay.connected("the test")
        for topic, bulletin in here.bulletins().items():
            there.hear("here", topic, bulletin, is_fresh=True)
        zoe = AgentChannel("zoe", root=root)
        token = zoe.message("bob@here", data=[1], attachments="a.txt", delay="1d").token
        zoe.question("bob@here", "Why?")
        parcels = [parcel for _, parcel in there.outgoing()]
        bulletins = {topic: json.loads(zlib.decompress(each)) for topic, each in there.bulletins().items()}
    parcels += wire.pack(
        [
            wire.Chunk(token, 0, 0, "dGV4dA==", True),
            wire.Fetch(token, 0, 0),
            wire.Confirmation(token, holders=("zoe",), run="1"),
            wire.Audit({token: "bob"}),
            wire.AuditResult("1", (token,), (token,)),
            wire.Recall("bob", {token: 1}),
            wire.Inquiry((token,), 1),
            wire.Clearance((token,), 1),
        ]
    )
    lines = [json.loads(line) for parcel in parcels for line in parcel.splitlines()]
    lines.append(
        ["report", {"token": token, "name": "zoe", "event": "claimed", "time": "2026-01-02T03:04:05Z"}]
    )
    lines.append(["ring", {"token": token, "name": "bob", "notify": "idle"}])
    return bulletins, lines


def relay_traffic(data):
    """A relay drops what it cannot use, and raises nothing. One bulletin or one line is changed."""
    bulletins, lines = _from_afar()
    sent = [*bulletins.values(), *lines]
    texts, chosen = [json.dumps(each).encode() for each in sent], zlib.crc32(data) % len(sent)
    texts[chosen] = changed_text([sent[chosen]], data)
    with fresh_office() as root:
        with Relay("here", root=root) as relay:
            relay.connected("the test")
            for topic, text in zip(bulletins, texts, strict=False):
                relay.hear("there", topic, zlib.compress(text), is_fresh=True)
            relay.receive("there", b"\n".join([*texts[len(bulletins) :], data]))
            relay.beat()
            list(relay.outgoing())
        _use(root)


def _hook_events(folder):
    tool = {"file_path": "/src/a.py", "command": "git stash", "path": "/src/a.py", "dir_path": "."}
    common = {
        "session_id": "one",
        "sessionId": "one",
        "conversationId": "one",
        "cwd": folder,
        "prompt": "Go.",
    }
    more = {"source": "startup", "workspacePaths": [folder], "tool_name": "Edit", "toolName": "edit"}
    return common | more | {"tool_input": tool, "toolArgs": tool}


_HOOKS = [
    (host, event)
    for host, events in {
        "claude": "SessionStart UserPromptSubmit PreToolUse PostToolUse Stop SessionEnd",
        "codex": "SessionStart UserPromptSubmit PreToolUse Stop",
        "gemini": "SessionStart BeforeAgent BeforeTool AfterAgent",
        "copilot": "userPromptSubmitted preToolUse agentStop",
        "antigravity": "PreInvocation Stop",
    }.items()
    for event in events.split()
]


def hook_event(data):
    """The hook's program survives any exception. An event must not harm the office for the next hook."""
    host, event = _HOOKS[zlib.crc32(data) % len(_HOOKS)]
    payload = json.loads(changed_text([_hook_events(os.getcwd())], data))
    with fresh_office() as root:
        Directory(root).join_folder("bob")
        with mock.patch("os.posix_spawn"), suppress(Exception):  # No watcher is started.
            load(host).hook(event, payload, str(root))
        _use(root, host)
        Directory(root).leave_folder("bob")


def bridge_request(data):
    fields = {"session": "one", "folder": os.getcwd(), "process": 1, "subagent": False, "open": True}
    tools = [{"command": "git stash"}, {"path": "/src/a.py"}, {"patch": "*** Add File: /src/a.py"}]
    events = [
        {"event": each} for each in ("prompt", "step", "ending", "dialog", "stop", "compacted", "close")
    ]
    request = changed([fields | {"event": "tool"} | each for each in (*tools, *events)], data)
    with fresh_office() as root:
        Directory(root).join_folder("bob")
        with suppress(AgentPostError):
            if isinstance(request, dict):
                Conversations("pi", str(root)).answer(checked(request))
        _use(root, "pi")
        Directory(root).leave_folder("bob")


def _use(root, host="claude"):
    """Whatever was taken in, the office can still be read."""
    for session in HostSession.all_open(host, root=root):
        session.continue_turn()
    for name in ("alice", "bob"):
        Mailbox(name, root=root).brief()
    PostOffice(root).needs_you()
