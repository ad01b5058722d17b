"""Sending, asking and following up, as one agent."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from agentpost._api.back_ends import use_hub
from agentpost._core.checks import check_choice, check_plain_function
from agentpost._core.ids import new_token
from agentpost._core.letters import Envelope, Kind, Notify, NotifyChoice
from agentpost._core.operations import Access, Pending, async_twin, operation, operation_of, waiting_operation
from agentpost._core.times import When
from agentpost._directory import addressing
from agentpost._directory.addressing import Address
from agentpost._directory.identification import SenderCheck
from agentpost._directory.identities import Caller
from agentpost._directory.office import Office, office_at
from agentpost._mail.drafts import Attachments, Draft
from agentpost._mail.receipts import Receipt
from agentpost._mail.sending import Sender, check_quorum
from agentpost._store.files import reports_storage_failure
from agentpost._store.store import Root, Store

if TYPE_CHECKING:
    from agentpost._directory.colleagues import Colleague
    from agentpost._mail.batch_results import Batch
    from agentpost._mail.letter_traces import Trace
    from agentpost._mail.panels import Panel


def _abandon_batch(channel: "AgentChannel", batch: "Batch") -> None:
    from agentpost._mail.batch_results import abandon_batch

    abandon_batch(batch)


def _start_hub_batch(hub: Any, channel: "AgentChannel", given: dict[str, Any]) -> "Batch":
    from agentpost._remote.batches import HubBatch, plain_jobs

    given = {**given, "jobs": plain_jobs(hub, given["jobs"])}
    request = hub.request(operation_of(AgentChannel.ask_many), channel.name, given)
    return HubBatch(hub, request, given.get("key"))


class AgentChannel:
    """Sends as a registered agent. It holds no resource, and any number of threads may share it."""

    @reports_storage_failure
    def __init__(
        self, name: str, *, root: Root = None, token: str | None = None, caller: Caller | None = None
    ) -> None:
        if use_hub(self, root, token, caller, name=name):
            return
        self._office = office_at(root)
        self.name = self._office.require(name)
        self._sender = Sender(self._office, self.name, SenderCheck(self._office, self.name, token, caller))
        self._caller = caller

    def __repr__(self) -> str:
        return f"AgentChannel({self.name!r}, root={self._office.root!r})"

    @operation(Access.AGENT, "send: POST /outbox", changes=True)
    def message(
        self,
        address: Address,
        body: str = "",
        *,
        data: Any = None,
        notify: NotifyChoice | None = None,
        cc: Address | None = None,
        attachments: Attachments | None = None,
        metadata: Mapping[str, str] | None = None,
        key: str | None = None,
        subject: str | None = None,
        expires: When | None = None,
        replaces: str | None = None,
        delay: When | None = None,
    ) -> Receipt:
        """Send a letter. Once this returns, it survives a power cut.

        `data` is JSON data, or an attrs, dataclass or pydantic value. With it, the body is optional.
        `notify` is "immediate", "idle" (the default) or "silent". `cc` gets a copy that never interrupts.
        `attachments` are copied, and `metadata` is strings. A repeat with the same `key` sends nothing,
        and returns the first letter's receipt. A letter that is still unread when it `expires`, or when
        another `replaces` it, wakes nobody and cannot be claimed. Nor can one whose `delay` has not passed.
        """
        options = notify, cc, attachments, metadata, key, subject, expires, replaces, delay
        return self._send(Draft(Kind.LETTER, address, body, *options, data=data))

    @operation(Access.AGENT, "send: POST /outbox", changes=True)
    def question(
        self,
        address: Address,
        body: str = "",
        *,
        data: Any = None,
        notify: NotifyChoice | None = None,
        cc: Address | None = None,
        attachments: Attachments | None = None,
        metadata: Mapping[str, str] | None = None,
        key: str | None = None,
        subject: str | None = None,
        expires: When | None = None,
        replaces: str | None = None,
        delay: When | None = None,
        quorum: int | None = None,
        deadline: When | None = None,
    ) -> Receipt:
        """Send a question, by default as "immediate". It takes the options of `message`, and two more.

        A group's answers give one wake, when there are `quorum` of them or at the `deadline`.
        """
        options = notify, cc, attachments, metadata, key, subject, expires, replaces, delay, quorum, deadline
        return self._send(Draft(Kind.QUESTION, address, body, *options, data=data))

    @operation(Access.AGENT, "send: POST /outbox", changes=True)
    def reply(
        self,
        message_id: str,
        body: str = "",
        *,
        data: Any = None,
        notify: NotifyChoice | None = None,
        cc: Address | None = None,
        attachments: Attachments | None = None,
        metadata: Mapping[str, str] | None = None,
        key: str | None = None,
        to_all: bool = False,
        error: bool = False,
        automatic: bool = False,
        progress: bool = False,
    ) -> Receipt:
        """Reply with the original's urgency, and claim it. If the reply is refused, it stays unread.

        A loop that replies to every letter passes `automatic`, so that no other program replies in turn.
        With `progress` it is an interim note, which is no answer and wakes nobody.
        """
        from agentpost._mail.lookup import known_envelope
        from agentpost._mail.replying import reply_draft

        original = known_envelope(self._office.store, self.name, message_id)
        kind = Kind.ERROR if error else Kind.ANSWER
        draft = Draft(kind, (), body, notify, cc, attachments, metadata, key, data=data, progress=progress)
        return self._send(
            reply_draft(self._office, self.name, original, draft, to_all=to_all, automatic=automatic)
        )

    @operation(Access.AGENT, "request_review: POST /review", changes=True)
    def review(
        self,
        address: Address,
        body: str = "",
        commit: str = "HEAD",
        base: str | None = None,
        *,
        notify: NotifyChoice | None = None,
        key: str | None = None,
        quorum: int | None = None,
        deadline: When | None = None,
    ) -> Receipt:
        """Ask for a review of a commit in this agent's checkout, with its changed files and its diff command.

        The diff starts where `commit` left `base`. Without a base it starts where the commit left the main
        line, or else at its parent. The question's metadata holds both ids, as "commit" and "base".
        """
        from agentpost._tasks.client_folder import client_folder
        from agentpost._tasks.review_requests import ReviewRequest, review_request
        from agentpost._tasks.working_folder import working_folder

        if client := client_folder.get():
            request = ReviewRequest(*(client.review or ("", body, {})))
        else:
            folder = working_folder(self._office.store, self.name, self._caller)
            request = review_request(folder, body, commit, base)
        draft = Draft(Kind.QUESTION, address, request.body, notify, key=key, quorum=quorum, deadline=deadline)
        return self._send(draft._replace(subject=request.subject, metadata=request.metadata))

    @operation(Access.AGENT, "get_panel: GET /letters/{message_id}/panel")
    def panel(self, message_id: str, quorum: int | None = None) -> "Panel":
        """Return the responses to one of this agent's questions so far, and claim none."""
        from agentpost._mail.panel_reader import PanelReader

        self._office.store.outbox.recover()
        question = self._sender.own(message_id)
        return PanelReader(self._office, question, check_quorum(quorum, len(question.to))).read()

    @waiting_operation(Access.AGENT, "wait_for_panel: POST /letters/{message_id}/wait?timeout&quorum")
    def wait(
        self, message_id: str, timeout: When | None = None, quorum: int | None = None
    ) -> "Pending[Panel]":
        """Wait for a question's quorum, and claim the responses. At the timeout the panel is incomplete.

        It also ends at the question's deadline, when nobody is left to answer, and when the other side
        is itself waiting for this agent, directly or through others (see `Panel.owed`).
        While this agent serves, the responses to a `question` are left for its handler to claim.
        """
        from agentpost._mail.waiting import Wait

        question = self._sender.own(message_id)
        check_quorum(quorum, len(question.to))
        return Wait(self._office, self.name, question.token, timeout).follow(question, quorum)

    @waiting_operation(Access.AGENT, "ask: POST /ask")
    def ask(
        self,
        address: Address,
        body: str = "",
        *,
        timeout: When | None = None,
        on_sent: Callable[[Receipt], object] | None = None,
        data: Any = None,
        notify: NotifyChoice | None = None,
        cc: Address | None = None,
        attachments: Attachments | None = None,
        metadata: Mapping[str, str] | None = None,
        key: str | None = None,
        subject: str | None = None,
        expires: When | None = None,
        replaces: str | None = None,
        delay: When | None = None,
        quorum: int | None = None,
        deadline: When | None = None,
    ) -> "Pending[Panel]":
        """Send a question, and wait for its answers.

        `on_sent` gets the receipt before the wait begins. In the async form it runs in a thread.
        """
        from agentpost._mail.waiting import Wait, after_sending

        options = notify, cc, attachments, metadata, key, subject, expires, replaces, delay, quorum, deadline
        if on_sent is not None:
            check_plain_function(on_sent, "option on_sent")
        token = new_token()
        waiting = Wait(self._office, self.name, token, timeout)  # It is armed before any answer can come.
        try:
            receipt = self._send(
                Draft(Kind.QUESTION, address, body, *options, data=data, token=token, awaited=True)
            )
            with after_sending(receipt.message_id):
                waiting.follow(self._sender.own(receipt.message_id), None)
        except BaseException:
            waiting.abandon()
            raise
        return waiting.after(lambda: on_sent(receipt)) if on_sent else waiting

    @operation(Access.AGENT, changes=True, on_client=_start_hub_batch)
    def ask_many(
        self,
        address: Address,
        jobs: Iterable[object],
        *,
        timeout: When | None = None,
        progress: bool = False,
        notify: NotifyChoice | None = None,
        metadata: Mapping[str, str] | None = None,
        key: str | None = None,
        subject: str | None = None,
        expires: When | None = None,
    ) -> "Batch":
        """Send a question for each job, and return a `Batch` of their results.

        A job is a text, a structured value, or a `Question`, which can have files too.
        Once this returns, every job survives a power cut. `timeout` is for the whole batch, and `progress`
        shows a bar. A repeat with the same `key` and jobs picks the batch up again, and sends no job twice.
        """
        from agentpost._mail.batches import start_batch

        shared = Draft(
            Kind.QUESTION, address, "", notify, metadata=metadata, key=key, subject=subject, expires=expires
        )
        self._start_retention_if_due()
        return start_batch(self._office, self._sender, shared, jobs, timeout, progress)

    @operation(Access.AGENT, "ring_again: POST /letters/{message_id}/notify", changes=True)
    def notify(self, address: Address, message_id: str, mode: NotifyChoice = "immediate") -> Receipt:
        """Ring again for a letter that this agent sent and that is still unread. No copy is made.

        It also wakes for a letter that was held as chatter, but not for one past the hop limit.
        """
        from agentpost._mail.ringing_again import ring_again

        self._sender.verify("notify")
        letter, chosen = self._sender.own(message_id), check_choice(Notify, mode, "notify mode")
        return ring_again(self._office, self._sender, letter, self.resolve(address), chosen)

    @operation(Access.AGENT, "trace_letter: GET /letters/{message_id}/trace")
    def trace(self, message_id: str) -> "Trace":
        """Say what became of a letter that this agent sent or received, and why nothing more has."""
        from agentpost._mail.letter_tracing import trace
        from agentpost._mail.lookup import known_envelope

        return trace(self._office, known_envelope(self._office.store, self.name, message_id))

    @operation(Access.AGENT, "retract_letter: POST /letters/{message_id}/retract", changes=True)
    def retract(self, message_id: str) -> "Trace":
        """Take a letter back. Where it is unread it wakes nobody; whoever has claimed it is told."""
        from agentpost._mail.retracting import retract

        self._sender.verify("retract")
        retract(self._office, self._sender, self._sender.own(message_id))
        return self.trace(message_id)

    @operation(Access.AGENT, "resolve_address: GET /resolve")
    def resolve(self, address: Address) -> tuple[str, ...]:
        """Return the names that a letter from this agent to `address` would reach."""
        return addressing.resolve(address, self._office, self.name)

    @operation(Access.AGENT, "list_colleagues: GET /colleagues")
    def identities(self) -> "tuple[Colleague, ...]":
        """List every agent that can be addressed, with its presence."""
        from agentpost._directory.finding import find

        return find(self._office, "", {}, include_offline=True)

    message_async = async_twin(message)
    question_async = async_twin(question)
    reply_async = async_twin(reply)
    review_async = async_twin(review)
    panel_async = async_twin(panel)
    wait_async = async_twin(wait)
    ask_async = async_twin(ask)
    ask_many_async = async_twin(ask_many, undo=_abandon_batch)
    notify_async = async_twin(notify)
    trace_async = async_twin(trace)
    retract_async = async_twin(retract)
    resolve_async = async_twin(resolve)
    identities_async = async_twin(identities)

    def _work_on(self, letter: "Envelope | None") -> None:
        """Keep sends in a claimed letter's trace. A hub is told the trace with each call instead."""
        if isinstance(self._office, Office):
            self._sender.working_on = letter

    def _send(self, draft: Draft) -> Receipt:
        receipt = self._sender.send(draft)
        self._start_retention_if_due()
        return receipt

    def _start_retention_if_due(self) -> None:
        if self._office.store.settings().retention_days:
            from agentpost._admin.retention_schedule import start_if_due

            start_if_due(self._office.store, _purge_if_due)


def _purge_if_due(store: Store) -> None:
    from agentpost._admin.retention import purge_if_due  # The thread pays for this, and not the send.

    purge_if_due(store)
