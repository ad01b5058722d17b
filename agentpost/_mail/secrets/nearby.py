"""Finds a plainly random value near a word for a credential, whatever syntax stands between the two."""

import re
from collections.abc import Iterator

from agentpost._mail.secrets import Finding
from agentpost._mail.secrets.values import is_code, is_plainly_random, is_random, is_uuid

_CUES = ("pass", "secret", "token", "key", "cred", "login", "auth", "securestring")
_LOGIN = r"(?i)pass(?:word|wd|phrase)|(?:store|key)pass|secret|credential|\bcreds\b|\blogin\b|securestring"
_CREDENTIAL = (
    rf"{_LOGIN}|auth(?:orization)?\b|(?<!page)(?<!page[ _-])(?<!next)(?<!next[ _-])(?<!starting-)token\b"
    r"|(?:api|access|private|license|signing|encryption|master)[ _-]?key|(?:^|(?<= ))key(?= )"
)
_BEFORE, _AFTER = 60, 32
# A key ends at punctuation. A password may contain any, and so ends only at a space or a quote.
_VALUE = (
    r"[\s\"'`>](?=[^\s\"'`]{12})(?P<value>(?P<key>[\w+/~-]{14,200}+={0,2})(?=[.,;)?!]?(?:[\s\"'`\\]|</|\Z))"
    r"|(?<!>)(?![<>(]|[A-Za-z_.-]{3,40}[=:(\[])[^\s\"'`\\]{12,64}+(?=[\s\"'`]|\Z))"
)
# A long value in one case may be a hash, so it counts only right after a strong word that it belongs to.
_STRONG = r"(?i)(?:password|secret|token|(?:api|access|secret)[ _-]?key)(?![a-z]).{0,24}\Z"
_PREPOSITION = r"\b(?:in|at|of|on|for|from|since|by|after|before)\W{1,3}\Z"
# A value that has a label of its own is judged by that label, unless the label says nothing about it.
_OWN_LABEL = (
    r"(?:(?:^|[\n{,(;]|\\n)[ \t-]*[\w.-]+ ?[:=]|[\"'] ?:|[\w\"'\]]=|=>)"
    r"(?<!alue:)(?<!alue\":)(?<!alue=)(?<!alue =)(?<!default =)(?<!default=)"
    r" *\\?[\"'`]?\Z|<(?!string|value)\w+>\Z"
)
_IDENTIFIER = (
    r"(?i)(?:\b|_)(?:id|request|trace|commit|hash|digest|checksum|fingerprint|nonce|salt|session|cursor"
    r"|basic|job|run|user|account|file|version|(?:public|cache|primary|object|host) key|ssh-\w+)"
    r"(?: is| was)?\W{1,4}\Z"
)


def findings(text: str) -> Iterator[Finding]:
    if not any(map(text.lower().__contains__, _CUES)):
        return
    padded = f" {text}"
    for match in re.finditer(_VALUE, padded, re.ASCII):
        value, (start, end) = match["value"], match.span("value")
        before = padded[max(start - _BEFORE, 1) : start]
        if value.islower() or value.isupper():
            is_secret = len(value) >= 32 and _is_one_case_secret(value, before)
        else:
            words = _CREDENTIAL if match["key"] else _LOGIN
            is_near = re.search(words, _surroundings(before, padded[end : end + _AFTER])) is not None
            is_secret = is_near and is_plainly_random(value)
        if is_secret and not (re.search(_OWN_LABEL, before) or re.search(_IDENTIFIER, before)):
            yield "random value beside a label", start - 1, value


def _surroundings(before: str, after: str) -> str:
    """The rest of the value's line, and the neighbouring lines too if this one holds little else."""
    this_line = before.rpartition("\n")[2]
    if len(this_line.strip()) >= 14:
        before, after = this_line, after.partition("\n")[0]
    return f"{before} {after}"


def _is_one_case_secret(value: str, before: str) -> bool:
    is_commit_or_digest = len(value) in (40, 64) and value.isalnum() and not before.endswith(('"', "'"))
    return (
        re.search(_STRONG, before) is not None
        and not (is_commit_or_digest or is_uuid(value) or is_code(value) or re.search(_PREPOSITION, before))
        and is_random(value, shortest=32)
        and "/" not in value
    )
