"""The commands that a woken agent may run unasked, once the user has consented."""

import re
from typing import NamedTuple

# A letter can persuade a model to run any of these unasked. So none of them changes who an agent is or
# whom an address reaches, starts a program, grants a right, issues a token or takes a letter back.
# An approval is recorded under the agent's own name, and a session is refused `--operator`.
EVERYDAY_VERBS = (
    *("message", "question", "reply", "notify", "list", "read", "next", "release", "wait", "thread"),
    *("threads", "search", "brief", "panel", "trace", "whoami", "status", "status-set", "armed", "doctor"),
    *("resolve", "agents-find", "profiles", "identities", "groups", "lock", "unlock", "locks"),
    *("tasks", "task-show", "task-open", "task-claim", "task-finish", "task-release", "review"),
    *("task-edit", "task-assign", "task-decline", "task-changes", "task-approve"),
)

# A word has no character that a shell would expand or act on. Only a quoted here-document is mere text.
_WORD = r"""(?:[\w@%+=:,./-]|'[^']*'|"[^"$`!\\]*")+"""
_COMMAND = (
    rf" *(?P<line>agentpost +(?P<verb>[a-z-]+)(?: +{_WORD})*)(?: +2>&1)?"
    r"(?: *<<'(?P<end>\w+)' *\n(?P<text>(?:(?!(?P=end)\n).*\n)*)(?P=end))?[ \n]*"
)
_CONTROL_CHARACTER = r"[\x00-\x08\x0b-\x1f\x7f]"

# PowerShell also takes typographic quotes for quotes, and gives `@`, `%` and `,` a meaning.
_QUOTES = "'\u2018-\u201b"
_POWERSHELL_COMMAND = (
    r" *(?:\$OutputEncoding = \[Text\.UTF8Encoding\]::new\(\); *)?"
    rf"(?:@'\n(?:(?![{_QUOTES}]@).*\n)*'@ *\| *)?"
    rf"agentpost +(?P<verb>[a-z-]+)(?: +(?:[A-Za-z0-9_+=:,./\\-]+|(?:'[^{_QUOTES}]*')+))*(?: +2>&1)?[ \n]*"
)


class Everyday(NamedTuple):
    verb: str
    line: str
    """The command without its here-document."""
    here_document: str | None


def everyday_command(script: str) -> Everyday | None:
    """Return its parts if this shell script is one everyday command, and can do nothing else."""
    found = re.fullmatch(_COMMAND, script)
    if not found or found["verb"] not in EVERYDAY_VERBS or re.search(_CONTROL_CHARACTER, script):
        return None
    return Everyday(found["verb"], found["line"], found["text"])


def is_everyday_powershell(script: str) -> bool:
    """Say whether this script is one everyday command, perhaps fed by a literal here-string."""
    found = re.fullmatch(_POWERSHELL_COMMAND, script)
    return bool(found and found["verb"] in EVERYDAY_VERBS and not re.search(_CONTROL_CHARACTER, script))
