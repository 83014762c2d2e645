//! The preface, which stands between the system prompt and the history: project instructions, then pins.

use std::borrow::Cow;
use std::cell::LazyCell;

use rustc_hash::FxHashSet;

use crate::base::wrapper::{enclose, escape, open, wrap};
use crate::facts::Facts;
use crate::model::edit::Change;
use crate::model::message::{Kind, Role};
use crate::rules::opening;
use crate::view::ledger::Entry;
use crate::view::{Item, Origin, rounds};

const OPENING: &str = "The conversation begins with the assistant.";

/// Returns the change that brings the preface up to date, if it is not.
pub(crate) fn change(facts: &Facts<'_>) -> Option<Change> {
    let (cx, view) = (facts.cx, &*facts.view);
    let position = view.items.iter().position(|item| item.origin == Origin::Preface);
    let current = position.map_or("", |at| view.items[at].text());
    let instructions = cx.settings.instructions.iter().filter(|text| !text.trim().is_empty());
    let mut parts: Vec<_> = instructions.map(|text| wrap("instructions", "", text)).collect();
    // A pin that the user's own words still show is not said twice. Once it stands here it stays, for the cache.
    let standing = LazyCell::new(|| pins_in(current));
    let said = LazyCell::new(|| view.items.iter().flat_map(users_words).collect::<Vec<_>>());
    let is_missing = |pin: &Cow<'_, str>| standing.contains(&**pin) || !said.iter().any(|words| says(words, pin));
    parts.extend(cx.pins.iter().map(|pin| escape(pin)).filter(is_missing).map(|pin| enclose("pin", "", &pin)));
    if parts.is_empty() && opening::needs_user_turn(view) {
        parts.push(wrap("note", "", OPENING));
    }
    let text = parts.join("\n");
    let is_in_place = position.is_none_or(|at| at >= rounds::fixed_items(view));
    (text != current || !is_in_place).then_some(Change::Preface { text })
}

/// The pins in a preface, as they are escaped there.
fn pins_in(mut preface: &str) -> FxHashSet<&str> {
    let mut pins = FxHashSet::default();
    while let Some((tag, _, text, rest)) = open(preface.trim_ascii_start()) {
        pins.extend((tag == "pin").then_some(text));
        preface = rest;
    }
    pins
}

/// What the user or the host says in an item, escaped as a ledger's quotes are.
fn users_words(item: &Item) -> Vec<Cow<'_, str>> {
    let texts = item.message.blocks.iter().filter(|block| block.kind == Kind::Text);
    match item.origin {
        Origin::Original if item.message.role != Role::Assistant => texts.map(|block| escape(&block.text)).collect(),
        _ => item.ledger().iter().filter_map(Entry::quote).map(|quote| quote.to_owned().into()).collect(),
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
pub(crate) fn size(facts: &Facts<'_>) -> u64 {
    let position = facts.view.items.iter().position(|item| item.origin == Origin::Preface);
    position.map_or(0, |at| facts.measure.span(at..at + 1))
}
