"""Gather the responses to a question."""

import attrs

from agentpost._core.letters import Envelope
from agentpost._core.names import is_remote
from agentpost._core.times import now
from agentpost._directory.office import Office
from agentpost._mail import answer_rules
from agentpost._mail.panels import Panel
from agentpost._mail.responses import Responses
from agentpost._store.mail_folder import DELAYED, EXPIRED, RETRACTED, UNREAD


class PanelReader:
    """Keep one for a question that is looked at again and again, so that each response is opened once."""

    def __init__(self, office: Office, question: Envelope, quorum: int | None = None) -> None:
        self.question = question
        self.responses = Responses(office.store, question)
        self._office = office
        self._asked = dict.fromkeys(question.to)
        self._quorum = quorum or question.quorum or len(self._asked)

    def read(self) -> Panel:
        standing = self.responses.standing(self._asked)
        unreachable = [name for name in self._asked if name not in standing and self._is_unreachable(name)]
        progress = self.responses.latest_progress()
        panel = answer_rules.tally(self.question, self._quorum, standing.values(), unreachable, progress)
        deadline = self.question.deadline
        return (
            attrs.evolve(panel, overdue=True) if deadline and panel.pending and deadline <= now() else panel
        )

    def is_final(self, panel: Panel) -> bool:
        """Say whether a panel stays settled until `MailFolder.reopen` is called for one of its responses."""
        # An agent that was removed with its mail kept may be registered again.
        may_return = not panel.complete and any(map(self._is_away, panel.unreachable))
        return panel.is_settled and not may_return and not answer_rules.may_lapse(panel.responses)

    def drop_deadline(self) -> None:
        """Stop watching the deadline of a question that was just seen to be settled."""
        box = self._office.store.box(self.question.sender)
        box.drop_deadline(self.question.token)
        if not self.read().is_settled:  # The question was reopened, and needs its deadline again.
            box.restore_deadline(self.question.token)

    def _is_away(self, name: str) -> bool:
        return not is_remote(name) and not self._office.has_agent(name) and self._is_open_in_mailbox(name)

    def _is_unreachable(self, name: str) -> bool:
        if is_remote(name):
            from agentpost._mail.remote_copies import will_never_be_read

            return will_never_be_read(self._office, name, self.question)
        return not (self._office.has_agent(name) and self._is_open_in_mailbox(name))

    def _is_open_in_mailbox(self, name: str) -> bool:
        box, token = self._office.store.box(name), self.question.token
        shelf = box.shelf_with(token)
        if shelf is None:  # The copy is on its way, or was deleted with an earlier namesake.
            return bool(self._office.store.outbox.committed(token) or box.shelf_with(token))
        if shelf in (RETRACTED, EXPIRED) or box.is_withdrawn(token):
            return False
        return not (shelf in (UNREAD, DELAYED) and self.question.has_expired(now()))
