//! Anthropic rejects a text block that holds only white space.

use serde_json::Value;

use crate::message::{Block, Kind, Role};
use crate::patch::{Key, Patch, child, lookup};
use crate::plan::Change;
use crate::planner::Draft;

/// Stands for a turn of the user's that has nothing left in it.
pub(crate) const EMPTY: &str = "(empty)";

pub(super) fn repairs(draft: &Draft<'_>) -> Vec<Change> {
    let view = &*draft.view;
    let Some(first) = view.items.iter().position(|item| item.message.has_blank) else { return Vec::new() };
    let blank = view.blocks(first..view.items.len()).filter(|(_, block)| block.blank);
    let repair = |(at, found): (crate::view::At, &Block)| {
        let (message, block) = view.address(at)?;
        let holder = &view.items[at.item].message;
        // The user's turn must stay, or the request might end on the assistant's.
        let is_needed =
            holder.role != Role::Assistant && at.block == 0 && holder.blocks.iter().all(|block| block.blank);
        Some(match found.kind {
            Kind::Result => Change::Replace { message, block, text: String::new() },
            _ if is_needed => Change::Replace { message, block, text: EMPTY.into() },
            _ => Change::Remove { message, block },
        })
    };
    blank.filter_map(repair).collect()
}

/// Takes the blank text blocks out of a result, and leaves the rest of it.
pub(crate) fn strip(message: &Value, result: &Block) -> Vec<Patch> {
    let mut patches = Vec::new();
    strip_within(lookup(message, &result.path), &result.path, &mut patches);
    patches
}

fn strip_within(value: &Value, path: &[Key], patches: &mut Vec<Patch>) {
    for (name, field) in value.as_object().into_iter().flatten() {
        let path = child(path, name.clone());
        strip_within(field, &path, patches);
        let is_blank = |part: &Value| part["text"].as_str().is_some_and(|text| text.trim().is_empty());
        let blank = crate::json::elements(field).iter().enumerate().rev().filter(|(_, part)| is_blank(part));
        patches.extend(blank.map(|(index, _)| Patch::remove(child(&path, index))));
    }
}
