"""The one way by which text gets past the secret filter and into the office."""

import re
from collections.abc import Mapping, Sequence

from agentpost._core.checks import check_body, check_text
from agentpost._core.errors import SecretDetected
from agentpost._core.letters import Attachment
from agentpost._mail.secrets import refuse_secrets
from agentpost._store.store import Store

_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}


def screen_letter(
    store: Store,
    agent: str,
    body: str,
    subject: str,
    attached: Sequence[Attachment],
    metadata: Mapping[str, str],
    data: object = None,
) -> None:
    """Check the size of the body and the data together, and screen every part."""
    texts = {"body": body, "subject": subject}
    if attached:
        texts["attachments"] = "\n".join(f"{each.source}\n{each.name}" for each in attached)
    if data is None:
        check_body(body)
    else:
        texts["data"] = _data_to_screen(check_text(body, "body"), data)
    if metadata:
        texts["metadata"] = "\n".join(f"{key}: {value}" for key, value in metadata.items())
    screen(store, agent, texts)


def _data_to_screen(body: str, data: object) -> str:
    from agentpost._core import letter_data

    text = letter_data.json_text(data)
    check_text(letter_data.with_data(body, text), "body with its data")
    if "\\" not in text:
        return text
    # An escape hides where a word or a line begins, so the strings are also screened as they were written.
    unescaped = re.sub(r'\\([nrt"\\])', lambda escape: _ESCAPED.get(escape[1], escape[1]), text)
    return f"{unescaped}\n{text}"


def screen(store: Store, agent: str, texts: Mapping[str, str], *, first_line: int = 1) -> None:
    """Refuse the first of these texts, by field name, that holds a credential."""
    settings = store.settings()
    if not settings.secret_filter:
        return
    for field, text in texts.items():
        try:
            if text:
                refuse_secrets(text, field=field, allowed=settings.allowed_secrets, first_line=first_line)
        except SecretDetected as refusal:
            store.audit(refusal, field, agent)
            raise
