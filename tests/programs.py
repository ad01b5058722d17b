"""Small programs that stand in for others. They are written in Python, so that they run on any system."""

import tempfile
from pathlib import Path

from distlib.scripts import ScriptMaker

AGENTPOST = "from agentpost_cli.main import run; run()"


def write_program(folder, name, source):
    """Install a command as pip would: a script, or on Windows an .exe. `os` and `sys` are imported for it."""
    with tempfile.TemporaryDirectory() as sources:
        Path(sources, name).write_text(f"#!python\nimport os, sys\n{source}\n", encoding="utf-8")
        maker = ScriptMaker(sources, str(folder))
        maker.force = maker.clobber = True
        return Path(maker.make(name)[0])
