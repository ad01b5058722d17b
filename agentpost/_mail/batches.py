"""Many questions that were sent together, and their panels as they complete."""

import threading
import weakref
from collections import deque
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Self

from agentpost._core.async_calls import despite_cancellation, in_thread
from agentpost._core.checks import name_some
from agentpost._core.errors import AgentPostError, StorageFailed
from agentpost._core.letters import Envelope
from agentpost._core.log import log
from agentpost._core.times import When
from agentpost._directory.office import Office
from agentpost._mail.answer_watch import AnswerWatch
from agentpost._mail.batch_sending import BatchSender
from agentpost._mail.collecting import Collector
from agentpost._mail.deadlocks import GRACE_SECONDS
from agentpost._mail.drafts import Draft
from agentpost._mail.panel_reader import PanelReader
from agentpost._mail.panels import Panel
from agentpost._mail.retracting import lacks_a_response, retract_unanswered
from agentpost._mail.sending import Sender
from agentpost._store.files import reports_storage_failure, storage_failure

if TYPE_CHECKING:
    from agentpost._mail.batch_progress import ProgressBar

# This many panels share one sync for their claims, and the caller gets them before more are read.
_COLLECTED_AT_ONCE = 128


class Batch:
    """The jobs of one `ask_many`. `for` and `async for` give `(index, panel)` in the order of completion.

    Every job comes once, at the timeout with an incomplete panel. Leaving its `with` block closes it,
    except that an exception leaves the jobs of a batch with a key in place, to be picked up again.
    """

    def __init__(
        self,
        office: Office,
        sender: Sender,
        collector: Collector,
        questions: Sequence[Envelope],
        key: str | None,
    ) -> None:
        self._office, self._sender, self._collector = office, sender, collector
        self._questions, self._key = questions, key
        self._awaited = {question.token: index for index, question in enumerate(questions)}
        self._due: deque[str] = deque()
        self._panels: dict[int, Panel] = {}
        self._order: list[int] = []
        self._answered = 0
        self._bar: ProgressBar | None = None
        self._is_waiting, self._is_closed = True, False
        self._lock = threading.RLock()
        self._watch = collector.watch
        self._watch.add(self._awaited)
        self._finalizer = weakref.finalize(self, _close_in_background, self._watch)
        self._finalizer.atexit = False

    @property
    def message_ids(self) -> tuple[str, ...]:
        """The id of each job's question, in the order asked."""
        return tuple(question.message_id for question in self._questions)

    def results(self) -> list[Panel]:
        """Wait for every job, and return the panels in the order asked."""
        return [panel for _, panel in sorted(self)]

    async def results_async(self) -> list[Panel]:
        """`results`, without blocking the event loop."""
        return [panel for _, panel in sorted([each async for each in self])]

    @reports_storage_failure
    def close(self) -> None:
        """Stop waiting, and retract the jobs that are unanswered. Uncollected answers stay unread."""
        with self._lock:
            self._stop_waiting()
            if not self._is_closed:
                settled = {index for index, panel in self._panels.items() if not lacks_a_response(panel)}
                if open_ones := [each for index, each in enumerate(self._questions) if index not in settled]:
                    retract_unanswered(self._office, self._sender, open_ones)
                self._is_closed = True

    async def close_async(self) -> None:
        """`close`, without blocking the event loop. A cancellation does not cut it short."""
        await despite_cancellation(self.close)

    def __len__(self) -> int:
        return len(self._questions)

    def __iter__(self) -> Iterator[tuple[int, Panel]]:
        for position in range(len(self)):
            while position >= len(self._order):
                self._wait_for_more()
            yield self._ended_at(position)

    def __aiter__(self) -> AsyncIterator[tuple[int, Panel]]:
        return _AsyncResults(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        if kind is None:
            self.close()
        else:
            abandon_batch(self)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *details: object) -> None:
        await despite_cancellation(partial(self.__exit__, kind))

    def __repr__(self) -> str:
        return f"<Batch: {self._summary()}>"

    def _repr_html_(self) -> str:
        from agentpost._core import notebook_html

        shown = self._questions[: notebook_html.MOST_ROWS]
        rows = [(str(index), *self._describe(index), each.token) for index, each in enumerate(shown)]
        columns = ("Job", "State", "Response", "Id")
        return notebook_html.frame(notebook_html.table(self._summary(), columns, rows, len(self)))

    def _summary(self) -> str:
        ended = len(self._order)
        return (
            f"{len(self):,} jobs, {self._answered:,} answered, {ended - self._answered:,} unanswered, "
            f"{len(self) - ended:,} not collected"
        )

    def _describe(self, index: int) -> tuple[str, str]:
        panel = self._panels.get(index) or self._read(index)
        state = "answered" if panel.complete else "pending" if panel.pending else "unreachable"
        return "failed" if panel.errors else state, " / ".join(each.body[:200] for each in panel.responses)

    def _ended_at(self, position: int) -> tuple[int, Panel]:
        index = self._order[position]
        return index, self._panels[index]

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
                    self._record({token: self._read(index) for token, index in self._awaited.items()})
                elif tokens := self._next_to_look_at():
                    self._collect(tokens)
                else:
                    self._watch.listen()
                    # Another thread may collect this batch's last panels, so no sleep is long.
                    return min(GRACE_SECONDS, self._collector.seconds_left())
            except (OSError, StorageFailed) as error:
                self._due.extend(self._awaited)
                failure = storage_failure(error) if isinstance(error, OSError) else error
                raise StorageFailed(f"{failure} The jobs were sent. Go on with this batch.") from error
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
            self._record(panels)
            self._collector.forget(panels)
        if not self._awaited:
            self._stop_waiting()

    def _record(self, panels: dict[str, Panel]) -> None:
        for token, panel in panels.items():
            self._panels[self._awaited[token]] = panel
            self._order.append(self._awaited.pop(token))
            self._answered += panel.complete
        if self._bar:
            self._bar.show(len(self._order), len(self._order) - self._answered)

    def _stop_waiting(self) -> None:
        with self._lock:
            self._is_waiting = False
            self._finalizer.detach()
            self._collector.abandon()
            self._watch.flag.set()
            if self._bar:
                self._bar.close()
                self._bar = None


