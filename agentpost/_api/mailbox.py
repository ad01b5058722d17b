"""One agent's mail. Reading never consumes; claiming does."""

import builtins
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from agentpost._api.back_ends import use_hub
from agentpost._core.checks import check_choice, check_limit, check_name
from agentpost._core.errors import AgentPostError, AlreadyClaimed, InvalidInput, NotFound
from agentpost._core.ids import is_token, token_of
from agentpost._core.letters import Letter, Listing, State, StateChoice, Thread, listing_table
from agentpost._core.names import OPERATOR_NAME
from agentpost._core.operations import Access, Pending, async_twin, operation, waiting_operation
from agentpost._core.times import When, end_of_delay, now, seconds_until, timestamp
from agentpost._directory.office import office_at
from agentpost._mail.claim_keys import Claimer
from agentpost._mail.lookup import has_lapsed, not_due, not_found
from agentpost._store import arrivals
from agentpost._store.delays import deliver_due
from agentpost._store.files import reports_storage_failure
from agentpost._store.lease import read_heartbeat, record_visit
from agentpost._store.letter_files import DamagedLetter
from agentpost._store.mail_folder import ANYWHERE, RECEIVED, UNREAD, shelves_of
from agentpost._store.store import Root
from agentpost._store.unread_mail import UnreadMail

if TYPE_CHECKING:
    from agentpost._admin.briefs import Brief
    from agentpost._mail.failed_letters import FailedLetter
    from agentpost._mail.search_results import Hits, ThreadSummary

_CURSOR_AT_START = "start"
_CURSOR_AFTER = "after-"
_FEW_ARRIVALS, _MANY_ARRIVALS = 64, 5000
"""Few letters after a cursor are looked up one by one. For many, a listing of the folder is quicker."""


