"""The feed of events for observers. A file watch is the hint; the arrival logs are the truth."""

import threading
import time
from collections.abc import AsyncGenerator, Iterator

from agentpost._admin.reports import Change, OfficeEvent
from agentpost._core.presence import HEARTBEAT_SECONDS, Presence
from agentpost._core.times import now, timestamp
from agentpost._directory.office import Office
from agentpost._directory.presence_watch import PresenceWatch
from agentpost._store import arrivals, files
from agentpost._store.arrival_log import Position
from agentpost._store.delays import deliver_due, next_due
from agentpost._store.file_watch import changed_agents
from agentpost._store.mail_folder import RECEIVED, UNREAD, MailFolder


class _Follower:
    """How far one mailbox has been reported."""

    def __init__(self, office: Office, box: MailFolder, *, from_start: bool) -> None:
        self._box = box
        arrival_log = box.received_log
        if not from_start:
            arrivals.survey(box, (UNREAD,))
        self._position = Position() if from_start else arrival_log.position_at(arrival_log.size())
        self._history_offset = 0 if from_start else box.history.size()
        self._revision = box.revision(UNREAD)
        self._presence = None if from_start else _reported_fields(office.presence(box.name))

    def mail_events(self) -> Iterator[OfficeEvent]:
        box, arrival_log = self._box, self._box.received_log
        # History is read first and reported last, so that no claim is reported before its delivery.
        history, self._history_offset = box.history.since(self._history_offset)
        news = arrival_log.records_after(self._position)
        if news is None:  # The arrival log was rebuilt, so what it holds is no news.
            news = [], arrival_log.position_at(arrival_log.size())
        records, self._position = news
        happened = [(record[1:], Change.DELIVERED, now()) for record in records if record.startswith("+")]
        happened += [(token, Change(event.value), moment) for token, event, moment in history]
        for token, change, moment in happened:
            if envelope := arrivals.envelope_if_sound(box, token, RECEIVED):
                yield OfficeEvent(change, box.name, moment, envelope)

    def has_letters_due(self) -> bool:
        return next_due(self._box) <= timestamp()

    def unwatched_events(self, presence: Presence) -> Iterator[OfficeEvent]:
        """Look for what no watch reports: letters that came by `cp`, and a change of presence."""
        deliver_due(self._box)
        revision = self._box.revision(UNREAD)
        if (revision is None or revision != self._revision) and arrivals.is_sweep_due(self._box):
            self._revision = revision
            arrivals.survey(self._box, (UNREAD,))
        yield from self.mail_events()
        if _reported_fields(presence) != self._presence:
            self._presence = _reported_fields(presence)
            yield OfficeEvent(Change.PRESENCE, self._box.name, now(), presence=presence)


def events(office: Office, only: str | None, stop: threading.Event) -> Iterator[OfficeEvent]:
    """Take note of where every arrival log ends now, and return the events that follow."""
    store = office.store

    def names() -> list[str]:
        return [only] if only else store.registry.folder_names()

    def follow() -> Iterator[OfficeEvent]:
        last_round, watch, stirred = 0.0, PresenceWatch(office), set[str]()
        try:
            for changed in changed_agents(store, only, stop):
                stirred |= changed
                for name in changed & followers.keys():
                    yield from followers[name].mail_events()
                if time.monotonic() - last_round >= HEARTBEAT_SECONDS:
                    last_round = time.monotonic()
                    store.outbox.recover()
                    stirred.update(name for name, each in followers.items() if each.has_letters_due())
                    due, stirred = watch.round(names(), stirred), set()
                    for name in due:
                        if name not in followers:
                            followers[name] = _Follower(office, store.box(name), from_start=True)
                        yield from followers[name].unwatched_events(watch.presences[name])
        except OSError as error:
            raise files.storage_failure(error) from error

    followers = {name: _Follower(office, store.box(name), from_start=False) for name in names()}
    return follow()


async def events_without_blocking(
    feed: Iterator[OfficeEvent], stop: threading.Event
) -> AsyncGenerator[OfficeEvent, None]:
    import anyio

    # A feed may sleep for hours, and must not use up one of the threads that other async calls share.
    own_thread = anyio.CapacityLimiter(1)
    try:
        while event := await anyio.to_thread.run_sync(
            lambda: next(feed, None), abandon_on_cancel=True, limiter=own_thread
        ):
            yield event
    finally:
        stop.set()


def _reported_fields(presence: Presence) -> tuple[object, ...]:
    return presence.state, presence.note, presence.fault, presence.needs_human, presence.paused
