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
use crate::recall::archive::{Archive, Said};
use crate::recall::part::{Part, Placed, Source};
use crate::recall::search;
use crate::recall::staleness::Updates;
use crate::retention::{Brief, Choice, Chosen, Selection};
use crate::tiers::excerpt;
use crate::view::ledger::Entry;
use crate::view::voice;

/// Lines and words are taken from at most this many of the latest messages that are out of view.
const MOST_MESSAGES: usize = 4_000;
/// One reply takes at most this share of the room for words.
const REPLIES_THAT_FIT: u64 = 3;
const LEAST_ENTRY_TOKENS: u64 = 6;
const NAME_CHARS: usize = 64;
/// A longer result is no answer of a person's.
const LONGEST_ANSWER_TOKENS: u32 = 400;

/// What a record is about, and its caps in raw tokens.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    /// The indexes of the messages that are out of view, in order.
    pub hidden: &'a [usize],
    /// The messages that a model's text speaks for, and those of them whose calls it speaks for too.
    pub retold: &'a [Range<usize>],
    pub summarised: &'a [Range<usize>],
    pub lines: u64,
    pub words: u64,
    pub remarks: u32,
    /// The cap on the whole record, or 0 if it is to hold no excerpts.
    pub room: u64,
    /// The index of the first message that leaves the view with this fold.
    pub first_leaving: usize,
    pub is_untimely: bool,
}

#[derive(Debug)]
pub(super) struct Record {
    /// Each has the block that it tells of.
    pub entries: Vec<(Ref, Entry)>,
    /// How many tokens would be worth carrying to keep what it leaves out of the messages that leave.
    pub forgotten: f64,
}

/// `in_view` are the texts that the model sees anyway.
pub(super) fn write<'a>(cx: &Context<'_>, scope: &Scope<'_>, in_view: impl Iterator<Item = &'a str>) -> Record {
    let recent = &scope.hidden[scope.hidden.len().saturating_sub(MOST_MESSAGES)..];
    let updates = Updates::since(cx.archive, recent.first().copied().unwrap_or_default());
    let exchanges = lines::exchanges(cx, recent, &updates);
    let is_listed = lines::that_fit(cx, &exchanges, scope.lines, &|index| is_among(scope.summarised, index));
    let latest_parts = || recent.iter().rev().flat_map(|index| cx.archive.parts(*index).rev());
    let mut entries = latest_words(cx, scope, recent);
    entries.extend(that_fit(&mut latest_parts().filter_map(|placed| attachment(cx.archive, placed)), scope.lines));
    let mut answers = exchanges.iter().rev().filter_map(|exchange| relayed_answer(cx.archive, exchange));
    entries.extend(that_fit(&mut answers, scope.lines));

    let listed = || exchanges.iter().zip(&is_listed).filter(|(_, listed)| **listed).map(|(exchange, _)| exchange);
    let mut choice = Choice::default();
    if scope.room > 0 {
        let mut selection = Selection::new(cx.archive);
        in_view.for_each(|text| selection.cover_text(text));
        let lines: Vec<_> = listed().map(|exchange| exchange.entry(cx)).collect();
        let written = || entries.iter().map(|(_, entry)| entry).chain(&lines);
        written().for_each(|entry| selection.cover_text(&entry.render()));
        listed()
            .filter(|exchange| exchange.is_shown_whole())
            .for_each(|exchange| selection.cover_part(exchange.call.part));
        let room = scope.room.saturating_sub(written().map(Entry::tokens).sum());
        let said: FxHashSet<_> = entries.iter().map(|(reference, _)| *reference).collect();
        let may_show = &|placed: Placed<'_>| {
            scope.hidden.binary_search(&placed.index).is_ok()
                && (placed.source == Source::Command || !said.contains(&placed.reference))
        };
        let (forgetting_price, Scope { first_leaving, is_untimely, .. }) = (cx.forgetting_price, *scope);
        choice = selection.choose(&Brief { may_show, forgetting_price, room, first_leaving, is_untimely });
    }
    entries.extend(lines_and_excerpts(cx, &exchanges, is_listed, &choice.chosen));
    Record { entries, forgotten: choice.forgotten }
}

fn is_among(ranges: &[Range<usize>], index: usize) -> bool {
    ranges.iter().any(|range| range.contains(&index))
}

