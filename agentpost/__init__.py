"""A post office for AI agents that are already running."""

__version__ = "3.0.0"

TYPE_CHECKING = False  # A quiet hook has no time to import `typing`.

# Each name is imported when it is first used, so that a short-lived command pays only for what it needs.
_HOMES = {
    "_client": "AgentClient",
    "_api.directory": "Directory ProfileFields",
    "_api.channel": "AgentChannel",
    "_api.mailbox": "Mailbox",
    "_mail.drafts": "MessageOptions QuestionOptions ReplyOptions",
    "_api.post_office": "PostOffice SettingChanges",
    "_api.runtime": "AgentRuntime",
    "_api.task_board": "TaskBoard",
    "_api.lock_check": "blocking_locks blocking_locks_async",
    "_api.joining": "join_hub join_hub_async leave_hub leave_hub_async",
    "_api.office_board": "OfficeBoard",
    "_mail.delivery_forecast_rules": "describe_presence",
    "_admin.briefs": "Brief OpenQuestion",
    "_admin.needs": "Need NeedKind",
    "_core.names": "OPERATOR_NAME",
    "_core.checks": "MAX_BODY_BYTES MAX_FILE_BYTES",
    "_directory.colleagues": "Colleague",
    "_mail.search_results": "Hit Hits ThreadSummary",
    "_core.conversion": "from_data to_data",
    "_core.errors": (
        "AgentPostError AlreadyClaimed AmbiguousAddress AreaLocked CallbackFailed DamagedFileWarning "
        "DeliversToNobody IdentityMismatch InvalidInput InvalidToken NoAnswer NotFound RuntimeClosed "
        "Outdated SecretDetected StorageFailed TaskNotClaimable TaskNotFinishable TokenRequired TooLarge "
        "UnknownAgent UnknownRecipient UnknownSender UnsupportedFormat Forbidden HubUnreachable Throttled"
    ),
    "_store.joined_hubs": "hub_url",
    "_mail.failed_letters": "FailedLetter",
    "_directory.identities": "Caller Identity IdentityRule",
    "_core.findings": "Finding",
    "_runtime.jobs": "Retry RunningJob current_job",
    "_mail.batch_jobs": "Question",
    "_mail.job_results": "Handler Reply",
    "_core.ids": "token_of",
    "_core.letters": "Attachment AutoSubmitted Envelope Kind Letter Listing Notify State Thread Verified",
    "_tasks.locks": "Lock",
    "_tasks.places": "Place",
    "_store.checkouts": "Checkout",
    "_mail.notices": "Notice",
    "_admin.reports": ("Backlog Change IdleAgent Migration OfficeEvent Overview Purge Retention Unanswered"),
    "_mail.panels": "Panel",
    "_mail.batch_results": "Batch",
    "_core.presence": "Activity Presence",
    "_core.profiles": "Profile ProfileKind",
    "_mail.receipts": "Delivery DeliveryState Receipt",
    "_core.retention_starter": "start_retention_with",
    "_core.settings": "ConnectionMode Settings",
    "_tasks.tasks": "Task TaskAction TaskStatus TaskStep",
    "_core.telemetry": "current_traceparent",
    "_core.times": "now describe_age",
    "_mail.letter_traces": "Progress Stage Trace",
}
_HOME_OF = {name: module for module, names in _HOMES.items() for name in names.split()}

