// Generated from the Rust types by `make types`. Do not edit.

/** The callbacks and the kind of store that a host has. A session asks only for effects that its host can perform. */
export interface Abilities {
  /** It can call a model. */
  complete?: boolean;
  /** It can read a file afresh. */
  restore?: boolean;
  /** It cleans text before that is stored or sent. */
  redact?: boolean;
  /** It decides tool policies with a callback. */
  tool_policy?: boolean;
  /** It can put cache deletions on the wire. */
  cache_edits?: boolean;
  /** The folder in which this session's pages are files named by their keys, if the store has one. */
  page_dir?: string | null;
}

/** When background jobs run. */
export type Background = "auto" | "manual" | "off";

/** What an edit does to the thinking that follows it. */
export type Binding = "free" | "withheld" | "rejected";

/** A cache marker. */
export interface Breakpoint {
  /** How many messages of the outgoing request it closes; 0 closes the tools and the system prompt. */
  messages: number;
  /** Whether it asks for the provider's longer lifetime. */
  long: boolean;
}

/** Who places cache markers. */
export type Breakpoints = "auto" | "caller";

/** Tuning for the tier that brings passages back. */
export interface BringBackSettings {
  /** The size cap of what is added to one message. */
  max_tokens?: number | null;
}

/** A tier's setting: `false`, `true`, or its tuning. */
export type BringBackSettingsSwitch = boolean | BringBackSettings;

/** Results to delete in the server's cache. */
export interface CacheEdit {
  /** The message of the outgoing request that carries the deletion. It is the same one in every later request. */
  message: number;
  /** The ids of the calls whose results are deleted. */
  call_ids: string[];
}

/** A cached prefix. A plan's breakpoints, with the end of its request, are the next request's entries. */
export interface CacheEntry {
  /** How many messages of the outgoing request it holds; 0 is the tools and the system prompt. */
  messages?: number;
  /** It has the provider's longer lifetime. */
  long?: boolean;
  /** It is only the start of what was cached, which not every provider can read. */
  partial?: boolean;
}

/** The known cache entries and the token calibration. The default is a cold cache. */
export interface CacheState {
  /** When the last request was sent, which wrote or renewed every entry. */
  last_request?: number | null;
  /** The prefixes of that request that were written to the cache or read from it, shortest first. */
  entries?: CacheEntry[];
  /** What reported usage has shown about token counts. */
  calibration?: Calibration;
  /** The longest gap, in milliseconds, that an entry was seen to outlive its stated lifetime by. */
  longest_hit?: number;
  /** Requests in a row that read far less than was expected. */
  misses?: number;
  /** At the last miss the server wrote nothing either, and it has written nothing since. Markers then cost nothing. */
  ignores_markers?: boolean;
  /** Pauses so far that only the longer lifetime would have outlasted. */
  pauses?: number;
}

/** Where a cache hit can end. */
export type Caching = "markers" | "ends" | "prefix" | "none";

/** What reported usage has shown about the model's token counts. */
export interface Calibration {
  /** The uncorrected estimate of the last request whose usage was reported; 0 if there was none. */
  estimated?: number;
  /** The input that was reported for it. */
  reported?: number;
  /** Recent growth between requests, by the uncorrected estimate. */
  growth_estimated?: number;
  /** The same growth as it was reported. */
  growth_reported?: number;
}

/** Tuning for a tier that clears results. */
export interface ClearSettings {
  /** This many of the latest results always stay. */
  keep_results?: number | null;
}

/** A tier's setting: `false`, `true`, or its tuning. */
export type ClearSettingsSwitch = boolean | ClearSettings;

/** Tuning for context collapse. */
export interface CollapseSettings {
  /** The model that summarises a span. Default: the request's. */
  model?: string | null;
  /** A finished span with more tokens than this may be staged. */
  above_tokens?: number | null;
  /** A staged span whose risk, from 0 to 1, is above this is not committed. Default: 0.5. */
  max_risk?: number | null;
}

/** A tier's setting: `false`, `true`, or its tuning. */
export type CollapseSettingsSwitch = boolean | CollapseSettings;

export interface ConfigureCommandConfigure {
  /** The format, if the session has none yet. Another one than it has is an error. */
  format?: Format | null;
  /** The host's abilities from now on. */
  host?: Abilities | null;
}

/** Supplies what an integration knows and the constructor did not. It has no effects. Replies `done`. */
export interface ConfigureCommand {
  configure: ConfigureCommandConfigure;
}

/** Reads what is new in the log. Replies `status`. */
export interface StatusCommand {
  status: Record<string, unknown>;
}

/** Replies `request`, or `untouched`. */
export interface PrepareCommand {
  prepare: Incoming;
}

export interface ObserveCommandObserve {
  /** The time. */
  now: number;
  /** A whole response, or its usage. */
  response: unknown;
  /** The ticket of the request that it answers; empty for a request that has none. Default: the last request. */
  request?: string | null;
}

/** Records what the provider reported. Replies `jobs`. */
export interface ObserveCommand {
  observe: ObserveCommandObserve;
}

export interface RejectedCommandRejected {
  /** The HTTP status, if there is one. */
  status?: number | null;
  /** The error's text, with its body. */
  message: string;
  /** How many times this request was refused before. */
  attempt: number;
  /** The request's ticket. Default: the last request. */
  request?: string | null;
}

/** Reports that the provider refused the last request. Replies `retry`: whether to prepare and send it again. */
export interface RejectedCommand {
  rejected: RejectedCommandRejected;
}

export interface BeginRelayCommandBeginRelay {
  /** The request's format. */
  format: Format;
  /** The request's fields other than its list of messages. */
  head: unknown;
  /** The model takes no tools, so a request that has none is given none. */
  refuses_tools: boolean;
}

/** Begins a reply whose recall calls the session answers itself. The payload is the caller's messages. Replies `opened`. */
export interface BeginRelayCommand {
  begin_relay: BeginRelayCommandBeginRelay;
}

export interface SettleCommandSettle {
  /** The time. */
  now: number;
  /** What the relay asks. */
  questions: unknown;
  /** The ticket of the request that the response answers. */
  request: string;
}

/** Observes a response of such a reply, and answers its questions. Replies `settled`. */
export interface SettleCommand {
  settle: SettleCommandSettle;
}

export interface HideCommandHide {
  /** What the relay concluded with. */
  disguise: unknown;
}

/** Stores what the caller did not see of such a reply. Replies `done`. */
export interface HideCommand {
  hide: HideCommandHide;
}

