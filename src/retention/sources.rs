//! The texts of a history as the scorer is told of them, and which of them are out of date.

use std::ops::Range;

use ebbline_scorer::{Call, Effect, Evidence, Kind};

use crate::model::message::Role;
use crate::recall::archive::Archive;
use crate::recall::part::{Placed, Source};
use crate::recall::staleness::{Outdated, Updates};

/// One part of a message.
#[derive(Debug)]
pub(super) struct Listed<'a> {
    pub placed: Placed<'a>,
    /// The call that it is or answers.
    pub call: Option<Placed<'a>>,
    /// Its passages, as numbered across all sources.
    pub passages: Range<usize>,
}

impl Listed<'_> {
    /// Whether it is something that was looked at, or a file that was written whole. In any other text, a plain line
    /// such as "rolled back" may be the one that matters.
    pub(super) fn may_lose_lines(&self) -> bool {
        let Some(action) = self.call.map(|call| call.part.action()) else { return false };
        match self.placed.source {
            Source::Call => action.effect == Effect::WritesFiles && self.placed.part.replaced_text().is_empty(),
            Source::Result | Source::Output => action.only_shows && !self.placed.part.failed,
            _ => false,
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Sources<'a> {
    /// They are in order, as the evidence numbers them.
    pub listed: Vec<Listed<'a>>,
    pub evidence: Evidence<'a>,
    is_assistants_turn: bool,
    updates: Updates,
}

impl<'a> Sources<'a> {
    /// Takes in the message at `index`. Messages are added in order.
    pub(super) fn add(&mut self, archive: &'a Archive, index: usize) {
        let Some(message) = archive.get(index) else { return };
        if message.role == Role::Assistant && !self.is_assistants_turn {
            self.evidence.start_turn();
        }
        self.is_assistants_turn = message.role == Role::Assistant;
        for placed in archive.parts(index) {
            let kind = kind_of(placed);
            let call = archive.call_of(placed);
            self.updates.add(placed, call);
            let passages = self.evidence.add(ebbline_scorer::Source {
                kind,
                tokens: placed.part.tokens,
                call: call
                    .map(|call| call.part.action())
                    .map(|action| Call { effect: action.effect, files: &action.files }),
                passages: placed.part.terms(),
            });
            self.listed.push(Listed { placed, call, passages });
        }
    }

    pub(super) fn outdated(&self, archive: &Archive, number: usize) -> Option<Outdated> {
        let Listed { placed, call, .. } = self.listed[number];
        self.updates.why_outdated(archive, placed, call?)
    }
}

pub(super) fn kind_of(placed: Placed<'_>) -> Kind {
    match placed.source {
        Source::Result | Source::Output if placed.part.failed => Kind::Failure,
        Source::Result | Source::Output | Source::Document => Kind::Output,
        Source::Call | Source::Command => Kind::Action,
        Source::Reply => Kind::Reply,
        Source::User => Kind::User,
        Source::Host => Kind::Host,
    }
}
