"""install.sh, for real, in a scratch home. It fetches the dependencies with pip."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from agentpost import AgentChannel, Directory, TaskBoard

CLONE = Path(__file__).parents[4]
# pip finds the user's own settings, such as an index, through HOME, which the tests replace.
PIP_SETTINGS = [Path.home() / ".config/pip/pip.conf", Path.home() / ".pip/pip.conf"]

pytestmark = pytest.mark.timeout(600)


def install(**variables):
    settings = next(({"PIP_CONFIG_FILE": str(path)} for path in PIP_SETTINGS if path.exists()), {})
    environment = {**settings, **os.environ, "PYTHON": sys.executable, **variables}
    return subprocess.run(["sh", CLONE / "install.sh"], env=environment, capture_output=True, text=True)


def upgrade():
    """Install again as on macOS, where `ps` shows the system's Python in place of an environment's."""
    tools = Path.home() / ".local/bin"
    tools.mkdir(parents=True, exist_ok=True)
    hide = "s|^[^ ]*/environments/[^ ]*|/Library/Python|"
    # Only this home's processes are listed, so that an AgentPost of the developer's does not count.
    (tools / "ps").write_text(f'#!/bin/sh\n/bin/ps "$@" | grep -F "$HOME" | sed "{hide}"\n')
    (tools / "ps").chmod(0o755)
    return install(PATH=f"{tools}:{os.environ['PATH']}", AGENTPOST_SOURCE=str(CLONE))


def waiting(agent):
    command = [Path.home() / ".local/bin/agentpost", "wait", agent, "--timeout", "500"]
    return subprocess.Popen(command, stdout=subprocess.PIPE)


def commit():
    identity = ("-c", "user.name=Bob", "-c", "user.email=bob@example.org")
    command = ["git", *identity, "commit", "--allow-empty", "-m", "One"]
    return subprocess.run(command, capture_output=True, text=True)


def test_install_then_upgrade_under_a_running_agent(root):
    command = Path.home() / ".local/bin/agentpost"
    environments = Path.home() / ".local/share/agentpost/environments"

    first = install()
    assert first.returncode == 0, first.stderr
    assert "is not on PATH" in first.stderr
    assert not root.exists()
    (original,) = environments.iterdir()
    assert list(original.glob("lib/*/site-packages/agentpost_cli/hosts/SKILL.md"))

    for name in ("ann", "bob"):
        Directory(root).register(name)
    AgentChannel("ann").message("ann", "From before the upgrade.")
    (environments / "unused").mkdir()
    (environments / "unused" / "in-use").touch()
    with waiting("bob") as running:
        second = upgrade()
        AgentChannel("ann").message("bob", "Still there?")
        assert running.wait(60) == 0

    assert second.returncode == 0, second.stderr
    assert "is not on PATH" not in second.stderr
    assert set(environments.iterdir()) == {original, command.resolve().parents[1]}
    assert not command.resolve().is_relative_to(original)
    assert "From before the upgrade." in subprocess.check_output([command, "next", "ann"], text=True)

    working = command.resolve()
    failed = install(AGENTPOST_SOURCE=str(Path.home() / "nowhere"))
    assert failed.returncode == 1
    assert "Nothing was changed" in failed.stderr
    assert command.resolve() == working
    assert len(list(environments.iterdir())) == 2


def test_upgrading_from_an_environment_of_2_0_0(directory, eventually):
    """It has no lock file, and its Git hooks name its interpreter."""
    command, hook = Path.home() / ".local/bin/agentpost", Path(".git/hooks/pre-commit")
    assert upgrade().returncode == 0
    old = command.resolve().parents[1]
    subprocess.run("git init --quiet && touch locked.py && git add locked.py", shell=True, check=True)
    TaskBoard("alice").lock("locked.py")
    subprocess.run([command, "lock-check", "--install"], check=True)
    hook_of_today = hook.read_text()
    hook.write_text(f"#!/bin/sh\nexec {old}/bin/python -P -m agentpost_cli lock-check\n")

    (old / "in-use").unlink()
    with waiting("bob") as running:
        eventually((old / "in-use").exists)
        (old / "in-use").unlink()
        assert upgrade().returncode == 0
        AgentChannel("alice").message("bob", "Still there?")
        assert running.wait(60) == 0
    assert (old / "lib").exists()
    assert "locked by alice" in commit().stderr

    assert upgrade().returncode == 0
    assert [path.name for path in old.rglob("*")] == ["bin", "python"]
    for text in (hook_of_today, hook.read_text()):
        hook.write_text(text)
        assert "locked by alice" in commit().stderr
    command.unlink()
    assert commit().returncode == 0
