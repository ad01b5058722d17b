"""The standard streams. Every command imports this, so both systems share one small module."""

import errno
import os
import sys

if sys.platform == "win32":
    END_OF_INPUT = "Ctrl-Z and Enter"
    UTF8_ADVICE = " In cmd.exe or a batch file, run `chcp 65001` first."

    def is_terminal(descriptor: int) -> bool:
        if not os.isatty(descriptor):
            return False
        # The null device passes for a terminal too, so an agent's command would pass for the human's.
        import ctypes
        import msvcrt

        from agentpost._store.system.windows_api import BOOL, DWORD, HANDLE, POINTER, declare, kernel32

        get_mode = declare(kernel32, "GetConsoleMode", BOOL, HANDLE, POINTER)
        return bool(get_mode(msvcrt.get_osfhandle(descriptor), ctypes.byref(DWORD())))

else:
    END_OF_INPUT = "Ctrl-D"
    UTF8_ADVICE = ""

    def is_terminal(descriptor: int) -> bool:
        """Say whether a human may be at the other end."""
        return os.isatty(descriptor)


def is_reader_gone(error: OSError) -> bool:
    """Say whether a write to a standard stream failed because its pipe is closed."""
    is_windows_way = sys.platform == "win32" and error.errno == errno.EINVAL and not error.filename
    return isinstance(error, BrokenPipeError) or is_windows_way
