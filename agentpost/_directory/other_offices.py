"""What this office knows of the others. Beside the spool's own folders, `offices/OFFICE/` holds:

names           every agent that was ever seen there, and so can be addressed
agents.json     their profiles
presence.json   their presence, which counts while `relay/link.json` says that the office is heard
progress/NAME   what that office has reported of NAME's letters, in the form of a `history.log`
closed/TOKEN    a letter from there that no mailbox holds, and that must not be delivered (again);
                it lists the recipients that got no copy here
closed.digests  the same for good, once the relay has compacted those files into it
confirmed.log   each letter that was confirmed there, this office's name then, and the agents that got it
epoch.out       the epoch of the pieces that go there, which only a 2.0 office asks to raise
epoch.in        pieces from there of an earlier epoch are ignored, since 2.0 may have forgotten their letter
rung            how far the rings in the spool's `received.log` have been sent
retired         exists if its mail is to be returned
"""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, TypeVar

import attrs

from agentpost._core.checks import is_name
from agentpost._core.conversion import to_data
from agentpost._core.errors import AgentPostError, UnsupportedFormat
from agentpost._core.ids import is_token
from agentpost._core.letters import Envelope
from agentpost._core.names import is_remote, split_address
from agentpost._core.presence import SILENT_AFTER_SECONDS, Activity, Presence
from agentpost._core.profiles import Profile
from agentpost._core.times import timestamp
from agentpost._store import files, system
from agentpost._store.arrival_log import Position, records_of
from agentpost._store.history import History
from agentpost._store.mail_folder import RECEIVED, MailFolder
from agentpost._store.toml_files import warn_of_damage

if TYPE_CHECKING:
    from agentpost._directory.colleagues import Colleague

Value = TypeVar("Value")

OFFLINE_AFTER_SECONDS = 10.0
_MAX_NAMES = 50_000


class _Cached(Generic[Value]):
    """A file that only the library writes, and the value that was last built from it."""

    def __init__(self, path: str, build: Callable[[bytes], Value], empty: Value) -> None:
        self.path, self._build, self._empty = path, build, empty
        self._cached: tuple[files.Signature | None, Value] = None, empty

    def load(self) -> Value:
        cached, signature = self._cached, files.signature(self.path)
        if cached[0] != signature:
            cached = self._cached = signature, self._parse()
        return cached[1]

    def save_json(self, value: object, *, durable: bool) -> None:
        data = json.dumps(value).encode()
        if data != files.read(self.path):
            files.replace(self.path, data, durable=durable)

    def _parse(self) -> Value:
        try:
            return self._build(data) if (data := files.read(self.path)) else self._empty
        except (ValueError, TypeError, KeyError, AttributeError, AgentPostError):
            warn_of_damage(self.path, "it is damaged. The relay writes it again when it next starts.")
            return self._empty


class Epoch:
    """A number that only the relay changes, and only upwards. The other office makes good a lost one."""

    def __init__(self, path: str) -> None:
        self._path, saved = path, files.read(path).strip()
        self.number = int(saved) if saved.isdigit() and len(saved) < 18 else 0

    def raise_to(self, number: int) -> None:
        if number > self.number:
            files.replace(self._path, b"%d\n" % number)
            self.number = number


class LinkRecord(NamedTuple):
    """What the relay last said of itself."""

    office: str
    server: str
    time: float
    """Zero once it has stopped."""
    problem: str
    """Why it is not connected, if it is not."""
    heard: dict[str, float]
    format: int = 1
    """The office format that the relay knows. One of format 1 does not say."""

    @property
    def is_running(self) -> bool:
        return timestamp() - self.time < SILENT_AFTER_SECONDS

    @property
    def is_connected(self) -> bool:
        return self.is_running and not self.problem

    def hears(self, office: str) -> bool:
        return self.is_connected and is_recent(self.heard.get(office, 0))

    def last_heard(self, office: str) -> datetime | None:
        return datetime.fromtimestamp(self.heard[office], UTC) if office in self.heard else None


