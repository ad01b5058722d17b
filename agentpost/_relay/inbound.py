"""Take in one office's letters. Nothing in them is trusted but the name of that office.

A repeat is known by the copy in a mailbox or, once that is deleted, by the letter's being closed.
"""

from collections import Counter
from collections.abc import Callable

import attrs

from agentpost._core.checks import check_text
from agentpost._core.errors import InvalidInput, SecretDetected, TooLarge
from agentpost._core.ids import token_of
from agentpost._core.letters import Envelope, Letter, Notify
from agentpost._core.names import split_address
from agentpost._core.times import now
from agentpost._directory.office import Office
from agentpost._mail import attention
from agentpost._mail.attaching import ContentDiffers, with_copies
from agentpost._mail.hop_rules import on_purpose
from agentpost._mail.retracting import is_retraction
from agentpost._mail.screening import screen_letter
from agentpost._mail.sending import capped_by_policy
from agentpost._relay import translation
from agentpost._relay.closed_letters import ClosedLetters
from agentpost._relay.file_transfer import Downloads
from agentpost._relay.wire import (
    MAX_PIECES,
    PIECE_CHARACTERS,
    Audit,
    AuditResult,
    Chunk,
    Confirmation,
    Inquiry,
    Item,
    Piece,
    Recall,
    Report,
    Ring,
)
from agentpost._store import arrivals
from agentpost._store.attached_files import TokenInUse
from agentpost._store.history import Event
from agentpost._store.letter_format import decode_letter
from agentpost._store.mail_folder import ANYWHERE, RECEIVED, UNREAD, MailFolder

_COMPACT_SECONDS = 60.0


class _IdTaken(Exception):
    pass


class _FilesMissing(Exception):
    pass


