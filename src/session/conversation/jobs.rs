//! Leasing jobs to the host, and recording how they end.

use serde_json::Value;

use super::Conversation;
use crate::base::error::Result;
use crate::base::time::Millis;
use crate::base::tokens;
use crate::cache::usage_cost;
use crate::jobs::{Order, answer};
use crate::log::{Lease, Record};
use crate::model::event::EventDetail;
use crate::model::job::{JobId, JobKind, JobResult};
use crate::model::totals::{Charge, in_dollars};
use crate::model::usage::Usage;
use crate::planner;
use crate::session::{Effect, LeasedJob, Outcome};

/// On a clock that the caller drives, a job has taken no time when it ends. It is dated by a usual writing speed, so
/// that a simulated run sees its result no sooner than a real one would.
const MS_PER_TOKEN: Millis = 20;

impl Conversation {
    fn due_jobs(&self, now: Millis) -> Result<Vec<Order>> {
        let (cx, view) = (self.context(now)?, self.view()?);
        let may_start =
            cx.host.complete && !cx.head.is_partial && self.state().sent() == view.len && !self.journal.is_down;
        if may_start { planner::due_jobs(&cx, view, &self.carried) } else { Ok(Vec::new()) }
    }

    /// Leases the background jobs that are due. Without `now`, the time is that of the last request.
    pub(in crate::session) async fn take_jobs(&mut self, now: Option<Millis>) -> Result<Vec<LeasedJob>> {
        let Some(now) = now.or(self.state().cache.last_request).filter(|_| self.view().is_ok()) else {
            return Ok(Vec::new());
        };
        if self.options.host.complete {
            self.clean_history().await?;
        }
        let orders = self.due_jobs(now)?;
        orders.iter().try_for_each(|order| self.lease(order, now))?;
        Ok(orders
            .iter()
            .map(|order| LeasedJob { conversation: self.options.id.clone(), job: order.to_job() })
            .collect())
    }

    fn lease(&mut self, order: &Order, at: Millis) -> Result<()> {
        let Order { job, size, material, reads, .. } = order;
        // The text of a fold may tell of any message that it took.
        let reads = Some(self.state().fold_end.max(*reads));
        let lease = Lease { id: job.id.clone(), at, deadline: job.deadline, size: *size, material: *material, reads };
        self.journal.commit(Record::Job(lease))
    }

    /// Ends a background job, and leases what follows from it: a retry, or the next chunk.
    pub(in crate::session) async fn finish_job(
        &mut self,
        id: &str,
        now: Option<Millis>,
        outcome: Result<Value, String>,
    ) -> Result<Vec<LeasedJob>> {
        match self.record_result(id, now, outcome).await? {
            Some(_) => self.take_jobs(now).await,
            None => Ok(Vec::new()),
        }
    }

    /// Runs a job that the request waits for.
    pub(super) async fn run_job(&mut self, order: &Order, now: Millis) -> Result<JobResult> {
        self.lease(order, now)?;
        let effect = Effect::Complete { job: order.to_job(), conversation: self.options.id.clone() };
        let outcome = match self.paid_answers.get(&order.job.id) {
            Some(response) => Ok(response.clone()),
            None => match self.host.perform(effect).await? {
                Outcome::Response(response) => Ok(response),
                Outcome::Failed { name, .. } => Err(name),
                _ => Err("unreadable".into()),
            },
        };
        self.paid_answers.extend(outcome.iter().map(|response| (order.job.id.clone(), response.clone())));
        let lost = || JobResult { id: order.job.id.clone(), text: String::new(), failure: None, at: now, opaque: None };
        Ok(self.record_result(&order.job.id, Some(now), outcome).await?.unwrap_or_else(lost))
    }

    /// `None` if the job has no lease, as when its result is recorded already.
    async fn record_result(
        &mut self,
        id: &str,
        now: Option<Millis>,
        outcome: Result<Value, String>,
    ) -> Result<Option<JobResult>> {
        let lease = self.state().jobs.leases.iter().find(|lease| lease.id == id);
        let Some((lease, job)) = lease.zip(JobId::parse(id)) else { return Ok(None) };
        let (format, profile) = (self.format()?, self.context(lease.at)?.profile);
        let was_answered = outcome.is_ok();
        let usage = outcome.as_ref().ok().and_then(|response| Usage::read(response).ok());
        let replaced = if job.kind == JobKind::Notes { self.state().notes() } else { "" };
        let answer =
            outcome.and_then(|response| Ok(answer::read(format, &response, lease.size, lease.material, replaced)?));
        let (failure, (text, opaque)) = (answer.as_ref().err().cloned(), answer.unwrap_or_default());
        let text = if text.is_empty() { text } else { self.redactor().text(text).await? };
        let written = tokens::count(&text);
        let at = now.unwrap_or(lease.at.saturating_add(Millis::from(written) * MS_PER_TOKEN));
        let usage = usage.unwrap_or(Usage { input: lease.material, output: written, ..Usage::default() });
        let (cost, price) = (usage_cost(&profile, usage), profile.dollars);
        let model = self.state().head.model.clone();
        let event =
            EventDetail::Job { job: job.kind, model, failure: failure.clone(), cost, dollars: in_dollars(cost, price) };
        let result = JobResult { id: id.into(), text, failure, at, opaque };
        self.journal.commit(Record::JobResult(result.clone()))?;
        if was_answered {
            self.journal.commit(Record::JobCharge(Charge { cost, caller: None, price }))?;
        }
        if job.kind == JobKind::Notes && result.failure.is_none() {
            self.journal.store_notes();
        }
        self.host.report(event);
        Ok(Some(result))
    }
}
