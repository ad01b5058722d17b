"""`top` in a real terminal, driven by keys."""

import subprocess
import tempfile

import pytest

from agentpost import AgentChannel, AgentRuntime, Mailbox, OfficeBoard, TaskBoard
from tests.cli.running import COMMAND


class Top:
    def __init__(self, socket, eventually):
        self._tmux = ["tmux", "-u", "-f", "/dev/null", "-S", socket]
        self._eventually = eventually

    def tmux(self, *arguments):
        return subprocess.run([*self._tmux, *arguments], capture_output=True, text=True, check=True).stdout

    def start(self):
        self.tmux("new-session", "-d", "-x", "100", "-y", "36", *COMMAND, "top")

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def shows(self, text):
        try:
            self._eventually(lambda: text in self.tmux("capture-pane", "-p"))
        except AssertionError:
            pytest.fail(f"{text!r} is not on the screen:\n{self.tmux('capture-pane', '-p')}")


@pytest.fixture
def top(directory, eventually):
    with tempfile.TemporaryDirectory() as folder:  # A socket's path must be short.
        top = Top(f"{folder}/tmux", eventually)
        yield top
        top.tmux("kill-server")


def test_an_answer_goes_to_the_selected_question_whatever_changes_around_it(top, directory):
    first = AgentChannel("alice").question("operator", "First?")
    AgentChannel("bob").question("operator", "[bold]Ship[/] [@click=app.quit]it?\x1b[2J")
    top.start()
    top.shows("Needs you (2)")
    assert directory.presence("operator").is_live
    top.press("Down")
    AgentChannel("alice").retract(first.message_id)
    for _ in range(2):
        AgentChannel("carol").question("operator", "Later?")
    top.shows("Needs you (3)")
    top.press("Enter")
    top.shows(r"[bold]Ship[/] [@click=app.quit]it?\x1b[2J")
    top.press("r", "yes, pause up", "C-j", "quickly", "Enter")
    top.shows("Answered question")
    answer = Mailbox("bob").read(Mailbox("bob").list()[0].message_id)
    assert (answer.sender, answer.kind, answer.body) == ("operator", "answer", "yes, pause up\nquickly")
    assert not directory.presence("bob").paused


def test_a_withdrawn_question_takes_no_answer_and_the_draft_is_kept(top):
    old = AgentChannel("alice").question("operator", "Drop the test database?")
    top.start()
    top.shows("Needs you (1)")
    top.press("Enter", "r", "my draft")
    top.shows("my draft")
    AgentChannel("alice").question("operator", "Drop the real one?", replaces=old.message_id)
    top.press("Enter")
    top.shows("was withdrawn")
    top.press("Escape")
    top.shows("Answer  m Write")
    top.press("Escape")
    top.shows("Drop the real one? (alice asks you")
    top.press("Down", "Enter", "r")
    top.shows("Drop the real one?")
    top.shows("my draft")
    assert Mailbox("alice").count() == 0


def test_only_the_version_on_screen_is_approved(top):
    board, bob = OfficeBoard(), TaskBoard("bob")
    task = bob.claim(TaskBoard("alice").open("Fix the parser", reviewer="carol").id)
    bob.finish(task.id, result="first try")
    top.start()
    top.shows("Needs you (1)")
    top.press("Enter")
    top.shows("first try")
    board.request_changes(task.id, "More tests.")
    bob.finish(task.id, result="second try")
    top.press("a")
    top.shows("has changed")
    assert board.get(task.id).status == "awaiting_approval"
    top.press("Escape")
    top.shows("Quit")
    top.press("Enter")
    top.shows("second try")
    top.press("a", "a")
    top.shows(f"Approved task {task.id}")
    assert board.get(task.id).status == "done"


def test_pausing_one_agent_and_all(top, directory):
    top.start()
    top.shows("Agents (3)")
    top.press("Tab", "Down", "p")
    top.shows("bob is paused")
    assert [directory.presence(name).paused for name in ("alice", "bob")] == [False, True]
    top.press("P")
    top.shows("Paused everyone.")
    assert directory.presence("alice").paused
    top.press("U")
    top.shows("Resumed everyone.")
    assert not directory.presence("bob").paused


def test_in_an_agents_session_it_only_watches(top, directory, monkeypatch):
    monkeypatch.setenv("AGENTPOST_AGENT", "alice")
    top.start()
    top.shows("may not act as the operator")
    top.shows("No mail yet.")
    assert not directory.presence("operator").is_live


def test_a_question_without_a_subject_is_listed_by_its_first_line(top):
    AgentChannel("alice").question("operator", "Ship on Friday?\nAll tests pass.")
    top.start()
    top.shows("Ship on Friday? (alice asks you")


@pytest.mark.parametrize(("key", "said", "unread"), [("d", "Dismissed", 0), ("t", "back to bob", 1)])
def test_a_failed_job_is_dismissed_or_tried_again(top, eventually, key, said, unread):
    with AgentRuntime("bob").serve_in_background(lambda letter: 1 / 0):
        AgentChannel("alice").message("bob", "Divide")
        eventually(Mailbox("bob").failed)
    top.start()
    top.shows("Needs you (1)")
    top.press("Enter")
    top.shows("Try again")
    top.press(key)
    top.shows(said)
    assert (Mailbox("bob").failed(), Mailbox("bob").count()) == ((), unread)
