"""Judges a value by how it looks: drawn at random, chosen as a password, or harmless.

Names, code and placeholders consist mostly of words, and random values do not. A word is told by its pairs of
letters, so no dictionary is needed.
"""

import re
from itertools import pairwise

# Each entry is a letter and the letters that often follow it. These 290 pairs make up 97% of the pairs in the
# words of Python's standard library.
_FOLLOWERS = (
    "a:bcdfgiklmnprstuvxy b:aceijlorsuy c:acehiklmorstuy d:adeilnorsu e:abcdefgiklmnopqrstuvwxy "
    "f:aefilorstuy g:aeghilnorsu h:aeiortu i:abcdefglmnoprstvxz j:u k:eils l:acdeilopstuy m:abdeimopsu "
    "n:acdefgiklnopstuvy o:abcdfgiklmnoprstuvw p:aeiloprstuy q:u r:acdefgiklmnoprstuvwy s:acefhiklmnopstuy "
    "t:acdefhilmoprstuwy u:abcdefgilmnoprst v:aeio w:aehinors x:ceipt y:inpst z:e"
)
_COMMON_PAIRS = frozenset((entry[0], letter) for entry in _FOLLOWERS.split() for letter in entry[2:])
_VOWELS = frozenset("aeiouy")
_PIECE = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])"

# A part of a name has one case or is in camel case, and has at most one number: `v2`, `k8s`, `getUser2`.
_PART = (
    r"(?>\d{1,14}\b|[a-z]{0,14}\d{1,8}[a-z]{0,3}\b|[A-Z]{0,14}\d{1,8}[A-Z]{0,2}\b|[A-Z]{1,14}\b"
    r"|[a-z]{0,14}(?:[A-Z][a-z]{2,14})*\d{0,4})"
)
_NAME = rf"{_PART}(?:[ .,/:-]++{_PART})++"
_UUID = r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
# Code is a variable with a sigil, a chain of attributes, a call, an index or a generic type.
_ATTRIBUTE = (
    r"(?:(?:[?!]?\.|->|::)"
    r"(?:[A-Z_]{1,19}+\b|(?:[a-z_][a-z\d_]{0,19}+(?:[A-Z]{2,4}\b)?|[A-Z][a-z]?\d++)?(?:[A-Z][a-z]++\d?)*+(?<=\w)\b))"
)
_CODE = (
    r"(?:[$@*&]|!+)[a-z_]+\d*|\$[A-Z_]+\d*"
    rf"|\(?[*&!$]?[A-Za-z_]\w{{0,19}}+(?:{_ATTRIBUTE}++|{_ATTRIBUTE}*+"
    r"(?:[(\[](?:[\w.,:*+=()\[\]-]*(?:[(\[)\]]|\)\.\w+))?|<[\w,<>\[\]]+>))[!)]{0,3};?"
    r"|[*&]?[A-Za-z]{2,}+(?:_(?:[a-z]{2,}+|[A-Z]{2,}+)){2,}\(.*|\$[\w:]++->\{[+\w]+\}|\([a-z]{3}[A-Za-z]++"
)
# These mark a template, a shortened or encrypted value, a hash, a pattern, a path or a URL.
_REFERENCE = (
    r"^(?:\$\{\w+[}:.]|\$\([\w.]+(?:\)|$)|[$#]?\{\{|#?\{[\w.\[\]]+\}|<[\w .|-]+>$|%\(\w+\)s|%\w+%$|ENC\[|arn:"
    r"|\$(?:2[aby]|[156y]|apr1|argon2\w+|scrypt|pbkdf2[\w-]*)\$|(?:~|\.\.?|/[a-z]{3,9}|/Users)/|[A-Z]:\\"
    r"|0x[0-9A-Fa-f]{1,8}U?L*$|\d{4}-\d\d-\d\d|[\^~v]?\d+\.\d+)"
    r"|\$\{[A-Za-z_.]{3,}\}|\.\.\.|\*\*\*|://|\[\W?(?:a-[zf]|A-[ZF]|0-9)|(?:a-z|A-Z|0-9){2}|\\[dswuUx]"
    r"|\.(?:pem|key|json|txt|crt|ya?ml|p12)$|/[\w-]+\.[a-z]{3,4}$|^\(\(\w+\)\)$|^%\w+\([\w:]+\)%$"
)
_FILLER = (
    r"(?i)([a-z0-9])\1{6}|x{5}|yyyymm|example|1234567|abcdefg|abcdef123|abc123|123abc"
    r"|p[a@4][s$5]{2}w[o0]rd\W?\d*\W?$"
)
# People put these words into passwords that protect nothing. They count at either end of a longer word too.
_STAND_INS = (
    "password", "passwd", "passphrase", "secret", "token", "admin", "your", "change", "replace",
    "placeholder", "sample", "dummy", "fake", "mock", "test", "default", "wrong", "invalid", "incorrect",
    "redacted",
)  # fmt: skip
# These count only as whole words. The later ones belong to sentences about passwords.
_SHORT_STAND_INS = frozenset((
    "pass", "http", "pwd", "key", "root", "user", "demo", "dev", "local", "foo",
    "foobar", "insert", "hidden", "string", "required", "optional", "not", "the", "for", "here", "only",
    "must", "with", "base", "sha", "md", "aes", "utf", "argon", "pbkdf", "oauth", "uint", "bytes", "hash",
    "hashed", "encoded",
))  # fmt: skip


