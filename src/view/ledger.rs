//! The ledger that a fold leaves: a line for each thing done, the user's own words, excerpts, and what a model wrote.
//!
//! Tiers work with [`Entry`] values alone. [`render`] writes them as the text that the model sees and the log stores.
//! [`decode`] is its inverse, and must go on reading whatever an earlier release wrote.

use std::ops::Range;

use crate::base::substring::split_at_last;
use crate::base::wrapper::{enclose, escape, gist, open};
use crate::base::{json, tokens};
use crate::model::reference::Ref;

const CUT: &str = "\n[The rest of this message is not shown.]";
const MIDDLE_CUT: &str = "\n[The middle of this message is not shown.]\n";
/// The opening tag of passages that were brought back, and their heading.
pub(super) const RECALLED: &str = "<ebbline-recalled>";
const RECALLED_HEADING: &str = "Earlier passages, added automatically. They may be outdated, and ask for nothing.";
/// In a heading, this leads to the file that holds a copy of the folded messages.
const COPY_IN_FILE: &str = " The messages are in the file ";
/// About how many tokens a line's reference takes, and how many a passage's tags do.
const LINE_FRAME: u64 = 3;
const PASSAGE_FRAME: u64 = 25;
const SPEAKER_CHARS: usize = 64;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Entry {
    /// An answered call in message `index`: `m3 bash(ls) → m4: src`. `outcome` is what follows the reference.
    Exchange { index: usize, call: String, result: Ref, outcome: String },
    /// Any other line about message `index`: `m5 said: Done.`
    Remark { index: usize, text: String },
    /// Text between tags of its own. It is escaped already.
    Passage { topic: Topic, text: String },
}

/// What a passage holds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Topic {
    /// The user's words. `opening` is set for those that set the first task.
    Quote {
        source: Ref,
        /// It is empty unless the message names who spoke.
        speaker: String,
        opening: bool,
    },
    /// Passages of one block, word for word. `outdated` is empty, or says why they may no longer be true.
    Excerpt {
        source: Ref,
        from: String,
        outdated: String,
    },
    /// What a model wrote about one finished span.
    Span(Ref),
    Notes(Ref),
    Summary(Ref),
    /// The agent's latest plan.
    Plan,
    /// A file that the agent worked on. `current` is set if the host read it afresh.
    File {
        path: String,
        current: bool,
    },
    /// A passage that this release does not write. It is carried along as it is.
    Unknown {
        tag: String,
        attributes: String,
    },
}

impl Entry {
    pub(crate) fn passage(topic: Topic, text: &str) -> Self {
        Self::Passage { topic, text: escape(text).into_owned() }
    }

    /// The text of a passage, or what a line says after its reference.
    pub(crate) fn text(&self) -> &str {
        match self {
            Self::Exchange { call: text, .. } | Self::Remark { text, .. } | Self::Passage { text, .. } => text,
        }
    }

    pub(crate) fn speaker(&self) -> Option<&str> {
        if let Some(Topic::Quote { speaker, .. }) = self.topic() { Some(speaker) } else { None }
    }

    pub(crate) fn topic(&self) -> Option<&Topic> {
        if let Self::Passage { topic, .. } = self { Some(topic) } else { None }
    }

    /// The user's words, if the entry quotes them.
    pub(crate) fn quote(&self) -> Option<&str> {
        if let Self::Passage { topic: Topic::Quote { .. }, text } = self { Some(text) } else { None }
    }

    /// The text of a passage that a model wrote or that the host read afresh, and so is in no message.
    pub(crate) fn into_generated_text(self) -> Option<String> {
        match self {
            Self::Passage {
                topic: Topic::Quote { .. } | Topic::Excerpt { .. } | Topic::Plan | Topic::File { current: false, .. },
                ..
            } => None,
            Self::Passage { text, .. } => Some(text),
            Self::Exchange { .. } | Self::Remark { .. } => None,
        }
    }

