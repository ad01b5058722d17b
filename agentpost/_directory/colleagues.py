"""An entry in a listing of agents."""

import attrs

from agentpost._core.presence import Presence
from agentpost._core.profiles import Profile


@attrs.frozen
class Colleague:
    """An agent as others see it. In a search, `reasons` says why it matched."""

    name: str
    profile: Profile
    presence: Presence
    reasons: tuple[str, ...] = ()
    score: float = 0.0
