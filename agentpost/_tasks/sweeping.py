"""Take back what silent agents hold, report closed sessions, and finish what a crash left."""

from agentpost._directory.office import Office
from agentpost._store.store import Store
from agentpost._tasks.absence import silent_among, with_closed_sessions
from agentpost._tasks.board_state import BoardState, BoardStateFile


def has_news_of_holders(store: Store, state: BoardState) -> bool:
    """Say whether a holder has gone silent, or a session has closed or come back, since the last sweep."""
    if silent_among(store, state, state.holders()):
        return True
    return with_closed_sessions(store, state) != set(state.closed_sessions)


def sweep(office: Office) -> None:
    """With nothing to do this only reads. Where it cannot write, it warns."""
    file = BoardStateFile(office.store.root)
    try:
        state = file.load()
        is_behind = state.has_work_left() or state.lacks_plan or file.is_lost()
        if is_behind or has_news_of_holders(office.store, state):
            from agentpost._tasks.transaction import begin_transaction

            with begin_transaction(office):  # Every transaction begins with a sweep.
                pass
    except OSError as error:
        file.warn_of_delay(error)
