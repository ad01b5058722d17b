"""Threads and search: an agent sees only the letters that it sent or received."""

import pytest

from agentpost import Mailbox, PostOffice
from tests.library.support import drop, ids, refused


def said(letters):
    return [letter.body for letter in letters]


class TestThreads:
    def test_bystanders_see_only_their_own_turns_and_a_newcomer_sees_none(self, alice, bob, directory):
        directory.set_group("team", "bob, carol")
        broadcast = alice.message("team", "Broadcast").message_id
        private = bob.reply(broadcast, "Private").message_id
        alice.reply(private, "Private too")
        directory.register("dave")
        directory.join_group("team", "dave")
        whole = ["Broadcast", "Private", "Private too"]
        assert said(Mailbox("bob").thread(broadcast)) == said(Mailbox("alice").thread(private)) == whole
        assert said(PostOffice().thread(private)) == whole
        assert said(Mailbox("carol").thread(broadcast)) == ["Broadcast"]
        assert [summary.letters for summary in Mailbox("carol").threads(limit=5)] == [1]
        assert Mailbox("carol").search("private") == Mailbox("dave").threads() == ()
        with refused("not_found"):
            Mailbox("dave").thread(broadcast)

    @pytest.mark.parametrize("limit", [None, 1, 2, 3])
    def test_summaries_come_most_recently_active_first(self, alice, bob, carol, limit):
        older = alice.message("bob", "Hello", subject="Older").message_id
        carol.message("bob", "Hello", subject="Newer")
        alice.reply(bob.reply(older, "Hi").message_id, "Bye")
        found = Mailbox("bob").threads(limit=limit)
        assert [(each.subject, each.participants, each.letters, each.unread) for each in found] == [
            ("Older", ("alice", "bob"), 3, 1),
            ("Newer", ("carol", "bob"), 1, 1),
        ][:limit]


class TestSearch:
    def test_it_ranks_stems_and_gives_snippets(self, alice):
        passing = alice.message("bob", "filler " * 99 + "we migrated the index " + "filler " * 99)
        about = alice.message("bob", "Migrating indexes today", subject="Index migration")
        alice.message("bob", "Only an index")
        hits = Mailbox("bob").search("index migrations")
        assert ids(hits) == ids([about, passing])
        assert "we migrated the index" in hits[1].snippet
        assert len(hits[1].snippet) < 200

    def test_it_covers_ones_own_mail_in_any_state_and_claims_nothing(self, alice, bob):
        mailbox = Mailbox("bob")
        alice.message("carol", "walrus")
        assert len(Mailbox("carol").search("walrus")) == 1
        own = [alice.message("bob", "walrus"), alice.message("bob", "walrus"), bob.message("alice", "walrus")]
        mailbox.claim_next()
        hits = mailbox.search("walrus")
        assert {hit.message_id: hit.envelope.state for hit in hits} == dict(
            zip(ids(own), ["read", "unread", "sent"], strict=True)
        )
        cut = mailbox.search("walrus", limit=2)
        assert (len(cut), cut.total, len(PostOffice().search("walrus"))) == (2, 3, 4)

    @pytest.mark.parametrize(
        "query", ["src/app.py", "NOT", 'say "hi', "cafe", "数据库", "x-ray*", "owners:me"]
    )
    def test_a_query_is_only_text(self, alice, query):
        sent = alice.message("bob", 'Do NOT say "hi" in src/app.py. Café 设计数据库 x-ray owners:me')
        alice.message("bob", "app src py")
        assert ids(Mailbox("bob").search(query)) == [sent.message_id]

    @pytest.mark.parametrize("query", ["", "*", '"', "hello OR walrus", "NEAR(", "\0", "') --"])
    def test_a_query_that_fits_nothing_finds_nothing(self, alice, query):
        alice.message("bob", "Hello")
        assert Mailbox("bob").search(query) == ()

    def test_the_index_is_off_the_send_path_and_disposable(self, alice, root):
        sent = [alice.message("bob", "walrus")]
        assert not list(root.glob("*.sqlite"))
        Mailbox("bob").search("walrus")
        (index,) = root.glob("*.sqlite")
        index.write_bytes(b"Damaged" * 1000)
        sent.append(alice.message("bob", "walrus"))
        assert sorted(ids(Mailbox("bob").search("walrus"))) == ids(sent)

    def test_a_letter_that_was_copied_in_is_found_once_the_mailbox_has_been_listed(self, alice, root):
        alice.message("bob", "Hello")
        Mailbox("bob").search("hello")
        drop(root, "HAND", body="walrus")
        copied = Mailbox("bob").list()[1]
        assert ids(Mailbox("bob").search("walrus")) == [copied.message_id]
