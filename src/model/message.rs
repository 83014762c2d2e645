//! A message as the rest of the core sees it, whatever its wire format.

use std::borrow::Cow;
use std::sync::OnceLock;

use serde_json::{Map, Value};
use xxhash_rust::xxh3::xxh3_64;

use crate::base::patch::Path;
use crate::base::terms::{self, Term};
use crate::base::{json, tokens};
use crate::model::media::{Media, MediaCost};

/// What providers wrap around a block, in tokens.
const CALL_FRAME: u32 = 30;
pub(crate) const RESULT_FRAME: u32 = 20;
const BLOCK_FRAME: u32 = 3;
/// Encrypted reasoning is base64 of about the same text, after a header of its own.
const SEALED_CHARS_PER_TOKEN: usize = 6;
const SEALED_HEADER_CHARS: usize = 700;
/// The names under which tools take a file.
const FILE_ARGUMENTS: &str =
    "file_path filePath path filename file absolute_path filepath file_name target_file relative_path notebook_path";

/// Whose turn a message belongs to. Tool results are on the user's side.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// Instructions or configuration that hold from here on.
    System,
    User,
    Assistant,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Kind {
    Text,
    Thinking,
    /// A call that the client answers.
    Call,
    /// The client's answer.
    Result,
    /// An image or a document.
    Media,
    /// The provider's own summary. It ignores whatever came before.
    Compaction,
    /// Anything else. It is never changed.
    #[default]
    Other,
}

impl Kind {
    fn bit(self) -> u8 {
        1 << self as u8
    }
}

/// One part of a message.
#[derive(Debug, Clone, Default)]
pub(crate) struct Block {
    pub kind: Kind,
    /// Where it is in the message; empty if it is the whole message.
    pub path: Path,
    /// What the model can read.
    pub text: String,
    /// Raw tokens, without the media.
    pub tokens: u32,
    pub media: Vec<Media>,
    /// Pairs a result with its call. `Other` blocks that share one, such as a server tool's call and result, stay or
    /// go together.
    pub id: String,
    /// A call's tool, the person who said a text, or a document's title. A list of tools has the recall tool's name if
    /// that is among them.
    pub name: String,
    /// The file that a call names, if any.
    pub file: String,
    /// More is to come under this id, in any later turn: an asynchronous call, a running result, a server tool's call.
    pub pending: bool,
    /// It stands for an item that the server holds, which may be a call.
    pub may_be_call: bool,
    /// A result that reports an error.
    pub failed: bool,
    /// It is, or lists, a text block of only white space, which the provider rejects.
    pub blank: bool,
    /// An instruction that holds only until the user's next message.
    pub transient: bool,
    /// The id of the program that made this call or gets this result. The model reads neither.
    pub program: String,
    /// Where the plain texts within a result are.
    pub text_parts: Vec<Path>,
    /// Where each of the `media` within a result is.
    pub media_parts: Vec<Path>,
    /// The deferred tools that stay defined only while this block is in the request.
    pub loads: Vec<String>,
    /// How many documents it holds that a reply may cite, and the highest number among those that it cites itself.
    pub sources: u32,
    pub cites: Option<u32>,
}

impl Block {
    pub(crate) fn text(path: Path, text: &str) -> Self {
        Self { kind: Kind::Text, path, tokens: tokens::count(text) + BLOCK_FRAME, text: text.into(), ..Self::default() }
    }

    /// `sealed` is its signature or encrypted form, which is all there is to size it by when the text is withheld.
    pub(crate) fn thinking(path: Path, text: &str, sealed: &str) -> Self {
        let mut block = Self { kind: Kind::Thinking, ..Self::text(path, text) };
        let sealed_tokens = sealed.len().saturating_sub(SEALED_HEADER_CHARS) / SEALED_CHARS_PER_TOKEN;
        block.tokens = block.tokens.max(sealed_tokens as u32);
        block
    }

    /// `arguments` is an object, JSON text of one, or a custom tool's free text.
    pub(crate) fn call(path: Path, id: &str, name: &str, arguments: &Value) -> Self {
        let decoded = arguments.as_str().and_then(|text| text.parse::<Value>().ok());
        let arguments = decoded.as_ref().filter(|decoded| decoded.is_object()).unwrap_or(arguments);
        let text = arguments.as_object().map_or_else(|| readable(arguments), listed);
        let file =
            FILE_ARGUMENTS.split(' ').find_map(|name| json::field(arguments, name).as_str()).unwrap_or_default().into();
        let tokens = tokens::count(&text) + CALL_FRAME;
        Self { kind: Kind::Call, path, text, tokens, id: id.into(), name: name.into(), file, ..Self::default() }
    }