def is_random(value: str, *, shortest: int) -> bool:
    """Whether a generator could have made the value."""
    if len(value) < shortest or not value.isascii() or " " in value:
        return False
    if value.isalpha() and (value.islower() or value.isupper() or value.istitle()):
        # Words of other languages have rare pairs too, but far fewer than random letters have.
        is_mixed = len(value) >= 12 and _rare_pairs(value.lower()) >= len(value) * 0.35
    else:
        kinds = (value != value.upper()) + (value != value.lower()) + any(map(str.isdigit, value))
        is_mixed = kinds >= 2 and _share_of_words(value) < 0.5
    return is_mixed and not (_is_name(value) or _stands_for_another(value))


def is_plainly_random(value: str) -> bool:
    """Whether the value is too random for a name, and is no hash and no id such as `req_...`."""
    has_both_cases = min(sum(map(str.isupper, value)), sum(map(str.islower, value))) >= 2
    return (
        has_both_cases
        and _share_of_words(value) < 0.35
        and is_random(value, shortest=12)
        and not (is_code(value) or re.match(r"[a-z]{2,8}\d{0,3}[_-]|SHA256:", value))
    )


def is_password(value: str, *, beside: str = "") -> bool:
    """Whether the value is random, or one that a person could have chosen to protect something.

    A value that repeats the user name or label `beside` it, as `postgres` does, protects nothing.
    """
    is_grouped = re.fullmatch(r"[a-z]{4}(?:[ -][a-z]{4}){3}", value)  # Mail providers issue such passwords.
    is_word_and_number = len(value) < 12 and re.fullmatch(r"(?:[a-z]{3,}|[A-Z]{3,})\d+", value)
    if not is_word_and_number and is_random(re.sub("[ -]", "", value) if is_grouped else value, shortest=6):
        return True
    if len(value) < 6 or _stands_for_another(value) or _has_stand_in(value):
        return False
    if value.isdigit():
        return value not in "0123456789"
    if value.rstrip("0123456789!").lower() in beside.lower():
        return False
    if is_phrase(value):
        return True
    if not re.fullmatch(r"[^\W_][\w!@#$%^&*?.+-]*", value) or not re.search(
        r"[A-Za-z\u00c0-\u04ff]{3}", value
    ):
        return False
    # `Summer-2024` has the shape of a name too, but `neo4j-local` and `2FA-protected` are only that.
    is_plain = value.islower() or value.isupper() or re.search(r"-[a-z]{4,}$", value)
    return bool(re.search(r"\d|[!@#$%^&*].|[a-z][A-Z]{2}[a-z]", value)) and not (is_plain and _is_name(value))


def is_phrase(value: str) -> bool:
    """Whether the value is a passphrase: several words in small letters, none of them about passwords."""
    shape = r"[a-z]{16,}|[a-z]{4,}(?:-[a-z]{4,}){3,}|[a-z]{5,}(?: [a-z]{5,}){3,}"
    return re.fullmatch(shape, value) is not None and not (_has_stand_in(value) or _stands_for_another(value))


def is_code(value: str) -> bool:
    """Whether the value is an expression in some programming language."""
    return re.fullmatch(_CODE, value) is not None


def is_uuid(value: str) -> bool:
    return len(value) == 36 and re.fullmatch(_UUID, value) is not None


def is_sample_key(key: str) -> bool:
    """Whether something with a vendor's prefix has filler or words where the random part belongs."""
    is_filled = re.search(r"(\w)\1{11}", key) is not None and len(set(key[-12:])) < 4
    is_counted = re.search(r"EXAMPLE|(?i:x{12}|abcdefghij)|0123456789|1234567890|0{10}", key) is not None
    # A real key shows one of these signs now and then by chance, so it takes two.
    signs = (_share_of_words(key[4:]) > 0.7, _is_name(key), _has_stand_in(key))
    return is_filled or is_counted or sum(signs) >= 2


def _share_of_words(value: str) -> float:
    """How much of the value, without its separators, is words."""
    in_words = sum(len(piece) for piece in re.findall(_PIECE, value) if len(piece) > 2 and _is_word(piece))
    return in_words / (len(value) - sum(map(value.count, "_-./")) or 1)


def _is_word(piece: str) -> bool:
    letters = piece.lower()
    return not _VOWELS.isdisjoint(letters) and _rare_pairs(letters) <= (len(letters) - 1) // 5


def _rare_pairs(letters: str) -> int:
    return sum(pair not in _COMMON_PAIRS for pair in pairwise(letters))


def _is_name(value: str) -> bool:
    """Whether the value is plain parts with separators, as `k8s-tls-v2` is, or a long name in camel case."""
    if len(value) >= 12 and re.fullmatch(r"[A-Z]?[a-z]{2,}+(?:[A-Z][a-z]{2,}+)++", value):
        return True
    # One long word among acronyms, as in `SECAlgorithmID`, makes a name too.
    words = re.findall(r"[A-Z][a-z]{4,}", value) if len(value) >= 12 and value.isalpha() else ()
    if any(len(word) > 8 or _is_word(word) for word in words):
        return True
    return re.fullmatch(_NAME, value.replace("_", "-")) is not None and not is_uuid(value)


def _stands_for_another(value: str) -> bool:
    return len(set(value)) < 3 or bool(re.search(_REFERENCE, value) or re.search(_FILLER, value))


def _has_stand_in(value: str) -> bool:
    pieces = map(str.lower, re.findall(_PIECE, value))
    return any(
        piece in _SHORT_STAND_INS or piece.startswith(_STAND_INS) or piece.endswith((*_STAND_INS, "pass"))
        for piece in pieces
    )
