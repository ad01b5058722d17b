"""Decide when the wait for a question is over, and claim its responses. Waits and batches both use this."""

import math
import time
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress

import attrs

from agentpost._core.ids import id_of
from agentpost._core.letters import Envelope, Letter, State
from agentpost._core.times import When, now, seconds_until
from agentpost._directory.office import Office
from agentpost._mail.answer_owners import answers_go_to_handler
from agentpost._mail.answer_watch import AnswerWatch
from agentpost._mail.deadlocks import GRACE_SECONDS, owed_in_deadlock
from agentpost._mail.panel_reader import PanelReader
from agentpost._mail.panels import Panel
from agentpost._store.mail_folder import READ
from agentpost._store.system.clock import uptime


class Collector:
    """For one thread at a time. Its `watch` says which questions are worth a call to `collect`."""

    def __init__(self, office: Office, name: str, timeout: When | None) -> None:
        self._office = office
        self._box = office.store.box(office.require(name))
        self._started = time.monotonic()
        self._ends = math.inf if timeout is None else uptime() + seconds_until(timeout)
        self._readers: dict[str, PanelReader] = {}
        self._taken: dict[str, list[str]] = defaultdict(list)
        self.watch = AnswerWatch(self._box)

    def follow(self, question: Envelope, quorum: int | None = None) -> None:
        if question.token not in self._readers:
            self._readers[question.token] = PanelReader(self._office, question, quorum)

    def seconds_left(self, question: Envelope | None = None) -> float:
        """Return the time until the timeout, or until this question's deadline if that comes first."""
        deadline = question.deadline if question else None
        until_deadline = (deadline - now()).total_seconds() if deadline else math.inf
        return max(0, min(self._ends - uptime(), until_deadline))

    def collect(self, tokens: Collection[str]) -> dict[str, Panel]:
        """Return the panels of those questions whose wait is over, with their responses claimed."""
        finished: dict[str, Panel] = {}
        while panels := {token: panel for token in tokens if (panel := self._outcome(token))}:
            tokens = self._claim(panels)
            finished |= {token: self._finish(token, panels[token]) for token in panels if token not in tokens}
        if unrung := sum(bool(panel.unreachable or panel.owed) for panel in finished.values()):
            self.watch.check_others(2 * unrung + len(finished))
        return finished

    def forget(self, tokens: Collection[str]) -> None:
        """Stop following questions whose panels the caller now has."""
        self.watch.remove(tokens)
        for token in tokens:
            del self._readers[token]
            self._taken.pop(token, None)

    def abandon(self) -> None:
        """Stop, and release what the caller will never see, so that it is announced as usual."""
        self.watch.close()
        while self._taken:
            for token in self._taken.popitem()[1]:
                with suppress(OSError):  # It must not hide why the wait ended. The next one still finds them.
                    self._box.release(token)

    def _outcome(self, token: str) -> Panel | None:
        reader = self._readers[token]
        panel = reader.read()
        if not panel.is_settled and time.monotonic() - self._started >= GRACE_SECONDS and self._blocks():
            panel = attrs.evolve(panel, owed=owed_in_deadlock(self._office, reader.question, panel))
        return panel if panel.is_settled or panel.owed or not self.seconds_left(reader.question) else None

    def _blocks(self) -> bool:
        """Say whether this wait keeps its agent from answering. Beside a running `serve` it does not."""
        return self.watch.in_handler or not self._box.doorbells.has_server()

    def _claim(self, panels: dict[str, Panel]) -> set[str]:
        """Return the questions to read again, because a response was retracted or taken since."""
        unread = {
            letter.token: question
            for question, panel in panels.items()
            if not answers_go_to_handler(self._box, self._readers[question].question)
            for letter in panel.responses
            if letter.state is State.UNREAD
        }
        for token in self._box.claim_many(unread):
            self._taken[unread.pop(token)].append(token)
        return {question for token, question in unread.items() if self._box.shelf_with(token)}

    def _finish(self, token: str, panel: Panel) -> Panel:
        reader, taken = self._readers[token], self._taken[token]
        returned = {letter.token for letter in panel.responses}
        for overtaken in [each for each in taken if each not in returned]:  # A correction came after it.
            self._box.release(overtaken)
            taken.remove(overtaken)
        if (deadline := reader.question.deadline) and deadline <= now():
            self._box.drop_deadline(token)
        elif deadline and panel.is_settled:
            reader.drop_deadline()
        return attrs.evolve(
            panel,
            answers={name: self._as_claimed(letter, taken) for name, letter in panel.answers.items()},
            errors={name: self._as_claimed(letter, taken) for name, letter in panel.errors.items()},
            claimed=tuple(map(id_of, taken)),
        )

    def _as_claimed(self, letter: Letter, taken: list[str]) -> Letter:
        if letter.token not in taken:
            return letter
        return attrs.evolve(letter, state=State.READ, path=self._box.path(READ, letter.token))
