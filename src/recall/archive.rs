//! The text of every message of the history, in view or not. Ledgers and searches are made from it.
//!
//! It is derived from the log and never stored. What is costly to work out about a text is kept from its first use on.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::TOOL;
use super::action::{Action, Effect};
use crate::base::lines;
use crate::base::passages::{self, Passage};
use crate::base::terms::{self, Term};
use crate::formats::fingerprint::chain;
use crate::log::{Digest, History};
use crate::model::message::{Block, Kind, Message, Role};
use crate::model::reference::Ref;
use crate::view::voice::{self, Voice};
use crate::view::{Origin, View, preview};

/// A result's call is looked for this many messages back.
const CALL_REACH: usize = 256;
const PREVIEW_CHARS: usize = 64;
const LONGEST_COLUMN_NAMES: usize = 400;
/// The starts of the names under which an edit takes the text to replace, and the text to put in its place.
const OLD_TEXT: [&str; 8] =
    ["old:", "old_str", "oldStr", "old_text:", "oldText:", "old_content:", "oldContent:", "old_code:"];
const NEW_TEXT: [&str; 8] =
    ["new:", "new_str", "newStr", "new_text:", "newText:", "new_content:", "newContent:", "new_code:"];

/// What a text is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Source {
    User,
    Reply,
    /// A reply that ends with an action for the host to run.
    Command,
    Call,
    Result,
    /// Tool output that the host sent as the user's text.
    Output,
    /// The text of a file that is attached to a message.
    Document,
    /// A system message, or a note of the host's.
    Host,
}

impl Source {
    pub(crate) fn is_action(self) -> bool {
        matches!(self, Self::Call | Self::Command)
    }
}

/// One block of a message.
#[derive(Debug)]
pub(crate) struct Part {
    pub block: usize,
    pub text: String,
    pub tokens: u32,
    /// The tool that is called, the person who speaks, or the title of a document.
    pub name: String,
    pub id: String,
    pub file: String,
    pub failed: bool,
    pub attachments: usize,
    source: Source,
    /// It is output if it follows a command.
    is_ambiguous: bool,
    replaced_text: OnceLock<Range<usize>>,
    passages: OnceLock<Vec<Passage>>,
    terms: OnceLock<Vec<Vec<Term>>>,
    action: OnceLock<Action>,
    preview: OnceLock<String>,
}

impl Part {
    fn new(message: &Message, number: usize, block: &Block) -> Option<Self> {
        let voice = (message.role == Role::User && block.kind == Kind::Text).then(|| Voice::of(message, block));
        let source = match (message.role, block.kind, voice) {
            _ if block.is_programmatic() => return None,
            (_, Kind::Thinking | Kind::Compaction, _) => return None,
            (_, Kind::Call, _) => Source::Call,
            (_, Kind::Result, _) => Source::Result,
            // These are the calls and results of tools that the provider runs, and blocks that we do not know.
            (_, Kind::Other, _) | (.., Some(Voice::Output)) => Source::Output,
            (_, Kind::Media, _) if !block.text.is_empty() => Source::Document,
            (Role::System, ..) | (.., Some(Voice::Host)) => Source::Host,
            (Role::User, ..) => Source::User,
            _ if number + 1 == message.blocks.len() && voice::ends_in_an_action(message) => Source::Command,
            _ => Source::Reply,
        };
        Some(Self {
            block: number,
            text: block.text.clone(),
            tokens: block.tokens,
            name: block.name.clone(),
            id: block.id.clone(),
            file: block.file.clone(),
            failed: block.failed,
            attachments: block.media.len(),
            source,
            is_ambiguous: voice == Some(Voice::Ambiguous),
            replaced_text: OnceLock::new(),
            passages: OnceLock::new(),
            terms: OnceLock::new(),
            action: OnceLock::new(),
            preview: OnceLock::new(),
        })
    }

