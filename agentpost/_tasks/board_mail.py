"""Send the letters that the board owes, each exactly once."""

from agentpost._core.errors import AgentPostError, SecretDetected
from agentpost._core.letters import Kind, Notify, Verified
from agentpost._directory.office import Office
from agentpost._mail.drafts import Draft
from agentpost._mail.hop_counts import start_again
from agentpost._mail.sending import Sender
from agentpost._store.files import reports_storage_failure
from agentpost._store.toml_files import warn_of_damage
from agentpost._tasks.board_letter_wording import without_texts
from agentpost._tasks.board_letters import BoardLetter
from agentpost._tasks.board_state import Record


class _CheckedSender(Sender):
    """Its check was made with the change. After a crash, it may be another agent's process that sends."""

    def __init__(self, office: Office, name: str, verified: Verified) -> None:
        super().__init__(office, name)
        self._verified = verified

    def verify(self, action: str) -> Verified:
        return self._verified


def send_memos(office: Office, records: list[Record]) -> list[Record]:
    """Return those that could not be sent. One stuck mailbox holds up neither the others nor the board."""
    unsent = []
    for record in records:
        memo = BoardLetter(**record)
        try:
            _send(office, memo)
        except AgentPostError as error:
            problem = f"the board's letter to {memo.recipient} is held up, and will be tried again. {error}"
            warn_of_damage(office.store.root, problem)
            unsent.append(record)
    return unsent


@reports_storage_failure
def _send(office: Office, memo: BoardLetter) -> None:
    if not office.has_agent(memo.recipient):
        return
    if not office.has_agent(memo.sender):
        memo = memo._replace(sender=memo.recipient, verified=Verified.NONE)
    metadata = {"task": memo.task} if memo.task else None
    draft = Draft(
        Kind.TASK,
        [memo.recipient],
        memo.body,
        Notify(memo.notify),
        metadata=metadata,
        key=memo.key,
        subject=memo.subject,
    )
    if memo.starts_again:  # Its whole turn does, or a "Done" after the result would carry the old count on.
        start_again(office.store.box(memo.sender))
    sender = _CheckedSender(office, memo.sender, Verified(memo.verified))
    try:
        sender.send(draft)
    except SecretDetected:  # The filter is stricter than when the text was stored, and no retry would pass.
        subject, body = without_texts(memo)
        sender.send(draft._replace(subject=subject, body=body))
