"""`agentpost serve`, and the commands that say who may use it."""

import getpass
import os
import sys
from pathlib import Path

import attrs

from agentpost import OPERATOR_NAME, IdentityMismatch, InvalidInput, NotFound, hub_url
from agentpost.inputs import absolute_path
from agentpost.system import is_terminal
from agentpost_cli.extras import require_extra
from agentpost_cli.frame import Call, UsageError, argument, command
from agentpost_cli.hosts import is_in_agent
from agentpost_cli.hub.access.rate_limit import USUAL_PER_MINUTE
from agentpost_cli.hub.access.sessions import LINK_SECONDS, links_of
from agentpost_cli.hub.access.tokens import Grant, Role, Tokens
from agentpost_cli.hub.site import DEFAULT_PORT, Site
from agentpost_cli.output import note, print_json

_PORT = argument("--port", type=int, default=DEFAULT_PORT, help="the hub's port (default: %(default)s)")


@command(
    argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)"),
    _PORT,
    argument("--url", help="the address that people use, if a proxy or a DNS name stands in front"),
    argument("--allow-host", action="append", default=[], metavar="NAME", help="a further name to answer to"),
    argument("--tls-cert", metavar="FILE", help="serve HTTPS with this PEM certificate"),
    argument("--tls-key", metavar="FILE", help="its key, unless that is in the same file"),
    argument("--plain-http", action="store_true", help="do without TLS beyond loopback"),
    argument("--operator", default="operator", metavar="NAME", help="your mailbox (default: %(default)s)"),
    argument("--folder", default=".", metavar="DIR", help="where relative lock paths start (default: here)"),
    argument(
        "--rate-limit",
        type=int,
        default=USUAL_PER_MINUTE,
        metavar="N",
        help="a token's requests a minute (default: %(default)s)",
    ),
    examples="""
        agentpost serve
        agentpost serve --host 0.0.0.0 --tls-cert hub.pem --tls-key hub.key
        agentpost serve --url https://post.example.org
    """,
)
def serve(call: Call) -> None:
    """On loopback it prints a one-time sign-in link. Anywhere else it needs `agentpost hub-login` first.
    Port 0 picks a free port. The office is made if it is not there.
    """
    _refuse_clients(call)
    require_extra("hub")
    options = call.options
    if options.operator != OPERATOR_NAME:
        call.refuse_agents("--operator")
    if options.rate_limit < 1:
        raise UsageError("--rate-limit takes a number from 1 up")
    if options.tls_key and not options.tls_cert:
        raise UsageError("--tls-key needs --tls-cert")
    if not os.path.isdir(folder := os.path.normpath(absolute_path(options.folder))):
        raise InvalidInput(f"There is no folder {options.folder!r:.200}. Give --folder one that exists.")
    site = Site(options.host, options.port, options.url, tuple(options.allow_host), bool(options.tls_cert))
    if not site.is_private:
        _require_protection(call, site)
    if not call.office.exists:
        call.office.configure()

    from agentpost_cli.hub import server
    from agentpost_cli.hub.office import Hub

    with server.listen(site.host, site.port) as listener:
        site = attrs.evolve(site, port=listener.getsockname()[1])
        hub = Hub(call.office, site, folder=folder, operator=options.operator, rate_limit=options.rate_limit)
        try:
            hub.open_operators_mailbox()
        except InvalidInput as error:
            raise InvalidInput(f"Cannot use --operator: {error}") from None
        server.run(
            hub,
            listener,
            certificate=options.tls_cert,
            key=options.tls_key,
            on_ready=lambda: _greet(call, site),
        )


@command(
    _PORT,
    examples="""
        agentpost hub-link
        agentpost hub-link --port 9000
    """,
)
def link(call: Call) -> None:
    """It works only for a hub that is kept to loopback. If `serve` was given a --port, give it here too."""
    _refuse_agents()
    address = _new_link(call, Site(port=call.options.port))
    call.show({"link": address}, [(address,)])


