//! How much of the next request is likely to be read again, going by what became of the last few.

use std::collections::VecDeque;

use crate::base::time::Millis;

const REMEMBERED: usize = 8;
/// If so many requests in a row have kept nothing beyond some point, the older ones no longer count.
const LATEST: usize = 3;

/// What the host's next request kept of a request.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Kept {
    #[default]
    All,
    /// The messages ahead of `index`, which lay `depth` indexes from the end.
    Messages { index: usize, depth: usize },
    /// The tools, and so many blocks of the system prompt.
    Tools { system_blocks: usize },
    /// Nothing, as when the tools changed.
    Nothing,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Outlook {
    /// For each recent request, what the next one kept of it and how much later that came. The latest is last.
    past: VecDeque<(Kept, Millis)>,
    /// What is left so far of the last request.
    kept: Kept,
    requests: u64,
    /// After how many blocks of the system prompt the last request ended an entry.
    marked_blocks: Option<usize>,
}

impl Outlook {
    /// Notes that the host has changed the message at `index` of a history of `len` indexes.
    pub(crate) fn note_change(&mut self, index: usize, len: usize) {
        match self.kept {
            Kept::Messages { index: earlier, .. } if earlier <= index => {}
            Kept::Tools { .. } | Kept::Nothing => {}
            _ => self.kept = Kept::Messages { index, depth: len.saturating_sub(index) },
        }
    }

    /// Notes a change in the head, which has left the tools and some blocks of the system prompt, or else nothing.
    pub(crate) fn note_new_head(&mut self, system_blocks: Option<usize>) {
        self.kept = system_blocks.map_or(Kept::Nothing, |system_blocks| Kept::Tools { system_blocks });
    }

    /// How many blocks of the system prompt stand ahead of one that the host has changed in its last requests.
    pub(crate) fn steady_system_blocks(&self, idle: Millis, lifetime: Millis) -> Option<usize> {
        let steady = |(kept, idle): (Kept, Millis)| match kept {
            Kept::Tools { system_blocks } if idle <= lifetime => Some(system_blocks),
            _ => None,
        };
        [(self.kept, idle)].into_iter().chain(self.past.back().copied()).map(steady).min().flatten()
    }

    pub(crate) fn marked_blocks(&self) -> Option<usize> {
        self.marked_blocks
    }

    /// The blocks of the system prompt at whose end the last request left an entry that can still be read.
    pub(crate) fn readable_blocks(&self, idle: Millis, lifetime: Millis) -> Option<usize> {
        let is_kept = |marked: &usize| matches!(self.kept, Kept::Tools { system_blocks } if system_blocks >= *marked);
        self.marked_blocks.filter(|marked| is_kept(marked) && idle <= lifetime)
    }

    pub(crate) fn note_request(&mut self, idle: Millis, marked_blocks: Option<usize>) {
        self.marked_blocks = marked_blocks;
        let kept = std::mem::take(&mut self.kept);
        self.past.extend((self.requests > 0).then_some((kept, idle)));
        self.past.drain(..self.past.len().saturating_sub(REMEMBERED));
        self.requests += 1;
    }

    /// Whether the head and the messages ahead of `opening` have outlasted three in four of the recent requests.
    pub(crate) fn keeps_head(&self, opening: usize) -> bool {
        let is_lost = |kept: &&Kept| match kept {
            Kept::All => false,
            Kept::Messages { index, .. } => *index < opening,
            Kept::Tools { .. } | Kept::Nothing => true,
        };
        4 * self.past.iter().map(|(kept, _)| kept).chain([&self.kept]).filter(is_lost).count() <= self.past.len() + 1
    }

    /// Whether the last request could read no message from the cache, or the host has changed the head since.
    pub(crate) fn has_just_lost_all(&self, lifetime: Millis) -> bool {
        self.kept_until().is_none() || self.past.back().is_some_and(|last| is_all_lost(last, lifetime))
    }

    /// How many of the remembered requests could read no message from the cache.
    pub(crate) fn pauses(&self, lifetime: Millis) -> usize {
        self.past.iter().filter(|request| is_all_lost(request, lifetime)).count()
    }

    pub(crate) fn requests(&self) -> u64 {
        self.requests
    }

    /// The index ahead of which the host has kept its last request. `None` if it has not even kept the head.
    pub(crate) fn kept_until(&self) -> Option<usize> {
        match self.kept {
            Kept::All => Some(usize::MAX),
            Kept::Messages { index, .. } => Some(index),
            Kept::Tools { .. } | Kept::Nothing => None,
        }
    }

    /// For each recent request, the latest first, how much of a history of `len` indexes would be read again if the
    /// host did the same once more. The request that is being prepared comes `idle` after the last.
    fn forecasts(&self, len: usize, idle: Millis, lifetime: Millis) -> Vec<Option<usize>> {
        let present = (self.requests > 0).then_some((self.kept, idle));
        let all: Vec<_> = present.into_iter().chain(self.past.iter().rev().copied()).take(REMEMBERED).collect();
        let changes_at = |at: usize| {
            all.iter().filter(move |(kept, _)| matches!(kept, Kept::Messages { index, .. } if *index == at))
        };
        let forecast = |&(kept, idle): &(Kept, Millis)| match kept {
            _ if idle > lifetime => None,
            Kept::All => Some(len),
            // A change either stays in its place, as a clock does, or keeps its distance from the end.
            Kept::Messages { index, .. } if all.len() == 1 || changes_at(index).count() > 1 => Some(index),
            Kept::Messages { depth, .. } => Some(len.saturating_sub(depth)),
            Kept::Tools { .. } | Kept::Nothing => None,
        };
        all.iter().map(forecast).collect()
    }

    /// The index up to which a write is worth its surcharge, and a lower one that is safer, if the host has lately
    /// changed messages. Returns `None` if not even the head is worth writing.
    pub(crate) fn durable(&self, len: usize, idle: Millis, lifetime: Millis) -> Option<(usize, Option<usize>)> {
        let mut forecasts = self.forecasts(len, idle, lifetime);
        let latest = &forecasts[..forecasts.len().min(LATEST)];
        let Some(&best_of_latest) = latest.iter().max() else { return Some((len, None)) };
        let safer = latest.iter().flatten().copied().min();
        // A write costs a quarter more and a read saves nine tenths, so it pays if one write in four is read.
        forecasts.sort_by_cached_key(|end| end.map_or(0, |end| end + 1));
        let end = forecasts[forecasts.len() - forecasts.len().div_ceil(4)].min(best_of_latest)?;
        Some((end, safer.filter(|safer| *safer < end)))
    }
}

fn is_all_lost((kept, idle): &(Kept, Millis), lifetime: Millis) -> bool {
    *idle > lifetime || matches!(kept, Kept::Tools { .. } | Kept::Nothing)
}
