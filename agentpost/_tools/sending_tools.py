"""The tools that send mail, and wait for what comes back."""

from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from agentpost._api.channel import AgentChannel
from agentpost._core.checks import check_choice
from agentpost._core.errors import InvalidInput
from agentpost._core.letter_data import parse_data
from agentpost._core.letters import Kind
from agentpost._core.times import When, seconds_until
from agentpost._mail.drafts import MessageOptions, QuestionOptions, ReplyOptions
from agentpost._mail.panels import Panel
from agentpost._mail.receipts import Receipt
from agentpost._tools import views
from agentpost._tools.acting_agent import ActingAgent
from agentpost._tools.declaring import Effect, LastStep, Result, tool

# Hosts give up on a tool call after a minute.
LONGEST_WAIT_SECONDS = 50

Attention = Literal["immediate", "idle", "silent"]
if TYPE_CHECKING:
    Timeout = When
else:  # Frameworks make a tool's schema from its annotations, so these name only what JSON has.
    Timeout = float | str


class SendingTools(ActingAgent):
    @tool(Effect.CHANGES)
    def send_message(
        self,
        to: str | list[str],
        body: str = "",
        subject: str | None = None,
        kind: Literal["letter", "question"] = "letter",
        wait: Timeout = 0,
        quorum: int | None = None,
        notify: Attention | None = None,
        cc: list[str] | None = None,
        attachments: list[str] | None = None,
        key: str | None = None,
        expires: str | None = None,
        replaces: str | None = None,
        deadline: str | None = None,
        delay: str | None = None,
        data: str | None = None,
    ) -> Result | LastStep[Any]:
        """Send to a name, role or group. `wait` (seconds, up to 50) asks a question and returns the answers.
        Ask `operator`, the human, what only a human can decide.
        `quorum`: how many answers suffice. `notify`: immediate interrupts, idle waits for their turn to
        end, silent wakes nobody. `attachments` copies files. A repeat with the same `key` sends nothing.
        `delay`, `expires`, `deadline` (for answers): such as 2h. `replaces`: id of your unread letter.
        `data`: JSON.
        """
        channel, timeout = self._channel(), _bounded(wait)
        shared = _shared_options(notify, cc, attachments, key, data)
        options = MessageOptions(
            **shared, subject=subject, expires=expires or None, replaces=replaces or None, delay=delay or None
        )
        asking = QuestionOptions(**options, quorum=quorum or None, deadline=deadline or None)
        chosen = check_choice(Kind, kind, "kind")
        if chosen not in (Kind.LETTER, Kind.QUESTION):
            raise InvalidInput(f"A letter of kind {chosen} cannot be sent this way. Use letter or question.")
        if chosen is Kind.LETTER and not (timeout or quorum or deadline):
            return views.receipt(channel.message(to, body, **options))
        if not timeout:
            return views.receipt(channel.question(to, body, **asking))
        return _ask(channel, to, body, timeout, asking)

    @tool(Effect.CHANGES)
    def reply_message(
        self,
        message_id: str,
        body: str = "",
        notify: Attention | None = None,
        to_all: bool = False,
        error: bool = False,
        cc: list[str] | None = None,
        attachments: list[str] | None = None,
        key: str | None = None,
        data: str | None = None,
        progress: bool = False,
    ) -> Result:
        """Reply to a letter, and claim it. `error` says that you cannot do what it asks. `data`: JSON.
        `progress`: an interim note, not the answer.
        """
        options = _shared_options(notify, cc, attachments, key, data)
        return views.receipt(
            self._channel().reply(message_id, body, to_all=to_all, error=error, progress=progress, **options)
        )

    @tool(Effect.CHANGES)
    def request_review(
        self, to: str, body: str = "", commit: str = "HEAD", base: str | None = None
    ) -> Result:
        """Ask for a review of your Git commits."""
        return views.receipt(self._channel().review(to, body, commit or "HEAD", base or None))

    @tool(Effect.CHANGES)
    def wait_for_mail(
        self, timeout: Timeout = 30, question_id: str | None = None, since: str | None = None
    ) -> LastStep[Any]:
        """Wait up to 50 seconds for unread mail after the cursor `since`, and list it. With `question_id`,
        wait for that question's answers instead, and claim them.
        """
        timeout = _bounded(timeout)
        if question_id:
            channel = self._channel()
            return LastStep(
                partial(channel.wait, question_id, timeout),
                partial(channel.wait_async, question_id, timeout),
                views.panel,
            )
        mailbox, page = self._mailbox(), (since, views.PAGE_ROWS, timeout)
        return LastStep(
            partial(mailbox._wait_for_mail, *page),
            partial(mailbox._wait_for_mail_async, *page),
            views.listing,
        )


def _shared_options(
    notify: Attention | None,
    cc: list[str] | None,
    attachments: list[str] | None,
    key: str | None,
    data: object,
) -> ReplyOptions:
    """An empty value counts as none, because models fill in what they could leave out."""
    if isinstance(data, str):  # The tools declare text, because strict schemas allow no free-form object.
        data = parse_data(data) if data.strip() else None
    return ReplyOptions(notify=notify, cc=cc or None, attachments=attachments, key=key or None, data=data)


def _ask(
    channel: AgentChannel, to: str | list[str], body: str, timeout: float, options: QuestionOptions
) -> LastStep[Panel]:
    receipts: list[Receipt] = []

    def show(panel: Panel) -> Result:
        # The receipt says why an answer may be missing.
        return views.panel(panel) | ({} if panel.complete else views.receipt(receipts[0]))

    return LastStep(
        lambda: channel.ask(to, body, timeout=timeout, on_sent=receipts.append, **options),
        lambda: channel.ask_async(to, body, timeout=timeout, on_sent=receipts.append, **options),
        show,
    )


def _bounded(timeout: When) -> float:
    return min(seconds_until(timeout, "time to wait"), LONGEST_WAIT_SECONDS)
