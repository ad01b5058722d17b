"""Installing into the hosts' settings, which belong to the user."""

import json
import os
import re
import subprocess
import tomllib
from contextlib import suppress
from pathlib import Path

import pytest

from agentpost_cli.catalogue import COMMANDS
from agentpost_cli.hosts.integration import skill

THEIR_HOOK = {"hooks": [{"type": "command", "command": "their-tool"}]}
CODEX_CONFIG = """\
# My settings
model = "mine"  # the good one

[sandbox_workspace_write]
writable_roots = ["/data"]  # scratch
"""


def write(name, contents):
    path = Path.home() / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(
        contents.encode() if isinstance(contents, str) else json.dumps(contents, indent=4).encode()
    )
    return path


def home_files():
    return {path: path.read_bytes() for path in Path.home().rglob("*") if path.is_file()}


@pytest.mark.parametrize("host", ["claude", "codex", "antigravity"])
def test_install_needs_no_profile_and_is_idempotent(cli, host):
    assert f"INSTALLED\t{host}\tnew" in cli("install", host).stdout
    installed = home_files()
    assert [text for path, text in installed.items() if path.name == "SKILL.md"] == [skill().encode()]

    assert "already current" in cli("install", host).stdout
    assert home_files() == installed

    cli("uninstall", host)
    assert not [path for path in Path.home().rglob("*") if "agentpost" in path.relative_to(Path.home()).parts]
    assert b"agentpost" not in b"".join(home_files().values())


def test_claude_is_granted_nothing_without_consent(cli, root):
    theirs = {"permissions": {"allow": ["Bash(ls *)"]}, "sandbox": {"enabled": True}, "theme": "dünkel"}
    path = write(".claude/settings.json", theirs)

    steps = cli("install", "claude").stdout
    assert "Bash(agentpost reply *)" in steps
    assert f'"{root}" to sandbox.filesystem.allowWrite' in steps
    assert theirs.items() <= json.loads(path.read_text()).items()
    assert "FAIL\tclaude sandbox" in cli("doctor", status=1).stdout

    assert "TO-DO" not in cli("install", "claude", "--trust").stdout
    assert "claude wakes" in cli("doctor").stdout

    cli("uninstall", "claude")
    assert path.read_text() == json.dumps(theirs, indent=4)


@pytest.mark.parametrize(("answer", "granted"), [(b"y\n", True), (b"\n", False)])
def test_a_yes_at_a_terminal_is_consent(answer, granted):
    keyboard, terminal = os.openpty()
    os.write(keyboard, answer)
    with subprocess.Popen(["agentpost", "install", "claude"], stdin=terminal, stdout=terminal) as process:
        os.close(terminal)
        with open(keyboard, "rb", buffering=0) as screen, suppress(OSError):
            screen.readall()
    assert process.returncode == 0
    assert ("permissions" in json.loads((Path.home() / ".claude/settings.json").read_text())) == granted


def test_the_skill_is_short_and_names_real_commands():
    assert len(skill().encode()) < 5000
    assert set(re.findall(r"[`\n]agentpost ([a-z-]+)", skill())) <= COMMANDS.keys()


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_codex_keeps_comments_and_other_tools_hooks(cli, root, newline):
    original = CODEX_CONFIG.replace("\n", newline)
    config, hooks = (
        write(".codex/config.toml", original),
        write(".codex/hooks.json", {"hooks": {"Stop": [THEIR_HOOK]}}),
    )

    cli("install", "codex")
    assert config.read_bytes() == original.encode()
    theirs, ours = json.loads(hooks.read_text())["hooks"]["Stop"]
    assert (theirs, ours["hooks"][0]["command"]) == (THEIR_HOOK, "agentpost hook codex")

    assert "only with `codex` on PATH" in cli("install", "codex", "--trust").stdout
    assert config.read_bytes() == original.replace('"/data"', f'"/data", {json.dumps(str(root))}').encode()

    cli("uninstall", "codex")
    assert config.read_bytes() == original.encode()
    assert json.loads(hooks.read_text()) == {"hooks": {"Stop": [THEIR_HOOK]}}


