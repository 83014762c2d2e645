//! The text of every message of the history, in view or not. Ledgers and searches are made from it.
//!
//! It is derived from the log and never stored.

use std::sync::Arc;

use super::TOOL;
use super::part::{Part, Placed, Source};
use crate::formats::fingerprint::chain;
use crate::log::{Digest, History};
use crate::model::message::{Message, Role};
use crate::model::reference::Ref;
use crate::view::{Origin, View};

/// A result's call is looked for this many messages back.
const CALL_REACH: usize = 256;

#[derive(Debug)]
pub(crate) struct Original {
    fingerprint: u64,
    pub role: Role,
    pub parts: Vec<Part>,
    has_one_block: bool,
    /// The tokens of the assistant's words in it, which every step adds up.
    said: u32,
}

/// The tokens of the assistant's own words in a message.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Said {
    /// The user spoke next.
    Answer(u32),
    /// It went on working.
    Remark(u32),
}

#[derive(Debug, Default)]
pub(crate) struct Archive {
    /// By index. A message is `None` if the host has taken it out, or if it is among the `missing`.
    originals: Vec<Option<Arc<Original>>>,
    missing: Vec<usize>,
    /// The hash of the history that it last followed.
    followed: u64,
    /// The lowest index that has changed since the search index last asked.
    first_change: Option<usize>,
}

impl Archive {
    /// Follows a history that may have changed. New messages are taken from `view` if they are whole there.
    pub(crate) fn follow(&mut self, history: &History, Digest(digest): Digest, view: Option<&View>) {
        let grown =
            history.from(self.originals.len()).fold(self.followed, |hash, (_, seen)| chain(hash, seen.fingerprint));
        let has_only_grown = grown == digest && history.len() >= self.originals.len();
        let first = if has_only_grown { self.originals.len() } else { 0 };
        self.followed = digest;
        if !has_only_grown {
            self.missing.clear();
        }
        if history.len() < self.originals.len() {
            self.note_change(history.len());
        }
        self.originals.resize(history.len(), None);
        for index in first..history.len() {
            let wanted = history.get(index).map(|seen| seen.fingerprint);
            if self.originals[index].as_ref().map(|original| original.fingerprint) == wanted {
                continue;
            }
            self.originals[index] = None;
            self.note_change(index);
            let item = view.and_then(|view| Some(&view.items[view.find(index)?]));
            match item.filter(|item| item.origin == Origin::Original && item.patches.is_empty()).zip(wanted) {
                Some((item, fingerprint)) => self.put(index, fingerprint, &item.message),
                None => self.missing.extend(wanted.map(|_| index)),
            }
        }
    }

    /// Puts a message at `index`. `fingerprint` is the one that the history has for it.
    pub(crate) fn put(&mut self, index: usize, fingerprint: u64, message: &Message) {
        let (blocks, mut parts) = (message.blocks.iter().enumerate(), Vec::with_capacity(message.blocks.len()));
        parts.extend(blocks.filter_map(|(number, block)| Part::new(message, number, block)));
        let said = parts.iter().map(Part::prose_tokens).sum();
        let original =
            Original { fingerprint, role: message.role, parts, has_one_block: message.blocks.len() == 1, said };
        self.originals.resize(self.originals.len().max(index + 1), None);
        self.originals[index] = Some(Arc::new(original));
        self.note_change(index);
    }

    /// The indexes of the messages that have yet to be put in.
    pub(crate) fn missing(&self) -> Vec<usize> {
        self.missing.iter().copied().filter(|index| self.get(*index).is_none()).collect()
    }

    /// Notes that all the missing messages that could be read have been put in.
    pub(crate) fn settle(&mut self) {
        self.missing = Vec::new();
    }

