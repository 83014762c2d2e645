//! For each term of a history, the share of a refetch that showing it is expected to save.

use std::cell::LazyCell;

use ebbline_text::terms::Term;

use crate::evidence::{Evidence, SourceUse};
use crate::features::TermFeatures;
use crate::trees::TREES;

/// The chances of the terms that nothing in view shows yet.
#[derive(Debug)]
pub struct Chances<'e> {
    evidence: &'e Evidence<'e>,
    by_term: Vec<f64>,
    /// How often the text that has been chosen to stay shows each term.
    showings: Vec<u32>,
}

impl<'e> Chances<'e> {
    /// Scores every term that is not covered.
    pub fn of(evidence: &'e Evidence<'e>) -> Self {
        let terms = evidence.terms.len();
        let mut chances = Self { evidence, by_term: vec![0.0; terms], showings: vec![0; terms] };
        let has_terms_to_score =
            |passage: usize| evidence.terms_of(passage).iter().any(|number| evidence.is_scored_in(*number, passage));
        let mut scored = Vec::new();
        for used in evidence.sources.iter().filter(|used| used.passages.clone().any(has_terms_to_score)) {
            chances.score(used, &mut scored);
        }
        chances
    }

    /// Most terms of a passage have been seen only there, and so score alike. `scored` remembers their chances.
    fn score(&mut self, used: &SourceUse<'_>, scored: &mut Vec<(TermFeatures, f64)>) {
        let evidence = self.evidence;
        let (of_the_source, of_passages) = evidence.features(used);
        let for_source = TREES.for_source(&of_the_source);
        for (passage, features) in used.passages.clone().zip(&of_passages) {
            let for_passage = LazyCell::new(|| TREES.for_passage(for_source, features));
            scored.clear();
            for &number in evidence.terms_of(passage).iter().filter(|number| evidence.is_scored_in(**number, passage)) {
                let own = evidence.term_features(number);
                let known = scored.iter().find(|(other, _)| *other == own).map(|(_, chance)| *chance);
                self.by_term[number as usize] = known.unwrap_or_else(|| {
                    let chance = TREES.chance(*for_passage, &own);
                    scored.push((own, chance));
                    chance
                });
            }
        }
    }

    /// The sum over the terms of a passage that are not shown.
    pub fn in_passage(&self, passage: usize) -> f64 {
        self.evidence.terms_of(passage).iter().map(|number| self.unshown(*number as usize)).sum()
    }

    /// The same over all the passages from this one on. A term that several of them hold counts once.
    pub fn from_passage(&self, first: usize) -> f64 {
        let held = self.evidence.terms.iter().enumerate().filter(|(_, term)| term.latest as usize > first);
        held.map(|(number, _)| self.unshown(number)).sum()
    }

    /// Notes that a text with these terms stays in view, so that no other gains by showing them.
    pub fn show(&mut self, terms: &[Term]) {
        for number in terms.iter().filter_map(|term| self.evidence.numbers.get(term)) {
            self.showings[*number as usize] += 1;
        }
    }

    /// Undoes [`Self::show`], and returns the sum over the terms that nothing shows any longer.
    pub fn hide(&mut self, terms: &[Term]) -> f64 {
        let mut lost = 0.0;
        for number in terms.iter().filter_map(|term| self.evidence.numbers.get(term)) {
            self.showings[*number as usize] -= 1;
            lost += self.unshown(*number as usize);
        }
        lost
    }

    fn unshown(&self, number: usize) -> f64 {
        if self.showings[number] == 0 { self.by_term[number] } else { 0.0 }
    }
}
