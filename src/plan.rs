//! The plan: what to change in a request, what the host must do, and why.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Milliseconds since the Unix epoch.
pub type Millis = i64;

/// A decision about one request. Message numbers are indexes into the whole original history.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Plan {
    /// New edits, in the order in which they apply.
    pub edits: Vec<Edit>,
    /// Text that the host must store before it sends the request. A session's plan lists keys alone.
    pub pages: Vec<Page>,
    /// Model calls for the host to make.
    pub jobs: Vec<Job>,
    /// Where cache markers go.
    pub breakpoints: Vec<Breakpoint>,
    /// The estimated input with the earlier edits alone.
    pub tokens_before: u32,
    /// The estimated input with the new edits too.
    pub tokens_after: u32,
    /// The most input that may be sent: the window less the reserve.
    pub limit: u32,
    /// The input that is expected to be read from the cache.
    pub tokens_cached: u32,
    /// What `tokens_after` is made of.
    pub sizes: Sizes,
    /// For every tier, why it acted or did not.
    pub reasons: Vec<Reason>,
}

/// A request's estimated tokens, by kind.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Sizes {
    /// Tool definitions, system prompts, project instructions and pins.
    pub fixed: u32,
    /// The user's messages.
    pub user: u32,
    /// The assistant's text, and blocks of other kinds.
    pub assistant: u32,
    /// Thinking and reasoning.
    pub thinking: u32,
    /// Tool calls.
    pub calls: u32,
    /// Tool results, and their stubs.
    pub results: u32,
    /// Ledgers, notes and summaries.
    pub generated: u32,
}

/// A source of edits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Tier {
    /// A provider's rule, which the request would otherwise break.
    Repair,
    /// Project instructions and pins.
    Assembly,
    /// A large new result is cut to its first page.
    Page,
    /// A long new result is condensed.
    Digest,
    /// Old results are deleted in the server's cache.
    CacheEdits,
    /// Old results are cleared.
    Microcompact,
    /// Old rounds leave for a ledger.
    Snip,
    /// A finished span leaves for a sentence or two.
    Collapse,
    /// The old part of the history leaves for the notes.
    Memory,
    /// All but the tail leaves for a summary.
    FullCompact,
    /// The provider's own context management.
    Provider,
}

impl Tier {
    /// Whether it takes old content out of the view.
    pub(crate) fn compacts(self) -> bool {
        !matches!(self, Self::Repair | Self::Assembly | Self::Page | Self::Digest)
    }
}

/// One change to the view of a history.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Edit {
    /// The tier that made it.
    pub tier: Tier,
    /// What it does.
    #[serde(flatten)]
    pub change: Change,
}

/// What an edit does. A `block` counts the blocks of the message as it first came, from 0.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Change {
    /// A result's content, a text or an attachment gives way to `text`.
    #[cfg_attr(feature = "schema", schemars(title = "ReplaceEdit"))]
    Replace {
        /// The message.
        message: usize,
        /// The block in it.
        block: usize,
        /// What stands there now.
        text: String,
    },
    /// The messages `start..end` leave the view, and `text` stands in their place.
    #[cfg_attr(feature = "schema", schemars(title = "FoldEdit"))]
    Fold {
        /// The first message.
        start: usize,
        /// One past the last message.
        end: usize,
        /// Messages of the range that stay, after the text.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        keep: Vec<usize>,
        /// The ledger, placeholder, notes or summary.
        text: String,
        /// Whether the text of earlier folds in the range stays too.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        extends: bool,
        /// A message written by the provider, which is sent instead of the text.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        opaque: Option<Value>,
    },
    /// The thinking in the messages `start..end` goes for good.
    #[cfg_attr(feature = "schema", schemars(title = "DropThinkingEdit"))]
    DropThinking {
        /// The first message.
        start: usize,
        /// One past the last message.
        end: usize,
    },
    /// A block that the provider would reject is left out.
    #[cfg_attr(feature = "schema", schemars(title = "RemoveEdit"))]
    Remove {
        /// The message.
        message: usize,
        /// The block in it.
        block: usize,
    },
    /// A call that was never answered gets `text` as its result.
    #[cfg_attr(feature = "schema", schemars(title = "AnswerEdit"))]
    Answer {
        /// The message with the call.
        message: usize,
        /// The call's block.
        block: usize,
        /// The result.
        text: String,
    },
    /// A call or result whose id clashes with another in its batch gets a new one.
    #[cfg_attr(feature = "schema", schemars(title = "RenameEdit"))]
    Rename {
        /// The message.
        message: usize,
        /// The block in it.
        block: usize,
        /// The new id.
        id: String,
    },
    /// A message's results move ahead of its other blocks.
    #[cfg_attr(feature = "schema", schemars(title = "ResultsFirstEdit"))]
    ResultsFirst {
        /// The message.
        message: usize,
    },
    /// The text ahead of the history (project instructions and pins) becomes `text`.
    #[cfg_attr(feature = "schema", schemars(title = "PrefaceEdit"))]
    Preface {
        /// The whole preface; empty for none.
        text: String,
    },
    /// A result is deleted in the server's cache, while the request still carries it.
    #[cfg_attr(feature = "schema", schemars(title = "EvictEdit"))]
    Evict {
        /// The message.
        message: usize,
        /// The result's block.
        block: usize,
        /// The message with which the deletion is sent, now and in later requests.
        sent_with: usize,
    },
}

