"""Tell each wait which of its questions to look at. A process's waits on one mailbox share one doorbell."""

import threading
import time
from collections import OrderedDict
from collections.abc import Collection
from contextlib import suppress
from itertools import islice

from agentpost._core.errors import StorageFailed
from agentpost._core.ids import token_of
from agentpost._core.wake_flag import WakeFlag
from agentpost._mail.deadlocks import GRACE_SECONDS
from agentpost._mail.hop_counts import is_in_handler
from agentpost._store import system
from agentpost._store.awaited_list import AWAITED, ENDED, IN_HANDLER, AwaitedListWriter
from agentpost._store.doorbells import awaited_list_of
from agentpost._store.mail_folder import RECEIVED, MailFolder

# Up to this many questions, looking at them all costs less than finding out which one a ring was for.
_FEW = 2
# Nothing rings for an expiry, a removed agent or a deadlock. So on each tick this many are looked at in turn.
_CHECKED_A_TICK = 32
# Among more questions than that, the answers that follow one within this time are passed on together.
_GATHERING_SECONDS = 0.005


class AnswerWatch:
    """One wait's questions. No consumer announces their answers, because the wait will claim them."""

    def __init__(self, box: MailFolder) -> None:
        self.in_handler = is_in_handler(box)
        self.flag = WakeFlag()
        self.due: dict[str, None] = {}
        self._tokens: set[str] = set()
        self._is_open = True
        self._listener = _Listener.join(box)

    def add(self, tokens: Collection[str]) -> None:
        """Watch for what arrives from now on."""
        self._tokens.update(tokens)
        self._listener.add(self, tokens)

    def remove(self, tokens: Collection[str]) -> None:
        self._tokens.difference_update(tokens)
        self._listener.remove(self, tokens)

    def take_due(self) -> list[str]:
        with self._listener.lock:
            self.flag.clear()
            due, self.due = self.due, {}
        return list(due)

    def check_others(self, count: int) -> None:
        """Bring a few checks forward, because what ended one wait without a ring may have ended many."""
        self._listener.check_in_turn(count)

    def listen(self) -> None:
        """Call this before sleeping on `flag`. A wait that never sleeps starts no thread."""
        self._listener.start()

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            self._listener.leave(self, self._tokens)


class _Listener:
    """A mailbox's doorbell in this process, and the thread that sleeps on it while any wait does."""

    def __init__(self, box: MailFolder) -> None:
        self.lock = threading.Lock()
        self._box = box
        self._members = 0
        self._watches: OrderedDict[str, list[AnswerWatch]] = OrderedDict()
        self._thread: threading.Thread | None = None
        self._position = box.received_log.position_at(box.received_log.size())
        self._reopened_offset = box.reopened_log.size()
        self._doorbell = box.doorbells.arm_for_answers()
        self._list = AwaitedListWriter(awaited_list_of(self._doorbell.path))

    @classmethod
    def join(cls, box: MailFolder) -> "_Listener":
        with _listeners_lock:
            listener = _listeners.get(box.folder)
            if not (listener and listener._doorbell.is_intact()):
                listener = _listeners[box.folder] = cls(box)
            listener._members += 1
        return listener

    def leave(self, watch: AnswerWatch, tokens: Collection[str]) -> None:
        with _listeners_lock:
            self._members -= 1
            is_last = not self._members
            if is_last and _listeners.get(self._box.folder) is self:
                del _listeners[self._box.folder]
        if is_last:
            self._stop()
        else:
            self.remove(watch, tokens)
        self._box.doorbells.ring()  # Whatever the wait leaves unclaimed may now be announced.

    def add(self, watch: AnswerWatch, tokens: Collection[str]) -> None:
        with self.lock:
            for token in tokens:
                self._watches.setdefault(token, []).append(watch)
            self._publish(tokens)

    def remove(self, watch: AnswerWatch, tokens: Collection[str]) -> None:
        with self.lock:
            for token in tokens:
                self._watches[token].remove(watch)
                if not self._watches[token]:
                    del self._watches[token]
            self._publish(tokens)

    def start(self) -> None:
        with self.lock:
            if self._members and not self._thread:
                thread = threading.Thread(target=self._listen, name="agentpost-answers", daemon=True)
                thread.start()
                self._thread = thread

    def check_in_turn(self, count: int) -> None:
        with self.lock:
            tokens = list(islice(self._watches, count))
            for token in tokens:
                self._watches.move_to_end(token)
        self._wake(tokens)

    def _stop(self) -> None:
        with self.lock:
            thread = self._thread
        if thread:
            self._doorbell.ring()
            thread.join()
        with self.lock:
            self._list.close()
        self._doorbell.close()

    def _publish(self, tokens: Collection[str]) -> None:
        self._list.change({token: _state_of(self._watches.get(token)) for token in tokens})

    def _listen(self) -> None:
        next_tick = time.monotonic() + GRACE_SECONDS
        while self._members:
            self._doorbell.sleep(max(0, next_tick - time.monotonic()))
            self._doorbell.clear()
            if not self._members:
                return
            try:
                self._pass_on_news()
            except Exception:  # Each wait meets the failure in its own look, and reports it.
                self.check_in_turn(_CHECKED_A_TICK)
            if time.monotonic() >= next_tick:
                next_tick = time.monotonic() + GRACE_SECONDS
                self.check_in_turn(_CHECKED_A_TICK)
                with self.lock:
                    self._publish(())  # This repeats a write that has failed.
            if len(self._watches) > _CHECKED_A_TICK:
                time.sleep(_GATHERING_SECONDS)

    def _pass_on_news(self) -> None:
        log = self._box.received_log
        news = log.records_after(self._position)
        records, position = news or ([], log.position_at(log.size()))
        end = self._box.reopened_log.size()
        reopened = self._box.reopened_log.read(self._reopened_offset, end)
        if news is None or len(self._watches) <= _FEW:
            self.check_in_turn(len(self._watches) + _FEW)
        else:
            questions = filter(None, map(self._question_behind, records))
            self._wake([*questions, *reopened.decode(errors="replace").split()])
        self._position, self._reopened_offset = position, end

    def _question_behind(self, record: str) -> str | None:
        with suppress(StorageFailed):  # A damaged letter answers nothing.
            reply = self._box.envelope(record[1:].partition(" ")[0], RECEIVED)
            return token_of(reply.in_reply_to) if reply and reply.in_reply_to else None
        return None

    def _wake(self, tokens: list[str]) -> None:
        flags = set()
        with self.lock:
            for token in tokens:
                for watch in self._watches.get(token, ()):
                    watch.due[token] = None
                    flags.add(watch.flag)
        for flag in flags:
            flag.set()


def _state_of(watches: list[AnswerWatch] | None) -> str:
    if not watches:
        return ENDED
    return IN_HANDLER if any(watch.in_handler for watch in watches) else AWAITED


_listeners: dict[str, _Listener] = {}
_listeners_lock = threading.Lock()


def _forget_listeners() -> None:
    """A forked child has none of its parent's threads, so its waits need doorbells of their own."""
    global _listeners_lock
    _listeners.clear()
    _listeners_lock = threading.Lock()


system.register_at_fork(after_in_child=_forget_listeners)
