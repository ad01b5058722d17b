"""Find the letters that an office confirmed and has lost since, as by a restore from a backup.

An office cannot tell that it was restored. So each new run of its relay is asked about every confirmed
letter that this office still keeps.
"""

from collections.abc import Callable
from itertools import islice

from agentpost._store.remote import FarOffice
from agentpost._values.parcels import MAX_AUDITED, Audit, AuditResult, Confirmation

_PATIENCE_SECONDS = 10.0


class Auditor:
    def __init__(self, far: FarOffice, here: str, clock: Callable[[], float]) -> None:
        self._far, self._here, self._clock = far, here, clock
        self._run = ""
        self._unchecked: dict[str, str] = {}
        self._next_audit = 0.0

    def note(self, confirmation: Confirmation) -> None:
        """A 2.0 office is never audited: it forgets purged letters, and would take them again."""
        if not confirmation.run:
            return
        self._far.note_confirmed(confirmation.token, confirmation.holder, self._here)
        if confirmation.holder and confirmation.run != self._run:  # It may be from before a restore.
            self._unchecked[confirmation.token] = confirmation.holder

    def due(self, run: str) -> list[Audit]:
        """Return what to ask the office, whose relay is online in this run."""
        if run != self._run:
            self._unchecked = self._far.confirmed(self._here)
            self._run, self._next_audit = run, 0.0
        if not (run and self._unchecked) or self._clock() < self._next_audit:
            return []
        self._next_audit = self._clock() + _PATIENCE_SECONDS
        return [Audit(dict(islice(self._unchecked.items(), MAX_AUDITED)))]

    def lost(self, result: AuditResult) -> list[str]:
        """Return the letters to send again, in the order in which they were confirmed."""
        if result.run != self._run:
            return []
        for token in result.held:
            self._unchecked.pop(token, None)
        self._next_audit = 0.0
        return [token for token in result.lost if self._unchecked.pop(token, None)]
