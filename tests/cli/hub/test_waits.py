"""A wait, over the API or MCP, ends with its caller, its token and the hub."""

import http.client
import json
import signal
from contextlib import closing, contextmanager

import pytest

from agentpost import token_of
from tests.cli.hub.rig import RunningHub, ids_in


@pytest.fixture(params=["api", "mcp"])
def waiting(request, eventually):
    @contextmanager
    def wait(hub, asker, question):
        path, body = f"/letters/{token_of(question)}/wait?timeout=50", None
        if request.param == "mcp":
            call = {"name": "wait_for_mail", "arguments": {"question_id": question, "timeout": 50}}
            path, body = (
                "/mcp",
                json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}),
            )
        headers = {
            "Authorization": f"Bearer {asker.token}",
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
        }
        with closing(http.client.HTTPConnection("127.0.0.1", hub.port, timeout=30)) as connection:
            connection.request("POST", f"/agents/{asker.name}{path}", body, headers)
            eventually(lambda: is_waiting(hub, asker))
            yield connection

    return wait


def is_waiting(hub, agent):
    """A wait keeps a doorbell in its agent's folder."""
    return any((hub.root / "agents" / agent.name).rglob("bell.*"))


def answer(agent, question):
    return agent.ok("POST", "/outbox", {"inReplyTo": question, "body": "The answer."})["message_id"]


def test_a_wait_returns_the_answer(hub, ann, bob, waiting):
    question = ann.write(bob, kind="question")
    with waiting(hub, ann, question) as connection:
        answer(bob, question)
        assert b"The answer." in connection.getresponse().read()


def test_an_answer_stays_unread_once_the_caller_has_hung_up(hub, ann, bob, waiting, eventually):
    question = ann.write(bob, kind="question")
    with waiting(hub, ann, question):
        pass
    eventually(lambda: not is_waiting(hub, ann))
    sent = answer(bob, question)
    assert ids_in(ann.ok("GET", "/inbox")) == [sent]


def test_a_revoked_token_gets_no_answer(hub, ann, bob, waiting):
    question = ann.write(bob, kind="question")
    with waiting(hub, ann, question) as connection:
        hub.tokens.revoke(ann.grant.id)
        answer(bob, question)
        response = connection.getresponse().read()
    assert b"invalid_token" in response
    assert b"The answer." not in response


def test_a_stopping_hub_tells_a_wait_so_and_logs_nothing(tmp_path, waiting):
    with RunningHub(tmp_path) as hub:
        ann, bob = hub.agent("ann"), hub.agent("bob")
        with waiting(hub, ann, ann.write(bob, kind="question")) as connection:
            hub.process.send_signal(signal.SIGINT)
            assert b"interrupted" in connection.getresponse().read()
        hub.process.wait(30)
    assert hub.log == ""
