"""Listing, reading, claiming and releasing, and cursors."""

import tempfile

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import Bundle, RuleBasedStateMachine, invariant, rule

from agentpost import AgentChannel, Directory, Mailbox, OfficeBoard, PostOffice, TaskBoard
from tests.library.support import before_disk_call, bodies, drop, ids, refused


@pytest.fixture
def mailbox(directory):
    return Mailbox("bob")


def test_reading_never_consumes_and_claiming_does(alice, mailbox):
    sent = alice.message("bob, carol", "Hello").message_id
    assert (mailbox.read(sent).state, mailbox.count()) == ("unread", 1)
    claimed = mailbox.claim(sent)
    assert claimed == mailbox.read(sent)
    assert (claimed.state, claimed.path.exists(), mailbox.count()) == ("read", True, 0)
    assert bodies("carol") == ["Hello"]
    with refused("already_claimed"):
        mailbox.claim(sent)


def test_an_id_is_accepted_whole_without_brackets_or_bare(alice, mailbox):
    receipt = alice.message("bob", "Hello")
    for form in (receipt.message_id, receipt.message_id[1:-1], receipt.token, f" {receipt.token}\n"):
        assert mailbox.read(form).message_id == receipt.message_id


@pytest.mark.parametrize("call", ["read", "claim", "release", "thread"])
def test_only_ones_own_letters_can_be_named(alice, mailbox, call):
    private = alice.message("carol", "Private").token
    with refused("not_found"):
        getattr(mailbox, call)(private)
    for bad in (f"../../carol/unread/{private}", "", "*", None):
        with refused("invalid_input"):
            getattr(mailbox, call)(bad)


def test_a_sender_can_read_its_letter_but_not_claim_it(alice):
    sent = alice.message("bob", "Hello").message_id
    assert Mailbox("alice").read(sent).state == "sent"
    with refused("not_found", "recipient"):
        Mailbox("alice").claim(sent)


def test_a_lookup_by_id_never_lists_the_mailbox(alice, mailbox):
    sent = alice.message("bob", "Hello").message_id
    with before_disk_call(0, lambda: pytest.fail("It listed a folder."), {"listdir", "scandir"}):
        assert mailbox.read(sent).body == mailbox.claim(sent).body


def test_a_huge_limit_leaves_nothing_out(alice, mailbox):
    alice.message("bob", "Hello")
    TaskBoard("alice").open("Work")
    office, huge = PostOffice(), 10**30
    found = (
        mailbox.list(limit=huge),
        mailbox.threads(limit=huge),
        mailbox.search("hello", limit=huge),
        office.search("hello", limit=huge),
        office.log(limit=huge),
        office.overview(recent=huge, questions=huge).recent,
        OfficeBoard().latest(huge)[0],
    )
    assert [len(each) for each in found] == [1] * 7


def test_a_listing_has_no_default_limit_and_a_drain_is_in_order(alice, mailbox):
    sent = ids(alice.message("bob", "Hello") for _ in range(120))
    assert ids(mailbox.list()) == sent
    page = mailbox.list(limit=7)
    assert (ids(page), page.total) == (sent[:7], 120)
    assert ids(iter(mailbox.claim_next, None)) == sent


@pytest.mark.parametrize(
    "arguments", [{"state": "new"}, {"limit": -1}, {"limit": "5"}, {"since": "yesterday"}]
)
def test_a_bad_listing_is_refused(mailbox, arguments):
    with refused("invalid_input"):
        mailbox.list(**arguments)


class TestCursors:
    def test_letters_with_the_same_date_each_appear_once(self, mailbox, root):
        for token in "CADB":
            drop(root, token, date="2026-01-01T00:00:00Z")
        seen, cursor = [], None
        while page := mailbox.list(since=cursor, limit=1):
            seen, cursor = [*seen, page[0].token], page.cursor
        assert sorted(seen) == list("ABCD")

    def test_an_older_id_that_commits_late_appears_once(self, alice, carol, mailbox):
        early = []

        def overtake():
            carol.message("bob", "Quick")
            early.append(mailbox.list())

        with before_disk_call(0, overtake, {"rename"}):
            slow = alice.message("bob", "Slow").message_id
        assert [envelope.message_id > slow for envelope in early[0]] == [True]
        late = mailbox.list(since=early[0].cursor)
        assert ids(late) == [slow]
        assert mailbox.list(since=late.cursor) == ()

    def test_an_old_letter_that_is_copied_in_appears_after_the_cursor(self, alice, mailbox, root, eventually):
        alice.message("bob", "Hello")
        cursor = mailbox.list().cursor
        drop(root, "0OLD", date="2001-01-01T00:00:00Z")
        assert [each.token for each in eventually(lambda: mailbox.list(since=cursor))] == ["0OLD"]

    def test_a_cursor_outlives_the_journal(self, alice, mailbox, root):
        alice.message("bob", "Seen")
        cursor = mailbox.list().cursor
        later = [alice.message("bob", "Unseen")]
        (root / "agents/bob/received.log").unlink()
        later.append(alice.message("bob", "Unseen too"))
        assert ids(mailbox.list(since=cursor)) == ids(later)


