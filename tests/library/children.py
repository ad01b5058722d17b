"""Run a test's own functions in other processes, and kill them. Without fork they are pickled."""

import itertools
import os
import shutil
import signal
import subprocess
import sys
import threading
import traceback
from functools import partial
from pathlib import Path

from tests.library.disk_calls import DISK_CHANGES, before_disk_call, before_each_disk_call

_CAN_FORK = hasattr(os, "fork")
_KILL = getattr(signal, "SIGKILL", signal.SIGTERM)  # On Windows any signal ends a process at once.
_KILLED = -_KILL if _CAN_FORK else _KILL
_UNPICKLE = (
    "import pickle, sys; work = pickle.load(sys.stdin.buffer); print(flush=True); sys.stdin.read(); work()"
)

_spawned = {}


def die():
    """End this process as `kill -9` would."""
    os.kill(os.getpid(), _KILL)


def set_frozen(process, is_frozen):
    """Stop a process without ending it, or let it go on."""
    if _CAN_FORK:
        process.send_signal(signal.SIGSTOP if is_frozen else signal.SIGCONT)
        return
    import psutil

    launched = psutil.Process(process.pid)  # In a virtual environment, python.exe starts the real one.
    for each in (launched, *launched.children()):
        (each.suspend if is_frozen else each.resume)()


def open_descriptors():
    """Count those below 1,024."""

    def is_open(descriptor):
        try:
            os.get_inheritable(descriptor)
        except OSError:
            return False
        return True

    return sum(map(is_open, range(1024)))


def fork(work):
    """Return the id of a process that runs `work`."""
    if not _CAN_FORK:
        return _let_go(_spawn(work))
    if child := os.fork():
        return child
    try:
        work()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def exit_code(child):
    if _CAN_FORK:
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    with _spawned.pop(child) as process:
        return process.wait()


def race(*jobs):
    """Run each job in a process of its own, all from the same moment."""
    children = _forked_together(jobs) if _CAN_FORK else _spawned_together(jobs)
    assert [exit_code(child) for child in children] == [0] * len(jobs)


def is_killed_at(step, work, calls=DISK_CHANGES):
    """Run `work` in a process that is killed before that call to the disk, if it makes so many."""

    def doomed():
        with before_disk_call(step, die, calls, in_new_threads=True):
            work()

    code = exit_code(fork(doomed))
    assert code in (0, _KILLED)
    return code != 0


def crashes(root, work, calls=DISK_CHANGES):
    """Yield a copy of the office for each step at which `work` can be killed."""
    if not _CAN_FORK:
        yield from _copies_at_each_step(root, work, calls)
        return
    for step in itertools.count():
        office = Path(shutil.copytree(root, f"{root}-{step}"))
        if not is_killed_at(step, partial(work, office), calls):
            assert step, "it never came to the disk"
            return
        yield office


def _copies_at_each_step(root, work, calls):
    """A process for each step would be too slow. A copy that is taken before a step is what a kill leaves."""
    office, copies, turn = Path(shutil.copytree(root, f"{root}-whole")), [], threading.Lock()

    def copy(step):
        with turn:
            copies.append(_copy_with_links(office, Path(f"{root}-{step}")))

    with before_each_disk_call(copy, calls, in_new_threads=True):
        work(office)
    assert copies, "it never came to the disk"
    return copies


def _copy_with_links(source, target):
    first_copies = {}

    def copy(old, new):
        first = first_copies.setdefault(os.stat(old).st_ino, new)
        return shutil.copy2(old, new) if first == new else os.link(first, new)

    return shutil.copytree(source, target, copy_function=copy)


def _forked_together(jobs):
    gate, opener = os.pipe()

    def at_the_signal(job):
        os.close(opener)
        os.read(gate, 1)
        job()

    children = [fork(partial(at_the_signal, job)) for job in jobs]
    os.close(opener)
    os.close(gate)
    return children


def _spawned_together(jobs):
    processes = list(map(_spawn, jobs))
    for process in processes:
        process.stdout.readline()
    return list(map(_let_go, processes))


def _spawn(work):
    import cloudpickle

    pickled = cloudpickle.dumps(work)
    process = subprocess.Popen(
        [sys.executable, "-c", _UNPICKLE], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    process.stdin.write(pickled)
    process.stdin.flush()
    _spawned[process.pid] = process
    return process


def _let_go(process):
    process.stdin.close()
    return process.pid
