"""Generated from the Rust types by `make types`. Do not edit."""

from __future__ import annotations

from typing import Any, Literal, TypeAlias, TypedDict

from . import types

__all__ = [
    "ConfigureCommandConfigure",
    "ConfigureCommand",
    "StatusCommand",
    "PrepareCommand",
    "ObserveCommandObserve",
    "ObserveCommand",
    "RejectedCommandRejected",
    "RejectedCommand",
    "BeginRelayCommandBeginRelay",
    "BeginRelayCommand",
    "SettleCommandSettle",
    "SettleCommand",
    "HideCommandHide",
    "HideCommand",
    "TakeJobsCommandTakeJobs",
    "TakeJobsCommand",
    "FinishJobCommandFinishJob",
    "FinishJobCommand",
    "RunToolCommandRunTool",
    "RunToolCommand",
    "RecallCommandRecall",
    "RecallCommand",
    "HistoryCommand",
    "PinCommandPin",
    "PinCommand",
    "UnpinCommandUnpin",
    "UnpinCommand",
    "UndoCommand",
    "CompactCommandCompact",
    "CompactCommand",
    "ForkCommandFork",
    "ForkCommand",
    "SpawnCommandSpawn",
    "SpawnCommand",
    "InheritCommandInherit",
    "InheritCommand",
    "FinishCommandFinish",
    "FinishCommand",
    "DeleteCommand",
    "Command",
    "ReadEffect",
    "AppendEffect",
    "PutEffect",
    "GetEffect",
    "DeleteEffect",
    "ListEffect",
    "PageDirEffect",
    "ReleaseEffect",
    "WaitEffect",
    "MessagesEffect",
    "CompleteEffect",
    "RestoreEffect",
    "RedactEffect",
    "ToolPolicyEffect",
    "Effect",
    "ErrorData",
    "Incoming",
    "Key",
    "Layout",
    "LeasedJob",
    "Op",
    "DoneOutcome",
    "MissingOutcome",
    "LinesOutcome",
    "TextOutcome",
    "ResponseOutcome",
    "TextsOutcome",
    "PoliciesOutcome",
    "FailedOutcomeFailed",
    "FailedOutcome",
    "Outcome",
    "Outgoing",
    "Patch",
    "Recalled",
    "DoneReply",
    "StatusReply",
    "RequestReply",
    "UntouchedReply",
    "OpenedReply",
    "SettledReply",
    "RetryReply",
    "JobsReply",
    "ValueReply",
    "TextReply",
    "RecalledReply",
    "HistoryReply",
    "ChangedReply",
    "PlanReply",
    "Reply",
    "RunSegment",
    "PatchedSegment",
    "MessageSegment",
    "Segment",
    "SessionOptions",
    "Step",
    "StreamStep",
    "Untouched",
]


class ConfigureCommandConfigure(TypedDict, total=False):
    format: types.Format | None
    """The format, if the session has none yet. Another one than it has is an error."""
    host: types.Abilities | None
    """The host's abilities from now on."""


class ConfigureCommand(TypedDict):
    """Supplies what an integration knows and the constructor did not. It has no effects. Replies `done`."""
    configure: ConfigureCommandConfigure


class StatusCommand(TypedDict):
    """Reads what is new in the log. Replies `status`."""
    status: dict[str, Any]


class PrepareCommand(TypedDict):
    """Replies `request`, or `untouched`."""
    prepare: Incoming


class _ObserveCommandObserve(TypedDict):
    now: int
    """The time."""
    response: Any
    """A whole response, or its usage."""


class ObserveCommandObserve(_ObserveCommandObserve, total=False):
    request: str | None
    """The ticket of the request that it answers; empty for a request that has none. Default: the last request."""


class ObserveCommand(TypedDict):
    """Records what the provider reported. Replies `jobs`."""
    observe: ObserveCommandObserve


