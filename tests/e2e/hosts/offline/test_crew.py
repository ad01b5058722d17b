"""The story of docs/guides/crew.md: a lead, three workers and a reviewer, in worktrees, from one prompt."""

import json
import os
import re
import signal

from agentpost import Mailbox, TaskBoard
from tests.e2e.hosts.rig.model import Call, Model, Run, Say
from tests.e2e.hosts.rig.stage import Gate
from tests.e2e.hosts.rig.waiting import PATIENCE, until

HOSTS = {"lead": "claude", "ann": "codex", "bob": "codex", "cat": "claude", "rex": "claude"}
PLAN = {  # Each area, with its worker, the areas that it builds on, and its reviewer.
    "schema": ("ann", [], None),
    "api": ("bob", ["schema"], "rex"),
    "store": ("cat", ["schema"], None),
    "ui": ("ann", ["api", "store"], None),
    "guide": ("bob", ["ui"], None),
}
PROMPT = "Add saved searches. Split it among the crew."


class Member:
    """Plays a model that follows the skill. It knows only what its host and its commands tell it.

    A turn is a generator, which yields each step and is sent what the host says next.
    """

    def __init__(self, host, folder, gate=None):
        self.host, self.folder, self.gate = host, folder, gate
        self.turns = []
        """For each turn, what it got done."""
        self.model = Model()
        self.model.improvise = self._reply
        self._turn = None

    def _reply(self, request):
        try:
            if self._turn:
                return self._turn.send(request.news)
            self.turns.append([])
            self._turn = self._take_turn(request.news)
            return next(self._turn)
        except StopIteration:
            self._turn = None
            return Say("Done for now.")

    def _take_turn(self, news):
        if PROMPT in news:
            yield from self._split()
            return
        if "was cut short" in news:
            brief = yield from self._json("brief")
            (token,) = brief["unfinished"]
            assert token in news, "The host's own brief must name the letter too."
            letter = yield from self._json(f"read {token}")
            yield from self._build(letter["subject"].split()[1])
        while letter := (yield from self._json("next")):
            yield from self._act_on(letter)

    def _split(self):
        ids = {}
        for area, (worker, after, reviewer) in PLAN.items():
            options = f" --after {','.join(ids[each] for each in after)}" if after else ""
            options += f" --reviewer {reviewer}" if reviewer else ""
            ids[area] = (
                yield from self._json(f"task-open --title {area} --area {area} --to {worker}{options}")
            )["id"]
        self.turns[-1].append("split")

    def _act_on(self, letter):
        task_id, what = re.match(r"Task (\S+) ([^:]+):", letter["subject"]).groups()
        if what in ("assigned", "ready"):
            yield from self._json(f"task-claim {task_id}")
            yield from self._build(task_id)
        elif what == "needs changes":
            yield from self._build(task_id, "tests.txt")
        elif what == "awaiting_approval":
            yield from self._review(task_id, letter["body"])
        elif what == "done":
            task = yield from self._json(f"task-show {task_id}")
            yield Run(f"git merge --no-edit {task['commit']}")
            self.turns[-1].append(f"merged {task['title']}")

    def _build(self, task_id, name="code.txt"):
        task = yield from self._json(f"task-show {task_id}")
        for earlier in task["after"]:
            commit = (yield from self._json(f"task-show {earlier}"))["commit"]
            yield Run(f"git merge --no-edit {commit}")
        if self.gate:
            yield self.gate.step
        path = f"{task['title']}/{name}"
        if self.host == "claude":
            yield Call("Write", {"file_path": str(self.folder / path), "content": "Written.\n"})
        else:
            yield Call("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+Written.\n*** End Patch\n")
        yield Run(f"git add {path}")
        yield Run(f"git commit -m {task['title']}")
        yield from self._json(f"task-finish {task_id} --status done --result Committed")
        self.turns[-1].append(f"wrote {path}")

    def _review(self, task_id, request):
        task = yield from self._json(f"task-show {task_id}")
        if "tests.txt" in (yield Run(f"git ls-tree -r --name-only {task['commit']}")):
            yield from self._json(re.search("`agentpost (task-approve .*?)`", request)[1])
            self.turns[-1].append("approved")
        else:
            yield from self._json(
                re.search("`agentpost (task-changes .*?) TEXT`", request)[1] + " 'Add tests'"
            )
            self.turns[-1].append("sent back")

    def _json(self, command):
        news = yield Run(f"agentpost {command} --json")
        found = re.search(r"(?m)^(\{.*\}|null)$", news)
        assert found and '{"error"' not in found[0], f"`agentpost {command}` said:\n{news}"
        return json.loads(found[0])


def test_a_crew_gets_a_plan_done_from_one_prompt(stage):
    stage.daemon = stage.start_codex_daemon()
    stage.allow_git()
    stage.run("git", "commit", "--allow-empty", "-m", "Start")
    for host in ("claude", "codex"):
        stage.agentpost("install", host, "--trust")
    stage.agentpost("join", "lead", "--new")
    folders = {name: stage.project if name == "lead" else stage.add_worktree(name) for name in HOSTS}
    for name in HOSTS.keys() - {"lead"}:
        stage.agentpost("join", "--new", "--project", folders[name])
    gate = Gate(stage, folder=folders["cat"])
    crew = {name: Member(HOSTS[name], folders[name], gate if name == "cat" else None) for name in HOSTS}

    def start(name):
        member = crew[name]
        terminal = getattr(stage, member.host)(
            launcher=("agentpost", member.host), model=member.model, cwd=member.folder
        )
        until(lambda: stage.directory.presence(name).is_live, terminal.screen)
        return terminal

    def screens():
        return "\n\n".join(f"{name}: {crew[name].turns}\n{each.screen()}" for name, each in terminals.items())

    terminals = {name: start(name) for name in HOSTS}
    terminals["lead"].enter(PROMPT)

    until(gate.is_reached, screens, 3 * PATIENCE)
    os.kill(terminals["cat"].pid, signal.SIGKILL)
    stage.becomes("cat", "offline")
    killed, crew["cat"] = crew["cat"], Member("claude", folders["cat"])
    terminals["cat"] = start("cat")

    def work_of(name):
        return [step for turn in crew[name].turns for step in turn]

    until(lambda: len(work_of("lead")) == 1 + len(PLAN), screens, 3 * PATIENCE)
    for name in HOSTS:
        stage.becomes(name, "idle")

    tasks = TaskBoard("lead", root=stage.office).tasks(status="done")
    assert {task.title: task.branch for task in tasks} == {area: row[0] for area, row in PLAN.items()}
    assert stage.run("git", "ls-files").stdout.split() == sorted(
        ["api/tests.txt", *(f"{a}/code.txt" for a in PLAN)]
    )
    assert work_of("rex") == ["sent back", "approved"]
    assert (killed.turns, crew["cat"].turns) == ([[]], [["wrote store/code.txt"]])
    assert all(turn for member in crew.values() for turn in member.turns), f"A wake was wasted.\n{screens()}"
    assert not any(Mailbox(name, root=stage.office).brief() for name in HOSTS)
    stage.agentpost("doctor")
