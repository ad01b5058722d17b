"""Run one page's examples in order, as its reader would: `python -m tests.docs.running PAGE`.

One interpreter and one shell serve the whole page, so that its blocks share their names and variables.
"""

import ast
import asyncio
import inspect
import io
import os
import pty
import re
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path

from tests.docs.pages import examples
from tests.docs.shown_output import Comparison

_END = re.compile(rb"<exit (\d+)>\r\n$")
_ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
# These turn off pagers and spinners, which leave nothing on the screen.
_PLAIN_TERMINAL = {"TERM": "xterm", "GIT_PAGER": "cat", "TTY_INTERACTIVE": "0"}


class Shell:
    """Its output goes to a terminal, because commands show tables there and plain lines in a pipe."""

    def __init__(self, columns):
        self._screen, terminal = pty.openpty()
        self._bash = subprocess.Popen(
            ["bash", "-uo", "pipefail"],
            stdin=subprocess.PIPE,
            stdout=terminal,
            stderr=terminal,
            env={**os.environ, **_PLAIN_TERMINAL, "COLUMNS": str(columns)},
        )
        os.close(terminal)

    def run(self, command):
        self._bash.stdin.write(f'{{ {command}\n}} </dev/null; echo "<exit $?>"\n'.encode())
        self._bash.stdin.flush()
        output = b""
        while not (end := _END.search(output)):
            chunk = os.read(self._screen, 65536)
            assert chunk, f"The shell ended during: {command}"
            output += chunk
        return int(end[1]), _ESCAPE.sub("", output[: end.start()].decode()).replace("\r\n", "\n")


class Interpreter:
    def __init__(self):
        self._names, self._loop = {"__name__": "__main__"}, asyncio.new_event_loop()

    def run(self, code):
        with redirect_stdout(io.StringIO()) as printed:
            result = eval(
                compile(code, "<example>", "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), self._names
            )
            if inspect.iscoroutine(result):
                self._loop.run_until_complete(result)
        return 0, printed.getvalue()


def with_shown_paths(output):
    """Write the scratch folders as the pages do."""
    for real, shown in (
        (os.environ["AGENTPOST_ROOT"], "/home/you/.agentpost"),
        (os.environ["HOME"], "/home/you"),
    ):
        output = output.replace(os.path.realpath(real), shown).replace(real, shown)
    return output


def check(page):
    # The terminal is wide, so that the length of a scratch path wraps no line.
    runners, comparison = {"console": Shell(columns=500), "python": Interpreter()}, Comparison()
    for language, code, shown in examples(page):
        status, output = runners[language].run(comparison.with_real_ids(code))
        output = with_shown_paths(output)
        shows_refusal = re.search(r"(?m)^agentpost: [a-z_]+: ", shown)
        if bool(status) != bool(shows_refusal):
            sys.exit(f"{code}\n\nexited with {status}:\n\n{output}")
        if shown and not comparison.matches(shown, output):
            sys.exit(f"{code}\n\nThe page shows:\n\n{shown}\nThe real output is:\n\n{output}")


if __name__ == "__main__":
    check(Path(sys.argv[1]))
