"""A Pydantic AI agent in the office: mail starts its turn, and it asks a colleague through a tool.

Run: pip install pydantic-ai-slim && python examples/with_pydantic_ai.py
"""

import asyncio

from pydantic_ai import Agent, ModelMessage, ModelResponse, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models import Model
from pydantic_ai.models.function import AgentInfo, FunctionModel

from agentpost import AgentRuntime, Letter
from agentpost.testing import TemporaryOffice
from agentpost.tools import Toolbox, as_prompt


async def serve(name: str, model: Model | str) -> None:
    agent = Agent(model, tools=Toolbox(name).functions())

    async def take_turn(letter: Letter) -> str:
        return (await agent.run(as_prompt(letter))).output

    async with AgentRuntime(name) as runtime:
        await runtime.serve(take_turn, responses=False)  # The model reads answers with its tools.


# The rest stands in for a real model and a real office.


def scripted(messages: list[ModelMessage], _: AgentInfo) -> ModelResponse:
    last = messages[-1].parts[-1]
    if isinstance(last, ToolReturnPart):
        return ModelResponse([TextPart(f"I asked: {last.model_response_object()['responses'][0]['body']}")])
    question = {"to": "code review", "body": "Is the migration safe?", "wait": 30}
    return ModelResponse([ToolCallPart("send_message", question)])


async def main() -> None:
    with TemporaryOffice("planner", "lead") as office:
        office.colleague("reviewer", "Safe, once the index is built.", roles=["code review"])
        async with asyncio.TaskGroup() as tasks:
            serving = tasks.create_task(serve("planner", FunctionModel(scripted)))
            panel = await office.channel("lead").ask_async("planner", "Can we ship?", timeout=60)
            serving.cancel()
        print(panel.answer.body)


if __name__ == "__main__":
    asyncio.run(main())
