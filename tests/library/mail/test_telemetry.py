"""One trace follows a request from agent to agent, and costs nothing where nobody listens."""

import json
import logging
import subprocess
import sys

import pytest

from agentpost import AgentChannel, AgentRuntime, Mailbox
from agentpost.tools import Toolbox

pytestmark = pytest.mark.usefixtures("directory")
PARENT = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"

# A tracer provider can be set only once, so the traced program has a process of its own.
TRACED = """
import json
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from agentpost import AgentChannel, AgentRuntime
from agentpost.tools import Toolbox

provider, exporter = TracerProvider(), InMemorySpanExporter()
provider.add_span_processor(SimpleSpanProcessor(exporter))
trace.set_tracer_provider(provider)
relay = lambda letter: str(Toolbox("bob").send_message("carol", letter.body, wait=30)["complete"])
fail = lambda letter: 1 / 0
with AgentRuntime("bob").serve_in_background(relay), AgentRuntime("carol").serve_in_background(fail):
    with trace.get_tracer("test").start_as_current_span("request"):
        AgentChannel("alice").ask("bob", "Go.", timeout=60)
        with AgentChannel("alice").ask_many("carol", ["Go."], timeout=60) as batch:
            batch.results()
print(json.dumps([json.loads(span.to_json()) for span in exporter.get_finished_spans()]))
"""


def test_one_trace_follows_a_request_through_three_agents():
    spans = json.loads(subprocess.check_output([sys.executable, "-c", TRACED]))
    by_id = {span["context"]["span_id"]: span for span in spans}
    span = last = next(span for span in spans if span["name"] == "process carol")
    chain = [span["name"]]
    while span := by_id.get(span["parent_id"]):
        chain.append(span["name"])
    assert chain == ["process carol", "send carol", "process bob", "send bob", "request"]
    assert len({span["context"]["trace_id"] for span in spans}) == 1
    assert "create carol" in {span["name"] for span in spans}
    assert (last["kind"], last["status"]["status_code"]) == ("SpanKind.CONSUMER", "ERROR")
    assert last["attributes"]["error.type"] == "ZeroDivisionError"
    assert last["attributes"]["messaging.destination.name"] == "carol"


@pytest.fixture
def asked(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TRACEPARENT", PARENT)
        return AgentChannel("alice").question("bob", "Go.").message_id


def traces_at(name):
    return [each.traceparent for each in Mailbox(name).list()]


def test_the_tools_pass_a_trace_on_from_the_claim_to_the_reply(asked):
    tools = Toolbox("bob")
    tools.claim_message()
    tools.send_message("carol", "For that.")
    tools.reply_message(asked, "Done.")
    tools.send_message("carol", "Something else.")
    assert (traces_at("alice"), traces_at("carol")) == ([PARENT], [PARENT, ""])


def test_a_handler_without_a_tracer_passes_a_trace_on(asked):
    with AgentRuntime("bob").serve_in_background(lambda _: AgentChannel("bob").message("carol", "Hi.").token):
        AgentChannel("alice").wait(asked, 60)
    assert traces_at("carol") == [PARENT]


def test_a_command_that_serves_passes_a_trace_on(asked):
    agentpost = [sys.executable, "-m", "agentpost_cli"]
    with subprocess.Popen([*agentpost, "work", "bob", "--", *agentpost, "message", "carol"]) as worker:
        AgentChannel("alice").wait(asked, 60)
        worker.terminate()
    assert traces_at("carol") == [PARENT]


def test_a_send_imports_neither_tracing_nor_logging():
    send = (
        "import agentpost, sys; agentpost.AgentChannel('alice').message('bob', data=[1]); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", send], text=True).split()
    assert {"opentelemetry", "logging", "cattrs"}.isdisjoint(loaded)


def test_each_letter_gets_a_debug_line_without_its_text(caplog):
    with caplog.at_level(logging.DEBUG, "agentpost"):
        token = AgentChannel("alice").message("bob", "Private.").token
    assert caplog.messages == [f"alice sent the letter {token} to bob."]
