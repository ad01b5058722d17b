"""The servers, and some commands, need packages that a plain install leaves out."""

from importlib.util import find_spec

from agentpost import InvalidInput

_MODULES = {
    "mcp": ("mcp",),
    "hub": ("mcp", "litestar", "uvicorn", "jinja2", "argon2", "pyotp"),
    "relay": ("nats",),
    "alerts": ("apprise",),
    "top": ("textual",),
}


def has_extra(name: str) -> bool:
    return all(map(find_spec, _MODULES[name]))


def require_extra(name: str) -> None:
    if not has_extra(name):
        raise InvalidInput(f"This needs the extra agentpost[{name}]. {how_to_add(name)}")


def how_to_add(name: str) -> str:
    """Give the command that adds an extra to this installation, and keeps the extras that it has."""
    from agentpost_cli.installer import installer

    extras = [each for each in _MODULES if each == name or has_extra(each)]
    return f"Run `{installer().install_command(extras)}`."
