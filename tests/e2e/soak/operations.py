"""Every kind of call that stores something, for the suites that fail it or cut its power at each step.

Each function prepares an office with alice, bob and carol in it, and returns the call to interrupt.
That call takes a root, because it is also made on copies.
"""

import json
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import anyio

from agentpost import (
    AgentChannel,
    AreaLocked,
    Caller,
    Directory,
    Mailbox,
    NotFound,
    OfficeBoard,
    PostOffice,
    Question,
    Retry,
    StorageFailed,
    TaskBoard,
    UnknownAgent,
)
from agentpost._calls.rights import Rights
from agentpost._core.settings import FORMAT
from agentpost._relay import wire
from agentpost._relay.file_transfer import read_chunks
from agentpost._remote.values import PROTOCOL
from agentpost._store.send_keys import CALL_KEY_START
from agentpost.calls import CallServer
from agentpost.hosting import HostSession
from agentpost.relay import Relay, link_status, retire_office
from tests.e2e.soak.serving import serve_what_is_unread
from tests.e2e.soak.short_logs import trimming_short_logs
from tests.repositories import commit, repository, worktree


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


@operation()
def send_an_upload_through_a_hub(root):
    async def blocks():
        yield b"text"

    async def send(root):
        server = CallServer(root, lambda name: Caller(authenticated=True))
        upload = await server.uploads.receive("holder", blocks())
        file = {"upload": upload, "name": "a.txt", "source": "/a.txt", "sha256": sha256(b"text").hexdigest()}
        call = {
            "protocol": PROTOCOL,
            "id": "1",
            "agent": "alice",
            "object": "AgentChannel",
            "method": "message",
        }
        given = {"address": "bob", "body": "Hello", "attachments": [file], "key": f"{CALL_KEY_START}1"}
        await server.answer(call | {"with": given}, Rights("holder", ("alice",)), print)

    return lambda root: anyio.run(send, root)


@operation()
def ask_for_a_review(root):
    commit(shop := repository(Path("shop").absolute()), "src/api/x.py")
    caller = Caller(folder=str(shop))
    return lambda root: AgentChannel("alice", root=root, caller=caller).review("bob", key="once")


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


@operation()
def reply_with_data_and_a_file(root):
    question, (old, _) = alice(root).question("bob", "Why?").message_id, files_to_attach()
    return lambda root: AgentChannel("bob", root=root).reply(question, data=[1], attachments=old, key="once")


@operation(is_repeatable=False)
def note_progress(root):
    question = Mailbox("bob", root=root).claim(alice(root).question("bob", "Why?").message_id).message_id
    return lambda root: AgentChannel("bob", root=root).reply(question, "Half way.", progress=True)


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
def claim_with_a_key(root):
    claim(root)
    return lambda root: Mailbox("bob", root=root).claim_next(key="once")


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


@operation(is_atomic=False)
def retract_before_it_is_due(root):
    letter = alice(root).message("bob, carol", "Later", delay="1d").message_id
    return lambda root: alice(root).retract(letter)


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
def send_a_batch_with_files(root):
    page = root.parent / "page.txt"
    page.write_text("One page")
    jobs = [Question(text, attachments=page) for text in ("One", "Two")]
    return lambda root: alice(root).ask_many("bob", jobs, key="night", timeout=0).results()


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


@operation(is_atomic=False, is_durable=False)
def purge_results_that_share_a_folder(root):
    bob = AgentChannel("bob", root=root)
    jobs = batch_of_three(root).results()  # A batch that still waits has a doorbell, which cannot be copied.
    results = [bob.reply(job.message_id, "Done.", automatic=True) for job in jobs]
    for result in results[:2]:
        Mailbox("alice", root=root).claim(result.message_id)
    PostOffice(root).configure(retention_days=1e-9)
    return lambda root: PostOffice(root).purge()


def served_by(handler, root, **options):
    alice(root).question("bob", "Why?")
    return lambda root: serve_what_is_unread(root, handler, **options)


def try_later(letter):
    raise Retry(after="1d")


@operation()
def serve(root):
    return served_by(lambda letter: "Because.", root)


@operation()
def serve_in_a_pool(root):
    return served_by(lambda letter: "Because.", root, shared=True)


@operation()
def serve_and_retry(root):
    return served_by(try_later, root, shared=True, retries=9)


@operation(is_atomic=False)
def serve_and_fail(root):
    return served_by(try_later, root)


