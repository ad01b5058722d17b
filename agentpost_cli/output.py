"""Three kinds of output: JSON on request, rich on a terminal, tab-separated lines in a pipe.

Users' text stays text in each: control characters are spelt out, and nothing is read as markup.
"""

import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime

import agentpost

Row = Sequence[object]
NOBODY = "Nobody is registered yet. Try `agentpost profile-register NAME`."

_CONTROLS = (*range(0x20), *range(0x7F, 0xA0), 0x2028, 0x2029, *range(0x202A, 0x202F), *range(0x2066, 0x206A))
_SPELT_OUT = {code: ascii(chr(code))[1:-1] for code in _CONTROLS}
_IN_TEXT = {code: spelling for code, spelling in _SPELT_OUT.items() if chr(code) not in "\t\n\r"}


def cell(value: object) -> str:
    """Return a value as one line of harmless text."""
    if value is None:
        return ""
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds").replace("+00:00", "Z")
    text = ", ".join(map(cell, value)) if isinstance(value, tuple | list) else str(value)
    return text if text.isprintable() else text.translate(_SPELT_OUT)


def harmless(text: str) -> str:
    """Return several lines of text, with their tabs and line ends but no other control character."""
    return text.translate(_IN_TEXT)


def age(moment: datetime | None) -> str:
    return agentpost.describe_age(agentpost.now() - moment) if moment else ""


def note(text: str) -> None:
    """Tell the reader something that is not the command's result."""
    with suppress(OSError):  # A remark that is lost must not make a send look failed.
        print(f"agentpost: {harmless(text)}", file=sys.stderr)


def report_failure(code: str, message: str, *, as_json: bool) -> None:
    if as_json:
        print_json({"error": {"code": code, "message": message}})
    else:
        note(f"{code}: {message}")


def print_json(value: object) -> None:
    import json

    # Commands print a listing or hits as a plain array.
    data = agentpost.to_data(list(value) if isinstance(value, tuple) else value)
    text = json.dumps(data, ensure_ascii=False)
    # JSON escapes the low controls itself. The high ones can drive a terminal too.
    print(
        text if text.isascii() else text.translate({code: f"\\u{code:04x}" for code in _CONTROLS}), flush=True
    )


def print_rows(rows: Iterable[Row]) -> None:
    sys.stdout.write("".join(["\t".join(map(cell, row)) + "\n" for row in rows]))
