"""The simple commands in a line of shell, each with its folder. Nothing is run."""

import os
import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

_SUBSTITUTION = r"\$\((?:[^()]|\([^()]*\))*\)|`[^`]*`"
_TOKEN = re.compile(
    rf"""(?P<comment>\#[^\n]*)
    |(?P<redirection>\d*(?:<<<|<<-?|[<>]&|>>|[<>])|&>>?)
    |(?P<operator>[;&|()\n])
    |(?P<word>(?:{_SUBSTITUTION}|\\.|'[^']*'|"(?:\\.|[^"\\])*"|[^\s;&|()<>'"\\])+)""",
    re.VERBOSE | re.DOTALL,
)
_KEYWORDS = frozenset(("if", "then", "elif", "else", "do", "while", "until", "!", "{"))
_WRAPPERS = frozenset(("command", "env", "exec", "nice", "nohup", "sudo", "time", "timeout", "xargs"))
_SHELLS = frozenset(("bash", "dash", "sh", "zsh"))
_TOP = re.compile(r"\$\(git rev-parse --show-toplevel\)|`git rev-parse --show-toplevel`")


class Command(NamedTuple):
    folder: str
    words: list[str]


def commands_in(script: str, folder: str) -> Iterator[Command]:
    outer_folders = []
    for words, operator in _split(script):
        match words := _unwrapped(words):
            case ["cd" | "pushd", *operands]:
                folder = enter(folder, operands[-1] if operands else "~")
            case [shell, *_, option, inner] if shell in _SHELLS and re.fullmatch(r"-\w*c", option):
                yield from commands_in(inner, folder)
            case [_, *_]:
                yield Command(folder, words)
        if operator == "(":
            outer_folders.append(folder)
        elif operator == ")" and outer_folders:
            folder = outer_folders.pop()


def enter(folder: str, typed: str) -> str:
    """Return the folder after `cd`. Where only the shell could tell, it stays the same."""
    from agentpost._tasks.places import checkout_at

    if _TOP.match(typed) and (checkout := checkout_at(folder)):
        typed = checkout.folder + _TOP.sub("", typed)
    target = os.path.join(folder, os.path.expanduser(os.path.expandvars(typed)))
    return os.path.normpath(target) if os.path.isdir(target) else folder


def _split(script: str) -> Iterator[tuple[list[str], str]]:
    """Yield each command's words and the operator after it. Redirections and here-documents are left out."""
    script, position, redirection = script.replace("\\\n", ""), 0, ""
    words: list[str] = []
    here_documents: list[str] = []
    while token := _TOKEN.search(script, position):
        text, position = token[0], token.end()
        if token.lastgroup == "redirection":
            redirection = text
        elif token.lastgroup == "word":
            if redirection in ("<<", "<<-"):
                here_documents.append(_unquoted(text))
            elif not redirection:
                words.append(_unquoted(text))
            redirection = ""
        elif token.lastgroup == "operator":
            yield words, text
            words = []
            while text == "\n" and here_documents:
                last_line = re.compile(rf"(?m)^\t*{re.escape(here_documents.pop(0))}$")
                position = end.end() if (end := last_line.search(script, position)) else len(script)
    yield words, ""


def _unquoted(word: str) -> str:
    try:
        return " ".join(shlex.split(word)) if re.search(r"""['"\\]""", word) and len(word) < 10_000 else word
    except ValueError:  # A substitution may hold a quote that is not closed.
        return word


def _unwrapped(words: list[str]) -> list[str]:
    """Leave out what stands before the program. Arguments that `xargs` will add become `$@`."""
    while words and (words[0] in _KEYWORDS or re.match(r"\w+=", words[0])):
        words = words[1:]
    names = [os.path.basename(word) for word in words]
    if not names or names[0] not in _WRAPPERS:
        return [*names[:1], *words[1:]]
    start = next((index for index, name in enumerate(names) if name == "git" or name in _SHELLS), 0)
    added = ["$@"] if names[start] == "git" and "xargs" in names[:start] else []
    return [names[start], *words[start + 1 :], *added]
