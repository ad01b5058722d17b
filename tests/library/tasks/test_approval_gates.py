"""Nobody passes a gate that was meant for somebody else."""

import pytest

from agentpost import Directory, OfficeBoard, TaskBoard, TaskNotFinishable
from tests.library.boards import board_fixtures, go_silent, news

lead, ann, bob = board_fixtures()


def assert_cannot_decide(board, task, reason):
    with pytest.raises(TaskNotFinishable, match=reason):
        board.approve(task.id)
    with pytest.raises(TaskNotFinishable, match=reason):
        board.request_changes(task.id, "No.")


def test_without_a_reviewer_the_opener_decides(lead, ann, bob):
    task = ann.finish(ann.claim(lead.open("Deploy").id).id, "awaiting_approval")
    assert_cannot_decide(bob, task, r"its opener \(lead\)")
    assert lead.approve(task.id).approved_by == "lead"


def test_the_operator_is_asked_to_approve_what_an_agent_opened_for_itself(ann, bob):
    task = ann.finish(ann.claim(ann.open("Push").id).id, "awaiting_approval")
    assert (task.approver, news("operator")) == ("operator", ["awaiting_approval"])
    assert_cannot_decide(bob, task, "only the operator")


def test_the_opener_neither_passes_nor_removes_the_operators_review(lead, ann):
    task = ann.finish(ann.claim(lead.open("Deploy", reviewer="human").id).id)
    assert_cannot_decide(lead, task, "only the operator")
    for reviewer in ("", "bob"):
        with pytest.raises(TaskNotFinishable, match="only the operator"):
            lead.edit(task.id, reviewer=reviewer)
    assert TaskBoard("operator").edit(task.id, reviewer="bob").reviewer == "bob"


@pytest.mark.parametrize("is_submitted", [True, False])
def test_a_removed_reviewers_part_never_falls_to_the_author(ann, bob, is_submitted):
    task = ann.claim(ann.open("Push", reviewer="bob").id)
    if is_submitted:
        ann.finish(task.id)
    Directory().remove("bob", delete_mail=True)
    ann.finish(task.id)
    assert (news("ann"), news("operator")) == ([], ["awaiting_approval"])


def test_the_operator_hears_of_the_tasks_of_a_removed_opener(lead, ann):
    task = ann.claim(lead.open("Work").id)
    Directory().remove("lead", delete_mail=True)
    ann.finish(task.id, "blocked", "No compiler.")
    assert news("operator") == ["blocked"]


@pytest.mark.parametrize("lapse", ["silence", "release"])
def test_work_that_was_sent_back_still_needs_approval_after_a_lapse(lead, ann, lapse):
    task = ann.finish(ann.claim(lead.open("Work").id).id, "awaiting_approval")
    OfficeBoard().request_changes(task.id, "No.")
    if lapse == "silence":
        go_silent("ann")
        assert lead.get(task.id).status == "open"
    else:
        ann.claim(ann.release(task.id).id)
    assert ann.finish(task.id).status == "awaiting_approval"
