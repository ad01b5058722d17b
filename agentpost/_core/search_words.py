"""How text is prepared for SQLite's tokenizer, where that alone would cut it into the wrong words."""

import re
import unicodedata
from collections.abc import Iterator

# Marks count as letters, because many scripts write their vowels with them.
TOKENIZER = "unicode61 remove_diacritics 2 categories 'L* N* Co M*'"

# `separated` adds these. The first ends a word. The others are for private use, and count as letters.
_BREAK, _PLUSES, _SHARP, _GAP = _ADDED = "\u200b\uf8f0\uf8f1\uf8f2"
# Thai, Lao, Myanmar, Khmer, kana and Han write no spaces. Hangul joins its particles and compounds.
_UNSPACED = (
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff"
    "\U00020000-\U000323af]"
)
_EMOJI_MARKS = "\ufe0e\ufe0f\u20e3"
_HUMP = "(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z]{2})"
# Hebrew and Arabic mostly leave out their vowel points, and join articles and prepositions to the next word.
_POINTS = "[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u0652\u0670]"
_PARTICLES = "ו?ש?[בכלמ]?ה?|[وف]?(?:[بك]?ال|لل|[بل])?"  # noqa: RUF001
# The tokenizer drops only those Latin accents that Unicode can take apart. These are often left out too.
_PLAIN_LETTERS = str.maketrans(
    dict(zip("øłđðħŧıёάέήίόύώϊϋΐΰأإآ", "olddhtiеαεηιουωιυιυااا", strict=True))  # noqa: RUF001
    | {"ß": "ss", "æ": "ae", "œ": "oe", "þ": "th"}
)
_VERSION_MARK = r"\b[vV](?=[0-9]+\.[0-9])"
_FILLER = frozenset(
    "a about an and are at by can do does for from how i in is it me my of on or the to what who with".split()  # noqa: SIM905
)
_MAX_TERMS = 64


def separated(text: str) -> str:
    """Return text as the tokenizer should see it. `restored` gives it back, in composed form."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text)
        # Each such character becomes a word, and a query a phrase of them. No phrase may span a gap.
        text = re.sub(rf"(?<={_UNSPACED})(?!\r?\n{_UNSPACED})(?=\W)(?!{_UNSPACED})", _GAP, text)
        text = re.sub(rf"{_UNSPACED}|[^\w\0-\x7f]", _set_apart, text)
    if "++" in text:
        text = re.sub(r"(?<=[A-Za-z])\+\+", rf"{_PLUSES}++", text)
    if "#" in text:
        text = re.sub(r"(?<=[A-Za-z])#(?!\w)|(?<=\b[CFcf])#", f"{_SHARP}#", text)
    return text.replace("\0", " ")


def _set_apart(found: re.Match[str]) -> str:
    """SQLite takes emoji that are newer than its tables for letters, so every symbol is set apart too."""
    character = found[0]
    is_mark = unicodedata.category(character)[0] == "M" and character not in _EMOJI_MARKS
    return character if is_mark and not re.match(_UNSPACED, character) else f"{_BREAK}{character}{_BREAK}"


def restored(text: str) -> str:
    return text if text.isascii() else re.sub(f"[{_ADDED}]", "", text)


def respelt(word: str) -> str:
    """Split an identifier such as `getUser`, and drop wide forms, vowel points and the v of `v1.2`."""
    if not word.isascii():
        word = re.sub(_POINTS, "", unicodedata.normalize("NFKC", word))
    word = re.sub(_HUMP, " ", re.sub(_VERSION_MARK, "", word))
    plain = word.lower().translate(_PLAIN_LETTERS)
    return word if plain == word.lower() else plain


def variants(text: str) -> str:
    """Return other spellings of a text's words, by which it should be found as well."""
    versions = re.findall(rf"{_VERSION_MARK}\S+", text)
    words = [] if text.isascii() and text.islower() else dict.fromkeys(text.split())
    unusual = dict.fromkeys(
        [*(word for word in words if not (word.isascii() and word[1:].islower())), *versions]
    )
    return f" {_GAP} ".join(separated(variant) for word in unusual for variant in _variants_of(word))


def _variants_of(word: str) -> Iterator[str]:
    if (plain := respelt(word)) != word:
        yield plain
    for joined in re.findall("[\u05d0-\u05ea\u0621-\u064a]{4,}", plain):
        cuts = range(1, min(5, len(joined) - 2))
        yield from (joined[cut:] for cut in cuts if re.fullmatch(_PARTICLES, joined[:cut]))


def query_terms(query: str, *, keep_phrases: bool = False) -> list[str]:
    """Return the telling pieces of a query. A phrase is a run without spaces, such as `a.py`."""
    if keep_phrases:
        pieces = query.split()
    else:
        kept = (each if each in "+#" or unicodedata.category(each)[0] in "LNM" else " " for each in query)
        pieces = re.findall(r"[^\s+#]+(?:\+\+|#(?!\w))?", "".join(kept))
    words = list({piece.lower(): piece for piece in pieces if any(map(str.isalnum, piece))}.values())
    return ([word for word in words if word.lower() not in _FILLER] or words)[:_MAX_TERMS]


def phrase_words(words: list[str]) -> list[str]:
    """Drop the gap after a term's last word, which the text that holds the term need not have."""
    return words[:-1] if words[-1:] == [_GAP] else words
