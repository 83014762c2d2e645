//! Choosing by price, as `balanced` and `frugal` do: wait until an edit pays, then edit once and deeply.

use super::draft::Draft;
use super::price::{self, Quote};
use crate::base::error::Result;
use crate::facts::{Facts, WayBack};
use crate::model::edit::Tier;
use crate::model::reason::ReasonCode;
use crate::model::settings::ToolPolicy;
use crate::retention::Retention;
use crate::tiers::fold::Fold;
use crate::tiers::{self, Action, Offer, Stage, TIERS, due_notes};

/// Once a ledger seems to have paid for itself so many times, it is tried at three lengths in seven, and then at one.
const TRIED_LESS_FROM: f64 = 3.0;
const TRIED_SELDOM_FROM: f64 = 16.0;
/// With this many rounds in view a fold has waited long, and a few more steps matter little.
const LONG_WAIT_ROUNDS: usize = 56;

pub(super) fn run(draft: &mut Draft<'_>) -> Result<()> {
    if let Some(code) = reason_to_wait(draft.facts()) {
        note_waiting(draft, code);
        return Ok(());
    }
    let mut forced = draft.facts().pressure().or_else(|| over_price_step(draft.facts()));
    let mut retention = draft.retention();
    for tier in tiers::in_stage(Stage::Independent) {
        if let Some(offer) = draft.ask(tier, &retention, forced)? {
            if buy(draft, &retention, offer, forced)? {
                retention = draft.retention();
            }
        } else if draft.outcome().acted(tier.info().id) && draft.facts().pressure().is_none() {
            // A tier that acts without an offer has left the cache whole, so nothing should break it in this step.
            return Ok(());
        }
        forced = forced.filter(|_| is_crowded(draft.facts()));
    }
    if let Some(offer) = choose(draft, &mut retention, forced)? {
        buy(draft, &retention, offer, forced)?;
    }
    let (facts, outcome) = (draft.facts(), draft.outcome());
    let is_rewritten = tiers::in_stage(Stage::Rewrite).any(|tier| outcome.acted(tier.info().id));
    let needs_more = if is_rewritten { facts.pressure().is_some() } else { is_crowded(facts) };
    // Where a ledger loses nothing, nobody needs to wait for a summary.
    match forced.filter(|code| *code != ReasonCode::OverPriceStep && needs_more && !facts.cx.has_lossless_ledger()) {
        Some(code) => draft.ask_last_resort(code),
        None => Ok(()),
    }
}

/// Whether old rounds are likely to be folded within the next few steps. Finding out may take the whole archive.
pub(super) fn is_fold_near(draft: &Draft<'_>) -> bool {
    let facts = draft.facts();
    is_near_if(facts, &|offer, quote| {
        let try_now = || Some(quote.corrected(facts, (offer.build)(facts).weighed?));
        let tried = draft.outcome().declined_ledger.or_else(|| is_time_for_a_try(facts, quote).then(try_now)?);
        tried.is_some_and(Quote::is_nearly_paid)
    })
}

/// The same without the archive, which errs on the side of yes.
pub(super) fn may_fold_soon(facts: &Facts<'_>) -> bool {
    is_near_if(facts, &|_, _| true)
}

