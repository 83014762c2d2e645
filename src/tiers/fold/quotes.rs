//! The user's own words in a ledger, and which of them go when there are too many.

use std::cell::LazyCell;

use rustc_hash::FxHashMap;

use crate::base::arithmetic::{log2, rank};
use crate::base::words;
use crate::facts::Facts;
use crate::model::reference::Ref;
use crate::recall::archive::Archive;
use crate::recall::part::{Placed, Source};
use crate::view::cues::{self, Cue};
use crate::view::ledger::{Entry, Topic};

/// A quote of at least this size is left out if it repeats one of the last `QUOTES_COMPARED`.
const SHORTEST_REPEAT_TOKENS: u64 = 40;
const QUOTES_COMPARED: usize = 50;
/// A short greeting sets no task, nor does a message with fewer words than this that nothing is done about.
const SHORTEST_TASK_WORDS: usize = 4;
const LONGEST_GREETING_TOKENS: u32 = 12;
const LONGEST_SMALL_TALK_TOKENS: u32 = 30;
/// The task may take this many of the user's first messages to explain, so those are quoted at length.
const BRIEFING_MESSAGES: usize = 3;
/// A lone word says nothing out of its context, however rare it is.
const GREETING_BITS: f64 = 8.0;
/// The latest quote is worth this many times more than the same words at the start.
const RECENCY: f64 = 3.0;
/// Only the start of a long quote is weighed.
const WEIGHED_WORDS: usize = 200;
/// A short statement such as "I am pregnant" holds for good, however old and small it is. The most telling of those
/// have an eighth of the budget to themselves.
const LONGEST_STATEMENT_TOKENS: u64 = 50;
const STATEMENTS_PART: u64 = 8;
/// A short message may correct one of the last few, so it stays as long as they do.
const CORRECTION_REACH: usize = 4;
const LONGEST_CORRECTION_TOKENS: u64 = 60;

/// Adds the user's words in the `leaving` rounds to the quotes of the earlier ledgers.
pub(super) fn extend(facts: &Facts<'_>, leaving: &[usize], quotes: &mut Vec<Entry>) {
    let (archive, budget) = (facts.cx.archive, facts.cx.budget);
    let said =
        || (0..archive.len()).flat_map(|index| archive.parts(index)).filter(|placed| placed.source == Source::User);
    // An agent may work for long without a word from the user, and then neither is needed.
    let opening = LazyCell::new(|| opening(archive, &mut said()));
    let briefing_end = LazyCell::new(|| said().take(BRIEFING_MESSAGES).last().map(|placed| placed.index));
    for &round in leaving {
        let mut indexes: Vec<_> =
            facts.view.items[facts.rounds[round].items.clone()].iter().map(|item| item.index).collect();
        indexes.dedup();
        for placed in indexes.into_iter().flat_map(|index| archive.parts(index)) {
            if placed.source != Source::User || placed.part.text.trim().is_empty() {
                continue;
            }
            let (source, opening) = (Ref::Message(placed.index), opening.contains(&placed.index));
            let mut quote = Entry::passage(Topic::quote(source, &placed.part.name, opening), &placed.part.text);
            quote.shorten(if opening || Some(placed.index) <= *briefing_end || facts.latest_request == Some(round) {
                budget.long_quote()
            } else {
                budget.quote()
            });
            // Harnesses repeat some words on every turn. Only the latest copy stays, since it may undo a later order.
            let recent = quotes.len().saturating_sub(QUOTES_COMPARED);
            let is_same = |other: &Entry| other.quote() == quote.quote() && other.speaker() == quote.speaker();
            let copy = quotes[recent..].iter().position(|other| is_same(other) && !other.is_opening_quote());
            if let Some(at) = copy.filter(|_| quote.tokens() >= SHORTEST_REPEAT_TOKENS) {
                quotes.remove(recent + at);
            }
            quotes.push(quote);
        }
    }
}

/// The indexes of the messages that set the first task. No list has every greeting, so a short message that nothing is
/// done about counts only together with the next.
fn opening<'a>(archive: &'a Archive, said: &mut dyn Iterator<Item = Placed<'a>>) -> Vec<usize> {
    let mut opening = Vec::new();
    for Placed { index, part, .. } in said {
        let is_acted_on = archive.parts(index + 1).any(|next| next.source.is_action());
        let greets = cues::opens_with_a_greeting(&part.text);
        let only_greets = greets && part.tokens <= LONGEST_GREETING_TOKENS && !part.text.contains(char::is_numeric);
        if is_acted_on || !only_greets && words::stems(&part.text).len() >= SHORTEST_TASK_WORDS {
            opening.push(index);
            if part.tokens > LONGEST_SMALL_TALK_TOKENS || is_acted_on && !only_greets || opening.len() > 1 {
                break;
            }
        }
    }
    opening
}

