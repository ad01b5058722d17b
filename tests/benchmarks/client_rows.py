"""The library and the commands through a hub on loopback"""

from contextlib import ExitStack, closing

from agentpost import AgentChannel, AgentRuntime, Directory
from agentpost_cli.hub.access.tokens import Role
from tests.benchmarks.harness import BODY, COMMAND, Row, medians, milliseconds
from tests.benchmarks.job_rows import JOBS, agentpost
from tests.benchmarks.responder import responding
from tests.cli.hub.rig import RunningHub


def rows(bench):
    with RunningHub(bench.new_folder()) as hub, ExitStack() as running:
        names = [hub.directory.register(name).name for name in ("ann", "bob", "worker")]
        access = {"root": hub.url, "token": hub.tokens.issue(Role.AGENT, names)[1]}
        far, near = AgentChannel("ann", **access), AgentChannel("ann", root=hub.root)
        running.enter_context(responding(hub.root, "bob"))
        remote, local, empty = medians(
            lambda: far.ask("bob", BODY), lambda: near.ask("bob", BODY), Directory(**access).groups, times=60
        )
        note = f"{milliseconds(remote)}; an empty call takes {milliseconds(empty)}"
        yield Row("Question to answer, beyond the local time", (remote - local) / empty, "calls", 6, note)

        variables = {"AGENTPOST_ROOT": hub.url, "AGENTPOST_HUB_TOKEN": access["token"]}
        command = (COMMAND, "message", "ann", BODY, "--from", "ann")
        yield bench.in_p("message, as a command", lambda: bench.run(*command, **variables), 10, times=9)

        def plan():
            with far.ask_many("worker", [BODY] * JOBS, timeout=300) as batch:
                assert all(panel.answer.body == BODY for _, panel in batch)

        with closing(AgentRuntime("worker", **access).serve_in_background(lambda job: job.body, 32)):
            remote, local = medians(plan, running.enter_context(agentpost(bench)), times=1)
        note = f"{JOBS / remote:.0f} a second, 32 at once"
        yield Row("1,000 jobs, against the local time", remote / local, "x", 2, note)
