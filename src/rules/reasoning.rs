//! Reasoning belongs to the output that follows it. A turn that was interrupted after its reasoning is rejected.

use crate::message::{Kind, Role};
use crate::plan::Change;
use crate::planner::Draft;

pub(super) fn repairs(draft: &Draft<'_>) -> Vec<Change> {
    let view = &*draft.view;
    let mut changes = Vec::new();
    let mut output_follows = false;
    for (position, item) in view.items.iter().enumerate().rev() {
        if !item.message.has_only(Kind::Thinking) {
            output_follows = item.message.role == Role::Assistant;
        } else if !output_follows {
            let thinking = view.blocks(position..position + 1).filter_map(|(at, _)| view.address(at));
            changes.extend(thinking.map(|(message, block)| Change::Remove { message, block }));
        }
    }
    changes
}
