"""Equality and `repr` for the values that a send or a session's start loads. Others use plain attrs.

attrs would compile these methods anew for each class. Its `repr` alone adds 2.8% to the instructions that
`agentpost message` runs, and that command has no time to spare.
"""

from typing import Any, ClassVar

import attrs


class Value:
    """Declare a subclass with `attrs.frozen(eq=False, repr=False, slots=False)`."""

    __attrs_attrs__: ClassVar[Any]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Value) or type(other) is not type(self):
            return NotImplemented
        return attrs.astuple(self, recurse=False) == attrs.astuple(other, recurse=False)

    def __hash__(self) -> int:
        return hash(attrs.astuple(self, recurse=False, filter=lambda field, _: field.hash is not False))

    def __repr__(self) -> str:
        fields = (f"{name}={value!r}" for name, value in attrs.asdict(self, recurse=False).items())
        return f"{type(self).__name__}({', '.join(fields)})"
