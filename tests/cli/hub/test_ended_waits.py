"""A wait that is cancelled, or loses its token, leaves its answer unread."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.cli.hub.rig import ids_in
from tests.cli.hub.test_waits import answer, is_waiting, waiting  # noqa: F401


def cancel(client, request_id, version="2025-06-18"):
    notification = {
        "jsonrpc": "2.0",
        "method": "notifications/cancelled",
        "params": {"requestId": request_id},
    }
    headers = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": version}
    assert client.post("/mcp", json=notification, headers=headers).status_code == 202


@pytest.fixture
def mcp_wait(hub, ann, bob, eventually):
    question = ann.write(bob, kind="question")
    call = {"name": "wait_for_mail", "arguments": {"question_id": question, "timeout": 10}}
    request = {"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": call}
    with ThreadPoolExecutor() as pool:
        headers = {"Accept": "application/json, text/event-stream"}
        response = pool.submit(ann.post, "/mcp", json=request, headers=headers)
        eventually(lambda: is_waiting(hub, ann))
        yield question, response


@pytest.mark.parametrize("version", ["2025-06-18", "2026-07-28"])
def test_a_cancelled_call_claims_nothing(ann, bob, mcp_wait, version):
    question, response = mcp_wait
    cancel(ann, 7, version)
    sent = answer(bob, question)
    assert "interrupted" in response.result().text
    assert ids_in(ann.ok("GET", "/inbox")) == [sent]


def test_only_its_own_token_and_id_cancel_a_call(hub, ann, bob, mcp_wait):
    question, response = mcp_wait
    cancel(ann, 8)
    cancel(ann, [7])
    cancel(bob, 7)
    cancel(hub.client_of(ann.name), 7)
    answer(bob, question)
    assert "The answer." in response.result().text


def test_a_token_revoked_just_before_the_answer_claims_nothing(hub, ann, bob, waiting):  # noqa: F811
    question = ann.write(bob, kind="question")
    with waiting(hub, ann, question) as connection:
        hub.tokens.revoke(ann.grant.id)
        sent = answer(bob, question)
        assert b"invalid_token" in connection.getresponse().read()
    assert ids_in(hub.client_of(ann.name).ok("GET", "/inbox")) == [sent]
