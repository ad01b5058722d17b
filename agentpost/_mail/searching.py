"""Ranked full-text search. The index proposes; the mailbox decides what is really there."""

import re
from collections.abc import Sequence

from agentpost._core.checks import MAX_QUERY_BYTES, check_text
from agentpost._core.search_words import query_terms
from agentpost._mail.search_results import Hit, Hits
from agentpost._store import arrivals
from agentpost._store.mail_folder import MailFolder
from agentpost._store.search_index import MARK, Row, SearchIndex
from agentpost._store.store import Store

_BEFORE, _AFTER = 50, 110
_MOST_MATCHED = 20


def search(store: Store, boxes: Sequence[MailFolder], query: str, limit: int | None) -> Hits:
    terms = query_terms(check_text(query, "query", MAX_QUERY_BYTES), keep_phrases=True)

    def hit(row: Row) -> Hit | None:
        found = arrivals.find_anywhere(boxes, row.token)
        if not found:
            return None
        envelope, body = found[1], row.marked_body
        return Hit(envelope.message_id, envelope, _snippet(body, terms), row.score, _matched(body, terms))

    found, total = SearchIndex(store.root).search(boxes, terms, limit, hit) if terms and boxes else ([], 0)
    return Hits(found, total)


def _matched(marked_body: str, terms: list[str]) -> tuple[str, ...]:
    """The index marks only where a match starts. A term is tried first, for scripts that write no spaces."""
    words = re.findall(rf"{MARK}({'|'.join(map(re.escape, terms))}|\w{{1,40}})", marked_body, re.I)
    return tuple(dict.fromkeys(words))[:_MOST_MATCHED]


def _snippet(marked_body: str, terms: list[str]) -> str:
    # The index marks no match inside a word, such as `ById` in `getUserById`.
    match = re.search(MARK, marked_body) or re.search("|".join(map(re.escape, terms)), marked_body, re.I)
    first = match.start() if match else 0
    start, end = max(0, first - _BEFORE), first + _AFTER
    text = " ".join(marked_body[start:end].replace(MARK, "").split())
    return f"{'…' if start else ''}{text}{'…' if end < len(marked_body) else ''}"
