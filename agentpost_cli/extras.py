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
        raise InvalidInput(
            f"This needs the extra agentpost[{name}]. In AgentPost's clone, run `pip install '.[{name}]'`."
        )
