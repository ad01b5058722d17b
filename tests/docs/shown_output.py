"""Compare the output that a page shows with the real one."""

import re

_IDS = (r"[0-9A-HJKMNP-TV-Z]{26}", r"t-[0-9a-f]{12}", r"k-[0-9a-f]{8}", r"[0-9a-f]{40}")
_TIMES = (r"\d{4}-\d\d-\d\dT[\d:.]+Z", r"\d\d:\d\d:\d\d", r"\d+s ago")
_GAP = "..."
_VARYING = re.compile(rf"(\b(?:{'|'.join(_IDS + _TIMES)})\b| {re.escape(_GAP)}(?= ))")


def _words(text):
    """Drop the frames and spacing of tables, which depend on the terminal's width."""
    return " " + " ".join(re.sub("[\u2500-\u257f]", " ", text).split()) + " "


class Comparison:
    """The comparisons of one page. An id that it shows stands for the same real id throughout."""

    def __init__(self):
        self._real_ids = {}

    def with_real_ids(self, code):
        for shown, real in self._real_ids.items():
            code = code.replace(shown, real)
        return code

    def matches(self, shown, real):
        """Ids and times may differ, and `...` stands for any text."""
        parts = _VARYING.split(_words(shown))
        pattern = "".join(self._pattern(part) if n % 2 else re.escape(part) for n, part in enumerate(parts))
        if not (found := re.fullmatch(pattern, _words(real))):
            return False
        shown_ids = [part for part in parts[1::2] if re.fullmatch("|".join(_IDS), part)]
        pairs = zip(shown_ids, found.groups(), strict=True)
        return all(self._real_ids.setdefault(shown_id, real_id) == real_id for shown_id, real_id in pairs)

    def _pattern(self, part):
        if part.strip() == _GAP:
            return ".*?"
        form = next(form for form in _IDS + _TIMES if re.fullmatch(form, part))
        return f"({form})" if form in _IDS else form
