"""What every command shares: declaring arguments, knowing who acts, and turning failures into exit codes."""

import argparse
import sys
import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import takewhile
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import agentpost
from agentpost_cli.catalogue import COMMANDS
from agentpost_cli.output import Row, note, report_failure
from agentpost_cli.showing import Output

if TYPE_CHECKING:
    from agentpost import AgentChannel, AgentClient, Caller, Directory, Identity, Letter, Mailbox, PostOffice

DONE, FAILED, USAGE, NOTHING = 0, 1, 2, 3
_DASH_ADVICE = ". Put `--` before a text that starts with `-`"

# `_Parser` matches argparse's messages in English, and a search for translations would import `locale`.
vars(argparse)["_"] = lambda message: message


class Argument(NamedTuple):
    names: tuple[str, ...]
    settings: dict[str, Any]


def argument(*names: str, **settings: Any) -> Argument:
    """Declare an argument as for `ArgumentParser.add_argument`."""
    return Argument(names, settings)


def duration(text: str) -> float:
    """The `type` of an argument that takes seconds, or a text such as 2m."""
    from agentpost.inputs import parse_duration

    try:
        return parse_duration(text)
    except agentpost.InvalidInput as error:
        raise argparse.ArgumentTypeError(str(error).removesuffix(".")) from None


AGENT = argument("agent", nargs="?", metavar="AGENT", help="whose mailbox (default: the caller's)")
ACTING = argument("--from", "--agent", dest="acting", metavar="AGENT", help="who acts (default: the caller)")
MESSAGE_ID = argument("id", metavar="ID", help="a message id, whole or as its bare token")
LIMIT = argument(
    "--limit", type=int, default=50, metavar="N", help="show at most N; 0 shows all (default: 50)"
)


class Call(Output):
    """One run of a command."""

    def __init__(self, options: argparse.Namespace) -> None:
        super().__init__(as_json=options.json)
        self.options = options
        self.root: str | None = options.root
        self.named_agent = _named_agent(options)
        self.identity: Identity | None = None

    @cached_property
    def caller(self) -> "Caller":
        from agentpost_cli.hosts import current_caller

        if self.options.as_operator:
            self.refuse_agents("--operator")
            return agentpost.Caller(at_terminal=True)
        return current_caller(self.root)

    @cached_property
    def directory(self) -> "Directory":
        return agentpost.Directory(self.root, caller=self.caller)

    @cached_property
    def office(self) -> "PostOffice":
        return agentpost.PostOffice(self.root)

    @cached_property
    def agent(self) -> str:
        """The acting agent: the one named, else the caller."""
        self.identity = self.directory.identify(agent=self.named_agent, or_operator=True)
        return self.identity.name

    @property
    def is_operator(self) -> bool:
        """Whether the human acts, and not an agent."""
        return self.caller.at_terminal and self.agent == agentpost.OPERATOR_NAME

    def refuse_agents(self, what: str) -> None:
        from agentpost_cli.hosts import is_in_agent

        if is_in_agent():
            raise _only_for_the_human(what, "It is refused in an agent's session, and with AGENTPOST_AGENT")

    def require_human(self, what: str) -> None:
        """Refuse also a script that does not say `--operator`."""
        self.refuse_agents(what)
        if not self.caller.at_terminal:
            raise _only_for_the_human(what, "It needs a terminal, or --operator")

    @cached_property
    def mailbox(self) -> "Mailbox":
        """Reading needs no check of the sender, so this skips `client` and its search for the caller."""
        mailbox = agentpost.Mailbox(self.named_agent or self.agent, root=self.root)
        if mailbox.is_humans():
            self.require_human("The operator's mailbox")
        return mailbox

    @property
    def readable_mail(self) -> "Mailbox | PostOffice":
        """The operator reads and searches the whole office, and an agent its own mail."""
        return self.office if self.is_operator else self.mailbox

    @cached_property
    def client(self) -> "AgentClient":
        agentpost.start_retention_with(_start_retention)
        return agentpost.AgentClient(self.named_agent or self.agent, root=self.root, caller=self.caller)

    @property
    def channel(self) -> "AgentChannel":
        return self.client.channel

    @property
    def limit(self) -> int | None:
        if self.options.limit < 0:
            raise agentpost.InvalidInput("The limit must be a whole number from 0 up.")
        return self.options.limit or None

    def show(self, value: object, rows: Iterable[Row], columns: Sequence[str] = (), empty: str = "") -> None:
        """A listing may be empty because the root is mistaken. If an agent acted, the office is there."""
        rows = list(rows)
        if empty and not (rows or self.identity or self.named_agent):
            self.expect_office()
        super().show(value, rows, columns, empty)

    def expect_office(self) -> None:
        """Refuse a `--root` that holds no office. The default one may be still to come, and gets a note."""
        if self.office.exists:
            return
        problem = f"There is no office at {self.office.root}. Check the path, or run `agentpost init`."
        if self.root is not None:
            raise agentpost.NotFound(problem)
        note(problem)

    def hand_over(self, claimed: "Iterable[Letter]", show: Callable[[], None]) -> None:
        """Show letters that were just claimed. If that fails, they are unread again."""
        try:
            if sys.__stdout__ is None:
                raise OSError("it is closed")
            show()
            sys.stdout.flush()
        except BaseException:
            for letter in claimed:
                try:
                    self.mailbox.release(letter.message_id)
                except agentpost.AgentPostError as error:  # The office may share the output's full disk.
                    note(f"{letter.token} may still be claimed. {error}")
            raise


