"""examples/router.py, run as its own process among real runtimes."""

import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

from agentpost import AgentRuntime, TaskBoard
from tests.library.boards import mail

ROUTER = [sys.executable, Path(__file__).parents[3] / "examples/router.py"]


@contextmanager
def live(directory, **specialties):
    with ExitStack() as stack:
        for name, specialty in specialties.items():
            directory.register(name, specialties=[specialty])
        yield {name: stack.enter_context(AgentRuntime(name)) for name in specialties}


def offers(name):
    return [letter.metadata["task"] for letter in mail(name)]


def test_only_a_suitable_idle_agent_with_quota_gets_an_offer_and_only_once(directory):
    board = TaskBoard("alice")
    locked = board.open("Tune the database", areas="db")
    board.lock("db")
    board.open("Drop the old database", after=locked.id)
    ready = board.open("Index the database")
    board.open("Back up the database")
    directory.register("away", specialties=["database"])

    with live(directory, busy="database", drained="database", painter="css", spare="database") as runtimes:
        runtimes["busy"].begin_work()
        directory.set_status("drained", "out of quota")
        for _ in range(2):
            subprocess.run([*ROUTER, "--once"], check=True, capture_output=True)

    assert offers("spare") == [ready.id]
    assert not any(map(offers, ["away", "busy", "drained", "painter"]))


def test_an_ignored_offer_goes_to_the_next_agent(directory, eventually):
    task = TaskBoard("alice").open("Index the database")
    with (
        live(directory, first="database", second="database"),
        subprocess.Popen([*ROUTER, "--patience", "0"], stdout=subprocess.DEVNULL) as router,
    ):
        try:
            eventually(lambda: offers("second"))
        finally:
            router.kill()
    assert offers("first") == offers("second") == [task.id]
