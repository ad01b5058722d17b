"""Agents' names: the one that a newcomer gets, what it takes over, and whom a remote one means."""

from contextlib import suppress
from typing import TYPE_CHECKING

from agentpost._core.checks import EVERYONE, check_line, check_name, is_name
from agentpost._core.errors import AmbiguousAddress, DeliversToNobody, UnknownRecipient
from agentpost._core.names import is_remote, label_of, names_for, needs_spelling
from agentpost._directory.addressing import fold, resolve
from agentpost._directory.office import Office

if TYPE_CHECKING:
    from agentpost._directory.colleagues import Colleague


def remote_colleague(office: Office, name: str) -> "Colleague | None":
    return office.other_offices.colleague(name.strip().lower()) if is_remote(str(name)) else None


def name_for(office: Office, text: str) -> str:
    if not needs_spelling(text):
        return check_name(text)
    registry = office.store.registry
    if known := registry.derived_from(check_line(text, "name")):
        return known
    plain, distinct = names_for(text)
    is_reserved = fold(plain) in {EVERYONE, *map(fold, office.groups())}
    is_kept_for_it = registry.fact(plain, "registered-as") == label_of(text)
    is_taken = registry.is_used(plain) and not is_kept_for_it
    return distinct if is_reserved or is_taken else plain


def takeover_warning(office: Office, name: str) -> str:
    name = name_for(office, name) if needs_spelling(name) else name.removeprefix("@")
    if is_name(name) and not office.has_agent(name) and fold(name) not in map(fold, office.groups()):
        with suppress(UnknownRecipient, AmbiguousAddress, DeliversToNobody):
            reached = ", ".join(resolve(name, office))
            return f"The address {name!r} reached {reached}, and no longer does. Tell those who use it."
    return ""
