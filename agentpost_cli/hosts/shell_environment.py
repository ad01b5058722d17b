"""The variables by which a host's shell commands know their session, and are not taken for another's."""

from . import BRIDGED_SESSION, SESSION_VARIABLES


def variables_of_others(host: str) -> tuple[str, ...]:
    """What another host leaves behind when its shell starts this one."""
    others = (name for other, names in SESSION_VARIABLES.items() if other != host for name in names)
    return (*others, BRIDGED_SESSION)


def shell_variables(host: str, session_id: str) -> dict[str, str]:
    return dict.fromkeys(variables_of_others(host), "") | {BRIDGED_SESSION: f"{host}:{session_id}"}
