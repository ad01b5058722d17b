"""Remove an agent, so that nobody waits for it and the next agent of its name inherits nothing."""

from contextlib import suppress

from agentpost._admin import purging
from agentpost._core.errors import InvalidInput, SecretDetected, UnknownRecipient
from agentpost._core.letters import Envelope, Kind, Verified
from agentpost._core.log import log
from agentpost._directory import folder_markers
from agentpost._directory.office import Office
from agentpost._mail.replying import send_error
from agentpost._mail.responses import Responses
from agentpost._mail.sending import Sender
from agentpost._store import arrivals
from agentpost._store.mail_folder import DELAYED, READ, SERVING, UNREAD, MailFolder
from agentpost._store.pauses import read_pauses, write_pauses
from agentpost._store.session_files import unbind_sessions
from agentpost._store.store import Store
from agentpost._tasks.transaction import begin_transaction

_ANSWERABLE = (UNREAD, SERVING, READ, DELAYED)


class _RemovedSender(Sender):
    """The office writes in the name of an agent that has no profile any more."""

    def verify(self, action: str) -> Verified:
        return Verified.NONE


def remove_agent(office: Office, name: str, *, delete_mail: bool) -> None:
    """The caller holds the registry's lock, so nobody can take the name meanwhile.

    The profile goes first, which stops new mail, and the mailbox goes last, so a crash can be repeated.
    """
    store = office.store
    groups = store.registry.groups()
    left = {group: tuple(each for each in groups[group] if each != name) for group in office.groups_of(name)}
    if left:
        store.registry.save_groups({group: members or None for group, members in left.items()})
    store.registry.remove(name)
    if store.has_board():
        _leave_board(office, name, for_good=delete_mail)
    if delete_mail:
        _leave_folders(store, name)
        unbind_sessions(store.root, name)
        _end_right_to_interrupt(store, name)
        if name in (pauses := read_pauses(store.root)):
            write_pauses(store.root, {each: since for each, since in pauses.items() if each != name})
        store.outbox.recover()
        _tell_askers(office, store.box(name))
        store.registry.record_removal(name)  # Those notices are the removed agent's letters too.
        purging.delete_mailbox(store, store.box(name))


def _leave_board(office: Office, name: str, *, for_good: bool) -> None:
    """Any change takes its claims and locks from a removed agent. The rest waits for it to come back."""
    with begin_transaction(office) as transaction:
        if for_good:
            transaction.forget(name)


def _leave_folders(store: Store, name: str) -> None:
    for folder in store.registry.fact(name, "folders").splitlines():
        try:
            folder_markers.leave(store.root, folder, name)
        except (OSError, InvalidInput) as error:  # A project is not the office's, and must not stop it.
            log.warning("The marker in %s may still name %s. %s", folder, name, error)


def _end_right_to_interrupt(store: Store, name: str) -> None:
    for profile in store.registry.profiles():
        left = tuple(each for each in profile.interrupted_by if each.lower().removeprefix("@") != name)
        if left != profile.interrupted_by:
            store.registry.save(profile.name, {"interrupted_by": left})


def _tell_askers(office: Office, box: MailFolder) -> None:
    for token in sorted(box.tokens(*_ANSWERABLE)):
        letter = arrivals.envelope_if_sound(box, token, _ANSWERABLE)
        if letter and _is_owed(office, box, letter):
            body = f"{box.name} was removed, and will not answer {token}. Ask somebody else."
            # The asker may be gone too, and the filter may by now refuse the subject that a reply repeats.
            with suppress(UnknownRecipient, InvalidInput, SecretDetected):
                send_error(office, _RemovedSender(office, box.name), letter, body)


def _is_owed(office: Office, box: MailFolder, letter: Envelope) -> bool:
    is_asked = letter.kind is Kind.QUESTION and box.name in letter.to and not box.is_withdrawn(letter.token)
    return is_asked and not Responses(office.store, letter).standing({box.name})
