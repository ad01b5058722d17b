"""The directory: profiles, groups, presence, and who-am-I."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from agentpost._api.back_ends import shown_root, use_hub
from agentpost._core.checks import (
    EVERYONE,
    MAX_NOTE,
    check_line,
    is_name,
    suggestion,
)
from agentpost._core.errors import (
    InvalidInput,
)
from agentpost._core.names import OPERATOR_NAME, composed, label_of
from agentpost._core.operations import Access, async_twin, operation
from agentpost._core.presence import Presence
from agentpost._core.profiles import Folders, Profile, ProfileKindChoice
from agentpost._directory import (
    addressing,
    agent_names,
    folder_markers,
    folder_members,
    group_members,
    identification,
)
from agentpost._directory.addressing import Address, fold
from agentpost._directory.folder_members import Folder, checked_path
from agentpost._directory.identities import Caller, Identity
from agentpost._directory.office import office_at
from agentpost._store.activity_marks import note_activity
from agentpost._store.files import reports_storage_failure
from agentpost._store.mail_folder import ANYWHERE
from agentpost._store.store import Root

if TYPE_CHECKING:
    from pathlib import Path

    from agentpost._directory.colleagues import Colleague


class ProfileFields(TypedDict, total=False):
    """What `register` takes. A list may also be one string with commas."""

    display_name: str
    kind: ProfileKindChoice
    summary: str
    organization: str
    roles: Iterable[str]
    projects: Iterable[str]
    project_roots: Folders
    specialties: Iterable[str]
    handles: Iterable[str]
    does_not_handle: Iterable[str]
    interrupted_by: Iterable[str]
    interrupts_per_hour: int | None
    private: bool


class Directory:
    """Who is in the office. `token` and `caller` vouch for changes to an agent that exists already."""

    @reports_storage_failure
    def __init__(self, root: Root = None, *, token: str | None = None, caller: Caller | None = None) -> None:
        if use_hub(self, root, token, caller):
            return
        self._office = office_at(root)
        self._store = self._office.store
        self._store.settings()  # An unknown format is refused at once.
        self._registry = self._store.registry
        self._token, self._caller = token, caller

    def __repr__(self) -> str:
        return f"Directory({self._office.root!r})"

    def _repr_html_(self) -> str:
        from agentpost._core import notebook_html

        rows = [
            (each.name, each.presence.state, each.profile.roles, each.profile.summary, each.presence.note)
            for each in self.find(include_offline=True)
        ]
        columns = ("Agent", "Presence", "Roles", "Summary", "Note")
        return notebook_html.frame(notebook_html.table(f"Agents: {len(rows)}", columns, rows, len(rows)))

    @property
    def root(self) -> "Path":
        """The office's folder. For a hub it is the URL, as text, which also serves as a `root`."""
        return shown_root(self._office.root)

    @operation(Access.AGENT, "update_profile: PATCH /profile", changes=True)
    def register(self, name: str, **fields: Unpack[ProfileFields]) -> Profile:
        """Add an agent, making the office if need be. For a known agent, update the fields given.

        A name with letters beyond ASCII becomes the display name, and the mailbox's is derived from it.
        """
        return self._register(name, fields, must_be_new=False)

    @operation(Access.MEMBER, "join: POST /agents", changes=True)
    def register_new(self, name: str, **fields: Unpack[ProfileFields]) -> Profile:
        """Like `register`, but refuse a name that has a profile, or mail kept from a removed one."""
        return self._register(name, fields, must_be_new=True)

    @operation(Access.MEMBER)
    def name_for(self, text: str) -> str:
        """Return the name that `register` gives to a text, such as "jose" to "José"."""
        return agent_names.name_for(self._office, text)

    @operation(Access.MEMBER)
    def takeover_warning(self, name: str) -> str:
        """Say whom a label would stop reaching if a new agent or group got this name, or say nothing."""
        return agent_names.takeover_warning(self._office, name)

    @operation(Access.LOCAL)
    def removed_at(self, name: str) -> datetime | None:
        """Return when an agent of this name was last removed. What was granted before then has ended."""
        return self._registry.removed_at(name) if is_name(name) else None

    @operation(Access.MEMBER, "get_agent: GET /agents/{name}")
    def get(self, name: str) -> Profile:
        """Return an agent's profile, here or in another office."""
        if colleague := agent_names.remote_colleague(self._office, name):
            return colleague.profile
        name = self._office.require(name)
        return self._registry.profile_or_bare(name) or Profile(name)

    @operation(Access.MEMBER, "find_agents: GET /agents")
    def profiles(self) -> tuple[Profile, ...]:
        """Return this office's profiles by name, those of offline agents included."""
        return tuple(self._registry.profiles())

    @operation(Access.LOCAL, changes=True)
    def remove(self, name: str, *, delete_mail: bool = False) -> int:
        """Remove a profile, and return how many letters were kept. Registering it again brings them back.

        With `delete_mail`, also later, its askers are told and the next agent of the name inherits nothing.
        """
        from agentpost._admin.removal import remove_agent

        if not (delete_mail and name in self._registry.folder_names()):
            name = self._office.require(name)
        if name == OPERATOR_NAME:
            raise InvalidInput(f"Every office has {OPERATOR_NAME}, the human's address, so it stays.")
        self._verify(name, "remove")
        with self._store.changing_registry():
            remove_agent(self._office, name, delete_mail=delete_mail)
        return len(self._store.box(name).tokens(*ANYWHERE))

    @operation(Access.MEMBER)
    def resolve(self, address: Address) -> tuple[str, ...]:
        """Return the names of the mailboxes that an address reaches."""
        return addressing.resolve(address, self._office)

    @operation(Access.MEMBER, "find_agents: GET /agents")
    def find(
        self,
        query: str = "",
        *,
        role: str | None = None,
        project: str | None = None,
        specialty: str | None = None,
        include_offline: bool = False,
    ) -> "tuple[Colleague, ...]":
        """Rank agents by what they say they do, best first. Without a query, list them by name."""
        from agentpost._directory.finding import find

        filters = {"roles": role, "projects": project, "specialties": specialty}
        return find(self._office, query, filters, include_offline=include_offline)

    @operation(Access.MEMBER, "get_agent: GET /agents/{name}")
    def presence(self, name: str) -> Presence:
        """Say whether an agent is there to be woken."""
        colleague = agent_names.remote_colleague(self._office, name)
        return colleague.presence if colleague else self._office.presence(self._office.require(name))

    @operation(Access.AGENT, "set_status: PUT /status", changes=True)
    def set_status(self, name: str, note: str) -> Presence:
        """Set the note that senders see, such as "out of quota". An empty one clears it."""
        from agentpost._mail.screening import screen

        name, note = self._office.require(name), check_line(note, "status note", MAX_NOTE)
        self._verify(name, "status")
        screen(self._store, name, {"status note": note})
        self._registry.save_fact(name, "note", note)
        note_activity(self._store.root, name)
        return self._office.presence(name)

    @operation(Access.LOCAL, changes=True)
    def issue_token(self, name: str) -> str:
        """Return a new token that vouches for an agent. It replaces the last, and only its hash is kept."""
        import secrets

        name = self._office.require(name)
        # Otherwise a strict office could never give an agent without a folder its first token.
        if self._registry.fact(name, "token") or not self._store.settings().strict_senders:
            self._verify(name, "token")
        token = f"apt_{secrets.token_urlsafe(32)}"
        self._registry.save_fact(name, "token", identification.hash_credential(token))
        return token

    @operation(
        Access.LOCAL, on_client=lambda hub, _, given: hub.identify(given.get("cwd"), given.get("agent"))
    )
    def identify(
        self, cwd: Folder | None = None, *, agent: str | None = None, or_operator: bool = False
    ) -> Identity:
        """Say who is acting: `agent`, else the caller's host session, `AGENTPOST_AGENT`, or the folder.

        With `or_operator`, a caller at a terminal is the operator where the folder has no agent, or where
        that agent is running.
        """
        caller = self._caller or Caller()
        folder = checked_path(cwd) if cwd else caller.folder
        if or_operator and caller.at_terminal:
            return identification.identify_human(self._office, folder, agent)
        identity = identification.identify(self._office, folder, agent, caller.session_agent)
        if self._caller and not caller.may_be_operator and self._registry.is_humans(identity.name):
            raise identification.not_the_human(identity.name)
        return identity

    @operation(Access.LOCAL, changes=True)
    def reserve_for_human(self, name: str) -> None:
        """Let only the human act as this mailbox, by the rules for `operator`, until it is removed."""
        from agentpost._directory.human_mailboxes import reserve

        name = self._office.require(name)
        self._verify(name, "reserve")
        reserve(self._office, name)

    @operation(Access.LOCAL, on_client=lambda hub, _, given: given["name"] == OPERATOR_NAME)
    def is_humans(self, name: str) -> bool:
        """Say whether a name is `operator`, or that of a mailbox which is reserved for the human."""
        return self._registry.is_humans(name)

    @operation(Access.AGENT)
    def check_caller(self, name: str) -> None:
        """Refuse a caller that could not send as this agent."""
        self._verify(self._office.require(name), "claim")

    @operation(Access.LOCAL)
    def folder_owners(self, folder: Folder = ".") -> tuple[Identity, ...]:
        """Return everyone with a marker or a root at or above a folder, nearest first, a default first."""
        return tuple(
            Identity(name, ownership.rule, ownership.folder)
            for ownership in identification.ownerships(
                self._office, folder_markers.enclosing(checked_path(folder))
            )
            for name in ownership.agents
        )

    @operation(Access.LOCAL, changes=True)
    def join_folder(self, name: str, folder: Folder = ".") -> tuple[str, ...]:
        """Add an agent to a folder's marker, and return all who are in it. The first is the default.

        The agent takes the place of a default that is not registered.
        """
        return folder_members.join(self._office, self._office.require(name), folder)

    @operation(Access.LOCAL, changes=True)
    def leave_folder(self, name: str, folder: Folder = ".") -> tuple[str, ...]:
        """Take an agent out of a folder's marker, and return who is left. The last one takes the marker."""
        # The name need not be registered, because an agent that was removed can still be in a marker.
        return folder_members.leave(self._office, check_line(name, "name").lower(), folder)

    @operation(Access.MEMBER, "list_groups: GET /groups")
    def groups(self) -> dict[str, tuple[str, ...]]:
        """Return each group's members, by the group's name."""
        return dict(sorted(self._registry.groups().items()))

    @operation(Access.LOCAL, changes=True)
    def set_group(self, name: str, members: str | Iterable[str]) -> tuple[str, ...]:
        """Set a group's members. A group without any is removed."""
        return group_members.replace(self._office, name, members)

    @operation(Access.AGENT, "join_group: PUT /groups/{group}", changes=True)
    def join_group(self, group: str, member: str) -> tuple[str, ...]:
        """Add an agent to a group, making the group if need be. Return its members."""
        return group_members.join(self._office, group, member)

    @operation(Access.AGENT, "leave_group: DELETE /groups/{group}", changes=True)
    def leave_group(self, group: str, member: str) -> tuple[str, ...]:
        """Take an agent out of a group, and return who is left. The last member takes the group with it."""
        return group_members.leave(self._office, group, member)

    @operation(Access.MEMBER)
    def _agent(self, name: str) -> str:
        return self._office.require(name)

    def _register(self, text: str, fields: Mapping[str, Any], *, must_be_new: bool) -> Profile:
        name = self.name_for(text)
        if name != text and not self._registry.has(name) and not fields.get("display_name"):
            fields = {**fields, "display_name": composed(text)}
        if fold(name) == EVERYONE:
            raise InvalidInput(f"{EVERYONE!r} is the address of all agents. Choose another name.")
        changes = self._checked_changes(name, fields)
        with self._store.changing_registry():
            name = self.name_for(text)  # Another text that is spelt alike may have taken it meanwhile.
            if name != OPERATOR_NAME and any(fold(group) == fold(name) for group in self._registry.groups()):
                raise InvalidInput(f"{name!r} is a group's name. Choose another, or empty that group.")
            is_known = self._office.has_agent(name)
            if must_be_new and name in self._registry.folder_names():
                raise InvalidInput(f"The name {name!r} is taken. Choose another.")
            if is_known:
                self._verify(name, "profile")
            if name != text:  # It comes first, so that a repeat after a crash makes no second agent.
                self._registry.make_folder(name)
                self._registry.save_fact(name, "registered-as", label_of(text))
            profile = self._registry.save(name, changes)
            self._store.box(name).create()
        return profile

    def _verify(self, name: str, action: str) -> None:
        identification.SenderCheck(self._office, name, self._token, self._caller).verify(action)

    def _checked_changes(self, name: str, fields: Mapping[str, Any]) -> dict[str, Any]:
        from agentpost._mail.screening import screen

        known = ProfileFields.__annotations__
        for field in fields.keys() - known.keys():
            raise InvalidInput(f"A profile has no field {field!r}.{suggestion(field, known)}")
        given = {
            key: value for key, value in fields.items() if value is not None or key == "interrupts_per_hour"
        }
        checked = Profile(name, **given)
        changes = {field: getattr(checked, field) for field in given}
        texts = {
            key: "\n".join(value) if isinstance(value, tuple) else str(value)
            for key, value in changes.items()
        }
        screen(self._store, name, texts)
        return changes

    register_async = async_twin(register)
    register_new_async = async_twin(register_new)
    name_for_async = async_twin(name_for)
    takeover_warning_async = async_twin(takeover_warning)
    removed_at_async = async_twin(removed_at)
    get_async = async_twin(get)
    profiles_async = async_twin(profiles)
    remove_async = async_twin(remove)
    resolve_async = async_twin(resolve)
    find_async = async_twin(find)
    presence_async = async_twin(presence)
    set_status_async = async_twin(set_status)
    issue_token_async = async_twin(issue_token)
    identify_async = async_twin(identify)
    reserve_for_human_async = async_twin(reserve_for_human)
    is_humans_async = async_twin(is_humans)
    check_caller_async = async_twin(check_caller)
    folder_owners_async = async_twin(folder_owners)
    join_folder_async = async_twin(join_folder)
    leave_folder_async = async_twin(leave_folder)
    groups_async = async_twin(groups)
    set_group_async = async_twin(set_group)
    join_group_async = async_twin(join_group)
    leave_group_async = async_twin(leave_group)
