//! A plan in the making. Only the planner holds one; tiers and rules see its facts.

use rustc_hash::FxHashMap;

use super::price::Quote;
use crate::base::error::Result;
use crate::facts::Facts;
use crate::jobs::{self, Order};
use crate::model::edit::{Change, Edit, Tier as TierId};
use crate::model::job::JobKind;
use crate::model::plan::Page;
use crate::model::reason::ReasonCode;
use crate::retention::Retention;
use crate::rules::{bound_thinking, citations};
use crate::tiers::{self, Action, Figures, Offer, Policy, Proposal, Stage, Terms, Tier, assembly};
use crate::view::{Origin, Touched, View};

/// What has been decided so far.
#[derive(Default)]
pub(super) struct Outcome {
    pub edits: Vec<Edit>,
    pub pages: Vec<Page>,
    pub orders: Vec<Order>,
    pub reasons: FxHashMap<TierId, (ReasonCode, Figures)>,
    pub wanted_files: Vec<String>,
    /// Whole rounds were weighed by the use of their passages.
    pub weighed_rounds: bool,
    /// The quote for a ledger that was written and then not bought.
    pub declined_ledger: Option<Quote>,
}

impl Outcome {
    pub(super) fn acted(&self, tier: TierId) -> bool {
        self.edits.iter().any(|edit| edit.tier == tier)
    }
}

pub(super) struct Draft<'a> {
    /// The facts of the view with the edits so far.
    facts: Facts<'a>,
    outcome: Outcome,
    policy: Policy,
    /// The raw size of the view before any of those edits.
    raw_before: u64,
}

impl<'a> Draft<'a> {
    pub(super) fn new(facts: Facts<'a>, policy: Policy) -> Self {
        Self { raw_before: facts.measure.total(), facts, outcome: Outcome::default(), policy }
    }

