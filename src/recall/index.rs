//! The passage index, and ranking by BM25. A search reads a bounded number of postings, however long the history is.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::archive::{Archive, Original};
use super::part::Placed;
use super::staleness::{Outdated, Updates};
use crate::base::arithmetic::{log2, rank};
use crate::base::{substring, words};
use crate::model::message::Role;

/// The rarest words of a query are looked up first, until this many postings have been read.
const MOST_POSTINGS: usize = 4_000;
const MOST_WORDS: usize = 64;
/// The commoner words then only add to the scores of this many of the best passages.
const MOST_RANKED: usize = 96;
/// BM25's constants: how soon repeats of a word stop counting, and how much a passage's length does.
const SATURATION: f64 = 1.2;
const LENGTH_WEIGHT: f64 = 0.8;
const USUAL_TOKENS: f64 = 100.0;

#[derive(Debug, Clone, Copy)]
struct Entry {
    message: u32,
    part: u32,
    passage: u32,
    tokens: u32,
}

#[derive(Debug, Default)]
pub(crate) struct Index {
    /// For each stem, the number of an entry for each time that it occurs, in order.
    postings: FxHashMap<u32, Vec<u32>>,
    entries: Vec<Entry>,
    /// By index, each message that has been indexed, and its first entry. Earlier entries for that index are dead.
    messages: Vec<Option<(Arc<Original>, u32)>>,
    dead: usize,
    updates: Updates,
    /// All messages ahead of this index are up to date.
    next: usize,
}

/// A passage that matches a query.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Hit<'a> {
    pub placed: Placed<'a>,
    pub passage: usize,
    pub score: f64,
}

impl<'a> Hit<'a> {
    pub(crate) fn text(&self) -> &'a str {
        &self.placed.part.text[self.bytes()]
    }

    pub(crate) fn bytes(&self) -> Range<usize> {
        self.placed.part.passages()[self.passage].bytes.clone()
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        (self.placed.reference, self.passage) == (other.placed.reference, other.passage)
    }

    /// Whether one of these texts shows the passage.
    pub(crate) fn is_among(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| substring::contains(text, self.text().trim()))
    }
}

impl Index {
    /// Indexes what is new in the archive. It stops after about `bytes` bytes of text, and goes on from there next time.
    pub(crate) fn catch_up(&mut self, archive: &mut Archive, mut bytes: usize) {
        self.next = self.next.min(archive.take_first_change().unwrap_or(usize::MAX));
        if self.dead > self.entries.len() / 2 {
            *self = Self::default();
        }
        (archive.len()..self.messages.len()).for_each(|index| self.forget(index));
        self.messages.resize(archive.len(), None);
        while self.next < archive.len() && bytes > 0 {
            let (index, original) = (self.next, archive.get(self.next));
            if self.messages[index].as_ref().map(|(known, _)| Arc::as_ptr(known)) != original.map(Arc::as_ptr) {
                self.forget(index);
                self.messages[index] = original.map(|original| (Arc::clone(original), self.entries.len() as u32));
                bytes = bytes.saturating_sub(self.add(archive, index));
            }
            self.next += 1;
        }
    }

    pub(crate) fn is_up_to_date(&self, archive: &Archive) -> bool {
        self.next == archive.len() && archive.is_whole() && !archive.has_changed()
    }

    fn forget(&mut self, index: usize) {
        if let Some((_, first)) = self.messages[index].take() {
            self.dead +=
                self.entries[first as usize..].iter().take_while(|entry| entry.message as usize == index).count();
        }
    }

    /// Returns the bytes of the message's text.
    fn add(&mut self, archive: &Archive, index: usize) -> usize {
        let (mut bytes, is_prompt) = (0, index == 0 && archive.get(0).is_some_and(|first| first.role == Role::System));
        for (number, placed) in
            archive.parts(index).enumerate().filter(|(_, placed)| !is_prompt && !archive.is_recall(*placed))
        {
            let part = placed.part;
            self.updates.add(placed, archive.call_of(placed));
            for (passage, found) in part.passages().iter().enumerate() {
                let entry = self.entries.len() as u32;
                let name = if passage == 0 { words::stems(&part.name) } else { Vec::new() };
                for stem in words::stems_to_find_by(&part.text[found.bytes.clone()]).into_iter().chain(name) {
                    self.postings.entry(stem).or_default().push(entry);
                }
                self.entries.push(Entry {
                    message: index as u32,
                    part: number as u32,
                    passage: passage as u32,
                    tokens: found.tokens,
                });
            }
            bytes += part.text.len();
        }
        bytes
    }

    /// Why a part may no longer be true, if it may not.
    pub(crate) fn outdated(&self, archive: &Archive, placed: Placed<'_>) -> Option<Outdated> {
        self.updates.why_outdated(archive, placed, archive.call_of(placed)?)
    }

