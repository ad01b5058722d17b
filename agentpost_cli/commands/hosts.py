"""Commands that connect coding agents and their folders to the office."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import NamedTuple

import agentpost
from agentpost.hosting import HostSession, Join, connecting_agents
from agentpost.system import become, is_terminal, taking_turns
from agentpost_cli import hosts
from agentpost_cli.frame import DONE, FAILED, USAGE, Argument, Call, UsageError, argument, command
from agentpost_cli.hosts import joining
from agentpost_cli.hosts.checks import PYTHON, how_to_arm
from agentpost_cli.hosts.host import Host
from agentpost_cli.hosts.installation import Installation
from agentpost_cli.hosts.processes import HostFailed, on_path
from agentpost_cli.hosts.shell_environment import variables_of_others
from agentpost_cli.output import Row, note, report_failure
from agentpost_cli.text_input import user_says_yes

PROJECT = argument("--project", metavar="DIR", help="the project's folder (default: the working folder)")
TRUST = argument(
    "--trust", action="store_true", help="grant hook trust, allow rules and the sandbox's writable root"
)


class Result(NamedTuple):
    value: dict[str, object]
    rows: list[Row]


def _host_argument(default: str) -> Argument:
    help_text = f"{', '.join(hosts.NAMES)} (default: {default})"
    return argument("host", nargs="?", choices=hosts.NAMES, metavar="HOST", help=help_text)


@command(
    argument("label", nargs="?", metavar="AGENT", help="a name or label (default: the folder's own agent)"),
    argument("--cli", choices=[*hosts.NAMES, PYTHON], help="the host to set up (default: the one calling)"),
    PROJECT,
    argument(
        "--new", action="store_true", help="register the agent too; by default it is named after the folder"
    ),
    TRUST,
    argument("--hub", metavar="URL", help="join this hub with AGENTPOST_HUB_TOKEN, and remember both here"),
    argument("--plain-http", action="store_true", help="let that token travel without TLS beyond loopback"),
    examples="""
        agentpost join builder --hub https://post.example.org
        agentpost join "Agent One" --new
        agentpost join --new
        agentpost join reviewer --cli codex --project ~/src/store --trust
    """,
)
def join(call: Call) -> None:
    """A folder's first agent is its default. Start a later one with `agentpost HOST --agent NAME`."""
    session = hosts.calling_session(call.root)
    cli = call.options.cli or (session.host if session else None)
    if call.options.trust and hosts.is_in_host():  # A host's sandbox may let a model run `join` unasked.
        raise agentpost.InvalidInput(
            f"Leave out --trust. Only the user grants that, with `agentpost install {cli or 'HOST'} --trust`."
        )
    folder = joining.project_folder(call.options.project)
    if call.options.hub is not None:
        _join_hub(call, cli, folder)
        return
    if agentpost.hub_url(call.root) and not call.options.new:
        raise agentpost.InvalidInput(
            "The office here is a hub, so add `--hub URL` to join it. To join a local office instead, run "
            "`agentpost disconnect` or unset AGENTPOST_ROOT."
        )
    label, is_new = call.options.label, call.options.new
    if is_new and not (label or call.options.project):
        folder = joining.checkout_top(folder)
    rules = Join(str(folder), new=is_new, session=session, root=call.root)

    def choose() -> str:
        if is_new:
            agent = joining.new_name(call.directory, rules, label)
        else:
            agent = joining.existing_agent(call.directory, label, folder)
        rules.check(agent)
        return agent

    with taking_turns(folder):  # Another join may be between registering its agent and marking the folder.
        choose()  # A join that is refused installs nothing.
    installed = _install(call, hosts.load(cli), folder) if cli in hosts.NAMES else Result({}, [])
    with taking_turns(folder):
        agent = choose()
        joining.register(call.directory, agent, label)
        joined = _join(call, rules, agent, cli, folder)
    _show(call, joined, installed)


