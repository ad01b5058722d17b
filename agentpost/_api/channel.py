"""Sending, asking and following up, as one agent."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Unpack

import attrs

from agentpost._core.async_calls import async_twin
from agentpost._core.checks import check_choice
from agentpost._core.errors import AlreadyClaimed, NotFound
from agentpost._core.ids import new_token, token_of
from agentpost._core.letters import Envelope, Kind, Notify
from agentpost._core.times import now
from agentpost._directory import addressing
from agentpost._directory.addressing import Address
from agentpost._directory.identification import SenderCheck
from agentpost._directory.identities import Caller
from agentpost._directory.office import office_of
from agentpost._mail import attention, hop_rules
from agentpost._mail.receipts import Receipt
from agentpost._mail.replying import send_reply
from agentpost._mail.sending import (
    MessageOptions,
    QuestionOptions,
    ReplyOptions,
    Sender,
    capped_by_policy,
    check_options,
    check_quorum,
)
from agentpost._store.files import reports_storage_failure
from agentpost._store.mail_folder import UNREAD
from agentpost._store.store import Root, locate_store

if TYPE_CHECKING:
    from agentpost._directory.colleagues import Colleague
    from agentpost._mail.panels import Panel
    from agentpost._mail.traces import Trace
    from agentpost._mail.waiting import Wait


class AgentChannel:
    """Sends as a registered agent. It holds no resource, and any number of threads may share it."""

    @reports_storage_failure
    def __init__(
        self, name: str, *, root: Root = None, token: str | None = None, caller: Caller | None = None
    ) -> None:
        self._store = locate_store(root)
        self._office = office_of(self._store)
        self.name = self._office.require(name)
        self._sender = Sender(self._office, self.name, SenderCheck(self._office, self.name, token, caller))

    def __repr__(self) -> str:
        return f"AgentChannel({self.name!r}, root={self._store.root!r})"

    @reports_storage_failure
    def message(self, address: Address, body: str, **options: Unpack[MessageOptions]) -> Receipt:
        """Send a letter. Once this returns, it survives a power cut.

        `notify` is "immediate", "idle" (the default) or "silent". `cc` gets a copy that never interrupts.
        `attachments` are paths, and `metadata` a few strings. A repeat with the same `key` sends nothing,
        and returns the first letter's receipt. A letter that is still unread when it `expires`, or when
        another `replaces` it, wakes nobody and cannot be claimed.
        """
        check_options(options, MessageOptions.__optional_keys__)
        return self._sender.send(Kind.LETTER, address, body, options)

    @reports_storage_failure
    def question(self, address: Address, body: str, **options: Unpack[QuestionOptions]) -> Receipt:
        """Send a question, by default as "immediate". It takes the options of `message`, and two more.

        A group's answers give one wake, when there are `quorum` of them or at the `deadline`.
        """
        check_options(options, QuestionOptions.__optional_keys__)
        return self._sender.send(Kind.QUESTION, address, body, options)

    @reports_storage_failure
    def reply(
        self,
        message_id: str,
        body: str,
        *,
        to_all: bool = False,
        error: bool = False,
        automatic: bool = False,
        **options: Unpack[ReplyOptions],
    ) -> Receipt:
        """Reply with the original's urgency, and claim it. If the reply is refused, it stays unread.

        A loop that replies to every letter passes `automatic`, so that no other program replies in turn.
        """
        check_options(options, ReplyOptions.__optional_keys__)
        original = self._known(message_id)
        return send_reply(
            self._office,
            self._sender,
            original,
            body,
            options,
            to_all=to_all,
            error=error,
            automatic=automatic,
        )

    @reports_storage_failure
    def panel(self, message_id: str, quorum: int | None = None) -> "Panel":
        """Return the responses to one of this agent's questions so far, and claim none."""
        from agentpost._mail.panel_reader import PanelReader

        self._store.outbox.recover()
        question = self._sender.own(message_id)
        return PanelReader(self._office, question, check_quorum(quorum, len(question.to))).read()

    def wait(self, message_id: str, timeout: float | None = None, quorum: int | None = None) -> "Panel":
        """Wait for a question's quorum, and claim the responses. At the timeout the panel is incomplete.

        It also ends at the question's deadline, when nobody is left to answer, and when the other side
        is itself waiting for this agent, directly or through others (see `Panel.owed`).
        """
        from agentpost._mail.waiting import wait

        return wait(lambda: self._begin_wait(message_id, timeout, quorum))

    async def wait_async(
        self, message_id: str, timeout: float | None = None, quorum: int | None = None
    ) -> "Panel":
        """`wait`, without blocking the event loop. If it is cancelled, the responses stay unread."""
        from agentpost._mail.waiting import wait_async

        return await wait_async(lambda: self._begin_wait(message_id, timeout, quorum))

    def ask(
        self,
        address: Address,
        body: str,
        *,
        timeout: float | None = None,
        on_sent: Callable[[Receipt], object] | None = None,
        **options: Unpack[QuestionOptions],
    ) -> "Panel":
        """`question`, then `wait`. `on_sent` gets the receipt before the wait begins."""
        from agentpost._mail.waiting import wait

        return wait(lambda: self._begin_ask(address, body, timeout, options, on_sent))

    async def ask_async(
        self,
        address: Address,
        body: str,
        *,
        timeout: float | None = None,
        on_sent: Callable[[Receipt], object] | None = None,
        **options: Unpack[QuestionOptions],
    ) -> "Panel":
        """`ask`, without blocking the event loop. `on_sent` runs in a thread."""
        from agentpost._mail.waiting import wait_async

        return await wait_async(lambda: self._begin_ask(address, body, timeout, options, on_sent))

    @reports_storage_failure
    def notify(self, address: Address, message_id: str, mode: Notify | str = "immediate") -> Receipt:
        """Ring again for a letter that this agent sent and that is still unread. No copy is made.

        It also wakes for a letter that was held as chatter, but not for one past the hop limit.
        """
        self._sender.verify("notify")
        letter = attrs.evolve(self._sender.own(message_id), notify=check_choice(Notify, mode, "notify mode"))
        letter = hop_rules.on_purpose(letter)
        names = self.resolve(address)
        if strangers := [name for name in names if name not in letter.recipients]:
            raise NotFound(
                f"{letter.token} did not go to {', '.join(strangers)}. Send them a letter instead."
            )
        unread = [name for name in names if self._is_unread(name, letter.token)]
        if not unread or letter.has_expired(now()):
            raise AlreadyClaimed(f"{letter.token} is no longer unread. See `agentpost trace {letter.token}`.")
        if letter.notify is Notify.IMMEDIATE:
            letter = attrs.evolve(letter, capped=capped_by_policy(self._office, self.name, unread))
        receipt = self._sender.receipt(letter, unread)
        for name in unread:
            mode = attention.applied(letter, name, self._store.settings())
            # A spool serves a whole office, so the relay must be told whom to ring there.
            whom = f" {name.partition('@')[0]}" if "@" in name else ""
            self._store.box(name).ring_again(letter.token, f"{mode}{whom}")
        return receipt

    @reports_storage_failure
    def trace(self, message_id: str) -> "Trace":
        """Say what became of a letter that this agent sent or received, and why nothing more has."""
        from agentpost._mail.tracing import trace

        return trace(self._office, self._known(message_id))

    @reports_storage_failure
    def retract(self, message_id: str) -> "Trace":
        """Take a letter back. Where it is unread it wakes nobody; whoever has claimed it is told."""
        from agentpost._mail.retracting import retract

        self._sender.verify("retract")
        retract(self._office, self._sender, self._sender.own(message_id))
        return self.trace(message_id)

    @reports_storage_failure
    def resolve(self, address: Address) -> tuple[str, ...]:
        """Return the names that a letter from this agent to `address` would reach."""
        self._store.settings()
        return addressing.resolve(address, self._office, self.name)

    @reports_storage_failure
    def identities(self) -> "tuple[Colleague, ...]":
        """List every agent that can be addressed, with its presence."""
        from agentpost._directory.finding import find

        return find(self._office, "", {}, include_offline=True)

    message_async = async_twin(message)
    question_async = async_twin(question)
    reply_async = async_twin(reply)
    panel_async = async_twin(panel)
    retract_async = async_twin(retract)

    def _is_unread(self, name: str, token: str) -> bool:
        if "@" not in name:
            return self._store.box(name).has(UNREAD, token)

        from agentpost._mail.remote_copies import reported_shelf

        return reported_shelf(self._office, name, token) == UNREAD

    def _known(self, message_id: str) -> Envelope:
        token = token_of(message_id)
        box = self._store.box(self.name)
        envelope = box.envelope(token)
        if envelope is None:
            self._store.outbox.recover()
            envelope = box.envelope(token) or self._store.sent(self.name, token)
        if envelope is None:
            from agentpost._api.mailbox import not_found

            raise not_found(self.name, token)
        return envelope

    @reports_storage_failure
    def _begin_wait(self, message_id: str, timeout: float | None, quorum: int | None) -> "Wait":
        from agentpost._mail.waiting import Wait

        question = self._sender.own(message_id)
        check_quorum(quorum, len(question.to))
        return Wait(self._office, self.name, question.token, timeout).follow(question, quorum)

    def _begin_ask(
        self,
        address: Address,
        body: str,
        timeout: float | None,
        options: QuestionOptions,
        on_sent: Callable[[Receipt], object] | None,
    ) -> "Wait":
        from agentpost._mail.waiting import Wait, after_sending, was_sent

        check_options(options, QuestionOptions.__optional_keys__)
        token = new_token()
        waiting = Wait(self._office, self.name, token, timeout)  # Armed before any answer.
        try:
            receipt = reports_storage_failure(self._sender.send)(
                Kind.QUESTION, address, body, options, token=token
            )
            with after_sending(receipt.message_id):
                waiting.follow(self._sender.own(receipt.message_id), None)
            try:
                if on_sent:
                    on_sent(receipt)
            except Exception as error:  # It is the caller's own, and reaches the caller as it is.
                error.add_note(was_sent(receipt.message_id))
                raise
        except BaseException:
            waiting.abandon()
            raise
        return waiting
