//! What the log says of a conversation's jobs: who is running them, and what they wrote.

use super::Lease;
use crate::base::time::Millis;
use crate::model::job::{JobId, JobKind, JobResult};

/// How many results of each kind of job are remembered, successes and failures apart.
const RESULTS_KEPT: usize = 16;
/// How long after its deadline a job's result is still taken.
const GRACE: Millis = 3_600_000;

#[derive(Debug, Default)]
pub(crate) struct JobBook {
    pub leases: Vec<Lease>,
    pub results: Vec<JobResult>,
    /// How many messages the job was shown, for each result that is a text.
    pub grounds: Vec<(String, usize)>,
    /// The leased jobs that have read a message which has changed since. Their results are not used.
    spoiled: Vec<String>,
}

impl JobBook {
    pub(super) fn lease(&mut self, lease: &Lease) {
        self.note_abandoned_notes(lease);
        self.spoiled.retain(|id| *id != lease.id && self.leases.iter().any(|other| other.id == *id));
        self.leases.retain(|other| other.id != lease.id && other.deadline.saturating_add(GRACE) > lease.at);
        self.leases.push(lease.clone());
    }

    /// A host that closes its session after each request pays for notes and never gets them, so that counts as a failure.
    fn note_abandoned_notes(&mut self, next: &Lease) {
        let is_for_notes = |lease: &&Lease| JobId::kind_in(&lease.id) == Some(JobKind::Notes);
        let last = self.leases.iter().rfind(is_for_notes).filter(|_| is_for_notes(&next));
        let is_noted = |last: &Lease| self.results.iter().any(|result| result.id == last.id && result.at > last.at);
        if let Some(Lease { id, .. }) = last.filter(|last| !is_noted(last)) {
            let failure = Some("abandoned".into());
            self.remember(JobResult { id: id.clone(), text: String::new(), failure, at: next.at, opaque: None });
        }
    }

    /// Voids the jobs that were shown more than the first `messages` messages.
    pub(super) fn spoil(&mut self, messages: usize) {
        for (id, _) in self.grounds.extract_if(.., |(_, ground)| *ground > messages) {
            self.results.retain(|result| result.id != id);
        }
        for lease in self.leases.iter().filter(|lease| ground_of(lease) > messages) {
            if !self.spoiled.contains(&lease.id) {
                self.spoiled.push(lease.id.clone());
            }
        }
    }

    /// Takes a result in. A job that has no lease is assumed to have read all `len` messages.
    pub(super) fn finish(&mut self, result: &JobResult, len: usize) {
        let lease = self.leases.extract_if(.., |lease| lease.id == result.id).last();
        if self.spoiled.extract_if(.., |id| *id == result.id).count() > 0 {
            return;
        }
        self.grounds.retain(|(id, _)| self.results.iter().any(|result| result.id == *id));
        if result.failure.is_none() {
            self.grounds.push((result.id.clone(), lease.as_ref().map_or(len, ground_of)));
        }
        self.remember(result.clone());
    }

    fn remember(&mut self, result: JobResult) {
        let (kind, has_failed) = (kind_of(&result), result.failure.is_some());
        self.results.push(result);
        let is_alike = |other: &JobResult| kind_of(other) == kind && other.failure.is_some() == has_failed;
        let is_bounded = has_failed || kind != Some(JobKind::Digest);
        if is_bounded && self.results.iter().filter(|other| is_alike(other)).count() > RESULTS_KEPT {
            let oldest = self.results.iter().position(is_alike);
            self.results.remove(oldest.unwrap_or_default());
        }
    }

    /// A digest is used by the request that it was made for, or never.
    pub(super) fn drop_digests(&mut self) {
        self.results.retain(|result| result.failure.is_some() || kind_of(result) != Some(JobKind::Digest));
    }

    /// The notes that reach furthest in the history with this chain of hashes.
    pub(super) fn notes(&self, chain: &[u64]) -> &str {
        let successes = self.results.iter().filter(|result| result.failure.is_none());
        let notes = successes.filter_map(|result| Some((JobId::parse(&result.id)?, result)));
        let current = notes.filter(|(id, _)| id.kind == JobKind::Notes && id.covers(chain));
        current.max_by_key(|(id, _)| id.end).map_or("", |(_, result)| &result.text)
    }
}

fn ground_of(lease: &Lease) -> usize {
    lease.reads.or_else(|| Some(JobId::parse(&lease.id)?.end)).unwrap_or_default()
}

fn kind_of(result: &JobResult) -> Option<JobKind> {
    JobId::kind_in(&result.id)
}
