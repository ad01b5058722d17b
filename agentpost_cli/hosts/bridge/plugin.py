"""What the hosts share whose JavaScript plugin talks to the bridge."""

from pathlib import Path


def client() -> str:
    """The text of `bridge.mjs`, which is installed beside each plugin."""
    return Path(__file__).with_name("bridge.mjs").read_text(encoding="utf-8")
