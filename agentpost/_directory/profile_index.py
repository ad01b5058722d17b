"""Every profile at one moment, arranged for look-up by label and by folder.

A large office keeps this in `.profiles.parsed`, which is safe to lose. A command among 1,000 agents then
asks for the time of each profile, in 3 ms, and is spared 30 ms of reading them.
"""

import marshal
import os
from binascii import crc32
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, cached_property
from typing import NamedTuple, Self

from agentpost._directory.addressing import Labels
from agentpost._store import files, system
from agentpost._store.light_files import is_settled
from agentpost._store.store import Store

_LAYOUT = 1
"""Raise it when `Labels` changes."""
_FEWEST_SAVED = 50

_Stamp = list[tuple[str, files.Signature | None]]


class _Saved(NamedTuple):
    """The labels are marshalled on their own, so that a search for a folder need not load them."""

    layout: int
    stamp: _Stamp
    labels: bytes
    roots: list[tuple[str, str]]
    """Each project root as it is written, with its agent."""


class ProfileIndex:
    def __init__(self, saved: _Saved) -> None:
        self._saved = saved

    @classmethod
    def current(cls, store: Store, known: Self | None) -> Self:
        """Return `known` if no profile has changed since it was made."""
        stamp, path = _stamp_of(store), f"{store.root}/.profiles.parsed"
        if known and known._saved.stamp == stamp:
            return known
        with suppress(OSError, EOFError, ValueError, TypeError):
            saved = _Saved(*marshal.loads(_verified(files.read(path))))
            if (saved.layout, saved.stamp) == (_LAYOUT, stamp):
                return cls(saved)
        is_worth_saving = len(stamp) >= _FEWEST_SAVED and all(is_settled(it[0]) for _, it in stamp if it)
        profiles = store.registry.profiles()
        roots = [(root, profile.name) for profile in profiles for root in profile.project_roots]
        saved = _Saved(_LAYOUT, stamp, marshal.dumps(Labels(profiles).tables()), roots)
        # Another process may be allowed to read what this one could not, and each must warn of damage.
        if is_worth_saving and not store.registry.has_met_damage:
            with suppress(OSError):
                data = marshal.dumps(tuple(saved))
                files.replace(path, _checksum(data) + data, durable=False)
        return cls(saved)

    @cached_property
    def labels(self) -> Labels:
        return Labels.from_tables(marshal.loads(self._saved.labels))

    @cached_property
    def roots(self) -> Mapping[str, list[str]]:
        owners: dict[str, dict[str, None]] = defaultdict(dict)
        real_path = cache(system.real_path)
        has_one_spelling = system.folded("A") == "A"  # Elsewhere only the disk knows how a name is spelled.
        for root, name in self._saved.roots:
            # Roots share their parents, so most need one system call, and not one for each of their parts.
            parent = os.path.dirname(root)
            is_real = has_one_spelling and real_path(parent) == parent and not os.path.islink(root)
            owners[root if is_real else real_path(root)][name] = None
        return {root: list(names) for root, names in owners.items()}


def _checksum(data: bytes) -> bytes:
    return crc32(data).to_bytes(4)


def _verified(content: bytes) -> bytes:
    """The file is not synced, so a power cut may have left zeros in the middle of it."""
    checksum, data = content[:4], content[4:]
    return data if checksum == _checksum(data) else b""


def _stamp_of(store: Store) -> _Stamp:
    agents = f"{store.root}/agents"
    return [(name, _signature(f"{agents}/{name}/profile.toml")) for name in files.names_in(agents)]


def _signature(path: str) -> files.Signature | None:
    try:
        return files.signature(path)
    except OSError:  # A stray file or a closed folder. Reading the profiles warns of it.
        return None
