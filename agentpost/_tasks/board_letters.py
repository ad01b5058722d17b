"""The letters that the board owes, and those that it takes back because events have overtaken them."""

from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple

from agentpost._core.ids import new_token
from agentpost._core.letters import Notify, Verified
from agentpost._core.names import OPERATOR_NAME
from agentpost._store.mail_folder import UNREAD, MailFolder
from agentpost._tasks.board_state import BoardState, OvertakenLetter, SentRequest
from agentpost._tasks.tasks import OPERATOR

KEY_PREFIX = "agentpost:"


class Request(StrEnum):
    """What a letter asks of its recipient. Such a letter is pointless once its task has moved on."""

    CLAIM = "claim"
    REVIEW = "review"
    REWORK = "rework"
    REASSIGN = "reassign"
    FIND_OWNER = "find_owner"
    """The task has lost its owner, who was silent or was removed."""
    REPLAN = "replan"
    """A prerequisite was cancelled."""
    CHECK_ON_OWNER = "check_on_owner"


class BoardLetter(NamedTuple):
    sender: str
    recipient: str
    subject: str
    body: str
    task: str | None = None
    notify: Notify = Notify.IDLE
    verified: Verified = Verified.NONE
    key: str = ""
    """The idempotency key, which ends in the letter's token. It is fixed before the transaction commits."""
    resets_hops: bool = False
    """Whether it starts the hop count again: its task is finished, or no agent's turn has caused it."""
    request: Request | None = None
    metadata: dict[str, str] | None = None


class LetterQueue:
    """Changes only the board's state. The mailboxes follow after the commit."""

    def __init__(self, state: BoardState, actor: str, box: Callable[[str], MailFolder]) -> None:
        self._state, self._actor, self._box = state, actor, box

    def add(self, *letters: BoardLetter) -> None:
        for letter in letters:
            token = new_token()
            recipient = OPERATOR_NAME if letter.recipient == OPERATOR else letter.recipient
            record = letter._replace(recipient=recipient, key=KEY_PREFIX + token)._asdict()
            self._state.unsent.append(record)
            if letter.task and letter.request:
                sent = SentRequest(letter.request, recipient, token)
                self._state.requests.setdefault(letter.task, []).append(sent)

    def recipients(self, task_id: str, request: Request) -> set[str]:
        return {each.recipient for each in self._standing(task_id, request)}

    def has_unread(self, task_id: str, request: Request) -> bool:
        unsent = {record["key"] for record in self._state.unsent}
        return any(
            KEY_PREFIX + each.token in unsent or self._box(each.recipient).has(UNREAD, each.token)
            for each in self._standing(task_id, request)
        )

    def has_actor_read(self, task_id: str, request: Request) -> bool:
        own = (each for each in self._standing(task_id, request) if each.recipient == self._actor)
        return any(self._box(self._actor).is_claimed(each.token) for each in own)

    def take_back(self, task_id: str, *requests: Request) -> None:
        """Take back a task's letters with these requests, by default all, unless they have been read."""
        state = self._state
        for each in self.let_stand(task_id, *(requests or Request)):
            state.unsent = [record for record in state.unsent if record["key"] != KEY_PREFIX + each.token]
            state.overtaken.append(OvertakenLetter(each.recipient, each.token, each.recipient == self._actor))

    def let_stand(self, task_id: str, *requests: Request) -> list[SentRequest]:
        """Stop following these letters, so that nothing takes them back later, and return them."""
        found = self._standing(task_id, *requests)
        if rest := [each for each in self._state.requests.pop(task_id, ()) if each not in found]:
            self._state.requests[task_id] = rest
        return found

    def _standing(self, task_id: str, *requests: Request) -> list[SentRequest]:
        return [each for each in self._state.requests.get(task_id, ()) if each.request in requests]
