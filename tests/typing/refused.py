"""Mistakes that mypy must refuse. Under `--strict`, an ignore that is not needed is an error."""

from agentpost import AgentChannel, Handler, Mailbox, TaskBoard
from agentpost.tools import Toolbox


def wrong_words(channel: AgentChannel, mailbox: Mailbox, board: TaskBoard, tools: Toolbox) -> None:
    channel.message("bob", "Hello", notify="imediate")  # type: ignore[arg-type]
    channel.message("bob", "Hello", quorum=2)  # type: ignore[call-arg]
    mailbox.list("unraed")  # type: ignore[arg-type]
    board.finish("t-1", "finished")  # type: ignore[arg-type]
    board.tasks("opne")  # type: ignore[arg-type]
    tools.reply_message("id", "Yes", notify="imediate")  # type: ignore[arg-type]


async def wrong_words_in_twins(channel: AgentChannel) -> None:
    await channel.ask_async("bob", "Ready?", notify="imediate")  # type: ignore[arg-type]


def count_words(text: str) -> int:
    return len(text.split())


handler: Handler = count_words  # type: ignore[assignment]
