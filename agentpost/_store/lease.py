"""The consumer lease, and the heartbeat from which presence is read.

`adapter/lease` is locked by the one consumer. `adapter/heartbeat` is locked too, from before it got
its name, so a sender can test that lock without ever standing in the way of a new consumer.
"""

import os
from contextlib import suppress
from typing import NamedTuple
from weakref import WeakSet

from agentpost._core.checks import is_name
from agentpost._core.presence import SILENT_AFTER_SECONDS, Activity
from agentpost._core.times import timestamp
from agentpost._store import files, system
from agentpost._store.life_locks import remove_unlocked
from agentpost._store.mail_folder import MailFolder

_RECORD_WIDTH = 128
# The fault has a line of its own, of a fixed width, so that it can be written on a full disk.
_FAULT_WIDTH = 384
# A host that is killed in the middle of a turn never says that the turn has ended.
_HOOK_SILENCE_SECONDS = 600


class Heartbeat(NamedTuple):
    time: float
    activity: Activity
    adapter: str
    resident: bool
    """Whether a process stays to wake the agent. If not, the record only says when it last looked."""
    locked: bool = False
    fault: str = ""
    members: int = 0
    """For a pool, whose members' records are summed up in one: how many are live."""
    busy: int = 0

    def is_live(self, now: float) -> bool:
        return self.locked and now - self.time < SILENT_AFTER_SECONDS

    def is_in_hooked_turn(self, now: float) -> bool:
        """Say whether a host's hooks, with no resident process, have lately shown a running turn."""
        return (
            not self.resident
            and self.activity is Activity.WORKING
            and now - self.time < _HOOK_SILENCE_SECONDS
        )

    def is_running(self, now: float) -> bool:
        """Say whether the agent is live, or is in a turn that only hooks show."""
        return self.is_live(now) or self.is_in_hooked_turn(now)

    def encode(self) -> bytes:
        # The fourth column is unused. It stays, because every reader of format 1 expects five.
        record = f"{self.time:.3f} {self.activity} {self.adapter} - {self.resident:d}"
        fault = " ".join(self.fault.split()).encode(errors="replace")[: _FAULT_WIDTH - 1]
        return f"{record:{_RECORD_WIDTH - 1}}\n".encode() + fault.ljust(_FAULT_WIDTH - 1) + b"\n"


def read_heartbeat(box: MailFolder) -> Heartbeat | None:
    """Return the consumer's record, or one for its pool, or else the last that anybody wrote."""
    single, folder = _read_record(f"{box.adapter_folder}/heartbeat"), f"{box.adapter_folder}/members"
    if (single and single.locked) or not files.exists(folder):
        return single
    members = list(filter(None, (_read_record(f"{folder}/{name}") for name in files.names_in(folder))))
    if not (live := [each for each in members if each.is_live(timestamp())]):
        return max(filter(None, [single, *members]), key=lambda each: (each.locked, each.time), default=None)
    busy = sum(each.activity is Activity.WORKING for each in live)
    return max(live)._replace(
        activity=Activity.WORKING if busy else Activity.IDLE,
        fault=min(each.fault for each in live),  # A pool is stalled only if all its members are.
        members=len(live),
        busy=busy,
    )


def _read_record(path: str) -> Heartbeat | None:
    try:
        descriptor = system.open_file(path, os.O_RDONLY)
    except (FileNotFoundError, NotADirectoryError):
        return None
    try:
        locked = not files.try_lock(descriptor, shared=True)
        data = os.read(descriptor, _RECORD_WIDTH + _FAULT_WIDTH)
        moment, activity, adapter, _, resident = data[:_RECORD_WIDTH].decode().split()
        fault = data[_RECORD_WIDTH:].strip().decode(errors="ignore")
        if not (is_name(adapter) and 0 < float(moment) < 1e11):
            return None
        return Heartbeat(float(moment), Activity(activity), adapter, resident == "1", locked, fault)
    except ValueError:
        return None  # The heartbeat is never synced, so a power cut may have torn it.
    finally:
        files.unlock(descriptor)


