import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.e2e.relay.rig import Process
from tests.e2e.upgrade.releases import PROJECT, Release, Upgrade, export_2_0_0

_NEXT_VERSION = ("agentpost/__init__.py", r'__version__ = "', '__version__ = "99')
_NEXT_FORMAT = ("agentpost/_core/settings.py", r"(?m)^FORMAT = ", "FORMAT = 1 + ")
_TOOLS = (
    "bash",
    "cat",
    "cut",
    "env",
    "git",
    "grep",
    "head",
    "mkdir",
    "ps",
    "rm",
    "sh",
    "sleep",
    "tail",
    "tar",
)


@pytest.fixture(scope="session")
def project_2_0_0(tmp_path_factory):
    export_2_0_0(folder := tmp_path_factory.mktemp("project"))
    return folder


@pytest.fixture(scope="session")
def old(project_2_0_0, tmp_path_factory):
    release = Release.build(project_2_0_0, tmp_path_factory.mktemp("old"))
    (metadata := release.folder / "agentpost-2.0.0.dist-info").mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.4\nName: agentpost\nVersion: 2.0.0\n")
    return release


@pytest.fixture(scope="session")
def today(tmp_path_factory):
    return Release.build(PROJECT, tmp_path_factory.mktemp("today"))


@pytest.fixture(scope="session")
def next_minor(tmp_path_factory):
    """Today's code under another version."""
    return Release.build(PROJECT, tmp_path_factory.mktemp("minor"), [_NEXT_VERSION])


@pytest.fixture(scope="session")
def next_major(tmp_path_factory):
    """Today's code under another version, with the next office format."""
    return Release.build(PROJECT, tmp_path_factory.mktemp("major"), [_NEXT_VERSION, _NEXT_FORMAT])


@pytest.fixture(autouse=True)
def only_plain_tools(tmp_path, monkeypatch):
    """No real coding agent is on PATH, so that no test can start one."""
    (folder := tmp_path / "bin").mkdir()
    for name in _TOOLS:
        (folder / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{Path(sys.executable).parent}")


@pytest.fixture(params=["in place", "side by side"])
def way(request):
    """pip replaces the package under the running processes. install.sh makes another environment."""
    return request.param


@pytest.fixture(params=[("old", "today"), ("today", "next_major")], ids=" to ".join)
def upgrade(request, way, tmp_path):
    before, after = map(request.getfixturevalue, request.param)
    return Upgrade(before, after, in_place_at=tmp_path / "installed" if way == "in place" else None)


@pytest.fixture
def start(tmp_path):
    """Start a command of a release, or with `code` a program. It is killed when the test ends."""
    processes = []

    def start(release, *arguments, code=None, stdin=None, **variables):
        command = [sys.executable, "-P", "-c", code, *arguments] if code else release.command(*arguments)
        log, environment = tmp_path / f"{len(processes)}.log", release.environment(**variables)
        processes.append(Process(command, log, env=environment, stdin=stdin))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        print(f"--- {process.command}\n{process.log.read_text()[-3000:]}")  # Shown if the test has failed.
