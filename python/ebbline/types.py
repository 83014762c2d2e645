"""Generated from the Rust types by `make types`. Do not edit."""

from __future__ import annotations

from typing import Any, Literal, TypeAlias, TypedDict


__all__ = [
    "Abilities",
    "Background",
    "Binding",
    "Breakpoint",
    "Breakpoints",
    "BringBackSettings",
    "BringBackSettingsSwitch",
    "CacheEdit",
    "CacheEntry",
    "CacheState",
    "Caching",
    "Calibration",
    "ClearSettings",
    "ClearSettingsSwitch",
    "CollapseSettings",
    "CollapseSettingsSwitch",
    "DigestSettings",
    "DigestSettingsSwitch",
    "ReplaceEdit",
    "ShortenEdit",
    "RestateEdit",
    "AppendEdit",
    "BridgeEdit",
    "FoldEdit",
    "DropThinkingEdit",
    "RemoveEdit",
    "AnswerEdit",
    "RenameEdit",
    "ResultsFirstEdit",
    "PrefaceEdit",
    "EvictEdit",
    "Edit",
    "ErrorCode",
    "RequestEvent",
    "EditEvent",
    "UsageEvent",
    "CacheMissEvent",
    "CacheBreakEvent",
    "BranchEvent",
    "JobEvent",
    "RecoveryEvent",
    "WarningEvent",
    "StoreErrorEvent",
    "Event",
    "Format",
    "FullCompactSettings",
    "FullCompactSettingsSwitch",
    "History",
    "Job",
    "JobKind",
    "JobResult",
    "MemorySettings",
    "MemorySettingsSwitch",
    "Mode",
    "OnError",
    "Page",
    "PageSettings",
    "PageSettingsSwitch",
    "Plan",
    "Preset",
    "ProfileOverrides",
    "Prompts",
    "ProviderSettings",
    "Reason",
    "ReasonCode",
    "Replay",
    "ReplayBlock",
    "ReplayCall",
    "ReplayEdit",
    "ReplayExplanation",
    "ReplayNeed",
    "ReplayOptions",
    "ReplayPassage",
    "ReplayPause",
    "ReplayPolicy",
    "ReplayRow",
    "ReplayRun",
    "ReplaySource",
    "ReplayTotals",
    "Settings",
    "Sizes",
    "SnipSettings",
    "SnipSettingsSwitch",
    "Tier",
    "Tiers",
    "ToolPolicy",
    "Totals",
]


class Abilities(TypedDict, total=False):
    """The callbacks and the kind of store that a host has. A session asks only for effects that its host can perform."""
    complete: bool
    """It can call a model."""
    restore: bool
    """It can read a file afresh."""
    redact: bool
    """It cleans text before that is stored or sent."""
    tool_policy: bool
    """It decides tool policies with a callback."""
    cache_edits: bool
    """It can put cache deletions on the wire."""
    page_dir: str | None
    """The folder in which this session's pages are files named by their keys, if the store has one."""


Background: TypeAlias = Literal["auto", "manual", "off"]
"""When background jobs run."""


Binding: TypeAlias = Literal["free", "withheld", "rejected"]
"""What an edit does to the thinking that follows it."""


class Breakpoint(TypedDict):
    """A cache marker."""
    messages: int
    """How many messages of the outgoing request it closes; 0 closes the tools and the system prompt."""
    long: bool
    """Whether it asks for the provider's longer lifetime."""


Breakpoints: TypeAlias = Literal["auto", "caller"]
"""Who places cache markers."""


class BringBackSettings(TypedDict, total=False):
    """Tuning for the tier that brings passages back."""
    max_tokens: int | None
    """The size cap of what is added to one message."""


BringBackSettingsSwitch: TypeAlias = 'bool | BringBackSettings'
"""A tier's setting: `false`, `true`, or its tuning."""


class CacheEdit(TypedDict):
    """Results to delete in the server's cache."""
    message: int
    """The message of the outgoing request that carries the deletion. It is the same one in every later request."""
    call_ids: list[str]
    """The ids of the calls whose results are deleted."""


class CacheEntry(TypedDict, total=False):
    """A cached prefix. A plan's breakpoints, with the end of its request, are the next request's entries."""
    messages: int
    """How many messages of the outgoing request it holds; 0 is the tools and the system prompt."""
    long: bool
    """It has the provider's longer lifetime."""
    partial: bool
    """It is only the start of what was cached, which not every provider can read."""


