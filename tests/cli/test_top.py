import pytest
from rich.console import Console

from agentpost import AgentChannel, AgentRuntime, Mailbox, TaskBoard
from agentpost_cli.top.panels import frame_of
from agentpost_cli.top.sections import Section
from tests.cli.running import data, on_terminal, rows, without_styles


@pytest.fixture
def busy(directory):
    AgentChannel("alice").question(["bob", "carol"], "Well?", subject="[bold]Ship it?\x1b[2J")
    TaskBoard("bob").claim(TaskBoard("alice").open("Fix the parser", areas=["/src"]).id)
    directory.set_status("carol", "out of quota")


def test_a_terminal_shows_every_section_and_users_text_as_text(busy):
    with AgentRuntime("bob"):
        screen = without_styles(on_terminal("top", "--once"))
    for expected in (
        "idle",
        "out of quota",
        "bob, carol",
        r"[bold]Ship it?\x1b[2J",
        "Fix the parser",
        "/src",
    ):
        assert expected in screen
    assert "\x1b" not in screen
    assert max(map(len, screen.splitlines())) <= 80


@pytest.mark.parametrize("height", [6, 20])
def test_a_longer_right_column_stays_on_the_right(height):
    sections = [Section("Short", ["Name"], [["a"]], ""), Section("Long", ["Name"], [["b"]] * 3, "")]
    screen = Console(width=140, height=height, legacy_windows=False)
    lines = screen.render_lines(frame_of(sections, screen.width, height))
    texts = ["".join(segment.text for segment in line) for line in lines]
    assert [text.index(" b ") > 70 for text in texts if " b " in text] == [True] * 3
    assert texts[-1].startswith(" " * 70) and len(texts) == height


def test_a_pipe_gets_one_frame_and_nothing_is_consumed(busy, cli):
    assert {row[0] for row in rows(cli("top"))} == {"AGENTS", "QUESTIONS", "TASKS", "LOCKS", "MAIL"}
    assert data(cli("top", "--json"))["overview"]["questions"][0]["pending"] == ["bob", "carol"]
    assert Mailbox("bob").count() == Mailbox("carol").count() == 1


def test_an_office_that_does_not_exist_yet_is_shown_empty_and_not_made(root):
    assert "Nobody is registered yet." in on_terminal("top", "--once")
    assert not root.exists()
