"""`agentpost install` with no host."""

from pathlib import Path

import pytest

from tests.cli.running import data, on_terminal, rows

GRANTS = (".gemini/policies/agentpost.toml", ".copilot/hooks/agentpost-allow.json")


@pytest.fixture
def two_hosts(programs):
    for name in ("gemini", "copilot"):
        programs(name, "sys.exit(0)")


def granted():
    return [(Path.home() / path).exists() for path in GRANTS]


@pytest.mark.parametrize(("answer", "is_consent"), [("y\n", True), ("\n", False)])
def test_it_finds_the_hosts_and_asks_once(two_hosts, answer, is_consent):
    screen = on_terminal("install", typed=answer)
    assert screen.count("[y/N]") == 1
    assert "Gemini CLI needs" in screen
    assert "Copilot CLI needs" in screen
    assert granted() == [is_consent] * 2
    assert not (Path.home() / ".claude").exists()


def test_a_script_is_granted_nothing_without_trust(cli, two_hosts):
    assert [each["host"] for each in data(cli("install", "--json"))["hosts"]] == ["copilot", "gemini"]
    assert granted() == [False, False]
    assert "TO-DO" not in cli("install", "--trust").stdout
    assert granted() == [True, True]


def test_broken_settings_hold_up_no_other_host(cli, two_hosts):
    (settings := Path.home() / ".copilot/settings.json").parent.mkdir()
    settings.write_text("{")
    report = rows(cli("install", "--trust", status=1))
    assert [row[:2] for row in report[:2]] == [["INSTALLED", "gemini"], ["FAILED", "copilot"]]
    assert str(settings) in report[1][2]
    assert list(settings.parent.iterdir()) == [settings]


def test_a_machine_without_hosts_is_told_what_was_looked_for(cli):
    assert "gemini" in cli("install", status=1).stderr
    assert "need a HOST" in cli("install", "--agent", "bob", status=2).stderr
    assert not list(Path.home().iterdir())


def test_a_step_on_a_terminal_is_not_squeezed_by_another_rows_columns(two_hosts):
    (settings := Path.home() / ".copilot/settings.json").parent.mkdir()
    settings.write_text("{")
    assert "can grant all that with `agentpost install gemini" in on_terminal("install", typed="\n", status=1)


def test_uninstall_with_no_host_undoes_the_install(cli, two_hosts):
    cli("install", "--trust")
    assert rows(cli("uninstall")) == [["UNINSTALLED", "copilot"], ["UNINSTALLED", "gemini"]]
    assert granted() == [False, False]
    assert data(cli("uninstall", "--json")) == {"hosts": [], "failures": {}}


def test_broken_settings_hold_up_no_other_uninstall(cli, two_hosts):
    cli("install", "--trust")
    (Path.home() / ".copilot/settings.json").write_text("{")
    report = rows(cli("uninstall", status=1))
    assert [row[:2] for row in report] == [["UNINSTALLED", "gemini"], ["FAILED", "copilot"]]
