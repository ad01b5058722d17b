"""What one Python process can imitate of macOS. `nox -s macos` has every process of its environment load it.

AgentPost and its tests are told that the system is macOS. Other libraries go on seeing Linux, because
their code for macOS cannot run here. tests/macos/run.sh imitates the rest.
"""

import errno
import fcntl
import os
import sys
import time

F_GETPATH, F_FULLFSYNC, F_BARRIERFSYNC = 50, 51, 85
FLUSH_SECONDS = 0.005
FRAMEWORK_PYTHON = "/Library/Frameworks/Python.framework/Resources/Python.app/Contents/MacOS/Python"

PROCESSES = "/run/processes"
"""Where psutil finds what macOS would tell it through sysctl."""

_linux_fcntl = fcntl.fcntl


class _Platform(str):
    __hash__ = str.__hash__

    def __eq__(self, other):
        return _platform_for(sys._getframe(1)) == other

    def __ne__(self, other):
        return _platform_for(sys._getframe(1)) != other


_Platform.__name__ = "str"  # xdist sends `sys.platform` to its workers, and encodes by the name of the type.


def _platform_for(frame):
    package = frame.f_globals.get("__name__", "").partition(".")[0]
    return "darwin" if package in ("agentpost", "agentpost_cli", "tests") else "linux"


def macos_fcntl(descriptor, command, argument=0):
    if command == F_GETPATH:
        return os.fsencode(_as_listed(os.readlink(f"{PROCESSES}/self/fd/{descriptor}"))).ljust(1024, b"\0")
    if command not in (F_FULLFSYNC, F_BARRIERFSYNC):
        return _linux_fcntl(descriptor, command, argument)
    if os.environ.get("MACOS_FLUSH") == "refused":
        raise OSError(errno.ENOTSUP, os.strerror(errno.ENOTSUP))
    time.sleep(FLUSH_SECONDS if command == F_FULLFSYNC else 0)
    return 0


def _as_listed(path):
    """Linux remembers a path as it was first typed. macOS gives the names that the folders list."""
    folder, name = os.path.split(path)
    if not name:
        return path
    if name not in (names := os.listdir(folder)):
        name = next(each for each in names if os.path.samestat(os.lstat(path), os.lstat(f"{folder}/{each}")))
    return os.path.join(_as_listed(folder), name)


class _PsutilFinder:
    """Changes psutil when it is imported, because importing it here would slow every command."""

    def find_spec(self, name, path=None, target=None):
        if name != "psutil":
            return None
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name)
        load = spec.loader.exec_module
        spec.loader.exec_module = lambda psutil: (load(psutil), _show_what_macos_does(psutil))
        return spec


def _show_what_macos_does(psutil):
    linux_cmdline = psutil.Process.cmdline

    def cmdline(process):
        words = linux_cmdline(process)
        is_python = words and os.path.basename(words[0]).startswith("python")
        return [FRAMEWORK_PYTHON, *words[1:]] if is_python else words

    def environ(process):
        raise psutil.AccessDenied(process.pid)

    psutil.PROCFS_PATH, psutil.Process.cmdline, psutil.Process.environ = PROCESSES, cmdline, environ


if __name__ == "macos_imitation":  # The name under which the session installs it.
    sys.platform = _Platform(sys.platform)
    fcntl.fcntl, fcntl.F_FULLFSYNC, fcntl.F_GETPATH = macos_fcntl, F_FULLFSYNC, F_GETPATH
    del os.posix_fadvise, time.CLOCK_BOOTTIME
    sys.meta_path.insert(0, _PsutilFinder())
