"""A PowerShell script in the syntax of `sh`, so that the guards read one language. Nothing is run."""

import re
import shlex

# PowerShell takes typographic quotes for plain ones.
_SINGLE, _DOUBLE = "'\u2018\u2019\u201a\u201b", '"\u201c\u201d\u201e'
_TOKEN = re.compile(
    rf"""(?P<blank><\#.*?\#>|(?<!\S)\#[^\n]*|`\r?\n|\r)
    |@[{_SINGLE}][ \t]*\r?\n(?P<here>.*?)(?<=[\r\n])[{_SINGLE}]@
    |@[{_DOUBLE}][ \t]*\r?\n(?P<expanding_here>.*?)(?<=[\r\n])[{_DOUBLE}]@
    |[{_SINGLE}](?P<literal>(?:[^{_SINGLE}]|[{_SINGLE}]{{2}})*)[{_SINGLE}]
    |[{_DOUBLE}](?P<expanding>(?:`.|[^`{_DOUBLE}]|[{_DOUBLE}]{{2}})*)[{_DOUBLE}]
    |(?P<top>\$?\(git\ rev-parse\ --show-toplevel\))
    |`(?P<escaped>.)
    |(?P<braced>[@$]\{{[^{{}}\s]*\}})
    |(?P<backslash>\\)
    |(?P<separator>(?<!\S)\$[\w:]+\s*=|[{{}}])
    |(?P<variable>\$env:)
    |(?<![^\s;&|({{])(?P<cd>set-location|push-location|chdir|sl|cd)(?=\s)""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)


def as_sh(script: str) -> str:
    return _TOKEN.sub(_translated, script)


def _translated(token: re.Match[str]) -> str:
    text = token[token.lastgroup or 0]
    match token.lastgroup:
        case "literal":
            return shlex.quote(re.sub(f"([{_SINGLE}])[{_SINGLE}]", r"\1", text))
        case "expanding" | "expanding_here":
            return '"' + re.sub(r'(?is)`(.)|(\\)|("){1,2}|\$env:', _within_quotes, text) + '"'
        case "here" | "escaped" | "backslash" | "braced":
            return shlex.quote(text)
        case "top":
            return f"${text.removeprefix('$')}"
    return {"separator": ";", "variable": "$", "cd": "cd"}.get(token.lastgroup or "", " ")


def _within_quotes(found: re.Match[str]) -> str:
    """A character that PowerShell takes as it is must mean nothing to `sh` either."""
    return f"\\{found[found.lastindex]}" if found.lastindex else "$"
