"""Offices joined without a broker: the test moves each parcel itself, and may lose or repeat it."""

from contextlib import ExitStack
from functools import partial
from unittest.mock import patch

from agentpost import AgentChannel, Directory, Mailbox, PostOffice
from agentpost._core import times
from agentpost.relay import Relay
from agentpost.testing import Clock


class Office:
    def __init__(self, fleet, name, root, agents):
        self.name, self.root, self._fleet = name, root, fleet
        self.directory = Directory(root)
        for agent in agents:
            self.directory.register(agent)
        self._running = ExitStack()
        self.start()

    def start(self):
        self.relay = self._running.enter_context(
            Relay(self.name, root=self.root, clock=lambda: self._fleet.time)
        )
        self.relay.connected("the test")

    def stop(self):
        self._running.close()

    def restart(self):
        self.stop()
        self.start()

    def channel(self, agent):
        return AgentChannel(agent, root=self.root)

    def mailbox(self, agent):
        return Mailbox(agent, root=self.root)

    def unread(self, agent):
        mailbox = self.mailbox(agent)
        return [mailbox.read(each.message_id) for each in mailbox.list()]

    def spooled(self, office):
        return sorted(path.stem for path in (self.root / "offices" / office / "unread").glob("*.md"))

    def purge(self):
        """Run retention as if every letter were old, and return how many went."""
        office = PostOffice(self.root)
        office.configure(retention_days=1e-12)
        letters = office.purge().letters
        office.configure(retention_days=0)
        return letters


class Fleet(ExitStack):
    """east has alice and erin, west has bob and carol, and north has nina."""

    def __init__(self, folder):
        super().__init__()
        self.time = 1000.0
        # Being online goes by the wall clock. It stands still, so that a slow machine takes nobody offline.
        standing = partial(float, times.unix_seconds())
        for clock in ("time.time", "agentpost._core.times.unix_seconds"):
            self.enter_context(patch(clock, standing))
        self._clock = self.enter_context(Clock())
        staff = {"east": ["alice", "erin"], "west": ["bob", "carol"], "north": ["nina"]}
        self.offices = {name: Office(self, name, folder / name, agents) for name, agents in staff.items()}
        self.east, self.west, self.north = self.offices.values()
        for office in self.offices.values():
            self.callback(office.stop)
        self.gossip()

    def advance(self, seconds):
        """Move the offices' clock, as opposed to the relays' timers."""
        self._clock.advance(seconds)

    def fall_silent(self):
        """Let every office count as offline in the others, until the next `gossip`."""
        self._clock.advance(11)
        for office in self.offices.values():
            office.relay.beat()

    def gossip(self):
        for speaker in self.offices.values():
            for topic, data in speaker.relay.bulletins().items():
                for hearer in self.offices.values():
                    hearer.relay.hear(speaker.name, topic, data, is_fresh=True)
                    hearer.relay.beat()

    def collect(self, seconds=1):
        """Let time pass, and return (from, to, data) for all that the relays would send."""
        self.time += seconds
        return [
            (name, *parcel) for name, office in self.offices.items() for parcel in office.relay.outgoing()
        ]

    def hand_over(self, parcels):
        for origin, destination, data in parcels:
            self.offices[destination].relay.receive(origin, data)

    def settle(self, seconds=1):
        """Carry parcels until there are none."""
        while parcels := self.collect(seconds):
            self.hand_over(parcels)
            seconds = 1