    /// The passages join to the text. None reaches across an end of [`Self::replaced_text`].
    pub(crate) fn passages(&self) -> &[Passage] {
        self.passages.get_or_init(|| {
            let Range { start, end } = self.replaced_text();
            let mut passages = Vec::new();
            for within in [0..start, start..end, end..self.text.len()] {
                passages::cut(&self.text, within, &mut passages);
            }
            passages
        })
    }

    /// Where the arguments of an edit hold the text that it took out of its file.
    pub(crate) fn replaced_text(&self) -> Range<usize> {
        let argument = |names: &[&str], from: usize| Some(from + lines::find_later(&self.text[from..], names)?);
        let find = || {
            let start = argument(&OLD_TEXT, 0)?;
            Some(start..argument(&NEW_TEXT, start).unwrap_or(self.text.len()))
        };
        let may_edit = || self.source == Source::Call && self.action().effect != Effect::Looks;
        self.replaced_text.get_or_init(|| may_edit().then(find).flatten().unwrap_or_default()).clone()
    }

    /// The bytes of each run of consecutive passages among these, which are in order.
    pub(crate) fn stretches(&self, passages: &[usize]) -> Vec<Range<usize>> {
        let bytes = |run: &[usize]| self.passages()[run[0]].bytes.start..self.passages()[run[run.len() - 1]].bytes.end;
        passages.chunk_by(|one, next| one + 1 == *next).map(bytes).collect()
    }

    /// The first line, if it names the columns of a table in which these later bytes lie.
    pub(crate) fn columns_of(&self, bytes: Range<usize>) -> Option<&str> {
        let names = self.text.lines().next().filter(|names| bytes.start > 0 && names.len() <= LONGEST_COLUMN_NAMES)?;
        let row = self.text[bytes].lines().next()?;
        let has_same_columns = |mark: u8| {
            let [in_names, in_row] = [names, row].map(|line| line.bytes().filter(|byte| *byte == mark).count());
            in_names >= 2 && in_names == in_row
        };
        (has_same_columns(b'|') || has_same_columns(b',') || has_same_columns(b'\t')).then_some(names)
    }

    /// The terms of each passage.
    pub(crate) fn terms(&self) -> &[Vec<Term>] {
        let mut found = Vec::new();
        let of = |passage: &Passage| {
            found.clear();
            terms::collect(&self.text[passage.bytes.clone()], &mut found);
            found.clone()
        };
        self.terms.get_or_init(|| self.passages().iter().map(of).collect())
    }

    /// What the part does, if it is a call or a command.
    pub(crate) fn action(&self) -> &Action {
        let is_call = self.source == Source::Call;
        self.action.get_or_init(|| Action::of(if is_call { &self.name } else { "" }, &self.file, self.command()))
    }

    /// A call's arguments, or the action with which a reply ends.
    pub(crate) fn command(&self) -> &str {
        let fenced =
            self.text.trim_end().strip_suffix("```").and_then(|open| open.rsplit_once("```")?.1.split_once('\n'));
        fenced.filter(|_| self.source == Source::Command).map_or(&self.text, |(_, command)| command)
    }

    pub(crate) fn preview(&self) -> &str {
        self.preview.get_or_init(|| preview::line(&self.text, PREVIEW_CHARS))
    }
}

#[derive(Debug)]
pub(crate) struct Original {
    fingerprint: u64,
    pub role: Role,
    pub parts: Vec<Part>,
    has_one_block: bool,
}

/// A part, with its place in the history.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Placed<'a> {
    pub index: usize,
    pub reference: Ref,
    pub source: Source,
    pub part: &'a Part,
}

impl<'a> Placed<'a> {
    /// What the assistant said here, apart from a command. It is empty for any other source.
    pub(crate) fn prose(self) -> &'a str {
        let text = &self.part.text;
        let fenced = || text.trim_end().strip_suffix("```").and_then(|open| open.rsplit_once("```"));
        match self.source {
            Source::Reply => text,
            Source::Command => fenced().map_or_else(|| text.split('<').next().unwrap_or_default(), |(prose, _)| prose),
            _ => "",
        }
    }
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
        let original = Original { fingerprint, role: message.role, parts, has_one_block: message.blocks.len() == 1 };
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
