//! On current Claude models thinking is signed over everything ahead of it, and each block names the one before.
//!
//! So all the thinking after a change goes, for good. That leaves no gap in the chain, and what is generated later
//! follows what stayed.

use crate::message::Kind;
use crate::plan::Change;
use crate::planner::Draft;
use crate::profile::Binding;

/// Drops thinking that was made under another prefix than the one that will be sent.
pub(super) fn repairs(draft: &Draft<'_>) -> Vec<Change> {
    draft.cx.stale_thinking.and_then(|index| after(draft, draft.view.position(index))).into_iter().collect()
}

/// What must go once the messages ahead of `position` have changed.
pub(crate) fn after(draft: &Draft<'_>, position: usize) -> Option<Change> {
    if draft.cx.profile.binding != Binding::Rejected {
        return None;
    }
    let first = draft.view.items.iter().skip(position).find(|item| item.message.has(Kind::Thinking))?;
    Some(Change::DropThinking { start: first.index, end: draft.view.len })
}

/// The raw tokens of thinking in `items` that the model would lose to a change ahead of them.
pub(crate) fn loss(draft: &Draft<'_>, items: std::ops::Range<usize>) -> u64 {
    if draft.cx.profile.binding == Binding::Free {
        return 0;
    }
    let thinking = draft.view.blocks(items).filter(|(_, block)| block.kind == Kind::Thinking);
    thinking.map(|(_, block)| u64::from(block.tokens)).sum()
}
