//! A view's sizes, pairs and rounds. Most steps only add messages, so the last survey is carried on where it can be.

use std::sync::{Mutex, PoisonError};

use super::{Measure, View};
use crate::head::Head;
use crate::message::{Kind, Role};
use crate::profile::Profile;
use crate::rules::pairing::Pairing;
use crate::rules::rounds::{self, Round};
use crate::tokens::ImageCost;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Survey {
    pub measure: Measure,
    pub pairing: Pairing,
    pub rounds: Vec<Round>,
}

/// All that a survey depends on, besides the items.
type Basis = (u32, u64, ImageCost, bool);

/// The last survey of a view, which whatever changes or removes an item must drop. A copy of the view starts without.
#[derive(Debug, Default)]
pub(super) struct LastSurvey(Mutex<Option<(Basis, Survey)>>);

impl Clone for LastSurvey {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Survey {
    pub(crate) fn of(view: &View, head: &Head, profile: &Profile) -> Self {
        let basis = (head.tokens, head.bytes, profile.images, profile.keeps_thinking);
        let mut last = view.last_survey.0.lock().unwrap_or_else(PoisonError::into_inner);
        let carried_on =
            last.take().filter(|(old, _)| *old == basis).and_then(|(_, old)| old.carry_on(view, head, profile));
        debug_assert!(carried_on.as_ref().is_none_or(|survey| *survey == Self::afresh(view, head, profile)));
        let survey = carried_on.unwrap_or_else(|| Self::afresh(view, head, profile));
        *last = Some((basis, survey.clone()));
        survey
    }

    pub(crate) fn afresh(view: &View, head: &Head, profile: &Profile) -> Self {
        let pairing = Pairing::of(view);
        Self { measure: Measure::of(view, head, profile), rounds: rounds::survey(view, &pairing), pairing }
    }

    /// Adds the items that are new, unless one of them may bear on what was found of the others.
    fn carry_on(mut self, view: &View, head: &Head, profile: &Profile) -> Option<Self> {
        let first_new = self.rounds.last().filter(|_| self.pairing.is_complete())?.items.end;
        let mut hides_thinking = false;
        for item in &view.items[first_new..] {
            let message = &item.message;
            hides_thinking |= !profile.keeps_thinking && message.role == Role::User && !message.has(Kind::Result);
            if message.role == Role::System || message.has(Kind::Compaction) || message.has(Kind::Other) {
                return None;
            }
        }
        let old_pairs = self.pairing.pairs.len();
        if hides_thinking {
            self.measure = Measure::of(view, head, profile);
        } else {
            self.measure.extend(view, profile, 0, 0);
        }
        self.pairing.extend(view, first_new);
        rounds::extend(&mut self.rounds, view, first_new, &self.pairing.pairs[old_pairs..], &self.pairing.running);
        Some(self)
    }
}
