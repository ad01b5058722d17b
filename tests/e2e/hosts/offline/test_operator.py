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


def test_a_dialog_needs_the_human_until_it_is_answered_or_dismissed(stage, host):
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
    until(lambda: terminal.press("Escape") or not office.needs_you())
    stage.becomes("worker", "idle")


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
