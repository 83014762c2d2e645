//! Takes from the chosen passages what does not pay for itself: the idle lines at the ends of a stretch, and a
//! stretch whose terms others show too. What stays of a stretch has no gap in it.

use std::ops::Range;

use ebbline_scorer::Chances;

use super::sources::Listed;
use crate::base::terms::{self, Term};
use crate::base::tokens;

/// The label of a source's excerpt, which its passages share, and the mark for a gap.
pub(super) const FRAME_TOKENS: u32 = 45;
pub(super) const GAP_TOKENS: u32 = 3;
/// A line says little without some of its neighbours.
const SHORTEST_STRETCH_TOKENS: u32 = 40;

/// A line, or the piece of a very long one that lies in one passage.
struct Line {
    bytes: Range<usize>,
    tokens: u32,
    terms: Vec<Term>,
    /// It says what the lines after it are, as "Never delete:" does.
    is_heading: bool,
    /// It is a line of a diff or an item of a list, and half of either would mislead.
    is_signed: bool,
}

/// Weighs the chosen passages of one source, which `chances` counts as shown.
pub(super) struct Trimmer<'a, 'e> {
    pub source: &'a Listed<'a>,
    pub chances: &'a mut Chances<'e>,
    /// How many tokens are worth carrying to save one refetch of the source.
    pub refetch: f64,
    /// The tokens that other passages may take, which grows by what goes.
    pub room: &'a mut u64,
}

impl Trimmer<'_, '_> {
    /// Returns the bytes that stay of the passages with these numbers, which are in order.
    pub(super) fn stretches(&mut self, passages: &[usize]) -> Vec<Range<usize>> {
        let (mut runs, mut stretches) = (passages.chunk_by(|one, next| one + 1 == *next).peekable(), Vec::new());
        while let Some(run) = runs.next() {
            let is_alone = stretches.is_empty() && runs.peek().is_none();
            stretches.extend(self.trim(run[0]..run[0] + run.len(), if is_alone { FRAME_TOKENS } else { GAP_TOKENS }));
        }
        stretches
    }

    /// Returns the bytes that stay of some consecutive passages, if any do. Showing them takes `frame` more tokens.
    fn trim(&mut self, passages: Range<usize>, frame: u32) -> Option<Range<usize>> {
        let (mut lines, may_lose_lines) = (self.lines(passages.clone()), self.source.may_lose_lines());
        // A text's own first and last lines say what it is and how it came out. Of the other ends the start goes first,
        // so that what fills up a short stretch is what follows a name: its fields or its body.
        if may_lose_lines && passages.start > 0 {
            self.drop_idle_start(&mut lines, true);
        }
        if may_lose_lines && passages.end < self.source.placed.part.passages().len() {
            lines.reverse();
            self.drop_idle_start(&mut lines, false);
            lines.reverse();
        }
        let worth: f64 = lines.iter().map(|line| self.chances.hide(&line.terms) * self.refetch).sum();
        if worth <= f64::from(size(&lines) + frame) {
            *self.room += u64::from(size(&lines));
            return None;
        }
        lines.iter().for_each(|line| self.chances.show(&line.terms));
        Some(lines.first()?.bytes.start..lines.last()?.bytes.end)
    }

    /// Drops as many of the first lines as gains most. If it `minds_headings`, no line stays without its heading.
    fn drop_idle_start(&mut self, lines: &mut Vec<Line>, minds_headings: bool) {
        let (mut left, mut gain, mut hidden, mut is_under_a_heading) = (size(lines), 0.0, 0, false);
        let (mut idle, mut best_gain) = (0, 0.0);
        for (line, next) in lines.iter().zip(&lines[1..]) {
            left -= line.tokens;
            if left < SHORTEST_STRETCH_TOKENS {
                break;
            }
            gain += f64::from(line.tokens) - self.chances.hide(&line.terms) * self.refetch;
            hidden += 1;
            is_under_a_heading = minds_headings && (is_under_a_heading || line.is_heading) && !next.is_heading;
            if gain > best_gain && !is_under_a_heading && !(line.is_signed && next.is_signed) {
                (idle, best_gain) = (hidden, gain);
            }
        }
        lines[idle..hidden].iter().for_each(|line| self.chances.show(&line.terms));
        *self.room += u64::from(size(&lines[..idle]));
        lines.drain(..idle);
    }

    fn lines(&self, passages: Range<usize>) -> Vec<Line> {
        let mut lines = Vec::new();
        for passage in &self.source.placed.part.passages()[passages] {
            let mut start = passage.bytes.start;
            for (text, tokens) in tokens::counted_lines(&self.source.placed.part.text[passage.bytes.clone()]) {
                let (is_heading, is_signed) = (text.trim_ascii_end().ends_with(':'), text.starts_with(['+', '-']));
                let mut terms = Vec::new();
                terms::collect(text, &mut terms);
                lines.push(Line { bytes: start..start + text.len(), tokens, terms, is_heading, is_signed });
                start += text.len();
            }
        }
        lines
    }
}

fn size(lines: &[Line]) -> u32 {
    lines.iter().map(|line| line.tokens).sum()
}
