//! What an old round is worth in view: how often the agent is expected to draw on it, times the cost of a refetch.
//!
//! The expectation comes from the names and lines that nothing else in view shows. So a read that a later read or
//! write has superseded is worth little, and one that holds what the agent keeps using is worth much.

use std::ops::Range;
use std::sync::{MutexGuard, PoisonError};

use super::Draft;
use super::price::{PERIOD, prices};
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

pub(super) struct Worth<'a> {
    draft: &'a Draft<'a>,
    /// Those of the items in rounds.
    tallies: MutexGuard<'a, Tallies>,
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
        tallies.count(draft.rounds.first().map_or(&[], |first| &view.items[first.items.start..]));
        let messages_per_round = view.items.len() as f64 / draft.rounds.len().max(1) as f64;
        let life = (view.len as f64).max(SHORTEST_LIFE_ROUNDS * messages_per_round);
        let presets = if settings.preset == Preset::Frugal { FRUGAL_PRICE } else { 1.0 };
        let room = tapered(f64::from(draft.cx.budget.limit.min(AMPLE_LIMIT)) / f64::from(AMPLE_LIMIT));
        let (read, _) = prices(draft);
        let price = settings.forgetting_price.unwrap_or(presets) * room * read * PERIOD;
        Self { draft, weights: tallies.weights.clone(), tallies, life, price }
    }

    /// Takes what a round shows off the worth of the others.
    pub(super) fn keep(&mut self, round: usize) {
        for &term in self.tallies.shown(self.counted(round)) {
            self.weights[term as usize] = [0; 2];
        }
    }

    /// In uncached input tokens, until the next edit.
    pub(super) fn of_round(&self, round: usize) -> f64 {
        let (draft, items) = (self.draft, self.draft.rounds[round].items.clone());
        let in_file = draft.view.blocks(items.clone()).any(|(_, block)| !block.file.is_empty());
        let mut weight = 0;
        for &term in self.tallies.shown(self.counted(round)) {
            weight += u64::from(self.weights[term as usize][usize::from(in_file)]);
        }
        let age = (draft.view.len - draft.view.items[items.start].index).max(1) as f64;
        // One action draws on many terms at once, so draws grow more slowly than the weight.
        let draws = DRAWS_PER_WEIGHT * tapered(weight as f64 / f64::from(ONCE)) * (self.life / age).sqrt();
        draws * (REFETCH_TOKENS + draft.round_size(round).min(REFETCH_TOKENS)) as f64 * self.price
    }

    fn counted(&self, round: usize) -> Range<usize> {
        let (first, items) = (self.draft.rounds[0].items.start, &self.draft.rounds[round].items);
        items.start - first..items.end - first
    }
}

/// To the power 3/4, by square roots, which every platform rounds alike.
fn tapered(value: f64) -> f64 {
    (value * value.sqrt()).sqrt()
}
