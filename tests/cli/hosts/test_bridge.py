"""`agentpost bridge`, driven over pipes as a plugin of an unknown host would."""

import json
import os
import signal
from contextlib import ExitStack
from pathlib import Path

import pytest

from agentpost import Directory, TaskBoard
from agentpost.hosting import HostSession
from agentpost_cli.hosts.bridge.conversations import Conversations
from agentpost_cli.hosts.bridge.requests import Request
from tests.cli.running import started
from tests.repositories import repository, write


class Plugin:
    def __init__(self, process):
        self.process, self.pushed = process, []

    def exchange(self, line):
        print(line, file=self.process.stdin, flush=True)
        while "event" in (reply := json.loads(self.process.stdout.readline())):
            self.pushed.append(reply)
        return reply

    def reply(self, event, session="one", **fields):
        reply = self.exchange(json.dumps({"id": 7, "event": event, "session": session, **fields}))
        assert (reply["id"], reply.get("error")) == (7, None)
        return reply

    def ask(self, event, session="one", **fields):
        return self.reply(event, session, **fields)["text"]

    def next_push(self):
        return self.pushed.pop(0) if self.pushed else json.loads(self.process.stdout.readline())


@pytest.fixture
def start():
    with ExitStack() as stack:
        yield lambda: Plugin(stack.enter_context(started("bridge", "toy")))


@pytest.fixture
def becomes(directory, eventually):
    return lambda state, agent="bob": eventually(lambda: directory.presence(agent).state == state)


@pytest.fixture
def plugin(bob, start, becomes):
    plugin = start()
    plugin.ask("show")
    becomes("idle")
    return plugin


def test_an_idle_session_is_woken_with_a_notice_and_its_brief(plugin, send, becomes):
    token = send()
    wake = plugin.next_push()
    assert (wake["event"], wake["session"]) == ("wake", "one")
    assert wake["text"].startswith("AgentPost: mail for bob")
    assert token in wake["text"]
    assert "You are bob" in wake["text"]
    becomes("working")


def test_urgent_mail_comes_at_the_next_step_and_other_mail_after_the_turn(plugin, send):
    assert "You are bob" in plugin.ask("prompt")
    later, urgent = send(), send(notify="immediate")
    assert plugin.ask("step", subagent=True) == ""
    told = plugin.ask("step")
    assert (urgent in told, later in told) == (True, False)
    assert plugin.ask("ending") == ""
    plugin.ask("stop")
    wake = plugin.next_push()["text"]
    assert (urgent in wake, later in wake) == (False, True)


def test_a_host_can_have_urgent_mail_pushed_mid_turn(plugin, send):
    plugin.ask("show", mid_turn=True)
    plugin.ask("prompt")
    assert send(notify="immediate") in plugin.next_push()["text"]


def test_only_a_notice_that_the_model_never_saw_is_announced_again_after_esc(plugin, send):
    plugin.ask("prompt")
    seen = send(notify="immediate")
    plugin.ask("step")
    plugin.ask("seen")
    discarded = send(notify="immediate")
    plugin.ask("step")
    plugin.ask("stop", interrupted=True)
    wake = plugin.next_push()["text"]
    assert (seen in wake, discarded in wake) == (False, True)


def test_a_missed_wake_comes_with_the_next_prompt(plugin, send):
    token = send()
    plugin.ask("missed", text=plugin.next_push()["text"])
    assert token in plugin.ask("prompt") + str(plugin.pushed)


def test_a_blank_screen_is_asked_to_open_a_conversation(bob, start, send):
    plugin, token = start(), send()
    plugin.ask("show", None)
    assert plugin.next_push() == {"event": "open"}
    plugin.ask("show", "new")
    wake = plugin.next_push()
    assert (wake["session"], wake["text"].count(f"mail for bob: {token}")) == ("new", 1)


