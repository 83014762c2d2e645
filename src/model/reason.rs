//! A plan's account of why each tier acted or did not.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::edit::Tier;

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
    /// The cache is cold, or holds so little that the edit pays at once.
    CacheCold,
    /// The reads paid for the removable tokens have reached the price of the edit.
    PaysBack,
    /// The request would not fit the window.
    OverWindow,
    /// The request would be over the provider's cap on bytes, images or messages.
    OverBodyLimit,
    /// The request would have cost more for every token, as long prompts do on some models.
    OverPriceStep,
    /// A fixed threshold was reached.
    Threshold,
    /// The user's new message concerns passages that are out of view.
    Relevant,
    /// Notes have been finished on words that an earlier fold had no room for.
    LateNotes,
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

impl Reason {
    pub(crate) fn new(tier: Tier, acted: bool, code: ReasonCode, figures: &[(&str, u64)]) -> Self {
        // `collect` would sort the entries first, which adds a sort to the wasm module.
        let mut by_name = BTreeMap::new();
        by_name.extend(figures.iter().map(|(name, figure)| ((*name).to_owned(), *figure as i64)));
        Self { tier, acted, code, figures: by_name, explanation: code.explanation().to_owned() }
    }
}

impl ReasonCode {
    pub(crate) fn explanation(self) -> &'static str {
        match self {
            Self::TooLarge => "A new result was over the size cap.",
            Self::CacheCold => "The cache was cold, so the edit paid at once.",
            Self::PaysBack => "Carrying these tokens had come to cost as much as the edit.",
            Self::OverWindow => "The request would not have fitted the window.",
            Self::OverBodyLimit => "The request would have been over the provider's cap on bytes, images or messages.",
            Self::OverPriceStep => "The request would have been billed at the price for long prompts.",
            Self::Threshold => "A fixed threshold was reached.",
            Self::Relevant => "The user's new message concerned passages that were out of view.",
            Self::LateNotes => "Notes were ready on words that an earlier fold had no room for.",
            Self::Requested => "The caller asked for it.",
            Self::WillRetrigger => "What is left is so large that another pass will be needed at once.",
            Self::Disabled => "The tier is off.",
            Self::NothingToDo => "There was nothing for it to act on.",
            Self::BelowThreshold => "Its threshold is not reached, or it would free too little.",
            Self::NotWorthIt => "No edit pays yet: one would cost more than carrying these tokens has so far.",
            Self::OtherTierChosen => "Another tier was enough, or was the better buy.",
            Self::NoWayBack => {
                "The agent could not read back what it would remove. Add the session's tools to requests."
            }
            Self::NoModel => "It needs a model, and the session has no complete callback.",
            Self::JobPending => "It waits for a job's result.",
            Self::NotReady => "Its job's result is missing, stale, too risky or frees too little.",
            Self::JobFailed => "Its job failed.",
            Self::BreakerOpen => "Too many of its jobs in a row have failed, so it rests for a while.",
            Self::Held => "The request was sent before, or a compaction was undone, so only the window forces an edit.",
        }
    }
}