class CacheState(TypedDict, total=False):
    """The known cache entries and the token calibration. The default is a cold cache."""
    last_request: int | None
    """When the last request was sent, which wrote or renewed every entry."""
    entries: list[CacheEntry]
    """The prefixes of that request that were written to the cache or read from it, shortest first."""
    calibration: Calibration
    """What reported usage has shown about token counts."""
    longest_hit: int
    """The longest gap, in milliseconds, that an entry was seen to outlive its stated lifetime by."""
    misses: int
    """Requests in a row that read far less than was expected."""
    ignores_markers: bool
    """At the last miss the server wrote nothing either, and it has written nothing since. Markers then cost nothing."""
    pauses: int
    """Pauses so far that only the longer lifetime would have outlasted."""


Caching: TypeAlias = Literal["markers", "ends", "prefix", "none"]
"""Where a cache hit can end."""


class Calibration(TypedDict, total=False):
    """What reported usage has shown about the model's token counts."""
    estimated: int
    """The uncorrected estimate of the last request whose usage was reported; 0 if there was none."""
    reported: int
    """The input that was reported for it."""
    growth_estimated: int
    """Recent growth between requests, by the uncorrected estimate."""
    growth_reported: int
    """The same growth as it was reported."""


class ClearSettings(TypedDict, total=False):
    """Tuning for a tier that clears results."""
    keep_results: int | None
    """This many of the latest results always stay."""


ClearSettingsSwitch: TypeAlias = 'bool | ClearSettings'
"""A tier's setting: `false`, `true`, or its tuning."""


class CollapseSettings(TypedDict, total=False):
    """Tuning for context collapse."""
    model: str | None
    """The model that summarises a span. Default: the request's."""
    above_tokens: int | None
    """A finished span with more tokens than this may be staged."""
    max_risk: float | None
    """A staged span whose risk, from 0 to 1, is above this is not committed. Default: 0.5."""


CollapseSettingsSwitch: TypeAlias = 'bool | CollapseSettings'
"""A tier's setting: `false`, `true`, or its tuning."""


class DigestSettings(TypedDict, total=False):
    """Tuning for the digest tier."""
    tools: list[str]
    """The tools whose results are condensed."""
    model: str | None
    """The model that condenses them. Default: the request's."""
    above_tokens: int | None
    """A result with more tokens than this is condensed."""
    max_tokens: int | None
    """The size cap of a digest."""


DigestSettingsSwitch: TypeAlias = 'bool | DigestSettings'
"""A tier's setting: `false`, `true`, or its tuning."""


class ReplaceEdit(TypedDict):
    """A result's content, a text or an attachment gives way to `text`."""
    kind: Literal["replace"]
    message: int
    """The message."""
    block: int
    """The block in it."""
    text: str
    """What stands there now."""
    tier: Tier
    """The tier that made it."""


class ShortenEdit(TypedDict):
    """A result's text gives way to `text`, and its attachments stay."""
    kind: Literal["shorten"]
    message: int
    """The message."""
    block: int
    """The result's block."""
    text: str
    """What stands there now."""
    tier: Tier
    """The tier that made it."""


class RestateEdit(TypedDict):
    """A result that came too late to be paired with its call is sent as `text`, in a message of its own."""
    kind: Literal["restate"]
    message: int
    """The message."""
    block: int
    """The result's block."""
    text: str
    """What the model is told."""
    tier: Tier
    """The tier that made it."""


class _AppendEdit(TypedDict):
    kind: Literal["append"]
    message: int
    """The message."""
    text: str
    """What is added."""
    tier: Tier
    """The tier that made it."""


class AppendEdit(_AppendEdit, total=False):
    """`text` goes at the end of a message of the user's, as a block of its own."""
    keeps_string: bool
    """If the message's content is one string, the text is joined to that instead."""


class BridgeEdit(TypedDict):
    """A short turn of the assistant's goes wherever one of Ebbline's messages would follow or lead a user's or a tool's."""
    kind: Literal["bridge"]
    tier: Tier
    """The tier that made it."""


class _FoldEdit(TypedDict):
    kind: Literal["fold"]
    start: int
    """The first message."""
    end: int
    """One past the last message."""
    text: str
    """The ledger, placeholder, notes or summary."""
    tier: Tier
    """The tier that made it."""


