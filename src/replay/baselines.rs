//! The usual ways of managing context, to compare the presets with. None of them looks at prices.

use super::ReplayPolicy;
use crate::error::Result;
use crate::plan::{Change, ReasonCode, Tier};
use crate::planner::Draft;
use crate::rules::rounds;

const CLEARED: &str = "[This result was cleared.]";
const DROPPED: &str = "[Earlier messages were dropped.]";
/// The share of the limit, in percent, at which the summarising baseline acts.
const SUMMARISE_AT: u64 = 80;

/// Whether a baseline would edit a request of this size.
pub(super) fn is_due(policy: ReplayPolicy, tokens: u64, limit: u64) -> bool {
    match policy {
        ReplayPolicy::ClearResults => true,
        ReplayPolicy::SlidingWindow => tokens > limit,
        ReplayPolicy::Summarise => tokens * 100 > limit * SUMMARISE_AT,
        _ => false,
    }
}

/// Makes the edits of a baseline that is due. `summarise` bills a summary of the draft as it stands, and returns its text.
pub(super) fn run(
    policy: ReplayPolicy,
    draft: &mut Draft<'_>,
    keep_results: usize,
    summarise: impl FnOnce(&Draft<'_>) -> String,
) -> Result<()> {
    let (tokens, limit) = (u64::from(draft.tokens()), u64::from(draft.cx.budget.limit));
    let last_round = draft.rounds.len().saturating_sub(1);
    let (tier, code, changes) = match policy {
        ReplayPolicy::ClearResults => (Tier::Microcompact, ReasonCode::Threshold, clear(draft, keep_results)),
        ReplayPolicy::SlidingWindow => {
            let first = draft.rounds.get(1).map_or(0, |round| round.items.start);
            let fits = |round: &usize| {
                let dropped = draft.measure.span(first..draft.rounds[*round].items.start);
                draft.cx.estimate(draft.measure.total() - dropped + DROPPED.len() as u64) <= limit
            };
            let end = (2..last_round).find(fits).unwrap_or(last_round);
            (Tier::Snip, ReasonCode::OverWindow, fold(draft, 1, end, || DROPPED.into()))
        }
        ReplayPolicy::Summarise => {
            (Tier::FullCompact, ReasonCode::Threshold, fold(draft, 0, last_round, || summarise(draft)))
        }
        _ => return Ok(()),
    };
    draft.act(tier, code, vec![("tokens", tokens), ("limit", limit)], changes)
}

fn clear(draft: &Draft<'_>, keep: usize) -> Vec<Change> {
    let (pairs, view) = (&draft.pairing.pairs, &draft.view);
    let old = pairs[..pairs.len().saturating_sub(keep)].iter().rev();
    let whole = old.take_while(|pair| view.slot(pair.result).replaced.is_none());
    let addresses = whole.filter_map(|pair| view.address(pair.result));
    addresses.map(|(message, block)| Change::Replace { message, block, text: CLEARED.into() }).collect()
}

/// Folds the rounds from `first` up to the last legal cut at or before `end`, if that removes any of the history.
fn fold(draft: &Draft<'_>, first: usize, end: usize, text: impl FnOnce() -> String) -> Vec<Change> {
    let end = draft.rounds.iter().skip(end).map(|round| round.group).min().unwrap_or_default();
    let end = rounds::insertion_point(&draft.view, &draft.rounds, end);
    if (first..end).all(|round| draft.rounds[round].generated) {
        return Vec::new();
    }
    let [start, end] = [first, end].map(|round| draft.view.index_after(draft.rounds[round].items.start));
    vec![Change::Fold { start, end, keep: Vec::new(), text: text(), extends: false, opaque: None }]
}
