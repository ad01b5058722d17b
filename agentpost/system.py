"""For programs that run on Linux, macOS and Windows: the calls that differ between them."""

TYPE_CHECKING = False  # Every command imports this module, and has no time to import `typing`.

__all__ = [
    "END_OF_INPUT",
    "HAS_UNIX_SOCKETS",
    "STOP_SIGNALS",
    "USES_POWERSHELL",
    "UTF8_ADVICE",
    "allow_open_files",
    "apart_from_terminal",
    "become",
    "find_program",
    "for_sh",
    "hold_until_exit",
    "is_launched_by",
    "is_reader_gone",
    "is_terminal",
    "on_stop_signal",
    "parent_and_birth",
    "parent_and_command",
    "parent_process",
    "process_tree",
    "real_path",
    "runnable",
    "start_detached",
    "taking_turns",
]

if TYPE_CHECKING:
    from agentpost._store.system import real_path
    from agentpost._store.system.console import END_OF_INPUT, UTF8_ADVICE, is_reader_gone, is_terminal
    from agentpost._store.system.in_use import hold_until_exit
    from agentpost._store.system.process_table import parent_and_birth, parent_and_command
    from agentpost._store.system.process_trees import process_tree
    from agentpost._store.system.processes import (
        HAS_UNIX_SOCKETS,
        STOP_SIGNALS,
        allow_open_files,
        apart_from_terminal,
        become,
        find_program,
        is_launched_by,
        on_stop_signal,
        parent_process,
        runnable,
        start_detached,
        taking_turns,
    )
    from agentpost._store.system.shells import USES_POWERSHELL, for_sh
else:
    _TOPICS = {
        **dict.fromkeys(__all__, "processes"),
        **dict.fromkeys(("END_OF_INPUT", "UTF8_ADVICE", "is_reader_gone", "is_terminal"), "console"),
        **dict.fromkeys(("parent_and_birth", "parent_and_command"), "process_table"),
        **dict.fromkeys(("USES_POWERSHELL", "for_sh"), "shells"),
        "hold_until_exit": "in_use",
        "process_tree": "process_trees",
        "real_path": "",
    }

    def __getattr__(name: str) -> object:
        if name not in _TOPICS:
            raise AttributeError(f"module 'agentpost.system' has no attribute {name!r}")
        return getattr(
            __import__(f"agentpost._store.system.{_TOPICS[name]}".rstrip("."), fromlist=[name]), name
        )
