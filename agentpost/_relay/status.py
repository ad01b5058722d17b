"""The link and the spools, as `status` and `doctor` show them."""

from datetime import datetime, timedelta

import attrs

from agentpost._core.checks import suggestion
from agentpost._core.errors import InvalidInput, NotFound
from agentpost._core.findings import Finding
from agentpost._core.operations import async_twin
from agentpost._core.times import describe_age, now
from agentpost._directory.other_offices import LinkRecord, other_offices_at
from agentpost._store import arrivals
from agentpost._store.files import reports_storage_failure
from agentpost._store.mail_folder import UNREAD
from agentpost._store.store import Root, Store, open_store

_OVERDUE = timedelta(minutes=5)


@attrs.frozen
class Spool:
    """Another office, and the mail that it has not confirmed yet."""

    office: str
    is_online: bool
    last_heard: datetime | None
    letters: int
    size: int
    """In bytes."""
    oldest: datetime | None

    def describe(self, now: datetime) -> str:
        """Say in words how much mail waits, and how old the oldest letter is."""
        if not self.letters:
            return "the spool is empty"
        age = f", the oldest {describe_age(now - self.oldest)} old" if self.oldest else ""
        return f"{self.letters:,} in the spool, {self.size:,} bytes{age}"


@attrs.frozen
class Link:
    """The relay of this office."""

    office: str
    server: str
    is_running: bool
    is_connected: bool
    problem: str
    """Why a running relay is not connected."""
    spools: tuple[Spool, ...]

    def describe(self) -> str:
        """Say in words whether the relay runs and is connected."""
        if not self.is_running:
            return "the relay is not running"
        if self.is_connected:
            return f"the relay is connected to {self.server}"
        return f"the relay is not connected: {self.problem}"


@reports_storage_failure
def link_status(root: Root = None) -> Link | None:
    """Return how the relay and each spool stand, or None if this office never had a relay."""
    store = open_store(root)
    other_offices = other_offices_at(store.root)
    record, offices = other_offices.link(), other_offices.office_names()
    if record is None and not offices:
        return None
    record = record or LinkRecord("", "", 0, "", {})
    spools = [_spool(store, office, record) for office in offices]
    shown = tuple(each for each in spools if each.letters or not other_offices.office(each.office).is_retired)
    return Link(record.office, record.server, record.is_running, record.is_connected, record.problem, shown)


@reports_storage_failure
def retire_office(office: str, *, root: Root = None) -> None:
    """Give up on an office: its agents are no longer listed, and the relay returns their mail as errors.

    This ends by itself if the office is heard again.
    """
    other_offices = other_offices_at(open_store(root).root)
    if office not in (known := other_offices.office_names()):
        raise NotFound(
            f"No office {office!r:.80} is known.{suggestion(office, known)} See `agentpost status`."
        )
    if (link := other_offices.link()) and link.hears(office):
        raise InvalidInput(f"{office} is online. Stop its relay first.")
    other_offices.office(office).retire()


link_status_async = async_twin(link_status)
retire_office_async = async_twin(retire_office)


def link_findings(store: Store) -> list[Finding]:
    link = link_status(store.root)
    return [_judge_link(link), *map(_judge_spool, link.spools)] if link else []


def _judge_link(link: Link) -> Finding:
    if link.is_connected:
        return Finding("relay", True, link.describe())
    start = f"Run `agentpost relay --server URL --office {link.office or 'NAME'}`."
    remedy = "Check the server, its address and the credentials." if link.is_running else start
    return Finding("relay", False, f"{link.describe()}.", remedy)


def _judge_spool(spool: Spool) -> Finding:
    detail = f"{spool.office} is {'online' if spool.is_online else 'offline'}; {spool.describe(now())}"
    if spool.oldest is None or now() - spool.oldest < _OVERDUE:
        return Finding("spool", True, detail)
    remedy = (
        f"Run `agentpost doctor` in {spool.office}. If that office is gone for good, "
        f"`agentpost relay --retire {spool.office}` returns its mail."
    )
    return Finding("spool", False, f"{detail}.", remedy)


def _spool(store: Store, office: str, link: LinkRecord) -> Spool:
    box = store.box(f"@{office}")
    tokens = arrivals.survey(box, (UNREAD,)).tokens
    oldest = next(filter(None, (arrivals.envelope_if_sound(box, token, (UNREAD,)) for token in tokens)), None)
    return Spool(
        office=office,
        is_online=link.hears(office),
        last_heard=link.last_heard(office),
        letters=len(tokens),
        size=sum(box.size(UNREAD, token) for token in tokens),
        oldest=oldest.date if oldest else None,
    )
