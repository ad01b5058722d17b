"""install_windows.py upgrades while a command runs."""

import msvcrt
import os
import runpy
import site
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[3]
SCRIPT = PROJECT / "install_windows.py"


def wheel_of(version, folder):
    """Return a wheel that takes AgentPost and its dependencies from here, so that pip needs no network."""
    about = f"agentpost-{version}.dist-info"
    files = {
        "agentpost.pth": "\n".join([str(PROJECT), *site.getsitepackages()]),
        f"{about}/METADATA": f"Metadata-Version: 2.1\nName: agentpost\nVersion: {version}\n",
        f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{about}/entry_points.txt": "[console_scripts]\nagentpost = agentpost_cli.main:run\n",
        f"{about}/RECORD": "",
    }
    with zipfile.ZipFile(path := folder / f"agentpost-{version}-py3-none-any.whl", "w") as wheel:
        for name, text in files.items():
            wheel.writestr(name, text)
    return path


def install(source):
    environment = os.environ | {"AGENTPOST_SOURCE": str(source), "PIP_NO_INDEX": "1"}
    return subprocess.run([sys.executable, SCRIPT], env=environment, input=b"", capture_output=True)


def environments():
    return set(Path.home().glob(".local/share/agentpost/environments/*"))


@pytest.mark.timeout(900)
def test_an_upgrade_leaves_a_running_command_its_environment(directory, tmp_path, monkeypatch):
    monkeypatch.setenv("AGENTPOST_ROOT", str(directory.root))
    monkeypatch.setenv("USERPROFILE", str(tmp_path / "Zoë 李"))
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    command, wheel = Path.home() / ".local/bin/agentpost.exe", wheel_of("9", tmp_path)
    assert (done := install(wheel)).returncode == 0, done
    (first,) = environments()

    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with subprocess.Popen([command, "bridge", "toy"], **pipes) as bridge:

        def answers():
            bridge.stdin.write(b'{"event": "shell", "session": "one"}\n')
            bridge.stdin.flush()
            return b"toy:one" in bridge.stdout.readline()

        assert answers()
        assert (done := install(wheel)).returncode == 0, done
        (second,) = environments() - {first}
        assert second.name.encode() in command.read_bytes()
        assert (first / "Scripts/python.exe").exists()
        assert answers()

    runpy.run_path(str(SCRIPT))["remove_unused"](keeping=second)  # As the next install does.
    assert environments() == {second}
    assert list(command.parent.iterdir()) == [command]
    assert b"bob" in subprocess.check_output([command, "identities"], input=b"")


@pytest.mark.timeout(900)
def test_a_failed_install_leaves_the_command_alone(tmp_path):
    (command := Path.home() / ".local/bin/agentpost.exe").parent.mkdir(parents=True)
    command.write_text("The old one.")
    assert b"The command was not replaced" in install(tmp_path / "missing.whl").stderr
    assert (environments(), command.read_text()) == (set(), "The old one.")


def test_installs_take_turns(tmp_path):
    (folder := Path.home() / ".local/share/agentpost").mkdir(parents=True)
    with open(folder / "installing", "w") as turn:
        msvcrt.locking(turn.fileno(), msvcrt.LK_NBLCK, 1)
        assert b"Another install is running" in install(tmp_path / "missing.whl").stderr