class _RejectedCommandRejected(TypedDict):
    message: str
    """The error's text, with its body."""
    attempt: int
    """How many times this request was refused before."""


class RejectedCommandRejected(_RejectedCommandRejected, total=False):
    status: int | None
    """The HTTP status, if there is one."""
    request: str | None
    """The request's ticket. Default: the last request."""


class RejectedCommand(TypedDict):
    """Reports that the provider refused the last request. Replies `retry`: whether to prepare and send it again."""
    rejected: RejectedCommandRejected


class BeginRelayCommandBeginRelay(TypedDict):
    format: types.Format
    """The request's format."""
    head: Any
    """The request's fields other than its list of messages."""
    refuses_tools: bool
    """The model takes no tools, so a request that has none is given none."""


class BeginRelayCommand(TypedDict):
    """Begins a reply whose recall calls the session answers itself. The payload is the caller's messages. Replies `opened`."""
    begin_relay: BeginRelayCommandBeginRelay


class SettleCommandSettle(TypedDict):
    now: int
    """The time."""
    questions: Any
    """What the relay asks."""
    request: str
    """The ticket of the request that the response answers."""


class SettleCommand(TypedDict):
    """Observes a response of such a reply, and answers its questions. Replies `settled`."""
    settle: SettleCommandSettle


class HideCommandHide(TypedDict):
    disguise: Any
    """What the relay concluded with."""


class HideCommand(TypedDict):
    """Stores what the caller did not see of such a reply. Replies `done`."""
    hide: HideCommandHide


class TakeJobsCommandTakeJobs(TypedDict):
    now: int
    """The time on the wall clock."""


class TakeJobsCommand(TypedDict):
    """Leases the background jobs that are due. Replies `jobs`."""
    take_jobs: TakeJobsCommandTakeJobs


class _FinishJobCommandFinishJob(TypedDict):
    conversation: str
    """The conversation that it was leased for."""
    id: str
    """The job."""
    now: int
    """The time on the wall clock."""


class FinishJobCommandFinishJob(_FinishJobCommandFinishJob, total=False):
    response: Any
    """The model's response or plain text, if it answered."""
    error: str | None
    """Otherwise the name of the error's type, or `timeout`. It goes into events, so it holds no message."""


class FinishJobCommand(TypedDict):
    """Records how a background job ended. Doing so twice is harmless. Replies `jobs`: retries and next chunks."""
    finish_job: FinishJobCommandFinishJob


class _RunToolCommandRunTool(TypedDict):
    call: Any
    """The call."""


class RunToolCommandRunTool(_RunToolCommandRunTool, total=False):
    requests: list[str]
    """The tickets of the requests whose responses may have made the call. The run's messages may be the payload."""


class RunToolCommand(TypedDict):
    """Answers a call of the recall tool, given in the session's format. Replies `value`: the result, in that format."""
    run_tool: RunToolCommandRunTool


class _RecallCommandRecall(TypedDict):
    arguments: Any
    """An object with `ref`, `query` or `page`."""


class RecallCommandRecall(_RecallCommandRecall, total=False):
    call_id: str | None
    """The call's id, if it has one."""
    requests: list[str]
    """The tickets of the requests whose responses may have made the call. The run's messages may be the payload."""


class RecallCommand(TypedDict):
    """Answers the recall tool's bare arguments. Replies `recalled`."""
    recall: RecallCommandRecall


class HistoryCommand(TypedDict):
    """Replies `history`."""
    history: dict[str, Any]


class PinCommandPin(TypedDict):
    text: str
    """The text."""


class PinCommand(TypedDict):
    """Keeps a text in view. Replies `done`."""
    pin: PinCommandPin


class UnpinCommandUnpin(TypedDict):
    text: str
    """The text."""


class UnpinCommand(TypedDict):
    """Takes a pin back. Replies `changed`."""
    unpin: UnpinCommandUnpin


class UndoCommand(TypedDict):
    """Takes the last compaction back, if the window allows. Replies `changed`."""
    undo: dict[str, Any]


