"""The office at a glance. A mailbox that has not changed since the last look is not listed again."""

from agentpost._admin.briefing import awaited
from agentpost._admin.reports import Backlog, Overview, Unanswered
from agentpost._core.letters import Envelope
from agentpost._core.names import OPERATOR_NAME
from agentpost._directory.office import Office
from agentpost._mail.hop_rules import why_held
from agentpost._mail.resumed_letters import as_resumed
from agentpost._store import arrivals
from agentpost._store.delays import deliver_due
from agentpost._store.mail_folder import ANYWHERE, UNREAD, MailFolder

_LATEST_CHECKED_FOR_HOLDS = 20


class Overviewer:
    def __init__(self, office: Office) -> None:
        self._office, self._store = office, office.store
        self._unread: dict[str, tuple[int, list[str]]] = {}

    def overview(self, recent: int, questions: int) -> Overview:
        boxes = [self._store.box(name) for name in self._store.registry.names()]
        with_operators = [*boxes, self._store.box(OPERATOR_NAME)]
        unanswered = [
            Unanswered(*each) for box in with_operators for each in awaited(self._office, box, questions)
        ]
        unanswered.sort(key=lambda each: each.question.date)
        return Overview(
            tuple(map(self.backlog, boxes)), tuple(unanswered[:questions]), _recent(with_operators, recent)
        )

    def backlog(self, box: MailFolder) -> Backlog:
        tokens, settings = self._unread_tokens(box), self._store.settings()
        envelopes = (arrivals.envelope_if_sound(box, token, (UNREAD,)) for token in tokens)
        oldest = next(filter(None, envelopes), None)
        latest = (
            arrivals.envelope_if_sound(box, each, (UNREAD,)) for each in tokens[-_LATEST_CHECKED_FOR_HOLDS:]
        )
        held = sum(1 for each in latest if each and why_held(as_resumed(box, each), settings))
        return Backlog(
            box.name, self._office.presence(box.name), len(tokens), oldest.date if oldest else None, held
        )

    def _unread_tokens(self, box: MailFolder) -> list[str]:
        deliver_due(box)
        revision, known = box.revision(UNREAD), self._unread.get(box.name)
        if known and known[0] == revision:
            return known[1]
        tokens = arrivals.survey(box, (UNREAD,)).tokens
        if revision is not None:
            self._unread[box.name] = revision, tokens
        return tokens


def _recent(boxes: list[MailFolder], count: int) -> tuple[Envelope, ...]:
    """Only the mailboxes whose last arrivals are the newest can hold the newest letters."""
    tails = [(box, box.received_log.latest(count, box.received_log.size())) for box in boxes if count]
    last = [
        (box, tokens, arrivals.envelope_if_sound(box, tokens[-1], ANYWHERE))
        for box, tokens in tails
        if tokens
    ]
    last.sort(key=lambda each: each[2].date.timestamp() if each[2] else 0, reverse=True)
    found: dict[str, Envelope] = {}
    for box, tokens, newest in last:
        if newest and sum(each.date > newest.date for each in found.values()) >= count:
            break
        for token in set(tokens) - found.keys():
            if envelope := arrivals.envelope_if_sound(box, token, ANYWHERE):
                found[token] = envelope
    return tuple(sorted(found.values(), key=lambda envelope: envelope.date, reverse=True)[:count])
