"""Commands that follow up on a letter."""

from typing import TYPE_CHECKING

import agentpost
from agentpost_cli.frame import ACTING, AGENT, MESSAGE_ID, Call, argument, command
from agentpost_cli.output import cell
from agentpost_cli.showing import show_panel

if TYPE_CHECKING:
    from agentpost import Progress, Trace

_STAGES = ("queued", "announced", "claimed", "answered", "expired", "retracted")


@command(
    AGENT,
    MESSAGE_ID,
    ACTING,
    argument("--quorum", type=int, metavar="N", help="how many answers are enough"),
    examples="agentpost panel ID",
)
def panel(call: Call) -> None:
    """It claims nothing, and exits with 0 even if answers are missing."""
    show_panel(call, call.channel.panel(call.options.id, call.options.quorum))


@command(AGENT, MESSAGE_ID, ACTING, examples="agentpost trace ID")
def trace(call: Call) -> None:
    """As the operator, or where no agent is acting, it traces anybody's letter."""
    try:
        tracer = call.office.trace if call.is_operator else call.channel.trace
    except agentpost.UnknownSender:
        tracer = call.office.trace
    _show_trace(call, tracer(call.options.id))


@command(MESSAGE_ID, ACTING, examples="agentpost retract ID")
def retract(call: Call) -> None:
    """Where it is unread it wakes nobody. Whoever has claimed it is told."""
    _show_trace(call, call.channel.retract(call.options.id))


def _show_trace(call: Call, found: "Trace") -> None:
    rows = [(each.recipient, each.state, _times(call, each), each.reason) for each in found.recipients]
    call.show(found, rows, ["Agent", "State", "When", "Why"])


def _times(call: Call, progress: "Progress") -> list[str]:
    reached = ((stage, getattr(progress, stage)) for stage in _STAGES)
    return [f"{stage} {cell(call.time(moment))}" for stage, moment in reached if moment]
