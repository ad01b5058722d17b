"""Change who is in a group. Each function returns the members that the group then has."""

from collections.abc import Iterable

from agentpost._core.checks import EVERYONE, check_line, check_list, check_name, suggestion
from agentpost._core.errors import InvalidInput, NotFound
from agentpost._core.names import OPERATOR_ALIASES, OPERATOR_NAME
from agentpost._directory.addressing import check_recipient_count, fold
from agentpost._directory.agent_names import remote_colleague
from agentpost._directory.office import Office


def replace(office: Office, group: str, members: str | Iterable[str]) -> tuple[str, ...]:
    typed = check_list(members, "members")
    check_recipient_count(len(typed))
    names = [_member_name(office, each) for each in typed]
    with office.store.changing_registry():
        return _save(office, _group_name(office, group), names)


def join(office: Office, group: str, member: str) -> tuple[str, ...]:
    name = _member_name(office, member)
    with office.store.changing_registry():
        group = _group_name(office, group)
        return _save(office, group, [*office.groups().get(group, ()), name])


def leave(office: Office, group: str, member: str) -> tuple[str, ...]:
    with office.store.changing_registry():
        group, groups = _group_name(office, group), office.groups()
        if group not in groups:
            raise NotFound(f"There is no group {group!r}.{suggestion(group, groups)} See `agentpost groups`.")
        name = member if member in groups[group] else _member_name(office, member)
        return _save(office, group, [each for each in groups[group] if each != name])


def _member_name(office: Office, typed: str) -> str:
    colleague = remote_colleague(office, typed)
    return colleague.name if colleague else office.require(typed)


def _group_name(office: Office, typed: str) -> str:
    label = fold(check_line(typed, "group name").removeprefix("@"))
    is_operators = label in (OPERATOR_NAME, *OPERATOR_ALIASES) and label not in map(fold, office.groups())
    if label == EVERYONE or is_operators or label in map(fold, office.store.registry.names()):
        raise InvalidInput(f"{typed!r} is already an agent's name or address. Call the group something else.")
    known = (group for group in office.groups() if fold(group) == label)
    return next(known, None) or check_name(typed.removeprefix("@"), "group name")


def _save(office: Office, group: str, names: Iterable[str]) -> tuple[str, ...]:
    members = tuple(dict.fromkeys(names))
    office.store.registry.save_groups({group: members or None})
    return members