class FoldEdit(_FoldEdit, total=False):
    """The messages `start..end` leave the view, and `text` stands in their place."""
    keep: list[int]
    """Messages of the range that stay, after the text."""
    extends: bool
    """Whether the text of earlier folds in the range stays too."""
    opaque: Any
    """A message written by the provider, which is sent instead of the text."""


class DropThinkingEdit(TypedDict):
    """The thinking in the messages `start..end` goes for good."""
    kind: Literal["drop_thinking"]
    start: int
    """The first message."""
    end: int
    """One past the last message."""
    tier: Tier
    """The tier that made it."""


class RemoveEdit(TypedDict):
    """A block that the provider would reject is left out."""
    kind: Literal["remove"]
    message: int
    """The message."""
    block: int
    """The block in it."""
    tier: Tier
    """The tier that made it."""


class _AnswerEdit(TypedDict):
    kind: Literal["answer"]
    message: int
    """The message with the call."""
    block: int
    """The call's block."""
    text: str
    """The result."""
    tier: Tier
    """The tier that made it."""


class AnswerEdit(_AnswerEdit, total=False):
    """A call that was never answered gets `text` as its result."""
    at_once: bool
    """It stands straight after the call's message, although more of the assistant's follow."""


class RenameEdit(TypedDict):
    """A call or result whose id clashes with another in its batch gets a new one."""
    kind: Literal["rename"]
    message: int
    """The message."""
    block: int
    """The block in it."""
    id: str
    """The new id."""
    tier: Tier
    """The tier that made it."""


class ResultsFirstEdit(TypedDict):
    """A message's results move ahead of its other blocks."""
    kind: Literal["results_first"]
    message: int
    """The message."""
    tier: Tier
    """The tier that made it."""


class PrefaceEdit(TypedDict):
    """The text ahead of the history (project instructions and pins) becomes `text`."""
    kind: Literal["preface"]
    text: str
    """The whole preface; empty for none."""
    tier: Tier
    """The tier that made it."""


class EvictEdit(TypedDict):
    """A result is deleted in the server's cache, while the request still carries it."""
    kind: Literal["evict"]
    message: int
    """The message."""
    block: int
    """The result's block."""
    sent_with: int
    """The message with which the deletion is sent, now and in later requests."""
    tier: Tier
    """The tier that made it."""


Edit: TypeAlias = 'ReplaceEdit | ShortenEdit | RestateEdit | AppendEdit | BridgeEdit | FoldEdit | DropThinkingEdit | RemoveEdit | AnswerEdit | RenameEdit | ResultsFirstEdit | PrefaceEdit | EvictEdit'
"""One change to the view of a history."""


ErrorCode: TypeAlias = Literal["invalid_option", "invalid_request", "invalid_message", "wrong_format", "invalid_usage", "invalid_plan", "invalid_transcript", "window_too_small", "limit_exceeded", "store_failed", "conflict", "locked", "log_damaged", "log_too_new", "callback_failed", "summary_failed", "invalid_state"]
"""What went wrong. Codes are stable; messages may be reworded."""


class _RequestEvent(TypedDict):
    type: Literal["request"]
    model: str
    """The model that the request names."""
    tokens: int
    """Its estimated input."""
    uncompacted_tokens: int
    """The estimated input of the whole history."""
    limit: int
    """The most that may be sent."""
    cost: int
    """Its cost."""
    uncompacted_cost: int
    """What the caller's own request would have cost, with its own markers. It may be less than `cost`."""
    shadow: bool
    """Whether this is only what would have been sent."""
    v: int
    """The version of the events' shapes."""
    session: str
    """The session's id."""


class RequestEvent(_RequestEvent, total=False):
    """A request was prepared."""
    dollars: float | None
    """`cost` in US dollars, if the model's price is known."""
    uncompacted_dollars: float | None
    """`uncompacted_cost` in US dollars, if the model's price is known."""


class _EditEvent(TypedDict):
    type: Literal["edit"]
    tier: Tier
    """The tier."""
    refs: list[str]
    """References to what it touched, which the recall tool takes."""
    tokens_before: int
    """The estimated input before all of this request's edits."""
    tokens_after: int
    """The estimated input after them."""
    v: int
    """The version of the events' shapes."""
    session: str
    """The session's id."""


class EditEvent(_EditEvent, total=False):
    """A tier changed the view."""
    reason: ReasonCode | None
    """Why; absent for repairs and assembly."""


