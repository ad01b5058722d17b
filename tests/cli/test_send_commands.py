"""The commands that send and follow up."""

from datetime import timedelta
from pathlib import Path

import pytest

from agentpost import AgentChannel, AgentRuntime, Mailbox
from tests.cli.running import data, rows, started
from tests.library.support import LONG, bodies, letters, stored_mail

pytestmark = pytest.mark.usefixtures("directory")

AWKWARD = "- `ls` $(rm x) 🙂\r\nNo last line end"


def test_a_send_prints_its_receipt_and_explains_who_is_queued(cli):
    with AgentRuntime("bob"):
        done = cli("message", "bob,carol", "Hello", "--from", "alice")
    assert rows(done) == [
        ["MESSAGE", letters("bob")[0].message_id],
        ["FROM", "alice"],
        ["TO", "bob", "idle", "live"],
        ["TO", "carol", "offline", "queued"],
    ]
    assert "carol: has never connected" in done.stderr


def test_every_option_reaches_the_letter(cli):
    old = AgentChannel("alice").message("bob", "Old")
    for name in ("a.txt", "b.txt", "c,d.txt"):
        Path(name).touch()
    options = "--subject Plan --notify idle --cc carol --attach a.txt,b.txt --attach c,d.txt --expires 2h"
    command = (
        f"question bob New --from alice {options} --key k --quorum 1 --deadline 1h --replaces {old.token}"
    )
    receipt = data(cli(*command.split(), "--json"))
    assert data(cli(*command.split(), "--json")) == receipt
    (letter,) = letters("bob")
    assert (letter.message_id, letter.kind, letter.notify) == (receipt["message_id"], "question", "idle")
    assert (letter.subject, letter.cc, letter.quorum) == ("Plan", ("carol",), 1)
    assert [Path(path).name for path in letter.attachments] == ["a.txt", "b.txt", "c,d.txt"]
    assert letter.expires - letter.deadline == timedelta(hours=1)


def test_a_body_is_the_same_from_an_argument_a_pipe_or_a_file(cli):
    Path("body.md").write_bytes(f"\ufeff{AWKWARD}".encode())
    cli("send", "alice", "bob", AWKWARD)
    cli("send", "alice", "bob", stdin=AWKWARD)
    cli("send", "alice", "bob", "-", stdin=f"\ufeff{AWKWARD}")
    cli("send", "alice", "bob", "--body-file", "body.md")
    assert bodies("bob") == [AWKWARD] * 4


def test_after_two_dashes_a_body_may_look_like_an_option(cli):
    assert "`--`" in cli("send", "alice", "bob", "---", status=2).stderr
    cli("send", "alice", "bob", "--", "---")
    cli("message", "--from", "alice", "--", "bob", "--help")
    assert bodies("bob") == ["---", "--help"]


@pytest.mark.parametrize(
    ("arguments", "stdin", "said"),
    [
        ([], "\n", "blank"),
        ([], "Grüße".encode("utf-32"), "UTF-8"),
        (["\udcff"], "", "UTF-8"),
        (["--body-file", "missing.md"], "", "missing.md"),
        pytest.param(["--body-file", "/dev/zero"], "", "too_large", id="endless file"),
        (["Hello", "--subject", "Hi\nFrom: carol"], "", "one line"),
    ],
)
def test_a_bad_letter_is_refused_and_nothing_is_written(cli, root, arguments, stdin, said):
    assert said in cli("send", "alice", "bob", *arguments, stdin=stdin, status=1).stderr
    assert stored_mail(root) == []


def test_a_body_piped_in_a_code_page_is_refused_with_advice_for_a_pipe(cli, directory):
    said = cli("send", "alice", "bob", stdin="Grüße".encode("cp850"), status=1).stderr
    assert "Standard input is not UTF-8 (byte 2). Pass it as UTF-8." in said


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-8"])
def test_a_body_with_a_byte_order_mark_arrives_as_its_text(cli, directory, encoding):
    cli("send", "alice", "bob", stdin="\ufeffGrüße 🙂\r\n".encode(encoding))
    assert Mailbox("bob").claim_next().body == "Grüße 🙂\r\n"


