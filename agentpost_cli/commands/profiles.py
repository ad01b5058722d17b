"""Commands for nameplates and addresses."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import agentpost
from agentpost.inputs import is_remote
from agentpost.system import is_terminal
from agentpost_cli.address_takeover import warning_of_takeover
from agentpost_cli.frame import ACTING, AGENT, LIMIT, Call, argument, command
from agentpost_cli.output import NOBODY, note

if TYPE_CHECKING:
    from agentpost import Colleague

_LISTS = {
    "roles": "jobs that it fills, such as 'code review'",
    "projects": "projects that it belongs to",
    "project_roots": "folders in which commands act as this agent",
    "specialties": "fields that it knows",
    "handles": "requests to send here, in the words that an asker would use",
    "does_not_handle": "nearby requests that belong to somebody else",
    "interrupted_by": "agents and groups that may interrupt its turns (default: everyone)",
}
_OTHER_FIELDS = ("display_name", "kind", "summary", "organization", "interrupts_per_hour", "private")


@command(
    argument("name", metavar="NAME", help="1 to 64 of a-z, 0-9, _ and -; one is derived from José or 张伟"),
    argument("--display-name", metavar="TEXT", help="what people call it; this is an address too"),
    argument("--kind", metavar="project|role|specialist|hybrid"),
    argument("--summary", metavar="TEXT", help="one sentence on what it looks after"),
    argument("--organization", metavar="TEXT"),
    *(
        argument(f"--{name.replace('_', '-')}", action="append", metavar="LIST", help=about)
        for name, about in _LISTS.items()
    ),
    argument(
        "--interrupts-per-hour", type=int, metavar="N", help="further interrupts wait for the turn's end"
    ),
    argument("--private", action="store_true", default=None, help="keep it from other offices"),
    argument("--public", action="store_false", default=None, dest="private", help="undo --private"),
    examples="""
        agentpost profile-register storage --display-name "Storage Engineer" --kind specialist \\
        --summary "Owns the database schema and its migrations." --projects shop \\
        --handles "schema changes,slow queries" --does-not-handle "backups"
    """,
)
def register(call: Call) -> None:
    """A profile is a nameplate: others search it to decide whom to ask. To be found:

    - Say what you look after for good, not what you are doing today. That is for `status-set`.
    - Use the words that an asker would: "slow queries", not "helpful expert".
    - Give two to five --handles, and name your neighbours' work in --does-not-handle.
    - Keep a role or handle to yourself if it should work as an address.
    - Check the result with `agentpost agents-find --all "a typical request"`.

    Lists take commas. Registering again changes only the fields given.
    """
    given = vars(call.options)
    fields: dict[str, Any] = {name: given[name] for name in _OTHER_FIELDS if given[name] is not None}
    fields |= {name: ",".join(given[name]) for name in _LISTS if given[name]}
    if "project_roots" in fields:
        fields["project_roots"] = fields["project_roots"].split(",")
    with warning_of_takeover(call.directory, call.options.name):
        profile = call.directory.register(call.options.name, **fields)
    call.show(profile, [("REGISTERED", profile.name)])
    if "interrupted_by" in fields:
        _warn_of_strangers(call, profile.interrupted_by)


@command(
    argument("name", metavar="NAME"),
    argument("--delete-mail", action="store_true", help="also delete all of its mail, for good"),
    argument("--yes", action="store_true", help="do not ask before deleting mail"),
    examples="agentpost profile-remove reviewer",
)
def remove(call: Call) -> None:
    given = call.options
    # An agent that was removed has no profile to look up, but its mail may still be kept.
    was_removed = given.delete_mail and call.directory.removed_at(given.name)
    name = given.name if was_removed else call.directory.get(given.name).name
    if given.delete_mail and not given.yes:
        if not is_terminal(0):
            raise agentpost.InvalidInput(f"This would delete {name}'s mail for good. Add --yes to confirm.")
        print(f"Type {name} to delete its mail for good: ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip() != name:
            raise agentpost.InvalidInput("That is not its name, so nothing was removed.")
    kept = call.directory.remove(name, delete_mail=given.delete_mail)
    call.show({"name": name, "letters_kept": kept}, [("REMOVED", name)])
    if kept:
        note(f"{kept} letters are kept, and come back if {name} is registered again.")


@command(
    argument("--all", action="store_true", help="offline agents too"),
    argument("--offline", action="store_true", help="offline agents only"),
    LIMIT,
    examples="agentpost profiles --all",
)
def profiles(call: Call) -> None:
    everyone = call.directory.find(include_offline=True)
    chosen = [each for each in everyone if call.options.all or each.presence.is_live != call.options.offline]
    shown = chosen[: call.limit]
    rows = [(each.name, each.presence.state, each.profile.kind, each.profile.summary) for each in shown]
    empty = "" if everyone else NOBODY
    call.show([each.profile for each in shown], rows, ["Name", "Presence", "Kind", "Summary"], empty)
    call.note_cut(len(shown), len(chosen))
    if not call.options.offline:
        _note_hidden(chosen, everyone)


@command(LIMIT, examples="agentpost identities")
def identities(call: Call) -> None:
    everyone = call.directory.find(include_offline=True)
    shown = everyone[: call.limit]
    rows = [
        (
            each.name,
            each.presence.state,
            each.profile.display_name,
            each.profile.projects,
            each.profile.roles,
            each.profile.handles,
        )
        for each in shown
    ]
    call.show(shown, rows, ["Name", "Presence", "Display name", "Projects", "Roles", "Handles"], NOBODY)
    call.note_cut(len(shown), len(everyone))


@command(argument("label", metavar="LABEL"), ACTING, examples='agentpost resolve "code review"')
def resolve(call: Call) -> None:
    try:
        names = (call.channel if call.named_agent else call.directory).resolve(call.options.label)
    except agentpost.AmbiguousAddress as tie:
        try:
            names = call.channel.resolve(call.options.label)  # The caller's own project may decide.
        except agentpost.AgentPostError:
            raise tie from None
    call.show(names, [(name, call.directory.presence(name).state) for name in names], ["Name", "Presence"])


@command(
    argument("query", nargs="*", metavar="QUERY", help="the job, in your own words"),
    argument("--role"),
    argument("--project"),
    argument("--specialty"),
    argument("--all", action="store_true", help="offline agents too"),
    LIMIT,
    examples='agentpost agents-find "database migration" --all',
)
def find(call: Call) -> None:
    given = call.options
    fitting = call.directory.find(
        " ".join(given.query),
        role=given.role,
        project=given.project,
        specialty=given.specialty,
        include_offline=True,
    )
    chosen = [each for each in fitting if given.all or each.presence.is_live]
    shown = chosen[: call.limit]
    rows = [
        (each.name, each.presence.state, "; ".join(each.reasons) or each.profile.summary) for each in shown
    ]
    call.show(
        shown, rows, ["Name", "Presence", "Why"], "" if fitting else "No nameplate fits. Try other words."
    )
    call.note_cut(len(shown), len(chosen))
    _note_hidden(chosen, fitting)


@command(ACTING, examples="agentpost whoami")
def whoami(call: Call) -> None:
    identity = call.directory.identify(agent=call.named_agent, or_operator=True)
    call.show(identity, [(identity.name, identity.how)], ["Agent", "Chosen by"])


@command(AGENT, ACTING, examples='export AGENTPOST_TOKEN="$(agentpost token reviewer)"')
def token(call: Call) -> None:
    """It is shown once, and replaces the last. Pass it in AGENTPOST_TOKEN."""
    issued = call.directory.issue_token(call.agent)
    call.show({"name": call.agent, "token": issued}, [(issued,)])


def _warn_of_strangers(call: Call, entries: Sequence[str]) -> None:
    """It is no error, because they may be registered next. Other offices' agents may not be known yet."""
    known = {"everyone", *call.directory.groups(), *(each.name for each in call.directory.profiles())}
    for entry in entries:
        if (name := entry.lower().removeprefix("@")) not in known and not is_remote(name):
            note(f"warning: --interrupted-by names {entry!r}, which is no agent or group so far.")


def _note_hidden(chosen: Sequence["Colleague"], everyone: Sequence["Colleague"]) -> None:
    if hidden := len(everyone) - len(chosen):
        note(f"{hidden} offline not shown. Add --all to see them; they can still be sent mail.")
