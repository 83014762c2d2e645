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
    let bytes = text.as_bytes();
    let (mut at, mut line_start, mut word_len) = (0, 0, 0);
    // Every message passes through here, so it is a plain loop that branches only where a line or a long word ends.
    while at <= bytes.len() {
        let byte = if at < bytes.len() { bytes[at] } else { b'\n' };
        let in_word = IN_WORD[byte as usize] as usize;
        if word_len * (1 - in_word) >= SHORTEST_NAME {
            let word = without_stop(&bytes[at - word_len..at]);
            if is_name(word) {
                terms.push(xxh3_64(word) as Term & !1);
            }
        }
        if byte == b'\n' {
            let line = if at - line_start < SHORTEST_LINE { "" } else { without_number(&text[line_start..at]) };
            if line.len() >= SHORTEST_LINE {
                terms.push(xxh3_64(line.as_bytes()) as Term | 1);
            }
            line_start = at + 1;
        }
        (at, word_len) = (at + 1, (word_len + 1) * in_word);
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
    if !line.as_bytes().first().is_some_and(u8::is_ascii_digit) {
        return line;
    }
    let rest = line.trim_start_matches(|letter: char| letter.is_ascii_digit());
    rest.strip_prefix(['\t', ':', '|', '→']).map_or(line, str::trim_ascii)
}

fn without_stop(word: &[u8]) -> &[u8] {
    word.strip_suffix(b".").unwrap_or(word)
}

/// Plain words are made of letters, with at most the first in upper case.
fn is_name(word: &[u8]) -> bool {
    word[1..].iter().any(|byte| !byte.is_ascii_lowercase() && *byte != b'-')
        && word.iter().any(u8::is_ascii_alphanumeric)
}
