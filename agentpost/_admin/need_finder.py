"""Gather what needs the operator. A second look opens only what is new or still open."""

import threading
from collections.abc import Container, Iterable, Iterator
from datetime import datetime, timedelta

from agentpost._admin.briefing import awaited, unanswered
from agentpost._admin.held_wakes import HeldWakes
from agentpost._admin.needs import Need, NeedKind
from agentpost._core.checks import EVERYONE
from agentpost._core.ids import token_of
from agentpost._core.letters import Envelope
from agentpost._core.names import OPERATOR_NAME, is_remote
from agentpost._core.presence import SILENT_AFTER_SECONDS, Presence
from agentpost._core.times import now
from agentpost._directory.office import Office
from agentpost._mail.failure_marks import failed_letters
from agentpost._mail.hop_rules import why_held
from agentpost._mail.panel_reader import PanelReader
from agentpost._store import arrivals
from agentpost._store.dialog_mark import dialog_since
from agentpost._store.mail_folder import READ
from agentpost._store.pauses import read_pauses
from agentpost._tasks.board_state import BoardStateFile
from agentpost._tasks.lock_check import in_force
from agentpost._tasks.locks import Lock
from agentpost._tasks.task_files import ACTIVE, TaskFiles
from agentpost._tasks.tasks import THE_HUMAN, Task, TaskStatus

_OVERDUE_AFTER = timedelta(minutes=15)
"""How long an agent may take over a review, or over a question without a deadline."""
_QUIET_OWNER_GONE_AFTER = timedelta(minutes=15)
"""How long an owner may be silent, if it has no process whose end would show that it has gone."""


class NeedFinder:
    """Safe for threads."""

    def __init__(self, office: Office) -> None:
        self._office = office
        self._mailboxes: dict[str, _MailboxNeeds] = {}
        self._lock = threading.Lock()

    def find(self) -> tuple[Need, ...]:
        office, known = self._office, self._mailboxes
        office.store.outbox.recover()
        board = BoardStateFile(office.store.root).load()
        tasks = TaskFiles(office.store.root).scan([ACTIVE], board.unsaved)
        locks = in_force(office.store, board, board.locks)
        presences = {name: office.presence(name) for name in office.store.registry.names()}
        self._mailboxes = mailboxes = {
            name: known.get(name) or _MailboxNeeds(office, name) for name in (*presences, OPERATOR_NAME)
        }
        with self._lock:
            needs = [need for mailbox in mailboxes.values() for need in mailbox.find()]
        needs += [
            *(_overdue_elsewhere(office, mailboxes) if office.store.spools() else ()),
            *_dialogs(office, presences),
            *(need for task in tasks for need in _about_task(task, presences)),
            *_abandoned_locks(locks, presences),
            *_pauses(office),
        ]
        kinds = list(NeedKind)
        needs.sort(key=lambda need: (not need.is_for_operator, kinds.index(need.kind), need.since, need.id))
        return tuple(needs)


class _MailboxNeeds:
    def __init__(self, office: Office, name: str) -> None:
        self._office, self._name, self._box = office, name, office.store.box(name)
        self._held_wakes = HeldWakes(self._box)
        self._due: dict[str, datetime] = {}
        """When each open question becomes overdue, so that it need not be opened before then."""

    def find(self) -> Iterator[Need]:
        if self._name == OPERATOR_NAME:
            return self._questions_for_operator()
        return (need for part in (self._held(), self._overdue(), self._failed()) for need in part)

    def _questions_for_operator(self) -> Iterator[Need]:
        for question in filter(self._is_awaited, unanswered(self._office, self._box)):
            asker, token = question.sender, question.token
            text = f"{asker} asks you question {token}"
            yield Need(
                f"question:{token}", NeedKind.QUESTION, asker, question.date, text, True, question.message_id
            )

    def _overdue(self) -> Iterator[Need]:
        moment = now()
        self._due = due = {token: time for token, time in self._due.items() if time > moment}
        for question in unanswered(self._office, self._box, not_yet=set(due)):
            time = _due(question)
            if time > moment:
                due[question.token] = time
            elif self._is_awaited(question):
                yield _overdue_from(self._name, question)

    def _held(self) -> Iterator[Need]:
        settings = self._office.store.settings()
        for letter in self._held_wakes.find(settings):
            reason = why_held(letter, settings).partition(";")[0]
            text = f"{self._name} was not told of {letter.token} from {letter.sender}; {reason}"
            yield _about_letter(self._name, NeedKind.HELD_WAKE, letter, letter.date, text)

    def _failed(self) -> Iterator[Need]:
        for failure in failed_letters(self._box):
            if letter := arrivals.envelope_if_sound(self._box, token_of(failure.message_id), (READ,)):
                reason = " ".join(failure.reason.split())
                text = f"{self._name} failed on {letter.token} from {letter.sender}: {reason}"
                yield _about_letter(self._name, NeedKind.FAILED_JOB, letter, letter.date, text)

    def _is_awaited(self, question: Envelope) -> bool:
        """Others may have filled a group question's quorum."""
        return len(question.to) == 1 or not PanelReader(self._office, question).read().is_settled


