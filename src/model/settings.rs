//! What a user can set. Every field is optional.

use std::collections::BTreeMap;

use serde::de::{self, DeserializeOwned, Deserializer, value::MapAccessDeserializer};
use serde::{Deserialize, Serialize};

use crate::base::error::{Error, ErrorCode, Result};
use crate::base::json;
use crate::model::format::Format;
use crate::model::known_models;
use crate::model::profile::ProfileOverrides;

/// The price that `frugal` puts on forgetting, where that of `balanced` is 1.
const FRUGAL_PRICE: f64 = 0.4;

/// Settings that decide what is compacted and when.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// The wire format of requests.
    pub format: Option<Format>,
    /// The context window in tokens. Default: that of the request's model.
    pub window: Option<u32>,
    /// Tokens of the window kept free for the reply. Default: the request's output limit.
    pub reserve: Option<u32>,
    /// How cost is weighed against forgetting.
    pub preset: Preset,
    /// Overrides the preset's price on forgetting: 1 is `balanced`, and more keeps more in view.
    pub forgetting_price: Option<f64>,
    /// Corrections to what is known about the model.
    pub profile: ProfileOverrides,
    /// What may happen to each tool's results, by tool name. `*` stands for every other tool.
    pub tools: BTreeMap<String, ToolPolicy>,
    /// Switches and tuning for each tier.
    pub tiers: Tiers,
    /// Who places cache markers.
    pub breakpoints: Breakpoints,
    /// Project instructions, such as an AGENTS.md. They stand after the system prompt and ahead of the pins.
    pub instructions: Option<String>,
    /// Replacements for the prompts of model jobs.
    pub prompts: Prompts,
}

impl Settings {
    /// The price on forgetting that the settings give, or else their preset.
    pub(crate) fn price_on_forgetting(&self) -> f64 {
        match self.preset {
            Preset::Balanced => self.forgetting_price.unwrap_or(1.0),
            Preset::Frugal => self.forgetting_price.unwrap_or(FRUGAL_PRICE),
            Preset::Classic => 0.0,
        }
    }
}

/// A named way of weighing cost against forgetting.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Preset {
    /// The cheapest plan that keeps what the agent is working with.
    #[default]
    Balanced,
    /// Accepts more refetching for a lower bill.
    Frugal,
    /// Fixed order and fixed thresholds, with no pricing.
    Classic,
}

/// What may happen to a tool's results.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ToolPolicy {
    /// The agent can get the same result again, so it may be cleared even with no way back.
    Rerunnable,
    /// Cleared only when there is a way back, and the start of the result stays in the ledger.
    #[default]
    RecallOnly,
    /// Stays in view for as long as the window allows.
    Keep,
}

/// Who places cache markers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Breakpoints {
    /// Ebbline places them all, honouring the lifetime of any that the caller set.
    #[default]
    Auto,
    /// The caller's markers go out as they came, and none is added.
    Caller,
}

/// Replacements for the instruction that each kind of job gives its model.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Prompts {
    /// For a full compact.
    pub summary: Option<String>,
    /// For session memory.
    pub notes: Option<String>,
    /// For context collapse.
    pub collapse: Option<String>,
    /// For a digest.
    pub digest: Option<String>,
}

/// A tier's setting: `false`, `true`, or its tuning.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "{T}Switch"))]
#[serde(untagged)]
pub enum Switch<T> {
    /// On with its defaults, or off.
    Enabled(bool),
    /// On, and tuned.
    Tuned(T),
}

impl<T> Default for Switch<T> {
    fn default() -> Self {
        Self::Enabled(true)
    }
}

impl<T: Clone + Default> Switch<T> {
    pub(crate) fn is_on(&self) -> bool {
        !matches!(self, Self::Enabled(false))
    }

    /// The tuning, if the user gave any.
    pub(crate) fn tuning(&self) -> Option<&T> {
        match self {
            Self::Enabled(_) => None,
            Self::Tuned(tuning) => Some(tuning),
        }
    }

    /// The tuning, unless the tier is off.
    pub(crate) fn get(&self) -> Option<T> {
        match self {
            Self::Enabled(enabled) => enabled.then(T::default),
            Self::Tuned(tuning) => Some(tuning.clone()),
        }
    }
}

// An untagged derive would hide which field of the tuning is wrong.
impl<'de, T: DeserializeOwned> Deserialize<'de> for Switch<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor<T>(std::marker::PhantomData<T>);
        impl<'de, T: DeserializeOwned> de::Visitor<'de> for Visitor<T> {
            type Value = Switch<T>;
            fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.write_str("true, false or the tier's settings")
            }
            fn visit_bool<E>(self, enabled: bool) -> Result<Self::Value, E> {
                Ok(Switch::Enabled(enabled))
            }
            fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
                T::deserialize(MapAccessDeserializer::new(map)).map(Switch::Tuned)
            }
        }
        deserializer.deserialize_any(Visitor(std::marker::PhantomData))
    }
}

/// Switches and tuning for each tier. A budget that is left out scales with the window.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Tiers {
    /// Cuts a large new result to its first page.
    pub page: Switch<PageSettings>,
    /// Condenses long results of named tools. It acts only once `tools` names some.
    pub digest: Switch<DigestSettings>,
    /// Deletes old results in the server's cache. It acts only when the host supplies an encoder.
    pub cache_edits: Switch<ClearSettings>,
    /// Clears old results.
    pub microcompact: Switch<ClearSettings>,
    /// Replaces old rounds with a ledger.
    pub snip: Switch<SnipSettings>,
    /// Replaces a finished span with a sentence or two.
    pub collapse: Switch<CollapseSettings>,
    /// Replaces the old part of the history with notes kept in the background.
    pub memory: Switch<MemorySettings>,
    /// Replaces all but the tail with a summary, while the agent waits.
    pub full_compact: Switch<FullCompactSettings>,
    /// Adds passages that are out of view behind a new message of the user's that concerns them.
    pub bring_back: Switch<BringBackSettings>,
    /// The provider's own context management. All of it is off by default.
    pub provider: ProviderSettings,
}

