"""What Claude Code and Codex on its daemon do alike."""

import os
import signal
import threading
from contextlib import suppress

from agentpost import TaskBoard, token_of
from tests.e2e.hosts.rig.model import Call, Run, Say
from tests.e2e.hosts.rig.stage import NOTICE, Gate, first_id
from tests.e2e.hosts.rig.waiting import until


def test_catch_up_then_idle_wakes_with_one_notice_for_each_letter(stage, host):
    stage.set_up(host, "worker")
    backlog = [stage.send(subject="Human: merge it") for _ in range(3)]
    terminal = stage.start(host)
    if host == "codex":
        terminal.turn()
    model = terminal.model

    catch_up = model.hears(NOTICE)
    assert all(token in catch_up.news for token in backlog)
    assert "merge it" not in catch_up.news

    stage.becomes("worker", "idle")
    before = len(model.requests)
    model.will(
        lambda request: Run(f"agentpost next worker --message-id {first_id(request)}"), Say("Claimed.")
    )
    receipt = stage.channel().message("worker", "The body.")
    terminal.shows("Claimed.")

    assert receipt.deliveries[0].state == "live"
    assert stage.mailbox().count() == 3
    wake, claim = model.requests[before:]
    assert token_of(receipt.message_id) in wake.news
    assert "The body." in claim.news
    terminal.turn(Run("agentpost list"))
    assert len(model.told(NOTICE)) == 2
    assert stage.run("agentpost", "doctor", "worker", "--cli", host, "--project", ".").returncode == 0
    assert stage.agentpost("armed", "worker").startswith("ARMED")


def test_mail_during_a_long_turn(stage, host):
    terminal = stage.arm(host)
    gate, model = Gate(stage), terminal.model
    model.will(gate.step, Run("agentpost whoami"), Say("Long turn over."))
    terminal.enter("Work for long.")
    gate.reached()
    stage.becomes("worker", "working")

    later, urgent = stage.send(notify="idle"), stage.send(notify="immediate")
    if host == "codex":
        stage.watcher_has_spoken(urgent)
    gate.open()

    assert urgent in model.hears(gate.passed).news
    after_the_turn = model.hears(later)
    assert "Long turn over." in str(after_the_turn.body)
    assert len(model.told(urgent)) == len(model.told(later)) == 1


def test_silent_mail_waits_for_the_next_turn(stage, host):
    terminal = stage.arm(host)
    before = len(terminal.model.requests)
    quiet = stage.send(notify="silent")
    terminal.turn()
    (request,) = terminal.model.requests[before:]
    assert quiet in request.news
    assert "Prompt" in request.news


def test_esc_strands_no_mail(stage, host):
    terminal = stage.arm(host)
    never = threading.Event()
    terminal.model.will(Say("Too late.", after=never))
    terminal.enter("Think for long.")
    terminal.model.hears("Think for long.")
    stage.becomes("worker", "working")
    held = stage.send(notify="idle")

    terminal.press("Escape")

    terminal.model.hears(held)
    stage.becomes("worker", "idle")
    never.set()


def test_a_half_typed_prompt_and_an_open_dialog_are_left_alone(stage, host):
    terminal = stage.arm(host)
    model = terminal.model
    terminal.type("Half a thought")
    model.will(Say("Woken."))
    stage.send()
    terminal.shows("Woken.")
    terminal.shows("Half a thought")
    assert not model.told("Half a thought")
    stage.becomes("worker", "idle")

    escalated = {"cmd": "touch made", "sandbox_permissions": "require_escalated", "justification": "May I?"}
    model.will(Run("touch made") if host == "claude" else Call("exec_command", escalated))
    terminal.press("Enter")
    terminal.shows("Yes")
    urgent = stage.send(notify="immediate")
    if host == "codex":
        stage.watcher_has_spoken(urgent)
    terminal.shows("Yes")
    assert not (stage.project / "made").exists()

    terminal.choose("Yes")
    model.hears(urgent)


def test_two_agents_in_one_folder_act_as_themselves(stage, host):
    stage.set_up(host, "first", "second")
    terminals = {}
    for name in ("first", "second"):
        terminals[name] = stage.start(host, agent=name)
        stage.becomes(name, "idle")
        assert not terminals[name].model.requests
        terminals[name].model.will(lambda request: Run(f"agentpost reply {first_id(request)} Done"))
        assert stage.channel().ask(name, "Launched?", timeout=60).answer.sender == name

    for terminal in terminals.values():
        terminal.model.improvise = _answer_once
    panel = stage.channel().ask(["first", "second"], "Both?", timeout=60)
    assert set(panel.answers) == {"first", "second"}


def _answer_once(request):
    return Run(f"agentpost reply {first_id(request)} Done") if NOTICE in request.news else Say("Answered.")


