"""How a public call is declared, once.

Its signature gives the typed arguments and the result, and `operation` adds who may call it and whether it
changes anything. The async twin, the checks around it, and the hub's route and schema all come from that.
"""

import functools
from collections.abc import Callable, Coroutine, Mapping
from enum import StrEnum
from typing import Any, NamedTuple, ParamSpec, Protocol, TypeVar

from agentpost._core.async_calls import in_thread
from agentpost._core.checks import check_flag, suggestion
from agentpost._core.errors import InvalidInput
from agentpost._core.release import refuse_other_releases

refuse_other_releases()  # Every way into an office imports this module.

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Outcome = TypeVar("Outcome", covariant=True)


class Access(StrEnum):
    """Who may call an operation through a hub. Whoever can open the office's folder may call any."""

    MEMBER = "member"
    """Any agent or observer."""
    AGENT = "agent"
    """The agent that the call acts as."""
    OBSERVER = "observer"
    """Whoever may read everybody's mail."""
    LOCAL = "local"
    """Nobody: it needs the office's own machine."""


class Operation(NamedTuple):
    """One public call that touches the office."""

    body: Callable[..., Any]
    """The method as it is written, without the checks."""
    access: Access
    changes: bool
    route: str = ""
    """`NAME: METHOD PATH`. The path starts at `/agents/{name}` for an agent, and `/observe` for an observer.

    An argument that the path does not name goes in the query of a GET, and in the JSON body otherwise.
    The library's own client needs no such route.
    """
    waits: bool = False
    """Whether it may sleep until mail comes."""
    any_format: bool = False
    """Whether it also runs on an office whose format this version does not open."""
    on_client: Callable[[Any, Any, dict[str, Any]], Any] | None = None
    """For the few that a hub cannot simply run. It gets the back end, the object and the arguments."""

    @property
    def parameters(self) -> tuple[str, ...]:
        """The names of the method's parameters, without `self`."""
        code = self.body.__code__
        return code.co_varnames[1 : code.co_argcount + code.co_kwonlyargcount]

    def bind(self, arguments: tuple[Any, ...], keywords: Mapping[str, Any]) -> dict[str, Any]:
        """Return a call's arguments by name."""
        positional = self.parameters[: self.body.__code__.co_argcount - 1]
        given = dict(zip(positional, arguments, strict=False)) | dict(keywords)
        required = positional[: len(positional) - len(self.body.__defaults__ or ())]
        if len(given) < len(arguments) + len(keywords) or not given.keys() >= set(required):
            raise InvalidInput(f"{self.body.__qualname__} takes {', '.join(positional) or 'no arguments'}.")
        return given


class Backend(Protocol):
    """What runs operations. An object with operations keeps one as `_office`."""

    root: str
    """The office's folder, or its hub's URL."""

    def run(self, declared: Operation, arguments: tuple[Any, ...], keywords: Mapping[str, Any]) -> Any:
        """The first of `arguments` is the object that was called."""


class Pending(Protocol[Outcome]):
    """What the body of a waiting operation returns: a wait that has begun."""

    def result(self) -> Outcome: ...

    async def result_async(self) -> Outcome: ...

    def abandon(self) -> None: ...


def operation(
    access: Access,
    route: str = "",
    *,
    changes: bool = False,
    any_format: bool = False,
    on_client: Callable[[Any, Any, dict[str, Any]], Any] | None = None,
) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """Declare a method that does not wait."""
    return lambda body: _method(
        Operation(body, access, changes, route, any_format=any_format, on_client=on_client)
    )


def waiting_operation(
    access: Access, route: str = ""
) -> Callable[[Callable[Arguments, Pending[Result]]], Callable[Arguments, Result]]:
    """Declare a method that waits. Its body only begins the wait, so that one body serves both forms."""

    def declare(body: Callable[Arguments, Pending[Result]]) -> Callable[Arguments, Result]:
        begin = _method(Operation(body, access, True, route, waits=True))

        @functools.wraps(begin)
        def method(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
            pending: Pending[Result] = begin(*arguments, **keywords)
            return pending.result()

        # Callers get the outcome, so help and editors must not show them `Pending[...]`.
        outcome = body.__annotations__["return"].removeprefix("Pending[").removesuffix("]")
        method.__annotations__ = body.__annotations__ = {**body.__annotations__, "return": outcome}
        return method

    return declare


def operation_of(method: object) -> Operation | None:
    """Return a method's declaration, or None if it is no operation."""
    return getattr(method, "operation", None)


def async_twin(
    method: Callable[Arguments, Result], *, undo: Callable[[Any, Result], object] | None = None
) -> Callable[Arguments, Coroutine[Any, Any, Result]]:
    """Make an operation's async form. `undo` gets the object, and a result that a cancellation would lose."""
    declared = operation_of(method)
    begin = vars(method)["__wrapped__"] if declared and declared.waits else None

    @functools.wraps(method, updated=())
    async def twin(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        if begin:
            pending: Pending[Result] = await in_thread(
                lambda: begin(*arguments, **keywords), lambda begun: begun.abandon()
            )
            return await pending.result_async()
        give_back = undo and functools.partial(undo, arguments[0])
        return await in_thread(lambda: method(*arguments, **keywords), give_back)

    twin.__name__ += "_async"
    twin.__qualname__ += "_async"
    twin.__doc__ = f"`{method.__name__}`, without blocking the event loop."
    if begin or undo:
        twin.__doc__ += " If it is cancelled, the mail that it would have claimed stays unread."
    return twin


def _method(declared: Operation) -> Callable[..., Any]:
    known = frozenset(declared.parameters)
    checks_its_own_keywords = bool(declared.body.__annotations__.keys() - known - {"return"})
    flags = [name for name in known if declared.body.__annotations__.get(name) is bool]

    @functools.wraps(declared.body)
    def method(*arguments: Any, **keywords: Any) -> Any:
        if keywords and not (known.issuperset(keywords) or checks_its_own_keywords):
            unknown = min(keywords.keys() - known)
            raise InvalidInput(f"There is no option {unknown!r} here.{suggestion(unknown, known)}")
        for name in flags:  # Any text counts as true, so `delete_mail="no"` would delete.
            check_flag(keywords.get(name, False), f"option {name}")
        backend: Backend = arguments[0]._office
        return backend.run(declared, arguments, keywords)

    vars(method)["operation"] = declared
    return method
