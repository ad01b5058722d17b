"""The jobs that `ask_many` takes."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from typing import Any

import attrs

from agentpost._core.errors import AgentPostError, InvalidInput, TooLarge
from agentpost._core.ids import MAX_SERIES
from agentpost._mail.drafts import Attachments
from agentpost._mail.job_results import Reply

NO_JOB_SENT = "No job was sent."


@attrs.frozen
class Question:
    """A job of `ask_many` that has several parts, such as data and files."""

    body: str = ""
    data: Any = attrs.field(default=None, kw_only=True, hash=False)
    attachments: Attachments | None = attrs.field(default=None, kw_only=True, hash=False)


def listed_jobs(jobs: Iterable[object]) -> list[object]:
    if isinstance(jobs, str | bytes | Mapping) or not isinstance(jobs, Iterable):
        raise InvalidInput(f"The jobs are one {type(jobs).__name__}. Give a list of jobs, or use `ask`.")
    if len(listed := list(islice(jobs, MAX_SERIES + 1))) > MAX_SERIES:
        raise TooLarge(f"A batch takes at most {MAX_SERIES:,} jobs. Split it.")
    return listed


def as_question(job: object) -> Question:
    if isinstance(job, Reply):  # As data it would arrive without its files.
        raise InvalidInput("A `Reply` is a handler's result. Give a job of several parts as a `Question`.")
    if isinstance(job, Question):
        return job
    return Question(job) if isinstance(job, str) else Question(data=job)


@contextmanager
def checking_job(index: int, outcome: str = NO_JOB_SENT) -> Iterator[None]:
    """Name the job in a refusal, and say what became of the others."""
    try:
        yield
    except AgentPostError as error:
        error.args = (f"Job {index}: {error} {outcome}",)
        raise
