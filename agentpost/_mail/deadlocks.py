"""Follow who waits for whom, to find the questions that an agent must answer before its own wait can end."""

from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import suppress

from agentpost._core.ids import token_of
from agentpost._core.letters import Envelope, State
from agentpost._core.times import now
from agentpost._directory.office import Office
from agentpost._mail.panel_reader import PanelReader
from agentpost._mail.panels import Panel
from agentpost._store.letter_files import DamagedLetter
from agentpost._store.mail_folder import READ, UNREAD

GRACE_SECONDS = 0.5
"""How long a question may lie unanswered before it counts as a part of a deadlock."""


def owed_in_deadlock(office: Office, question: Envelope, panel: Panel) -> tuple[str, ...]:
    """Return the questions to the asker of `question` that close a circle of waits, if there is one."""
    asker = question.sender
    waits = _waits_behind(office, asker, panel)
    stuck = _stuck_agents(waits)
    if asker not in stuck:
        return ()
    others = (each for name in sorted(stuck - {asker}) for each in waits[name])
    candidates = (each.message_id for each in others if asker in each.pending)
    return tuple(each for each in candidates if _is_askers_move(office, question, each))


def _stuck_agents(waits: Mapping[str, Sequence[Panel]]) -> set[str]:
    """`waits` has, for each agent, the panels of the waits that keep it from answering."""
    stuck = set(waits)
    while free := {name for name in stuck if all(_can_end(panel, stuck) for panel in waits[name])}:
        stuck -= free
    return stuck


def _can_end(panel: Panel, stuck: Set[str]) -> bool:
    able = sum(name not in stuck for name in panel.pending)
    return able == len(panel.pending) or len(panel.answers) + able >= panel.quorum


def _waits_behind(office: Office, asker: str, panel: Panel) -> dict[str, list[Panel]]:
    waits, to_visit = {asker: [panel]}, list(panel.pending)
    while to_visit:
        if (name := to_visit.pop()) not in waits:
            waits[name] = list(_blocking_panels(office, name))
            to_visit += [pending for each in waits[name] for pending in each.pending]
    return waits


def _blocking_panels(office: Office, name: str) -> Iterator[Panel]:
    for token in sorted(office.store.box(name).doorbells.blocking_questions()):
        with suppress(DamagedLetter):
            if question := office.store.sent(name, token):
                yield PanelReader(office, question).read()


def _is_askers_move(office: Office, own: Envelope, message_id: str) -> bool:
    # A letter in `serving/` is left out, because a handler is at work on it.
    theirs = office.store.box(own.sender).envelope(token_of(message_id), (UNREAD, READ))
    if theirs is None or (now() - theirs.date).total_seconds() < GRACE_SECONDS:
        return False
    # An asker that claimed the other's question before it asked needs the reply in order to answer.
    return not (theirs.state is State.READ and theirs.date < own.date)
