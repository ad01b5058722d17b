"""The last step of serving: reply with the outcome, or have the letter tried again, or give it back."""

import random
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import NamedTuple

from agentpost._core.errors import AgentPostError, InvalidInput, SecretDetected, TooLarge, UnknownRecipient
from agentpost._core.letters import Kind, Letter
from agentpost._core.log import log
from agentpost._core.names import is_remote
from agentpost._core.times import now
from agentpost._directory.office import Office
from agentpost._mail.attempt_counts import forget_retries, record_failed_attempts
from agentpost._mail.drafts import Draft
from agentpost._mail.failure_marks import clear_failed, mark_failed
from agentpost._mail.job_results import RESULT_METADATA, has_sent_result, leaves_batch_waiting, result_draft
from agentpost._mail.replying import reply_draft
from agentpost._mail.sending import Sender
from agentpost._runtime.faults import PASSING_FAULTS
from agentpost._runtime.job_errors import asked_pause, error_name, error_text
from agentpost._runtime.jobs import RunningJob, StopReason
from agentpost._store.delays import release_until
from agentpost._store.files import reports_storage_failure
from agentpost._store.mail_folder import EXPIRED, READ, SERVING
from agentpost._store.toml_files import MalformedFile

Outcome = object
"""What a handler returned or raised."""

_FIRST_BACKOFF_SECONDS = 0.5
_LONGEST_BACKOFF_SECONDS = 600
_LONGEST_RETRY_SECONDS = 100 * 365 * 86400
_REFUSED_TEXT = (InvalidInput, TooLarge, SecretDetected)


class Composed(NamedTuple):
    """An outcome whose reply is checked and made, if it needs one."""

    reply: Letter | None


class Refused(NamedTuple):
    """An outcome whose reply was refused."""

    refusal: Exception


