//! How large a view is to a given model.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::{Origin, View};
use crate::formats::head::Head;
use crate::model::message::{Kind, Role};
use crate::model::plan::Sizes;
use crate::model::profile::Profile;

/// The fields of [`Sizes`].
#[derive(Clone, Copy)]
enum Share {
    Fixed,
    User,
    Assistant,
    Thinking,
    Calls,
    Results,
    Generated,
}

/// Sizes in raw tokens.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Measure {
    /// The size of the head and the first `n` items, for each `n`.
    ends: Vec<u64>,
    /// For each [`Share`].
    kinds: [u64; 7],
    pub bytes: u64,
    /// Images and PDF pages.
    pub media: u64,
}

impl Measure {
    pub(crate) fn of(view: &View, head: &Head, profile: &Profile) -> Self {
        let items = &view.items;
        let compacted = items.iter().rposition(|item| item.message.has(Kind::Compaction)).unwrap_or_default();
        let last_turn = items.iter().rposition(|item| item.message.opens_a_turn());
        let thinking_from = if profile.keeps_thinking { 0 } else { last_turn.unwrap_or_default() };
        let mut measure = Self { ends: Vec::with_capacity(items.len() + 1), bytes: head.bytes, ..Self::default() };
        measure.kinds[Share::Fixed as usize] = head.tokens.into();
        measure.ends.push(head.tokens.into());
        measure.extend(view, profile, compacted, thinking_from);
        measure
    }

    /// Adds the items that it lacks. The model reads none ahead of `compacted`, and no thinking ahead of `thinking_from`.
    pub(super) fn extend(&mut self, view: &View, profile: &Profile, compacted: usize, thinking_from: usize) {
        let (first, mut total) = (self.ends.len() - 1, self.total());
        let mut programs_calls = FxHashSet::default();
        for (position, item) in (first..).zip(&view.items[first..]) {
            self.bytes += item.message.json.len() as u64 + 1;
            for (number, block) in item.message.blocks.iter().enumerate() {
                for media in &block.media {
                    self.media += u64::from(media.count());
                }
                programs_calls.extend(block.is_programmatic().then_some(&block.id));
                let share = match (item.origin, item.message.role, block.kind) {
                    (Origin::Preface, ..) | (_, Role::System, _) => Share::Fixed,
                    _ if position < compacted || item.slot(number).evicted_with.is_some() => continue,
                    (.., Kind::Call | Kind::Result) if programs_calls.contains(&block.id) => continue,
                    (Origin::Fold | Origin::Bridge, ..) | (.., Kind::Compaction) => Share::Generated,
                    (.., Kind::Thinking) if position < thinking_from => continue,
                    (.., Kind::Thinking) => Share::Thinking,
                    (.., Kind::Call) => Share::Calls,
                    (.., Kind::Result) => Share::Results,
                    (_, Role::User, _) => Share::User,
                    (_, Role::Assistant, _) => Share::Assistant,
                };
                let size = block.size(profile.media);
                self.kinds[share as usize] += size;
                total += size;
            }
            self.ends.push(total);
        }
    }

    pub(crate) fn total(&self) -> u64 {
        self.ends.last().copied().unwrap_or_default()
    }

    /// The assistant's own words.
    pub(crate) fn said(&self) -> u64 {
        self.kinds[Share::Assistant as usize]
    }

    /// The head and the first `items` items.
    pub(crate) fn upto(&self, items: usize) -> u64 {
        let ends = &self.ends[..];
        if items < ends.len() { ends[items] } else { self.total() }
    }

    pub(crate) fn span(&self, items: Range<usize>) -> u64 {
        self.upto(items.end).saturating_sub(self.upto(items.start))
    }

    /// Shares `tokens` out among the kinds.
    pub(crate) fn sizes(&self, tokens: u32) -> Sizes {
        let mut shares = self.kinds.map(|raw| (raw as f64 * f64::from(tokens) / self.total().max(1) as f64) as u32);
        let largest = (0..shares.len()).max_by_key(|&kind| shares[kind]).unwrap_or_default();
        shares[largest] += tokens.saturating_sub(shares.iter().sum());
        let of = |share: Share| shares[share as usize];
        Sizes {
            fixed: of(Share::Fixed),
            user: of(Share::User),
            assistant: of(Share::Assistant),
            thinking: of(Share::Thinking),
            calls: of(Share::Calls),
            results: of(Share::Results),
            generated: of(Share::Generated),
        }
    }
}
