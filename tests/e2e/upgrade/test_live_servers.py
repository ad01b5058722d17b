"""An upgrade under a running hub and a running MCP server."""

import json
import re
import subprocess

import httpx

from tests.e2e.upgrade.support import ADVICE, bodies, send, soon


def connect(start, release, token):
    hub = start(release, "serve", "--port", "0", "--json")
    url = soon(lambda: re.search(r'"url": ?"(http://127\.0\.0\.1:\d+)', hub.log.read_text()))[1]
    return httpx.Client(base_url=url, headers={"Authorization": f"Bearer {token}"}, trust_env=False)


def test_a_hub_refuses_with_advice_and_its_successor_takes_the_same_token_and_key(upgrade, start):
    token = upgrade.before.run("hub-token", "alice").stdout.strip()
    first, second = ({"to": "bob", "body": word, "key": word} for word in ("first", "second"))
    with connect(start, upgrade.before, token) as hub:
        hub.post("/agents/alice/outbox", json=first).raise_for_status()
        upgrade.happen()
        upgrade.after.run("send", "bob", "alice", "later")
        for refused in hub.post("/agents/alice/outbox", json=second), hub.post("/agents/alice/inbox/claim"):
            assert refused.status_code == 503 and re.search(ADVICE, refused.json()["error"]["message"])
    with connect(start, upgrade.after, token) as hub:
        for letter in first, second:
            hub.post("/agents/alice/outbox", json=letter).raise_for_status()
    assert (bodies(upgrade.after, "bob"), bodies(upgrade.after, "alice")) == (["first", "second"], ["later"])


def test_an_mcp_server_refuses_with_advice(upgrade, start):
    server = start(upgrade.before, "mcp", "--agent", "bob", stdin=subprocess.PIPE)

    def tell(method, **fields):
        server.process.stdin.write(
            json.dumps({"jsonrpc": "2.0", "method": method, **fields}).encode() + b"\n"
        )
        server.process.stdin.flush()

    def ask(method, number, **parameters):
        tell(method, id=number, params=parameters)
        return soon(lambda: re.search(rf'.*"id": ?"{number}".*\n', server.log.read_text()))[0]

    def call(tool, **arguments):
        return ask("tools/call", tool, name=tool, arguments=arguments)

    client = {"name": "test", "version": "1"}
    ask("initialize", "hello", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
    tell("notifications/initialized")
    assert "error" not in call("unread_count")
    upgrade.happen()
    send(upgrade.after, "bob", "later")

    assert re.search(ADVICE, call("claim_message"))
    assert re.search(ADVICE, call("send_message", to="alice", body="Hello."))
    assert re.search(ADVICE, call("open_task", title="Build it"))
    assert (bodies(upgrade.after, "bob"), bodies(upgrade.after, "alice")) == (["later"], [])
    server.process.stdin.close()
