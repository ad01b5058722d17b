"""A reviewer approves or asks for changes, and a decision is for the result that its giver saw."""

import pytest

from agentpost import (
    Directory,
    InvalidInput,
    Mailbox,
    OfficeBoard,
    TaskBoard,
    TaskNotClaimable,
    TaskNotFinishable,
)
from tests.library.boards import board_fixtures, mail, news

lead, ann, bob = board_fixtures()


@pytest.fixture
def submitted(lead, ann):
    return ann.finish(ann.claim(lead.open("Work", areas="src", reviewer="bob").id).id, result="First.")


@pytest.fixture
def resubmitted(submitted, ann, bob):
    bob.request_changes(submitted.id, "Add a test.")
    return ann.finish(submitted.id, result="Second.")


def test_a_review_from_finish_to_approval(submitted, lead, ann, bob):
    assert ann.finish(submitted.id, result="First.") == submitted
    assert (news("bob"), mail("lead")) == (["awaiting_approval"], [])
    assert f"task-approve {submitted.id} --version {submitted.version}" in mail("bob")[0].body
    locks = lead.locks()

    back = bob.request_changes(submitted.id, "Add a test.")
    assert (
        bob.request_changes(back.id, "Add a test.", version=submitted.version) == back == ann.claim(back.id)
    )
    assert (back.status, back.owner, back.reason, lead.locks()) == ("claimed", "ann", "Add a test.", locks)
    assert (news("ann"), mail("bob")) == (["needs changes"], [])

    again = ann.finish(back.id, result="Second.")
    assert bob.approve(again.id, version=again.version).approved_by == "bob"
    assert ([each.body for each in mail("lead")], news("ann"), lead.locks()) == (
        ["Second."],
        [],
        (),
    )


def test_work_that_was_sent_back_cannot_skip_its_approval(lead, ann):
    task = ann.finish(ann.claim(lead.open("Work").id).id, "awaiting_approval")
    OfficeBoard().request_changes(task.id, "No.")
    assert ann.finish(task.id, "done").status == "awaiting_approval"


def test_a_bystander_cannot_decide_for_the_reviewer(submitted):
    with pytest.raises(TaskNotFinishable, match=r"its reviewer \(bob\)"):
        TaskBoard(Directory().register("eve").name).approve(submitted.id)


def test_nobody_reviews_its_own_work(lead, bob):
    with pytest.raises(InvalidInput, match="both"):
        lead.open("Work", assignee="bob", reviewer="bob")
    task = lead.open("Work", reviewer="bob")
    with pytest.raises(InvalidInput, match="both"):
        lead.assign(task.id, "bob")
    with pytest.raises(TaskNotClaimable, match="its reviewer"):
        bob.claim(task.id)


@pytest.mark.parametrize("call", [("approve",), ("request_changes", "No."), ("reopen",), ("cancel",)])
def test_a_decision_on_an_older_version_is_refused(submitted, resubmitted, lead, call):
    for board in (lead, OfficeBoard()):
        with pytest.raises(TaskNotFinishable, match="it has changed"):
            getattr(board, call[0])(submitted.id, *call[1:], version=submitted.version)
    assert lead.get(submitted.id) == resubmitted


@pytest.mark.parametrize(
    "look", [lambda bob, task: bob.get(task.id), lambda bob, task: Mailbox("bob").claim_next()]
)
def test_a_resubmitted_result_must_be_seen_before_it_is_approved(root, resubmitted, lead, ann, bob, look):
    look(bob, resubmitted)
    lead.request_changes(resubmitted.id, "And docs.")
    lead.get(ann.finish(resubmitted.id, result="Third.").id)
    with pytest.raises(TaskNotFinishable, match="not seen the new result"):
        bob.approve(resubmitted.id)
    look(bob, resubmitted)
    assert bob.approve(resubmitted.id).result == "Third."
    assert not list(root.glob("tasks/shown/*"))


def test_a_new_reviewer_is_asked_in_place_of_the_old(submitted, lead):
    lead.edit(submitted.id, reviewer=Directory().register("eve").name)
    assert (mail("bob"), news("eve"), len(lead.locks())) == ([], ["awaiting_approval"], 1)


@pytest.mark.parametrize("delete_mail", [False, True])
def test_the_review_of_a_removed_reviewer_falls_to_the_opener(submitted, lead, delete_mail):
    Directory().remove("bob", delete_mail=delete_mail)
    assert news("lead") == ["awaiting_approval"]
    assert lead.approve(submitted.id).status == "done"
