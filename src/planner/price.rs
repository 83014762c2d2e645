//! What an edit is worth, in uncached input tokens.
//!
//! Rent or buy: each request pays rent on the tokens that could have been removed, and an edit is bought once that
//! rent has reached its price. With steady growth this is the cheapest rhythm, and it needs no guess at the future.

use super::Draft;
use super::draft::Figures;
use super::working_set::Surplus;
use crate::plan::ReasonCode;
use crate::rules::bound_thinking;

/// About how many requests pass between edits.
pub(super) const PERIOD: f64 = 15.0;
/// A round that could go now has been idle for only about this share of the time that it has been carried.
const IDLE_SHARE: f64 = 0.6;

/// A change that a tier proposes. Sizes are raw tokens.
#[derive(Debug, Clone, Default)]
pub(crate) struct Offer {
    /// The first item that would change.
    pub first_change: usize,
    /// What would go from each round that it touches.
    pub removed: Vec<(usize, u64)>,
    /// What would stand in its place.
    pub added: u64,
    /// The expected cost of fetching back what goes.
    pub forgetting: f64,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Quote {
    rent: f64,
    price: f64,
    cold: bool,
    freed: u64,
}

/// What a token costs to carry through a request, and to send for the first time.
pub(crate) fn prices(draft: &Draft<'_>) -> (f64, f64) {
    let profile = &draft.cx.profile;
    if draft.cx.cache.is_working(profile) { (profile.read_price, profile.write_price) } else { (1.0, 1.0) }
}

/// The round from which an edit gains most. Ahead of it, the surplus is not worth rewriting what is cached among it.
pub(super) fn best_start(draft: &Draft<'_>, surplus: &Surplus) -> usize {
    let (budget, (read, write)) = (draft.cx.budget, prices(draft));
    let excess = draft.pressure().map_or(0, |_| draft.tokens().saturating_sub(budget.with_working_set()));
    let least = u64::from(excess.max(budget.worthwhile(draft.tokens())));
    let cached = draft.cached_tokens(draft.view.items.len());
    let (mut removed, mut best) = (0, (0, f64::MIN));
    for round in surplus.rounds().rev() {
        removed += draft.cx.scaled(draft.round_size(round));
        let lost = cached.saturating_sub(draft.cached_tokens(draft.rounds[round].items.start));
        let gain = removed as f64 * read * PERIOD - lost.saturating_sub(removed) as f64 * (write - read);
        if removed >= least && gain >= best.1 {
            best = (round, gain);
        }
    }
    best.0
}

/// For how many requests a round has been carried since it could first have gone.
pub(crate) fn requests_carried(draft: &Draft<'_>, tail_start: usize) -> impl Fn(usize) -> f64 {
    let compacted = draft.round_of(draft.view.position(draft.view.compacted_at));
    let since_compacted = draft.rounds.len() - compacted;
    move |round| tail_start.saturating_sub(round).min(since_compacted) as f64
}

impl Offer {
    pub(crate) fn freed(&self) -> u64 {
        self.removed.iter().map(|(_, tokens)| tokens).sum::<u64>().saturating_sub(self.added)
    }

    pub(crate) fn quote(&self, draft: &Draft<'_>, tail_start: usize) -> Quote {
        let (cx, items) = (draft.cx, draft.view.items.len());
        let (read, write) = prices(draft);
        let carried = requests_carried(draft, tail_start);
        let rent: f64 = self.removed.iter().map(|&(round, tokens)| tokens as f64 * carried(round)).sum();
        let removed = cx.scaled(self.removed.iter().map(|(_, tokens)| tokens).sum());
        let lost = draft.cached_tokens(items).saturating_sub(draft.cached_tokens(self.first_change));
        let rewritten = lost.saturating_sub(removed) as f64 * (write - read).max(0.0);
        // The model may have to think the latest steps through again.
        let tail = draft.rounds.get(tail_start).map_or(items, |round| round.items.start)..items;
        let rethought = bound_thinking::loss(draft, tail) as f64 * cx.profile.output_price;
        Quote {
            rent: rent * cx.rate() * read * IDLE_SHARE,
            price: rewritten + (self.added as f64 * write + rethought) * cx.rate() + self.forgetting,
            cold: lost == 0 && cx.cache.is_working(&cx.profile),
            freed: cx.scaled(self.freed()),
        }
    }
}

impl Quote {
    /// Why the edit should be made now, if it should.
    pub(crate) fn verdict(self) -> Option<ReasonCode> {
        if self.cold { Some(ReasonCode::CacheCold) } else { (self.rent >= self.price).then_some(ReasonCode::PaysBack) }
    }

    pub(crate) fn figures(self) -> Figures {
        vec![("tokens_freed", self.freed), ("rent_paid", self.rent as u64), ("price", self.price as u64)]
    }
}
