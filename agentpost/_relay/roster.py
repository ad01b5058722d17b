"""Tell the other offices who is here, and keep what they tell."""

from collections.abc import Callable

from agentpost._core.checks import check_name
from agentpost._core.errors import InvalidInput, TooLarge
from agentpost._core.ids import new_token
from agentpost._core.log import log
from agentpost._core.presence import Presence
from agentpost._core.profiles import Profile
from agentpost._core.times import timestamp
from agentpost._directory.office import Office
from agentpost._directory.other_offices import OFFLINE_AFTER_SECONDS, is_recent
from agentpost._directory.presence_watch import PresenceWatch
from agentpost._relay import translation
from agentpost._relay.bulletins import MAX_AGENTS, Profiles, Pulse, decode_bulletin, encode_bulletin
from agentpost._relay.wire import MAX_BATCH_BYTES

_PROFILES, _PULSE = "profiles", "pulse"
_PULSE_SECONDS = 1.9
"""`due` is called each second, so a little under two seconds sends a pulse on every second call."""


class NameTaken(InvalidInput):
    """A running office has this office's name."""


class Roster:
    """Makes this office's bulletins, stores those of the others, and knows which offices are online."""

    def __init__(self, local: Office, here: str, clock: Callable[[], float]) -> None:
        self._local, self._here, self._clock = local, here, clock
        self._installation = local.other_offices.installation()
        self.run = new_token()
        self.runs: dict[str, str] = {}
        """The run of each other office's relay, by its last pulse."""
        self._first_heard: dict[str, float] = {}
        link = local.other_offices.link()
        self.heard = dict(link.heard) if link else {}
        self._sent_profiles: list[Profile] | None = None
        self._sent_pulse: tuple[Pulse, bytes, float] | None = None
        self._watch = PresenceWatch(local)
        self._revision: bytes | None = None
        self._shared: dict[str, tuple[Profile, Presence]] = {}
        self._kept: dict[tuple[str, str], bytes] = {}
        self._quiet_until = 0.0

    @property
    def is_name_in_doubt(self) -> bool:
        """Whether another installation used this name last, and may turn out to be alive."""
        return self._clock() < self._quiet_until

    def is_online(self, office: str) -> bool:
        return is_recent(self.heard.get(office, 0))

    def start_over(self) -> None:
        self._sent_profiles = self._sent_pulse = None
        self._kept.clear()

    def due(self) -> dict[str, bytes]:
        self._look_at_agents()
        profiles = [profile for profile, _ in self._shared.values()]
        bulletins = {}
        if profiles != self._sent_profiles:
            self._sent_profiles, bulletins[_PROFILES] = profiles, _encode_profiles(profiles)
        agents = {name: presence for name, (_, presence) in self._shared.items()}
        pulse, sent = Pulse(self._installation, agents, self.run), self._sent_pulse
        if not sent or sent[0] != pulse:
            bulletins[_PULSE] = encode_bulletin(pulse)
        elif self._clock() - sent[2] >= _PULSE_SECONDS:
            bulletins[_PULSE] = sent[1]
        if _PULSE in bulletins:
            self._sent_pulse = pulse, bulletins[_PULSE], self._clock()
        return bulletins

    def _look_at_agents(self) -> None:
        registry = self._local.store.registry
        revision, names = registry.revision(), registry.folder_names()
        is_revised, self._revision = revision != self._revision, None  # After a failure, all are read again.
        shared = self._shared
        for name in self._watch.round(names, set(names) if is_revised else ()):
            if profile := _profile_if_shared(self._local, name):
                shared[name] = profile, translation.shared_presence(self._watch.presences[name])
            else:
                shared.pop(name, None)
        self._shared, self._revision = {name: shared[name] for name in names if name in shared}, revision

    def hear(self, office: str, topic: str, data: bytes, *, is_fresh: bool) -> None:
        if office == self._here:
            if topic == _PULSE:
                self._check_name_clash(decode_bulletin(data, Pulse), is_fresh=is_fresh)
            return
        if self._kept.get((office, topic)) != data:
            self._keep(office, topic, data)
            self._kept[office, topic] = data
        if is_fresh and topic == _PULSE:
            self.heard[office] = timestamp()
            self._local.other_offices.office(office).reinstate()

    def _keep(self, office: str, topic: str, data: bytes) -> None:
        remote = self._local.other_offices.office(office)
        if topic == _PROFILES:
            profiles = decode_bulletin(data, Profiles).profiles
            _check_count(len(profiles))
            profiles = list(map(translation.shared_profile, profiles))
            remote.create()
            remote.save_profiles(profiles)
        elif topic == _PULSE:
            pulse = decode_bulletin(data, Pulse)
            _check_count(len(pulse.agents))
            agents = {
                check_name(name): translation.shared_presence(each) for name, each in pulse.agents.items()
            }
            self.runs[office] = pulse.run
            remote.create()
            remote.save_presence(agents)
        else:
            raise InvalidInput("It is nothing that this version knows.")

    def _check_name_clash(self, pulse: Pulse, *, is_fresh: bool) -> None:
        """Two offices of one name would each get some of the mail, and return the other's.

        The relay that is still waiting gives way or, if neither is, the one that started later.
        """
        if pulse.run == self.run:
            return
        is_same_disk = pulse.installation == self._installation
        if not is_fresh:
            if not is_same_disk:
                self._quiet_until = self._clock() + OFFLINE_AFTER_SECONDS
            return
        is_news = pulse.run not in self._first_heard
        heard_for = self._clock() - self._first_heard.setdefault(pulse.run, self._clock())
        if pulse.run > self.run and not self.is_name_in_doubt:
            if is_news:
                log.warning(
                    "Another office is called %s. Its relay started later, and will exit.", self._here
                )
            return
        if is_same_disk:
            if heard_for < _PULSE_SECONDS:  # The last pulse of this office's previous relay may come late.
                return
            self._local.other_offices.drop_installation()  # A clone's next start must wait.
        raise NameTaken(
            f"Another running office is called {self._here}. Give this one another name or, "
            "if one is a copy of the other, run a relay for only one of them."
        )


def is_shared(local: Office, name: str) -> bool:
    return _profile_if_shared(local, name) is not None


def _profile_if_shared(local: Office, name: str) -> Profile | None:
    profile = local.store.registry.profile_or_bare(name)
    return None if profile is None or profile.private else profile


def _encode_profiles(profiles: list[Profile]) -> bytes:
    shared = list(map(translation.shared_profile, profiles))
    while len(data := encode_bulletin(Profiles(shared))) > MAX_BATCH_BYTES:
        shared = shared[: len(shared) * 3 // 4]
    if len(shared) < len(profiles):
        log.warning("Only %d profiles fit a bulletin. Other offices see the rest by name alone.", len(shared))
    return data


def _check_count(agents: int) -> None:
    if agents > MAX_AGENTS:
        raise TooLarge(f"An office shares at most {MAX_AGENTS:,} agents.")
