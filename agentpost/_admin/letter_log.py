"""The office's letters in order of time. Ids begin with the time, so only the listed ones are opened."""

import re
from collections import defaultdict
from datetime import datetime

from agentpost._core.letters import Envelope
from agentpost._store import arrivals
from agentpost._store.mail_folder import ANYWHERE, MailFolder

_STARTS_WITH_TIME = re.compile("[0-9A-Z]{26}")


def letter_log(boxes: list[MailFolder], since: datetime | None, limit: int | None) -> tuple[Envelope, ...]:
    holders = defaultdict(list)
    for box in boxes:
        for token in box.tokens(*ANYWHERE):
            holders[token].append(box)

    def opened(token: str) -> Envelope | None:
        found = arrivals.find_anywhere(holders[token], token)
        return found[1] if found else None

    timed = set(filter(_STARTS_WITH_TIME.fullmatch, holders))
    letters: list[Envelope] = []
    for letter in filter(None, map(opened, sorted(timed, reverse=True))):
        letters.append(letter)
        if (since and letter.date < since) or (limit and len(letters) > limit):
            break
    letters += filter(None, map(opened, holders.keys() - timed))  # These came from 1.x, or by `cp`.
    letters.sort(key=lambda letter: letter.date)
    wanted = [letter for letter in letters if not since or letter.date >= since]
    return tuple(wanted if limit is None else wanted[max(len(wanted) - limit, 0) :])
