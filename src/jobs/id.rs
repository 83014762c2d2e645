//! A job's id names its kind and the exact messages that it covers, so a result can never be applied to others.

use std::fmt;
use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::plan::JobKind;
use crate::planner::Context;

const KINDS: [(JobKind, &str); 4] = [
    (JobKind::Digest, "digest"),
    (JobKind::Collapse, "collapse"),
    (JobKind::Notes, "notes"),
    (JobKind::Summary, "summary"),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct JobId {
    pub kind: JobKind,
    pub start: usize,
    pub end: usize,
    pub(super) hash: u64,
    pub retry: bool,
}

impl JobId {
    pub(super) fn new(cx: &Context<'_>, kind: JobKind, span: Range<usize>, salt: &str) -> Self {
        Self::over(cx.chain, kind, span, salt)
    }

    fn over(chain: &[u64], kind: JobKind, span: Range<usize>, salt: &str) -> Self {
        let history = span.end.checked_sub(1).and_then(|last| chain.get(last)).copied().unwrap_or_default();
        Self { kind, start: span.start, end: span.end, hash: xxh3_64_with_seed(salt.as_bytes(), history), retry: false }
    }

    pub(crate) fn parse(id: &str) -> Option<Self> {
        let mut parts = id.split('-');
        let name = parts.next()?;
        let (kind, _) = KINDS.into_iter().find(|(_, known)| *known == name)?;
        let (start, end) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        let hash = u64::from_str_radix(parts.next()?, 16).ok()?;
        (start < end).then_some(Self { kind, start, end, hash, retry: parts.next().is_some() })
    }

    /// Whether the two are attempts at the same thing.
    pub(super) fn is_same_work(self, other: Self) -> bool {
        Self { retry: other.retry, ..self } == other
    }

    /// Whether it is a job with no focus on the history that `chain` describes.
    pub(crate) fn covers(self, chain: &[u64]) -> bool {
        self.end <= chain.len() && self.is_same_work(Self::over(chain, self.kind, self.start..self.end, ""))
    }
}

impl fmt::Display for JobId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = KINDS.iter().find(|(kind, _)| *kind == self.kind).map_or("", |(_, name)| name);
        write!(
            formatter,
            "{name}-{}-{}-{:016x}{}",
            self.start,
            self.end,
            self.hash,
            if self.retry { "-retry" } else { "" }
        )
    }
}