class RemoteOffice:
    """Another office. Agents' names are bare here, as that office writes them."""

    def __init__(self, root: str, name: str) -> None:
        self.name = name
        self._folder = folder = f"{root}/offices/{name}"
        self._names = _Cached[dict[str, None]](f"{folder}/names", _words, {})
        self._closed = f"{folder}/closed"
        self._confirmed = f"{folder}/confirmed.log"
        self.digests_path = f"{folder}/closed.digests"
        self._profiles = _Cached[dict[str, Profile]](f"{folder}/agents.json", self._build_profiles, {})
        self._presence = _Cached[dict[str, Presence]](f"{folder}/presence.json", _build_presence, {})

    def create(self) -> None:
        if not files.exists(self._folder):
            files.make_folder(os.path.dirname(self._folder))
            files.make_folder(self._folder)

    def has_seen(self, name: str) -> bool:
        return name in self._names.load()

    def note_names(self, names: Iterable[str]) -> None:
        known = self._names.load()
        if new := [name for name in names if name not in known]:
            files.replace(self._names.path, "\n".join([*known, *new][-_MAX_NAMES:]).encode())

    def profiles(self) -> Mapping[str, Profile]:
        return self._profiles.load()

    def save_profiles(self, profiles: list[Profile]) -> None:
        self.note_names(profile.name for profile in profiles)
        self._profiles.save_json(to_data(profiles), durable=True)

    def presence(self) -> Mapping[str, Presence]:
        return self._presence.load()

    def save_presence(self, agents: Mapping[str, Presence]) -> None:
        self.note_names(agents)
        self._presence.save_json(to_data(agents), durable=False)

    def history(self, name: str) -> History:
        return History(f"{self._folder}/progress/{name}")

    def trim_logs(self, spool: MailFolder) -> None:
        """Drop the records of letters that the spool no longer holds."""
        names = filter(is_name, files.names_in(f"{self._folder}/progress"))
        paths = [spool.received_log.path, spool.history.path, self._confirmed]
        paths += [self.history(name).path for name in names]
        # The logs are read first, because a letter is on its shelf before it has a record.
        logs = {path: files.read(path) for path in paths}
        held = {token.encode() for token in spool.tokens(*RECEIVED)}
        for path, data in logs.items():
            if (kept := records_of(held, data)) != data:
                files.replace(path, kept)

    def note_confirmed(self, token: str, here: str, holders: Iterable[str]) -> None:
        files.append(self._confirmed, f"{' '.join([token, here, *holders])}\n".encode())

    def confirmed(self, here: str) -> dict[str, list[str]]:
        """Return who got each letter that was delivered there, while this office had this name."""
        records = map(str.split, files.read(self._confirmed).decode(errors="replace").splitlines())
        latest = {record[0]: record[2:] for record in records if record[1:2] == [here]}
        return {
            token: names
            for token, names in latest.items()
            if names and is_token(token) and all(map(is_name, names))
        }

    def spool_position(self) -> Position | None:
        offset, _, before = files.read(f"{self._folder}/rung").decode(errors="replace").partition(" ")
        return Position(int(offset), before) if offset.isdecimal() and int(offset) >= len(before) else None

    def save_spool_position(self, position: Position) -> None:
        with suppress(OSError):  # A ring may then come twice, which must not hold mail up.
            files.replace(
                f"{self._folder}/rung", f"{position.offset} {position.before}".encode(), durable=False
            )

    def epoch(self, direction: Literal["in", "out"]) -> Epoch:
        return Epoch(f"{self._folder}/epoch.{direction}")

    def closed(self) -> list[str]:
        return list(filter(is_token, files.names_in(self._closed)))

    def unserved(self, token: str) -> list[str] | None:
        """Return who got no copy here of a closed letter, or None if the letter is not closed."""
        path = f"{self._closed}/{token}"
        return None if files.is_missing(path) else list(_words(files.read(path)))

    def close(self, unserved_by_token: Mapping[str, list[str]]) -> None:
        self.create()
        for token, unserved in unserved_by_token.items():
            if unserved:
                files.replace(f"{self._closed}/{token}", "\n".join(unserved).encode())
            else:  # One sync covers all of these.
                os.close(files.open_creating(f"{self._closed}/{token}"))
        files.sync_folder(self._closed)

    def forget(self, tokens: Iterable[str]) -> None:
        for token in tokens:
            files.remove(f"{self._closed}/{token}")

    @property
    def is_retired(self) -> bool:
        return files.exists(f"{self._folder}/retired")

    def retire(self) -> None:
        files.remove(self._confirmed)  # An office that takes its name later is not owed its old mail.
        files.replace(f"{self._folder}/retired", b"")

    def reinstate(self) -> None:
        files.remove(f"{self._folder}/retired")

    def _build_profiles(self, data: bytes) -> dict[str, Profile]:
        return {
            each["name"]: Profile(**{**each, "name": f"{each['name']}@{self.name}"})
            for each in json.loads(data)
        }


