"""The examples of workers run against the real packages."""

import socket
import subprocess
import sys
from pathlib import Path

import httpx

from agentpost import AgentChannel
from agentpost.testing import TemporaryOffice

EXAMPLES = Path(__file__).parents[3] / "examples"


def printed_by(name):
    done = subprocess.run([sys.executable, EXAMPLES / name], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_a_pool_researches_a_batch():
    assert printed_by("research_pipeline.py") == [
        "Summary(topic='fsync', words=7)",
        "Summary(topic='rename', words=3)",
        "Summary(topic='flock', words=4)",
    ]


def test_a_graph_pauses_until_the_answer():
    assert printed_by("langgraph_pause.py") == ["Waiting for the reviewer.", "1.4: Ship it."]


def test_uvicorns_workers_share_a_mailbox():
    with TemporaryOffice("shop", "buyer") as office, socket.create_server(("127.0.0.1", 0)) as listener:
        office.colleague("translator", lambda letter: letter.body.upper())
        options = ["--app-dir", EXAMPLES, "--workers", "2", "--fd", str(listener.fileno())]
        command = [sys.executable, "-m", "uvicorn", "fastapi_app:app", *options]
        with subprocess.Popen(command, pass_fds=[listener.fileno()]) as server:
            try:
                url = f"http://127.0.0.1:{listener.getsockname()[1]}/shout?text=hello"
                assert httpx.get(url, timeout=60, trust_env=False).json() == "HELLO"
                with AgentChannel("buyer").ask_many(
                    "shop", [{"items": n} for n in range(8)], timeout=60
                ) as batch:
                    assert [each.answer.data["cents"] for each in batch.results()] == [*range(0, 2000, 250)]
            finally:
                server.terminate()
