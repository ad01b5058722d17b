"""The commands that list, read, claim, wait and watch."""

import json
import os
import subprocess

import pytest

from agentpost import AgentChannel, Mailbox, to_data
from tests.cli.running import COMMAND, data, redirected, rows, started
from tests.library.support import LONG, ids


@pytest.fixture
def alice(directory):
    return AgentChannel("alice")


def test_list_read_next_and_release(cli, alice, monkeypatch):
    monkeypatch.setenv("AGENTPOST_AGENT", "bob")
    first, second = alice.question("bob", "Why?\r\n\t`x`", subject="Plan"), alice.message("bob", "Hello")
    listed = rows(cli("list"))
    assert [row[0] for row in listed] == ids([first, second])
    assert (listed[0][1:3], listed[0][-1]) == (["alice", "question"], "Plan")
    assert cli("read", first.message_id).stdout.endswith("\n\nWhy?\r\n\t`x`\n")
    assert rows(cli("next", "--message-id", second.token))[0] == ["MESSAGE", second.message_id]
    assert data(cli("next", "--json")) == to_data(Mailbox("bob").read(first.message_id))
    assert "already_claimed" in cli("next", "--message-id", first.token, status=1).stderr
    cli("release", first.token)
    assert [each["message_id"] for each in data(cli("list", "--state", "read", "--json"))] == ids([second])


def test_with_no_mail_only_next_and_wait_exit_with_3(cli, alice):
    assert cli("list", "bob").stdout == cli("search", "x", "--from", "bob").stdout == ""
    assert data(cli("list", "bob", "--json")) == []
    assert cli("next", "bob", status=3).stdout == cli("wait", "bob", "--timeout", "0", status=3).stdout == ""


@pytest.mark.parametrize("redirection", [">&-", "1</dev/null"])
def test_a_letter_that_next_cannot_print_stays_unread(alice, redirection):
    alice.message("bob", "Hello")
    for options in ([], ["--json"]):
        done = redirected(redirection, "next", "bob", *options)
        assert (done.returncode, len(done.stderr.splitlines()), Mailbox("bob").count()) == (1, 1, 1)


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_broken_pipe_ends_next_as_it_ends_other_programs(alice, options):
    alice.message("bob", "Hello")
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as broken:
        assert subprocess.run([*COMMAND, "next", "bob", *options], stdout=broken).returncode == 141
    assert Mailbox("bob").count() == 1


def test_an_id_in_the_agents_place_is_told_the_right_form(cli, alice):
    sent = alice.message("bob", "Hello")
    assert "next [AGENT] --message-id ID" in cli("next", sent.token, status=1).stderr
    assert "read [AGENT] ID" in cli("read", sent.message_id, "bob", status=1).stderr


def test_a_timeout_may_be_a_duration(cli, alice):
    cli("ask", "alice", "bob", "Why?", "--wait", "0s", status=3)
    assert len(rows(cli("wait", "bob", "--timeout", "2m"))) == 1


def test_a_listing_shows_50_and_says_how_to_go_on(cli, alice):
    sent = ids(alice.message("bob", "Hello") for _ in range(53))
    cut = cli("list", "bob")
    assert len(rows(cut)) == 50
    assert "50 of 53" in cut.stderr
    assert [row[0] for row in rows(cli("list", "bob", "--since", cut.stderr.split()[-1]))] == sent[50:]
    assert len(rows(cli("list", "bob", "--limit", "0"))) == 53


def test_a_senders_text_cannot_add_columns_or_drive_a_terminal(cli, alice):
    token = alice.message("bob", "\x1b]0;title\x07\x9b2J", subject="a\tb\x1b[2J").token
    assert rows(cli("list", "bob"))[0][4:] == ["a\\tb\\x1b[2J"]
    as_text, as_json = cli("read", "bob", token), cli("read", "bob", token, "--json")
    assert set("\x1b\x07\x9b").isdisjoint(as_text.stdout + as_json.stdout)
    assert data(as_json)["body"] == "\x1b]0;title\x07\x9b2J"


def test_thread_threads_search_and_brief(cli, alice):
    question = alice.question("bob", "Where is the walrus?", subject="Zoo")
    answer = AgentChannel("bob").reply(question.message_id, "Asleep.")
    assert [row[1] for row in rows(cli("thread", "bob", answer.token)) if row[0] == "MESSAGE"] == ids(
        [question, answer]
    )
    assert rows(cli("threads", "alice"))[0][:4] == [question.message_id, "alice, bob", "2", "1"]
    hit = [question.message_id, "alice", "Zoo", "Where is the walrus?"]
    assert rows(cli("search", "walrus", "--from", "bob")) == [hit]
    assert "Unread: 1" in cli("brief", "alice").stdout


def test_wait_is_live_until_mail_comes_and_claims_nothing(alice, directory, eventually):
    with started("wait", "bob") as waiting:
        eventually(lambda: directory.presence("bob").is_live)
        sent = alice.message("bob", "Hello")
        assert waiting.communicate(timeout=LONG)[0].startswith(sent.message_id)
    assert (waiting.returncode, Mailbox("bob").count(), directory.presence("bob").state) == (0, 1, "offline")


def test_watch_follows_one_mailbox_and_takes_no_lease(alice, directory):
    with started("watch", "bob") as watching:
        assert "watching" in watching.stderr.readline()
        alice.message("carol", "Not for bob")
        sent = alice.message("bob", "Hello")
        assert watching.stdout.readline().split("\t")[1:5] == ["delivered", "bob", sent.message_id, "alice"]
        assert (directory.presence("bob").state, Mailbox("bob").count()) == ("offline", 1)


def test_watch_follows_the_office_as_lines_of_json(alice):
    with started("watch", "--json") as watching:
        watching.stderr.readline()
        alice.message("bob, carol", "Hello")
        assert {json.loads(watching.stdout.readline())["agent"] for _ in range(2)} == {"bob", "carol"}