class _CompactCommandCompact(TypedDict):
    now: int
    """The time."""


class CompactCommandCompact(_CompactCommandCompact, total=False):
    focus: str | None
    """What the summary should dwell on."""
    preview: bool
    """Write the summary and show the plan, but leave the view as it is."""


class CompactCommand(TypedDict):
    """Makes a full compact of the history as it was last prepared. Replies `plan`."""
    compact: CompactCommandCompact


class ForkCommandFork(TypedDict):
    id: str
    """The new session."""


class ForkCommand(TypedDict):
    """Copies the log to `id`, which the host then opens as a session. Replies `done`, or in shadow mode `text`."""
    fork: ForkCommandFork


class SpawnCommandSpawn(TypedDict):
    id: str
    """The new session."""
    task: str
    """What it is to do."""


class SpawnCommand(TypedDict):
    """Starts a subagent's log, with `task` as its one message, which the host then opens. Replies as a fork does."""
    spawn: SpawnCommandSpawn


class InheritCommandInherit(TypedDict):
    log: str
    """The text with which its parent replied."""


class InheritCommand(TypedDict):
    """Begins a fork or a subagent in shadow mode, which stores nothing. Replies `done`."""
    inherit: InheritCommandInherit


class FinishCommandFinish(TypedDict):
    response: Any
    """Its last response, or plain text."""


class FinishCommand(TypedDict):
    """Ends a subagent. Replies `text`: its labelled closing summary for the parent, with a reference to its evidence."""
    finish: FinishCommandFinish


class DeleteCommand(TypedDict):
    """Removes the log, pages and notes of this session, its forks and its subagents. Replies `done`."""
    delete: dict[str, Any]


Command: TypeAlias = 'ConfigureCommand | StatusCommand | PrepareCommand | ObserveCommand | RejectedCommand | BeginRelayCommand | SettleCommand | HideCommand | TakeJobsCommand | FinishJobCommand | RunToolCommand | RecallCommand | HistoryCommand | PinCommand | UnpinCommand | UndoCommand | CompactCommand | ForkCommand | SpawnCommand | InheritCommand | FinishCommand | DeleteCommand'
"""Something that the host wants of a session."""


class ReadEffect(TypedDict):
    """Read a log's records after the first `after`; none if there is no such log. Outcome: `lines`."""
    kind: Literal["read"]
    id: str
    """The session."""
    after: int
    """How many records to skip."""


class AppendEffect(TypedDict):
    """Add records to a log, all or none, if it holds exactly `expected_seq`; else fail with `conflict`. Outcome: `done`."""
    kind: Literal["append"]
    id: str
    """The session."""
    expected_seq: int
    """How many records the log must hold."""
    count: int
    """How many records there are to add."""


class PutEffect(TypedDict):
    """Store a page, in place of any with that key. Fail with `conflict` if the session has no log. Outcome: `done`."""
    kind: Literal["put"]
    id: str
    """The session."""
    key: str
    """A plain file name."""


class GetEffect(TypedDict):
    """Fetch a page. Outcome: `text`, or `missing`."""
    kind: Literal["get"]
    id: str
    """The session."""
    key: str
    """The page."""


class DeleteEffect(TypedDict):
    """Remove a session's log and pages, if there are any. Outcome: `done`."""
    kind: Literal["delete"]
    id: str
    """The session."""


class ListEffect(TypedDict):
    """Name every session in the store. Outcome: `texts`."""
    kind: Literal["list"]


class PageDirEffect(TypedDict):
    """Name the folder in which a log's pages are files. Outcome: `text`, or `missing`."""
    kind: Literal["page_dir"]
    id: str
    """The log."""


class ReleaseEffect(TypedDict):
    """Let go of whatever is held for a conversation that has left memory. Outcome: `done`."""
    kind: Literal["release"]
    id: str
    """The conversation's log."""


