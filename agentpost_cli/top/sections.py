"""What `top` shows, as rows."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from agentpost import Backlog, Envelope, Lock, Need, OfficeBoard, Overview, PostOffice, Task, TaskStatus
from agentpost_cli.output import NOBODY, Row, age


class Look(NamedTuple):
    needs: Sequence[Need]
    overview: Overview
    tasks: Sequence[Task]
    locks: Sequence[Lock]


class Section(NamedTuple):
    title: str
    columns: Sequence[str]
    """The last one takes whatever width is left."""
    rows: Sequence[Row]
    empty: str


def look_at(office: PostOffice, board: OfficeBoard) -> Look:
    tasks = board.tasks(TaskStatus.unfinished())
    return Look(office.needs_you(), office.overview(recent=40), tasks, board.locks())


def sections(
    look: Look, headline: Callable[[Envelope], str] = lambda letter: letter.subject
) -> list[Section]:
    needs, overview, tasks, locks = look
    agents = sorted(overview.agents, key=lambda each: (not each.presence.is_live, -each.unread))
    titles = {each.question.message_id: headline(each.question) for each in overview.questions}
    titles |= {each.id: each.title for each in tasks}
    questions = [
        (
            age(each.question.date),
            each.question.sender,
            each.pending,
            titles[each.question.message_id] or each.question.token,
        )
        for each in overview.questions
    ]
    return [
        Section(
            "Needs you",
            ["Kind", "Agent", "Age", "What"],
            [(each.kind, each.agent, age(each.since), _gist(each, titles)) for each in needs],
            "Nothing needs you.",
        ),
        Section(
            "Agents",
            ["Agent", "Presence", "Via", "Unread", "Oldest", "Note"],
            list(map(_agent_row, agents)),
            NOBODY,
        ),
        Section("Questions", ["Age", "From", "Waits for", "Subject"], questions, "No question is open."),
        Section(
            "Tasks",
            ["Status", "Owner", "Age", "Title"],
            list(map(_task_row, tasks)),
            "No task is open.",
        ),
        Section(
            "Locks",
            ["Owner", "Age", "Path"],
            [(each.owner, age(each.since), each.label) for each in locks],
            "Nothing is locked.",
        ),
        Section(
            "Mail",
            ["Age", "From", "To", "Kind", "Subject"],
            [
                (age(each.date), each.sender, each.recipients, each.kind, headline(each))
                for each in overview.recent
            ],
            "No mail yet.",
        ),
    ]


def _gist(need: Need, titles: Mapping[str, str]) -> str:
    """A subject or a title comes first, because a narrow screen cuts the line short."""
    title = titles.get(need.task_id or need.message_id or "")
    return f"{title} ({need.description})" if title else need.description


def _task_row(task: Task) -> Row:
    worker = task.owner or (task.assignee and f"for {task.assignee}")
    waits = f" (waits on {', '.join(task.waits_on)})" if task.waits_on else ""
    return task.status, worker, age(task.opened_at), task.title + waits


def _agent_row(backlog: Backlog) -> Row:
    presence = backlog.presence
    notes = [
        "needs you" if presence.needs_human else "",
        "paused" if presence.paused else "",
        presence.note,
        presence.fault and f"stalled: {presence.fault}",
        f"{backlog.held} held as a loop" if backlog.held else "",
    ]
    oldest = age(backlog.oldest_unread)
    return (
        backlog.name,
        presence.state,
        presence.adapter,
        backlog.unread or "",
        oldest,
        "; ".join(filter(None, notes)),
    )
