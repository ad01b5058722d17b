"""The send path: check, address, compose, deliver, and say truthfully what happens next."""

from collections.abc import Iterable

import attrs

from agentpost._core import checks, telemetry
from agentpost._core.errors import InvalidInput, NotFound, StorageFailed
from agentpost._core.ids import id_of, new_token, token_of
from agentpost._core.letters import Attachment, AutoSubmitted, Envelope, Kind, Letter, Notify, State, Verified
from agentpost._core.names import is_remote
from agentpost._core.profiles import Profile
from agentpost._core.settings import Settings
from agentpost._core.times import end_of_delay, future_moment, now
from agentpost._directory import addressing
from agentpost._directory.addressing import Address
from agentpost._directory.identification import SenderCheck
from agentpost._directory.office import Office
from agentpost._mail import attention
from agentpost._mail.delivery_forecast import forecast
from agentpost._mail.drafts import Draft
from agentpost._mail.hop_counts import count_for
from agentpost._mail.hop_rules import Count
from agentpost._mail.receipts import DeliveryState, Receipt
from agentpost._mail.screening import screen_letter
from agentpost._mail.withdrawn_letters import refuse_if_withdrawn
from agentpost._store.mail_folder import UNREAD


class Sender:
    """Sends as one agent. Without a `check`, it speaks for the office itself and is not verified."""

    def __init__(self, office: Office, name: str, check: SenderCheck | None = None) -> None:
        self.name = name
        self._office, self._store, self._check = office, office.store, check
        self._box = office.store.box(name)
        self.working_on: Envelope | None = None
        """The letter that a model claimed through the tools. Sends stay in its trace until the reply."""

    def send(self, draft: Draft) -> Receipt:
        original, working_on = draft.replying_to, self.working_on
        with telemetry.producing("send", self.name, original, working_on):
            receipt = self._send(draft)
        if working_on and original and original.token == working_on.token and not draft.progress:
            self.working_on = None
        return receipt

    def _send(self, draft: Draft) -> Receipt:
        verified, replying_to = self.verify("reply" if draft.replying_to else "send"), draft.replying_to
        if (key := draft.key) is None:
            return self._deliver(self._compose(draft, verified), replying_to)

        from agentpost._store.send_keys import hold_key

        with hold_key(self._store, self.name, checks.check_key(key)) as held:
            if earlier := held.earlier_letter():
                if draft.kind is Kind.QUESTION and earlier.kind is not Kind.QUESTION:
                    raise InvalidInput(
                        f"The key {key!r:.80} already names {earlier.token}, which is not a question. "
                        "Nothing was asked. Give the question a key of its own."
                    )
                return self._about_original(self.receipt(earlier, earlier.recipients), replying_to)
            letter = self._compose(draft, verified)
            held.reserve(letter.token)
            return self._deliver(letter, replying_to)

    def verify(self, action: str) -> Verified:
        self._office.require(self.name)
        return self._check.verify(action) if self._check else Verified.NONE

    def own(self, message_id: str) -> Envelope:
        """Return a letter that this agent sent."""
        token = token_of(message_id)
        if envelope := self._store.sent(self.name, token):
            return envelope
        raise NotFound(f"{self.name} sent no letter {token}. See `agentpost list {self.name} --state sent`.")

    def receipt(self, letter: Envelope, names: Iterable[str]) -> Receipt:
        return self._receipt(letter, names, self._store.settings())

    def _receipt(self, letter: Envelope, names: Iterable[str], settings: Settings) -> Receipt:
        deliveries = [forecast(self._office, letter, name, settings) for name in names]
        return Receipt(letter.message_id, self.name, tuple(deliveries))

    def _deliver(self, letter: Letter, replying_to: Envelope | None) -> Receipt:
        settings = self._store.settings()
        telemetry.describe_span("send", letter)
        # Presence is read first: afterwards a quick recipient would be "working" on this very letter.
        receipt = self._about_original(self._receipt(letter, letter.recipients, settings), replying_to)
        if letter.files:
            from agentpost._mail.attaching import with_copies

            with with_copies(self._store, letter) as whole:
                hold_up = self._store.outbox.deliver(whole)
        else:
            hold_up = self._store.outbox.deliver(letter)
        return _held_up(receipt, hold_up) if hold_up else receipt

    def compose(self, draft: Draft, verified: Verified, operation: str = "create") -> Letter:
        """Check a draft and make its letter, for a caller that gives `Outbox.deliver` several at once.

        Its files are still the sender's, and need `attaching.with_copies`.
        """
        with telemetry.producing(operation, self.name, draft.replying_to, self.working_on):
            letter = self._compose(draft, verified)
            telemetry.describe_span(operation, letter)
        return letter

    def _compose(self, draft: Draft, verified: Verified) -> Letter:
        date, kind, body, replying_to = now(), draft.kind, draft.body, draft.replying_to
        if replying_to and self._check and self._check.is_human:
            refuse_if_withdrawn(self._box, replying_to)
        subject = checks.check_line(draft.subject or "", "subject")
        attached: tuple[Attachment, ...] = ()
        if draft.attachments:
            from agentpost._mail import attaching

            attached = attaching.check_attachments(draft.attachments)
        metadata = checks.check_metadata(draft.metadata)
        if (data := draft.data) is not None:
            from agentpost._core import letter_data

            data = letter_data.plain_data(data)
        screen_letter(self._store, self.name, body, subject, attached, metadata, data)

        to, cc = self._address(draft.address, draft.cc)
        if remote := [name for name in to + cc if is_remote(name)]:
            profile = self._store.registry.profile(self.name) or Profile(self.name)
            addressing.check_may_leave(profile, remote)
            if attached:
                attaching.refuse_folders(attached, checks.name_some(tuple(remote)))
                self._office.other_offices.require_relay_for_files()
        notify = checks.check_choice(Notify, draft.notify or attention.default_notify(kind), "notify mode")
        expires, deadline = draft.expires, draft.deadline
        replaced = self.own(draft.replaces) if draft.replaces else None
        predecessor = replying_to or replaced
        count = self._count(kind, body, replying_to, has_payload=bool(attached or metadata or data))
        letter = Letter(
            message_id=id_of(draft.token or new_token()),
            date=date,
            sender=self.name,
            recipients=to + cc,
            cc=cc,
            subject=subject,
            body=body,
            kind=kind,
            notify=notify,
            verified=verified,
            files=attached,
            metadata=metadata,
            data=data,
            progress=draft.progress,
            traceparent=telemetry.trace_to_follow(replying_to, self.working_on),
            in_reply_to=replying_to.message_id if replying_to else None,
            replaces=replaced.message_id if replaced else None,
            first_in_thread=predecessor.thread_id if predecessor else None,
            hops=count.hops,
            chatter=count.chatter,
            expires=None if expires is None else future_moment(expires, date, "lifetime"),
            deadline=None if deadline is None else future_moment(deadline, date, "deadline"),
            quorum=check_quorum(draft.quorum, len(to)),
            capped=capped_by_policy(self._office, self.name, to) if notify is Notify.IMMEDIATE else (),
            awaited=draft.awaited,
            auto_submitted=self._auto_submitted(draft),
            not_before=end_of_delay(draft.delay, date),
        )
        _check_due_in_time(letter)
        return letter

    def _auto_submitted(self, draft: Draft) -> AutoSubmitted | None:
        # The board's letters are left unmarked, because they hand out work and carry its results.
        is_office_notice = self._check is None and draft.kind is not Kind.TASK
        return AutoSubmitted.GENERATED if is_office_notice else draft.auto_submitted

    def _address(self, address: Address, copied: Address | None) -> tuple[tuple[str, ...], tuple[str, ...]]:
        to = addressing.resolve(address, self._office, self.name)
        cc = addressing.expand(addressing.split(copied), self._office, self.name) if copied else ()
        cc = tuple(name for name in cc if name not in to)
        addressing.check_recipient_count(len(to) + len(cc))
        return to, cc

    def _count(self, kind: Kind, body: str, replying_to: Envelope | None, *, has_payload: bool) -> Count:
        if self._check and self._check.is_human:
            return Count()
        return count_for(self._store, self._box, kind, body, replying_to, has_payload=has_payload)

    def _about_original(self, receipt: Receipt, original: Envelope | None) -> Receipt:
        if original is None:
            return receipt
        return attrs.evolve(receipt, crossed=self._crossed(original), outdated=_is_outdated(original))

    def _crossed(self, original: Envelope) -> tuple[str, ...]:
        if len(original.recipients) > 1 and self._box.holds_only(UNREAD, original.token):
            return ()  # Nothing else is unread. This spares a group's members a listing of all answers.
        later = self._store.threads.later(original)
        return tuple(id_of(entry.token) for entry in later if self._box.has(UNREAD, entry.token))