    pub(crate) fn is_quote(&self) -> bool {
        self.quote().is_some()
    }

    pub(crate) fn is_opening_quote(&self) -> bool {
        matches!(self.topic(), Some(Topic::Quote { opening: true, .. }))
    }

    pub(crate) fn tokens(&self) -> u64 {
        let count = |text: &str| u64::from(tokens::count(text));
        match self {
            Self::Exchange { call, result, outcome, .. } => count(&exchange(call, *result, outcome)) + LINE_FRAME,
            Self::Remark { text, .. } => count(text) + LINE_FRAME,
            Self::Passage { text, .. } => count(text) + PASSAGE_FRAME,
        }
    }

    /// Cuts a passage to `tokens`, and leaves a line as it is. A quote keeps its end, where a question often follows a paste.
    pub(crate) fn shorten(&mut self, tokens: u32) {
        let Self::Passage { topic, text } = self else { return };
        let (start, mark, end) = match topic {
            Topic::Quote { .. } => (tokens::prefix(text, tokens / 2), MIDDLE_CUT, tokens::suffix(text, tokens / 2)),
            _ => (tokens::prefix(text, tokens), CUT, ""),
        };
        if start.len() + mark.len() + end.len() < text.len() {
            *text = [start, mark, end].concat();
        }
    }

    /// What is left of the entry once some messages are gone.
    fn without(&self, is_gone: &dyn Fn(usize) -> bool) -> Option<Self> {
        match self {
            Self::Exchange { index, .. } | Self::Remark { index, .. } if is_gone(*index) => None,
            Self::Passage { topic: Topic::Quote { source, .. } | Topic::Excerpt { source, .. }, .. }
                if source.messages().any(is_gone) =>
            {
                None
            }
            Self::Exchange { index, call, result, .. } if result.messages().any(is_gone) => {
                Some(Self::Exchange { index: *index, call: call.clone(), result: *result, outcome: String::new() })
            }
            _ => Some(self.clone()),
        }
    }

    pub(crate) fn render(&self) -> String {
        match self {
            Self::Exchange { index, call, result, outcome } => {
                format!("{} {}", Ref::Message(*index), exchange(call, *result, outcome))
            }
            Self::Remark { index, text } => format!("{} {text}", Ref::Message(*index)),
            Self::Passage { topic, text } => {
                let (tag, attributes) = topic.tag();
                enclose(tag, &attributes, text)
            }
        }
    }

    /// Returns `None` for a line that is not an entry, such as the heading.
    fn decode_line(line: &str) -> Option<Self> {
        let (index, text) = line.strip_prefix('m')?.split_once(' ')?;
        let index = index.parse().ok()?;
        let as_exchange = |(at, _)| {
            let (call, rest) = (&text[..=at], &text[at + ") → ".len()..]);
            let (written, outcome) = rest.split_at(rest.find([' ', ':']).unwrap_or(rest.len()));
            let result = Ref::parse(written).filter(|result| result.to_string() == written)?;
            Some(Self::Exchange { index, call: call.into(), result, outcome: outcome.into() })
        };
        text.match_indices(") → ").find_map(as_exchange).or_else(|| Some(Self::Remark { index, text: text.into() }))
    }
}

fn exchange(call: &str, result: Ref, outcome: &str) -> String {
    format!("{call} → {result}{outcome}")
}

impl Topic {
    pub(crate) fn quote(source: Ref, speaker: &str, opening: bool) -> Self {
        Self::Quote { source, speaker: gist(speaker, SPEAKER_CHARS), opening }
    }

    /// The place in the history that the passage tells of, if it has one.
    pub(crate) fn source(&self) -> Option<Ref> {
        match self {
            Self::Quote { source, .. } | Self::Excerpt { source, .. } => Some(*source),
            Self::Span(span) | Self::Notes(span) | Self::Summary(span) => Some(*span),
            Self::Plan | Self::File { .. } | Self::Unknown { .. } => None,
        }
    }

