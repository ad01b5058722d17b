"""Sessions whose host has gone without a word."""

from agentpost.hosting import HostSession

from .host import Root


def close_dead_sessions(host: str, root: Root) -> None:
    """A power cut leaves them open, and every watcher would read them for ever."""
    for session in HostSession.all_open(host, root=root):
        if session.process and not session.is_host_running and not session.is_watched:
            session.close()
