"""Wait for the answers to one question."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from agentpost._core.async_calls import despite_cancellation, in_thread
from agentpost._core.errors import StorageFailed
from agentpost._core.ids import token_of
from agentpost._core.letters import Envelope
from agentpost._core.times import When
from agentpost._directory.office import Office
from agentpost._mail.collecting import Collector
from agentpost._mail.panels import Panel
from agentpost._store.files import explained
from agentpost._store.system.clock import LONGEST_SLEEP_SECONDS


class Wait:
    """From its start, no consumer announces the answers, because this wait will claim them."""

    def __init__(self, office: Office, name: str, token: str, timeout: When | None) -> None:
        self._outbox, self._token = office.store.outbox, token
        self._first_step: Callable[[], object] | None = None
        self._collector = Collector(office, name, timeout)
        self._watch = self._collector.watch
        self._watch.add([token])

    def follow(self, question: Envelope, quorum: int | None) -> "Wait":
        if question.token != self._token:  # A key found an earlier copy of the question.
            self._watch.add([question.token])
            self._watch.remove([self._token])
        self._question = question
        self._collector.follow(question, quorum)
        return self

    def after(self, first_step: Callable[[], object]) -> "Wait":
        """Have the caller's own function run before the wait. What it raises reaches the caller as it is."""
        self._first_step = first_step
        return self

    def result(self) -> Panel:
        try:
            self._take_first_step()
            while (panel := self._look()) is None:
                while seconds := self._time_to_sleep():
                    self._watch.flag.sleep_until_set(seconds)
        except BaseException:
            self.abandon()
            raise
        return panel

    async def result_async(self) -> Panel:
        try:
            if self._first_step:
                await in_thread(self._take_first_step)
            while (panel := await in_thread(self._look)) is None:
                while seconds := self._time_to_sleep():
                    await self._watch.flag.sleep_until_set_async(seconds)
        except BaseException:
            await despite_cancellation(self.abandon)
            raise
        return panel

    def abandon(self) -> None:
        """End a wait whose caller will never see a panel, so that its answers are announced as usual."""
        self._collector.abandon()

    def _time_to_sleep(self) -> float:
        """Zero means that it is time to look. Thousands of waits must not each look after every sleep."""
        if self._watch.flag.is_set():
            return 0
        return min(LONGEST_SLEEP_SECONDS, self._collector.seconds_left(self._question))

    def _look(self) -> Panel | None:
        with after_sending(self._question.message_id):
            self._watch.take_due()
            self._outbox.recover()
            panel = self._collector.collect([self._question.token]).get(self._question.token)
            if panel:
                self._watch.close()
            else:
                self._watch.listen()
            return panel

    def _take_first_step(self) -> None:
        try:
            if self._first_step:
                self._first_step()
        except Exception as error:
            error.add_note(was_sent(self._question.message_id))
            raise


@contextmanager
def after_sending(message_id: str) -> Iterator[None]:
    """Have a failure of the disk name the question, so that its asker waits again and does not ask twice."""
    try:
        yield
    except (OSError, StorageFailed) as error:
        raise StorageFailed(f"{explained(error)} {was_sent(message_id)}") from error


def was_sent(message_id: str) -> str:
    return f"The question {token_of(message_id)} was sent. Wait for it again, and do not send it twice."
