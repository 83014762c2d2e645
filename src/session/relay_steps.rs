//! What a session and a relay hand to one another, through their host.
//!
//! The two are apart so that a JavaScript program which answers no recall this way need not download the relay.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::conversation::observe::CallersShare;
use super::hidden::Grounds;
use super::hidden_cache::Exchange;
use crate::model::format::Format;
use crate::model::usage::Usage;

/// How a relayed reply begins.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Opening {
    pub(super) format: Format,
    pub(super) hides_calls: bool,
    pub(super) hides_usage: bool,
    /// The recall tool is the request's only function, so a model that takes none would refuse it for that alone.
    pub(super) has_only_function: bool,
    /// The reply is not free text, but follows a schema or a grammar.
    pub(super) has_set_form: bool,
    /// The size of what the request has and the caller's own has not.
    pub(super) added_tokens: u32,
    pub(super) grounds: Grounds,
}

/// What a response asks of the session.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Questions {
    /// The response, to be observed.
    pub(super) response: Value,
    pub(super) share: CallersShare,
    /// The text of an error in it, and how many responses of this reply have failed before.
    pub(super) failure: Option<String>,
    pub(super) refusals: u32,
    /// The recall calls to answer.
    pub(super) calls: Vec<Value>,
}

impl Questions {
    /// Whether the provider has said how many tokens the response took.
    pub fn has_usage(&self) -> bool {
        Usage::read(&self.response).is_ok()
    }

    /// Whether the reply depends on the answers. If not, the session may be asked after the client has been answered.
    pub fn are_pressing(&self) -> bool {
        self.failure.is_some() || !self.calls.is_empty()
    }
}

/// The session's answers. The default is what it gives to questions that are not pressing.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Answers {
    /// The failure has taught the session something, so another request may succeed.
    pub(super) may_fit: bool,
    /// The result of each call, or null if it could not be answered.
    pub(super) results: Vec<Value>,
}

/// An exchange that the client did not see, for the session to store.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Disguise {
    pub(super) format: Format,
    pub(super) grounds: Grounds,
    /// The reply as the client will have it in its history.
    pub(super) shown: Vec<Value>,
    pub(super) exchange: Exchange,
}
