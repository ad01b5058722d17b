"""Put together what an agent holds and owes."""

from collections.abc import Callable, Set
from contextlib import suppress
from functools import cache
from itertools import count, filterfalse
from typing import NamedTuple

from agentpost._admin.briefs import Brief, OpenQuestion
from agentpost._core.ids import token_of
from agentpost._core.letters import Envelope, Kind, State
from agentpost._core.names import is_remote
from agentpost._core.times import now
from agentpost._directory.office import Office, office_of
from agentpost._mail.failure_marks import failed_letters
from agentpost._store import arrivals, open_turn
from agentpost._store.delays import deliver_due
from agentpost._store.letter_files import DamagedLetter
from agentpost._store.mail_folder import CLAIMED, DELAYED, READ, SENT, SERVING, UNREAD, MailFolder
from agentpost._store.open_questions import ClaimedQuestions, OpenQuestions
from agentpost._store.store import Store
from agentpost._store.unread_mail import UnreadMail

_ANSWERABLE = (UNREAD, SERVING, READ, DELAYED)
_MANY_QUESTIONS = 200
"""After so many, one listing of the mailbox may cost less than opening the replies to the rest."""
_Watchlist = OpenQuestions | ClaimedQuestions


class _Status(NamedTuple):
    is_open: bool
    is_final: bool
    """Whether it stays closed until `MailFolder.reopen` says otherwise, so that it need not be watched."""


_OPEN, _FINAL = _Status(is_open=True, is_final=False), _Status(is_open=False, is_final=True)


def brief(store: Store, box: MailFolder, listed: Set[str] | None = None) -> Brief:
    """`listed` spares a caller that has just listed the unread letters a second listing."""
    office = office_of(store)
    if listed is None:
        store.outbox.recover()
        deliver_due(box)
    unread = UnreadMail(box, listed)
    return Brief(
        box.name,
        unread.count,
        tuple(OpenQuestion(each.message_id, (each.sender,)) for each in _owed(office, box, unread)),
        tuple(OpenQuestion(question.message_id, pending) for question, pending in awaited(office, box)),
        failed=tuple(each.message_id for each in failed_letters(box)),
        unfinished=tuple(each for each in open_turn.claimed_in(box) if not _answers_a_batch(box, each)),
        **_board_work(store, box.name),
    )


def _answers_a_batch(box: MailFolder, token: str) -> bool:
    """Only a program has batches, so it has claimed their results, and no model."""
    reply = arrivals.envelope_if_sound(box, token, CLAIMED)
    if not (reply and reply.in_reply_to):
        return False
    from agentpost._mail.job_results import is_batch_job  # Most briefs have no claimed reply.

    with suppress(DamagedLetter):
        question = box.letter(token_of(reply.in_reply_to), (SENT,))
        return question is not None and is_batch_job(question)
    return False


def _board_work(store: Store, name: str) -> dict[str, tuple[str, ...]]:
    if not store.has_board():
        return {}
    from agentpost._tasks.agent_work import work_of  # An office without a board does not pay for this.

    return work_of(store.root, name)


def awaited(
    office: Office, box: MailFolder, limit: int | None = None
) -> list[tuple[Envelope, tuple[str, ...]]]:
    """Return an agent's questions that still lack their quorum, each with who is pending."""
    pending: dict[str, tuple[str, ...]] = {}
    looked_at, lasting = count(), cache(lambda: arrivals.lasting(box))

    def status(question: Envelope) -> _Status:
        from agentpost._mail.panel_reader import PanelReader  # Most briefs have no question to look at.

        if question.deadline is not None and question.deadline <= now():
            return _FINAL
        if next(looked_at) >= _MANY_QUESTIONS and _has_its_only_response(office, question, lasting()):
            return _FINAL
        reader = PanelReader(office, question)
        panel = reader.read()
        pending[question.token] = panel.pending
        return _Status(not panel.is_settled, reader.is_final(panel))

    questions = _open_questions(box, (SENT,), OpenQuestions(box, (SENT,)), status, limit)
    return [(question, pending[question.token]) for question in questions]


def _has_its_only_response(office: Office, question: Envelope, lasting: Set[str]) -> bool:
    """Say, without opening a reply, that the one agent asked has responded for good. False proves nothing."""
    if len(question.to) != 1 or question.to[0] == question.sender:
        return False
    replies = office.store.threads.replies(question)
    return any(each.sender == question.to[0] and each.token in lasting for each in replies)


def _owed(office: Office, box: MailFolder, unread: UnreadMail) -> list[Envelope]:
    """Return the questions that an agent has claimed and not answered."""
    questions = _unanswered(office, box, ClaimedQuestions(box, _ANSWERABLE, unread))
    return [each for each in questions if each.state is State.READ]


def unanswered(office: Office, box: MailFolder, not_yet: Set[str] = frozenset()) -> list[Envelope]:
    """Return the questions that an agent was asked and has not answered, but for the tokens in `not_yet`."""
    return _unanswered(office, box, OpenQuestions(box, _ANSWERABLE), not_yet)


def _unanswered(
    office: Office, box: MailFolder, watchlist: _Watchlist, not_yet: Set[str] = frozenset()
) -> list[Envelope]:
    def status(question: Envelope) -> _Status:
        if box.name not in question.to or box.is_withdrawn(question.token):
            return _FINAL
        if not any(entry.sender == box.name for entry in office.store.threads.replies(question)):
            return _OPEN  # This spares a session's start the imports below.

        from agentpost._mail.answer_rules import may_lapse
        from agentpost._mail.responses import Responses

        standing = Responses(office.store, question).standing({box.name})
        return _Status(False, not may_lapse(standing.values())) if standing else _OPEN

    questions = _open_questions(box, _ANSWERABLE, watchlist, status, not_yet=not_yet)
    # No reply can go to an asker that was removed.
    return [each for each in questions if not _is_removed(office, each)]


def _is_removed(office: Office, question: Envelope) -> bool:
    name = question.sender
    return not is_remote(name) and (
        not office.has_agent(name) or office.store.was_deleted_with(name, question)
    )


def _open_questions(
    box: MailFolder,
    shelves: tuple[str, ...],
    watchlist: _Watchlist,
    status: Callable[[Envelope], _Status],
    limit: int | None = None,
    not_yet: Set[str] = frozenset(),
) -> list[Envelope]:
    """Look at the questions that were open last time, and at those that came or were reopened since."""
    candidates = watchlist.candidates()
    closed: set[str] = set()
    questions: list[Envelope] = []
    for token in filterfalse(not_yet.__contains__, candidates):
        if len(questions) == limit:
            break
        question = arrivals.envelope_if_sound(box, token, shelves)
        found = status(question) if question and question.kind is Kind.QUESTION else _FINAL
        if question and found.is_open:
            questions.append(question)
        elif found.is_final:
            closed.add(token)
    watchlist.keep([token for token in candidates if token not in closed])
    return questions
