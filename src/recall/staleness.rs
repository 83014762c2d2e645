//! Whether a text is still true: its file or record may have been written to since, or its call answered anew.

use std::fmt;

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::action::{Effect, name_of, sets_the_plan};
use super::archive::Archive;
use super::part::{Placed, Source};
use super::shell::has_extension;
use crate::base::lines::Lines;
use crate::model::reference::Ref;

/// Only this many of the latest writes to files of one name are looked at.
const MOST_WRITES: usize = 64;
/// A call's result is looked for this many messages on.
const RESULT_REACH: usize = 32;
/// The files of a search's hits are taken from this many of its lines.
const MOST_HITS: usize = 100;

/// Why a text may not be true, with the index of the message that shows it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outdated {
    NeverWritten(usize),
    FileChanged(usize),
    FilesMayHaveChanged(usize),
    RecordMayHaveChanged(usize),
    AnsweredAnew(usize),
    PlannedAnew(usize),
}

impl fmt::Display for Outdated {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (what, index) = match *self {
            Self::NeverWritten(index) => ("failed", index),
            Self::FileChanged(index) => ("written to", index),
            Self::FilesMayHaveChanged(index) => ("perhaps written to", index),
            Self::RecordMayHaveChanged(index) => ("perhaps changed", index),
            Self::AnsweredAnew(index) => ("run again", index),
            Self::PlannedAnew(index) => ("planned anew", index),
        };
        write!(formatter, "{what} in {}", Ref::Message(index))
    }
}

/// Where the history has what may outdate earlier texts. Each place is checked against the archive when it is used, so
/// those of messages that have gone since do no harm.
#[derive(Debug, Default)]
pub(crate) struct Updates {
    /// The indexes of the messages that write files or change records, by a hash of the file's name or the record's id.
    named: FxHashMap<u32, Vec<u32>>,
    unnamed: Vec<u32>,
    /// The message and the block of the latest answer to each call, by a hash of its tool and arguments.
    answers: FxHashMap<u64, (usize, usize)>,
    /// The indexes of the messages that set the agent's plan.
    plans: Vec<u32>,
}

impl Updates {
    /// Those from the message at `first` on.
    pub(crate) fn since(archive: &Archive, first: usize) -> Self {
        let mut updates = Self::default();
        for placed in (first..archive.len()).flat_map(|index| archive.parts(index)) {
            updates.add(placed, archive.call_of(placed));
        }
        updates
    }

    /// Takes in the next part of the history, with the action that it is or answers.
    pub(crate) fn add(&mut self, placed: Placed<'_>, call: Option<Placed<'_>>) {
        if placed.source.is_action() {
            let action = placed.part.action();
            let records = action.records.iter().copied().filter(|_| !action.only_shows);
            for name in action.written.iter().map(|path| name_of(path)).chain(records) {
                self.named.entry(name.into()).or_default().push(placed.index as u32);
            }
            self.unnamed.extend((!action.may_write.is_empty()).then_some(placed.index as u32));
            self.plans.extend(is_plan(placed).then_some(placed.index as u32));
        } else if let Some(call) = call {
            self.answers.insert(hash_of(call), (placed.index, placed.part.block));
        }
    }