@command(
    _host_argument("all on PATH"),
    argument("--agent", metavar="AGENT", help="also join the project to this agent"),
    PROJECT,
    TRUST,
    examples="""
        agentpost install
        agentpost install claude --trust
        agentpost install codex --agent reviewer --project ~/src/store
    """,
)
def install(call: Call) -> int:
    """Run it again to upgrade. Without --trust, or a yes at a terminal, it prints the steps that are left."""
    folder = joining.project_folder(call.options.project)
    also_joins = call.options.agent or call.options.project
    if call.options.host is None:
        if also_joins:
            raise UsageError("--agent and --project need a HOST")
        return _install_all(call, folder)
    host = hosts.load(call.options.host)
    if not also_joins:
        _show(call, _install(call, host, folder))
        return DONE
    agent = joining.existing_agent(call.directory, call.options.agent, folder)
    rules = Join(str(folder), session=hosts.calling_session(call.root), root=call.root)
    rules.check(agent)
    installed = _install(call, host, folder)
    _show(call, _join(call, rules, agent, host.name, folder), installed)
    return DONE


@command(
    argument("agent", nargs="?", metavar="AGENT", help="who leaves (default: the caller)"),
    argument("--cli", choices=[*hosts.NAMES, PYTHON], help="unbind only this host's sessions"),
    PROJECT,
    examples="agentpost disconnect",
)
def disconnect(call: Call) -> None:
    """The agent leaves the folder's marker, and its sessions there are unbound. Profile and mail stay."""
    folder = joining.project_folder(call.options.project)
    if agentpost.hub_url(call.root) or call.options.project:
        from agentpost_cli.hub import joining as hub_joining

        with chdir(folder):
            url = agentpost.hub_url(call.root)
        for session in _sessions_in(folder, hosts.NAMES, url) if url else ():
            session.disconnect()
        if hub_joining.leave(call, folder):
            return
    agent, home = joining.leaver(call.directory, call.options.agent, folder)
    host_names = [call.options.cli] if call.options.cli else hosts.NAMES
    _leave(call, [agent], folder if call.options.project else home, host_names)


@command(
    _host_argument("all that are set up"),
    argument("--project", metavar="DIR", help="only unbind this project, and leave the host set up"),
    examples="agentpost uninstall codex",
)
def uninstall(call: Call) -> int:
    """Only AgentPost's own files and entries go."""
    name = call.options.host
    if call.options.project:
        folder = joining.project_folder(call.options.project)
        owners = call.directory.folder_owners(folder)
        agents = sorted({each.name for each in owners if each.folder == str(folder)})
        _leave(call, agents, folder, [name] if name else hosts.NAMES)
        return DONE
    if name is None:
        return _uninstall_all(call)
    _show(call, _uninstall(call, hosts.load(name)))
    return DONE


def launch(name: str, root: str | None, arguments: list[str]) -> int:
    """Become the host's program, acting as an agent. All arguments but `--agent NAME` are the host's."""
    try:
        label, arguments = _take_agent(arguments)
        if arguments in (["-h"], ["--help"]):
            print(f"usage: agentpost {name} [--agent NAME] [HOST ARGUMENTS...]\n\n{launch.__doc__}")
            return 0
        _launch(hosts.load(name), agentpost.Directory(root), label, arguments)
    except UsageError as error:
        report_failure("invalid_input", str(error), as_json=False)
        return USAGE
    except agentpost.AgentPostError as error:
        report_failure(error.code, str(error), as_json=False)
    return FAILED


def _take_agent(arguments: list[str]) -> tuple[str | None, list[str]]:
    """Only in first place is `--agent` ours: Claude Code has an option of that name too."""
    label = None
    if arguments and arguments[0].startswith("--agent="):
        arguments = [*arguments[0].split("=", 1), *arguments[1:]]
    if arguments == ["--agent"]:
        raise UsageError("--agent needs a name.")
    if arguments[:1] == ["--agent"]:
        _, label, *arguments = arguments
    return label, arguments[1:] if arguments[:1] == ["--"] else arguments


