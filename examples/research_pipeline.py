"""A planner hands typed jobs to a pool of worker processes, and gathers their typed results.

Run: python examples/research_pipeline.py
"""

import multiprocessing
from dataclasses import dataclass
from multiprocessing.synchronize import Event

from agentpost import AgentChannel, AgentRuntime, Letter, Retry, current_job
from agentpost.testing import TemporaryOffice

# These pages stand in for the web.
PAGES = {
    "fsync": "Flush the file and then its folder.",
    "rename": "It is atomic.",
    "flock": "It dies with you.",
}


@dataclass
class Job:
    topic: str


@dataclass
class Summary:
    topic: str
    words: int


def research(letter: Letter) -> Summary:
    job = letter.data_as(Job)
    if job.topic == "rename" and current_job().attempt == 1:
        raise Retry(after=0.1)  # As after a rate limit.
    page = PAGES[job.topic]
    current_job().progress("fetched")
    return Summary(job.topic, len(page.split()))


def worker(finished: Event) -> None:
    with AgentRuntime("researcher", shared=True).serve_in_background(research, 4, retries=3, timeout=60):
        finished.wait()


def main() -> None:
    with TemporaryOffice("planner", "researcher"):
        processes = multiprocessing.get_context("spawn")
        finished = processes.Event()
        pool = [processes.Process(target=worker, args=(finished,)) for _ in range(2)]
        for member in pool:
            member.start()
        try:
            with AgentChannel("planner").ask_many("researcher", map(Job, PAGES), timeout=60) as batch:
                for panel in batch.results():
                    print(panel.answer.data_as(Summary))
        finally:
            finished.set()
            for member in pool:
                member.join()


if __name__ == "__main__":
    main()
