"""Many questions that were sent together, and their panels as they complete."""

import threading
import weakref
from collections import deque
from collections.abc import Iterable, Sequence

from agentpost._core.async_calls import in_thread
from agentpost._core.checks import name_some
from agentpost._core.errors import StorageFailed
from agentpost._core.letters import Envelope
from agentpost._core.times import When
from agentpost._directory.office import Office
from agentpost._mail.answer_watch import AnswerWatch
from agentpost._mail.batch_results import Batch, abandon_batch
from agentpost._mail.batch_sending import BatchSender
from agentpost._mail.collecting import Collector
from agentpost._mail.deadlocks import GRACE_SECONDS
from agentpost._mail.drafts import Draft
from agentpost._mail.panel_reader import PanelReader
from agentpost._mail.panels import Panel
from agentpost._mail.retracting import lacks_a_response, retract_unanswered
from agentpost._mail.sending import Sender
from agentpost._store.files import explained, reports_storage_failure

# This many panels share one sync for their claims, and the caller gets them before more are read.
_COLLECTED_AT_ONCE = 128


class FolderBatch(Batch):
    def __init__(
        self,
        office: Office,
        sender: Sender,
        collector: Collector,
        questions: Sequence[Envelope],
        key: str | None,
    ) -> None:
        super().__init__([question.message_id for question in questions], key)
        self._office, self._sender, self._collector = office, sender, collector
        self._questions = questions
        self._awaited = {question.token: index for index, question in enumerate(questions)}
        self._due: deque[str] = deque()
        self._watch = collector.watch
        self._watch.add(self._awaited)
        self._finalizer = weakref.finalize(self, _close_in_background, self._watch)
        self._finalizer.atexit = False

    @reports_storage_failure
    def close(self) -> None:
        with self._lock:
            self._stop_waiting()
            if not self._is_closed:
                settled = {index for index, panel in self._panels.items() if not lacks_a_response(panel)}
                if open_ones := [each for index, each in enumerate(self._questions) if index not in settled]:
                    retract_unanswered(self._office, self._sender, open_ones)
                self._is_closed = True

    def _read(self, index: int) -> Panel:
        return PanelReader(self._office, self._questions[index]).read()

    def _wait_for_more(self) -> None:
        if seconds := self._advance():
            self._watch.flag.sleep_until_set(seconds)

    async def _wait_for_more_async(self) -> None:
        if seconds := await in_thread(self._advance):
            await self._watch.flag.sleep_until_set_async(seconds)

    def _advance(self) -> float:
        """Collect what is ready. Return the seconds to sleep, which are none if there may be more."""
        with self._lock:
            try:
                if not self._is_waiting:
                    self._end({token: self._read(index) for token, index in self._awaited.items()})
                elif tokens := self._next_to_look_at():
                    self._collect(tokens)
                else:
                    self._watch.listen()
                    # Another thread may collect this batch's last panels, so no sleep is long.
                    return min(GRACE_SECONDS, self._collector.seconds_left())
            except (OSError, StorageFailed) as error:
                self._due.extend(self._awaited)
                raise StorageFailed(
                    f"{explained(error)} The jobs were sent. Go on with this batch."
                ) from error
        return 0

    def _next_to_look_at(self) -> list[str]:
        self._due.extend(self._watch.take_due())
        if not (self._due or self._collector.seconds_left()):
            self._due.extend(self._awaited)
        tokens: dict[str, None] = {}
        while self._due and len(tokens) < _COLLECTED_AT_ONCE:
            if (token := self._due.popleft()) in self._awaited:
                tokens[token] = None
        return list(tokens)

    def _collect(self, tokens: list[str]) -> None:
        self._office.store.outbox.recover_once_a_beat()
        for token in tokens:
            self._collector.follow(self._questions[self._awaited[token]])
        if panels := self._collector.collect(tokens):
            self._end(panels)
            self._collector.forget(panels)
        if not self._awaited:
            self._stop_waiting()

    def _end(self, panels: dict[str, Panel]) -> None:
        self._record((self._awaited.pop(token), panel) for token, panel in panels.items())

    def _stop_waiting(self) -> None:
        with self._lock:
            super()._stop_waiting()
            self._finalizer.detach()
            self._collector.abandon()
            self._watch.flag.set()


def start_batch(
    office: Office,
    sender: Sender,
    shared: Draft,
    jobs: Iterable[object],
    timeout: When | None,
    progress: bool,
) -> Batch:
    """Send the jobs. `shared` has what they all have in common."""
    collector, batch = Collector(office, sender.name, timeout), None
    try:
        with BatchSender(office, sender, shared._replace(awaited=True)) as sending:
            sending.prepare(jobs)
            batch = FolderBatch(office, sender, collector, sending.questions, shared.key)
            batch._due.extend(sending.found)
            sending.send()
        if not batch:
            batch._stop_waiting()
        elif progress:
            batch._show_progress(name_some(sending.questions[0].to))
    except BaseException:
        collector.abandon()
        if batch:
            abandon_batch(batch)
        raise
    return batch


def _close_in_background(watch: AnswerWatch) -> None:
    """The garbage collector may call this in a thread that holds one of the watch's locks."""
    threading.Thread(target=watch.close, daemon=True).start()
