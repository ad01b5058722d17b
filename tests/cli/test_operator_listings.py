"""What the commands tell the human is true, and enough to act on."""

import json
from pathlib import Path

import pytest

from agentpost import AgentChannel, AgentRuntime, OfficeBoard, PostOffice, TaskBoard
from agentpost_cli.top.items import OpenedItem
from tests.cli.running import on_terminal, rows
from tests.repositories import board, commit, repository, worktree

pytestmark = pytest.mark.usefixtures("directory")


def test_whoami_names_the_sender_of_the_humans_next_letter(directory):
    def acting():
        sent = json.loads(on_terminal("message", "alice", "Hello", "--json"))
        return json.loads(on_terminal("whoami", "--json"))["name"], sent["sender"]

    assert acting() == ("operator", "operator")
    directory.join_folder("bob")
    assert acting() == ("bob", "bob")
    with AgentRuntime("bob"):
        assert acting() == ("operator", "operator")


def test_prune_keeps_an_agent_that_waits_at_a_dialog(cli, directory):
    directory.join_folder("bob")
    for event in ("UserPromptSubmit", "PermissionRequest"):
        payload = {"session_id": "one", "hook_event_name": event, "cwd": str(Path.cwd()), "prompt": "Go"}
        cli("hook", "claude", stdin=json.dumps(payload))
    assert [each.name for each in PostOffice().prune(0)] == ["alice", "carol"]
    assert directory.presence("bob").needs_human


def test_a_pause_of_all_names_those_who_were_resumed():
    office = PostOffice()
    office.pause()
    office.resume("bob")
    (need,) = office.needs_you()
    assert need.description.startswith("everyone but bob is paused")


def test_log_shows_a_first_line_to_the_human_alone(cli):
    AgentChannel("alice").message("bob", "\nFreeze\x1b[2J\nand wait")
    assert rows(cli("log", "--operator"))[0][-1] == r"Freeze\x1b[2J"
    assert "Freeze" not in cli("log").stdout


def test_log_says_that_it_is_cut_only_when_it_is(cli):
    for subject in ("one", "two"):
        AgentChannel("alice").message("bob", "Text", subject=subject)
    assert "latest 1" in cli("log", "--limit", "1").stderr
    assert cli("log", "--limit", "2").stderr == ""


def test_log_names_both_forms_of_a_start(cli):
    assert "ISO date" in cli("log", "--since", "yesterday", status=2).stderr


def test_top_names_the_command_for_what_no_key_settles():
    task = TaskBoard("alice").open("Fix the parser")
    TaskBoard("bob").claim(task.id)
    TaskBoard("bob").finish(task.id, "blocked", "No access.")
    (need,) = PostOffice().needs_you()
    headers, _ = OpenedItem(PostOffice(), OfficeBoard(), "bob", need).content()
    assert f"task-reopen {task.id}" in dict(headers)["NEXT"]


def opened_need():
    (need,) = PostOffice().needs_you()
    headers, text = OpenedItem(PostOffice(), OfficeBoard(), need.agent, need).content()
    return {name: value for name, value in headers if value}, text


def test_an_approver_is_shown_the_diff_and_what_was_asked_for_before(cli, tmp_path):
    work = worktree(repository(tmp_path / "shop"), "bob")
    bob = board("bob", work)
    task = bob.claim(TaskBoard("alice").open("Api", reviewer="operator").id)
    bob.finish(task.id)
    assert opened_need()[0]["DIFF"].startswith("None")
    OfficeBoard().request_changes(task.id, "Commit it.")
    assert cli("task-show", task.id).stdout.count("Commit it.") == 1

    commit(work, "api.py")
    finished = bob.finish(task.id, result="Committed.")
    headers, text = opened_need()
    assert headers["DIFF"] == f"git diff {finished.base} {finished.commit}"
    assert text == "Result:\nCommitted.\n\nSent back earlier because:\nCommit it."
    assert "Sent back earlier because\n\nCommit it." in cli("task-show", task.id).stdout


def test_top_says_what_to_do_about_an_owner_that_has_gone():
    with AgentRuntime("bob"):
        task = TaskBoard("bob").claim(TaskBoard("alice").open("Api").id)
    headers, text = opened_need()
    assert f"task-reopen {task.id} --operator" in headers["NEXT"]
    assert ("APPROVER" in headers, text) == (False, "")


def test_top_says_whom_an_open_task_is_for_and_what_it_waits_on(cli):
    first = TaskBoard("alice").open("One")
    TaskBoard("alice").open("Two", assignee="bob", after=[first.id])
    listed = [(row[2], row[4]) for row in rows(cli("top")) if row[0] == "TASKS"]
    assert listed == [("", "One"), ("for bob", f"Two (waits on {first.id})")]
