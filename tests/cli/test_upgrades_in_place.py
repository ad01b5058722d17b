"""Advice that fits the installer, and commands that outlive an upgrade."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import agentpost
from agentpost import AgentChannel
from tests.cli.running import python

WITHOUT_MCP = """
import sys
sys.prefix = sys.argv.pop(1)
sys.modules.update(dict.fromkeys(["mcp", "nats", "apprise"]))
from agentpost_cli.main import run
run()
"""
FROM_GIT = {"url": "ssh://git@example.org/post.git", "vcs_info": {"vcs": "git", "requested_revision": "v3"}}
PACKAGE = '"agentpost[mcp,top] @ git+ssh://git@example.org/post.git@v3"'


@pytest.mark.parametrize(
    ("mark", "installer", "origin", "advice"),
    [
        ("uv-receipt.toml", "uv", FROM_GIT, f"`uv tool install {PACKAGE}`"),
        ("pipx_metadata.json", "uv", FROM_GIT, f"`pipx install --force {PACKAGE}`"),
        ("pyvenv.cfg", "uv", FROM_GIT, f'`uv pip install --python "{sys.executable}" {PACKAGE}`'),
        ("pyvenv.cfg", "pip", FROM_GIT, f" -m pip install {PACKAGE}`"),
        ("pyvenv.cfg", "pip", {"url": "file:///a$b"}, '"agentpost[mcp,top] @ file:///a%24b"'),
        ("pyvenv.cfg", "pip", {"url": "file:///a%20b", "dir_info": {"editable": True}}, 'a b[mcp,top]"'),
        ("pyvenv.cfg", "pip", {}, '"agentpost[mcp,top] @ git+URL"'),
    ],
    ids=["uv tool", "pipx", "uv pip", "pip", "a folder", "editable", "no known source"],
)
def test_a_missing_extra_is_added_the_way_agentpost_was_installed(tmp_path, mark, installer, origin, advice):
    (record := tmp_path / "agentpost-3.0.0.dist-info").mkdir()
    (record / "INSTALLER").write_text(f"{installer}\n")
    (record / "direct_url.json").write_text(json.dumps(origin))
    (tmp_path / mark).touch()
    command = [sys.executable, "-c", WITHOUT_MCP, tmp_path, "mcp"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert advice in done.stderr


def test_a_worker_keeps_its_version_when_the_files_are_replaced(tmp_path, directory, eventually):
    site = tmp_path / "site"
    for package in ("agentpost", "agentpost_cli"):
        shutil.copytree(Path(agentpost.__file__).parents[1] / package, site / package)
    echo = [sys.executable, "-c", "print(input())"]
    command = [sys.executable, "-m", "agentpost_cli", "work", "bob", "--", *echo]
    with subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(site)}) as worker:
        try:
            eventually(lambda: directory.presence("bob").is_live)
            for module in site.rglob("*.py"):
                module.write_text("raise ImportError('This is another version.')")
            panel = AgentChannel("alice").ask("bob", "Still there?", data={"count": 1}, timeout=60)
            assert panel.answer.body.strip() == "Still there?"
        finally:
            worker.kill()


def test_a_running_command_does_not_make_again_the_folders_that_an_installer_has_removed(tmp_path):
    site, ignore = tmp_path / "site", shutil.ignore_patterns("__pycache__")
    for package in ("agentpost", "agentpost_cli"):
        shutil.copytree(Path(agentpost.__file__).parents[1] / package, site / package, ignore=ignore)
    program = f"""
sys.path.insert(0, {str(site)!r})
sys.dont_write_bytecode, sys.pycache_prefix = False, None
from agentpost_cli.pinned_source import pin_source
pin_source()
import agentpost_cli.catalogue
os.rename(sys.path[0], "replaced")
import agentpost_cli.hosts.time_limit
"""
    subprocess.run(python(program), check=True)
    assert not site.exists()
    assert any(Path("replaced/agentpost_cli/__pycache__").glob("catalogue.*.pyc"))
