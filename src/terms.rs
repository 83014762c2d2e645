//! The things in a message that an agent copies into later actions: names, and whole lines.

use xxhash_rust::xxh3::xxh3_64;

use crate::message::{Kind, Message, Role};

/// Shorter names and lines are ones that a model can write without looking.
const SHORTEST_NAME: usize = 7;
const SHORTEST_LINE: usize = 24;
const LANES: usize = 8;
const _: () = assert!(SHORTEST_NAME > LANES - 2);

/// A hashed name or line. The lowest bit is set for a line.
pub(crate) type Term = u32;

pub(crate) fn is_line(term: Term) -> bool {
    term & 1 == 1
}

/// A message's terms, with their repeats.
#[derive(Debug, Default)]
pub(crate) struct Terms {
    /// All that it shows, those in its actions first.
    pub shown: Vec<Term>,
    in_actions: usize,
}

impl Terms {
    pub(crate) fn of(message: &Message) -> Self {
        let mut terms = Self::default();
        for block in message.blocks.iter().filter(|block| matches!(block.kind, Kind::Text | Kind::Call | Kind::Result))
        {
            let start = terms.shown.len();
            collect(&block.text, &mut terms.shown);
            // An agent with no tools acts through fenced code.
            if block.kind == Kind::Call || message.role == Role::Assistant && is_fenced(&block.text) {
                for at in start..terms.shown.len() {
                    terms.shown.swap(terms.in_actions, at);
                    terms.in_actions += 1;
                }
            }
        }
        terms.shown.shrink_to_fit();
        terms
    }

    /// Those in its actions.
    pub(crate) fn used(&self) -> &[Term] {
        &self.shown[..self.in_actions]
    }
}

/// A search for one character is several times quicker, and most texts fail it.
fn is_fenced(text: &str) -> bool {
    text.contains('`') && text.contains("```")
}

pub(crate) fn collect(text: &str, terms: &mut Vec<Term>) {
    let bytes = text.as_bytes();
    let (mut word_start, mut line_start) = (0, 0);
    // Every message passes through here, so it looks at eight bytes at a time. Line feeds stand for what is past the end.
    let (whole, rest) = bytes.as_chunks::<LANES>();
    let mut last = [b'\n'; LANES];
    last[..rest.len()].copy_from_slice(rest);
    for number in 0..whole.len() + 1 {
        let (at, chunk) = (number * LANES, u64::from_le_bytes(if number < whole.len() { whole[number] } else { last }));
        let letters = between(chunk | each(0x20), b'a', b'z');
        let marks = between(chunk, b'-', b'.') | between(chunk, b'_', b'_');
        let gaps = !(letters | marks | between(chunk, b'0', b'9')) & each(0x80);
        if gaps == 0 {
            continue;
        }
        // A word between two gaps of one chunk is too short to count.
        let word_end = at + gaps.trailing_zeros() as usize / 8;
        if word_end - word_start >= SHORTEST_NAME {
            let word = without_stop(&bytes[word_start..word_end]);
            if is_name(word) {
                terms.push(xxh3_64(word) as Term & !1);
            }
        }
        word_start = at + LANES - gaps.leading_zeros() as usize / 8;
        let feeds = between(chunk, b'\n', b'\n');
        if feeds != 0 {
            let end = at + feeds.trailing_zeros() as usize / 8;
            let line = if end - line_start < SHORTEST_LINE { "" } else { without_number(&text[line_start..end]) };
            if line.len() >= SHORTEST_LINE {
                terms.push(xxh3_64(line.as_bytes()) as Term | 1);
            }
            line_start = at + LANES - feeds.leading_zeros() as usize / 8;
        }
    }
}

#[inline(always)]
const fn each(byte: u8) -> u64 {
    u64::from_le_bytes([byte; LANES])
}

/// The top bit of each byte that is from `low` to `high`, which are ASCII.
#[inline(always)]
const fn between(chunk: u64, low: u8, high: u8) -> u64 {
    let ascii = chunk & each(0x7f);
    (ascii + each(0x80 - low)) & !(ascii + each(0x7f - high)) & !chunk & each(0x80)
}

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
    word[1..].iter().any(|byte| !matches!(byte, b'a'..=b'z' | b'-')) && word.iter().any(u8::is_ascii_alphanumeric)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terms_are_found_wherever_they_fall_in_a_chunk() {
        let line = "é plainly a_b.c-9 Ordinary x.y 漢camelCase.";
        for indent in 0..=2 * LANES {
            for end in ["", "\n", "\n\nab\n"] {
                let mut found = Vec::new();
                collect(&format!("{}12: {line}{end}", "\n".repeat(indent)), &mut found);
                let hash = |text: &str| xxh3_64(text.as_bytes()) as Term;
                assert_eq!(found, [hash("a_b.c-9") & !1, hash("camelCase") & !1, hash(line) | 1]);
            }
        }
    }
}
