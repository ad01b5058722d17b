"""Turn what a sender typed into mailbox names. Addressing never guesses."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, Self

from agentpost._core.checks import EVERYONE, MAX_RECIPIENTS, check_list, name_some, suggestion
from agentpost._core.errors import (
    AmbiguousAddress,
    DeliversToNobody,
    InvalidInput,
    TooLarge,
    UnknownRecipient,
)
from agentpost._core.names import OPERATOR_ALIASES, OPERATOR_NAME, composed

if TYPE_CHECKING:
    from agentpost._core.profiles import Profile

Address = str | Iterable[str]

_SELECTORS = {"role": "roles", "project": "projects", "specialty": "specialties"}


def fold(label: str) -> str:
    """Reduce a label to what matters: not its case, its Unicode form, nor space versus `-` or `_`."""
    return " ".join(composed(label.casefold()).replace("-", " ").replace("_", " ").split())


class Labels:
    """Every profile's labels, folded, with the agents that carry them."""

    def __init__(self, profiles: Iterable["Profile"]) -> None:
        self.names: dict[str, list[str]] = defaultdict(list)
        self.bare: dict[str, list[str]] = defaultdict(list)
        self.in_project: dict[str, list[str]] = defaultdict(list)
        self.selected: dict[str, list[str]] = defaultdict(list)
        self.everyone: list[str] = []
        self._projects: dict[str, set[str]] = {}
        for profile in profiles:
            self._add(profile)

    def tables(self) -> dict[str, Any]:
        """Return plain containers, from which `from_tables` makes the same labels."""
        return {name: dict(each) if isinstance(each, dict) else each for name, each in vars(self).items()}

    @classmethod
    def from_tables(cls, tables: Mapping[str, Any]) -> Self:
        labels = cls(())
        vars(labels).update(tables)
        return labels

    def near(self, sender: str | None, fits: Sequence[str]) -> Sequence[str]:
        """Keep those that share a project with the sender, if any do."""
        own = self._projects.get(sender or "", set())
        return [name for name in fits if own & self._projects[name]] or fits

    def _add(self, profile: "Profile") -> None:
        name = profile.name
        self.everyone.append(name)
        self._projects[name] = set(map(fold, profile.projects))
        self.names[fold(name)].append(name)
        labels = (profile.display_name, *profile.projects, *profile.roles, *profile.handles)
        for label in set(map(fold, labels)) - {""}:
            self.bare[label].append(name)
        own_names = {fold(name), fold(profile.display_name)} - {""}
        for label in {f"{fold(project)}.{own}" for project in profile.projects for own in own_names}:
            self.in_project[label].append(name)
        for selector, field in _SELECTORS.items():
            for label in set(map(fold, getattr(profile, field))):
                self.selected[f"{selector}:{label}"].append(name)


class AddressBook(Protocol):
    """What addressing asks about an office. A plain name asks only the first question."""

    def has_agent(self, name: str) -> bool: ...
    def groups(self) -> Mapping[str, tuple[str, ...]]: ...
    def members_of(self, group: str) -> Sequence[str]: ...
    def labels(self) -> Labels: ...
    def without_own_office(self, name: str) -> str: ...
    def has_remote(self, name: str) -> bool: ...
    def remote_names(self) -> Sequence[str]: ...
    def is_live(self, name: str) -> bool: ...
    def neighbours(self, name: str, others: Sequence[str]) -> Sequence[str]: ...


def resolve(address: Address, office: AddressBook, sender: str | None = None) -> tuple[str, ...]:
    """Return each recipient once, in the order given. Reaching nobody is an error."""
    if isinstance(address, str) and office.has_agent(address):  # By far the commonest address.
        return (address,)
    parts = split(address)
    if not parts:
        raise InvalidInput("The address is empty. Name an agent or a group.")
    names = expand(parts, office, sender)
    if not names:
        raise DeliversToNobody(
            f"{', '.join(parts)!r} reaches nobody: groups leave out the sender, and role:, project: and "
            "specialty: reach live agents only. Name an agent to leave it mail while it is offline."
        )
    return names


def split(address: Address) -> list[str]:
    items = check_list(address, "address")
    check_recipient_count(len(items))
    return [part.strip() for item in items for part in item.split(",") if part.strip()]


def expand(parts: Iterable[str], office: AddressBook, sender: str | None) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for part in parts for name in _resolve_one(part, office, sender)))


def check_recipient_count(count: int) -> None:
    if count > MAX_RECIPIENTS:
        raise TooLarge(f"A letter goes to at most {MAX_RECIPIENTS:,} recipients, not {count:,}. Split it.")


def check_may_leave(sender: "Profile", remote: Sequence[str]) -> None:
    """Refuse a sender that may not write to these agents in other offices."""
    if sender.private:
        raise InvalidInput(
            f"{sender.name} is private to this machine, so it cannot write to {name_some(tuple(remote))}. "
            f"Run `agentpost profile-register {sender.name} --public` to change that."
        )


def _resolve_one(address: str, office: AddressBook, sender: str | None) -> Sequence[str]:
    name = office.without_own_office(address.lower())
    if office.has_agent(name):
        return [name]
    if name in OPERATOR_ALIASES and office.has_agent(OPERATOR_NAME):  # No label or group may catch these.
        return [OPERATOR_NAME]
    if name != address.lower():
        if not (fits := office.labels().names.get(fold(name))):
            hint = suggestion(name, office.labels().everyone)
            raise UnknownRecipient(f"No mailbox is called {name!r}.{hint} See `agentpost identities`.")
        return _only(name, fits, office)
    if office.has_remote(name):
        return [name]

    label = fold(address)
    if (members := _group(label.removeprefix("@"), office)) is not None:
        return [member for member in members if member != sender]

    labels = office.labels()
    if fits := labels.names.get(label) or labels.in_project.get(label):
        return _only(address, fits, office)
    if fits := labels.bare.get(label):
        near = labels.near(sender, fits)
        if sender and len(near) > 1:
            near = office.neighbours(sender, near) or near
        return _only(address, near, office)

    selector, _, wanted = label.partition(":")
    if fits := labels.selected.get(f"{selector.strip()}:{wanted.strip()}"):
        return [fit for fit in fits if fit != sender and office.is_live(fit)]
    return _only(address, None, office)


def _group(label: str, office: AddressBook) -> Sequence[str] | None:
    # No group shares even a folded name with a mailbox, so groups may be tried before folded names.
    if label == EVERYONE:
        return office.labels().everyone
    for group in office.groups():
        if fold(group) == label:
            return office.members_of(group)
    return None


def _only(address: str, fits: Sequence[str] | None, office: AddressBook) -> Sequence[str]:
    if not fits:
        labels = office.labels()
        known = {OPERATOR_NAME, *labels.everyone, *office.groups(), *office.remote_names(), *labels.selected}
        known.update(label for label in labels.bare if label not in labels.names)
        raise UnknownRecipient(
            f"No agent or group is called {address!r}.{suggestion(address, known)} "
            "See `agentpost identities`, or search with `agentpost agents-find`."
        )
    if len(fits) > 1:
        raise AmbiguousAddress(f"{address!r} fits {name_some(tuple(fits))}. Use one of these names.")
    return fits
