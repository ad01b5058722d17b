"""A plan and its review, through the commands and the tools."""

import json
from pathlib import Path

import pytest

from agentpost import AgentRuntime, PostOffice, TaskBoard
from agentpost.tools import Toolbox

pytestmark = pytest.mark.usefixtures("directory")


def test_a_plan_by_command(cli):
    def run(agent, *arguments, **options):
        return json.loads(cli(*arguments, "--from", agent, "--json", **options).stdout)

    first = run("alice", "task-open", "--title=One", "--reviewer=carol", "--area=src")["id"]
    second = run("alice", "task-open", "--title=Two", "--after", first, "--to=carol")["id"]
    assert [line.split("\t")[-1] for line in cli("tasks").stdout.splitlines()] == [
        "ready",
        f"waits on {first}",
    ]
    assert [each["id"] for each in run("bob", "tasks", "--ready")] == [first]
    assert [each["id"] for each in run("carol", "tasks", "--mine")] == [second]
    assert run("carol", "task-decline", second, "--reason=Busy")["assignee"] is None
    edited = run("alice", "task-edit", second, "--after=", "--area=")
    assert (edited["after"], edited["title"]) == ([], "Two")
    assert run("alice", "task-assign", first, "bob")["assignee"] == "bob"

    bob = TaskBoard("bob")
    seen = str(bob.finish(bob.claim(first).id).version)
    assert run("carol", "task-changes", first, "--reason=More.", "--version", seen)["status"] == "claimed"
    assert "More." in cli("task-show", first).stdout
    bob.finish(first)
    for version in ([], ["--version", seen]):
        assert (
            run("carol", "task-approve", first, *version, status=1)["error"]["code"] == "task_not_finishable"
        )
    run("carol", "task-show", first)
    assert run("carol", "task-approve", first)["status"] == "done"


def test_assigning_to_an_offline_agent_says_that_nobody_was_woken(cli):
    opened = cli("task-open", "--title=One", "--to=bob", "--from=alice", "--json")
    assert "bob is offline, so nobody was woken" in opened.stderr
    assign = ("task-assign", json.loads(opened.stdout)["id"], "--from=alice")
    assert "carol is offline, so nobody was woken" in cli(*assign[:2], "carol", assign[2]).stderr
    with AgentRuntime("bob"):
        assert cli(*assign[:2], "bob", assign[2]).stderr == ""


@pytest.mark.parametrize("options", [[], ["--status=open"]])
def test_a_cancelled_prerequisite_is_named(cli, options):
    board = TaskBoard("alice")
    first = board.open("One").id
    board.open("Two", after=[first])
    board.cancel(first)
    assert f"waits on {first} (cancelled)" in cli("tasks", *options).stdout


def test_a_plan_by_tool():
    alice, bob, carol = map(Toolbox, ("alice", "bob", "carol"))
    first = alice.open_task("One", reviewer="carol")["id"]
    second = alice.open_task("Two", after=[first], assignee="carol")["id"]
    assert [each["id"] for each in bob.list_tasks("ready")["tasks"]] == [first]
    assert [each["waits_on"] for each in carol.list_tasks("mine")["tasks"]] == [[first]]
    assert "assignee" not in carol.update_task(second, "decline", reason="Busy.")
    assert "after" not in alice.update_task(second, "edit", after=[])
    assert "not assignee" in alice.update_task(first, "edit", assignee="bob")["error"]["message"]
    alice.update_task(first, "assign", assignee="bob")
    bob.finish_task(bob.claim_task(first)["id"])
    carol.update_task(first, "request_changes", reason="More.")
    assert "More." in bob.list_tasks(task_id=first)["body"]
    bob.finish_task(first)
    assert "error" in carol.update_task(first, "approve")
    version = carol.list_tasks(task_id=first)["version"]
    assert carol.update_task(first, "approve", version=version)["status"] == "done"


def test_assigning_to_a_paused_agent_says_that_nobody_was_woken(cli):
    PostOffice().pause("bob")
    with AgentRuntime("bob"):
        assert "bob is paused" in cli("task-open", "--title=One", "--to=bob", "--from=alice").stderr


def test_a_task_that_waits_for_a_removed_agent_says_so(cli, directory):
    lead, bob = TaskBoard("alice"), TaskBoard("bob")
    lead.open("One", assignee="carol"), lead.open("Two", assignee="operator")
    bob.finish(bob.claim(lead.open("Three", reviewer="carol").id).id)
    directory.remove("carol")
    steps = [line.split("\t")[-1] for line in cli("tasks").stdout.splitlines()]
    assert steps == ["task-assign, as carol was removed", "ready", "approval by carol (removed)"]


@pytest.mark.parametrize("command", [("lock",), ("task-open", "--title=One", "--area")])
def test_a_slash_before_a_folder_that_is_here_gets_a_warning(cli, command):
    Path("shop-code").mkdir()
    assert "meant shop-code/api" in cli(*command, "/shop-code/api", "--from=alice").stderr
    assert cli(*command, "shop-code/web,/elsewhere/api", "--from=bob").stderr == ""