class _UsageEvent(TypedDict):
    type: Literal["usage"]
    model: str
    """The model that the request names."""
    estimated: int
    """The input that was estimated."""
    input: int
    """The input that was reported, cached tokens included."""
    cache_read: int
    """Tokens read from the cache."""
    cache_write: int
    """Tokens written to the cache."""
    output: int
    """Output tokens."""
    cleared: int
    """Tokens that the provider cleared on its side."""
    cost: int
    """The cost of input and output."""
    uncompacted_cost: int
    """What the caller's own request would have cost, as the totals estimate it."""
    trusted: bool
    """Whether the input count was believable enough to correct the estimate."""
    v: int
    """The version of the events' shapes."""
    session: str
    """The session's id."""


class UsageEvent(_UsageEvent, total=False):
    """The provider reported usage."""
    dollars: float | None
    """`cost` in US dollars, if the model's price is known."""
    uncompacted_dollars: float | None
    """`uncompacted_cost` in US dollars, if the model's price is known."""


class CacheMissEvent(TypedDict):
    """The provider read far less from its cache than was expected."""
    type: Literal["cache_miss"]
    expected: int
    """Tokens that were expected to be read."""
    read: int
    """Tokens that were."""
    v: int
    """The version of the events' shapes."""
    session: str
    """The session's id."""


class CacheBreakEvent(TypedDict):
    """The caller changed something ahead of the history, which loses the cache."""
    type: Literal["cache_break"]
    place: str
    """The first difference, such as `system[0].text` or `tools[2]`."""
    tokens: int
    """Cached tokens that were lost."""
    cost: int
    """The extra cost of writing them again."""
    v: int
    """The version of the events' shapes."""
    session: str
    """The session's id."""


class BranchEvent(TypedDict):
    """The history departed from the one that was seen, and the log branched."""
    type: Literal["branch"]
    place: str
    """The first message that differs or is gone."""
    messages_left: int
    """How many messages are left behind on the old branch."""
    v: int
    """The version of the events' shapes."""
    session: str
    """The session's id."""


class _JobEvent(TypedDict):
    type: Literal["job"]
    job: JobKind
    """What it was for."""
    model: str
    """The model of the conversation, at whose prices the job is counted."""
    cost: int
    """Its cost."""
    v: int
    """The version of the events' shapes."""
    session: str
    """The session's id."""


class JobEvent(_JobEvent, total=False):
    """A job's model call ended."""
    failure: str | None
    """Why its reply was not used, if it was not."""
    dollars: float | None
    """`cost` in US dollars, if the model's price is known."""


class RecoveryEvent(TypedDict):
    """The provider refused a request, which will be prepared again."""
    type: Literal["recovery"]
    cause: str
    """`overflow`, `too_many_bytes`, `stale_thinking` or `cache_markers`; or `silent_cut`, which only the next request heeds."""
    limit: int
    """The input limit from now on."""
    v: int
    """The version of the events' shapes."""
    session: str
    """The session's id."""


class WarningEvent(TypedDict):
    """Something that the user should know. Drivers also raise it as the language's usual warning."""
    type: Literal["warning"]
    code: str
    """`server_held_history`, `unknown_model`, `restore_failed`, `relay_failed` or `shadow_failed`."""
    message: str
    """What to do about it."""
    v: int
    """The version of the events' shapes."""
    session: str
    """The session's id."""


class StoreErrorEvent(TypedDict):
    """The store failed, and `on_error` let the call go on."""
    type: Literal["store_error"]
    code: ErrorCode
    """The error's code."""
    place: str
    """The store's method that failed."""
    v: int
    """The version of the events' shapes."""
    session: str
    """The session's id."""


Event: TypeAlias = 'RequestEvent | EditEvent | UsageEvent | CacheMissEvent | CacheBreakEvent | BranchEvent | JobEvent | RecoveryEvent | WarningEvent | StoreErrorEvent'
"""Something that happened in a session."""


Format: TypeAlias = Literal["anthropic", "openai-chat", "openai-responses", "gemini", "ai-sdk", "langchain", "bedrock-converse"]
"""The shape of requests and responses."""


class FullCompactSettings(TypedDict, total=False):
    """Tuning for full compact."""
    model: str | None
    """The model that writes the summary. Default: the request's."""
    window: int | None
    """That model's window, where it is not known or is smaller than the session's."""
    max_tokens: int | None
    """The size cap of the summary."""
    restore_files: int | None
    """How many recent files return after the summary. Default: 5."""
    max_failures: int | None
    """Failures in a row that open the circuit breaker. Default: 3."""


