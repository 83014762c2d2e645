//! `balanced` and `frugal`: wait until an edit pays, then edit once and deeply.

use super::price::{self, Offer};
use super::working_set::Surplus;
use super::{Draft, Figures, WayBack};
use crate::error::Result;
use crate::plan::{ReasonCode, Tier};
use crate::settings::ToolPolicy;
use crate::tiers::fold::Fold;
use crate::tiers::{self, cache_edits, collapse, full_compact, memory, microcompact, snip};

/// Clearing results loses less than folding rounds, so it is preferred if it frees this share of what a fold would.
const NEARLY_AS_MUCH: f64 = 0.95;
const OPTIONAL: [Tier; 5] = [Tier::CacheEdits, Tier::Microcompact, Tier::Snip, Tier::Collapse, Tier::Memory];

pub(super) fn run(draft: &mut Draft<'_>) -> Result<()> {
    cache_edits::settle(draft)?;
    if let Some(code) = reason_to_wait(draft) {
        let figures = vec![("tokens", draft.tokens().into()), ("threshold", draft.cx.budget.small_request().into())];
        // The tiers that call a model need no way back, and give their own reasons.
        for tier in OPTIONAL.into_iter().filter(|tier| code != ReasonCode::NoWayBack || *tier < Tier::Collapse) {
            draft.note(tier, code, figures.clone());
        }
        return Ok(());
    }
    let forced = draft.pressure();
    let mut surplus = Surplus::beyond_working_set(draft);
    if let Some(fold) = collapse::propose(draft, &surplus)
        && buy_fold(draft, &surplus, fold, forced)?
    {
        surplus = Surplus::beyond_working_set(draft);
    }
    let forced = forced.filter(|_| is_crowded(draft));
    if cache_edits::by_size(draft, &surplus)? && draft.pressure().is_none() {
        return Ok(());
    }
    let notes = memory::propose(draft, &surplus, forced.is_some());
    if notes.is_none() {
        surplus.spare_before(price::best_start(draft, &surplus));
    }
    let clearing = microcompact::propose(draft, &surplus);
    let fold = notes.or_else(|| snip::propose(draft, &surplus));
    let fold_frees = fold.as_ref().map_or(0, |fold| offer(draft, &surplus, fold).freed());
    let clearing_offer = Offer {
        first_change: clearing.first().map_or(0, |pair| pair.result.item),
        removed: clearing
            .iter()
            .map(|pair| (draft.round_of(pair.result.item), microcompact::size(draft, pair)))
            .collect(),
        added: clearing.len() as u64 * microcompact::STUB_TOKENS,
        forgetting: surplus.forgetting(),
    };
    let clearing_is_enough = !clearing.is_empty()
        && fold.as_ref().is_none_or(|fold| fold.tier == Tier::Snip)
        && clearing_offer.freed() as f64 >= fold_frees as f64 * NEARLY_AS_MUCH;
    if clearing_is_enough {
        draft.note(Tier::Snip, ReasonCode::OtherTierChosen, vec![("tokens_freed", draft.cx.scaled(fold_frees))]);
        if let Some((code, figures)) = judge(draft, Tier::Microcompact, &surplus, &clearing_offer, forced) {
            let changes = microcompact::clear(draft, &clearing);
            draft.act(Tier::Microcompact, code, figures, changes)?;
        }
    } else if let Some(fold) = fold {
        if !clearing.is_empty() {
            let figures = vec![("tokens_freed", draft.cx.scaled(clearing_offer.freed()))];
            draft.note(Tier::Microcompact, ReasonCode::OtherTierChosen, figures);
        }
        buy_fold(draft, &surplus, fold, forced)?;
    }
    // With a way back, the ledger loses nothing, and nobody needs to wait for a summary.
    let has_ledger = draft.cx.way_back != WayBack::None && draft.cx.settings.tiers.snip.is_on();
    let needs_more = if draft.acted(Tier::Memory) { draft.pressure().is_some() } else { is_crowded(draft) };
    forced.filter(|_| needs_more && !has_ledger).map_or(Ok(()), |code| full_compact::run(draft, code))
}

/// Why no old round need even be weighed.
fn reason_to_wait(draft: &Draft<'_>) -> Option<ReasonCode> {
    let cx = draft.cx;
    let nothing_may_go = cx.way_back == WayBack::None && !cx.uses(ToolPolicy::Rerunnable) && cx.results.is_empty();
    match () {
        () if draft.pressure().is_some() => None,
        () if cx.held => Some(ReasonCode::Held),
        () if draft.tokens() < cx.budget.small_request() => Some(ReasonCode::BelowThreshold),
        () => nothing_may_go.then_some(ReasonCode::NoWayBack),
    }
}

fn is_crowded(draft: &Draft<'_>) -> bool {
    draft.pressure().is_some() || draft.tokens() > draft.cx.budget.after_forced_pass()
}

fn offer(draft: &Draft<'_>, surplus: &Surplus, fold: &Fold) -> Offer {
    Offer {
        first_change: fold.first_change(draft),
        removed: fold.leaving.iter().map(|&round| (round, draft.round_size(round))).collect(),
        added: fold.added_tokens(draft),
        forgetting: surplus.forgetting(),
    }
}

fn buy_fold(draft: &mut Draft<'_>, surplus: &Surplus, fold: Fold, forced: Option<ReasonCode>) -> Result<bool> {
    let Some((code, mut figures)) = judge(draft, fold.tier, surplus, &offer(draft, surplus, &fold), forced) else {
        return Ok(false);
    };
    figures.extend(fold.risk.map(|risk| ("risk_percent", (risk * 100.0) as u64)));
    tiers::fold::commit(draft, fold, code, figures)?;
    Ok(true)
}

/// The reason to make an edit now. If there is none, the draft is told why.
fn judge(
    draft: &mut Draft<'_>,
    tier: Tier,
    surplus: &Surplus,
    offer: &Offer,
    forced: Option<ReasonCode>,
) -> Option<(ReasonCode, Figures)> {
    let quote = offer.quote(draft, surplus.tail_start);
    let is_large = offer.freed() >= draft.cx.budget.worthwhile(draft.tokens()).into();
    let verdict = forced.filter(|_| offer.freed() > 0).or(quote.verdict().filter(|_| is_large));
    if verdict.is_none() {
        draft.note(tier, if is_large { ReasonCode::NotWorthIt } else { ReasonCode::BelowThreshold }, quote.figures());
    }
    verdict.map(|code| (code, quote.figures()))
}
