"""What the console shows. Looking consumes nothing."""

from datetime import timedelta
from typing import Literal

from litestar import get
from litestar.params import FromQuery

import agentpost
from agentpost import AgentClient, Letter, TaskStatus
from agentpost.inputs import is_remote
from agentpost_cli.hub.access.guard import WebRequest, origin_of
from agentpost_cli.hub.api.parameters import MessageId, Name, Since, TaskId, TheClient, TheHub
from agentpost_cli.hub.api.public import onboarding
from agentpost_cli.hub.console import graph
from agentpost_cli.hub.console.rendering import Html, render
from agentpost_cli.hub.office import Hub

_ROWS = 50
_OLD_BACKLOG = timedelta(minutes=15)
_LETTERS_IN_GRAPH = 500
_MOST_TURNS, _MOST_CHARACTERS = 100, 300_000
_FEWEST_TURNS = 3  # One on each side, so that "Earlier" and "Later" always move.

View = FromQuery[Literal["threads", "unread"]]


@get("/", sync_to_thread=True)
def overview(request: WebRequest, hub: TheHub) -> Html:
    seen = hub.office.overview(recent=10, questions=_ROWS)
    long_ago = agentpost.now() - _OLD_BACKLOG
    return render(
        request,
        "overview",
        seen=seen,
        approvals=hub.swept_board().tasks(TaskStatus.AWAITING_APPROVAL),
        blocked=hub.board.tasks(TaskStatus.BLOCKED),
        backlogs=[each for each in seen.agents if each.oldest_unread and each.oldest_unread < long_ago],
        held=[each for each in seen.agents if each.held],
        busiest=sorted(seen.agents, key=lambda each: (not each.presence.is_live, -each.unread))[:10],
        retention_days=hub.office.settings.retention_days,
        rows=_ROWS,
    )


@get("/console/agents", sync_to_thread=True)
def directory(request: WebRequest, hub: TheHub, q: FromQuery[str] = "") -> Html:
    colleagues = hub.directory.find(q, include_offline=True)
    return render(request, "directory", q=q, colleagues=colleagues, groups=hub.directory.groups())


@get("/console/agents/{name:str}", sync_to_thread=True)
def agent(
    request: WebRequest,
    hub: TheHub,
    client: TheClient,
    name: Name,
    view: View = "threads",
    since: Since = None,
) -> Html:
    colleague = hub.colleague(name)
    mail = None if is_remote(colleague.name) else _mail(client, view, since)
    return render(request, "agent", colleague=colleague, mail=mail)


@get("/console/inbox", sync_to_thread=True)
def inbox(request: WebRequest, hub: TheHub, view: View = "threads", since: Since = None) -> Html:
    return render(request, "inbox", mail=_mail(hub.operators_client, view, since))


@get("/console/compose", sync_to_thread=True)
def compose(request: WebRequest, hub: TheHub, to: FromQuery[str] = "") -> Html:
    names = [each.name for each in hub.directory.profiles() if each.name != hub.operator]
    return render(
        request, "compose", to=to, addresses=[*names, *(f"@{each}" for each in hub.directory.groups())]
    )


@get("/console/letters/{message_id:str}", sync_to_thread=True)
def thread(request: WebRequest, hub: TheHub, message_id: MessageId) -> Html:
    letters = hub.office.thread(message_id)
    mine = [each for each in letters if hub.operator in (each.sender, *each.recipients)]
    shown = _around(letters, hub.office.read(message_id))
    turns = [(each, hub.office.trace(each.message_id)) for each in shown]
    received = [each for each in mine if each.sender != hub.operator]
    return render(
        request,
        "thread",
        letters=letters,
        turns=turns,
        replying_to=next(reversed(received or mine), None),
    )


@get("/console/search", sync_to_thread=True)
def search(request: WebRequest, hub: TheHub, q: FromQuery[str] = "") -> Html:
    return render(request, "search", q=q, hits=hub.office.search(q, limit=_ROWS) if q.strip() else None)


@get("/console/graph", sync_to_thread=True)
def who_talks(request: WebRequest, hub: TheHub) -> Html:
    recent = hub.office.overview(recent=_LETTERS_IN_GRAPH, questions=0).recent
    return render(
        request, "graph", graph=graph.draw(recent), letters=len(recent), size=(graph.WIDTH, graph.HEIGHT)
    )


@get("/console/tasks", sync_to_thread=True)
def board(request: WebRequest, hub: TheHub, closed: FromQuery[bool] = False) -> Html:
    tasks = hub.swept_board().tasks(("done", "cancelled") if closed else TaskStatus.unfinished())
    return render(request, "tasks", tasks=tasks, closed=closed, locks=hub.board.locks(), rows=_ROWS)


@get("/console/tasks/{task_id:str}", sync_to_thread=True)
def task(request: WebRequest, hub: TheHub, task_id: TaskId) -> Html:
    return render(request, "task", task=hub.swept_board().get(task_id))


@get("/console/tokens", sync_to_thread=True)
def tokens(request: WebRequest, hub: TheHub) -> Html:
    return tokens_page(request, hub)


@get("/console/onboarding", sync_to_thread=True)
def onboarding_page(request: WebRequest) -> Html:
    return render(request, "onboarding", page=onboarding(request), origin=origin_of(request))


def tokens_page(request: WebRequest, hub: Hub, new_token: str | None = None) -> Html:
    names = [each.name for each in hub.directory.profiles()]
    return render(request, "tokens", grants=hub.tokens.grants(), names=names, new_token=new_token)


def _mail(client: AgentClient, view: str, since: str | None) -> dict[str, object]:
    rows = (
        client.mailbox.list(since=since, limit=_ROWS)
        if view == "unread"
        else client.mailbox.threads(limit=_ROWS)
    )
    return {"view": view, "rows": rows, "unread": client.mailbox.count(), "limit": _ROWS}


def _around(letters: tuple[Letter, ...], chosen: Letter) -> tuple[Letter, ...]:
    """Of a very long or heavy thread, keep the turns near the one that was asked for."""
    position = next((index for index, each in enumerate(letters) if each.token == chosen.token), 0)
    for count in range(_MOST_TURNS, _FEWEST_TURNS - 1, -1):
        start = max(0, min(position - count // 2, len(letters) - count))
        turns = letters[start : start + count]
        if sum(len(each.text) for each in turns) <= _MOST_CHARACTERS:
            break
    return turns


HANDLERS = [
    overview,
    directory,
    agent,
    inbox,
    compose,
    thread,
    search,
    who_talks,
    board,
    task,
    tokens,
    onboarding_page,
]
