"""What is particular to Codex."""

import json
import shutil

import pytest

from agentpost import TaskBoard
from tests.cli.running import without_proc
from tests.e2e.hosts.rig.model import Call, Model, Run, Say
from tests.e2e.hosts.rig.stage import NOTICE, Gate
from tests.e2e.hosts.rig.waiting import until


def test_the_launcher_catches_up_without_a_prompt_and_resumes(stage):
    stage.set_up("codex", "default", "worker")
    backlog = stage.send()
    terminal = stage.start("codex", agent="worker")
    terminal.model.hears(backlog)
    terminal.turn(Run("agentpost next"))
    assert len(terminal.model.told(NOTICE)) == 1
    terminal.quit()
    stage.becomes("worker", "offline")

    resumed = stage.start("codex", "resume", "--last", agent="worker", model=terminal.model)
    resumed.shows("Finished")
    stage.becomes("worker", "idle")
    gate = Gate(stage)
    resumed.model.will(gate.step, Say("Turn over."))
    stage.send()
    gate.reached()
    later, urgent = stage.send(notify="idle"), stage.send(notify="immediate")
    stage.watcher_has_spoken(urgent)
    gate.open()

    assert "Turn over." not in str(resumed.model.hears(urgent).body)
    assert "Turn over." in str(resumed.model.hears(later).body)


def test_the_launcher_works_when_codex_starts_its_own_daemon(stage, request):
    request.addfinalizer(lambda: shutil.rmtree(stage.home / ".codex/packages", ignore_errors=True))  # 400 MB
    stage.set_up("codex", "default", "worker", daemon=False)
    not_ours, model = stage.send("default"), Model()
    model.will(Run("agentpost whoami"))

    stage.start("codex", "Who are you?", agent="worker", model=model)

    model.hears("worker\thost session")
    stage.becomes("worker", "idle")
    model.hears(stage.send())
    assert not model.told(not_ours)


def test_mail_announced_to_a_closed_thread_is_announced_to_the_next(stage):
    config = stage.home / ".codex" / "config.toml"
    config.write_text(config.read_text().replace("unload_delay_secs = 2", "unload_delay_secs = 600"))
    closed = stage.arm("codex")
    closed.quit()
    token = stage.send()
    closed.model.hears(token)

    successor = stage.start("codex")
    assert token in successor.turn()[0].news
    successor.model.hears(later := stage.send())
    assert not closed.model.told(later)


def test_what_a_closed_thread_claims_is_told_to_the_next(stage):
    config = stage.home / ".codex" / "config.toml"
    config.write_text(config.read_text().replace("unload_delay_secs = 2", "unload_delay_secs = 600"))
    closed = stage.arm("codex")
    closed.quit()
    closed.model.will(Run("agentpost next"), Say("Done."))
    token = stage.send()
    closed.model.hears("Please have a look.")
    stage.becomes("worker", "idle")

    news = stage.start("codex").turn()[0].news
    assert f"your last session claimed {token}" in news


def test_identity_is_never_the_daemons(stage):
    stage.directory.register("stranger")
    stage.daemon = stage.start_codex_daemon({"AGENTPOST_AGENT": "stranger"})
    stage.set_up("codex")
    terminal = stage.start("codex")
    assert "unknown_sender" in terminal.turn(Run("agentpost whoami"))[-1].news

    stage.set_up("codex", "worker")
    assert "worker" in terminal.turn(Run("agentpost whoami"))[-1].news
    assert stage.directory.presence("stranger").last_seen is None


def test_off_the_daemon(stage):
    stage.set_up("codex", "default", "worker")
    backlog = stage.send()
    terminal = stage.start("codex", "--no-daemon", agent="worker")
    gate, model = Gate(stage), terminal.model
    model.will(gate.step, Say("Turn over."), Say("Held mail seen."))
    terminal.enter("Work for long.")
    gate.reached()
    later, urgent = stage.send(notify="idle"), stage.send(notify="immediate")
    gate.open()
    terminal.shows("Held mail seen.")

    assert backlog in model.requests[0].news
    assert urgent in model.hears(gate.passed).news
    assert "Turn over." in str(model.hears(later).body)

    stage.becomes("worker", "idle")
    model.hears(stage.send())
    stage.becomes("worker", "idle")
    terminal.quit()
    stage.becomes("worker", "offline")
    until(lambda: not stage.helpers())


