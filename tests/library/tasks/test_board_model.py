"""The board and its locks against a small model that shares no code with them."""

import tempfile
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import Bundle, RuleBasedStateMachine, invariant, precondition, rule

from agentpost import AreaLocked, OfficeBoard, TaskNotClaimable, TaskNotFinishable
from tests.library.boards import NAMES, go_silent, mail, team

pytestmark = pytest.mark.timeout(600)  # Thousands of syncs, which a slow disk takes minutes for.

agents = st.sampled_from(NAMES)
paths = st.sampled_from(["src", "src/a", "src/a/x.py", "src/b", "src2"])
OWNED = ("claimed", "blocked", "awaiting_approval")


class Board(RuleBasedStateMachine):
    tasks = Bundle("tasks")

    def __init__(self):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        self.project = Path(self.scratch.name).resolve()
        self.root = self.project / "office"
        self.boards = dict(zip(NAMES, team(self.root), strict=True))
        self.model, self.plain_locks, self.results = [], set(), Counter()

    def teardown(self):
        try:
            got = [(name, letter.body) for name in NAMES for letter in mail(name, self.root)]
            assert Counter(each for each in got if each[1].startswith("Result")) == self.results
        finally:
            self.scratch.cleanup()

    def locks(self):
        in_hand = [task for task in self.model if task.status in ("claimed", "awaiting_approval")]
        return self.plain_locks | {(area, task.owner, task.id) for task in in_hand for area in task.areas}

    def is_free(self, wanted, agent):
        taken = [path for path, owner, _ in self.locks() if owner != agent]
        return not any(a.is_relative_to(b) or b.is_relative_to(a) for a in wanted for b in taken)

    def take_step(self, agent, task, call, *arguments, allowed, status, refusal=TaskNotFinishable):
        """Return whether the task moved. A repeat of its last step must succeed, and change nothing."""
        act, step = getattr(self.boards[agent], call), (agent, call, *arguments)
        if not allowed and step not in task.repeatable:
            with pytest.raises(refusal):
                act(task.id, *arguments)
            return False
        act(task.id, *arguments)
        if allowed:
            task.repeatable = [step, *task.repeatable] if call == "approve" else [step]
            task.status, task.owner = status, agent if call == "claim" else task.owner
            if status == "open":
                task.owner = task.assignee = None
        return allowed

    @rule(
        target=tasks,
        agent=agents,
        areas=st.sets(paths, max_size=2),
        assignee=st.none() | agents,
        follows=st.booleans(),
    )
    def open(self, agent, areas, assignee, follows):
        areas, after = [self.project / area for area in sorted(areas)], self.model[-1:] * follows
        opened = self.boards[agent].open("Work", areas=areas, assignee=assignee, after=[t.id for t in after])
        task = SimpleNamespace(id=opened.id, opener=agent, areas=areas, assignee=assignee, after=after)
        task.status, task.owner, task.repeatable = "open", None, []
        self.model.append(task)
        return task

    @rule(agent=agents, task=tasks)
    def claim(self, agent, task):
        is_ready = task.status == "open" and all(each.status == "done" for each in task.after)
        is_mine = is_ready and task.assignee in (None, agent)
        allowed = is_mine and self.is_free(task.areas, agent)
        refusal = AreaLocked if is_mine else TaskNotClaimable
        self.take_step(agent, task, "claim", allowed=allowed, status="claimed", refusal=refusal)

    @rule(agent=st.none() | agents, task=tasks, status=st.sampled_from(["done", *OWNED[1:]]))
    def finish(self, agent, task, status):
        agent, result = agent or task.owner or task.opener, f"Result of {task.id}"
        allowed = (task.status, task.owner) == ("claimed", agent)
        if self.take_step(agent, task, "finish", status, result, allowed=allowed, status=status):
            self.results[task.opener, result] += 1

    @rule(agent=agents, task=tasks, call=st.sampled_from(["approve", "release", "reopen", "cancel"]))
    def decide(self, agent, task, call):
        allowed, status = {
            "approve": (task.status == "awaiting_approval" and agent != task.owner, "done"),
            "release": (task.status in OWNED and agent == task.owner, "open"),
            "reopen": (task.status != "open" and agent == task.opener, "open"),
            "cancel": (task.status in ("open", *OWNED) and agent == task.opener, "cancelled"),
        }[call]
        self.take_step(agent, task, call, allowed=allowed, status=status)

    @rule(agent=agents, wanted=st.sets(paths, min_size=1, max_size=2), notify=st.booleans())
    def lock(self, agent, wanted, notify):
        wanted = [self.project / path for path in sorted(wanted)]
        if self.is_free(wanted, agent):
            self.boards[agent].lock(wanted, notify=notify)
            self.plain_locks |= {(path, agent, None) for path in wanted}
        else:
            with pytest.raises(AreaLocked):
                self.boards[agent].lock(wanted, notify=notify)

    @rule(agent=agents, path=st.none() | paths)
    def unlock(self, agent, path):
        self.boards[agent].unlock(path and self.project / path)
        top = self.project / (path or "")
        self.plain_locks -= {
            lock for lock in self.plain_locks if lock[1] == agent and lock[0].is_relative_to(top)
        }

    @precondition(lambda self: self.locks())
    @rule(agent=agents)
    def fall_silent(self, agent):
        go_silent(agent, self.root)
        OfficeBoard(self.root).sweep()
        self.plain_locks -= {lock for lock in self.plain_locks if lock[1] == agent}
        for task in self.model:
            if (task.status, task.owner) == ("claimed", agent):
                task.status, task.owner, task.assignee, task.repeatable = "open", None, None, []

    @invariant()
    def agrees_with_the_model(self):
        board = OfficeBoard(self.root)
        stored, modelled = (
            [(t.id, t.status, t.owner, t.assignee) for t in each] for each in (board.tasks(), self.model)
        )
        assert stored == modelled
        assert Counter((Path(lock.path), lock.owner, lock.task) for lock in board.locks()) == Counter(
            self.locks()
        )
        assert all(self.is_free([path], owner) for path, owner, _ in self.locks())


TestBoard = Board.TestCase
TestBoard.settings = settings(max_examples=25, stateful_step_count=50)
