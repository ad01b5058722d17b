"""A plan of dependent tasks moves by itself, and wakes each agent only when it has something to do."""

import json

import pytest

from agentpost import (
    AgentRuntime,
    AreaLocked,
    Directory,
    InvalidInput,
    Mailbox,
    NotFound,
    OfficeBoard,
    TaskNotClaimable,
    TaskNotFinishable,
)
from tests.library.boards import board_fixtures, mail, news

lead, ann, bob = board_fixtures()


def do(board, task):
    board.claim(task.id)
    return board.finish(task.id)


def test_an_assignee_is_woken_once_when_its_last_prerequisite_is_done(lead, ann, bob):
    one, two = lead.open("One"), lead.open("Two")
    with AgentRuntime("bob") as runtime:
        last = lead.open("Last", "Do this.", assignee="bob", after=[one.id, two.id])
        do(ann, one)
        assert (mail("bob"), lead.get(last.id).waits_on) == ([], (two.id,))
        do(ann, two)
        assert [each.subject for each in runtime.get(5)] == [f"Task {last.id} ready: Last"]
    do(ann, lead.open("Other", areas="src"))
    [letter] = mail("bob")
    assert "Do this." in letter.body


def test_an_owner_is_woken_for_its_own_next_task(lead, ann):
    first = lead.open("First", assignee="ann")
    lead.open("Second", assignee="ann", after=first.id)
    do(ann, first)
    assert news("ann") == ["ready"]


def test_an_assignee_is_woken_only_when_its_areas_are_free(lead, ann, bob):
    ann.lock("src")
    task = lead.open("Work", areas="src/x.py", assignee="bob")
    assert mail("bob") == []
    ann.unlock()
    ann.lock("src")
    assert mail("bob") == []
    ann.unlock()
    assert news("bob") == ["ready"]

    Mailbox("bob").claim_next()
    ann.lock("src"), ann.unlock(), ann.lock("src")
    with pytest.raises(AreaLocked, match="You will be mailed"):
        bob.claim(task.id)
    assert mail("bob") == []
    ann.unlock()
    assert news("bob") == ["ready"]


def test_a_reopened_prerequisite_makes_its_dependent_wait_again(lead, ann):
    first = do(ann, lead.open("First"))
    lead.open("Second", assignee="bob", after=first.id)
    lead.reopen(first.id)
    assert mail("bob") == []
    do(ann, first)
    assert news("bob") == ["ready"]


def test_listings_and_briefs_show_each_agents_part(lead, ann, bob):
    ready = lead.open("Ready", assignee="bob")
    waiting = lead.open("Waiting", assignee="bob", after=ready.id)
    submitted = do(ann, lead.open("Submitted", reviewer="bob"))
    own = ann.claim(ann.open("Own").id)
    ann.finish(own.id, "awaiting_approval")
    assert lead.tasks(ready=True) == (ready,)
    assert lead.tasks("done", ready=True) == ()
    assert lead.tasks(agent="bob") == lead.tasks(agent="lead") == (ready, waiting, submitted)
    brief = Mailbox("bob").brief()
    assert (brief.assigned, brief.upcoming, brief.to_approve) == ((ready.id,), (waiting.id,), (submitted.id,))
    assert all(each.id in str(brief) for each in (ready, waiting, submitted))
    assert Mailbox("lead").brief().delegated == (ready.id, waiting.id, submitted.id)
    assert Mailbox("ann").brief().to_approve == ()


def test_a_letter_about_a_task_that_its_recipient_has_finished_wakes_nobody(lead, bob):
    do(bob, lead.open("Work", assignee="bob"))
    assert (Mailbox("bob").count(), Mailbox("bob").count("read")) == (0, 1)


@pytest.mark.parametrize(("has_read", "expected"), [(False, []), (True, ["reassigned"])])
def test_a_former_assignee_is_woken_only_if_it_knew(lead, ann, bob, has_read, expected):
    task = lead.open("Work", assignee="ann")
    if has_read:
        Mailbox("ann").claim_next()
    assert lead.assign(task.id, "Bob") == lead.assign(task.id, "bob")
    assert (news("ann"), news("bob")) == (expected, ["assigned"])
    with pytest.raises(TaskNotClaimable):
        ann.claim(task.id)


