"""An agent that is removed with its mail leaves nothing behind, and nothing to the next of its name."""

import pytest

from agentpost import AgentChannel, Directory, Mailbox, OfficeBoard, PostOffice, TaskBoard
from tests.library.disk_calls import before_disk_call
from tests.library.support import crashes, letters, may_fork, refused


def replace(directory, name):
    directory.remove(name, delete_mail=True)
    directory.register(name)


def files_with(root, word):
    return [path for path in root.rglob("*") if path.is_file() and word in path.read_bytes()]


def converse(alice, bob):
    asked = alice.question("bob", "Which zebra?", deadline=600)
    bob.reply(asked.message_id, "That zebra.")
    assert len(PostOffice().search("zebra")) == 2
    return asked


def test_no_text_stays_once_both_parties_are_gone(directory, root, alice, bob):
    asked = converse(alice, bob)
    directory.remove("bob", delete_mail=True)
    assert alice.panel(asked.message_id).answer.body == "That zebra."
    directory.remove("alice", delete_mail=True)
    assert files_with(root, b"zebra") == []


def test_kept_mail_can_be_deleted_later(directory, root, alice, bob):
    converse(alice, bob)
    for name in ("alice", "bob"):
        assert directory.remove(name) == 2
        assert directory.remove(name, delete_mail=True) == 0
    assert files_with(root, b"zebra") == []


@may_fork
def test_a_removal_that_was_killed_can_be_repeated(directory, root, alice, bob, carol):
    converse(alice, bob)
    asked = carol.question("bob", "And me?")
    directory.remove("alice", delete_mail=True)
    for office in crashes(root, lambda office: Directory(office).remove("bob", delete_mail=True), {"unlink"}):
        Directory(office).remove("bob", delete_mail=True)
        assert files_with(office, b"zebra") == []
        assert [each.in_reply_to for each in letters("carol", root=office)] == [asked.message_id]


@pytest.mark.parametrize("claimed", [False, True])
def test_the_asker_is_told(directory, alice, claimed):
    asked = alice.question("bob,carol", "Ready?")
    alice.question("carol", "Only a copy for bob.", cc="bob")
    if claimed:
        Mailbox("bob").claim(asked.message_id)
    replace(directory, "bob")

    (notice,) = letters("alice")
    assert (notice.kind, notice.in_reply_to) == ("error", asked.message_id)
    assert "bob was removed" in notice.body
    assert alice.panel(asked.message_id).pending == ("carol",)
    assert Mailbox("bob").list("sent") == ()


def test_a_retracted_question_does_not_wait_for_the_newcomer(directory, alice):
    asked = alice.question("bob", "Ready?")
    alice.retract(asked.message_id)
    replace(directory, "bob")
    assert alice.panel(asked.message_id).pending == ()


def test_a_reply_never_reaches_the_newcomer(directory, alice, bob):
    asked = bob.question("alice", "What is the plan?")
    Mailbox("alice").claim(asked.message_id)
    replace(directory, "bob")
    assert Mailbox("alice").brief().owed == ()
    with refused("unknown_recipient", "no longer registered"):
        alice.reply(asked.message_id, "For the old bob only.")
    assert alice.reply(AgentChannel("bob").question("alice", "Hello?").message_id, "Hello.").deliveries


def test_an_agent_that_comes_back_to_its_mail_still_gets_replies(directory, alice, bob):
    asked = bob.question("alice", "What is the plan?")
    directory.remove("bob")
    directory.register("bob")
    alice.reply(asked.message_id, "This.")
    assert bob.panel(asked.message_id).complete


def test_the_newcomer_inherits_no_task_or_lock(directory):
    lead, worker = TaskBoard("alice"), TaskBoard("bob")
    tasks = [lead.open(area, areas=[area], assignee="bob").id for area in "abcd"]
    for task in tasks[1:]:
        worker.claim(task)
    worker.finish(tasks[2], "blocked", "Stuck.")
    worker.finish(tasks[3], "awaiting_approval", "Ready.")
    worker.lock("notes")
    lead.lock("busy")
    with refused("area_locked"):
        worker.lock("busy", notify=True)
    delegated = worker.open("Delegated").id
    replace(directory, "bob")

    lead.unlock()
    assert OfficeBoard().locks() == ()
    assert {(each.status, each.owner, each.assignee) for each in lead.tasks()} == {("open", None, None)}
    assert lead.get(tasks[3]).result == "Ready."
    told = [each.metadata["task"] for each in letters("alice") if "bob was removed" in each.body]
    assert sorted(told) == sorted(tasks)
    with refused("task_not_finishable"):
        TaskBoard("bob").cancel(delegated)
    lead.claim(delegated)
    lead.finish(delegated, "done", "For the old bob only.")
    assert letters("bob") == []


def test_locks_go_at_once_even_if_the_mail_is_kept(directory):
    TaskBoard("bob").lock("notes")
    directory.remove("bob")
    directory.register("bob")
    assert OfficeBoard().locks() == ()


def test_the_command_deletes_kept_mail_and_tells_the_asker(cli, root, alice):
    asked = alice.question("bob", "Ready?")
    cli("profile-remove", "bob")
    cli("profile-remove", "bob", "--delete-mail", "--yes")
    assert "bob was removed" in alice.panel(asked.message_id).errors["bob"].body
    assert not (root / "agents/bob").exists()


def test_a_mailbox_is_deleted_although_its_runtime_writes_there(directory, root):
    with before_disk_call(1, (root / "agents/bob/late").touch, {"rmdir"}):
        directory.remove("bob", delete_mail=True)
    assert not (root / "agents/bob").exists()