def failed_job(root):
    served_by(try_later, root)(root)
    return Mailbox("bob", root=root).failed()[0].message_id


@operation()
def dismiss(root):
    job = failed_job(root)
    return lambda root: Mailbox("bob", root=root).dismiss(job)


@operation(is_atomic=False)
def release_a_failed_job(root):
    job = failed_job(root)
    return lambda root: Mailbox("bob", root=root).release(job)


@operation()
def pause(root):
    return lambda root: PostOffice(root).pause("bob")


@operation(is_atomic=False)
def resume(root):
    PostOffice(root).configure(hop_limit=0)
    AgentChannel("bob", root=root).reply(alice(root).message("bob", "Thanks").message_id, "Held as a loop")
    PostOffice(root).pause()
    return lambda root: PostOffice(root).resume()


@operation(is_durable=False)
def attend(root):
    return lambda root: PostOffice(root).attend()


@operation(is_atomic=False, is_durable=False, starts_by_hand=True)
def purge_and_trim_logs(root):
    """Bob's cursor points at a letter that is purged. It lies in the office, where `view` finds it."""

    def purge(root):
        with trimming_short_logs():
            PostOffice(root).purge()

    bob = Mailbox("bob", root=root)
    for number in range(14):
        sent = alice(root).message("bob", f"Letter {number}")
        if number == 2:
            (root / "cursor").write_text(bob.list().cursor)
        if number not in (0, 7, 13):
            bob.claim(sent.message_id)
    PostOffice(root).configure(retention_days=1e-9)
    return purge


@operation(is_durable=False, starts_by_hand=True)
def trim_logs_again(root):
    purge = purge_and_trim_logs(root)
    purge(root)
    for number in range(14, 22):
        sent = alice(root).message("bob", f"Letter {number}")
        Mailbox("bob", root=root).claim(sent.message_id)
    alice(root).message("bob", "The last")
    PostOffice(root).purge()  # These logs are too short for it to trim.
    return purge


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
def cancel_a_prerequisite(root):
    first = TaskBoard("carol", root=root).open("First")
    TaskBoard("alice", root=root).open("Second", assignee="bob", after=first.id)
    return lambda root: OfficeBoard(root).cancel(first.id)


def reviewed_task(root):
    task = TaskBoard("alice", root=root).open("Work", areas=["/src"], reviewer="carol")
    TaskBoard("alice", root=root).open("More work", assignee="alice", after=task.id)
    return TaskBoard("bob", root=root).claim(task.id).id


@operation()
def hand_in_for_review(root):
    task = reviewed_task(root)
    return lambda root: TaskBoard("bob", root=root).finish(task, result="Done.")


@operation()
def approve_as_the_operator(root):
    task = TaskBoard("bob", root=root).finish(reviewed_task(root), result="Done.")
    return lambda root: OfficeBoard(root).approve(task.id)


@operation()
def request_changes_as_the_operator(root):
    task = TaskBoard("bob", root=root).finish(reviewed_task(root), result="Done.")
    return lambda root: OfficeBoard(root).request_changes(task.id, "More.")


@operation()
def assign_as_the_operator(root):
    task = TaskBoard("alice", root=root).open("Work", assignee="carol")
    return lambda root: OfficeBoard(root).assign(task.id, "bob")


@operation()
def reopen_as_the_operator(root):
    task = OfficeBoard(root).cancel(reviewed_task(root))
    return lambda root: OfficeBoard(root).reopen(task.id)


@operation()
def lock_in_a_repository(root):
    caller = Caller(folder=str(worktree(repository(Path("shop").absolute()), "parser")))
    return lambda root: TaskBoard("bob", root=root, caller=caller).lock(["src", "docs"])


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


@operation()
def break_a_named_lock(root):
    (held,) = TaskBoard("bob", root=root).lock("/src")

    def break_it(root):
        with suppress(NotFound):
            OfficeBoard(root).break_lock(held.path, owner=held.owner, since=held.since)

    return break_it


@operation(is_atomic=False, starts_by_hand=True)
def found_an_office(root):
    shutil.rmtree(root)
    return lambda root: Directory(root).register("alice")


@operation()
def register(root):
    return lambda root: Directory(root).register("dave", summary="New here.")


@operation()
def register_a_name_in_another_script(root):
    return lambda root: Directory(root).register("张伟")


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


