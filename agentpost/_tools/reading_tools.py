"""The tools that read mail, in tiers: a count, then envelopes, then one body at a time."""

from functools import partial
from typing import Any, Literal

from agentpost._api.channel import AgentChannel
from agentpost._api.mailbox import Mailbox, cursor_after
from agentpost._core.checks import check_choice, check_count
from agentpost._core.letters import Envelope, Letter, State
from agentpost._mail.threads import summary_of
from agentpost._tools import views
from agentpost._tools.acting_agent import ActingAgent
from agentpost._tools.declaring import Effect, LastStep, Result, tool

_THREAD_LETTER_CHARACTERS = 2000


class ReadingTools(ActingAgent):
    @tool(Effect.READS)
    def unread_count(self) -> Result:
        """Count your unread mail."""
        return {"unread": self._mailbox().count()}

    @tool(Effect.READS)
    def check_inbox(
        self,
        since: str | None = None,
        limit: int = views.PAGE_ROWS,
        state: Literal["unread", "read", "sent"] = "unread",
        threads: bool = False,
    ) -> Result:
        """List envelopes, oldest first, or summarise `threads`. Pass the `cursor` back as `since` for the
        next page or for new mail.
        """
        mailbox, limit = self._mailbox(), views.row_limit(limit)
        if threads:
            return _thread_page(mailbox, state, since, limit)
        return views.listing(mailbox.list(state, since=since, limit=limit))

    @tool(Effect.READS)
    def peek_message(self, message_id: str, offset: int = 0) -> Result:
        """Read a letter and change nothing. For more of it, pass `next_offset` as `offset`."""
        return views.foreign(views.letter(self._mailbox(visiting=False).read(message_id), offset))

    @tool(Effect.CHANGES)
    def claim_message(self, message_id: str | None = None) -> LastStep[Any]:
        """Take a letter, by default the oldest unread, to read and work on."""
        mailbox = self._mailbox()
        if self._caller and self._caller.stands_by:
            self._directory().check_caller(mailbox.name)
        show = partial(_claimed, self._client(mailbox.name).channel)
        if not message_id:
            return LastStep(mailbox.claim_next, mailbox.claim_next_async, show)
        return LastStep(partial(mailbox.claim, message_id), partial(mailbox.claim_async, message_id), show)

    @tool(Effect.READS)
    def read_thread(self, message_id: str, offset: int = 0) -> Result:
        """Read a letter's conversation, oldest first."""
        letters = self._mailbox(visiting=False).thread(message_id)
        shown, room = [], views.PAGE_CHARACTERS
        for letter in letters[check_count(offset, "offset") :][: views.PAGE_ROWS]:
            shown.append(views.letter(letter, room=_THREAD_LETTER_CHARACTERS))
            if (room := room - len(str(shown[-1]))) <= 0:
                break
        return views.foreign(views.rows("messages", shown, len(letters), offset))

    @tool(Effect.READS)
    def search_mail(self, query: str, limit: int = 10) -> Result:
        """Find your letters that hold all these words, best first."""
        hits = self._mailbox(visiting=False).search(query, limit=views.row_limit(limit))
        shown = [{**views.envelope(hit.envelope), "snippet": hit.snippet[:500]} for hit in hits]
        return views.foreign({"messages": shown, "total": hits.total})


def _claimed(channel: AgentChannel, letter: Letter | None) -> Result:
    channel._work_on(letter)
    return views.foreign(views.letter(letter)) if letter else {"unread": 0}


def _thread_page(mailbox: Mailbox, state: str, since: str | None, limit: int) -> Result:
    """The page ends before the first letter of one thread too many, so that the cursor skips nothing."""
    listing = mailbox.list(check_choice(State, state, "state"), since=since)
    total = len({envelope.thread_id for envelope in listing})
    threads: dict[str, list[Envelope]] = {}
    cursor = listing.cursor
    for position, envelope in enumerate(listing):
        if len(threads) == limit and envelope.thread_id not in threads:
            cursor = cursor_after(listing[position - 1].token)
            break
        threads.setdefault(envelope.thread_id, []).append(envelope)
    shown = [
        {
            "message_id": letters[-1].message_id,
            **views.fields(summary_of(letters), "subject participants letters last_activity"),
        }
        for letters in threads.values()
    ]
    return views.foreign({"threads": shown, "total": total, "cursor": cursor})
