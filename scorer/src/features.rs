//! Describes a term by small whole numbers. Training and scoring both use this code, so they cannot disagree.

use ebbline_text::terms::Term;

use crate::evidence::{Evidence, Occasions, SourceUse};
use crate::names::{OF_THE_PASSAGE, OF_THE_SOURCE, OF_THE_TERM};

/// Every feature is below this, and the highest value stands for "never".
pub(crate) const LEVELS: usize = 32;
const NEVER: u8 = LEVELS as u8 - 1;

pub(crate) type TermFeatures = [u8; OF_THE_TERM.len()];
pub(crate) type PassageFeatures = [u8; OF_THE_PASSAGE.len()];
pub(crate) type SourceFeatures = [u8; OF_THE_SOURCE.len()];

/// A term that this many turns have shown is too common to say that its passage is in use.
const COMMON: u32 = 6;
const USUAL_TURNS: u32 = 50;
/// Distances in tokens are counted in steps of this many, so that the levels reach far enough.
const TOKEN_STEP: u32 = 100;

/// To how many of a passage's rarer terms each thing has happened, and when it last did.
#[derive(Debug, Default)]
struct Activity {
    written: Occasions,
    shown: Occasions,
    said: Occasions,
    /// How many of all its terms have their home in it.
    at_home: u32,
}

/// Two levels for each doubling: 0, 1, 2, 3, 4, 6, 8, 12, 16 and so on.
fn level(count: u32) -> u8 {
    match count.checked_ilog2() {
        None | Some(0) => count as u8,
        Some(doublings) => (2 * doublings + (count >> (doublings - 1) & 1)).min(u32::from(NEVER) - 1) as u8,
    }
}

impl Evidence<'_> {
    /// Every term with all its features, in the order of [`crate::feature_names`]. This is what the model is trained on.
    pub fn described(&self) -> Vec<(Term, Vec<u8>)> {
        let mut by_number: Vec<_> = self.numbers.iter().collect();
        by_number.sort_unstable_by_key(|(_, number)| **number);
        let mut described = Vec::new();
        for used in &self.sources {
            let (of_the_source, of_passages) = self.features(used);
            for (passage, of_the_passage) in used.passages.clone().zip(of_passages) {
                for &number in self.terms_of(passage).iter().filter(|number| self.is_scored_in(**number, passage)) {
                    let features = [&self.term_features(number)[..], &of_the_passage, &of_the_source].concat();
                    described.push((*by_number[number as usize].0, features));
                }
            }
        }
        described
    }

    /// Long runs come back to old work, so their ages are scaled to those of a run of the usual length.
    fn age(&self, turn: u32) -> u8 {
        level(((self.turn - turn) * USUAL_TURNS).div_ceil(self.turn.max(USUAL_TURNS)))
    }

    fn since(&self, occasions: Occasions) -> u8 {
        if occasions.count == 0 { NEVER } else { self.age(occasions.last) }
    }

    pub(crate) fn term_features(&self, number: u32) -> TermFeatures {
        let term = &self.terms[number as usize];
        [
            term.shape,
            self.since(term.written),
            level(term.written.count),
            self.since(term.shown),
            level(term.shown.count),
            self.since(term.said),
            self.age(term.first_seen),
            level(term.returns),
            term.is_agents_own.into(),
            level(term.passages),
        ]
    }

    /// The features of a source, and those of each of its passages.
    pub(crate) fn features(&self, used: &SourceUse<'_>) -> (SourceFeatures, Vec<PassageFeatures>) {
        let activities: Vec<_> = used.passages.clone().map(|passage| self.activity(passage)).collect();
        let since_written = |at: usize| activities.get(at).map_or(NEVER, |activity| self.since(activity.written));
        let (mut of_passages, mut all_terms, mut all_written) = (Vec::with_capacity(activities.len()), 0, 0);
        for (at, activity) in activities.iter().enumerate() {
            let terms = self.terms_of(used.passages.start + at).len() as u32;
            (all_terms, all_written) = (all_terms + terms, all_written + activity.written.count);
            of_passages.push([
                since_written(at),
                self.since(activity.shown),
                self.since(activity.said),
                level(activity.written.count),
                level(terms),
                (activity.at_home * 10 / terms.max(1)) as u8,
                level(at as u32),
                level((activities.len() - at - 1) as u32),
                since_written(at.wrapping_sub(1)).min(since_written(at + 1)),
            ]);
        }
        (self.source_features(used, level(all_written * 64 / all_terms.max(1))), of_passages)
    }

    fn source_features(&self, used: &SourceUse<'_>, share_written: u8) -> SourceFeatures {
        let (file, name) = (self.file_of(used).unwrap_or_default(), self.file_name_of(used).unwrap_or_default());
        [
            used.source.kind as u8,
            used.source.call.map_or(0, |call| 1 + call.effect as u8),
            level(used.source.tokens),
            self.age(used.turn),
            level(self.turn - used.turn),
            level((self.tokens - used.tokens) / TOKEN_STEP),
            level(self.requests.count - used.requests),
            level(used.drawn_on.count),
            self.since(used.drawn_on),
            share_written,
            level(file.named.count),
            self.since(file.named),
            self.since(name.shown),
            self.since(name.said),
            level(file.written.count),
            level(file.drawn_on.count),
            self.since(file.drawn_on),
            level(self.turn),
            level(self.turn - self.requests.last),
            self.since(self.file_writes),
            level(self.recent_returns.count_ones()),
        ]
    }

    fn activity(&self, passage: usize) -> Activity {
        let add = |all: &mut Occasions, own: Occasions| {
            (all.count, all.last) = (all.count + u32::from(own.count > 0), all.last.max(own.last));
        };
        let mut activity = Activity::default();
        for number in self.terms_of(passage) {
            let term = &self.terms[*number as usize];
            activity.at_home += u32::from(term.home as usize == passage);
            if term.shown.count < COMMON {
                add(&mut activity.written, term.written);
                add(&mut activity.shown, term.shown);
                add(&mut activity.said, term.said);
            }
        }
        activity
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn levels_rise_twice_with_each_doubling() {
        assert_eq!([0, 1, 2, 3, 4, 5, 6, 8, 12, 16, u32::MAX].map(level), [0, 1, 2, 3, 4, 4, 5, 6, 7, 8, 30]);
    }
}
