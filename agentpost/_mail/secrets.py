"""The secret filter: refuses a text that looks as if it holds a credential.

It runs on every send, often in a process that lives for milliseconds. So each pattern has cues, literals that
a match must contain, and is compiled only once a cue is seen. Every repeat is bounded or cannot fail after a
long run, which keeps the time linear on hostile input.
"""

import re
from collections.abc import Callable, Iterator, Sequence

from agentpost._core.errors import InvalidInput, SecretDetected

_Finding = tuple[str, re.Match[str]]

# Kind, cues, pattern. Each key holds a run of at least len(_LONG_RUN) word characters that contains its cue.
_KEY_FORMATS = (
    ("AgentPost token", "apt_", r"apt_[\w-]{43}(?![\w-])"),
    ("Anthropic key", "sk-ant-", r"sk-ant-[\w-]{20,}"),
    ("OpenAI key", "sk-", r"sk-(?:(?:proj|svcacct|admin)-[\w-]{20,}|[A-Za-z0-9]{20,})"),
    ("OpenRouter key", "sk-or-", r"sk-or-v1-\w{32,}"),
    ("GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", r"gh[pousr]_[A-Za-z0-9]{30,}"),
    ("GitHub token", "github_pat_", r"github_pat_\w{40,}"),
    ("GitLab token", "glpat- glrt- gldt-", r"gl(?:pat|rt|dt)-[\w-]{20,}"),
    ("AWS access key", "AKIA ASIA", r"A[KS]IA[A-Z0-9]{16}\b"),
    ("Google key", "AIza GOCSPX-", r"(?:AIza[\w-]{35}|GOCSPX-[\w-]{28})"),
    ("Google token", "ya29.", r"ya29\.[\w.-]{60,}"),
    ("Slack token", "xox xapp-", r"(?:xox[abeprs]|xapp)-\d[\w-]{15,}"),
    ("Stripe key", "k_live_ k_test_ whsec_", r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{20,}"),
    ("Hugging Face token", "hf_", r"hf_[A-Za-z0-9]{30,}"),
    ("Groq key", "gsk_", r"gsk_[A-Za-z0-9]{48,}"),
    ("xAI key", "xai-", r"xai-[A-Za-z0-9]{60,}"),
    ("Perplexity key", "pplx-", r"pplx-[A-Za-z0-9]{48}"),
    ("Replicate token", "r8_", r"r8_[A-Za-z0-9]{37}"),
    ("LangSmith key", "lsv2_", r"lsv2_(?:pt|sk)_[a-f0-9]{32}"),
    ("Databricks token", "dapi", r"dapi[a-f0-9]{32}"),
    ("Linear key", "lin_api_", r"lin_api_[A-Za-z0-9]{40}"),
    ("Atlassian token", "ATATT3", r"ATATT3[\w-]{100,}"),
    ("Supabase key", "sbp_ sb_secret_", r"(?:sbp_[a-f0-9]{40}|sb_secret_[\w-]{30,})"),
    ("Vault token", "hvs. hvb.", r"hv[sb]\.[\w-]{80,}"),
    ("Tailscale key", "tskey-", r"tskey-[a-z]{3,7}-[A-Za-z0-9]{10,20}-[A-Za-z0-9]{20,}"),
    ("Twilio key", "SK", r"SK[a-f0-9]{32}\b"),
    ("Telegram token", "AA", r"(?<=\d{8}:)AA[\w-]{33}(?![\w-])"),
    ("npm token", "npm_", r"npm_[A-Za-z0-9]{36}"),
    ("PyPI token", "pypi-AgE", r"pypi-AgE[\w-]{50,}"),
    ("Docker token", "dckr_pat_", r"dckr_pat_[\w-]{27,}"),
    ("DigitalOcean token", "_v1_", r"do[opr]_v1_[a-f0-9]{64}"),
    ("Shopify token", "shp", r"shp(?:at|ca|pa|ss)_[a-fA-F0-9]{32}"),
    ("SendGrid key", "SG.", r"SG\.[\w-]{22}\.[\w-]{43}"),
    ("age key", "AGE-SECRET-KEY-1", r"AGE-SECRET-KEY-1[A-Z0-9]{58}"),
    ("JWT", ".eyJ", r"(?<![_-])eyJ[\w-]{8,}+\.eyJ[\w-]{4,}+\.[\w-]{8,}"),
)  # fmt: skip
_KEY_CUES = tuple((cue, kind, pattern) for kind, cues, pattern in _KEY_FORMATS for cue in cues.split())
# A key starts a word, or follows an escape such as \n in JSON or %3D in a URL.
_WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%3D))"

