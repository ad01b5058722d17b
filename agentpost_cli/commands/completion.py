"""Shell completion. The shell asks this command for candidates, so its script never goes stale."""

from contextlib import suppress

import agentpost
from agentpost_cli.catalogue import COMMANDS, load
from agentpost_cli.frame import Call, Command, argument, command
from agentpost_cli.output import print_json

_SCRIPTS = {
    "bash": """
_agentpost() {
    # The Bash 3.2 of macOS joins a slice's words once IFS has changed, so the slice comes first.
    local -a words=("${COMP_WORDS[@]:1:COMP_CWORD}")
    local IFS=$'\\n'
    COMPREPLY=($(agentpost completion bash -- "${words[@]}" 2>/dev/null))
}
complete -o default -F _agentpost agentpost
""",
    "zsh": """
_agentpost() {
    local -a found=(${(f)"$(agentpost completion zsh -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
    if (( $#found )); then compadd -a found; else _files; fi
}
(( $+functions[compdef] )) || { autoload -U compinit && compinit }
compdef _agentpost agentpost
""",
    "fish": """
function __agentpost
    agentpost completion fish -- (commandline -opc)[2..] "$(commandline -ct)" 2>/dev/null
end
complete -c agentpost -a '(__agentpost)'
""",
}
_TAKE_NAMES = {"AGENT", "TO", "SENDER", "NAME", "LABEL", "GROUP", "MEMBERS", "ADDRESSES"}


@command(
    argument("shell", choices=list(_SCRIPTS), metavar="|".join(_SCRIPTS)),
    argument("words", nargs="*", metavar="WORD", help="what the script passes: the line so far"),
    examples="""
        eval "$(agentpost completion bash)"
        agentpost completion fish | source
    """,
)
def completion(call: Call) -> None:
    """It completes commands, options, their choices, agents and groups."""
    words = call.options.words
    if not words:
        script = _SCRIPTS[call.options.shell].strip()
        if call.as_json:
            print_json({"shell": call.options.shell, "script": script})
        else:
            print(script)
        return
    *before, typed = words
    found = sorted({each for each in _candidates(before, typed, call.root) if each.startswith(typed)})
    call.show(found, [(each,) for each in found])


def _candidates(before: list[str], typed: str, root: str | None) -> list[str]:
    if "--root" in before[:-1]:
        root = before[before.index("--root") + 1]
    name = next((word for word in before if word in COMMANDS), None)
    if name is None:
        return [] if before[-1:] == ["--root"] else [*COMMANDS, "--help", "--json", "--root", "--version"]
    chosen = load(name)
    if not isinstance(chosen, Command):
        return []
    options = {flag: each for each in chosen.arguments for flag in each.names if flag.startswith("--")}
    if typed.startswith("-"):
        return [*options, "--help", "--json", "--root"]
    positionals = [each for each in chosen.arguments if not each.names[0].startswith("-")]
    wanted = [options[before[-1]]] if before[-1] in options else positionals
    kinds = [each.settings.get("metavar", "") for each in wanted]
    choices = [choice for kind in kinds if "|" in kind for choice in kind.split("|")]
    return choices + (_names(root) if _TAKE_NAMES.intersection(kinds) else [])


def _names(root: str | None) -> list[str]:
    with suppress(agentpost.AgentPostError):
        directory = agentpost.Directory(root)
        return [*(profile.name for profile in directory.profiles()), *directory.groups()]
    return []
