"""The console's pages stay small, whatever the office holds."""

import re
from datetime import timedelta

from litestar.testing import TestClient

from agentpost import AgentChannel, token_of
from agentpost_cli.hub.app import build_routes
from agentpost_cli.hub.console import overview
from tests.cli.hub.rig import unserved_hub


def test_a_heavy_thread_is_shown_a_few_turns_at_a_time_and_later_reaches_its_end(hub, ann, bob):
    body, console = "x" * 200_000, hub.console()
    sent = [ann.write(bob, body)]
    for _ in range(5):
        sent.append(ann.ok("POST", "/outbox", {"inReplyTo": sent[0], "body": body})["message_id"])
    address, seen = f"/console/letters/{token_of(sent[0])}", []
    for number in range(1, 7):
        page = console.get(address, params={"page": number}).text
        seen += re.findall(r'class="card letter" id="(\w+)"', page)
        assert (len(seen), f'href="?page={number + 1}">Later' in page) == (number, number < 6)
    assert seen == list(map(token_of, sent))


def test_the_overview_names_fifty_old_backlogs_and_counts_the_rest(root, directory, monkeypatch):
    monkeypatch.setattr(overview, "_OLD_BACKLOG", timedelta(minutes=-1))
    names = [directory.register(f"away-{number}").name for number in range(52)]
    AgentChannel("alice", root=root).message(names, "Hello.")
    hub = unserved_hub(root)
    with TestClient(build_routes(hub), cookies={hub.cookie_name: hub.sessions.issue()}) as console:
        page = console.get("/").text
    assert page.count("has 1 unread letter") == 50
    assert "And 2 more agents with old backlog" in page