export interface TakeJobsCommandTakeJobs {
  /** The time on the wall clock. */
  now: number;
}

/** Leases the background jobs that are due. Replies `jobs`. */
export interface TakeJobsCommand {
  take_jobs: TakeJobsCommandTakeJobs;
}

export interface FinishJobCommandFinishJob {
  /** The conversation that it was leased for. */
  conversation: string;
  /** The job. */
  id: string;
  /** The time on the wall clock. */
  now: number;
  /** The model's response or plain text, if it answered. */
  response?: unknown;
  /** Otherwise the name of the error's type, or `timeout`. It goes into events, so it holds no message. */
  error?: string | null;
}

/** Records how a background job ended. Doing so twice is harmless. Replies `jobs`: retries and next chunks. */
export interface FinishJobCommand {
  finish_job: FinishJobCommandFinishJob;
}

export interface RunToolCommandRunTool {
  /** The call. */
  call: unknown;
  /** The tickets of the requests whose responses may have made the call. The run's messages may be the payload. */
  requests?: string[];
}

/** Answers a call of the recall tool, given in the session's format. Replies `value`: the result, in that format. */
export interface RunToolCommand {
  run_tool: RunToolCommandRunTool;
}

export interface RecallCommandRecall {
  /** An object with `ref`, `query` or `page`. */
  arguments: unknown;
  /** The call's id, if it has one. */
  call_id?: string | null;
  /** The tickets of the requests whose responses may have made the call. The run's messages may be the payload. */
  requests?: string[];
}

/** Answers the recall tool's bare arguments. Replies `recalled`. */
export interface RecallCommand {
  recall: RecallCommandRecall;
}

/** Replies `history`. */
export interface HistoryCommand {
  history: Record<string, unknown>;
}

export interface PinCommandPin {
  /** The text. */
  text: string;
}

/** Keeps a text in view. Replies `done`. */
export interface PinCommand {
  pin: PinCommandPin;
}

export interface UnpinCommandUnpin {
  /** The text. */
  text: string;
}

/** Takes a pin back. Replies `changed`. */
export interface UnpinCommand {
  unpin: UnpinCommandUnpin;
}

/** Takes the last compaction back, if the window allows. Replies `changed`. */
export interface UndoCommand {
  undo: Record<string, unknown>;
}

export interface CompactCommandCompact {
  /** The time. */
  now: number;
  /** What the summary should dwell on. */
  focus?: string | null;
  /** Write the summary and show the plan, but leave the view as it is. */
  preview?: boolean;
}

/** Makes a full compact of the history as it was last prepared. Replies `plan`. */
export interface CompactCommand {
  compact: CompactCommandCompact;
}

export interface ForkCommandFork {
  /** The new session. */
  id: string;
}

/** Copies the log to `id`, which the host then opens as a session. Replies `done`, or in shadow mode `text`. */
export interface ForkCommand {
  fork: ForkCommandFork;
}

export interface SpawnCommandSpawn {
  /** The new session. */
  id: string;
  /** What it is to do. */
  task: string;
}

/** Starts a subagent's log, with `task` as its one message, which the host then opens. Replies as a fork does. */
export interface SpawnCommand {
  spawn: SpawnCommandSpawn;
}

export interface InheritCommandInherit {
  /** The text with which its parent replied. */
  log: string;
}

/** Begins a fork or a subagent in shadow mode, which stores nothing. Replies `done`. */
export interface InheritCommand {
  inherit: InheritCommandInherit;
}

export interface FinishCommandFinish {
  /** Its last response, or plain text. */
  response: unknown;
}

/** Ends a subagent. Replies `text`: its labelled closing summary for the parent, with a reference to its evidence. */
export interface FinishCommand {
  finish: FinishCommandFinish;
}

/** Removes the log, pages and notes of this session, its forks and its subagents. Replies `done`. */
export interface DeleteCommand {
  delete: Record<string, unknown>;
}

/** Something that the host wants of a session. */
export type Command = ConfigureCommand | StatusCommand | PrepareCommand | ObserveCommand | RejectedCommand | BeginRelayCommand | SettleCommand | HideCommand | TakeJobsCommand | FinishJobCommand | RunToolCommand | RecallCommand | HistoryCommand | PinCommand | UnpinCommand | UndoCommand | CompactCommand | ForkCommand | SpawnCommand | InheritCommand | FinishCommand | DeleteCommand;

/** Tuning for the digest tier. */
export interface DigestSettings {
  /** The tools whose results are condensed. */
  tools?: string[];
  /** The model that condenses them. Default: the request's. */
  model?: string | null;
  /** A result with more tokens than this is condensed. */
  above_tokens?: number | null;
  /** The size cap of a digest. */
  max_tokens?: number | null;
}

/** A tier's setting: `false`, `true`, or its tuning. */
export type DigestSettingsSwitch = boolean | DigestSettings;

/** A result's content, a text or an attachment gives way to `text`. */
export interface ReplaceEdit {
  kind: "replace";
  /** The message. */
  message: number;
  /** The block in it. */
  block: number;
  /** What stands there now. */
  text: string;
  /** The tier that made it. */
  tier: Tier;
}

/** A result's text gives way to `text`, and its attachments stay. */
export interface ShortenEdit {
  kind: "shorten";
  /** The message. */
  message: number;
  /** The result's block. */
  block: number;
  /** What stands there now. */
  text: string;
  /** The tier that made it. */
  tier: Tier;
}

/** A result that came too late to be paired with its call is sent as `text`, in a message of its own. */
export interface RestateEdit {
  kind: "restate";
  /** The message. */
  message: number;
  /** The result's block. */
  block: number;
  /** What the model is told. */
  text: string;
  /** The tier that made it. */
  tier: Tier;
}

/** `text` goes at the end of a message of the user's, as a block of its own. */
export interface AppendEdit {
  kind: "append";
  /** The message. */
  message: number;
  /** What is added. */
  text: string;
  /** If the message's content is one string, the text is joined to that instead. */
  keeps_string?: boolean;
  /** The tier that made it. */
  tier: Tier;
}

/** A short turn of the assistant's goes wherever one of Ebbline's messages would follow or lead a user's or a tool's. */
export interface BridgeEdit {
  kind: "bridge";
  /** The tier that made it. */
  tier: Tier;
}