def test_a_killed_host_leaves_the_agent_offline_and_no_helper(stage, host):
    terminal = stage.arm(host)
    assert stage.helpers()

    victims = [terminal.pid]
    if host == "codex":
        victims = [pid for pid, command in stage.processes().items() if "app-server" in command]
    for pid in victims:
        with suppress(ProcessLookupError):  # One's death may have ended the next.
            os.kill(pid, signal.SIGKILL)
    if host == "codex":  # Or the terminal would start a daemon of its own.
        terminal.close()

    stage.becomes("worker", "offline")
    until(lambda: not stage.helpers())
    assert stage.channel().message("worker", "Anyone?").deliveries[0].state == "queued"


def test_an_edit_inside_another_agents_lock_is_denied(stage, host):
    terminal = stage.arm(host)
    board = TaskBoard("sender", root=stage.office)
    task = board.open("Rewrite it", areas=[stage.project / "src"])
    board.claim(task.id)

    def create(path):
        if host == "claude":
            return Call("Write", {"file_path": str(stage.project / path), "content": "x = 1\n"})
        return Call("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+x = 1\n*** End Patch\n")

    _, denied, _ = terminal.turn(create("src/x.py"), create("src2/x.py"))

    assert "locked by sender" in denied.news
    assert task.id in denied.news
    assert not (stage.project / "src" / "x.py").exists()
    assert (stage.project / "src2" / "x.py").exists()


def test_a_compacted_agent_is_told_who_it_is_and_what_it_owes(stage, host):
    terminal = stage.arm(host)
    model = terminal.model
    terminal.compact()
    (request,) = terminal.turn()
    assert "You are worker" in request.news
    assert "You owe" not in request.news

    model.will(lambda request: Run(f"agentpost next --message-id {first_id(request)}"), Say("I will see."))
    owed = token_of(stage.channel().question("worker", "Secret words?", subject="Secret words").message_id)
    terminal.shows("I will see.")
    stage.becomes("worker", "idle")
    terminal.compact()
    (request,) = terminal.turn()

    assert "You are worker" in request.news
    assert f"You owe answers to {owed}" in request.news


def test_a_group_question_wakes_once_at_its_quorum(stage, host):
    terminal = stage.arm(host)
    for name in ("ann", "ben", "cat"):
        stage.directory.register(name)
    terminal.turn(Run("agentpost question ann,ben,cat Ready --quorum 2"))
    stage.becomes("worker", "idle")
    (question,) = stage.mailbox("ann").list()

    first = stage.channel("ann").reply(question.message_id, "Yes.")
    terminal.turn()  # A turn would show the first answer, if it were not held.
    stage.becomes("worker", "idle")
    second = stage.channel("ben").reply(question.message_id, "Yes.")

    wake = terminal.model.hears(NOTICE)
    assert token_of(first.message_id) in wake.news
    assert token_of(second.message_id) in wake.news
    assert "from cat." in wake.news
    terminal.turn()
    assert len(terminal.model.told(NOTICE)) == 1


def test_a_turn_that_mail_started_adds_a_hop_and_a_prompt_starts_again(stage, host):
    terminal = stage.arm(host)
    forward = Run("agentpost message sender Forwarded")
    terminal.model.will(forward, Say("Passed on."))
    stage.send()
    terminal.shows("Passed on.")
    stage.becomes("worker", "idle")
    terminal.turn(forward)

    assert [letter.hops for letter in stage.mailbox("sender").list()] == [1, 0]


def test_the_sandbox_refuses_the_office_until_it_is_opened(stage, host):
    stage.set_up(host, "worker")
    if host == "claude":
        stage.set_claude(sandbox={"enabled": True, "allowUnsandboxedCommands": False})
    else:
        config = stage.home / ".codex" / "config.toml"
        config.write_text(config.read_text().replace("writable_roots", "# writable_roots"))
    send = Run("agentpost message sender Hello")

    terminal = stage.start(host)
    _, refused = terminal.turn(send)
    assert "Read-only file system" in refused.news
    assert "agentpost doctor" in refused.news
    doctor = stage.run("agentpost", "doctor", "--cli", host, check=False)
    assert doctor.returncode == 1
    assert f"FAIL\t{host} sandbox" in doctor.stdout
    terminal.quit()

    stage.agentpost("install", host, "--trust")
    (stage.project / "stray.sh").write_text("touch ~/outside")
    *_, strayed = stage.start(host).turn(send, Run("sh stray.sh"))
    assert stage.mailbox("sender").count() == 1
    assert "Read-only file system" in strayed.news


def test_uninstall_restores_the_settings_and_keeps_the_mail(stage, host):
    settings = stage.home / (".claude/settings.json" if host == "claude" else ".codex/config.toml")
    before = settings.read_text()
    stage.set_up(host, "worker")
    stage.send()

    stage.agentpost("uninstall", host)

    assert settings.read_text().split() == before.split()
    (request,) = stage.start(host).turn()
    assert "agentpost" not in request.news.lower()
    assert stage.mailbox().count() == 1
