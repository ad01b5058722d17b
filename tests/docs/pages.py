"""The docs' pages, and the examples in them.

| Block | Meaning |
| `console` | Commands after `$ `. They run at a terminal, and the lines below each are its output |
| `python` | It runs. An `output` block right after it is what it prints |
| `sh`, `py` | It needs a real host or another machine, so it is not run here, and shows no output |
"""

import re
from pathlib import Path
from typing import NamedTuple

PROJECT = Path(__file__).parents[2]
PAGES = sorted([PROJECT / "README.md", PROJECT / "CHANGELOG.md", *(PROJECT / "docs").rglob("*.md")])

_BLOCK = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$(?:\n\n```output\n(.*?)^```$)?", re.MULTILINE | re.DOTALL)
# A command takes in its continuation lines and its here-document.
_COMMAND = re.compile(r"^\$ (.*<<'(\w+)'.*\n(?:.*\n)*?\2$|(?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


class Example(NamedTuple):
    language: str
    code: str
    shown: str
    """The output that the page shows, if any."""


def blocks(page):
    for indent, language, code, output in _BLOCK.findall(page.read_text(encoding="utf-8")):
        yield Example(language, re.sub(f"(?m)^{indent}", "", code), output)


def examples(page):
    """Return each Python block and each command of a page, in order."""
    found = []
    for block in blocks(page):
        if block.language == "python":
            found.append(block)
        elif block.language == "console":
            found += [Example("console", code, shown) for code, _, shown in _COMMAND.findall(block.code)]
    return found


def name(page):
    return page.relative_to(PROJECT).as_posix()
