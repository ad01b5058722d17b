"""The board and its locks against a small model that shares no code with them."""

import tempfile
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import Bundle, RuleBasedStateMachine, invariant, precondition, rule

from agentpost import AreaLocked, InvalidInput, OfficeBoard, TaskNotClaimable, TaskNotFinishable
from tests.library.boards import NAMES, go_silent, mail, team

pytestmark = pytest.mark.timeout(600)  # Thousands of syncs, which a slow disk takes minutes for.

agents = st.sampled_from(NAMES)
paths = st.sampled_from(["src", "src/a", "src/a/x.py", "src/b", "src2"])
OWNED = ("claimed", "blocked", "awaiting_approval")
DECISIONS = ("approve", "request_changes", "decline", "release", "reopen", "cancel")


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
            got = [(name, letter) for name in NAMES for letter in mail(name, self.root)]
            assert (
                Counter((name, each.body) for name, each in got if " done: " in each.subject) == self.results
            )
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
        self.boards[agent].get(task.id)  # A resubmitted result must be seen before it is approved.
        is_own_claim = (call, task.status, task.owner) == ("claim", "claimed", agent)
        if not (allowed or is_own_claim or step in task.repeatable):
            with pytest.raises(refusal):
                act(task.id, *arguments)
            return False
        act(task.id, *arguments)
        if allowed:
            task.repeatable = [step, *task.repeatable] if call == "approve" else [step]
            task.version += 1
            if call == "request_changes":
                task.sent_back_to = task.owner
            elif call == "approve" or (call == "claim" and agent != task.sent_back_to):
                task.sent_back_to = None
            if status == "done" and (call == "finish" or task.opener not in (agent, task.owner)):
                self.results[task.opener, f"Result of {task.id}"] += 1
            task.status, task.owner = status, agent if call == "claim" else task.owner
            if status == "open":
                task.owner = task.assignee = None
        return allowed

    @rule(
        target=tasks,
        agent=agents,
        areas=st.sets(paths, max_size=2),
        assignee=st.none() | agents,
        reviewer=st.none() | agents,
        follows=st.booleans(),
    )
    def open(self, agent, areas, assignee, reviewer, follows):
        reviewer = None if reviewer == assignee else reviewer
        areas, after = [self.project / area for area in sorted(areas)], self.model[-1:] * follows
        opened = self.boards[agent].open(
            "Work", areas=areas, assignee=assignee, reviewer=reviewer, after=[t.id for t in after]
        )
        task = SimpleNamespace(id=opened.id, opener=agent, areas=areas, assignee=assignee, after=after)
        task.status, task.owner, task.repeatable = "open", None, []
        task.reviewer, task.version, task.sent_back_to, task.lapsed = reviewer, 1, None, None
        self.model.append(task)
        return task

    @rule(agent=agents, task=tasks)
    def claim(self, agent, task):
        is_ready = task.status == "open" and all(each.status == "done" for each in task.after)
        is_mine = is_ready and task.assignee in (None, agent) and agent != task.reviewer
        allowed = is_mine and self.is_free(task.areas, agent)
        refusal = AreaLocked if is_mine else TaskNotClaimable
        self.take_step(agent, task, "claim", allowed=allowed, status="claimed", refusal=refusal)

    @rule(agent=st.none() | agents, task=tasks, status=st.sampled_from(["done", *OWNED[1:]]))
    def finish(self, agent, task, status):
        agent, result = agent or task.owner or task.opener, f"Result of {task.id}"
        if task.lapsed == (agent, task.version):  # It is back before anybody else took a step.
            if not (all(each.status == "done" for each in task.after) and self.is_free(task.areas, agent)):
                with pytest.raises((AreaLocked, TaskNotClaimable)):
                    self.boards[agent].finish(task.id, status, result)
                return
            task.status, task.owner, task.version = "claimed", agent, task.version + 1
        allowed = (task.status, task.owner) == ("claimed", agent)
        needs_approval = task.reviewer or task.sent_back_to
        outcome = "awaiting_approval" if status == "done" and needs_approval else status
        if self.take_step(agent, task, "finish", status, result, allowed=allowed, status=outcome):
            alike = ("done", "awaiting_approval") if needs_approval and status != "blocked" else (status,)
            task.repeatable = [(agent, "finish", each, result) for each in alike]

    @rule(agent=agents, task=tasks, call=st.sampled_from(DECISIONS))
    def decide(self, agent, task, call):
        deciders = {task.reviewer, task.opener}
        may_review = task.status == "awaiting_approval" and agent in deciders - {task.owner}
        allowed, status, *reason = {
            "approve": (may_review, "done"),
            "request_changes": (may_review, "claimed", "Why"),
            "decline": ((task.status, task.assignee) == ("open", agent), "open", "Why"),
            "release": (task.status in OWNED and agent == task.owner, "open"),
            "reopen": (task.status != "open" and agent == task.opener, "open"),
            "cancel": (task.status in ("open", *OWNED) and agent == task.opener, "cancelled"),
        }[call]
        self.take_step(agent, task, call, *reason, allowed=allowed, status=status)

    @rule(task=tasks, assignee=agents)
    def assign(self, task, assignee):
        if (task.status, task.assignee) == ("open", assignee):
            assert self.boards[task.opener].assign(task.id, assignee).version == task.version
            return
        is_assignable = task.status in ("open", "blocked")
        allowed = is_assignable and assignee != task.reviewer
        refusal = InvalidInput if is_assignable else TaskNotFinishable
        if self.take_step(
            task.opener, task, "assign", assignee, allowed=allowed, status="open", refusal=refusal
        ):
            task.assignee = assignee

    @rule(task=tasks, prerequisite=st.none() | tasks)
    def edit(self, task, prerequisite):
        after = [prerequisite] if prerequisite else []
        ids, chain = [each.id for each in after], list(after)
        while chain and chain[-1].after:
            chain.append(chain[-1].after[0])
        if ids == [each.id for each in task.after]:
            self.boards[task.opener].edit(task.id, after=ids)
        elif task.status in ("open", "blocked") and not any(each is task for each in chain):
            self.boards[task.opener].edit(task.id, after=ids)
            task.after, task.version = after, task.version + 1
        else:
            with pytest.raises((InvalidInput, TaskNotFinishable)):
                self.boards[task.opener].edit(task.id, after=ids)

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
                task.version += 1
                task.lapsed = (agent, task.version)

    @invariant()
    def exactly_those_who_can_start_have_one_letter_that_says_so(self):
        ready = [
            t for t in self.model if t.status == "open" and all(each.status == "done" for each in t.after)
        ]
        assert [task.id for task in OfficeBoard(self.root).tasks(ready=True)] == [task.id for task in ready]
        can_start = [(t.assignee, t.id) for t in ready if t.assignee and self.is_free(t.areas, t.assignee)]
        letters = [
            (name, each) for name in NAMES for each in mail(name, self.root) if "Start with" in each.body
        ]
        assert Counter((name, each.metadata["task"]) for name, each in letters) == Counter(can_start)

    @invariant()
    def agrees_with_the_model(self):
        board = OfficeBoard(self.root)
        stored, modelled = (
            [(t.id, t.status, t.owner, t.assignee, t.version) for t in each]
            for each in (board.tasks(), self.model)
        )
        assert stored == modelled
        assert Counter((Path(lock.path), lock.owner, lock.task) for lock in board.locks()) == Counter(
            self.locks()
        )
        assert all(self.is_free([path], owner) for path, owner, _ in self.locks())


TestBoard = Board.TestCase
TestBoard.settings = settings(max_examples=25, stateful_step_count=50)
