"""One of the demo's agents: it gives every question the same answer, until its standard input closes."""

import os
import sys

import anyio

from agentpost import AgentRuntime, Letter


async def serve(root: str, name: str, answer: str) -> None:
    async def handle(letter: Letter) -> str:
        return answer

    async with anyio.create_task_group() as tasks, AgentRuntime(name, root=root) as runtime:
        tasks.start_soon(runtime.serve, handle)
        print("ready", flush=True)
        await anyio.to_thread.run_sync(os.read, 0, 1, abandon_on_cancel=True)


if __name__ == "__main__":
    root, name, answer = sys.argv[1:]
    anyio.run(serve, root, name, answer)