/// Drops the quotes that say least for their size until the rest fit. The opening task and the latest words stay.
pub(super) fn trim(quotes: &mut Vec<Entry>, cap: u64) {
    let sizes: Vec<_> = quotes.iter().map(Entry::tokens).collect();
    let mut size: u64 = sizes.iter().sum();
    if size <= cap {
        return;
    }
    let mut weighed = weigh(quotes, &sizes);
    spare_statements(&mut weighed, cap / STATEMENTS_PART);
    let ranks = with_corrections(&weighed);
    let mut order: Vec<_> = (0..quotes.len() - 1).filter(|at| !quotes[*at].is_opening_quote()).collect();
    order.sort_by_cached_key(|at| rank(ranks[*at]));
    let mut stays = vec![true; quotes.len()];
    for at in order {
        if size > cap {
            (stays[at], size) = (false, size - sizes[at]);
        }
    }
    let mut stays = stays.into_iter();
    quotes.retain(|_| stays.next().unwrap_or_default());
    if size > cap {
        let share = cap / quotes.len() as u64;
        quotes.iter_mut().filter(|quote| quote.is_opening_quote()).for_each(|quote| quote.shorten(share as u32));
    }
}

/// What is known of a quote when some must go.
struct Weighed<'a> {
    text: &'a str,
    size: u64,
    stems: Vec<u32>,
    /// The bits in its rarest word, given how many of the quotes have that. A rule counts twice.
    rarest: f64,
    /// The quotes with the lowest go first.
    rank: f64,
}

/// Ranks each quote by the bits in its distinct words for each token. Later ones count for more.
fn weigh<'a>(quotes: &'a [Entry], sizes: &[u64]) -> Vec<Weighed<'a>> {
    let (mut weighed, mut holding) = (Vec::new(), FxHashMap::<u32, f64>::default());
    for (quote, &size) in quotes.iter().zip(sizes) {
        let mut stems = words::stems(quote.text());
        stems.truncate(WEIGHED_WORDS);
        let stems = words::distinct(stems);
        stems.iter().for_each(|stem| *holding.entry(*stem).or_default() += 1.0);
        weighed.push(Weighed { text: quote.text(), size, stems, rarest: 0.0, rank: 0.0 });
    }
    let (rule, count) = (Cue::of_a_rule(), quotes.len() as f64);
    for (at, own) in weighed.iter_mut().enumerate() {
        let bits = || own.stems.iter().map(|stem| log2(count / holding[stem]));
        let emphasis = if rule.is_among(&own.stems) { 2.0 } else { 1.0 };
        let worth = (bits().sum::<f64>() - GREETING_BITS).max(0.0) * (1.0 + RECENCY * at as f64 / count);
        (own.rarest, own.rank) = (bits().fold(0.0, f64::max) * emphasis, worth * emphasis / own.size as f64);
    }
    weighed
}

/// Gives the highest rank to the short statements with the rarest words, as far as they fit `room`. Those in which the
/// user speaks of themselves come first.
fn spare_statements(weighed: &mut [Weighed<'_>], mut room: u64) {
    let speaker = Cue::of_the_speaker();
    let is_statement = |own: &&mut Weighed<'_>| {
        let is_plain = || !cues::is_a_question(own.text) && !cues::opens_with_a_greeting(own.text);
        own.size <= LONGEST_STATEMENT_TOKENS
            && own.stems.len() > 1
            && (is_plain() || cues::tells_of_the_speaker(own.text, &speaker))
    };
    let mut statements: Vec<_> = weighed.iter_mut().filter(is_statement).collect();
    statements.sort_by_cached_key(|own| {
        let emphasis = if speaker.is_among(&own.stems) { 2.0 } else { 1.0 };
        usize::MAX - rank(own.rarest * emphasis / own.size as f64)
    });
    for own in statements {
        let Some(left) = room.checked_sub(own.size) else { return };
        (room, own.rank) = (left, f64::MAX);
    }
}

/// The ranks, where a short quote that may correct one of the last few has at least the rank of that one.
fn with_corrections(weighed: &[Weighed<'_>]) -> Vec<f64> {
    let (correction, mut ranks) = (Cue::of_a_correction(), weighed.iter().map(|own| own.rank).collect::<Vec<_>>());
    let has_figure = |own: &Weighed<'_>| own.text.contains(char::is_numeric);
    for (at, own) in weighed.iter().enumerate().filter(|(_, own)| own.size <= LONGEST_CORRECTION_TOKENS) {
        let says_so = correction.is_among(&own.stems);
        for earlier in at.saturating_sub(CORRECTION_REACH)..at {
            if says_so {
                ranks[at] = ranks[at].max(ranks[earlier]);
            } else if has_figure(own) && has_figure(&weighed[earlier]) {
                // A new figure may replace an old one in any language. Figures are common, so their ties form no chain.
                ranks[at] = ranks[at].max(weighed[earlier].rank);
            }
        }
    }
    ranks
}
