//! The working set: the old rounds that are worth more in view than they cost to carry, and which therefore stay.

use std::collections::BinaryHeap;

use super::Draft;
use super::price::{PERIOD, prices};
use super::worth::{Candidate, Worth};
use crate::rules::rounds;
use crate::settings::ToolPolicy;

/// The agent is in the middle of using its last few rounds.
pub(crate) const KEEP_ROUNDS: u32 = 3;
/// A round that is not worth carrying goes sooner or later, so only this share of its worth is lost by its going now.
const LOSS_FROM_HASTE: f64 = 0.1;

/// The old rounds that nothing holds in view.
#[derive(Debug)]
pub(crate) struct Surplus {
    /// The first of the recent rounds.
    pub tail_start: usize,
    /// For each round that may go, the expected cost of fetching it back.
    losses: Vec<Option<f64>>,
    /// For each round, whether only its being in use holds it.
    in_use: Vec<bool>,
}

impl Surplus {
    /// Every old round but the latest request, standing instructions and the results of tools marked `keep`.
    pub(crate) fn everything(draft: &Draft<'_>) -> Self {
        let keep = draft.cx.settings.tiers.snip.tuning().and_then(|snip| snip.keep_rounds).unwrap_or(KEEP_ROUNDS);
        let tail_start = draft.tail_start(keep.max(1) as usize);
        let request = draft.rounds.iter().rposition(|round| round.request);
        let keeps_any = draft.cx.uses(ToolPolicy::Keep);
        let is_kept = |round: usize| keeps_any && draft.holds_kept_result(round);
        let may_go =
            |round| round < tail_start && Some(round) != request && !draft.rounds[round].standing && !is_kept(round);
        let mut losses = vec![None; draft.rounds.len()];
        for round in rounds::leaving(&draft.rounds, may_go) {
            losses[round] = Some(0.0);
        }
        Self { tail_start, in_use: vec![false; losses.len()], losses }
    }

    /// The same, less the working set. Rounds join that by their worth per token, until one is not worth carrying.
    pub(crate) fn beyond_working_set(draft: &Draft<'_>) -> Self {
        let mut surplus = Self::everything(draft);
        let mut worth = Worth::of(draft);
        let (mut candidates, mut held) = (Vec::with_capacity(draft.rounds.len()), draft.measure.total());
        for round in 0..draft.rounds.len() {
            if surplus.contains(round) { candidates.push(worth.candidate(round)) } else { worth.keep(round) }
        }
        let (read, write) = prices(draft);
        let carrying = read * PERIOD + write;
        let (mut queue, mut hopeless) = (BinaryHeap::with_capacity(candidates.len()), Vec::new());
        for (at, candidate) in candidates.iter().enumerate() {
            let rate = worth.per_token(candidate);
            held -= candidate.size;
            // Floats that are not negative sort as their bits do.
            if rate > carrying { queue.push((rate.to_bits(), at)) } else { hopeless.push(at) }
        }
        let mut room = ((f64::from(draft.cx.budget.with_working_set()) / draft.cx.rate()) as u64).saturating_sub(held);
        while let Some(at) = queue.pop().map(|(_, at)| at).or_else(|| hopeless.pop()) {
            let candidate @ &Candidate { round, size, .. } = &candidates[at];
            // A round loses worth as others that show the same things are kept.
            let rate = worth.per_token(candidate);
            if rate <= carrying || size > room {
                surplus.losses[round] = Some(rate.min(carrying) * size as f64 * LOSS_FROM_HASTE);
            } else if queue.peek().is_some_and(|(next, _)| *next > rate.to_bits()) {
                queue.push((rate.to_bits(), at));
            } else {
                room -= size;
                worth.keep(round);
                (surplus.losses[round], surplus.in_use[round]) = (None, true);
            }
        }
        surplus
    }

    /// Lets the rounds ahead of `round` stay.
    pub(super) fn spare_before(&mut self, round: usize) {
        self.losses[..round].fill(None);
    }

    pub(crate) fn contains(&self, round: usize) -> bool {
        matches!(self.losses.get(round), Some(Some(_)))
    }

    pub(crate) fn is_in_use(&self, round: usize) -> bool {
        self.in_use[round]
    }

    pub(crate) fn rounds(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.losses.len()).filter(|&round| self.contains(round))
    }

    pub(crate) fn forgetting(&self) -> f64 {
        self.losses.iter().flatten().sum()
    }
}
