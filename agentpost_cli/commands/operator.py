"""Commands for the human in charge."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime

import agentpost
from agentpost.system import is_terminal
from agentpost_cli.frame import LIMIT, Call, argument, command, duration
from agentpost_cli.headlines import headline
from agentpost_cli.output import Row, note
from agentpost_cli.text_input import user_says_yes

_WHOM = argument("whom", nargs="?", metavar="AGENT", help="only this agent (default: all)")


@command(examples="agentpost needs-you")
def needs_you(call: Call) -> None:
    """It lists questions for you, open dialogs, approvals, blocked tasks, held wakes, overdue questions,
    failed jobs and owners that have gone. What only you can settle comes first.
    """
    needs = call.office.needs_you()
    rows = [(each.kind, each.agent, call.time(each.since), each.description) for each in needs]
    call.show(needs, rows, ["Kind", "Agent", "Since", "What"], "Nothing needs you.")
    if (
        not call.as_json
        and call.office.exists
        and (unread := call.office.backlog(agentpost.OPERATOR_NAME).unread)
    ):
        note(f"the operator has {unread} unread. See `agentpost list --operator`.")


@command(
    _WHOM,
    examples="""
        agentpost pause
        agentpost pause reviewer
    """,
)
def pause(call: Call) -> None:
    """Mail is still stored, and senders are told. A turn or a job that is running goes on to its end."""
    call.office.pause(call.options.whom)
    whom = call.options.whom or "everyone"
    call.show({"paused": whom}, [("PAUSED", whom)])


@command(
    _WHOM,
    examples="""
        agentpost resume
        agentpost resume reviewer
    """,
)
def resume(call: Call) -> None:
    """It is refused in an agent's session. A loop that is let go starts its count again."""
    call.refuse_agents("`resume`")
    released = call.office.resume(call.options.whom)
    whom = call.options.whom or "everyone"
    rows: list[Row] = [("RESUMED", whom), *(("RELEASED", call.id(each)) for each in released)]
    call.show({"resumed": whom, "released": released}, rows)


def _start(text: str) -> float | datetime:
    try:
        return datetime.fromisoformat(text) if "-" in text[1:] else duration(text)
    except (ValueError, argparse.ArgumentTypeError):
        raise argparse.ArgumentTypeError(f"{text!r:.80} is no duration such as 2h, and no ISO date") from None


@command(
    argument("--since", type=_start, metavar="WHEN", help="such as 2h, or an ISO date and time"),
    argument("--agent", dest="whom", metavar="AGENT", help="only what this agent sent or received"),
    argument("--follow", "-f", action="store_true", help="go on printing new letters, until Ctrl-C"),
    LIMIT._replace(
        settings=LIMIT.settings | {"default": None, "help": "the latest N (default: 50, or all with --since)"}
    ),
    examples="""
        agentpost log --since 2h
        agentpost log --agent reviewer --follow
    """,
)
def log(call: Call) -> None:
    """It lists each letter once, oldest first, and claims nothing. --follow --json prints one a line."""
    given = call.options
    if given.limit is None:
        given.limit = 50 if given.since is None else 0
    agent = given.whom and _mailbox_name(call, given.whom)
    # The feed begins before the listing, so that no letter falls between the two.
    events = call.office.events() if given.follow else None
    # One letter more than the limit shows whether any are left out.
    found = call.office.log(since=given.since, agent=agent, limit=call.limit and call.limit + 1)
    letters = found[-given.limit :]
    if events is None:
        columns = ["Sent", "Id", "From", "To", "Kind", "Subject"]
        call.show(letters, [_row(call, each) for each in letters], columns, "No mail.")
        if len(letters) < len(found):
            note(f"showing the latest {call.limit}. Pass --limit 0 for all.")
        return
    for letter in _followed(letters, events):
        if not agent or agent in (letter.sender, *letter.recipients):
            call.show(letter, [(letter.date, *_row(call, letter)[1:])])
            sys.stdout.flush()


def _mailbox_name(call: Call, address: str) -> str:
    """Take a name, or any address of one mailbox, such as `human`."""
    try:
        return call.directory.get(address).name
    except agentpost.UnknownAgent:
        with suppress(agentpost.AgentPostError):
            if len(names := call.directory.resolve(address)) == 1:
                return names[0]
        raise


def _followed(
    letters: Sequence["agentpost.Envelope"], events: Iterator["agentpost.OfficeEvent"]
) -> Iterator["agentpost.Envelope"]:
    yield from letters
    seen = {letter.token for letter in letters}
    for event in events:
        if event.envelope and event.change == "delivered" and event.envelope.token not in seen:
            if len(event.envelope.recipients) > 1:  # Each copy has an event of its own.
                seen.add(event.envelope.token)
            yield event.envelope


def _row(call: Call, letter: "agentpost.Envelope") -> Row:
    sent, short_id = call.time(letter.date), call.id(letter.message_id)
    # Only the human reads everybody's mail.
    subject = headline(call.office, letter) if call.caller.at_terminal else letter.subject
    return sent, short_id, letter.sender, letter.recipients, letter.kind, subject


@command(
    argument(
        "--idle", type=duration, default="7d", metavar="DURATION", help="silent this long (default: 7d)"
    ),
    argument("--yes", action="store_true", help="remove them without asking"),
    examples="""
        agentpost prune
        agentpost prune --idle 30d --yes
    """,
)
def prune(call: Call) -> None:
    """It shows the agents that it would remove, and asks. Without a terminal or --yes it removes nothing.
    An agent that is live, is in a turn, or holds a task or a lock, stays. Registering a name again brings
    its mail back.
    """
    call.expect_office()
    idle = call.office.idle_agents(call.options.idle)
    if not call.options.yes:
        _show_idle(call, "WOULD-REMOVE", idle)
        if not (idle and _is_confirmed(call, len(idle))):
            return
    call.refuse_agents("Removing agents")
    _show_idle(call, "REMOVED", call.office.prune(call.options.idle, only=[each.name for each in idle]))


def _show_idle(call: Call, verdict: str, agents: Sequence["agentpost.IdleAgent"]) -> None:
    rows = [(verdict, each.name, call.time(each.last_active), each.unread) for each in agents]
    call.show(agents, rows, ["", "Agent", "Active", "Unread"], "No agent has been idle for that long.")


def _is_confirmed(call: Call, count: int) -> bool:
    if call.on_terminal and is_terminal(0):
        return user_says_yes(f"Remove these {count}, and keep their mail?")
    note("nothing was removed. Add --yes to remove these agents. Their mail is kept.")
    return False
