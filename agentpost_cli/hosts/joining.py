"""Who joins, and in which folder."""

import re
from contextlib import suppress
from pathlib import Path

from agentpost import (
    AgentPostError,
    AmbiguousAddress,
    Directory,
    IdentityMismatch,
    InvalidInput,
    UnknownAgent,
    UnknownRecipient,
    UnknownSender,
)
from agentpost.hosting import Join, folder_identity
from agentpost.inputs import absolute_path
from agentpost.system import real_path
from agentpost_cli.address_takeover import warning_of_takeover

_CANDIDATES_SHOWN = 10


def project_folder(typed: str | None) -> Path:
    folder = Path(real_path(absolute_path(typed or ".")))
    if not folder.is_dir():
        raise InvalidInput(f"{folder} is not a folder. Name the project's folder.")
    return folder


def existing_agent(directory: Directory, label: str | None, folder: Path) -> str:
    """The one agent that `label` names or, without a label, that acts in `folder`."""
    if label is None:
        try:
            return directory.identify(folder).name
        except UnknownSender:
            names = [profile.name for profile in directory.profiles()]
            more = ", ..." if names[_CANDIDATES_SHOWN:] else ""
            choice = f"Name one of {', '.join(names[:_CANDIDATES_SHOWN])}{more}, or make" if names else "Make"
            raise UnknownSender(
                f"No agent has {folder} as its project. {choice} one with `agentpost join NAME --new`."
            ) from None
    try:
        return directory.identify(agent=label).name
    except UnknownAgent as unknown:
        try:
            names = list(directory.resolve(label))
        except UnknownRecipient:
            raise UnknownAgent(f"{unknown} Or do both at once, with `agentpost join NAME --new`.") from None
    if len(names) > 1:
        raise AmbiguousAddress(f"{label!r} stands for {', '.join(names)}. Name one of them.")
    return directory.identify(agent=names[0]).name


def new_name(directory: Directory, join: Join, label: str | None) -> str:
    """The name for `--new`: "Agent One" is agent-one, and without a label the folder's name serves."""
    if label is None:
        return join.name()
    name = directory.name_for("-".join(_words(label)) or label if label.isascii() else label)
    with suppress(UnknownAgent):
        known = directory.get(name)
        # "C# Dev" and "C++ Dev" both come out as c-dev.
        if _plain(label) not in (_plain(known.name), _plain(known.display_name)):
            raise InvalidInput(
                f"{label!r} would be {name}, which is taken. Choose another name, or join {name}."
            )
    return name


def register(directory: Directory, name: str, label: str | None) -> None:
    """Register a newcomer under its name, unless it is there already."""
    try:
        directory.get(name)
    except UnknownAgent:
        text = label if label and not label.isascii() else name  # The directory remembers such a spelling.
        with warning_of_takeover(directory, text):
            directory.register(text, display_name=label if label and label != text else "")


def checkout_top(folder: Path) -> Path:
    """A nameless agent belongs to its whole worktree, from whichever subfolder it joins."""
    return next((each for each in (folder, *folder.parents) if (each / ".git").is_file()), folder)


def home_folder(directory: Directory, agent: str, folder: Path) -> Path:
    """From a subfolder, an agent joins the project that is already its own."""
    with suppress(AgentPostError):
        owner = folder_identity(str(folder), root=directory.root)
        if owner.name == agent and owner.folder:
            return Path(owner.folder)
    return folder


def leaver(directory: Directory, name: str | None, folder: Path) -> tuple[str, Path]:
    """Who disconnects, and from which project. It may be a name that only the marker still holds."""
    owners = directory.folder_owners(folder)
    nearest = [each.name for each in owners if each.folder == owners[0].folder]
    try:
        agent = directory.identify(folder, agent=name).name
    except (UnknownAgent, IdentityMismatch):  # The second is for a marker that names the operator.
        registered = {profile.name for profile in directory.profiles()}
        agent = next(iter(nearest), "") if name is None else name.strip().lower()
        if agent not in nearest or agent in registered:
            raise
    return agent, Path(owners[0].folder or folder) if agent in nearest else folder


def _plain(label: str) -> list[str]:
    return label.lower().replace("-", " ").split()


def _words(text: str) -> list[str]:
    return re.findall("[a-z0-9][a-z0-9_-]*", text.lower())
