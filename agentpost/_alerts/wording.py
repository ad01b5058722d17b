"""What an alert says."""

from collections.abc import Sequence

from agentpost._admin.needs import Need
from agentpost._alerts.outlets import Alert
from agentpost._core.ids import token_of
from agentpost._store import arrivals
from agentpost._store.store import Store
from agentpost._tasks.board_state import BoardStateFile
from agentpost._tasks.task_files import TaskFiles

_LISTED = 5
_LINE_LENGTH = 200


def alert_about(store: Store, needs: Sequence[Need], *, with_text: bool) -> Alert:
    lines = []
    for need in needs[:_LISTED]:
        lines.append(_one_line(need.description))
        if with_text and (quoted := _one_line(_text_of(store, need))):
            # A space of no width keeps a chat service from reading `@everyone` as a mention.
            lines.append("“{}”".format(quoted.replace("@", "@\N{ZERO WIDTH SPACE}")))
    if len(needs) > _LISTED:
        lines.append(f"and {len(needs) - _LISTED} more")
    subject = "1 thing needs" if len(needs) == 1 else f"{len(needs)} things need"
    return Alert(f"AgentPost: {subject} you", "\n".join(lines))


def _text_of(store: Store, need: Need) -> str:
    if need.task_id:
        task = TaskFiles(store.root).find(need.task_id, BoardStateFile(store.root).load().unsaved)
        return task.title if task else ""
    if need.message_id:
        token = token_of(need.message_id)
        found = arrivals.find_anywhere(store.boxes(), token)
        if letter := found and found[0].letter(token):
            return ": ".join(filter(None, (letter.subject, letter.body)))
    return ""


def _one_line(text: str) -> str:
    start = "".join(each if each.isprintable() else " " for each in text[:_LINE_LENGTH])
    return " ".join(start.split()) + ("…" if len(text) > _LINE_LENGTH else "")