/** The messages `start..end` leave the view, and `text` stands in their place. */
export interface FoldEdit {
  kind: "fold";
  /** The first message. */
  start: number;
  /** One past the last message. */
  end: number;
  /** Messages of the range that stay, after the text. */
  keep?: number[];
  /** The ledger, placeholder, notes or summary. */
  text: string;
  /** Whether the text of earlier folds in the range stays too. */
  extends?: boolean;
  /** A message written by the provider, which is sent instead of the text. */
  opaque?: unknown;
  /** The tier that made it. */
  tier: Tier;
}

/** The thinking in the messages `start..end` goes for good. */
export interface DropThinkingEdit {
  kind: "drop_thinking";
  /** The first message. */
  start: number;
  /** One past the last message. */
  end: number;
  /** The tier that made it. */
  tier: Tier;
}

/** A block that the provider would reject is left out. */
export interface RemoveEdit {
  kind: "remove";
  /** The message. */
  message: number;
  /** The block in it. */
  block: number;
  /** The tier that made it. */
  tier: Tier;
}

/** A call that was never answered gets `text` as its result. */
export interface AnswerEdit {
  kind: "answer";
  /** The message with the call. */
  message: number;
  /** The call's block. */
  block: number;
  /** The result. */
  text: string;
  /** It stands straight after the call's message, although more of the assistant's follow. */
  at_once?: boolean;
  /** The tier that made it. */
  tier: Tier;
}

/** A call or result whose id clashes with another in its batch gets a new one. */
export interface RenameEdit {
  kind: "rename";
  /** The message. */
  message: number;
  /** The block in it. */
  block: number;
  /** The new id. */
  id: string;
  /** The tier that made it. */
  tier: Tier;
}

/** A message's results move ahead of its other blocks. */
export interface ResultsFirstEdit {
  kind: "results_first";
  /** The message. */
  message: number;
  /** The tier that made it. */
  tier: Tier;
}

/** The text ahead of the history (project instructions and pins) becomes `text`. */
export interface PrefaceEdit {
  kind: "preface";
  /** The whole preface; empty for none. */
  text: string;
  /** The tier that made it. */
  tier: Tier;
}

/** A result is deleted in the server's cache, while the request still carries it. */
export interface EvictEdit {
  kind: "evict";
  /** The message. */
  message: number;
  /** The result's block. */
  block: number;
  /** The message with which the deletion is sent, now and in later requests. */
  sent_with: number;
  /** The tier that made it. */
  tier: Tier;
}

/** One change to the view of a history. */
export type Edit = ReplaceEdit | ShortenEdit | RestateEdit | AppendEdit | BridgeEdit | FoldEdit | DropThinkingEdit | RemoveEdit | AnswerEdit | RenameEdit | ResultsFirstEdit | PrefaceEdit | EvictEdit;

/** Read a log's records after the first `after`; none if there is no such log. Outcome: `lines`. */
export interface ReadEffect {
  kind: "read";
  /** The session. */
  id: string;
  /** How many records to skip. */
  after: number;
}

/** Add records to a log, all or none, if it holds exactly `expected_seq`; else fail with `conflict`. Outcome: `done`. */
export interface AppendEffect {
  kind: "append";
  /** The session. */
  id: string;
  /** How many records the log must hold. */
  expected_seq: number;
  /** How many records there are to add. */
  count: number;
}

/** Store a page, in place of any with that key. Fail with `conflict` if the session has no log. Outcome: `done`. */
export interface PutEffect {
  kind: "put";
  /** The session. */
  id: string;
  /** A plain file name. */
  key: string;
}

/** Fetch a page. Outcome: `text`, or `missing`. */
export interface GetEffect {
  kind: "get";
  /** The session. */
  id: string;
  /** The page. */
  key: string;
}

/** Remove a session's log and pages, if there are any. Outcome: `done`. */
export interface DeleteEffect {
  kind: "delete";
  /** The session. */
  id: string;
}

/** Name every session in the store. Outcome: `texts`. */
export interface ListEffect {
  kind: "list";
}

/** Name the folder in which a log's pages are files. Outcome: `text`, or `missing`. */
export interface PageDirEffect {
  kind: "page_dir";
  /** The log. */
  id: string;
}

/** Let go of whatever is held for a conversation that has left memory. Outcome: `done`. */
export interface ReleaseEffect {
  kind: "release";
  /** The conversation's log. */
  id: string;
}

/** Sleep for a random time, so that racing workers fall out of step. Outcome: `done`. */
export interface WaitEffect {
  kind: "wait";
  /** The longest time, in milliseconds. */
  ms: number;
}

/** Hand over every message of the request that is being prepared, one a line. Outcome: `lines`. */
export interface MessagesEffect {
  kind: "messages";
}

/** Call the model with the job's request, and give up after its timeout. Outcome: `response`. */
export interface CompleteEffect {
  kind: "complete";
  /** The job. */
  job: Job;
  /** The log of the conversation that needs it. */
  conversation: string;
}

/** Read a file afresh. Outcome: `text`, or `missing`. */
export interface RestoreEffect {
  kind: "restore";
  /** The path, as the agent's call named it. */
  path: string;
}

/** Clean each text. Outcome: `texts`, as many and in order. */
export interface RedactEffect {
  kind: "redact";
  /** The texts. */
  texts: string[];
}

/** Say what may happen to these tools' results. Outcome: `policies`. */
export interface ToolPolicyEffect {
  kind: "tool_policy";
  /** The tools' names. */
  tools: string[];
}

/** Something that a session needs its host to do. Any of them may end in `Outcome::Failed`. */
export type Effect = ReadEffect | AppendEffect | PutEffect | GetEffect | DeleteEffect | ListEffect | PageDirEffect | ReleaseEffect | WaitEffect | MessagesEffect | CompleteEffect | RestoreEffect | RedactEffect | ToolPolicyEffect;

/** An error with a stable code, the place that caused it and the remedy. */
export interface ErrorData {
  /** The kind of error. */
  code: ErrorCode;
  /** Where it is, such as `messages[12].content[0]`. */
  place: string;
  /** What is wrong there. */
  message: string;
  /** What to do about it. */
  remedy: string;
}

/** What went wrong. Codes are stable; messages may be reworded. */
export type ErrorCode = "invalid_option" | "invalid_request" | "invalid_message" | "wrong_format" | "invalid_usage" | "invalid_plan" | "invalid_transcript" | "window_too_small" | "limit_exceeded" | "store_failed" | "conflict" | "locked" | "log_damaged" | "log_too_new" | "callback_failed" | "summary_failed" | "invalid_state";

