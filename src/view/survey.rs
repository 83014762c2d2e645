//! A view's sizes, pairs and rounds. Most steps only add messages, so the last survey is carried on where it can be.

use std::sync::Arc;

use super::{Item, Measure, View};
use crate::formats::head::Head;
use crate::model::media::MediaCost;
use crate::model::message::{Block, Kind, Message, Role};
use crate::model::profile::Profile;
use crate::view::pairing::Pairing;
use crate::view::rounds::{self, Round};

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Survey {
    pub measure: Measure,
    pub pairing: Pairing,
    pub rounds: Vec<Round>,
}

/// The survey of an earlier step, which its owner keeps so that the next one need only look at the new messages.
#[derive(Debug, Default)]
pub(crate) struct LastSurvey {
    found: Option<(Basis, Survey)>,
    /// Each item that was surveyed: its message, and how many of its blocks were deleted in the server's cache.
    items: Vec<(Arc<Message>, usize)>,
}

/// Everything but the items that a survey depends on.
#[derive(Debug, PartialEq)]
struct Basis {
    head_tokens: u32,
    head_bytes: u64,
    media: MediaCost,
    keeps_thinking: bool,
}

impl Basis {
    fn of(head: &Head, profile: &Profile) -> Self {
        Self {
            head_tokens: head.tokens,
            head_bytes: head.bytes,
            media: profile.media,
            keeps_thinking: profile.keeps_thinking,
        }
    }
}

impl LastSurvey {
    /// Surveys `view`, and starts from the last survey if the view has only grown since.
    pub(crate) fn survey(&self, view: &View, head: &Head, profile: &Profile) -> Survey {
        self.carry_on(self.unchanged_items(view), view, head, profile)
    }

    /// Does the same, and keeps the survey for the next step.
    pub(crate) fn update(&mut self, view: &View, head: &Head, profile: &Profile) -> Survey {
        let unchanged = self.unchanged_items(view);
        let survey = self.carry_on(unchanged, view, head, profile);
        self.items.truncate(unchanged);
        self.items.extend(view.items[unchanged..].iter().map(|item| (Arc::clone(&item.message), evicted_blocks(item))));
        self.found = Some((Basis::of(head, profile), survey.clone()));
        survey
    }

    fn unchanged_items(&self, view: &View) -> usize {
        let pairs = view.items.iter().zip(&self.items);
        pairs
            .take_while(|(item, (message, evicted))| {
                Arc::ptr_eq(&item.message, message) && evicted_blocks(item) == *evicted
            })
            .count()
    }

    fn carry_on(&self, unchanged: usize, view: &View, head: &Head, profile: &Profile) -> Survey {
        let last = self
            .found
            .as_ref()
            .filter(|(basis, _)| unchanged == self.items.len() && *basis == Basis::of(head, profile));
        let extended = last.and_then(|(_, last)| last.clone().extended(view, head, profile));
        debug_assert!(extended.as_ref().is_none_or(|survey| *survey == Survey::afresh(view, head, profile)));
        extended.unwrap_or_else(|| Survey::afresh(view, head, profile))
    }
}

fn evicted_blocks(item: &Item) -> usize {
    item.slots.iter().filter(|slot| slot.evicted_with.is_some()).count()
}

impl Survey {
    pub(crate) fn afresh(view: &View, head: &Head, profile: &Profile) -> Self {
        let pairing = Pairing::of(view);
        Self { measure: Measure::of(view, head, profile), rounds: rounds::survey(view, &pairing), pairing }
    }

    /// Adds the items that are new, unless one of them may bear on what was found of the others.
    fn extended(mut self, view: &View, head: &Head, profile: &Profile) -> Option<Self> {
        let first_new = self.rounds.last().filter(|_| self.pairing.is_complete())?.items.end;
        let mut hides_thinking = false;
        for item in &view.items[first_new..] {
            let message = &item.message;
            hides_thinking |= !profile.keeps_thinking && message.opens_a_turn();
            let is_programmatic = message.blocks.iter().any(Block::is_programmatic);
            if is_programmatic
                || message.role == Role::System
                || message.has(Kind::Compaction)
                || message.has(Kind::Other)
            {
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
