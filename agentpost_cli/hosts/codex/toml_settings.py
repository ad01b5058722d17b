"""Codex's config.toml, edited with the user's comments and layout kept."""

import difflib
import re
from collections.abc import Iterator

import tomlkit

from ..edits import Settings, Table


class TomlSettings(Settings):
    def _parse(self, text: str) -> Table:
        return tomlkit.parse(text)

    def _render(self) -> str:
        text = "".join(_with_lost_comments(self._text, tomlkit.dumps(self.data)))
        # The file ends as it did: tomlkit leaves behind the blank line that it put before a table of ours.
        ending = self._text.removeprefix(self._text.rstrip("\r\n")) or "\n"
        text = text.rstrip("\r\n") + ending if text.strip() else ""
        return re.sub(r"\r?\n", "\r\n", text) if "\r\n" in self._text else text


def _with_lost_comments(before: str, after: str) -> Iterator[str]:
    """When tomlkit deletes a table, the comments that lead up to the next one go with it."""
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    for change, start, end, new_start, new_end in difflib.SequenceMatcher(None, old, new).get_opcodes():
        yield from new[new_start:new_end]
        for line in old[start:end] if change != "equal" else ():
            comment = re.search(r"""^\s*#.*|(?<=\s)#[^"']*$""", line, re.DOTALL)
            if comment and comment[0].strip() not in after:
                yield f"{comment[0].rstrip()}\n"
