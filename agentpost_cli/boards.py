"""What the commands for tasks and those for locks share."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import agentpost
from agentpost_cli.frame import Call, argument
from agentpost_cli.output import note

if TYPE_CHECKING:
    from agentpost import OfficeBoard, Place, TaskBoard

NOTIFY = argument("--notify", action="store_true", help="if a path is locked, mail me when it is free")
OWNER = argument("--owner", metavar="AGENT", help="only this agent's")


def warn_of_leading_slash(places: "Sequence[Place]") -> None:
    """`/src` is often meant as the repository's `src`, which it leaves unlocked."""
    for place in places:
        top, *rest = Path(place.path).parts
        if rest and not os.path.exists(top + rest[0]) and os.path.exists(rest[0]):
            note(f"{place.path} is not in this folder. If you meant {'/'.join(rest)}, drop the first slash.")


def deciding_board(call: Call) -> "TaskBoard | OfficeBoard":
    return agentpost.OfficeBoard(call.root) if call.is_operator else call.client.board


def reading_board(call: Call) -> "TaskBoard | OfficeBoard":
    """An agent reads as itself: that is a sign of life, and it may then approve the result that it saw."""
    with suppress(agentpost.UnknownAgent, agentpost.UnknownSender, agentpost.AmbiguousAddress):
        return call.client.board
    board = agentpost.OfficeBoard(call.root)
    board.sweep()
    return board
