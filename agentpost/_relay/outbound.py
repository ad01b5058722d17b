"""Work off one office's spool: send each letter, and again, until that office confirms it."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import NamedTuple

import attrs

from agentpost._core.checks import MAX_LINE, check_choice, check_text
from agentpost._core.ids import token_of
from agentpost._core.letters import Envelope, Letter, Notify
from agentpost._core.times import now
from agentpost._directory.office import Office
from agentpost._mail.retracting import is_retraction
from agentpost._relay import translation
from agentpost._relay.auditing import Auditor
from agentpost._relay.file_transfer import read_chunks
from agentpost._relay.roster import is_shared
from agentpost._relay.wire import (
    AuditResult,
    Clearance,
    Confirmation,
    Fetch,
    Inquiry,
    Item,
    Offer,
    Piece,
    Report,
    Ring,
    cut,
)
from agentpost._store import arrivals, retention_record
from agentpost._store.history import Event
from agentpost._store.letter_files import DamagedLetter
from agentpost._store.letter_format import encode_letter
from agentpost._store.mail_folder import READ, RECEIVED, UNREAD
from agentpost._store.toml_files import warn_of_damage

# At most this much is unconfirmed at once, which bounds the broker's store and the cost of sending again.
_WINDOW_LETTERS = 256
_WINDOW_BYTES = 8 * 1024 * 1024
_FIRST_TIMEOUT_SECONDS = 4.0
_LONGEST_TIMEOUT_SECONDS = 60.0
_SWEEP_SECONDS = 30.0


class _Attempt(NamedTuple):
    sent: float
    timeout: float
    size: int
    has_files: bool


class Outbound:
    """The sending side of the link to one office. Its state in memory can be rebuilt from the spool."""

    def __init__(self, local: Office, here: str, office: str, clock: Callable[[], float]) -> None:
        self._local, self._here, self._office, self._clock = local, here, office, clock
        self._remote = local.other_offices.office(office)
        self._spool = local.store.box(f"@{office}")
        self._queue: dict[str, None] = {}
        self._unconfirmed: dict[str, _Attempt] = {}
        self._position = self._remote.spool_position()
        self._has_rung = False
        self._epoch = self._remote.epoch("out")
        self._auditor = Auditor(self._remote, here, clock)
        self._trimmed_after: object = None
        self._next_sweep = 0.0
        self._last_confirmed_sent = self._last_confirmed_at = 0.0

    def start_over(self) -> None:
        """Count nothing as sent, because the broker may have lost it."""
        self._queue = dict.fromkeys([*self._unconfirmed, *self._queue])
        self._unconfirmed.clear()
        self._auditor.start_over()

    def due(self, run: str | None, *, is_online: bool) -> list[Item]:
        """Return what to send now. To an office that is offline a letter goes once, to wait in the broker.

        `run` is that of the office's last pulse, if one was heard. A 2.0 office's is empty.
        """
        rings = list(self._read_arrival_log())
        if self._clock() >= self._next_sweep:
            self._trim_after_purge()
            self._sweep()
        if not is_online and self._remote.is_retired:
            self._return_everything()
            return []
        if is_online and run == "":
            self._return_letters_with_files()
        audits = self._auditor.due(run or "") if is_online else []
        return [*audits, *(self._overdue() if is_online else ()), *self._fresh(), *rings]

    def confirm(self, confirmation: Confirmation) -> None:
        token = confirmation.token
        if attempt := self._unconfirmed.get(token):
            self._last_confirmed_sent, self._last_confirmed_at = attempt.sent, self._clock()
        if confirmation.refusal:
            refusal = check_text(confirmation.refusal[:MAX_LINE], "refusal")
            self._bounce(token, f"{self._office} refused it: {refusal}")
        elif confirmation.unknown:
            self._bounce(token, f"{self._office} no longer has such an agent.", confirmation.unknown)
        if self._spool.has(UNREAD, token):
            self._auditor.note(confirmation)
        self._settle(token)

    def serve(self, fetch: Fetch) -> list[Item]:
        """An office gets only the files of the letters that wait for it in its own spool."""
        if not (letter := self._read(fetch.token)):
            return []
        if attempt := self._unconfirmed.get(fetch.token):
            self._unconfirmed[fetch.token] = attempt._replace(
                sent=self._clock(), timeout=_FIRST_TIMEOUT_SECONDS
            )
        if (chunks := read_chunks(letter, fetch)) is None:
            self._give_back(fetch.token, "This office's copy of an attachment is missing or damaged.")
        return chunks or []

    def send_again(self, result: AuditResult) -> None:
        """Put the letters that the office has lost back in the spool, but none that was retracted since."""
        for token in self._auditor.lost(result):
            if not self._spool.is_withdrawn(token) and self._spool.move(token, READ, UNREAD):
                self._queue[token] = None

    def record(self, report: Report) -> None:
        event = check_choice(Event, report.event, "event")
        letter = self._spool.envelope(report.token, RECEIVED)
        if letter and report.name in translation.names_at(self._office, letter):
            self._remote.history(report.name).record(event, report.token, at=report.time)

    def answer(self, inquiry: Inquiry) -> list[Item]:
        if inquiry.epoch > self._epoch.number:  # That office will ignore the pieces already sent.
            self._epoch.raise_to(inquiry.epoch)
            self.start_over()
        # Letters move out of the outbox, so looking there first cannot miss one.
        pending = {letter.token for letter in self._local.store.outbox.on_the_way()}
        pending |= self._spool.tokens(UNREAD)
        if not (gone := tuple(token for token in inquiry.tokens if token not in pending)):
            return []
        with suppress(FileNotFoundError):
            self._spool.sync(UNREAD)  # A power cut must not return these letters to the spool.
        self._epoch.raise_to(self._epoch.number + 1)
        return [Clearance(gone, self._epoch.number)]

    def _read_arrival_log(self) -> Iterator[Ring]:
        if self._has_rung and self._position:  # A new call means that the last one's rings were sent.
            self._remote.save_spool_position(self._position)
        self._has_rung = False
        news = self._position and self._spool.received_log.records_after(self._position)
        if not news:
            self._position, self._next_sweep = None, 0.0
            return
        records, self._position = news
        for record in records:
            match record[1:].split():
                case [token] if token not in self._unconfirmed:
                    self._queue[token] = None
                case [token, "immediate" | "idle" | "silent" as mode, name]:
                    self._has_rung = True
                    yield Ring(token, name, Notify(mode))

    def _trim_after_purge(self) -> None:
        """A record that a sender adds meanwhile may be lost. The sweep puts it back."""
        if (purge := retention_record.last_run(self._local.store)) != self._trimmed_after:
            self._trimmed_after, self._position = purge, None
            self._remote.trim_logs(self._spool)

    def _sweep(self) -> None:
        survey = arrivals.survey(self._spool, (UNREAD,))
        if not self._position:
            self._position = self._spool.received_log.position_at(survey.end)
            self._remote.save_spool_position(self._position)
        self._unconfirmed = {
            token: self._unconfirmed[token] for token in survey.tokens if token in self._unconfirmed
        }
        self._queue = dict.fromkeys(token for token in survey.tokens if token not in self._unconfirmed)
        self._next_sweep = self._clock() + _SWEEP_SECONDS

    def _overdue(self) -> Iterator[Piece]:
        moment = self._clock()
        for token, attempt in list(self._unconfirmed.items()):
            # A letter is not late while a slow office is still confirming those ahead of it.
            is_in_line = attempt.sent >= self._last_confirmed_sent
            if moment - max(attempt.sent, self._last_confirmed_at if is_in_line else 0) >= attempt.timeout:
                del self._unconfirmed[token]
                if letter := self._read(token):
                    yield from self._send(letter, min(2 * attempt.timeout, _LONGEST_TIMEOUT_SECONDS))

    def _fresh(self) -> Iterator[Piece]:
        room = _WINDOW_BYTES - sum(attempt.size for attempt in self._unconfirmed.values())
        for token in list(islice(self._queue, _WINDOW_LETTERS - len(self._unconfirmed))):
            if room <= 0:
                return
            letter = self._read(token)
            if letter and self._would_overtake(letter):
                continue
            del self._queue[token]
            if letter:
                room -= letter.size
                yield from self._send(letter, _FIRST_TIMEOUT_SECONDS)

    def _would_overtake(self, letter: Letter) -> bool:
        """A replacement that arrived first would find nothing to replace, and both would be read."""
        return any(
            (token in self._unconfirmed or token in self._queue) and self._spool.has(UNREAD, token)
            for token in (_replaced(letter), self._replaced_by_retracted(letter))
        )

    def _replaced_by_retracted(self, notice: Letter) -> str:
        """A replacement that was retracted may never arrive, so the notice has to do its work."""
        if not is_retraction(notice):
            return ""
        return _replaced(arrivals.envelope_if_sound(self._spool, _replaced(notice), RECEIVED))

    def _send(self, letter: Letter, timeout: float) -> list[Piece]:
        self._unconfirmed[letter.token] = _Attempt(self._clock(), timeout, letter.size, bool(letter.files))
        if replaced := self._replaced_by_retracted(letter):
            letter = attrs.evolve(letter, metadata={**letter.metadata, translation.REPLACED: replaced})
        shown = translation.leaving(letter, self._here, partial(is_shared, self._local))
        return cut(
            letter.token, encode_letter(shown).decode(), self._epoch.number, Offer if shown.files else Piece
        )

    def _read(self, token: str) -> Letter | None:
        try:
            return self._spool.letter(token, (UNREAD,))
        except DamagedLetter as damage:
            warn_of_damage(self._spool.folder, str(damage))
            return None

    def _return_everything(self) -> None:
        reason = f"{self._office} was retired before it confirmed the letter. It may get it if it returns."
        for token in [*self._unconfirmed, *self._queue]:
            self._give_back(token, reason)

    def _return_letters_with_files(self) -> None:
        reason = (
            f"{self._office} runs AgentPost 2.0, which takes no files. Upgrade it, or send no attachment."
        )
        for token in [token for token, attempt in self._unconfirmed.items() if attempt.has_files]:
            self._give_back(token, reason)

    def _give_back(self, token: str, reason: str) -> None:
        self._bounce(token, reason)
        self._settle(token)

    def _bounce(self, token: str, reason: str, only: tuple[str, ...] | None = None) -> None:
        store, letter = self._local.store, self._read(token)
        if letter is None or not self._local.has_agent(letter.sender):
            return
        store.outbox.recover()
        sender = store.box(letter.sender)
        for name in translation.names_at(self._office, letter):
            if only is None or name in only:
                error = translation.bounce(letter, f"{name}@{self._office}", reason, now())
                # Letters move out of the outbox, so looking there first cannot miss one.
                if not (store.outbox.committed(error.token) or sender.shelf_with(error.token)):
                    store.outbox.deliver(error)

    def _settle(self, token: str) -> None:
        # Not synced: if a power cut undoes this, the letter is sent again, and dropped as a repeat.
        self._spool.move(token, UNREAD, READ)
        self._unconfirmed.pop(token, None)
        self._queue.pop(token, None)


def _replaced(letter: Envelope | None) -> str:
    return token_of(letter.replaces) if letter and letter.replaces else ""
