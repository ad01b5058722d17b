"""Find out which agent is acting, and check that a caller may act under an agent's name."""

import os
import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from agentpost._core.checks import check_text
from agentpost._core.errors import (
    AmbiguousAddress,
    IdentityMismatch,
    InvalidToken,
    TokenRequired,
    UnknownAgent,
    UnknownSender,
)
from agentpost._core.letters import Verified
from agentpost._core.names import OPERATOR_NAME
from agentpost._core.times import timestamp
from agentpost._directory import folder_markers
from agentpost._directory.identities import Caller, Identity, IdentityRule, named_identity
from agentpost._directory.office import Office
from agentpost._store.lease import read_heartbeat
from agentpost._store.system import real_path

_RECHECK_FOLDER_SECONDS = 1.0


class Ownership(NamedTuple):
    """The agents that one folder belongs to, and the rule that says so."""

    folder: str
    rule: IdentityRule
    agents: tuple[str, ...]
    default: str = ""


def choose(nearest_first: Iterable[Ownership], folder: str) -> Identity:
    for ownership in nearest_first:
        if ownership.default or len(ownership.agents) == 1:
            return Identity(ownership.default or ownership.agents[0], ownership.rule, ownership.folder)
        raise AmbiguousAddress(
            f"{ownership.folder} belongs to {' and '.join(ownership.agents)} alike, by {ownership.rule}. "
            "Name the agent, set AGENTPOST_AGENT, or run `agentpost join NAME` there."
        )
    raise UnknownSender(
        f"Nothing says which agent is acting in {folder}. Name the agent, set AGENTPOST_AGENT, "
        "or run `agentpost join NAME` there."
    )


def identify(office: Office, folder: str | None, named: str | None, session_agent: str | None) -> Identity:
    if identity := named_identity(named, session_agent):
        return _registered(office, identity)
    office.store.settings()
    folder = folder or working_folder()
    return _registered(office, choose(ownerships(office, folder_markers.enclosing(folder)), folder))


def identify_human(office: Office, folder: str | None, named: str | None) -> Identity:
    """At a terminal the operator acts, unless an agent is named or the folder has one that nobody runs."""
    operator = Identity(OPERATOR_NAME, IdentityRule.TERMINAL)
    try:
        identity = identify(office, folder, named, None)
    except UnknownSender:
        if not office.has_agent(OPERATOR_NAME):  # There is no office.
            raise
        return operator
    return _registered(office, operator) if identity.folder and _is_run(office, identity.name) else identity


def _is_run(office: Office, name: str) -> bool:
    """`agentpost wait` does not count, because whoever runs it goes on with commands as that agent."""
    beat = read_heartbeat(office.store.box(name))
    return beat is not None and beat.adapter != "shell" and beat.is_running(timestamp())


def not_the_human(name: str) -> IdentityMismatch:
    return IdentityMismatch(
        f"{name} is the human's own address, and only the human acts as it: outside any agent's "
        "session, or in the console. An agent needs another name, as from `agentpost join --new`."
    )


def ownerships(office: Office, folders: list[str]) -> Iterator[Ownership]:
    """Yield every claim on these folders, nearest first. In one folder, a marker comes before a root."""
    for folder in folders:
        if marker := folder_markers.read_marker(office.store.root, folder):
            yield Ownership(folder, IdentityRule.MARKER, marker.agents, marker.default_agent)
        if agents := office.project_roots().get(folder):
            yield Ownership(folder, IdentityRule.PROJECT_ROOT, tuple(agents))


def working_folder() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:  # It was deleted, so it is nobody's.
        return "/"


def _registered(office: Office, identity: Identity) -> Identity:
    try:
        return Identity(office.require(identity.name), identity.rule, identity.folder)
    except UnknownAgent as error:
        if identity.rule is IdentityRule.NAMED:
            raise
        if identity.rule is IdentityRule.MARKER:
            raise UnknownAgent(
                f"The marker in {identity.folder} names {identity.name!r:.80}, which is not registered in "
                f"{office.store.root}. There, run `agentpost join NAME` to put another agent in its place, "
                "or `agentpost disconnect` to take it out."
            ) from None
        raise UnknownAgent(f"{error} (That name was chosen by: {identity.how}.)") from None


