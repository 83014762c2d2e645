//! `prepare`, in order: take the head, take the new messages, plan, record, reply.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::align::Alignment;
use super::host::failure;
use super::{Abilities, Core, Effect, Incoming, Mode, Outcome, Reply};
use crate::cache::breakpoints::head_end;
use crate::error::{Error, ErrorCode, Result};
use crate::event::EventDetail;
use crate::head::{Head, HeadChange};
use crate::history::{no_history, passes_through};
use crate::log::{self, Batch, Record};
use crate::message::Kind;
use crate::plan::{Millis, Page, Plan, Tier};
use crate::planner::{self, Context, Decision, Draft, Manual};
use crate::{json, limits, outgoing, sorted};

/// What a session in shadow mode plans with: it calls no model and stores no page.
pub(super) static NO_ABILITIES: Abilities = Abilities {
    complete: false,
    restore: false,
    redact: false,
    tool_policy: false,
    cache_edits: false,
    page_dir: None,
};

const SERVER_HELD: &str = "The server holds this request's history, so it cannot be compacted. Send the whole history \
    in each request, without previous_response_id, conversation or thread.";

impl Core {
    pub(super) async fn prepare(&mut self, incoming: Incoming) -> Result<Reply> {
        let Incoming { now, kept, head, messages } = incoming;
        if kept == 0 {
            self.link.entries.clear();
        }
        self.link.expected = None;
        if let Some(head) = head {
            self.take_head(&head).await?;
        }
        if self.link.passes_through {
            return Ok(Reply::Untouched { plan: None });
        }
        self.take_messages(kept, messages, now).await?;
        self.ask_for_policies().await?;
        let decision = self.decide(now, None).await?;
        let cx = self.context(now)?;
        let request_event =
            super::reply::request_event(&cx, self.view()?, &decision, self.options.mode == Mode::Shadow);
        // In shadow mode it is the whole history whose usage will be reported.
        let unsent = if self.options.mode == Mode::Shadow { cx.freed + decision.freed } else { 0 };
        let (tokens, marks) = ((decision.raw_tokens + unsent) as u32, decision.marks.clone());
        let plan = self.record_edits(decision)?;
        let id = self.journal.next_seq();
        self.commit(Record::Request { at: now, tokens, marks })?;
        self.save().await?;
        self.link.expected = Some((id, plan.tokens_after, plan.tokens_cached));
        self.link.distrusts_thinking = false;
        self.report_edits(&plan);
        self.host.report(request_event);
        if self.options.mode == Mode::Shadow {
            Ok(Reply::Untouched { plan: Some(Box::new(plan)) })
        } else {
            self.reply(id, now, plan)
        }
    }

    async fn take_head(&mut self, request: &Value) -> Result<()> {
        let format = self.format()?;
        (self.link.head, self.link.head_logged_as) = (None, None);
        let (mut head, markers) = Head::split(format, request)?;
        self.link.passes_through = passes_through(format, request);
        if json::first(request, format.shape().server_held).is_some() {
            self.warn("server_held_history", SERVER_HELD.into());
        }
        if !self.link.passes_through {
            self.link.head_patches = super::redact::repairs(request);
            self.link.head_patches.extend(self.redact_head(format, &mut head).await?);
            (self.link.head, self.link.markers) = (Some(head), markers);
        }
        Ok(())
    }

    /// Logs what has changed in the head, and reports what that does to the cache.
    fn record_head(&mut self, now: Millis) -> Result<()> {
        let format = self.open()?;
        let missing =
            || Error::new(ErrorCode::InvalidState, "head", "the request's other fields were not given", "Pass them");
        let (old, new) = (&self.state.head.value, self.link.head.as_ref().ok_or_else(missing)?);
        if self.link.head_logged_as == Some(self.state.head_seq) || old == new {
            self.link.head_logged_as = Some(self.state.head_seq);
            return Ok(());
        }
        let names = [old, new].into_iter().filter_map(Value::as_object).flat_map(Map::keys);
        let fields =
            names.filter(|name| old[name] != new[name]).map(|name| (name.clone(), new[name].clone())).collect();
        let event = self.state.head.change(format, new).and_then(|(change, place)| {
            let (cx, view) = (self.context(now).ok()?, self.view().ok()?);
            let draft = Draft::new(&cx, view);
            let kept = if change == HeadChange::Option { draft.cached_tokens(head_end(view)) } else { 0 };
            let tokens = draft.cached_tokens(view.items.len()).saturating_sub(kept);
            let cost = (tokens as f64 * (cx.profile.write_price - cx.profile.read_price)) as u64;
            (tokens > 0).then_some(EventDetail::CacheBreak { place, tokens: tokens as u32, cost })
        });
        self.commit(Record::Head { fields })?;
        event.into_iter().for_each(|event| self.host.report(event));
        let cx = self.context(now)?;
        if !cx.profile.known && cx.settings.window.is_none() {
            let message = format!(
                "The model is not known, so its window is taken as {}. Set window to correct that.",
                cx.budget.window
            );
            self.warn("unknown_model", message);
        }
        Ok(())
    }

