"""What a session did in turns that its user may never have seen. The next session is told.

Codex keeps a closed thread loaded for a minute, and gives no sign that its terminal has gone.
"""

from agentpost._core.checks import name_some
from agentpost._store.history import Event
from agentpost._store.mail_folder import MailFolder
from agentpost._store.wake_mark import WakeMark


def unseen_work(box: MailFolder, mark: WakeMark) -> str:
    """Name the letters that were claimed and sent since the mark, newest first, without their text."""
    claims, _ = box.history.tokens_with(Event.CLAIMED, mark.history_offset)
    claimed = tuple(filter(box.is_claimed, dict.fromkeys(reversed(claims))))
    sent = tuple(reversed(box.sent_log.arrivals_past(mark.sent_offset)))
    deeds = [
        f"{verb} {name_some(tokens)}" for verb, tokens in (("claimed", claimed), ("sent", sent)) if tokens
    ]
    if not deeds:
        return ""
    return (
        f"In turns that your user may not have seen, your last session {', and '.join(deeds)}. "
        "See `agentpost thread ID` and `git status`, and tell the user."
    )