def _launch(host: Host, directory: "agentpost.Directory", label: str | None, arguments: list[str]) -> None:
    agent = joining.existing_agent(directory, label, joining.project_folder(None))
    if not on_path(host.program):
        raise HostFailed(f"`{host.program}` is not on PATH. Install {host.title} first.")
    if host.integration(directory.root).install(trust=False):
        note(
            f"Installed in {host.title}. `agentpost doctor --cli {host.name}` shows what needs your consent."
        )
    for variable in variables_of_others(host.name) + hosts.SESSION_VARIABLES[host.name]:
        os.environ.pop(variable, None)
    os.environ["AGENTPOST_ROOT"] = str(directory.root)
    arguments = host.prepare_launch(agent, arguments, directory.root)
    sys.stderr.flush()
    try:
        become([host.program, *arguments])
    except OSError as error:
        raise HostFailed(f"`{host.program}` did not start: {error.strerror}. Install it again.") from error


def _install(call: Call, host: Host, folder: Path) -> Result:
    installation = _begin(call, host, folder)
    if _user_agrees(call, [installation]):
        installation.run(trust=True)
    return _outcome(call, installation)


def _install_all(call: Call, folder: Path) -> int:
    """Set up each host on PATH. One whose settings are broken holds up no other."""
    known = [hosts.load(name) for name in hosts.NAMES]
    if not (found := [host for host in known if on_path(host.program)]):
        programs = ", ".join(host.program for host in known)
        raise HostFailed(f"None of {programs} is on PATH. Install one, or name it: `agentpost install HOST`.")
    begun = []
    failures: dict[str, str] = {}
    for host in found:
        with _noting_failure(host, failures):
            begun.append(_begin(call, host, folder))
    if _user_agrees(call, begun):
        for each in begun:
            with _noting_failure(each.host, failures):
                each.run(trust=True)
    results = [_outcome(call, each) for each in begun]
    rows = [row for result in results for row in result.rows]
    rows += [("FAILED", name, problem) for name, problem in failures.items()]
    if begun:
        rows.append(("NEXT", 'Start an agent, and tell it "Add yourself to AgentPost as Agent One".'))
    call.show({"hosts": [result.value for result in results], "failures": failures}, rows)
    return FAILED if failures else DONE


def _uninstall(call: Call, host: Host) -> Result:
    removed = host.integration(call.directory.root).uninstall()
    for session in HostSession.all_open(host.name, root=call.root):
        session.disconnect()
    row = ("UNINSTALLED" if removed else "NOT-INSTALLED", host.name)
    return Result({"host": host.name, "removed": removed}, [row])


def _uninstall_all(call: Call) -> int:
    results = []
    failures: dict[str, str] = {}
    for host in map(hosts.load, hosts.NAMES):
        with _noting_failure(host, failures):
            if host.integration(call.directory.root).is_installed():
                results.append(_uninstall(call, host))
    rows = [row for result in results for row in result.rows]
    rows += [("FAILED", name, problem) for name, problem in failures.items()]
    value = {"hosts": [result.value for result in results], "failures": failures}
    call.show(value, rows, empty="AgentPost is installed in no host.")
    return FAILED if failures else DONE


@contextmanager
def _noting_failure(host: Host, failures: dict[str, str]) -> Iterator[None]:
    try:
        yield
    except agentpost.AgentPostError as error:
        failures[host.name] = str(error)


def _begin(call: Call, host: Host, folder: Path) -> Installation:
    installation = Installation(host, call.directory.root, folder)
    if not call.office.exists:
        call.office.configure()  # A sandbox can be opened only to a folder that is there.
    installation.run(trust=call.options.trust)
    return installation


def _outcome(call: Call, installation: Installation) -> Result:
    name, steps = installation.host.name, installation.steps_left()
    if installation.missing_grants and not call.options.trust:
        steps.append(f"The user can grant all that with `agentpost install {name} --trust`.")
    rows: list[Row] = [("INSTALLED", name, installation.change), *(("TO-DO", step) for step in steps)]
    return Result({"host": name, "changed": installation.has_changed, "steps": steps}, rows)


