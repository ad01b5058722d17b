"""A session knows who it is, and never becomes somebody else by accident."""

import os
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from agentpost import AgentChannel, AmbiguousAddress, Caller, Mailbox, TaskBoard
from agentpost.hosting import HostSession, Watcher
from agentpost.tools import Toolbox
from tests.cli.running import data, rows


def git(*arguments):
    subprocess.run(["git", "-c", "user.name=t", "-c", "user.email=t@example.org", *arguments], check=True)


def inside(session_id="one", **options):
    return {"env": os.environ | {"CLAUDE_CODE_SESSION_ID": session_id}, **options}


def told(reply):
    return reply["hookSpecificOutput"]["additionalContext"]


@pytest.fixture
def worktree(bob):
    """Bob has the main checkout. Call this to add a worktree."""
    git("init", "-qb", "main")
    git("commit", "-qm", "Start", "--allow-empty")

    def add(path):
        git("worktree", "add", "-q", path)
        return Path(path).resolve()

    return add


@pytest.fixture
def hold(directory):
    """Have a watcher hold a session's mailbox. Returns the watcher."""
    with ExitStack() as stack:

        def start(session_id="one", host="claude"):
            watcher = stack.enter_context(closing(Watcher(host, f"watcher-{session_id}")))
            assert watcher.start() and watcher.hold([HostSession(host, session_id)])
            return watcher

        yield start


@pytest.mark.parametrize("path", ["../stray", ".claude/worktrees/stray"])
def test_a_session_in_a_new_worktree_is_nobody_until_it_joins(cli, hook, send, worktree, path):
    stray = worktree(path)
    send()
    assert hook("claude", "SessionStart", cwd=str(stray), source="startup") is None
    assert "unknown_sender" in cli("next", status=1, **inside(cwd=stray)).stderr

    cli("join", "--new", **inside(cwd=stray))

    assert told(hook("claude", "PostToolBatch", cwd=str(stray))) == "You are stray in AgentPost."
    assert Mailbox("bob").count() == 1


@pytest.mark.parametrize("first_host", ["claude", "codex"])
def test_a_second_session_stands_by_and_takes_nothing(cli, bob, hook, send, hold, first_host):
    assert told(hook(first_host, "SessionStart")) == "You are bob in AgentPost."
    watcher, token = hold(host=first_host), send()
    TaskBoard("bob").lock(["src"])
    task = TaskBoard("alice").open("Port it").id

    line = told(hook("claude", "SessionStart", session_id="two"))
    assert "is bob, so this one stands by" in line and "\n" not in line
    assert hook("claude", "UserPromptSubmit", session_id="two", prompt="Go.") is None
    for command in (["next"], ["reply", token, "Mine."], ["task-claim", task], ["unlock", "src"]):
        assert "stands by" in cli(*command, status=1, **inside("two")).stderr
    edit = {"session_id": "two", "tool_name": "Write", "tool_input": {"file_path": "src/x.py"}}
    assert "deny" in str(hook("claude", "PreToolUse", **edit))
    cli("message", "alice", "Hello.", **inside("two"))

    hook(first_host, "SessionEnd")
    watcher.close()
    assert "You are bob" in told(hook("claude", "UserPromptSubmit", session_id="two", prompt="Go."))
    assert token in cli("next", **inside("two")).stdout


def test_a_standbys_tools_claim_nothing(bob, send):
    send()
    assert "stands by" in str(Toolbox(caller=Caller(session_agent="bob", stands_by=True)).claim_message())
    assert Mailbox("bob").count() == 1


def test_a_nested_session_stands_by_for_a_running_turn_that_has_no_watcher(bob, hook, send):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as outer:
        hook("claude", "UserPromptSubmit", {"CLAUDE_PID": str(outer.pid)}, prompt="Go.")
        token, nested = send(), {"CLAUDE_PID": str(os.getpid())}
        line = told(hook("claude", "SessionStart", nested, session_id="two", source="startup"))
        assert "stands by" in line and token not in line
        with closing(Watcher("claude", "nested")) as watcher:
            assert watcher.start() and not watcher.hold([HostSession("claude", "two")])
        outer.kill()
    assert token in told(hook("claude", "UserPromptSubmit", nested, session_id="two", prompt="Go."))


def test_new_refuses_a_name_that_exists_elsewhere(cli, worktree):
    ann = worktree("../ann")
    assert f"bob exists already in {Path.cwd()}" in cli("join", "bob", "--new", cwd=ann, status=1).stderr
    assert "carol exists already" in cli("join", "carol", "--new", cwd=ann, status=1).stderr
    assert not (ann / ".agentpost.toml").exists()


def test_a_nameless_join_is_named_after_its_worktree_once(cli, worktree, directory):
    first, namesake = worktree("../Fix_Login"), worktree("../more/fix_login")
    (first / "src").mkdir()
    joins = [
        data(cli("join", "--new", "--json", cwd=at)) for at in (first / "src", first, namesake, namesake)
    ]
    assert [each["agent"] for each in joins] == ["fix_login", "fix_login", "fix_login-2", "fix_login-2"]
    assert joins[0]["project"] == str(first)


def test_a_nameless_join_by_a_standby_gives_it_a_mailbox_of_its_own(cli, hook, hold):
    cli("join", "--new", **inside())
    hold()
    hook("claude", "SessionStart", session_id="two")
    assert [
        data(cli("join", "--new", "--json", **inside(each)))["agent"] for each in ("two", "two", "one")
    ] == [
        "cwd-2",
        "cwd-2",
        "cwd",
    ]