if TYPE_CHECKING:
    from agentpost._admin.briefs import Brief as Brief
    from agentpost._admin.briefs import OpenQuestion as OpenQuestion
    from agentpost._admin.needs import Need as Need
    from agentpost._admin.needs import NeedKind as NeedKind
    from agentpost._admin.reports import Backlog as Backlog
    from agentpost._admin.reports import Change as Change
    from agentpost._admin.reports import IdleAgent as IdleAgent
    from agentpost._admin.reports import Migration as Migration
    from agentpost._admin.reports import OfficeEvent as OfficeEvent
    from agentpost._admin.reports import Overview as Overview
    from agentpost._admin.reports import Purge as Purge
    from agentpost._admin.reports import Retention as Retention
    from agentpost._admin.reports import Unanswered as Unanswered
    from agentpost._api.channel import AgentChannel as AgentChannel
    from agentpost._api.directory import Directory as Directory
    from agentpost._api.directory import ProfileFields as ProfileFields
    from agentpost._api.joining import join_hub as join_hub
    from agentpost._api.joining import join_hub_async as join_hub_async
    from agentpost._api.joining import leave_hub as leave_hub
    from agentpost._api.joining import leave_hub_async as leave_hub_async
    from agentpost._api.lock_check import blocking_locks as blocking_locks
    from agentpost._api.lock_check import blocking_locks_async as blocking_locks_async
    from agentpost._api.mailbox import Mailbox as Mailbox
    from agentpost._api.office_board import OfficeBoard as OfficeBoard
    from agentpost._api.post_office import PostOffice as PostOffice
    from agentpost._api.post_office import SettingChanges as SettingChanges
    from agentpost._api.runtime import AgentRuntime as AgentRuntime
    from agentpost._api.task_board import TaskBoard as TaskBoard
    from agentpost._client import AgentClient as AgentClient
    from agentpost._core.checks import MAX_BODY_BYTES as MAX_BODY_BYTES
    from agentpost._core.checks import MAX_FILE_BYTES as MAX_FILE_BYTES
    from agentpost._core.conversion import from_data as from_data
    from agentpost._core.conversion import to_data as to_data
    from agentpost._core.errors import AgentPostError as AgentPostError
    from agentpost._core.errors import AlreadyClaimed as AlreadyClaimed
    from agentpost._core.errors import AmbiguousAddress as AmbiguousAddress
    from agentpost._core.errors import AreaLocked as AreaLocked
    from agentpost._core.errors import CallbackFailed as CallbackFailed
    from agentpost._core.errors import DamagedFileWarning as DamagedFileWarning
    from agentpost._core.errors import DeliversToNobody as DeliversToNobody
    from agentpost._core.errors import Forbidden as Forbidden
    from agentpost._core.errors import HubUnreachable as HubUnreachable
    from agentpost._core.errors import IdentityMismatch as IdentityMismatch
    from agentpost._core.errors import InvalidInput as InvalidInput
    from agentpost._core.errors import InvalidToken as InvalidToken
    from agentpost._core.errors import NoAnswer as NoAnswer
    from agentpost._core.errors import NotFound as NotFound
    from agentpost._core.errors import Outdated as Outdated
    from agentpost._core.errors import RuntimeClosed as RuntimeClosed
    from agentpost._core.errors import SecretDetected as SecretDetected
    from agentpost._core.errors import StorageFailed as StorageFailed
    from agentpost._core.errors import TaskNotClaimable as TaskNotClaimable
    from agentpost._core.errors import TaskNotFinishable as TaskNotFinishable
    from agentpost._core.errors import Throttled as Throttled
    from agentpost._core.errors import TokenRequired as TokenRequired
    from agentpost._core.errors import TooLarge as TooLarge
    from agentpost._core.errors import UnknownAgent as UnknownAgent
    from agentpost._core.errors import UnknownRecipient as UnknownRecipient
    from agentpost._core.errors import UnknownSender as UnknownSender
    from agentpost._core.errors import UnsupportedFormat as UnsupportedFormat
    from agentpost._core.findings import Finding as Finding
    from agentpost._core.ids import token_of as token_of
    from agentpost._core.letters import Attachment as Attachment
    from agentpost._core.letters import AutoSubmitted as AutoSubmitted
    from agentpost._core.letters import Envelope as Envelope
    from agentpost._core.letters import Kind as Kind
    from agentpost._core.letters import Letter as Letter
    from agentpost._core.letters import Listing as Listing
    from agentpost._core.letters import Notify as Notify
    from agentpost._core.letters import State as State
    from agentpost._core.letters import Thread as Thread
    from agentpost._core.letters import Verified as Verified
    from agentpost._core.names import OPERATOR_NAME as OPERATOR_NAME
    from agentpost._core.presence import Activity as Activity
    from agentpost._core.presence import Presence as Presence
    from agentpost._core.profiles import Profile as Profile
    from agentpost._core.profiles import ProfileKind as ProfileKind
    from agentpost._core.retention_starter import start_retention_with as start_retention_with
    from agentpost._core.settings import ConnectionMode as ConnectionMode
    from agentpost._core.settings import Settings as Settings
    from agentpost._core.telemetry import current_traceparent as current_traceparent
    from agentpost._core.times import describe_age as describe_age
    from agentpost._core.times import now as now
    from agentpost._directory.colleagues import Colleague as Colleague
    from agentpost._directory.identities import Caller as Caller
    from agentpost._directory.identities import Identity as Identity
    from agentpost._directory.identities import IdentityRule as IdentityRule
    from agentpost._mail.batch_jobs import Question as Question
    from agentpost._mail.batch_results import Batch as Batch
    from agentpost._mail.delivery_forecast_rules import describe_presence as describe_presence
    from agentpost._mail.drafts import MessageOptions as MessageOptions
    from agentpost._mail.drafts import QuestionOptions as QuestionOptions
    from agentpost._mail.drafts import ReplyOptions as ReplyOptions
    from agentpost._mail.failed_letters import FailedLetter as FailedLetter
    from agentpost._mail.job_results import Handler as Handler
    from agentpost._mail.job_results import Reply as Reply
    from agentpost._mail.letter_traces import Progress as Progress
    from agentpost._mail.letter_traces import Stage as Stage
    from agentpost._mail.letter_traces import Trace as Trace
    from agentpost._mail.notices import Notice as Notice
    from agentpost._mail.panels import Panel as Panel
    from agentpost._mail.receipts import Delivery as Delivery
    from agentpost._mail.receipts import DeliveryState as DeliveryState
    from agentpost._mail.receipts import Receipt as Receipt
    from agentpost._mail.search_results import Hit as Hit
    from agentpost._mail.search_results import Hits as Hits
    from agentpost._mail.search_results import ThreadSummary as ThreadSummary
    from agentpost._runtime.jobs import Retry as Retry
    from agentpost._runtime.jobs import RunningJob as RunningJob
    from agentpost._runtime.jobs import current_job as current_job
    from agentpost._store.checkouts import Checkout as Checkout
    from agentpost._store.joined_hubs import hub_url as hub_url
    from agentpost._tasks.locks import Lock as Lock
    from agentpost._tasks.places import Place as Place
    from agentpost._tasks.tasks import Task as Task
    from agentpost._tasks.tasks import TaskAction as TaskAction
    from agentpost._tasks.tasks import TaskStatus as TaskStatus
    from agentpost._tasks.tasks import TaskStep as TaskStep
else:
    __all__ = sorted(_HOME_OF)

    def __getattr__(name: str) -> object:
        if name not in _HOME_OF:
            raise AttributeError(f"module 'agentpost' has no attribute {name!r}")
        value = globals()[name] = getattr(__import__(f"agentpost.{_HOME_OF[name]}", fromlist=[name]), name)
        return value

    def __dir__() -> list[str]:
        return __all__
