"""Installs or upgrades `agentpost` on Windows, as install.sh does elsewhere. It is safe while agents run.

Run it as `py install_windows.py`. AGENTPOST_SOURCE is anything that `pip install` takes; the default is the
clone that holds this script, with all extras.

Windows replaces no program that is running. So each install gets a new environment, and the old
`agentpost.exe` is renamed, which Windows does allow.
"""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

ENVIRONMENTS = Path.home() / ".local/share/agentpost/environments"
COMMAND = Path.home() / ".local/bin/agentpost.exe"
OFFICE_SETTINGS = Path(os.environ.get("AGENTPOST_ROOT") or "~/.agentpost", "config.toml").expanduser()


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 (any Python may be given this script)
        sys.exit("AgentPost needs Python 3.11 or newer. Run this script with one.")
    if sys.platform != "win32":
        sys.exit("This script is for Windows. Run ./install.sh here.")
    sys.stdout.reconfigure(errors="backslashreplace")  # A pipe's code page may lack a letter of the home.
    source = os.environ.get("AGENTPOST_SOURCE") or f"{clone()}[all]"
    ENVIRONMENTS.mkdir(parents=True, exist_ok=True)
    COMMAND.parent.mkdir(parents=True, exist_ok=True)
    take_turn()
    fresh = ENVIRONMENTS / os.urandom(4).hex()
    try:
        version = build(fresh, source)
        replace_command(fresh)
    except BaseException:
        shutil.rmtree(fresh, ignore_errors=True)
        raise
    if OFFICE_SETTINGS.exists():
        # The first run ended the old watchers. Only now do the hooks that replace them find the new command.
        subprocess.run([COMMAND, "migrate"], capture_output=True)
    remove_unused(keeping=fresh)

    print(f"Installed {version} as {COMMAND}.")
    if COMMAND.parent not in map(Path, os.get_exec_path()):
        print(f"Warning: hosts cannot find agentpost. Add {COMMAND.parent} to your PATH.", file=sys.stderr)
    print("Next: agentpost install, which sets up the coding agents on this machine.")


def clone() -> Path:
    folder = Path(__file__).resolve().parent
    if not (folder / "agentpost/__init__.py").exists():
        sys.exit("This is not a clone of AgentPost. Set AGENTPOST_SOURCE to one.")
    return folder


def take_turn() -> None:
    """Windows frees the lock when this process ends, however it ends."""
    import msvcrt

    descriptor = os.open(ENVIRONMENTS.with_name("installing"), os.O_CREAT | os.O_RDWR)
    try:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
    except OSError:
        sys.exit("Another install is running. Wait for it to end.")


def build(environment: Path, source: str) -> str:
    """Return the version that was installed."""
    python, command = environment / "Scripts/python.exe", environment / "Scripts/agentpost.exe"
    run("Cannot make an environment.", sys.executable, "-m", "venv", environment)
    pip = ("-m", "pip", "install", "--quiet", "--disable-pip-version-check")
    run(f"pip could not install {source}.", python, *pip, source)
    version = run(f"{source} has no working agentpost.", command, "--version")
    if OFFICE_SETTINGS.exists():
        run("The existing mail could not be migrated.", command, "migrate")
    return version


def run(problem: str, *command: object) -> str:
    try:
        return subprocess.check_output([str(word) for word in command]).decode(errors="replace").strip()
    except (OSError, subprocess.CalledProcessError):
        sys.exit(f"{problem} The command was not replaced.")


def replace_command(environment: Path) -> None:
    """The launcher holds the full path of its interpreter, so a copy of it works from anywhere."""
    new, old = (COMMAND.with_name(f"agentpost.{environment.name}.{age}") for age in ("new", "old"))
    shutil.copyfile(environment / "Scripts/agentpost.exe", new)
    try:
        with suppress(FileNotFoundError):
            COMMAND.rename(old)
        new.rename(COMMAND)
    except OSError as error:
        if old.exists():
            old.rename(COMMAND)
        sys.exit(f"Cannot replace {COMMAND}: {error.strerror}. Run this again.")
    finally:
        new.unlink(missing_ok=True)


def remove_unused(keeping: Path) -> None:
    """A running command keeps the file `in-use` of its environment open, so that it cannot be deleted."""
    for launcher in COMMAND.parent.glob("agentpost.*.old"):
        with suppress(PermissionError):
            launcher.unlink()
    for environment in set(ENVIRONMENTS.iterdir()) - {keeping}:
        with suppress(OSError):
            (environment / "in-use").unlink(missing_ok=True)
            (environment / "Scripts/python.exe").unlink(missing_ok=True)  # A command may just be starting.
            shutil.rmtree(environment)


if __name__ == "__main__":
    main()
