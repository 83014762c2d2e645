//! What the provider's prompt cache is believed to hold: predicted from time, and corrected by reported usage.

use serde::{Deserialize, Serialize};

use crate::base::time::{MINUTE, Millis};
use crate::model::calibration::Calibration;
use crate::model::profile::{Caching, Profile};

/// After this many misses in a row, the cache is taken not to work.
const HOPELESS_MISSES: u32 = 3;
/// A pause in this range outlasts the usual cache lifetime, but not the longer one.
const BRIDGEABLE: std::ops::RangeInclusive<Millis> = 5 * MINUTE + 1..=60 * MINUTE;

/// The known cache entries and the token calibration. The default is a cold cache.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct CacheState {
    /// When the last request was sent, which wrote or renewed every entry.
    pub last_request: Option<Millis>,
    /// The prefixes of that request that were written to the cache or read from it, shortest first.
    pub entries: Vec<CacheEntry>,
    /// What reported usage has shown about token counts.
    pub calibration: Calibration,
    /// The longest gap, in milliseconds, that an entry was seen to outlive its stated lifetime by.
    pub longest_hit: Millis,
    /// Requests in a row that read far less than was expected.
    pub misses: u32,
    /// At the last miss the server wrote nothing either, and it has written nothing since. Markers then cost nothing.
    pub ignores_markers: bool,
    /// Pauses so far that only the longer lifetime would have outlasted.
    pub pauses: u32,
}

/// A cached prefix. A plan's breakpoints, with the end of its request, are the next request's entries.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct CacheEntry {
    /// How many messages of the outgoing request it holds; 0 is the tools and the system prompt.
    pub messages: usize,
    /// It has the provider's longer lifetime.
    pub long: bool,
    /// It is only the start of what was cached, which not every provider can read.
    pub partial: bool,
}

impl CacheState {
    /// Records a request that ends entries at `ends`, of which the first `long` have the longer lifetime.
    pub(crate) fn sent(&mut self, now: Millis, ends: impl Iterator<Item = usize>, long: usize) {
        self.pauses = self.pauses_by(now);
        let entry = |(number, messages)| CacheEntry { messages, long: number < long, partial: false };
        let earlier = std::mem::replace(&mut self.entries, ends.enumerate().map(entry).collect());
        // Reading an entry renews it, and it is the one that is read again if the user edits their last message.
        let (end, idle) = (self.entries.last().map_or(0, |last| last.messages), self.idle(now));
        let is_live = |entry: &CacheEntry| idle < *BRIDGEABLE.start() || entry.long && idle <= *BRIDGEABLE.end();
        if let Some(read) = earlier.into_iter().rfind(|entry| entry.messages < end && !entry.partial && is_live(entry))
        {
            let at = self.entries.partition_point(|entry| entry.messages < read.messages);
            if self.entries[at].messages > read.messages {
                self.entries.insert(at, read);
            }
        }
        self.last_request = Some(now);
    }

    /// How many pauses only the longer lifetime would have outlasted, counting one that ends `now`.
    pub(crate) fn pauses_by(&self, now: Millis) -> u32 {
        self.pauses.saturating_add(BRIDGEABLE.contains(&self.idle(now)).into())
    }

    /// Records that only the first `messages` messages are as they were sent.
    pub(crate) fn cut(&mut self, messages: usize) {
        for entry in self.entries.iter_mut().filter(|entry| entry.messages > messages) {
            *entry = CacheEntry { messages, partial: true, ..*entry };
        }
    }

    /// A clock that went backwards shows no idle time.
    pub(crate) fn idle(&self, now: Millis) -> Millis {
        self.last_request.map_or(0, |last| now.saturating_sub(last).max(0))
    }

    pub(crate) fn is_working(&self, profile: &Profile) -> bool {
        profile.caching != Caching::None && self.misses < HOPELESS_MISSES
    }

    /// How long the whole of the last request stays cached.
    pub(crate) fn lifetime(&self, profile: &Profile) -> Millis {
        self.lifetime_of(self.is_all_long(), profile)
    }

    /// Whether the whole of the last request was cached for the longer lifetime.
    pub(super) fn is_all_long(&self) -> bool {
        self.entries.last().is_some_and(|last| last.long)
    }

    pub(crate) fn lifetime_of(&self, is_long: bool, profile: &Profile) -> Millis {
        profile.long_ttl.filter(|_| is_long).map_or(profile.ttl.max(self.longest_hit), |(ttl, _)| ttl)
    }

    /// How many messages the entries with the longer lifetime hold, if there are any that can still be read.
    pub(crate) fn long_lived(&self, profile: &Profile, now: Millis) -> Option<usize> {
        let last = self.entries.iter().rfind(|entry| entry.long && !entry.partial)?;
        (self.idle(now) <= self.lifetime_of(true, profile)).then_some(last.messages)
    }

    /// How many messages, of at most `unchanged`, the next request can read. `None` if not even the head.
    pub(crate) fn readable(&self, profile: &Profile, now: Millis, unchanged: usize) -> Option<usize> {
        let anywhere = profile.caching == Caching::Prefix;
        let is_live = |entry: &&CacheEntry| self.idle(now) <= self.lifetime_of(entry.long, profile);
        let live = self.entries.iter().filter(|_| self.is_working(profile)).filter(is_live);
        let usable = live.filter(|entry| anywhere || !entry.partial && entry.messages <= unchanged);
        usable.map(|entry| entry.messages.min(unchanged)).max()
    }
}
