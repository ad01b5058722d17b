"""Notices point at mail. A host may show one with the user's authority, so it holds no sender's text."""

from collections.abc import Iterable, Mapping
from itertools import accumulate
from typing import Self

from agentpost._core.checks import name_some
from agentpost._core.ids import token_of
from agentpost._core.letters import Envelope


class Notice(tuple[Envelope, ...]):
    """The envelopes of one wake-up, oldest first."""

    agent: str
    missing: Mapping[str, tuple[str, ...]]
    """For each group question that this notice settles, by id: who has not answered."""
    _unopened: int

    def __new__(
        cls,
        envelopes: Iterable[Envelope] = (),
        agent: str = "",
        missing: Mapping[str, tuple[str, ...]] | None = None,
        unopened: int = 0,
    ) -> Self:
        notice = super().__new__(cls, envelopes)
        notice.agent, notice.missing, notice._unopened = agent, missing or {}, unopened
        return notice

    def text(self, room: int = 2000) -> str:
        """Return one line for a model: as many ids as fit in `room` characters, and what to run."""
        names = (f"{each.token} ({each.kind} from {each.sender})" for each in self)
        line = ""
        for named, letters in enumerate(accumulate(names, "{}, {}".format), 1):
            longer = self._line(letters, named)
            if line and len(longer) > room:
                break
            line = longer
        return line

    def _line(self, letters: str, named: int) -> str:
        total = len(self) + self._unopened
        rest = f", and {total - named} more (agentpost list {self.agent})" if named < total else ""
        which = f"--message-id {self[0].token}" if total == 1 else "--all"
        gaps = "".join(
            f" No answer to {token_of(question)} from {name_some(names)}."
            for question, names in self.missing.items()
        )
        command = f"agentpost next {self.agent} {which}"
        return f"AgentPost: mail for {self.agent}: {letters}{rest}. Run `{command}`.{gaps}"
