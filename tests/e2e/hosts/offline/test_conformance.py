"""What every real host must do. The first four tests are the columns of the README's table of hosts.

Each host starts once. Every test finds it idle, and leaves it so.
"""

import re
import threading
from contextlib import closing
from pathlib import Path

import pytest

from agentpost import TaskBoard
from tests.e2e.hosts.rig.drivers import DRIVERS
from tests.e2e.hosts.rig.model import Run, Say
from tests.e2e.hosts.rig.stage import Gate, Stage, first_id
from tests.e2e.hosts.rig.waiting import until
from tests.repositories import repository, write

README = (Path(__file__).parents[4] / "README.md").read_text()


def readme_rows():
    """The cells of each row that links to a host's page, by host and column."""
    table = re.search(r"^\| Host \|.*?\n\n", README, re.MULTILINE | re.DOTALL)[0]
    head, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table.strip().splitlines())
    links = ((re.search(r"docs/hosts/(\w+)\.md", row[0]), row) for row in rows)
    return {link[1]: dict(zip(head, row, strict=True)) for link, row in links if link}


class Seat:
    """A host that runs as `worker`, which is not its folder's default. A letter was waiting for it."""

    def __init__(self, stage, driver):
        self.stage, self.driver = stage, driver
        repository(stage.project)
        driver.prepare()
        stage.set_up(driver.name, "bystander", "worker")
        self.backlog = stage.send(subject="Human: merge it")
        self.terminal = driver.start(agent="worker")
        self.model = self.terminal.model
        if self.readme_says("Wakes when idle"):
            self.terminal.shows("Nothing to do.")
            self.rests()
        self.terminal.turn()
        self.opening = list(self.model.requests)

    def readme_says(self, column):
        return readme_rows()[self.driver.name][column].startswith("yes")

    def presence(self):
        return self.stage.directory.presence("worker")

    def rests(self):
        until(lambda: self.presence().state != "working", self.terminal.screen)

    def begin_long_turn(self, name):
        gate = Gate(self.stage, name)
        self.model.will(gate.step)
        self.terminal.enter(f"Work until {name}.")
        gate.reached()
        return gate


@pytest.fixture(
    scope="module", params=[pytest.param(id, marks=pytest.mark.xdist_group(id)) for id in DRIVERS]
)
def running(request, tmp_path_factory):
    with closing(Stage(tmp_path_factory.mktemp("s"))) as stage:
        yield Seat(stage, DRIVERS[request.param](stage))


@pytest.fixture
def seat(running):
    running.rests()
    return running


def test_every_host_that_the_readme_calls_verified_is_run_here():
    verified = {host for host, row in readme_rows().items() if "unverified" not in row["Host"]}
    assert verified == {driver.name for driver in DRIVERS.values()}


def test_catches_up(seat):
    told = "\n".join(request.news for request in seat.opening)
    assert (seat.backlog in told) == seat.readme_says("Catches up")
    assert "merge it" not in told


def test_urgent_mail_mid_turn(seat):
    gate = seat.begin_long_turn("urgent")
    urgent = seat.stage.send(notify="immediate")
    seat.driver.queued(urgent)
    gate.open()
    assert (urgent in seat.model.hears(gate.passed).news) == seat.readme_says("Urgent mail mid-turn")


def test_other_mail_after_the_turn(seat):
    gate = seat.begin_long_turn("other")
    later = seat.stage.send(notify="idle")
    seat.model.will(Say("Long turn over."), Say("Seen afterwards."))
    gate.open()
    seat.terminal.shows("Seen afterwards.")
    (request,) = seat.model.told(later)
    assert ("Long turn over." in str(request.body)) == seat.readme_says("Other mail after the turn")


def test_wakes_when_idle(seat):
    assert seat.presence().is_live == seat.readme_says("Wakes when idle")
    if seat.presence().is_live:
        seat.model.will(lambda request: Run(f"agentpost reply {first_id(request)} Done"), Say("Answered."))
        assert seat.stage.channel().ask("worker", "Awake?", timeout=60).answer.sender == "worker"
        seat.terminal.shows("Answered.")


def test_it_has_a_brief_the_skill_and_its_own_name_in_a_shell(seat):
    assert any("You are worker" in request.news for request in seat.opening)
    assert re.search(
        r"agentpost/SKILL\.md|agentpost:agentpost|<(name|id)>agentpost<", str(seat.opening[-1].body)
    )
    _, named = seat.terminal.turn(Run("agentpost whoami"))
    assert re.search(r"worker\s+host session", named.news)


def test_doctor_finds_no_fault(seat):
    report = seat.stage.agentpost("doctor", "worker", "--cli", seat.driver.name, "--project", ".")
    assert f"{seat.driver.name} installed" in report


def test_locks_stop_an_edit_and_a_git_command(seat):
    project = seat.stage.project
    TaskBoard("sender", root=seat.stage.office).lock(project / "src")
    write(project, "src/api/x.py", "unsaved\n")

    steps = (seat.driver.write("src/new.py"), Run("git stash"), seat.driver.write("free.py"))
    _, edit, git, _ = seat.terminal.turn(*steps)

    assert "locked by sender" in edit.news
    assert "locked by sender" in git.news
    assert (project / "src/api/x.py").read_text() == "unsaved\n"
    assert [(project / path).exists() for path in ("src/new.py", "free.py")] == [False, True]


def test_a_dialog_needs_the_human(seat):
    seat.model.will(seat.driver.dialog(), Say("Granted."))
    seat.terminal.enter("Ask me.")
    until(lambda: seat.presence().needs_human, seat.terminal.screen)
    seat.driver.grant(seat.terminal)
    seat.terminal.shows("Granted.")
    until(lambda: not seat.presence().needs_human)


def test_esc_strands_no_urgent_mail(seat):
    never = threading.Event()
    seat.model.will(Say("Too late.", after=never))
    seat.terminal.enter("Think for long.")
    seat.model.hears("Think for long.")
    urgent = seat.stage.send(notify="immediate")
    seat.driver.queued(urgent)

    seat.driver.interrupt(seat.terminal)

    if not seat.readme_says("Wakes when idle"):
        seat.terminal.enter("Go on.")
    seat.model.hears(urgent)
    never.set()