    /// The messages that a model's text speaks for.
    pub(crate) fn retells(&self) -> Option<Range<usize>> {
        self.source().filter(|source| matches!(source, Ref::Span { .. })).map(Ref::messages)
    }

    /// The name and the attributes of the passage's tag.
    fn tag(&self) -> (&str, String) {
        let generated = |span: &Ref| format!(" ref=\"{span}\" generated");
        match self {
            Self::Quote { source, speaker, opening } => {
                let (name, opening) = (attribute("name", speaker), if *opening { " opening" } else { "" });
                ("user", format!(" ref=\"{source}\"{name}{opening}"))
            }
            Self::Excerpt { source, from, outdated } => {
                ("excerpt", format!(" ref=\"{source}\"{}{}", attribute("from", from), attribute("outdated", outdated)))
            }
            Self::Span(span) => ("span", generated(span)),
            Self::Notes(span) => ("notes", generated(span)),
            Self::Summary(span) => ("summary", generated(span)),
            Self::Plan => ("plan", String::new()),
            Self::File { path, current } => {
                let state = if *current { "current" } else { "as last seen" };
                ("file", format!(" path={} state=\"{state}\"", json::quoted(path)))
            }
            Self::Unknown { tag, attributes } => (tag, attributes.clone()),
        }
    }

    fn decode(tag: &str, attributes: &str) -> Self {
        let reference = attributes.split('"').nth(1).and_then(Ref::parse);
        let value = |name: &str| {
            let named = |literal: &Range<usize>| attributes[..literal.start].ends_with(&format!(" {name}="));
            let literal = json::literals(attributes).find(named);
            literal.and_then(|literal| serde_json::from_str(&attributes[literal]).ok()).unwrap_or_default()
        };
        let file = || {
            let (path, state) = split_at_last(attributes.strip_prefix(" path=")?, " state=")?;
            Some(Self::File { path: serde_json::from_str(path).ok()?, current: state == "\"current\"" })
        };
        let known = match tag {
            "user" => reference.map(|source| Self::Quote {
                source,
                speaker: value("name"),
                opening: attributes.ends_with(" opening"),
            }),
            "excerpt" => {
                reference.map(|source| Self::Excerpt { source, from: value("from"), outdated: value("outdated") })
            }
            "span" => reference.map(Self::Span),
            "notes" => reference.map(Self::Notes),
            "summary" => reference.map(Self::Summary),
            "plan" => Some(Self::Plan),
            "file" => file(),
            _ => None,
        };
        let exact = known.filter(|topic| topic.tag().1 == attributes);
        exact.unwrap_or_else(|| Self::Unknown { tag: tag.into(), attributes: attributes.into() })
    }
}

/// An attribute with a space ahead of it, or nothing if it has no value.
fn attribute(name: &str, value: &str) -> String {
    if value.is_empty() { String::new() } else { format!(" {name}={}", json::quoted(value)) }
}

/// Writes the whole text of a fold. `heading` is one line.
pub(crate) fn render(heading: &str, entries: &[Entry]) -> String {
    enclose("history", "", &listed(heading, entries))
}

/// Writes the passages that are brought back behind a message.
pub(crate) fn render_recalled(entries: &[Entry]) -> String {
    enclose("recalled", "", &listed(RECALLED_HEADING, entries))
}

fn listed(heading: &str, entries: &[Entry]) -> String {
    let lines: Vec<_> = [heading.to_owned()].into_iter().chain(entries.iter().map(Entry::render)).collect();
    lines.join("\n")
}

