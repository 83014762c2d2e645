//! The caller's request, as a session holds it between calls: its head, and a hash of each of its messages.
//!
//! A message is parsed and cleaned only if it is new, or has to be put into a view.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use super::host::failure;
use super::redactor::Redactor;
use super::{Effect, Host, Outcome};
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::patch::{Patch, patched, path};
use crate::base::{json, limits, lines};
use crate::formats::head::Head;
use crate::formats::request::{bare_input, has_stored_prompt, is_server_held, no_history, surrogate_repairs};
use crate::model::format::Format;
use crate::model::message::{Marker, Message, Role};

/// The outcomes of redaction are remembered for at most this many messages beyond those of the present list.
const MOST_REMEMBERED: usize = 1 << 16;

/// All of a request but its history, after redaction.
#[derive(Debug)]
pub(super) struct RequestHead {
    pub format: Format,
    pub head: Head,
    /// The part of it that the log may hold.
    pub stored: Value,
    /// The caller's cache markers.
    pub markers: Vec<Marker>,
    /// What redaction and repairs change in the caller's request.
    pub patches: Vec<Patch>,
    pub is_server_held: bool,
    pub has_stored_prompt: bool,
    /// The string that the request has in the place of a list of messages.
    pub bare_input: Option<String>,
}

impl RequestHead {
    /// The one message that an input of one string stands for.
    pub(super) fn bare_message(&self) -> Option<String> {
        Some(json::write(&self.format.dialect().user_message(self.bare_input.as_ref()?)))
    }
}

/// A message of the caller's list, after redaction.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Listed {
    pub fingerprint: u64,
    /// A hash of its text.
    pub spelling: u64,
    /// A repair or redaction has changed it, so the caller's own copy must not be sent.
    pub is_changed: bool,
}

/// The text of the messages from the position `first` on. It is held only during one command.
#[derive(Debug, Default)]
struct Lines {
    first: usize,
    text: String,
    ranges: Vec<Range<usize>>,
}

impl Lines {
    fn new(first: usize, text: String) -> Self {
        let mut ranges = Vec::new();
        let mut start = 0;
        for line in lines::Lines(&text) {
            ranges.push(start..start + line.trim_end_matches('\n').len());
            start += line.len();
        }
        Self { first, text, ranges }
    }

    fn get(&self, position: usize) -> Option<&str> {
        Some(&self.text[self.ranges.get(position.checked_sub(self.first)?)?.clone()])
    }
}

#[derive(Debug)]
pub(super) struct Intake {
    host: Host,
    pub redactor: Redactor,
    head: Option<Arc<RequestHead>>,
    pub list: Vec<Listed>,
    /// How many leading messages of the list were in the last request's too.
    pub kept: usize,
    /// The same count, where a message may be spelled anew, as it is when the caller moves a cache marker.
    pub alike: usize,
    /// The texts of the system messages that open the list.
    pub system_messages: Vec<String>,
    lines: Lines,
    parsed: FxHashMap<usize, Arc<Message>>,
    /// What redaction made of each message, by the spelling that it came with.
    cleaned: FxHashMap<u64, Listed>,
}

impl Intake {
    pub(super) fn new(host: &Host, redacts: bool) -> Self {
        Self {
            host: host.clone(),
            redactor: Redactor::new(host, redacts),
            head: None,
            list: Vec::new(),
            kept: 0,
            alike: 0,
            system_messages: Vec::new(),
            lines: Lines::default(),
            parsed: FxHashMap::default(),
            cleaned: FxHashMap::default(),
        }
    }

    pub(super) fn head(&self) -> Result<&Arc<RequestHead>> {
        let message = "the request's other fields were not given";
        self.head.as_ref().ok_or_else(|| Error::new(ErrorCode::InvalidState, "head", message, "Pass them"))
    }

    /// The system prompt, wherever the request has it.
    pub(super) fn prompt(&self) -> Result<String> {
        let head = self.head()?;
        Ok([&[head.head.system_prompt(head.format)], &self.system_messages[..]].concat().join("\n"))
    }

    pub(super) async fn take_head(&mut self, format: Format, request: Value) -> Result<()> {
        let last = self.head.take();
        let (is_server_held, bare_input) = (is_server_held(format, &request), bare_input(format, &request));
        let (bare_input, has_stored_prompt) = (bare_input.map(str::to_owned), has_stored_prompt(format, &request));
        let mut patches = surrogate_repairs(&request, &[]);
        patches.extend(self.redactor.head(format, &request).await?);
        let (value, markers) = Head::split(format, &patched(request, patches.clone()))?;
        let same = last.filter(|last| last.format == format && last.head.value == value);
        let head = same.map_or_else(|| Head::read(format, value), |last| Ok(last.head.clone()))?;
        let stored = head.stored(format);
        self.head = Some(Arc::new(RequestHead {
            format,
            head,
            stored,
            markers,
            patches,
            is_server_held,
            has_stored_prompt,
            bare_input,
        }));
        Ok(())
    }

