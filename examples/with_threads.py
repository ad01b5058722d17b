"""No event loop and no framework: a pool of threads answers mail, and asks a colleague on the way.

Run: python examples/with_threads.py
"""

from agentpost import AgentChannel, AgentRuntime, Letter
from agentpost.testing import TemporaryOffice


def plan(letter: Letter) -> str:
    review = AgentChannel("planner").ask("code review", f"Any objection? {letter.body}", timeout=30)
    return f"I asked: {review.answer.body}"


def main() -> None:
    with TemporaryOffice("planner", "lead") as office:
        office.colleague("reviewer", "Safe, once the index is built.", roles=["code review"])
        with AgentRuntime("planner").serve_in_background(plan, concurrency=4, responses=False):
            print(AgentChannel("lead").ask("planner", "Can we ship?", timeout=60).answer.body)


if __name__ == "__main__":
    main()