/** A request was prepared. */
export interface RequestEvent {
  type: "request";
  /** The model that the request names. */
  model: string;
  /** Its estimated input. */
  tokens: number;
  /** The estimated input of the whole history. */
  uncompacted_tokens: number;
  /** The most that may be sent. */
  limit: number;
  /** Its cost. */
  cost: number;
  /** What the caller's own request would have cost, with its own markers. It may be less than `cost`. */
  uncompacted_cost: number;
  /** `cost` in US dollars, if the model's price is known. */
  dollars?: number | null;
  /** `uncompacted_cost` in US dollars, if the model's price is known. */
  uncompacted_dollars?: number | null;
  /** Whether this is only what would have been sent. */
  shadow: boolean;
  /** The version of the events' shapes. */
  v: number;
  /** The session's id. */
  session: string;
}

/** A tier changed the view. */
export interface EditEvent {
  type: "edit";
  /** The tier. */
  tier: Tier;
  /** Why; absent for repairs and assembly. */
  reason?: ReasonCode | null;
  /** References to what it touched, which the recall tool takes. */
  refs: string[];
  /** The estimated input before all of this request's edits. */
  tokens_before: number;
  /** The estimated input after them. */
  tokens_after: number;
  /** The version of the events' shapes. */
  v: number;
  /** The session's id. */
  session: string;
}

/** The provider reported usage. */
export interface UsageEvent {
  type: "usage";
  /** The model that the request names. */
  model: string;
  /** The input that was estimated. */
  estimated: number;
  /** The input that was reported, cached tokens included. */
  input: number;
  /** Tokens read from the cache. */
  cache_read: number;
  /** Tokens written to the cache. */
  cache_write: number;
  /** Output tokens. */
  output: number;
  /** Tokens that the provider cleared on its side. */
  cleared: number;
  /** The cost of input and output. */
  cost: number;
  /** `cost` in US dollars, if the model's price is known. */
  dollars?: number | null;
  /** What the caller's own request would have cost, as the totals estimate it. */
  uncompacted_cost: number;
  /** `uncompacted_cost` in US dollars, if the model's price is known. */
  uncompacted_dollars?: number | null;
  /** Whether the input count was believable enough to correct the estimate. */
  trusted: boolean;
  /** The version of the events' shapes. */
  v: number;
  /** The session's id. */
  session: string;
}

/** The provider read far less from its cache than was expected. */
export interface CacheMissEvent {
  type: "cache_miss";
  /** Tokens that were expected to be read. */
  expected: number;
  /** Tokens that were. */
  read: number;
  /** The version of the events' shapes. */
  v: number;
  /** The session's id. */
  session: string;
}

/** The caller changed something ahead of the history, which loses the cache. */
export interface CacheBreakEvent {
  type: "cache_break";
  /** The first difference, such as `system[0].text` or `tools[2]`. */
  place: string;
  /** Cached tokens that were lost. */
  tokens: number;
  /** The extra cost of writing them again. */
  cost: number;
  /** The version of the events' shapes. */
  v: number;
  /** The session's id. */
  session: string;
}

/** The history departed from the one that was seen, and the log branched. */
export interface BranchEvent {
  type: "branch";
  /** The first message that differs or is gone. */
  place: string;
  /** How many messages are left behind on the old branch. */
  messages_left: number;
  /** The version of the events' shapes. */
  v: number;
  /** The session's id. */
  session: string;
}

/** A job's model call ended. */
export interface JobEvent {
  type: "job";
  /** What it was for. */
  job: JobKind;
  /** The model of the conversation, at whose prices the job is counted. */
  model: string;
  /** Why its reply was not used, if it was not. */
  failure?: string | null;
  /** Its cost. */
  cost: number;
  /** `cost` in US dollars, if the model's price is known. */
  dollars?: number | null;
  /** The version of the events' shapes. */
  v: number;
  /** The session's id. */
  session: string;
}

/** The provider refused a request, which will be prepared again. */
export interface RecoveryEvent {
  type: "recovery";
  /** `overflow`, `too_many_bytes`, `stale_thinking` or `cache_markers`; or `silent_cut`, which only the next request heeds. */
  cause: string;
  /** The input limit from now on. */
  limit: number;
  /** The version of the events' shapes. */
  v: number;
  /** The session's id. */
  session: string;
}

/** Something that the user should know. Drivers also raise it as the language's usual warning. */
export interface WarningEvent {
  type: "warning";
  /** `server_held_history`, `unknown_model`, `restore_failed`, `relay_failed` or `shadow_failed`. */
  code: string;
  /** What to do about it. */
  message: string;
  /** The version of the events' shapes. */
  v: number;
  /** The session's id. */
  session: string;
}

/** The store failed, and `on_error` let the call go on. */
export interface StoreErrorEvent {
  type: "store_error";
  /** The error's code. */
  code: ErrorCode;
  /** The store's method that failed. */
  place: string;
  /** The version of the events' shapes. */
  v: number;
  /** The session's id. */
  session: string;
}

/** Something that happened in a session. */
export type Event = RequestEvent | EditEvent | UsageEvent | CacheMissEvent | CacheBreakEvent | BranchEvent | JobEvent | RecoveryEvent | WarningEvent | StoreErrorEvent;

/** The shape of requests and responses. */
export type Format = "anthropic" | "openai-chat" | "openai-responses" | "gemini" | "ai-sdk" | "langchain" | "bedrock-converse";

/** Tuning for full compact. */
export interface FullCompactSettings {
  /** The model that writes the summary. Default: the request's. */
  model?: string | null;
  /** That model's window, where it is not known or is smaller than the session's. */
  window?: number | null;
  /** The size cap of the summary. */
  max_tokens?: number | null;
  /** How many recent files return after the summary. Default: 5. */
  restore_files?: number | null;
  /** Failures in a row that open the circuit breaker. Default: 3. */
  max_failures?: number | null;
}

/** A tier's setting: `false`, `true`, or its tuning. */
export type FullCompactSettingsSwitch = boolean | FullCompactSettings;

/** A request, with what has been done to it so far. */
export interface History {
  /** The request, with the whole original history in it. */
  request: unknown;
  /** What is compacted and when. With no format, that is told from the request. */
  settings?: Settings;
  /** The edits of earlier plans, in order. */
  edits?: Edit[];
  /** How the jobs of earlier plans ended. */
  results?: JobResult[];
  /** Texts to keep in view. */
  pins?: string[];
  /** What the host can do. Jobs are planned only if it can call a model. */
  host?: Abilities;
}

