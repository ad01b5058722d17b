"""`agentpost alerts`: show, set up and try the human's alerts."""

import sys
from getpass import getpass

import attrs

from agentpost import IdentityMismatch, InvalidInput, NotFound, alerts
from agentpost.system import is_terminal
from agentpost_cli.extras import how_to_add, require_extra
from agentpost_cli.frame import DONE, FAILED, Argument, Call, argument, command
from agentpost_cli.hosts import is_in_agent
from agentpost_cli.output import Row, note

_SWITCHES = ("desktop", "text", "only_mine")


def _switch(name: str, meaning: str) -> Argument:
    return argument(name, type=str.lower, choices=("on", "off"), help=meaning)


@command(
    _switch("--desktop", "alert on this machine's desktop (default: on)"),
    argument(
        "--add", nargs="?", const="-", metavar="URL", help="also alert this Apprise URL; alone, it asks"
    ),
    argument("--remove", type=int, metavar="N", help="stop alerting the service with this number"),
    _switch("--text", "quote the start of the letter, or the task's title (default: off)"),
    _switch("--only-mine", "leave out what agents may yet settle (default: off)"),
    argument("--test", action="store_true", help="send a trial alert to each place"),
    examples="""
        agentpost alerts
        agentpost alerts --add ntfys://TOPIC --test
        agentpost alerts --desktop off
    """,
)
def alerts_command(call: Call) -> int:
    """You get one alert when something joins `needs-you` and stays for a few seconds. The settings hold
    for all your offices. Only the human can change them: at a terminal, or with --operator.
    A service's URL is never shown.
    """
    given = call.options
    if any(getattr(given, name) is not None for name in (*_SWITCHES, "add", "remove")):
        call.require_human("Changing alerts")
        alerts.write_settings(_changed(call, alerts.read_settings()))
    if given.test:
        return _try(call)
    _show(call, alerts.read_settings())
    return DONE


def _changed(call: Call, settings: alerts.AlertSettings) -> alerts.AlertSettings:
    given, services = call.options, list(settings.services)
    if given.remove is not None:
        if not 1 <= given.remove <= len(services):
            raise NotFound(f"There is no service {given.remove}. `agentpost alerts` lists them.")
        del services[given.remove - 1]
    if given.add is not None:
        services.append(_service_url(given.add))
    switches = {name: value == "on" for name in _SWITCHES if (value := getattr(given, name))}
    return attrs.evolve(settings, services=services, **switches)


def _service_url(given: str) -> str:
    require_extra("alerts")
    from apprise import Apprise

    if given == "-":
        given = getpass("Apprise URL (not shown): ") if is_terminal(0) else sys.stdin.readline()
    if not Apprise().add(url := given.strip()):
        raise InvalidInput(
            "Apprise does not understand that URL. Its documentation gives each service's form."
        )
    return url


def _show(call: Call, settings: alerts.AlertSettings) -> None:
    names = alerts.service_names(settings)
    switches = {name: getattr(settings, name) for name in _SWITCHES}
    obstacles = {
        "desktop": alerts.obstacle("desktop") if settings.desktop else "",
        "services": alerts.obstacle("services") if names else "",
    }
    if obstacles["services"]:
        obstacles["services"] += f". {how_to_add('alerts')}"
    rows: list[Row] = [
        *(
            (name.upper().replace("_", "-"), "on" if is_on else "off", obstacles.get(name, ""))
            for name, is_on in switches.items()
        ),
        *(("SERVICE", name, obstacles["services"]) for name in names),
        ("FILE", alerts.settings_path(), ""),
    ]
    call.show(switches | {"services": names, "obstacles": obstacles, "file": alerts.settings_path()}, rows)


def _try(call: Call) -> int:
    if is_in_agent():
        raise IdentityMismatch("An agent may not try alerts. To reach the human, ask `operator` a question.")
    with call.busy("Sending"):
        outcomes = alerts.send_trial()
    if not outcomes:
        raise InvalidInput("Alerts go nowhere. Pass `--desktop on`, or `--add URL`.")
    call.show(outcomes, [("FAIL" if each.problem else "ok", each.place, each.problem) for each in outcomes])
    if alerts.read_settings().services and alerts.obstacle("services"):
        note(how_to_add("alerts"))
    return FAILED if any(each.problem for each in outcomes) else DONE
