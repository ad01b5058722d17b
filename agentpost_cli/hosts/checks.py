"""What `doctor` and `armed` say about hosts."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import agentpost
from agentpost import AgentPostError, Directory, Finding, InvalidInput, Presence, describe_presence
from agentpost.hosting import connecting_agents, whereabouts
from agentpost.inputs import absolute_path
from agentpost.system import real_path

from . import NAMES, load
from .host import Host
from .integration import Check
from .processes import on_path

PYTHON = "python"


def host_findings(
    directory: Directory, agent: str | None, cli: str | None, project: str | None
) -> list[Finding]:
    """Check the host named, else each that is installed and uses this office."""
    if cli not in (None, PYTHON, *NAMES):
        raise InvalidInput(f"{cli!r} is not a host. Use {', '.join(NAMES)} or {PYTHON}.")
    folder = Path(real_path(absolute_path(project or ".")))
    findings = [_finding("", _check_folder(directory, agent, folder))] if project else []
    if not agentpost.hub_url(directory.root):
        findings += [_finding("", check) for check in _check_holders(directory, agent)]
    for name in [cli] if cli else _installed(directory.root):
        checks = [] if name == PYTHON else list(setup_checks(load(name), directory.root, folder))
        with suppress(AgentPostError):  # With no agent to speak of, there is no consumer to look for.
            if cli:
                checks.append(_check_consumer(directory, directory.identify(folder, agent=agent).name, name))
        findings += [_finding(name, check) for check in checks]
    return findings


def hub_finding(root: str | None, agent: str | None) -> Finding:
    """Check the way to a hub and the token. Only its own machine can check the office's files."""
    try:
        directory = Directory(root)
        name = directory.identify(agent=agent).name
        directory.check_caller(name)
    except AgentPostError as error:
        return _finding("", Check("hub", "The hub cannot be used.", str(error)))
    return _finding("", Check("hub", f"{directory.root} answers, and takes the token for {name}."))


def setup_checks(host: Host, root: Path, project: Path) -> Iterator[Check]:
    integration, install = host.integration(root), f"Run `agentpost install {host.name}`."
    if not integration.is_installed():
        yield Check("installed", f"AgentPost is not installed in {host.title}.", install)
        return
    yield Check("installed", f"AgentPost is installed in {host.title}.")
    try:
        if integration.pending():
            yield Check("current", "The installation is out of date, incomplete or switched off.", install)
        else:
            yield Check("current", "The installation is current.")
        for check in integration.consent_checks(project):
            shortcut = f" Or run `agentpost install {host.name} --trust`." if check.fix else ""
            yield check._replace(fix=check.fix + shortcut)
        yield from integration.obstacles(project)
    except AgentPostError as error:
        yield Check("settings", "Its settings cannot be read.", str(error))
    yield from integration.program_checks()
    yield from environment_checks(root)
    yield Check("wakes", host.reach)


def environment_checks(root: Path) -> Iterator[Check]:
    """Hooks run a bare `agentpost`, which finds the office by the host's environment."""
    if not on_path("agentpost"):
        from agentpost_cli.installer import installer

        yield Check("command", "Hosts call `agentpost`, which is not on PATH.", installer().path_advice())
    if not _is_default(root):
        fix = f"Export AGENTPOST_ROOT={root} in your shell's profile."
        yield Check("office", "Hooks would open another office than this.", fix)


def arming_advice(agent: str, presence: Presence) -> str:
    """What the agent's last host can be woken for, and how to get there if it is not live."""
    if presence.adapter in NAMES and (presence.is_live or not load(presence.adapter).can_be_woken):
        return load(presence.adapter).reach
    if presence.is_live:
        return ""
    if presence.adapter in (PYTHON, *NAMES):
        return how_to_arm(agent, presence.adapter)
    return how_to_arm(agent, None) if presence.last_seen is None else ""


def how_to_arm(agent: str, cli: str | None) -> str:
    if cli is None:
        return f"Run `agentpost HOST --agent {agent}`, where HOST is one of {', '.join(NAMES)}."
    if cli == PYTHON:
        return f"Run a program that holds `AgentRuntime({agent!r})`."
    return load(cli).how_to_arm.format(agent=agent)


def _is_default(root: Path) -> bool:
    if agentpost.hub_url(root) or agentpost.hub_url():
        return Directory().root == root
    return Directory().root.resolve() == root.resolve()


def _installed(root: Path) -> list[str]:
    return [name for name in NAMES if _is_default(root) and load(name).integration(root).is_installed()]


def _check_folder(directory: Directory, agent: str | None, folder: Path) -> Check:
    join = f"Run `agentpost join {agent or 'AGENT'} --project {folder}`."
    agents = connecting_agents(str(folder), root=directory.root)
    if not agents or (agent and agent.lower() not in agents):
        return Check(
            "project", f"A session in {folder} would not connect{f' as {agent}' if agent else ''}.", join
        )
    others = f" `--agent` chooses {', '.join(agents[1:])}." if agents[1:] else ""
    return Check("project", f"A session in {folder} connects as {agents[0]}.{others}")


def _check_holders(directory: Directory, agent: str | None) -> Iterator[Check]:
    with suppress(AgentPostError):  # The office's own checks report a profile that cannot be read.
        names = [directory.get(agent).name] if agent else [each.name for each in directory.profiles()]
        for name, place in whereabouts(names, root=directory.root).items():
            if wrong := place.wrong_holder:
                process = f" (process {wrong.process})" if wrong.process else ""
                why = (
                    f"another session of {name}'s stands by"
                    if wrong.at_home
                    else f"that is not {name}'s folder"
                )
                problem = f"A {wrong.host} session in {wrong.folder}{process} holds {name}, and {why}."
                yield Check("sessions", problem, "Close that session, or run `agentpost join --new` in it.")


def _check_consumer(directory: Directory, agent: str, cli: str) -> Check:
    presence = directory.presence(agent)
    state = f"{agent}: {describe_presence(presence, agentpost.now())}."
    if presence.is_live and presence.adapter != cli:
        fix = f"Close that consumer; until then {cli} is only a standby."
        return Check("consumer", f"{agent} is held by {presence.adapter}.", fix)
    if presence.is_live or (cli != PYTHON and not load(cli).can_be_woken):
        return Check("consumer", state)
    return Check("consumer", state, how_to_arm(agent, cli))


def _finding(host: str, check: Check) -> Finding:
    return Finding(
        check=f"{host} {check.name}".strip(), ok=not check.fix, detail=check.detail, remedy=check.fix
    )