/** The part of the caller's request that the session has not seen. */
export interface Incoming {
  /** The time. */
  now: number;
  /** How many leading messages are exactly those of the last `prepare`. It must be 0, and `head` given, at first and after any `prepare` that did not reply `request`. */
  kept: number;
  /** The request's fields other than its list of messages, if they differ from the last time. */
  head?: unknown;
  /** The request's format, if it comes through an integration. The session then finds the conversation that it continues, and assumes that the host can call that request's model. Otherwise it is the main conversation's. */
  route?: Format | null;
  /** With `route`: the host cannot call this request's model after all, so no job is started for it. */
  lacks_model?: boolean;
  /** A race that is lost to another worker is retried, and not reported. */
  retries?: boolean;
  /** The caller gave the time, so the wall clock says nothing about this session. */
  own_clock?: boolean;
}

/** A model call for the host to make. */
export interface Job {
  /** Names the job and the exact messages that it covers. */
  id: string;
  /** What it is for. */
  kind: JobKind;
  /** The first message that it covers. */
  start: number;
  /** One past the last message that it covers. */
  end: number;
  /** Whether the agent's request waits for it. */
  blocking: boolean;
  /** When its result is no longer wanted. */
  deadline: number;
  /** How long the host should wait for the model, in milliseconds. */
  timeout_ms: number;
  /** A valid request in the session's format. A session's plan leaves it out. */
  request?: unknown;
}

/** What a job is for. */
export type JobKind = "digest" | "collapse" | "notes" | "summary";

/** How a job ended. */
export interface JobResult {
  /** The job's id. A result whose messages have changed since is ignored. */
  id: string;
  /** What the model wrote; empty if it failed. */
  text?: string;
  /** Why it failed, if it did. */
  failure?: string | null;
  /** When it ended. */
  at?: number;
  /** A message that holds the provider's own summary. */
  opaque?: unknown;
}

/** One step into a JSON value. */
export type Key = number | string;

/** What a driver needs to know of a format. */
export interface Layout {
  /** The request's field that holds the history. */
  history: string;
  /** The fields that the format is known to have, which must be JSON. The core is given every other one that is. */
  head: string[];
  /** The recall tool's definition. */
  tools: unknown[];
}

/** A background job that the host is to run and then report. */
export interface LeasedJob {
  /** The log of the conversation that needs it. */
  conversation: string;
  /** The job. */
  job: Job;
}

/** Tuning for session memory. */
export interface MemorySettings {
  /** The model that keeps the notes. Default: the request's. */
  model?: string | null;
  /** The size cap of the notes. */
  max_tokens?: number | null;
  /** Keep notes from this request size on, whatever they cost. Default: only when they are expected to be used. */
  start_tokens?: number | null;
  /** With `start_tokens`, the new tokens after which the notes are updated. Default: 5,000. */
  update_tokens?: number | null;
}

/** A tier's setting: `false`, `true`, or its tuning. */
export type MemorySettingsSwitch = boolean | MemorySettings;

/** Whether plans are carried out. */
export type Mode = "on" | "off" | "shadow";

/** What a failure of the store does to `prepare` and `observe`. */
export type OnError = "raise" | "passthrough";

/** What a patch does at its path. */
export type Op = "set" | "remove" | "insert" | "wrap";

/** It was done. */
export interface DoneOutcome {
  done: Record<string, unknown>;
}

/** There is no such page or file. */
export interface MissingOutcome {
  missing: Record<string, unknown>;
}

/** Records or messages. */
export interface LinesOutcome {
  lines: Record<string, unknown>;
}

/** A page or a file. */
export interface TextOutcome {
  text: Record<string, unknown>;
}

/** The model's response, or plain text. */
export interface ResponseOutcome {
  response: unknown;
}

/** The cleaned texts, or the ids in a store. */
export interface TextsOutcome {
  texts: string[];
}

/** A policy for each tool, in order; `None` leaves it to the settings. */
export interface PoliciesOutcome {
  policies: (ToolPolicy | null)[];
}

export interface FailedOutcomeFailed {
  /** The error's code, if it was one of Ebbline's own. */
  code?: ErrorCode | null;
  /** The name of the error's type, or `timeout`. This is all that events and the log keep. */
  name: string;
  /** The error's text. */
  message: string;
}

/** It raised an error, or timed out. */
export interface FailedOutcome {
  failed: FailedOutcomeFailed;
}

/** How an effect ended. */
export type Outcome = DoneOutcome | MissingOutcome | LinesOutcome | TextOutcome | ResponseOutcome | TextsOutcome | PoliciesOutcome | FailedOutcome;

/** How to make the request to send out of the caller's. The host keeps a list of view entries between calls. It keeps the first `keep`, adds `add`, and puts the messages that the list stands for into a shallow copy of the request. It then applies `patches`, copying what they touch. */
export interface Outgoing {
  /** Names this request when its response or its recall calls are reported. It holds no text, and may be stored. */
  ticket: string;
  /** The log of the conversation that the request belongs to. */
  conversation: string;
  /** How many messages of the last view stay. */
  keep: number;
  /** What follows them. */
  add: Segment[];
  /** Cache markers and other changes for this request alone. Paths start at the request. */
  patches: Patch[];
  /** Deletions in the server's cache, for the host's encoder to put on the wire. */
  cache_edits: CacheEdit[];
}

/** Text for the store. */
export interface Page {
  /** Its file name, made from its content. */
  key: string;
  /** The original text. */
  text?: string;
}

/** Tuning for the page tier. */
export interface PageSettings {
  /** A new result with more tokens than this is paged. */
  above_tokens?: number | null;
  /** The size of a page. */
  page_tokens?: number | null;
}

/** A tier's setting: `false`, `true`, or its tuning. */
export type PageSettingsSwitch = boolean | PageSettings;

/** One change. Its path is never empty. */
export interface Patch {
  /** What to do. */
  op: Op;
  /** Where. */
  path: Key[];
  /** With what; null for `remove`. */
  value: unknown;
}

/** A decision about one request. Message numbers are indexes into the whole original history. */
export interface Plan {
  /** New edits, in the order in which they apply. */
  edits: Edit[];
  /** Text that the host must store before it sends the request. A session's plan lists keys alone. */
  pages: Page[];
  /** Model calls for the host to make. */
  jobs: Job[];
  /** Where cache markers go. */
  breakpoints: Breakpoint[];
  /** The estimated input with the earlier edits alone. */
  tokens_before: number;
  /** The estimated input with the new edits too. */
  tokens_after: number;
  /** The most input that may be sent: the window less the reserve. */
  limit: number;
  /** The input that is expected to be read from the cache. */
  tokens_cached: number;
  /** What `tokens_after` is made of. */
  sizes: Sizes;
  /** For every tier, why it acted or did not. */
  reasons: Reason[];
}

