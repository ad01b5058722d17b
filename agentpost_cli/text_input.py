"""A command's text: from its argument, a file or standard input."""

import codecs
import os
import sys
from typing import BinaryIO

import agentpost
from agentpost.system import END_OF_INPUT, UTF8_ADVICE, is_terminal
from agentpost_cli.frame import UsageError, argument
from agentpost_cli.output import note

BODY = argument("body", nargs="?", metavar="BODY", help="Markdown text; - or nothing reads standard input")
BODY_FILE = argument("--body-file", metavar="FILE", help="read the body from a UTF-8 file")


def split_paths(typed: list[str]) -> list[str]:
    """A comma separates paths, unless the whole text is the path of a file."""
    lists = ([each] if os.path.exists(each) else each.split(",") for each in typed)
    return [path.strip() for paths in lists for path in paths if path.strip()]


def user_says_yes(question: str) -> bool:
    print(f"{question} [y/N] ", end="", flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def read_body(body: str | None, path: str | None) -> str:
    if path is not None:
        if body is not None:
            raise UsageError("give a BODY or --body-file, not both")
        return read_file(path)
    if body is None and is_terminal(0):
        raise UsageError("the BODY is missing: give it as an argument, with --body-file or through a pipe")
    return read_file("-") if body in (None, "-") else body


def read_file(path: str) -> str:
    """Read UTF-8 or UTF-16 text, and no more of it than the library would take. `-` is standard input."""
    if path == "-":
        if is_terminal(0):
            note(f"type the text, and end it with {END_OF_INPUT}.")
        return _decode(sys.stdin.buffer, "Standard input", f"Pass it as UTF-8.{UTF8_ADVICE}")
    try:
        with open(path, "rb") as file:
            return _decode(file, path, "Save it as UTF-8.")
    except OSError as error:
        raise agentpost.InvalidInput(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def _decode(source: BinaryIO, name: str, remedy: str) -> str:
    room = agentpost.MAX_BODY_BYTES + len(codecs.BOM_UTF8)
    data = source.read(2 * room + 1)
    # Windows PowerShell's `>` writes UTF-16, with a byte order mark.
    encoding = "UTF-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "UTF-8"
    if len(data) > (room if encoding == "UTF-8" else 2 * room):
        raise agentpost.TooLarge(
            f"{name} is over the limit of {agentpost.MAX_BODY_BYTES:,} bytes. Send its path with --attach."
        )
    if data.startswith(codecs.BOM_UTF32_LE):
        encoding = "UTF-8"  # Its mark starts as that of UTF-16 does, and it must be refused.
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        raise agentpost.InvalidInput(f"{name} is not {encoding} (byte {error.start}). {remedy}") from None
