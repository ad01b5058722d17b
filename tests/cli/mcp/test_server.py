"""`agentpost mcp`, through the SDK's client and a real pipe."""

import json
import os
import signal
import subprocess
import sys

import anyio
import pytest
from mcp import Client, MCPError, StdioServerParameters

from agentpost import AgentChannel, AgentRuntime, Directory, Mailbox
from agentpost.hosting import HostSession
from agentpost.tools import Toolbox
from agentpost_cli.mcp.server import build_server

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


def piped(*arguments, mode="auto", **variables):
    command = ["-m", "agentpost_cli", "mcp", *arguments]
    server = StdioServerParameters(command=sys.executable, args=command, env={**os.environ, **variables})
    return Client(server, mode=mode)


def in_process(name):
    return Client(build_server(lambda context: Toolbox(name, adapter="mcp")))


async def call(client, tool, meta=None, **arguments):
    result = await client.call_tool(tool, arguments, meta=meta)
    assert json.loads(result.content[0].text) == result.structured_content
    assert result.is_error == ("error" in result.structured_content)
    return result.structured_content


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_question_is_read_in_tiers_and_answered(directory, mode):
    alice = AgentChannel("alice")
    async with piped("--agent", "bob", mode=mode) as client:
        await client.list_tools()
        asked = alice.question("bob", "Is `$(rm)` safe?\r\n🙂", subject="Safety")
        assert asked.deliveries[0].state == "queued"
        assert "through mcp; it will notice at its next check" in asked.deliveries[0].reason

        assert await call(client, "unread_count") == {"unread": 1}
        (envelope,) = (await call(client, "check_inbox"))["messages"]
        assert "body" not in envelope
        letter = await call(client, "peek_message", message_id=envelope["message_id"])
        assert letter["body"] == "Is `$(rm)` safe?\r\n🙂"
        assert "not your user's" in letter["caution"]
        await call(client, "reply_message", message_id=asked.token, body="No.")
        assert await call(client, "unread_count") == {"unread": 0}
    assert alice.panel(asked.message_id).answer.body == "No."


async def test_the_tool_list_is_small_and_says_what_each_tool_changes():
    async with in_process(None) as client:
        tools = (await client.list_tools()).tools
    listed = [tool.model_dump(by_alias=True, exclude_none=True) for tool in tools]
    assert len(listed) <= 20
    assert len(json.dumps({"tools": listed})) <= 10_000
    assert {tool.name for tool in tools if tool.annotations.read_only_hint} == {
        *("unread_count", "check_inbox", "peek_message", "read_thread", "search_mail"),
        *("whoami", "find_agents", "list_tasks"),
    }
    assert [tool.name for tool in tools if tool.annotations.destructive_hint] == [
        "update_profile",
        "update_task",
    ]


