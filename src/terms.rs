//! The things in a message that an agent copies into later actions: names, and whole lines.

use xxhash_rust::xxh3::xxh3_64;

use crate::message::{Kind, Message, Role};

/// Shorter names and lines are ones that a model can write without looking.
const SHORTEST_NAME: usize = 7;
const SHORTEST_LINE: usize = 24;

/// A hashed name or line. The lowest bit is set for a line.
pub(crate) type Term = u32;

pub(crate) fn is_line(term: Term) -> bool {
    term & 1 == 1
}

/// A message's terms, sorted and without repeats.
#[derive(Debug, Default)]
pub(crate) struct Terms {
    /// All that it shows.
    pub shown: Vec<Term>,
    /// Those in its actions.
    pub used: Vec<Term>,
}

impl Terms {
    pub(crate) fn of(message: &Message) -> Self {
        let mut terms = Self::default();
        for block in message.blocks.iter().filter(|block| matches!(block.kind, Kind::Text | Kind::Call | Kind::Result))
        {
            let start = terms.shown.len();
            collect(&block.text, &mut terms.shown);
            // An agent with no tools acts through fenced code.
            if block.kind == Kind::Call || message.role == Role::Assistant && block.text.contains("```") {
                terms.used.extend_from_slice(&terms.shown[start..]);
            }
        }
        for list in [&mut terms.shown, &mut terms.used] {
            list.sort_unstable();
            list.dedup();
            list.shrink_to_fit();
        }
        terms
    }
}

pub(crate) fn collect(text: &str, terms: &mut Vec<Term>) {
    for line in crate::json::lines(text).filter(|line| line.len() >= SHORTEST_LINE).map(without_number) {
        if line.len() >= SHORTEST_LINE {
            terms.push(xxh3_64(line.as_bytes()) as Term | 1);
        }
    }
    let (bytes, mut len, mut at) = (text.as_bytes(), 0, 0);
    // A plain loop that branches only at the end of a long word, since most words are short.
    while at <= bytes.len() {
        let in_word = if at < bytes.len() { IN_WORD[bytes[at] as usize] as usize } else { 0 };
        if len * (1 - in_word) >= SHORTEST_NAME {
            let word = without_stop(&bytes[at - len..at]);
            if is_name(word) {
                terms.push(xxh3_64(word) as Term & !1);
            }
        }
        (len, at) = ((len + 1) * in_word, at + 1);
    }
}

const IN_WORD: [bool; 256] = {
    let mut in_word = [false; 256];
    let mut byte = 0_u8;
    while byte.is_ascii() {
        in_word[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-');
        byte += 1;
    }
    in_word
};

/// File viewers put a number ahead of each line.
fn without_number(line: &str) -> &str {
    let line = line.trim_ascii();
    let rest = line.trim_start_matches(|letter: char| letter.is_ascii_digit());
    rest.strip_prefix(['\t', ':', '|', '→']).filter(|_| rest.len() < line.len()).map_or(line, str::trim_ascii)
}

fn without_stop(word: &[u8]) -> &[u8] {
    word.strip_suffix(b".").unwrap_or(word)
}

/// Plain words are made of letters, with at most the first in upper case.
fn is_name(word: &[u8]) -> bool {
    word[1..].iter().any(|byte| !byte.is_ascii_lowercase() && *byte != b'-')
        && word.iter().any(u8::is_ascii_alphanumeric)
}