@operation(is_atomic=False)
def remove_agent_with_its_mail(root):
    def remove(root):
        with suppress(UnknownAgent):
            Directory(root).remove("carol", delete_mail=True)

    alice(root).question("carol", "Why?", attachments=files_to_attach()[0], delay="1d")
    TaskBoard("carol", root=root).claim(TaskBoard("alice", root=root).open("Work", areas=["/src"]).id)
    PostOffice(root).pause("carol")
    return remove


@operation(is_atomic=False)
def prune(root):
    return lambda root: PostOffice(root).prune(1e-6, only=["carol"])


@operation()
def reserve_for_the_human(root):
    return lambda root: Directory(root).reserve_for_human("carol")


@operation()
def join_group(root):
    Directory(root).set_group("team", "bob")
    return lambda root: Directory(root).join_group("team", "carol")


@operation()
def leave_group(root):
    Directory(root).set_group("team", "bob, carol")
    return lambda root: Directory(root).leave_group("team", "carol")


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


@operation(is_durable=False)
def join_and_take_a_turn(root):
    def turn(root):
        session = HostSession("claude", "session", root=root)
        session.join("bob", os.getcwd())
        session.begin_turn()
        session.continue_turn()
        session.set_needs_human(True)
        session.end_turn()

    alice(root).message("bob", "Hello")
    return turn


@operation()
def search(root):
    alice(root).message("bob", "Hello")
    return lambda root: Mailbox("bob", root=root).search("hello")


@operation()
def receive_a_file_from_the_relay(root):
    return receive_from_the_relay(root, attachments=files_to_attach()[0], delay="1d")


def parcels_from_afar(root, **options):
    """Link the office with one called "there". Return the parcels of a letter from there, and the letter."""
    far_root = Path("far-office").absolute()
    Directory(far_root).register("zoe")
    with Relay("here", root=root) as here, Relay("there", root=far_root) as there:
        for name, speaker, hearer in (("here", here, there), ("there", there, here)):
            speaker.connected("the test")
            for topic, data in speaker.bulletins().items():
                hearer.hear(name, topic, data, is_fresh=True)
        sent = AgentChannel("zoe", root=far_root).message("bob@here, carol@here", "From afar", **options)
        return [parcel for _, parcel in there.outgoing()], Mailbox("zoe", root=far_root).read(sent.token)


@operation()
def receive_from_the_relay(root, **options):
    def receive(root):
        with Relay("here", root=root) as relay:
            relay.outgoing()  # This turns the records of purged letters into digests.
            for parcel in parcels:
                relay.receive("there", parcel)
            said = _items_from(relay)
            for fetch in [wire.Fetch(**fields) for kind, fields in said if kind == "fetch"]:
                relay.receive("there", next(wire.pack(read_chunks(letter, fetch))))
            if "confirmation" not in dict(said + _items_from(relay)):
                raise StorageFailed("A relay's way to refuse a letter is not to confirm it.")

    parcels, letter = parcels_from_afar(root, **options)
    return receive


@operation(is_atomic=False, is_durable=False)
def purge_a_relayed_letter_and_get_it_again(root):
    (receive := receive_from_the_relay(root))(root)
    for name in ("bob", "carol"):
        Mailbox(name, root=root).claim_next()
    PostOffice(root).configure(retention_days=1e-9)
    return lambda root: (PostOffice(root).purge(), receive(root))


@operation(is_durable=False)
def take_a_confirmation_from_the_relay(root):
    def confirm(root):
        with Relay("here", root=root) as relay:
            relay.receive("there", next(wire.pack([wire.Confirmation(token, holders=("zoe",), run="1")])))
        if link_status(root).spools[0].letters:
            raise StorageFailed("A letter that stays in the spool is sent and confirmed again.")

    parcels_from_afar(root)
    token = alice(root).message("zoe@there", "Hello").token
    return confirm


@operation(starts_by_hand=True)
def retire_an_office(root):
    """It starts synced. A power cut could undo the relay's stop, so that it seems to run for 5 seconds."""
    parcels_from_afar(root)
    return lambda root: retire_office("there", root=root)


def _items_from(relay):
    return [json.loads(line) for _, parcel in relay.outgoing() for line in parcel.splitlines()]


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


@operation(starts_by_hand=True)
def raise_the_format(root):
    config = root / "config.toml"
    config.write_text(config.read_text().replace(f"format = {FORMAT}", "format = 1"))
    return lambda root: alice(root).message("bob", "Hello", key="once")