FullCompactSettingsSwitch: TypeAlias = 'bool | FullCompactSettings'
"""A tier's setting: `false`, `true`, or its tuning."""


class _History(TypedDict):
    request: Any
    """The request, with the whole original history in it."""


class History(_History, total=False):
    """A request, with what has been done to it so far."""
    settings: Settings
    """What is compacted and when. With no format, that is told from the request."""
    edits: list[Edit]
    """The edits of earlier plans, in order."""
    results: list[JobResult]
    """How the jobs of earlier plans ended."""
    pins: list[str]
    """Texts to keep in view."""
    host: Abilities
    """What the host can do. Jobs are planned only if it can call a model."""


class _Job(TypedDict):
    id: str
    """Names the job and the exact messages that it covers."""
    kind: JobKind
    """What it is for."""
    start: int
    """The first message that it covers."""
    end: int
    """One past the last message that it covers."""
    blocking: bool
    """Whether the agent's request waits for it."""
    deadline: int
    """When its result is no longer wanted."""
    timeout_ms: int
    """How long the host should wait for the model, in milliseconds."""


class Job(_Job, total=False):
    """A model call for the host to make."""
    request: Any
    """A valid request in the session's format. A session's plan leaves it out."""


JobKind: TypeAlias = Literal["digest", "collapse", "notes", "summary"]
"""What a job is for."""


class _JobResult(TypedDict):
    id: str
    """The job's id. A result whose messages have changed since is ignored."""


class JobResult(_JobResult, total=False):
    """How a job ended."""
    text: str
    """What the model wrote; empty if it failed."""
    failure: str | None
    """Why it failed, if it did."""
    at: int
    """When it ended."""
    opaque: Any
    """A message that holds the provider's own summary."""


class MemorySettings(TypedDict, total=False):
    """Tuning for session memory."""
    model: str | None
    """The model that keeps the notes. Default: the request's."""
    max_tokens: int | None
    """The size cap of the notes."""
    start_tokens: int | None
    """Keep notes from this request size on, whatever they cost. Default: only when they are expected to be used."""
    update_tokens: int | None
    """With `start_tokens`, the new tokens after which the notes are updated. Default: 5,000."""


MemorySettingsSwitch: TypeAlias = 'bool | MemorySettings'
"""A tier's setting: `false`, `true`, or its tuning."""


Mode: TypeAlias = Literal["on", "off", "shadow"]
"""Whether plans are carried out."""


OnError: TypeAlias = Literal["raise", "passthrough"]
"""What a failure of the store does to `prepare` and `observe`."""


class _Page(TypedDict):
    key: str
    """Its file name, made from its content."""


class Page(_Page, total=False):
    """Text for the store."""
    text: str
    """The original text."""


class PageSettings(TypedDict, total=False):
    """Tuning for the page tier."""
    above_tokens: int | None
    """A new result with more tokens than this is paged."""
    page_tokens: int | None
    """The size of a page."""


PageSettingsSwitch: TypeAlias = 'bool | PageSettings'
"""A tier's setting: `false`, `true`, or its tuning."""


class Plan(TypedDict):
    """A decision about one request. Message numbers are indexes into the whole original history."""
    edits: list[Edit]
    """New edits, in the order in which they apply."""
    pages: list[Page]
    """Text that the host must store before it sends the request. A session's plan lists keys alone."""
    jobs: list[Job]
    """Model calls for the host to make."""
    breakpoints: list[Breakpoint]
    """Where cache markers go."""
    tokens_before: int
    """The estimated input with the earlier edits alone."""
    tokens_after: int
    """The estimated input with the new edits too."""
    limit: int
    """The most input that may be sent: the window less the reserve."""
    tokens_cached: int
    """The input that is expected to be read from the cache."""
    sizes: Sizes
    """What `tokens_after` is made of."""
    reasons: list[Reason]
    """For every tier, why it acted or did not."""


Preset: TypeAlias = Literal["balanced", "frugal", "classic"]
"""A named way of weighing cost against forgetting."""


