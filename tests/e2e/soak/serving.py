"""Serve bob's unread mail on a disk that may fail."""

import logging

import anyio

from agentpost import AgentRuntime, StorageFailed


def serve_what_is_unread(root, handler, *, shared=False, retries=0):
    """The runtime closes as the last letter is taken, or when it stalls, since this disk is never mended."""
    stalls, log = [], logging.getLogger("agentpost")
    runtime = AgentRuntime("bob", root=root, shared=shared)

    def handle(letter):
        if not any(root.glob("agents/bob/unread/*")):
            runtime.close()
        return handler(letter)

    def close_if_stalled(record):
        if "is stalled in" in record.getMessage():
            stalls.append(record.getMessage())
            runtime.close()

    async def serve():
        async with runtime:
            if runtime.mailbox.count():
                with anyio.fail_after(60):
                    await runtime.serve(handle, retries=retries)

    log.addFilter(close_if_stalled)
    try:
        anyio.run(serve)
    finally:
        log.removeFilter(close_if_stalled)
    if stalls:
        raise StorageFailed(stalls[0])
