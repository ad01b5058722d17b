"""Joining, leaving and launching."""

import json
import os
import subprocess
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from agentpost import Directory, Mailbox


def marker(folder="."):
    return tomllib.loads(Path(folder, ".agentpost.toml").read_text())


def inside(variable, session_id="one"):
    return {"env": os.environ | {variable: session_id}}


@pytest.mark.parametrize(
    ("variable", "host"),
    [
        ("CLAUDE_CODE_SESSION_ID", "claude"),
        ("CODEX_THREAD_ID", "codex"),
        ("ANTIGRAVITY_CONVERSATION_ID", "antigravity"),
    ],
)
def test_two_agents_add_themselves_in_one_folder(cli, variable, host):
    subprocess.run(["git", "init", "--quiet"], check=True)

    first = json.loads(cli("join", "Agent One", "--new", "--json", **inside(variable, "one")).stdout)
    cli("join", "Agent Two", "--new", **inside(variable, "two"))
    cli("connect", "Agent Two", "--new", **inside(variable, "two"))

    assert (first["agent"], first["host"], first["session_bound"]) == ("agent-one", host, True)
    assert marker() == {"default_agent": "agent-one", "known_agents": ["agent-one", "agent-two"]}
    assert "agent-two" in cli("whoami", cwd="/", **inside(variable, "two")).stdout
    assert Directory().get("agent-two").display_name == "Agent Two"
    assert Directory().get("agent-two").project_roots == ()
    assert subprocess.check_output(["git", "status", "--porcelain"]) == b""


def test_join_picks_the_deepest_root_or_lists_the_candidates(cli, directory):
    assert "alice, bob, carol" in cli("join", status=1).stderr
    os.makedirs("inner/deep")
    directory.register("alice", project_roots=["."])
    directory.register("bob", project_roots=["inner"])
    directory.register("carol", project_roots=["inner"])
    assert "bob and carol" in cli("join", cwd="inner/deep", status=1).stderr

    directory.register("carol", project_roots=[])
    assert "AgentRuntime('bob')" in cli("join", "--cli", "python", cwd="inner/deep").stdout
    assert marker("inner")["default_agent"] == "bob"
    assert not list(Path.home().iterdir())


def test_bad_joins_change_nothing(cli, directory):
    assert "'carol'" in cli("join", "carl", "--cli", "claude", status=1).stderr
    assert "not a folder" in cli("join", "bob", "--project", "nowhere", status=1).stderr
    assert "not a valid name" in cli("join", "Zoë/2", "--new", status=1).stderr
    cli("join", "bob", "--cli", "vim", status=2)
    assert not [*Path.home().iterdir(), *Path.cwd().iterdir()]


def test_a_new_label_does_not_take_over_another_agents_mailbox(cli):
    for label in ("C++ Dev", "c++ dev", "c-dev", "C Dev"):
        assert "JOINED\tc-dev" in cli("join", label, "--new").stdout
    refusal = cli("join", "C# Dev", "--new", status=1).stderr
    assert "c-dev, which is taken" in refusal
    assert "Acting as" not in refusal


def test_an_agent_that_cannot_start_is_told_what_to_run(cli, directory):
    assert "`agentpost join NAME --new`" in cli("claude", status=1).stderr
    assert "--agent bob" in cli("armed", "bob", status=1).stdout


def test_eight_joins_at_once_lose_none(cli):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda name: cli("join", *name, "--new", "--cli", "codex"), [*"abcde", "", "", ""]))
    assert len(marker()["known_agents"]) == len(Directory().profiles()) == 6
    assert len(json.loads((Path.home() / ".codex/hooks.json").read_text())["hooks"]["Stop"]) == 1


def test_disconnect_unbinds_the_session_and_keeps_the_mail(cli, send, hook):
    cli("install", "claude", "--agent", "bob", "--project", ".")
    cli("join", "carol")
    token = send()
    assert token in str(hook("claude", "SessionStart"))

    cli("disconnect", **inside("CLAUDE_CODE_SESSION_ID"))

    send()
    assert hook("claude", "UserPromptSubmit", prompt="Go.") is None
    assert marker() == {"default_agent": "carol", "known_agents": ["carol"]}
    assert Mailbox("bob").count() == 2


@pytest.mark.parametrize("way_out", [["disconnect"], ["disconnect", "Alice"], ["join", "bob"]])
def test_a_folder_whose_default_was_removed_can_be_mended(cli, directory, way_out):
    for name in ("alice", "bob"):
        directory.join_folder(name)
    directory.remove("alice")
    assert "`agentpost disconnect`" in cli("whoami", status=1).stderr
    assert "unknown_agent" in cli("disconnect", "dave", status=1).stderr
    cli(*way_out)
    assert marker() == {"default_agent": "bob", "known_agents": ["bob"]}


def test_disconnecting_from_a_subfolder_leaves_nothing_of_the_marker(cli, directory, root):
    os.mkdir("inner")
    for name in ("alice", "bob"):
        directory.join_folder(name)
    for name in ("bob", "alice"):
        cli("disconnect", name, cwd="inner")
    assert (os.listdir(), os.listdir(root / ".markers")) == (["inner"], [])


def test_uninstalling_from_a_project_unbinds_only_that_one(cli, directory):
    for name in ("alice", "bob"):
        os.mkdir(name)
        cli("install", "antigravity", "--agent", name, "--project", name)
    installed = list(Path.home().rglob("*"))

    cli("uninstall", "antigravity", "--project", "alice")

    assert [path.parent.name for path in Path().glob("*/.agentpost.toml")] == ["bob"]
    assert list(Path.home().rglob("*")) == installed


@pytest.mark.parametrize(("host", "program"), [("claude", "claude"), ("antigravity", "agy")])
def test_a_launcher_passes_its_arguments_through(cli, bob, programs, host, program):
    assert "not on PATH" in cli(host, status=1).stderr
    source = """
if sys.argv[1:2] != ["plugin"]:
    names = os.environ["AGENTPOST_AGENT"] + os.environ.get("CODEX_THREAD_ID", "")
    print(names, *sys.argv[1:], sep="|", end="|")
    sys.exit(7)
"""
    programs(program, source)

    done = cli(host, "--agent", "carol", "--agent", "a b", "--json", status=7, **inside("CODEX_THREAD_ID"))

    assert done.stdout == "carol|--agent|a b|--json|"
    assert cli(host, status=7).stdout == "bob|"
    assert "'carol'" in cli(host, "--agent=carl", status=1).stderr
    cli(host, "--agent", status=2)
