"""Tell other offices what has become of their letters, so that `trace` works there."""

from collections.abc import Iterator

from agentpost._core.names import split_address
from agentpost._directory.office import Office
from agentpost._relay.wire import Report
from agentpost._store import arrivals
from agentpost._store.mail_folder import RECEIVED, MailFolder


class Reporter:
    """Follows every mailbox's history."""

    def __init__(self, local: Office) -> None:
        self._store, self._other_offices = local.store, local.other_offices
        saved = self._other_offices.reported()
        if saved is None:
            saved = {box.name: box.history.size() for box in self._store.boxes()}
        self._sent = self._collected = saved

    def start_over(self) -> None:
        self._collected = self._sent

    def due(self) -> list[tuple[str, Report]]:
        """Return new reports, each with its office. A new call means that the last ones were sent."""
        self._sent = self._collected
        self._other_offices.save_reported(self._sent)
        offsets: dict[str, int] = {}
        reports = [report for box in self._store.boxes() for report in self._news(box, offsets)]
        self._collected = offsets
        return reports

    def _news(self, box: MailFolder, offsets: dict[str, int]) -> Iterator[tuple[str, Report]]:
        offset = offsets[box.name] = self._sent.get(box.name, 0)
        size = box.history.size()
        if size == offset:
            return
        events, offsets[box.name] = box.history.since(offset if offset < size else 0)
        for token, event, moment in events:
            letter = arrivals.envelope_if_sound(box, token, RECEIVED)
            if letter and (office := split_address(letter.sender)[1]):
                yield office, Report(token, box.name, event, moment)
