"""Commands for the office as a whole."""

import os
import sys
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from agentpost import hub_url
from agentpost.system import is_terminal
from agentpost_cli.frame import DONE, FAILED, Call, argument, command
from agentpost_cli.output import Row, note

if TYPE_CHECKING:
    from agentpost import Purge

_MODE_QUESTION = "Connect agents by themselves when a host starts in a registered project folder? [Y/n] "


@command(
    argument(
        "--connection-mode",
        metavar="auto|manual",
        help="auto reconnects known project roots; manual needs a join",
    ),
    examples="agentpost init --connection-mode manual",
)
def init(call: Call) -> None:
    """The first `profile-register` makes it too. Running this again keeps everything."""
    mode: Any = call.options.connection_mode or os.environ.get("AGENTPOST_CONNECTION_MODE")
    if not mode and not call.office.exists and call.on_terminal and is_terminal(0):
        print(_MODE_QUESTION, end="", flush=True)
        mode = "manual" if sys.stdin.readline().strip().lower().startswith("n") else "auto"
    settings = call.office.configure(connection_mode=mode or call.office.settings.connection_mode)
    call.show(settings, [("OFFICE", call.office.root), ("CONNECTION-MODE", settings.connection_mode)])


@command(examples="agentpost migrate")
def migrate(call: Call) -> None:
    """Run it after an upgrade. It also gives the hosts' idle sessions new watchers.

    For an office of 1.x, stop its agents first. The originals are kept in backup-1x. After a crash, run it
    again.
    """
    from agentpost_cli import hosts

    with ExitStack() as stack:
        progress = None
        if call.on_terminal:
            from agentpost_cli.terminal import progress_bar

            progress = stack.enter_context(progress_bar("Converting letters"))
        done = call.office.migrate(progress)
    if done.backup is None:
        call.expect_office()
        for name in hosts.NAMES:
            hosts.load(name).rearm(call.root)
        call.show(done, [])
        note(f"{call.office.root} is in the current format.")
        return
    rows: list[Row] = [("AGENTS", done.agents), ("LETTERS", done.letters), ("BACKUP", done.backup)]
    call.show(done, rows + [("SKIPPED", path) for path in done.skipped])


@command(
    argument("agent", nargs="?", metavar="AGENT", help="only this agent (default: the whole office)"),
    argument("--project", metavar="DIR", help="also check that this folder is joined"),
    argument("--cli", metavar="HOST", help="also check the set-up of this host, such as claude, or python"),
    examples="""
        agentpost doctor
        agentpost doctor reviewer --cli codex --project .
    """,
)
def doctor(call: Call) -> int:
    """It exits with 1 if any check fails."""
    from agentpost_cli.hosts.checks import host_findings, hub_finding

    if hub_url(call.root):
        findings = [hub_finding(call.root, call.options.agent)]
    else:
        with call.busy("Checking every file"):
            findings = list(call.office.check(call.options.agent))
    if findings[0].ok:  # The office opens.
        findings += host_findings(call.directory, call.options.agent, call.options.cli, call.options.project)
    rows = [
        ("ok" if each.ok else "FAIL", each.check, f"{each.detail} {each.remedy}".strip()) for each in findings
    ]
    call.show(findings, rows, ["", "Check", "Result"])
    return DONE if all(each.ok for each in findings) else FAILED


@command(
    argument("--days", type=float, metavar="N", help="delete threads idle for N days; 0 turns retention off"),
    argument("--run", action="store_true", help="run now, not with the next send"),
    examples="""
        agentpost retention
        agentpost retention --days 30
    """,
)
def retention(call: Call) -> None:
    """A thread goes whole, and never while any of it is unread. By default nothing is deleted."""
    if call.options.days is not None:
        call.office.configure(retention_days=call.options.days)
    call.expect_office()
    with call.busy("Looking for idle threads"):
        if call.options.run:
            call.office.purge()
        found = call.office.retention()
    rows: list[Row] = [("RETENTION", f"{found.days:g} days" if found.days else "off")]
    if found.last_run:
        rows.append(("LAST-RUN", f"removed {_amount(found.last_run)}", call.time(found.last_run.time)))
    if found.next_run:
        rows.append(("NEXT-RUN", f"would remove {_amount(found.next_run)}"))
    call.show(found, rows)


def _amount(purge: "Purge") -> str:
    return f"{purge.threads} threads with {purge.letters} letters"
