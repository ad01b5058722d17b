"""`agentpost demo`: real processes and real files in a temporary office, with no model."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from agentpost import AgentChannel, Caller, Directory, Panel, StorageFailed
from agentpost.system import apart_from_terminal
from agentpost_cli.frame import Call, command
from agentpost_cli.output import Row, print_json

_CAST = {
    "storage": ("Owns the database schema and its migrations.", "Safe, if the index is built concurrently."),
    "security": ("Reviews authentication and secrets.", "No concerns: the column holds no personal data."),
    "docs": ("Keeps the manual and the release notes.", "Fine by me. I will add a release note."),
}
_QUERY = "database migration"
_QUESTION = "May I add an index on `orders.customer_id` today?"
_ROUND_TRIPS = 50


@command(examples="agentpost demo")
def demo(call: Call) -> None:
    """It needs no model, and leaves your own office alone."""
    with tempfile.TemporaryDirectory(prefix="agentpost-demo-") as root, ExitStack() as agents:
        directory = Directory(root)
        directory.register("lead")
        for name, (summary, _) in _CAST.items():
            directory.register(name, summary=summary)
        directory.set_group("reviewers", list(_CAST))
        processes = {name: agents.enter_context(_running(name, root)) for name in _CAST}
        for name, process in processes.items():
            if not (process.stdout and process.stdout.readline()):
                said = process.communicate()[1].decode(errors="replace")
                raise StorageFailed(f"The demo agent {name} did not start:\n{said}")
        started = [
            (name, directory.presence(name).state, f"process {each.pid}") for name, each in processes.items()
        ]
        _step(call, "1. Three agents start, each in its own process", started)

        expert = directory.find(_QUERY)[0]
        _step(call, f'2. Who knows about "{_QUERY}"?', [(expert.name, *expert.reasons)])

        lead = AgentChannel("lead", root=root, caller=Caller(authenticated=True))
        panel = lead.ask("@reviewers", _QUESTION, subject="New index", timeout=30)
        answers = [(name, letter.body) for name, letter in panel.answers.items()]
        _step(call, f"3. The lead asks @reviewers: {_QUESTION}", [*answers, ("panel", _verdict(panel))])

        on_disk = panel.answer.path.read_text(encoding="utf-8")
        place = panel.answer.path.relative_to(root)
        _step(
            call, f"4. An answer as it lies on disk, in {place}", [(line,) for line in on_disk.splitlines()]
        )

        milliseconds = statistics.median(_round_trip(lead, expert.name) for _ in range(_ROUND_TRIPS))
        measured = f"{milliseconds:.1f} ms (median of {_ROUND_TRIPS}, every letter synced to disk)"
        _step(call, "5. Round trip: question to answer, between two processes", [(measured,)])
    if call.as_json:
        print_json({"found": expert, "panel": panel, "letter": on_disk, "round_trip_ms": milliseconds})


@contextmanager
def _running(name: str, root: str) -> Iterator[subprocess.Popen[bytes]]:
    arguments = [sys.executable, "-P", "-m", "agentpost_cli.commands.demo_agent", root, name, _CAST[name][1]]
    environment = {key: value for key, value in os.environ.items() if not key.startswith("AGENTPOST_")}
    # Leaving the block closes the agent's standard input, which is its signal to stop.
    pipe = subprocess.PIPE
    with subprocess.Popen(
        arguments, stdin=pipe, stdout=pipe, stderr=pipe, env=environment, **apart_from_terminal()
    ) as process:
        try:
            yield process
        except BaseException:  # One that is still starting would outlive its office.
            process.kill()
            process.wait()
            raise


def _round_trip(lead: AgentChannel, name: str) -> float:
    started = time.perf_counter()
    lead.ask(name, "Still there?", timeout=30).answer  # noqa: B018 (it raises if there is none)
    return (time.perf_counter() - started) * 1000


def _verdict(panel: Panel) -> str:
    return (
        f"{'complete' if panel.complete else 'incomplete'}: {len(panel.answers)} of {panel.quorum} answered"
    )


def _step(call: Call, title: str, rows: Sequence[Row]) -> None:
    if call.on_terminal:
        from agentpost_cli.terminal import console

        console().print(title, style="bold cyan")
    elif not call.as_json:
        print(title)
    if not call.as_json:
        call.show(None, rows)
        print(flush=True)
