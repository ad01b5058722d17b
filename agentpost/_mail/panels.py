"""The responses to one question."""

from collections.abc import Mapping

import attrs

from agentpost._core.errors import NoAnswer
from agentpost._core.ids import token_of
from agentpost._core.letters import Letter, letter_card


@attrs.frozen
class Panel:
    """Who has answered a question and who has not. Each agent's latest response that stands counts."""

    message_id: str
    quorum: int
    answers: Mapping[str, Letter] = attrs.field(hash=False)
    errors: Mapping[str, Letter] = attrs.field(hash=False)
    pending: tuple[str, ...]
    """Those who may still respond."""
    complete: bool
    """Whether the answers reach the quorum."""
    unreachable: tuple[str, ...] = ()
    """Those who never will: their copy expired or was retracted, or they were removed."""
    owed: tuple[str, ...] = ()
    """If a wait ended early: the questions that this agent must answer before the pending ones can go on."""
    claimed: tuple[str, ...] = attrs.field(default=(), eq=False)
    """The ids of the responses that this very wait claimed. Release these if you cannot use them."""
    progress: Mapping[str, Letter] = attrs.field(factory=dict, hash=False)
    """The latest progress note of each asked agent that has sent one."""
    overdue: bool = False
    """Whether the deadline has passed with responses still pending. A wait then returns at once."""

    @property
    def responses(self) -> tuple[Letter, ...]:
        """The answers, then the errors."""
        return (*self.answers.values(), *self.errors.values())

    @property
    def pending_progress(self) -> tuple[Letter, ...]:
        """The latest notes of those who have yet to respond."""
        return tuple(self.progress[name] for name in self.pending if name in self.progress)

    @property
    def is_settled(self) -> bool:
        """Whether there is nothing left to wait for."""
        return self.complete or not self.pending

    @property
    def answer(self) -> Letter:
        """The first answer. Raises `NoAnswer`, saying why, when there is none."""
        for answer in self.answers.values():
            return answer
        raise NoAnswer(f"Question {token_of(self.message_id)} has no answer: {self.why_incomplete()}.")

    def why_incomplete(self) -> str:
        """Say in words which answers are missing, and why."""
        reasons = [f"{name} failed with {error.text[:200]!r}" for name, error in self.errors.items()]
        if self.unreachable:
            causes = "it was retracted or has expired, or the agent cannot be reached"
            reasons.append(f"it is no longer open for {', '.join(self.unreachable)} ({causes})")
        if self.owed:
            reasons.append(
                f"the other side is waiting for your reply to {', '.join(map(token_of, self.owed))}"
            )
        elif self.overdue:
            reasons.append(f"nothing from {', '.join(self.pending)} by the deadline; trace it, or ask anew")
        elif self.pending:
            reasons.append(f"nothing yet from {', '.join(self.pending)}; wait again, or trace it")
        return "; ".join(reasons)

    def _repr_html_(self) -> str:
        from agentpost._core import notebook_html

        rows = [
            *((name, "answered") for name in self.answers),
            *((name, "failed") for name in self.errors),
            *((name, "pending") for name in self.pending),
            *((name, "unreachable") for name in self.unreachable),
        ]
        state = "Complete" if self.complete else "Incomplete"
        title = f"{state}: {len(self.answers)} answered, quorum {self.quorum}"
        cards = map(letter_card, (*self.responses, *self.pending_progress)[: notebook_html.MOST_ROWS])
        return notebook_html.frame(notebook_html.table(title, ("Agent", "Response"), rows, len(rows)), *cards)
