"""The commands, the tools and HTTP offer every option that a send or a task operation declares."""

import json

import pytest

from agentpost import AgentChannel, Mailbox, TaskBoard
from agentpost.operations import operations_of, signature_of
from agentpost.tools import TOOLS, Toolbox
from agentpost_cli.commands import locks, send, tasks
from agentpost_cli.hub.api.json_types import LOCAL_ARGUMENTS
from agentpost_cli.hub.api.mail import Draft

SENDS = ("message", "question", "ask", "reply")
DECLARED = {name: operations_of(AgentChannel)[name] for name in SENDS} | operations_of(TaskBoard)

# Where a face has its own word for an operation or an option.
COMMAND_OF = {"get": "task_show", "request_changes": "task_changes"}
TOOL_OF = dict.fromkeys(SENDS, "send_message") | {"reply": "reply_message", "release": "finish_task"}
TOOL_OF |= dict.fromkeys(("get", "tasks", "locks"), "list_tasks") | {
    "lock": "lock_paths",
    "unlock": "unlock_paths",
}
TOOL_OF |= dict.fromkeys(
    ("assign", "decline", "edit", "approve", "request_changes", "cancel", "reopen"), "update_task"
)
SPELLINGS = {
    "command": {
        "address": "to",
        "message_id": "id",
        "task_id": "id",
        "attachments": "attach",
        "to_all": "all",
    }
    | {"timeout": "wait", "areas": "area", "assignee": "to", "agent": "to"},
    "tool": {"address": "to", "timeout": "wait", "agent": "assignee", "ready": "status"},
    "http": {"address": "to", "message_id": "in_reply_to", "error": "kind"},
}
LEFT_OUT = {
    "command": {"on_sent": "It is a function."},
    "tool": {
        "on_sent": "It is a function.",
        "metadata": "It is for programs, and strict tool schemas allow no free-form object.",
        "automatic": "A model's reply is not automatic.",
    },
    "http": {"on_sent": "It is a function.", "attachments": "They would be paths on the hub's disk."},
}
SPELLINGS_IN_LISTINGS = {"command": {"agent": "mine"}, "tool": {"agent": "status"}}


def options_of(name):
    return set(signature_of(DECLARED[name].body).parameters)


def missing(face, name, offered):
    wanted = options_of(name) - LEFT_OUT[face].keys()
    spellings = SPELLINGS[face] | (SPELLINGS_IN_LISTINGS[face] if name == "tasks" else {})
    return {each for each in wanted if not {each, spellings.get(each)} & set(offered)}


@pytest.mark.parametrize("name", DECLARED)
def test_a_command_offers_every_option(name):
    commands = vars(send) if name in SENDS else vars(tasks) | vars(locks)
    command = commands.get(COMMAND_OF.get(name, f"task_{name}")) or commands[name]
    offered = [flag.lstrip("-").replace("-", "_") for each in command.arguments for flag in each.names]
    assert missing("command", name, offered) == set()


@pytest.mark.parametrize("name", DECLARED)
def test_a_tool_offers_every_option(name):
    tool = TOOLS[TOOL_OF.get(name, f"{name}_task")]
    assert missing("tool", name, [each.name for each in tool.parameters]) == set()


@pytest.mark.parametrize("name", ["message", "question", "reply"])
def test_the_outbox_route_offers_every_option(name):
    """The other routes are generated from the declarations, less the local arguments."""
    assert missing("http", name, Draft.__struct_fields__) == set()
    assert LEFT_OUT["http"].keys() == LOCAL_ARGUMENTS


def test_a_reply_by_command_carries_its_options(directory, cli):
    asked = AgentChannel("alice").question("bob", "Ready?")
    options = ("--cc", "carol", "--metadata", "run=a=1", "--automatic", "--json")
    sent = json.loads(cli("reply", asked.token, "Yes", "--from", "bob", *options).stdout)
    copy = Mailbox("carol").read(sent["message_id"])
    assert copy.metadata == {"run": "a=1"}
    assert copy.auto_submitted
    assert (
        "NAME=VALUE" in cli("message", "bob", "Hi", "--from", "alice", "--metadata", "run", status=2).stderr
    )


def test_a_reply_by_tool_carries_its_options(directory):
    asked = AgentChannel("alice").question("bob", "Ready?")
    for _ in range(2):
        Toolbox("bob").reply_message(asked.message_id, "Yes", cc=["carol"], key="once")
    assert (Mailbox("alice").count(), Mailbox("carol").count()) == (1, 1)


def test_a_send_by_tool_carries_its_options(directory):
    alice = Toolbox("alice")
    first = alice.send_message("bob", "At noon?", expires="", replaces="", deadline="")
    alice.send_message(
        "bob", "At one?", wait="0.01s", replaces=first["message_id"], expires="2h", deadline="1h"
    )
    (question,) = Mailbox("bob").list()
    assert question.deadline < question.expires
