//! The text that a fold leaves: a line for each thing done, the user's own words, and what a model wrote.
//!
//! It is read back from the view when a later fold rewrites it, so the session keeps no second copy.

use super::microcompact::START_CHARS;
use crate::message::{Block, Kind, Role};
use crate::planner::Draft;
use crate::rules::rounds::{MONOLOGUE, is_typed};
use crate::settings::ToolPolicy;
use crate::tokens;
use crate::wrapper::{enclose, escape, gist, open};

/// Room for a whole command, which the agent may well want to run again.
const ARGUMENT_CHARS: usize = 360;
/// Arguments of this length tell a call from others.
const TELLING_BYTES: usize = 40;
const SAYING_CHARS: usize = 160;
const QUOTE: &str = "user";
const OPENING: &str = " opening";
const CUT: &str = "\n[The rest of this message is not shown.]";

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Entry {
    /// One line about message `index`.
    Line { index: usize, text: String },
    /// Text in a wrapper of its own. It is escaped already.
    Wrapped { tag: String, attributes: String, text: String },
}

impl Entry {
    pub(crate) fn wrapped(tag: &str, attributes: String, text: &str) -> Self {
        Self::Wrapped { tag: tag.into(), attributes, text: escape(text).into_owned() }
    }

    pub(crate) fn text(&self) -> &str {
        let (Self::Line { text, .. } | Self::Wrapped { text, .. }) = self;
        text
    }

    pub(crate) fn is(&self, wanted: &str) -> bool {
        matches!(self, Self::Wrapped { tag, .. } if tag == wanted)
    }

    /// The call, if it is a line about one.
    pub(crate) fn action(&self) -> Option<&str> {
        self.text().split_once(") → m").filter(|_| self.is_line()).map(|(action, _)| action)
    }

    pub(crate) fn is_line(&self) -> bool {
        matches!(self, Self::Line { .. })
    }

    pub(crate) fn is_quote(&self) -> bool {
        self.is(QUOTE)
    }

    /// Whether it quotes the words with which the user opened the conversation.
    pub(crate) fn is_opening(&self) -> bool {
        matches!(self, Self::Wrapped { attributes, .. } if self.is_quote() && attributes.ends_with(OPENING))
    }

    pub(crate) fn tokens(&self) -> u64 {
        u64::from(tokens::count(self.text())) + if self.is_line() { 3 } else { 25 }
    }

    /// Cuts wrapped text to `tokens`.
    pub(crate) fn shorten(&mut self, tokens: u32) {
        if let Self::Wrapped { text, .. } = self {
            let kept = tokens::prefix(text, tokens).len();
            if kept + CUT.len() < text.len() {
                text.truncate(kept);
                text.push_str(CUT);
            }
        }
    }

    fn render(&self) -> String {
        match self {
            Self::Line { index, text } => format!("m{index} {text}"),
            Self::Wrapped { tag, attributes, text } => enclose(tag, attributes, text),
        }
    }
}

/// The whole text of a fold. `heading` is one line.
pub(crate) fn render(heading: &str, entries: &[Entry]) -> String {
    let lines: Vec<_> = [heading.to_owned()].into_iter().chain(entries.iter().map(Entry::render)).collect();
    enclose("history", "", &lines.join("\n"))
}

pub(crate) fn parse(text: &str) -> Vec<Entry> {
    let mut rest = open(text).map_or("", |(_, _, body, _)| body);
    let mut entries = Vec::new();
    while !rest.is_empty() {
        if let Some((tag, attributes, text, after)) = open(rest) {
            entries.push(Entry::Wrapped { tag: tag.into(), attributes: attributes.into(), text: text.into() });
            rest = after;
            continue;
        }
        let line;
        (line, rest) = rest.split_once('\n').unwrap_or((rest, ""));
        let (index, text) = line.strip_prefix('m').and_then(|line| line.split_once(' ')).unwrap_or_default();
        entries.extend(index.parse().ok().map(|index| Entry::Line { index, text: text.into() }));
    }
    entries
}

/// What the ledger keeps of a round.
pub(super) fn entries(draft: &Draft<'_>, round: usize) -> Vec<Entry> {
    let (view, budget, number) = (&*draft.view, draft.cx.budget, round);
    let round = &draft.rounds[number];
    let leader = &view.items[round.items.start];
    let opens = leader.message.role != Role::Assistant && leader.index < MONOLOGUE;
    let is_latest_request = || draft.rounds.iter().rposition(|round| round.request) == Some(number);
    let mut entries = Vec::new();
    for (at, block) in view.blocks(round.items.clone()) {
        let item = &view.items[at.item];
        let line = |text: String| Entry::Line { index: item.index, text };
        entries.push(match (item.message.role, block.kind) {
            (Role::User, Kind::Text) if is_typed(block) || opens || round.calls == 0 && is_latest_request() => {
                let attributes = format!(" ref=\"m{}\"{}", item.index, if opens { OPENING } else { "" });
                let mut quote = Entry::wrapped(QUOTE, attributes, &block.text);
                quote.shorten(if opens || is_latest_request() { budget.quotes() / 2 } else { budget.quote() });
                quote
            }
            (Role::User, Kind::Text) if round.calls == 0 => line(format!("user: {}", gist(&block.text, SAYING_CHARS))),
            (Role::User, Kind::Media) => line("user: an attachment".into()),
            (Role::System, Kind::Text) => line(format!("system: {}", gist(&block.text, SAYING_CHARS))),
            (Role::Assistant, Kind::Text) if round.calls == 0 => {
                line(format!("said: {}", gist(&block.text, SAYING_CHARS)))
            }
            (_, Kind::Call) => line(exchange(draft, at, block)),
            _ => continue,
        });
    }
    entries
}

/// A call's leading arguments, and how it ended.
fn exchange(draft: &Draft<'_>, at: crate::view::At, call: &Block) -> String {
    let pairs = &draft.pairing.pairs;
    let pair = pairs[pairs.partition_point(|pair| pair.result < at)..].iter().find(|pair| pair.call == at);
    let arguments = if call.file.is_empty() { leading_lines(&call.text) } else { &call.file };
    let action = format!("{}({})", gist(&call.name, ARGUMENT_CHARS), gist(arguments, ARGUMENT_CHARS));
    let Some(pair) = pair else { return action };
    let (result, reference) = (draft.view.block(pair.result), draft.view.reference(pair.result));
    let failed = if result.failed { " failed" } else { "" };
    match draft.cx.policy(&call.name) {
        ToolPolicy::Rerunnable if !result.failed => format!("{action} → {reference}"),
        _ => format!("{action} → {reference}{failed}: {}", gist(&result.text, START_CHARS)),
    }
}

/// The fewest whole lines that tell a call from others.
fn leading_lines(arguments: &str) -> &str {
    let end = arguments.match_indices('\n').map(|(at, _)| at).find(|at| *at >= TELLING_BYTES);
    &arguments[..end.unwrap_or(arguments.len())]
}