class ProfileOverrides(TypedDict, total=False):
    """Corrections to what is known about a model. Prices are multiples of one uncached input token."""
    like: str | None
    """Treat the model as this one, such as the model behind a gateway's alias."""
    read_price: float | None
    """The price of a token read from the cache."""
    write_price: float | None
    """The price of a token written to the cache."""
    output_price: float | None
    """The price of an output token."""
    dollars_per_million: float | None
    """US dollars for a million uncached input tokens."""
    price_step_tokens: int | None
    """The input size above which a whole request costs more. A model with no known step needs the factor too."""
    price_step_factor: float | None
    """How many times as much a request costs above that size. 1 removes the step."""
    caching: Caching | None
    """Where a cache hit can end."""
    cache_ttl_seconds: int | None
    """How long an unused cache entry lives."""
    long_cache: bool | None
    """Whether Ebbline may ask for the provider's longer cache lifetime once pauses make it cheaper. Default: true."""
    min_cached_tokens: int | None
    """The shortest prefix that is cached."""
    thinking_binding: Binding | None
    """What an edit does to the thinking that follows it."""
    max_body_bytes: int | None
    """The largest request body."""
    max_images: int | None
    """The most images and PDF pages in a request."""
    max_input_tokens: int | None
    """The most input in a request, however much of the window its reply leaves."""


class Prompts(TypedDict, total=False):
    """Replacements for the instruction that each kind of job gives its model."""
    summary: str | None
    """For a full compact."""
    notes: str | None
    """For session memory."""
    collapse: str | None
    """For context collapse."""
    digest: str | None
    """For a digest."""


class ProviderSettings(TypedDict, total=False):
    """Context management that the provider does on its side."""
    clear_tool_uses: bool
    """Anthropic clears old tool uses."""
    keep_thinking_turns: int | None
    """Anthropic keeps the thinking of this many turns. Default: all."""
    compact: bool
    """The provider writes the summary: on demand for Anthropic, at the trigger for OpenAI Responses."""
    trigger_tokens: int | None
    """The input size at which the provider acts. Default: 90% of the window."""
    clear_at_least: int | None
    """The least that Anthropic clears at once. Default: 70% of the window."""


class Reason(TypedDict):
    """Why a tier acted or did not."""
    tier: Tier
    """The tier."""
    acted: bool
    """Whether the plan holds edits of this tier."""
    code: ReasonCode
    """The reason."""
    figures: dict[str, int]
    """The figures behind it. Costs are in uncached input tokens."""
    explanation: str
    """The same in a sentence, whose wording may change."""


ReasonCode: TypeAlias = Literal["too_large", "cache_cold", "pays_back", "over_window", "over_body_limit", "over_price_step", "threshold", "relevant", "late_notes", "requested", "will_retrigger", "disabled", "nothing_to_do", "below_threshold", "not_worth_it", "other_tier_chosen", "no_way_back", "no_model", "job_pending", "not_ready", "job_failed", "breaker_open", "held"]
"""The reasons for which a tier acts or does not."""


class Replay(TypedDict):
    """A transcript, played through each policy."""
    source: ReplaySource
    """What the transcript was read as."""
    format: Format
    """The format of its requests."""
    model: str
    """The model that was assumed."""
    messages: int
    """The length of its history."""
    notes: list[str]
    """What was left out of it, or assumed."""
    window: int
    """The context window."""
    limit: int
    """The most input that may be sent: the window less the reserve."""
    summary_tokens: int
    """The most tokens in a stand-in summary. No model is called."""
    runs: list[ReplayRun]
    """One run for each policy."""


class _ReplayBlock(TypedDict):
    kind: str
    """The field of `Sizes` under which it counts."""
    tokens: int
    """Its estimated size."""
    text: str
    """What the model reads."""


class ReplayBlock(_ReplayBlock, total=False):
    """A text, a thought, a tool call or a result."""
    message: int | None
    """Its message in the history; null if it stands for none."""
    tool: str | None
    """The tool, for a call or a result."""


class _ReplayCall(TypedDict):
    messages: int
    """The length of the history."""
    elapsed: int
    """The time since the first call, in milliseconds."""
    tokens: int
    """The estimated input."""
    sizes: Sizes
    """What it is made of."""
    cache_read: int
    """Tokens read from the cache."""
    cache_write: int
    """Tokens written to the cache."""
    cold: bool
    """Whether the cache had expired since the call before."""
    cost: int
    """The estimated cost of the input, the summaries and any refetch, in uncached input tokens."""
    summaries: int
    """How many stand-in summaries were written for this call or after it."""
    edits: list[Reason]
    """The reason of each tier that edited the request."""
    missing: list[ReplayNeed]
    """What the recorded reply's tool calls took from the history, and this request did not show."""
    refetched: int
    """The tokens that the agent would have fetched back: the sources of what is missing, and new results that were cut."""
    refetch_cost: int
    """The part of `cost` that pays for that: one more round trip, and carrying those tokens on."""


