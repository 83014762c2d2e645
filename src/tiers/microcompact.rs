//! Microcompact: old results give way to stubs, and their calls stay.

use crate::plan::{Change, ReasonCode, Tier};
use crate::planner::Draft;
use crate::planner::working_set::Surplus;
use crate::rules::pairing::Pair;
use crate::settings::ToolPolicy;
use crate::wrapper::gist;

/// About what a stub takes.
pub(crate) const STUB_TOKENS: u64 = 75;
/// How much of a result's start stays. It usually says whether the call worked.
pub(super) const START_CHARS: usize = 48;

/// The results that the agent has finished with.
pub(crate) fn propose(draft: &mut Draft<'_>, surplus: &Surplus) -> Vec<Pair> {
    let Some(settings) = draft.cx.settings.tiers.microcompact.get() else { return Vec::new() };
    let (pairs, code) = spent(draft, surplus, settings.keep_results);
    draft.note(Tier::Microcompact, code, Vec::new());
    pairs
}

/// Those results, less the latest `keep`, and the reason that holds if there are none.
pub(super) fn spent(draft: &Draft<'_>, surplus: &Surplus, keep: Option<u32>) -> (Vec<Pair>, ReasonCode) {
    let pairs = &draft.pairing.pairs;
    let old = pairs[..pairs.len().saturating_sub(keep.unwrap_or_default() as usize)].iter();
    // Most results are small, which their message's size tells without a look at them. Those ahead of a provider's
    // compaction block measure nothing, so they stay too.
    let mut spent: Vec<_> = old
        .filter(|pair| draft.measure.span(pair.result.item..pair.result.item + 1) > 2 * STUB_TOKENS)
        .filter(|pair| surplus.contains(draft.round_of(pair.result.item)) && is_clearable(draft, pair))
        .copied()
        .collect();
    let code = if spent.is_empty() { ReasonCode::NothingToDo } else { ReasonCode::NoWayBack };
    spent.retain(|pair| draft.cx.may_release(&draft.view.block(pair.call).name));
    (spent, code)
}

pub(crate) fn size(draft: &Draft<'_>, pair: &Pair) -> u64 {
    draft.view.block(pair.result).size(draft.cx.profile.images)
}

/// Whether a stub would be a real saving.
pub(crate) fn is_clearable(draft: &Draft<'_>, pair: &Pair) -> bool {
    let slot = draft.view.slot(pair.result);
    let stands = slot.number.is_some() && slot.evicted_with.is_none() && slot.replaced != Some(Tier::Microcompact);
    stands && size(draft, pair) > 2 * STUB_TOKENS
}

pub(crate) fn clear(draft: &mut Draft<'_>, pairs: &[Pair]) -> Vec<Change> {
    let stub = |pair: &Pair| {
        let (message, block) = draft.view.address(pair.result)?;
        let way_back = draft.way_back(&draft.view.reference(pair.result), |view| view.block(pair.result).text.clone());
        let rest = way_back.map(|place| format!(" To read it: {place}")).unwrap_or_default();
        let start = match draft.cx.policy(&draft.view.block(pair.call).name) {
            ToolPolicy::Rerunnable => String::new(),
            _ => gist(&draft.view.block(pair.result).text, START_CHARS) + "\n",
        };
        Some(Change::Replace {
            message,
            block,
            text: format!("{}[This old result was cleared.{rest}]", start.trim_start()),
        })
    };
    pairs.iter().filter_map(stub).collect()
}
