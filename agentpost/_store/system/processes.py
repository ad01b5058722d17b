"""Finding and starting programs, and being stopped."""

import sys

if sys.platform == "win32":
    from agentpost._store.system import windows_processes as _system
else:
    from agentpost._store.system import posix_processes as _system

HAS_UNIX_SOCKETS = _system.HAS_UNIX_SOCKETS
STOP_SIGNALS = _system.STOP_SIGNALS
allow_open_files = _system.allow_open_files
apart_from_terminal = _system.apart_from_terminal
become = _system.become
find_program = _system.find_program
is_launched_by = _system.is_launched_by
on_stop_signal = _system.on_stop_signal
parent_process = _system.parent_process
runnable = _system.runnable
start_detached = _system.start_detached
taking_turns = _system.taking_turns
