"""Write an office with every kind of record into the folder of today's format, before its first release.

Letters and locks hold absolute paths, so run it where /srv is empty and may be written:

    bwrap --dev-bind / / --tmpfs /srv python -m tests.library.formats.freeze
"""

import os
import shutil
import subprocess
import sys
import time
from contextlib import chdir, suppress
from pathlib import Path

import pyotp

from agentpost import (
    AgentChannel,
    AgentRuntime,
    AreaLocked,
    Directory,
    Mailbox,
    PostOffice,
    Retry,
    SecretDetected,
    TaskBoard,
)
from agentpost._core.settings import FORMAT
from agentpost.hosting import HostSession
from agentpost.relay import Relay
from agentpost_cli.hub.access.login import Login
from agentpost_cli.hub.access.tokens import Role, Tokens

ROOT, WEST, SHOP = Path("/srv/office"), Path("/srv/west"), Path("/srv/shop")
CENTURY = 100 * 365 * 86400
SEED = "JBSWY3DPEHPK3PXPJBSWY3DPEHPK3PXP"
# These hold no record: they are locks, or depend on the version of Python or SQLite.
LEFT_OUT = ("*.parsed", ".markers", "*.lock", "search.sqlite", ".pending")

# A worker that is killed in its handler, and a sender that is killed after its commit.
DIE_SERVING = """
import os, time, agentpost
agentpost.AgentRuntime("pool", shared=True).serve_in_background(lambda letter: os._exit(0))
time.sleep(30)
"""
DIE_SENDING = """
import os, sys, agentpost
sys.addaudithook(lambda event, given: event == "os.rename" and ".to." in str(given[0]) and os._exit(0))
agentpost.AgentChannel("alice").message("finn", "Committed.", subject="In the outbox")
"""


def git(*arguments):
    author = ("-c", "user.name=Alice", "-c", "user.email=alice@example.org")
    subprocess.run(["git", "-C", SHOP, *author, *arguments], check=True, capture_output=True)


def write_directory():
    PostOffice().configure(
        connection_mode="manual", hop_limit=40, allowed_secrets=["EXAMPLE$"], stale_after_seconds=0
    )
    directory = Directory()
    directory.register("alice", display_name='Alice "Lead" 😀', roles=["lead"], project_roots=[SHOP])
    directory.register("erin", interrupted_by=["team"])
    directory.register("finn", private=True)
    for name in ("worker", "pool", "gone"):
        directory.register(name)
    directory.register("José")
    directory.set_group("team", "alice, erin, finn")
    directory.set_status("finn", "out of quota")
    directory.issue_token("jose")
    directory.join_folder("finn", "/srv")
    HostSession("codex", "thread-1").join("erin", str(SHOP))
    Tokens(ROOT).issue(Role.AGENT, ["erin"], "container")
    Login(ROOT).enrol("a frozen password", SEED, pyotp.TOTP(SEED).now())


def write_trimmed_logs():
    """It comes before all other mail, which this purge would delete."""
    Directory().register("tidy")
    for number in range(300):
        sent = AgentChannel("alice").message("tidy", "Old.", subject=f"Old {number}")
        if number % 100 != 50:
            Mailbox("tidy").claim(sent.message_id)
    PostOffice().configure(retention_days=1e-9)
    PostOffice().purge()
    PostOffice().configure(retention_days=0)
    AgentChannel("alice").message("tidy", "New.", subject="Through a hub", key="agentpost:call:0123")


def write_letters():
    alice, erin = AgentChannel("alice"), AgentChannel("erin")
    (SHOP / "The plan.md").write_bytes(b"The plan.\r\n")
    alice.message(
        "erin",
        "Grüße\r\n\r\n`code` ✅",
        subject="Everything",
        data={"rows": [1, 2]},
        cc="finn",
        attachments=[SHOP / "The plan.md", SHOP / "src"],
        metadata={"trace": "7"},
        key="once",
        expires=CENTURY,
    )
    question = alice.question(
        "erin, finn", "Safe?", subject="Question", quorum=2, deadline=CENTURY
    ).message_id
    erin.reply(question, "Halfway.", progress=True)
    erin.reply(question, "Yes.")
    AgentChannel("finn").reply(question, "No idea.", error=True)

    alice.message("erin", "Later.", subject="Delayed", delay=CENTURY)
    Mailbox("erin").claim(
        released := alice.message("erin", "Again.", subject="Released").message_id, key="mine"
    )
    Mailbox("erin").release(released, delay=CENTURY)
    replaced = alice.message("erin", "Old.", subject="Replaced").message_id
    alice.message("erin", "New.", subject="Replacing", replaces=replaced)
    alice.message("erin", "Soon gone.", subject="Expired", expires=0.01)
    Mailbox("finn").claim(withdrawn := alice.message("finn", "Do it.", subject="Withdrawn").message_id)
    alice.retract(withdrawn)
    with suppress(SecretDetected):
        alice.message("erin", "ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xYz1C2")
    PostOffice().configure(hop_limit=0)
    AgentChannel("finn").reply(alice.message("finn", "Loop.", subject="Held").message_id, "And again?")
    PostOffice().resume("alice")
    PostOffice().configure(hop_limit=40)
    alice.question("operator", "May I deploy?", subject="For the human")
    alice.message("gone", "Still here.", subject="Kept")
    Directory().remove("gone")
    time.sleep(0.02)
    Mailbox("erin").list()