_PRIVATE_KEY = (
    r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:[ \r]{0,9}(?:\n|\Z)|(?s:.{0,24}?)[A-Za-z0-9+/]{20})"
)
_WEBHOOK = r"(?:slack\.com/services/T\w{1,20}/B\w{1,20}|discord\.com/api/webhooks/\d{17,20})/[\w-]{20,}"
_URL_PASSWORD = r"://[^\s:/@]{0,99}+:(?P<value>[^\s/@'\"]{3,200}+)@(?:[\w.-]{1,99}|\[[\w:.]{2,45}\])"
_BEARER = r"(?i)(?:bearer|authorization\W{1,6}token) {1,9}(?P<value>[\w.~+/-]{16,})"
_BASIC = r"(?i)authorization\W{1,6}basic (?P<value>[a-z0-9+/]{12,})"
_KEY_KINDS = ("api", "access", "secret", "private", "account", "encryption", "signing", "master")
_LABELLED = (
    r"(?i)(?P<label>pass(?:word|wd|phrase)|(?-i:_PASS)|(?:db|smtp|user)_pass|pwd|secret(?:_key_base)?|token"
    rf"|(?:{'|'.join(_KEY_KINDS)})[ _-]?key)"
    r"[\\\"'*\]]{0,2}[ \t]{0,40}+"
    r"(?P<sign>(?:: ?&?str(?:ing)? ?)?=>?|:=?"
    r"|(?<=password )is |(?<=--password )|(?<=<password)>|(?-i:(?<=PASSWORD ))(?='))"
    r"\*{0,2}[ \t]{0,40}+"
    r"(?:[b\\]?(?P<quote>[\"'`])(?P<value>[^\"'`\n]{200}|[^\"'`\n]{6,199}+(?=(?P=quote)))(?P=quote)?"
    r"|(?P<bare>[^\s\"'`,;)]{6,200}+))"
)
# What stands before a colon after _FOLD, which makes `"API_KEY" =` and `apiKey:` both read `apikey:`.
_LABEL_ENDINGS = (
    "passwd", "passphrase", "pass", "pwd", "secret", "secretkeybase", "token",
    *(f"{kind}key" for kind in _KEY_KINDS),
)  # fmt: skip
_PROTOCOL_TOKENS = (
    "next", "page", "pagination", "continuation", "client", "request", "idempotency", "creation", "change",
    "update", "lock", "sync",
)  # fmt: skip
_PLACEHOLDER = (
    r"(?i:example|your|change|dummy|fake|test|redacted|hidden|string|required|optional|undefined|xxx)"
    # The name of the thing in place of the thing: `password`, `mysecret`, `db_pass`, `newPassword`.
    r"|^(?=[\w .:-]+$).*?(?:(?<![A-Za-z])(?i:(?:my|new|old)?(?:pass|pwd|secret|token|key))"
    r"|Pass|Pwd|Secret|Token|Key)"
)
# A variable, a format field, a path, a mask, or the start of a sentence.
_TEMPLATE = (
    r"^(?:\$[A-Za-z_]\w*$|\$[({]|%[(sr]|%\w+%$|\[.*\]$|~/|/[a-z_.-]+\d?/|/\w{1,20}$| )|[: ]$"
    r"|[$#{]\{|\{[\w.:!\[\]()]*(?:\}|$)|<[\w .|-]*>|^<[\w-]*$|\.\.\.|\*\*\*|://|\\"
)
# `Ed25519PrivateKey`, `Erc20Token`, `defaultToConfig2`.
_IDENTIFIER = r"\w*(?:Key\w*|(?:Token|Secret)[A-Za-z]*)|[a-z]{3,}(?:[A-Z][a-z]+){2,}\d?"
_MESSAGE_TOKEN = r"0[0-9A-HJKMNP-TV-Z]{25}"

_UPPER = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ"
_WORD_BYTES = _UPPER + _UPPER.lower() + b"0123456789_-."
_WORD_MASK = bytes(ord("w") if byte in _WORD_BYTES else ord(" ") for byte in range(256))
_LONG_RUN = b"w" * 20
_FOLD = bytes.maketrans(_UPPER + b"=", _UPPER.lower() + b":")
_FOLD_DROPS = b" \t\"'*]_-\\"


def refuse_secrets(text: str, *, field: str, allowed: Sequence[str] = ()) -> None:
    """Raise SecretDetected if `text` holds a finding in which none of the `allowed` expressions matches."""
    for kind, match in _findings(text):
        if not _is_allowed(match[0], allowed):
            line = text.count("\n", 0, match.start()) + 1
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


def _findings(text: str) -> Iterator[_Finding]:
    data = text.encode(errors="replace")
    if words := _long_words(data):
        for cue, kind, pattern in _KEY_CUES:
            if cue in words:
                yield from _scan(text, kind, _WORD_START + pattern)
    if "PRIVATE KEY" in text:
        yield from _scan(text, "private key", _PRIVATE_KEY)
    if ".com/services/T" in text or ".com/api/webhooks/" in text:
        yield from _scan(text, "webhook", _WEBHOOK)
    if "@" in text and "://" in text:
        yield from _scan(text, "password in a URL", _URL_PASSWORD, lambda match: _is_password(match["value"]))
    folded = data.translate(_FOLD, _FOLD_DROPS).decode()
    if "bearer" in folded or "authorization:token" in folded:
        yield from _scan(text, "bearer value", _BEARER, lambda match: _is_random(match["value"]))
    if "authorization:basic" in folded:
        yield from _scan(text, "basic credentials", _BASIC)
    if "password" in folded or _has_label(folded):
        yield from _scan(text, "labelled password or key", _LABELLED, _is_literal_secret)


