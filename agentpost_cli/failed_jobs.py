"""The check before a human retries or dismisses a failed letter, perhaps from an old view."""

import agentpost


def failed_letter(mailbox: "agentpost.Mailbox", message_id: str) -> "agentpost.Letter":
    """Refuse a letter that has been retried or dismissed since, or never failed."""
    letter = mailbox.read(message_id)
    if all(each.message_id != letter.message_id for each in mailbox.failed()):
        raise agentpost.NotFound(
            f"{letter.token} does not count as failed, so nothing was done. "
            f"See `agentpost failed {mailbox.name}`."
        )
    return letter
