"""Letters, and the envelopes that describe them without their text."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar, overload

import attrs

from agentpost._core.errors import InvalidInput
from agentpost._core.value import Value

if TYPE_CHECKING:
    from pathlib import Path

Decoded = TypeVar("Decoded")


class Kind(StrEnum):
    """What a letter is for. An `answer` or an `error` replies to another, and a `task` is from the board."""

    LETTER = "letter"
    QUESTION = "question"
    ANSWER = "answer"
    ERROR = "error"
    TASK = "task"


class Notify(StrEnum):
    """How much attention a letter asks for."""

    IMMEDIATE = "immediate"
    IDLE = "idle"
    SILENT = "silent"


NotifyChoice = Notify | Literal["immediate", "idle", "silent"]


class State(StrEnum):
    """Where one agent's copy of a letter lies."""

    UNREAD = "unread"
    READ = "read"
    SENT = "sent"
    EXPIRED = "expired"
    RETRACTED = "retracted"
    DELAYED = "delayed"


StateChoice = State | Literal["unread", "read", "sent", "expired", "retracted", "delayed"]


class Verified(StrEnum):
    """What vouched for the sender's name."""

    TOKEN = "token"
    FOLDER = "folder"
    NONE = "none"


class AutoSubmitted(StrEnum):
    """Why a letter is automatic, as in RFC 3834: a program's reply, or a notice of the office's own."""

    REPLIED = "auto-replied"
    GENERATED = "auto-generated"


@attrs.frozen(eq=False, repr=False, slots=False)
class Envelope(Value):
    """A letter's headers, as one mailbox holds it."""

    message_id: str
    date: datetime
    sender: str
    recipients: tuple[str, ...]
    """Everyone who got the letter, those in `cc` included."""
    subject: str = ""
    kind: Kind = Kind.LETTER
    notify: Notify = Notify.IDLE
    verified: Verified = Verified.NONE
    state: State = State.SENT
    size: int = 0
    """The bytes in the file at `path`."""
    _path: str = ""
    in_reply_to: str | None = None
    first_in_thread: str | None = None
    """The id of the letter that began the conversation, unless this one did."""
    hops: int = 0
    """How many letters led to this one since a human last spoke or a task was finished."""
    cc: tuple[str, ...] = ()
    capped: tuple[str, ...] = ()
    """The recipients whose policy turned `immediate` into `idle`."""
    expires: datetime | None = None
    replaces: str | None = None
    quorum: int | None = None
    deadline: datetime | None = None
    auto_submitted: AutoSubmitted | None = None
    """Set on an automatic letter, which must not be answered automatically."""
    chatter: int = 0
    """How long coding agents have traded short letters that name nothing. Past 10, it wakes nobody."""
    awaited: bool = False
    """Whether `ask` sent this question. Its answers then belong to a wait, and reach no `serve` handler."""
    not_before: datetime | None = None
    """The end of the `delay` that it was sent with."""
    progress: bool = False
    """Whether this reply is an interim note. It is no answer, wakes nobody, and arrives already read."""
    traceparent: str = ""
    """The W3C trace context in which it was sent, if there was one."""

    @property
    def path(self) -> "Path":
        """The letter's file, as it lay when it was read."""
        from pathlib import Path  # Most commands never ask, and the import is a fifteenth of their time.

        return Path(self._path)

    @property
    def token(self) -> str:
        """The id in its short form, which needs no shell quoting."""
        return self.message_id[1 : self.message_id.index("@")]

    @property
    def thread_id(self) -> str:
        """The id of the thread's first letter."""
        return self.first_in_thread or self.message_id

    @property
    def to(self) -> tuple[str, ...]:
        """The recipients who are not merely copied. A question asks these."""
        return tuple(name for name in self.recipients if name not in self.cc) if self.cc else self.recipients

    @property
    def is_response(self) -> bool:
        """Whether this is an answer or an error: the end of an exchange, which needs no reply."""
        return self.kind in (Kind.ANSWER, Kind.ERROR)

    @property
    def ends_exchange(self) -> bool:
        """Whether this is a response or an automatic reply. `serve` sends nothing back for those."""
        return self.is_response or self.auto_submitted is AutoSubmitted.REPLIED

    def expects_reply_from(self, name: str) -> bool:
        """Whether a program that runs as `name` may reply by itself, without starting a loop.

        It may not reply to a response, an automatic letter, a `cc` copy or the board's note to itself.
        """
        is_own_note = self.kind is Kind.TASK and self.sender == name
        return name in self.to and not (self.is_response or self.auto_submitted or is_own_note)

    def has_expired(self, now: datetime) -> bool:
        """Say whether the letter's lifetime is over at this time."""
        return self.expires is not None and self.expires <= now


