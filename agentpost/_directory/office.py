"""One office as every feature sees it: its store, who is in it, and what they answer to."""

import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from agentpost._core.checks import suggestion
from agentpost._core.names import OPERATOR_NAME, is_remote
from agentpost._core.operations import Access, Operation
from agentpost._core.presence import Activity, Presence
from agentpost._core.times import timestamp
from agentpost._directory.addressing import Labels
from agentpost._store.activity_marks import note_activity
from agentpost._store.dialog_mark import has_dialog
from agentpost._store.files import storage_failure
from agentpost._store.lease import read_heartbeat
from agentpost._store.pauses import is_paused
from agentpost._store.store import Root, Store, locate_store
from agentpost._store.toml_files import warn_of_damage

if TYPE_CHECKING:
    from agentpost._directory.colleagues import Colleague
    from agentpost._directory.other_offices import OtherOffices
    from agentpost._directory.profile_index import ProfileIndex

# Changes through the library are seen at once. Profiles edited by hand are seen within this long.
_HAND_EDIT_SECONDS = 1.0
_ATTENDED_SECONDS = 10.0
_NEVER_SEEN = Presence()


class _Index(NamedTuple):
    profiles: "ProfileIndex"
    revision: bytes
    checked: float


class Office:
    def __init__(self, store: Store) -> None:
        self.store, self.root = store, store.root
        self._index: _Index | None = None

    def run(self, declared: Operation, arguments: tuple[Any, ...], keywords: Mapping[str, Any]) -> Any:
        """Run an operation on this folder. An unknown format is refused, and a disk's failure explained."""
        try:
            if not declared.any_format:
                self.store.settings()
            if declared.changes and declared.access is Access.AGENT and hasattr(arguments[0], "name"):
                note_activity(self.store.root, arguments[0].name)
            return declared.body(*arguments, **keywords)
        except OSError as error:
            raise storage_failure(error) from error

    def has_agent(self, name: str) -> bool:
        return self.store.has_mailbox(name)

    def require(self, name: str) -> str:
        return self.store.require(name)

    def groups(self) -> Mapping[str, tuple[str, ...]]:
        return self.store.registry.groups()

    def groups_of(self, name: str) -> list[str]:
        return [group for group, members in self.groups().items() if name in members]

    def members_of(self, group: str) -> Sequence[str]:
        """Return the members that exist. Any other was mistyped by hand, and gets a warning."""
        members = self.groups().get(group, ())
        known = [name for name in members if self.is_known(name)]
        for name in sorted({*members} - {*known}):
            warn_of_damage("groups.toml", self.describe_stranger(group, name))
        return known

    def is_known(self, name: str) -> bool:
        return self.has_agent(name) or self.has_remote(name)

    def describe_stranger(self, group: str, name: str) -> str:
        hint = suggestion(name, self.store.registry.names())
        return f"The group {group!r} lists {name!r}, which is no agent and is left out.{hint}"

    def labels(self) -> Labels:
        return self._current().labels

    def project_roots(self) -> Mapping[str, list[str]]:
        """Return each registered root, with links resolved, and the agents that name it."""
        return self._current().roots

    @cached_property
    def other_offices(self) -> "OtherOffices":
        from agentpost._directory.other_offices import other_offices_at

        return other_offices_at(self.store.root)

    def remote(self) -> "Mapping[str, Colleague]":
        return self.other_offices.colleagues()

    def without_own_office(self, name: str) -> str:
        """`@local` means this office, and so does the name by which the others know it."""
        agent, _, office = name.rpartition("@")
        is_here = office == "local" or (
            agent and (link := self.other_offices.link()) and link.office == office
        )
        return agent if agent and is_here else name

    def has_remote(self, name: str) -> bool:
        """Say whether `name@office` was ever seen. If it is gone now, its mail comes back as an error."""
        return is_remote(name) and self.other_offices.has_seen(name)

    def remote_names(self) -> Sequence[str]:
        return list(self.remote())

    def neighbours(self, name: str, others: Sequence[str]) -> Sequence[str]:
        from agentpost._directory.homes import neighbours

        return neighbours(self, name, others)

    def is_live(self, name: str) -> bool:
        return self.presence(name).is_live

    def presence(self, name: str) -> Presence:
        if is_remote(name):
            return self.other_offices.presence(name)
        note = self.store.registry.fact(name, "note")
        beat, paused = read_heartbeat(self.store.box(name)), is_paused(self.store.root, name)
        if beat is None:
            return Presence(note=note, paused=paused) if note or paused else _NEVER_SEEN
        state = beat.activity if beat.is_live(timestamp()) else Activity.OFFLINE
        if name == OPERATOR_NAME and not beat.resident and timestamp() - beat.time < _ATTENDED_SECONDS:
            state = Activity.IDLE
        fault = "" if state is Activity.OFFLINE else beat.fault
        last_seen = datetime.fromtimestamp(beat.time, UTC)
        is_in_turn = state is Activity.WORKING or beat.is_in_hooked_turn(timestamp())
        needs_human = is_in_turn and has_dialog(self.store.box(name))
        return Presence(
            state,
            last_seen,
            beat.adapter,
            note,
            not beat.resident,
            fault,
            members=beat.members,
            busy=beat.busy,
            needs_human=needs_human,
            paused=paused,
        )

    def _current(self) -> "ProfileIndex":
        index, revision = self._index, self.store.registry.revision()
        if index and index.revision != revision:
            index = None
        if not index or time.monotonic() - index.checked >= _HAND_EDIT_SECONDS:
            from agentpost._directory.profile_index import ProfileIndex  # A plain name needs none.

            profiles = ProfileIndex.current(self.store, index.profiles if index else None)
            index = self._index = _Index(profiles, revision, time.monotonic())
        return index.profiles


office_of = lru_cache(maxsize=16)(Office)


def office_at(root: Root) -> Office:
    """Return the back end that runs the operations of an object with this `root`."""
    return office_of(locate_store(root))