@command(
    argument("--reset", action="store_true", help="remove the login, and sign everybody out"),
    examples="""
        agentpost hub-login
        agentpost hub-login --reset
    """,
)
def login(call: Call) -> None:
    """It asks for a new password, shows a key for your authenticator app, and asks for a code from it.
    That replaces any earlier login, and signs everybody out. Agents' tokens stay valid.
    """
    _refuse_clients(call)
    require_extra("hub")
    from agentpost_cli.hub.access.login import MIN_PASSWORD, Login, check_password, new_seed

    _refuse_agents()
    owner = Login(_root(call))
    if call.options.reset:
        owner.reset()
        call.show({"enrolled": False}, [("The login is removed, and everybody is signed out.",)])
        return
    password = check_password(_ask(f"New password ({MIN_PASSWORD} characters or more): ", hidden=True))
    if is_terminal(0) and _ask("The same again: ", hidden=True) != password:
        raise InvalidInput("The two passwords differ, so nothing changed. Try again.")
    seed, address = new_seed()
    note(f"add this key to your authenticator app (time-based):\n\n  {seed}\n  {address}\n")
    owner.enrol(password, seed, _ask("Its current code: "))
    call.show({"enrolled": True}, [("The login is enrolled. Sign in with the app's next code.",)])


@command(
    argument("agents", nargs="*", metavar="AGENTS", help="the agents that it acts as, with commas"),
    argument("--invite", action="store_true", help="let its holder join as one new agent"),
    argument("--observer", action="store_true", help="let its holder read everything, and change nothing"),
    argument("--label", default="", help="a note on who holds it"),
    examples="""
        agentpost hub-token builder --label "CI container"
        agentpost hub-token --invite
    """,
)
def token(call: Call) -> None:
    """It is shown once. Only its hash is kept."""
    options = call.options
    if [bool(options.agents), options.invite, options.observer].count(True) != 1:
        raise UsageError("give one of AGENTS, --invite and --observer")
    role = Role.INVITATION if options.invite else Role.OBSERVER if options.observer else Role.AGENT
    grant, secret = Tokens(_root(call)).issue(role, options.agents, options.label)
    if call.as_json:
        print_json({"token": secret, "grant": grant})
    else:
        print(secret)  # Not in a table, which would fold it.


@command(examples="agentpost hub-tokens")
def tokens(call: Call) -> None:
    _refuse_clients(call)
    _show_grants(call, Tokens(call.office.root).grants())


@command(
    argument("id", metavar="ID", help="an id from `hub-tokens`"), examples="agentpost hub-revoke k-1a2b3c4d"
)
def revoke(call: Call) -> None:
    """A running hub refuses it from the next request on."""
    _show_grants(call, [Tokens(_root(call)).revoke(call.options.id)])


def _refuse_clients(call: Call) -> None:
    if hub_url(call.root):
        raise InvalidInput(
            "This needs the office's folder, but the office here is a hub. Do it on the hub's machine, "
            "with the office's folder as --root."
        )


def _refuse_agents() -> None:
    if is_in_agent():
        raise IdentityMismatch("Whoever signs in writes as the human. Ask your user to run this.")


def _show_grants(call: Call, grants: list[Grant]) -> None:
    rows = [(each.id, each.role, each.agents, each.label, call.time(each.issued)) for each in grants]
    call.show(
        grants, rows, ["Id", "Role", "Agents", "Label", "Issued"], "No tokens. Try `agentpost hub-token`."
    )


def _root(call: Call) -> Path:
    _refuse_clients(call)
    if not call.office.exists:
        raise NotFound(f"There is no office at {call.office.root}. Run `agentpost init`.")
    return call.directory.root


def _require_protection(call: Call, site: Site) -> None:
    from agentpost_cli.hub.access.login import Login

    if not Login(_root(call)).is_enrolled:
        raise InvalidInput("Beyond loopback the hub needs a login. Run `agentpost hub-login` first.")
    if not (site.is_encrypted or call.options.plain_http):
        raise InvalidInput(
            "Beyond loopback, tokens and passwords would cross the network unencrypted. Give --tls-cert, "
            "or an https --url behind a proxy, or --plain-http on a network that you trust."
        )


def _greet(call: Call, site: Site) -> None:
    address = _new_link(call, site) if site.is_private and not is_in_agent() else None
    if call.as_json:
        print_json({"url": site.address, "port": site.port, "link": address})
        return
    print(f"AgentPost serves {call.office.root} at {site.address}\n")
    print(f"  Console  {address or f'{site.address}/login'}")
    if address:
        another = f"agentpost hub-link --port {site.port}"
        print(f"           Works once, within {LINK_SECONDS // 60} minutes. For another: {another}")
    print(f"  Agents   {site.address}/prompts/agent", flush=True)


def _new_link(call: Call, site: Site) -> str:
    return f"{site.address}/login?link={links_of(_root(call)).issue()}"


def _ask(prompt: str, *, hidden: bool = False) -> str:
    if hidden and is_terminal(0):
        return getpass.getpass(prompt)
    print(prompt, end="" if is_terminal(0) else "\n", file=sys.stderr, flush=True)
    return sys.stdin.readline().rstrip("\r\n")