class JobFinisher:
    """Each method does its work on the disk in one call, and is safe to repeat after a fault."""

    def __init__(self, office: Office, sender: Sender, retries: int) -> None:
        self._office, self._sender, self._retries = office, sender, retries
        self._box = office.store.box(sender.name)

    @reports_storage_failure
    def finish(self, job: RunningJob, outcome: Outcome, faulted_since: datetime | None = None) -> None:
        """A repeat passes `faulted_since`, because the try that failed may have sent the reply."""
        letter, shelf = job.letter, READ
        if job._stop_reason is StopReason.RETRACTED:
            outcome = None
        elif job._stop_reason is StopReason.EXPIRED:
            # A local sender sees the letter's state. One in another office has to be told.
            shelf = EXPIRED
            outcome = (
                TimeoutError("The letter expired as it was served.") if is_remote(letter.sender) else None
            )
        elif isinstance(outcome, BaseException):
            if job.attempt <= self._retries:
                self._retry_later(job, outcome)
                return
            tried = f" on attempt {job.attempt}" if job.attempt > 1 else ""
            mark_failed(self._box, letter.token, f"its handler raised {error_name(outcome)}{tried}")
        else:
            outcome = self._result_to_send(letter, outcome)
        is_sent = faulted_since and self._has_sent_result(letter, faulted_since)
        if outcome is not None and letter.expects_reply_from(self._box.name) and not is_sent:
            self._respond(job, outcome)
        self._file(job, shelf)

    def compose_ahead(self, job: RunningJob, outcome: Outcome) -> Outcome:
        """Make a plain result `Composed` at once, since the next handler may change the returned value."""
        if job.cancelled or isinstance(outcome, BaseException | Refused):
            return outcome
        try:
            result = self._result_to_send(job.letter, outcome)
            if result is None or not job.letter.expects_reply_from(self._box.name):
                return Composed(None)
            draft = self._as_reply(job, result_draft(result))
            if draft.attachments:  # Only `send` copies them.
                return outcome
            return Composed(self._sender.compose(draft, self._sender.verify("reply"), "send"))
        except (OSError, AgentPostError) as error:  # `finish` deals with it.
            is_refusal = isinstance(error, _REFUSED_TEXT) and not isinstance(error, MalformedFile)
            return Refused(error) if is_refusal else outcome

    @reports_storage_failure
    def finish_together(self, results: Mapping[RunningJob, Letter | None], *, is_repeat: bool) -> None:
        """Send composed replies with shared syncs. Their claims are synced first, as any job's is."""
        self._box.sync(SERVING)
        replies = [
            reply
            for job, reply in results.items()
            if reply and not (is_repeat and self._has_sent_result(job.letter, reply.date))
        ]
        if replies:
            self._office.store.outbox.deliver(*replies)  # What is held up after its commit is safe.
        for job in results:
            self._file(job, READ)

    @reports_storage_failure
    def give_back(self, job: RunningJob, finishing_since: datetime | None = None) -> None:
        """Make the letter unread again, unless its result went out while it was being finished."""
        token = job.letter.token
        if finishing_since and self._has_sent_result(job.letter, finishing_since):
            self._box.move(token, SERVING, READ)
        else:
            clear_failed(self._box, token)
            self._box.release(token)

    def send_progress(self, letter: Letter, text: str) -> None:
        """A note that cannot be delivered must not fail the job. One whose text is refused does."""
        try:
            if letter.expects_reply_from(self._box.name):
                draft = Draft(Kind.LETTER, (), text, progress=True)
                self._sender.send(reply_draft(self._office, self._box.name, letter, draft))
        except (OSError, UnknownRecipient, *PASSING_FAULTS):
            log.exception("%s could not send a progress note on %s.", self._box.name, letter.token)

    def _result_to_send(self, letter: Letter, outcome: Outcome) -> Outcome:
        if outcome is None and leaves_batch_waiting(self._office.store, self._box.name, letter):
            return "Done, with no result."
        return outcome

    def _file(self, job: RunningJob, shelf: str) -> None:
        if self._box.move(job.letter.token, SERVING, shelf) and job.attempt > 1:
            forget_retries(self._box, job.letter.token)

    def _retry_later(self, job: RunningJob, error: BaseException) -> None:
        asked = asked_pause(error)
        seconds = _backoff_seconds(job.attempt) if asked is None else min(asked, _LONGEST_RETRY_SECONDS)
        record_failed_attempts(self._box, job.letter.token, job.attempt)
        release_until(self._box, job.letter.token, now() + timedelta(seconds=seconds), (SERVING,))
        log.info("%s will try %s again in %.1f seconds.", self._box.name, job.letter.token, seconds)

    def _respond(self, job: RunningJob, outcome: Outcome) -> None:
        try:
            try:
                if isinstance(outcome, Refused):
                    raise outcome.refusal
                if isinstance(outcome, BaseException):
                    self._send_error(job, outcome, error_text(outcome)[:4000])
                else:
                    self._send(job, result_draft(outcome, Kind.ANSWER))
            except MalformedFile:
                raise
            except _REFUSED_TEXT as refusal:
                self._report_refusal(job, outcome, refusal)
        except MalformedFile:
            raise  # This is a passing fault, and no refusal of the text.
        except (UnknownRecipient, *_REFUSED_TEXT):
            log.exception("%s could not reply to %s.", self._box.name, job.letter.token)

    def _report_refusal(self, job: RunningJob, outcome: Outcome, refusal: Exception) -> None:
        if isinstance(outcome, BaseException):
            text = f"The handler raised {error_name(outcome)}, whose text was refused. {refusal}"
            self._send_error(job, outcome, text)
        else:
            mark_failed(self._box, job.letter.token, "its reply was refused")
            self._send_error(job, refusal, f"The reply was refused. {refusal}")

    def _send_error(self, job: RunningJob, error: BaseException, text: str) -> None:
        fields = {**RESULT_METADATA, "exception": error_name(error), "attempts": str(job.attempt)}
        self._send(job, Draft(Kind.ERROR, (), text, metadata=fields))

    def _send(self, job: RunningJob, draft: Draft) -> None:
        self._sender.send(self._as_reply(job, draft))

    def _as_reply(self, job: RunningJob, draft: Draft) -> Draft:
        return reply_draft(self._office, self._box.name, job.letter, draft, automatic=True)

    def _has_sent_result(self, letter: Letter, since: datetime) -> bool:
        return has_sent_result(self._office.store, self._box.name, letter, since)


def _backoff_seconds(attempt: int) -> float:
    """The random part keeps letters that failed together from all coming back at one moment."""
    doubled = _FIRST_BACKOFF_SECONDS * 2.0 ** min(attempt - 1, 32)
    return min(doubled, _LONGEST_BACKOFF_SECONDS) * random.uniform(1, 1.25)
