"""One round of an office's alert thread. A cheap check decides whether the list is worth reading."""

import math
import os
import time

from agentpost._admin.need_finder import NeedFinder
from agentpost._admin.needs import NeedKind
from agentpost._alerts.duty import Duty
from agentpost._alerts.outlets import DESKTOP, SERVICES, chosen_outlets
from agentpost._alerts.settings import AlertSettings, read_settings, settings_path
from agentpost._alerts.timing import Cost
from agentpost._core.errors import AgentPostError, InvalidInput
from agentpost._core.log import log
from agentpost._core.names import OPERATOR_NAME
from agentpost._directory.office import office_of
from agentpost._store import files
from agentpost._store.dialog_mark import has_dialog
from agentpost._store.store import Store
from agentpost._store.system import real_path
from agentpost._tasks.board_state import BoardStateFile

_ROUND_SECONDS, _STANDBY_SECONDS, _UNPROMPTED_SECONDS = 2, 4, 8
# Shares of one core. The idle one is taken twice: by the checks, and by the looks that nothing prompted.
_IDLE_SHARE, _BUSY_SHARE = 0.00015, 0.01


class Rounds:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._duties = {outlet: Duty(store, outlet) for outlet in (DESKTOP, SERVICES)}
        self._finder = NeedFinder(office_of(store))
        self._check_cost, self._look_cost = Cost(), Cost()
        self._signs: object = None
        self._looked_at = -math.inf
        self._complaint = ""
        self._path = settings_path()
        self._is_in_office = real_path(self._path).startswith(f"{real_path(store.root)}{os.sep}")

    def run(self) -> float:
        """Return the seconds until the next round."""
        settings = self._settings()
        chosen = chosen_outlets(settings)
        for outlet in self._duties.keys() - chosen:
            self._duties[outlet].release()
        duties = [self._duties[outlet] for outlet in chosen if self._duties[outlet].hold()]
        if not duties:
            self._signs = None
            return _STANDBY_SECONDS
        with self._check_cost.measuring():
            signs = self._signs_of_change()
        is_prompted = signs != self._signs or any(duty.has_newcomers for duty in duties)
        share, at_least = (_BUSY_SHARE, 0) if is_prompted else (_IDLE_SHARE, _UNPROMPTED_SECONDS)
        if time.monotonic() - self._looked_at >= self._look_cost.interval(share, at_least):
            self._signs = signs
            self._look(duties, settings)
        if any(duty.has_newcomers for duty in duties):
            return 1
        return self._check_cost.interval(_IDLE_SHARE, _ROUND_SECONDS)

    def close(self) -> None:
        for duty in self._duties.values():
            duty.release()

    def _signs_of_change(self) -> object:
        """These change with a question for the operator, a step on the board, or a dialog."""
        store = self._store
        return (
            store.box(OPERATOR_NAME).received_log.size(),
            files.signature(BoardStateFile(store.root).path),
            [box.name for box in store.boxes() if has_dialog(box)],
        )

    def _look(self, duties: list[Duty], settings: AlertSettings) -> None:
        with self._look_cost.measuring():
            needs = [
                need
                for need in self._finder.find()
                if need.kind is not NeedKind.PAUSED and (need.is_for_operator or not settings.only_mine)
            ]
        self._looked_at = time.monotonic()
        for duty in duties:
            duty.tell(needs, settings)

    def _settings(self) -> AlertSettings:
        """Settings that cannot be used give way to the defaults, so that the desktop is still told."""
        try:
            if self._is_in_office:
                raise InvalidInput(f"{self._path} lies in the office, where agents can write.")
            return read_settings()
        except AgentPostError as error:
            if str(error) != self._complaint:
                self._complaint = str(error)
                log.warning("The alert settings are not used. %s", error)
            return AlertSettings()
