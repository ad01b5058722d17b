"""Every kind of call that stores something, for the suites that fail it or cut its power at each step.

Each function prepares an office with alice, bob and carol in it, and returns the call to interrupt.
That call takes a root, because it is also made on copies.
"""

import logging
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import anyio

from agentpost import (
    AgentChannel,
    AgentRuntime,
    AreaLocked,
    Directory,
    Mailbox,
    OfficeBoard,
    PostOffice,
    Retry,
    StorageFailed,
    TaskBoard,
    UnknownAgent,
)
from agentpost.hosting import HostSession
from agentpost.relay import Relay


class Operation(NamedTuple):
    prepare: Callable
    is_repeatable: bool
    """Whether it may be called again without knowing what became of the first call."""
    is_atomic: bool
    """If not, it may stop halfway, and a repeat completes it."""
    is_durable: bool
    """If not, a power cut may undo it after it has returned."""
    starts_by_hand: bool
    """Whether the office is prepared without the library, and so must be taken as synced."""


OPERATIONS = {}


def operation(*, is_repeatable=True, is_atomic=True, is_durable=True, starts_by_hand=False):
    def enter(prepare):
        OPERATIONS[prepare.__name__] = Operation(
            prepare, is_repeatable, is_atomic, is_durable, starts_by_hand
        )
        return prepare

    return enter


def alice(root):
    return AgentChannel("alice", root=root)


@operation(is_repeatable=False)
def send(root):
    return lambda root: alice(root).message("bob, carol", "Hello")


@operation(is_repeatable=False)
def send_to_a_group(root):
    directory = Directory(root)
    directory.set_group("team", ["bob", *(directory.register(name).name for name in "wxyz")])
    return lambda root: alice(root).message("@team", "Hello")


@operation()
def send_with_a_key(root):
    alice(root).message("bob", "Earlier")
    return lambda root: alice(root).message("bob, carol", "Hello", key="once")


def files_to_attach():
    for name in ("old.txt", "new.txt"):
        Path(name).write_text(f"The content of {name}")
    return [Path("old.txt").absolute(), Path("new.txt").absolute()]


@operation(is_repeatable=False)
def send_the_first_file(root):
    old, _ = files_to_attach()
    return lambda root: alice(root).message("bob, carol", "Hello", attachments=old)


@operation()
def send_a_known_and_a_new_file(root):
    old, new = files_to_attach()
    alice(root).message("bob", "Earlier", attachments=old)
    return lambda root: alice(root).message("bob", "Hello", attachments=[old, new], key="once")


@operation(is_atomic=False, is_durable=False)
def purge_files(root):
    old, new = files_to_attach()
    Mailbox("bob", root=root).claim(alice(root).message("bob", "Old", attachments=[old, new]).message_id)
    alice(root).message("carol", "Unread, and so kept", attachments=old)
    PostOffice(root).configure(retention_days=1e-9)
    return lambda root: PostOffice(root).purge()


@operation(is_repeatable=False)
def ask_with_a_deadline(root):
    Directory(root).register("bob", interrupts_per_hour=1000)
    return lambda root: alice(root).question("bob, carol", "Why?", deadline="1d")


@operation(is_repeatable=False)
def reply(root):
    question = alice(root).question("bob", "Why?").message_id
    return lambda root: AgentChannel("bob", root=root).reply(question, "Because.")


@operation(is_repeatable=False)
def replace(root):
    old = alice(root).message("bob, carol", "Old").message_id
    return lambda root: alice(root).message("bob, carol", "New", replaces=old)


@operation(is_atomic=False)
def retract(root):
    letter = alice(root).message("bob, carol", "Oops").message_id
    Mailbox("bob", root=root).claim(letter)
    return lambda root: alice(root).retract(letter)


@operation()
def notify(root):
    letter = alice(root).message("bob", "Hello").message_id
    return lambda root: alice(root).notify("bob", letter)


@operation(is_repeatable=False)
def claim(root):
    for body in ("First", "Second"):
        alice(root).message("bob", body)
    return lambda root: Mailbox("bob", root=root).claim_next()


@operation()
def release(root):
    letter = Mailbox("bob", root=root).claim(alice(root).message("bob", "Hello").message_id)
    return lambda root: Mailbox("bob", root=root).release(letter.token)