class ReplayCall(_ReplayCall, total=False):
    """One call of the agent's model."""
    at: int | None
    """When it was made, in Unix milliseconds, if the transcript says."""


class ReplayEdit(TypedDict):
    """What one tier did to the request at one call."""
    tier: Tier
    """The tier."""
    left: list[ReplayBlock]
    """The blocks that left the request, as they stood in it."""
    written: list[ReplayBlock]
    """What the model reads in their place."""
    stayed: list[ReplayPassage]
    """The passages of the history that this text keeps word for word."""


class ReplayExplanation(TypedDict):
    """One call in full."""
    reasons: list[Reason]
    """For every tier, why it acted or did not."""
    edits: list[ReplayEdit]
    """What this call's own edits did, tier by tier."""
    rows: list[ReplayRow]
    """The whole history beside the request that was sent."""


class ReplayNeed(TypedDict):
    """An identifier or a line that an action needed."""
    text: str
    """The identifier or line."""
    message: int
    """The latest message that holds it."""


class ReplayOptions(TypedDict, total=False):
    """How to replay a transcript."""
    model: str | None
    """The model whose window, prices and cache apply. Default: the transcript's."""
    settings: Settings
    """A session's settings. Each policy brings its own preset."""
    policies: list[ReplayPolicy] | None
    """What to replay. Default: every preset and every baseline."""
    pauses: list[ReplayPause]
    """Idle time to add to the recorded times."""
    keep_results: int | None
    """How many results the `clear_results` baseline keeps. Default: 3."""
    summary_tokens: int | None
    """The most tokens in a stand-in summary. Default: 2,000."""
    explain: int | None
    """Stop at this call, counted from 0, and explain it in full."""
    pages: dict[str, str]
    """For a session's own log, its pages by key. They hold its long texts."""


class _ReplayPassage(TypedDict):
    source: str
    """Whose words it holds, or which call's result."""
    why: str
    """Why it stays, in a sentence whose wording may change."""
    text: str
    """What the model reads."""


class ReplayPassage(_ReplayPassage, total=False):
    """A passage that stays in view although its message has left."""
    message: int | None
    """Its message in the history, if it has one."""
    used_at: int | None
    """The first call, from this one on, whose recorded reply uses something that no other message in view showed."""


class ReplayPause(TypedDict):
    """Idle time ahead of a call."""
    call: int
    """The call, counted from 0."""
    minutes: int
    """How long."""


ReplayPolicy: TypeAlias = Literal["balanced", "frugal", "classic", "never_compact", "sliding_window", "clear_results", "summarise"]
"""One of Ebbline's presets, or a baseline to compare them with."""


class _ReplayRow(TypedDict):
    before: list[ReplayBlock]
    """The original blocks."""
    after: list[ReplayBlock]
    """What that edit put in their place. A ledger that a later edit wrote again is in the row of that edit."""


class ReplayRow(_ReplayRow, total=False):
    """A stretch of the history, and what was sent for it."""
    tier: Tier | None
    """The tier that changed them; null if they were sent as they are."""
    call: int | None
    """The call at which it did, counted from 0."""


class _ReplayRun(TypedDict):
    policy: ReplayPolicy
    """The policy."""
    cost: int
    """The estimated cost of all calls, refetches included, in uncached input tokens."""
    totals: ReplayTotals
    """Other sums over the calls."""
    calls: list[ReplayCall]
    """Each call of the model."""


class ReplayRun(_ReplayRun, total=False):
    """A transcript, played through one policy."""
    dollars: float | None
    """The same in US dollars, if the model's price is known."""
    explained: ReplayExplanation | None
    """The call that `explain` named."""


ReplaySource: TypeAlias = Literal["request", "ebbline", "claude_code", "codex", "pi", "opencode", "gemini_cli", "cline", "openhands", "swe_agent", "atif", "ui_messages"]
"""The kind of file that a transcript came from."""