def record_visit(box: MailFolder, adapter: str, activity: Activity = Activity.IDLE) -> None:
    """Note that an agent with no resident process has just looked, unless a consumer holds its mailbox."""
    current = read_heartbeat(box)
    if not (current and current.locked):
        record = Heartbeat(timestamp(), activity, adapter, resident=False)
        _overwrite(f"{box.adapter_folder}/heartbeat", record.encode())


def _overwrite(path: str, record: bytes) -> None:
    """A rename could displace the file of a consumer that has just started, so this writes in place."""
    descriptor = files.open_creating(path)
    try:
        system.pwrite(descriptor, record, 0)
    finally:
        os.close(descriptor)


class Lease:
    """The right to be a mailbox's one consumer. It is not safe for threads; its owner takes care of that."""

    _is_shared = False

    def __init__(self, box: MailFolder, adapter: str) -> None:
        self._lease_path = f"{box.adapter_folder}/lease"
        self._heartbeat_path = f"{box.adapter_folder}/heartbeat"
        self._adapter = adapter
        self._descriptors: tuple[int, int] | None = None

    @property
    def is_held(self) -> bool:
        return self._descriptors is not None

    def try_acquire(self, activity: Activity = Activity.IDLE) -> bool:
        lease = files.open_creating(self._lease_path)
        try:
            if not (files.try_lock(lease, shared=self._is_shared) and files.is_at(lease, self._lease_path)):
                os.close(lease)
                return False
            self._descriptors = lease, self._publish(self._record(activity))
        except BaseException:
            os.close(lease)
            raise
        _held.add(self)
        system.keep_descriptors_free(lease)
        return True

    def is_intact(self) -> bool:
        """Say whether the files are still ours. If somebody deleted them, another may take the lease."""
        paths = (self._lease_path, self._heartbeat_path)
        return self._descriptors is not None and all(map(files.is_at, self._descriptors, paths))

    def beat(self, activity: Activity, fault: str = "") -> None:
        if self._descriptors:
            system.pwrite(self._descriptors[1], self._record(activity, fault), 0)

    def release(self) -> None:
        with suppress(OSError):
            self.beat(Activity.OFFLINE)
        for descriptor in reversed(self._give_up()):
            files.unlock(descriptor)

    def _give_up(self) -> tuple[int, ...]:
        descriptors, self._descriptors = self._descriptors, None
        _held.discard(self)
        return descriptors or ()

    def _record(self, activity: Activity, fault: str = "") -> bytes:
        return Heartbeat(timestamp(), activity, self._adapter, resident=True, fault=fault).encode()

    def _publish(self, record: bytes) -> int:
        temporary = f"{self._heartbeat_path}.new"
        descriptor = files.lock(temporary)
        try:
            files.write_all(descriptor, record, temporary)
            system.rename(temporary, self._heartbeat_path)
        except BaseException:
            os.close(descriptor)
            raise
        return descriptor


class PoolLease(Lease):
    """A member's share of the lease. It keeps a lone consumer out, and has a heartbeat file of its own."""

    _is_shared = True

    def __init__(self, box: MailFolder, adapter: str) -> None:
        super().__init__(box, adapter)
        self._last_seen_path, self._folder = self._heartbeat_path, f"{box.adapter_folder}/members"

    def release(self) -> None:
        if self.is_held:
            with suppress(OSError):
                files.remove(self._heartbeat_path)
                _overwrite(self._last_seen_path, self._record(Activity.OFFLINE))
        super().release()

    def _publish(self, record: bytes) -> int:
        remove_unlocked(self._folder)
        self._heartbeat_path = f"{self._folder}/{os.urandom(6).hex()}"
        descriptor = files.lock(self._heartbeat_path)
        try:
            files.write_all(descriptor, record, self._heartbeat_path)
        except BaseException:
            os.close(descriptor)
            raise
        return descriptor


_held: WeakSet[Lease] = WeakSet()


def _drop_inherited_leases() -> None:
    """A forked child shares its parent's locks, and would keep a dead parent's mailbox live."""
    for lease in list(_held):
        for descriptor in lease._give_up():
            os.close(descriptor)


system.register_at_fork(after_in_child=_drop_inherited_leases)
