//! Microcompact: old results give way to stubs, and their calls stay.

use super::changes::Changes;
use super::tier::{Offer, Proposal, Stage, Terms, Tier, TierInfo};
use crate::facts::{Context, Facts};
use crate::model::edit::{Change, Tier as TierId};
use crate::model::reason::ReasonCode;
use crate::model::settings::ToolPolicy;
use crate::retention::Retention;
use crate::view::pairing::Pair;
use crate::view::preview;

/// About what a stub takes.
const STUB_TOKENS: u64 = 75;
const PREVIEW_CHARS: usize = 64;

pub(super) struct Microcompact;

impl Tier for Microcompact {
    fn info(&self) -> TierInfo {
        TierInfo { id: TierId::Microcompact, stage: Stage::Clear, needs_model: false, listed_at: 40 }
    }

    fn is_on(&self, cx: &Context<'_>) -> bool {
        cx.settings.tiers.microcompact.is_on()
    }

    fn propose(&self, facts: &Facts<'_>, terms: &Terms<'_>) -> Vec<Proposal> {
        let Some(settings) = facts.cx.settings.tiers.microcompact.get() else { return Vec::new() };
        let (pairs, code) = spent(facts, terms.retention, settings.keep_results);
        let mut proposals = vec![Proposal::Decline(code, Vec::new())];
        if let Some(first) = pairs.first() {
            proposals.push(Proposal::Offer(Offer {
                tier: TierId::Microcompact,
                first_change: first.result.item,
                removed: pairs.iter().map(|pair| (facts.round_of(pair.result.item), size(facts, pair))).collect(),
                added: pairs.len() as u64 * STUB_TOKENS,
                keeps_passages: false,
                figures: Vec::new(),
                build: Box::new(move |facts| clear(facts, &pairs)),
            }));
        }
        proposals
    }
}

/// Returns the results that the agent has finished with, less the latest `keep`, and the reason to give if there are none.
pub(super) fn spent(facts: &Facts<'_>, retention: &Retention, keep: Option<u32>) -> (Vec<Pair>, ReasonCode) {
    let pairs = &facts.pairing.pairs;
    let old = pairs[..pairs.len().saturating_sub(keep.unwrap_or_default() as usize)].iter();
    // Most results are small, which their message's size tells without a look at them. Those ahead of a provider's
    // compaction block measure nothing, so they stay too.
    let mut spent: Vec<_> = old
        .filter(|pair| facts.measure.span(pair.result.item..pair.result.item + 1) > 2 * STUB_TOKENS)
        .filter(|pair| retention.releases(facts.round_of(pair.result.item)) && is_clearable(facts, pair))
        .copied()
        .collect();
    let code = if spent.is_empty() { ReasonCode::NothingToDo } else { ReasonCode::NoWayBack };
    spent.retain(|pair| facts.cx.may_release(&facts.view.block(pair.call).name));
    (spent, code)
}

pub(super) fn size(facts: &Facts<'_>, pair: &Pair) -> u64 {
    facts.view.block(pair.result).size(facts.cx.profile.media)
}

/// Whether a stub would be a real saving.
pub(crate) fn is_clearable(facts: &Facts<'_>, pair: &Pair) -> bool {
    let slot = facts.view.slot(pair.result);
    let stands = slot.number.is_some() && slot.evicted_with.is_none() && slot.replaced != Some(TierId::Microcompact);
    stands && size(facts, pair) > 2 * STUB_TOKENS
}

/// Replaces the results of `pairs` with stubs that say how to read them back.
pub(crate) fn clear(facts: &Facts<'_>, pairs: &[Pair]) -> Changes {
    let (view, mut changes) = (&*facts.view, Changes::default());
    for pair in pairs {
        let Some((message, block)) = view.address(pair.result) else { continue };
        let original = &view.block(pair.result).text;
        let way_back = changes.way_back(facts.cx, view.reference(pair.result), || original.clone());
        let rest = way_back.map(|place| format!(" To read it: {place}")).unwrap_or_default();
        let start = match facts.cx.policy(&view.block(pair.call).name) {
            ToolPolicy::Rerunnable => String::new(),
            _ => preview::line(original, PREVIEW_CHARS) + "\n",
        };
        let text = format!("{}[This old result was cleared.{rest}]", start.trim_start());
        changes.list.push(Change::Replace { message, block, text });
    }
    changes
}
