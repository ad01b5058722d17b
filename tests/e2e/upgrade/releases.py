"""Releases as folders of packages, each of which can be run, and replaced as pip replaces one."""

import compileall
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PROJECT = Path(__file__).parents[3]
PACKAGES = ("agentpost", "agentpost_cli")
RELEASE_2_0_0 = "698eb21"


def export_2_0_0(folder):
    """Unpack the whole project as it was released, with its docs and examples."""
    archive = subprocess.run(["git", "-C", PROJECT, "archive", RELEASE_2_0_0], capture_output=True)
    assert archive.returncode == 0, (
        f"Release 2.0.0 is commit {RELEASE_2_0_0}, which this copy lacks. In a shallow clone, run "
        f"`git fetch --unshallow`. Git says: {archive.stderr.decode()}"
    )
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)


class Release:
    def __init__(self, folder):
        self.folder = folder

    @classmethod
    def build(cls, source, folder, edits=()):
        """Install a project's packages. Each edit is a file, a pattern in it and its replacement."""
        for package in PACKAGES:
            shutil.copytree(source / package, folder / package, ignore=shutil.ignore_patterns("__pycache__"))
        for name, pattern, replacement in edits:
            text, count = re.subn(pattern, replacement, (folder / name).read_text())
            assert count == 1, f"{name} no longer has {pattern}"
            (folder / name).write_text(text)
        compileall.compile_dir(folder, quiet=1)
        return cls(folder)

    def copy_to(self, folder):
        shutil.copytree(self.folder, folder, copy_function=os.link)
        return Release(folder)

    def replace_with(self, other):
        self.folder.rename(tempfile.mkdtemp(dir=self.folder.parent))
        other.copy_to(self.folder)

    def environment(self, **variables):
        return os.environ | {"PYTHONPATH": str(self.folder), **variables}

    def command(self, *arguments):
        return [sys.executable, "-P", "-m", "agentpost_cli", *map(str, arguments)]

    def run(self, *arguments, status=0, stdin="", **variables):
        """Run the command, and check its exit code unless `status` is None."""
        return self._finish(self.command(*arguments), status, stdin, variables)

    def json(self, *arguments, status=0):
        return json.loads(self.run("--json", *arguments, status=status).stdout)

    def python(self, *arguments):
        return self._finish([sys.executable, "-P", *map(str, arguments)], 0, "", {}).stdout

    def put_on_path(self):
        """Be what hooks find under the name `agentpost`."""
        add_program("agentpost", f'PYTHONPATH="{self.folder}" exec {" ".join(self.command())} "$@"')

    def _finish(self, command, status, stdin, variables):
        done = subprocess.run(
            command, env=self.environment(**variables), input=stdin, capture_output=True, text=True
        )
        assert status in (None, done.returncode), done.stdout + done.stderr
        return done


class Upgrade:
    """`before` runs the agents until `happen`, and `after` from then on. `original` stays as `before` was."""

    def __init__(self, before, after, *, in_place_at=None):
        self.original, self.after = before, after
        self.before = before = before.copy_to(in_place_at) if in_place_at else before
        before.put_on_path()
        before.python("-c", "import agentpost\nfor n in 'alice', 'bob': agentpost.Directory().register(n)")

    def happen(self):
        if self.before is not self.original:
            self.before.replace_with(self.after)
        self.after.put_on_path()
        self.after.run("migrate")


def add_program(name, script):
    program = Path(os.environ["PATH"].partition(os.pathsep)[0], name)
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