def test_hooks_that_run_through_fish_with_no_proc(stage):
    fish = stage.home / ".config/fish/config.fish"
    fish.parent.mkdir(parents=True)
    fish.write_text(f"set -x PYTHONPATH {without_proc(stage.home)['PYTHONPATH']}\n")
    # This puts fish between Codex and the hook, whatever the account's shell is.
    hook = stage.folder / "bin/agentpost"
    real = hook.resolve()
    hook.unlink()
    hook.write_text(f"#!{shutil.which('fish')}\n{real} $argv\nexit $status\n")
    hook.chmod(0o755)

    terminal = stage.arm("codex", "--no-daemon")
    terminal.model.hears(stage.send())


@pytest.mark.parametrize("options", [["--no-daemon"], ["-c", "model_reasoning_effort=low"]])
def test_a_launch_off_the_daemon_does_not_take_a_later_thread(stage, options):
    stage.set_up("codex", "default", "worker")
    launched = stage.start("codex", *options, agent="worker")

    plain = stage.start("codex")
    assert "default\t" in plain.turn(Run("agentpost whoami"))[-1].news

    stage.codex_model(launched.model)
    assert "worker\t" in launched.turn(Run("agentpost whoami"))[-1].news


def test_wakes_go_on_after_the_daemon_restarts(stage):
    terminal = stage.arm("codex")
    stage.daemon.close()
    stage.becomes("worker", "offline")
    token = stage.send()

    stage.start_codex_daemon()

    # If the machine is slow the watcher has left by now, and the next turn brings it back.
    until(lambda: terminal.model.told(token) or not stage.helpers())
    terminal.turn()
    terminal.model.hears(token)
    stage.becomes("worker", "idle")
    terminal.model.hears(stage.send())


def test_exec_catches_up(stage):
    stage.set_up("codex", "worker")
    token, model = stage.send(), stage.codex_model(Model())
    stage.run("codex", "exec", "Go.")
    assert len(model.told(token)) == 1
    stage.becomes("worker", "offline")


def test_the_launcher_passes_overrides_to_exec(stage):
    stage.set_up("codex", "default", "worker")
    token, model = stage.send(), stage.codex_model(Model())
    stage.agentpost("codex", "--agent", "worker", "exec", "-c", "model_reasoning_effort=low", "Go.")
    assert len(model.told(token)) == 1


def test_a_patch_is_checked_however_it_is_applied(stage):
    terminal = stage.arm("codex")
    (stage.project / "src").mkdir()
    TaskBoard("sender", root=stage.office).lock([stage.project / "src"])

    def patch(path):
        return f"*** Begin Patch\n*** Add File: {path}\n+x = 1\n*** End Patch\n"

    _, in_code, in_shell = terminal.turn(
        Call("exec", f"text(await tools.apply_patch({json.dumps(patch('src/x.py'))}))"),
        Run(f"cd src && apply_patch <<'EOF'\n{patch('y.py')}EOF"),
    )
    assert "locked by sender" in in_code.news
    assert "locked by sender" in in_shell.news
    assert not list((stage.project / "src").iterdir())


def test_trust_needs_consent_and_survives_upgrades_and_neighbours(stage):
    def untrusted():
        return "FAIL\tcodex trusted" in stage.run("agentpost", "doctor", check=False).stdout

    assert "Hooks need review" in stage.agentpost("install", "codex")
    assert untrusted()
    assert "TO-DO" not in stage.agentpost("install", "codex", "--trust")
    (stage.home / ".agents/skills/agentpost/SKILL.md").write_text("An older skill.")
    assert "updated" in stage.agentpost("install", "codex")
    assert not untrusted()

    # Another tool's hook, behind ours and trusted by the user.
    path = stage.home / ".codex" / "hooks.json"
    hooks = json.loads(path.read_text())
    hooks["hooks"]["Stop"].append({"hooks": [{"type": "command", "command": "touch ~/neighbour-ran"}]})
    path.write_text(json.dumps(hooks))
    stage.daemon = stage.start_codex_daemon()
    review = stage.codex(ready="Hooks need review")
    review.choose("Trust all")
    review.shows("GPT-6-Sol")
    review.quit()

    stage.agentpost("uninstall", "codex")

    stage.run("codex", "exec", "Go.")
    assert (stage.home / "neighbour-ran").exists()