class WaitEffect(TypedDict):
    """Sleep for a random time, so that racing workers fall out of step. Outcome: `done`."""
    kind: Literal["wait"]
    ms: int
    """The longest time, in milliseconds."""


class MessagesEffect(TypedDict):
    """Hand over every message of the request that is being prepared, one a line. Outcome: `lines`."""
    kind: Literal["messages"]


class CompleteEffect(TypedDict):
    """Call the model with the job's request, and give up after its timeout. Outcome: `response`."""
    kind: Literal["complete"]
    job: types.Job
    """The job."""
    conversation: str
    """The log of the conversation that needs it."""


class RestoreEffect(TypedDict):
    """Read a file afresh. Outcome: `text`, or `missing`."""
    kind: Literal["restore"]
    path: str
    """The path, as the agent's call named it."""


class RedactEffect(TypedDict):
    """Clean each text. Outcome: `texts`, as many and in order."""
    kind: Literal["redact"]
    texts: list[str]
    """The texts."""


class ToolPolicyEffect(TypedDict):
    """Say what may happen to these tools' results. Outcome: `policies`."""
    kind: Literal["tool_policy"]
    tools: list[str]
    """The tools' names."""


Effect: TypeAlias = 'ReadEffect | AppendEffect | PutEffect | GetEffect | DeleteEffect | ListEffect | PageDirEffect | ReleaseEffect | WaitEffect | MessagesEffect | CompleteEffect | RestoreEffect | RedactEffect | ToolPolicyEffect'
"""Something that a session needs its host to do. Any of them may end in `Outcome::Failed`."""


class ErrorData(TypedDict):
    """An error with a stable code, the place that caused it and the remedy."""
    code: types.ErrorCode
    """The kind of error."""
    place: str
    """Where it is, such as `messages[12].content[0]`."""
    message: str
    """What is wrong there."""
    remedy: str
    """What to do about it."""


class _Incoming(TypedDict):
    now: int
    """The time."""
    kept: int
    """How many leading messages are exactly those of the last `prepare`. It must be 0, and `head` given, at first and after any `prepare` that did not reply `request`."""


class Incoming(_Incoming, total=False):
    """The part of the caller's request that the session has not seen."""
    head: Any
    """The request's fields other than its list of messages, if they differ from the last time."""
    route: types.Format | None
    """The request's format, if it comes through an integration. The session then finds the conversation that it continues, and assumes that the host can call that request's model. Otherwise it is the main conversation's."""
    lacks_model: bool
    """With `route`: the host cannot call this request's model after all, so no job is started for it."""
    retries: bool
    """A race that is lost to another worker is retried, and not reported."""
    own_clock: bool
    """The caller gave the time, so the wall clock says nothing about this session."""


Key: TypeAlias = 'int | str'
"""One step into a JSON value."""


class Layout(TypedDict):
    """What a driver needs to know of a format."""
    history: str
    """The request's field that holds the history."""
    head: list[str]
    """The fields that the format is known to have, which must be JSON. The core is given every other one that is."""
    tools: list[Any]
    """The recall tool's definition."""


class LeasedJob(TypedDict):
    """A background job that the host is to run and then report."""
    conversation: str
    """The log of the conversation that needs it."""
    job: types.Job
    """The job."""


Op: TypeAlias = Literal["set", "remove", "insert", "wrap"]
"""What a patch does at its path."""


class DoneOutcome(TypedDict):
    """It was done."""
    done: dict[str, Any]


class MissingOutcome(TypedDict):
    """There is no such page or file."""
    missing: dict[str, Any]


class LinesOutcome(TypedDict):
    """Records or messages."""
    lines: dict[str, Any]


class TextOutcome(TypedDict):
    """A page or a file."""
    text: dict[str, Any]


class ResponseOutcome(TypedDict):
    """The model's response, or plain text."""
    response: Any


class TextsOutcome(TypedDict):
    """The cleaned texts, or the ids in a store."""
    texts: list[str]


