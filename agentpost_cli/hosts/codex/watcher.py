"""Wakes every bound Codex thread, from outside the sandbox, and ends when none is left."""

import os
import time
from contextlib import closing

from agentpost import AgentPostError, Outdated
from agentpost.hosting import HostSession, Watcher

from ..host import Root
from ..processes import HostFailed, on_path, run, start_watcher
from .app_server import connect
from .daemon import Daemon, Thread
from .home import LAUNCH, watcher_name
from .steers import Steers
from .terminals import folders_without_closed_threads

_LINGER_SECONDS = 5.0
"""Long enough for a restarted daemon's terminals to come back."""


def watch(root: Root) -> None:
    os.chdir("/")  # It may outlive the project in which it was started.
    with closing(Watcher("codex", watcher_name(), root=root)) as watcher:
        daemon, steers = Daemon(watcher.ring), Steers()
        daemon.follow()
        if not watcher.start():
            return
        last_needed = time.monotonic()
        while True:
            try:
                if not watcher.start():
                    return
                is_needed = _look(watcher, daemon.threads, steers, root)
            except Outdated:
                watcher.close()
                # If pip has replaced our code, this is the new release. Otherwise it ends at its own start.
                start_watcher("codex", HostSession("codex", "", root=root).root)
                return
            except AgentPostError:  # A full disk or a damaged setting may be mended, so keep trying.
                watcher.close()
                is_needed = bool(daemon.threads) or _may_have_running_host(root)
            if is_needed:
                last_needed = time.monotonic()
            elif time.monotonic() - last_needed >= _LINGER_SECONDS:
                return
            watcher.sleep()


def _may_have_running_host(root: Root) -> bool:
    try:
        sessions = HostSession.all_open("codex", root=root)
    except AgentPostError:
        return True
    return any(each.watcher == watcher_name() and each.is_host_running for each in sessions)


def _look(watcher: Watcher, threads: dict[str, Thread], steers: Steers, root: Root) -> bool:
    """Deliver what is due. Return whether anything is left to watch."""
    launches, embedded = [], []
    for session in HostSession.all_open("codex", root=root):
        if session.id in threads or session.watcher != watcher_name():
            continue
        if session.is_followed or not session.is_host_running:
            session.close(forget=session.id.startswith(LAUNCH))
        elif session.id.startswith(LAUNCH):
            launches.append(session)
        elif session.agent and on_path("codex"):
            embedded.append(session)
    for launch in reversed(launches):
        _hand_over(launch, threads, root)
    on_daemon = _foremost(threads, folders_without_closed_threads(threads, embedded), root)
    for session in watcher.hold([*on_daemon, *embedded]):
        # A running turn off the daemon cannot be reached, except by its hooks.
        notice = watcher.notice(session, mid_turn=session.id in threads)
        if session.id in threads and not threads[session.id].working:
            notice = f"{steers.take_discarded(session.id)}\n{notice}".strip()
        elif session.id in threads and notice:
            steers.remember(session.id, notice)
        if notice:
            _deliver(session, notice, session.id in threads)
    return bool(launches or embedded or on_daemon)


def _hand_over(launch: HostSession, threads: dict[str, Thread], root: Root) -> None:
    """Bind the first thread that has appeared in a launch's folder since, and no later launch has taken."""
    for thread_id, thread in sorted(threads.items(), key=lambda item: item[1].appeared):
        if launch.agent and thread.folder == launch.folder and thread.appeared > launch.prompted:
            session = HostSession("codex", thread_id, root=root)
            is_chosen, _ = session.precedence
            if not (is_chosen and session.is_followed and session.prompted > thread.appeared):
                session.join(launch.agent, thread.folder)
                launch.close(forget=True)
                return


def _foremost(threads: dict[str, Thread], all_open_in: set[str], root: Root) -> list[HostSession]:
    """One thread for each agent."""
    bound = []
    for thread_id, thread in threads.items():
        session = HostSession("codex", thread_id, root=root)
        if session.agent and session.connect(thread.folder):
            session.assign(watcher_name())
            session.follow(working=thread.working, has_terminal=thread.folder in all_open_in)
            session.set_needs_human(thread.needs_human)
            bound.append(session)
    bound.sort(key=lambda session: _rank(session, threads[session.id].folder in all_open_in))
    return list({session.agent: session for session in bound}.values())


def _rank(session: HostSession, has_terminal: bool) -> tuple[bool, bool, bool, float]:
    """A closed thread looks open for a minute, so the latest wins, but not over a holder that is in use."""
    is_named, prompted = session.precedence
    is_in_use = has_terminal or session.worked is not None
    return is_named, is_in_use and session.is_watched, not session.stands_by, prompted


def _deliver(session: HostSession, notice: str, is_on_daemon: bool) -> None:
    try:
        if is_on_daemon:
            with connect() as server:  # This starts a turn, or joins the one that is running.
                server.call("turn/start", threadId=session.id, input=[{"type": "text", "text": notice}])
        else:
            run("codex", "queue", "--thread", session.id, "--message", notice)
    except HostFailed:
        session.postpone(notice)