def _start_retention(root: str) -> None:
    from agentpost_cli.retention_run import start

    start(root)


def _only_for_the_human(what: str, rule: str) -> "agentpost.IdentityMismatch":
    return agentpost.IdentityMismatch(
        f"{what} is for the human. {rule}. If you are an agent, ask your user to run this."
    )


def _named_agent(options: argparse.Namespace) -> str | None:
    """The agent that was typed, as `AGENT` or as `ACTING`."""
    agent: str | None = getattr(options, "agent", None)
    acting: str | None = getattr(options, "acting", None)
    if agent and acting and agent.lower() != acting.lower():
        raise UsageError(f"name {agent} or {acting}, not both: --from says who acts, and is no filter")
    if not options.as_operator:
        return agent or acting
    if acting and acting.lower() != agentpost.OPERATOR_NAME:
        raise UsageError("give --operator or --from, not both")
    return agent or agentpost.OPERATOR_NAME


Action = Callable[[Call], int | None]


class Command(NamedTuple):
    action: Action
    arguments: tuple[Argument, ...]
    examples: str


def command(*arguments: Argument, examples: str) -> Callable[[Action], Command]:
    """Make a command of a function. It returns its exit code, or nothing for success."""
    return lambda action: Command(action, arguments, examples)


class UsageError(Exception):
    """The command line itself is wrong."""


class _HelpWanted(Exception):
    pass


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(message + self._advice(message))

    def _advice(self, message: str) -> str:
        problem, _, words = message.partition(": ")
        if problem.startswith("argument -h"):
            return _DASH_ADVICE
        if problem != "unrecognized arguments":
            return ""
        if not words.startswith("-"):
            return ". Quote a text that has spaces, and check which arguments need an option"

        from difflib import get_close_matches

        close = get_close_matches(words.split()[0].partition("=")[0], self._option_string_actions, 1, 0.75)
        if close:
            return f". The nearest option is {close[0]}"
        return ". There is no such option" if words[:2] == "--" and words[2:3].isalpha() else _DASH_ADVICE

    def format_usage(self) -> str:
        return ""  # Only asked for in case of an error, which shows no usage here.

    def print_help(self, file: object = None) -> NoReturn:
        raise _HelpWanted  # In the middle of an intermixed parse, the help would lack its positionals.