class Mailbox:
    """The mail of a registered agent. Any number of processes and threads may use it at once.

    `token` is needed only where `root` is a hub.
    """

    @reports_storage_failure
    def __init__(self, name: str, *, root: Root = None, token: str | None = None) -> None:
        if use_hub(self, root, token, name=name):
            return
        self._office = office_at(root)
        self._store = self._office.store
        self.name = self._store.require(name)
        self._box = self._store.box(self.name)

    def __repr__(self) -> str:
        return f"Mailbox({self.name!r}, root={self._office.root!r})"

    def _repr_html_(self) -> str:
        from agentpost._core import notebook_html

        unread = self.list(limit=notebook_html.MOST_ROWS)
        return listing_table(f"Unread for {self.name}", unread)

    @operation(Access.AGENT, "list_mail: GET /inbox")
    def list(
        self, state: StateChoice = "unread", *, since: str | None = None, limit: int | None = None
    ) -> Listing:
        """List envelopes in order of arrival. `since` is the `cursor` of an earlier listing.

        A cursor follows arrival, so it does not bring back an older letter whose state has changed.
        """
        shelves = self._shelves(state)
        limit = check_limit(limit)
        after = _cursor_token(since)
        if shelves == (UNREAD,) and limit and (page := self._unread_page(after, limit)) is not None:
            return page
        tokens, last = self._tokens_after(after, shelves)
        remaining = iter(tokens)
        sound = (arrivals.envelope_if_sound(self._box, token, shelves) for token in remaining)
        envelopes = tuple(islice(filter(None, sound), limit))
        if cut := sum(1 for _ in remaining):
            last = envelopes[-1].token if envelopes else after
        return Listing(envelopes, cursor_after(last), len(envelopes) + cut)

    @operation(Access.AGENT, "count_unread: GET /inbox/count")
    def count(self, state: StateChoice = "unread") -> int:
        """Count the letters in a state, without opening them."""
        shelves = self._shelves(state)
        if shelves == (UNREAD,):
            return UnreadMail(self._box).count
        return len(arrivals.survey(self._box, shelves).tokens)

    @operation(Access.AGENT, "peek_letter: GET /letters/{message_id}")
    def read(self, message_id: str) -> Letter:
        """Return a letter that this agent received or sent, and change nothing."""
        token = token_of(message_id)
        letter = self._box.letter(token)
        if letter is None or letter.state is State.DELAYED:
            self._settle()
            letter = self._box.letter(token)
        if letter and letter.state is State.UNREAD and has_lapsed(letter):
            self._box.expire(token)
            letter = self._box.letter(token)
        if letter is None:
            raise not_found(self.name, token)
        return letter

    @operation(Access.AGENT, "claim_letter: POST /letters/{message_id}/claim?key", changes=True)
    def claim(self, message_id: str, *, key: str | None = None) -> Letter:
        """Take an unread letter. Of several claims on it, exactly one wins.

        A repeat with the same `key` returns the letter again, so a lost response loses no claim.
        """
        token = token_of(message_id)
        with Claimer(self._store, self._box, key) as claimer:
            letter = claimer.earlier_letter() or claimer.try_claim(token)
            if letter is None:
                self._settle()
                letter = claimer.try_claim(token)
        if letter is None:
            raise self._why_unclaimable(token)
        return letter

    @operation(Access.AGENT, "claim_next: POST /inbox/claim?key", changes=True)
    def claim_next(self, *, key: str | None = None) -> Letter | None:
        """Take the oldest unread letter, or return None if there is none. `key` is as for `claim`."""
        self._settle()
        with Claimer(self._store, self._box, key) as claimer:
            return claimer.earlier_letter() or self._claim_oldest(claimer)

    def _claim_oldest(self, claimer: Claimer) -> Letter | None:
        for token, bookmark in arrivals.oldest_unread(self._box):
            try:
                letter = claimer.try_claim(token)
            except DamagedLetter as damage:
                arrivals.note_damage(self._box, UNREAD, token, damage)
                continue
            if letter:
                arrivals.set_bookmark(self._box, bookmark)
                return letter
        return None

    @operation(Access.AGENT, "release_letter: POST /letters/{message_id}/release", changes=True)
    def release(self, message_id: str, *, delay: When | None = None) -> None:
        """Give a claimed letter back, so that it is unread and is announced, or served, again.

        With a `delay`, which an unread letter takes too, that happens only then. The error that a
        failed letter's sender got is withdrawn, so its question is open again.
        """
        from agentpost._mail.releasing import release

        token, due = token_of(message_id), end_of_delay(delay, now())
        self._settle()
        release(self._office, self._box, token, due)

    @operation(Access.AGENT, "list_failed: GET /inbox/failed")
    def failed(self) -> "tuple[FailedLetter, ...]":
        """List the letters that `serve` could not finish, oldest first. `release` has one served again."""
        from agentpost._mail.failure_marks import failed_letters

        self._settle()
        return failed_letters(self._box)

    @operation(Access.AGENT, "dismiss_letter: POST /letters/{message_id}/dismiss", changes=True)
    def dismiss(self, message_id: str) -> None:
        """Give up on a failed letter. It stays read, is not served again, and no longer counts as failed."""
        from agentpost._mail.failure_marks import dismiss

        token = token_of(message_id)
        self._settle()
        dismiss(self._box, token)

    @operation(Access.AGENT, "read_thread: GET /letters/{message_id}/thread")
    def thread(self, message_id: str) -> Thread:
        """Return the letters of a conversation that this agent sent or received, oldest first."""
        from agentpost._mail.threads import thread

        return thread(self._store, [self._box], self.read(message_id))

    @operation(Access.AGENT, "list_threads: GET /threads")
    def threads(self, *, limit: int | None = None) -> "tuple[ThreadSummary, ...]":
        """Summarise this agent's conversations, the most recently active first."""
        from agentpost._mail.threads import summarise

        self._settle()
        return summarise(self._store, self._box, check_limit(limit))

    @operation(Access.AGENT, "search_mail: GET /search")
    def search(self, query: str, *, limit: int | None = 50) -> "Hits":
        """Search this agent's mail for all the words of `query`, in any inflection, best first."""
        from agentpost._mail.searching import search

        self._settle()
        return search(self._store, [self._box], query, check_limit(limit))

    @operation(Access.AGENT, "get_brief: GET /brief")
    def brief(self) -> "Brief":
        """Say in a few lines what this agent holds and owes."""
        from agentpost._admin.briefing import brief

        self._store.require(self.name)
        return brief(self._store, self._box)

    @operation(Access.LOCAL, on_client=lambda hub, mailbox, given: mailbox.name == OPERATOR_NAME)
    def is_humans(self) -> bool:
        """Say whether this is `operator`, or a mailbox that is reserved for the human."""
        return self._store.registry.is_humans(self.name)

    @operation(Access.AGENT)
    def _visit(self, adapter: str) -> None:
        """Unless a consumer can wake this agent, have senders expect its next check."""
        with suppress(OSError):  # An office that is read-only can still be read.
            beat = read_heartbeat(self._box)
            # A visit must not end the turn that a host's hooks show, or its hop count would be lost.
            if not (beat and beat.is_in_hooked_turn(timestamp())):
                record_visit(self._box, check_name(adapter, "adapter name"))

    @waiting_operation(Access.AGENT)
    def _wait_for_mail(self, since: str | None, limit: int, timeout: When) -> "Pending[Listing]":
        from agentpost._mail.mail_wait import MailWait

        page = partial(self.list, since=since, limit=limit)
        return MailWait(self._store, self.name, self.list, page, seconds_until(timeout))

    def _unclaim(self, letter: Letter | None) -> None:
        if letter:
            self.release(letter.message_id)

    def _settle(self) -> None:
        """Make sure that "no mail" is true: the agent exists, and no letter is half delivered or overdue."""
        self._store.require(self.name)
        self._store.outbox.recover()
        deliver_due(self._box)

    def _shelves(self, state: str) -> tuple[str, ...]:
        chosen = check_choice(State, state, "state")
        self._settle()
        if chosen is State.EXPIRED:
            arrivals.survey(self._box, (UNREAD,))
        return shelves_of(chosen)

    def _unread_page(self, after: str | None, limit: int) -> Listing | None:
        """Return None if the letters that follow the cursor must be looked for one by one."""
        arrival_log = self._box.received_log
        if after and after in arrival_log.latest(_FEW_ARRIVALS, arrival_log.size()):
            return None
        unread = UnreadMail(self._box)
        if (page := unread.page(after, limit)) is None:
            return None
        tokens, total = page
        envelopes = tuple(
            filter(None, (arrivals.envelope_if_sound(self._box, it, (UNREAD,)) for it in tokens))
        )
        if len(envelopes) < min(limit, total):
            return None
        last = tokens[-1] if total > limit else next(iter(arrival_log.latest(1, unread.end)), after)
        return Listing(envelopes, cursor_after(last), total)

    def _tokens_after(
        self, after: str | None, shelves: tuple[str, ...]
    ) -> tuple[builtins.list[str], str | None]:
        """Return the candidates for a listing, and the last arrival that was considered."""
        arrival_log = self._box.log_of(shelves[0])
        if after is None:
            survey = arrivals.survey(self._box, shelves)
            return survey.tokens, next(iter(arrival_log.latest(1, survey.end)), None)
        if arrivals.is_sweep_due(self._box):
            arrivals.survey(self._box, shelves)
        arrived = arrival_log.arrivals_after(after)
        listed = self._box.tokens(*shelves) if len(arrived) > _MANY_ARRIVALS else ()
        present = [token for token in arrived if token in listed or self._box.shelf_with(token, shelves)]
        return present, arrived[-1] if arrived else after

    def _why_unclaimable(self, token: str) -> AgentPostError:
        envelope = self._box.envelope(token, RECEIVED)
        if envelope is None:
            return not_found(self.name, token, sent=self._box.shelf_with(token, ANYWHERE) is not None)
        if envelope.state is State.DELAYED:
            return not_due(self._box, token)
        if envelope.state is State.RETRACTED:
            return NotFound(f"{envelope.sender} has retracted {token}. Do not act on it.")
        if envelope.state is not State.READ and has_lapsed(envelope):
            return NotFound(
                f"{token} has expired. Do not act on it; ask {envelope.sender} if it still matters."
            )
        return AlreadyClaimed(
            f"{token} is claimed already. It can still be read, or released to be claimed again."
        )

    list_async = async_twin(list)
    count_async = async_twin(count)
    read_async = async_twin(read)
    claim_async = async_twin(claim, undo=_unclaim)
    claim_next_async = async_twin(claim_next, undo=_unclaim)
    release_async = async_twin(release)
    failed_async = async_twin(failed)
    dismiss_async = async_twin(dismiss)
    thread_async = async_twin(thread)
    threads_async = async_twin(threads)
    search_async = async_twin(search)
    _wait_for_mail_async = async_twin(_wait_for_mail)
    is_humans_async = async_twin(is_humans)
    brief_async = async_twin(brief)


def cursor_after(token: str | None) -> str:
    return f"{_CURSOR_AFTER}{token}" if token else _CURSOR_AT_START


def _cursor_token(cursor: str | None) -> str | None:
    if cursor in (None, "", _CURSOR_AT_START):
        return None
    if isinstance(cursor, str) and cursor.startswith(_CURSOR_AFTER):
        token = cursor.removeprefix(_CURSOR_AFTER)
        if is_token(token):
            return token
    raise InvalidInput(
        f"{cursor!r:.80} is not a cursor. Pass the `cursor` of an earlier listing, or 'start'."
    )