class MailboxModel(RuleBasedStateMachine):
    """bob's mailbox, held against a dict of each letter's state in order of arrival."""

    sent = Bundle("sent")

    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        root = self.folder.name
        for name in ("alice", "bob"):
            Directory(root).register(name)
        self.alice, self.bob = AgentChannel("alice", root=root), AgentChannel("bob", root=root)
        self.mailbox = Mailbox("bob", root=root)
        self.states = {}
        self.cursor, self.seen = None, set()

    def teardown(self):
        self.folder.cleanup()

    def that_are(self, state):
        return [letter for letter in self.states if self.states[letter] == state]

    @rule(target=sent, key=st.none() | st.sampled_from("ab"))
    def send(self, key):
        letter = self.alice.message("bob", "Hello", key=key).message_id
        self.states.setdefault(letter, "unread")
        return letter

    @rule(letter=sent)
    def read(self, letter):
        assert self.mailbox.read(letter).state == self.states[letter]

    @rule(letter=sent)
    def claim(self, letter):
        if self.states[letter] == "unread":
            assert self.mailbox.claim(letter).message_id == letter
            self.states[letter] = "read"
        else:
            with refused("already_claimed" if self.states[letter] == "read" else "not_found"):
                self.mailbox.claim(letter)

    @rule()
    def claim_next(self):
        letter = self.mailbox.claim_next()
        assert ids([letter] if letter else []) == self.that_are("unread")[:1]
        if letter:
            self.states[letter.message_id] = "read"

    @rule(letter=sent)
    def release(self, letter):
        if self.states[letter] == "retracted":
            with refused("not_found"):
                self.mailbox.release(letter)
        else:
            self.mailbox.release(letter)
            self.states[letter] = "unread"

    @rule(letter=sent)
    def reply(self, letter):
        self.bob.reply(letter, "Hi")
        if self.states[letter] == "unread":
            self.states[letter] = "read"

    @rule(letter=sent)
    def retract_if_unread(self, letter):
        if self.states[letter] == "unread":
            self.alice.retract(letter)
            self.states[letter] = "retracted"

    @rule(limit=st.none() | st.integers(1, 3))
    def follow_the_cursor(self, limit):
        page = self.mailbox.list(since=self.cursor, limit=limit)
        unseen = [letter for letter in self.that_are("unread") if letter not in self.seen]
        assert ids(page) == unseen[:limit]
        arrived = list(self.states)
        passed = arrived if len(page) == len(unseen) else arrived[: arrived.index(page[-1].message_id) + 1]
        self.cursor, self.seen = page.cursor, set(passed)

    @invariant()
    def listings_agree(self):
        for state in ("unread", "read", "retracted"):
            assert ids(self.mailbox.list(state)) == self.that_are(state)
            assert self.mailbox.count(state) == len(self.that_are(state))


TestMailboxModel = MailboxModel.TestCase
TestMailboxModel.settings = settings(max_examples=25, stateful_step_count=30)


def test_a_claim_with_a_key_is_safe_to_repeat_after_it_has_passed_over_a_letter(alice, mailbox, clock):
    alice.message("bob", "Expires.", expires="1m")
    for body in ("First.", "Second."):
        alice.message("bob", body)
    clock.advance("2m")
    assert [mailbox.claim_next(key=key).body for key in "aab"] == ["First.", "First.", "Second."]


def interrupt():
    raise KeyboardInterrupt


@pytest.mark.parametrize("other_key", [None, "other"])
@pytest.mark.parametrize("step", range(3), ids=["reserving", "moving", "recording"])
def test_a_repeated_claim_gets_no_letter_that_another_reader_took(alice, mailbox, step, other_key):
    for body in ("First.", "Second.", "Third."):
        alice.message("bob", body)
    mailbox.claim_next()
    with pytest.raises(KeyboardInterrupt), before_disk_call(step, interrupt, {"write", "rename"}):
        mailbox.claim_next(key="mine")
    taken = mailbox.claim_next(key=other_key)
    repeated = mailbox.claim_next(key="mine")
    assert {taken.body, repeated.body} == {"Second.", "Third."}
    assert mailbox.claim_next(key="mine") == repeated


def test_a_repeated_claim_gets_its_letter_when_no_lock_can_be_made(alice, mailbox, root):
    alice.message("bob", "First.")
    claimed = mailbox.claim_next(key="mine")
    (root / "agents/bob/adapter/repeating").mkdir(parents=True)
    assert mailbox.claim_next(key="mine") == claimed


def test_of_two_repeated_claims_that_named_one_letter_only_one_gets_it(alice, mailbox):
    for body in ("First.", "Second.", "Third."):
        alice.message("bob", body)
    mailbox.claim_next()
    for key, step in (("before its move", 1), ("before its record", 2)):
        with pytest.raises(KeyboardInterrupt), before_disk_call(step, interrupt, {"write", "rename"}):
            mailbox.claim_next(key=key)
    repeats = [mailbox.claim_next(key=key).body for key in ("before its move", "before its record") * 2]
    assert repeats == ["Second.", "Third."] * 2


@pytest.mark.parametrize("kept_lines", range(4))
def test_a_repeated_claim_gets_its_letter_whatever_a_power_cut_left_of_the_history(
    alice, mailbox, root, kept_lines
):
    sent = alice.message("bob", "Hello").message_id
    mailbox.release(mailbox.claim(sent).message_id)
    claimed = mailbox.claim(sent, key="mine")
    history = root / "agents/bob/history.log"
    history.write_bytes(b"".join(history.read_bytes().splitlines(keepends=True)[:kept_lines]))
    assert Mailbox("bob").claim(sent, key="mine") == claimed
