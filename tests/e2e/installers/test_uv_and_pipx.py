"""uv and pipx, for real, from a Git URL into a scratch home. They fetch the dependencies."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from agentpost import AgentChannel, TaskBoard

CLONE = Path(__file__).parents[3]
TOOLS = Path(sys.executable).parent
PASSED_ON = ("HOME", "AGENTPOST_", "PIP_", "UV_", "SSL_", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
GIT = "git -c user.name=Bob -c user.email=bob@example.org"

pytestmark = pytest.mark.timeout(600)


def environment(*, has_command=True):
    path = [*([Path.home() / ".local/bin"] if has_command else []), Path.home() / "tools", "/usr/bin", "/bin"]
    kept = {name: value for name, value in os.environ.items() if name.upper().startswith(PASSED_ON)}
    return {**kept, "PATH": ":".join(map(str, path)), "UV_PYTHON": sys.executable}


def shell(line, *, status=0, stdin="", has_command=True):
    variables = environment(has_command=has_command)
    done = subprocess.run(line, shell=True, env=variables, input=stdin, capture_output=True, text=True)
    assert done.returncode == status, done
    return done.stdout + done.stderr


@contextmanager
def running(line):
    with subprocess.Popen(f"exec {line}", shell=True, env=environment(), stdout=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture(params=["uv tool", "pipx"])
def tool(request):
    """Only that one is on PATH, because pipx would hand its work to uv."""
    program = request.param.split()[0]
    (Path.home() / "tools").mkdir()
    (Path.home() / "tools" / program).symlink_to(TOOLS / program)
    return request.param


@pytest.fixture
def repository(tmp_path):
    """The working tree's package, as a repository of its own."""
    folder = tmp_path / "repository"
    for package in ("agentpost", "agentpost_cli"):
        shutil.copytree(CLONE / package, folder / package, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(CLONE / name, folder)
    shell(f"cd {folder} && git init --quiet && git add . && {GIT} commit --quiet -m First")
    return folder


def release_with_other_insides(repository):
    """Commit a version that shares no private module with the one before it."""
    mention = r'(agentpost\.|"(?=_[a-z]+\.[\w.]+"))_(?=[a-z])'
    for path in repository.glob("agentpost*/**/*.py"):
        path.write_text(re.sub(mention, r"\1_new_", path.read_text()))
    for path in list(repository.glob("agentpost/_[a-z]*")):
        path.rename(path.with_name(f"_new{path.name}"))
    shell(f"cd {repository} && git add . && {GIT} commit --quiet -m Second")


def test_hooks_and_running_commands_outlive_an_upgrade(tool, repository, directory, eventually):
    shell(f'{tool} install "agentpost @ git+{repository.as_uri()}"')
    shell("agentpost install claude --trust && agentpost join bob --cli claude")
    shell("git init --quiet && touch locked.py && git add locked.py && agentpost lock-check --install")
    TaskBoard("alice").lock("locked.py")
    (hooks,) = Path.home().glob(".local/share/agentpost/**/hooks.json")
    (monitors,) = Path.home().glob(".local/share/agentpost/**/monitors.json")
    hook = json.loads(hooks.read_text())["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    monitor = json.loads(monitors.read_text())[0]["command"]

    def fire(event):
        payload = {"session_id": "one", "hook_event_name": event, "cwd": os.getcwd(), "source": "startup"}
        return shell(f"CLAUDE_PID={os.getpid()} {hook}", stdin=json.dumps(payload))

    fire("SessionStart")
    session = f"env CLAUDE_PID={os.getpid()} CLAUDE_CODE_SESSION_ID=one"
    with running(f"{session} {monitor}") as watcher, running("agentpost work carol -- cat") as worker:
        eventually(lambda: all(directory.presence(name).is_live for name in ("bob", "carol")))
        release_with_other_insides(repository)
        shell(f"{tool} upgrade agentpost")
        assert list(Path.home().glob(".local/share/**/site-packages/agentpost/_new_store"))

        assert AgentChannel("alice").ask("carol", "Still there?", timeout=60).answer.body == "Still there?"
        AgentChannel("alice").question("bob", "And you?")
        assert b"alice" in watcher.stdout.readline()
        assert (watcher.poll(), worker.poll()) == (None, None)

    shell("uv tool upgrade --reinstall agentpost" if tool == "uv tool" else "pipx reinstall agentpost")
    AgentChannel("alice").message("bob", "After the reinstall.")
    assert "alice" in fire("UserPromptSubmit")
    assert "The installation is current." in shell("agentpost doctor")
    assert "locked by alice" in shell(f"AGENTPOST_AGENT=carol {GIT} commit -m One", status=1)


def test_the_advice_works_when_it_is_followed(tool, repository, directory):
    shell(f'{tool} install "agentpost[relay] @ git+{repository.as_uri()}"')
    advice = shell("~/.local/bin/agentpost install claude", has_command=False)
    assert {"uv tool": "`uv tool update-shell`", "pipx": "`pipx ensurepath`"}[tool] in advice

    add_service = "agentpost --operator alerts --add json://localhost"
    command = re.search("Run `(.*)`", shell(add_service, status=1))[1]
    assert command.startswith(f"{tool} install")
    assert command.endswith(f'"agentpost[relay,alerts] @ git+{repository.as_uri()}"')
    shell(command)
    assert "SERVICE" in shell(add_service)
