//! What a ledger says of the work: a line for each call, the assistant's latest words, and the passages still in use.
//!
//! It is written afresh from the originals at each fold, so whatever has left can come back.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::lines::{self, Exchange};
use crate::base::passages::Passage;
use crate::base::wrapper::gist;
use crate::facts::Context;
use crate::model::reference::Ref;
use crate::recall::archive::{Archive, Placed, Source};
use crate::recall::search;
use crate::retention::{Chosen, Selection};
use crate::tiers::excerpt;
use crate::view::ledger::Entry;
use crate::view::voice;

/// Lines and words are taken from at most this many of the latest messages that are out of view.
const MOST_MESSAGES: usize = 4_000;
/// One reply takes at most this share of the room for words.
const REPLIES_THAT_FIT: u64 = 3;
const SAYING_TOKENS: u64 = 6;
const NAME_CHARS: usize = 64;
/// A longer result is no answer of a person's.
const LONGEST_ANSWER_TOKENS: u32 = 400;

/// What a record is about, and its caps in raw tokens.
pub(super) struct Scope<'a> {
    /// The indexes of the messages that are out of view, in order.
    pub hidden: &'a [usize],
    /// The messages that a model's text speaks for, and those of them whose calls it speaks for too.
    pub retold: &'a [Range<usize>],
    pub summarised: &'a [Range<usize>],
    pub lines: u64,
    pub words: u64,
    /// The cap on the whole record, or 0 if it is to hold no excerpts.
    pub room: u64,
}

/// Returns the entries, each with the block that it tells of. `in_view` are the texts that the model sees anyway.
pub(super) fn entries<'a>(
    cx: &Context<'_>,
    scope: &Scope<'_>,
    in_view: impl Iterator<Item = &'a str>,
) -> Vec<(Ref, Entry)> {
    let recent = &scope.hidden[scope.hidden.len().saturating_sub(MOST_MESSAGES)..];
    let is_among = |ranges: &[Range<usize>], index: usize| ranges.iter().any(|range| range.contains(&index));
    let exchanges = lines::exchanges(cx, recent);
    let is_listed = lines::that_fit(cx, &exchanges, scope.lines, &|index| is_among(scope.summarised, index));
    let untold = recent.iter().rev().filter(|index| !is_among(scope.retold, **index));
    let mut entries = latest_words(cx.archive, untold.flat_map(|index| cx.archive.parts(*index).rev()), scope.words);
    entries.extend(attachments(cx.archive, recent, scope.lines));
    entries.extend(relayed_answers(cx.archive, &exchanges, scope.lines));

    let listed = || exchanges.iter().zip(&is_listed).filter(|(_, listed)| **listed).map(|(exchange, _)| exchange);
    let mut chosen = Vec::new();
    if scope.room > 0 {
        let mut selection = Selection::new(cx.archive);
        in_view.for_each(|text| selection.cover_text(text));
        let lines: Vec<_> = listed().map(|exchange| exchange.entry(cx, true)).collect();
        let written = || entries.iter().map(|(_, entry)| entry).chain(&lines);
        written().for_each(|entry| selection.cover_text(&entry.render()));
        listed()
            .filter(|exchange| exchange.is_shown_whole())
            .for_each(|exchange| selection.cover_part(exchange.call.part));
        let room = scope.room.saturating_sub(written().map(Entry::tokens).sum());
        let said: FxHashSet<_> = entries.iter().map(|(reference, _)| *reference).collect();
        let may_show = |placed: Placed<'_>| {
            scope.hidden.binary_search(&placed.index).is_ok()
                && (placed.source == Source::Command || !said.contains(&placed.reference))
        };
        chosen = selection.choose(&may_show, cx.forgetting_price, room);
    }
    entries.extend(lines_and_excerpts(cx, &exchanges, is_listed, &chosen));
    entries
}

