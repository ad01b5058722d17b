"""Send the letters that the board owes, each exactly once, and take back the overtaken ones."""

from agentpost._core.errors import AgentPostError, SecretDetected
from agentpost._core.letters import Kind, Notify, Verified
from agentpost._directory.office import Office
from agentpost._mail.drafts import Draft
from agentpost._mail.hop_counts import start_again
from agentpost._mail.sending import Sender
from agentpost._store.files import reports_storage_failure, storage_failure
from agentpost._store.mail_folder import UNREAD
from agentpost._store.toml_files import warn_of_damage
from agentpost._tasks.board_letters import KEY_PREFIX, BoardLetter
from agentpost._tasks.board_state import OvertakenLetter, Record
from agentpost._tasks.letter_wording import without_texts


class _CheckedSender(Sender):
    """The sender was checked in the transaction, because after a crash another agent's process may send."""

    def __init__(self, office: Office, name: str, verified: Verified) -> None:
        super().__init__(office, name)
        self._verified = verified

    def verify(self, action: str) -> Verified:
        return self._verified


def take_back_letters(office: Office, letters: list[OvertakenLetter]) -> list[OvertakenLetter]:
    """Return the letters that are still unread, because their mailbox is stuck."""
    stuck = []
    for letter in letters:
        box = office.store.box(letter.recipient)
        try:
            if box.has(UNREAD, letter.token):
                # "Retracted: do not act on it" would mislead an agent that has just acted on it.
                (box.claim if letter.is_heeded else box.retract)(letter.token)
        except OSError as error:
            warn_of_damage(box.folder, f"an outdated letter is still unread. {storage_failure(error)}")
            stuck.append(letter)
    return stuck


def send_letters(office: Office, records: list[Record]) -> list[Record]:
    """Return the letters that could not be sent. One stuck mailbox holds up nothing else."""
    unsent = []
    for record in records:
        letter = BoardLetter(**record)
        try:
            _send(office, letter)
        except AgentPostError as error:
            problem = f"the board's letter to {letter.recipient} is held up, and will be tried again. {error}"
            warn_of_damage(office.store.root, problem)
            unsent.append(record)
    return unsent


@reports_storage_failure
def _send(office: Office, letter: BoardLetter) -> None:
    if not office.has_agent(letter.recipient):
        return
    if not office.has_agent(letter.sender):
        letter = letter._replace(sender=letter.recipient, verified=Verified.NONE)
    metadata = {"task": letter.task, **(letter.metadata or {})} if letter.task else None
    draft = Draft(
        Kind.TASK,
        [letter.recipient],
        letter.body,
        Notify(letter.notify),
        metadata=metadata,
        key=letter.key,
        subject=letter.subject,
        token=letter.key.removeprefix(KEY_PREFIX),
    )
    if letter.resets_hops:
        # The sender's whole turn is reset, or a "Done" after the result would carry the old count on.
        start_again(office.store.box(letter.sender))
    sender = _CheckedSender(office, letter.sender, Verified(letter.verified))
    try:
        sender.send(draft)
    except SecretDetected:  # The filter is stricter than when the text was stored, and no retry would pass.
        subject, body = without_texts(letter)
        sender.send(draft._replace(subject=subject, body=body))
