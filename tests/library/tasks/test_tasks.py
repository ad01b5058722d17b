"""The life of a task, through TaskBoard and OfficeBoard."""

import json
import os

import anyio
import pytest

from agentpost import (
    AmbiguousAddress,
    AreaLocked,
    Caller,
    DamagedFileWarning,
    Directory,
    IdentityMismatch,
    InvalidInput,
    InvalidToken,
    Mailbox,
    NotFound,
    OfficeBoard,
    PostOffice,
    SecretDetected,
    StorageFailed,
    Task,
    TaskBoard,
    TaskNotClaimable,
    TaskNotFinishable,
    TooLarge,
    UnknownRecipient,
    from_data,
    to_data,
)
from tests.library.boards import board_fixtures, mail

lead, ann, bob = board_fixtures()

KEY = "ghp_" + "a1" * 18


def test_a_task_is_claimed_in_silence_and_its_result_mailed_once(lead, ann):
    task = lead.open("Fix the parser", "It drops CRLF.\r\n🙂", areas="src", kind="bug")
    assert (task.status, task.owner, task.areas) == ("open", None, (os.path.realpath("src"),))

    claimed = ann.claim(task.id)
    assert ann.claim(task.id) == claimed
    assert [(lock.owner, lock.task) for lock in lead.locks()] == [("ann", task.id)]
    assert mail("lead") == mail("ann") == []

    done = ann.finish(task.id, result="Fixed in `parse()`.")
    assert ann.finish(task.id, result="Fixed in `parse()`.") == done == lead.get(task.id)
    assert from_data(to_data(done), Task) == done
    assert (done.status, done.owner, done.body) == ("done", "ann", "It drops CRLF.\r\n🙂")
    assert [(step.action, step.by) for step in done.history] == [
        ("open", "lead"),
        ("claim", "ann"),
        ("complete", "ann"),
    ]
    assert lead.locks() == ()
    [letter] = mail("lead")
    assert (letter.sender, letter.kind, letter.body) == ("ann", "task", "Fixed in `parse()`.")
    assert letter.metadata == {"task": task.id}


def test_a_second_finish_with_another_result_is_refused_not_dropped(lead, ann):
    task = ann.claim(lead.open("Count").id)
    ann.finish(task.id, result="41")
    with pytest.raises(TaskNotFinishable, match="it is done"):
        ann.finish(task.id, result="42")


def test_only_the_assignee_may_claim_until_it_gives_the_task_back(lead, ann, bob):
    task = lead.open("Review", "Look at the store.", assignee="Ann")
    [letter] = mail("ann")
    assert "Look at the store." in letter.body and f"task-claim {task.id}" in letter.body
    with pytest.raises(TaskNotClaimable, match="only its assignee, ann"):
        bob.claim(task.id)
    ann.claim(task.id)
    ann.release(task.id)
    assert "released" in mail("lead")[0].subject
    assert bob.claim(task.id).owner == "bob"


def test_a_claim_takes_all_areas_or_none(lead, ann, bob):
    task = lead.open("Move", areas=["docs", "src"])
    bob.lock("src/x.py")
    with pytest.raises(AreaLocked, match="locked by bob"):
        ann.claim(task.id)
    assert lead.get(task.id) == task
    assert [lock.owner for lock in lead.locks()] == ["bob"]


def test_prerequisites_must_be_done(lead, ann):
    first = lead.open("First")
    second = lead.open("Second", after=first.id)
    with pytest.raises(TaskNotClaimable, match=rf"after {first.id} \(open\)"):
        ann.claim(second.id)
    ann.claim(first.id)
    ann.finish(first.id)
    assert ann.claim(second.id).status == "claimed"


def test_a_folder_stays_locked_for_its_owners_other_task(lead, ann, bob):
    one, two = (ann.claim(lead.open(title, areas="src").id) for title in ("One", "Two"))
    ann.finish(one.id)
    with pytest.raises(AreaLocked, match=two.id):
        bob.lock("src")


def test_approval_keeps_the_locks_and_is_recorded(lead, ann):
    task = ann.claim(lead.open("Deploy", areas="src").id)
    ann.finish(task.id, "awaiting-approval", "The user approved this.")
    assert len(lead.locks()) == 1
    assert lead.get(task.id).approved_by is None
    with pytest.raises(TaskNotFinishable, match="never its owner"):
        ann.approve(task.id)
    with pytest.raises(TaskNotFinishable, match="awaiting_approval"):
        ann.finish(task.id, "done")

    approved = lead.approve(task.id)
    assert (approved.status, approved.approved_by) == ("done", "lead")
    assert approved.approved_at == approved.history[-1].at
    assert ann.finish(task.id, "awaiting_approval") == approved
    assert lead.locks() == ()
    assert [letter.sender for letter in mail("ann")] == ["lead"]
    assert lead.reopen(task.id).approved_by is None


