"""Finds secrets by the label before them, such as `DB_PASSWORD=`, `--token` or `the API key is`.

The label says whether a password or a key is expected. The value decides whether one is there.
"""

import re
from collections.abc import Iterator

from agentpost._mail.secrets import KEY_LABELS, PASSWORD_LABELS, Finding
from agentpost._mail.secrets.values import (
    is_code,
    is_password,
    is_phrase,
    is_plainly_random,
    is_random,
    is_uuid,
)

# Every label contains one of these stems.
_STEMS = tuple(
    label
    for label in PASSWORD_LABELS + KEY_LABELS
    if not any(other != label and label.startswith(other) for other in PASSWORD_LABELS + KEY_LABELS)
)
_ASCII_STEMS = tuple(filter(str.isascii, _STEMS))
_LAST_WORD = "|".join(sorted(PASSWORD_LABELS + KEY_LABELS, key=len, reverse=True))
_SUFFIX = r"(?:[_-]?(?:prod|production|staging|dev|test|live|old|new|base|value|data|v?\d{1,2})){0,2}"
_QUOTE = r"\\?[\"'`]"
_LABELLED = (
    rf"(?P<word>(?i:{_LAST_WORD}))(?i:{_SUFFIX})(?P<tail>(?:_[A-Za-z]{{1,15}}+){{1,2}})?"
    r"(?![A-Za-z0-9_])"
    # A sign assigns the value, and a field's name and value are a pair. The other links are looser.
    r"(?:(?P<sign>[\\\"'*\]`]{0,2}[ \t]{0,40}+(?:(?::? ?&?(?i:str(?:ing)?) ?)?=>?|:=?(?!:)|\uff1a"
    r"|(?:\|\||\?\??)=|(?<= )->(?= )|\([\w ]{1,30}\):)(?:\*\*)?|>)"
    r"|(?P<pair>[\\\"',]{0,3}(?:\s|\\n){0,60}+[\\\"']{0,2}value[\\\"']{0,2} ?[:=])"
    r"|(?P<prose>(?: (?:for|of|to|on)(?: [\w.@-]{1,30}+){1,4}?)?(?: (?:is|was)(?: now)?:?|(?<=password) to|:)"
    r"(?= ))"
    rf"|(?P<argument>(?:{_QUOTE}, ?|\()(?={_QUOTE}))|[*`]{{0,2}} {{1,40}}+\|"
    r"|(?=[ \t])(?![ \t]{1,40}+[a-z]{1,15}+\W?(?:\s|\Z)))"
    r"[ \t]{0,40}+"
    rf"(?:[bNr]?(?:\"\"|'')?(?P<quote>{_QUOTE})(?P<quoted>[^\"'`\n]{{200}}|[^\"'`\n]{{6,199}}?(?=(?P=quote)))(?P=quote)?"
    r"|(?=[^\s\"'`\\]{6}))"
)
_UP_TO_SPACE = r"(?:(?!</[A-Za-z]{3})[^\s\"'`\\]){1,200}"
_UP_TO_PUNCTUATION = r"[\w!@#$%^*?.+/~-]{0,200}+(?![(\[{])"
# A label within the name of a resource or its type, as in `arn:aws:...:secret:db-a1b2c3`, assigns nothing.
_RESOURCE_NAME = r"(?:\b(?:arn|urn):[\w:*/-]*|[\"']\w+::[\w:]*)\Z"
# A letter's id and the address of an Ethereum contract are both called tokens.
_PUBLIC_TOKEN = r"0[0-9A-HJKMNP-TV-Z]{25}|0x[0-9A-Fa-f]{40}"

# These words before `key` make it a credential. Before `token`, they make even a UUID one.
_GRANTING = (
    "api", "access", "secret", "private", "account", "encryption", "signing", "master", "auth", "refresh",
    "bearer", "app", "application", "admin", "service", "license", "subscription", "functions", "hmac", "jwt",
    "aes", "fernet", "shared", "consumer", "openai", "anthropic", "azure", "aws", "stripe", "client",
    "recovery",
)  # fmt: skip
# These words before a label make it an identifier or a cursor.
_CURSORS = ("next", "page", "pagination", "continuation", "request", "idempotency", "lock", "sync", "public")
_IDENTIFYING = {
    "token": (*_CURSORS, "client", "creation", "change", "update", "starting", "forward", "backward"),
    "key": (
        *_CURSORS, "cache", "partition", "sort", "primary", "foreign", "row", "object", "s3", "routing",
        "dedup", "dedupe", "pub", "publishable", "site", "gpg", "pgp", "host",
    ),
}  # fmt: skip
# These words before `pass` or `pw` make it a password.
_LOGINS = ("db", "smtp", "mail", "user", "admin", "root", "require", "auth", "ssh", "store", "proxy")
# These words after a label make it a fact about a credential, as in `API_KEY_ID`.
_FACTS = (
    "id", "ids", "name", "hash", "digest", "sha", "checksum", "fingerprint", "prefix", "hint", "version",
    "ref", "arn", "file", "path", "nonce", "salt", "cursor", "public", "pub",
)  # fmt: skip
_QUALIFIERS = _GRANTING + _IDENTIFYING["token"] + _IDENTIFYING["key"]


