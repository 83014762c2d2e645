//! Picks passages greedily, by the refetches that they would still save for each token, until carrying costs more.

use std::collections::BinaryHeap;
use std::ops::Range;

use ebbline_scorer::Chances;
use ordered_float::OrderedFloat;

use super::sources::Sources;
use super::trimming::{FRAME_TOKENS, GAP_TOKENS, Trimmer};
use crate::recall::part::Source;

/// Where room is short, what trimming has freed is filled again, in at most this many passes altogether.
const MOST_PASSES: usize = 5;

pub(super) struct Picker<'e> {
    pub sources: &'e Sources<'e>,
    pub chances: Chances<'e>,
    /// For each source, how many tokens are worth carrying to save one refetch of it. It is 0 if it cannot stay.
    pub refetches: Vec<f64>,
    /// For each passage that has been picked, how many tokens it was then worth carrying.
    pub worths: Vec<Option<f64>>,
    /// The tokens that may still be picked.
    pub room: u64,
}

impl Picker<'_> {
    /// Returns for each source the bytes of the stretches that stay, in order.
    pub(super) fn stretches(&mut self) -> Vec<Vec<Range<usize>>> {
        let mut stretches = vec![Vec::new(); self.sources.listed.len()];
        for _ in 0..MOST_PASSES {
            let before = self.worths.clone();
            let is_room_short = self.pick();
            for (number, source) in self.sources.listed.iter().enumerate() {
                let is_new = |passage: &usize| self.worths[*passage].is_some() && before[*passage].is_none();
                let new: Vec<_> = source.passages.clone().filter(is_new).map(|at| at - source.passages.start).collect();
                if !new.is_empty() {
                    self.trim(number, &new).into_iter().for_each(|bytes| join(&mut stretches[number], bytes));
                }
            }
            if !is_room_short {
                break;
            }
        }
        stretches
    }

    /// Picks passages, the best for their size first. Returns whether one was passed over for lack of room.
    fn pick(&mut self) -> bool {
        let (listed, evidence) = (&self.sources.listed, &self.sources.evidence);
        let (mut queue, mut frames, mut is_room_short) = (BinaryHeap::new(), vec![0; listed.len()], false);
        for (number, source) in listed.iter().enumerate().filter(|(number, _)| self.refetches[*number] > 0.0) {
            let replaced = source.placed.part.replaced_text();
            let own = source.passages.clone().zip(source.placed.part.passages());
            let open = own.filter(|(at, own)| !replaced.contains(&own.bytes.start) && self.worths[*at].is_none());
            let weighed = open.map(|(passage, _)| (passage, self.weigh(passage)));
            let worthy: Vec<_> = weighed.filter(|(_, (worth, tokens, _))| *worth > f64::from(*tokens)).collect();
            frames[number] = FRAME_TOKENS / worthy.len().clamp(1, 4) as u32;
            let rate = |worth: f64, tokens: u32| OrderedFloat(worth / f64::from(tokens + frames[number]));
            queue.extend(worthy.into_iter().map(|(passage, (worth, tokens, _))| (rate(worth, tokens), passage)));
        }
        while let Some((_, passage)) = queue.pop() {
            // A passage loses worth as others that show the same terms are picked.
            let ((worth, tokens, span), number) = (self.weigh(passage), evidence.source_of(passage));
            let tokens = tokens + frames[number];
            let rate = OrderedFloat(worth / f64::from(tokens));
            if *rate <= 1.0 || u64::from(tokens) > self.room {
                is_room_short |= *rate > 1.0;
            } else if queue.peek().is_some_and(|(next, _)| *next > rate) {
                queue.push((rate, passage));
            } else {
                self.room -= u64::from(tokens);
                for picked in span {
                    self.worths[picked] = Some(if picked == passage { worth } else { 0.0 });
                    self.chances.show(&listed[number].placed.part.terms()[picked - listed[number].passages.start]);
                }
            }
        }
        is_room_short
    }

    /// The worth of a passage, and the size and the numbers of all that would have to be picked with it.
    fn weigh(&self, passage: usize) -> (f64, u32, Range<usize>) {
        let number = self.sources.evidence.source_of(passage);
        let source = &self.sources.listed[number];
        // A reply may correct itself further on, so it is kept from some passage to its end.
        let end = if source.placed.source == Source::Reply { source.passages.end } else { passage + 1 };
        let span = passage..(passage..end).find(|later| self.worths[*later].is_some()).unwrap_or(end);
        let own = &source.placed.part.passages()[span.start - source.passages.start..span.end - source.passages.start];
        let tokens = own.iter().map(|passage| passage.tokens).sum::<u32>() + GAP_TOKENS;
        (self.chances.in_passage(passage) * self.refetches[number], tokens, span)
    }

    /// The bytes that stay of these passages of a source.
    fn trim(&mut self, number: usize, passages: &[usize]) -> Vec<Range<usize>> {
        let (source, Self { chances, room, refetches, .. }) = (&self.sources.listed[number], self);
        match source.placed.source {
            Source::Reply => source.placed.part.stretches(passages),
            _ => Trimmer { source, chances, refetch: refetches[number], room }.stretches(passages),
        }
    }
}

/// Adds a stretch in its place, as a part of those that it touches.
fn join(stretches: &mut Vec<Range<usize>>, mut bytes: Range<usize>) {
    stretches.retain(|other| {
        let touches = other.end == bytes.start || bytes.end == other.start;
        if touches {
            bytes = bytes.start.min(other.start)..bytes.end.max(other.end);
        }
        !touches
    });
    stretches.insert(stretches.iter().take_while(|other| other.start < bytes.start).count(), bytes);
}
