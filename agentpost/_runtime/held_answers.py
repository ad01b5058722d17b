"""Hold responses back: a group's until its quorum or deadline, and any that a blocked wait will claim.

Nothing here is stored but the questions and their responses, so a hold survives a restart.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence, Set
from contextlib import suppress
from typing import TYPE_CHECKING

from agentpost._core.checks import name_some
from agentpost._core.ids import token_of
from agentpost._core.letters import Envelope, Kind, Notify, State
from agentpost._core.times import now
from agentpost._directory.office import Office
from agentpost._mail import attention
from agentpost._mail.answer_owners import answers_go_to_handler
from agentpost._store.letter_files import DamagedLetter
from agentpost._store.mail_folder import UNREAD

if TYPE_CHECKING:
    from agentpost._mail.panel_reader import PanelReader
    from agentpost._mail.panels import Panel

Verdicts = dict[str, Notify | None]
"""By token: None to hold a response back, or the mode that it has in place of its own."""

# Up to this many deadlines are watched without asking whether their questions are settled.
_FEW_DEADLINES = 16


class HeldAnswers:
    def __init__(self, office: Office, name: str, is_unscanned: Callable[[str], bool]) -> None:
        self._office, self._name, self._is_unscanned = office, name, is_unscanned
        self._box = office.store.box(name)
        self._readers: dict[str, PanelReader] = {}
        self._deadlines: dict[str, float] = {}
        self._next_deadline = math.inf
        self._prune_above = _FEW_DEADLINES
        self._holding = False

    @property
    def next_look(self) -> float:
        """When to judge again, in seconds since 1970."""
        # A wait may be killed, or a pending agent removed, and neither rings. So a hold is always checked.
        return 0 if self._holding else self._next_deadline

    def judge(
        self, responses: Sequence[Envelope], awaited: Set[str]
    ) -> tuple[Verdicts, dict[str, tuple[str, ...]]]:
        """Return the verdicts, and for each group question that is released, who is missing."""
        by_question = defaultdict(list)
        for response in responses:
            by_question[token_of(response.in_reply_to or "")].append(response)
        self._readers = {token: reader for token, reader in self._readers.items() if token in by_question}

        verdicts: Verdicts = {}
        missing = {}
        for token, group in by_question.items():
            question = self._question(token)
            is_served = question is not None and answers_go_to_handler(self._box, question)
            if token in awaited and not is_served:
                verdicts.update({each.token: None for each in group})
            elif question and (len(question.to) > 1 or question.deadline):
                panel = self._panel(question)
                found = self._judge_group(question, panel, group)
                # A handler gets every answer, so none is silenced for coming after the quorum.
                verdicts.update({key: mode for key, mode in found.items() if not (is_served and mode)})
                if panel.pending:
                    missing[question.message_id] = panel.pending
            elif question and not is_served and len(self._office.store.threads.replies(question)) > 1:
                verdicts.update(dict.fromkeys(_superseded(self._panel(question), group), Notify.SILENT))
        self._holding = None in verdicts.values()
        return verdicts, missing

    def report_missed_deadlines(self, responses: Sequence[Envelope]) -> bool:
        """Write to the asker about each deadline that has passed with no response to announce it."""
        self._next_deadline, wrote = math.inf, False
        known, moment = self._deadlines, now().timestamp()
        self._deadlines = {
            token: known.get(token) or self._deadline(token) for token in self._box.deadlines()
        }
        if len(self._deadlines) > self._prune_above:
            self._drop_settled_deadlines()
        for token, deadline in self._deadlines.items():
            if deadline > moment:
                self._next_deadline = min(self._next_deadline, deadline)
            elif token in self._box.doorbells.awaited_questions():
                self._next_deadline = 0
            else:
                question = self._question(token)
                if question and not any(each.in_reply_to == question.message_id for each in responses):
                    wrote |= self._report_missed_deadline(question)
                self._box.drop_deadline(token)
        return wrote

    def _drop_settled_deadlines(self) -> None:
        """This runs each time that their number has doubled, so that a look costs what is still open."""
        from agentpost._mail.panel_reader import PanelReader

        for question in filter(None, map(self._question, list(self._deadlines))):
            reader = PanelReader(self._office, question)
            if reader.is_final(reader.read()):
                reader.drop_deadline()
                del self._deadlines[question.token]
        self._prune_above = 2 * len(self._deadlines) + _FEW_DEADLINES

    def _judge_group(self, question: Envelope, panel: "Panel", replies: list[Envelope]) -> Verdicts:
        from agentpost._mail.answer_rules import surplus

        # The asker may have acted on an answer, so its correction is neither held nor surplus.
        sent = self._readers[question.token].responses.sent_by(set(question.to))
        tokens = {each.token for letters in sent.values() for each in letters}
        responses = [each for each in replies if each.token in tokens]
        may_hold = now() < attention.hold_ends(question, self._office.store.settings())
        if may_hold and (not panel.is_settled or self._has_unscanned_response(panel, responses)):
            return {each.token: None for each in responses if not self._corrects_a_claimed(each, sent)}
        firsts = [each for each in responses if each.token == sent[each.sender][0].token]
        silent = [*(each.token for each in surplus(firsts, panel)), *_superseded(panel, responses)]
        return dict.fromkeys(silent, Notify.SILENT)

    def _corrects_a_claimed(self, response: Envelope, sent: Mapping[str, Sequence[Envelope]]) -> bool:
        earlier = (each for each in sent[response.sender] if each.date < response.date)
        return any(self._box.is_claimed(each.token) for each in earlier)

    def _has_unscanned_response(self, panel: "Panel", responses: list[Envelope]) -> bool:
        """Say whether the panel counts a response that came after the scan. Its ring is still to come."""
        counted = {each.token for each in panel.responses}
        others = counted - {each.token for each in responses}
        return any(self._box.has(UNREAD, token) and self._is_unscanned(token) for token in others)

    def _report_missed_deadline(self, question: Envelope) -> bool:
        from agentpost._mail.drafts import Draft
        from agentpost._mail.sending import Sender

        panel = self._panel(question)
        if not panel.is_settled:
            body = (
                f"The deadline of {question.token} has passed with no answer from {name_some(panel.pending)}."
            )
            key = f"agentpost:deadline:{question.token}"
            notice = Draft(Kind.ERROR, self._name, body, question.notify, key=key, replying_to=question)
            Sender(self._office, self._name).send(notice)
        return not panel.is_settled

    def _deadline(self, token: str) -> float:
        question = self._question(token)
        return question.deadline.timestamp() if question and question.deadline else 0

    def _question(self, token: str) -> Envelope | None:
        if token in self._readers:
            return self._readers[token].question
        with suppress(DamagedLetter):
            letter = self._office.store.sent(self._name, token)
            return letter if letter and letter.kind is Kind.QUESTION else None
        return None

    def _panel(self, question: Envelope) -> "Panel":
        from agentpost._mail.panel_reader import PanelReader

        if question.token not in self._readers:
            self._readers[question.token] = PanelReader(self._office, question)
        return self._readers[question.token].read()


def _superseded(panel: "Panel", replies: list[Envelope]) -> list[str]:
    """Return the replies whose sender's later response the asker has claimed. They are no news."""
    claimed = {each.sender: each.date for each in panel.responses if each.state is State.READ}
    return [each.token for each in replies if each.sender in claimed and each.date < claimed[each.sender]]
