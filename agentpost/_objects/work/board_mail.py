"""Send the letters that the board owes, each exactly once."""

from agentpost._objects.agents.book import Book
from agentpost._objects.mail.hop_counts import start_again
from agentpost._objects.mail.sending import Sender
from agentpost._rules.memos import without_texts
from agentpost._store.documents import warn_of_damage
from agentpost._store.files import reports_storage_failure
from agentpost._store.holdings import Record
from agentpost._values.errors import AgentPostError, SecretDetected
from agentpost._values.letters import Kind, Verified
from agentpost._values.memos import Memo


class _CheckedSender(Sender):
    """Its check was made with the change. After a crash, it may be another agent's process that sends."""

    def __init__(self, book: Book, name: str, verified: Verified) -> None:
        super().__init__(book, name)
        self._verified = verified

    def verify(self, action: str) -> Verified:
        return self._verified


def send_memos(book: Book, records: list[Record]) -> list[Record]:
    """Return those that could not be sent. One stuck mailbox holds up neither the others nor the board."""
    unsent = []
    for record in records:
        memo = Memo(**record)
        try:
            _send(book, memo)
        except AgentPostError as error:
            problem = f"the board's letter to {memo.recipient} is held up, and will be tried again. {error}"
            warn_of_damage(book.store.root, problem)
            unsent.append(record)
    return unsent


@reports_storage_failure
def _send(book: Book, memo: Memo) -> None:
    if not book.has_agent(memo.recipient):
        return
    if not book.has_agent(memo.sender):
        memo = memo._replace(sender=memo.recipient, verified=Verified.NONE)
    metadata = {"task": memo.task} if memo.task else None
    options = {"subject": memo.subject, "notify": memo.notify, "metadata": metadata, "key": memo.key}
    if memo.starts_again:  # Its whole turn does, or a "Done" after the result would carry the old count on.
        start_again(book.store.box(memo.sender))
    sender = _CheckedSender(book, memo.sender, Verified(memo.verified))
    try:
        sender.send(Kind.TASK, [memo.recipient], memo.body, options)
    except SecretDetected:  # The filter is stricter than when the text was stored, and no retry would pass.
        subject, body = without_texts(memo)
        sender.send(Kind.TASK, [memo.recipient], body, options | {"subject": subject})
