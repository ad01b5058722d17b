"""Under Trio, with a loop of one's own: take each notice, claim, work inside a turn, and reply.

Run: pip install trio && python examples/with_trio.py
"""

import trio

from agentpost import AgentRuntime, AlreadyClaimed, NotFound
from agentpost.testing import TemporaryOffice


async def plan(name: str) -> None:
    async with AgentRuntime(name) as runtime:
        async for envelope in runtime:
            try:
                letter = await runtime.mailbox.claim_async(envelope.message_id)
            except (AlreadyClaimed, NotFound):  # Another reader took it, or its sender took it back.
                continue
            if not letter.expects_reply_from(name):
                continue
            with runtime.turn():
                question = f"Any objection? {letter.body}"
                review = await runtime.channel.ask_async("code review", question, timeout=30)
                result = f"I asked: {review.answer.body}"
                await runtime.channel.reply_async(letter.message_id, result, automatic=True)


async def main() -> None:
    with TemporaryOffice("planner", "lead") as office:
        office.colleague("reviewer", "Safe, once the index is built.", roles=["code review"])
        async with trio.open_nursery() as nursery:
            nursery.start_soon(plan, "planner")
            panel = await office.channel("lead").ask_async("planner", "Can we ship?", timeout=60)
            nursery.cancel_scope.cancel()
        print(panel.answer.body)


if __name__ == "__main__":
    trio.run(main)
