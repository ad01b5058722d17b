"""The one list of what the human in charge has to see to."""

import shutil
from pathlib import Path

import pytest

from agentpost import AgentChannel, AgentRuntime, Mailbox, OfficeBoard, PostOffice, TaskBoard


@pytest.fixture
def office(directory):
    return PostOffice()


def kinds(office):
    return [(need.kind, need.agent) for need in office.needs_you()]


def test_a_quiet_office_needs_nobody(office, alice):
    alice.message("bob", "Hello")
    alice.question("bob", "Ready?")
    assert office.needs_you() == ()


def test_a_question_for_the_operator_stays_until_it_is_answered(office, alice):
    asked = alice.question("operator", "May I drop the table?", subject="Drop it")
    (need,) = office.needs_you()
    assert (need.kind, need.agent, need.message_id) == ("question", "alice", asked.message_id)
    assert need.is_for_operator
    assert "drop" not in need.description.lower()

    Mailbox("operator").claim(asked.message_id)
    assert office.needs_you() == PostOffice().needs_you() == (need,)
    AgentChannel("operator").reply(asked.message_id, "No")
    assert office.needs_you() == ()


def test_a_retracted_question_and_one_that_another_has_settled_are_gone(office, alice, bob):
    first = alice.question("operator", "One?")
    second = alice.question("operator,bob", "Two?", quorum=1)
    assert len(office.needs_you()) == 2
    alice.retract(first.message_id)
    bob.reply(second.message_id, "Yes")
    assert office.needs_you() == ()


def test_the_operators_own_come_first_and_none_is_cut(office, alice, clock):
    for number in range(60):
        alice.question("bob", f"Question {number}?")
    assert office.needs_you() == ()
    clock.advance("16m")
    alice.question("operator", "And you?")
    assert kinds(office) == [("question", "alice")] + [("overdue_question", "bob")] * 60
    assert len({need.id for need in office.needs_you()}) == 61


def test_a_deadline_decides_when_a_question_is_overdue(office, alice, bob, clock):
    soon = alice.question("bob", "Soon?", deadline="1m")
    alice.question("carol", "Later?", deadline="1h")
    clock.advance("30m")
    assert kinds(office) == [("overdue_question", "bob")]
    bob.reply(soon.message_id, "Sorry, yes")
    assert office.needs_you() == ()


def test_approvals_and_blocked_tasks(office):
    lead, bob = TaskBoard("alice"), TaskBoard("bob")
    stuck, handed_in = lead.open("Secret title"), TaskBoard("operator").open("Two")
    for task, status in ((stuck, "blocked"), (handed_in, "awaiting_approval")):
        bob.claim(task.id)
        bob.finish(task.id, status, "Result")
    needs = office.needs_you()
    assert [(need.kind, need.task_id, need.is_for_operator) for need in needs] == [
        ("approval", handed_in.id, True),
        ("blocked_task", stuck.id, False),
    ]
    assert "Secret" not in needs[1].description
    OfficeBoard().approve(handed_in.id)
    assert office.needs_you() == needs[1:]


def hand_in(opener, **options):
    bob = TaskBoard("bob")
    return bob.finish(bob.claim(TaskBoard(opener).open("Work", **options).id).id)


def test_a_running_reviewer_needs_nobody_until_it_is_paused_gone_or_late(office, clock):
    waiting = ("approval", "bob")
    with AgentRuntime("carol"):
        hand_in("alice", reviewer="carol")
        assert kinds(office) == []
        office.pause("carol")
        assert waiting in kinds(office)
        office.resume("carol")
    assert kinds(office) == [waiting]
    with AgentRuntime("carol"):
        assert kinds(office) == []
    clock.advance("16m")
    with AgentRuntime("carol"):
        assert kinds(office) == [waiting]


def test_an_approval_for_the_operator_is_listed_while_it_is_present(office):
    hand_in("alice", reviewer="operator")
    office.attend()
    assert kinds(office) == [("approval", "bob")]


@pytest.mark.parametrize(
    ("opener", "removed", "approver"),
    [
        ("alice", ["carol"], "alice"),
        ("bob", ["carol"], "operator"),
        ("alice", ["carol", "alice"], "operator"),
    ],
)
def test_an_approval_names_whoever_stands_in_for_a_removed_reviewer(
    office, directory, opener, removed, approver
):
    hand_in(opener, reviewer="carol")
    for name in removed:
        directory.remove(name)
    (need,) = office.needs_you()
    assert need.description.endswith(f"by {approver}")
    assert need.is_for_operator is (approver == "operator")


def test_a_task_for_the_operator_is_listed_once_it_can_start(office):
    lead = TaskBoard("alice")
    first = lead.open("Write it")
    task = lead.open("Sign it", assignee="human", after=[first.id])
    TaskBoard("operator").open("A note to myself", assignee="operator")
    assert kinds(office) == []
    lead.finish(lead.claim(first.id).id)
    (need,) = office.needs_you()
    assert (need.kind, need.agent, need.task_id) == ("assigned_task", "alice", task.id)
    assert need.is_for_operator
    TaskBoard("operator").claim(task.id)
    assert kinds(office) == []


def test_an_owner_that_has_gone(office):
    task = TaskBoard("alice").open("Work")
    with AgentRuntime("bob"):
        TaskBoard("bob").claim(task.id)
        TaskBoard("bob").lock("notes.md")
        assert office.needs_you() == ()
    assert kinds(office) == [("owner_gone", "bob")] * 2
    assert {need.task_id for need in office.needs_you()} == {task.id, None}


def test_an_owner_without_a_process_has_gone_only_after_a_silence(office, clock):
    TaskBoard("bob").claim(TaskBoard("alice").open("Work").id)
    assert office.needs_you() == ()
    clock.advance("16m")
    assert kinds(office) == [("owner_gone", "bob")]


def test_a_failed_job_is_listed_without_its_exceptions_text(office, alice, eventually):
    def fail(letter):
        raise KeyError("private")

    with AgentRuntime("bob") as runtime:
        runtime.serve_in_background(fail)
        sent = alice.message("bob", "Job")
        (need,) = eventually(office.needs_you)
    assert (need.kind, need.message_id) == ("failed_job", sent.message_id)
    assert "KeyError" in need.description
    assert "private" not in need.description


def test_a_held_wake_is_listed_behind_any_backlog(office, alice, bob):
    office.configure(hop_limit=0)
    held = bob.reply(alice.message("bob", "One").message_id, "Two")
    for number in range(30):
        bob.message("alice", f"Other {number}")
    (need,) = office.needs_you()
    assert (need.kind, need.agent, need.message_id) == ("held_wake", "alice", held.message_id)
    assert "past the limit" in need.description


def test_a_question_to_another_office_becomes_overdue_too(root, clock):
    shutil.copytree(Path(__file__).parents[1] / "formats" / "1", root)
    asked = AgentChannel("alice").question("bob@west", "Still there?")
    clock.advance("16m")
    about_it = [need for need in PostOffice().needs_you() if need.message_id == asked.message_id]
    assert [(need.kind, need.agent) for need in about_it] == [("overdue_question", "bob@west")]
