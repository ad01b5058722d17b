"""Find colleagues by what they do, in this office and behind the relay."""

from collections.abc import Mapping

from agentpost._core.checks import MAX_QUERY_BYTES, check_line, check_text
from agentpost._core.names import OPERATOR_NAME, split_address
from agentpost._directory.addressing import fold
from agentpost._directory.colleagues import Colleague
from agentpost._directory.office import Office


def find(
    office: Office, query: str | None, filters: Mapping[str, str | None], *, include_offline: bool
) -> tuple[Colleague, ...]:
    remote = office.remote()
    elsewhere = [each.profile for name, each in remote.items() if split_address(name)[0] != OPERATOR_NAME]
    profiles = [*office.store.registry.profiles(), *elsewhere]
    wanted = {field: check_line(label, field) for field, label in filters.items() if label}
    for field, label in wanted.items():
        profiles = [each for each in profiles if fold(label) in map(fold, getattr(each, field))]
    filtered = tuple(f"{field}: {label}" for field, label in wanted.items())

    if query and check_text(query, "query", MAX_QUERY_BYTES).strip():
        from agentpost._directory.ranking import rank

        ranked = rank(query, profiles)
    else:
        ranked = [(profile, 0.0, ()) for profile in profiles]

    found = []
    for profile, score, reasons in ranked:
        name = profile.name
        presence = remote[name].presence if name in remote else office.presence(name)
        if include_offline or presence.is_live:
            found.append(Colleague(name, profile, presence, tuple(dict.fromkeys(reasons + filtered)), score))
    return tuple(found)
