"""A letter on disk: plain text that any script can read, and that gives back what was put in."""

import email
import email.policy
import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from agentpost import Mailbox, PostOffice
from tests.library.support import by_hand, drop

awkward = st.text('\r\n\t \0\x1b\x85\u2028\ufeff:=?\\"🙂a', max_size=20) | st.text(max_size=40)
one_line = awkward.map(lambda text: "".join(text.replace("\0", "").splitlines()).strip())


@given(
    body=awkward.filter(str.strip),
    subject=one_line,
    metadata=st.dictionaries(awkward.map(lambda key: key[:20]), awkward, max_size=3),
    notify=st.sampled_from(["immediate", "idle", "silent"]),
)
@example(body="`ls` $(rm x) 🙂\r\nEnd", subject="=?utf-8?q?a?=", metadata={}, notify="idle")
@example(body="\n\nFrom: carol\n\n", subject="From: carol", metadata={"\n": "\nTo: carol"}, notify="idle")
def test_what_goes_in_comes_out(alice, body, subject, metadata, notify):
    receipt = alice.message("bob", body, subject=subject, metadata=metadata, notify=notify)
    letter = Mailbox("bob").read(receipt.message_id)
    assert (letter.body, letter.subject, letter.metadata, letter.notify) == (body, subject, metadata, notify)
    assert (letter.sender, letter.recipients, letter.other_headers) == ("alice", ("bob",), ())
    assert letter.path.read_bytes().partition(b"\n\n")[2] == body.encode()


def test_a_mail_parser_and_grep_can_read_it(alice, root):
    receipt = alice.question("bob", "Grüße\n", subject="Über", cc="carol")
    text = (root / f"agents/bob/unread/{receipt.token}.md").read_text(encoding="utf-8")
    parsed = email.message_from_string(text, policy=email.policy.compat32)
    assert re.fullmatch(r"<\w{26}@agentpost\.local>", parsed["Message-ID"])
    assert [parsed[name] for name in ("From", "To", "Cc")] == ["alice", "bob", "carol"]
    assert (parsed["X-Agent-Kind"], parsed["X-Agent-Notify"]) == ("question", "immediate")
    assert "\nSubject: Über\n" in text
    assert text.endswith("\n\nGrüße\n")


def test_unknown_headers_are_kept(directory, root):
    written = drop(root, "HAND", X_Ticket="42").read_bytes()
    letter = Mailbox("bob").claim("HAND")
    assert letter.other_headers == (("X-Ticket", "42"),)
    assert letter.path.read_bytes() == written


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("From: alice", "FROM :  Alice  "),
        lambda text: text.replace("A subject", "A\n subject"),
    ],
)
def test_a_letter_as_editors_save_it_is_read(directory, root, save):
    (root / "agents/bob/unread/HAND.md").write_bytes(save(by_hand("HAND", Subject="A subject")).encode())
    letter = Mailbox("bob").claim_next()
    assert (letter.sender, letter.subject, letter.body) == ("alice", "A subject", "By hand.")


@pytest.mark.filterwarnings("ignore::agentpost.DamagedFileWarning")
@given(st.data())
def test_no_change_to_a_file_breaks_a_listing(alice, root, data):
    text = by_hand("HAND", Expires="2999-01-01T00:00:00Z", X_Agent_Hops="1", X_Agent_Metadata='{"a": "b"}')
    start = data.draw(st.integers(0, len(text)))
    end = start + data.draw(st.integers(0, 12))
    changed = text[:start].encode() + data.draw(st.binary(max_size=6)) + text[end:].encode()
    (root / "agents/bob/unread/HAND.md").write_bytes(changed)
    assert [envelope.token for envelope in Mailbox("bob").list()] in ([], ["HAND"])
    assert PostOffice().backlog("bob").unread <= 1


def test_a_name_in_both_to_and_cc_is_asked_and_counted_once(directory, root):
    drop(root, "HAND", Cc="carol, bob")
    letter = Mailbox("bob").read("HAND")
    assert (letter.to, letter.cc, letter.recipients) == (("bob",), ("carol",), ("bob", "carol"))
