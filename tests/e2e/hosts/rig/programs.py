"""The pinned host programs. Run this file, with the network, to install them."""

import json
import os
import platform
import subprocess
from pathlib import Path

_PROCESSOR = {"x86_64": "x64", "aarch64": "arm64"}[platform.machine()]

# Each key is a folder in the cache, because two packages may install programs of the same name.
PINS = {
    ".": {"@anthropic-ai/claude-code": "2.1.358", "@openai/codex": "0.177.4"},
    "opencode2": {"@opencode/cli": "2.2.5"},
    "opencode1": {"opencode-ai": "1.19.5"},
    "pi": {"@earendil-works/pi-coding-agent": "1.11.0", f"node-linux-{_PROCESSOR}": "22.22.3"},
    "gemini": {"@google/gemini-cli": "0.72.0"},
    "copilot": {"@github/copilot": "1.0.102"},
}
CACHE = Path(os.environ.get("AGENTPOST_HOSTS_CACHE") or Path(__file__).parents[4] / ".nox" / "host-programs")


def installed_version(folder, package):
    manifest = CACHE / folder / "node_modules" / package / "package.json"
    return json.loads(manifest.read_text())["version"] if manifest.exists() else None


def install():
    for folder, pins in PINS.items():
        if any(installed_version(folder, package) != version for package, version in pins.items()):
            wanted = [f"{package}@{version}" for package, version in pins.items()]
            quietly = ["--no-audit", "--no-fund", "--ignore-scripts", "--loglevel=error"]
            subprocess.run(["npm", "install", *quietly, "--prefix", CACHE / folder, *wanted], check=True)


def find(folder, pattern):
    """The plainest build that matches: its name is the shortest."""
    found = sorted((CACHE / folder / "node_modules").glob(pattern), key=lambda path: len(str(path)))
    assert found, f"No {pattern} in {CACHE / folder}. Run `nox -s hosts`, which installs the hosts."
    return found[0]


def locate():
    """The path of each program that every scratch machine has, by the name that users type."""
    return {"claude": find(".", "@anthropic-ai/claude-code-*/claude"), "codex": find(".", ".bin/codex")}


if __name__ == "__main__":
    install()
