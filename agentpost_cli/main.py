"""The `agentpost` command: find the one command that was asked for, run it, and report how it went."""

import gc
import os
import sys
from collections.abc import Sequence
from contextlib import suppress

from agentpost_cli.catalogue import COMMANDS, load, overview
from agentpost_cli.virtual_environment import hold_environment

TYPE_CHECKING = False  # A quiet hook has no time to import `typing`.
if TYPE_CHECKING:
    from typing import NoReturn

_OTHER_WORDS = {
    "inbox": "list",
    "mail": "list",
    "claim": "next",
    "agents": "identities",
    "find": "agents-find",
}


def run() -> "NoReturn":
    hold_environment()
    # Most commands live for milliseconds, and would spend a quarter of them collecting and tearing down.
    is_brief = not any(word in COMMANDS and COMMANDS[word].stays for word in sys.argv[1:5])
    if is_brief:
        gc.disable()
    else:
        from agentpost_cli.pinned_source import pin_source

        pin_source()
    sys.stdin = sys.stdin or open(os.devnull)  # noqa: SIM115 (a closed one is None)
    sys.stdout = sys.stdout or open(os.devnull, "w")  # noqa: SIM115
    sys.stderr = sys.stderr or open(os.devnull, "w")  # noqa: SIM115
    try:
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="surrogateescape")  # type: ignore[union-attr]
        for stream in (sys.stdout, sys.stderr):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")  # type: ignore[union-attr]
        status = main(sys.argv[1:])
        sys.stdout.flush()
    except OSError as error:
        from agentpost.system import is_reader_gone

        if is_reader_gone(error):
            os._exit(141)
        _report_stream_failure(error)
        os._exit(1)  # An orderly exit would try the write again.
    except KeyboardInterrupt:
        status = 130
    if is_brief:
        with suppress(OSError):
            sys.stderr.flush()
        os._exit(status)
    sys.exit(status)


def _report_stream_failure(error: OSError) -> None:
    """The library reports the office's failures itself, so what is left is the command's own."""
    from agentpost_cli.output import report_failure

    problem = f"Cannot use {error.filename or 'standard input or output'}: {error.strerror or error}."
    report_failure("storage_failed", f"{problem} Whatever was sent stays sent.", as_json=False)


def main(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit code."""
    shared, name, rest = _split(arguments)
    if name in ("help", "--help", "-h") and rest and rest[0] in COMMANDS:
        name, rest = rest[0], ["--help"]
    if name in COMMANDS:
        command = load(name)
        if COMMANDS[name].is_raw:
            return int(command(name, _root_among(shared), rest))

        from agentpost_cli.frame import execute

        return execute(name, command, [*shared, *rest])
    return _answer_without_command(name, as_json="--json" in arguments)


def _split(arguments: Sequence[str]) -> tuple[list[str], str, list[str]]:
    """Return the options before the command, the command, and the rest."""
    position = 0
    while position < len(arguments) and arguments[position].startswith(("--root", "--json", "--operator")):
        position += 2 if arguments[position] == "--root" else 1
    name = arguments[position] if position < len(arguments) else ""
    return list(arguments[:position]), name, list(arguments[position + 1 :])


def _root_among(shared: list[str]) -> str | None:
    values = [
        word.removeprefix("--root=") for word in shared if word not in ("--root", "--json", "--operator")
    ]
    return values[-1] if values else None


def _answer_without_command(word: str, *, as_json: bool) -> int:
    if word == "--version":
        import agentpost

        print(f"agentpost {agentpost.__version__}")
        return 0
    if word in ("help", "--help", "-h"):
        print(overview())
        return 0
    if not word:
        print(overview(), file=sys.stderr)
        return 2

    from agentpost_cli.output import report_failure

    message = f"There is no command {word!r}.{_hint(word)} See `agentpost --help`."
    report_failure("invalid_input", message, as_json=as_json)
    return 2


def _hint(word: str) -> str:
    from difflib import get_close_matches

    close = get_close_matches(word, [*COMMANDS, "--help", "--version"], n=1)
    if meant := _OTHER_WORDS.get(word) or next(iter(close), None):
        return f" Did you mean {meant!r}?"
    return " Options go after the command." if word.startswith("-") else ""
