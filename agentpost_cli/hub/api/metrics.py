"""The office's state for Prometheus. It is read from the files, so it covers every process's mail."""

from collections import Counter
from contextlib import suppress

from litestar import get
from prometheus_client import CollectorRegistry, Gauge, generate_latest

import agentpost
from agentpost_cli.hub.access.guard import Access, WebRequest, hub_of
from agentpost_cli.hub.api.parameters import routes
from agentpost_cli.hub.office import Hub

_MOST_QUESTIONS = 1000
"""Each open question is read, so a scrape counts no further than this."""


@get("/metrics", media_type="text/plain", sync_to_thread=True)
def get_metrics(request: WebRequest) -> str:
    """Return backlogs, presence, open questions and tasks in Prometheus's text format."""
    registry = CollectorRegistry()
    _measure(hub_of(request), registry)
    return generate_latest(registry).decode()


def _measure(hub: Hub, registry: CollectorRegistry) -> None:
    def gauge(name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(f"agentpost_{name}", meaning, labels, registry=registry)

    overview, now = hub.office.overview(recent=0, questions=_MOST_QUESTIONS), agentpost.now()
    unread = gauge("unread_letters", "Letters that wait for the agent.", "agent")
    oldest = gauge("oldest_unread_age_seconds", "How long its oldest unread letter has waited.", "agent")
    held = gauge("held_letters", "Its latest unread letters that were taken for a loop.", "agent")
    state = gauge("agent_state", "1 for the state that the agent is in.", "agent", "state")
    stalled = gauge("agent_stalled", "1 while a fault keeps the agent from its mail.", "agent")
    failed = gauge("failed_letters", "Letters that `serve` could not finish.", "agent")
    members = gauge("pool_members", "The processes that share its mailbox.", "agent")
    busy = gauge("pool_busy_members", "The members that are at work.", "agent")
    for each in overview.agents:
        with suppress(agentpost.UnknownAgent):  # It may have been removed since the overview.
            failed.labels(each.name).set(len(hub.client(each.name).mailbox.failed()))
        members.labels(each.name).set(each.presence.members)
        busy.labels(each.name).set(each.presence.busy)
        unread.labels(each.name).set(each.unread)
        oldest.labels(each.name).set((now - (each.oldest_unread or now)).total_seconds())
        held.labels(each.name).set(each.held)
        stalled.labels(each.name).set(bool(each.presence.fault))
        for activity in agentpost.Activity:
            state.labels(each.name, activity).set(each.presence.state is activity)
    gauge("open_questions", "Questions that lack their quorum.").set(len(overview.questions))
    tasks = gauge("tasks", "Unfinished tasks on the board.", "status")
    counts = Counter(task.status for task in hub.board.tasks(agentpost.TaskStatus.unfinished()))
    for status in agentpost.TaskStatus.unfinished():
        tasks.labels(status).set(counts[status])
    gauge("locks", "Locked files and folders.").set(len(hub.board.locks()))


ROUTES = [routes("/", "observe", Access.OBSERVER, [get_metrics])]