@operation(is_repeatable=False)
def send_with_a_delay(root):
    return lambda root: alice(root).message("bob, carol", "Later", delay="1d")


@operation(is_repeatable=False)
def release_with_a_delay(root):
    letter = Mailbox("bob", root=root).claim(alice(root).message("bob", "Hello").message_id)
    return lambda root: Mailbox("bob", root=root).release(letter.token, delay="1d")


@operation()
def come_due(root):
    alice(root).message("bob", "Soon", delay=0.001)
    return lambda root: Mailbox("bob", root=root).list()


@operation(is_atomic=False)
def wait_for_answers(root):
    question = alice(root).question("bob, carol", "Why?").message_id
    for name in ("bob", "carol"):
        AgentChannel(name, root=root).reply(question, f"Because, says {name}.")
    return lambda root: alice(root).wait(question, timeout=60)


def batch_of_three(root):
    return alice(root).ask_many("bob", ["One", "Two", "Three"], key="once", timeout=0)


@operation(is_atomic=False)
def send_a_batch(root):
    return lambda root: batch_of_three(root).results()


@operation(is_atomic=False)
def collect_a_batch(root):
    for panel in batch_of_three(root).results():
        AgentChannel("bob", root=root).reply(panel.message_id, "Done.")

    def collect(root):
        with batch_of_three(root) as batch:
            batch.results()

    return collect


@operation(is_atomic=False)
def close_a_batch(root):
    Mailbox("bob", root=root).claim(batch_of_three(root).results()[0].message_id)
    return lambda root: batch_of_three(root).close()


@operation()
def serve_in_a_pool(root):
    return serve(root, shared=True)


@operation()
def serve_and_retry(root):
    return serve(root, shared=True, fails=True)


@operation()
def serve(root, shared=False, fails=False):
    async def serve_one(root):
        stalls, log = [], logging.getLogger("agentpost")

        async def answer(letter):
            runtime.close()
            if fails:
                raise Retry(after="1d")
            return "Because."

        def close_if_stalled(record):
            """`serve` waits for a failing disk to be mended, and this disk never is."""
            if "is stalled in looking" in record.getMessage():
                stalls.append(record.getMessage())
                runtime.close()

        async with AgentRuntime("bob", root=root, shared=shared) as runtime:
            if runtime.mailbox.count():
                log.addFilter(close_if_stalled)
                try:
                    with anyio.fail_after(60):
                        await runtime.serve(answer, retries=9)
                finally:
                    log.removeFilter(close_if_stalled)
        if stalls:
            raise StorageFailed(stalls[0])

    alice(root).question("bob", "Why?")
    return lambda root: anyio.run(serve_one, root)


@operation(is_atomic=False, is_durable=False)
def purge(root):
    question = alice(root).question("bob", "Old?", key="old").message_id
    alice(root).reply(AgentChannel("bob", root=root).reply(question, "Yes.").message_id, "Good.")
    Mailbox("bob", root=root).claim_next()
    alice(root).message("carol", "Unread, and so kept")
    PostOffice(root).configure(retention_days=1e-9)
    return lambda root: PostOffice(root).purge()


@operation()
def open_task(root):
    return lambda root: TaskBoard("alice", root=root).open("Work", assignee="bob", key="once")


def task_operation(name, *steps):
    """Enter the last of some steps on one task. Each is an agent, a method and its further arguments."""

    def prepare(root):
        task = TaskBoard("alice", root=root).open("Work", areas=["/src", "/docs"])

        def take(step, root):
            agent, method, *arguments = step
            getattr(TaskBoard(agent, root=root), method)(task.id, *arguments)

        for step in steps[:-1]:
            take(step, root)
        return lambda root: take(steps[-1], root)

    prepare.__name__ = name
    operation()(prepare)


task_operation("claim_task", ("bob", "claim"))
task_operation("finish_task", ("bob", "claim"), ("bob", "finish", "done", "Done."))
task_operation("release_task", ("bob", "claim"), ("bob", "release"))
task_operation("cancel_task", ("bob", "claim"), ("alice", "cancel"))
task_operation("reopen_task", ("bob", "claim"), ("bob", "finish"), ("alice", "reopen"))
task_operation("approve_task", ("bob", "claim"), ("bob", "finish", "awaiting_approval"), ("alice", "approve"))
task_operation("assign_task", ("alice", "assign", "carol"), ("alice", "assign", "bob"))
task_operation("decline_task", ("alice", "assign", "bob"), ("bob", "decline", "Busy."))
task_operation(
    "request_changes",
    ("bob", "claim"),
    ("bob", "finish", "awaiting_approval"),
    ("alice", "request_changes", "More."),
)