/// `is_confirmed` has the last word on an offer that seems to be nearly paid for.
fn is_near_if(facts: &Facts<'_>, is_confirmed: &dyn Fn(Offer, Quote) -> bool) -> bool {
    if facts.tokens() < facts.cx.budget.small_request() / 4 * 3 {
        return false;
    }
    // In a small window, one more exchange like the last may force even recent rounds out.
    let last_exchange: u64 = (0..facts.rounds.len()).rev().take(2).map(|round| facts.round_size(round)).sum();
    if facts.tokens_at_most() + facts.cx.scaled(last_exchange) > facts.cx.budget.aim.into() {
        return true;
    }
    let retention = Retention::for_a_ledger(facts);
    let offer = Fold::new(retention.released().collect()).offer(Tier::Snip, facts);
    let (freed, is_crowded) = (offer.freed(), facts.tokens() > facts.cx.budget.aim / 8 * 7);
    let is_nearly_paid = || {
        let quote = Quote::of(&offer, facts, &retention);
        // This close to the window, one large result would force the fold.
        let is_close = facts.tokens() > facts.cx.budget.after_forced_pass();
        // A ledger for a cold cache would hold the words that wait for notes, and so says nothing of what those would free.
        let is_cold = quote.verdict() == Some(ReasonCode::CacheCold);
        quote.is_nearly_paid() && (is_close || is_cold || is_confirmed(offer, quote))
    };
    freed > 0 && (is_crowded || due_notes::is_fold_due_at_a_pause(facts, freed) || is_nearly_paid())
}

/// What a ledger keeps is known only once it is written, which is too much work for every step. It is tried at each
/// while it has only just come to seem worth its price, and then ever more seldom. The counts go by sevens, since with
/// every other length a host that adds two rounds at a time might never get a try.
fn is_time_for_a_try(facts: &Facts<'_>, untried: Quote) -> bool {
    let (rounds, seen) = (facts.rounds.len(), facts.round_of(facts.view.position(facts.cx.sent)));
    let is_due = match untried.paid_share() {
        share if share >= TRIED_SELDOM_FROM || rounds >= LONG_WAIT_ROUNDS => rounds % 7 == 0,
        share => (1.0..TRIED_LESS_FROM).contains(&share) || matches!(rounds % 7, 0 | 2 | 4),
    };
    is_due || rounds - seen >= 7
}

/// Says whether the request is about to be billed as a long prompt, and edits could keep it well below that.
fn over_price_step(facts: &Facts<'_>) -> Option<ReasonCode> {
    let budget = facts.cx.budget;
    if budget.aim == budget.limit || facts.tokens_at_most() <= budget.aim.into() {
        return None;
    }
    let removable = facts.size_of(&Retention::minimal(facts).released().collect::<Vec<_>>());
    let least = facts.cx.estimate(facts.measure.total() - removable);
    (least <= budget.after_forced_pass().into()).then_some(ReasonCode::OverPriceStep)
}

/// Says why no old round need even be weighed, if that is so.
fn reason_to_wait(facts: &Facts<'_>) -> Option<ReasonCode> {
    let cx = facts.cx;
    // What a model writes about old rounds loses some of them, so it waits for the window unless it was asked for.
    let tiers = &cx.settings.tiers;
    let wants_prose = !cx.results.is_empty() && (tiers.collapse.tuning().is_some() || tiers.memory.tuning().is_some());
    let nothing_may_go = cx.way_back == WayBack::None && !cx.uses(ToolPolicy::Rerunnable) && !wants_prose;
    match () {
        () if facts.pressure().is_some() => None,
        () if cx.held => Some(ReasonCode::Held),
        () if facts.tokens() < cx.budget.small_request() => Some(ReasonCode::BelowThreshold),
        () => nothing_may_go.then_some(ReasonCode::NoWayBack),
    }
}

fn note_waiting(draft: &mut Draft<'_>, code: ReasonCode) {
    let facts = draft.facts();
    let figures = vec![("tokens", facts.tokens().into()), ("threshold", facts.cx.budget.small_request().into())];
    for info in TIERS.iter().map(|tier| tier.info()) {
        // The tiers that call a model need no way back, and give their own reasons.
        let has_own_reason = code == ReasonCode::NoWayBack && info.needs_model;
        if !matches!(info.stage, Stage::Arrival | Stage::LastResort | Stage::Departure) && !has_own_reason {
            draft.note(info.id, code, figures.clone());
        }
    }
}

fn is_crowded(facts: &Facts<'_>) -> bool {
    facts.pressure().is_some() || facts.tokens() > facts.cx.budget.after_forced_pass()
}

