"""Turn a query's terms into FTS5 expressions, in which nothing that the user typed is syntax.

SQLite's own prefix search would stem the prefix: `running*` would find "runtime", and `deploy*` miss
"deployment". So a second table lists the words as they were written, and a prefix is looked up there.
"""

import sqlite3
from typing import NamedTuple

from agentpost._core.search_words import TOKENIZER, phrase_words, respelt, separated

STEMMING = f'tokenize="porter {TOKENIZER}"'
SPELLINGS = f"""
    CREATE VIRTUAL TABLE IF NOT EXISTS spellings
        USING fts5(text, content='', detail=none, columnsize=0, tokenize="{TOKENIZER}");
    CREATE VIRTUAL TABLE IF NOT EXISTS vocabulary USING fts5vocab(spellings, row);
    PRAGMA temp_store = MEMORY;
    CREATE VIRTUAL TABLE temp.term USING fts5(text, tokenize="{TOKENIZER}");
    CREATE VIRTUAL TABLE temp.term_words USING fts5vocab(term, instance);
"""
"""The tables that `expressions` needs. Whoever indexes a text adds it to `spellings` too."""

_MOST_COMPLETIONS = 300
# The tokenizer makes an empty word of an accent without a letter. A phrase must keep that word's place.
_LONE_ACCENT = "\u0301"


class Expressions(NamedTuple):
    whole: str
    """Matches the term's words, in any English inflection."""
    loose: str
    """Matches those, and also longer words that start with the term, and its other spelling."""


def expressions(index: sqlite3.Connection, term: str) -> Expressions:
    spellings = [_words(index, each) for each in dict.fromkeys([term, respelt(term)])]
    phrases = [phrase for words in spellings for phrase in (_phrase(words), *_completions(index, words))]
    return Expressions(phrases[0], f"({' OR '.join(dict.fromkeys(phrases))})")


def _words(index: sqlite3.Connection, term: str) -> list[str]:
    with index:
        index.execute("REPLACE INTO term (rowid, text) VALUES (1, ?)", [separated(term)])
    found = index.execute("SELECT term FROM term_words ORDER BY offset")
    return phrase_words([word or _LONE_ACCENT for (word,) in found])


def _completions(index: sqlite3.Connection, words: list[str]) -> list[str]:
    if not words or not _may_be_a_start(start := words[-1]):
        return []
    longer = index.execute(
        "SELECT term FROM vocabulary WHERE term > ? AND term < ? LIMIT ?",
        [start, f"{start}\U0010ffff", _MOST_COMPLETIONS],
    ).fetchall()
    if len(longer) == _MOST_COMPLETIONS:  # So long a list is slow, and SQLite's own prefix is near enough.
        return [f"{_phrase(words)}*"]
    return [_phrase([*words[:-1], word]) for (word,) in longer]


def _may_be_a_start(word: str) -> bool:
    """`go` is not meant as the start of "good", nor `404` of 4040. Seven digits may start a commit's hash."""
    return len(word) >= (7 if word.isdigit() else 3 if word.isascii() else 2)


def _phrase(words: list[str]) -> str:
    return f'"{" ".join(words)}"'