class _AsyncResults:
    """No async generator, because one that a `break` leaves behind needs cleaning up by its event loop."""

    def __init__(self, batch: Batch) -> None:
        self._batch, self._position = batch, 0

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> tuple[int, Panel]:
        batch = self._batch
        if self._position == len(batch):
            raise StopAsyncIteration
        while self._position >= len(batch._order):
            await batch._wait_for_more_async()
        self._position += 1
        return batch._ended_at(self._position - 1)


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
            batch = Batch(office, sender, collector, sending.questions, shared.key)
            batch._due.extend(sending.found)
            sending.send()
        if not batch:
            batch._stop_waiting()
        elif progress:
            from agentpost._mail.batch_progress import ProgressBar

            batch._bar = ProgressBar(name_some(sending.questions[0].to), len(batch))
    except BaseException:
        collector.abandon()
        if batch:
            abandon_batch(batch)
        raise
    return batch


def abandon_batch(batch: Batch) -> None:
    """End a batch whose caller has failed or was cancelled. With a key, its jobs stay for the next try."""
    if batch._key is not None:
        batch._stop_waiting()
        return
    try:
        batch.close()
    except AgentPostError as error:  # It must not hide why the batch ended.
        log.warning("Some jobs of an abandoned batch could not be retracted. %s", error)


def _close_in_background(watch: AnswerWatch) -> None:
    """The garbage collector may call this in a thread that holds one of the watch's locks."""
    threading.Thread(target=watch.close, daemon=True).start()
