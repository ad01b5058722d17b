"""Every test gets a scratch home, working folder and office, and never sees the real ones."""

import os
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

from agentpost import Directory
from agentpost.testing import Clock
from tests.alert_receivers import desktop, receiver  # noqa: F401 (fixtures)
from tests.polling import until

pytest_plugins = ["tests.e2e.windows.leaving_out"]

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")

_FOREIGN_PREFIXES = ("AGENTPOST_", "CLAUDE", "CODEX_", "ANTIGRAVITY_", "COPILOT_", "GEMINI_", "PI_", "XDG_")


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    """Where the default office is. It does not exist until something is registered."""
    for name in [name for name in os.environ if name.startswith(_FOREIGN_PREFIXES)]:
        monkeypatch.delenv(name)
    for folder in ("home", "cwd"):
        (tmp_path / folder).mkdir()
    for name in ("HOME", "USERPROFILE"):  # Windows reads the second.
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.setenv("AGENTPOST_ROOT", str(tmp_path / "office"))
    monkeypatch.setenv("AGENTPOST_ALERTS", "off")
    monkeypatch.chdir(tmp_path / "cwd")
    return tmp_path / "office"


@pytest.fixture
def directory(root):
    """The default office, with alice, bob and carol in it."""
    directory = Directory(root)
    for name in ("alice", "bob", "carol"):
        directory.register(name)
    return directory


@pytest.fixture
def clock():
    """The time of this process, for a test to move."""
    with Clock() as clock:
        yield clock


@pytest.fixture(params=["asyncio", "trio"])
def anyio_backend(request):
    return request.param


@pytest.fixture
def cli():
    """Run the real command, and check its exit code unless `status` is None."""

    def run(*arguments, status=0, stdin=b"", **options):
        done = subprocess.run(
            [sys.executable, "-m", "agentpost_cli", *map(str, arguments)],
            input=stdin.encode() if isinstance(stdin, str) else stdin,
            capture_output=True,
            timeout=60,
            **options,
        )
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert "Traceback" not in done.stderr, done.stderr
        assert status is None or done.returncode == status, done
        return done

    return run


@pytest.fixture
def eventually():
    return until
