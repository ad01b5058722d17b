"""An owner's absence is told early, and costs it nothing if it is the first to come back."""

import pytest

from agentpost import AgentRuntime, Directory, Mailbox, OfficeBoard
from tests.library.boards import board_fixtures, mail, news

lead, ann, bob = board_fixtures()


@pytest.fixture
def task(lead, ann):
    with AgentRuntime("ann"):
        return ann.claim(lead.open("Work", areas="src").id)


def test_a_closed_session_is_told_once_within_minutes_and_takes_nothing(task, lead, clock):
    clock.advance("1m")
    assert lead.get(task.id) == task and mail("lead") == []
    for _ in range(2):
        clock.advance("2m")
        assert lead.get(task.id) == task and news("lead") == ["has an absent owner"]
    with AgentRuntime("ann"):
        assert len(lead.locks()) == 1 and mail("lead") == []


def test_an_owner_that_works_on_without_its_session_is_not_absent(task, lead, clock):
    clock.advance("1m")
    Mailbox("ann").claim_next()
    clock.advance("10m")
    assert lead.get(task.id) == task and mail("lead") == []


@pytest.mark.parametrize(
    "act",
    [
        lambda ann: Mailbox("ann").claim_next(),
        lambda ann: Directory().set_status("ann", "Busy"),
        lambda ann: ann.tasks(),
        lambda ann: ann.lock("docs"),
    ],
)
def test_any_act_after_a_night_keeps_the_task(task, lead, ann, clock, act):
    clock.advance("12h")
    act(ann)
    assert (lead.get(task.id), lead.locks()[0].task, mail("ann")) == (task, task.id, [])


def test_a_process_that_slept_with_its_machine_keeps_the_task(task, lead, clock):
    with AgentRuntime("ann"):
        clock.advance("12h")
        assert lead.get(task.id) == task


def test_a_finish_counts_if_a_sweep_came_first_but_no_other_agent(task, ann, clock):
    clock.advance("12h")
    OfficeBoard().sweep()
    assert OfficeBoard().get(task.id).status == "open"
    assert ann.finish(task.id, result="Done.").status == "done"
    assert news("lead") == ["done"]