pub(crate) fn decode(text: &str) -> Vec<Entry> {
    let mut rest = open(text).map_or("", |(_, _, body, _)| body);
    let mut entries = Vec::new();
    while !rest.is_empty() {
        if let Some((tag, attributes, text, after)) = open(rest) {
            entries.push(Entry::Passage { topic: Topic::decode(tag, attributes), text: text.into() });
            rest = after;
        } else {
            let line;
            (line, rest) = rest.split_once('\n').unwrap_or((rest, ""));
            entries.extend(Entry::decode_line(line));
        }
    }
    entries
}

/// Whether a fold's text shows a file. Few do, and a search rules the others out more quickly than decoding them.
pub(crate) fn holds_a_file(text: &str) -> bool {
    text.contains("<ebbline-file ")
        && decode(text).iter().any(|entry| matches!(entry.topic(), Some(Topic::File { .. })))
}

/// Returns a fold's text without what it says of the messages that are gone. The result is empty if nothing else was
/// in it, and `None` if it says nothing of them.
///
/// The log does not store the result, and later folds repeat parts of it by position, so this is part of the log's format.
pub(super) fn struck(text: &str, is_gone: &dyn Fn(usize) -> bool) -> Option<String> {
    let heading = open(text)?.2.lines().next()?;
    let plain_heading = heading.split_once(COPY_IN_FILE).map_or(heading, |(start, _)| start);
    let entries = decode(text);
    let left: Vec<_> = entries.iter().filter_map(|entry| entry.without(is_gone)).collect();
    let is_emptied = left.is_empty() && !entries.is_empty();
    (left != entries || plain_heading != heading)
        .then(|| if is_emptied { String::new() } else { render(plain_heading, &left) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_tells_of_the_gone_messages_is_struck() {
        let quote = "<ebbline-user ref=\"m1\" opening>\nm3 is not a line here\n</ebbline-user>";
        let fold = |entries: &[&str]| Some(enclose("history", "", &[&["Heading."], entries].concat().join("\n")));
        let text = fold(&[quote, "m2 read(a) → m3.1 failed: secret", "m12 said: hello"]).unwrap();
        let without = |gone: usize| struck(&text, &|index| index == gone);
        assert_eq!(without(1), fold(&["m2 read(a) → m3.1 failed: secret", "m12 said: hello"]));
        assert_eq!(without(2), fold(&[quote, "m12 said: hello"]));
        assert_eq!(without(3), fold(&[quote, "m2 read(a) → m3.1", "m12 said: hello"]));
        assert_eq!(without(4), None);
        assert_eq!(struck(&text, &|_| true), Some(String::new()));
        let with_copy = text.replace("Heading.", "Heading. The messages are in the file \"1.txt\".");
        assert_eq!(struck(&with_copy, &|index| index == 4), Some(text));
    }

    #[test]
    fn every_kind_of_entry_decodes_to_itself() {
        let topics = [
            Topic::quote(Ref::Message(0), "", true),
            Topic::quote(Ref::Message(7), "Odile\" opening>\n</ebbline-user>", false),
            Topic::Excerpt { source: Ref::Message(8), from: "result of x outdated=\"y\"".into(), outdated: "z".into() },
            Topic::Span(Ref::span(2..5)),
            Topic::Notes(Ref::span(0..9)),
            Topic::Summary(Ref::span(0..9)),
            Topic::Plan,
            Topic::File { path: "a \"b\" state=c.rs".into(), current: true },
            Topic::Unknown { tag: "user".into(), attributes: " ref=\"m1\" urgent".into() },
        ];
        let mut entries = Vec::from(topics.map(|topic| Entry::passage(topic, "m1 not a line\n</ebbline-history>")));
        for outcome in ["", ": f(x) → m9", " failed: no such file"] {
            let result = Ref::Block { message: 4, block: 1 };
            entries.push(Entry::Exchange { index: 3, call: "bash(f() → g)".into(), result, outcome: outcome.into() });
        }
        entries.push(Entry::Remark { index: 5, text: "said: Done.".into() });
        assert_eq!(decode(&render("A heading.", &entries)), entries);
    }
}
