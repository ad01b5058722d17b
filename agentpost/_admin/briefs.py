"""What an agent needs to be told after a restart or a compaction."""

import attrs

from agentpost._core.checks import name_some
from agentpost._core.ids import token_of
from agentpost._core.value import Value


@attrs.frozen(eq=False, repr=False, slots=False)
class OpenQuestion(Value):
    """A question in a brief."""

    message_id: str
    names: tuple[str, ...]
    """The other side: who asked, or who has yet to answer."""


@attrs.frozen(eq=False, repr=False, slots=False)
class Brief(Value):
    """What an agent holds and owes. It is false when there is nothing to say."""

    name: str
    unread: int
    owed: tuple[OpenQuestion, ...]
    """Questions that it claimed and has not answered."""
    awaited: tuple[OpenQuestion, ...]
    """Questions that it asked and that still lack their quorum."""
    tasks: tuple[str, ...] = ()
    locks: tuple[str, ...] = ()
    failed: tuple[str, ...] = ()
    """The ids of the letters that `serve` could not finish."""
    assigned: tuple[str, ...] = ()
    """The ids of the tasks that are assigned to it, and whose prerequisites are done."""
    upcoming: tuple[str, ...] = ()
    """The ids of the tasks that are assigned to it, and wait on others."""
    to_approve: tuple[str, ...] = ()
    delegated: tuple[str, ...] = ()
    """The ids of the other unfinished tasks that it opened."""
    unfinished: tuple[str, ...] = ()
    """The tokens of the letters that it claimed in a host's turn that has not ended, or was cut short."""

    def __bool__(self) -> bool:
        return any(attrs.astuple(self, recurse=False)[1:])

    def __str__(self) -> str:
        """A few lines without any sender's text, safe for a host to inject."""
        lines = [f"You are {self.name} in AgentPost."]
        if self.unread:
            lines.append(f"Unread: {self.unread}. See `agentpost list {self.name}`.")
        if self.unfinished:
            tokens = name_some(self.unfinished[::-1])
            lines.append(
                f"In an unfinished turn you claimed {tokens}. See what is left: `agentpost read ID`."
            )
        if self.owed:
            lines.append(f"You owe answers to {_name(self.owed, 'from')}. Use `agentpost reply ID`.")
        if self.awaited:
            lines.append(f"You wait on {_name(self.awaited, 'to')}. See `agentpost panel ID`.")
        if self.failed:
            tokens = name_some(tuple(map(token_of, reversed(self.failed))))
            lines.append(f"Your handler failed on {tokens}. To retry: `agentpost release {self.name} ID`.")
        if self.tasks:
            lines.append(f"Your tasks: {name_some(self.tasks)}. See `agentpost tasks`.")
        if self.assigned:
            lines.append(f"Assigned to you: {name_some(self.assigned)}. Use `agentpost task-claim ID`.")
        if self.upcoming:
            lines.append(f"Assigned to you, not ready yet: {name_some(self.upcoming)}. You will be mailed.")
        if self.to_approve:
            lines.append(
                f"Awaiting your approval: {name_some(self.to_approve)}. See `agentpost task-show ID`."
            )
        if self.delegated:
            lines.append(f"You delegated: {name_some(self.delegated)}. See `agentpost tasks --mine`.")
        if self.locks:
            lines.append(f"Your locks: {len(self.locks)}. See `agentpost locks`.")
        return "\n".join(lines)


def _name(questions: tuple[OpenQuestion, ...], direction: str) -> str:
    newest_first = reversed(questions)
    return name_some(
        tuple(f"{token_of(each.message_id)} ({direction} {name_some(each.names)})" for each in newest_first)
    )
