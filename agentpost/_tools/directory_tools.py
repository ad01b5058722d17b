"""The tools about oneself and one's colleagues."""

from contextlib import suppress

from agentpost._api.directory import ProfileFields
from agentpost._api.post_office import PostOffice
from agentpost._core.errors import (
    AgentPostError,
    AmbiguousAddress,
    IdentityMismatch,
    InvalidInput,
    UnknownAgent,
    UnknownSender,
)
from agentpost._directory.colleagues import Colleague
from agentpost._store.store import locate_store
from agentpost._tools import views
from agentpost._tools.acting_agent import ActingAgent
from agentpost._tools.declaring import Effect, Result, tool


class DirectoryTools(ActingAgent):
    @tool(Effect.READS)
    def whoami(self) -> Result:
        """Your name and profile, what you hold and owe, and the office's health."""
        mailbox = self._mailbox()
        brief = mailbox.brief()
        # A hub's health is its owner's to check.
        findings = () if self._hub else PostOffice(self._root).check(mailbox.name, letters=False)
        faults = [each for each in findings if not each.ok]
        health = [views.fields(each, "check detail remedy") for each in faults[: views.PAGE_ROWS]]
        return {
            **self._nameplate(mailbox.name),
            "chosen_by": self._identity().how,
            "brief": views.fields(
                brief, "unread owed awaited tasks locks assigned upcoming to_approve delegated"
            ),
            "health": health or "ok",
        }

    @tool(Effect.OVERWRITES)
    def update_profile(
        self,
        name: str | None = None,
        summary: str | None = None,
        roles: list[str] | None = None,
        projects: list[str] | None = None,
        specialties: list[str] | None = None,
        status: str | None = None,
        existing: bool = False,
    ) -> Result:
        """Replace the given fields of your profile. If you have no name yet, join with `name`; add
        `existing` if it was yours before. `status` is a note for senders, such as "out of quota"; ""
        clears it.
        """
        own, directory = self._own_name(name), self._directory()
        changes = ProfileFields() if summary is None else ProfileFields(summary=summary)
        if roles is not None:
            changes["roles"] = roles
        if projects is not None:
            changes["projects"] = projects
        if specialties is not None:
            changes["specialties"] = specialties
        takeover = "" if own else directory.takeover_warning(name or "")
        if own:
            acting = directory.register(own, **changes).name
        else:
            acting = self._join(name or "", changes, existing=existing)
        if name:
            self._name = acting
        if status is not None:
            try:
                directory.set_status(acting, status)
            except AgentPostError as error:
                raise type(error)(f"The profile is saved, but not the status. {error}") from None
        return {**self._nameplate(self._visitor()), **({"warning": takeover} if takeover else {})}

    @tool(Effect.READS)
    def find_agents(self, query: str = "", live_only: bool = False, limit: int = 10) -> Result:
        """Find colleagues by what they do, best first, or list all."""
        found = self._directory().find(query, include_offline=not live_only)
        shown = [views.colleague(each) for each in found[: views.row_limit(limit)]]
        return views.foreign({"agents": shown, "total": len(found)})

    def _nameplate(self, name: str) -> Result:
        directory = self._directory()
        return views.colleague(Colleague(name, directory.get(name), directory.presence(name)))

    def _own_name(self, wanted: str | None) -> str | None:
        """A model may choose a name only while it has none. Otherwise any letter could talk it into one."""
        self._refuse_operator(self._name or wanted or "")
        if not wanted:
            return self._name.strip().lower() if self._name else self._identity().name
        current = self._name
        with suppress(UnknownSender, UnknownAgent, AmbiguousAddress):
            current = self._identity().name
        if current and current != wanted.strip().lower() and current != self._registered_as(wanted):
            raise IdentityMismatch(f"You are {current}, and cannot become {wanted!r:.80}. Leave out `name`.")
        return current

    def _registered_as(self, text: str) -> str | None:
        with suppress(UnknownAgent):
            return self._directory()._agent(text)
        return None

    def _join(self, text: str, changes: ProfileFields, *, existing: bool) -> str:
        """Two models that pick the same name must not come to share a mailbox unawares."""
        directory = self._directory()
        if self._hub:  # The hub refuses any name that is not the token's.
            return directory.register(text, **changes).name
        name, registry = directory.name_for(text), locate_store(self._root).registry
        self._refuse_operator(name)
        if registry.has(name) and directory.presence(name).is_live:
            raise InvalidInput(f"The name {name!r} is taken by an agent that is running now. Choose another.")
        if not existing and name in registry.folder_names():
            raise InvalidInput(
                f"The name {name!r} is taken. Choose another. Only if you were {name} before, or your user "
                "says that you are, repeat this with existing=true."
            )
        return (directory.register if existing else directory.register_new)(text, **changes).name
