"""Commands for groups."""

from difflib import get_close_matches

from agentpost_cli.address_takeover import warning_of_takeover
from agentpost_cli.frame import ACTING, AGENT, LIMIT, Call, argument, command
from agentpost_cli.output import note

_GROUP = argument("group", metavar="GROUP")


@command(
    _GROUP,
    argument("members", nargs="+", metavar="MEMBERS", help="names, with commas; '' removes the group"),
    examples="agentpost group-set reviewers storage,security",
)
def set_group(call: Call) -> None:
    members = ",".join(call.options.members)
    with warning_of_takeover(call.directory, call.options.group if members.strip(", ") else ""):
        _show(call, call.directory.set_group(call.options.group, members))


@command(_GROUP, AGENT, ACTING, examples="agentpost group-join reviewers")
def join(call: Call) -> None:
    """It makes the group if there is none, and says so."""
    group, known = call.options.group, call.directory.groups()
    with warning_of_takeover(call.directory, group):
        _show(call, call.directory.join_group(group, call.agent))
    if len(call.directory.groups()) > len(known):
        hint = "".join(f" Did you mean {name!r}?" for name in get_close_matches(group, known, n=1))
        note(f"the group {group!r} is new.{hint}")


@command(_GROUP, AGENT, ACTING, examples="agentpost group-leave reviewers")
def leave(call: Call) -> None:
    _show(call, call.directory.leave_group(call.options.group, call.agent))


@command(LIMIT, examples="agentpost groups")
def groups(call: Call) -> None:
    found = list(call.directory.groups().items())
    shown = found[: call.limit]
    value = [{"name": name, "members": members} for name, members in shown]
    call.show(value, shown, ["Name", "Members"], "No groups yet. Try `agentpost group-set`.")
    call.note_cut(len(shown), len(found))


def _show(call: Call, members: tuple[str, ...]) -> None:
    call.show({"name": call.options.group, "members": members}, [("GROUP", call.options.group, members)])