class OtherOffices:
    """All the other offices, and the relay's own files in `relay/`. Agents are `name@office` here."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._link = _Cached[LinkRecord | None](f"{root}/relay/link.json", _build_link, None)
        self._reported = _Cached[dict[str, int] | None](f"{root}/relay/reported.json", _build_offsets, None)
        self._installation = f"{root}/relay/installation"
        self._offices: dict[str, RemoteOffice] = {}

    def office(self, name: str) -> RemoteOffice:
        if name not in self._offices:
            self._offices[name] = RemoteOffice(self._root, name)
        return self._offices[name]

    def office_names(self) -> list[str]:
        return sorted(filter(is_name, files.names_in(f"{self._root}/offices")))

    def has_seen(self, address: str) -> bool:
        name, office = split_address(address)
        return bool(is_name(office)) and self.office(office).has_seen(name)

    def close(self, letters: Iterable[Envelope]) -> None:
        """Call this before deleting letters. An office that missed our confirmation sends its own again."""
        by_office: dict[str, dict[str, list[str]]] = {}
        for letter in letters:
            if office := split_address(letter.sender)[1]:
                by_office.setdefault(office, {})[letter.token] = [
                    n for n in letter.recipients if is_remote(n)
                ]
        for office, closing in by_office.items():
            self.office(office).close(closing)

    def history(self, address: str) -> History:
        name, office = split_address(address)
        return self.office(office).history(name)

    def presence(self, address: str) -> Presence:
        name, office = split_address(address)
        return _as_known_now(self.office(office).presence().get(name, Presence()), office, self.link())

    def colleague(self, address: str) -> "Colleague | None":
        name, office = split_address(address)
        return next(self._colleagues(office, name), None) if self.has_seen(address) else None

    def colleagues(self) -> "dict[str, Colleague]":
        return {each.name: each for office in self.office_names() for each in self._colleagues(office)}

    def _colleagues(self, office: str, only: str | None = None) -> "Iterator[Colleague]":
        from agentpost._directory.colleagues import Colleague

        remote, link = self.office(office), self.link()
        if remote.is_retired:
            return
        profiles, presence = remote.profiles(), remote.presence()
        for name in [only] if only else sorted({*profiles, *presence}):
            if name in profiles or name in presence:
                address, state = f"{name}@{office}", presence.get(name, Presence())
                yield Colleague(
                    address, profiles.get(name) or Profile(address), _as_known_now(state, office, link)
                )

    def link(self) -> LinkRecord | None:
        return self._link.load()

    def require_relay_for_files(self) -> None:
        """A relay of format 1 runs on after an upgrade, and would send a letter without its files."""
        if (link := self.link()) and link.is_running and link.format == 1:
            raise UnsupportedFormat(
                "This office's relay still runs AgentPost 2.0, which carries no files. Restart the relay."
            )

    def save_link(self, record: LinkRecord) -> None:
        self._link.save_json(record._asdict(), durable=False)

    def reported(self) -> dict[str, int] | None:
        """Return how much of each local agent's history has been reported."""
        return self._reported.load()

    def save_reported(self, offsets: dict[str, int]) -> None:
        self._reported.save_json(offsets, durable=False)

    def installation(self) -> str:
        """Return a name for this office's files, which a copy of them lacks. Ask only inside `sole_relay`."""
        path = self._installation
        if not files.size(path):
            files.replace(path, os.urandom(8).hex().encode())
        return f"{files.read(path).decode(errors='replace')}-{system.stat(path).st_ino}"

    def drop_installation(self) -> None:
        files.remove(self._installation)

    @contextmanager
    def sole_relay(self) -> Iterator[bool]:
        """Be this office's one relay for the length of the block. False means that another is."""
        descriptor = files.open_creating(f"{self._root}/relay/lock")
        try:
            yield files.try_lock(descriptor)
        finally:
            files.unlock(descriptor)


other_offices_at = lru_cache(maxsize=16)(OtherOffices)


def is_recent(pulse_time: float) -> bool:
    return timestamp() - pulse_time < OFFLINE_AFTER_SECONDS


def _as_known_now(presence: Presence, office: str, link: LinkRecord | None) -> Presence:
    if not presence.is_live:
        return presence
    state = presence.state if link and link.hears(office) else Activity.OFFLINE
    return attrs.evolve(
        presence,
        state=state,
        needs_human=presence.needs_human and state is not Activity.OFFLINE,
        last_seen=link.last_heard(office) if link else None,
    )


def _words(data: bytes) -> dict[str, None]:
    return dict.fromkeys(data.decode(errors="replace").split())


def _build_presence(data: bytes) -> dict[str, Presence]:
    def build(state: str, last_seen: str | None, **rest: Any) -> Presence:
        return Presence(Activity(state), datetime.fromisoformat(last_seen) if last_seen else None, **rest)

    return {name: build(**fields) for name, fields in json.loads(data).items()}


def _build_link(data: bytes) -> LinkRecord:
    return LinkRecord(**json.loads(data))


def _build_offsets(data: bytes) -> dict[str, int]:
    return {name: int(offset) for name, offset in json.loads(data).items()}
