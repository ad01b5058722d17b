"""Hooks, as a process"""

import itertools
import json
import time

from agentpost import AgentChannel, Directory, TaskBoard
from agentpost.hosting import HostSession, is_quiet
from tests.benchmarks.harness import BODY, COMMAND, fill


def rows(bench):
    root, project = bench.office("ann", "bob"), bench.new_folder()
    Directory(root).join_folder("bob", project)
    TaskBoard("ann", root=root).lock([project / "src"])
    fill(root, "ann", "bob", 2000)

    def call(host, event, *, expect=b"", **fields):
        payload = {"session_id": "s", "conversationId": "s", "cwd": str(project), "hook_event_name": event}
        stdin = json.dumps(payload | fields).encode()
        assert expect in bench.run(COMMAND, "--root", root, "hook", host, event, stdin=stdin)

    def row(label, host, event, prepare=None, **fields):
        return bench.in_p(label, lambda: call(host, event, **fields), 5, prepare=prepare)

    def ask():
        AgentChannel("ann", root=root).question("bob", BODY)

    edit = {"tool_name": "Edit", "tool_input": {"file_path": "src/x.py"}, "expect": b"deny"}
    patch = {"command": "*** Begin Patch\n*** Update File: src/x.py\n*** End Patch"}
    notice = {"prepare": ask, "expect": b"mail for bob"}
    call("claude", "SessionStart", source="startup")

    def settle():
        """A turn's first steps are counted, and so take the full path."""
        session = HostSession("claude", "s", root=root)
        while not is_quiet("claude", "s", root=root):
            time.sleep(0.06)
            session.continue_turn()

    yield bench.in_p(
        "Claude Code, after a tool, 2,000 unread and none new",
        lambda: call("claude", "PostToolBatch"),
        2,
        prepare=settle,
    )
    shell = {"tool_name": "Bash", "tool_input": {"command": "ls"}}
    yield bench.in_p("Codex, before a shell command", lambda: call("codex", "PreToolUse", **shell), 2)
    yield row("Claude Code, after a tool, a new letter", "claude", "PostToolBatch", **notice)
    yield row("Claude Code, prompt", "claude", "UserPromptSubmit", prompt="Go on.")
    yield row("Claude Code, stop", "claude", "Stop")
    yield row("Claude Code, edit denied", "claude", "PreToolUse", **edit)
    yield row("Codex, after a tool, a new letter", "codex", "PostToolUse", **notice)
    yield row("Codex, edit denied", "codex", "PreToolUse", tool_input=patch, expect=b"deny")
    yield row(
        "Antigravity, a new letter", "antigravity", "PreInvocation", workspacePaths=[str(project)], **notice
    )
    catch_up = {"source": "resume", "expect": b" more (agentpost list bob)"}
    yield row("A resumed session's start, with 2,000 unread", "claude", "SessionStart", **catch_up)

    def start_anew(expect):
        call("claude", "SessionStart", session_id=f"new-{next(numbers)}", source="startup", expect=expect)

    numbers = itertools.count()
    yield bench.in_p("A new session's start, with 2,000 unread", lambda: start_anew(catch_up["expect"]), 5)
    root = bench.office("ann", "bob")
    fill(root, "ann", "bob", 3)
    yield bench.in_p("A new session's start, with 3 unread", lambda: start_anew(b"Unread: 3"), 5)
    yield row("A session that has no mailbox", "claude", "PostToolBatch", session_id="other", cwd="/")
