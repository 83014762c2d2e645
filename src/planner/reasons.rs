//! The plan's account of itself.

use super::Draft;
use crate::plan::{Reason, ReasonCode, Tier};
use crate::sorted;
use crate::tiers::provider;

pub(super) fn for_every_tier(draft: &Draft<'_>) -> Vec<Reason> {
    let (tiers, host) = (&draft.cx.settings.tiers, draft.cx.host);
    // Whether it is on, and whether it needs a model.
    let all = [
        (Tier::Page, tiers.page.is_on(), false),
        (Tier::Digest, tiers.digest.tuning().is_some_and(|digest| !digest.tools.is_empty()), true),
        (Tier::CacheEdits, tiers.cache_edits.is_on() && host.cache_edits, false),
        (Tier::Microcompact, tiers.microcompact.is_on(), false),
        (Tier::Snip, tiers.snip.is_on(), false),
        (Tier::Collapse, tiers.collapse.is_on() && draft.cx.background, true),
        (Tier::Memory, tiers.memory.is_on() && draft.cx.background, true),
        (Tier::FullCompact, tiers.full_compact.is_on(), true),
        (Tier::Provider, provider::is_on(&tiers.provider), false),
    ];
    let compacted = draft.edits.iter().any(|edit| edit.tier.compacts());
    let reason = |(tier, on, needs_model): (Tier, bool, bool)| {
        let (acted, noted) = (draft.acted(tier), draft.reasons[tier as usize].as_ref());
        let code = match noted {
            Some((code, _)) if acted => *code,
            _ if !on => ReasonCode::Disabled,
            _ if needs_model && !host.complete => ReasonCode::NoModel,
            Some((code, _)) => *code,
            None if !tier.compacts() => ReasonCode::NothingToDo,
            None if compacted => ReasonCode::OtherTierChosen,
            None => ReasonCode::BelowThreshold,
        };
        let size = [("tokens", draft.tokens().into()), ("limit", draft.cx.budget.limit.into())];
        let figures = noted.filter(|(noted, _)| *noted == code).map_or(&size[..], |(_, figures)| figures);
        self::reason(tier, acted, code, figures)
    };
    all.into_iter().map(reason).collect()
}

pub(crate) fn reason(tier: Tier, acted: bool, code: ReasonCode, figures: &[(&str, u64)]) -> Reason {
    let figures = sorted::map(figures.iter().map(|(name, figure)| ((*name).to_owned(), *figure as i64)));
    Reason { tier, acted, code, figures, explanation: explanation(code).to_owned() }
}

pub(crate) fn explanation(code: ReasonCode) -> &'static str {
    match code {
        ReasonCode::TooLarge => "A new result was over the size cap.",
        ReasonCode::CacheCold => "The cache was cold, so the edit rewrote nothing.",
        ReasonCode::PaysBack => "Carrying these tokens had come to cost as much as the edit.",
        ReasonCode::OverWindow => "The request would not have fitted the window.",
        ReasonCode::OverBodyLimit => {
            "The request would have been over the provider's cap on bytes, images or messages."
        }
        ReasonCode::Threshold => "A fixed threshold was reached.",
        ReasonCode::Requested => "The caller asked for it.",
        ReasonCode::WillRetrigger => "What is left is so large that another pass will be needed at once.",
        ReasonCode::Disabled => "The tier is off.",
        ReasonCode::NothingToDo => "There was nothing for it to act on.",
        ReasonCode::BelowThreshold => "The request is not large enough to call for it.",
        ReasonCode::NotWorthIt => "The edit would cost more than carrying these tokens has so far.",
        ReasonCode::OtherTierChosen => "Another tier was enough, or was the better buy.",
        ReasonCode::NoWayBack => {
            "The agent could not read back what it would remove. Add the session's tools to requests."
        }
        ReasonCode::NoModel => "It needs a model, and the session has no complete callback.",
        ReasonCode::JobPending => "It waits for a job's result.",
        ReasonCode::NotReady => "Its job's result is missing, stale, too risky or frees too little.",
        ReasonCode::JobFailed => "Its job failed.",
        ReasonCode::BreakerOpen => "Too many of its jobs in a row have failed, so it rests for a while.",
        ReasonCode::Held => {
            "The request was sent before, or a compaction was undone, so only the window forces an edit."
        }
    }
}
