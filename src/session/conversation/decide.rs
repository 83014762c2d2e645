//! Running the planner, and doing for it what it cannot: calling a model, reading a file, storing a page.

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::json;

use super::Conversation;
use super::archive::Listing;
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::json;
use crate::base::time::Millis;
use crate::facts::{Context, Facts, Manual};
use crate::log::{self, Record, holds_a_models_text};
use crate::model::edit::{Change, Edit, Tier};
use crate::model::event::EventDetail;
use crate::model::job::{JobId, JobResult};
use crate::model::message::Kind;
use crate::model::plan::{Page, Plan};
use crate::model::reason::ReasonCode;
use crate::planner::{self, Decision, Needs};
use crate::session::host::failure;
use crate::session::{Effect, Outcome};
use crate::view::ledger;

/// A full compact that the caller asked for.
#[derive(Clone, Copy)]
pub(super) struct ByHand<'a> {
    focus: &'a str,
    preview: bool,
}

impl Conversation {
    pub(super) async fn ask_for_policies(&mut self) -> Result<()> {
        if !self.options.host.tool_policy {
            return Ok(());
        }
        let calls = self.view()?.all_blocks().filter(|(_, block)| block.kind == Kind::Call);
        let mut listed = FxHashSet::default();
        let unknown = calls.map(|(_, call)| &call.name).filter(|tool| !self.policies.contains_key(*tool));
        let tools: Vec<_> = unknown.filter(|tool| listed.insert(tool.as_str())).cloned().collect();
        if !tools.is_empty() {
            match self.host.perform(Effect::ToolPolicy { tools: tools.clone() }).await? {
                Outcome::Policies(policies) => self.policies.extend(tools.into_iter().zip(policies)),
                outcome => return Err(failure(ErrorCode::CallbackFailed, "tools", outcome)),
            }
        }
        Ok(())
    }

    /// Plans, and plans again after each thing that the plan had to wait for.
    pub(super) async fn decide(
        &mut self,
        now: Millis,
        by_hand: Option<ByHand<'_>>,
        mut listing: Option<Listing<'_>>,
    ) -> Result<Decision> {
        self.update_archive();
        let mut restored = FxHashMap::default();
        // Once this differs from the state's results, it stands in for them. The state keeps only the latest, and
        // the caller who asks by hand gets a new attempt, whatever has failed before.
        let successes =
            || self.state().jobs.results.iter().filter(|result| result.failure.is_none()).cloned().collect();
        let mut results: Option<Vec<JobResult>> = by_hand.map(|_| successes());
        loop {
            let mut carried = std::mem::take(&mut self.carried);
            let cx = Context {
                manual: by_hand.map(|ByHand { focus, .. }| Manual { focus }),
                results: results.as_deref().unwrap_or(&self.state().jobs.results),
                restored: Some(&restored),
                ..self.context(now)?
            };
            let mut decision = planner::decide(&cx, self.view()?, &mut carried)?;
            let blocking: Vec<_> = decision.orders.extract_if(.., |order| order.job.blocking).collect();
            decision.wanted_files.retain(|path| cx.host.restore && !restored.contains_key(path));
            self.carried = carried;
            if decision.needs != Needs::default() {
                self.complete_archive(listing.as_mut()).await?;
                if decision.needs.index {
                    self.complete_index();
                }
                continue;
            }
            if blocking.is_empty() && decision.wanted_files.is_empty() {
                if by_hand.is_some_and(|by_hand| by_hand.preview) || self.store_way_back(&mut decision.plan).await? {
                    return Ok(decision);
                }
                continue;
            }
            for order in &blocking {
                let results = results.get_or_insert_with(|| self.state().jobs.results.clone());
                results.push(self.run_job(order, now).await?);
            }
            for path in decision.wanted_files {
                let text = self.restore(&path).await?;
                restored.insert(path, text);
            }
        }
    }

    /// Stores what the plan's stubs point at. False if the store fails just now, which calls for a plan without them.
    async fn store_way_back(&mut self, plan: &mut Plan) -> Result<bool> {
        if plan.edits.is_empty() || self.journal.is_down {
            return Ok(true);
        }
        let moved = |page: &mut Page| Page { key: page.key.clone(), text: std::mem::take(&mut page.text) };
        self.journal.add_pages(plan.pages.iter_mut().map(moved));
        self.journal.save().await?;
        Ok(!self.journal.is_down)
    }

    async fn restore(&mut self, path: &str) -> Result<Option<String>> {
        match self.host.perform(Effect::Restore { path: path.into() }).await? {
            Outcome::Text { text } => return self.redactor().text(text).await.map(Some),
            Outcome::Missing {} => {}
            _ => self
                .host
                .warn("restore_failed", "The restore callback failed, so a file returns as it was last seen.".into()),
        }
        Ok(None)
    }

