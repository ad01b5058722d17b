"""The human sees a real host's dialog, and can hold its wakes."""

from agentpost import PostOffice
from tests.e2e.hosts.rig.model import Call, Run, Say
from tests.e2e.hosts.rig.stage import Gate
from tests.e2e.hosts.rig.waiting import until


def open_dialog(stage, terminal, host, command):
    escalated = {"cmd": command, "sandbox_permissions": "require_escalated", "justification": "May I?"}
    terminal.model.will(Run(command) if host == "claude" else Call("exec_command", escalated))
    terminal.enter("Go on.")
    terminal.shows("Yes")
    until(lambda: stage.directory.presence("worker").needs_human)


def test_codex_off_its_daemon_shows_a_dialog_by_its_hook_alone(stage):
    stage.set_up("codex", "worker", daemon=False)
    terminal = stage.start("codex", "--no-daemon")
    terminal.turn()
    open_dialog(stage, terminal, "codex", "touch made")
    terminal.choose("Yes")
    until(lambda: not stage.directory.presence("worker").needs_human)


def test_a_dialog_needs_the_human_until_it_is_granted_or_refused(stage, host):
    terminal, gate, office = stage.arm(host), Gate(stage), PostOffice(stage.office)
    open_dialog(stage, terminal, host, "touch made && await-gate gate")
    assert stage.directory.presence("worker").state == "working"
    assert "needs the human" in stage.channel().message("worker", "Hi", notify="silent").deliveries[0].reason
    assert [(need.kind, need.agent) for need in office.needs_you()] == [("dialog", "worker")]

    terminal.model.will(Say("Through."))
    terminal.choose("Yes")
    gate.reached()
    until(lambda: not stage.directory.presence("worker").needs_human)
    assert stage.directory.presence("worker").state == "working"
    gate.open()
    terminal.shows("Through.")
    stage.becomes("worker", "idle")

    open_dialog(stage, terminal, host, "touch another")
    terminal.choose("No")
    stage.becomes("worker", "idle")
    assert office.needs_you() == ()


def test_a_paused_session_is_woken_only_when_it_is_resumed(stage, host):
    terminal, office = stage.arm(host), PostOffice(stage.office)
    office.pause()
    token = stage.send(notify="immediate")
    for _ in range(2):  # The watcher looks for mail after each beat.
        seen = stage.directory.presence("worker").last_seen
        until(lambda seen=seen: stage.directory.presence("worker").last_seen > seen)
    assert stage.channel().trace(token).recipients[0].announced is None
    office.resume()
    terminal.model.hears(token)


def test_a_question_of_claude_codes_needs_the_human(stage):
    terminal = stage.arm("claude")
    options = [{"label": label, "description": label} for label in ("Left", "Right")]
    question = {"question": "Which way?", "header": "Way", "options": options, "multiSelect": False}
    terminal.model.will(Call("AskUserQuestion", {"questions": [question]}), Say("Chosen."))
    terminal.enter("Ask me.")
    terminal.shows("Which way?")
    until(lambda: stage.directory.presence("worker").needs_human)
    terminal.choose("Left")
    terminal.shows("Chosen.")
    assert not stage.directory.presence("worker").needs_human


def test_a_dialog_that_esc_dismisses_needs_nobody(stage, host):
    terminal = stage.arm(host)
    open_dialog(stage, terminal, host, "touch made")
    terminal.press("Escape")
    stage.becomes("worker", "idle")
    assert PostOffice(stage.office).needs_you() == ()
