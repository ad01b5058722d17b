"""What makes a method a tool: it returns JSON data, a failure included, and it says what it changes."""

import functools
import inspect
from collections.abc import Awaitable, Callable
from enum import StrEnum
from typing import Any, Generic, ParamSpec, TypeVar

import attrs

from agentpost._core.async_calls import in_thread
from agentpost._core.errors import AgentPostError, InvalidInput
from agentpost._tools.list_arguments import as_list

Result = dict[str, Any]
Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")


class Effect(StrEnum):
    """What a tool does to the office."""

    READS = "reads"
    CHANGES = "changes"
    """It adds something or moves it on, and nothing is lost."""
    OVERWRITES = "overwrites"


@attrs.frozen
class LastStep(Generic[Value]):
    """The end of a tool that waits or claims. Its async form can be cancelled without losing mail."""

    run: Callable[[], Value]
    run_async: Callable[[], Awaitable[Value]]
    show: Callable[[Value], Result]


Body = Callable[Arguments, Result | LastStep[Any]]


@attrs.frozen
class Tool:
    """One tool, apart from any agent: what a server needs in order to list it."""

    name: str
    description: str
    effect: Effect
    parameters: tuple[inspect.Parameter, ...]
    _body: Body[...]

    @property
    def usage(self) -> str:
        """A sentence that names its arguments, for a caller that got them wrong."""
        return f"{self.name} takes {', '.join(each.name for each in self.parameters) or 'no arguments'}."


TOOLS: dict[str, Tool] = {}


def tool(effect: Effect) -> Callable[[Body[Arguments]], Callable[Arguments, Result]]:
    def declare(body: Body[Arguments]) -> Callable[Arguments, Result]:
        def with_lists(*args: Any, **kwargs: Any) -> Result | LastStep[Any]:
            given = signature.bind(*args, **kwargs)
            for name, value in given.arguments.items():
                given.arguments[name] = as_list(value, name, signature.parameters[name].annotation)
            return body(*given.args, **given.kwargs)

        @functools.wraps(body)
        def method(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
            try:
                outcome = with_lists(*args, **kwargs)
                return outcome.show(outcome.run()) if isinstance(outcome, LastStep) else outcome
            except AgentPostError as error:
                return failure(error)

        # Frameworks read the signature, and must not learn of `LastStep`.
        signature = inspect.signature(body).replace(return_annotation=Result)
        vars(method)["__signature__"] = signature
        method.__annotations__ = {**body.__annotations__, "return": Result}
        description = " ".join((body.__doc__ or "").split())
        parameters = tuple(signature.parameters.values())[1:]
        TOOLS[body.__name__] = Tool(body.__name__, description, effect, parameters, with_lists)
        return method

    return declare


async def run_async(chosen: Tool, owner: object, arguments: dict[str, Any]) -> Result:
    try:
        _check_names(chosen, arguments)
        outcome = await in_thread(functools.partial(chosen._body, owner, **arguments))
        return outcome.show(await outcome.run_async()) if isinstance(outcome, LastStep) else outcome
    except AgentPostError as error:
        return failure(error)


def _check_names(chosen: Tool, arguments: dict[str, Any]) -> None:
    try:
        inspect.Signature(chosen.parameters).bind(**arguments)
    except TypeError as error:
        raise InvalidInput(f"{error!s:.200}. {chosen.usage}") from None


def failure(error: AgentPostError) -> dict[str, Any]:
    """Return an error as tools report it. Raised, it would end the run before the model saw the remedy."""
    return {"error": {"code": error.code, "message": str(error)}}