@pytest.mark.parametrize(
    ("tool", "arguments", "code", "remedy"),
    [
        ("send_message", {"to": "bobb", "body": "Hi"}, "unknown_recipient", "'bob'"),
        ("send_message", {"to": "bob", "body": " "}, "invalid_input", "blank"),
        ("send_message", {"to": "bob", "body": "x" * 2_000_000}, "too_large", "attach"),
        ("send_message", {"to": "bob", "text": "x" * 9000}, "invalid_input", "takes to, body"),
        ("send_message", {"to": "bob", "body": "Hi", "sender": "carol"}, "invalid_input", "sender"),
        ("check_inbox", {"since": "yesterday"}, "invalid_input", "cursor"),
        ("check_inbox", {"limit": "many"}, "invalid_input", "limit"),
        ("wait_for_mail", {"timeout": -1}, "invalid_input", "from 0 up"),
        ("peek_message", {"message_id": "01ABC"}, "not_found", "Check the id"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_refusal_is_short_and_has_a_code_and_a_remedy(directory, tool, arguments, code, remedy):
    async with in_process("alice") as client:
        error = (await call(client, tool, **arguments))["error"]
    assert error["code"] == code
    assert remedy in error["message"]
    assert len(error["message"]) < 500
    assert Mailbox("bob").count() == 0


async def test_an_unknown_tool_is_a_protocol_error():
    async with in_process("alice") as client:
        with pytest.raises(MCPError, match="'send_message'") as raised:
            await client.call_tool("send_mesage", {})
    assert raised.value.code == -32602


@pytest.mark.parametrize("shape", [list, ",".join, json.dumps])
async def test_a_list_may_come_as_one_text_and_a_blank_option_is_left_out(directory, shape):
    async with in_process("alice") as client:
        sent = await call(client, "send_message", to="bob", body="Hi", cc=shape(["carol"]), key="", quorum=0)
        locked = await call(client, "lock_paths", paths=shape(["src", "docs"]))
    assert [each["recipient"] for each in sent["deliveries"]] == ["bob", "carol"]
    assert [os.path.basename(each["path"]) for each in locked["locks"]] == ["src", "docs"]


async def test_each_call_acts_as_the_agent_of_its_conversation(directory):
    directory.register("carol", project_roots=["."])
    HostSession("codex", "thread-1").join("alice", os.getcwd())
    HostSession("antigravity", "talk-2").join("bob", os.getcwd())
    expected = [
        ({"threadId": "thread-1"}, "alice"),
        ({"threadId": "subagent", "sessionId": "thread-1"}, "alice"),
        ({"antigravity.google/conversation_id": "talk-2"}, "bob"),
        ({"threadId": "unbound"}, "carol"),
        (None, "carol"),
    ]
    async with piped() as client:
        for meta, name in expected:
            assert (await call(client, "send_message", meta, to="alice,bob", body="Hi"))["sender"] == name


async def test_the_server_follows_its_host_to_the_next_session(directory):
    first = HostSession("claude", "first")
    first.join("alice", os.getcwd(), process=os.getpid())
    async with piped(CLAUDE_CODE_SESSION_ID="first") as client:
        assert (await call(client, "whoami"))["name"] == "alice"
        first.close()
        HostSession("claude", "second").join("bob", os.getcwd(), process=os.getpid())
        assert (await call(client, "whoami"))["name"] == "bob"


async def test_a_newcomer_is_told_how_to_join_and_joins_for_its_own_conversation(root):
    mine, other = {"threadId": "mine"}, {"threadId": "other"}
    async with piped() as client:
        error = (await call(client, "whoami", mine))["error"]
        assert (error["code"], "update_profile" in error["message"]) == ("unknown_sender", True)
        assert not root.exists()
        await call(client, "update_profile", mine, name="dana", roles=["docs"])
        assert (await call(client, "whoami", mine))["health"] == "ok"
        assert (await call(client, "whoami", other))["error"]["code"] == "unknown_sender"
    assert Directory().resolve("docs") == ("dana",)


async def test_a_newcomer_gets_a_taken_name_only_by_saying_that_it_is_its_own(directory):
    async with piped() as client:
        error = (await call(client, "update_profile", name="bob", summary="Mine."))["error"]
        assert "existing=true" in error["message"]
        with AgentRuntime("bob"):
            error = (await call(client, "update_profile", name="bob", existing=True))["error"]
        assert "running now" in error["message"]
        assert (await call(client, "whoami"))["error"]["code"] == "unknown_sender"
        await call(client, "update_profile", name="bob", existing=True)
        assert (await call(client, "whoami"))["name"] == "bob"
    assert directory.get("bob").summary == ""


async def test_a_wait_blocks_no_other_call_and_claims_nothing_once_cancelled(directory, root):
    def bells():
        return list((root / "agents/alice/adapter").glob("bell.*"))

    async with piped("--agent", "alice") as client:
        asked = (await call(client, "send_message", to="bob", body="Well?", kind="question"))["message_id"]
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(client.call_tool, "wait_for_mail", {"question_id": asked, "timeout": 50})
            while not bells():
                await anyio.sleep(0.01)
            assert await call(client, "unread_count") == {"unread": 0}
            tasks.cancel_scope.cancel()
        with anyio.fail_after(30):
            while bells():
                await anyio.sleep(0.01)
        AgentChannel("bob").reply(asked, "Yes.")
        assert await call(client, "unread_count") == {"unread": 1}


def test_it_ends_when_the_host_closes_the_pipe(directory, cli):
    assert cli("mcp", "--agent", "alice").stdout == ""


def test_it_ends_on_an_interrupt_while_the_pipe_is_open(directory):
    command = [sys.executable, "-m", "agentpost_cli", "mcp", "--agent", "alice"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as server:
        server.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
        server.stdout.readline()
        server.send_signal(signal.SIGINT)
        assert server.wait(30) == -signal.SIGINT


def test_without_the_extra_it_names_the_install_command():
    program = "import sys; sys.modules['mcp'] = None; from agentpost_cli.main import run; run()"
    done = subprocess.run([sys.executable, "-c", program, "mcp"], capture_output=True, text=True)
    assert done.returncode == 1
    assert "needs the extra agentpost[mcp]" in done.stderr
    assert "pip install" in done.stderr