def capped_by_policy(office: Office, sender: str, recipients: Iterable[str]) -> tuple[str, ...]:
    """Return those whom this sender may not interrupt now. For the others, an interrupt is counted."""
    return tuple(name for name in recipients if not _may_interrupt(office, sender, name))


def _may_interrupt(office: Office, sender: str, name: str) -> bool:
    recipient = office.store.registry.profile_or_bare(name)
    if recipient is None:  # Behind the relay, where its own office decides.
        return True
    if not attention.may_interrupt(sender, recipient, office.groups_of):
        return False
    if recipient.interrupts_per_hour is None:
        return True

    from agentpost._store.interrupt_log import spend_interrupt

    return spend_interrupt(office.store.box(name), recipient.interrupts_per_hour)


def check_quorum(quorum: int | None, asked: int) -> int | None:
    if quorum is not None and checks.check_count(quorum, "quorum", 1) > asked:
        raise InvalidInput(f"A quorum of {quorum} is more than the {asked} asked. Lower it.")
    return quorum


def _check_due_in_time(letter: Letter) -> None:
    for what, moment in (("lifetime", letter.expires), ("deadline", letter.deadline)):
        if letter.not_before and moment and moment <= letter.not_before:
            raise InvalidInput(
                f"The {what} ends before the delay does. Both count from now, so make it longer."
            )


def _is_outdated(original: Envelope) -> bool:
    if original.state is State.UNREAD:
        return original.has_expired(now())
    return original.state in (State.RETRACTED, State.EXPIRED)


def _held_up(receipt: Receipt, failure: StorageFailed) -> Receipt:
    reason = f"safe in the outbox, so do not send it again; delivery is held up. {failure}"
    queued = (attrs.evolve(each, state=DeliveryState.QUEUED, reason=reason) for each in receipt.deliveries)
    return attrs.evolve(receipt, deliveries=tuple(queued))
