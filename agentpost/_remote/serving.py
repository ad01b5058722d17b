"""Run a handler on the jobs that a hub hands over, and tell it each outcome. The hub decides all else."""

import inspect
import json
import math
import queue
import threading
from collections import deque
from contextlib import suppress
from functools import partial
from typing import Any

import anyio
import attrs
from anyio.abc import TaskGroup

from agentpost._core.checks import MAX_BODY_BYTES
from agentpost._core.errors import AgentPostError, HubUnreachable, InvalidInput, TooLarge, UnknownRecipient
from agentpost._core.letters import Letter
from agentpost._core.log import log
from agentpost._core.telemetry import handling
from agentpost._core.wake_flag import WakeFlag
from agentpost._mail.job_results import Handler, Reply, result_draft
from agentpost._mail.replying import being_served
from agentpost._remote.backend import HubBackend, handled_mail, new_key
from agentpost._remote.link import Frame
from agentpost._remote.session import Session
from agentpost._remote.values import decode, plain_argument
from agentpost._runtime.job_errors import asked_pause, error_name, error_text
from agentpost._runtime.job_finishing import Refused
from agentpost._runtime.jobs import Retry, RunningJob, StopReason, running_job
from agentpost._runtime.serving import is_handlers_failure

_LARGEST_OUTCOME = 3 * MAX_BODY_BYTES


class Outcomes:
    """Posts outcomes from one thread. Those that are ready together go in one call."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._waiting: queue.SimpleQueue[tuple[str, Frame, int] | None] = queue.SimpleQueue()
        threading.Thread(target=self._run, name="agentpost-outcomes", daemon=True).start()

    def add(self, frame: Frame, result: object) -> None:
        """`result` is what the handler of this frame returned or raised."""
        try:
            outcome = _described(result)
            size = len(json.dumps(outcome, ensure_ascii=False).encode(errors="replace"))
            if size > _LARGEST_OUTCOME:
                raise TooLarge(f"The reply is over the limit of {MAX_BODY_BYTES:,} bytes.")
        except AgentPostError as refusal:
            outcome, size = _described(Refused(refusal)), 0
        self._waiting.put((frame["session"], {**outcome, "run": frame["run"]}, size))

    def close(self) -> None:
        self._waiting.put(None)

    def _run(self) -> None:
        while first := self._waiting.get():
            ready, size = [first], first[2]
            while size < MAX_BODY_BYTES and not self._waiting.empty():
                if not (another := self._waiting.get()):
                    return
                ready.append(another)
                size += another[2]
            for session in {each[0] for each in ready}:
                self._post(session, [outcome for each, outcome, _ in ready if each == session])

    def _post(self, session: str, outcomes: list[Frame]) -> None:
        """Once the session has ended, the hub serves its letters again."""
        with suppress(AgentPostError):
            self._session.call("finish", {"outcomes": outcomes}, only=session)


class HubServer:
    """The client's part of one `serve`."""

    def __init__(self, hub: HubBackend, name: str, handler: Handler, outcomes: Outcomes) -> None:
        self._hub, self._name, self._handler, self._outcomes = hub, name, handler, outcomes
        self._frames: deque[Frame] = deque()
        self._flag = WakeFlag()
        self._running: dict[tuple[str, int], tuple[RunningJob, anyio.CancelScope]] = {}

    def take(self, frame: Frame) -> None:
        """Safe for threads."""
        self._frames.append(frame)
        self._flag.set()

    async def run(self, jobs: TaskGroup) -> None:
        self._threads = anyio.CapacityLimiter(math.inf)
        try:
            while True:
                self._flag.clear()
                while self._frames:
                    self._act_on(self._frames.popleft(), jobs)
                await self._flag.sleep_until_set_async(3600)
        finally:
            self._stop(list(self._running))

    def _act_on(self, frame: Frame, jobs: TaskGroup) -> None:
        if "run" in frame:
            job, scope = RunningJob(decode(frame["letter"]), frame["attempt"]), anyio.CancelScope()
            self._running[frame["session"], frame["run"]] = job, scope
            jobs.start_soon(self._work_on, frame, job, scope)
        elif "unwanted" in frame:
            if running := self._running.get((frame["session"], frame["unwanted"])):
                running[0]._stop_reason = StopReason.RETRACTED
        else:  # A new session means that the hub has taken every job back.
            self._stop([(frame["session"], frame["stop"])] if "stop" in frame else list(self._running))

    def _stop(self, keys: list[tuple[str, int]]) -> None:
        for job, scope in filter(None, map(self._running.get, keys)):
            job._stop_reason = StopReason.SHUT_DOWN
            scope.cancel()

    async def _work_on(self, frame: Frame, job: RunningJob, scope: anyio.CancelScope) -> None:
        letter = job.letter
        handled_mail.set((self._hub.root, self._name, (letter.token,)))
        being_served.set(letter.message_id)
        running_job.set(job)
        in_own_thread = partial(anyio.to_thread.run_sync, abandon_on_cancel=True, limiter=self._threads)
        job._send_note = self._send_progress
        try:
            with scope, handling(self._name, letter):
                if letter.files:
                    letter = job.letter = await in_own_thread(self._hub.with_local_files, letter)
                call = partial(self._handler, letter)
                if inspect.iscoroutinefunction(self._handler):
                    result = call()
                else:
                    result = await anyio.to_thread.run_sync(
                        call, abandon_on_cancel=True, limiter=self._threads
                    )
                result = await result if inspect.isawaitable(result) else result
                if isinstance(result, Reply) and result.attachments:
                    result = await in_own_thread(self._with_uploads, result)
                self._outcomes.add(frame, result)
        except BaseException as error:
            if not is_handlers_failure(error):
                raise
            if isinstance(error, HubUnreachable):  # Moving the job's files raises this too.
                log.warning("%s lost the hub while it served %s. %s", self._name, letter.token, error)
            elif not isinstance(error, Retry):
                log.exception("The handler of %s raised on %s.", self._name, letter.token)
            self._outcomes.add(frame, error)
        finally:
            del self._running[frame["session"], frame["run"]]

    def _with_uploads(self, reply: Reply) -> Reply | Refused:
        try:
            uploaded: Any = self._hub.upload(reply.attachments or ())
        except (InvalidInput, TooLarge) as refusal:
            return Refused(refusal)
        return attrs.evolve(reply, attachments=uploaded)

    def _send_progress(self, letter: Letter, text: str) -> None:
        if letter.expects_reply_from(self._name):
            given = {"message_id": letter.token, "body": plain_argument("text", text), "progress": True}
            given["key"] = new_key()
            with suppress(HubUnreachable, UnknownRecipient):  # A lost note must not fail the job.
                self._hub.call(
                    {"object": "AgentChannel", "method": "reply", "agent": self._name, "with": given}
                )


def _described(result: object) -> Frame:
    if result is None:
        return {}
    if isinstance(result, Refused):
        return {"refused": {"code": getattr(result.refusal, "code", ""), "message": str(result.refusal)}}
    if isinstance(result, BaseException):
        name, after = error_name(result), asked_pause(result)
        text = error_text(result).removeprefix(f"{name}: ")  # The hub puts the name back.
        facts = {"name": name, "text": "" if text == name else text[:4000], "after": after}
        return {"raised": {**facts, "is_retry": after is not None or isinstance(result, Retry)}}
    draft = result_draft(result)
    return {
        "reply": {
            name: plain_argument(name, getattr(draft, name))
            for name in ("body", "data", "attachments", "metadata")
        }
    }