/// Tuning for the page tier.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct PageSettings {
    /// A new result with more tokens than this is paged.
    pub above_tokens: Option<u32>,
    /// The size of a page.
    pub page_tokens: Option<u32>,
}

/// Tuning for the digest tier.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct DigestSettings {
    /// The tools whose results are condensed.
    pub tools: Vec<String>,
    /// The model that condenses them. Default: the request's.
    pub model: Option<String>,
    /// A result with more tokens than this is condensed.
    pub above_tokens: Option<u32>,
    /// The size cap of a digest.
    pub max_tokens: Option<u32>,
}

/// Tuning for a tier that clears results.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ClearSettings {
    /// This many of the latest results always stay.
    pub keep_results: Option<u32>,
}

/// Tuning for the snip tier.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct SnipSettings {
    /// This many of the latest rounds stay as they are, for as long as the window allows. Default: 3.
    pub keep_rounds: Option<u32>,
    /// The size cap of the ledger, the user's words aside.
    pub ledger_tokens: Option<u32>,
}

/// Tuning for the tier that brings passages back.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct BringBackSettings {
    /// The size cap of what is added to one message.
    pub max_tokens: Option<u32>,
}

/// Tuning for context collapse.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct CollapseSettings {
    /// The model that summarises a span. Default: the request's.
    pub model: Option<String>,
    /// A finished span with more tokens than this may be staged.
    pub above_tokens: Option<u32>,
    /// A staged span whose risk, from 0 to 1, is above this is not committed. Default: 0.5.
    pub max_risk: Option<f64>,
}

/// Tuning for session memory.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct MemorySettings {
    /// The model that keeps the notes. Default: the request's.
    pub model: Option<String>,
    /// The size cap of the notes.
    pub max_tokens: Option<u32>,
    /// Keep notes from this request size on, whatever they cost. Default: only when they are expected to be used.
    pub start_tokens: Option<u32>,
    /// With `start_tokens`, the new tokens after which the notes are updated. Default: 5,000.
    pub update_tokens: Option<u32>,
}

/// Tuning for full compact.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct FullCompactSettings {
    /// The model that writes the summary. Default: the request's.
    pub model: Option<String>,
    /// That model's window, where it is not known or is smaller than the session's.
    pub window: Option<u32>,
    /// The size cap of the summary.
    pub max_tokens: Option<u32>,
    /// How many recent files return after the summary. Default: 5.
    pub restore_files: Option<u32>,
    /// Failures in a row that open the circuit breaker. Default: 3.
    pub max_failures: Option<u32>,
}

/// Context management that the provider does on its side.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ProviderSettings {
    /// Anthropic clears old tool uses.
    pub clear_tool_uses: bool,
    /// Anthropic keeps the thinking of this many turns. Default: all.
    pub keep_thinking_turns: Option<u32>,
    /// The provider writes the summary: on demand for Anthropic, at the trigger for OpenAI Responses.
    pub compact: bool,
    /// The input size at which the provider acts. Default: 90% of the window.
    pub trigger_tokens: Option<u32>,
    /// The least that Anthropic clears at once. Default: 70% of the window.
    pub clear_at_least: Option<u32>,
}

impl ProviderSettings {
    pub(crate) fn is_on(&self) -> bool {
        self.clear_tool_uses || self.keep_thinking_turns.is_some() || self.compact
    }
}

impl Settings {
    /// Checks what the types alone do not.
    pub(crate) fn validate(&self) -> Result<()> {
        let invalid = |place: &str, message: String, remedy: &str| {
            Err(Error::new(ErrorCode::InvalidOption, place, message, remedy))
        };
        if self.window == Some(0) {
            return invalid("window", "the window is 0".into(), "Give it in tokens, or leave it out");
        }
        if let (Some(window), Some(reserve)) = (self.window, self.reserve)
            && reserve >= window
        {
            let message = format!("a reserve of {reserve} leaves nothing of a window of {window}");
            return invalid("reserve", message, "Lower the reserve or raise the window");
        }
        if let Some(model) = self.profile.like.as_deref().filter(|model| !known_models::lookup(model).known) {
            let message = format!("no model is known as {}", json::write(&model));
            return invalid("profile.like", message, "Name a model such as \"claude-sonnet-4-5\", or leave it out");
        }
        let numbers = [
            ("forgetting_price", self.forgetting_price),
            ("tiers.collapse.max_risk", self.tiers.collapse.get().and_then(|tier| tier.max_risk)),
            ("profile.read_price", self.profile.read_price),
            ("profile.write_price", self.profile.write_price),
            ("profile.output_price", self.profile.output_price),
            ("profile.dollars_per_million", self.profile.dollars_per_million),
            ("profile.price_step_factor", self.profile.price_step_factor),
        ];
        for (place, number) in numbers {
            if let Some(number) = number.filter(|number| !(0.0..=1e6).contains(number)) {
                let shown = if number.is_finite() { json::write(&number) } else { "NaN or infinity".into() };
                return invalid(place, format!("{shown} is out of range"), "Give a number from 0 to 1,000,000");
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_out_of_range_is_shown_even_if_json_cannot_hold_it() {
        for (price, shown) in [(-0.5, "-0.5"), (f64::NAN, "NaN"), (f64::INFINITY, "infinity")] {
            let error = Settings { forgetting_price: Some(price), ..Settings::default() }.validate().unwrap_err();
            assert!(error.to_string().contains(shown), "{error}");
        }
    }
}
