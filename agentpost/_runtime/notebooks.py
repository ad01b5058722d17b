"""In a notebook, a cell that is run again means "instead of", where a program means "as well as"."""

import sys
import threading
import warnings
from collections.abc import Callable
from typing import NamedTuple

from agentpost._runtime.consumer import Consumer

# A handler keeps the lease until it ends. It may need the loop that this cell blocks, so the wait has an end.
_HANDLER_SECONDS = 10


class _Started(NamedTuple):
    cell: int
    consumer: Consumer
    stop: Callable[[], None]


_started: list[_Started] = []
_lock = threading.Lock()


def take_over_from_earlier_cells(consumer: Consumer, stop: Callable[[], None]) -> None:
    """Before a runtime starts, stop those that earlier cells started for the same mailbox."""
    if (cell := _running_cell()) is None:
        return
    with _lock:
        _started[:] = [each for each in _started if not each.consumer.has_left.is_set()]
        others = [each for each in _started if each.cell != cell and _same_mailbox(each.consumer, consumer)]
        _started.append(_Started(cell, consumer, stop))
    for each in reversed(others):  # Standbys first, or one of them would win the lease.
        if each.stop != stop:  # A runtime that is started again has stopped already.
            each.stop()
        each.consumer.has_left.wait(_HANDLER_SECONDS)


def warn_of_standby(consumer: Consumer) -> None:
    """A cell that ends without a word looks as if it had worked."""
    if _running_cell() is not None and not consumer.lease.is_held:
        warnings.warn(
            f"Another consumer holds the mailbox of {consumer.name}, so this runtime stands by. "
            "It gets mail once that one has closed.",
            stacklevel=2,
        )


def _same_mailbox(one: Consumer, other: Consumer) -> bool:
    return one.box.folder == other.box.folder


def _running_cell() -> int | None:
    # Only a process that has imported IPython can be running a cell.
    ipython = sys.modules.get("IPython")
    shell = ipython.get_ipython() if ipython else None
    return shell.execution_count if shell else None
