//! One block of a message of the history. What is costly to work out about its text is kept from its first use on.

use std::ops::Range;
use std::sync::OnceLock;

use super::action::{Action, Effect};
use super::written_call::WrittenCall;
use crate::base::lines;
use crate::base::passages::{self, Passage};
use crate::base::terms::{self, Term};
use crate::model::message::{Block, Kind, Message, Role};
use crate::model::reference::Ref;
use crate::view::preview;
use crate::view::voice::{self, Voice};

const PREVIEW_CHARS: usize = 64;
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
    pub(super) source: Source,
    /// It is output if it follows a command.
    pub(super) is_ambiguous: bool,
    tagged: Option<Box<WrittenCall>>,
    seems_failed: OnceLock<bool>,
    replaced_text: OnceLock<Range<usize>>,
    passages: OnceLock<Vec<Passage>>,
    terms: OnceLock<Vec<Vec<Term>>>,
    action: OnceLock<Action>,
    preview: OnceLock<String>,
}

impl Part {
    pub(super) fn new(message: &Message, number: usize, block: &Block) -> Option<Self> {
        let voice = (message.role == Role::User && block.kind == Kind::Text).then(|| Voice::of(message, block));
        let source = match (message.role, block.kind, voice) {
            _ if block.is_programmatic() => return None,
            (_, Kind::Thinking | Kind::Compaction, _) => return None,
            (_, Kind::Call, _) => Source::Call,
            (_, Kind::Result, _) => Source::Result,
            // A label that is a block of its own only names the call again.
            (.., Some(Voice::Output)) if number + 1 < message.blocks.len() && is_a_label(&block.text) => return None,
            // These are the calls and results of tools that the provider runs, and blocks that we do not know.
            (_, Kind::Other, _) | (.., Some(Voice::Output)) => Source::Output,
            (_, Kind::Media, _) if !block.text.is_empty() => Source::Document,
            (Role::System, ..) | (.., Some(Voice::Host)) => Source::Host,
            (Role::User, ..) => Source::User,
            _ if number + 1 == message.blocks.len() && voice::ends_in_an_action(message) => Source::Command,
            _ => Source::Reply,
        };
        let tagged = (source == Source::Command).then(|| WrittenCall::ending(&block.text).map(Box::new)).flatten();
        Some(Self {
            block: number,
            text: block.text.clone(),
            tokens: block.tokens,
            name: block.name.clone(),
            id: block.id.clone(),
            file: tagged.as_ref().map_or(block, |tagged| &tagged.call).file.clone(),
            failed: block.failed,
            attachments: block.media.len(),
            source,
            is_ambiguous: voice == Some(Voice::Ambiguous),
            tagged,
            seems_failed: OnceLock::new(),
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
        self.action.get_or_init(|| Action::of(self.tool(), &self.file, self.command()))
    }

    /// The tool that is called. It is empty for a bare command.
    pub(crate) fn tool(&self) -> &str {
        match &self.tagged {
            Some(tagged) => &tagged.call.name,
            None if self.source == Source::Call => &self.name,
            None => "",
        }
    }

    /// A call's arguments, or the action with which a reply ends.
    pub(crate) fn command(&self) -> &str {
        match &self.tagged {
            Some(tagged) => &tagged.call.text,
            None if self.source == Source::Command => {
                voice::fenced(&self.text).map_or(&self.text, |(.., command)| command)
            }
            None => &self.text,
        }
    }

    fn prose(&self) -> &str {
        match (self.source, &self.tagged) {
            (Source::Reply, _) => &self.text,
            (Source::Command, Some(tagged)) => &self.text[..tagged.start],
            (Source::Command, None) => voice::fenced(&self.text).map_or(&self.text, |(prose, ..)| prose),
            _ => "",
        }
    }

    /// About how many of its tokens are the assistant's words, apart from a command.
    pub(super) fn prose_tokens(&self) -> u32 {
        (u64::from(self.tokens) * self.prose().len() as u64 / self.text.len().max(1) as u64) as u32
    }

    /// Whether a result is flagged as a failure, or reads as one.
    pub(crate) fn seems_failed(&self) -> bool {
        self.failed || *self.seems_failed.get_or_init(|| preview::reports_a_failure(&self.text))
    }

    pub(crate) fn preview(&self) -> &str {
        self.preview.get_or_init(|| preview::line(&self.text, PREVIEW_CHARS))
    }
}

fn is_a_label(text: &str) -> bool {
    text.ends_with(':') && !text.contains('\n')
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
        if self.source == Source::Reply { &self.part.text } else { self.part.prose() }
    }
}