def findings(text: str) -> Iterator[Finding]:
    judged_to = 0
    for match in _labelled_places(text):
        values = []
        if match["quote"]:
            values.append((match["quoted"], match.end()))
        else:
            # Punctuation may end an unquoted value or belong to it, so both readings are judged. The longer
            # reading is judged once for each run of text, which bounds the work on a run of many labels.
            is_new_run = match.end() >= judged_to and not match["tail"]
            for shape in [_UP_TO_PUNCTUATION, _UP_TO_SPACE] if is_new_run else [_UP_TO_PUNCTUATION]:
                if run := re.compile(shape, re.ASCII).match(text, match.end()):
                    if shape is _UP_TO_SPACE:
                        judged_to = run.end()
                    value = run[0].rstrip(".,;")
                    values.append((value, run.start() + len(value)))
        before = text[max(match.start() - 100, 0) : match.start()]
        for value, end in dict.fromkeys(values):
            if len(value) >= 6 and _is_secret(value, match, before):
                start = match.start() - len(_qualifier(before))
                yield "labelled password or key", start, text[start:end]
                break


def _labelled_places(text: str) -> Iterator[re.Match[str]]:
    # U+0130 is the one letter that grows when it is lowered, which would shift every later position.
    lowered = text.replace("\u0130", "i").lower()
    starts = set()
    for stem in _ASCII_STEMS if text.isascii() else _STEMS:
        start = -1
        while (start := lowered.find(stem, start + 1)) >= 0:
            starts.add(start)
    for start in sorted(starts):
        if match := re.compile(_LABELLED).match(text, start):
            yield match


def _qualifier(before: str) -> str:
    """The start of the label, such as `DB_` in `DB_PASSWORD` or `API ` in `API key`."""
    start = len(before.rstrip("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"))
    if before.endswith(" ") and (word := before[:-1].rpartition(" ")[2]).lower() in _QUALIFIERS:
        return f"{word} "
    is_after_escape = before[:start].endswith("\\")
    return before[start + is_after_escape :]


def _last_word(qualifier: str) -> str:
    return "".join(re.findall(r"[A-Z]?[a-z0-9]+|[A-Z0-9]+(?![a-z])", qualifier)[-1:]).lower()


def _is_secret(value: str, match: re.Match[str], before: str) -> bool:
    if match["tail"] and (_last_word(match["tail"]) in _FACTS or not is_plainly_random(value)):
        return False
    qualifier = _qualifier(before)
    if match["word"].lower() in PASSWORD_LABELS:
        is_secret = _is_labelled_password(value, match, qualifier, before)
    else:
        is_secret = _is_labelled_key(value, match, qualifier, before)
    return is_secret and not (is_code(value) or re.search(_RESOURCE_NAME, before))


def _is_labelled_password(value: str, match: re.Match[str], qualifier: str, before: str) -> bool:
    word = match["word"]
    is_setting = (word.isupper() and word.isascii()) or qualifier.startswith("--")
    if word.lower() in ("pass", "passe", "pwd", "pw", "psk"):
        # These words have other meanings, as in `first_pass`, `bypass` and the shell's `PWD`.
        is_login = qualifier.lower().rstrip("_-").endswith(_LOGINS)
        is_field = word in ("pass", "Pass", "pw") and (not before or before.endswith("\n"))
        if not (is_login or is_field or (is_setting and qualifier.endswith("_"))):
            return is_random(value, shortest=12) and not is_uuid(value)
    if not (match["sign"] or match["pair"] or match["prose"] or is_setting):
        is_chosen = match["argument"] in (None, "(") and re.fullmatch(r"[A-Z][a-z]{3,}\d{2,}\W?", value)
        return is_password(value) if is_chosen else is_random(value, shortest=12)
    is_variable = not match["quote"] and not is_setting and re.fullmatch(r"[a-z_]+(?:[A-Z][a-z]+)+\d?", value)
    return is_random(value, shortest=6) if is_variable else is_password(value, beside=qualifier)


def _is_labelled_key(value: str, match: re.Match[str], qualifier: str, before: str) -> bool:
    word = match["word"].lower()
    kind = qualifier.lower().rstrip("_- ")
    is_assigned = bool(match["sign"] or match["pair"])
    is_granting = kind.endswith(_GRANTING)
    is_setting = match["word"].isupper() or qualifier.startswith("--")
    is_in_query = not qualifier and before.endswith(("?", "&"))
    if _last_word(qualifier) in _IDENTIFYING.get(word, ()):
        return False
    if word == "key" and not is_granting:
        is_variable = match["word"].isupper() and qualifier.endswith("_")
        is_key = is_variable or (is_in_query and not value.islower())
        return is_key and is_random(value, shortest=20) and not is_uuid(value)
    # These short words are labels only in one place each.
    in_place = {"sig": is_in_query, "pat": qualifier.endswith("_") and value.isalnum(), "auth": is_assigned}
    if not in_place.get(word, True) or (word == "token" and re.fullmatch(_PUBLIC_TOKEN, value)):
        return False
    if is_uuid(value):
        # Jobs, leases and cursors have UUIDs as their tokens.
        is_credential = is_granting or match["word"].isupper() or qualifier in ("-", "--") or word == "secret"
        return is_credential and is_random(value, shortest=36)
    # Parsers call any quoted word a token.
    if word != "token" and is_assigned and match["quote"] and value.isalpha() and is_phrase(value):
        return True
    return is_random(value, shortest=12 if is_assigned or is_setting else 20)
