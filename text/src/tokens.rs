//! Token estimates with no tokenizer. These are *raw* tokens; calibration turns them into a model's own.

use std::hint::select_unpredictable;

/// Counts are kept in eighths of a token.
const WHOLE: u64 = 8;

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Lower,
    Upper,
    Digit,
    Space,
    Newline,
    Mark,
    /// Inside a character of several bytes.
    Continuation,
    /// Accented Latin, Greek, Cyrillic, Arabic and their like.
    TwoBytes,
    /// CJK, Indic scripts and symbols.
    ThreeBytes,
    /// Emoji.
    FourBytes,
}

const CLASSES: usize = Class::FourBytes as usize + 1;

const fn class(byte: u8) -> Class {
    match byte {
        b'a'..=b'z' => Class::Lower,
        b'A'..=b'Z' => Class::Upper,
        b'0'..=b'9' => Class::Digit,
        b' ' | b'\t' => Class::Space,
        b'\n' | b'\r' => Class::Newline,
        0..0x80 => Class::Mark,
        0x80..0xC0 => Class::Continuation,
        0xC0..0xE0 => Class::TwoBytes,
        0xE0..0xF0 => Class::ThreeBytes,
        _ => Class::FourBytes,
    }
}

/// What a byte adds, given the one before it. Byte-pair tokenizers start a token where the kind of character changes
/// and merge within a run, so a change costs a token and a run costs a little for each step.
const fn step(before: Class, now: Class) -> u8 {
    use Class::*;
    match (before, now) {
        (_, Continuation) | (Space | Newline, Space) | (Newline, Newline) | (Upper, Lower) => 0,
        (Lower, Lower) => 0,
        (Upper, Upper) | (Digit, Digit) => 2,
        (Mark, Mark) => 3,
        (_, Space) => 0,
        (_, TwoBytes) => 4,
        (_, FourBytes) => 20,
        _ => 8,
    }
}

/// A run of lower-case letters or spaces needs another token after this many.
const RUN: usize = 8;
/// What each class adds when it completes such a run.
static RUN_COSTS: [u64; CLASSES] = {
    let mut costs = [0; CLASSES];
    costs[Class::Lower as usize] = WHOLE;
    costs[Class::Space as usize] = WHOLE;
    costs[Class::Newline as usize] = WHOLE;
    costs
};

/// `class` and `step` as tables. Every byte of a history passes through both, and a processor cannot predict a `match`
/// on text.
static TABLES: ([Class; 256], [[u8; CLASSES]; CLASSES]) = {
    let (mut classes, mut steps) = ([Class::Mark; 256], [[0; CLASSES]; CLASSES]);
    let mut byte = 0;
    while byte < 256 {
        classes[byte] = class(byte as u8);
        let mut earlier = 0;
        while earlier < 256 {
            let (before, now) = (class(earlier as u8), classes[byte]);
            steps[before as usize][now as usize] = step(before, now);
            earlier += 1;
        }
        byte += 1;
    }
    (classes, steps)
};

/// Counts the longest start of `text` within `limit`, and if `ONE_LINE`, within its first line. Returns its length and
/// its count, in eighths as the limit is.
fn count_up_to<const ONE_LINE: bool>(text: &str, limit: u64) -> (usize, u64) {
    let (classes, steps) = &TABLES;
    let (mut before, mut run, mut total) = (Class::Newline, 0, 0);
    for (at, &byte) in text.as_bytes().iter().enumerate() {
        let now = classes[usize::from(byte)];
        // A processor cannot predict these two conditions either, so they choose a value and do not branch.
        run = select_unpredictable(now == before, run + 1, 0);
        let for_the_run = select_unpredictable(run % RUN == RUN - 1, RUN_COSTS[now as usize], 0);
        let added = u64::from(steps[before as usize][now as usize]) + for_the_run;
        if total + added > limit {
            return (at, total);
        }
        (before, total) = (now, total + added);
        if ONE_LINE && byte == b'\n' {
            return (at + 1, total);
        }
    }
    (text.len(), total)
}

/// The size of a text, in raw tokens.
pub fn count(text: &str) -> u32 {
    count_up_to::<false>(text, u64::MAX).1.div_ceil(WHOLE) as u32
}

/// The lines of a text, each with its line feed and its size.
pub fn counted_lines(mut rest: &str) -> impl Iterator<Item = (&str, u32)> {
    std::iter::from_fn(move || {
        let (end, eighths) = count_up_to::<true>(rest, u64::MAX);
        let line;
        (line, rest) = rest.split_at(end);
        (end > 0).then_some((line, eighths.div_ceil(WHOLE) as u32))
    })
}

/// The longest start of `text` within `tokens`. It ends between characters, since only a first byte adds to the count.
pub fn prefix(text: &str, tokens: u32) -> &str {
    &text[..count_up_to::<false>(text, u64::from(tokens) * WHOLE).0]
}

/// An end of `text` of at most `tokens`, and not much less.
pub fn suffix(text: &str, tokens: u32) -> &str {
    // No token is longer than this, so the search need not start further back.
    let mut start = text.len().saturating_sub(tokens as usize * 2 * RUN);
    loop {
        start = (start..text.len()).find(|at| text.is_char_boundary(*at)).unwrap_or(text.len());
        match count(&text[start..]).saturating_sub(tokens) {
            0 => return &text[start..],
            excess => start += prefix(&text[start..], excess).len().max(1),
        }
    }
}

/// Cuts `text` into pages of at most `tokens` that join to it exactly. A page ends at a line's end if one is near.
pub fn pages(text: &str, tokens: u32) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        // Any one character fits in three tokens.
        let most = prefix(rest, tokens.max(3));
        let line_end = most.rfind('\n').filter(|at| most.len() < rest.len() && *at > most.len() / 10 * 9);
        let page;
        (page, rest) = rest.split_at(line_end.map_or(most.len(), |at| at + 1));
        (!page.is_empty()).then_some(page)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_join_to_the_text_at_every_size() {
        let text = "naïve 漢字 😀 plain words\n".repeat(20) + &"x".repeat(500);
        for size in 0..60 {
            assert_eq!(pages(&text, size).collect::<String>(), text);
            assert!(pages(&text, size).all(|page| count(page) <= size.max(3)));
        }
    }

    #[test]
    fn no_run_is_free() {
        for unit in ["a", " ", "\n", "=", "7", "Z", "漢", " \n", "aB"] {
            assert!(count(&unit.repeat(8_000)) >= 900, "{unit:?}");
        }
    }
}