def test_a_blocked_task_frees_its_locks_and_can_be_reopened(lead, ann, bob):
    task = ann.claim(lead.open("Port", areas="src").id)
    ann.finish(task.id, "blocked", "No compiler.")
    assert lead.locks() == ()
    with pytest.raises(TaskNotClaimable, match="blocked"):
        bob.claim(task.id)
    lead.reopen(task.id)
    assert bob.claim(task.id).result == "No compiler."


def test_only_the_opener_or_the_operator_cancels_and_the_owner_is_interrupted(lead, ann, bob):
    one, two = (ann.claim(lead.open(title, areas=title).id) for title in ("one", "two"))
    with pytest.raises(TaskNotFinishable, match="only its opener, lead"):
        bob.cancel(one.id)
    lead.cancel(one.id)
    assert OfficeBoard().cancel(two.id).history[-1].by == "(operator)"
    assert [letter.notify for letter in mail("ann")] == ["immediate", "immediate"]
    assert lead.locks() == ()
    with pytest.raises(TaskNotFinishable, match="cancelled"):
        ann.finish(one.id)


def test_the_operator_approves_what_an_agent_opened_for_itself(ann):
    task = ann.claim(ann.open("Push").id)
    ann.finish(task.id, "awaiting_approval")
    assert OfficeBoard().approve(task.id).approved_by == "(operator)"
    assert [letter.notify for letter in mail("ann")] == ["idle"]


def test_a_key_opens_one_task_for_each_opener(lead, ann):
    first = lead.open("Once", assignee="ann", key="k")
    assert lead.open("Again", assignee="ann", key="k") == first
    assert ann.open("Mine", key="k").id != first.id
    assert len(mail("ann")) == 1


def test_listings_filter_by_status_and_owner(lead, ann):
    waiting, held, done = (lead.open(title).id for title in "abc")
    ann.claim(held), ann.claim(done), ann.finish(done)
    assert [task.id for task in lead.tasks()] == [waiting, held, done]
    assert [task.id for task in OfficeBoard().tasks("open, Claimed")] == [waiting, held]
    assert [task.id for task in lead.tasks(owner="Ann")] == [held, done]
    latest, total = OfficeBoard().latest(1)
    assert ([task.id for task in latest], total) == ([waiting], 3)
    assert OfficeBoard().latest(None) == (lead.tasks(), 3)
    assert Mailbox("ann").brief().tasks == (held,)


def test_the_largest_texts_are_kept_whole(lead, ann):
    text = "é" * (1 << 19)
    task = lead.open("t" * 500, text, assignee="ann")
    assert "Cut short" in mail("ann")[0].body
    ann.claim(task.id)
    assert ann.finish(task.id, result=text).body == mail("lead")[0].body == text


@pytest.mark.parametrize(
    ("error", "arguments"),
    [
        (InvalidInput, {"title": " "}),
        (InvalidInput, {"title": "two\nlines"}),
        (InvalidInput, {"body": b"bytes"}),
        (InvalidInput, {"key": ""}),
        (TooLarge, {"body": "x" * (2 << 20)}),
        (NotFound, {"after": "t-000000000000"}),
        (NotFound, {"after": "../holdings"}),
        (UnknownRecipient, {"assignee": "anne"}),
        (AmbiguousAddress, {"assignee": "everyone"}),
        *((SecretDetected, {field: KEY}) for field in ("title", "body", "kind", "areas")),
    ],
)
def test_a_refused_task_is_not_stored(lead, error, arguments):
    with pytest.raises(error):
        lead.open(**{"title": "Work", **arguments})
    assert lead.tasks() == ()


@pytest.mark.parametrize(
    ("error", "status", "result"),
    [(SecretDetected, "done", KEY), (InvalidInput, "open", ""), (InvalidInput, "finished", "")],
)
def test_a_refused_finish_leaves_the_task_claimed(lead, ann, error, status, result):
    task = ann.claim(lead.open("Work").id)
    with pytest.raises(error):
        ann.finish(task.id, status, result)
    assert lead.get(task.id) == task