    /// Takes the messages that follow the first `kept`. `known` gives the fingerprint of a spelling that a log holds.
    pub(super) async fn take_list(
        &mut self,
        mut kept: usize,
        mut text: String,
        known: impl Fn(u64) -> Option<u64>,
    ) -> Result<()> {
        let head = Arc::clone(self.head()?);
        if let Some(message) = head.bare_message() {
            (kept, text) = (0, message);
        } else if kept > self.list.len() {
            (kept, text) = (0, self.all_lines().await?);
        }
        self.lines = Lines::new(kept, text);
        let len = kept + self.lines.ranges.len();
        if len == 0 {
            return Err(no_history(head.format));
        }
        limits::check_message_count(head.format.shape().history, len)?;
        if self.cleaned.len() > len + MOST_REMEMBERED {
            self.cleaned.clear();
        }
        (self.kept, self.alike) = (kept, kept);
        let earlier = self.list.split_off(kept);
        self.parsed.clear();
        let mut unknown = Vec::new();
        for position in kept..len {
            let spelling = xxh3_64(self.lines.get(position).unwrap_or_default().as_bytes());
            // A log may be older than the redactor, so only what this one has cleaned counts as clean.
            let listed = match self.redactor.is_on {
                true => self.cleaned.get(&spelling).copied(),
                false => known(spelling).map(|fingerprint| Listed { fingerprint, spelling, is_changed: false }),
            };
            unknown.extend(listed.is_none().then_some(position));
            self.list.push(listed.unwrap_or_default());
        }
        self.read(unknown).await?;
        let pairs = earlier.iter().zip(&self.list[kept..]);
        self.alike += pairs.take_while(|(old, new)| old.fingerprint == new.fingerprint).count();
        self.take_system_messages().await
    }

    async fn take_system_messages(&mut self) -> Result<()> {
        if self.kept > self.system_messages.len() {
            return Ok(());
        }
        self.system_messages.truncate(self.kept);
        for position in self.kept..self.list.len() {
            self.read(vec![position]).await?;
            let Some(message) = self.message(position).filter(|message| message.role == Role::System) else { break };
            self.system_messages.push(message.text());
        }
        Ok(())
    }

    /// Every message of the request that is being prepared, one a line.
    pub(super) async fn all_lines(&self) -> Result<String> {
        match self.host.perform(Effect::Messages {}).await? {
            Outcome::Lines { lines } => Ok(lines),
            outcome => Err(failure(ErrorCode::CallbackFailed, "messages", outcome)),
        }
    }

    /// Parses and cleans the messages at these positions, so that [`Self::message`] has them.
    pub(super) async fn read(&mut self, mut positions: Vec<usize>) -> Result<()> {
        let format = self.head()?.format;
        positions.retain(|position| !self.parsed.contains_key(position));
        if positions.iter().any(|position| *position < self.lines.first) {
            self.lines = Lines::new(0, self.all_lines().await?);
        }
        let line = |position: usize| self.lines.get(position).unwrap_or_default();
        let parsed = positions.iter().map(|&position| parse(format, line(position), position));
        let (mut messages, mut changes): (Vec<_>, Vec<_>) = parsed.collect::<Result<_>>()?;
        self.redactor.messages(format, &mut messages).await?.into_iter().for_each(|at| changes[at] = true);
        for ((position, message), is_changed) in positions.into_iter().zip(messages).zip(changes) {
            let spelling = message.spelling();
            self.list[position] = Listed { fingerprint: message.fingerprint, spelling, is_changed };
            if self.redactor.is_on {
                self.cleaned.insert(xxh3_64(line(position).as_bytes()), self.list[position]);
            }
            self.parsed.insert(position, Arc::new(message));
        }
        Ok(())
    }

    /// The message at a position, if it has been read in this command.
    pub(super) fn message(&self, position: usize) -> Option<&Arc<Message>> {
        self.parsed.get(&position)
    }

    /// The hashes of the exact JSON of the messages that this redactor has let through or made.
    pub(super) fn clean_spellings(&self) -> impl Iterator<Item = u64> {
        self.cleaned.values().map(|listed| listed.spelling)
    }

    /// The fingerprints of other messages than the request's, after redaction.
    pub(super) async fn fingerprints_of(&self, format: Format, text: &str) -> Result<Vec<u64>> {
        let parsed = text.lines().enumerate().map(|(position, line)| Ok(parse(format, line, position)?.0));
        let mut messages = parsed.collect::<Result<Vec<_>>>()?;
        self.redactor.messages(format, &mut messages).await?;
        Ok(messages.iter().map(|message| message.fingerprint).collect())
    }

    /// The patches that redact a request whose history the server holds. It is not stored, but its new turn is sent.
    pub(super) async fn cleaning_of(&self, text: &str) -> Result<Vec<Patch>> {
        let head = self.head()?;
        let (field, mut patches) = (head.format.shape().history, head.patches.clone());
        if let Some(input) = &head.bare_input {
            patches.push(Patch::set(path![field], self.redactor.text(input.clone()).await?));
        }
        let parsed = text.lines().enumerate().map(|(position, line)| Ok(parse(head.format, line, position)?.0));
        let mut messages = parsed.collect::<Result<Vec<_>>>()?;
        let changed = self.redactor.messages(head.format, &mut messages).await?;
        patches.extend(changed.into_iter().map(|at| Patch::set(path![field, at], messages[at].value())));
        Ok(patches)
    }

    /// Lets go of the messages' texts at the end of a command. After a failure the list is not to be built on.
    pub(super) fn finish(&mut self, keeps_list: bool) {
        (self.lines, self.parsed) = Default::default();
        if !keeps_list {
            self.list = Vec::new();
        }
    }
}

/// Reads the message at `position` in the caller's list, and says whether it had to be repaired.
fn parse(format: Format, line: &str, position: usize) -> Result<(Message, bool)> {
    // Lone surrogates are rare and fail to parse, so only then are they looked for.
    let repaired = |error: Error| match json::repair_surrogates(line) {
        Cow::Owned(repaired) => Ok((Message::parse(format, &repaired)?, true)),
        Cow::Borrowed(_) => Err(error),
    };
    let parsed = Message::parse(format, line).map(|message| (message, false)).or_else(repaired);
    parsed.map_err(|error| error.within(&format!("{}[{position}]", format.shape().history)))
}
