"""Look at a recipient, to tell a sender when it will notice a letter."""

import attrs

from agentpost._core.ids import token_of
from agentpost._core.letters import Envelope, Kind
from agentpost._core.names import is_remote
from agentpost._core.presence import Activity
from agentpost._core.settings import Settings
from agentpost._core.times import now
from agentpost._directory.office import Office
from agentpost._mail import delivery_forecast_rules
from agentpost._mail.hop_rules import why_held
from agentpost._mail.receipts import Delivery, DeliveryState
from agentpost._mail.resumed_letters import as_resumed


def forecast(office: Office, letter: Envelope, name: str, settings: Settings) -> Delivery:
    if why_held(letter, settings):
        letter = as_resumed(office.store.box(name), letter)
    delivery = delivery_forecast_rules.forecast(letter, name, office.presence(name), settings, now())
    if letter.progress:
        return attrs.evolve(delivery, reason="a progress note wakes nobody; it shows in the panel and thread")
    if not (letter.in_reply_to and letter.is_response) or is_remote(name):
        return delivery
    token = token_of(letter.in_reply_to)
    if token in office.store.box(name).doorbells.awaited_questions():
        presence = Activity.WORKING if delivery.presence is Activity.OFFLINE else delivery.presence
        return attrs.evolve(
            delivery, state=DeliveryState.LIVE, presence=presence, reason="waiting for this reply"
        )
    question = office.store.sent(name, token) if delivery.state is DeliveryState.LIVE else None
    if question and question.kind is Kind.QUESTION and len(question.to) > 1:
        reason = f"{delivery.presence}; a group's answers wake it once, at the quorum or the deadline"
        return attrs.evolve(delivery, reason=reason)
    return delivery
