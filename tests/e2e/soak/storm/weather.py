"""Run the cast, and kill and freeze it at random. The pace follows the mail, not the clock."""

import ctypes
import mmap
import os
import pkgutil
import signal
import time
import traceback
import warnings
from collections import Counter
from importlib import import_module
from random import Random
from unittest import mock

import anyio

from agentpost import DamagedFileWarning
from agentpost._admin import purging
from tests.e2e.soak.leaks import nothing_left_open
from tests.e2e.soak.short_logs import trimming_short_logs
from tests.e2e.soak.storm import roles
from tests.e2e.soak.storm.graveyard import burying
from tests.e2e.soak.storm.ledger import Ledger, by_event, records
from tests.e2e.soak.system_calls import CHANGES, intercepted

_STALL_SECONDS = 180
_CALLS_PER_LETTER = 100
_FREEZES_PER_KILL = 3
_PR_SET_PDEATHSIG = 1


class Storm:
    """Half of the blows come from outside. The rest a process deals itself, just before a system call."""

    def __init__(self, folder, seed, letters, kills, events=()):
        """It lasts until it has seen that many letters and kills, and each of the ledgers' `events`."""
        self.root, self.ledgers, self.graveyard = folder / "office", folder / "ledgers", folder / "graveyard"
        self.seed, self.blows = seed, Counter()
        self._letters, self._kills, self._events = letters, kills, set(events)
        self._random = Random(seed)
        self._places, self._lives, self._thaws = {}, Counter(), {}
        self._sent = memoryview(mmap.mmap(-1, 8 * len(roles.CAST))).cast("q")

    def rage(self):
        self.ledgers.mkdir()
        self.graveyard.mkdir()
        roles.found_office(self.root)
        _import_everything()
        try:
            for place in range(len(roles.CAST)):
                self._start(place)
            self._strike_until_done()
        finally:
            for process in self._places:
                os.kill(process, signal.SIGKILL)
                os.waitpid(process, 0)
        return self

    def _strike_until_done(self):
        sent, progressed = 0, time.monotonic()
        while sent < self._letters or self.blows["kills"] < self._kills or self._lacks_events():
            time.sleep(self._random.uniform(0, 0.02))
            self._tend()
            if sum(self._sent) > sent:
                sent, progressed = sum(self._sent), time.monotonic()
            assert time.monotonic() - progressed < _STALL_SECONDS, "nobody can send any more"
            due = self._kills * sent / self._letters
            if self.blows["kills"] < due:
                os.kill(self._random.choice(list(self._places)), signal.SIGKILL)
            elif self.blows["freezes"] < due * _FREEZES_PER_KILL:
                os.kill(self._random.choice(list(self._places)), signal.SIGSTOP)

    def _lacks_events(self):
        self._events -= by_event(self.ledgers).keys()
        time.sleep(0.2 if self._events else 0)
        return bool(self._events)

    def _tend(self):
        """Replace the dead, and thaw those whose time is up."""
        for process in list(self._places):
            changed, status = os.waitpid(process, os.WNOHANG | os.WUNTRACED)
            if changed and os.WIFSTOPPED(status):
                self.blows["freezes"] += 1
                self._thaws[process] = time.monotonic() + self._freeze_length()
            elif changed:
                place = self._places.pop(process)
                self._thaws.pop(process, None)
                assert os.WIFSIGNALED(status), records(self._ledger_of(place))[-1][-1]
                assert os.WTERMSIG(status) == signal.SIGKILL, signal.strsignal(os.WTERMSIG(status))
                self.blows["kills"] += 1
                self._start(place)
            elif process in self._thaws and self._thaws[process] < time.monotonic():
                del self._thaws[process]
                os.kill(process, signal.SIGCONT)

    def _freeze_length(self):
        """A few freezes outlast both the heartbeat and retention."""
        return 6 if self._random.random() < 0.005 else self._random.expovariate(1 / 0.05)

    def _ledger_of(self, place):
        return self.ledgers / f"{place}-{self._lives[place]}"

    def _start(self, place):
        past = self._ledger_of(place)
        self._lives[place] += 1
        if process := os.fork():
            self._places[process] = place
            return
        try:
            os.setpgid(0, 0)  # A stopped member can get a whole group hung up on, when its shell ends.
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
            self._live(place, Ledger(self._ledger_of(place)), records(past))
        finally:
            os._exit(1)

    def _live(self, place, ledger, past):
        name = self._ledger_of(place).name
        fate = Random(f"{self.seed} {name} fate")
        kill_chance = self._kills / self._letters / _CALLS_PER_LETTER / 2

        def tempt_fate(_, call, *arguments, **options):
            if (chance := fate.random()) < kill_chance * (1 + _FREEZES_PER_KILL):
                os.kill(os.getpid(), signal.SIGKILL if chance < kill_chance else signal.SIGSTOP)
            return call(*arguments, **options)

        def count_letter():
            self._sent[place] += 1

        life = roles.Life(self.root, name, ledger, Random(f"{self.seed} {name}"), past, count_letter)
        warnings.simplefilter("error", DamagedFileWarning)
        mock.patch.object(purging, "trim_logs", lambda box: None).start()  # Trims must not overlap.
        try:
            with trimming_short_logs(), burying(self.graveyard), intercepted(tempt_fate, (*CHANGES, "flock")):
                while True:
                    with nothing_left_open():
                        next_check = time.monotonic() + 0.2
                        while time.monotonic() < next_check:
                            roles.CAST[place](life)
        except BaseException:
            ledger.note("failed", traceback.format_exc())


def _import_everything():
    """On a slow machine, a new process that had to import for itself would be killed before it acts."""
    for package in ("_admin", "_api", "_directory", "_mail", "_runtime", "_tasks"):
        folder = import_module(f"agentpost.{package}")
        for module in pkgutil.walk_packages(folder.__path__, f"{folder.__name__}."):
            import_module(module.name)
    anyio.run(anyio.sleep, 0)
