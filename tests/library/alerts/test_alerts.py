"""Alerts go to a stand-in for the desktop's notifier, and to a receiver on loopback."""

import subprocess
import sys
import threading
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest

from agentpost import AgentChannel, AgentRuntime, InvalidInput, Mailbox, alerts
from agentpost._alerts import timing
from agentpost._alerts.timing import Cost, Newcomers
from agentpost.hosting import Watcher
from agentpost.testing import TemporaryOffice
from tests.library.permissions import is_private, open_to_others

RESIDENT = (
    "import sys, agentpost\nwith agentpost.AgentRuntime(sys.argv[1]): print(flush=True); sys.stdin.read()"
)


@contextmanager
def resident(name):
    command = [sys.executable, "-c", RESIDENT, name]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process
        process.kill()


def ask(text="Secret plan?", **options):
    return AgentChannel("alice").question("operator", text, **options)


def test_a_burst_is_one_alert_between_processes_and_across_restarts(directory, desktop, eventually):
    for _ in range(7):
        ask(subject="Secret subject")
    with resident("bob"), resident("carol"):
        eventually(desktop)
    ask()
    with AgentRuntime("bob"):
        eventually(lambda: len(desktop()) > 1)
    (first, listed), (second, _) = desktop()
    assert (first, second) == ("AgentPost: 7 things need you", "AgentPost: 1 thing needs you")
    assert listed.startswith("alice asks you") and listed.endswith("and 2 more")
    assert "Secret" not in str(desktop())


def test_a_hanging_service_holds_up_nothing_and_text_stays_text(directory, desktop, receiver, eventually):
    services = (f"{receiver.url}/hang", f"{receiver.url}/phone")
    alerts.write_settings(alerts.AlertSettings(services=services, text=True))
    ask('<b>$(id)</b> "x" \\n\x1b[2J')
    with AgentRuntime("bob").serve_in_background(lambda letter: "pong"):
        eventually(lambda: len(receiver.got) == 2 and desktop())
        assert AgentChannel("alice").ask("bob", "ping", timeout=30).answer.body == "pong"
    assert '<b>$(id)</b> "x" \\n [2J' in receiver.got["/phone"]["message"]
    if sys.platform == "linux":
        assert '&lt;b&gt;$(id)&lt;/b&gt; "x" \\\\n [2J' in desktop()[0][1]


def test_an_alert_that_failed_is_left_to_the_next_process(directory, desktop, tmp_path, caplog, eventually):
    (tmp_path / "broken").touch()
    ask()
    watcher = Watcher("claude", "one")
    assert watcher.start()
    try:
        eventually(lambda: "no desktop here" in caplog.text)
        (tmp_path / "broken").unlink()
        with resident("bob"):
            eventually(desktop)
    finally:
        watcher.close()
    assert len(desktop()) == 1
    assert Mailbox("operator").count() == 1


def test_only_a_real_office_with_a_resident_has_an_alert_thread(directory, desktop, monkeypatch):
    def threads():
        return [each.name for each in threading.enumerate()].count("agentpost-alerts")

    with AgentRuntime("alice"), AgentRuntime("bob"):
        assert threads() == 1
    with TemporaryOffice() as office:
        office.colleague("ann")
        assert threads() == 0
    monkeypatch.setenv("AGENTPOST_ALERTS", "off")
    with alerts.sending_alerts():
        assert threads() == 0


@pytest.mark.parametrize(
    ("lists", "expected"),
    [
        (["a", "a", "", "", "", ""], {}),
        (["a", "ab", "abc", "abc", "abc", "abc"], {5: "abc"}),
        (["a"] * 4 + ["b"] * 10, {3: "a", 13: "b"}),
        (["abcdefghijklm"[: n + 1] for n in range(13)], {12: "abcdefghij"}),
    ],
    ids=["brief", "burst", "gap", "endless burst"],
)
def test_what_is_due_at_each_second(lists, expected):
    newcomers = Newcomers()
    due = {second: "".join(sorted(newcomers.take_due(items, second))) for second, items in enumerate(lists)}
    assert {second: items for second, items in due.items() if items} == expected


def test_settings_are_owner_only_and_may_be_written_by_hand():
    alerts.write_settings(alerts.AlertSettings())
    path = Path(alerts.settings_path())
    assert is_private(path)
    assert is_private(path.parent)
    path.write_bytes(b'\xef\xbb\xbfDesktop = false\r\nservices = " ntfys://hush "\r\n')
    open_to_others(path)
    assert alerts.read_settings() == alerts.AlertSettings(desktop=False, services=("ntfys://hush",))
    assert is_private(path)
    path.write_text('services = ["hush"]')
    with pytest.raises(InvalidInput, match="list of Apprise URLs") as refusal:
        alerts.read_settings()
    assert "hush" not in str(refusal.value)
    open_to_others(path, writing=True)
    with pytest.raises(InvalidInput, match="Other users can write"):
        alerts.read_settings()


def test_a_service_that_refuses_is_reported_without_its_url(desktop, receiver):
    alerts.write_settings(alerts.AlertSettings(desktop=False, services=(f"{receiver.url}/refuse",)))
    assert alerts.send_trial() == (
        alerts.Outcome("1 json", "the service refused it, or cannot be reached", may_have_arrived=False),
    )


def test_a_program_ends_while_a_service_still_hangs(directory, desktop, receiver, eventually):
    alerts.write_settings(alerts.AlertSettings(desktop=False, services=(f"{receiver.url}/hang",)))
    ask()
    with resident("bob") as process:
        eventually(lambda: receiver.got)
        process.stdin.close()
        assert process.wait(15) == 0  # The service is given 20 seconds.


def test_a_coarse_processor_clock_does_not_make_a_quick_check_rare(monkeypatch):
    clocks = SimpleNamespace(thread_time=count(0, 0.0156).__next__, perf_counter=count(0, 0.0001).__next__)
    monkeypatch.setattr(timing, "time", clocks)
    cost = Cost()
    for _ in range(2):
        with cost.measuring():
            pass
    assert cost.interval(0.00015, at_least=2) == 2
