"""Turn jobs into questions, and send those that an earlier try with the same key did not."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from itertools import islice

from agentpost._core.checks import check_key, check_metadata
from agentpost._core.errors import AgentPostError, InvalidInput, TooLarge
from agentpost._core.ids import MAX_SERIES, in_series, new_token
from agentpost._core.letters import Envelope, Letter
from agentpost._directory import addressing
from agentpost._directory.office import Office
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
        self._unsent: list[Letter] = []
        self.questions: list[Envelope] = []
        self.found: list[str] = []
        """The tokens of the jobs that an earlier try has sent."""

    def __enter__(self) -> "BatchSender":
        return self

    def __exit__(self, *exception: object) -> None:
        self._key_lock.close()

    def prepare(self, jobs: Iterable[object]) -> None:
        """Check every job before any is sent, so that a bad one leaves no half of a batch."""
        verified, shared, listed = self._sender.verify("send"), self._shared, _listed(jobs)
        shared = shared._replace(address=addressing.resolve(shared.address, self._office, self._sender.name))
        shared = shared._replace(metadata=check_metadata(shared.metadata) | BATCH_JOB_METADATA)
        key = None
        if shared.key is not None:
            name = f"agentpost:batch:{check_key(shared.key)}"
            key = self._key_lock.enter_context(hold_key(self._store, self._sender.name, name))
        earlier = key.reserved_token() if key else None
        first = earlier or in_series(new_token(), 0)
        self._store.outbox.recover()
        for index, job in enumerate(listed):
            try:
                letter = self._sender.compose(_draft_of(job, shared, in_series(first, index)), verified)
            except AgentPostError as error:
                error.args = (f"Job {index}: {error} No job was sent.",)
                raise
            if sent := earlier and self._sent_before(letter, index):
                self.found.append(letter.token)
            else:
                self._unsent.append(letter)
            self.questions.append(sent or letter)
        if key and listed and not earlier:
            key.reserve(first)

    def send(self) -> None:
        """Each round rings, so workers begin while the rest is still being written."""
        for start in range(0, len(self._unsent), LETTERS_A_ROUND):
            # What is held up after its commit is safe, and recovery finishes it.
            self._store.outbox.deliver(*self._unsent[start : start + LETTERS_A_ROUND])

    def _sent_before(self, letter: Letter, index: int) -> Envelope | None:
        name = self._sender.name
        if not self._store.sent(name, letter.token):
            return None
        stored = self._store.box(name).letter(letter.token, (SENT,)) or letter
        if (stored.body, stored.data) != (letter.body, letter.data):
            raise InvalidInput(
                f"The key {self._shared.key!r:.80} names a batch whose job {index} was another. "
                "Give the same jobs in the same order, or use a new key. No job was sent."
            )
        return stored


def _listed(jobs: Iterable[object]) -> list[object]:
    if isinstance(jobs, str | bytes | Mapping) or not isinstance(jobs, Iterable):
        raise InvalidInput(f"The jobs are one {type(jobs).__name__}. Give a list of jobs, or use `ask`.")
    if len(listed := list(islice(jobs, MAX_SERIES + 1))) > MAX_SERIES:
        raise TooLarge(f"A batch takes at most {MAX_SERIES:,} jobs. Split it.")
    return listed


def _draft_of(job: object, shared: Draft, token: str) -> Draft:
    if isinstance(job, str):
        return shared._replace(body=job, token=token)
    return shared._replace(data=job, token=token)