def test_uninstall_keeps_the_trust_of_later_hooks_and_the_comments_around_ours(cli):
    cli("install", "codex")
    hooks = Path.home() / ".codex/hooks.json"
    edited = json.loads(hooks.read_text())
    edited["hooks"]["Stop"][0]["hooks"][0]["timeout"] = 5
    edited["hooks"]["Stop"].append(THEIR_HOOK)
    write(".codex/hooks.json", edited)
    assert "already current" in cli("install", "codex").stdout
    ours, theirs = (json.dumps(f"{hooks}:stop:{place}:0") for place in (0, 1))
    config = write(
        ".codex/config.toml",
        f'[hooks.state.other]\ntrusted_hash = "other"\n\n[tui]\nanimations = false\n\n'
        f'[hooks.state.{ours}]\ntrusted_hash = "ours"\n\n# About x\n[x]\ny = 1\n\n'
        f'[hooks.state.{theirs}]\ntrusted_hash = "theirs"\n',
    )

    cli("uninstall", "codex")

    assert json.loads(hooks.read_text()) == {"hooks": {"Stop": [THEIR_HOOK]}}
    assert tomllib.loads(config.read_text())["hooks"]["state"] == {
        "other": {"trusted_hash": "other"},
        f"{hooks}:stop:0:0": {"trusted_hash": "theirs"},
    }
    assert "# About x\n[x]" in config.read_text()


def test_doctor_sees_claudes_hooks_switched_off(cli):
    cli("install", "claude", "--trust")
    write(Path.cwd() / ".claude/settings.json", {"disableAllHooks": True})
    assert "remove disableAllHooks" in cli("doctor", status=1).stdout


def test_a_codex_permissions_profile_is_opened_instead(cli, root):
    config = write(
        ".codex/config.toml", 'default_permissions = "p"\n[permissions.p.filesystem]\n"/" = "read"\n'
    )
    assert "sandbox" not in cli("install", "codex", "--trust").stdout
    assert tomllib.loads(config.read_text())["permissions"]["p"]["filesystem"][str(root)] == "write"


@pytest.mark.parametrize(
    ("host", "name", "text"),
    [
        ("claude", ".claude/settings.json", '{"theme": "dark",}'),
        ("claude", ".claude/settings.json", '{"permissions": {"allow": "everything"}}'),
        ("codex", ".codex/hooks.json", "[]"),
        ("codex", ".codex/config.toml", "model = "),
    ],
)
def test_settings_that_cannot_be_read_are_left_untouched(cli, host, name, text):
    path = write(name, text)
    assert str(path) in cli("install", host, "--trust", status=1).stderr
    assert home_files() == {path: text.encode()}


@pytest.mark.parametrize("host", ["claude", "codex"])
def test_a_failing_host_program_rolls_everything_back(cli, programs, host):
    write(".claude/settings.json", {"theme": "dark"})
    write(".codex/config.toml", CODEX_CONFIG)
    before = home_files()
    programs(host, "sys.exit('Out of order')")

    assert "Out of order" in cli("join", "bob", "--new", "--cli", host, "--trust", status=1).stderr

    assert home_files() == before
    assert not Path(".agentpost.toml").exists()


def test_a_linked_settings_file_with_a_bom_stays_linked_and_keeps_its_mode(cli):
    real = write("dotfiles/claude.json", '\ufeff{\r\n\t"theme": "dark"\r\n}')
    real.chmod(0o640)
    link = Path.home() / ".claude/settings.json"
    link.parent.mkdir()
    link.symlink_to(real)

    cli("install", "claude")

    assert link.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o640
    assert '\n\t"theme": "dark",\n\t"' in real.read_text()


def test_doctor_names_each_fault_with_its_fix(cli, bob, tmp_path):
    def faults(*arguments):
        findings = json.loads(cli("doctor", "bob", "--json", *arguments, status=1).stdout)
        return {each["check"]: each["remedy"] for each in findings if not each["ok"]}

    missing = faults("--cli", "claude", "--project", tmp_path / "home")
    assert "agentpost install claude" in missing["claude installed"]
    assert "agentpost claude --agent bob" in missing["claude consumer"]
    assert "agentpost join bob" in missing["project"]

    cli("install", "antigravity")
    cli("doctor", "bob", "--cli", "antigravity", "--project", ".")
    write(".gemini/config/plugins/agentpost/hooks.json", {})
    next(tmp_path.glob("bin/agentpost*")).unlink()
    assert faults().keys() == {"antigravity current", "antigravity command"}
    assert faults("--cli", "python").keys() == {"python consumer"}


@pytest.mark.parametrize(
    ("host", "name", "lines"),
    [
        ("claude", ".claude/settings.json", '{\n\t"theme": "dark"\n}\n'),
        ("codex", ".codex/config.toml", 'model = "mine"\n'),
        ("codex", ".codex/config.toml", "[tui]\nanimations = false\n\n"),
    ],
)
def test_uninstall_gives_back_the_same_bytes(cli, host, name, lines):
    original = "\ufeff" + lines.replace("\n", "\r\n")
    path = write(name, original)

    cli("install", host, "--trust")
    installed = path.read_bytes().decode()
    assert installed != original and installed.startswith("\ufeff")
    assert installed.count("\n") == installed.count("\r\n")

    cli("uninstall", host)
    assert path.read_bytes().decode() == original