@operation()
def edit_task(root):
    task = TaskBoard("alice", root=root).open("Work", assignee="bob")
    return lambda root: TaskBoard("alice", root=root).edit(task.id, title="Other work")


@operation()
def finish_a_prerequisite(root):
    lead = TaskBoard("alice", root=root)
    first = TaskBoard("bob", root=root).claim(lead.open("First").id)
    lead.open("Second", assignee="carol", after=first.id)
    return lambda root: TaskBoard("bob", root=root).finish(first.id)


@operation()
def lock(root):
    return lambda root: TaskBoard("bob", root=root).lock(["/src", "/docs"])


@operation()
def unlock(root):
    TaskBoard("bob", root=root).lock("/src")
    with suppress(AreaLocked):
        TaskBoard("carol", root=root).lock("/src", notify=True)
    return lambda root: TaskBoard("bob", root=root).unlock()


@operation()
def break_lock(root):
    TaskBoard("bob", root=root).lock("/src")
    return lambda root: OfficeBoard(root).unlock("/src")


@operation(is_atomic=False, starts_by_hand=True)
def found_an_office(root):
    shutil.rmtree(root)
    return lambda root: Directory(root).register("alice")


@operation()
def register(root):
    return lambda root: Directory(root).register("dave", summary="New here.")


@operation()
def update_profile(root):
    alice(root).message("bob", "Hello")
    return lambda root: Directory(root).register("bob", roles=["review"])


@operation(is_atomic=False)
def remove_agent(root):
    def remove(root):
        with suppress(UnknownAgent):
            Directory(root).remove("carol")

    Directory(root).set_group("team", "bob, carol")
    alice(root).message("@team", "Hello")
    return remove


@operation()
def set_group(root):
    return lambda root: Directory(root).set_group("team", "bob, carol")


@operation()
def set_status(root):
    return lambda root: Directory(root).set_status("bob", "Out of quota")


@operation()
def issue_token(root):
    return lambda root: Directory(root).issue_token("bob")


@operation()
def configure(root):
    return lambda root: PostOffice(root).configure(hop_limit=7)


@operation(is_durable=False)
def join_session(root):
    return lambda root: HostSession("claude", "session", root=root).join("bob", os.getcwd())


@operation()
def search(root):
    alice(root).message("bob", "Hello")
    return lambda root: Mailbox("bob", root=root).search("hello")


@operation()
def receive_from_the_relay(root):
    def receive(root):
        with Relay("here", root=root) as relay:
            for _, parcel in parcels:
                relay.receive("there", parcel)
            if not any(b'"confirmation"' in parcel for _, parcel in relay.outgoing()):
                raise StorageFailed("A relay's way to refuse a letter is not to confirm it.")

    far_root = Path("far-office").absolute()
    Directory(far_root).register("zoe")
    with Relay("here", root=root) as here, Relay("there", root=far_root) as there:
        for name, speaker, hearer in (("here", here, there), ("there", there, here)):
            speaker.connected("the test")
            for topic, data in speaker.bulletins().items():
                hearer.hear(name, topic, data, is_fresh=True)
        AgentChannel("zoe", root=far_root).message("bob@here, carol@here", "Hello from afar")
        parcels = list(there.outgoing())
    return receive


@operation(starts_by_hand=True)
def migrate(root):
    shutil.rmtree(root)
    token = "0b9d1c52-7a3e-4f60-9c1d-2e8f5a6b7c8d"
    letter = f"Message-ID: <{token}@agentpost.local>\nDate: 2026-01-02T03:04:05Z\nFrom: alice\nTo: bob\n\nOld"
    for name, shelf in (("alice", "sent"), ("bob", "unread")):
        (root / "agents" / name / shelf).mkdir(parents=True)
        (root / "agents" / name / shelf / f"20260102T030405Z--alice--{token}.md").write_text(letter)
        (root / "agents" / name / "profile.toml").write_text(f'version = 1\nname = "{name}"\n')
    (root / "config.toml").write_text("version = 1\n")
    return lambda root: PostOffice(root).migrate()
