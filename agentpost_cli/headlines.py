"""What stands for a letter in the human's listings: its subject, or else its first line."""

from agentpost import Envelope, NotFound, PostOffice

_LONGEST = 120


def headline(office: PostOffice, letter: Envelope) -> str:
    return letter.subject or first_line(office, letter.message_id)


def first_line(office: PostOffice, message_id: str) -> str:
    try:
        text = office.read(message_id).text
    except NotFound:  # A thread can outlive its first letter.
        return "An earlier conversation"
    lines = (line.strip() for line in text.splitlines() if not line.startswith("```"))
    line = next(filter(None, lines), "An empty letter")
    return line if len(line) <= _LONGEST else f"{line[:_LONGEST]}…"
