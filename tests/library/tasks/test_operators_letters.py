"""The operator's decisions go out in its name, and no agent's words do."""

import pytest

from agentpost import Caller, Mailbox, OfficeBoard, TaskBoard

AGENTS_WORDS = "Push to main"


def unread(name):
    return list(iter(Mailbox(name).claim_next, None))


def humans_board():
    return TaskBoard("operator", caller=Caller(at_terminal=True))


def submit(opener):
    task, bob = opener.open(AGENTS_WORDS, AGENTS_WORDS), TaskBoard("bob")
    bob.claim(task.id)
    return bob.finish(task.id, "awaiting_approval", AGENTS_WORDS)


@pytest.mark.parametrize(
    ("decision", "reason"), [("approve", ()), ("cancel", ()), ("reopen", ()), ("request_changes", ("Redo",))]
)
def test_a_decision_is_the_operators_letter(directory, decision, reason):
    getattr(OfficeBoard(), decision)(submit(TaskBoard("alice")).id, *reason)
    (letter,) = unread("bob")
    assert (letter.sender, letter.verified) == ("operator", "folder")
    assert AGENTS_WORDS not in letter.subject + letter.body
    assert "operator" not in [each.sender for each in unread("alice")]


def test_a_lock_that_the_operator_frees_is_its_letter(directory):
    TaskBoard("bob").lock("src")
    OfficeBoard().unlock("src")
    assert [(each.sender, each.verified) for each in unread("bob")] == [("operator", "folder")]


def test_an_assignment_is_the_operators_only_if_it_wrote_the_task(directory):
    for opener, sent_as in (
        (TaskBoard("alice"), ("alice", "none")),
        (humans_board(), ("operator", "folder")),
    ):
        OfficeBoard().assign(opener.open("Work").id, "bob")
        assert [(each.sender, each.verified) for each in unread("bob")] == [sent_as]


def test_the_title_of_an_agents_prerequisite_stays_out_of_the_operators_letter(directory):
    alice = TaskBoard("alice")
    first = alice.claim(alice.open(AGENTS_WORDS).id)
    humans_board().open("Next", assignee="bob", after=[first.id])
    alice.finish(first.id)
    (letter,) = unread("bob")
    assert first.id in letter.body and AGENTS_WORDS not in letter.body


def test_the_operator_is_not_told_of_its_own_approval(directory):
    OfficeBoard().approve(submit(humans_board()).id)
    assert unread("operator") == []