class PoliciesOutcome(TypedDict):
    """A policy for each tool, in order; `None` leaves it to the settings."""
    policies: list[types.ToolPolicy | None]


class _FailedOutcomeFailed(TypedDict):
    name: str
    """The name of the error's type, or `timeout`. This is all that events and the log keep."""
    message: str
    """The error's text."""


class FailedOutcomeFailed(_FailedOutcomeFailed, total=False):
    code: types.ErrorCode | None
    """The error's code, if it was one of Ebbline's own."""


class FailedOutcome(TypedDict):
    """It raised an error, or timed out."""
    failed: FailedOutcomeFailed


Outcome: TypeAlias = 'DoneOutcome | MissingOutcome | LinesOutcome | TextOutcome | ResponseOutcome | TextsOutcome | PoliciesOutcome | FailedOutcome'
"""How an effect ended."""


class Outgoing(TypedDict):
    """How to make the request to send out of the caller's. The host keeps a list of view entries between calls. It keeps the first `keep`, adds `add`, and puts the messages that the list stands for into a shallow copy of the request. It then applies `patches`, copying what they touch."""
    ticket: str
    """Names this request when its response or its recall calls are reported. It holds no text, and may be stored."""
    conversation: str
    """The log of the conversation that the request belongs to."""
    keep: int
    """How many messages of the last view stay."""
    add: list[Segment]
    """What follows them."""
    patches: list[Patch]
    """Cache markers and other changes for this request alone. Paths start at the request."""
    cache_edits: list[types.CacheEdit]
    """Deletions in the server's cache, for the host's encoder to put on the wire."""


class Patch(TypedDict):
    """One change. Its path is never empty."""
    op: Op
    """What to do."""
    path: list[Key]
    """Where."""
    value: Any
    """With what; null for `remove`."""


class Recalled(TypedDict):
    """The answer to a call of the recall tool."""
    text: str
    """What the model is told."""
    failed: bool
    """The text says why the call cannot be answered."""
    attachments: list[Any]
    """The images and documents that go with the text, each as a part of a tool's result in the conversation's format."""


class DoneReply(TypedDict):
    """There is nothing to return."""
    kind: Literal["done"]


class _StatusReply(TypedDict):
    kind: Literal["status"]


class StatusReply(_StatusReply, total=False):
    """What the log says of the session."""
    format: types.Format | None
    """Its format, once that is known."""


class RequestReply(TypedDict):
    """The request to send."""
    kind: Literal["request"]
    ticket: str
    """Names this request when its response or its recall calls are reported. It holds no text, and may be stored."""
    conversation: str
    """The log of the conversation that the request belongs to."""
    keep: int
    """How many messages of the last view stay."""
    add: list[Segment]
    """What follows them."""
    patches: list[Patch]
    """Cache markers and other changes for this request alone. Paths start at the request."""
    cache_edits: list[types.CacheEdit]
    """Deletions in the server's cache, for the host's encoder to put on the wire."""


class _UntouchedReply(TypedDict):
    kind: Literal["untouched"]
    patches: list[Patch]
    """What redaction changes in it. Paths start at the request."""


class UntouchedReply(_UntouchedReply, total=False):
    """Send the caller's request, with no compaction."""
    ticket: str | None
    """See `Outgoing::ticket`. A session that is off gives none."""
    conversation: str | None
    """See `Outgoing::conversation`."""


class OpenedReply(TypedDict):
    """A relayed reply has begun."""
    kind: Literal["opened"]
    opening: Any
    """What to make a relay of."""
    patches: list[Patch]
    """What to change in the caller's request before it is prepared."""


class SettledReply(TypedDict):
    """A response of that reply has been observed."""
    kind: Literal["settled"]
    answers: Any
    """What the relay concludes from."""
    jobs: list[LeasedJob]
    """The jobs to start."""


