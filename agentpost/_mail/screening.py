"""The one way by which text gets past the secret filter and into the office."""

from collections.abc import Mapping, Sequence

from agentpost._core.errors import SecretDetected
from agentpost._mail.secrets import refuse_secrets
from agentpost._store.store import Store


def screen_letter(
    store: Store, agent: str, body: str, subject: str, attachments: Sequence[str], metadata: Mapping[str, str]
) -> None:
    texts = {"body": body, "subject": subject, "attachments": "\n".join(attachments)}
    if metadata:
        texts["metadata"] = "\n".join(f"{key}: {value}" for key, value in metadata.items())
    screen(store, agent, texts)


def screen(store: Store, agent: str, texts: Mapping[str, str]) -> None:
    """Refuse the first of these texts, by field name, that holds a credential."""
    settings = store.settings()
    if not settings.secret_filter:
        return
    for field, text in texts.items():
        try:
            if text:
                refuse_secrets(text, field=field, allowed=settings.allowed_secrets)
        except SecretDetected as refusal:
            store.audit(refusal, field, agent)
            raise