    pub(super) fn facts(&self) -> &Facts<'a> {
        &self.facts
    }

    pub(super) fn outcome(&self) -> &Outcome {
        &self.outcome
    }

    /// The retention for the tiers that are priced. Only where no ledger keeps passages are whole rounds weighed.
    pub(super) fn retention(&mut self) -> Retention {
        let cx = self.facts.cx;
        let edits_the_cache = cx.host.cache_edits && cx.settings.tiers.cache_edits.is_on();
        let has_spans =
            jobs::successes(cx, JobKind::Collapse).any(|(span, _)| self.facts.view.find(span.start).is_some());
        if cx.settings.tiers.snip.is_on() && !edits_the_cache && !has_spans {
            return Retention::for_a_ledger(&self.facts);
        }
        self.outcome.weighed_rounds = true;
        Retention::with_working_set(&self.facts)
    }

    pub(super) fn decline_ledger(&mut self, quote: Option<Quote>) {
        self.outcome.declined_ledger = quote;
    }

    pub(super) fn finish(self) -> (Facts<'a>, Outcome) {
        (self.facts, self.outcome)
    }

    /// Asks a tier, and returns its offer if it makes one. Whatever else it proposes is taken at once.
    pub(super) fn ask(
        &mut self,
        tier: &dyn Tier,
        retention: &Retention,
        forced: Option<ReasonCode>,
    ) -> Result<Option<Offer>> {
        let proposals = tier.propose(&self.facts, &Terms { retention, forced, policy: &self.policy });
        self.take(tier.info().id, proposals)
    }

    /// Asks the tiers that the agent has to wait for, until one acts or orders a job.
    pub(super) fn ask_last_resort(&mut self, code: ReasonCode) -> Result<()> {
        let retention = Retention::minimal(&self.facts);
        for tier in tiers::in_stage(Stage::LastResort) {
            let orders = self.outcome.orders.len();
            if let Some(offer) = self.ask(tier, &retention, Some(code))? {
                self.act(offer.accept(&self.facts, code, Vec::new()))?;
            }
            if self.outcome.acted(tier.info().id) || self.outcome.orders.len() > orders {
                break;
            }
        }
        Ok(())
    }

    /// Takes a tier's proposals, apart from an offer, which is returned to be priced.
    pub(super) fn take(&mut self, tier: TierId, proposals: Vec<Proposal>) -> Result<Option<Offer>> {
        let mut offered = None;
        for proposal in proposals {
            match proposal {
                Proposal::Decline(code, figures) => self.note(tier, code, figures),
                Proposal::Needs(order, figures) => {
                    self.outcome.orders.push(*order);
                    self.note(tier, ReasonCode::JobPending, figures);
                }
                Proposal::Act(action) => self.act(action)?,
                Proposal::Offer(offer) => offered = Some(offer),
            }
        }
        Ok(offered)
    }

    /// Records why a tier did not act. Once it has acted, only another edit of its own changes its reason.
    pub(super) fn note(&mut self, tier: TierId, code: ReasonCode, figures: Figures) {
        if !self.outcome.acted(tier) {
            self.outcome.reasons.insert(tier, (code, figures));
        }
    }

    /// Makes an action's edits, and records its reason with the tokens that they freed.
    pub(super) fn act(&mut self, action: Action) -> Result<()> {
        let Action { tier, code, code_if_crowded, mut figures, changes } = action;
        for page in changes.pages {
            if self.outcome.pages.iter().all(|stored| stored.key != page.key) {
                self.outcome.pages.push(page);
            }
        }
        self.outcome.wanted_files.extend(changes.wanted_files);
        if changes.list.is_empty() {
            return Ok(());
        }
        let before = self.facts.tokens();
        self.apply(tier, changes.list)?;
        let after = self.facts.tokens();
        figures.retain(|(name, _)| *name != "would_free");
        figures.push(("tokens_freed", before.saturating_sub(after).into()));
        let code = code_if_crowded.filter(|_| after > self.facts.cx.budget.after_forced_pass()).unwrap_or(code);
        self.outcome.reasons.insert(tier, (code, figures));
        Ok(())
    }

    pub(super) fn update_preface(&mut self) -> Result<()> {
        self.apply(TierId::Assembly, assembly::change(&self.facts).into_iter().collect())
    }

    /// Mends the bridges, where the host has changed the messages beside them.
    pub(super) fn keep_bridges(&mut self) -> Result<()> {
        let facts = &self.facts;
        // A changed message can come back into view beside a ledger that needed no bridge when it was made.
        let has_changed = facts.cx.outlook.is_some_and(|outlook| outlook.kept_until() != Some(usize::MAX));
        let is_due = (facts.view.keeps_bridges || has_changed && facts.takes_bridges()) && !facts.view.is_bridged();
        self.apply(TierId::Assembly, is_due.then_some(Change::Bridge {}).into_iter().collect())
    }

    /// Makes edits, along with what they call for: bridges, and the removal of citations and thinking that they invalidate.
    pub(super) fn apply(&mut self, tier: TierId, changes: Vec<Change>) -> Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        let mut view = self.facts.view.as_ref().clone();
        // The provider's own summary leaves later thinking valid, unless a preface has to move behind it.
        let keeps_thinking = changes.iter().all(|change| matches!(change, Change::Fold { opaque: Some(_), .. }))
            && !view.items.iter().any(|item| item.origin == Origin::Preface);
        let adds_messages = changes.iter().any(Change::adds_a_message);
        let mut touched = Vec::new();
        let mut make = |view: &mut View, tier: TierId, changes: Vec<Change>| -> Result<Vec<Touched>> {
            for edit in changes.into_iter().map(|change| Edit { tier, change }) {
                touched.extend(view.apply(&edit)?);
                self.outcome.edits.push(edit);
            }
            view.finish_edits()?;
            Ok(touched.clone())
        };
        let first = make(&mut view, tier, changes)?.iter().map(|touched| touched.item).min().unwrap_or(usize::MAX);
        // A resumed session has not read the messages that leave later on, so it needs its bridges set after each fold.
        let has_bridges = view.items.iter().any(|item| item.origin == Origin::Bridge);
        let bridges = adds_messages && (has_bridges || !view.is_bridged() && self.facts.takes_bridges());
        let uncited = citations::after(&self.facts.view, &view, first);
        make(&mut view, tier, bridges.then_some(Change::Bridge {}).into_iter().collect())?;
        let stale_from = make(&mut view, TierId::Repair, uncited)?.iter().map(|touched| touched.thinking).min();
        let stale = stale_from
            .filter(|_| !keeps_thinking)
            .and_then(|from| bound_thinking::after(&self.facts.cx.profile, &view, from));
        let touched = make(&mut view, TierId::Repair, stale.into_iter().collect())?;
        self.facts = self.facts.edited(view, touched.iter().map(|touched| touched.item).min().unwrap_or(usize::MAX));
        Ok(())
    }

    /// The raw tokens that the edits so far have taken out.
    pub(super) fn freed(&self) -> u64 {
        self.raw_before.saturating_sub(self.facts.measure.total())
    }

    /// The raw size of the whole history.
    pub(super) fn uncompacted(&self) -> u64 {
        self.raw_before.max(self.facts.measure.total()) + self.facts.cx.freed
    }
}
