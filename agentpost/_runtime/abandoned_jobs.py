"""What a dead process left in `serving/` goes to the mailbox's next owner, or to the rest of its pool."""

from collections.abc import Container, Set

from agentpost._core.errors import InvalidInput, SecretDetected, UnknownRecipient
from agentpost._core.letters import Envelope
from agentpost._directory.office import Office
from agentpost._store import arrivals, files
from agentpost._store.history import Event
from agentpost._store.life_locks import LifeLock, try_lock_file
from agentpost._store.mail_folder import READ, SERVING, UNREAD, MailFolder
from agentpost._store.toml_files import MalformedFile

MAX_DEATHS = 3


def recover_abandoned(office: Office, name: str, still_serving: Container[str] = ()) -> None:
    """Call this on winning the lease. It is safe to repeat after a fault."""
    box = office.store.box(name)
    for token in sorted(box.tokens(SERVING)):
        if token not in still_serving and (letter := arrivals.envelope_if_sound(box, token, (SERVING,))):
            recover_letter(office, box, letter)


def job_lock(box: MailFolder, token: str) -> LifeLock | None:
    """A pool's member holds this from before it claims a letter until that letter has left `serving/`."""
    return try_lock_file(f"{box.adapter_folder}/jobs/{token}")


def recover_from_dead_members(office: Office, name: str, still_serving: Set[str]) -> None:
    """Any member may call this at any time. A letter whose lock is free has lost its worker."""
    box = office.store.box(name)
    for token in sorted(box.tokens(SERVING).union(files.names_in(f"{box.adapter_folder}/jobs"))):
        if token not in still_serving and (lock := job_lock(box, token)):
            try:
                if letter := arrivals.envelope_if_sound(box, token, (SERVING,)):
                    recover_letter(office, box, letter)
            finally:
                lock.release()
            if box.has(UNREAD, token):  # Its last holder may have died before it could ring.
                box.ring_again(token)


def recover_letter(office: Office, box: MailFolder, letter: Envelope) -> None:
    """Count its worker's death, and make the letter unread again or set it aside."""
    from agentpost._mail.failure_marks import clear_failed, mark_failed
    from agentpost._mail.job_results import has_sent_result

    history = box.history.of(letter.token)
    began = max((time for event, time in history if event in (Event.CLAIMED, Event.RELEASED)), default=None)
    if not has_sent_result(office.store, box.name, letter, began):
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
            _tell_sender(office, box.name, letter, count)
    box.move(letter.token, SERVING, READ)


def _tell_sender(office: Office, name: str, letter: Envelope, deaths: int) -> None:
    from agentpost._core.log import log
    from agentpost._mail.job_results import RESULT_METADATA
    from agentpost._mail.replying import send_error
    from agentpost._mail.sending import Sender

    body = f"{name} died {deaths} times while working on {letter.token}, so it has been set aside."
    try:
        send_error(office, Sender(office, name), letter, body, {**RESULT_METADATA, "deaths": str(deaths)})
    except MalformedFile:
        raise  # The notice is sent once the file is mended.
    except (UnknownRecipient, InvalidInput, SecretDetected):
        # A reply repeats the subject, which the filter may refuse by now.
        log.exception("%s could not say that it has set %s aside.", name, letter.token)
