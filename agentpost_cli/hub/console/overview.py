"""The office at a glance: what needs the operator, the open questions, and the brake."""

import sys
from collections import defaultdict
from datetime import timedelta

from litestar import get, post
from litestar.response import Redirect

import agentpost
from agentpost import OPERATOR_NAME, Need, NeedKind, Unanswered
from agentpost_cli.failed_jobs import failed_letter
from agentpost_cli.hub.access.guard import WebRequest
from agentpost_cli.hub.api.parameters import TheHub
from agentpost_cli.hub.console.forms import Form, go_back
from agentpost_cli.hub.console.paging import ROWS, PageNumber, page_of
from agentpost_cli.hub.console.rendering import Html, render

_OLD_BACKLOG = timedelta(minutes=15)
_SHORT_LIST = 10


@get("/", sync_to_thread=True)
def overview(request: WebRequest, hub: TheHub, page: PageNumber = 1) -> Html:
    hub.board.sweep()
    needs = hub.office.needs_you()
    seen = hub.office.overview(recent=_SHORT_LIST, questions=ROWS)
    long_ago = agentpost.now() - _OLD_BACKLOG
    shown, listed = page_of(needs, page, len(needs)), {each.message_id for each in needs}
    return render(
        request,
        "overview",
        needs=needs,
        page=shown,
        tasks={each.task_id: hub.board.get(each.task_id) for each in shown.rows if each.task_id},
        letters={each.message_id: hub.office.read(each.message_id) for each in shown.rows if each.message_id},
        seen=seen,
        waiting=[each for each in seen.questions if each.question.message_id not in listed][:_SHORT_LIST],
        backlogs=[each for each in seen.agents if each.oldest_unread and each.oldest_unread < long_ago],
        busiest=sorted(seen.agents, key=lambda each: (not each.presence.is_live, -each.unread))[:_SHORT_LIST],
        retention_days=hub.office.settings.retention_days,
        rows=ROWS,
    )


@get("/console/questions", sync_to_thread=True)
def questions(request: WebRequest, hub: TheHub, page: PageNumber = 1) -> Html:
    """A question that is past its deadline, or came from another office, is only among the needs."""
    needs = hub.office.needs_you()
    awaited = hub.office.overview(recent=0, questions=sys.maxsize).questions
    found = {each.question.message_id: each for each in awaited}
    for message_id, names in _owed_answers(needs).items():
        if message_id not in found:
            found[message_id] = Unanswered(hub.office.read(message_id), tuple(names))
    ordered = sorted(found.values(), key=lambda each: (hub.operator not in each.pending, each.question.date))
    overdue = {each.message_id for each in needs if each.kind is NeedKind.OVERDUE_QUESTION}
    return render(
        request, "questions", needs=needs, page=page_of(ordered, page, len(ordered)), overdue=overdue
    )


@post("/console/pause", sync_to_thread=True)
def pause(request: WebRequest, hub: TheHub, form: Form) -> Redirect:
    hub.office.pause(name := form.get("agent", ""))
    return go_back(request, f"Paused {name}. Mail is stored, and running turns go on.", "/")


@post("/console/resume", sync_to_thread=True)
def resume(request: WebRequest, hub: TheHub, form: Form) -> Redirect:
    hub.office.resume(name := form.get("agent", ""))
    return go_back(request, f"Resumed {name}.", "/")


@post("/console/dismiss", sync_to_thread=True)
def dismiss(request: WebRequest, hub: TheHub, form: Form) -> Redirect:
    mailbox = hub.client(form.get("agent", "")).mailbox
    letter = failed_letter(mailbox, form.get("letter", ""))
    mailbox.dismiss(letter.message_id)
    return go_back(request, f"Dismissed {letter.token}, which {mailbox.name} failed on.", "/")


@post("/console/retry", sync_to_thread=True)
def retry(request: WebRequest, hub: TheHub, form: Form) -> Redirect:
    """A second click must not release a letter that is being served by then."""
    mailbox = hub.client(form.get("agent", "")).mailbox
    letter = failed_letter(mailbox, form.get("letter", ""))
    mailbox.release(letter.message_id)
    return go_back(request, f"Gave {letter.token} back to {mailbox.name}.", "/")


def _owed_answers(needs: tuple[Need, ...]) -> dict[str, list[str]]:
    """Return, for each question among the needs, who has yet to answer."""
    owed: dict[str, list[str]] = defaultdict(list)
    for need in needs:
        if need.message_id and need.kind in (NeedKind.QUESTION, NeedKind.OVERDUE_QUESTION):
            owed[need.message_id].append(OPERATOR_NAME if need.kind is NeedKind.QUESTION else need.agent)
    return owed


HANDLERS = [overview, questions, pause, resume, dismiss, retry]
