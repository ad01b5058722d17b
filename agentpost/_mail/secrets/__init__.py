"""The secret filter: refuses a text that looks as if it holds a credential.

The filter runs on every send, often in a process that lives for milliseconds. So this module only looks for
cues, without regular expressions, and imports a detector once its cue is seen. In the detectors, every repeat
is bounded or cannot fail after a long run, which keeps the time linear on hostile input.
"""

import re
from collections.abc import Iterator, Sequence

from agentpost._core.errors import InvalidInput, SecretDetected

# The kind of secret, where the finding starts in the text, and the finding itself.
Finding = tuple[str, int, str]

# These are the last words of labels, in small letters.
PASSWORD_LABELS = (
    "password", "passwd", "passphrase", "passwort", "kennwort", "wachtwoord", "contraseña", "senha",
    "passe", "пароль", "密码", "密碼", "パスワード", "비밀번호", "pass", "pwd", "pw", "psk",
)  # fmt: skip
KEY_LABELS = ("secret", "token", "key", "credential", "credentials", "auth", "authorization", "sig", "pat")
_LABELS = PASSWORD_LABELS + KEY_LABELS
_LABEL_ENDS = frozenset(label[-2:] for label in _LABELS)

_UPPER = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ"
_WORD_BYTES = bytes(range(ord("!"), ord("~") + 1)).translate(None, b"/\"'`")
_WORD_MASK = bytes(ord("w") if byte in _WORD_BYTES else ord(" ") for byte in range(256))
_LONG_RUN = b"w" * 16
# Each vendor's key has a run of 20 of these characters.
_KEY_BYTES = _UPPER + _UPPER.lower() + b"0123456789_-."
_KEY_MASK = bytes.maketrans(_KEY_BYTES, b"w" * len(_KEY_BYTES))
_KEY_RUN = b"w" * 20
_SHAPE = bytes.maketrans(_UPPER + _UPPER.lower() + b"0123456789", b"A" * 26 + b"a" * 26 + b"0" * 10)
# Nearly every random key has one of these shapes in it, and few paths, names and dates have.
_MIXED_SHAPES = ("0a", "0A", "aAA", "aAaA", "A" * 16)
_LOGIN_CUES = (" -u", " -U", " -p", "--user", "curl ", "redis-cli")
# Folding makes both `"API_KEY" =` and `apiKey:` read `apikey:`.
_FOLD = bytes.maketrans(_UPPER + b"=", _UPPER.lower() + b":")
_FOLD_DROPS = b" \t\"'*]_-\\"


def refuse_secrets(text: str, *, field: str, allowed: Sequence[str] = (), first_line: int = 1) -> None:
    """Raise SecretDetected if `text` holds a finding in which none of the `allowed` expressions matches."""
    for kind, start, finding in _findings(text):
        if not _is_allowed(finding, allowed):
            line = text.count("\n", 0, start) + first_line
            raise SecretDetected(
                f"Line {line} of the {field} looks like a secret ({kind}), so nothing was stored. "
                "Remove it, or say where it is kept instead. "
                "If it is harmless, the office's owner can allow it in config.toml."
            )


def _is_allowed(finding: str, allowed: Sequence[str]) -> bool:
    try:
        return any(re.search(pattern, finding) for pattern in allowed)
    except re.error as error:
        raise InvalidInput(
            f"The allowed secret pattern {error.pattern!r} is not a regular expression ({error.msg}). "
            "Correct it in config.toml."
        ) from error


def _findings(text: str) -> Iterator[Finding]:
    data = text.encode(errors="replace")
    words = _long_words(data)
    if _KEY_RUN in words.translate(_KEY_MASK) or "PRIVATE KEY" in text:
        from agentpost._mail.secrets import providers

        yield from providers.findings(text, words.decode())
    # A password can be short or plain, so its place is a cue too.
    needs_labels = _looks_mixed(words) or _has_label(text, data)
    if needs_labels or _has_login(text):
        from agentpost._mail.secrets import logins

        yield from logins.findings(text)
    if needs_labels:
        from agentpost._mail.secrets import labels, nearby

        yield from labels.findings(text)
        yield from nearby.findings(text)


def _long_words(data: bytes) -> bytes:
    """The words that are long enough to be keys. Most texts have few."""
    mask = data.translate(_WORD_MASK) + b" "
    words = []
    end = 0
    while (start := mask.find(_LONG_RUN, end)) >= 0:
        end = mask.find(b" ", start)
        words.append(data[start:end])
    return b" ".join(words)


def _looks_mixed(words: bytes) -> bool:
    shape = words.translate(_SHAPE).decode()
    return ("0" in shape or "A" in shape) and any(map(shape.__contains__, _MIXED_SHAPES))


def _has_label(text: str, data: bytes) -> bool:
    folded = data.translate(_FOLD, _FOLD_DROPS).decode()
    if "\N{FULLWIDTH COLON}" in text:
        folded = folded.replace("\N{FULLWIDTH COLON}", ":")
    for before in folded.split(":")[:-1]:
        if before[-2:] in _LABEL_ENDS and before.lower().endswith(_LABELS):
            return True
    return "passw" in folded or ("_P" in text and ("_PASS" in text or "_PW" in text))


def _has_login(text: str) -> bool:
    has_flag = "-" in text and " -" in text and any(map(text.__contains__, _LOGIN_CUES))
    return has_flag or ("@" in text and "://" in text) or "IDENTIFIED" in text or "Bearer " in text
