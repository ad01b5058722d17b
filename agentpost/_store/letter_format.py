"""A letter as bytes: UTF-8 headers, an empty line, then the body exactly as given."""

import os
import re
from collections.abc import Callable, Iterator
from datetime import datetime
from enum import StrEnum
from functools import lru_cache
from itertools import filterfalse
from typing import Any

from agentpost._core.checks import is_mailbox_address
from agentpost._core.errors import InvalidInput, TooLarge
from agentpost._core.ids import id_of, token_of
from agentpost._core.letters import Attachment, AutoSubmitted, Envelope, Kind, Letter, Notify, State, Verified
from agentpost._core.telemetry import checked_traceparent
from agentpost._core.times import parse_moment
from agentpost._store.system import native

MAX_HEADER_BYTES = 512 * 1024
MAX_LETTER_BYTES = 64 * 1024 * 1024
"""Far more than a send allows, because migrated mail had no limit."""

_FILE_FACTS = ("source", "kind", "size", "sha256")

_find_end_of_headers = re.compile(rb"\n\r?\n").search


@lru_cache(maxsize=256)
def _names(text: str) -> tuple[str, ...]:
    # Names are checked because notices show them to a model, and the store builds paths from them.
    names = tuple(name.strip() for name in text.lower().split(","))
    if not all(map(is_mailbox_address, names)):
        raise ValueError
    return names


@lru_cache(maxsize=256)
def _one_name(text: str) -> str:
    (name,) = _names(text)
    return name


def _one_of(choices: type[StrEnum]) -> Callable[[str], StrEnum]:
    return lru_cache(maxsize=16)(lambda text: choices(text.lower()))


def _message_id(text: str) -> str:
    return id_of(token_of(text))


def _count(text: str) -> int:
    if not text.isdecimal():
        raise ValueError
    return int(text)


def _auto_submitted(text: str) -> AutoSubmitted | None:
    """RFC 3834 allows comments, parameters and further keywords. Every keyword but "no" is automatic."""
    keyword = re.sub(r"\([^()]*\)", "", text).partition(";")[0].strip().lower()
    if keyword == "no":
        return None
    return AutoSubmitted.REPLIED if keyword == AutoSubmitted.REPLIED else AutoSubmitted.GENERATED


def _attachments(text: str) -> tuple[str, ...]:
    import json

    paths = json.loads(text)
    if not (isinstance(paths, list) and all(isinstance(path, str) for path in paths)):
        raise ValueError
    "".join(paths).encode()  # JSON can spell half a surrogate pair, which nothing could print or store.
    return tuple(paths)


def _file_facts(text: str) -> list[tuple[Any, ...]]:
    """Return the fields of each `Attachment` but its path, which `X-Agent-Attachments` holds."""
    import json

    try:
        facts = [(*(each[key] for key in _FILE_FACTS), each.get("name", "")) for each in json.loads(text)]
    except (TypeError, KeyError):
        raise ValueError from None
    for source, kind, size, sha256, name in facts:
        if (type(source), type(size), type(sha256), type(name)) != (str, int, str, str) or size < 0:
            raise ValueError
        if kind not in ("file", "folder", "path"):
            raise ValueError
        (source + sha256 + name).encode()
    return facts


def _files_json(attached: tuple[Attachment, ...]) -> str:
    from agentpost._store.storable_names import storable_name

    def facts(file: Attachment) -> dict[str, Any]:
        is_renamed = file.is_copy and storable_name(file.name) != file.name
        return {key: getattr(file, key) for key in _FILE_FACTS} | ({"name": file.name} if is_renamed else {})

    return _json(list(map(facts, attached)))


def _metadata(text: str) -> dict[str, str]:
    import json

    pairs = json.loads(text)
    if not (isinstance(pairs, dict) and all(isinstance(value, str) for value in pairs.values())):
        raise ValueError
    "".join([*pairs, *pairs.values()]).encode()
    return pairs


def _json(value: object) -> str:
    import json

    return json.dumps(value, ensure_ascii=False)


def _time(moment: datetime) -> str:
    return moment.isoformat().replace("+00:00", "Z")


# Each header: the field that it fills, how to read it and how to write it.
_HEADERS: dict[str, tuple[str, Callable[[str], Any], Callable[[Any], str]]] = {
    "Message-ID": ("message_id", _message_id, str),
    "Date": ("date", parse_moment, _time),
    "From": ("sender", _one_name, str),
    "To": ("to", _names, ", ".join),
    "Cc": ("cc", _names, ", ".join),
    "Subject": ("subject", str, str),
    "In-Reply-To": ("in_reply_to", _message_id, str),
    "References": ("first_in_thread", _message_id, str),
    "Supersedes": ("replaces", _message_id, str),
    "Expires": ("expires", parse_moment, _time),
    "Auto-Submitted": ("auto_submitted", _auto_submitted, str),
    "X-Agent-Kind": ("kind", _one_of(Kind), str),
    "X-Agent-Notify": ("notify", _one_of(Notify), str),
    "X-Agent-Verified": ("verified", _one_of(Verified), str),
    "X-Agent-Hops": ("hops", _count, str),
    "X-Agent-Chatter": ("chatter", _count, str),
    "X-Agent-Capped": ("capped", _names, ", ".join),
    "X-Agent-Quorum": ("quorum", _count, str),
    "X-Agent-Deadline": ("deadline", parse_moment, _time),
    "X-Agent-Not-Before": ("not_before", parse_moment, _time),
    "X-Agent-Awaited": ("awaited", lambda text: text.lower() == "yes", lambda _: "yes"),
    "Traceparent": ("traceparent", checked_traceparent, str),
    "X-Agent-Attachments": ("attachments", _attachments, _json),
    "X-Agent-Files": ("files", _file_facts, _files_json),
    "X-Agent-Metadata": ("metadata", _metadata, _json),
}
_READERS = {name: (field, read) for name, (field, read, _) in _HEADERS.items()}
_READERS["Content-Length"] = ("length", _count)
_READERS["X-Agent-Data"] = ("has_data", lambda text: text.lower() == "json")
_READERS["X-Agent-Progress"] = ("progress_of", _message_id)
_READERS |= {name.lower(): reader for name, reader in _READERS.items()}
_REQUIRED = {"message_id": "Message-ID", "date": "Date", "sender": "From", "to": "To"}


