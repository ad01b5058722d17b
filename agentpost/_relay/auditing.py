"""Make good what was lost after an office confirmed a letter: the letter itself, or the reports on it.

An office cannot tell that it was restored from a backup. So each new run of its relay is asked about every
confirmed letter that this office still keeps. Nor can this office tell that a broker dropped reports. So on
each new connection it asks again about the copies that it believes to be unread.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import islice

from agentpost._directory.other_offices import RemoteOffice
from agentpost._relay.wire import MAX_AUDITED, Audit, AuditResult, Confirmation, Item, Recall
from agentpost._store.history import Event

_TIMEOUT_SECONDS = 10.0


class Auditor:
    def __init__(self, remote: RemoteOffice, here: str, clock: Callable[[], float]) -> None:
        self._remote, self._here, self._clock = remote, here, clock
        self._run = ""
        self._unchecked: dict[str, str] = {}
        self._next_audit = 0.0
        self._must_recall = True

    def start_over(self) -> None:
        self._must_recall = True

    def note(self, confirmation: Confirmation) -> None:
        """A 2.0 office is never audited: it forgets purged letters, and would take them again."""
        if not confirmation.run:
            return
        self._remote.note_confirmed(confirmation.token, self._here, confirmation.holders)
        if confirmation.holders and confirmation.run != self._run:  # It may be from before a restore.
            self._unchecked[confirmation.token] = confirmation.holders[0]

    def due(self, run: str) -> list[Item]:
        """Return what to ask the office, whose relay is online in this run."""
        if not run:
            return []
        items: list[Item] = []
        if run != self._run or self._must_recall:
            confirmed = self._remote.confirmed(self._here)
            items += self._recalls(confirmed)
            if run != self._run:
                self._unchecked = {token: holders[0] for token, holders in confirmed.items()}
            self._run, self._must_recall, self._next_audit = run, False, 0.0
        if self._unchecked and self._clock() >= self._next_audit:
            self._next_audit = self._clock() + _TIMEOUT_SECONDS
            items.append(Audit(dict(islice(self._unchecked.items(), MAX_AUDITED))))
        return items

    def lost(self, result: AuditResult) -> list[str]:
        """Return the letters to send again, in the order in which they were confirmed."""
        if result.run != self._run:
            return []
        for token in result.held:
            self._unchecked.pop(token, None)
        self._next_audit = 0.0
        return [token for token in result.lost if self._unchecked.pop(token, None)]

    def _recalls(self, confirmed: dict[str, list[str]]) -> Iterator[Recall]:
        tokens_of = defaultdict(list)
        for token, holders in confirmed.items():
            for name in holders:
                tokens_of[name].append(token)
        for name, tokens in tokens_of.items():
            events, _ = self._remote.history(name).since(0)
            counts = Counter(token for token, _, _ in events)
            latest = {token: event for token, event, _ in events}
            unread = (token for token in tokens if latest.get(token) not in (Event.CLAIMED, Event.RETRACTED))
            while known := {token: counts[token] for token in islice(unread, MAX_AUDITED)}:
                yield Recall(name, known)
