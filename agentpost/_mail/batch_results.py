"""What a caller sees of a batch, whether its jobs wait in a folder or on a hub."""

import threading
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Self

from agentpost._core.async_calls import despite_cancellation
from agentpost._core.errors import AgentPostError
from agentpost._core.ids import token_of
from agentpost._core.log import log
from agentpost._mail.panels import Panel

if TYPE_CHECKING:
    from agentpost._mail.batch_progress import ProgressBar


class Batch(ABC):
    """The jobs of one `ask_many`. `for` and `async for` give `(index, panel)` in the order of completion.

    Every job comes once, at the timeout with an incomplete panel. Leaving its `with` block closes it,
    except that an exception leaves the jobs of a batch with a key in place, to be picked up again.
    """

    def __init__(self, message_ids: Sequence[str], key: str | None) -> None:
        self._ids, self._key = message_ids, key
        self._panels: dict[int, Panel] = {}
        self._order: list[int] = []
        self._answered = 0
        self._bar: ProgressBar | None = None
        self._is_waiting, self._is_closed = True, False
        self._lock = threading.RLock()

    @property
    def message_ids(self) -> tuple[str, ...]:
        """The id of each job's question, in the order asked."""
        return tuple(self._ids)

    def results(self) -> list[Panel]:
        """Wait for every job, and return the panels in the order asked."""
        return [panel for _, panel in sorted(self)]

    async def results_async(self) -> list[Panel]:
        """`results`, without blocking the event loop."""
        return [panel for _, panel in sorted([each async for each in self])]

    @abstractmethod
    def close(self) -> None:
        """Stop waiting, and retract the jobs that are unanswered. Uncollected answers stay unread."""

    async def close_async(self) -> None:
        """`close`, without blocking the event loop. A cancellation does not cut it short."""
        await despite_cancellation(self.close)

    def __len__(self) -> int:
        return len(self._ids)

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

        shown = self._ids[: notebook_html.MOST_ROWS]
        rows = [(str(index), *self._describe(index), token_of(each)) for index, each in enumerate(shown)]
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

    def _show_progress(self, label: str) -> None:
        from agentpost._mail.batch_progress import ProgressBar

        self._bar = ProgressBar(label, len(self))

    def _record(self, ended: Iterable[tuple[int, Panel]]) -> None:
        for index, panel in ended:
            self._panels[index] = panel
            self._order.append(index)
            self._answered += panel.complete
        if self._bar:
            self._bar.show(len(self._order), len(self._order) - self._answered)

    def _stop_waiting(self) -> None:
        self._is_waiting = False
        bar, self._bar = self._bar, None
        if bar:
            bar.close()

    @abstractmethod
    def _read(self, index: int) -> Panel:
        """Return a job's panel as it is now, and claim nothing."""

    @abstractmethod
    def _wait_for_more(self) -> None:
        """Record the jobs that have ended, or else sleep for a while."""

    @abstractmethod
    async def _wait_for_more_async(self) -> None:
        """`_wait_for_more`, without blocking the event loop."""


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


def abandon_batch(batch: Batch) -> None:
    """End a batch whose caller has failed or was cancelled. With a key, its jobs stay for the next try."""
    if batch._key is not None:
        batch._stop_waiting()
        return
    try:
        batch.close()
    except AgentPostError as error:  # It must not hide why the batch ended.
        log.warning("Some jobs of an abandoned batch could not be retracted. %s", error)
