"""Reopen the tasks and free the locks of silent agents, and finish what a crash left."""

from agentpost._directory.office import Office
from agentpost._tasks.board_state import BoardStateFile
from agentpost._tasks.lock_check import silent_among


def sweep(office: Office) -> None:
    """With nothing to do this only reads. Where it cannot write, it warns."""
    file = BoardStateFile(office.store.root)
    try:
        state = file.load()
        is_behind = state.unsaved or state.unsent or file.is_lost()
        if is_behind or silent_among(office.store, state, state.holders()):
            from agentpost._tasks.transaction import begin_transaction

            with begin_transaction(office):  # Every transaction begins with a sweep.
                pass
    except OSError as error:
        file.warn_of_delay(error)
