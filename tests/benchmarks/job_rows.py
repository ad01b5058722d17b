"""Jobs to one worker process, and their results back"""

import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from functools import partial

from agentpost import AgentChannel
from tests.benchmarks import job_workers
from tests.benchmarks.harness import BODY, Row, medians

JOBS = 1000


def rows(bench):
    with ExitStack() as running:
        kinds = (agentpost, partial(agentpost, kind="agentpost_async"), huey, simplebroker)
        planners = [running.enter_context(each(bench)) for each in kinds]
        ours, ours_async, hueys, brokers = medians(*planners, times=5)
        started = time.process_time()
        planners[0]()
        processor = time.process_time() - started
    yield Row(
        "1,000 jobs of 1 KiB, against huey's time", ours / hueys, "x", 0.5, f"{JOBS / ours:.0f} a second"
    )
    yield Row(
        "The same with an async handler", ours_async / hueys, "x", 0.5, f"{JOBS / ours_async:.0f} a second"
    )
    yield Row("huey on SQLite with fsync=True", JOBS / hueys, "/s")
    yield Row("simplebroker, connections kept open", JOBS / brokers, "/s")
    yield Row("The planner's processor time for each job", processor / JOBS * 1e6, "us", 350)


@contextmanager
def worker(kind, folder):
    program = f"from {job_workers.__name__} import {kind}; {kind}({str(folder)!r})"
    with subprocess.Popen([sys.executable, "-c", program]) as process:
        try:
            yield
        finally:
            process.kill()


@contextmanager
def agentpost(bench, kind="agentpost"):
    root = bench.office("planner", "worker")

    def plan():
        with AgentChannel("planner", root=root).ask_many("worker", [BODY] * JOBS, timeout=300) as batch:
            assert all(panel.answer.body == BODY for _, panel in batch)

    with worker(kind, root):
        yield plan


@contextmanager
def huey(bench):
    folder = bench.new_folder()
    _, echo = job_workers.huey_with_echo(folder)

    def plan():
        for result in [echo(BODY) for _ in range(JOBS)]:
            assert _polled(result.get) == BODY

    with worker("huey", folder):
        yield plan


@contextmanager
def simplebroker(bench):
    folder = bench.new_folder()

    def plan():
        for _ in range(JOBS):
            jobs.write(BODY)
        assert all(_polled(results.read_one) == BODY for _ in range(JOBS))

    with (
        job_workers.broker_queue(folder, "jobs") as jobs,
        job_workers.broker_queue(folder, "results") as results,
    ):
        assert jobs.read_one() is None  # This makes the database before the worker could race for that.
        with worker("simplebroker", folder):
            yield plan


def _polled(read):
    deadline = time.monotonic() + 60
    while (found := read()) is None:
        assert time.monotonic() < deadline, "the worker has stopped"
        time.sleep(job_workers.POLL_SECONDS)
    return found
