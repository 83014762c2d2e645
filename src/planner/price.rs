//! What an edit is worth, in uncached input tokens.
//!
//! Rent or buy: each request pays rent on the tokens that could have been removed, and an edit is bought once that
//! rent has reached its price. With steady growth this is the cheapest rhythm, and it needs no guess at the future.

use crate::cache::{Prices, REQUESTS_BETWEEN_EDITS};
use crate::facts::Facts;
use crate::model::reason::ReasonCode;
use crate::retention::Retention;
use crate::rules::bound_thinking;
use crate::tiers::{Figures, Offer, Weighed, due_notes};

/// Where the retention model cannot say what a round is still worth, it is taken to have been idle for this share of the
/// time that it has been carried, and the risk that it is needed again is priced as this many reads of it.
const IDLE_SHARE: f64 = 0.6;
const RISK_IN_READS: f64 = 7.0;
/// The same goes in a window below this. Every edit there rewrites most of the request, and the model's word alone would
/// break the cache every few steps.
const SMALL_LIMIT: u32 = 48_000;
/// Recorded runs grow in bursts, and cost least if an edit is bought a little ahead of the even point.
const RENT_WEIGHT: f64 = 1.1;
/// A text that is dense with names has many small chances, which must put a fold off but not prevent it.
const LEAST_IDLE_SHARE: f64 = 0.1;
/// An edit that takes the model's latest thinking from it breaks its train of thought, so its rent counts only this much.
const RENT_IF_THINKING_GOES: f64 = 0.5;
/// From this share of its price on, an edit is a few steps away.
const NEARLY_PAID: f64 = 0.75;
/// From this share on, it no longer waits for notes.
const OVERDUE: f64 = 3.0;

/// An offer's price, and what has been paid so far for putting it off.
#[derive(Debug, Clone, Copy)]
pub(super) struct Quote {
    rent: f64,
    price: f64,
    /// The cached tokens that the edit would lose, if the cache works at all.
    lost: Option<u64>,
    pub freed: u64,
    added: f64,
}

/// The round from which an edit gains most. What could go ahead of it is not worth the cache that it would break.
pub(super) fn best_start(facts: &Facts<'_>, retention: &Retention) -> usize {
    let (budget, Prices { read, write }) = (facts.cx.budget, facts.prices);
    let is_over = facts.pressure().is_some() || facts.tokens_at_most() > budget.aim.into();
    let excess = if is_over { facts.tokens().saturating_sub(budget.with_working_set()) } else { 0 };
    let least = u64::from(excess.max(budget.worthwhile(facts.tokens())));
    let (mut removed, mut best) = (0, (0, f64::MIN));
    for round in retention.released().rev() {
        removed += facts.cx.scaled(facts.round_size(round));
        let lost = facts.cached_from(facts.rounds[round].items.start);
        let gain =
            removed as f64 * read * REQUESTS_BETWEEN_EDITS - lost.saturating_sub(removed) as f64 * (write - read);
        if removed >= least && gain >= best.1 {
            best = (round, gain);
        }
    }
    best.0
}

/// For how many requests a round has been carried since it could first have gone.
fn requests_carried(facts: &Facts<'_>, tail_start: usize) -> impl Fn(usize) -> f64 {
    let compacted = facts.round_of(facts.view.position(facts.view.compacted_at));
    let since_compacted = facts.rounds.len() - compacted;
    move |round| tail_start.saturating_sub(round).min(since_compacted) as f64
}

impl Quote {
    pub(super) fn of(offer: &Offer, facts: &Facts<'_>, retention: &Retention) -> Self {
        let (cx, items) = (facts.cx, facts.view.items.len());
        let (Prices { read, write }, tail_start) = (facts.prices, retention.tail_start);
        let carried = requests_carried(facts, tail_start);
        let (mut rent, mut at_risk) = (0.0, 0);
        for &(round, tokens) in &offer.removed {
            // The model predicts what actions will use, and so knows nothing of what a talk may come back to.
            let is_weighed = offer.keeps_passages && !facts.rounds[round].is_talk() && cx.budget.limit >= SMALL_LIMIT;
            rent += tokens as f64 * carried(round) * if is_weighed { 1.0 } else { IDLE_SHARE };
            at_risk += if is_weighed { 0 } else { tokens };
        }
        let removed = cx.scaled(offer.removed.iter().map(|(_, tokens)| tokens).sum());
        let lost = facts.cached_from(offer.first_change);
        let rewritten = lost.saturating_sub(removed) as f64 * (write - read).max(0.0);
        // The model may have to think the latest steps through again.
        let tail = facts.rounds.get(tail_start).map_or(items, |round| round.items.start)..items;
        let rethought = bound_thinking::loss(facts, tail) as f64 * cx.profile.output_price;
        let risk = cx.scaled(at_risk) as f64 * RISK_IN_READS * read * cx.forgetting_price;
        let mut quote = Self {
            rent: RENT_WEIGHT * rent * cx.rate() * read * if rethought > 0.0 { RENT_IF_THINKING_GOES } else { 1.0 },
            price: rewritten + (offer.added as f64 * write + rethought) * cx.rate() + risk,
            lost: cx.cache.is_working(&cx.profile).then_some(lost),
            freed: cx.scaled(offer.freed()),
            added: offer.added as f64 * cx.rate(),
        };
        // The notes that a fold calls for are part of its price. Finding that out takes work, so it waits until it matters.
        if quote.is_nearly_paid() {
            quote.price += due_notes::price(facts);
        }
        quote
    }

    /// The quote once the edits are written. Only the rent on what they free counts, less the worth of what they forget.
    pub(super) fn corrected(self, facts: &Facts<'_>, Weighed { added, forgotten }: Weighed) -> Self {
        let more = added as f64 * facts.cx.rate() - self.added;
        let freed = (self.freed as f64 - more).max(0.0);
        let idle = (freed - forgotten * facts.cx.rate()).max(freed * LEAST_IDLE_SHARE);
        Self {
            rent: self.rent * (idle / self.freed.max(1) as f64).min(1.0),
            price: self.price + more * (facts.prices.write - facts.prices.read),
            freed: freed as u64,
            added: self.added + more,
            ..self
        }
    }

    pub(super) fn paid_share(self) -> f64 {
        self.rent / self.price
    }

    pub(super) fn is_nearly_paid(self) -> bool {
        self.rent >= self.price * NEARLY_PAID
    }

    pub(super) fn is_overdue(self) -> bool {
        self.rent >= self.price * OVERDUE
    }

    /// Why the edit should be made now, if it should.
    pub(super) fn verdict(self) -> Option<ReasonCode> {
        // A pause may leave the start cached. An edit there still pays at once if it frees more than it loses.
        match self.lost.is_some_and(|lost| lost < self.freed) {
            true => Some(ReasonCode::CacheCold),
            false => (self.rent >= self.price).then_some(ReasonCode::PaysBack),
        }
    }

    pub(super) fn figures(self) -> Figures {
        vec![("would_free", self.freed), ("rent_paid", self.rent as u64), ("price", self.price as u64)]
    }
}
