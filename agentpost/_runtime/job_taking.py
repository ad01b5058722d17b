"""The first step of serving: choose the next letter, and claim it."""

import threading
from collections import Counter

from agentpost._core.errors import AgentPostError
from agentpost._core.letters import Envelope, Letter
from agentpost._core.log import log
from agentpost._mail.answer_owners import is_kept_from_handler
from agentpost._mail.attempt_counts import failed_attempts
from agentpost._mail.job_results import has_sent_result
from agentpost._mail.lookup import try_claim
from agentpost._mail.retracting import is_retraction
from agentpost._runtime.abandoned_jobs import job_lock
from agentpost._runtime.consumer import Consumer
from agentpost._runtime.faults import PASSING_FAULTS
from agentpost._runtime.jobs import RunningJob
from agentpost._runtime.notice_feed import NoticeFeed
from agentpost._store import arrivals
from agentpost._store.history import Event
from agentpost._store.letter_files import DamagedLetter
from agentpost._store.life_locks import LifeLock
from agentpost._store.mail_folder import READ, SERVING, UNREAD
from agentpost._store.pool_doorbells import ring_one_member
from agentpost._store.server_mark import ServerMark


class JobTaker:
    """Safe for threads. Call `let_go` once for each job that it returns."""

    def __init__(self, consumer: Consumer, feed: NoticeFeed, takes_responses: bool) -> None:
        self._consumer, self._feed, self._takes_responses = consumer, feed, takes_responses
        self._box, self._store = consumer.box, consumer.office.store
        self._taking = threading.Lock()
        self._locks: dict[str, LifeLock] = {}
        self._contended: list[Envelope] = []
        """Unread letters that another member had locked. It may have been letting go of them."""
        self._deaths = Counter[str]()
        self._history_offset = 0
        self._mark = ServerMark(self._box.adapter_folder, of_responses=takes_responses)
        if consumer.lease.is_held:  # At once, so that a wait which begins next sees it.
            self._mark.hold()
        consumer.wake_checks.append(self._has_contended)

    def close(self) -> None:
        self._consumer.wake_checks.remove(self._has_contended)
        self._feed.put_back(self._contended, wake=False)
        self._mark.release()

    def take(self) -> RunningJob | None:
        self._mark.hold()  # A standby never gets here, so it never holds the mark.
        with self._taking:
            return self._take(synced=True)

    def take_unsynced(self) -> RunningJob | None:
        """Go on with a backlog, waiting for no lock and no sync. A failure is left for `take` to meet."""
        if not (self.has_backlog and self._taking.acquire(blocking=False)):
            return None
        try:
            return self._take(synced=False)
        except (OSError, AgentPostError):
            return None
        finally:
            self._taking.release()

    @property
    def has_backlog(self) -> bool:
        return self._feed.has_more and self._consumer.lease.is_held

    def let_go(self, job: RunningJob) -> None:
        self._consumer.turns.end()
        self._unlock(job.letter.token)
        if self._deaths:  # A letter that must run alone may be waiting for this one to end, or the reverse.
            self._consumer.wake()

    def _take(self, *, synced: bool) -> RunningJob | None:
        self._feed.put_back(self._contended, wake=False)
        self._contended = []
        job = self._take_next(synced)
        # A member that may take nothing, as in a pause, would only ring itself or its like, without end.
        if job and self._consumer.is_shared and self._feed.has_more:
            ring_one_member(self._box.adapter_folder)
        return job

    def _take_next(self, synced: bool) -> RunningJob | None:
        serving = self._consumer.lease.serving
        if self._deaths and any(map(self._must_run_alone, serving.copy())):
            return None
        # A turn that the application began itself holds `idle` mail back, as it does for `get`.
        while notice := self._feed.take(1, has_capacity=self._consumer.turns.running <= len(serving)):
            (envelope,) = notice
            try:
                if self._is_left_for_a_wait(envelope):
                    continue
                self._count_deaths()
                if serving and self._must_run_alone(envelope.token):
                    self._feed.put_back(notice, wake=False)
                    return None
                job = self._claim(envelope, synced)
            except (OSError, *PASSING_FAULTS):
                self._feed.put_back(notice, wake=False)
                raise
            if job:
                self._consumer.turns.begin()
                return job
        return None

    def _is_left_for_a_wait(self, envelope: Envelope) -> bool:
        if not envelope.ends_exchange:
            return False
        return not self._takes_responses or is_kept_from_handler(self._store, self._box.name, envelope)

    def _count_deaths(self) -> None:
        tokens, self._history_offset = self._box.history.tokens_with(Event.ABANDONED, self._history_offset)
        self._deaths.update(tokens)

    def _must_run_alone(self, token: str) -> bool:
        """A letter that was in hand at a death runs alone, so that only the culprit is set aside.

        In a pool that takes two deaths, or a dead member's letters would wait for a member with no work.
        """
        return self._deaths[token] >= (2 if self._consumer.is_shared else 1)

    def _claim(self, envelope: Envelope, synced: bool) -> RunningJob | None:
        token, job = envelope.token, None
        if not self._lock(token):
            self._contended.append(envelope)
            return None
        try:
            self._consumer.sleeper.require_open()  # A close from here on keeps the lease for this letter.
            attempt = failed_attempts(self._box, token) + 1
            if letter := try_claim(self._box, token, SERVING, synced=synced):
                if self._is_job(letter):
                    job = RunningJob(letter, attempt)
                else:
                    self._box.move(token, SERVING, READ)
        except DamagedLetter as damage:
            arrivals.note_damage(self._box, UNREAD, token, damage)
        finally:
            if job is None:
                self._unlock(token)
        return job

    def _is_job(self, letter: Letter) -> bool:
        if is_retraction(letter) or (letter.auto_submitted and not letter.ends_exchange):
            log.info("%s has filed the notice %s without serving it.", self._box.name, letter.token)
            return False
        if self._box.is_withdrawn(letter.token):  # A power cut has undone its claim, but not its retraction.
            return False
        # A power cut can leave a letter that was served in `unread/` as well.
        is_twin = self._box.has(READ, letter.token)
        return not (is_twin and has_sent_result(self._store, self._box.name, letter))

    def _lock(self, token: str) -> bool:
        """A letter that is released while its handler runs is not taken again before that one has ended."""
        if token in self._consumer.lease.serving:
            return False
        if self._consumer.is_shared:
            if not (lock := job_lock(self._box, token)):
                return False
            self._locks[token] = lock
        self._consumer.lease.serving.add(token)
        return True

    def _unlock(self, token: str) -> None:
        if lock := self._locks.pop(token, None):
            lock.release()
        self._consumer.stop_serving(token)
        if self._box.has(UNREAD, token):  # Whoever was rung for it may have found it still locked.
            self._box.doorbells.ring()

    def _has_contended(self) -> bool:
        return bool(self._contended)
