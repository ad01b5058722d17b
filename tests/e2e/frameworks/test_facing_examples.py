"""The README's agent and the examples' agents share an office without answering each other's replies."""

import asyncio
import itertools
import runpy
from pathlib import Path

from agents.testing import ScriptedModel, assistant_message
from pydantic_ai import ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel

from agentpost import AgentRuntime
from agentpost.testing import TemporaryOffice

EXAMPLES = Path(__file__).parents[3] / "examples"
# The example for threads calls its agent "planner".
NAMES = ("readme", "pydantic", "langgraph", "openai", "planner", "loop-a", "loop-b")


def example(name):
    return runpy.run_path(str(EXAMPLES / f"with_{name}.py"))


async def greet_each_other(office):
    langgraph, own_loop = example("langgraph"), example("trio")["plan"]
    pydantic_model = FunctionModel(lambda *_: ModelResponse([TextPart("Noted.")]))
    agents = [
        example("pydantic_ai")["serve"]("pydantic", pydantic_model),
        langgraph["serve"]("langgraph", langgraph["Scripted"](messages=itertools.repeat("Noted."))),
        example("openai_agents")["serve"]("openai", ScriptedModel([[assistant_message("Noted.")]] * 50)),
        own_loop("loop-a"),
        own_loop("loop-b"),
    ]
    async with asyncio.TaskGroup() as tasks:
        running = [tasks.create_task(agent) for agent in agents]
        for sender, recipient in itertools.permutations(NAMES, 2):
            office.channel(sender).message(recipient, "FYI")
        for _ in range(4):  # Mail is taken in order, so each round lets any chatter go one step further.
            assert (await office.channel("lead").ask_async(NAMES, "Done?", timeout=60)).complete
        for task in running:
            task.cancel()


def test_each_plain_letter_gets_one_reply_and_no_more():
    with TemporaryOffice("lead", *NAMES) as office:
        office.colleague("reviewer", "Safe.", roles=["code review"])
        with (
            AgentRuntime("readme").serve_in_background(lambda letter: f"Looks fine: {letter.subject}"),
            AgentRuntime("planner").serve_in_background(example("threads")["plan"], responses=False),
        ):
            asyncio.run(greet_each_other(office))
        sent = [each for name in NAMES for each in office.mailbox(name).list("sent")]
        for name in ("pydantic", "langgraph", "openai"):  # A letter is claimed before a model sees it.
            assert not [each for each in office.mailbox(name).list("read") if each.auto_submitted]
    replies = [
        (each.sender, *each.to, each.kind) for each in sent if each.in_reply_to and each.to != ("lead",)
    ]
    assert sorted(replies) == sorted((*pair, "letter") for pair in itertools.permutations(NAMES, 2))
