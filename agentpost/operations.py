"""For programs that offer the library's calls to others, as the hub does: every operation's declaration."""

import inspect
from collections.abc import Callable
from typing import Any, get_type_hints

import agentpost
from agentpost._core.operations import Access, Operation, operation_of

__all__ = ["Access", "Operation", "operations_of", "signature_of"]


def operations_of(owner: type) -> dict[str, Operation]:
    """Return the operations of a class such as `Mailbox`, by the names of their methods."""
    public = {name: method for name, method in vars(owner).items() if not name.startswith("_")}
    return {name: declared for name, method in public.items() if (declared := operation_of(method))}


def signature_of(method: Callable[..., Any]) -> inspect.Signature:
    """Return a public method's signature without `self`, and with real types in place of quoted names."""
    public = {name: getattr(agentpost, name) for name in dir(agentpost)}
    types = get_type_hints(inspect.unwrap(method), localns=public)
    _, *parameters = inspect.signature(method).parameters.values()
    return inspect.Signature(
        [each.replace(annotation=types[each.name]) for each in parameters], return_annotation=types["return"]
    )
