"""The full-text index of all mail. It is brought up to date by whoever searches, and can be deleted."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from typing import NamedTuple, TypeVar

from agentpost._core.errors import StorageFailed
from agentpost._core.search_queries import SPELLINGS, STEMMING, expressions
from agentpost._core.search_words import restored, separated, variants
from agentpost._store import arrivals, files
from agentpost._store.letter_files import DamagedLetter
from agentpost._store.mail_folder import RECEIVED, SENT, MailFolder

Result = TypeVar("Result")

MARK = "\x02"
# Words that are in more letters than this tell little, so only that many of the newest are ranked.
_MOST_RANKED = 10_000
# Only some builds of SQLite overwrite deleted text unasked.
_SCHEMA = f"""
    PRAGMA synchronous = OFF;
    PRAGMA secure_delete = ON;
    CREATE TABLE IF NOT EXISTS numbers (id INTEGER PRIMARY KEY, token TEXT UNIQUE);
    CREATE TABLE IF NOT EXISTS positions (journal TEXT PRIMARY KEY, token TEXT);
    CREATE VIRTUAL TABLE IF NOT EXISTS texts USING fts5(subject, body, sender, variants, owners, {STEMMING});
    {SPELLINGS}
"""


class Row(NamedTuple):
    token: str
    score: float
    marked_body: str
    """The body, with `MARK` before each word that matched."""


class SearchIndex:
    def __init__(self, root: str) -> None:
        self._path = f"{root}/search.sqlite"
        self._lock_path = f"{root}/.search.lock"

    def search(
        self,
        boxes: Sequence[MailFolder],
        terms: list[str],
        limit: int | None,
        accept: Callable[[Row], Result | None],
    ) -> tuple[list[Result], int]:
        """Return what `accept` makes of the best rows, and the total. One box sees only its own."""

        def run(index: sqlite3.Connection) -> tuple[list[Result], int]:
            for box in boxes:
                _update(index, box)
            whole, loose = zip(*(expressions(index, term) for term in terms), strict=True)
            owner = f" AND owners: {_owner_word(boxes[0].name)}" if len(boxes) == 1 else ""
            exact = f"{{subject body sender}}: ({' AND '.join(whole)}){owner}"
            match = f"{{subject body sender variants}}: ({' AND '.join(loose)}){owner}"
            found: list[Result] = []
            for row in _exact_rows_first(index, exact, match, limit):
                if len(found) == limit:
                    counting = index.execute("SELECT count(*) FROM texts WHERE texts MATCH ?", [match])
                    return found, counting.fetchone()[0]
                if (result := accept(row)) is not None:
                    found.append(result)
            return found, len(found)

        return self._with_index(run)

    def forget(self, tokens: Iterable[str]) -> None:
        def run(index: sqlite3.Connection) -> None:
            with index:
                for token in tokens:
                    _remove(index, token)

        if files.exists(self._path):
            self._with_index(run)

    def discard(self) -> None:
        with files.locked(self._lock_path):  # Windows deletes no database that a search has open.
            self._delete()

    def _delete(self) -> None:
        files.remove(self._path)
        files.remove(f"{self._path}-journal")

    def _with_index(self, run: Callable[[sqlite3.Connection], Result]) -> Result:
        with files.locked(self._lock_path):
            try:
                return self._run(run)
            except sqlite3.DatabaseError:
                self._delete()  # It is outdated, or a power cut has damaged it: it is never synced.
            try:
                return self._run(run)
            except sqlite3.DatabaseError as error:
                raise StorageFailed(
                    f"Search failed at {self._path}: {error}. Run `agentpost doctor`."
                ) from error

    def _run(self, run: Callable[[sqlite3.Connection], Result]) -> Result:
        os.close(files.open_creating(self._path))  # SQLite would make it readable to all.
        with closing(sqlite3.connect(self._path)) as index:
            # The index of format 1 has this table, from which deleted mail would never be taken out.
            if index.execute("SELECT 1 FROM sqlite_master WHERE name = 'letters'").fetchone():
                raise sqlite3.DatabaseError("an earlier release wrote the index")
            index.executescript(_SCHEMA)
            return run(index)


def _update(index: sqlite3.Connection, box: MailFolder) -> None:
    for shelves in (RECEIVED, (SENT,)):
        arrival_log, key = box.log_of(shelves[0]), f"{box.name}/{shelves[0]}"
        last = index.execute("SELECT token FROM positions WHERE journal = ?", [key]).fetchone()
        if last is None or not arrival_log.exists():
            arrivals.survey(box, shelves)
        tokens = arrival_log.arrivals_after(last and last[0])
        for start in range(0, len(tokens), 5000):
            with index:
                for token in (batch := tokens[start : start + 5000]):
                    _add(index, box, token, shelves)
                index.execute("REPLACE INTO positions VALUES (?, ?)", [key, batch[-1]])


def _add(index: sqlite3.Connection, box: MailFolder, token: str, shelves: tuple[str, ...]) -> None:
    if index.execute("SELECT 1 FROM numbers WHERE token = ?", [token]).fetchone():
        return
    with suppress(DamagedLetter):
        if letter := box.letter(token, shelves):
            owners = " ".join(map(_owner_word, {box.name, letter.sender, *letter.recipients}))
            body = letter.text.replace(MARK, " ")
            texts = [separated(letter.subject), separated(body), letter.sender]
            texts.append(variants(f"{letter.subject} {body}"))
            number = index.execute("INSERT INTO numbers (token) VALUES (?)", [token]).lastrowid
            index.execute(
                "INSERT INTO texts (rowid, subject, body, sender, variants, owners) "
                "VALUES (?, ?, ?, ?, ?, ?)",
                [number, *texts, owners],
            )
            index.execute("INSERT INTO spellings (rowid, text) VALUES (?, ?)", [number, " ".join(texts)])


def _remove(index: sqlite3.Connection, token: str) -> None:
    stored = "SELECT id, subject, body, sender, variants FROM numbers JOIN texts ON texts.rowid = id"
    for number, *texts in index.execute(f"{stored} WHERE token = ?", [token]).fetchall():
        index.execute(
            "INSERT INTO spellings (spellings, rowid, text) VALUES ('delete', ?, ?)",
            [number, " ".join(texts)],
        )
        index.execute("DELETE FROM texts WHERE rowid = ?", [number])
        index.execute("DELETE FROM numbers WHERE id = ?", [number])


def _exact_rows_first(index: sqlite3.Connection, exact: str, match: str, limit: int | None) -> Iterator[Row]:
    """A rare longer word would outscore the word itself, so the other rows score below the last exact one."""
    lowest = 1.0
    for row in _best_rows(index, exact, limit):
        lowest = row.score
        yield row
    for row in _best_rows(index, f"({match}) NOT ({exact})", limit):
        yield row._replace(score=lowest * row.score / (1 + row.score))


def _best_rows(index: sqlite3.Connection, match: str, limit: int | None) -> Iterator[Row]:
    newest = "SELECT rowid FROM texts WHERE texts MATCH ? ORDER BY rowid DESC LIMIT 1 OFFSET ?"
    floor = limit and index.execute(newest, [match, max(_MOST_RANKED, 2 * limit)]).fetchone()
    ranked = index.execute(
        "SELECT rowid, -rank, highlight(texts, 1, ?, '') FROM texts "
        "WHERE texts MATCH ? AND rowid > ? AND rank MATCH 'bm25(3, 1, 1, 1, 0)' ORDER BY rank",
        [MARK, match, floor[0] if floor else 0],
    )
    with closing(ranked):
        for number, score, body in ranked:
            (token,) = index.execute("SELECT token FROM numbers WHERE id = ?", [number]).fetchone()
            yield Row(token, score, restored(body))


def _owner_word(name: str) -> str:
    """Spell a name so that neither the tokenizer nor the stemmer can confuse it with another."""
    return f"n{name.encode().hex()}0"