/// The line of each exchange that is listed or whose call was chosen, and the other chosen passages.
fn lines_and_excerpts(
    cx: &Context<'_>,
    exchanges: &[Exchange<'_>],
    mut is_listed: Vec<bool>,
    chosen: &[Chosen<'_>],
) -> Vec<(Ref, Entry)> {
    let positions: FxHashMap<_, _> =
        exchanges.iter().enumerate().map(|(at, exchange)| (exchange.call.reference, at)).collect();
    let (mut entries, mut is_shown_whole) = (Vec::new(), FxHashSet::default());
    for Chosen { placed, call, passages, outdated, .. } in chosen {
        let position = call.and_then(|call| positions.get(&call.reference)).copied();
        let is_call = call.is_some_and(|call| call.reference == placed.reference);
        if let Some(at) = position.filter(|at| is_call && exchanges[*at].is_shown_whole()) {
            is_listed[at] = true;
            continue;
        }
        is_shown_whole.extend((passages.len() == placed.part.passages().len()).then_some(placed.reference));
        // An excerpt under its call's line needs no other label.
        let from = match call {
            Some(_) if position.is_some_and(|at| is_listed[at]) => String::new(),
            _ => excerpt::label(cx.archive, *placed),
        };
        entries.push((placed.reference, excerpt::entry(*placed, passages, from, *outdated)));
    }
    let line = |exchange: &Exchange<'_>| {
        let has_preview = exchange.result.is_none_or(|result| !is_shown_whole.contains(&result.reference));
        (exchange.call.reference, exchange.entry(cx, has_preview))
    };
    exchanges
        .iter()
        .zip(is_listed)
        .filter(|(_, listed)| *listed)
        .map(|(exchange, _)| line(exchange))
        .chain(entries)
        .collect()
}

/// The assistant's own words, from the latest back, as far as they fit `cap`. A long reply keeps its last passages,
/// since its end may correct its start.
fn latest_words<'a>(archive: &Archive, parts: impl Iterator<Item = Placed<'a>>, cap: u64) -> Vec<(Ref, Entry)> {
    let (mut entries, mut room) = (Vec::new(), cap);
    for placed in parts.filter(|placed| matches!(placed.source, Source::Reply | Source::Command)) {
        let (index, part) = (placed.index, placed.part);
        // A command has a line of its own.
        let prose = if placed.source == Source::Reply { &part.text } else { part.prose() }.trim_end();
        let passages = &part.passages()[..part.passages().partition_point(|own| own.bytes.start < prose.len())];
        let mut share = cap / REPLIES_THAT_FIT;
        let fits = |passage: &&Passage| share.checked_sub(passage.tokens.into()).map(|left| share = left).is_some();
        let first = passages.len() - passages.iter().rev().take_while(fits).count();
        let entry = match passages.get(first) {
            None => continue,
            Some(passage) if placed.source == Source::Command || first == 0 && !prose.contains('\n') => {
                let speaker = format!("{} said: {}", gist(&part.name, NAME_CHARS), if first > 0 { "…" } else { "" });
                let said = gist(&prose[passage.bytes.start..], prose.len());
                Entry::Remark { index, text: [speaker.trim_start(), &said].concat() }
            }
            Some(_) => {
                excerpt::entry(placed, &Vec::from_iter(first..passages.len()), excerpt::label(archive, placed), None)
            }
        };
        let Some(left) = room.checked_sub(entry.tokens().max(SAYING_TOKENS)) else { break };
        entries.push((placed.reference, entry));
        room = left;
    }
    entries.reverse();
    entries
}

/// A line for each thing that the user attached, from the latest back, as far as they fit `cap`. Only this tells the
/// model that there is something to recall.
fn attachments(archive: &Archive, messages: &[usize], mut cap: u64) -> Vec<(Ref, Entry)> {
    let mut entries = Vec::new();
    for placed in messages.iter().rev().flat_map(|index| archive.parts(*index).rev()) {
        let text = match placed.source {
            Source::User if placed.part.attachments > 0 => "user: an attachment".into(),
            Source::Document => format!("user: a {}", search::label(archive, placed)),
            _ => continue,
        };
        let entry = Entry::Remark { index: placed.index, text };
        let Some(left) = cap.checked_sub(entry.tokens()) else { break };
        entries.push((placed.reference, entry));
        cap = left;
    }
    entries
}

/// The results in which a tool passes on what the user said, from the latest back, as far as they fit `cap`. They stay
/// as the tool's text, since any tool could claim to speak for the user.
fn relayed_answers(archive: &Archive, exchanges: &[Exchange<'_>], mut cap: u64) -> Vec<(Ref, Entry)> {
    let mut entries = Vec::new();
    for exchange in exchanges.iter().rev() {
        let Some(result) = exchange.result.filter(|result| result.part.tokens <= LONGEST_ANSWER_TOKENS) else {
            continue;
        };
        if voice::relays_the_user(&exchange.call.part.name, &result.part.text) {
            let passages = Vec::from_iter(0..result.part.passages().len());
            let entry = excerpt::entry(result, &passages, excerpt::label(archive, result), None);
            let Some(left) = cap.checked_sub(entry.tokens()) else { break };
            entries.push((result.reference, entry));
            cap = left;
        }
    }
    entries
}
