"""Installing into OpenCode and Pi, and acting as a bridged session."""

import json
import os
from pathlib import Path

import pytest

from agentpost.hosting import HostSession


def files():
    return {path.relative_to(Path.home()).as_posix() for path in Path.home().rglob("*") if path.is_file()}


@pytest.fixture
def tui_settings(programs):
    programs("opencode", "print('1.19.5')")
    path = Path.home() / ".config/opencode/tui.json"
    path.parent.mkdir(parents=True)
    path.write_text('{"theme": "dark", "plugin": ["theirs"]}')
    return path


@pytest.mark.parametrize(
    ("host", "variable"), [("opencode", "XDG_CONFIG_HOME"), ("pi", "PI_CODING_AGENT_DIR")]
)
def test_install_follows_the_hosts_folder_and_uninstall_leaves_no_file(cli, monkeypatch, host, variable):
    monkeypatch.setenv(variable, str(Path.home() / "moved"))
    assert "new" in cli("install", host).stdout
    assert "already current" in cli("install", host).stdout
    assert {name.split("/")[0] for name in files()} == {"moved"}
    assert {"SKILL.md", "index.js", "bridge.mjs"} <= {Path(name).name for name in files()}
    cli("uninstall", host)
    assert files() == set()


@pytest.mark.parametrize("upgraded", [False, True])
def test_opencode_1s_entry_comes_and_goes_beside_the_users(cli, programs, tui_settings, upgraded):
    before = json.loads(tui_settings.read_text())
    cli("install", "opencode")
    assert json.loads(tui_settings.read_text())["plugin"] == ["theirs", "./plugins/agentpost/tui1.js"]
    if upgraded:
        programs("opencode", "print('opencode v2.2.5')")
        assert "FAIL\topencode current" in cli("doctor", "--cli", "opencode", status=1).stdout
    cli("install" if upgraded else "uninstall", "opencode")
    assert json.loads(tui_settings.read_text()) == before
    assert not [name for name in files() if name.endswith("1.js")]


def test_settings_that_do_not_parse_stop_the_install(cli, tui_settings):
    tui_settings.write_text("{")
    assert "tui.json does not parse" in cli("install", "opencode", status=1).stderr
    assert files() == {".config/opencode/tui.json"}


def test_an_install_that_fails_half_way_is_undone(cli, tui_settings):
    (tui_settings.parent / "skills").write_text("A file is in the way.")
    assert "Cannot write" in cli("install", "opencode", status=1).stderr
    assert files() == {".config/opencode/tui.json", ".config/opencode/skills"}


def test_an_old_pi_is_named(cli, programs):
    programs("pi", "print('0.73.1')")
    assert "Pi is 0.73.1, and the extension needs 1.1.0" in cli("install", "pi").stdout


@pytest.mark.parametrize("host", ["pi", "toy"])
def test_a_command_joins_and_acts_as_the_session_that_a_plugin_names(cli, bob, host):
    shell = os.environ | {"AGENTPOST_SESSION": f"{host}:a:b"}
    cli("join", "dora", "--new", env=shell)
    assert HostSession(host, "a:b").agent == "dora"
    assert cli("whoami", env=shell).stdout.startswith("dora\thost session")
