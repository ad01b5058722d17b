"""An opened item: what was on screen, and what the operator can do about exactly that."""

import agentpost
from agentpost import AgentChannel, Caller, Letter, Mailbox, Need, NeedKind, OfficeBoard, PostOffice, Task
from agentpost_cli.failed_jobs import failed_letter
from agentpost_cli.output import Row

_ADVICE = {
    NeedKind.DIALOG: "Answer it in that agent's own terminal.",
    NeedKind.HELD_WAKE: "Resuming the agent lets the letter wake it.",
    NeedKind.OWNER_GONE: "Start it again, or free its locks with agentpost unlock PATH --operator.",
    NeedKind.PAUSED: "Resume it to let mail wake it again.",
}
# No key settles these.
_COMMANDS = {
    NeedKind.ASSIGNED_TASK: "agentpost task-claim {task} --operator, and then task-finish; or task-decline",
    NeedKind.OWNER_GONE: "Start {agent} again, or run agentpost task-reopen {task} --operator",
    NeedKind.BLOCKED_TASK: "agentpost task-reopen {task} --operator, or task-assign, or task-cancel",
    NeedKind.OVERDUE_QUESTION: "agentpost trace {letter}, which says why it waits",
}


class OpenedItem:
    """It reads its letter or task once. Each action returns a line that names its target."""

    def __init__(self, office: PostOffice, board: OfficeBoard, agent: str, need: Need | None = None) -> None:
        self._office, self._board, self._need = office, board, need
        self.agent = agent
        self._letter = office.read(need.message_id) if need and need.message_id else None
        self._task = board.get(need.task_id) if need and need.task_id else None

    @property
    def title(self) -> str:
        return self._need.description if self._need else self.agent

    @property
    def can_answer(self) -> bool:
        return self._need is not None and self._need.kind is NeedKind.QUESTION

    @property
    def can_approve(self) -> bool:
        return self._task is not None and self._task.status is agentpost.TaskStatus.AWAITING_APPROVAL

    @property
    def has_failed(self) -> bool:
        return self._need is not None and self._need.kind is NeedKind.FAILED_JOB

    def content(self) -> tuple[list[Row], str]:
        """Return the headers, and the text below them."""
        if self._letter:
            return [*_letter_headers(self._letter), *self._next_step()], self._letter.text
        if self._task:
            return [*_task_headers(self._task), *self._next_step()], _task_texts(self._task)
        if self._need:
            return [("SINCE", self._need.since)], _ADVICE.get(self._need.kind, "")
        backlog = self._office.backlog(self.agent)
        return [("UNREAD", str(backlog.unread))], agentpost.describe_presence(
            backlog.presence, agentpost.now()
        )

    def answer(self, text: str) -> str:
        assert self._letter
        question = Mailbox(agentpost.OPERATOR_NAME, root=self._office.root).read(self._letter.message_id)
        if question.state in ("expired", "retracted"):
            raise agentpost.NotFound(f"Question {question.token} was withdrawn, so nothing was sent.")
        self._channel().reply(question.message_id, text)
        return f"Answered question {question.token} from {question.sender}."

    def write(self, text: str) -> str:
        self._channel().message(self.agent, text)
        return f"Sent a letter to {self.agent}."

    def approve(self) -> str:
        assert self._task
        self._board.approve(self._task.id, version=self._task.version)
        return f"Approved task {self._task.id}: {self._task.title}"

    def send_back(self, reason: str) -> str:
        assert self._task
        self._board.request_changes(self._task.id, reason, version=self._task.version)
        return f"Sent task {self._task.id} back to {self._task.owner}."

    def retry(self) -> str:
        assert self._letter
        mailbox = Mailbox(self.agent, root=self._office.root)
        mailbox.release(failed_letter(mailbox, self._letter.message_id).message_id)
        return f"Gave {self._letter.token} back to {self.agent}."

    def dismiss(self) -> str:
        assert self._letter
        mailbox = Mailbox(self.agent, root=self._office.root)
        mailbox.dismiss(failed_letter(mailbox, self._letter.message_id).message_id)
        return f"Dismissed {self._letter.token}, which {self.agent} failed on."

    def _next_step(self) -> list[Row]:
        if not (self._need and (command := _COMMANDS.get(self._need.kind))):
            return []
        letter = self._letter and self._letter.token
        return [("NEXT", command.format(agent=self.agent, task=self._need.task_id, letter=letter))]

    def _channel(self) -> AgentChannel:
        caller = Caller(at_terminal=True, is_human=True)
        return AgentChannel(agentpost.OPERATOR_NAME, root=self._office.root, caller=caller)


def _letter_headers(letter: Letter) -> list[Row]:
    return [
        ("FROM", letter.sender),
        ("TO", letter.recipients),
        ("DATE", letter.date),
        ("VERIFIED", letter.verified),
        ("SUBJECT", letter.subject),
        *(("ATTACHMENT", path) for path in letter.attachments),
    ]


def _task_headers(task: Task) -> list[Row]:
    return [
        ("TASK", f"{task.id}, version {task.version}"),
        ("TITLE", task.title),
        ("STATUS", task.status),
        ("OWNER", task.owner),
        ("APPROVER", task.approver if task.status is agentpost.TaskStatus.AWAITING_APPROVAL else None),
        ("BRANCH", task.branch),
        ("COMMIT", task.commit and task.commit + (", with uncommitted changes" if task.uncommitted else "")),
        ("DIFF", task.base and (task.diff_command or "None: the main line already has that commit.")),
    ]


def _task_texts(task: Task) -> str:
    sections = [("Result", task.result), *(("Sent back earlier because", it) for it in task.earlier_reasons)]
    return "\n\n".join([task.body, *(f"{name}:\n{text}" for name, text in sections if text)]).strip()
