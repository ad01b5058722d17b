"""Secrets that lapse: one-time sign-in links, and the console's sessions."""

import secrets
from pathlib import Path

import agentpost
from agentpost_cli.hub.access.vault import Vault, digest

LINK_SECONDS = 15 * 60
SESSION_SECONDS = 7 * 24 * 3600


class Passes:
    """They are kept hashed, and outlive a restart of the hub."""

    def __init__(self, root: Path, name: str, lifetime: float) -> None:
        self._vault = Vault(root, name)
        self._lifetime = lifetime

    def issue(self) -> str:
        secret, now = secrets.token_urlsafe(32), agentpost.now().timestamp()
        with self._vault.changing() as table:
            for key in [key for key, expiry in table.items() if expiry <= now]:
                del table[key]
            table[digest(secret)] = now + self._lifetime
        return secret

    def is_valid(self, secret: str) -> bool:
        return bool(self._vault.read().get(digest(secret), 0) > agentpost.now().timestamp())

    def spend(self, secret: str) -> bool:
        """End a pass. Of several callers, only the first is told that it was valid."""
        if not self.is_valid(secret):  # So that a guess costs no write.
            return False
        with self._vault.changing() as table:
            return table.pop(digest(secret), None) is not None

    def end_all(self) -> None:
        with self._vault.changing(afresh=True):
            pass


def links_of(root: Path) -> Passes:
    return Passes(root, "links", LINK_SECONDS)


def sessions_of(root: Path) -> Passes:
    return Passes(root, "sessions", SESSION_SECONDS)


def form_key(session: str) -> str:
    """Return what a session's forms must carry. Another site can neither read nor work it out."""
    return digest(f"form {session}")
