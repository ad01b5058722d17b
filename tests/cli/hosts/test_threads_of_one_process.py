"""Codex's daemon runs many threads in one process, and a closed one looks open for a minute."""

import os
from contextlib import closing

from agentpost.hosting import HostSession, Watcher
from agentpost_cli.hosts.codex.daemon import Thread
from agentpost_cli.hosts.codex.watcher import _foremost


def test_a_second_thread_stands_by_for_one_that_is_at_work(directory, root):
    folder, threads = os.getcwd(), {}
    directory.join_folder("bob", folder)

    def prompt(name):
        session = HostSession("codex", name)
        session.connect(folder, process=os.getpid())
        threads[name] = Thread(folder, working=True, appeared=0)
        return session.begin_turn()

    def holders(*working):
        threads.update({name: each._replace(working=name in working) for name, each in threads.items()})
        return [session.id for session in watcher.hold(_foremost(threads, set(), root))]

    with closing(Watcher("codex", "test")) as watcher:
        assert watcher.start()
        prompt("first")
        assert holders("first") == ["first"]
        assert "stands by" in prompt("second")
        assert holders("first", "second") == holders() == ["first"]
        assert "You are bob" in prompt("second")
        assert holders("second") == ["second"]
