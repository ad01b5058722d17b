"""What an installer or the bridge must not do to a host, its settings or its user."""

import os
import shlex
from pathlib import Path

import pytest

from agentpost import Mailbox
from tests.cli.running import data

ENTRY = "./plugins/agentpost/tui1.js"


def home_files():
    return {path: path.read_bytes() for path in Path.home().rglob("*") if path.is_file()}


@pytest.fixture
def tui(programs, directory):
    programs("opencode", "print('1.19.5')")
    (path := Path.home() / ".config/opencode/tui.json").parent.mkdir(parents=True)
    return path


def test_an_opencode_that_names_no_version_keeps_its_plugins(cli, programs, tui):
    cli("install", "opencode")
    before = home_files()
    programs("opencode", "sys.exit(1)")
    assert "already current" in cli("install", "opencode").stdout
    assert home_files() == before


def test_a_commented_tui_file_gets_the_entry_and_keeps_the_rest(cli, tui):
    tui.write_text('{"plugin": ["a,]"], // Mine\n}')
    before = home_files()
    cli("install", "opencode")
    assert tui.read_text() == f'{{"plugin": ["a,]", "{ENTRY}"], // Mine\n}}'
    cli("uninstall", "opencode")
    assert home_files() == before


def test_a_trailing_comma_stops_no_install(cli, tui):
    tui.write_text('{"plugin": ["a,]",],}')
    cli("install", "opencode")
    assert tui.read_text() == f'{{"plugin": ["a,]", "{ENTRY}",],}}'


def test_a_rollback_keeps_a_link_to_settings_that_do_not_exist_yet(cli, directory, tmp_path):
    (hooks := Path.home() / ".copilot/hooks").mkdir(parents=True)
    (settings := hooks.with_name("settings.json")).symlink_to(tmp_path / "dotfiles.json")
    (tmp_path / "file").touch()
    (hooks / "agentpost-allow.json").symlink_to(tmp_path / "file/below")
    assert "Cannot write" in cli("install", "copilot", "--trust", status=1).stderr
    assert (settings.is_symlink(), settings.exists()) == (True, False)


def test_a_gemini_whose_hooks_have_not_run_cannot_grant_itself_trust(cli, directory):
    shell = os.environ | {"GEMINI_CLI": "1"}
    assert "Leave out --trust" in cli("join", "bob", "--cli", "gemini", "--trust", env=shell, status=1).stderr
    assert not (Path.home() / ".gemini").exists()


@pytest.mark.parametrize("options", ["", " --notify idle", " --subject=Hello 2>&1"])
def test_geminis_here_document_arrives_as_it_was_written(cli, bob, hook, options):
    text = '--it\'s $(text)\n\n"More"\n'
    given = {"command": f"agentpost message alice{options} <<'EOF'\n{text}EOF"}
    reply = hook("gemini", "BeforeTool", tool_name="run_shell_command", tool_input=given)
    cli(*shlex.split(reply["hookSpecificOutput"]["tool_input"]["command"])[1:])
    assert Mailbox("alice").claim_next().text == text


def test_a_batch_begins_with_the_oldest_of_a_long_backlog(cli, send):
    first, *_ = [send() for _ in range(45)]
    assert first in data(cli("next", "bob", "--all", "--json"))[0]["message_id"]
