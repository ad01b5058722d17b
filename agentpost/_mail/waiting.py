"""Wait for the answers to a question, asleep on a doorbell that is named after it."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import attrs

from agentpost._core.async_calls import despite_cancellation, in_thread, sleep_on
from agentpost._core.errors import StorageFailed
from agentpost._core.ids import id_of, token_of
from agentpost._core.letters import Envelope, Letter, State
from agentpost._core.times import When, now, seconds_until
from agentpost._directory.office import Office
from agentpost._mail.deadlocks import GRACE_SECONDS, owed_in_deadlock
from agentpost._mail.hop_counts import is_in_handler
from agentpost._mail.panel_reader import PanelReader
from agentpost._mail.panels import Panel
from agentpost._store.files import storage_failure
from agentpost._store.mail_folder import READ


class Wait:
    """While its doorbell is armed, no consumer announces the answers, because this wait will claim them."""

    def __init__(self, office: Office, name: str, token: str, timeout: When | None) -> None:
        self._office, self._token = office, token
        self._box = office.store.box(office.require(name))
        self._started = time.monotonic()
        self._ends = math.inf if timeout is None else self._started + seconds_until(timeout)
        self._taken: list[str] = []
        self._is_open = True
        self._first_step: Callable[[], object] | None = None
        self._in_handler = is_in_handler(self._box)
        self.doorbell = self._box.doorbells.arm(token, in_handler=self._in_handler)

    def follow(self, question: Envelope, quorum: int | None) -> "Wait":
        if question.token != self._token:  # A key found an earlier copy of the question.
            unneeded = self.doorbell
            self.doorbell = self._box.doorbells.arm(question.token, in_handler=self._in_handler)
            unneeded.close()
        self._reader = PanelReader(self._office, question, quorum)
        return self

    def after(self, first_step: Callable[[], object]) -> "Wait":
        """Have the caller's own function run before the wait. What it raises reaches the caller as it is."""
        self._first_step = first_step
        return self

    def result(self) -> Panel:
        try:
            self._take_first_step()
            while (panel := self.look()) is None:
                self.doorbell.sleep(self.patience)
        except BaseException:
            self.abandon()
            raise
        return panel

    async def result_async(self) -> Panel:
        try:
            if self._first_step:
                await in_thread(self._take_first_step)
            while (panel := await in_thread(self.look)) is None:
                await sleep_on(self.doorbell.descriptor, self.patience)
        except BaseException:
            await despite_cancellation(self.abandon)
            raise
        return panel

    @property
    def patience(self) -> float:
        """The seconds to sleep before the next look. Zero means that the time is up."""
        deadline = self._reader.question.deadline
        until_deadline = (deadline - now()).total_seconds() if deadline else math.inf
        return max(0, min(GRACE_SECONDS, self._ends - time.monotonic(), until_deadline))

    def look(self) -> Panel | None:
        """Once there is no reason to wait on: claim the responses, close, and return the panel."""
        with after_sending(self._reader.question.message_id):
            self.doorbell.clear()
            self._office.store.outbox.recover()
            while (panel := self._outcome()) is not None:
                if self._claim(panel):  # If not, a response was retracted or taken since it was read.
                    panel = self._finish(panel)
                    self._close()
                    return panel
            return None

    def abandon(self) -> None:
        """End a wait whose caller will never see a panel, so that its answers are announced as usual."""
        self._close()
        for token in self._taken:
            with suppress(OSError):  # It must not hide why the wait ended. The next one still finds them.
                self._box.release(token)

    def _take_first_step(self) -> None:
        try:
            if self._first_step:
                self._first_step()
        except Exception as error:
            error.add_note(was_sent(self._reader.question.message_id))
            raise

    def _close(self) -> None:
        if self._is_open:
            self._is_open = False
            self.doorbell.close()
            self._box.doorbells.ring()  # Whatever this wait leaves unclaimed may now be announced.

    def _outcome(self) -> Panel | None:
        panel = self._reader.read()
        if not panel.is_settled and time.monotonic() - self._started >= GRACE_SECONDS and self._blocks():
            panel = attrs.evolve(panel, owed=owed_in_deadlock(self._office, self._reader.question, panel))
        return panel if panel.is_settled or panel.owed or not self.patience else None

    def _blocks(self) -> bool:
        """Say whether this wait keeps its agent from answering. Beside a running `serve` it does not."""
        return self._in_handler or not self._box.doorbells.has_server()

    def _claim(self, panel: Panel) -> bool:
        for letter in panel.responses:
            if letter.state is State.UNREAD:
                if self._box.claim(letter.token):
                    self._taken.append(letter.token)
                elif self._box.shelf_with(letter.token):
                    return False
        return True

    def _finish(self, panel: Panel) -> Panel:
        question = self._reader.question
        returned = {letter.token for letter in panel.responses}
        for token in [each for each in self._taken if each not in returned]:  # A correction overtook it.
            self._box.release(token)
            self._taken.remove(token)
        if question.deadline and question.deadline <= now():
            self._box.drop_deadline(question.token)
        elif question.deadline and panel.is_settled:
            self._reader.drop_deadline()
        return attrs.evolve(
            panel,
            answers={name: self._as_claimed(letter) for name, letter in panel.answers.items()},
            errors={name: self._as_claimed(letter) for name, letter in panel.errors.items()},
            claimed=tuple(map(id_of, self._taken)),
        )

    def _as_claimed(self, letter: Letter) -> Letter:
        if letter.state is not State.UNREAD:
            return letter
        return attrs.evolve(letter, state=State.READ, path=self._box.path(READ, letter.token))


@contextmanager
def after_sending(message_id: str) -> Iterator[None]:
    """Have a failure of the disk name the question, so that its asker waits again and does not ask twice."""
    try:
        yield
    except (OSError, StorageFailed) as error:
        failure = storage_failure(error) if isinstance(error, OSError) else error
        raise StorageFailed(f"{failure} {was_sent(message_id)}") from error


def was_sent(message_id: str) -> str:
    return f"The question {token_of(message_id)} was sent. Wait for it again, and do not send it twice."
