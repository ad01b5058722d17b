"""A post office for AI agents that are already running."""

from typing import TYPE_CHECKING

# Each name is imported when it is first used, so that a short-lived command pays only for what it needs.
_HOMES = {
    "_objects.agents.directory": "Directory ProfileFields",
    "_objects.mail.channel": "AgentChannel",
    "_objects.mail.mailbox": "Mailbox",
    "_objects.mail.sending": "MessageOptions QuestionOptions ReplyOptions",
    "_objects.office.post_office": "PostOffice SettingChanges",
    "_objects.waking.runtime": "AgentRuntime",
    "_objects.work.board": "TaskBoard",
    "_objects.work.lock_check": "blocking_locks",
    "_objects.work.office_board": "OfficeBoard",
    "_rules.outlook": "describe_presence",
    "_values.briefs": "Brief OpenQuestion",
    "_values.checks": "MAX_BODY_BYTES",
    "_values.colleagues": "Colleague",
    "_values.conversations": "Hit Hits ThreadSummary",
    "_values.conversion": "from_data to_data",
    "_values.errors": (
        "AgentPostError AlreadyClaimed AmbiguousAddress AreaLocked CallbackFailed DamagedFileWarning "
        "DeliversToNobody IdentityMismatch InvalidInput InvalidToken NoAnswer NotFound RuntimeClosed "
        "SecretDetected StorageFailed TaskNotClaimable TaskNotFinishable TokenRequired TooLarge "
        "UnknownAgent UnknownRecipient UnknownSender UnsupportedFormat"
    ),
    "_values.failures": "FailedLetter",
    "_values.identities": "Caller Identity IdentityRule",
    "_values.ids": "token_of",
    "_values.letters": "AutoSubmitted Envelope Kind Letter Listing Notify State Thread Verified",
    "_values.locks": "Lock",
    "_values.notices": "Notice",
    "_values.office": ("Backlog Change Finding Migration OfficeEvent Overview Purge Retention Unanswered"),
    "_values.panels": "Panel",
    "_values.presence": "Activity Presence",
    "_values.profiles": "Profile ProfileKind",
    "_values.receipts": "Delivery DeliveryState Receipt",
    "_values.settings": "ConnectionMode Settings",
    "_values.tasks": "Task TaskAction TaskStatus TaskStep",
    "_values.times": "describe_age",
    "_values.traces": "Progress Stage Trace",
}
_HOME_OF = {name: module for module, names in _HOMES.items() for name in names.split()}