def test_assign_takes_no_task_from_its_owner_and_is_the_openers(lead, ann, bob):
    task = ann.claim(lead.open("Work").id)
    with pytest.raises(TaskNotFinishable, match="task-reopen"):
        lead.assign(task.id, "bob")
    ann.finish(task.id, "blocked", "Stuck.")
    with pytest.raises(TaskNotFinishable, match="only its opener"):
        bob.assign(task.id, "bob")
    assert OfficeBoard().assign(task.id, "bob").status == "open"
    assert (news("lead"), news("bob")) == ([], ["assigned"])


def test_a_decline_tells_the_opener_why(lead, ann, bob):
    task = lead.open("Work", assignee="ann")
    with pytest.raises(TaskNotFinishable):
        bob.decline(task.id, "Not mine.")
    with pytest.raises(InvalidInput, match="blank"):
        ann.decline(task.id, " ")
    declined = ann.decline(task.id, "No quota.")
    assert ann.decline(task.id, "No quota.") == declined
    assert (declined.assignee, declined.reason, mail("ann")) == (None, "No quota.", [])
    [letter] = mail("lead")
    assert letter.body.startswith("No quota.")


def test_an_edit_replaces_the_unread_letter_and_keeps_other_fields(lead, ann):
    task = lead.open("Work", "Old.", areas="src", assignee="ann", kind="bug")
    edited = lead.edit(task.id, body="New.", areas=[])
    assert lead.edit(task.id, body="New.") == edited
    assert (edited.title, edited.kind, edited.areas, edited.history[-1].note) == (
        "Work",
        "bug",
        (),
        "body, areas",
    )
    [letter] = mail("ann")
    assert "New." in letter.body
    ann.claim(task.id)
    for board, fields in ((lead, {"areas": "docs"}), (ann, {"title": "Less"})):
        with pytest.raises(TaskNotFinishable):
            board.edit(task.id, **fields)
    lead.edit(task.id, body="Newer.")
    assert news("ann") == ["edited"]


def test_a_cycle_of_prerequisites_is_refused(lead):
    one = lead.open("One")
    three = lead.open("Three", after=lead.open("Two", after=one.id).id)
    for prerequisite in (one, three):
        with pytest.raises(InvalidInput, match=f"cycle: {one.id} after {prerequisite.id}"):
            lead.edit(one.id, after=prerequisite.id)
    assert lead.get(one.id) == one


def test_a_cancelled_prerequisite_is_told_to_the_opener_who_can_edit(lead, ann, bob):
    first = ann.open("First")
    second = lead.open("Second", assignee="bob", after=first.id)
    ann.cancel(first.id)
    assert news("lead") == ["is stuck"] and first.id in mail("lead")[0].body
    lead.edit(second.id, after=[])
    assert (mail("lead"), news("bob")) == ([], ["assigned"])


@pytest.mark.parametrize("delete_mail", [False, True])
def test_a_removed_assignee_is_told_to_the_opener_once(lead, ann, bob, delete_mail):
    task = lead.open("Work", assignee="ann")
    Directory().remove("ann", delete_mail=delete_mail)
    lead.open("Other")
    [letter] = mail("lead")
    assert "was removed" in letter.body and letter.notify == "idle"
    lead.assign(task.id, "bob")
    assert (mail("lead"), news("bob")) == ([], ["assigned"])


def test_the_operator_breaks_exactly_one_lock(lead, ann):
    outer, inner = ann.lock(["src", "src/x.py"])
    ann.claim(lead.open("Work", areas="docs").id)
    office = OfficeBoard()
    for owner, since in (("bob", None), ("ann", outer.since.replace(year=2000))):
        with pytest.raises(NotFound):
            office.break_lock(outer.path, owner, since=since)
    with pytest.raises(AreaLocked, match="cancel that task"):
        office.break_lock(office.locks()[-1].path, "ann")
    assert office.break_lock(outer.path, "ann", since=outer.since) == outer
    assert (office.locks()[0], len(office.locks()), len(mail("ann"))) == (inner, 2, 1)


def test_the_plan_is_rebuilt_after_release_2_0_0_has_written_the_state(root, lead, ann):
    first = lead.open("First", assignee="ann")
    lead.open("Second", assignee="bob", after=first.id)
    state = json.loads((path := root / "tasks/holdings.json").read_text())
    old_keys = ("locks", "claimed", "awaiting_approval", "seen", "waiters")
    path.write_text(json.dumps({key: state[key] for key in old_keys}))
    do(ann, first)
    assert news("ann") == ["assigned"]
    assert news("bob") == ["ready"]
