//! What an old round is worth in view: how often the agent is expected to draw on it, times the cost of a refetch.
//!
//! The expectation comes from the names and lines that nothing else in view shows. So a read that a later read or
//! write has superseded is worth little, and one that holds what the agent keeps using is worth much.

use std::ops::Range;
use std::sync::{MutexGuard, PoisonError};

use super::Draft;
use super::price::{PERIOD, prices};
use crate::rules::rounds::Round;
use crate::settings::Preset;
use crate::view::tallies::{ONCE, Tallies, Weights};

/// Age counts as a share of the conversation, since long tasks come back to old work. A young one will run this long.
const SHORTEST_LIFE_ROUNDS: f64 = 50.0;
/// A refetch is a step of the agent's, taken as this many tokens, and then at most as many again of the source.
const REFETCH_TOKENS: u64 = 4_000;
/// In a smaller window than this, what stays also brings the next forced edit nearer.
const AMPLE_LIMIT: u32 = 128_000;
/// Sets the scale, so that a price of 1 is `balanced`.
const DRAWS_PER_WEIGHT: f64 = 0.0212;
/// `frugal`'s price on forgetting, where `balanced`'s is 1.
const FRUGAL_PRICE: f64 = 0.45;

/// An old round that may stay.
pub(super) struct Candidate {
    /// Its stretch of [`Tallies::shown`].
    terms: Range<usize>,
    in_file: bool,
    /// Its worth per token, at a tapered weight of one.
    scale: f64,
    pub round: usize,
    pub size: u64,
}

pub(super) struct Worth<'a> {
    draft: &'a Draft<'a>,
    /// Those of the items in rounds.
    tallies: MutexGuard<'a, Tallies>,
    /// The first of those items.
    first: usize,
    /// Each term's, or none once a round that stays shows it.
    weights: Vec<Weights>,
    /// The conversation's length, in messages.
    life: f64,
    /// What a refetched token costs.
    price: f64,
}

impl<'a> Worth<'a> {
    pub(super) fn of(draft: &'a Draft<'a>) -> Self {
        let (view, settings) = (&*draft.view, draft.cx.settings);
        let mut tallies = view.tallies.lock().unwrap_or_else(PoisonError::into_inner);
        let first = draft.rounds.first().map_or(view.items.len(), |round| round.items.start);
        tallies.count(&view.items[first..]);
        let messages_per_round = view.items.len() as f64 / draft.rounds.len().max(1) as f64;
        let life = (view.len as f64).max(SHORTEST_LIFE_ROUNDS * messages_per_round);
        let presets = if settings.preset == Preset::Frugal { FRUGAL_PRICE } else { 1.0 };
        let room = tapered(f64::from(draft.cx.budget.limit.min(AMPLE_LIMIT)) / f64::from(AMPLE_LIMIT));
        let (read, _) = prices(draft);
        let price = settings.forgetting_price.unwrap_or(presets) * room * read * PERIOD;
        Self { draft, weights: tallies.weights.clone(), tallies, first, life, price }
    }

    /// Takes what a round shows off the worth of the others.
    pub(super) fn keep(&mut self, round: usize) {
        let (terms, weights) = (self.terms_of(&self.draft.rounds[round].items), &mut self.weights[..]);
        for &term in &self.tallies.shown[terms] {
            weights[term as usize] = [0; 2];
        }
    }

    /// What can be said of a round before it is known which others stay.
    pub(super) fn candidate(&self, round: usize) -> Candidate {
        let (view, Round { items, names_file, .. }) = (&*self.draft.view, &self.draft.rounds[round]);
        let age = (view.len - view.items[items.start].index).max(1) as f64;
        let (draws, size) = (DRAWS_PER_WEIGHT * (self.life / age).sqrt(), self.draft.measure.span(items.clone()));
        let scale = draws * (REFETCH_TOKENS + size.min(REFETCH_TOKENS)) as f64 * self.price / size.max(1) as f64;
        Candidate { terms: self.terms_of(items), in_file: *names_file, scale, round, size }
    }

    /// A round's worth for each of its tokens, in uncached input tokens, until the next edit.
    pub(super) fn per_token(&self, round: &Candidate) -> f64 {
        let (weights, kind, mut weight) = (&self.weights[..], usize::from(round.in_file), 0);
        for &term in &self.tallies.shown[round.terms.clone()] {
            weight += u64::from(weights[term as usize][kind]);
        }
        // One action draws on many terms at once, so draws grow more slowly than the weight.
        tapered(weight as f64 / f64::from(ONCE)) * round.scale
    }

    fn terms_of(&self, items: &Range<usize>) -> Range<usize> {
        self.tallies.start_of(items.start - self.first)..self.tallies.start_of(items.end - self.first)
    }
}

/// To the power 3/4, by square roots, which every platform rounds alike.
fn tapered(value: f64) -> f64 {
    (value * value.sqrt()).sqrt()
}
