"""Commands that say who is there."""

from contextlib import suppress
from pathlib import Path
from typing import cast

import attrs

import agentpost
from agentpost.hosting import Whereabouts, whereabouts
from agentpost.inputs import is_remote
from agentpost_cli.frame import ACTING, AGENT, DONE, FAILED, LIMIT, Call, argument, command
from agentpost_cli.hosts.checks import arming_advice
from agentpost_cli.output import NOBODY, Row


@command(
    argument("agent", nargs="?", metavar="AGENT", help="only this agent (default: all)"),
    LIMIT,
    examples="agentpost status",
)
def status(call: Call) -> None:
    named = call.options.agent
    names = (
        [call.directory.get(named).name]
        if named
        else [each.name for each in call.directory.find(include_offline=True)]
    )
    backlogs = [_backlog(call, name) for name in names[: call.limit]]
    columns = ["Agent", "Presence", "Via", "Seen", "Unread", "Note", "Folder", "Branch", "Sessions"]
    shown = [each.name for each in backlogs]
    is_hub = agentpost.hub_url(call.root)
    places = dict.fromkeys(shown, Whereabouts()) if is_hub else whereabouts(shown, root=call.root)
    values = [attrs.asdict(each, recurse=False) | attrs.asdict(places[each.name]) for each in backlogs]
    rows: list[Row] = [(*_row(call, each), *_place_cells(call, places[each.name])) for each in backlogs]
    call.show(
        values[0] if named else values,
        rows + ([] if named or is_hub else _link_rows(call)),
        columns,
        NOBODY,
    )
    call.note_cut(len(backlogs), len(names))


@command(
    AGENT,
    argument("note", metavar="NOTE", help="'' clears it; with 'out of quota' in it, routers skip the agent"),
    ACTING,
    examples='agentpost status-set "out of quota until 14:00"',
)
def set_status(call: Call) -> None:
    presence = call.directory.set_status(call.agent, call.options.note)
    call.show(presence, [("STATUS", call.agent, presence.note)])


@command(AGENT, ACTING, examples="agentpost armed reviewer")
def armed(call: Call) -> int:
    """It exits with 1 if mail would only be queued."""
    name = call.directory.identify(agent=call.named_agent).name
    presence = call.directory.presence(name)
    why = agentpost.describe_presence(presence, agentpost.now())
    why = ". ".join(filter(None, [why, arming_advice(name, presence)]))
    is_armed = presence.is_live and not (presence.fault or presence.paused or presence.needs_human)
    call.show(
        {"name": name, "armed": is_armed, "reason": why, "presence": presence},
        [("ARMED" if is_armed else "QUEUED", name, why)],
    )
    return DONE if is_armed else FAILED


def _backlog(call: Call, name: str) -> "agentpost.Backlog":
    if not is_remote(name):
        with suppress(agentpost.Forbidden):  # An agent's token for a hub sees presence, but no other's mail.
            return call.office.backlog(name)
    return agentpost.Backlog(
        name, call.directory.presence(name), cast(int, None if agentpost.hub_url(call.root) else 0), None, 0
    )


def _link_rows(call: Call) -> list[Row]:
    from agentpost.relay import link_status
    from agentpost_cli.relay.showing import link_rows

    link = link_status(call.root)
    return link_rows(call, link) if link else []


def _place_cells(call: Call, place: Whereabouts) -> Row:
    folder = place.folder
    if folder and call.on_terminal and Path(folder).is_relative_to(Path.home()):
        folder = str("~" / Path(folder).relative_to(Path.home()))
    sessions = [f"{each.host} (standby)" if each.role == "standby" else each.host for each in place.sessions]
    return folder, place.branch, ", ".join(sessions)


def _row(call: Call, backlog: "agentpost.Backlog") -> Row:
    presence = backlog.presence
    held = f"wake held for {backlog.held}: it looks like a loop" if backlog.held else ""
    pool = f"pool of {presence.members}, {presence.busy} busy" if presence.members else ""
    waits = [
        "needs the human at a dialog" if presence.needs_human else "",
        "paused" if presence.paused else "",
    ]
    notes = "; ".join(
        filter(None, [*waits, pool, presence.note, held, presence.fault and f"stalled: {presence.fault}"])
    )
    unread = None if is_remote(backlog.name) else backlog.unread
    return backlog.name, presence.state, presence.adapter, call.time(presence.last_seen), unread, notes
