"""A LangGraph run asks another agent, pauses at a checkpoint, and goes on when the answer arrives.

Nothing waits meanwhile. With a checkpointer that is on disk, the process may even restart.

Run: pip install langgraph && python examples/langgraph_pause.py
"""

from queue import Queue
from typing import TypedDict

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

from agentpost import AgentChannel, AgentRuntime, Letter, Mailbox
from agentpost.testing import TemporaryOffice


class Release(TypedDict, total=False):
    version: str
    verdict: str


def get_review(state: Release, config: RunnableConfig) -> Release:
    run = config["configurable"]["thread_id"]
    # LangGraph runs a node again from its start when it resumes. The key keeps that from asking twice.
    AgentChannel("releaser").question(
        "reviewer", f"Can {state['version']} ship?", key=f"review of {run}", metadata={"run": run}
    )
    return {"verdict": interrupt("Waiting for the reviewer.")}


graph = StateGraph(Release).add_node(get_review).add_edge(START, "get_review").compile(InMemorySaver())
outcomes: Queue[str] = Queue()


def resume(answer: Letter) -> None:
    if answer.in_reply_to:
        run = Mailbox("releaser").read(answer.in_reply_to).metadata["run"]
        state = graph.invoke(Command(resume=answer.body), {"configurable": {"thread_id": run}})
        outcomes.put(f"{state['version']}: {state['verdict']}")


def main() -> None:
    with TemporaryOffice("releaser") as office:
        office.colleague("reviewer", "Ship it.")
        paused = graph.invoke({"version": "1.4"}, {"configurable": {"thread_id": "release-1.4"}})
        print(paused["__interrupt__"][0].value)
        with AgentRuntime("releaser").serve_in_background(resume):
            print(outcomes.get(timeout=60))


if __name__ == "__main__":
    main()
