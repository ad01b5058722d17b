"""Turn jobs into questions, and send those that an earlier try with the same key did not."""

from collections.abc import Iterable
from contextlib import ExitStack

from agentpost._core.checks import check_key, check_metadata
from agentpost._core.errors import InvalidInput
from agentpost._core.ids import in_series, new_series
from agentpost._core.letters import Envelope, Letter, Verified
from agentpost._directory import addressing
from agentpost._directory.office import Office
from agentpost._mail.batch_jobs import NO_JOB_SENT, Question, as_question, checking_job, listed_jobs
from agentpost._mail.drafts import Draft
from agentpost._mail.job_results import BATCH_JOB_METADATA
from agentpost._mail.sending import Sender
from agentpost._store.mail_folder import SENT
from agentpost._store.outbox import LETTERS_A_ROUND
from agentpost._store.send_keys import hold_key


class BatchSender:
    """A job's token follows from the first job's and its index, so one key names the whole batch."""

    def __init__(self, office: Office, sender: Sender, shared: Draft) -> None:
        self._office, self._store, self._sender, self._shared = office, office.store, sender, shared
        self._key_lock = ExitStack()
        self._unsent: list[tuple[int, Letter]] = []
        self.questions: list[Envelope] = []
        self.found: list[str] = []
        """The tokens of the jobs that an earlier try has sent."""

    def __enter__(self) -> "BatchSender":
        return self

    def __exit__(self, *exception: object) -> None:
        self._key_lock.close()

    def prepare(self, jobs: Iterable[object]) -> None:
        """Check every job before any is sent, so that a bad one leaves no half of a batch."""
        verified, shared, listed = self._sender.verify("send"), self._shared, listed_jobs(jobs)
        shared = shared._replace(address=addressing.resolve(shared.address, self._office, self._sender.name))
        shared = shared._replace(metadata=check_metadata(shared.metadata) | BATCH_JOB_METADATA)
        key = None
        if shared.key is not None:
            name = f"agentpost:batch:{check_key(shared.key)}"
            key = self._key_lock.enter_context(hold_key(self._store, self._sender.name, name))
        earlier = key.reserved_token() if key else None
        first = earlier or new_series()
        self._store.outbox.recover()
        for index, job in enumerate(listed):
            token = in_series(first, index)
            with checking_job(index):
                draft = _draft_of(as_question(job), shared, token)
                if earlier and self._store.sent(self._sender.name, token):
                    self.questions.append(self._sent_before(draft, verified, token))
                    self.found.append(token)
                else:
                    self._unsent.append((index, letter := self._checked(draft, verified)))
                    self.questions.append(letter)
        if key and listed and not earlier:
            key.reserve(first)

    def send(self) -> None:
        """Each round rings, so workers begin while the rest is still being written."""
        for start in range(0, len(self._unsent), LETTERS_A_ROUND):
            jobs, sent = self._unsent[start : start + LETTERS_A_ROUND], len(self.found) + start
            with ExitStack() as copies:
                whole = [self._copied(copies, index, it, sent) if it.files else it for index, it in jobs]
                self._store.outbox.deliver(*whole)  # What is held up after its commit is safe.

    def _checked(self, draft: Draft, verified: Verified) -> Letter:
        letter = self._sender.compose(draft, verified)
        if not letter.files:
            return letter

        from agentpost._mail.attaching import with_screened_files

        return with_screened_files(self._store, letter)

    def _copied(self, copies: ExitStack, index: int, letter: Letter, sent: int) -> Letter:
        """A file can change after its check, when earlier jobs have gone out."""
        from agentpost._mail.attaching import with_copies

        with checking_job(index, self._outcome(sent)):
            return copies.enter_context(with_copies(self._store, letter, is_screened=True))

    def _outcome(self, sent: int) -> str:
        if not sent:
            return NO_JOB_SENT
        if self._shared.key is None:
            return f"Jobs 0 to {sent - 1} were sent, and may have run. Those still unanswered are retracted."
        return f"{sent:,} of the jobs had been sent. Repeat the call with its key to send the rest."

    def _sent_before(self, draft: Draft, verified: Verified, token: str) -> Letter:
        """The files are compared apart, because a hub has removed its uploads by now."""
        letter = self._sender.compose(draft._replace(attachments=None), verified)
        if not (stored := self._store.box(letter.sender).letter(token, (SENT,))):
            return letter
        if (stored.body, stored.data) != (letter.body, letter.data) or not _has_same_files(draft, stored):
            raise InvalidInput(
                f"The key {self._shared.key!r:.80} names a batch in which this job was another. "
                "Give the same jobs in the same order, or use a new key."
            )
        return stored


def _draft_of(job: Question, shared: Draft, token: str) -> Draft:
    return shared._replace(body=job.body, data=job.data, attachments=job.attachments, token=token)


def _has_same_files(draft: Draft, stored: Letter) -> bool:
    if not draft.attachments:
        return not stored.files

    from agentpost._mail.attaching import are_same_files

    return are_same_files(draft.attachments, stored.files)
