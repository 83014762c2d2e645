//! What a session asks of its host, and what the host answers.
//!
//! Fields marked *payload* are left out of the JSON form, because [`crate::wire`] carries them as plain lines.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::error::ErrorCode;
use crate::model::job::Job;
use crate::model::settings::ToolPolicy;

/// Something that a session needs its host to do. Any of them may end in [`Outcome::Failed`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Effect {
    /// Read a log's records after the first `after`; none if there is no such log. Outcome: `lines`.
    Read {
        /// The session.
        id: String,
        /// How many records to skip.
        after: u64,
    },
    /// Add records to a log, all or none, if it holds exactly `expected_seq`; else fail with `conflict`. Outcome: `done`.
    Append {
        /// The session.
        id: String,
        /// How many records the log must hold.
        expected_seq: u64,
        /// How many records there are to add.
        count: usize,
        /// *Payload*: the records, one a line.
        #[serde(skip)]
        records: String,
    },
    /// Store a page, in place of any with that key. Fail with `conflict` if the session has no log. Outcome: `done`.
    Put {
        /// The session.
        id: String,
        /// A plain file name.
        key: String,
        /// *Payload*: the text.
        #[serde(skip)]
        text: String,
    },
    /// Fetch a page. Outcome: `text`, or `missing`.
    Get {
        /// The session.
        id: String,
        /// The page.
        key: String,
    },
    /// Remove a session's log and pages, if there are any. Outcome: `done`.
    Delete {
        /// The session.
        id: String,
    },
    /// Name every session in the store. Outcome: `texts`.
    List {},
    /// Name the folder in which a log's pages are files. Outcome: `text`, or `missing`.
    PageDir {
        /// The log.
        id: String,
    },
    /// Let go of whatever is held for a conversation that has left memory. Outcome: `done`.
    Release {
        /// The conversation's log.
        id: String,
    },
    /// Sleep for a random time, so that racing workers fall out of step. Outcome: `done`.
    Wait {
        /// The longest time, in milliseconds.
        ms: u32,
    },
    /// Hand over every message of the request that is being prepared, one a line. Outcome: `lines`.
    Messages {},
    /// Call the model with the job's request, and give up after its timeout. Outcome: `response`.
    Complete {
        /// The job.
        job: Job,
        /// The log of the conversation that needs it.
        conversation: String,
    },
    /// Read a file afresh. Outcome: `text`, or `missing`.
    Restore {
        /// The path, as the agent's call named it.
        path: String,
    },
    /// Clean each text. Outcome: `texts`, as many and in order.
    Redact {
        /// The texts.
        texts: Vec<String>,
    },
    /// Say what may happen to these tools' results. Outcome: `policies`.
    ToolPolicy {
        /// The tools' names.
        tools: Vec<String>,
    },
}

/// How an effect ended.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Outcome {
    /// It was done.
    Done {},
    /// There is no such page or file.
    Missing {},
    /// Records or messages.
    Lines {
        /// *Payload*: one a line.
        #[serde(skip)]
        lines: String,
    },
    /// A page or a file.
    Text {
        /// *Payload*: the text.
        #[serde(skip)]
        text: String,
    },
    /// The model's response, or plain text.
    Response(Value),
    /// The cleaned texts, or the ids in a store.
    Texts(Vec<String>),
    /// A policy for each tool, in order; `None` leaves it to the settings.
    Policies(Vec<Option<ToolPolicy>>),
    /// It raised an error, or timed out.
    Failed {
        /// The error's code, if it was one of Ebbline's own.
        code: Option<ErrorCode>,
        /// The name of the error's type, or `timeout`. This is all that events and the log keep.
        name: String,
        /// The error's text.
        message: String,
    },
}
