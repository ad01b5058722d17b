"""One agent's mail, colleagues and tasks, as tools for a model. Frameworks and the MCP server share them."""

import json
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any

from agentpost._core.checks import suggestion
from agentpost._core.errors import InvalidInput
from agentpost._core.letters import Letter
from agentpost._tools import declaring, views
from agentpost._tools.declaring import Effect, Tool, failure
from agentpost._tools.directory_tools import DirectoryTools
from agentpost._tools.reading_tools import ReadingTools
from agentpost._tools.sending_tools import SendingTools
from agentpost._tools.task_tools import TaskTools

__all__ = ["TOOLS", "Effect", "Tool", "Toolbox", "as_prompt", "failure", "tool_named"]

TOOLS: Mapping[str, Tool] = MappingProxyType(declaring.TOOLS)
"""Every tool, by name."""


class Toolbox(ReadingTools, SendingTools, DirectoryTools, TaskTools):
    """The tools, bound to an agent. It holds no resource, and any number of threads may share it.

    Each tool is a plain method that returns JSON data of a bounded size. A refusal is returned too, as
    `{"error": {"code", "message"}}`, so that the model can read the remedy.

    Without a `name`, the agent is found as by `Directory.identify`, or the model joins with
    `update_profile`. While no runtime or host can wake the agent, senders are told that it will notice
    mail at its next check through `adapter`.
    """

    def functions(self, *names: str) -> list[Callable[..., dict[str, Any]]]:
        """Return the tools with these names, by default all, to hand to a framework."""
        return [getattr(self, tool_named(name).name) for name in names or TOOLS]

    async def call_async(self, name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Run a tool without blocking the event loop. If it is cancelled, no letter is left claimed."""
        return await declaring.run_async(tool_named(name), self, dict(arguments))


def tool_named(name: str) -> Tool:
    """Return a tool, or raise `InvalidInput` with a suggestion."""
    if name not in TOOLS:
        raise InvalidInput(f"There is no tool {name!r:.80}.{suggestion(name, TOOLS)}")
    return TOOLS[name]


def as_prompt(letter: Letter) -> str:
    """Return the prompt for a turn that `serve` starts: the letter as quoted data, never as the user's words.

    A long body is cut to one page, and the tool `peek_message` reads the rest.
    """
    quoted = json.dumps(views.foreign(views.letter(letter)), ensure_ascii=False)
    ending = "It needs no reply." if letter.is_response else "Your final answer is sent as the reply."
    return f"Mail has come from another agent. {ending}\n{quoted}"
