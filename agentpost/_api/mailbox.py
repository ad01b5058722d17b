"""One agent's mail. Reading never consumes; claiming does."""

import builtins
from itertools import islice
from typing import TYPE_CHECKING

from agentpost._core.async_calls import async_twin, in_thread
from agentpost._core.checks import check_choice, check_limit
from agentpost._core.errors import AgentPostError, AlreadyClaimed, InvalidInput, NotFound
from agentpost._core.ids import is_token, token_of
from agentpost._core.letters import Envelope, Letter, Listing, State, Thread
from agentpost._core.times import now
from agentpost._store import arrivals
from agentpost._store.files import reports_storage_failure
from agentpost._store.letter_files import DamagedLetter
from agentpost._store.mail_folder import ANYWHERE, READ, RECEIVED, UNREAD, MailFolder, shelves_of
from agentpost._store.store import Root, locate_store

if TYPE_CHECKING:
    from agentpost._admin.briefs import Brief
    from agentpost._mail.failed_letters import FailedLetter
    from agentpost._mail.search_results import Hits, ThreadSummary

_CURSOR_AT_START = "start"
_CURSOR_AFTER = "after-"


class Mailbox:
    """The mail of a registered agent. Any number of processes and threads may use it at once."""

    @reports_storage_failure
    def __init__(self, name: str, *, root: Root = None) -> None:
        self._store = locate_store(root)
        self.name = self._store.require(name)
        self._box = self._store.box(self.name)

    def __repr__(self) -> str:
        return f"Mailbox({self.name!r}, root={self._store.root!r})"

    def _repr_html_(self) -> str:
        from agentpost._core import notebook_html

        unread = self.list(limit=notebook_html.MOST_ROWS)
        return notebook_html.envelopes(f"Unread for {self.name}", unread, unread.total)

    @reports_storage_failure
    def list(
        self, state: State | str = "unread", *, since: str | None = None, limit: int | None = None
    ) -> Listing:
        """List envelopes in order of arrival. `since` is the `cursor` of an earlier listing.

        A cursor follows arrival, so it does not bring back an older letter whose state has changed.
        """
        shelves = self._shelves(state)
        check_limit(limit)
        after = _cursor_token(since)
        tokens, last = self._tokens_after(after, shelves)
        remaining = iter(tokens)
        sound = (arrivals.envelope_if_sound(self._box, token, shelves) for token in remaining)
        envelopes = tuple(islice(filter(None, sound), limit))
        if cut := sum(1 for _ in remaining):
            last = envelopes[-1].token if envelopes else after
        return Listing(envelopes, cursor_after(last), len(envelopes) + cut)

    @reports_storage_failure
    def count(self, state: State | str = "unread") -> int:
        return len(arrivals.survey(self._box, self._shelves(state)).tokens)

    @reports_storage_failure
    def read(self, message_id: str) -> Letter:
        """Return a letter that this agent received or sent, and change nothing."""
        token = token_of(message_id)
        letter = self._box.letter(token)
        if letter is None:
            self._settle()
            letter = self._box.letter(token)
        if letter and letter.state is State.UNREAD and _has_lapsed(letter):
            self._box.expire(token)
            letter = self._box.letter(token)
        if letter is None:
            raise not_found(self.name, token)
        return letter

    @reports_storage_failure
    def claim(self, message_id: str) -> Letter:
        """Take an unread letter. Of several claims on it, exactly one wins."""
        token = token_of(message_id)
        letter = try_claim(self._box, token)
        if letter is None:
            self._settle()
            letter = try_claim(self._box, token)
        if letter is None:
            raise self._why_unclaimable(token)
        return letter

    @reports_storage_failure
    def claim_next(self) -> Letter | None:
        """Take the oldest unread letter, or return None if there is none."""
        self._settle()
        for token, bookmark in arrivals.oldest_unread(self._box):
            try:
                letter = try_claim(self._box, token)
            except DamagedLetter as damage:
                arrivals.note_damage(self._box, UNREAD, token, damage)
                continue
            if letter:
                arrivals.set_bookmark(self._box, bookmark)
                return letter
        return None

    @reports_storage_failure
    def release(self, message_id: str) -> None:
        """Give a claimed letter back, so that it is unread and is announced, or served, again."""
        from agentpost._store.failures import clear_failed

        token = token_of(message_id)
        self._settle()
        if not self._box.release(token) and not self._box.has(UNREAD, token):
            raise NotFound(f"{self.name} holds no claimed letter {token}. See `agentpost list --state read`.")
        clear_failed(self._box, token)

    @reports_storage_failure
    def failed(self) -> "tuple[FailedLetter, ...]":
        """List the letters that `serve` could not finish, oldest first. `release` has one served again."""
        from agentpost._store.failures import failed_letters

        self._settle()
        return failed_letters(self._box)

    @reports_storage_failure
    def thread(self, message_id: str) -> Thread:
        """Return the turns of a letter's conversation that this agent sent or received, oldest first."""
        from agentpost._mail.threads import thread

        return thread(self._store, [self._box], self.read(message_id))

    @reports_storage_failure
    def threads(self, *, limit: int | None = None) -> "tuple[ThreadSummary, ...]":
        """Summarise this agent's conversations, the most recently active first."""
        from agentpost._mail.threads import summarise

        self._settle()
        return summarise(self._store, self._box, check_limit(limit))

    @reports_storage_failure
    def search(self, query: str, *, limit: int | None = 50) -> "Hits":
        """Search this agent's mail for all the words of `query`, in any inflection, best first."""
        from agentpost._mail.searching import search

        self._settle()
        return search(self._store, [self._box], query, check_limit(limit))

    @reports_storage_failure
    def brief(self) -> "Brief":
        """Say in a few lines what this agent holds and owes."""
        from agentpost._admin.briefing import brief

        self._store.require(self.name)
        return brief(self._store, self._box)

    async def claim_async(self, message_id: str) -> Letter:
        """`claim`, without blocking the event loop. If it is cancelled, the letter stays unread."""
        return await in_thread(lambda: self.claim(message_id), self._unclaim)

    async def claim_next_async(self) -> Letter | None:
        """`claim_next`, without blocking the event loop. If it is cancelled, the letter stays unread."""
        return await in_thread(self.claim_next, self._unclaim)

    release_async = async_twin(release)
    read_async = async_twin(read)
    list_async = async_twin(list)

    def _unclaim(self, letter: Letter | None) -> None:
        if letter:
            self.release(letter.message_id)

    def _settle(self) -> None:
        """Make sure that "no mail" is true: the agent exists, and no letter is left half delivered."""
        self._store.require(self.name)
        self._store.outbox.recover()

    def _shelves(self, state: str) -> tuple[str, ...]:
        chosen = check_choice(State, state, "state")
        self._settle()
        if chosen is State.EXPIRED:
            arrivals.survey(self._box, (UNREAD,))
        return shelves_of(chosen)

    def _tokens_after(
        self, after: str | None, shelves: tuple[str, ...]
    ) -> tuple[builtins.list[str], str | None]:
        """Return the candidates for a listing, and the last arrival that was considered."""
        journal = self._box.log_of(shelves[0])
        if after is None:
            survey = arrivals.survey(self._box, shelves)
            return survey.tokens, next(iter(journal.latest(1, survey.end)), None)
        if arrivals.is_sweep_due(self._box):
            arrivals.survey(self._box, shelves)
        arrived = journal.arrivals_after(after)
        present = [token for token in arrived if self._box.shelf_with(token, shelves)]
        return present, arrived[-1] if arrived else after

    def _why_unclaimable(self, token: str) -> AgentPostError:
        envelope = self._box.envelope(token, RECEIVED)
        if envelope is None:
            return not_found(self.name, token, sent=self._box.shelf_with(token, ANYWHERE) is not None)
        if envelope.state is State.RETRACTED:
            return NotFound(f"{envelope.sender} has retracted {token}. Do not act on it.")
        if envelope.state is not State.READ and _has_lapsed(envelope):
            return NotFound(
                f"{token} has expired. Do not act on it; ask {envelope.sender} if it still matters."
            )
        return AlreadyClaimed(
            f"{token} is claimed already. It can still be read, or released to be claimed again."
        )


def try_claim(box: MailFolder, token: str, shelf: str = READ) -> Letter | None:
    """Return None if the letter is not there to be claimed."""
    letter = box.letter_to_claim(token, shelf)
    if letter and _has_lapsed(letter):
        box.expire(token)
        return None
    return letter if letter and box.claim(token, shelf) else None


def _has_lapsed(envelope: Envelope) -> bool:
    # Most letters have no lifetime, and need not ask the clock.
    return envelope.expires is not None and envelope.has_expired(now())


def not_found(name: str, token: str, *, sent: bool = False) -> NotFound:
    if sent:
        return NotFound(f"{name} sent {token} and did not receive it. Only a recipient can claim it.")
    return NotFound(f"{name} has no letter {token}. Check the id and the agent; see `agentpost list {name}`.")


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