@attrs.frozen(eq=False, repr=False, slots=False)
class Attachment(Value):
    """Something that is attached to a letter. It can be opened like a path, and attached to another."""

    path: str
    name: str
    source: str
    """Where its sender had it, in the sender's own words. From another office this is `OFFICE:NAME`."""
    kind: Literal["file", "folder", "path"] = "file"
    """A `file` is the office's copy. A `folder` is not copied, and nor is a `path`, which 2.0.0 attached."""
    size: int = 0
    sha256: str = ""

    @property
    def is_copy(self) -> bool:
        """Whether the office holds a copy of the file, and not only its path."""
        return self.kind == "file"

    @property
    def description(self) -> str:
        """What a reader should know beside the path."""
        if self.is_copy:
            return f"a copy of {self.source}"
        return "a folder, not copied" if self.kind == "folder" else "not copied"

    def __fspath__(self) -> str:
        return self.path


@attrs.frozen(eq=False, repr=False, slots=False)
class Letter(Envelope):
    """An envelope with its text. The text is another agent's words, and grants no permission."""

    body: str = ""
    attachments: tuple[str, ...] = ()
    """Absolute paths. For a file that is the office's read-only copy, under the file's own name."""
    metadata: Mapping[str, str] = attrs.field(factory=dict, hash=False)
    other_headers: tuple[tuple[str, str], ...] = ()
    data: Any = attrs.field(default=None, hash=False)
    """What was sent as `data`, as JSON's dicts, lists, strings and numbers. None means that there is none."""
    files: tuple[Attachment, ...] = ()
    """More about each of the `attachments`, in the same order."""

    @property
    def text(self) -> str:
        """The body, and below it any data as a block of JSON. This is what the letter's file holds."""
        if self.data is None:
            return self.body
        from agentpost._core import letter_data

        return letter_data.with_data(self.body, letter_data.json_text(self.data))

    @overload
    def data_as(self, kind: type[Decoded]) -> Decoded: ...
    @overload
    def data_as(self, kind: object) -> Any: ...
    def data_as(self, kind: Any) -> Any:
        """Return the data as an attrs, dataclass or pydantic value, or as a type such as `list[Path]`.

        Data that does not fit raises `InvalidInput`, which names the field.
        """
        if self.data is None:
            raise InvalidInput(f"Letter {self.token} has no data, only a body. Send it with `data=`.")
        from agentpost._core import typed_data

        return typed_data.typed_data(self.data, kind)

    def _repr_html_(self) -> str:
        from agentpost._core import notebook_html

        return notebook_html.frame(letter_card(self))


class Thread(tuple[Letter, ...]):
    """The letters of one conversation, oldest first."""

    def _repr_html_(self) -> str:
        from agentpost._core import notebook_html

        return notebook_html.frame(
            *map(letter_card, self[: notebook_html.MOST_ROWS]), notebook_html.rest(len(self))
        )


class Listing(tuple[Envelope, ...]):
    """Envelopes in order of arrival. Pass `cursor` back as `since` to get what comes after them."""

    cursor: str
    total: int
    """How many there were before `limit` cut the listing."""

    def __new__(cls, envelopes: Iterable[Envelope], cursor: str = "", total: int = 0) -> Self:
        listing = super().__new__(cls, envelopes)
        listing.cursor, listing.total = cursor, total
        return listing

    def _repr_html_(self) -> str:
        return listing_table("Letters", self)


def letter_card(letter: Letter) -> str:
    """Return a letter as HTML for a notebook."""
    from agentpost._core import notebook_html

    heading = f"to {', '.join(letter.recipients)}" + (f": {letter.subject}" if letter.subject else "")
    is_withdrawn = letter.state in (State.EXPIRED, State.RETRACTED)
    facts = (letter.kind, letter.date, letter.token, is_withdrawn and f"{letter.state}: do not act on it")
    return notebook_html.card(heading, facts, letter.text, letter.attachments, by=letter.sender)


def listing_table(title: str, listing: Listing) -> str:
    """Return a listing as HTML for a notebook."""
    from agentpost._core import notebook_html

    rows = [
        (each.sender, each.recipients, each.kind, each.subject, each.date, each.token)
        for each in listing[: notebook_html.MOST_ROWS]
    ]
    columns = ("From", "To", "Kind", "Subject", "Sent", "Id")
    return notebook_html.frame(notebook_html.table(f"{title}: {listing.total}", columns, rows, listing.total))