class ReplayTotals(TypedDict):
    """What the calls of a run add up to."""
    tokens: int
    """The input of all calls."""
    cache_read: int
    """The part of it that was read from the cache."""
    refetch_cost: int
    """The part of the run's cost that went to refetches."""
    peak: int
    """The largest input."""
    summaries: int
    """How many stand-in summaries were written."""
    edited: int
    """How many calls had new edits."""
    out_of_view: int
    """How many calls lacked something that the agent needed."""
    over_limit: int
    """How many calls were over the limit."""


class Settings(TypedDict, total=False):
    """Settings that decide what is compacted and when."""
    format: Format | None
    """The wire format of requests."""
    window: int | None
    """The context window in tokens. Default: that of the request's model."""
    reserve: int | None
    """Tokens of the window kept free for the reply. Default: the request's output limit."""
    preset: Preset
    """How cost is weighed against forgetting."""
    forgetting_price: float | None
    """Overrides the preset's price on forgetting: 1 is `balanced`, and more keeps more in view."""
    profile: ProfileOverrides
    """Corrections to what is known about the model."""
    tools: dict[str, ToolPolicy]
    """What may happen to each tool's results, by tool name. `*` stands for every other tool."""
    tiers: Tiers
    """Switches and tuning for each tier."""
    breakpoints: Breakpoints
    """Who places cache markers."""
    instructions: str | None
    """Project instructions, such as an AGENTS.md. They stand after the system prompt and ahead of the pins."""
    prompts: Prompts
    """Replacements for the prompts of model jobs."""


class Sizes(TypedDict):
    """A request's estimated tokens, by kind."""
    fixed: int
    """Tool definitions, system prompts, project instructions and pins."""
    user: int
    """The user's messages."""
    assistant: int
    """The assistant's text, and blocks of other kinds."""
    thinking: int
    """Thinking and reasoning."""
    calls: int
    """Tool calls."""
    results: int
    """Tool results, and their stubs."""
    generated: int
    """Ledgers, notes and summaries."""


class SnipSettings(TypedDict, total=False):
    """Tuning for the snip tier."""
    keep_rounds: int | None
    """This many of the latest rounds stay as they are, for as long as the window allows. Default: 3."""
    ledger_tokens: int | None
    """The size cap of the ledger, the user's words aside."""


SnipSettingsSwitch: TypeAlias = 'bool | SnipSettings'
"""A tier's setting: `false`, `true`, or its tuning."""


Tier: TypeAlias = Literal["repair", "assembly", "page", "digest", "cache_edits", "microcompact", "snip", "collapse", "memory", "full_compact", "provider", "bring_back"]
"""A source of edits."""


class Tiers(TypedDict, total=False):
    """Switches and tuning for each tier. A budget that is left out scales with the window."""
    page: PageSettingsSwitch
    """Cuts a large new result to its first page."""
    digest: DigestSettingsSwitch
    """Condenses long results of named tools. It acts only once `tools` names some."""
    cache_edits: ClearSettingsSwitch
    """Deletes old results in the server's cache. It acts only when the host supplies an encoder."""
    microcompact: ClearSettingsSwitch
    """Clears old results."""
    snip: SnipSettingsSwitch
    """Replaces old rounds with a ledger."""
    collapse: CollapseSettingsSwitch
    """Replaces a finished span with a sentence or two."""
    memory: MemorySettingsSwitch
    """Replaces the old part of the history with notes kept in the background."""
    full_compact: FullCompactSettingsSwitch
    """Replaces all but the tail with a summary, while the agent waits."""
    bring_back: BringBackSettingsSwitch
    """Adds passages that are out of view behind a new message of the user's that concerns them."""
    provider: ProviderSettings
    """The provider's own context management. All of it is off by default."""


ToolPolicy: TypeAlias = Literal["rerunnable", "recall_only", "keep"]
"""What may happen to a tool's results."""


class Totals(TypedDict):
    """What the observed requests and the jobs have cost. Costs are in uncached input tokens."""
    requests: int
    """How many responses were observed."""
    jobs: int
    """How many jobs have ended."""
    cost: int
    """The cost of both, input and output."""
    uncompacted_cost: int
    """What the caller's own requests would have cost. It is less than `cost` while Ebbline has not paid for itself."""
    dollars: float
    """`cost` in US dollars, at list prices. Calls of a model whose price is not known are left out."""
    uncompacted_dollars: float
    """The same for `uncompacted_cost`."""
