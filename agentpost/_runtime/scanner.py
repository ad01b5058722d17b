"""Find the mail that a consumer has not announced yet. After the first look, its cost follows new mail."""

from collections.abc import Iterable
from typing import Any, Self

from agentpost._core.letters import Envelope, Notify
from agentpost._core.times import now, timestamp
from agentpost._directory.office import Office
from agentpost._mail import attention, hop_rules
from agentpost._mail.attention import Moment
from agentpost._mail.notices import Notice
from agentpost._mail.resumed_letters import as_resumed
from agentpost._runtime.held_answers import HeldAnswers
from agentpost._store import arrivals
from agentpost._store.arrival_log import Position
from agentpost._store.delays import deliver_due, next_due
from agentpost._store.history import Event
from agentpost._store.mail_folder import UNREAD
from agentpost._store.pauses import is_paused

_MODES = {mode.value: mode for mode in Notify}


class Scanner:
    """Announces each letter once. A new scanner begins with all unread mail. It is not safe for threads."""

    def __init__(self, office: Office, name: str) -> None:
        self._store = office.store
        self._box = office.store.box(name)
        self._held_answers = HeldAnswers(office, name, self._is_unscanned)
        self.caught_up_on: set[str] | None = None
        """The unread letters that it began with, unless it was resumed."""
        self._position: Position | None = None
        self._waiting: dict[str, Notify] = {}
        self._replies: dict[str, Envelope] = {}
        """Those of the waiting letters that may be held."""
        self._backlog: set[str] = set()
        """Those of the waiting letters that were there at the start, and have not been opened."""
        self._listed_revision: int | None = None
        self._foreign: set[str] = set()
        """The files in `unread/` that were no letters at the last listing, as during a `cp`."""
        self._must_list = False
        self._is_first_notice = True

    def scan(self) -> None:
        """Learn of new mail. The caller arms its doorbell first, or it may sleep through a ring."""
        deliver_due(self._box)
        if self._position is not None:
            if self._must_list:
                self._list_folder()
            if news := self._box.received_log.records_after(self._position):
                records, position = news
                for record in records:
                    token, _, mode = record[1:].partition(" ")
                    self._note(token, _MODES.get(mode))
                self._position = position  # Only now, so that a failed read is tried again.
                return
        self._catch_up()

    def take(self, moment: Moment, most: int | None = None) -> Notice:
        """Return what is due at this moment, which may be nothing, and count it as announced.

        Once the notice holds `most` letters, the rest of the backlog is counted without being opened.
        """
        if moment is not Moment.TURN_START and is_paused(self._store.root, self._box.name):
            return Notice((), self._box.name)
        self.scan()
        if moment is Moment.WORKING:  # Only then does it matter what attention the backlog asks for.
            for token in list(self._backlog):
                self._note(token, None, at_start=True)
        free, missing = self._apply_holds()
        opened, counted = self._open(attention.due(free, moment), most)
        if not attention.due({token: free[token] for token in opened}, moment):  # What is left wakes nobody.
            return Notice((), self._box.name)
        self._forget([*opened, *counted])
        self._record_announced([*opened, *counted])
        answered = missing.keys() & {envelope.in_reply_to for envelope in opened.values()}
        return Notice(opened.values(), self._box.name, {key: missing[key] for key in answered}, len(counted))

    def wants_a_look(self) -> bool:
        """For the heartbeat, from any thread: say cheaply whether something happened that did not ring."""
        deliver_due(self._box)
        changed = self._listed_revision is None or self._box.revision(UNREAD) != self._listed_revision
        if (changed and arrivals.is_sweep_due(self._box)) or self._has_copy_finished():
            self._must_list = True
        unread_records = self._position is None or self._box.received_log.size() != self._position.offset
        return self._must_list or unread_records or timestamp() >= self._held_answers.next_look

    def next_look(self) -> float:
        """Return when the clock alone may make something due, as far as the last `take` saw."""
        return min(self._held_answers.next_look, next_due(self._box))

    def snapshot(self) -> dict[str, Any]:
        """Return JSON data from which another process can carry on. A `take` must have ended the backlog."""
        waiting = {token: mode.value for token, mode in self._waiting.items()}
        replies = list(self._replies)
        return {
            "position": self._position,
            "waiting": waiting,
            "replies": replies,
            "swept": self._listed_revision,
        }

    @classmethod
    def resume(cls, office: Office, name: str, snapshot: dict[str, Any]) -> Self:
        """A damaged snapshot gives a new scanner, which announces the unread mail again."""
        scanner = cls(office, name)
        try:
            position, swept = snapshot["position"] and Position(*snapshot["position"]), snapshot["swept"]
            waiting = {token: _MODES[mode] for token, mode in snapshot["waiting"].items()}
            replies = {token: waiting[token] for token in snapshot["replies"]}
        except (LookupError, TypeError, AttributeError):
            return scanner
        if position and tuple(map(type, position)) == (int, str) and position.offset >= len(position.before):
            scanner._position, scanner._listed_revision, scanner._waiting = position, swept, waiting
            for token, mode in replies.items():
                scanner._note(token, mode)
        return scanner

    def _record_announced(self, tokens: list[str]) -> None:
        """Each start announces the whole backlog, and must not add it to the history each time."""
        history = self._box.history
        if self._is_first_notice and self.caught_up_on:
            known = history.lately_only_announced(len(self.caught_up_on))
            tokens = [token for token in tokens if token not in known]
        self._is_first_notice = False
        if tokens:
            history.record(Event.ANNOUNCED, *tokens)

    def _catch_up(self) -> None:
        survey = self._list_folder()
        self._position = self._box.received_log.position_at(survey.end)
        self._waiting = dict.fromkeys(survey.tokens, Notify.IDLE)
        self.caught_up_on = set(self._waiting)
        self._backlog = self.caught_up_on.copy()
        for token in self._backlog & survey.replies:
            self._note(token, None, at_start=True)

    def _list_folder(self) -> arrivals.Survey:
        """List the folder. Letters that came by `cp` enter the arrival log, and are found there like any."""
        self._must_list = False
        self._store.outbox.recover()
        revision = self._box.revision(UNREAD)
        survey = arrivals.survey(self._box, (UNREAD,))
        self._listed_revision, self._foreign = revision, survey.foreign
        self._forget(self._waiting.keys() - survey.tokens)
        return survey

    def _is_unscanned(self, token: str) -> bool:
        offset = self._box.received_log.offset_after(token)
        return offset is None or self._position is None or offset > self._position.offset

    def _has_copy_finished(self) -> bool:
        return any(arrivals.is_letter(self._box, token, UNREAD) for token in self._foreign)

    def _note(self, token: str, mode: Notify | None, *, at_start: bool = False) -> None:
        if envelope := self._envelope(token):
            if hop_rules.why_held(envelope, self._store.settings()):
                envelope = as_resumed(self._box, envelope)
            if not (mode or at_start):
                self._log_if_held(envelope)
            mode = mode or attention.applied(envelope, self._box.name, self._store.settings())
            # Start-up announces all unread mail, because no turn may follow to mention the silent part.
            self._waiting[token] = Notify.IDLE if at_start and mode is Notify.SILENT else mode
            self._backlog.discard(token)
            if envelope.in_reply_to:
                self._replies[token] = envelope

    def _log_if_held(self, envelope: Envelope) -> None:
        if reason := hop_rules.why_held(envelope, self._store.settings()):
            from agentpost._core.log import log  # A hook must not pay for `logging` on every run.

            log.warning("%s was not told of %s; %s.", self._box.name, envelope.token, reason)

    def _apply_holds(self) -> tuple[dict[str, Notify], dict[str, tuple[str, ...]]]:
        """Return the waiting letters that are not held, and who is missing from each released question."""
        # Asked before the letters are checked: a wait claims its answers first, and then leaves.
        awaited = self._box.doorbells.awaited_questions() if self._replies else set()
        self._forget([token for token, reply in self._replies.items() if self._is_gone(reply)])
        if self._held_answers.report_missed_deadlines(list(self._replies.values())):
            self.scan()
        verdicts, missing = self._held_answers.judge(list(self._replies.values()), awaited)
        return {token: mode for token, mode in (self._waiting | verdicts).items() if mode}, missing

    def _open(self, tokens: list[str], most: int | None) -> tuple[dict[str, Envelope], list[str]]:
        opened: dict[str, Envelope] = {}
        counted = []
        for token in tokens:
            if most and len(opened) >= most and token in self._backlog:
                counted.append(token)
            elif envelope := self._envelope(token):
                opened[token] = envelope
        return opened, counted

    def _envelope(self, token: str) -> Envelope | None:
        envelope = arrivals.envelope_if_sound(self._box, token, (UNREAD,))
        if envelope is None:
            self._forget([token])
        return envelope

    def _is_gone(self, envelope: Envelope) -> bool:
        return envelope.has_expired(now()) or not self._box.has(UNREAD, envelope.token)

    def _forget(self, tokens: Iterable[str]) -> None:
        for token in tokens:
            self._waiting.pop(token, None)
            self._replies.pop(token, None)
            self._backlog.discard(token)