    fn is_live(&self, entry: u32) -> bool {
        let message = self.messages.get(self.entries[entry as usize].message as usize);
        matches!(message, Some(Some((_, first))) if *first <= entry)
    }

    /// The passages that best match `query`, the best first, out of the messages for which `is_wanted` holds.
    pub(crate) fn find<'a>(
        &self,
        archive: &'a Archive,
        query: &str,
        is_wanted: &dyn Fn(usize) -> bool,
    ) -> Vec<Hit<'a>> {
        let mut stems = words::stems(query);
        // A word that occurs nowhere may have been written in pieces, as "16 GB" for "16GB".
        if stems.iter().any(|stem| !self.postings.contains_key(stem)) {
            stems = words::stems_to_find_by(query);
        }
        let mut lists: Vec<_> = words::distinct(stems).iter().filter_map(|stem| self.postings.get(stem)).collect();
        lists.sort_by_cached_key(|list| list.len());
        lists.truncate(MOST_WORDS);

        let (mut scores, mut room, mut common) = (FxHashMap::<u32, f64>::default(), MOST_POSTINGS, Vec::new());
        for list in lists {
            if list.len() > room && !scores.is_empty() {
                common.push(list);
                continue;
            }
            let (latest, rarity) = (&list[list.len().saturating_sub(MOST_POSTINGS)..], self.rarity(list));
            room = room.saturating_sub(latest.len());
            for run in latest.chunk_by(u32::eq).filter(|run| self.is_live(run[0])) {
                *scores.entry(run[0]).or_default() += rarity * self.frequency(run[0], run.len());
            }
        }
        let is_wanted = |entry: u32| is_wanted(self.entries[entry as usize].message as usize);
        let mut ranked = Self::best(scores.into_iter().collect(), &is_wanted);
        for list in common {
            let rarity = self.rarity(list);
            for (entry, score) in &mut ranked {
                let count = list[list.partition_point(|other| other < entry)..]
                    .iter()
                    .take_while(|other| *other == entry)
                    .count();
                *score += rarity * self.frequency(*entry, count);
            }
        }
        let hit = |(entry, score): (u32, f64)| {
            let Entry { message, part, passage, .. } = self.entries[entry as usize];
            // The planner may search an index that is behind the archive, and then plans again once it has caught up.
            let (indexed, _) = self.messages[message as usize].as_ref()?;
            archive.get(message as usize).filter(|original| Arc::ptr_eq(original, indexed))?;
            Some(Hit { placed: archive.parts(message as usize).nth(part as usize)?, passage: passage as usize, score })
        };
        Self::best(ranked, &|_| true).into_iter().filter_map(hit).collect()
    }

    /// The best of the wanted entries, in order. Of passages with one score, the one that came later is first.
    fn best(scored: Vec<(u32, f64)>, is_wanted: &dyn Fn(u32) -> bool) -> Vec<(u32, f64)> {
        let mut best: Vec<(u32, f64)> = Vec::new();
        for (entry, score) in scored {
            let is_better = |other: &(u32, f64)| (rank(other.1), other.0) > (rank(score), entry);
            if !best.get(MOST_RANKED - 1).is_some_and(is_better) && is_wanted(entry) {
                best.insert(best.partition_point(is_better), (entry, score));
                best.truncate(MOST_RANKED);
            }
        }
        best
    }

    fn rarity(&self, list: &[u32]) -> f64 {
        // The share of passages with a very common word is judged by its latest postings.
        let latest = &list[list.len().saturating_sub(MOST_POSTINGS / 10)..];
        let holding = latest.chunk_by(u32::eq).filter(|run| self.is_live(run[0])).count() * list.len() / latest.len();
        self.rarity_of_word_in(holding)
    }

    /// The score of a word that is in one passage alone.
    pub(crate) fn score_of_a_unique_word(&self) -> f64 {
        self.rarity_of_word_in(1)
    }

    /// The score of a passage of the usual length that has each rare word of `query` once.
    pub(crate) fn score_of_rare_words(&self, query: &str) -> f64 {
        let unique = self.score_of_a_unique_word();
        let rarity = |stem| self.postings.get(stem).map_or(unique, |list| self.rarity(list));
        let stems = words::distinct(words::stems(query));
        stems.iter().take(MOST_WORDS).map(rarity).filter(|rarity| *rarity > unique / 2.0).sum()
    }

    fn rarity_of_word_in(&self, holding: usize) -> f64 {
        let others = (self.entries.len() - self.dead).saturating_sub(holding).max(1);
        let bits = log2(1.0 + others as f64 / (holding as f64 + 0.5));
        // A question in everyday words has many that say little, and they must not add up to more than one that is rare.
        bits * bits.sqrt()
    }

    fn frequency(&self, entry: u32, count: usize) -> f64 {
        let length =
            1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * f64::from(self.entries[entry as usize].tokens) / USUAL_TOKENS;
        count as f64 * (SATURATION + 1.0) / (count as f64 + SATURATION * length)
    }
}
