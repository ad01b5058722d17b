"""The notebook, and what people do to notebooks, in a real kernel."""

from pathlib import Path

import nbformat
import pytest
from jupyter_client.manager import start_new_kernel
from nbclient import NotebookClient

from agentpost import AgentChannel, Mailbox

NOTEBOOK = Path(__file__).parents[3] / "examples/review_council.ipynb"

# The start of a cell: it makes the file `waiting` once the rest has come to sleep on a doorbell.
SAY_WHEN_WAITING = """
import sys, threading

def say_when_waiting(frame, event, called):
    if event == "call" and frame.f_code.co_name.startswith(("sleep_on", "sleep_until_set")):
        sys.setprofile(None)
        threading.Timer(0.3, open, ["waiting", "w"]).start()

sys.setprofile(say_when_waiting)
"""


class Kernel:
    def __init__(self):
        self.manager, self.client = start_new_kernel()

    def run(self, code):
        """Return what the cell printed, warnings included."""
        messages = []
        reply = self.client.execute_interactive(code, timeout=60, output_hook=messages.append)
        assert reply["content"]["status"] == "ok", reply["content"]
        return "".join(each["content"]["text"] for each in messages if each["msg_type"] == "stream")


@pytest.fixture
def kernel(directory):
    kernel = Kernel()
    kernel.run("from agentpost import *")
    yield kernel
    kernel.client.stop_channels()
    kernel.manager.shutdown_kernel(now=True)


def test_the_review_council_runs_and_displays_its_values():
    notebook = NotebookClient(nbformat.read(NOTEBOOK, as_version=4), timeout=60).execute()
    outputs = {cell.id: cell.outputs for cell in notebook.cells if cell.cell_type == "code"}
    assert not [each for cell in outputs.values() for each in cell if each.output_type == "stream"]
    expected = {
        "reviewer": "Reviews schemas and migrations.",
        "ask": "Complete: 3 answered",
        "reply": "mentioned at its next turn",
        "thread": "<strong>Not yet.</strong>",
        "mailbox": "One more thing",
    }
    for cell, text in expected.items():
        assert text in outputs[cell][0].data["text/html"]


@pytest.mark.parametrize(
    "cell",
    [
        "runtime = AgentRuntime('bob').serve_in_background(lambda letter: '{answer}')",
        "import asyncio\nruntime = await AgentRuntime('bob').__aenter__()\n"
        "task = asyncio.create_task(runtime.serve(lambda letter: '{answer}'))",
    ],
    ids=["thread", "task"],
)
def test_a_cell_that_is_run_again_takes_over(kernel, cell):
    for answer in ("first", "second", "third"):
        assert kernel.run(cell.format(answer=answer) + "\nprint(runtime.is_standby)") == "False\n"
        assert AgentChannel("alice").ask("bob", "Which?", timeout=30).answer.body == answer


def test_a_cell_that_is_run_again_lets_the_last_handler_finish(kernel):
    cell = (
        "import asyncio\nruntime = await AgentRuntime('bob').__aenter__()\n"
        "async def linger(letter):\n"
        "    runtime.channel.reply(letter.message_id, 'Soon.')\n"
        "    await asyncio.sleep(0.5)\n"
        "task = asyncio.create_task(runtime.serve(linger))\nprint(runtime.is_standby)"
    )
    for _ in range(2):
        assert kernel.run(cell) == "False\n"
        assert AgentChannel("alice").ask("bob", "When?", timeout=30).answer.body == "Soon."


def test_a_standby_within_one_cell_is_not_silent(kernel):
    assert "stands by" in kernel.run("pair = AgentRuntime('bob').start(), AgentRuntime('bob').start()")


@pytest.mark.parametrize("wait", ["alice.wait(asked)", "await alice.wait_async(asked)", "runtime.get()"])
def test_an_interrupted_wait_leaves_things_usable(kernel, wait, eventually):
    asked = AgentChannel("alice").question("bob", "Well?").message_id
    kernel.run(f"asked = {asked!r}; runtime = AgentRuntime('alice').start(); alice = runtime.channel")
    kernel.client.execute(SAY_WHEN_WAITING + wait, stop_on_error=False)
    eventually(Path("waiting").exists)
    kernel.manager.interrupt_kernel()
    assert kernel.client.get_shell_msg(timeout=30)["content"]["ename"] in (
        "KeyboardInterrupt",
        "CancelledError",
    )

    AgentChannel("bob").reply(asked, "Yes.")
    assert kernel.run("print(runtime.get(30)[0].kind, alice.wait(asked, 30).answer.body)") == "answer Yes.\n"
    assert Mailbox("alice").count() == 0
