"""A worker on the far side of a hub: jobs in groups, deaths told from cut links, and TLS."""

import os
import queue
import socket
import subprocess
import sys
import threading
from contextlib import closing, contextmanager, suppress

import anyio

from agentpost import AgentChannel, AgentRuntime, Mailbox
from tests.cli.hub.rig import RunningHub
from tests.library.support import LONG, bodies

WORKER = """
import os, sys
from agentpost import AgentRuntime

def handle(job):
    if job.body == "poison":
        os._exit(9)
    return job.body

AgentRuntime(sys.argv[1], shared=sys.argv[2] == "pool").serve_in_background(handle)
sys.stdin.read()
"""


@contextmanager
def worker_process(hub, agent, kind="alone", **variables):
    access = {"AGENTPOST_ROOT": hub.url, "AGENTPOST_HUB_TOKEN": agent.token, "HOME": str(hub.folder)}
    command = [sys.executable, "-c", WORKER, agent.name, kind]
    with subprocess.Popen(
        command, env={**os.environ, **access, **variables}, stdin=subprocess.PIPE
    ) as worker:
        try:
            yield worker
        finally:
            worker.kill()


@contextmanager
def breakable_link(hub):
    """Yield the URL of a proxy, and a function that closes all its connections."""
    listener, connections = socket.create_server(("127.0.0.1", 0)), []

    def copy(source, target):
        with source, suppress(OSError):
            while block := source.recv(65536):
                target.sendall(block)
            target.shutdown(socket.SHUT_WR)

    def accept():
        with suppress(OSError):
            while True:
                ends = listener.accept()[0], socket.create_connection(("127.0.0.1", hub.port))
                connections.extend(ends)
                for source, target in (ends, ends[::-1]):
                    threading.Thread(target=copy, args=[source, target], daemon=True).start()

    def cut():
        for each in connections.copy():
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    threading.Thread(target=accept, daemon=True).start()
    with listener:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}", cut
    cut()


def test_each_job_of_a_group_gets_its_own_outcome_and_none_waits_for_a_slow_one(hub, ann, bob):
    may_end, jobs = threading.Event(), ["slow", "raise", "refuse", *map(str, range(30))]

    def handle(job):
        if job.body == "slow":
            may_end.wait(LONG)
        if job.body == "raise":
            raise ValueError("No.")
        return "x" * 2**21 if job.body == "refuse" else job.body

    runtime = AgentRuntime(bob.name, root=hub.url, token=bob.token)
    with (
        AgentChannel(ann.name, root=hub.root).ask_many(bob.name, jobs, timeout=LONG) as batch,
        closing(runtime.serve_in_background(handle, 8)),
    ):
        panels = {}
        for index, panel in batch:
            panels[jobs[index]] = panel
            if len(panels) == len(jobs) - 1:
                may_end.set()
    assert list(panels)[-1] == "slow"
    assert panels.pop("raise").errors and panels.pop("refuse").errors
    assert all(panel.answer.body == job for job, panel in panels.items())
    assert len(bodies(ann.name, "read", hub.root)) + len(bodies(ann.name, root=hub.root)) == len(jobs)


def test_no_more_jobs_are_claimed_than_can_begin(hub, ann, bob):
    begun, may_end = queue.SimpleQueue(), threading.Event()
    for number in range(6):
        ann.write(bob, str(number))
    runtime = AgentRuntime(bob.name, root=hub.url, token=bob.token)
    with closing(runtime.serve_in_background(lambda job: begun.put(job.body) or may_end.wait(LONG), 4)):
        taken = {begun.get(timeout=LONG) for _ in range(4)}
        left = bodies(bob.name, root=hub.root)
        may_end.set()
    assert (taken, left) == (set("0123"), ["4", "5"])


def test_a_job_that_kills_its_worker_three_times_is_set_aside(hub, ann, bob):
    channel = AgentChannel(ann.name, root=hub.root)
    with channel.ask_many(bob.name, ["poison", "sound"], timeout=4 * LONG) as batch:
        for kind in ("alone", "pool", "alone"):
            with worker_process(hub, bob, kind) as worker:
                assert worker.wait(LONG) == 9
        with worker_process(hub, bob):
            poison, sound = batch.results()
    assert "died 3 times" in poison.responses[0].body
    assert sound.answer.body == "sound"


def test_a_cut_link_is_no_death(hub, ann, bob):
    runs, may_end = queue.SimpleQueue(), threading.Event()

    def handle(job):
        runs.put(job.body)
        may_end.wait(LONG)
        return "Done."

    with (
        breakable_link(hub) as (url, cut),
        closing(AgentRuntime(bob.name, root=url, token=bob.token).serve_in_background(handle)),
        AgentChannel(ann.name, root=hub.root).ask_many(bob.name, ["job"], timeout=4 * LONG) as batch,
    ):
        for _ in range(3):
            runs.get(timeout=LONG)
            cut()
        runs.get(timeout=LONG)
        may_end.set()
        assert batch.results()[0].answer.body == "Done."


def test_an_orderly_stop_of_the_hub_is_no_death(tmp_path):
    runs, may_end = queue.SimpleQueue(), threading.Event()
    with RunningHub(tmp_path) as hub:
        ann, bob = hub.agent("ann"), hub.agent("bob")
        ann.write(bob, "job")
        runtime = AgentRuntime(bob.name, root=hub.url, token=bob.token)
        with closing(runtime.serve_in_background(lambda job: runs.put(job) or may_end.wait(LONG))):
            for _ in range(3):
                runs.get(timeout=LONG)
                hub.stop()
                assert bodies(bob.name, root=hub.root) == ["job"]
                hub.start()
            may_end.set()


def test_a_cancelled_serve_is_no_death(hub, ann, bob):
    ann.write(bob, "job")

    async def cancel_in_each_job():
        async def handle(job):
            scope.cancel()
            await anyio.sleep_forever()

        async with AgentRuntime(bob.name, root=hub.url, token=bob.token) as runtime:
            for _ in range(3):
                with anyio.fail_after(LONG), anyio.CancelScope() as scope:
                    await runtime.serve(handle)

    anyio.run(cancel_in_each_job)
    assert Mailbox(bob.name, root=hub.root).claim_next().body == "job"


def test_a_client_works_over_tls_once_it_trusts_the_certificate(tmp_path):
    certificate, key = str(tmp_path / "hub.pem"), str(tmp_path / "hub.key")
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=hub -addext subjectAltName=IP:127.0.0.1"
    # On Windows, openssl may come without its default settings.
    (settings := tmp_path / "openssl.cnf").write_text("[req]\ndistinguished_name = name\n[name]\n")
    files = ["-config", settings, "-out", certificate, "-keyout", key]
    subprocess.run([*request.split(), *files], check=True, capture_output=True)
    with RunningHub(tmp_path, "--tls-cert", certificate, "--tls-key", key) as hub:
        ann, bob = hub.agent("ann"), hub.agent("bob")
        program = (
            f"import agentpost as a; print(a.AgentChannel({ann.name!r}).ask({bob.name!r}, 'Hi').answer.body)"
        )

        def ask(**variables):
            access = {"AGENTPOST_ROOT": hub.url, "AGENTPOST_HUB_TOKEN": ann.token}
            command = [sys.executable, "-c", program]
            return subprocess.run(
                command, env=os.environ | access | variables, capture_output=True, text=True
            )

        assert "Name its authority's file in SSL_CERT_FILE" in ask().stderr
        with worker_process(hub, bob, SSL_CERT_FILE=certificate):
            assert ask(SSL_CERT_FILE=certificate).stdout == "Hi\n"