def hash_credential(token: str) -> str:
    import hashlib

    return hashlib.sha256(check_text(token, "token").strip().encode()).hexdigest()


class SenderCheck:
    """Decides what vouches for a caller that acts as one agent, and refuses one that is at odds with it."""

    def __init__(
        self, office: Office, name: str, token: str | None = None, caller: Caller | None = None
    ) -> None:
        self._office, self._name, self._token, self._caller = office, name, token, caller
        self._last_folder_check: tuple[str, float, bool] = "", 0.0, False

    @property
    def is_human(self) -> bool:
        caller = self._caller or Caller()
        return caller.is_human or (caller.at_terminal and self._office.store.registry.is_humans(self._name))

    def verify(self, action: str) -> Verified:
        """`action` is one word for the audit log."""
        try:
            if action != "send":
                self._refuse_standby()
            return self._verify()
        except (InvalidToken, IdentityMismatch, TokenRequired) as refusal:
            self._office.store.audit(refusal, action, self._name, f"{self._folder()!r:.300}")
            raise

    def _refuse_standby(self) -> None:
        if self._caller and self._caller.stands_by and self._caller.session_agent == self._name:
            way = (
                "join the hub from another folder"
                if self._caller.authenticated
                else "run `agentpost join --new`"
            )
            raise IdentityMismatch(
                f"Another session is {self._name}, and this one stands by: it may only read, and send new "
                f"letters. Close the other, or {way} for a mailbox of your own."
            )

    def _verify(self) -> Verified:
        name, caller = self._name, self._caller
        if caller and self._office.store.registry.is_humans(name):
            if not caller.may_be_operator:
                raise not_the_human(name)
            if not caller.authenticated:
                return Verified.FOLDER
        if caller and caller.authenticated:
            return Verified.TOKEN
        if token := self._token or os.environ.get("AGENTPOST_TOKEN"):
            return self._verify_credential(token)
        started_as = (caller and caller.session_agent) or os.environ.get("AGENTPOST_AGENT", "")
        folder = self._folder()
        if started_as.strip().lower() == name or self._owns(folder):
            return Verified.FOLDER
        if caller and self._has_folder():
            for other in ownerships(self._office, folder_markers.enclosing(folder)):
                raise IdentityMismatch(
                    f"Acting as {name}, but {other.folder} belongs to {' and '.join(other.agents)}, by "
                    f"{other.rule}. Act as that agent, work in {name}'s folder, or set AGENTPOST_TOKEN."
                )
        if self._office.store.settings().strict_senders:
            raise TokenRequired(
                f"This office is strict, and nothing vouches for {name}. Work in its folder, "
                f"or set AGENTPOST_TOKEN to a token from `agentpost token {name}`."
            )
        return Verified.NONE

    def _verify_credential(self, token: str) -> Verified:
        import hmac

        stored = self._office.store.registry.fact(self._name, "token").strip()
        if not hmac.compare_digest(hash_credential(token).encode(), stored.encode()):
            raise InvalidToken(
                f"The token is not {self._name}'s, or has been replaced. Unset AGENTPOST_TOKEN, "
                f"or get a new one with `agentpost token {self._name}`."
            )
        return Verified.TOKEN

    def _folder(self) -> str:
        return (self._caller and self._caller.folder) or working_folder()

    def _owns(self, folder: str) -> bool:
        checked_folder, checked_at, owned = self._last_folder_check
        if checked_folder != folder or time.monotonic() - checked_at > _RECHECK_FOLDER_SECONDS:
            roots = set(map(real_path, self._roots()))
            owned = any(each in roots or self._is_marked(each) for each in folder_markers.enclosing(folder))
            self._last_folder_check = folder, time.monotonic(), owned
        return owned

    def _is_marked(self, folder: str) -> bool:
        marker = folder_markers.read_marker(self._office.store.root, folder)
        return marker is not None and self._name in marker.agents

    def _has_folder(self) -> bool:
        joined = self._office.store.registry.fact(self._name, "folders").splitlines()
        return bool(self._roots()) or any(map(self._is_marked, joined))

    def _roots(self) -> tuple[str, ...]:
        profile = self._office.store.registry.profile_or_bare(self._name)
        return profile.project_roots if profile else ()
