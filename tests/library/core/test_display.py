"""What a notebook shows, and what a cell that is run again does. tests/e2e/frameworks has a real kernel."""

import sys
from html.parser import HTMLParser
from types import SimpleNamespace

import pytest

from agentpost import AgentChannel, AgentRuntime, Mailbox

MARKUP = '<script>alert(1)</script><img src=x onerror="alert(1)">'
BODY = f"**Bold** {MARKUP} [link](javascript:alert(1)) ![picture](https://example.invalid/a.png)"


class Page(HTMLParser):
    def __init__(self, value):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(value._repr_html_())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        assert not any("alert" in (value or "") for _, value in attributes)

    def handle_data(self, data):
        self.text += data


def test_users_text_stays_text_in_every_display(directory):
    directory.register("bob", summary=MARKUP, roles=[MARKUP])
    directory.set_status("bob", MARKUP)
    alice, inbox = AgentChannel("alice"), Mailbox("alice")
    asked = alice.question("bob,carol", BODY, subject=MARKUP)
    AgentChannel("bob").reply(asked.message_id, BODY)

    with_bodies = [
        inbox.read(asked.message_id),
        inbox.thread(asked.message_id),
        alice.panel(asked.message_id),
    ]
    for value in [*with_bodies, asked, inbox, inbox.list(), directory]:
        page = Page(value)
        assert MARKUP in page.text
        assert not {"script", "img"} & set(page.tags)
    assert all("strong" in Page(value).tags for value in with_bodies)
    assert "carolpending" in Page(with_bodies[-1]).text
    assert inbox.count() == 1


def test_a_long_listing_or_body_is_cut_and_says_so(directory):
    alice, bob = AgentChannel("alice"), Mailbox("bob")
    assert Page(bob).text == "Unread for bob: 0"
    for _ in range(53):
        sent = alice.message("bob", "word " * 5000)
    assert Page(bob).tags.count("tr") == 51
    assert "And 3 more." in Page(bob).text
    assert "And 5,000 more characters" in Page(bob.read(sent.message_id)).text


@pytest.fixture
def shell(monkeypatch):
    shell = SimpleNamespace(execution_count=1)
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: shell))
    return shell


def test_a_later_cell_takes_over_only_its_own_agent(directory, shell):
    with AgentRuntime("bob").serve_in_background(lambda letter: "old"), AgentRuntime("carol"):
        shell.execution_count += 1
        with AgentRuntime("bob").serve_in_background(lambda letter: "new") as again:
            assert not again.is_standby
            assert AgentChannel("alice").ask("bob", "Which?", timeout=30).answer.body == "new"
            assert directory.presence("carol").is_live


def test_a_standby_in_a_notebook_says_so(directory, shell):
    with AgentRuntime("bob"), pytest.warns(UserWarning, match="stands by"), AgentRuntime("bob") as second:
        assert second.is_standby


def test_a_program_that_only_imports_ipython_gets_a_standby(directory, monkeypatch):
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: None))
    with AgentRuntime("bob") as first, AgentRuntime("bob") as second:
        assert (first.is_standby, second.is_standby) == (False, True)