def write_jobs():
    def handle(letter):
        if letter.body == "retry":
            raise Retry(after=CENTURY)
        if letter.body == "fail":
            raise Retry(after=0)
        return letter.body.upper()

    alice = AgentChannel("alice")
    alice.question("worker", "retry", subject="Retried")
    with AgentRuntime("worker").serve_in_background(handle, retries=1):
        alice.ask("worker", "fail", subject="Failed", timeout=30)
        alice.ask_many("worker", ["one", "two"], key="batch", timeout=30).results()
    alice.question("pool", "Work.", subject="Serving")
    subprocess.run([sys.executable, "-c", DIE_SERVING], check=True)


def write_tasks():
    alice, erin, finn = map(TaskBoard, ("alice", "erin", "finn"))
    done = erin.claim(alice.open("Done", assignee="erin", reviewer="finn", key="task").id)
    erin.finish(done.id, "awaiting_approval", "First try.")
    finn.request_changes(done.id, "Add a test.")
    resubmitted = erin.finish(done.id, "awaiting_approval", "Result.")
    finn.approve(done.id, version=resubmitted.version)
    claimed = erin.claim(alice.open("Claimed", areas="src", after=done.id).id)
    alice.open("Planned", assignee="finn", after=claimed.id)
    finn.decline(alice.open("Declined", assignee="finn").id, "No time.")
    alice.cancel(alice.open("Cancelled").id)
    finn.finish(finn.claim(alice.open("Blocked").id).id, "blocked", "No access.")
    awaiting = finn.finish(finn.claim(alice.open("Awaiting").id).id, "awaiting_approval", "Look.")
    alice.request_changes(awaiting.id, "Not yet.")
    finn.finish(awaiting.id, "awaiting_approval", "Look again.")
    alice.get(awaiting.id)
    alice.lock("docs", this_checkout=True)
    alice.lock("/srv/plain")
    with suppress(AreaLocked):
        erin.lock("/srv/plain", notify=True)


def write_relays_records():
    Directory(WEST).register("bob")
    with Relay("east") as east, Relay("west", root=WEST) as west:

        def exchange():
            for _ in range(4):
                for one, other in (east, west), (west, east):
                    one.connected("nats://nats.example")
                    for topic, data in one.bulletins().items():
                        other.hear(one.office, topic, data, is_fresh=True)
                    for parcel in one.outgoing():
                        other.receive(one.office, parcel.data)

        exchange()
        question = AgentChannel("alice").question("bob@west", "There?", subject="Remote").message_id
        exchange()
        AgentChannel("bob", root=WEST).reply(question, "From the west.")
        exchange()
    AgentChannel("alice").message("bob@west", "See.", subject="Spooled", attachments=SHOP / "The plan.md")


def freeze(target):
    os.environ.update(AGENTPOST_ROOT=str(ROOT), AGENTPOST_ALERTS="off", HOME="/srv")
    (SHOP / "src").mkdir(parents=True)
    git("init", "--initial-branch=main")
    git("remote", "add", "origin", "https://git.example/shop.git")
    git("commit", "--allow-empty", "-m", "Start")
    with chdir(SHOP):
        for write in (
            write_directory,
            write_trimmed_logs,
            write_letters,
            write_jobs,
            write_tasks,
            write_relays_records,
        ):
            write()
    PostOffice().configure(retention_days=36500)
    PostOffice().purge()
    PostOffice().pause("finn")
    subprocess.run([sys.executable, "-c", DIE_SENDING], check=True)

    for fifo in [path for path in ROOT.rglob("*") if path.is_fifo()]:
        fifo.unlink()
    shutil.copytree(ROOT, target, ignore=shutil.ignore_patterns(*LEFT_OUT), copy_function=shutil.copyfile)


if __name__ == "__main__":
    freeze(Path(__file__).with_name(str(FORMAT)))