def execute(name: str, chosen: Command, arguments: Sequence[str]) -> int:
    call = None
    as_json = "--json" in takewhile("--".__ne__, arguments)
    try:
        call = Call(_parse(build_parser(name, chosen), list(arguments)))
        if call.options.as_operator:
            call.refuse_agents("--operator")
        if call.root is not None:
            _refuse_root_outside_sandbox(name, call.root)
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: note(f"warning: {message}")
            return chosen.action(call) or DONE
    except _HelpWanted:
        print(build_parser(name, chosen).format_help(), end="")
        return DONE
    except UsageError as error:
        report_failure("invalid_input", f"{error}. See `agentpost {name} --help`.", as_json=as_json)
        return USAGE
    except agentpost.AgentPostError as error:
        report_failure(error.code, f"{error}{_who_acted(call, error)}", as_json=as_json)
        return FAILED


def _refuse_root_outside_sandbox(name: str, root: str) -> None:
    """An office that the model has made could hold links to files that its sandbox keeps it from."""
    from agentpost_cli.hosts import leaves_sandbox

    if leaves_sandbox(name, root):
        raise agentpost.Forbidden(
            "This command runs outside the session's sandbox, so it takes no --root. Leave that out. "
            "For another office, the user starts the host with AGENTPOST_ROOT."
        )


def _parse(parser: argparse.ArgumentParser, arguments: list[str]) -> argparse.Namespace:
    """Let options stand anywhere before `--`, and keep all that follows it as it is."""
    # Intermixed parsing loses a `--`, so what follows it travels behind a NUL, which no argument can hold.
    cut = arguments.index("--") if "--" in arguments else len(arguments)
    options = parser.parse_intermixed_args(
        [*arguments[:cut], *(f"\0{word}" for word in arguments[cut + 1 :])]
    )
    for key, value in vars(options).items():
        if isinstance(value, str):
            setattr(options, key, value.removeprefix("\0"))
        elif isinstance(value, list):
            setattr(options, key, [word.removeprefix("\0") for word in value])
    return options


def build_parser(name: str, chosen: Command) -> argparse.ArgumentParser:
    about = chosen.action.__doc__
    examples = "\n".join(f"  {line.strip()}" for line in chosen.examples.strip().splitlines())
    parser = _Parser(
        prog=f"agentpost {name}",
        description=f"{COMMANDS[name].summary}." + (f"\n\n{_dedented(about)}" if about else ""),
        epilog=f"examples:\n{examples}",
        # With a width given, argparse does not import shutil to look for one.
        formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(
            prog, max_help_position=32, width=100
        ),
        allow_abbrev=False,
    )
    for each in chosen.arguments:
        parser.add_argument(*each.names, **each.settings)
    parser.set_defaults(as_operator=False)
    if not any("--operator" in each.names for each in chosen.arguments):  # `serve` takes a name there.
        parser.add_argument(
            "--operator",
            action="store_true",
            dest="as_operator",
            help="act as the human; refused in an agent's session",
        )
    parser.add_argument("--json", action="store_true", help="print the library's value as JSON")
    parser.add_argument(
        "--root", metavar="DIR", help="the office (default: AGENTPOST_ROOT, else ~/.agentpost)"
    )
    return parser


def _dedented(docstring: str) -> str:
    return docstring.replace("\n    ", "\n").strip() if sys.version_info < (3, 13) else docstring.strip()


def _who_acted(call: Call | None, error: "agentpost.AgentPostError") -> str:
    if call and call.identity:
        return f" (Acting as {call.identity.name}, chosen by: {call.identity.how}.)"
    if call and call.named_agent and not call.options.as_operator and error.code != "unknown_agent":
        return f" (Acting as {call.named_agent}, chosen by: name.)"
    if call and error.code == "unknown_sender" and hasattr(call.options, "acting"):
        return " (To name it, add `--from NAME`.)"
    return ""