def _about_letter(name: str, kind: NeedKind, letter: Envelope, since: datetime, text: str) -> Need:
    return Need(f"{kind}:{letter.token}:{name}", kind, name, since, text, message_id=letter.message_id)


def _due(question: Envelope) -> datetime:
    return question.deadline or (question.not_before or question.date) + _OVERDUE_AFTER


def _overdue_from(name: str, question: Envelope) -> Need:
    text = f"{name} has not answered question {question.token} from {question.sender}"
    return _about_letter(name, NeedKind.OVERDUE_QUESTION, question, _due(question), text)


def _overdue_elsewhere(office: Office, askers: Iterable[str]) -> Iterator[Need]:
    """Another office's mailboxes are out of sight, so these questions are found from the asker's side."""
    for asker in askers:
        for question, pending in awaited(office, office.store.box(asker)):
            if _due(question) <= now():
                yield from (_overdue_from(name, question) for name in pending if is_remote(name))


def _dialogs(office: Office, presences: dict[str, Presence]) -> Iterator[Need]:
    for name, presence in presences.items():
        if presence.needs_human and (since := dialog_since(office.store.box(name))):
            text = f"{name} waits for you at a dialog in {presence.adapter}"
            yield Need(f"dialog:{name}:{since.timestamp():.3f}", NeedKind.DIALOG, name, since, text, True)


def _about_task(task: Task, presences: dict[str, Presence]) -> Iterator[Need]:
    owner, changed = task.owner or "", task.history[-1].at

    def need(kind: NeedKind, since: datetime, text: str, decider: str = "") -> Need:
        key = f"{kind}:{task.id}:{task.version}"
        return Need(key, kind, owner or task.opener, since, text, decider == OPERATOR_NAME, task_id=task.id)

    if task.status is TaskStatus.AWAITING_APPROVAL:
        approver = _decider([task.approver, *{task.opener} - {owner}], presences)
        if not (approver == task.reviewer and _is_at_review(presences.get(approver), changed)):
            text = f"{owner} awaits approval of task {task.id} by {approver}"
            yield need(NeedKind.APPROVAL, changed, text, approver)
    elif task.status is TaskStatus.BLOCKED:
        text = f"{owner} is blocked on task {task.id}"
        yield need(NeedKind.BLOCKED_TASK, changed, text, _decider([task.opener], presences))
    elif task.is_ready and task.assignee == OPERATOR_NAME and task.opener not in THE_HUMAN:
        text = f"task {task.id} from {task.opener} is assigned to you"
        yield need(NeedKind.ASSIGNED_TASK, changed, text, OPERATOR_NAME)
    elif task.status is TaskStatus.CLAIMED and (since := _gone_since(presences.get(owner), changed)):
        yield need(NeedKind.OWNER_GONE, since, f"{owner} has gone, and still holds task {task.id}")


def _decider(candidates: Iterable[str], agents: Container[str]) -> str:
    """Return the first that has not been removed. The operator stands in for the last."""
    return next((name for name in candidates if name in agents or name == OPERATOR_NAME), OPERATOR_NAME)


def _is_at_review(reviewer: Presence | None, asked: datetime) -> bool:
    """One agent's review of another is the crew's everyday work, and must not call the human."""
    return bool(reviewer and reviewer.is_live and not reviewer.paused) and now() - asked < _OVERDUE_AFTER


def _abandoned_locks(locks: Iterable[Lock], presences: dict[str, Presence]) -> Iterator[Need]:
    """A task's own locks are covered by the item for the task."""
    for owner, taken in {lock.owner: lock.since for lock in locks if not lock.task}.items():
        if since := _gone_since(presences.get(owner), taken):
            text = f"{owner} has gone, and still holds locks"
            yield Need(f"owner_gone:{owner}", NeedKind.OWNER_GONE, owner, since, text)


def _gone_since(presence: Presence | None, acted: datetime) -> datetime | None:
    if presence is None or presence.is_live or presence.needs_human:
        return None
    seen = presence.last_seen
    if seen and not presence.checks_by_itself and (acted - seen).total_seconds() < SILENT_AFTER_SECONDS:
        return seen
    silent_since = max(seen or acted, acted)
    return silent_since if now() - silent_since > _QUIET_OWNER_GONE_AFTER else None


def _pauses(office: Office) -> Iterator[Need]:
    pauses = read_pauses(office.store.root)
    resumed = sorted(name for name, since in pauses.items() if not since and office.has_agent(name))
    for name, since in pauses.items():
        if since and (name == EVERYONE or office.has_agent(name)):
            whom = f"{name} but {', '.join(resumed)}" if name == EVERYONE and resumed else name
            yield Need(f"paused:{name}", NeedKind.PAUSED, name, since, f"{whom} is paused, and gets no wakes")
