"""Small programs that stand in for others. They are written in Python, so that they run on any system."""

import sys
import tempfile
from pathlib import Path

AGENTPOST = "from agentpost_cli.main import run; run()"


def write_program(folder, name, source):
    """Install a command as pip would: a script, or on Windows an .exe. `os` and `sys` are imported for it."""
    if sys.platform != "win32":
        Path(folder, name).write_text(f"#!{sys.executable}\nimport os, sys\n{source}\n", encoding="utf-8")
        Path(folder, name).chmod(0o755)
        return
    from distlib.scripts import ScriptMaker

    with tempfile.TemporaryDirectory() as sources:
        Path(sources, name).write_text(f"#!python\nimport os, sys\n{source}\n", encoding="utf-8")
        maker = ScriptMaker(sources, str(folder))
        maker.force = maker.clobber = True
        maker.make(name)
