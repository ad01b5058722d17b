"""The worker processes of the job rows. Each returns a job's text as its result, until it is ended."""

import anyio
from huey import SqliteHuey
from simplebroker import Queue, QueueWatcher

from agentpost import AgentRuntime

POLL_SECONDS = 0.001
"""huey polls, and by default far more slowly. This keeps its sleeps out of the comparison."""


def agentpost(folder):
    _serve(folder, lambda letter: letter.body)


def agentpost_async(folder):
    async def echo(letter):
        return letter.body

    _serve(folder, echo)


def _serve(folder, handler):
    async def serve():
        async with AgentRuntime("worker", root=folder) as runtime:
            await runtime.serve(handler)

    anyio.run(serve)


def huey_with_echo(folder):
    queue = SqliteHuey(filename=f"{folder}/huey.db", fsync=True)
    return queue, queue.task(name="echo")(lambda text: text)


def huey(folder):
    queue, _ = huey_with_echo(folder)
    queue.create_consumer(workers=1, periodic=False, initial_delay=POLL_SECONDS, backoff=1).run()


def broker_queue(folder, name):
    return Queue(name, db_path=f"{folder}/broker.db", persistent=True)


def simplebroker(folder):
    with broker_queue(folder, "results") as results:
        QueueWatcher(
            "jobs", lambda text, timestamp: results.write(text), db=f"{folder}/broker.db"
        ).run_forever()
