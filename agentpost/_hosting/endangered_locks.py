"""The locks under which a discard would lose somebody else's uncommitted work."""

import os

from agentpost._hosting.git_discards import Discard
from agentpost._hosting.office_locks import OfficeLocks
from agentpost._store.checkouts import Checkout
from agentpost._tasks import git
from agentpost._tasks.lock_check import blocking_among
from agentpost._tasks.locks import Lock
from agentpost._tasks.places import checkout_at, locate


def endangered_locks(office: OfficeLocks, discard: Discard, agent: str | None) -> list[Lock]:
    if not (checkout := checkout_at(discard.folder)):
        return []
    whole = locate([checkout.folder], this_checkout=True)
    locks = office.on(whole, agent)
    if not (here := {each.seen_from(checkout) for each in locks if _owner_works_in(checkout, each, office)}):
        return []
    hit = blocking_among(lambda places: office.on(places, agent), _lost_files(discard), checkout.folder)
    return [lock for lock in hit if lock in here]


def _owner_works_in(checkout: Checkout, lock: Lock, office: OfficeLocks) -> bool:
    """A lock covers every worktree, but changes in the other ones are not its owner's."""
    if lock.checkout is None or lock.checkout.is_same(checkout):
        return True
    return lock.owner == office.default_agent(checkout.folder)


def _lost_files(discard: Discard) -> list[str]:
    top = git.attempt(discard.folder, "rev-parse", "--show-toplevel")
    return [
        os.path.join(top, change.path)
        for change in git.changes(discard.folder, discard.pathspecs, untracked=discard.untracked)
        if _is_lost(change, discard)
    ]


def _is_lost(change: git.Change, discard: Discard) -> bool:
    if change.is_tracked:
        return discard.tracked == "all" or (discard.tracked == "staged" and change.is_staged)
    return discard.untracked == "all" or not change.path.endswith("/")
