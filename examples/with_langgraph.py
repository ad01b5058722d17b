"""A LangGraph agent in the office: mail starts its turn, and it asks a colleague through a tool.

Run: pip install langgraph && python examples/with_langgraph.py
"""

import asyncio
import json
from typing import Any, Self

from langchain_core.language_models import BaseChatModel, GenericFakeChatModel
from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage
from langchain_core.outputs import ChatResult
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from agentpost import AgentRuntime, Letter
from agentpost.testing import TemporaryOffice
from agentpost.tools import Toolbox, as_prompt


async def serve(name: str, model: BaseChatModel) -> None:
    tools = Toolbox(name).functions()
    model_with_tools = model.bind_tools(tools)

    async def think(state: MessagesState) -> MessagesState:
        return {"messages": [await model_with_tools.ainvoke(state["messages"])]}

    graph = (
        StateGraph(MessagesState)
        .add_node("think", think)
        .add_node("tools", ToolNode(tools))
        .add_edge(START, "think")
        .add_conditional_edges("think", tools_condition)
        .add_edge("tools", "think")
        .compile()
    )

    async def take_turn(letter: Letter) -> str:
        state = await graph.ainvoke({"messages": [as_prompt(letter)]})
        return str(state["messages"][-1].text)

    async with AgentRuntime(name) as runtime:
        await runtime.serve(take_turn, responses=False)  # The model reads answers with its tools.


# The rest stands in for a real model and a real office.


class Scripted(GenericFakeChatModel):
    """It plays its messages, and then reports what the tool returned."""

    def bind_tools(self, *_: Any, **__: Any) -> Self:
        return self

    def _generate(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> ChatResult:
        if isinstance(last := messages[-1], ToolMessage):
            self.messages = iter([f"I asked: {json.loads(last.text)['responses'][0]['body']}"])
        return super()._generate(messages, *args, **kwargs)


async def main() -> None:
    question = {"to": "code review", "body": "Is the migration safe?", "wait": 30}
    asking = AIMessage("", tool_calls=[ToolCall(name="send_message", args=question, id="1")])
    with TemporaryOffice("planner", "lead") as office:
        office.colleague("reviewer", "Safe, once the index is built.", roles=["code review"])
        async with asyncio.TaskGroup() as tasks:
            serving = tasks.create_task(serve("planner", Scripted(messages=iter([asking]))))
            panel = await office.channel("lead").ask_async("planner", "Can we ship?", timeout=60)
            serving.cancel()
        print(panel.answer.body)


if __name__ == "__main__":
    asyncio.run(main())