    /// A result made of the blocks of its content.
    pub(crate) fn result(path: Path, id: &str, content: Vec<Block>) -> Self {
        let mut result = Self { kind: Kind::Result, path, tokens: RESULT_FRAME, id: id.into(), ..Self::default() };
        for part in content {
            result.tokens = result.tokens.saturating_add(part.tokens);
            result.blank |= part.blank;
            let is_attachment = !part.media.is_empty() && part.media_parts.is_empty();
            result.media_parts.extend(is_attachment.then(|| part.path.clone()));
            result.media_parts.extend(part.media_parts);
            result.media.extend(part.media);
            result.text_parts.extend((part.kind == Kind::Text).then_some(part.path));
            result.loads.extend(part.loads);
            result.sources += part.sources;
            if result.text.is_empty() {
                result.text = part.text;
            } else if !part.text.is_empty() {
                result.text.push('\n');
                result.text.push_str(&part.text);
            }
        }
        result
    }

    pub(crate) fn media(path: Path, media: Media) -> Self {
        Self { kind: Kind::Media, path, tokens: BLOCK_FRAME, media: vec![media], ..Self::default() }
    }

    /// A block that we do not take apart. All of its JSON is counted, which errs on the high side, but a file in it is
    /// sized as an attachment.
    pub(crate) fn other(path: Path, block: &Value) -> Self {
        let mut text = json::write(block);
        let file = inline_file(block).map(|(media_type, data)| {
            text = text.replacen(data, "", 1);
            Media::file(media_type, data)
        });
        Self { kind: Kind::Other, media: file.into_iter().collect(), ..Self::text(path, &text) }
    }

    /// An [`Self::other`] block that opens (`pending`) or closes the exchange `id`.
    pub(crate) fn tied(path: Path, block: &Value, id: &str, pending: bool) -> Self {
        Self { id: id.into(), pending, ..Self::other(path, block) }
    }

    /// The provider's summary: `text` if it is readable, else sized by its `sealed` form.
    pub(crate) fn compaction(path: Path, text: &str, sealed: &str) -> Self {
        Self { kind: Kind::Compaction, ..Self::thinking(path, text, sealed) }
    }

    /// Who said the block, in a chat of several people.
    pub(crate) fn speaker(&self) -> &str {
        if self.kind == Kind::Text { &self.name } else { "" }
    }

    pub(crate) fn is_programmatic(&self) -> bool {
        !self.program.is_empty()
    }

    /// Raw tokens, with the media.
    pub(crate) fn size(&self, cost: MediaCost) -> u64 {
        u64::from(self.tokens) + self.media.iter().map(|media| u64::from(media.tokens(cost))).sum::<u64>()
    }
}

/// The media type and the data of the first file within a value: a data URL, or base64 beside its type.
fn inline_file(value: &Value) -> Option<(&str, &str)> {
    match value {
        Value::String(text) => (text.starts_with("data:") && text.contains(";base64,")).then_some(("", text)),
        Value::Array(list) => list.iter().find_map(inline_file),
        Value::Object(fields) => {
            let media_type = json::first(value, &["/media_type", "/mediaType", "/mime_type", "/mimeType"]);
            let typed = media_type.and_then(Value::as_str).filter(|media_type| !media_type.starts_with("text"));
            typed.zip(value["data"].as_str()).or_else(|| fields.values().find_map(inline_file))
        }
        _ => None,
    }
}

/// A string as it reads, and any other value as JSON.
pub(crate) fn readable(value: &Value) -> String {
    value.as_str().map_or_else(|| json::write(value), str::to_owned)
}

