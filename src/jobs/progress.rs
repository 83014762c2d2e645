//! Where a piece of work stands, given the jobs that have ended and those that are running.

use std::ops::Range;

use super::answer;
use super::request::{self, Brief, Order, salt};
use crate::base::time::{MINUTE, Millis};
use crate::facts::{Context, Facts};
use crate::model::job::{JobId, JobKind, JobResult};
use crate::model::reason::ReasonCode;
use crate::view::At;

const MAX_FAILURES: u32 = 3;
/// How long an open breaker waits before it lets one job try again.
const BREAKER_REST: Millis = 10 * MINUTE;
/// Background jobs fail unseen and may be billed, so each further failure doubles their rest, at most this often.
const MOST_DOUBLINGS: usize = 4;

/// Where a piece of work stands.
pub(crate) enum Progress<'a> {
    Done(&'a JobResult),
    Needs(Box<Order>),
    /// It cannot be had for now.
    Failed(ReasonCode),
}

/// Asks for a text of `size` raw tokens about a range of messages.
pub(crate) fn about<'a>(
    facts: &Facts<'a>,
    kind: JobKind,
    span: Range<usize>,
    model: Option<&str>,
    size: u32,
) -> Progress<'a> {
    let cx = facts.cx;
    // Notes and summaries build on the furthest one so far. That is also how a long history goes in chunks.
    let earlier = successes(cx, kind).filter(|(earlier, _)| kind != JobKind::Collapse && earlier.end < span.end);
    let previous =
        earlier.max_by_key(|(earlier, _)| earlier.end).map(|(earlier, result)| (earlier.end, result.text.as_str()));
    let id = JobId::new(cx.chain, kind, span, salt(cx, kind));
    advance(cx, id, &|id| request::about(facts, Brief { id, model, size }, previous))
}

pub(crate) fn digest<'a>(facts: &Facts<'a>, call: At, result: At, model: Option<&str>, size: u32) -> Progress<'a> {
    let index = facts.view.items[result.item].index;
    let id = JobId::new(facts.cx.chain, JobKind::Digest, index..index + 1, &facts.view.reference(result).to_string());
    advance(facts.cx, id, &|id| request::digest(facts, Brief { id, model, size }, call, result))
}

/// Asks for the provider's own summary of the first `end` messages.
pub(crate) fn by_provider<'a>(facts: &Facts<'a>, end: usize) -> Progress<'a> {
    let id = JobId::new(facts.cx.chain, JobKind::Summary, 0..end, &format!("\0{}", salt(facts.cx, JobKind::Summary)));
    advance(facts.cx, id, &|id| request::by_provider(facts, Brief { id, model: None, size: facts.cx.budget.summary() }))
}

fn advance<'a>(cx: &Context<'a>, id: JobId, write: &dyn Fn(JobId) -> Option<Order>) -> Progress<'a> {
    let attempts = |id: JobId| results(cx, id.kind).filter(move |(other, _)| other.is_same_work(id));
    if let Some((_, done)) = attempts(id).find(|(_, result)| result.failure.is_none()) {
        return Progress::Done(done);
    }
    if cx.running.contains(&id.kind) && !id.kind.blocks() {
        return Progress::Failed(ReasonCode::JobPending);
    }
    if is_breaker_open(cx, id.kind) {
        return Progress::Failed(ReasonCode::BreakerOpen);
    }
    let has_failed = |id: JobId| attempts(id).any(|(attempt, result)| !earns_retry(attempt, result));
    let retry = attempts(id).next().is_some();
    // The order may be for a first chunk, which has a past of its own.
    match write(JobId { retry, ..id }).filter(|order| !has_failed(id) && !has_failed(order.id)) {
        Some(order) if order.id.retry || attempts(order.id).next().is_none() => Progress::Needs(Box::new(order)),
        Some(order) => write(JobId { retry: true, ..order.id })
            .map_or(Progress::Failed(ReasonCode::JobFailed), |order| Progress::Needs(Box::new(order))),
        None => Progress::Failed(ReasonCode::JobFailed),
    }
}

/// A model that answered with a tool call gets one more try, with no tools in sight.
fn earns_retry(id: JobId, result: &JobResult) -> bool {
    !id.retry && result.failure.as_deref() == Some(answer::CALLED_TOOL)
}

fn is_breaker_open(cx: &Context<'_>, kind: JobKind) -> bool {
    let tuned = cx.settings.tiers.full_compact.tuning().and_then(|tier| tier.max_failures);
    let most = tuned.filter(|_| kind == JobKind::Summary).unwrap_or(MAX_FAILURES).max(1);
    let ended = results(cx, kind).rev().filter(|(id, result)| !earns_retry(*id, result));
    let failures: Vec<_> = ended.map(|(_, result)| result).take_while(|result| result.failure.is_some()).collect();
    let Some(further) = failures.len().checked_sub(most as usize) else { return false };
    let doublings = if kind.blocks() { 0 } else { further.min(MOST_DOUBLINGS) };
    cx.now.saturating_sub(failures[0].at) < BREAKER_REST << doublings
}

pub(crate) fn has_just_failed(cx: &Context<'_>, kind: JobKind) -> bool {
    results(cx, kind).next_back().is_some_and(|(_, result)| result.failure.is_some())
}

fn results<'a>(cx: &Context<'a>, kind: JobKind) -> impl DoubleEndedIterator<Item = (JobId, &'a JobResult)> + use<'a> {
    cx.results
        .iter()
        .filter_map(|result| Some((JobId::parse(&result.id)?, result)))
        .filter(move |(id, _)| id.kind == kind)
}

/// The results whose messages are still those that the job read.
pub(crate) fn successes<'a>(cx: &Context<'a>, kind: JobKind) -> impl Iterator<Item = (Range<usize>, &'a JobResult)> {
    let is_current = move |id: JobId| {
        id.end <= cx.chain.len() && id.is_same_work(JobId::new(cx.chain, kind, id.start..id.end, salt(cx, kind)))
    };
    let usable = results(cx, kind)
        .filter(move |(id, result)| result.failure.is_none() && !result.text.trim().is_empty() && is_current(*id));
    usable.map(|(id, result)| (id.start..id.end, result))
}

/// The notes that reach furthest, and their boundary.
pub(crate) fn latest_notes<'a>(cx: &Context<'a>) -> Option<(usize, &'a JobResult)> {
    successes(cx, JobKind::Notes).map(|(span, notes)| (span.end, notes)).max_by_key(|(end, _)| *end)
}

/// A pin stands in view once, however often a model repeats it.
pub(crate) fn without_pins(cx: &Context<'_>, text: &str) -> String {
    cx.pins.iter().fold(text.to_owned(), |text, pin| text.replace(pin, "(a pinned rule)"))
}
