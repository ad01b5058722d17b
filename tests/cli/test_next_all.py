"""`next --all`, which takes a batch of mail in one command."""

from agentpost import AgentChannel, Mailbox
from tests.cli.running import data, redirected


def send(*bodies):
    return [AgentChannel("alice").message("bob", body).message_id for body in bodies]


def test_it_claims_and_shows_the_unread_mail_oldest_first(cli, directory):
    send("First.", "Second.")
    done = cli("next", "bob", "--all")
    assert done.stdout.index("First.") < done.stdout.index("Second.")
    assert (done.stderr, Mailbox("bob").count("read")) == ("", 2)
    assert "no unread mail" in cli("next", "bob", "--all", status=3).stderr
    assert data(cli("next", "bob", "--all", "--json", status=3)) == []


def test_what_does_not_fit_stays_unread(cli, directory):
    ids = send("é" * 2000, "é" * 2000, "long " * 4000, "Last.")
    for batch, left in ((ids[:2], "2 more"), (ids[2:3], "1 more"), (ids[3:], "")):
        done = cli("next", "bob", "--all", "--json")
        assert [letter["message_id"] for letter in data(done)] == batch
        assert left in done.stderr


def test_a_batch_that_cannot_be_printed_stays_unread(directory):
    send("First.", "Second.")
    assert redirected("1</dev/null", "next", "bob", "--all").returncode == 1
    assert Mailbox("bob").count() == 2


def test_it_takes_no_id(cli, directory):
    assert "not both" in cli("next", "bob", "--all", "--message-id", *send("First."), status=2).stderr