    pub(super) fn record_edits(&mut self, decision: Decision) -> Result<Plan> {
        let mut plan = decision.plan;
        // A page that has been stored is listed by its key alone, and one that has not is not listed.
        plan.pages.retain(|page| page.text.is_empty());
        if !plan.edits.is_empty() {
            let acted = plan.reasons.iter().filter(|reason| reason.acted);
            let reasons =
                acted.map(|reason| (json::string(&json!(reason.tier)).to_owned(), json!(reason.code))).collect();
            let mut edits = plan.edits.clone();
            let ground = edits.iter().filter(|edit| holds_a_models_text(edit)).map(|edit| self.ground_of(edit)).max();
            log::abbreviate(&mut edits, self.view()?);
            let record = Record::Edits { edits, reasons, freed: decision.freed, ground };
            self.journal.commit_with_folds(record, &decision.folds)?;
        }
        Ok(plan)
    }

    /// How many messages of the history the text of a model's fold may draw on.
    fn ground_of(&self, edit: &Edit) -> usize {
        let (state, Change::Fold { end, text, .. }) = (self.state(), &edit.change) else { return 0 };
        let is_used = |id: &str| JobId::parse(id).is_some_and(|id| id.end <= *end);
        let shown = state.jobs.grounds.iter().filter(|(id, _)| is_used(id)).map(|(_, ground)| *ground);
        // A file that returns after a summary is taken from the latest result that shows it.
        let has_file = ledger::holds_a_file(text);
        let items =
            state.view.iter().flat_map(|view| &view.items).filter(|item| has_file && item.index < state.settled());
        let last_result = items.filter(|item| item.message.has(Kind::Result)).map(|item| item.index + 1);
        shown.chain(last_result).fold(*end, usize::max)
    }

    pub(super) fn report_edits(&self, plan: &Plan) {
        for tier in Tier::of_edits(&plan.edits) {
            let own = plan.edits.iter().filter(|edit| edit.tier == tier);
            self.host.report(EventDetail::Edit {
                tier,
                reason: plan.reasons.iter().find(|reason| reason.tier == tier).map(|reason| reason.code),
                refs: own.filter_map(|edit| edit.change.reference()).collect(),
                tokens_before: plan.tokens_before,
                tokens_after: plan.tokens_after,
            });
        }
    }

    /// Takes the last compaction back, if the window allows. Returns whether it did.
    pub(in crate::session) async fn undo(&mut self) -> Result<bool> {
        let Some(batch) = self.state().batches.iter().rfind(|batch| batch.compacts) else { return Ok(false) };
        let record = Record::Undo { edits: batch.seq };
        let state = self.journal.rebuilt(&record).await?;
        let cx = self.context_of(&state, 0)?;
        if state.view.as_ref().is_none_or(|view| Facts::new(&cx, view).pressure().is_some()) {
            return Ok(false);
        }
        self.journal.commit(record)?;
        self.journal.state = state;
        Ok(true)
    }

    pub(in crate::session) async fn compact(&mut self, now: Millis, focus: &str, preview: bool) -> Result<Plan> {
        let failed = |message: &str, remedy: &str| Error::new(ErrorCode::SummaryFailed, "compact", message, remedy);
        if !self.context(now)?.host.complete {
            return Err(failed("the session cannot call a model", "Give it a complete callback, with mode \"on\""));
        }
        if self.context(now)?.head.is_partial {
            let message = "the requests have fields that are never stored, and a summary's request must repeat them";
            return Err(failed(message, "Call prepare first"));
        }
        self.clean_history().await?;
        let focus = self.redactor().text(focus.into()).await?;
        let decision = self.decide(now, Some(ByHand { focus: &focus, preview }), None).await?;
        let reason = decision.plan.reasons.iter().find(|reason| reason.tier == Tier::FullCompact);
        if reason.is_some_and(|reason| matches!(reason.code, ReasonCode::JobFailed | ReasonCode::BreakerOpen)) {
            let cause =
                self.state().jobs.results.last().and_then(|result| result.failure.as_deref()).unwrap_or("no room");
            return Err(failed(&format!("no usable summary came back ({cause})"), "Try again; the view is as it was"));
        }
        if preview {
            return Ok(Plan { pages: Vec::new(), ..decision.plan });
        }
        let plan = self.record_edits(decision)?;
        self.journal.save().await?;
        self.report_edits(&plan);
        Ok(plan)
    }
}