/** A named way of weighing cost against forgetting. */
export type Preset = "balanced" | "frugal" | "classic";

/** Corrections to what is known about a model. Prices are multiples of one uncached input token. */
export interface ProfileOverrides {
  /** Treat the model as this one, such as the model behind a gateway's alias. */
  like?: string | null;
  /** The price of a token read from the cache. */
  read_price?: number | null;
  /** The price of a token written to the cache. */
  write_price?: number | null;
  /** The price of an output token. */
  output_price?: number | null;
  /** US dollars for a million uncached input tokens. */
  dollars_per_million?: number | null;
  /** The input size above which a whole request costs more. A model with no known step needs the factor too. */
  price_step_tokens?: number | null;
  /** How many times as much a request costs above that size. 1 removes the step. */
  price_step_factor?: number | null;
  /** Where a cache hit can end. */
  caching?: Caching | null;
  /** How long an unused cache entry lives. */
  cache_ttl_seconds?: number | null;
  /** Whether Ebbline may ask for the provider's longer cache lifetime once pauses make it cheaper. Default: true. */
  long_cache?: boolean | null;
  /** The shortest prefix that is cached. */
  min_cached_tokens?: number | null;
  /** What an edit does to the thinking that follows it. */
  thinking_binding?: Binding | null;
  /** The largest request body. */
  max_body_bytes?: number | null;
  /** The most images and PDF pages in a request. */
  max_images?: number | null;
  /** The most input in a request, however much of the window its reply leaves. */
  max_input_tokens?: number | null;
}

/** Replacements for the instruction that each kind of job gives its model. */
export interface Prompts {
  /** For a full compact. */
  summary?: string | null;
  /** For session memory. */
  notes?: string | null;
  /** For context collapse. */
  collapse?: string | null;
  /** For a digest. */
  digest?: string | null;
}

/** Context management that the provider does on its side. */
export interface ProviderSettings {
  /** Anthropic clears old tool uses. */
  clear_tool_uses?: boolean;
  /** Anthropic keeps the thinking of this many turns. Default: all. */
  keep_thinking_turns?: number | null;
  /** The provider writes the summary: on demand for Anthropic, at the trigger for OpenAI Responses. */
  compact?: boolean;
  /** The input size at which the provider acts. Default: 90% of the window. */
  trigger_tokens?: number | null;
  /** The least that Anthropic clears at once. Default: 70% of the window. */
  clear_at_least?: number | null;
}

/** Why a tier acted or did not. */
export interface Reason {
  /** The tier. */
  tier: Tier;
  /** Whether the plan holds edits of this tier. */
  acted: boolean;
  /** The reason. */
  code: ReasonCode;
  /** The figures behind it. Costs are in uncached input tokens. */
  figures: Record<string, number>;
  /** The same in a sentence, whose wording may change. */
  explanation: string;
}

/** The reasons for which a tier acts or does not. */
export type ReasonCode = "too_large" | "cache_cold" | "pays_back" | "over_window" | "over_body_limit" | "over_price_step" | "threshold" | "relevant" | "late_notes" | "requested" | "will_retrigger" | "disabled" | "nothing_to_do" | "below_threshold" | "not_worth_it" | "other_tier_chosen" | "no_way_back" | "no_model" | "job_pending" | "not_ready" | "job_failed" | "breaker_open" | "held";

/** The answer to a call of the recall tool. */
export interface Recalled {
  /** What the model is told. */
  text: string;
  /** The text says why the call cannot be answered. */
  failed: boolean;
  /** The images and documents that go with the text, each as a part of a tool's result in the conversation's format. */
  attachments: unknown[];
}

/** A transcript, played through each policy. */
export interface Replay {
  /** What the transcript was read as. */
  source: ReplaySource;
  /** The format of its requests. */
  format: Format;
  /** The model that was assumed. */
  model: string;
  /** The length of its history. */
  messages: number;
  /** What was left out of it, or assumed. */
  notes: string[];
  /** The context window. */
  window: number;
  /** The most input that may be sent: the window less the reserve. */
  limit: number;
  /** The most tokens in a stand-in summary. No model is called. */
  summary_tokens: number;
  /** One run for each policy. */
  runs: ReplayRun[];
}

/** A text, a thought, a tool call or a result. */
export interface ReplayBlock {
  /** Its message in the history; null if it stands for none. */
  message?: number | null;
  /** The field of `Sizes` under which it counts. */
  kind: string;
  /** The tool, for a call or a result. */
  tool?: string | null;
  /** Its estimated size. */
  tokens: number;
  /** What the model reads. */
  text: string;
}

/** One call of the agent's model. */
export interface ReplayCall {
  /** The length of the history. */
  messages: number;
  /** When it was made, in Unix milliseconds, if the transcript says. */
  at?: number | null;
  /** The time since the first call, in milliseconds. */
  elapsed: number;
  /** The estimated input. */
  tokens: number;
  /** What it is made of. */
  sizes: Sizes;
  /** Tokens read from the cache. */
  cache_read: number;
  /** Tokens written to the cache. */
  cache_write: number;
  /** Whether the cache had expired since the call before. */
  cold: boolean;
  /** The estimated cost of the input, the summaries and any refetch, in uncached input tokens. */
  cost: number;
  /** How many stand-in summaries were written for this call or after it. */
  summaries: number;
  /** The reason of each tier that edited the request. */
  edits: Reason[];
  /** What the recorded reply's tool calls took from the history, and this request did not show. */
  missing: ReplayNeed[];
  /** The tokens that the agent would have fetched back: the sources of what is missing, and new results that were cut. */
  refetched: number;
  /** The part of `cost` that pays for that: one more round trip, and carrying those tokens on. */
  refetch_cost: number;
}

/** What one tier did to the request at one call. */
export interface ReplayEdit {
  /** The tier. */
  tier: Tier;
  /** The blocks that left the request, as they stood in it. */
  left: ReplayBlock[];
  /** What the model reads in their place. */
  written: ReplayBlock[];
  /** The passages of the history that this text keeps word for word. */
  stayed: ReplayPassage[];
}

/** One call in full. */
export interface ReplayExplanation {
  /** For every tier, why it acted or did not. */
  reasons: Reason[];
  /** What this call's own edits did, tier by tier. */
  edits: ReplayEdit[];
  /** The whole history beside the request that was sent. */
  rows: ReplayRow[];
}