/// A line for each argument. Texts of several lines come last, where they hide no short one, and each starts on a line
/// of its own, so that its lines compare with a file's.
fn listed(arguments: &Map<String, Value>) -> String {
    let (mut list, mut long) = (String::new(), Vec::new());
    for (name, value) in arguments {
        match value.as_str().map_or_else(|| Cow::Owned(json::write(value)), Cow::Borrowed) {
            Cow::Borrowed(text) if text.contains('\n') => long.push((name, text)),
            text => list.extend([if list.is_empty() { "" } else { "\n" }, name, ": ", &text]),
        }
    }
    for (name, text) in long {
        list.extend([if list.is_empty() { "" } else { "\n" }, name, ":\n", text]);
    }
    list.shrink_to_fit();
    list
}

/// A cache marker that the caller placed.
#[derive(Debug, Clone)]
pub(crate) struct Marker {
    pub path: Path,
    /// It asks for the provider's longer lifetime.
    pub long: bool,
    /// What stands at its path.
    pub value: Value,
}

/// A message that has been taken apart into blocks.
#[derive(Debug)]
pub(crate) struct Message {
    pub role: Role,
    pub blocks: Vec<Block>,
    /// The message as it was written.
    pub json: String,
    pub fingerprint: u64,
    pub markers: Vec<Marker>,
    /// Every step asks these three things of every message in view, so they are kept where no block need be read.
    pub has_blank: bool,
    pub has_citation: bool,
    /// A bit for each kind of block.
    kinds: u8,
    spelling: u64,
    chars: OnceLock<u64>,
    terms: OnceLock<Terms>,
}

impl Message {
    pub(crate) fn new(role: Role, blocks: Vec<Block>, json: String, fingerprint: u64, markers: Vec<Marker>) -> Self {
        let has_blank = blocks.iter().any(|block| block.blank);
        let has_citation = blocks.iter().any(|block| block.cites.is_some());
        let kinds = blocks.iter().fold(0, |kinds, block| kinds | block.kind.bit());
        let (spelling, (chars, terms)) = (xxh3_64(json.as_bytes()), Default::default());
        Self { role, blocks, json, fingerprint, markers, has_blank, has_citation, kinds, spelling, chars, terms }
    }

    pub(crate) fn is_sketch(&self) -> bool {
        self.json.is_empty()
    }

    pub(crate) fn value(&self) -> Value {
        // The text was JSON when the message was read.
        self.json.parse().unwrap_or_default()
    }

    /// What the model can read of it, a block after the other.
    pub(crate) fn text(&self) -> String {
        self.blocks.iter().map(|block| block.text.as_str()).collect::<Vec<_>>().join("\n")
    }

    pub(crate) fn has(&self, kind: Kind) -> bool {
        self.kinds & kind.bit() != 0
    }

    /// Whether the message is on the user's side, and answers no call.
    pub(crate) fn opens_a_turn(&self) -> bool {
        self.role == Role::User && !self.has(Kind::Result)
    }

    /// Whether the message has blocks, and all are of this kind.
    pub(crate) fn has_only(&self, kind: Kind) -> bool {
        self.kinds == kind.bit()
    }

    /// A hash of its text, by which a message that is spelled alike is known without reading it.
    pub(crate) fn spelling(&self) -> u64 {
        self.spelling
    }

    /// The characters that the model reads.
    pub(crate) fn chars(&self) -> u64 {
        *self.chars.get_or_init(|| self.blocks.iter().map(|block| block.text.chars().count() as u64).sum())
    }

    pub(crate) fn terms(&self) -> &Terms {
        self.terms.get_or_init(|| Terms::of(self))
    }
}

/// The terms of a message, with their repeats.
#[derive(Debug)]
pub(crate) struct Terms {
    /// Every term that the message shows. Those in its actions come first.
    pub shown: Vec<Term>,
    in_actions: usize,
}

impl Terms {
    fn of(message: &Message) -> Self {
        let (mut in_actions, mut others) = (Vec::new(), Vec::new());
        let is_read = |block: &&Block| matches!(block.kind, Kind::Text | Kind::Call | Kind::Result);
        for block in message.blocks.iter().filter(is_read) {
            // An agent with no tools acts through fenced code.
            let is_action = block.kind == Kind::Call || message.role == Role::Assistant && block.text.contains("```");
            terms::collect(&block.text, if is_action { &mut in_actions } else { &mut others });
        }
        Self { in_actions: in_actions.len(), shown: [in_actions, others].concat() }
    }

    /// The terms in the message's actions.
    pub(crate) fn used(&self) -> &[Term] {
        &self.shown[..self.in_actions]
    }
}