impl Change {
    /// The one message that it changes, if that is all it does.
    pub(crate) fn message(&self) -> Option<usize> {
        match self {
            Self::Replace { message, .. }
            | Self::Remove { message, .. }
            | Self::Answer { message, .. }
            | Self::Rename { message, .. }
            | Self::ResultsFirst { message }
            | Self::Evict { message, .. } => Some(*message),
            Self::Fold { .. } | Self::DropThinking { .. } | Self::Preface { .. } => None,
        }
    }

    /// What it touched, as the recall tool names it.
    pub(crate) fn reference(&self) -> Option<String> {
        match self {
            Self::Replace { message, block, .. } | Self::Evict { message, block, .. } => {
                Some(format!("m{message}.{block}"))
            }
            Self::Fold { start, end, .. } | Self::DropThinking { start, end } => {
                Some(format!("m{start}-{}", end.saturating_sub(1)))
            }
            _ => self.message().map(|message| format!("m{message}")),
        }
    }

    /// How much of the history it depends on.
    pub(crate) fn reach(&self) -> usize {
        match self {
            Self::Fold { end, .. } => *end,
            Self::Evict { sent_with, .. } => sent_with + 1,
            Self::Preface { .. } => usize::MAX,
            _ => self.message().map_or(0, |message| message + 1),
        }
    }
}

/// Text for the store.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Page {
    /// Its file name, made from its content.
    pub key: String,
    /// The original text.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub text: String,
}

impl Page {
    pub(crate) fn new(text: String) -> Self {
        Self { key: format!("{:032x}.txt", xxhash_rust::xxh3::xxh3_128(text.as_bytes())), text }
    }
}

/// What a job is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum JobKind {
    /// Condense one result. The agent waits for it.
    Digest,
    /// Summarise a finished span, in the background.
    Collapse,
    /// Update the notes, in the background.
    Notes,
    /// Summarise all but the tail. The agent waits for it.
    Summary,
}

impl JobKind {
    /// Whether the agent's request waits for it.
    pub(crate) fn blocks(self) -> bool {
        matches!(self, Self::Digest | Self::Summary)
    }
}

/// A model call for the host to make.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Job {
    /// Names the job and the exact messages that it covers.
    pub id: String,
    /// What it is for.
    pub kind: JobKind,
    /// The first message that it covers.
    pub start: usize,
    /// One past the last message that it covers.
    pub end: usize,
    /// Whether the agent's request waits for it.
    pub blocking: bool,
    /// When its result is no longer wanted.
    pub deadline: Millis,
    /// How long the host should wait for the model, in milliseconds.
    pub timeout_ms: u32,
    /// A valid request in the session's format. A session's plan leaves it out.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub request: Value,
}

/// How a job ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct JobResult {
    /// The job's id. A result whose messages have changed since is ignored.
    pub id: String,
    /// What the model wrote; empty if it failed.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub text: String,
    /// Why it failed, if it did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    /// When it ended.
    #[serde(default)]
    pub at: Millis,
    /// A message that holds the provider's own summary.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub opaque: Option<Value>,
}

/// A cache marker.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Breakpoint {
    /// How many messages of the outgoing request it closes; 0 closes the tools and the system prompt.
    pub messages: usize,
    /// Whether it asks for the provider's longer lifetime.
    pub long: bool,
}

/// Why a tier acted or did not.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Reason {
    /// The tier.
    pub tier: Tier,
    /// Whether the plan holds edits of this tier.
    pub acted: bool,
    /// The reason.
    pub code: ReasonCode,
    /// The figures behind it. Costs are in uncached input tokens.
    pub figures: BTreeMap<String, i64>,
    /// The same in a sentence, whose wording may change.
    pub explanation: String,
}

/// The reasons for which a tier acts or does not.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ReasonCode {
    /// A new result is over the size cap.
    TooLarge,
    /// The cache is cold, so the edit rewrites nothing.
    CacheCold,
    /// The reads paid for the removable tokens have reached the price of the edit.
    PaysBack,
    /// The request would not fit the window.
    OverWindow,
    /// The request would be over the provider's cap on bytes, images or messages.
    OverBodyLimit,
    /// A fixed threshold was reached.
    Threshold,
    /// The caller asked for it.
    Requested,
    /// The edit was made, but what is left is so large that it will be needed again at once.
    WillRetrigger,
    /// The tier is switched off.
    Disabled,
    /// There is nothing that this tier could act on.
    NothingToDo,
    /// The request is too small to be worth an edit, or a fixed threshold is not reached.
    BelowThreshold,
    /// The edit would cost more than it has saved so far.
    NotWorthIt,
    /// Another tier was enough, or was the better buy.
    OtherTierChosen,
    /// What it would remove could not be read back.
    NoWayBack,
    /// The host has no `complete`.
    NoModel,
    /// It needs a job's result, which has been asked for.
    JobPending,
    /// Its job's result is missing, stale or does not free enough.
    NotReady,
    /// Its job failed.
    JobFailed,
    /// Too many summaries in a row have failed.
    BreakerOpen,
    /// This request was sent before, or a compaction was undone, so only the window can force an edit.
    Held,
}