    async fn take_messages(&mut self, mut kept: usize, mut lines: String, now: Millis) -> Result<()> {
        if kept == 0 && lines.is_empty() {
            return Err(no_history(self.format()?));
        }
        loop {
            self.record_head(now)?;
            if kept > self.link.list.len() {
                (kept, lines) = match self.host.perform(Effect::Messages {}).await? {
                    Outcome::Lines { lines } => (0, lines),
                    outcome => return Err(failure(ErrorCode::CallbackFailed, "messages", outcome)),
                };
            }
            let field = self.format()?.shape().history;
            let lines: Vec<_> = json::lines(&lines).collect();
            limits::check_message_count(field, kept + lines.len())?;
            let owns_markers = outgoing::owns_markers(&self.context(now)?, self.view()?);
            let Alignment { common, mut new } = self.link.align(&mut self.state, kept, &lines, owns_markers)?;
            self.redact_messages(&mut new).await?;
            if common < self.state.seen.len() && !self.branch(common, !new.is_empty()).await? {
                continue;
            }
            for arrival in new {
                self.link.list.push_original(self.state.seen.len(), !arrival.is_changed);
                self.commit_message(arrival.message, arrival.fingerprint);
            }
            return Ok(());
        }
    }

    /// Branches the log after `messages` messages. Returns false if the store was down and the state was dropped.
    async fn branch(&mut self, messages: usize, goes_on: bool) -> Result<bool> {
        // The edits of the request that first carried the departing message stand if they touch only what precedes it.
        let stands =
            |batch: &&Batch| batch.at <= messages || goes_on && batch.after <= messages && batch.reach <= messages;
        let edits = self.state.batches.iter().take_while(stands).count();
        let (view, cancels_edits) = (self.view()?, edits < self.state.batches.len());
        let cached = view.position(messages).min(if cancels_edits { head_end(view) } else { usize::MAX });
        let record = Record::Branch { messages, edits, cached };
        let place = format!("{}[{}]", view.format.shape().history, self.link.list.len());
        let event = EventDetail::Branch { place, messages_left: view.len - messages };
        let notes = self.state.notes().to_owned();
        let rebuilt = match cancels_edits {
            true => self.rebuilt(Some(&record)).await.map(Some),
            false => Ok(None),
        };
        let state = match rebuilt {
            Ok(state) => state,
            Err(error) => {
                self.tolerate(Err(error))?;
                self.forget();
                self.link.distrusts_thinking = true;
                return Ok(false);
            }
        };
        self.commit(record)?;
        if let Some(state) = state {
            self.state = state;
        }
        if self.state.notes() != notes {
            self.journal.add_notes(self.state.notes());
        }
        self.host.report(event);
        Ok(true)
    }

    async fn ask_for_policies(&mut self) -> Result<()> {
        if !self.options.host.tool_policy {
            return Ok(());
        }
        let calls = self.view()?.all_blocks().filter(|(_, block)| block.kind == Kind::Call);
        let unknown = calls.filter(|(_, call)| !self.policies.contains_key(&call.name));
        let unknown = sorted::map(unknown.map(|(_, call)| (call.name.clone(), None)));
        if !unknown.is_empty() {
            match self.host.perform(Effect::ToolPolicy { tools: unknown.keys().cloned().collect() }).await? {
                Outcome::Policies(policies) => self.policies.extend(unknown.into_iter().chain(policies)),
                outcome => return Err(failure(ErrorCode::CallbackFailed, "tools", outcome)),
            }
        }
        Ok(())
    }

