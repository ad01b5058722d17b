"""Long lists and long threads, a page at a time."""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

from litestar.params import QueryParameter

from agentpost import Letter

ROWS = 50
_MOST_LETTERS, _MOST_CHARACTERS = 100, 300_000

PageNumber = Annotated[int, QueryParameter(ge=1, le=1_000_000)]


class Page(NamedTuple):
    rows: Sequence[Any]
    number: int
    before: int
    """How many rows the earlier pages hold."""
    has_next: bool
    total: int | None
    """None if the list was not read to its end."""


def needed_for(number: int) -> int:
    """Return how many rows to read, to fill this page and know whether another follows."""
    return number * ROWS + 1


def page_of(rows: Sequence[Any], number: int, total: int | None = None) -> Page:
    """A list that has shrunk gives its last page."""
    number = max(1, min(number, -(-len(rows) // ROWS)))
    before = (number - 1) * ROWS
    return Page(rows[before : before + ROWS], number, before, len(rows) > before + ROWS, total)


def thread_page(letters: Sequence[Letter], number: int | None, chosen: str) -> Page:
    """Return the page with this number, or else the one that holds the letter with the token `chosen`.

    Pages are cut from the first letter on, so a new letter never moves an old one to another page.
    """
    pages: list[list[Letter]] = [[]]
    characters = 0
    for letter in letters:
        characters += len(letter.text)
        if len(pages[-1]) == _MOST_LETTERS or (pages[-1] and characters > _MOST_CHARACTERS):
            pages.append([])
            characters = len(letter.text)
        pages[-1].append(letter)
    holding = (index for index, page in enumerate(pages, 1) if any(each.token == chosen for each in page))
    number = min(number or next(holding, 1), len(pages))
    before = sum(map(len, pages[: number - 1]))
    return Page(pages[number - 1], number, before, number < len(pages), len(letters))