@pytest.mark.parametrize("host", ["claude", "codex"])
def test_a_subagents_join_is_denied(bob, hook, host):
    def run(command, **fields):
        return hook(host, "PreToolUse", tool_name="Bash", tool_input={"command": command}, **fields)

    assert "deny" in str(run("cd . && agentpost join helper --new", agent_id="helper"))
    assert run("agentpost message alice 'Run agentpost join'", agent_id="helper") is None
    assert run("agentpost join helper --new") is None


def test_a_codex_subagent_that_gets_past_the_hook_leaves_its_parent_itself(cli, bob, hook):
    hook("codex", "SessionStart")
    subagent = os.environ | {"CODEX_SESSION_ID": "one", "CODEX_THREAD_ID": "child"}
    assert "stays bob" in cli("join", "helper", "--new", env=subagent).stdout
    assert HostSession("codex", "one").agent == "bob"


def test_a_session_that_sets_up_another_agent_stays_itself(cli, hook, worktree):
    hook("claude", "SessionStart")
    assert "stays bob" in cli("join", "--new", **inside(cwd=worktree("../ann"))).stdout
    cli("join", "bob", **inside())
    assert "stays bob" in cli("join", "helper", "--new", **inside()).stdout


def test_a_session_cannot_join_an_agent_of_another_folder_or_session(cli, hook, hold, worktree, directory):
    stray = worktree("../stray")
    for command in (["join", "bob"], ["install", "claude", "--agent", "bob"]):
        assert "bob lives in" in cli(*command, status=1, **inside(cwd=stray)).stderr
    assert not data(cli("join", "bob", "--project", Path.cwd(), "--json", **inside(cwd=stray)))[
        "session_bound"
    ]
    assert "the human's" in cli("join", "operator", "--new", status=1, **inside(cwd=stray)).stderr
    assert directory.folder_owners(stray) == ()

    hook("claude", "SessionStart", session_id="bobs")
    hold("bobs")
    assert "held by another claude session" in cli("join", "bob", status=1, **inside()).stderr
    assert HostSession("claude", "one").agent is None
    cli("join", "bob", cwd=stray)


def test_a_default_is_told_who_else_here_has_unread_mail(bob, hook, directory):
    for name in ("alice", "carol"):
        directory.join_folder(name)
    AgentChannel("bob").message("carol", "Hello.")
    said = told(hook("claude", "SessionStart"))
    assert said.startswith("You are bob") and "carol (1)" in said and "alice" not in said
    launched = hook("claude", "SessionStart", {"AGENTPOST_AGENT": "alice"}, session_id="two")
    assert told(launched) == "You are alice in AgentPost."


def test_the_senders_project_decides_a_role(cli, directory):
    for name, project in (("alice", "shop"), ("bob", "blog")):
        directory.register(name, projects=project)
        directory.register(f"{project}-checker", projects=project, roles="reviewer")
    assert AgentChannel("alice").resolve("reviewer") == ("shop-checker",)
    assert (
        rows(cli("resolve", "reviewer", env=os.environ | {"AGENTPOST_AGENT": "bob"}))[0][0] == "blog-checker"
    )
    with pytest.raises(AmbiguousAddress):
        AgentChannel("carol").resolve("reviewer")


def test_status_shows_folder_branch_and_sessions(cli, hook, hold, worktree, directory):
    directory.join_folder("alice", parser := worktree("../parser"))
    hook("claude", "SessionStart")
    hold()
    hook("codex", "SessionStart", session_id="two")
    alice, bob, _ = rows(cli("status"))
    assert alice[6:8] == [str(parser), "parser"]
    assert bob[6:] == [str(Path.cwd()), "main", "claude, codex (standby)"]
    assert [each["role"] for each in data(cli("status", "bob", "--json"))["sessions"]] == [
        "holder",
        "standby",
    ]


def test_doctor_sees_a_mailbox_that_the_wrong_session_holds(cli, hook, hold, worktree):
    stray = worktree("../stray")
    hook("claude", "SessionStart", {"AGENTPOST_AGENT": "bob"}, cwd=str(stray))
    hold()
    cli("doctor")
    hook("claude", "SessionStart", session_id="two")
    assert f"FAIL\tsessions\tA claude session in {stray} holds bob" in cli("doctor", status=1).stdout


def test_the_next_session_hears_what_an_interrupted_turn_had_claimed(cli, bob, hook, send, hold):
    done, cut_short, given_back = send(), send(), send()
    hook("claude", "UserPromptSubmit", prompt="Go.")
    Mailbox("bob").claim(done)
    hook("claude", "Stop")
    hook("claude", "UserPromptSubmit", prompt="Go on.")
    for token in (cut_short, given_back):
        Mailbox("bob").claim(token)
    Mailbox("bob").release(given_back)
    HostSession("claude", "one").close()  # Its watcher does this when the host is killed.

    assert data(cli("brief", "--json"))["unfinished"] == [cut_short]
    session = HostSession("claude", "two")
    session.connect(os.getcwd())
    assert cut_short in session.greet(with_mail=False)
    watcher = hold("two")
    assert "was cut short" in watcher.notice(session)
    assert watcher.notice(session) == ""

    session.continue_turn()
    session.set_working(False)
    assert Mailbox("bob").brief().unfinished == ()
