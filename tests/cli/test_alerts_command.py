import os

from agentpost import TaskBoard, alerts
from tests.cli.running import data, on_terminal, rows, started


def test_the_human_sets_up_tries_and_removes_a_service(desktop, receiver, cli):
    assert "hush" not in on_terminal("alerts", "--add", f"{receiver.url}/hush", "--text", "ON")
    assert rows(cli("alerts", "--test")) == [["ok", "desktop", ""], ["ok", "1 json", ""]]
    assert desktop()[0][0] == receiver.got["/hush"]["title"] == "AgentPost: a trial alert"
    assert data(cli("alerts", "--json"))["services"] == ["1 json"]
    assert "does not understand" in on_terminal("alerts", "--add", "nonsense://x", status=1)
    on_terminal("alerts", "--remove", "1")
    assert alerts.read_settings() == alerts.AlertSettings(text=True)


def test_no_model_changes_or_tries_alerts(desktop, cli, monkeypatch):
    assert "is for the human" in cli("alerts", "--desktop", "off", status=1).stderr
    monkeypatch.setenv("AGENTPOST_AGENT", "alice")
    assert "is for the human" in on_terminal("alerts", "--desktop", "off", status=1)
    cli("alerts", "--test", status=1)
    assert not os.path.exists(alerts.settings_path())
    assert desktop() == []


def test_a_hub_alone_sends_alerts_and_leaves_a_healthy_office(directory, desktop, cli, eventually):
    task = TaskBoard("bob").claim(TaskBoard("alice").open("Secret work").id)
    with started("serve", "--port", "0"):
        TaskBoard("bob").finish(task.id, "blocked", "Secret reason")
        assert eventually(desktop) == [["AgentPost: 1 thing needs you", f"bob is blocked on task {task.id}"]]
    assert {row[0] for row in rows(cli("doctor"))} == {"ok"}