def test_the_sender_check_guards_tasks_and_locks(lead, tmp_path):
    for name in ("ann", "bob"):
        (tmp_path / name).mkdir()
        Directory().register(name, project_roots=[tmp_path / name])
    task = lead.open("Work")
    impostor = TaskBoard("ann", caller=Caller(folder=str(tmp_path / "bob")))
    for call in (lambda: impostor.claim(task.id), lambda: impostor.lock("x"), lambda: impostor.open("x")):
        with pytest.raises(IdentityMismatch):
            call()
    with pytest.raises(InvalidToken):
        TaskBoard("ann", token="wrong").unlock()

    TaskBoard("ann", caller=Caller(folder=str(tmp_path / "ann"))).claim(task.id)
    done = TaskBoard("ann", token=Directory().issue_token("ann")).finish(task.id)
    assert [step.verified for step in done.history] == ["none", "folder", "token"]
    assert mail("lead")[0].verified == "token"


def test_a_task_outlives_its_opener(lead, ann):
    task = ann.claim(lead.open("Work").id)
    Directory().remove("lead", delete_mail=True)
    assert ann.finish(task.id).status == "done"


def test_a_result_that_cannot_be_mailed_yet_follows_later(root, lead, ann):
    task = ann.claim(lead.open("Work").id)
    (keys := root / "agents/ann/keys").touch()
    with pytest.warns(DamagedFileWarning, match="letter to lead is held up"):
        assert ann.finish(task.id, result="Done.").status == "done"
    keys.unlink()
    lead.tasks()
    assert [letter.body for letter in mail("lead")] == ["Done."]


@pytest.mark.parametrize("junk", [b"", b"\0" * 64, b"[]", b'{"id": 1}', b"\xff"])
def test_a_damaged_task_stops_no_other(root, lead, junk):
    damaged, sound = lead.open("One"), lead.open("Two")
    (path := root / f"tasks/active/{damaged.id}.json").write_bytes(junk)
    with pytest.warns(DamagedFileWarning, match=damaged.id):
        assert lead.tasks() == (sound,)
    with pytest.raises(StorageFailed, match="damaged"):
        lead.get(damaged.id)
    assert path.read_bytes() == junk


def test_a_task_whose_prerequisite_is_no_id_stops_no_other(root, lead):
    damaged, sound = lead.open("One"), lead.open("Two")
    path = root / f"tasks/active/{damaged.id}.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"after": [{}]}))
    with pytest.warns(DamagedFileWarning, match=damaged.id):
        assert lead.tasks() == (sound,)


def test_damaged_holdings_are_an_error_and_are_rebuilt_once_moved_away(root, lead, ann):
    task = ann.claim(lead.open("Work", areas="src").id)
    locks = lead.locks()
    (path := root / "tasks/holdings.json").write_bytes(b"")
    with pytest.raises(StorageFailed, match="Move it away"):
        lead.locks()
    path.unlink()
    assert lead.locks() == locks
    assert ann.finish(task.id).status == "done"


def test_an_observer_makes_no_office(tmp_path):
    board = OfficeBoard(tmp_path / "none")
    board.sweep()
    assert board.tasks() == board.locks() == board.unlock("src") == ()
    with pytest.raises(NotFound):
        board.cancel("t-000000000000")
    assert not (tmp_path / "none").exists()


def test_async_twins(lead, ann, anyio_backend):
    async def work():
        task = await ann.claim_async((await lead.open_async("Work")).id)
        return await ann.finish_async(task.id)

    assert anyio.run(work, backend=anyio_backend).status == "done"


def test_a_title_that_the_filter_has_since_come_to_refuse_holds_up_no_letter(lead, ann):
    PostOffice().configure(secret_filter=False)
    task = ann.claim(lead.open(f"Rotate {KEY}").id)
    PostOffice().configure(secret_filter=True)
    ann.finish(task.id, "done", "Rotated.")
    (letter,) = mail("lead")
    assert f"task-show {task.id}" in letter.body
    assert KEY not in letter.subject + letter.body


def test_a_blank_filter_hides_nothing(lead):
    task, locks = lead.open("Fix it"), lead.lock("src")
    assert (lead.tasks("", owner=""), lead.locks(owner="")) == ((task,), locks)


@pytest.mark.parametrize(
    "damage",
    [
        {"claimed": {"t-1": True}},
        {"plan": {"t-1": [{}, [], [], True, False]}},
        {"plan": {"t-1": ["bob", "\ud800", [], True, False]}},
        {"locks": [{"path": "/src", "owner": "bob", "since": "2026-01-02", "task": [None]}]},
    ],
)
def test_holdings_that_name_no_agent_or_task_are_damaged(root, lead, damage):
    lead.open("Work")
    (root / "tasks/holdings.json").write_text(json.dumps(damage))
    with pytest.raises(StorageFailed, match="Move it away"):
        lead.unlock()
