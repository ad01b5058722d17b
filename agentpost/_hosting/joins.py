"""The rules of a join: who may become which agent, and what a nameless newcomer is called."""

import os
import re
from itertools import count

from agentpost._core.checks import EVERYONE, name_some
from agentpost._core.errors import IdentityMismatch, InvalidInput
from agentpost._core.names import OPERATOR_ALIASES, OPERATOR_NAME, spelt_in_ascii
from agentpost._directory.addressing import fold
from agentpost._directory.folder_markers import enclosing
from agentpost._directory.homes import homes_of
from agentpost._directory.office import office_at
from agentpost._hosting.folders import lives_in
from agentpost._hosting.holders import Holder, holder_of
from agentpost._hosting.session import HostSession
from agentpost._store.files import reports_storage_failure
from agentpost._store.store import Root
from agentpost._store.system import real_path

_LONGEST_STEM = 40


class Join:
    """One join of a folder. `session` is the host session whose model asks for it, if one does."""

    def __init__(
        self, folder: str, *, new: bool = False, session: HostSession | None = None, root: Root = None
    ) -> None:
        self._office, self._folder, self._new, self._session = office_at(root), folder, new, session

    @reports_storage_failure
    def name(self) -> str:
        """Name an agent after the folder. Asked again, it gives the same, unless another session has that."""
        folder = os.path.basename(self._folder).lower()
        stem = "-".join(
            re.findall("[a-z0-9][a-z0-9_-]*", folder if folder.isascii() else spelt_in_ascii(folder))
        )
        stem = stem[:_LONGEST_STEM] or "agent"
        if (own := self._own_agent()) and re.fullmatch(rf"{stem}(-\d+)?", own) and self._is_here(own):
            return own
        return next(filter(self._is_free, (f"{stem}-{n}" if n > 1 else stem for n in count(1))))

    @reports_storage_failure
    def check(self, agent: str) -> None:
        """Refuse a join by which two would share one mailbox. The agent need not be registered yet."""
        if self._office.store.registry.is_humans(agent):
            raise IdentityMismatch(f"{agent} is the human's mailbox. Choose another name.")
        if not self._office.has_agent(agent):
            return
        homes = () if self._is_here(agent) else homes_of(self._office, agent)
        where = f" in {name_some(homes)}" if homes else ""
        if self._new and not self._is_here(agent):
            raise InvalidInput(
                f"{agent} exists already{where}. Choose another name. To use that mailbox here, "
                f"the user runs `agentpost join {agent}` in a terminal."
            )
        if self._session is None or agent == self._own_agent():
            return
        if homes:
            raise IdentityMismatch(
                f"{agent} lives{where}, and a session cannot take its name. Run `agentpost join --new` for a "
                f"mailbox of your own, or have the user run `agentpost join {agent}` in a terminal."
            )
        if (not self._is_here(agent) or self.binds(agent)) and (holder := self._other_holder(agent)):
            raise IdentityMismatch(
                f"{agent} is held by {holder}. Run `agentpost join --new` for a mailbox of your own, "
                "or try again when that has ended."
            )

    @reports_storage_failure
    def binds(self, agent: str) -> bool:
        """Say whether the session becomes this agent. One that only sets another up stays who it is."""
        session, own = self._session, self._own_agent()
        if session is None:
            return False
        if own is None:  # It has no name to lose, so its working folder shows what it means.
            return self._is_near(os.getcwd())
        was_named, _ = session.precedence
        return self._is_near(session.folder or os.getcwd()) and (
            own == agent or not (self._new and was_named)
        )

    def _own_agent(self) -> str | None:
        return self._session.agent if self._session and not self._session.stands_by else None

    def _is_near(self, folder: str) -> bool:
        return self._folder in enclosing(folder) or real_path(folder) in enclosing(self._folder)

    def _is_here(self, agent: str) -> bool:
        return lives_in(self._office, agent, self._folder)

    def _is_free(self, name: str) -> bool:
        if self._office.has_agent(name):
            return self._is_here(name) and not (self._session and self._other_holder(name))
        taken = (
            EVERYONE,
            OPERATOR_NAME,
            *OPERATOR_ALIASES,
            *self._office.groups(),
            *self._office.store.registry.folder_names(),
        )
        return fold(name) not in {*map(fold, taken), *self._office.labels().bare}

    def _other_holder(self, agent: str) -> Holder | None:
        holder = holder_of(self._office.store.root, self._office.store.box(agent))
        return (
            None
            if holder and self._session and holder.is_session(self._session.host, self._session.id)
            else holder
        )
