"""Print each speed target beside its result. Arguments choose files by name: `mail` runs mail_rows.py."""

import importlib
import os
import platform
import shutil
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.harness import Bench, medians, milliseconds


def alert_nobody(folder):
    """Alerts stay on, so that the figures include them, but they go to a notifier that does nothing."""
    folder.mkdir()
    for name in ("notify-send", "osascript"):
        (folder / name).symlink_to(shutil.which("true"))
    os.environ.update(PATH=f"{folder}{os.pathsep}{os.environ['PATH']}", XDG_CONFIG_HOME=str(folder))


def main(chosen):
    files = sorted(path.stem for path in Path(__file__).parent.glob("*_rows.py"))
    missed = 0
    with tempfile.TemporaryDirectory(prefix="agentpost-bench-") as folder:
        alert_nobody(Path(folder, "desktop"))
        bench = Bench(folder)
        (f,), (p,) = medians(bench.bare_delivery, times=200), medians(bench.bare_python, times=10)
        print(f"Python {platform.python_version()}: F = {milliseconds(f)}, P = {milliseconds(p)}")
        for name in files:
            if chosen and name.removesuffix("_rows") not in chosen:
                continue
            module = importlib.import_module(f"tests.benchmarks.{name}")
            print(f"\n{module.__doc__.splitlines()[0]:62}{'result':>12}{'target':>12}")
            for row in module.rows(bench):
                verdict = "" if row.target is None else "ok" if row.result <= row.target else "MISSED"
                target = "" if row.target is None else f"{row.target:g} {row.unit}"
                result = (
                    f"{row.result:.3g} {row.unit}" if row.result < 1000 else f"{row.result:.0f} {row.unit}"
                )
                print(f"  {row.work:60}{result:>12}{target:>12}  {verdict:7}{row.note}", flush=True)
                missed += verdict == "MISSED"
    print(f"\n{missed} targets missed.")


main(sys.argv[1:])