/// The latest words of the assistant's in the `recent` messages that no model has retold.
fn latest_words(cx: &Context<'_>, scope: &Scope<'_>, recent: &[usize]) -> Vec<(Ref, Entry)> {
    // Words that wait for notes must all stay, however they are spread over the replies.
    let replies = if cx.keeps_notes_beside_the_ledger() { 1 } else { REPLIES_THAT_FIT };
    let longest = (scope.words.max(cx.budget.words().into()) / replies).min(scope.words);
    let mut for_remarks = scope.remarks;
    let has_room = |index: &&usize| match cx.archive.said(**index) {
        Said::Answer(_) => true,
        Said::Remark(tokens) => {
            let left = for_remarks.saturating_sub(tokens);
            std::mem::replace(&mut for_remarks, left) > 0
        }
    };
    let untold = recent.iter().rev().filter(|index| !is_among(scope.retold, **index)).filter(has_room);
    let mut said =
        untold.flat_map(|index| cx.archive.parts(*index).rev()).filter_map(|placed| words(cx.archive, placed, longest));
    that_fit(&mut said, scope.words)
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
    let (mut entries, mut excerpted) = (Vec::new(), FxHashSet::default());
    for Chosen { placed, call, stretches, outdated, .. } in chosen {
        let position = call.and_then(|call| positions.get(&call.reference)).copied();
        let is_call = call.is_some_and(|call| call.reference == placed.reference);
        if let Some(at) = position.filter(|at| is_call && exchanges[*at].is_shown_whole()) {
            is_listed[at] = true;
            continue;
        }
        let (first, bytes) = (&stretches[0], placed.part.text.len());
        let shows_what_the_line_would = match call {
            _ if is_call => first.start == 0 && first.end >= bytes / 5 * 4,
            // The line of a file has its length, and no preview.
            Some(call) if call.part.file.is_empty() && shows_the_preview(placed.part, stretches) => true,
            _ => first.len() == bytes,
        };
        excerpted.extend(shows_what_the_line_would.then_some(placed.reference));
        // An excerpt under its call's line needs no other label.
        let from = match call {
            Some(_) if position.is_some_and(|at| is_listed[at]) => String::new(),
            _ => excerpt::label(cx.archive, *placed, first.start),
        };
        entries.push((placed.reference, excerpt::entry(*placed, stretches, from, *outdated)));
    }
    let is_excerpted = |block: Ref| excerpted.contains(&block);
    let line = |exchange: &Exchange<'_>| (exchange.call.reference, exchange.entry_beside(cx, &is_excerpted));
    exchanges
        .iter()
        .zip(is_listed)
        .filter(|(_, listed)| *listed)
        .map(|(exchange, _)| line(exchange))
        .chain(entries)
        .collect()
}

/// Whether these stretches of a result show what its line would.
fn shows_the_preview(result: &Part, stretches: &[Range<usize>]) -> bool {
    let preview = result.preview().trim_matches('…');
    stretches.iter().any(|bytes| gist(&result.text[bytes.clone()], bytes.len()).contains(preview))
}

/// The first of `entries` that together fit `cap`.
fn that_fit(entries: &mut dyn Iterator<Item = (Ref, Entry)>, mut cap: u64) -> Vec<(Ref, Entry)> {
    let fits = |(_, entry): &(Ref, Entry)| {
        cap.checked_sub(entry.tokens().max(LEAST_ENTRY_TOKENS)).map(|left| cap = left).is_some()
    };
    entries.take_while(fits).collect()
}

/// The assistant's own words in a part, in at most `cap` tokens. A long reply keeps its last passages, since its end may
/// correct its start. A command has a line of its own.
fn words(archive: &Archive, placed: Placed<'_>, mut cap: u64) -> Option<(Ref, Entry)> {
    let (index, part, prose) =
        (placed.index, placed.part, Some(placed.prose().trim_end()).filter(|prose| !prose.is_empty())?);
    let passages = &part.passages()[..part.passages().partition_point(|own| own.bytes.start < prose.len())];
    let fits = |passage: &&Passage| cap.checked_sub(passage.tokens.into()).map(|left| cap = left).is_some();
    let start = passages.iter().rev().take_while(fits).last()?.bytes.start;
    if placed.source == Source::Reply && (start > 0 || prose.contains('\n')) {
        return Some((placed.reference, excerpt::of_stretch(archive, placed, start..prose.len())));
    }
    let speaker = format!("{} said: {}", gist(&part.name, NAME_CHARS), if start > 0 { "…" } else { "" });
    let text = [speaker.trim_start(), &gist(&prose[start..], prose.len())].concat();
    Some((placed.reference, Entry::Remark { index, text }))
}

/// A line for something that the user attached. Only this tells the model that there is something to recall.
fn attachment(archive: &Archive, placed: Placed<'_>) -> Option<(Ref, Entry)> {
    let text = match placed.source {
        Source::User if placed.part.attachments > 0 => "user: an attachment".into(),
        Source::Document => format!("user: a {}", search::label(archive, placed)),
        _ => return None,
    };
    Some((placed.reference, Entry::Remark { index: placed.index, text }))
}

/// A result in which a tool passes on what the user said. It stays as the tool's text, since any tool could claim to
/// speak for the user.
fn relayed_answer(archive: &Archive, exchange: &Exchange<'_>) -> Option<(Ref, Entry)> {
    let result = exchange.result.filter(|result| result.part.tokens <= LONGEST_ANSWER_TOKENS)?;
    voice::relays_the_user(&exchange.call.part.name, &result.part.text)
        .then(|| (result.reference, excerpt::of_stretch(archive, result, 0..result.part.text.len())))
}
