"""Retention in a process of its own, so that the command that found it due can end at once."""

import sys

import agentpost
from agentpost.system import start_detached
from agentpost_cli.virtual_environment import hold_environment


def start(root: str) -> None:
    start_detached([sys.executable, "-P", "-m", __name__, root])


if __name__ == "__main__":
    hold_environment()
    agentpost.PostOffice(sys.argv[1]).purge()
