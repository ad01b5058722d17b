"""Letters as AgentPost 1.x wrote them: encoded and folded headers, and a `To` of its own on each copy."""

import email.headerregistry
import email.policy
import re
from email.parser import HeaderParser

import attrs

from agentpost._core.errors import InvalidInput
from agentpost._core.letters import Letter
from agentpost._store.letter_format import decode_letter

# Every header is read as plain text: the parsers for Date and To would refuse what 1.x wrote there.
_POLICY = email.policy.default.clone(
    header_factory=email.headerregistry.HeaderRegistry(use_default_map=False)
)


def decode_1x_letter(data: bytes) -> Letter:
    parts = re.split(rb"\r?\n\r?\n", data, maxsplit=1)
    if len(parts) != 2:
        raise InvalidInput("it has no empty line after its headers")
    parsed = HeaderParser(policy=_POLICY).parsestr(parts[0].decode(errors="replace"))
    headers = [(name, " ".join(str(value).splitlines())) for name, value in parsed.items()]
    if audience := next((value for name, value in headers if name.lower() == "audience"), None):
        headers = [(name, value) for name, value in headers if name.lower() not in ("to", "audience")]
        headers.append(("To", audience))
    letter = decode_letter(
        "".join(f"{name}: {value}\n" for name, value in headers).encode() + b"\n" + parts[1]
    )
    return attrs.evolve(letter, recipients=tuple(dict.fromkeys(letter.recipients)))
