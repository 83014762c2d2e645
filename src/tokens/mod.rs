//! Token estimates with no tokenizer. These are *raw* tokens; [`Calibration`] turns them into a model's own.

mod calibration;
mod media;

pub use calibration::Calibration;
pub(crate) use media::{ImageCost, Media};

/// Counts are kept in eighths of a token.
const WHOLE: u64 = 8;

#[derive(Clone, Copy)]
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
const RUN: u32 = 8;

/// What a byte does after another, by their classes.
#[derive(Clone, Copy)]
#[repr(align(4))]
struct Step {
    adds: u8,
    /// What it adds on top where it completes a run.
    run_adds: u8,
    /// Masks the run's length: it wraps at [`RUN`], and is 0 where the class changes.
    run_mask: u8,
}

const CLASSES: [Class; 256] = {
    let mut classes = [Class::Mark; 256];
    let mut byte = 0;
    while byte < 256 {
        classes[byte] = class(byte as u8);
        byte += 1;
    }
    classes
};

const STEPS: [[Step; 10]; 10] = {
    let mut steps = [[Step { adds: 0, run_adds: 0, run_mask: 0 }; 10]; 10];
    let mut pair = 0;
    while pair < 256 * 256 {
        let (before, now) = (CLASSES[pair / 256], CLASSES[pair % 256]);
        steps[before as usize][now as usize] = Step {
            adds: step(before, now),
            run_adds: if matches!(now, Class::Lower | Class::Space | Class::Newline) { WHOLE as u8 } else { 0 },
            run_mask: if before as u8 == now as u8 { RUN as u8 - 1 } else { 0 },
        };
        pair += 1;
    }
    steps
};

/// Where a count stands between two bytes.
struct Scanner {
    before: Class,
    run: u32,
}

impl Scanner {
    const START: Self = Self { before: Class::Newline, run: 0 };

    /// The eighths that the next byte adds. Every message passes through here, so no branch depends on the text.
    #[inline(always)]
    fn take(&mut self, byte: u8) -> u32 {
        let now = CLASSES[byte as usize];
        let step = &STEPS[self.before as usize][now as usize];
        (self.before, self.run) = (now, (self.run + 1) & step.run_mask as u32);
        step.adds as u32 + if self.run == RUN - 1 { step.run_adds as u32 } else { 0 }
    }
}

pub(crate) fn count(text: &str) -> u32 {
    let (mut scanner, mut total, mut rest) = (Scanner::START, 0, text.as_bytes());
    // Unrolled here, since the wasm build does not unroll.
    while let [first, second, third, fourth, later @ ..] = rest {
        total += u64::from(scanner.take(*first) + scanner.take(*second) + scanner.take(*third) + scanner.take(*fourth));
        rest = later;
    }
    for &byte in rest {
        total += u64::from(scanner.take(byte));
    }
    total.div_ceil(WHOLE) as u32
}

/// The longest start of `text` within `tokens`. It ends between characters, since only a first byte adds to the count.
pub(crate) fn prefix(text: &str, tokens: u32) -> &str {
    let (mut scanner, mut total) = (Scanner::START, 0);
    let overflows = |byte| {
        total += u64::from(scanner.take(byte));
        total > u64::from(tokens) * WHOLE
    };
    &text[..text.bytes().position(overflows).unwrap_or(text.len())]
}

/// Cuts `text` into pages of at most `tokens` that join to it exactly. A page ends at a line's end if one is near.
pub(crate) fn pages(text: &str, tokens: u32) -> impl Iterator<Item = &str> {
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
