"""Hold the wakes of one agent or of all, and let them go. An `agent` of None means all."""

from agentpost._admin.held_wakes import HeldWakes
from agentpost._core.checks import EVERYONE
from agentpost._core.errors import InvalidInput, NotFound
from agentpost._core.letters import Notify
from agentpost._core.names import OPERATOR_NAME
from agentpost._core.times import now
from agentpost._store.mail_folder import SERVING, UNREAD, MailFolder
from agentpost._store.pauses import read_pauses, resumed_letters, write_pauses, write_resumed_letters
from agentpost._store.store import Store


def pause(store: Store, agent: str | None) -> None:
    name = _target(store, agent)
    with store.registry.locked():
        pauses = read_pauses(store.root)
        since = pauses.get(name) or now()
        write_pauses(store.root, {name: since} if name == EVERYONE else {**pauses, name: since})


def resume(store: Store, agent: str | None) -> tuple[str, ...]:
    """Return the ids of the letters that had been held as a loop."""
    name = _target(store, agent)
    boxes = [store.box(each) for each in (store.registry.names() if name == EVERYONE else [name])]
    with store.registry.locked():
        released = [message_id for box in boxes for message_id in _release_loops(store, box)]
        write_pauses(store.root, {} if name == EVERYONE else {**read_pauses(store.root), name: None})
    for box in boxes:
        box.doorbells.ring()
    return tuple(dict.fromkeys(released))


def _release_loops(store: Store, box: MailFolder) -> list[str]:
    held = HeldWakes(box).find(store.settings())
    if held:
        earlier = [token for token in resumed_letters(box) if box.shelf_with(token, (UNREAD, SERVING))]
        write_resumed_letters(box, [*earlier, *(letter.token for letter in held)])
    for letter in held:
        box.ring_again(letter.token, Notify.IDLE)
    return [letter.message_id for letter in held]


def _target(store: Store, agent: str | None) -> str:
    if not store.exists():
        raise NotFound(f"There is no office at {store.root}. Check the path, or run `agentpost init`.")
    if agent is None or str(agent).strip().lower() == EVERYONE:
        return EVERYONE
    if (name := store.require(agent, may_be_new=False)) == OPERATOR_NAME:
        raise InvalidInput("The operator is never woken, and so is never paused. Name an agent, or none.")
    return name
