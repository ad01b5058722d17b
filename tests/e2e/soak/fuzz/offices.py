"""An office with some of everything, and a fresh copy of it for each input."""

import itertools
import os
import shutil
from contextlib import contextmanager
from pathlib import Path

from agentpost import AgentChannel, AgentRuntime, Directory, Mailbox, PostOffice, Retry, TaskBoard
from agentpost.hosting import HostSession
from tests.polling import until

_numbers = itertools.count()


def model_office():
    """It lies in the working folder."""
    if (root := Path("model").absolute()).exists():
        return root
    directory = Directory(root)
    for name in ("alice", "bob"):
        directory.register(name)
    directory.set_group("team", "alice, bob")
    alice, board = AgentChannel("alice", root=root), TaskBoard("alice", root=root)

    def work(letter):
        raise Retry(after=0 if letter.body == "Failed" else "1d")

    with AgentRuntime("bob", root=root).serve_in_background(work, retries=1) as runtime:
        alice.question("bob", "Failed", key="once")
        alice.question("bob", "Retried", deadline="1d")
        until(lambda: runtime.mailbox.failed() and runtime.mailbox.count("delayed"))
    alice.message("bob", "Unread")
    first = board.open("First", areas=["/src"], reviewer="alice")
    board.open("Second", assignee="bob", after=first.id)
    TaskBoard("bob", root=root).claim(first.id)
    session = HostSession("claude", "one", root=root)
    session.join("alice", os.getcwd())
    session.begin_turn()
    session.set_needs_human(True)
    Mailbox("alice", root=root).claim_next()
    PostOffice(root).pause("bob")
    return root


@contextmanager
def fresh_office():
    """Each copy has a new root, since the library remembers what it has read at each."""
    folder = Path(f"copy-{next(_numbers)}").absolute()
    yield Path(shutil.copytree(model_office(), folder / "office"))
    assert os.listdir(folder) == ["office"], "something was written outside the office"
    shutil.rmtree(folder)