def encode_letter(letter: Letter) -> bytes:
    body = letter.text.encode()
    lines = [
        f"{name}: {write(value)}"
        for name, (field, _, write) in _HEADERS.items()
        if (value := getattr(letter, field))
    ]
    if letter.progress:  # A reader that knows no progress notes would take an In-Reply-To for the answer.
        lines = [re.sub("^In-Reply-To", "X-Agent-Progress", line) for line in lines]
    if letter.data is not None:
        lines.append("X-Agent-Data: json")
    lines += [f"{name}: {value}" for name, value in letter.other_headers]
    lines.append(f"Content-Length: {len(body)}\n\n")
    return "\n".join(lines).encode() + body


def has_whole_headers(start_of_file: bytes) -> bool:
    return _find_end_of_headers(start_of_file) is not None


def decode_envelope(start_of_file: bytes, size: int, state: State, path: str) -> Envelope:
    fields, _ = _read_headers(start_of_file, size)
    for field in ("attachments", "files", "metadata", "other_headers", "has_data"):
        fields.pop(field, None)
    return Envelope(state=state, size=size, path=path, **fields)


def decode_letter(data: bytes, state: State = State.SENT, path: str = "") -> Letter:
    fields, body_start = _read_headers(data, len(data))
    body = _decode(data[body_start:], "body")
    if fields.pop("has_data", False):
        from agentpost._core import letter_data

        body, fields["data"] = letter_data.split_data(body)
    if "attachments" in fields or "files" in fields:
        fields["files"] = tuple(_attached(fields, path))
        fields["attachments"] = tuple(each.path for each in fields["files"])
    return Letter(state=state, size=len(data), path=path, body=body, **fields)


def path_of_copy(root: str, token: str, number: int, name: str) -> str:
    from agentpost._store.storable_names import storable_name  # Most letters have no attachment.

    return native(f"{root}/files/{token}/{number}/{storable_name(name)}")


def _attached(fields: dict[str, Any], letter_path: str) -> Iterator[Attachment]:
    """A copy is looked for in the office that holds the letter now, wherever that was at the send."""
    from agentpost._core.path_styles import last_name  # Most letters have no attachment.

    paths, token = fields.get("attachments", ()), token_of(fields["message_id"])
    facts = fields.get("files") or [(path, "path", "") for path in paths]
    # A letter lies in ROOT/outbox, or on a shelf such as ROOT/agents/NAME/unread.
    folder = native(os.path.dirname(letter_path))
    root = folder.rsplit(os.sep, 1 if os.path.basename(folder) == "outbox" else 3)[0]
    try:
        for number, (path, (source, kind, *rest, given_name)) in enumerate(zip(paths, facts, strict=True)):
            name = given_name or last_name(path)
            where = path_of_copy(root, token, number, name) if kind == "file" else path
            yield Attachment(where, name, source, kind, *rest)
    except (ValueError, TooLarge):
        raise InvalidInput("its X-Agent-Files header is malformed") from None


def _read_headers(data: bytes, size: int) -> tuple[dict[str, Any], int]:
    """Return the fields, and the offset of the body. An error's message says why this is no letter."""
    end = _find_end_of_headers(data, 0, MAX_HEADER_BYTES)
    if not end:
        raise InvalidInput("it has no empty line after its headers")
    fields = _header_fields(_decode(data[: end.start()], "header"))
    if not fields.keys() >= _REQUIRED.keys():
        missing = [name for field, name in _REQUIRED.items() if field not in fields]
        raise InvalidInput(f"it has no {' or '.join(missing)} header")
    if size - end.end() < fields.pop("length", 0):
        raise InvalidInput("its body is cut short")
    if "progress_of" in fields:
        fields |= {"in_reply_to": fields.pop("progress_of"), "progress": True}
    if "in_reply_to" in fields:
        fields.setdefault("first_in_thread", fields["in_reply_to"])
    fields["recipients"] = fields.pop("to")
    if "cc" in fields:  # Whoever is in both is asked, not merely copied.
        fields["cc"] = tuple(filterfalse(set(fields["recipients"]).__contains__, fields["cc"]))
        fields["recipients"] += fields["cc"]
    return fields, end.end()


def _header_fields(text: str) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for line in text.replace("\n ", " ").replace("\n\t", " ").split("\n"):
        name, colon, value = line.partition(":")
        # Tidied once, so that a name which is kept as unknown cannot be a known one when it is written again.
        name = name if name in _READERS else name.replace("\ufeff", "").strip()
        reader = _READERS.get(name) or _READERS.get(name.lower())
        value = value.replace("\r", "").strip()
        if not colon:
            raise InvalidInput("a line among its headers has no colon")
        if not reader:
            fields["other_headers"] = (*fields.get("other_headers", ()), (name, value))
        elif value:
            try:
                fields[reader[0]] = reader[1](value)
            except (ValueError, OverflowError, RecursionError):
                raise InvalidInput(f"its {name} header is malformed") from None
    return fields


def _decode(data: bytes, part: str) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise InvalidInput(f"its {part} is not UTF-8") from None
