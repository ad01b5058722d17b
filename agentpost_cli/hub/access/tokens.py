"""Bearer tokens for the API. Only their hashes are kept."""

import secrets
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from enum import StrEnum
from pathlib import Path

import attrs

import agentpost
from agentpost import Directory, InvalidInput, InvalidToken, NotFound, to_data
from agentpost_cli.hub.access.vault import Table, Vault, digest

_MAX_LABEL = 100
# Controls, surrogates and line breaks. `isprintable` would also refuse the joiners in emoji and in Persian.
_NOT_IN_A_LINE = ("Cc", "Cs", "Zl", "Zp")


class Role(StrEnum):
    AGENT = "agent"
    """Acts as the agents that it names."""
    INVITATION = "invitation"
    """May join as one new agent, and is that agent's token from then on."""
    OBSERVER = "observer"
    """Reads everything, and changes nothing."""


@attrs.frozen
class Grant:
    """What a token is good for."""

    id: str
    role: Role
    agents: tuple[str, ...]
    label: str
    issued: datetime


class Tokens:
    def __init__(self, root: Path) -> None:
        self._directory = Directory(root)
        self._vault = Vault(root, "tokens")

    def issue(self, role: Role, agents: Iterable[str] = (), label: str = "") -> tuple[Grant, str]:
        """Return a new grant, and its token, which cannot be shown again. Commas or spaces part names."""
        typed = " ".join(agents).replace(",", " ").split()
        names = tuple(dict.fromkeys(self._directory.identify(agent=name).name for name in typed))
        for name in filter(self._directory.is_humans, names):
            raise InvalidInput(f"No token acts as {name}, the human, who signs in to the console.")
        if bool(names) != (role is Role.AGENT):
            raise InvalidInput("Name the agents that the token is for, or ask for an invitation or observer.")
        if len(label) > _MAX_LABEL or any(unicodedata.category(each) in _NOT_IN_A_LINE for each in label):
            raise InvalidInput(f"A token's label is one line of at most {_MAX_LABEL} characters.")
        grant = Grant(f"k-{secrets.token_hex(4)}", role, names, label.strip(), agentpost.now())
        token = f"apt_{secrets.token_urlsafe(32)}"
        with self._vault.changing() as table:
            table[digest(token)] = to_data(grant)
        return grant, token

    def check(self, token: str) -> Grant:
        return self._grant_in(self._vault.read(), token)

    def grants(self) -> list[Grant]:
        return list(filter(None, map(self._in_force, self._vault.read().values())))

    def revoke(self, grant_id: str) -> Grant:
        with self._vault.changing() as table:
            for key, record in table.items():
                if record["id"] == grant_id.strip():
                    return _grant(table.pop(key))
            raise NotFound(f"There is no token {grant_id!r:.80}. Copy an id from `agentpost hub-tokens`.")

    def redeem(self, token: str, register: Callable[[], str]) -> Grant:
        """Bind an invitation to the agent that `register` makes. Of several attempts, one calls it."""
        with self._vault.changing() as table:
            grant = self._grant_in(table, token)
            if grant.role is Role.INVITATION:
                grant = attrs.evolve(grant, role=Role.AGENT, agents=(register(),), issued=agentpost.now())
                table[digest(token)] = to_data(grant)
            return grant

    def _grant_in(self, table: Mapping[str, Table], token: str) -> Grant:
        if (record := table.get(digest(token))) and (grant := self._in_force(record)):
            return grant
        raise InvalidToken(
            "This token is unknown, was revoked, or ended with its agent. Ask the hub's owner for a new one."
        )

    def _in_force(self, record: Table) -> Grant | None:
        """Leave out the operator, and the agents removed since the issue, whoever has their names now."""
        grant = _grant(record)
        named = (name for name in grant.agents if not self._directory.is_humans(name))
        removals = {name: self._directory.removed_at(name) for name in named}
        agents = tuple(name for name, removed in removals.items() if not removed or removed < grant.issued)
        return attrs.evolve(grant, agents=agents) if agents or not grant.agents else None


def _grant(record: Table) -> Grant:
    issued = datetime.fromisoformat(record["issued"])
    return Grant(record["id"], Role(record["role"]), tuple(record["agents"]), record["label"], issued)