if TYPE_CHECKING:
    from agentpost._objects.agents.directory import Directory as Directory
    from agentpost._objects.agents.directory import ProfileFields as ProfileFields
    from agentpost._objects.mail.channel import AgentChannel as AgentChannel
    from agentpost._objects.mail.mailbox import Mailbox as Mailbox
    from agentpost._objects.mail.sending import MessageOptions as MessageOptions
    from agentpost._objects.mail.sending import QuestionOptions as QuestionOptions
    from agentpost._objects.mail.sending import ReplyOptions as ReplyOptions
    from agentpost._objects.office.post_office import PostOffice as PostOffice
    from agentpost._objects.office.post_office import SettingChanges as SettingChanges
    from agentpost._objects.waking.runtime import AgentRuntime as AgentRuntime
    from agentpost._objects.work.board import TaskBoard as TaskBoard
    from agentpost._objects.work.lock_check import blocking_locks as blocking_locks
    from agentpost._objects.work.office_board import OfficeBoard as OfficeBoard
    from agentpost._rules.outlook import describe_presence as describe_presence
    from agentpost._values.briefs import Brief as Brief
    from agentpost._values.briefs import OpenQuestion as OpenQuestion
    from agentpost._values.checks import MAX_BODY_BYTES as MAX_BODY_BYTES
    from agentpost._values.colleagues import Colleague as Colleague
    from agentpost._values.conversations import Hit as Hit
    from agentpost._values.conversations import Hits as Hits
    from agentpost._values.conversations import ThreadSummary as ThreadSummary
    from agentpost._values.conversion import from_data as from_data
    from agentpost._values.conversion import to_data as to_data
    from agentpost._values.errors import AgentPostError as AgentPostError
    from agentpost._values.errors import AlreadyClaimed as AlreadyClaimed
    from agentpost._values.errors import AmbiguousAddress as AmbiguousAddress
    from agentpost._values.errors import AreaLocked as AreaLocked
    from agentpost._values.errors import CallbackFailed as CallbackFailed
    from agentpost._values.errors import DamagedFileWarning as DamagedFileWarning
    from agentpost._values.errors import DeliversToNobody as DeliversToNobody
    from agentpost._values.errors import IdentityMismatch as IdentityMismatch
    from agentpost._values.errors import InvalidInput as InvalidInput
    from agentpost._values.errors import InvalidToken as InvalidToken
    from agentpost._values.errors import NoAnswer as NoAnswer
    from agentpost._values.errors import NotFound as NotFound
    from agentpost._values.errors import RuntimeClosed as RuntimeClosed
    from agentpost._values.errors import SecretDetected as SecretDetected
    from agentpost._values.errors import StorageFailed as StorageFailed
    from agentpost._values.errors import TaskNotClaimable as TaskNotClaimable
    from agentpost._values.errors import TaskNotFinishable as TaskNotFinishable
    from agentpost._values.errors import TokenRequired as TokenRequired
    from agentpost._values.errors import TooLarge as TooLarge
    from agentpost._values.errors import UnknownAgent as UnknownAgent
    from agentpost._values.errors import UnknownRecipient as UnknownRecipient
    from agentpost._values.errors import UnknownSender as UnknownSender
    from agentpost._values.errors import UnsupportedFormat as UnsupportedFormat
    from agentpost._values.failures import FailedLetter as FailedLetter
    from agentpost._values.identities import Caller as Caller
    from agentpost._values.identities import Identity as Identity
    from agentpost._values.identities import IdentityRule as IdentityRule
    from agentpost._values.ids import token_of as token_of
    from agentpost._values.letters import AutoSubmitted as AutoSubmitted
    from agentpost._values.letters import Envelope as Envelope
    from agentpost._values.letters import Kind as Kind
    from agentpost._values.letters import Letter as Letter
    from agentpost._values.letters import Listing as Listing
    from agentpost._values.letters import Notify as Notify
    from agentpost._values.letters import State as State
    from agentpost._values.letters import Thread as Thread
    from agentpost._values.letters import Verified as Verified
    from agentpost._values.locks import Lock as Lock
    from agentpost._values.notices import Notice as Notice
    from agentpost._values.office import Backlog as Backlog
    from agentpost._values.office import Change as Change
    from agentpost._values.office import Finding as Finding
    from agentpost._values.office import Migration as Migration
    from agentpost._values.office import OfficeEvent as OfficeEvent
    from agentpost._values.office import Overview as Overview
    from agentpost._values.office import Purge as Purge
    from agentpost._values.office import Retention as Retention
    from agentpost._values.office import Unanswered as Unanswered
    from agentpost._values.panels import Panel as Panel
    from agentpost._values.presence import Activity as Activity
    from agentpost._values.presence import Presence as Presence
    from agentpost._values.profiles import Profile as Profile
    from agentpost._values.profiles import ProfileKind as ProfileKind
    from agentpost._values.receipts import Delivery as Delivery
    from agentpost._values.receipts import DeliveryState as DeliveryState
    from agentpost._values.receipts import Receipt as Receipt
    from agentpost._values.settings import ConnectionMode as ConnectionMode
    from agentpost._values.settings import Settings as Settings
    from agentpost._values.tasks import Task as Task
    from agentpost._values.tasks import TaskAction as TaskAction
    from agentpost._values.tasks import TaskStatus as TaskStatus
    from agentpost._values.tasks import TaskStep as TaskStep
    from agentpost._values.times import describe_age as describe_age
    from agentpost._values.traces import Progress as Progress
    from agentpost._values.traces import Stage as Stage
    from agentpost._values.traces import Trace as Trace

    __version__: str
else:
    __all__ = sorted(_HOME_OF)

    def __getattr__(name: str) -> object:
        if name == "__version__":
            from importlib.metadata import version

            return version("agentpost")
        if name not in _HOME_OF:
            raise AttributeError(f"module 'agentpost' has no attribute {name!r}")
        value = globals()[name] = getattr(__import__(f"agentpost.{_HOME_OF[name]}", fromlist=[name]), name)
        return value

    def __dir__() -> list[str]:
        return __all__
