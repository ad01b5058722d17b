"""Is the office healthy? The checks that `doctor` shows."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from agentpost._admin import file_checks
from agentpost._core.checks import EVERYONE
from agentpost._core.errors import AgentPostError
from agentpost._core.findings import Finding
from agentpost._core.ids import token_of
from agentpost._core.settings import FORMAT
from agentpost._directory.addressing import fold
from agentpost._directory.office import Office, office_of
from agentpost._mail.failure_marks import failed_letters
from agentpost._relay.status import link_findings
from agentpost._store import files
from agentpost._store.mail_folder import MailFolder
from agentpost._store.store import Store
from agentpost._tasks.board_state import BoardStateFile
from agentpost._tasks.lock_check import in_force


def check(
    store: Store, agent: str | None, letters: bool, probe: Callable[[Store], Finding]
) -> tuple[Finding, ...]:
    try:
        store.settings()
    except AgentPostError as error:
        return (Finding("office", False, str(error), "Nothing else can be checked until this is mended."),)
    if not store.exists():
        return (Finding("office", False, f"There is no office at {store.root}.", "Run `agentpost init`."),)
    boxes = [store.box(office_of(store).require(agent))] if agent else store.boxes()
    findings = [Finding("office", True, f"{store.root}, format {FORMAT}"), probe(store)]
    findings += file_checks.permissions(store, boxes if agent else None, letters=letters)
    try:
        findings += file_checks.profiles(store, [box.name for box in boxes])
        with suppress(AgentPostError, OSError):  # The check above reports groups that cannot be read.
            findings += _groups(office_of(store))
        findings += file_checks.outbox(store)
        findings += file_checks.letters(boxes if agent else [*boxes, *store.spools()]) if letters else ()
        findings += _failed_letters(boxes)
        findings += _locks_of_removed_worktrees(store, [box.name for box in boxes] if agent else None)
        findings += link_findings(store)
    except OSError as error:
        findings.append(
            Finding("letters", False, str(files.storage_failure(error)), "Mend that, then check again.")
        )
    return tuple(findings)


def _failed_letters(boxes: Iterable[MailFolder]) -> list[Finding]:
    """A failure that its sender was told of is counted. One that nobody was told of is a problem."""
    failed = [(box.name, each) for box in boxes for each in failed_letters(box)]
    problems = (
        f"{name} failed on {token_of(each.message_id)} from {each.sender}: {each.reason}."
        for name, each in failed
        if not each.is_reported
    )
    remedy = "Mend the cause, then have it served again with `agentpost release AGENT ID`. Or `dismiss` it."
    all_clear = f"{len(failed)} failed, and each sender was told"
    return file_checks.findings("failed letters", problems, remedy, all_clear) if failed else []


def _locks_of_removed_worktrees(store: Store, owners: list[str] | None) -> list[Finding]:
    try:
        state = BoardStateFile(store.root).load()
    except AgentPostError as error:
        return [Finding("locks", False, str(error), "Mend that, then check again.")]
    locks = in_force(store, state, [lock for lock in state.locks if not owners or lock.owner in owners])
    problems = (
        f"{lock.describe()}, but its worktree {lock.checkout.folder} has been removed."
        for lock in locks
        if lock.checkout and not lock.checkout.is_remote and lock.is_worktree_removed()
    )
    remedy = "Free it with `agentpost unlock PATH --operator`, or a task's with `agentpost task-reopen ID`."
    return file_checks.findings("locks", problems, remedy, f"{len(locks)} in force") if locks else []


def _groups(office: Office) -> list[Finding]:
    """Only an edit by hand can get these wrong."""

    def problems() -> Iterator[str]:
        taken = {EVERYONE, *map(fold, office.store.registry.names())}
        for group, members in office.groups().items():
            if fold(group) in taken:
                yield f"The group {group!r} has a name that is already an agent's name or address."
            yield from (
                office.describe_stranger(group, name) for name in members if not office.is_known(name)
            )

    remedy = "Mend groups.toml in the office."
    return file_checks.findings("groups", problems(), remedy, "every name and member is sound")
