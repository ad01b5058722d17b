"""Many waits at once in one process, timed by the processor"""

import asyncio
import json
import os
import resource
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path

from agentpost import AgentChannel, Mailbox
from tests.benchmarks.harness import BODY, Row, milliseconds
from tests.benchmarks.hub_rows import Line, token_for
from tests.cli.hub.rig import RunningHub


def rows(bench):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    try:
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
        yield growth("2,000 gathered asks against 200, in 256 descriptors", locally, bench)
        resource.setrlimit(resource.RLIMIT_NOFILE, (limits[1], limits[1]))  # Each request has a socket.
        yield growth("The same in the hub", in_the_hub, bench)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def growth(label, work, bench):
    _, few, many = (work(bench, count) for count in (20, 200, 2000))  # The first warms up.
    return Row(label, many / few, "x", 12, milliseconds(many))


def answer_once_all_have_asked(root, count):
    while Mailbox("bob", root=root).count("unread") < count:
        time.sleep(0.1)
    bob = AgentChannel("bob", root=root)
    for question in Mailbox("bob", root=root).list():
        bob.reply(question.message_id, BODY)


def locally(bench, count):
    root = bench.office("ann", "bob")

    async def gather():
        asks = [AgentChannel("ann", root=root).ask_async("bob", BODY, timeout=300) for _ in range(count)]
        assert all(panel.complete for panel in await asyncio.gather(*asks))

    name = answer_once_all_have_asked.__name__
    program = f"from {__name__} import {name}; {name}({str(root)!r}, {count})"
    with subprocess.Popen([sys.executable, "-c", program]):
        started = time.process_time()
        asyncio.run(gather())
        return time.process_time() - started


def in_the_hub(bench, count):
    with RunningHub(bench.new_folder()) as hub, ExitStack() as closing_later:
        hub.directory.register("bob")
        token = token_for(hub, "ann")
        lines = [closing_later.enter_context(closing(Line(hub, token))) for _ in range(count)]
        started = processor_seconds(hub.process.pid)
        for line in lines:
            line.send("/agents/ann/ask", {"address": "bob", "body": BODY, "timeout": "50s"})
        answer_once_all_have_asked(hub.root, count)
        assert all(json.load(line.response())["complete"] for line in lines)
        return processor_seconds(hub.process.pid) - started


def processor_seconds(process_id):
    user, system = Path(f"/proc/{process_id}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
