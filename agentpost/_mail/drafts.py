"""What a sender asks for, before it is checked and becomes a letter."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypedDict

from agentpost._core.letters import AutoSubmitted, Envelope, Kind, NotifyChoice
from agentpost._core.times import When
from agentpost._directory.addressing import Address

Attachments = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


class Draft(NamedTuple):
    """`AgentChannel.message` and `question` explain the options, and list them in this order."""

    kind: Kind
    address: Address
    body: str
    notify: NotifyChoice | None = None
    cc: Address | None = None
    attachments: Attachments | None = None
    metadata: Mapping[str, str] | None = None
    key: str | None = None
    subject: str | None = None
    expires: When | None = None
    replaces: str | None = None
    delay: When | None = None
    quorum: int | None = None
    deadline: When | None = None
    auto_submitted: AutoSubmitted | None = None
    replying_to: Envelope | None = None
    token: str | None = None
    """For a sender that must know the letter's id before it is sent."""
    awaited: bool = False
    data: Any = None
    progress: bool = False


class ReplyOptions(TypedDict, total=False):
    """The keywords of `reply` that every send takes, for a program that collects them in a dict."""

    data: Any
    notify: NotifyChoice | None
    cc: Address | None
    attachments: Attachments | None
    metadata: Mapping[str, str] | None
    key: str | None


class MessageOptions(ReplyOptions, total=False):
    """The keywords of `message`. A time is seconds from now, a duration such as "90m", or a moment."""

    subject: str | None
    expires: When | None
    replaces: str | None
    delay: When | None


class QuestionOptions(MessageOptions, total=False):
    """The keywords of `question`."""

    quorum: int | None
    deadline: When | None