/** An identifier or a line that an action needed. */
export interface ReplayNeed {
  /** The identifier or line. */
  text: string;
  /** The latest message that holds it. */
  message: number;
}

/** How to replay a transcript. */
export interface ReplayOptions {
  /** The model whose window, prices and cache apply. Default: the transcript's. */
  model?: string | null;
  /** A session's settings. Each policy brings its own preset. */
  settings?: Settings;
  /** What to replay. Default: every preset and every baseline. */
  policies?: ReplayPolicy[] | null;
  /** Idle time to add to the recorded times. */
  pauses?: ReplayPause[];
  /** How many results the `clear_results` baseline keeps. Default: 3. */
  keep_results?: number | null;
  /** The most tokens in a stand-in summary. Default: 2,000. */
  summary_tokens?: number | null;
  /** Stop at this call, counted from 0, and explain it in full. */
  explain?: number | null;
  /** For a session's own log, its pages by key. They hold its long texts. */
  pages?: Record<string, string>;
}

/** A passage that stays in view although its message has left. */
export interface ReplayPassage {
  /** Its message in the history, if it has one. */
  message?: number | null;
  /** Whose words it holds, or which call's result. */
  source: string;
  /** Why it stays, in a sentence whose wording may change. */
  why: string;
  /** The first call, from this one on, whose recorded reply uses something that no other message in view showed. */
  used_at?: number | null;
  /** What the model reads. */
  text: string;
}

/** Idle time ahead of a call. */
export interface ReplayPause {
  /** The call, counted from 0. */
  call: number;
  /** How long. */
  minutes: number;
}

/** One of Ebbline's presets, or a baseline to compare them with. */
export type ReplayPolicy = "balanced" | "frugal" | "classic" | "never_compact" | "sliding_window" | "clear_results" | "summarise";

/** A stretch of the history, and what was sent for it. */
export interface ReplayRow {
  /** The original blocks. */
  before: ReplayBlock[];
  /** The tier that changed them; null if they were sent as they are. */
  tier?: Tier | null;
  /** The call at which it did, counted from 0. */
  call?: number | null;
  /** What that edit put in their place. A ledger that a later edit wrote again is in the row of that edit. */
  after: ReplayBlock[];
}

/** A transcript, played through one policy. */
export interface ReplayRun {
  /** The policy. */
  policy: ReplayPolicy;
  /** The estimated cost of all calls, refetches included, in uncached input tokens. */
  cost: number;
  /** The same in US dollars, if the model's price is known. */
  dollars?: number | null;
  /** Other sums over the calls. */
  totals: ReplayTotals;
  /** Each call of the model. */
  calls: ReplayCall[];
  /** The call that `explain` named. */
  explained?: ReplayExplanation | null;
}

/** The kind of file that a transcript came from. */
export type ReplaySource = "request" | "ebbline" | "claude_code" | "codex" | "pi" | "opencode" | "gemini_cli" | "cline" | "openhands" | "swe_agent" | "atif" | "ui_messages";

/** What the calls of a run add up to. */
export interface ReplayTotals {
  /** The input of all calls. */
  tokens: number;
  /** The part of it that was read from the cache. */
  cache_read: number;
  /** The part of the run's cost that went to refetches. */
  refetch_cost: number;
  /** The largest input. */
  peak: number;
  /** How many stand-in summaries were written. */
  summaries: number;
  /** How many calls had new edits. */
  edited: number;
  /** How many calls lacked something that the agent needed. */
  out_of_view: number;
  /** How many calls were over the limit. */
  over_limit: number;
}

/** There is nothing to return. */
export interface DoneReply {
  kind: "done";
}

/** What the log says of the session. */
export interface StatusReply {
  kind: "status";
  /** Its format, once that is known. */
  format?: Format | null;
}

/** The request to send. */
export interface RequestReply {
  kind: "request";
  /** Names this request when its response or its recall calls are reported. It holds no text, and may be stored. */
  ticket: string;
  /** The log of the conversation that the request belongs to. */
  conversation: string;
  /** How many messages of the last view stay. */
  keep: number;
  /** What follows them. */
  add: Segment[];
  /** Cache markers and other changes for this request alone. Paths start at the request. */
  patches: Patch[];
  /** Deletions in the server's cache, for the host's encoder to put on the wire. */
  cache_edits: CacheEdit[];
}

/** Send the caller's request, with no compaction. */
export interface UntouchedReply {
  kind: "untouched";
  /** See `Outgoing::ticket`. A session that is off gives none. */
  ticket?: string | null;
  /** See `Outgoing::conversation`. */
  conversation?: string | null;
  /** What redaction changes in it. Paths start at the request. */
  patches: Patch[];
}

/** A relayed reply has begun. */
export interface OpenedReply {
  kind: "opened";
  /** What to make a relay of. */
  opening: unknown;
  /** What to change in the caller's request before it is prepared. */
  patches: Patch[];
}

/** A response of that reply has been observed. */
export interface SettledReply {
  kind: "settled";
  /** What the relay concludes from. */
  answers: unknown;
  /** The jobs to start. */
  jobs: LeasedJob[];
}

/** Whether to prepare and send the request again. */
export interface RetryReply {
  kind: "retry";
  /** If not, the provider's error stands. */
  retry: boolean;
}

/** Jobs to run in the background, side by side. Each ends in `finish_job`. */
export interface JobsReply {
  kind: "jobs";
  /** The jobs. */
  jobs: LeasedJob[];
}

/** A JSON value. */
export interface ValueReply {
  kind: "value";
  /** The value. */
  value: unknown;
}

/** A text. */
export interface TextReply {
  kind: "text";
  /** The text. */
  text: string;
}

/** The recall tool's answer. */
export interface RecalledReply {
  kind: "recalled";
  /** What the model is told. */
  text: string;
  /** The text says why the call cannot be answered. */
  failed: boolean;
  /** The images and documents that go with the text, each as a part of a tool's result in the conversation's format. */
  attachments: unknown[];
}

/** The payload is every original message, as one JSON array with a line break ahead of each comma between them. */
export interface HistoryReply {
  kind: "history";
}

/** Whether anything changed. */
export interface ChangedReply {
  kind: "changed";
  /** It did. */
  changed: boolean;
}

/** The payload is a plan. */
export interface PlanReply {
  kind: "plan";
}

