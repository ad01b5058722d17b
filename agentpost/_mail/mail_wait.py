"""Sleep until there is mail, without the lease: a host or a runtime may hold that for the same agent."""

from collections.abc import Callable

from agentpost._core.async_calls import in_thread
from agentpost._core.letters import Listing, Notify
from agentpost._core.presence import HEARTBEAT_SECONDS
from agentpost._mail import attention
from agentpost._store.doorbells import Doorbell
from agentpost._store.files import reports_storage_failure
from agentpost._store.store import Store
from agentpost._store.system.clock import uptime


class MailWait:
    """Unread mail ends it at once. Of the mail that comes later, only what may wake the agent does."""

    def __init__(
        self,
        store: Store,
        name: str,
        list_mail: Callable[..., Listing],
        page: Callable[[], Listing],
        timeout: float,
    ) -> None:
        self._store, self._name, self._list_mail, self._list_page = store, name, list_mail, page
        self._ends = uptime() + timeout
        self._seen: str | None = None

    def result(self) -> Listing:
        doorbell = self._arm()
        try:
            while (listing := self._look(doorbell)) is None:
                doorbell.sleep(self._time_to_sleep())
        finally:
            doorbell.close()
        return listing

    async def result_async(self) -> Listing:
        doorbell = await in_thread(self._arm, Doorbell.close)
        try:
            while (listing := await in_thread(lambda: self._look(doorbell))) is None:
                await doorbell.sleep_async(self._time_to_sleep())
        finally:
            doorbell.close()
        return listing

    def abandon(self) -> None:
        """It holds nothing until its result is asked for."""

    @reports_storage_failure
    def _arm(self) -> Doorbell:
        return self._store.box(self._name).doorbells.arm()

    def _time_to_sleep(self) -> float:
        return max(0, min(HEARTBEAT_SECONDS, self._ends - uptime()))

    def _look(self, doorbell: Doorbell) -> Listing | None:
        doorbell.clear()
        if self._seen is not None and self._time_to_sleep() and not self._has_waking_mail():
            return None
        listing = self._list_page()
        self._seen = listing.cursor
        return listing if listing or not self._time_to_sleep() else None

    def _has_waking_mail(self) -> bool:
        news, settings = self._list_mail(since=self._seen), self._store.settings()
        self._seen = news.cursor
        return any(attention.applied(each, self._name, settings) is not Notify.SILENT for each in news)
