//! The hot path: while the cache is warm, old results are deleted in the server's cache, and the request keeps them.
//!
//! No public API takes such edits, so this acts only for a host that supplies an encoder.

use super::microcompact;
use crate::error::Result;
use crate::plan::{Change, ReasonCode, Tier};
use crate::planner::working_set::Surplus;
use crate::planner::{Draft, Figures};
use crate::rules::pairing::Pair;
use crate::session::CacheEdit;
use crate::sorted;
use crate::view::View;

fn is_warm(draft: &Draft<'_>) -> bool {
    draft.cached_items().is_some_and(|items| items >= draft.view.position(draft.cx.sent).max(1))
}

/// Once the cache has gone, or the encoder has, deleted results are cleared in the request itself.
pub(crate) fn settle(draft: &mut Draft<'_>) -> Result<()> {
    if !draft.view.has_evicted || draft.cx.host.cache_edits && is_warm(draft) {
        return Ok(());
    }
    let evicted = draft.pairing.pairs.iter().filter(|pair| draft.view.slot(pair.result).evicted_with.is_some());
    let evicted: Vec<_> = evicted.copied().collect();
    let changes = microcompact::clear(draft, &evicted);
    draft.act(Tier::Microcompact, ReasonCode::CacheCold, Vec::new(), changes)
}

/// Deletes the spent results once there are enough of them. Returns whether it did.
pub(crate) fn by_size(draft: &mut Draft<'_>, surplus: &Surplus) -> Result<bool> {
    let Some(settings) = draft.cx.settings.tiers.cache_edits.get().filter(|_| draft.cx.host.cache_edits) else {
        return Ok(false);
    };
    let (pairs, code) = microcompact::spent(draft, surplus, settings.keep_results);
    let size: u64 = pairs.iter().map(|pair| microcompact::size(draft, pair)).sum();
    // Nothing is rewritten, so the size of the request does not matter.
    let threshold = draft.cx.budget.worthwhile(0).into();
    let figures = vec![("tokens_removable", size), ("threshold", threshold)];
    if size < threshold {
        draft.note(Tier::CacheEdits, if pairs.is_empty() { code } else { ReasonCode::BelowThreshold }, figures);
        return Ok(false);
    }
    evict(draft, &pairs, figures)?;
    Ok(draft.acted(Tier::CacheEdits))
}

pub(crate) fn evict(draft: &mut Draft<'_>, pairs: &[Pair], figures: Figures) -> Result<()> {
    if !is_warm(draft) {
        draft.note(Tier::CacheEdits, ReasonCode::CacheCold, figures);
        return Ok(());
    }
    let sent_with = draft.view.items.last().map_or(0, |item| item.index);
    let places = pairs.iter().filter_map(|pair| draft.view.address(pair.result));
    let changes = places.map(|(message, block)| Change::Evict { message, block, sent_with }).collect();
    draft.act(Tier::CacheEdits, ReasonCode::Threshold, figures, changes)
}

/// Every deletion that stands, each with the message that first carried it.
pub(crate) fn outgoing(view: &View) -> Vec<CacheEdit> {
    let mut edits: Vec<CacheEdit> = Vec::new();
    for (at, block) in view.all_blocks() {
        let Some(index) = view.slot(at).evicted_with else { continue };
        let message = view.find(index).unwrap_or_else(|| view.position(index).min(view.items.len() - 1));
        match edits.iter_mut().find(|edit| edit.message == message) {
            Some(edit) => edit.call_ids.push(block.id.clone()),
            None => edits.push(CacheEdit { message, call_ids: vec![block.id.clone()] }),
        }
    }
    sorted::by(&mut edits, |edit| edit.message);
    edits
}