    /// `call` is the action that `placed` is or answers.
    pub(crate) fn why_outdated(&self, archive: &Archive, placed: Placed<'_>, call: Placed<'_>) -> Option<Outdated> {
        let own = call.part.action();
        let is_later = |other: &Placed<'_>| (other.index, other.part.block) > (call.index, call.part.block);
        let latest = |indexes: &[u32], counts: &dyn Fn(Placed<'_>) -> bool| {
            let later = indexes
                .iter()
                .rev()
                .take(MOST_WRITES)
                .map(|index| *index as usize)
                .filter(|index| *index >= call.index);
            let mut parts = later.flat_map(|index| archive.parts(index)).filter(is_later);
            parts.find(|other| other.source.is_action() && counts(*other)).map(|writer| writer.index)
        };
        if placed.source.is_action() {
            // A call is a copy of a file only if it wrote one.
            if own.effect != Effect::WritesFiles {
                return is_plan(call).then(|| latest(&self.plans, &is_plan))?.map(Outdated::PlannedAnew);
            }
            if let Some(index) = failed_write(archive, call) {
                return Some(Outdated::NeverWritten(index));
            }
        }
        let mut paths: Vec<_> = own.paths.iter().map(String::as_str).collect();
        if own.only_shows && !paths.iter().any(|path| has_extension(path)) {
            paths.extend(files_of_hits(&placed.part.text));
            paths.dedup();
        }
        let written = paths.iter().filter_map(|path| {
            latest(self.named.get(&name_of(path).into())?, &|other| {
                other.part.action().written.iter().any(|written| is_same_file(path, written))
                    && failed_write(archive, other).is_none()
            })
        });
        let may_write = |other: Placed<'_>| {
            other.part.action().may_write.iter().any(|pattern| paths.iter().any(|path| may_hold(pattern, path)))
        };
        let changed = written.max().map(Outdated::FileChanged);
        let changed = changed.or_else(|| latest(&self.unnamed, &may_write).map(Outdated::FilesMayHaveChanged));
        // Calls share the ids of a user or a project, so only one that has all of these is about the same record.
        let changes_the_record = |other: Placed<'_>| {
            let action = other.part.action();
            !action.only_shows
                && own.records.iter().all(|id| action.records.contains(id))
                && failed_write(archive, other).is_none()
        };
        let record = own.records.last().filter(|_| own.only_shows).and_then(|id| self.named.get(&(*id).into()));
        let changed = changed.or_else(|| latest(record?, &changes_the_record).map(Outdated::RecordMayHaveChanged));
        let may_be_replaced = !own.is_a_deed || placed.part.seems_failed();
        changed.or_else(|| may_be_replaced.then(|| self.answered_anew(archive, placed, hash_of(call)))?)
    }

    fn answered_anew(&self, archive: &Archive, answer: Placed<'_>, call: u64) -> Option<Outdated> {
        let &(index, block) = self.answers.get(&call).filter(|(index, _)| *index > answer.index)?;
        let latest = archive.parts(index).find(|placed| placed.part.block == block)?;
        let differs = !answer.source.is_action() && latest.part.text != answer.part.text;
        (differs && hash_of(archive.cause(latest)?) == call).then_some(Outdated::AnsweredAnew(index))
    }
}

/// A tool with such a name that changes something, as `cancel_plan` does, is about some other plan.
fn is_plan(call: Placed<'_>) -> bool {
    call.part.action().effect == Effect::Looks && sets_the_plan(call.part.tool())
}

/// A search through a folder puts the file ahead of each line that it shows.
fn files_of_hits(text: &str) -> impl Iterator<Item = &str> {
    let places = Lines(text).take(MOST_HITS).filter_map(|line| Some(line.split_once(':')?.0));
    places.filter(|place| has_extension(place))
}

fn hash_of(call: Placed<'_>) -> u64 {
    xxh3_64_with_seed(call.part.command().as_bytes(), xxh3_64(call.part.tool().as_bytes()))
}

/// Whether one path ends with the other, as a whole path does with a relative one.
fn is_same_file(one: &str, other: &str) -> bool {
    let steps = |path| str::rsplit(path, ['/', '\\']).take_while(|step| !matches!(*step, "" | "." | ".." | "~"));
    one == other || steps(one).zip(steps(other)).all(|(one, other)| one == other)
}

/// Whether a folder or a pattern may take in a path. Either may be relative, so only its last steps are looked for.
fn may_hold(pattern: &str, path: &str) -> bool {
    let is_in_the_path = |step: &str| {
        let (start, end) =
            (step.split(['*', '?']).next().unwrap_or(step), step.rsplit(['*', '?']).next().unwrap_or(step));
        path.split('/')
            .any(|own| if start == step { own == step } else { own.starts_with(start) && own.ends_with(end) })
    };
    let steps = pattern.rsplit('/').filter(|step| !matches!(*step, "" | "." | ".." | "~"));
    steps.take(if path.starts_with('/') { 2 } else { 1 }).all(is_in_the_path)
}

/// The index of the result which says that a call has written nothing.
fn failed_write(archive: &Archive, call: Placed<'_>) -> Option<usize> {
    let mut later = (call.index..call.index + RESULT_REACH).flat_map(|index| archive.parts(index));
    let is_its_result = |result: &Placed<'_>| {
        matches!(result.source, Source::Result | Source::Output)
            && result.part.id == call.part.id
            && (!call.part.id.is_empty()
                || archive.cause(*result).is_some_and(|cause| cause.reference == call.reference))
    };
    let result = (!call.part.action().is_shell).then(|| later.find(is_its_result))??;
    result.part.seems_failed().then_some(result.index)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_holds_only_the_files_that_it_could_match() {
        let held =
            |patterns: &[&str]| patterns.iter().filter(|pattern| may_hold(pattern, "/testbed/src/builder.py")).count();
        assert_eq!(held(&["", "*", "src", "./src/", "src/*.py", "**/b*.py"]), 6);
        assert_eq!(held(&["build", "test", "/tmp/x/src", "/tmp/repro_*.py", "*.log"]), 0);
    }
}