class Inbound:
    """The receiving side of the link to one office."""

    def __init__(self, local: Office, here: str, origin: str, run: str, clock: Callable[[], float]) -> None:
        self._local, self._store, self._here, self._origin = local, local.store, here, origin
        self._remote = local.other_offices.office(origin)
        self._pieces: list[Piece] = []
        self._epoch = self._remote.epoch("in")
        self._closed = ClosedLetters(self._remote)
        self._downloads = Downloads(self._store, origin, clock)
        self._fetched_twice = ""
        self._run, self._clock, self._next_compaction = run, clock, 0.0

    def compact_if_due(self) -> None:
        if self._clock() >= self._next_compaction and not self._closed.compact():
            self._next_compaction = self._clock() + _COMPACT_SECONDS
            self._downloads.discard_abandoned()

    def audit(self, audit: Audit) -> AuditResult:
        """A letter that is wrongly called lost only comes again, and is dropped as a repeat."""
        held, lost = list[str](), list[str]()
        for token, holder in audit.holders.items():
            is_held = self._store.box(holder).shelf_with(token) or token in self._closed
            (held if is_held else lost).append(token)
        return AuditResult(self._run, tuple(held), tuple(lost))

    def report_again(self, recall: Recall) -> list[Item]:
        box, seen = self._store.box(recall.name), Counter[str]()
        reports: list[Item] = []
        for token, event, moment in box.history.since(0)[0]:
            if token in recall.known:
                seen[token] += 1
                if seen[token] > recall.known[token] and self._is_from_origin(box, token):
                    reports.append(Report(token, recall.name, event, moment))
        return reports

    def take(self, piece: Piece) -> list[Item]:
        """Return what to tell the sender's office.

        Only a fault of the letter is a refusal. One of this office, such as a damaged file, raises:
        its message holds local paths, and the letter will come again.
        """
        if piece.epoch < self._epoch.number:
            return [Inquiry((), self._epoch.number)]  # That office may have lost its epoch.
        try:
            letter = self._checked_letter(piece)
        except (InvalidInput, TooLarge) as refusal:
            return [Confirmation(piece.token, refusal=str(refusal), run=self._run)]
        return self._answer(letter) if letter else []

    def take_chunk(self, chunk: Chunk) -> list[Item]:
        letter = self._downloads.add(chunk)
        return self._answer(letter) if letter else []

    def ring(self, ring: Ring) -> None:
        if not self._is_addressable(ring.name):
            return
        box = self._store.box(ring.name)
        letter = box.envelope(ring.token, (UNREAD,))
        if letter and letter.sender.endswith(f"@{self._origin}"):
            asked = ring.notify is Notify.IMMEDIATE
            capped = capped_by_policy(self._local, letter.sender, [ring.name]) if asked else ()
            letter = attrs.evolve(on_purpose(letter), notify=ring.notify, capped=capped)
            box.ring_again(ring.token, attention.applied(letter, ring.name, self._store.settings()))

    def _answer(self, letter: Letter) -> list[Item]:
        try:
            answer = self._accept(letter)
        except _FilesMissing:
            return self._downloads.fetch(letter)
        except (_IdTaken, TokenInUse, SecretDetected, ContentDiffers) as refusal:
            if isinstance(refusal, ContentDiffers) and self._fetched_twice != letter.token:
                self._fetched_twice = letter.token  # Downloads are not synced, so a power cut can tear one.
                self._downloads.discard(letter.token)
                return self._downloads.fetch(letter)
            answer = [Confirmation(letter.token, refusal=str(refusal), run=self._run)]
        return answer + self._downloads.finish(letter.token) if letter.files else answer

    def _is_from_origin(self, box: MailFolder, token: str) -> bool:
        copy = arrivals.envelope_if_sound(box, token, RECEIVED)
        return copy.sender.endswith(f"@{self._origin}") if copy else token in self._closed

    def _checked_letter(self, piece: Piece) -> Letter | None:
        if (text := self._assemble(piece)) is None:
            return None
        letter = decode_letter(check_text(text, "letter", MAX_PIECES * PIECE_CHARACTERS).encode())
        translation.check_arrival(letter, piece.token, self._origin, self._here)
        return letter

    def _assemble(self, piece: Piece) -> str | None:
        """An office sends a letter's pieces in a row. After a gap they all come again."""
        if piece.count > MAX_PIECES or len(piece.text) > PIECE_CHARACTERS:
            raise TooLarge("It is larger than any letter.")
        earlier, self._pieces = self._pieces if piece.index else [], []
        if piece.index != len(earlier) or any(each.token != piece.token for each in earlier):
            return None
        if piece.index + 1 < piece.count:
            self._pieces = [*earlier, piece]
            return None
        return "".join(each.text for each in (*earlier, piece))

    def _accept(self, letter: Letter) -> list[Item]:
        token, named = letter.token, translation.names_at(self._here, letter)
        # Letters move from the outbox to mailboxes, so looking there first cannot miss one.
        if self._store.outbox.committed(token):
            self._store.outbox.recover()
            if self._store.outbox.committed(token):  # Its delivery is unfinished, so it must come again.
                return []
        replaced = [name for name in named if self._closed.is_replaced(letter, name)]
        wanted = [name for name in named if name not in replaced]
        unknown, reports = self._deliver_unless_repeat(letter, wanted)
        if is_retraction(letter) or not wanted:  # There may be no copy by which to know it again.
            self._closed.add(token)
        if letter.replaces and not is_retraction(letter):
            self._replace(token_of(letter.replaces), letter.sender, named)
        holders = tuple(name for name in (*wanted, *replaced) if name not in unknown)
        reports += [Report(token, name, Event.RETRACTED, now()) for name in replaced]
        return [Confirmation(token, tuple(unknown), holders=holders, run=self._run), *reports]

    def _deliver_unless_repeat(self, letter: Letter, names: list[str]) -> tuple[list[str], list[Item]]:
        """Deliver a letter unless it is a repeat. Return the names that are unknown here, and reports."""
        earlier = self._earlier_copy(letter, names)
        unserved = earlier.recipients if earlier else self._closed.unserved(letter)
        if unserved is not None and not is_retraction(letter):
            # A repeat gets the first answer again, even if agents have come or gone since.
            return [name for name in names if f"{name}@{self._here}" in unserved], []
        accepted = [name for name in names if self._is_addressable(name) and not self._has_gone(name, letter)]
        unknown = [name for name in names if name not in accepted]
        if unserved is not None:  # A notice goes only to those who had claimed, so the rest are not unknown.
            return unknown, []
        accepted, reports = self._retract(letter, accepted) if is_retraction(letter) else (accepted, [])
        if accepted:
            self._deliver(letter, accepted)
        return unknown, reports

    def _replace(self, token: str, sender: str, names: list[str]) -> None:
        """Take a replaced letter back, also one that is yet to come because this office had lost it."""
        holders = {box.name: box for box in self._holders(token, sender, names)}
        for box in holders.values():
            box.retract(token)
        self._closed.mark_replaced(token, sender, [name for name in names if name not in holders])

    def _earlier_copy(self, letter: Letter, names: list[str]) -> Envelope | None:
        """The mailboxes are the record of what has arrived, so that no crash can set the two apart."""
        token, boxes = letter.token, map(self._store.box, names)
        copies = [box.envelope(token) for box in boxes if box.shelf_with(token, ANYWHERE)]
        if any(copy and copy.sender != letter.sender for copy in copies):
            raise _IdTaken("Another sender's letter has its id.")
        return next(filter(None, copies), None)

    def _is_addressable(self, name: str) -> bool:
        """A damaged profile raises. It may be a private one or not, so its mail waits in the other spool."""
        profile = self._store.registry.profile(name)
        return profile is not None and not profile.private

    def _has_gone(self, name: str, reply: Letter) -> bool:
        """Say whether a letter replies to an earlier agent of this name, which was deleted with its mail."""
        if not (reply.in_reply_to and self._store.registry.removed_at(name)):
            return False
        spool = self._store.box(f"@{self._origin}")
        original = arrivals.envelope_if_sound(spool, token_of(reply.in_reply_to), RECEIVED)
        return original is not None and self._store.was_deleted_with(name, original)

    def _retract(self, notice: Letter, names: list[str]) -> tuple[list[str], list[Item]]:
        """Take a letter back. Only those who have claimed it need the notice."""
        token = token_of(notice.replaces or "")
        self._store.outbox.recover()
        if holders := self._holders(token, notice.sender, names):
            return [box.name for box in holders if not box.retract(token) and box.is_claimed(token)], []
        # No mailbox has the letter: the notice overtook it, or it was never sent.
        if replaced := notice.metadata.get(translation.REPLACED):
            self._replace(replaced, notice.sender, names)
        self._closed.add(token)
        return [], [Report(token, name, Event.RETRACTED, now()) for name in names]

    def _holders(self, token: str, sender: str, names: list[str]) -> list[MailFolder]:
        boxes = map(self._store.box, names)
        return [box for box in boxes if (copy := box.envelope(token)) and copy.sender == sender]

    def _deliver(self, letter: Letter, accepted: list[str]) -> None:
        letter = translation.arrived(letter, self._here, accepted, now())
        if letter.in_reply_to:
            boxes = map(self._store.box, accepted)
            if found := arrivals.find_anywhere(boxes, token_of(letter.in_reply_to)):
                letter = translation.dated_after(letter, found[1])
        screen_letter(
            self._store,
            letter.sender,
            letter.body,
            letter.subject,
            letter.files,
            letter.metadata,
            letter.data,
        )
        if letter.files:
            if not (downloaded := self._downloads.completed(letter)):
                raise _FilesMissing
            letter = downloaded
        # The letter may be ahead of the news of its sender, who must be known before anybody replies.
        self._remote.note_names([split_address(letter.sender)[0]])
        if letter.notify is Notify.IMMEDIATE:
            asked = [name for name in accepted if name not in letter.cc]
            letter = attrs.evolve(letter, capped=capped_by_policy(self._local, letter.sender, asked))
        with with_copies(self._store, letter, is_screened=True) as whole:
            self._store.outbox.deliver(whole)