    /// An archive of these messages, each with its index.
    pub(crate) fn of<'a>(messages: impl Iterator<Item = (usize, &'a Message)>) -> Self {
        let mut archive = Self::default();
        messages.for_each(|(index, message)| archive.put(index, message.fingerprint, message));
        archive
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.missing.is_empty()
    }

    fn note_change(&mut self, index: usize) {
        self.first_change = Some(self.first_change.map_or(index, |first| first.min(index)));
    }

    pub(super) fn has_changed(&self) -> bool {
        self.first_change.is_some()
    }

    pub(super) fn take_first_change(&mut self) -> Option<usize> {
        self.first_change.take()
    }

    pub(crate) fn len(&self) -> usize {
        self.originals.len()
    }

    pub(crate) fn get(&self, index: usize) -> Option<&Arc<Original>> {
        self.originals.get(index)?.as_ref()
    }

    pub(crate) fn parts(&self, index: usize) -> impl DoubleEndedIterator<Item = Placed<'_>> {
        let (parts, has_one_block) =
            self.get(index).map_or((&[][..], false), |found| (&found.parts, found.has_one_block));
        parts.iter().map(move |part| self.place(index, part, has_one_block))
    }

    fn place<'a>(&self, index: usize, part: &'a Part, is_alone: bool) -> Placed<'a> {
        let source = match part.source {
            _ if part.is_ambiguous && self.command_before(index).is_some() => Source::Output,
            // What the user answers in words was only shown to them, and not run.
            Source::Command if self.is_plainly_the_users(index + 1) => Source::Reply,
            source => source,
        };
        let reference = if is_alone { Ref::Message(index) } else { Ref::Block { message: index, block: part.block } };
        Placed { index, reference, source, part }
    }

    pub(crate) fn said(&self, index: usize) -> Said {
        match self.get(index) {
            Some(message) if message.role == Role::Assistant && self.is_plainly_the_users(index + 1) => {
                Said::Answer(message.parts.iter().map(|part| part.tokens).sum())
            }
            message => Said::Remark(message.map_or(0, |message| message.said)),
        }
    }

    fn is_plainly_the_users(&self, index: usize) -> bool {
        let first = self.get(index).and_then(|message| message.parts.iter().find(|part| part.source != Source::Host));
        first.is_some_and(|part| part.source == Source::User && !part.is_ambiguous)
    }

    fn command_before(&self, index: usize) -> Option<Placed<'_>> {
        let before = index
            .checked_sub(1)
            .filter(|before| self.get(*before).is_some_and(|message| message.role == Role::Assistant))?;
        self.parts(before).next_back().filter(|last| last.source == Source::Command)
    }

    /// The call or the command that a result or an output answers.
    pub(crate) fn cause(&self, result: Placed<'_>) -> Option<Placed<'_>> {
        if result.source != Source::Result {
            return self.command_before(result.index).filter(|_| result.source == Source::Output);
        }
        // Ids may be missing or used again, so results answer the calls with their id in order, from the last on.
        let is_alike = |placed: &Placed<'_>| placed.part.id == result.part.id;
        let earlier =
            (result.index.saturating_sub(CALL_REACH)..=result.index).rev().flat_map(|index| self.parts(index).rev());
        let mut earlier =
            earlier.skip_while(|placed| !std::ptr::eq(placed.part, result.part)).skip(1).filter(is_alike).peekable();
        let position = std::iter::from_fn(|| earlier.next_if(|placed| placed.source == Source::Result)).count();
        let is_call = |placed: &Placed<'_>| placed.source == Source::Call;
        let mut calls = earlier.skip_while(|placed| !is_call(placed));
        let last = calls.next()?;
        if !result.part.id.is_empty() && position == 0 {
            return Some(last);
        }
        let batch: Vec<_> = [last].into_iter().chain(calls.take_while(is_call)).collect();
        batch.iter().rev().nth(position).or(batch.first()).copied()
    }

    /// The action that a part is or answers.
    pub(crate) fn call_of<'a>(&'a self, placed: Placed<'a>) -> Option<Placed<'a>> {
        if placed.source.is_action() { Some(placed) } else { self.cause(placed) }
    }

    /// Whether a part is a call of the recall tool or its answer, which only repeats other parts.
    pub(crate) fn is_recall(&self, placed: Placed<'_>) -> bool {
        self.call_of(placed).is_some_and(|call| call.source == Source::Call && call.part.name == TOOL)
    }
}
