//! The user's own words in a ledger, and which of them go when there are too many.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::logarithm::log2;
use crate::base::words;
use crate::facts::Facts;
use crate::model::reference::Ref;
use crate::recall::archive::Source;
use crate::view::ledger::{Entry, Topic};

/// A quote of at least this size is left out if it repeats one of the last `QUOTES_COMPARED`.
const SHORTEST_REPEAT_TOKENS: u64 = 40;
const QUOTES_COMPARED: usize = 50;
/// A message with fewer words than this is a greeting or an assent, and sets no task.
const SHORTEST_TASK_WORDS: usize = 4;
/// A lone word says nothing out of its context, however rare it is.
const GREETING_BITS: u64 = 8;
/// The latest quote is worth this many times more than the same words at the start.
const RECENCY: f64 = 3.0;
/// Only the start of a long quote is weighed.
const WEIGHED_WORDS: usize = 200;
/// A message with one of these words is likely to set a rule that still holds, and counts twice.
const RULE_WORDS: &str = "never always must don't only remember nie niemals immer jamais toujours nunca siempre sempre \
    никогда всегда 永 禁 勿 絶 절";
/// A short message with one of these words may correct one of the last few, so it stays as long as they do.
const CORRECTING_WORDS: &str = "no actually instead rather sorry oops meant wait correction nein doch lieber non \
    plutôt mejor não nee nej hayır нет لا नहीं 不 改 違 아니";
const CORRECTION_REACH: usize = 4;
const LONGEST_CORRECTION_TOKENS: u64 = 60;

/// Adds the user's words in the `leaving` rounds to the quotes of the earlier ledgers.
pub(super) fn extend(facts: &Facts<'_>, leaving: &[usize], quotes: &mut Vec<Entry>) {
    let (archive, budget) = (facts.cx.archive, facts.cx.budget);
    let is_task = |index: usize| {
        let mut said = archive.parts(index).filter(|placed| placed.source == Source::User);
        said.any(|placed| words::stems(&placed.part.text).len() >= SHORTEST_TASK_WORDS)
    };
    let opening = (0..archive.len()).find(|index| is_task(*index));
    for &round in leaving {
        let mut indexes: Vec<_> =
            facts.view.items[facts.rounds[round].items.clone()].iter().map(|item| item.index).collect();
        indexes.dedup();
        for placed in indexes.into_iter().flat_map(|index| archive.parts(index)) {
            if placed.source != Source::User || placed.part.text.trim().is_empty() {
                continue;
            }
            let (source, opening) = (Ref::Message(placed.index), Some(placed.index) == opening);
            let mut quote = Entry::passage(Topic::quote(source, &placed.part.name, opening), &placed.part.text);
            quote.shorten(if opening || facts.latest_request == Some(round) {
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

/// Drops the quotes that say least for their size until the rest fit. The opening task and the latest words stay.
pub(super) fn trim(quotes: &mut Vec<Entry>, cap: u64) {
    let sizes: Vec<_> = quotes.iter().map(Entry::tokens).collect();
    let mut size: u64 = sizes.iter().sum();
    if size <= cap {
        return;
    }
    let mut ranks: Vec<_> =
        worths(quotes).iter().zip(&sizes).map(|(worth, size)| worth * 1024.0 / *size as f64).collect();
    tie_corrections(quotes, &sizes, &mut ranks);
    let mut order: Vec<_> = (0..quotes.len() - 1).filter(|at| !quotes[*at].is_opening_quote()).collect();
    order.sort_by_cached_key(|at| ranks[*at] as usize);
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

/// Raises the rank of each short quote that may correct one of the last few to the rank of that one.
fn tie_corrections(quotes: &[Entry], sizes: &[u64], ranks: &mut [f64]) {
    let (correcting, own_ranks) = (words::stems(CORRECTING_WORDS), ranks.to_vec());
    let has_figure = |at: usize| quotes[at].text().contains(char::is_numeric);
    for at in (1..quotes.len()).filter(|at| sizes[*at] <= LONGEST_CORRECTION_TOKENS) {
        let says_so = words::stems(quotes[at].text()).iter().any(|word| correcting.contains(word));
        for earlier in at.saturating_sub(CORRECTION_REACH)..at {
            if says_so {
                ranks[at] = ranks[at].max(ranks[earlier]);
            } else if has_figure(at) && has_figure(earlier) {
                // A new figure may replace an old one in any language. Figures are common, so their ties form no chain.
                ranks[at] = ranks[at].max(own_ranks[earlier]);
            }
        }
    }
}

/// A quote is worth the bits in its distinct words, given how many of the quotes have each. Later ones count for more.
fn worths(quotes: &[Entry]) -> Vec<f64> {
    let own_words =
        |quote: &Entry| words::stems(quote.quote().unwrap_or_default()).into_iter().take(WEIGHED_WORDS).collect();
    let each: Vec<FxHashSet<u32>> = quotes.iter().map(own_words).collect();
    let mut holding = FxHashMap::<u32, f64>::default();
    each.iter().flatten().for_each(|word| *holding.entry(*word).or_default() += 1.0);
    // The apostrophe leaves a lone "t", which would match every contraction.
    let rule_words = words::stems(&RULE_WORDS.replace("'t", ""));
    let worth = |(at, own): (usize, &FxHashSet<u32>)| {
        // Whole numbers add up alike in any order.
        let bits: u64 = own.iter().map(|word| (log2(quotes.len() as f64 / holding[word]) * 16.0) as u64).sum();
        let emphasis = if rule_words.iter().any(|word| own.contains(word)) { 2.0 } else { 1.0 };
        bits.saturating_sub(GREETING_BITS * 16) as f64 * emphasis * (1.0 + RECENCY * at as f64 / quotes.len() as f64)
    };
    each.iter().enumerate().map(worth).collect()
}
