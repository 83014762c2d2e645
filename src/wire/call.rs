//! The pure functions, by name.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::frame::{Step, read, split};
use super::relay::RelayCall;
use crate::base::error::{ErrorCode, Result};
use crate::base::json;
use crate::formats::stream::{Stream, StreamFinding};
use crate::{Addition, CacheState, Format, History, Millis, Plan, ReplayOptions, apply_plan, plan_compaction};

/// What a driver needs to know of a format.
#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Layout {
    /// The request's field that holds the history.
    pub history: &'static str,
    /// The fields that the format is known to have, which must be JSON. The core is given every other one that is.
    pub head: &'static [&'static str],
    /// The recall tool's definition.
    pub tools: Vec<Value>,
}

/// What one event of a provider's stream calls for.
#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub(super) struct StreamStep {
    /// What to pass along with the next event.
    #[cfg_attr(feature = "schema", schemars(with = "Value"))]
    state: Stream,
    /// If it is not null, what to observe before the event is handed on.
    response: Value,
    /// The text of an error in the stream, to report as a refusal.
    failure: Option<String>,
    /// The event is a Chat chunk that holds nothing but usage.
    usage_only: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Call {
    Layout {
        format: Format,
    },
    Stream {
        state: Option<Stream>,
        event: Value,
    },
    MayBeRefused {
        addition: Addition,
        status: Option<u16>,
        message: String,
    },
    // In JavaScript, a second wasm module answers the next four through `call_without_session`.
    #[cfg(not(target_family = "wasm"))]
    Relay(Box<RelayCall>),
    #[cfg(not(target_family = "wasm"))]
    PlanCompaction(Planning),
    #[cfg(not(target_family = "wasm"))]
    ApplyPlan(Applying),
    // The payload is the transcript.
    #[cfg(not(target_family = "wasm"))]
    Replay(Box<ReplayOptions>),
    // The payload is the log. Only the command line asks this, so the wasm module does without.
    #[cfg(not(target_family = "wasm"))]
    Inspect(crate::replay::inspect::Inquiry),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Planning {
    history: Value,
    cache_state: Option<CacheState>,
    now: Millis,
}

impl Planning {
    fn answer(self) -> Result<String> {
        Ok(json::write(&plan_compaction(&read_history(self.history)?, self.cache_state.as_ref(), self.now)?))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Applying {
    history: Value,
    plan: Box<Plan>,
}

impl Applying {
    fn answer(self) -> Result<String> {
        Ok(json::write(&apply_plan(&read_history(self.history)?, &self.plan)?))
    }
}

/// Calls the function that a frame names. The answer is a `Step` with a `value` reply, or an error.
pub fn call(frame: &str) -> String {
    #[cfg_attr(target_family = "wasm", expect(unused_variables, reason = "only native calls have a payload"))]
    let (line, payload) = split(frame);
    let value = read(line, ErrorCode::InvalidOption).and_then(|call| match call {
        Call::Layout { format } => {
            let shape = format.shape();
            Ok(json::write(&Layout { history: shape.history, head: shape.head, tools: format.tools() }))
        }
        Call::Stream { state, event } => {
            let mut state = state.unwrap_or_default();
            let StreamFinding { response, failure, usage_only } = state.take(&event);
            Ok(json::write(&StreamStep { state, response: response.unwrap_or_default(), failure, usage_only }))
        }
        Call::MayBeRefused { addition, status, message } => Ok(json::write(&addition.may_be_refused(status, &message))),
        #[cfg(not(target_family = "wasm"))]
        Call::Relay(call) => call.answer(payload),
        #[cfg(not(target_family = "wasm"))]
        Call::PlanCompaction(planning) => planning.answer(),
        #[cfg(not(target_family = "wasm"))]
        Call::ApplyPlan(applying) => applying.answer(),
        #[cfg(not(target_family = "wasm"))]
        Call::Replay(options) => Ok(json::write(&crate::replay(payload, &options)?)),
        #[cfg(not(target_family = "wasm"))]
        Call::Inspect(inquiry) => Ok(json::write(&inquiry.answer(payload)?)),
    });
    answer(value)
}

/// Does what [`call`] does, but knows only `relay`, `plan_compaction`, `apply_plan` and `replay`. So a module that exports it
/// links no sessions.
pub fn call_without_session(frame: &str) -> String {
    #[derive(Deserialize)]
    #[serde(rename_all = "snake_case")]
    enum Call {
        Relay(Box<RelayCall>),
        PlanCompaction(Planning),
        ApplyPlan(Applying),
        Replay(Box<ReplayOptions>),
    }
    let (line, payload) = split(frame);
    answer(read(line, ErrorCode::InvalidOption).and_then(|call| match call {
        Call::Relay(call) => call.answer(payload),
        Call::PlanCompaction(planning) => planning.answer(),
        Call::ApplyPlan(applying) => applying.answer(),
        Call::Replay(options) => Ok(json::write(&crate::replay(payload, &options)?)),
    }))
}

fn answer(value: Result<String>) -> String {
    match value {
        Ok(value) => format!(r#"{{"reply":{{"kind":"value","value":{value}}}}}"#),
        Err(error) => json::write(&Step { error: Some(error), ..Step::default() }),
    }
}

/// A bare request will do.
fn read_history(value: Value) -> Result<History> {
    if value.get("request").is_some() { json::typed(&value, ErrorCode::InvalidOption) } else { Ok(value.into()) }
}