def test_send_and_ask_take_only_mailbox_names(cli, directory):
    directory.register("bob", roles=["review"])
    directory.set_group("team", "bob")
    for command, address in (("send", "review"), ("ask", "team")):
        said = cli(command, "alice", address, "Hello", status=1).stderr
        assert "unknown_recipient" in said
        assert "@local" not in said


def test_a_name_typed_in_another_agents_folder_needs_its_token(cli, directory, tmp_path, monkeypatch):
    token = cli("token", "alice").stdout.strip()
    directory.register("alice", project_roots=tmp_path / "home")
    directory.join_folder("bob")
    assert "identity_mismatch" in cli("send", "alice", "carol", "Hello", status=1).stderr
    cli("message", "carol", "Hello")
    monkeypatch.setenv("AGENTPOST_TOKEN", token)
    cli("send", "alice", "carol", "Hello")
    assert [(each.sender, each.verified) for each in letters("carol")] == [
        ("bob", "folder"),
        ("alice", "token"),
    ]


def test_a_reply_prints_a_receipt_that_names_what_it_crossed(cli):
    alice = AgentChannel("alice")
    question = alice.question("bob, carol", "Ship it?")
    newer = alice.reply(question.message_id, "Wait")
    printed = rows(cli("reply", question.token, "Cannot", "--from", "bob", "--all", "--error"))
    assert [row[:2] for row in printed[1:]] == [
        ["FROM", "bob"],
        ["TO", "alice"],
        ["TO", "carol"],
        ["CROSSED", newer.message_id],
    ]
    assert (letters("alice")[0].kind, bodies("bob")) == ("error", ["Wait"])


def test_a_reply_to_a_retracted_letter_is_sent_with_a_note(cli):
    alice = AgentChannel("alice")
    stale = alice.retract(alice.message("bob", "Deploy.").token).message_id
    assert "retracted or has expired" in cli("reply", stale, "Done.", "--from", "bob").stderr
    assert bodies("alice") == ["Done."]


@pytest.mark.parametrize(("is_error", "status"), [(False, 0), (True, 1)])
def test_a_question_with_wait_prints_its_receipt_first_and_then_the_response(is_error, status):
    with started("ask", "alice", "bob", "Why?", "--wait", str(LONG)) as asking:
        question = asking.stdout.readline().split()[1]
        AgentChannel("bob").reply(question, "Because.", error=is_error)
        assert "Because." in asking.stdout.read()
        assert asking.wait() == status
    assert Mailbox("alice").count() == 0


def test_an_answer_that_cannot_be_printed_stays_unread():
    with started("ask", "alice", "bob", "Why?", "--wait", str(LONG)) as asking:
        question = asking.stdout.readline().split()[1]
        asking.stdout.close()
        AgentChannel("bob").reply(question, "Because.")
        assert asking.wait() == 141
    assert bodies("alice") == ["Because."]


def test_a_wait_that_times_out_exits_with_3_and_json_is_one_panel(cli):
    panel = data(cli("ask", "alice", "bob", "Why?", "--wait", "0", "--json", status=3))
    assert (panel["complete"], panel["pending"]) == (False, ["bob"])


def test_an_incomplete_panel_exits_with_0_and_claims_nothing(cli):
    question = AgentChannel("alice").question("bob, carol", "Why?")
    answer = AgentChannel("bob").reply(question.message_id, "Because.")
    assert rows(cli("panel", "alice", question.token))[:4] == [
        ["PANEL", question.message_id, "incomplete"],
        ["QUORUM", "1/2"],
        ["ANSWER", "bob", answer.message_id],
        ["PENDING", "carol"],
    ]
    assert data(cli("panel", question.token, "--from", "alice", "--quorum", "1", "--json"))["complete"]
    assert Mailbox("alice").count() == 1


def test_notify_trace_and_retract(cli):
    token = AgentChannel("alice").message("bob", "Hello").token
    assert rows(cli("notify", "bob", token, "--from", "alice"))[2] == ["TO", "bob", "offline", "queued"]
    ((name, state, _, reason),) = rows(cli("trace", token))
    assert (name, state) == ("bob", "queued")
    assert "never connected" in reason
    assert rows(cli("retract", token, "--from", "alice"))[0][:2] == ["bob", "retracted"]
    assert ["STATE", "retracted: do not act on it"] in rows(cli("read", "bob", token))
