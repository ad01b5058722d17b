"""An OpenAI Agents SDK agent in the office: mail starts its turn, and it asks a colleague through a tool.

Run: pip install openai-agents && python examples/with_openai_agents.py
"""

import ast
import asyncio

from agents import Agent, Model, Runner, function_tool, set_tracing_disabled
from agents.testing import ModelCall, ModelStep, ScriptedModel, assistant_message, function_call

from agentpost import AgentRuntime, Letter
from agentpost.testing import TemporaryOffice
from agentpost.tools import Toolbox, as_prompt


async def serve(name: str, model: Model | str) -> None:
    agent = Agent(name, model=model, tools=[function_tool(each) for each in Toolbox(name).functions()])

    async def take_turn(letter: Letter) -> str:
        return (await Runner.run(agent, as_prompt(letter))).final_output_as(str)

    async with AgentRuntime(name) as runtime:
        await runtime.serve(take_turn, responses=False)  # The model reads answers with its tools.


# The rest stands in for a real model and a real office.


def report(call: ModelCall) -> ModelStep:
    result = ast.literal_eval(call.input[-1]["output"])
    return ModelStep([assistant_message(f"I asked: {result['responses'][0]['body']}")])


async def main() -> None:
    set_tracing_disabled(True)  # Otherwise the SDK uploads each run.
    question = {"to": "code review", "body": "Is the migration safe?", "wait": 30}
    model = ScriptedModel([[function_call("send_message", question, call_id="1")], ModelStep.respond(report)])
    with TemporaryOffice("planner", "lead") as office:
        office.colleague("reviewer", "Safe, once the index is built.", roles=["code review"])
        async with asyncio.TaskGroup() as tasks:
            serving = tasks.create_task(serve("planner", model))
            panel = await office.channel("lead").ask_async("planner", "Can we ship?", timeout=60)
            serving.cancel()
        print(panel.answer.body)


if __name__ == "__main__":
    asyncio.run(main())
