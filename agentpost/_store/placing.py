"""The second half of a delivery: move the links of committed letters from the outbox to their places."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from agentpost._core.ids import token_of
from agentpost._core.letters import Envelope, Kind
from agentpost._core.names import is_remote
from agentpost._store import arrivals, files, system
from agentpost._store.commits import Commit
from agentpost._store.letter_files import DamagedLetter
from agentpost._store.mail_folder import ANYWHERE, DELAYED, READ, RECEIVED, SENT, UNREAD, MailFolder
from agentpost._store.thread_index import Threads


class Shipment(NamedTuple):
    """A letter in the outbox, and the mailboxes that get it."""

    letter: Envelope
    commit: Commit
    boxes: list[MailFolder]

    def link(self, purpose: str) -> str:
        return f"{self.commit.stem}.{purpose}"

    def links(self) -> list[str]:
        purposes = [f"to.{box.name}" for box in self.boxes]
        if self.letter.first_in_thread:
            purposes.append("thread")
        if not is_remote(self.letter.sender):
            purposes += ["sent", "deadline"] if self.letter.deadline else ["sent"]
        return list(map(self.link, purposes))


def distribute(
    shipments: Sequence[Shipment], box_of: Callable[[str], MailFolder], threads: Threads, *, resumed: bool
) -> None:
    """Move each link to its place. The commits go last, once every link is safely in its folder."""
    by_sender: dict[MailFolder, list[Shipment]] = defaultdict(list)
    by_recipient: dict[MailFolder, list[Shipment]] = defaultdict(list)
    for each in shipments:
        if not is_remote(each.letter.sender):
            by_sender[box_of(each.letter.sender)].append(each)
        for box in each.boxes:
            by_recipient[box].append(each)

    folders: list[str] = []
    with files.before_sync_together():
        for each in shipments:
            if each.letter.first_in_thread:
                folders += _enter_in_thread(threads, each, resumed=resumed)
        for box, sent in by_sender.items():
            folders += _place_for_sender(box, sent, resumed=resumed)
        for box, received in by_recipient.items():
            folders += _place_for_recipient(box, received, resumed=resumed)
        for box, sent in by_sender.items():
            for replaced in filter(None, (each.letter.replaces for each in sent)):
                box.reopen(token_of(replaced))
    if folders:
        files.sync_together(folders)
    for each in shipments:
        system.unlink(each.commit.path)


def _enter_in_thread(threads: Threads, shipment: Shipment, *, resumed: bool) -> list[str]:
    """Link a letter into its thread, and return the folders to sync."""
    if not files.move(shipment.link("thread"), threads.prepare(shipment.letter)) and resumed:
        threads.enter(shipment.letter)  # A power cut may have taken the new folder with the link in it.
    return threads.folders_of(shipment.letter)


def _place_for_sender(sender: MailFolder, shipments: list[Shipment], *, resumed: bool) -> list[str]:
    """Claim what the letters reply to, place their sender's copies, and return the folders to sync."""
    replies = [each.letter for each in shipments if each.letter.in_reply_to]
    if resumed:  # The claim came before the sender's copy, and may have been released since.
        replies = [each for each in replies if not sender.has(SENT, each.token)]
    sender.claim_many(token_of(each.in_reply_to) for each in replies if each.in_reply_to)
    if not _place(shipments, "sent", sender, SENT, resumed=resumed):
        return []
    folders = [f"{sender.folder}/{SENT}"]
    for each in shipments:
        if each.letter.deadline:
            files.move(each.link("deadline"), f"{sender.deadlines_folder}/{each.letter.token}")
            folders.append(sender.deadlines_folder)
            sender.doorbells.ring()
    return folders


def _place_for_recipient(box: MailFolder, shipments: list[Shipment], *, resumed: bool) -> list[str]:
    """Place one recipient's copies, and return the folders to sync."""
    # A progress note arrives already read. A spool is no reader: the relay sends what is unread there.
    if (notes := [each for each in shipments if each.letter.progress]) and not is_remote(box.name):
        others = [each for each in shipments if not each.letter.progress]
        is_filed = _place(notes, f"to.{box.name}", box, READ, resumed=resumed)
        folders = [f"{box.folder}/{READ}"] if is_filed else []
        return folders + (_place_for_recipient(box, others, resumed=resumed) if others else [])
    for each in shipments:
        if each.letter.replaces:
            _retract_replaced(box, each.letter)
    by_shelf = defaultdict(list)
    for each in shipments:
        # A spool passes a delayed letter on at once, and the other office holds it.
        by_shelf[DELAYED if each.letter.not_before and not is_remote(box.name) else UNREAD].append(each)
    if not all(
        _place(some, f"to.{box.name}", box, shelf, resumed=resumed) for shelf, some in by_shelf.items()
    ):
        return []
    for each in shipments:
        if each.letter.kind is Kind.ERROR:  # It may take the place of an answer that a quorum needed.
            box.reopen(each.letter.token)
    box.doorbells.ring()
    return [f"{box.folder}/{shelf}" for shelf in by_shelf]


def _place(shipments: list[Shipment], purpose: str, box: MailFolder, shelf: str, *, resumed: bool) -> bool:
    """Put copies on a shelf and in its log. False means that the mailbox is no more."""
    shelves = (SENT,) if shelf == SENT else RECEIVED
    arrival_log, placed = box.restored_log_of(shelf), []
    for each in shipments:
        link, token = each.link(purpose), each.commit.token
        if resumed and box.shelf_with(token, shelves):
            files.remove(link)  # A power cut may have brought back a link that had been moved.
        elif not _shelve(link, box, box.path(shelf, token)):
            continue
        if not resumed or (box.shelf_with(token, ANYWHERE) and files.exists(f"{box.folder}/{shelf}")):
            placed.append(each.letter)
    if len(placed) < len(shipments):
        return False
    if shelf == DELAYED:  # They are logged when they are due.
        return True
    if resumed and (placed := [it for it in placed if arrival_log.offset_after(it.token) is None]):
        arrivals.survey(box, shelves)  # A power cut may have taken older letters' records too.
    if placed:
        arrival_log.record_arrivals(placed)
    return True


def _shelve(link: str, box: MailFolder, path: str) -> bool:
    try:
        files.move(link, path)
    except FileNotFoundError:
        if files.exists(box.folder):
            raise
        files.remove(link)
        return False
    return True


def _retract_replaced(box: MailFolder, letter: Envelope) -> None:
    with suppress(DamagedLetter):
        replaced = box.envelope(token_of(letter.replaces or ""), RECEIVED)
        if replaced and replaced.sender == letter.sender and not is_remote(box.name):
            box.retract(replaced.token)
