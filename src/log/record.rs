//! The records of a log, other than its messages.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Asked, ConversationKey, Digest, Hidden, Revision, Side, Vacancy};
use crate::base::time::Millis;
use crate::base::{json, typed};
use crate::cache::Marks;
use crate::model::edit::{Change, Edit};
use crate::model::format::Format;
use crate::model::job::JobResult;
use crate::model::totals::Charge;
use crate::model::usage::Usage;

/// A session that this one was made from, or that was made from it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct RelatedSession {
    pub id: String,
    /// The later of the two is a subagent, and not a fork.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub child: bool,
}

/// A worker's claim on a job.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Lease {
    pub id: String,
    pub at: Millis,
    pub deadline: Millis,
    /// The cap on its answer, and the size of what it condenses, in raw tokens.
    pub size: u32,
    pub material: u32,
    /// How many messages of the history the job is shown. Older leases do not say.
    pub reads: Option<usize>,
}

/// What a provider's refusal showed about the model in the head.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Lesson {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window: Option<u32>,
    /// The largest body that the server takes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<u64>,
    /// The provider named the limit. Otherwise it is a guess, which lapses.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub stated: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub binds_thinking: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub refuses_markers: bool,
    /// The server refused nothing, but its counts show that it cut the prompt to the window.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cuts_silently: bool,
}

/// Any record but a message.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Record {
    /// Opens a log.
    Session {
        format: Format,
    },
    /// The request's other fields that changed; null for one that went.
    Head {
        fields: Map<String, Value>,
    },
    /// The edits of one plan, which stand or fall together, and why each tier acted. `freed` is in raw tokens.
    Edits {
        edits: Vec<Edit>,
        /// A reason's code by the name of its tier. Only a person who inspects the log reads these.
        reasons: Map<String, Value>,
        freed: u64,
        /// If a fold holds a model's text, how many messages of the history that model was shown.
        #[serde(skip_serializing_if = "Option::is_none")]
        ground: Option<usize>,
    },
    /// A request of `tokens` raw tokens was returned.
    Request {
        at: Millis,
        tokens: u32,
        /// A hash of the history that the caller passed. Older requests have none.
        #[serde(skip_serializing_if = "Option::is_none")]
        history: Option<Digest>,
        /// The expected cost of the caller's own input, unless that is the same as this request's.
        #[serde(rename = "caller", skip_serializing_if = "Option::is_none")]
        callers_cost: Option<u64>,
        #[serde(flatten, skip_deserializing)]
        marks: Marks,
    },
    /// What the provider reported for `request`, the `seq` of an earlier record. Default: the last request.
    Usage {
        #[serde(skip_serializing_if = "Option::is_none")]
        request: Option<u64>,
        #[serde(flatten, skip_deserializing)]
        usage: Usage,
        #[serde(skip_serializing_if = "Option::is_none")]
        verdict: Option<Verdict>,
        #[serde(skip_serializing_if = "Option::is_none")]
        charge: Option<Charge>,
    },
    /// The history goes on from its first `messages` messages. The first `edits` edit records stand, and so do the
    /// first `cached` messages of the last request.
    Branch {
        messages: usize,
        edits: usize,
        cached: usize,
    },
    Revise(Revision),
    /// The message of the record `of`, a `seq`, comes again.
    Repeat {
        of: u64,
        #[serde(skip_serializing_if = "Option::is_none")]
        fills: Option<Vacancy>,
    },
    /// The compaction in the edit record `edits`, a `seq`, is taken back.
    Undo {
        edits: u64,
    },
    Pin {
        text: String,
    },
    Unpin {
        text: String,
    },
    Job(Lease),
    JobResult(JobResult),
    Refusal(Lesson),
    /// What a job's model call cost.
    JobCharge(Charge),
    /// This log was made from another.
    Origin(RelatedSession),
    /// Another log was made from this one, and is deleted with it.
    Offspring(RelatedSession),
    /// A side conversation begins, or is known by other marks from now on.
    Side(Side),
    /// Another conversation becomes the session's main one.
    Main {
        conversation: ConversationKey,
    },
    Asked(Asked),
    Hidden(Hidden),
    /// The next request looks like another conversation's, although it was given to this one.
    Switch {},
}

/// What was unusual about a report of usage.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Verdict {
    /// It cannot be the size of one request.
    Implausible,
    /// Far less was read from the cache than was expected.
    Miss,
    /// A miss in which the server said that it wrote nothing either, so the markers had no effect.
    Uncached,
    /// The cache was read although it was believed to have expired.
    Outlived,
}

impl Verdict {
    pub(crate) fn is_miss(self) -> bool {
        matches!(self, Self::Miss | Self::Uncached)
    }
}

// Serde holds a record as `{"usage":{…}}`, and a line holds the same fields after `"kind":"usage"`. The readers that
// serde derives for `tag` and `flatten` would do that for us, but they are large in the wasm module.
impl Record {
    /// Reads the record in a line, whatever its version and number.
    pub(crate) fn read(line: &str) -> serde_json::Result<Self> {
        let fields: Value = line.parse()?;
        let mut record = typed::read_variant(json::string(&fields["kind"]), &fields)?;
        match &mut record {
            Self::Request { marks, .. } => *marks = typed::read(&fields)?,
            Self::Usage { usage, .. } => *usage = typed::read(&fields)?,
            _ => {}
        }
        Ok(record)
    }

    /// Appends the record's kind and fields, and the brace that closes its line.
    pub(super) fn write(&self, line: &mut String) {
        let text = json::write(self);
        let (kind, fields) = text[1..text.len() - 1].split_once(":{").unwrap_or_default();
        line.extend(["\"kind\":", kind, if fields == "}" { "" } else { "," }, fields]);
    }

    /// The version of the log that brought this kind of record.
    pub(super) fn version(&self) -> u64 {
        match self {
            Self::Revise(_) | Self::Repeat { .. } | Self::Switch {} => 2,
            Self::Side(_) | Self::Main { .. } | Self::Asked(_) | Self::Hidden(_) | Self::JobCharge(_) => 2,
            Self::Usage { verdict: Some(Verdict::Uncached), .. } => 2,
            Self::Edits { edits, .. } if edits.iter().any(|edit| is_of_version_2(&edit.change)) => 2,
            _ => 1,
        }
    }
}

fn is_of_version_2(change: &Change) -> bool {
    matches!(change, Change::Shorten { .. } | Change::Restate { .. } | Change::Append { .. } | Change::Bridge {})
        || matches!(change, Change::Answer { at_once: true, .. })
}
