"""The two ways out: the desktop, and the services that Apprise reaches. Text travels only as data."""

import json
import os
import subprocess
import sys
import threading
from importlib.util import find_spec
from typing import NamedTuple

import attrs

from agentpost._alerts.settings import AlertSettings, read_settings
from agentpost._store.system.desktop import notifier
from agentpost._store.system.processes import find_program, runnable

DESKTOP, SERVICES = "desktop", "services"

_PATIENCE_SECONDS = 20


class Alert(NamedTuple):
    title: str
    body: str


@attrs.frozen
class Outcome:
    """What became of an alert at one place."""

    place: str
    """`desktop`, or a service's number and scheme. It never holds the rest of the URL."""
    problem: str = ""
    """Empty if the alert was taken."""
    may_have_arrived: bool = True


def obstacle(outlet: str) -> str:
    """Say what this process lacks to use `desktop` or `services`, if anything."""
    if outlet == SERVICES:
        return "" if find_spec("apprise") else "it needs the extra agentpost[alerts]"
    program = notifier("", "")[0][0]
    return "" if find_program(program) else f"{program} is not installed"


def chosen_outlets(settings: AlertSettings) -> list[str]:
    return [name for name, is_on in ((DESKTOP, settings.desktop), (SERVICES, settings.services)) if is_on]


def service_names(settings: AlertSettings) -> list[str]:
    """Return a name for each service that is safe to show."""
    return [f"{number} {url.partition('://')[0]}" for number, url in enumerate(settings.services, 1)]


def send(outlet: str, alert: Alert, settings: AlertSettings) -> list[Outcome]:
    if problem := obstacle(outlet):
        return [Outcome(outlet, problem, may_have_arrived=False)]
    if outlet == DESKTOP:
        return [_run(DESKTOP, *notifier(*alert))]

    names, outcomes = service_names(settings), dict[str, Outcome]()

    def send_to(name: str, url: str) -> None:
        # A URL goes by standard input, because any user can read a command line.
        program = os.path.join(os.path.dirname(__file__), "apprise_program.py")
        outcomes[name] = _run(name, [sys.executable, "-P", program], json.dumps([url, *alert]))

    # Python waits for a thread pool at its exit, so a service that hangs would hold up the program's end.
    services = zip(names, settings.services, strict=True)
    threads = [threading.Thread(target=send_to, args=service, daemon=True) for service in services]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return [outcomes[name] for name in names]


def send_trial() -> tuple[Outcome, ...]:
    """Send a trial alert to every place that is set up, and wait for the outcomes."""
    settings, alert = read_settings(), Alert("AgentPost: a trial alert", "Alerts reach you here.")
    return tuple(outcome for outlet in chosen_outlets(settings) for outcome in send(outlet, alert, settings))


def _run(place: str, command: list[str], given: str = "") -> Outcome:
    try:
        done = subprocess.run(
            runnable(command),
            input=given.encode(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            cwd="/",
            timeout=_PATIENCE_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return Outcome(place, f"it did not answer in {_PATIENCE_SECONDS} seconds")
    except (OSError, ValueError) as error:
        return Outcome(place, str(error), may_have_arrived=False)
    if done.returncode == 0:
        return Outcome(place)
    last_line = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    return Outcome(place, last_line[:200] or f"it ended with code {done.returncode}", may_have_arrived=False)
