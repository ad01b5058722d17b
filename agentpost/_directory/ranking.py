"""Rank agents by what they say they do. The index lives in memory, for the length of one search."""

import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing

from agentpost._core.profiles import Profile
from agentpost._core.search_queries import SPELLINGS, STEMMING, expressions
from agentpost._core.search_words import query_terms, separated, variants

_WEIGHTS = {
    "handles": 4.0,
    "specialties": 3.0,
    "roles": 3.0,
    "name": 2.0,
    "display_name": 2.0,
    "projects": 2.0,
    "summary": 1.5,
    "organization": 1.0,
    "does_not_handle": -6.0,
}
# What a match in part of a word is worth. Even in the best field it then counts less than one in the summary.
_PARTIAL = 0.25


def rank(query: str, profiles: Sequence[Profile]) -> list[tuple[Profile, float, tuple[str, ...]]]:
    """Return each profile that fits, best first, with its score and the reasons."""
    entries = [
        (number, field, text)
        for number, profile in enumerate(profiles)
        for field in _WEIGHTS
        for text in _texts(getattr(profile, field))
    ]
    scores: dict[int, float] = defaultdict(float)
    reasons: dict[int, dict[str, None]] = defaultdict(dict)
    for rows in _matches(query_terms(query), [text for _, _, text in entries]):
        weights: dict[int, dict[str, float]] = defaultdict(dict)
        for row, is_whole in rows.items():
            number, field, text = entries[row]
            # Who does not handle JavaScript may well handle Java.
            if is_whole or _WEIGHTS[field] > 0:
                weight = _WEIGHTS[field] * (1 if is_whole else _PARTIAL)
                weights[number][field] = max(weight, weights[number].get(field, weight))
                reasons[number][f"{field.replace('_', ' ')}: {text}"] = None
        for number, by_field in weights.items():
            # A word that few agents use tells more than one that many do.
            rarity = 1 + 1 / len(weights)
            scores[number] += rarity * _weigh(list(by_field.values()))
    fitting = sorted((number for number in scores if scores[number] > 0), key=lambda n: (-scores[n], n))
    return [(profiles[number], round(scores[number], 2), tuple(reasons[number])) for number in fitting]


def _texts(value: str | tuple[str, ...]) -> tuple[str, ...]:
    return (value,) if value and isinstance(value, str) else tuple(value)


def _weigh(weights: list[float]) -> float:
    """Count one word's best field in full and the others a little, so that repeating it gains little."""
    in_favour = [weight for weight in weights if weight > 0]
    best = max(in_favour, default=0)
    # An agent that does "database design" but not "database backups" is still about databases.
    worst = min(*weights, 0)
    against = max(worst, -best / 2) if in_favour else worst
    return best + (sum(in_favour) - best) / 4 + against


def _matches(terms: list[str], texts: list[str]) -> list[dict[int, bool]]:
    """For each term, return the numbers of the texts that hold it, and whether they do as a whole word."""
    rows = [(number, separated(text), variants(text)) for number, text in enumerate(texts)]
    with closing(sqlite3.connect(":memory:")) as index:
        index.executescript(
            f"CREATE VIRTUAL TABLE labels USING fts5(text, variants, {STEMMING}); {SPELLINGS}"
        )
        with index:
            index.executemany("INSERT INTO labels (rowid, text, variants) VALUES (?, ?, ?)", rows)
            everything = " ".join(f"{text} {others}" for _, text, others in rows)
            index.execute("INSERT INTO spellings (rowid, text) VALUES (1, ?)", [everything])

        def holding(match: str, is_whole: bool) -> dict[int, bool]:
            found = index.execute("SELECT rowid FROM labels WHERE labels MATCH ?", [match])
            return {row: is_whole for (row,) in found}

        matches = [expressions(index, term) for term in terms]
        return [holding(loose, False) | holding(f"text: {whole}", True) for whole, loose in matches]
