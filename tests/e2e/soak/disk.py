"""A disk that keeps only what it has promised to. docs/project/reliability.md states the model."""

import os
import threading
from contextlib import contextmanager
from pathlib import Path
from stat import S_ISDIR, S_ISREG
from typing import NamedTuple

from tests.e2e.soak.system_calls import intercepted, path_of


def cut_short(data):
    return data[: len(data) // 2]


def end_in_zeros(data):
    """The file's new size has reached the disk, and its last block has not."""
    return data[:-2].ljust(len(data), b"\0")


TEARS = (None, cut_short, end_in_zeros)


class Node:
    """A file or a folder. It outlives its inode number, which the real file system may use again."""

    def __init__(self, is_folder):
        self.is_folder = is_folder


class Change(NamedTuple):
    """One step that reaches the disk whole or not at all, except that a write may be torn."""

    description: str
    names: dict
    """What each (folder, name) now leads to, if anything."""
    file: Node | None = None
    offset: int = 0
    data: bytes | None = None
    """What was written at `offset`. None cuts the file off there."""

    @property
    def places(self):
        return {self.file} if self.file else self.names.keys()

    def is_flushed_with(self, node):
        return self.file is node or any(folder is node for folder, _ in self.names)


class Moment(NamedTuple):
    """An instant at which the power may go: how many changes were made, and which are still at risk."""

    made: int
    unsynced: tuple


class Disk:
    """Records all that this process does below `top`. What is there already counts as synced."""

    def __init__(self, top):
        self._top, self._lock = str(top), threading.RLock()
        self._nodes, self._changes, self._unsynced = {}, [], set()
        self.moments = []
        self._top_node = self._adopt(top)
        self._unsynced.clear()

    @contextmanager
    def recording(self):
        with intercepted(self._record):
            yield

    def now(self):
        return Moment(len(self._changes), tuple(sorted(self._unsynced)))

    def survivors(self, moment, random):
        """Yield sets of unsynced changes that could outlive a cut: none, all, one, all but one, or some."""
        unsynced = moment.unsynced
        yield frozenset()
        yield frozenset(unsynced)
        for number in unsynced:
            yield frozenset(self._with_earlier({number}, unsynced))
            yield frozenset(each for each in unsynced if number not in self._with_earlier({each}, unsynced))
            yield frozenset(self._with_earlier(random.sample(unsynced, len(unsynced) // 3), unsynced))

    def image(self, moment, survivors, *, tear=None):
        """Return each path with its bytes, or None for a folder, and the first path of the same file."""
        kept = [
            number for number in range(moment.made) if number in survivors or number not in moment.unsynced
        ]
        last_writes = {self._changes[number].file: number for number in sorted(survivors)} if tear else {}
        names, contents = {}, {}
        for number in kept:
            change = self._changes[number]
            names.update(change.names)
            if change.file:
                if change.data and last_writes.get(change.file) == number:
                    change = change._replace(data=tear(change.data))
                contents[change.file] = _rewritten(contents.get(change.file, b""), change)
        first_paths = {}
        return tuple(
            (path, None if node.is_folder else contents.get(node, b""), first_paths.setdefault(node, path))
            for path, node in _walk(names, self._top_node, "")
        )

    def explain(self, moment, survivors):
        fates = (
            f"  {'kept' if number in survivors else 'LOST'}  {self._changes[number].description}"
            for number in moment.unsynced
        )
        return "\n".join([f"The power went after: {self._changes[moment.made - 1].description}", *fates])

    def _with_earlier(self, chosen, unsynced):
        """A change cannot reach the disk before an earlier one to the same name or file."""
        needed, places = set(), set()
        for number in sorted(unsynced, reverse=True):
            if number in chosen or places & self._changes[number].places:
                needed.add(number)
                places |= self._changes[number].places
        return needed

    def _record(self, name, call, target, *arguments, **options):
        path = path_of(target, options.get("dir_fd"))
        if not f"{path}/".startswith(f"{self._top}/") or name == "mkfifo":
            return call(target, *arguments, **options)
        with self._lock:
            existed = os.path.lexists(path)
            result = call(target, *arguments, **options)
            label = f"{name} {path.removeprefix(self._top)}"
            if name in ("open", "mkdir"):
                assert name == "mkdir" or not arguments[0] & os.O_TRUNC, "the model lacks O_TRUNC"
                if not existed:
                    self._adopt(path, label)
            elif name in ("unlink", "rmdir"):
                self._add(Change(label, {self._place(path): None}))
            elif name in ("link", "rename"):
                self._record_new_name(name, label, path, os.fspath(arguments[0]))
            elif node := self._node(target):
                self._record_content(name, label, node, target, arguments, result)
            return result

    def _record_new_name(self, name, label, source, target):
        names = {self._place(target): self._node(target)}
        if name == "rename" and not os.path.lexists(source):
            names[self._place(source)] = None
        self._add(Change(f"{label} to {target.removeprefix(self._top)}", names))

    def _record_content(self, name, label, node, target, arguments, result):
        if name == "fsync":
            flushed = {number for number in self._unsynced if self._changes[number].is_flushed_with(node)}
            self._unsynced -= self._with_earlier(flushed, self._unsynced)
        elif name in ("truncate", "ftruncate"):
            self._add(Change(label, {}, node, arguments[0]))
        else:
            offset = arguments[1] if name == "pwrite" else os.lseek(target, 0, os.SEEK_CUR) - result
            self._add(Change(label, {}, node, offset, arguments[0][:result]))

    def _add(self, change):
        self._unsynced.add(len(self._changes))
        self._changes.append(change)
        self.moments.append(self.now())

    def _adopt(self, path, label=""):
        path = Path(path)
        node = self._nodes[path.stat().st_ino] = Node(path.is_dir())
        if str(path) != self._top:
            self._add(Change(label, {self._place(path): node}))
        if node.is_folder:
            for child in path.iterdir():
                self._adopt(child)
        elif data := path.read_bytes():
            self._add(Change(label, {}, node, 0, data))
        return node

    def _node(self, target):
        status = os.stat(target)
        return self._nodes[status.st_ino] if S_ISDIR(status.st_mode) or S_ISREG(status.st_mode) else None

    def _place(self, path):
        folder, name = os.path.split(path)
        return self._node(folder), name


def restore(image, top):
    for path, data, first_path in image:
        if data is None:
            (top / path).mkdir(0o700)
        elif path == first_path:
            (top / path).write_bytes(data)
        else:
            (top / path).hardlink_to(top / first_path)


def _rewritten(content, change):
    start = content[: change.offset].ljust(change.offset, b"\0")
    if change.data is None:
        return start
    return start + change.data + content[change.offset + len(change.data) :]


def _walk(names, folder, prefix):
    for name, node in sorted(
        (name, node) for (parent, name), node in names.items() if parent is folder and node
    ):
        yield f"{prefix}{name}", node
        if node.is_folder:
            yield from _walk(names, node, f"{prefix}{name}/")