def _user_agrees(call: Call, installations: list[Installation]) -> bool:
    """Ask once for all the grants that are missing."""
    wanting = [each for each in installations if each.missing_grants]
    if call.options.trust or not wanting:
        return False
    # A host may give its model's commands a terminal too, and a model's yes is not the user's.
    if not (call.on_terminal and is_terminal(0)) or hosts.is_in_host():
        return False
    for each in wanting:
        steps = (check.fix for check in each.missing_grants)
        print(f"For agents to handle mail unattended, {each.host.title} needs:", *steps, sep="\n  - ")
    return user_says_yes("Do that now?")


def _join_hub(call: Call, cli: str | None, folder: Path) -> None:
    """Sessions in the folder connect at their next hook."""
    from agentpost_cli.hub import joining as hub_joining

    url = call.options.hub
    agent = hub_joining.join(call, url, folder)
    joined = Result({"agent": agent, "hub": url, "folder": folder}, [("JOINED", agent, url, folder)])
    with chdir(folder):  # The join applies there, as it will for the hooks.
        installed = _install(call, hosts.load(cli), folder) if cli in hosts.NAMES else Result({}, [])
    _show(call, joined, installed)


def _join(call: Call, rules: Join, agent: str, cli: str | None, folder: Path) -> Result:
    if not call.options.project:
        folder = joining.home_folder(call.directory, agent, folder)
    session = hosts.calling_session(call.root)
    is_for_itself = rules.binds(agent) and not hosts.is_codex_subagent()
    default, *alternatives = call.directory.join_folder(agent, folder)
    is_bound = session is not None and session.host == cli and is_for_itself
    if session and is_bound:
        process = hosts.load(session.host).calling_process() if session.host in hosts.NAMES else None
        session.join(agent, str(folder), process=process)
    rows: list[Row] = [("JOINED", agent, folder), ("DEFAULT", default)]
    if not is_bound:
        rows.append(("NEXT", _how_to_start(agent, cli, is_default=agent == default)))
    if session and session.agent and session.agent != agent:
        rows.append(("NOTE", f"This session stays {session.agent}."))
    value = {"agent": agent, "project": str(folder), "default": default, "alternatives": alternatives}
    return Result({**value, "host": cli, "session_bound": is_bound}, rows)


def _how_to_start(agent: str, cli: str | None, *, is_default: bool) -> str:
    if cli in hosts.NAMES and not is_default:
        return f"Run `agentpost {cli} --agent {agent}`."
    return how_to_arm(agent, cli)


def _leave(call: Call, agents: list[str], folder: Path, host_names: Sequence[str]) -> None:
    for agent in agents:
        call.directory.leave_folder(agent, folder)
    leaving = _sessions_in(folder, host_names, call.root)
    if not call.options.project and (calling := hosts.calling_session(call.root)):
        leaving.append(calling)
    for session in leaving:
        if session.agent in agents:
            session.disconnect()
    rows: list[Row] = [("DISCONNECTED", agent, folder) for agent in agents]
    if successors := connecting_agents(str(folder), root=call.root):
        rows.append(("NOTE", f"New sessions there connect as {successors[0]}. `agentpost whoami` says why."))
    call.show({"agents": agents, "project": str(folder)}, rows, empty=f"Nobody is joined to {folder}.")


def _sessions_in(folder: Path, host_names: Sequence[str], root: str | None) -> list[HostSession]:
    sessions = (each for name in host_names for each in HostSession.all_open(name, root=root))
    return [each for each in sessions if Path(each.folder or "/").resolve().is_relative_to(folder)]


def _show(call: Call, *results: Result) -> None:
    value = {key: item for result in results for key, item in result.value.items()}
    call.show(value, [row for result in results for row in result.rows])
