//! What stands between the system prompt and the history: project instructions, then pins.

use crate::error::Result;
use crate::message::{Kind, Role};
use crate::plan::{Change, Tier};
use crate::planner::Draft;
use crate::rules::{opening, rounds};
use crate::view::{Item, Origin};
use crate::wrapper::{escape, wrap};

const OPENING: &str = "The conversation begins with the assistant.";

pub(crate) fn run(draft: &mut Draft<'_>) -> Result<()> {
    let (cx, view) = (draft.cx, &*draft.view);
    let position = view.items.iter().position(|item| item.origin == Origin::Preface);
    let current = position.map_or("", |at| view.items[at].text());
    let instructions = cx.settings.instructions.iter().filter(|text| !text.trim().is_empty());
    let mut parts: Vec<_> = instructions.map(|text| wrap("instructions", "", text)).collect();
    // A pin that the user's own words still show is not said twice. Once it stands here it stays, for the cache.
    let pins = cx.pins.iter().map(|pin| (pin, wrap("pin", "", pin)));
    let missing =
        pins.filter(|(pin, wrapped)| current.contains(wrapped) || !view.items.iter().any(|item| shows(item, pin)));
    parts.extend(missing.map(|(_, wrapped)| wrapped));
    if parts.is_empty() && opening::needs_user_turn(view) {
        parts.push(wrap("note", "", OPENING));
    }
    let text = parts.join("\n");
    let is_in_place = position.is_none_or(|at| at >= rounds::fixed_items(view));
    draft
        .apply(Tier::Assembly, if text == current && is_in_place { Vec::new() } else { vec![Change::Preface { text }] })
}

fn shows(item: &Item, pin: &str) -> bool {
    let mut texts = item.message.blocks.iter().filter(|block| block.kind == Kind::Text);
    match item.origin {
        Origin::Original => item.message.role != Role::Assistant && texts.any(|block| says(&block.text, pin)),
        Origin::Fold => {
            super::ledger::parse(item.text()).iter().any(|entry| entry.is_quote() && says(entry.text(), &escape(pin)))
        }
        Origin::Answer | Origin::Preface => false,
    }
}

/// Whether the pin stands in `text` as whole sentences or lines. As part of a sentence it may mean the opposite.
fn says(text: &str, pin: &str) -> bool {
    const STOPS: [char; 5] = ['.', '!', '?', '。', '\n'];
    text.match_indices(pin).any(|(at, _)| {
        let (before, after) = (text[..at].trim_end_matches(' '), &text[at + pin.len()..]);
        (before.is_empty() || before.ends_with(STOPS))
            && (after.is_empty() || pin.ends_with(STOPS) || after.starts_with(STOPS))
    })
}

/// The raw size of the preface.
pub(crate) fn size(draft: &Draft<'_>) -> u64 {
    let position = draft.view.items.iter().position(|item| item.origin == Origin::Preface);
    position.map_or(0, |at| draft.measure.span(at..at + 1))
}
