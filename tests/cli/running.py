"""Ways to run the command that the `cli` fixture does not offer, and to read what it prints."""

import ctypes
import json
import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

COMMAND = [sys.executable, "-m", "agentpost_cli"]

_PR_CAPBSET_DROP, _CAP_DAC_OVERRIDE, _CAP_DAC_READ_SEARCH = 24, 1, 2
_HIDE_PROC = """
import sys

from agentpost._store.system import psutil_process_table

sys.modules["agentpost._store.system.linux_process_table"] = psutil_process_table
"""


def python(source):
    """Return the words of a command that runs this code, for which `os`, `sys` and `time` are imported."""
    return [sys.executable, "-c", f"import os, sys, time\n{source}"]


def rows(done):
    return [line.split("\t") for line in done.stdout.splitlines()]


def data(done):
    return json.loads(done.stdout)


@contextmanager
def started(*arguments):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    options = {} if os.name == "nt" else {"preexec_fn": _heed_ctrl_c}
    with subprocess.Popen([*COMMAND, *arguments], encoding="utf-8", **options, **pipes) as child:
        try:
            yield child
        finally:
            child.kill()


def redirected(redirection, *arguments):
    """Run the command with a shell's redirection, such as `>&-`."""
    if redirection.endswith("</dev/null"):  # An output that is open only for reading needs no shell.
        with open(os.devnull, "rb") as unwritable:
            streams = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
            streams["stdout" if redirection[0] == "1" else "stderr"] = unwritable
            return subprocess.run([*COMMAND, *arguments], text=True, timeout=60, **streams)
    shell = ["sh", "-c", f'exec "$@" {redirection}', "sh"]
    return subprocess.run([*shell, *COMMAND, *arguments], capture_output=True, text=True, timeout=60)


def on_terminal(*arguments, typed="", status=0):
    """Run the command on a terminal of 80 columns, and return all that it wrote there."""
    import pty
    import termios

    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    environment = {key: value for key, value in os.environ.items() if not re.search("COLOR|COLUMNS|TTY", key)}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    with subprocess.Popen([*COMMAND, *arguments], env={**environment, "TERM": "xterm"}, **streams) as child:
        os.close(terminal)
        os.write(screen, typed.encode())
        written = b""
        with suppress(OSError):  # This is how Linux says that the other side has closed.
            while chunk := os.read(screen, 65536):
                written += chunk
    os.close(screen)
    assert child.returncode == status, written
    return written.decode()


def without_styles(written):
    """Take out colours, and the cursor movements of a spinner."""
    return re.sub(r"\x1b\[([\d;]*m|\?25[hl]|2K|1A)", "", written)


def obey_permissions():
    """As a `preexec_fn`: make file modes bind the child, even if the tests run as root."""
    if os.geteuid() == 0:
        for capability in (_CAP_DAC_OVERRIDE, _CAP_DAC_READ_SEARCH):
            assert ctypes.CDLL(None).prctl(_PR_CAPBSET_DROP, capability, 0, 0, 0) == 0


def without_proc(folder):
    """Return the variables under which our programs ask psutil and not /proc, as on macOS."""
    (folder / "sitecustomize.py").write_text(_HIDE_PROC)
    return {"PYTHONPATH": str(folder)}


def _heed_ctrl_c():
    """A shell has its background jobs ignore it, and their children would inherit that."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
