"""The office at a glance."""

import sys
from datetime import timedelta

from litestar import get

import agentpost
from agentpost import TaskStatus
from agentpost_cli.hub.access.guard import WebRequest
from agentpost_cli.hub.api.parameters import TheHub
from agentpost_cli.hub.console.paging import ROWS, PageNumber, page_of
from agentpost_cli.hub.console.rendering import Html, render

_OLD_BACKLOG = timedelta(minutes=15)


@get("/", sync_to_thread=True)
def overview(request: WebRequest, hub: TheHub) -> Html:
    seen = hub.office.overview(recent=10, questions=ROWS)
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
        rows=ROWS,
    )


@get("/console/questions", sync_to_thread=True)
def questions(request: WebRequest, hub: TheHub, page: PageNumber = 1) -> Html:
    unanswered = hub.office.overview(recent=0, questions=sys.maxsize).questions
    yours_first = sorted(unanswered, key=lambda each: hub.operator not in each.pending)
    return render(request, "questions", page=page_of(yours_first, page, len(yours_first)))


HANDLERS = [overview, questions]