def _scan(
    text: str, kind: str, pattern: str, confirm: Callable[[re.Match[str]], bool] = bool
) -> Iterator[_Finding]:
    return ((kind, match) for match in re.finditer(pattern, text, re.ASCII) if confirm(match))


def _long_words(data: bytes) -> str:
    """The words that are long enough to be keys. Most texts have none, and then no cue is sought."""
    mask = data.translate(_WORD_MASK) + b" "
    words = []
    end = 0
    while (start := mask.find(_LONG_RUN, end)) >= 0:
        end = mask.find(b" ", start)
        words.append(data[start:end])
    return b" ".join(words).decode()


def _has_label(folded: str) -> bool:
    return any(before.endswith(_LABEL_ENDINGS) for before in folded.split(":")[:-1])


def _is_literal_secret(match: re.Match[str]) -> bool:
    value = (match["value"] or match["bare"].partition("</")[0].rstrip(".")).removesuffix("\\")
    if not value or (match["bare"] and _is_code(value)) or _is_in_resource_name(match, value):
        return False
    label = match["label"].lower()
    if "pass" in label:
        return _is_password(value) and (_is_random(value) or value.isdigit() or _is_plainly_a_value(match))
    if len(value) < 12 or _names_no_credential(match, value):
        return False
    # Parsers call any quoted word a token.
    is_quoted_word = label != "token" and match["quote"] in ('"', "'") and re.fullmatch("[a-z-]{16,}", value)
    return _is_password(value) if is_quoted_word else _is_random(value)


def _is_plainly_a_value(match: re.Match[str]) -> bool:
    """A plain word after a label is as often a type, a variable or prose. What surrounds it tells."""
    if value := match["value"]:
        is_sentence = value[0].isupper() and " " in value
        return match["quote"] != "`" and not is_sentence
    word, following = match["bare"], match.string[match.end() : match.end() + 1]
    if match[0] == f"{match['label']}={word}":
        return following not in (",", ")")  # Not a keyword argument.
    is_last_on_line = following in ("", "\r", "\n")
    return match["sign"] == ":" and is_last_on_line and re.fullmatch("[a-z][a-z-]{7,}", word) is not None


def _names_no_credential(match: re.Match[str], value: str) -> bool:
    """Whether a key-like label is about a name in code, a cursor or a letter."""
    if match["bare"] and re.fullmatch(_IDENTIFIER, value):
        return True
    qualifier = match.string[max(match.start() - 32, 0) : match.start()].lower()
    if "::" in qualifier.rpartition(" ")[2]:
        return True
    is_cursor = qualifier.rstrip("_- ").endswith(_PROTOCOL_TOKENS)
    return match["label"].lower() == "token" and (is_cursor or bool(re.fullmatch(_MESSAGE_TOKEN, value)))


def _is_in_resource_name(match: re.Match[str], value: str) -> bool:
    """An AWS ARN, such as `arn:aws:secretsmanager:...:secret:db-a1b2c3`, only points at a secret."""
    before = match.string[max(match.start() - 100, 0) : match.start()]
    return value.startswith("arn:aws") or re.search(r"arn:aws[\w:*-]*:\Z", before) is not None


def _is_code(value: str) -> bool:
    """Whether an unquoted value is a call, an index, an attribute, a flag's bits or a variable's name."""
    if re.search(r"[(\[{]|->|::|^0x[0-9A-Fa-f]{1,8}$", value):
        return True
    is_dotted = "." in value and all(part.strip("!?").isidentifier() for part in value.split("."))
    return is_dotted or ("_" in value and value.isidentifier() and (value.islower() or value.isupper()))


def _is_password(value: str) -> bool:
    return _is_random(value) or not (_is_template(value) or re.search(_PLACEHOLDER, value))


def _is_random(value: str) -> bool:
    """Whether it mixes letters with digits, or the two cases evenly, as keys and most passwords do."""
    upper, lower = sum(map(str.isupper, value)), sum(map(str.islower, value))
    has_digits = upper + lower > 0 and any(map(str.isdigit, value))
    has_even_cases = len(value) >= 12 and min(upper, lower) * 10 >= len(value) * 3 and "_" not in value
    return (has_digits or has_even_cases) and " " not in value and not _is_template(value)


def _is_template(value: str) -> bool:
    """Whether the value stands for another."""
    return len(set(value)) < 3 or re.search(_TEMPLATE, value) is not None