/** A command's result. */
export type Reply = DoneReply | StatusReply | RequestReply | UntouchedReply | OpenedReply | SettledReply | RetryReply | JobsReply | ValueReply | TextReply | RecalledReply | HistoryReply | ChangedReply | PlanReply;

/** The caller's own messages `start..end`. */
export interface RunSegment {
  kind: "run";
  /** The first. */
  start: number;
  /** One past the last. */
  end: number;
}

/** A changed copy of one of the caller's messages. */
export interface PatchedSegment {
  kind: "patched";
  /** Which. */
  index: number;
  /** The changes, in order. Paths start at the message. */
  patches: Patch[];
}

/** A message that the caller does not hold. */
export interface MessageSegment {
  kind: "message";
  /** The message. */
  message: unknown;
}

/** A stretch of the outgoing messages. Indexes are into the list that the caller passed. */
export type Segment = RunSegment | PatchedSegment | MessageSegment;

/** How a session is set up. */
export interface SessionOptions {
  /** The session's name in the store. */
  id?: string;
  /** What is compacted and when. */
  settings?: Settings;
  /** When background jobs run. */
  background?: Background;
  /** Whether plans are carried out. */
  mode?: Mode;
  /** What a failure of the store does to `prepare` and `observe`. */
  on_error?: OnError;
  /** Of the events, only warnings are reported. For a host that has no listener. */
  only_warnings?: boolean;
  /** What the host can do. */
  host?: Abilities;
}

/** Settings that decide what is compacted and when. */
export interface Settings {
  /** The wire format of requests. */
  format?: Format | null;
  /** The context window in tokens. Default: that of the request's model. */
  window?: number | null;
  /** Tokens of the window kept free for the reply. Default: the request's output limit. */
  reserve?: number | null;
  /** How cost is weighed against forgetting. */
  preset?: Preset;
  /** Overrides the preset's price on forgetting: 1 is `balanced`, and more keeps more in view. */
  forgetting_price?: number | null;
  /** Corrections to what is known about the model. */
  profile?: ProfileOverrides;
  /** What may happen to each tool's results, by tool name. `*` stands for every other tool. */
  tools?: Record<string, ToolPolicy>;
  /** Switches and tuning for each tier. */
  tiers?: Tiers;
  /** Who places cache markers. */
  breakpoints?: Breakpoints;
  /** Project instructions, such as an AGENTS.md. They stand after the system prompt and ahead of the pins. */
  instructions?: string | null;
  /** Replacements for the prompts of model jobs. */
  prompts?: Prompts;
}

/** A request's estimated tokens, by kind. */
export interface Sizes {
  /** Tool definitions, system prompts, project instructions and pins. */
  fixed: number;
  /** The user's messages. */
  user: number;
  /** The assistant's text, and blocks of other kinds. */
  assistant: number;
  /** Thinking and reasoning. */
  thinking: number;
  /** Tool calls. */
  calls: number;
  /** Tool results, and their stubs. */
  results: number;
  /** Ledgers, notes and summaries. */
  generated: number;
}

/** Tuning for the snip tier. */
export interface SnipSettings {
  /** This many of the latest rounds stay as they are, for as long as the window allows. Default: 3. */
  keep_rounds?: number | null;
  /** The size cap of the ledger, the user's words aside. */
  ledger_tokens?: number | null;
}

/** A tier's setting: `false`, `true`, or its tuning. */
export type SnipSettingsSwitch = boolean | SnipSettings;

/** The line of an answer. It has exactly one of `effect`, `reply` and `error`. */
export interface Step {
  /** What to perform before resuming. */
  effect?: Effect | null;
  /** The command's result. */
  reply?: Reply | null;
  /** Why the command failed. */
  error?: ErrorData | null;
  /** What has happened since the last step. */
  events?: Event[];
  /** The session's notes, if they have changed. */
  notes?: string | null;
}

/** What one event of a provider's stream calls for. */
export interface StreamStep {
  /** What to pass along with the next event. */
  state: unknown;
  /** If it is not null, what to observe before the event is handed on. */
  response: unknown;
  /** The text of an error in the stream, to report as a refusal. */
  failure?: string | null;
  /** The event is a Chat chunk that holds nothing but usage. */
  usage_only: boolean;
}

/** A source of edits. */
export type Tier = "repair" | "assembly" | "page" | "digest" | "cache_edits" | "microcompact" | "snip" | "collapse" | "memory" | "full_compact" | "provider" | "bring_back";

/** Switches and tuning for each tier. A budget that is left out scales with the window. */
export interface Tiers {
  /** Cuts a large new result to its first page. */
  page?: PageSettingsSwitch;
  /** Condenses long results of named tools. It acts only once `tools` names some. */
  digest?: DigestSettingsSwitch;
  /** Deletes old results in the server's cache. It acts only when the host supplies an encoder. */
  cache_edits?: ClearSettingsSwitch;
  /** Clears old results. */
  microcompact?: ClearSettingsSwitch;
  /** Replaces old rounds with a ledger. */
  snip?: SnipSettingsSwitch;
  /** Replaces a finished span with a sentence or two. */
  collapse?: CollapseSettingsSwitch;
  /** Replaces the old part of the history with notes kept in the background. */
  memory?: MemorySettingsSwitch;
  /** Replaces all but the tail with a summary, while the agent waits. */
  full_compact?: FullCompactSettingsSwitch;
  /** Adds passages that are out of view behind a new message of the user's that concerns them. */
  bring_back?: BringBackSettingsSwitch;
  /** The provider's own context management. All of it is off by default. */
  provider?: ProviderSettings;
}

/** What may happen to a tool's results. */
export type ToolPolicy = "rerunnable" | "recall_only" | "keep";

/** What the observed requests and the jobs have cost. Costs are in uncached input tokens. */
export interface Totals {
  /** How many responses were observed. */
  requests: number;
  /** How many jobs have ended. */
  jobs: number;
  /** The cost of both, input and output. */
  cost: number;
  /** What the caller's own requests would have cost. It is less than `cost` while Ebbline has not paid for itself. */
  uncompacted_cost: number;
  /** `cost` in US dollars, at list prices. Calls of a model whose price is not known are left out. */
  dollars: number;
  /** The same for `uncompacted_cost`. */
  uncompacted_dollars: number;
}

/** A request that goes out with no compaction. */
export interface Untouched {
  /** See `Outgoing::ticket`. A session that is off gives none. */
  ticket?: string | null;
  /** See `Outgoing::conversation`. */
  conversation?: string | null;
  /** What redaction changes in it. Paths start at the request. */
  patches: Patch[];
}