    /// Plans, and plans again after each thing that the plan had to wait for.
    async fn decide(&mut self, now: Millis, manual: Option<(Manual<'_>, bool)>) -> Result<Decision> {
        let mut restored = BTreeMap::new();
        // The caller who asks by hand gets a new attempt, whatever has failed before.
        let old_failures: Vec<_> =
            self.state.results.iter().filter(|result| manual.is_some() && result.failure.is_some()).cloned().collect();
        let mut own_results = Vec::new();
        loop {
            let earlier = self.state.results.iter().filter(|result| manual.is_some() && !old_failures.contains(result));
            let by_hand: Vec<_> = earlier.chain(&own_results).cloned().collect();
            let cx = self.context(now)?;
            let results = if manual.is_some() { &by_hand } else { cx.results };
            let cx = Context { manual: manual.map(|(manual, _)| manual), results, restored: Some(&restored), ..cx };
            let mut decision = planner::decide(&cx, self.view()?)?;
            let blocking: Vec<_> = decision.orders.extract_if(.., |order| order.job.blocking).collect();
            decision.wanted_files.retain(|path| cx.host.restore && !restored.contains_key(path));
            if !blocking.is_empty() || !decision.wanted_files.is_empty() {
                for order in &blocking {
                    let result = self.run_job(order, now).await?;
                    own_results.extend(old_failures.contains(&result).then_some(result));
                }
                for path in decision.wanted_files {
                    let text = self.restore(&path).await?;
                    restored.insert(path, text);
                }
                continue;
            }
            if decision.plan.edits.is_empty() || self.journal.is_down || manual.is_some_and(|(_, preview)| preview) {
                return Ok(decision);
            }
            // What a stub points at is stored first. If that fails, the plan is made again with no way back.
            let pages = decision
                .plan
                .pages
                .iter_mut()
                .map(|page| Page { key: page.key.clone(), text: std::mem::take(&mut page.text) });
            self.journal.add_pages(pages);
            self.save().await?;
            if !self.journal.is_down {
                return Ok(decision);
            }
        }
    }

    async fn restore(&mut self, path: &str) -> Result<Option<String>> {
        match self.host.perform(Effect::Restore { path: path.into() }).await? {
            Outcome::Text { text } => return self.redact_text(text).await.map(Some),
            Outcome::Missing {} => {}
            _ => self
                .warn("restore_failed", "The restore callback failed, so a file returns as it was last seen.".into()),
        }
        Ok(None)
    }

    fn record_edits(&mut self, decision: Decision) -> Result<Plan> {
        let mut plan = decision.plan;
        plan.pages.retain(|page| page.text.is_empty());
        if !plan.edits.is_empty() {
            let reasons =
                sorted::map(plan.reasons.iter().filter(|reason| reason.acted).map(|reason| (reason.tier, reason.code)));
            let mut edits = plan.edits.clone();
            log::abbreviate(&mut edits, self.view()?);
            self.commit(Record::Edits { edits, reasons, freed: decision.freed })?;
        }
        Ok(plan)
    }

    pub(super) async fn compact(&mut self, now: Millis, focus: &str, preview: bool) -> Result<Reply> {
        let failed = |message: &str, remedy: &str| Error::new(ErrorCode::SummaryFailed, "compact", message, remedy);
        if !self.context(now)?.host.complete {
            return Err(failed("the session cannot call a model", "Give it a complete callback, with mode \"on\""));
        }
        let focus = self.redact_text(focus.into()).await?;
        let decision = self.decide(now, Some((Manual { focus: &focus }, preview))).await?;
        let reason = decision.plan.reasons.iter().find(|reason| reason.tier == Tier::FullCompact);
        if reason.is_some_and(|reason| {
            matches!(reason.code, crate::plan::ReasonCode::JobFailed | crate::plan::ReasonCode::BreakerOpen)
        }) {
            let cause = self.state.results.last().and_then(|result| result.failure.as_deref()).unwrap_or("no room");
            return Err(failed(&format!("no usable summary came back ({cause})"), "Try again; the view is as it was"));
        }
        let plan = if preview { Plan { pages: Vec::new(), ..decision.plan } } else { self.record_edits(decision)? };
        if !preview {
            self.report_edits(&plan);
        }
        Ok(Reply::Plan { plan: Box::new(plan) })
    }
}
