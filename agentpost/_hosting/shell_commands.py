"""The simple commands in a line of shell, each with its folder. Nothing is run."""

import os
import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from agentpost._store.system.shells import native_path

_SUBSTITUTION = r"\$\((?:[^()]|\([^()]*\))*\)|`[^`]*`"
_TOKEN = re.compile(
    rf"""(?P<comment>\#[^\n]*)
    |(?P<redirection>\d*(?:<<<|<<-?|[<>]&|>>|[<>])|&>>?)
    |(?P<operator>[;&|()\n])
    |(?P<word>(?:{_SUBSTITUTION}|\\.|'[^']*'|"(?:\\.|[^"\\])*"|[^\s;&|()<>'"\\])+)""",
    re.VERBOSE | re.DOTALL,
)
# Each finds substitutions, and skips the text in which the shell would run none.
_IN_QUOTED_TEXT = re.compile(rf"\\.|({_SUBSTITUTION})", re.DOTALL)
_IN_WORD = re.compile(rf"""\\.|'[^']*'|({_SUBSTITUTION})|"((?:\\.|[^"\\])*)\"""", re.DOTALL)
_KEYWORDS = frozenset(("if", "then", "elif", "else", "do", "while", "until", "!", "{"))
_WRAPPERS = frozenset(("command", "env", "exec", "nice", "nohup", "sudo", "time", "timeout", "xargs"))
_SHELLS = frozenset(("bash", "dash", "sh", "zsh"))
_TOP = re.compile(r"\$\(git rev-parse --show-toplevel\)|`git rev-parse --show-toplevel`")


class Command(NamedTuple):
    folder: str
    words: list[str]


class _Simple:
    """One command as it is typed, without its redirections."""

    def __init__(self) -> None:
        self.words: list[str] = []
        self.substitutions: list[str] = []
        """The scripts that the shell runs to expand its words and here-documents."""
        self.input = ""
        """Its here-document or here-string."""
        self.operator = ""
        """What follows it."""


def commands_in(script: str, folder: str) -> Iterator[Command]:
    outer_folders = []
    for simple in _split(script):
        for inner in simple.substitutions:
            yield from commands_in(inner, folder)
        match words := _unwrapped(simple.words):
            case ["cd" | "pushd", *operands]:
                folder = enter(folder, operands[-1] if operands else "~")
            case ["eval", *operands]:
                yield from commands_in(" ".join(operands), folder)
            case [shell, *arguments] if shell in _SHELLS:
                yield from commands_in(_script_of(arguments, simple.input), folder)
            case [_, *_]:
                yield Command(folder, words)
        if simple.operator == "(":
            outer_folders.append(folder)
        elif simple.operator == ")" and outer_folders:
            folder = outer_folders.pop()


def enter(folder: str, typed: str) -> str:
    """Return the folder after `cd`. Where only the shell could tell, it stays the same."""
    from agentpost._tasks.places import checkout_at

    if "\0" in typed:
        return folder
    if _TOP.match(typed) and (checkout := checkout_at(folder)):
        typed = checkout.folder + _TOP.sub("", typed)
    target = os.path.join(folder, native_path(os.path.expanduser(os.path.expandvars(typed))))
    return os.path.normpath(target) if os.path.isdir(target) else folder


def _split(script: str) -> list[_Simple]:
    script, position, redirection = script.replace("\\\n", ""), 0, ""
    commands = [_Simple()]
    here_documents: list[tuple[_Simple, str]] = []
    while token := _TOKEN.search(script, position):
        text, position, command = token[0], token.end(), commands[-1]
        if token.lastgroup == "word":
            command.substitutions += _substitutions(text, _IN_WORD)
            if redirection in ("<<", "<<-"):
                here_documents.append((command, text))
            elif redirection == "<<<":
                command.input = _unquoted(text)
            elif not redirection:
                command.words.append(_unquoted(text))
        elif token.lastgroup == "operator":
            command.operator = text
            commands.append(_Simple())
            while text == "\n" and here_documents:
                position = _read_here_document(*here_documents.pop(0), script, position)
        redirection = text if token.lastgroup == "redirection" else ""
    return commands


def _read_here_document(command: _Simple, delimiter: str, script: str, start: int) -> int:
    """Return where the script goes on. A quoted delimiter keeps the shell from expanding the text."""
    last_line = re.compile(rf"(?m)^\t*{re.escape(_unquoted(delimiter))}$").search(script, start)
    text_end, end = last_line.span() if last_line else (len(script), len(script))
    command.input = script[start:text_end]
    if _unquoted(delimiter) == delimiter:
        command.substitutions += _substitutions(command.input, _IN_QUOTED_TEXT)
    return end


def _substitutions(text: str, pattern: re.Pattern[str]) -> Iterator[str]:
    for found in pattern.finditer(text):
        if found[1]:
            yield found[1].removeprefix("$")[1:-1]
        elif found.lastindex:
            yield from _substitutions(found[2], _IN_QUOTED_TEXT)


def _script_of(arguments: list[str], standard_input: str) -> str:
    """Return what a shell runs: the first operand after `-c`, or else its input."""
    for index, word in enumerate(arguments):
        if re.fullmatch(r"-\w*c\w*", word):
            return next((each for each in arguments[index:] if not each.startswith("-")), "")
    return standard_input


def _unquoted(word: str) -> str:
    try:
        return " ".join(shlex.split(word)) if re.search(r"""['"\\]""", word) and len(word) < 10_000 else word
    except ValueError:  # A substitution may hold a quote that is not closed.
        return word


def _unwrapped(words: list[str]) -> list[str]:
    """Leave out what stands before the program. Arguments that `xargs` will add become `$@`."""
    while words and (words[0] in _KEYWORDS or re.match(r"\w+=", words[0])):
        words = words[1:]
    names = [os.path.basename(word).lower().removesuffix(".exe") for word in words]
    if not names or names[0] not in _WRAPPERS:
        return [*names[:1], *words[1:]]
    start = next((index for index, name in enumerate(names) if name == "git" or name in _SHELLS), 0)
    added = ["$@"] if names[start] == "git" and "xargs" in names[:start] else []
    return [names[start], *words[start + 1 :], *added]
