//! What an old round is worth in view: how often the agent is expected to draw on it, times the cost of a refetch.
//!
//! The expectation comes from the names and lines that nothing else in view shows. So a read that a later read or
//! write has superseded is worth little, and one that holds what the agent keeps using is worth much.

use rustc_hash::FxHashMap;

use super::Draft;
use super::price::{PERIOD, prices};
use crate::settings::Preset;
use crate::terms::{self, Term};

/// What comes up again is likelier to be needed, and what the agent has itself written likelier still.
const PER_MENTION: f64 = 2.0;
const PER_USE: f64 = 3.0;
/// Further repeats say nothing new.
const MOST_REPEATS: u32 = 6;
/// An agent copies lines of files, and seldom those of a command's output.
const OUTPUT_LINE: f64 = 0.2;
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

#[derive(Debug, Default)]
struct Tally {
    /// Messages that show the term.
    mentions: u32,
    /// Actions that hold it.
    uses: u32,
    /// A round that stays shows it.
    stays: bool,
}

impl Tally {
    fn weight(&self, term: Term, in_file: bool) -> f64 {
        let seen = 1.0 + PER_MENTION * f64::from(MOST_REPEATS.min(self.mentions - 1));
        let used = PER_USE * f64::from(MOST_REPEATS.min(self.uses));
        // A whole line is used again half as often as a name.
        match terms::is_line(term) {
            false => seen + used,
            true if in_file => seen + used / 2.0,
            true => seen * OUTPUT_LINE + used / 2.0,
        }
    }
}

pub(super) struct Worth<'a> {
    draft: &'a Draft<'a>,
    tallies: FxHashMap<Term, Tally>,
    /// The conversation's length, in messages.
    life: f64,
    /// What a refetched token costs.
    price: f64,
}

impl<'a> Worth<'a> {
    /// `stays` tells the rounds that stay whatever they are worth.
    pub(super) fn of(draft: &'a Draft<'a>, stays: impl Fn(usize) -> bool) -> Self {
        let (view, settings) = (&*draft.view, draft.cx.settings);
        let mut tallies: FxHashMap<Term, Tally> = FxHashMap::default();
        for (number, round) in draft.rounds.iter().enumerate() {
            let stays = stays(number);
            for terms in view.items[round.items.clone()].iter().map(|item| item.message.terms()) {
                for term in &terms.shown {
                    let tally = tallies.entry(*term).or_default();
                    tally.mentions += 1;
                    tally.stays |= stays;
                }
                terms.used.iter().for_each(|term| tallies.entry(*term).or_default().uses += 1);
            }
        }
        let messages_per_round = view.items.len() as f64 / draft.rounds.len().max(1) as f64;
        let life = (view.len as f64).max(SHORTEST_LIFE_ROUNDS * messages_per_round);
        let presets = if settings.preset == Preset::Frugal { FRUGAL_PRICE } else { 1.0 };
        let room = tapered(f64::from(draft.cx.budget.limit.min(AMPLE_LIMIT)) / f64::from(AMPLE_LIMIT));
        let (read, _) = prices(draft);
        Self { draft, tallies, life, price: settings.forgetting_price.unwrap_or(presets) * room * read * PERIOD }
    }

    /// Takes what a round shows off the worth of the others.
    pub(super) fn keep(&mut self, round: usize) {
        shown(self.draft, round).for_each(|term| self.tallies.entry(term).or_default().stays = true);
    }

    /// In uncached input tokens, until the next edit.
    pub(super) fn of_round(&self, round: usize) -> f64 {
        let (draft, items) = (self.draft, self.draft.rounds[round].items.clone());
        let in_file = draft.view.blocks(items.clone()).any(|(_, block)| !block.file.is_empty());
        let weight = |term| self.tallies.get(&term).filter(|tally| !tally.stays).map(|it| it.weight(term, in_file));
        let weight = shown(draft, round).filter_map(weight).fold(0.0, |sum, weight| sum + weight);
        let age = (draft.view.len - draft.view.items[items.start].index).max(1) as f64;
        // One action draws on many terms at once, so draws grow more slowly than the weight.
        let draws = DRAWS_PER_WEIGHT * tapered(weight) * (self.life / age).sqrt();
        draws * (REFETCH_TOKENS + draft.round_size(round).min(REFETCH_TOKENS)) as f64 * self.price
    }
}

/// To the power 3/4, by square roots, which every platform rounds alike.
fn tapered(value: f64) -> f64 {
    (value * value.sqrt()).sqrt()
}

fn shown<'a>(draft: &'a Draft<'a>, round: usize) -> impl Iterator<Item = Term> + use<'a> {
    draft.view.items[draft.rounds[round].items.clone()].iter().flat_map(|item| &item.message.terms().shown).copied()
}