class RetryReply(TypedDict):
    """Whether to prepare and send the request again."""
    kind: Literal["retry"]
    retry: bool
    """If not, the provider's error stands."""


class JobsReply(TypedDict):
    """Jobs to run in the background, side by side. Each ends in `finish_job`."""
    kind: Literal["jobs"]
    jobs: list[LeasedJob]
    """The jobs."""


class ValueReply(TypedDict):
    """A JSON value."""
    kind: Literal["value"]
    value: Any
    """The value."""


class TextReply(TypedDict):
    """A text."""
    kind: Literal["text"]
    text: str
    """The text."""


class RecalledReply(TypedDict):
    """The recall tool's answer."""
    kind: Literal["recalled"]
    text: str
    """What the model is told."""
    failed: bool
    """The text says why the call cannot be answered."""
    attachments: list[Any]
    """The images and documents that go with the text, each as a part of a tool's result in the conversation's format."""


class HistoryReply(TypedDict):
    """The payload is every original message, as one JSON array with a line break ahead of each comma between them."""
    kind: Literal["history"]


class ChangedReply(TypedDict):
    """Whether anything changed."""
    kind: Literal["changed"]
    changed: bool
    """It did."""


class PlanReply(TypedDict):
    """The payload is a plan."""
    kind: Literal["plan"]


Reply: TypeAlias = 'DoneReply | StatusReply | RequestReply | UntouchedReply | OpenedReply | SettledReply | RetryReply | JobsReply | ValueReply | TextReply | RecalledReply | HistoryReply | ChangedReply | PlanReply'
"""A command's result."""


class RunSegment(TypedDict):
    """The caller's own messages `start..end`."""
    kind: Literal["run"]
    start: int
    """The first."""
    end: int
    """One past the last."""


class PatchedSegment(TypedDict):
    """A changed copy of one of the caller's messages."""
    kind: Literal["patched"]
    index: int
    """Which."""
    patches: list[Patch]
    """The changes, in order. Paths start at the message."""


class MessageSegment(TypedDict):
    """A message that the caller does not hold."""
    kind: Literal["message"]
    message: Any
    """The message."""


Segment: TypeAlias = 'RunSegment | PatchedSegment | MessageSegment'
"""A stretch of the outgoing messages. Indexes are into the list that the caller passed."""


class SessionOptions(TypedDict, total=False):
    """How a session is set up."""
    id: str
    """The session's name in the store."""
    settings: types.Settings
    """What is compacted and when."""
    background: types.Background
    """When background jobs run."""
    mode: types.Mode
    """Whether plans are carried out."""
    on_error: types.OnError
    """What a failure of the store does to `prepare` and `observe`."""
    only_warnings: bool
    """Of the events, only warnings are reported. For a host that has no listener."""
    host: types.Abilities
    """What the host can do."""


class Step(TypedDict, total=False):
    """The line of an answer. It has exactly one of `effect`, `reply` and `error`."""
    effect: Effect | None
    """What to perform before resuming."""
    reply: Reply | None
    """The command's result."""
    error: ErrorData | None
    """Why the command failed."""
    events: list[types.Event]
    """What has happened since the last step."""
    notes: str | None
    """The session's notes, if they have changed."""


class _StreamStep(TypedDict):
    state: Any
    """What to pass along with the next event."""
    response: Any
    """If it is not null, what to observe before the event is handed on."""
    usage_only: bool
    """The event is a Chat chunk that holds nothing but usage."""


class StreamStep(_StreamStep, total=False):
    """What one event of a provider's stream calls for."""
    failure: str | None
    """The text of an error in the stream, to report as a refusal."""


class _Untouched(TypedDict):
    patches: list[Patch]
    """What redaction changes in it. Paths start at the request."""


class Untouched(_Untouched, total=False):
    """A request that goes out with no compaction."""
    ticket: str | None
    """See `Outgoing::ticket`. A session that is off gives none."""
    conversation: str | None
    """See `Outgoing::conversation`."""
