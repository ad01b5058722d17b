"""Work survives its worker: what a dead process left in `serving/` goes to the mailbox's next owner."""

from collections.abc import Container

from agentpost._objects.agents.book import Book
from agentpost._store import arrivals
from agentpost._store.box import READ, SERVING, Box
from agentpost._store.documents import MalformedFile
from agentpost._store.history import Event
from agentpost._values.errors import InvalidInput, SecretDetected, UnknownRecipient
from agentpost._values.letters import Envelope

MAX_DEATHS = 3


def recover_abandoned(book: Book, name: str, still_serving: Container[str] = ()) -> None:
    """Call this on winning the lease. It is safe to repeat after a fault."""
    box = book.store.box(name)
    for token in sorted(box.tokens(SERVING)):
        if token not in still_serving and (letter := arrivals.envelope_if_sound(box, token, (SERVING,))):
            _recover(book, box, letter)


def _recover(book: Book, box: Box, letter: Envelope) -> None:
    from agentpost._store.failures import clear_failed, mark_failed
    from agentpost._store.results import has_sent_result

    history = box.history.of(letter.token)
    began = max((time for event, time in history if event in (Event.CLAIMED, Event.RELEASED)), default=None)
    if not has_sent_result(book.store, box.name, letter, began):
        deaths = [time for event, time in history if event is Event.ABANDONED]
        is_recorded = bool(began and deaths and deaths[-1] > began)
        if not is_recorded:
            box.history.record(Event.ABANDONED, letter.token)
        count = len(deaths) + (not is_recorded)
        if count < MAX_DEATHS:
            clear_failed(box, letter.token)
            box.release(letter.token)
            return
        mark_failed(box, letter.token, f"its worker died {count} times")
        if letter.expects_reply_from(box.name):
            _tell_sender(book, box.name, letter, count)
    box.move(letter.token, SERVING, READ)


def _tell_sender(book: Book, name: str, letter: Envelope, deaths: int) -> None:
    from agentpost._objects.log import log
    from agentpost._objects.mail.replying import send_reply
    from agentpost._objects.mail.sending import Sender
    from agentpost._store.results import RESULT_METADATA

    body = f"{name} died {deaths} times while working on {letter.token}, so it has been set aside."
    try:
        send_reply(book, Sender(book, name), letter, body, {"metadata": RESULT_METADATA}, error=True)
    except MalformedFile:
        raise  # The notice is sent once the file is mended.
    except (UnknownRecipient, InvalidInput, SecretDetected):
        # A reply repeats the subject, which the filter may refuse by now.
        log.exception("%s could not say that it has set %s aside.", name, letter.token)
