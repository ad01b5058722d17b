"""Tells the watcher whose thread is about to appear. A new thread shows only its folder, not its launcher."""

import argparse
import os
import time

import agentpost
from agentpost.hosting import HostSession, is_watcher_running
from agentpost.system import HAS_UNIX_SOCKETS, real_path, taking_turns

from ..host import Root
from .home import LAUNCH, ensure_watcher, launches, watcher_name

_START_SECONDS = 10.0


def announce_launch(agent: str, arguments: list[str], root: Root) -> list[str]:
    """Return the arguments to start Codex with."""
    options = _options(arguments)
    if (options.config or not HAS_UNIX_SOCKETS) and not (options.off_daemon or options.remote):
        # Only Codex knows which overrides take it off the daemon, and a wrong guess binds another thread.
        # A daemon that we cannot reach would hide the thread from us.
        return announce_launch(agent, ["--no-daemon", *arguments], root)
    folder = real_path(options.cd if os.path.isdir(options.cd or "") else ".")
    launch = HostSession("codex", f"{LAUNCH}{os.getpid()}", root=root)
    if options.off_daemon:  # Its own first hook finds it. With a folder it would take a stranger's thread.
        launch.join(agent, "", process=os.getpid())
    else:
        with taking_turns(folder):
            while any(_is_starting_in(folder, other) for other in launches(root)):
                time.sleep(0.05)
            launch.join(agent, folder, process=os.getpid())
    ensure_watcher(launch)
    # The watcher must have seen which threads were there before ours.
    deadline = time.monotonic() + _START_SECONDS
    while not is_watcher_running("codex", watcher_name(), root=root) and time.monotonic() < deadline:
        time.sleep(0.01)
    return arguments


def _is_starting_in(folder: str, launch: HostSession) -> bool:
    return launch.folder == folder and agentpost.now().timestamp() - launch.prompted < _START_SECONDS


def _options(arguments: list[str]) -> argparse.Namespace:
    """Those of Codex's options that say where its thread will be. Codex will complain of wrong ones."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("-C", "--cd", nargs="?")
    parser.add_argument("-c", "--config", nargs="?")
    parser.add_argument("--remote", nargs="?")
    off_daemon = ("--no-daemon", "-p", "--profile", "--dangerously-bypass-hook-trust")
    parser.add_argument(*off_daemon, dest="off_daemon", nargs="?", const=True)
    return parser.parse_known_args(arguments)[0]