/// Picks one offer from the stages that compete for the same rounds. A ledger keeps the passages that are in use and
/// a stub does not, so results are cleared only where no rounds can be folded.
fn choose(draft: &mut Draft<'_>, retention: &mut Retention, forced: Option<ReasonCode>) -> Result<Option<Offer>> {
    let folding = match best_offer(draft, Stage::Rewrite, retention, forced)? {
        None => best_offer(draft, Stage::Drop, retention, forced)?,
        rewriting => rewriting,
    };
    if folding.is_some() {
        tiers::in_stage(Stage::Clear)
            .for_each(|tier| draft.note(tier.info().id, ReasonCode::OtherTierChosen, Vec::new()));
        return Ok(folding);
    }
    retention.spare_before(price::best_start(draft.facts(), retention));
    best_offer(draft, Stage::Clear, retention, forced)
}

/// Asks every tier of a stage, and returns the offer that frees most.
fn best_offer(
    draft: &mut Draft<'_>,
    stage: Stage,
    retention: &Retention,
    forced: Option<ReasonCode>,
) -> Result<Option<Offer>> {
    let mut offers = Vec::new();
    for tier in tiers::in_stage(stage) {
        offers.extend(draft.ask(tier, retention, forced)?);
    }
    offers.sort_by_cached_key(|offer| offer.freed() as usize);
    let best = offers.pop();
    for offer in offers {
        let figures = vec![("would_free", draft.facts().cx.scaled(offer.freed()))];
        draft.note(offer.tier, ReasonCode::OtherTierChosen, figures);
    }
    Ok(best)
}

/// Accepts an offer if it is forced or it pays, and returns whether it did.
fn buy(draft: &mut Draft<'_>, retention: &Retention, offer: Offer, forced: Option<ReasonCode>) -> Result<bool> {
    let facts = draft.facts();
    let worthwhile = facts.cx.scaled(facts.cx.budget.worthwhile(facts.tokens()).into());
    let verdict = |quote: Quote| match quote.verdict() {
        _ if quote.freed > 0 && forced.is_some() => forced.ok_or(ReasonCode::BelowThreshold),
        _ if quote.freed < worthwhile => Err(ReasonCode::BelowThreshold),
        verdict => verdict.ok_or(ReasonCode::NotWorthIt),
    };
    let (tier, mut quote) = (offer.tier, Quote::of(&offer, facts, retention));
    let mut outcome = verdict(quote);
    if offer.keeps_passages && outcome == Ok(ReasonCode::PaysBack) && !is_time_for_a_try(facts, quote) {
        // The rent is known only once the ledger is written.
        draft.note(tier, ReasonCode::NotWorthIt, vec![("would_free", quote.freed)]);
        return Ok(false);
    }
    if let Ok(code) = outcome {
        let own_figures = offer.figures.clone();
        let action = offer.accept(facts, code, Vec::new());
        let weighed = action.changes.weighed.filter(|_| forced.is_none());
        quote = weighed.map_or(quote, |weighed| quote.corrected(facts, weighed));
        outcome = verdict(quote).and_then(|code| {
            if waits_for_notes(facts, tier, code, quote) { Err(ReasonCode::NotReady) } else { Ok(code) }
        });
        if outcome.is_ok() {
            return draft.act(Action { figures: [quote.figures(), own_figures].concat(), ..action }).map(|()| true);
        }
        draft.decline_ledger(weighed.map(|_| quote));
    }
    outcome.err().into_iter().for_each(|code| draft.note(tier, code, quote.figures()));
    Ok(false)
}

/// A fold can come to pay quite suddenly, and then loses little by waiting a few steps.
fn waits_for_notes(facts: &Facts<'_>, tier: Tier, code: ReasonCode, quote: Quote) -> bool {
    matches!((tier, code), (Tier::Snip | Tier::Memory, ReasonCode::PaysBack))
        && !quote.is_overdue()
        && due_notes::are_coming(facts)
}