def test_the_agent_follows_the_screen_once_the_turn_is_over(plugin, cli, send, becomes):
    HostSession("toy", "one").join("carol", os.getcwd())
    assert "You are carol" in plugin.ask("prompt")
    plugin.ask("show", "two")
    assert HostSession("toy", "two").agent is None
    cli("message", "carol", "Hello.", "--from", "bob")
    plugin.ask("stop")
    wake = plugin.next_push()
    assert (wake["session"], "mail for carol" in wake["text"]) == ("two", True)


def test_a_session_that_nobody_sees_is_told_only_within_its_turn(bob, start, send):
    plugin = start()
    plugin.ask("prompt")
    assert send() in plugin.ask("ending")
    plugin.ask("stop")
    assert not HostSession("toy", "one").is_watched


def test_locks_guard_edits_patches_and_git_commands(plugin):
    repository(Path.cwd())
    TaskBoard("alice").lock(Path("src").resolve())
    write(Path.cwd(), "src/api/x.py", "unsaved\n")
    for tool in ({"path": "src/a.py"}, {"patch": "*** Add File: src/a.py\n+x"}, {"command": "git stash"}):
        assert "locked by alice" in plugin.ask("tool", **tool)
    assert plugin.ask("tool", path="docs/a.md") == plugin.ask("tool", command="git status") == ""
    assert "subagent" in plugin.ask("tool", command="agentpost join --new", subagent=True)


def test_a_dialog_shows_in_presence_and_compaction_brings_a_brief(plugin, directory, eventually):
    plugin.ask("prompt")
    plugin.ask("dialog", open=True, subagent=True)
    assert eventually(lambda: directory.presence("bob").needs_human)
    plugin.ask("dialog", open=False)
    assert not directory.presence("bob").needs_human
    plugin.ask("compacted")
    assert "You are bob" in plugin.ask("step")


def test_bad_lines_get_an_error_and_the_bridge_carries_on(plugin):
    for line, cause in {
        "{": "Expecting",
        "[]": "JSON object",
        '{"event": "step"}': "no `session`",
        '{"event": "step", "session": 1}': "`session` must be a string",
        '{"event": "step", "session": "one", "folder": "\\u0000"}': "`folder` holds a NUL",
        '{"event": "dance", "session": "one"}': "no event 'dance'",
    }.items():
        assert cause in plugin.exchange(line)["error"]
    assert "You are bob" in plugin.ask("prompt", unknown="ignored")


def test_a_folder_with_half_a_character_is_refused(plugin):
    assert (
        "no path can" in plugin.exchange('{"event": "step", "session": "two", "folder": "\\ud800"}')["error"]
    )


def test_it_waits_for_an_office_and_a_join(start, root, eventually):
    plugin = start()
    assert plugin.ask("show") == plugin.ask("tool", path="a") == ""
    assert not root.exists()
    Directory().register("bob")
    Directory().join_folder("bob", Path.cwd())
    assert eventually(lambda: Directory().presence("bob").is_live)


@pytest.mark.parametrize(
    "end",
    [lambda it: it.stdin.close(), lambda it: it.send_signal(signal.SIGHUP)],
    ids=["end of input", "hang-up"],
)
def test_the_session_closes_with_the_bridge(plugin, directory, end):
    end(plugin.process)
    assert plugin.process.wait(30) == 0
    assert directory.presence("bob").state == "offline"
    assert HostSession.all_open("toy") == []


def test_esc_starts_no_turn_for_a_brief_alone(plugin, send):
    assert "You are bob" in plugin.ask("prompt")
    plugin.ask("stop", interrupted=True)
    token = send()
    wake = plugin.next_push()["text"]
    assert wake.startswith(f"AgentPost: mail for bob: {token}")
    assert "You are bob" in wake


def test_a_blank_screen_holds_up_no_prompt_in_another_folder(bob, start, becomes, tmp_path, monkeypatch):
    start().ask("show", None)
    becomes("idle")
    (elsewhere := tmp_path / "elsewhere").mkdir()
    with monkeypatch.context() as patch:
        patch.setattr("time.sleep", lambda _: pytest.fail("The prompt was held up."))
        assert Conversations("toy", None).answer(Request("prompt", "two", str(elsewhere))) == ""
