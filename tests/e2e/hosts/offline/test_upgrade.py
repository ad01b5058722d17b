"""A real host that was set up and started under 2.0.0 is still woken after the upgrade."""

import sys

from tests.e2e.hosts.rig.waiting import until
from tests.e2e.upgrade.releases import export_2_0_0


def test_an_idle_session_is_woken_after_the_upgrade(stage, host):
    (old := stage.folder / "old").mkdir()
    export_2_0_0(old)
    command = stage.folder / "bin" / "agentpost"
    todays = command.rename(stage.folder / "todays")
    command.write_text(f'#!/bin/sh\nPYTHONPATH="{old}" exec "{sys.executable}" -P -m agentpost_cli "$@"\n')
    command.chmod(0o755)

    # Only the command is used until the upgrade, because today's library would raise the office's format.
    stage.agentpost("profile-register", "sender")
    if host == "codex":
        stage.start_codex_daemon()
    stage.agentpost("join", "worker", "--new", "--cli", host, "--trust")
    terminal = stage.start(host)
    terminal.turn()
    until(lambda: "\tidle\t" in stage.agentpost("status", "worker"))
    assert "format = 1" in (stage.office / "config.toml").read_text()

    todays.replace(command)
    stage.agentpost("migrate")
    terminal.model.hears(stage.send())
    stage.agentpost("install", host, "--trust")
    stage.becomes("worker", "idle")
    terminal.model.hears(stage.send())
