//! One planning step, from the repairs to the finished plan.

use std::sync::Arc;

use super::draft::Draft;
use super::preset::{Choosing, Recipe};
use super::{classic, costs, fit, markers, priced, reasons};
use crate::base::error::Result;
use crate::cache::Marks;
use crate::facts::{Context, Facts};
use crate::jobs::Order;
use crate::model::edit::{Change, Tier};
use crate::model::message::Message;
use crate::model::plan::Plan;
use crate::model::profile::Caching;
use crate::model::reason::ReasonCode;
use crate::retention::Retention;
use crate::rules::RULES;
use crate::tiers::{self, Policy, Stage, TIERS, bring_back, due_notes, memory, shrink};
use crate::view::{LastSurvey, Origin, View};

/// Work that one step hands to the next, so that a step reads only the new messages. It never changes a decision.
#[derive(Debug, Default)]
pub(crate) struct Carried {
    survey: LastSurvey,
}

/// A plan, with what a session needs to carry it out and record it.
#[derive(Debug)]
pub(crate) struct Decision {
    /// The plan, whose jobs hold no requests yet.
    pub plan: Plan,
    /// How to write the request of each job.
    pub orders: Vec<Order>,
    pub marks: Marks,
    /// If there are edits, the messages of the folds after them, so that a session need not read those again.
    pub folds: Vec<Arc<Message>>,
    /// The uncorrected size of the request.
    pub raw_tokens: u64,
    /// Raw tokens that the edits took out.
    pub freed: u64,
    /// The estimated size of the whole history.
    pub uncompacted_tokens: u64,
    /// The expected cost of the request's input, and of the caller's own.
    pub cost: u64,
    pub callers_cost: u64,
    /// The tokens by which new attachments may be smaller than estimated.
    pub guessed: u32,
    /// How many leading tokens are cached for the longer lifetime. It is `u32::MAX` if every entry has that lifetime.
    pub long: u32,
    /// Files that a summary would like to have afresh.
    pub wanted_files: Vec<String>,
    pub needs: Needs,
}

/// Says whether the archive or its index was incomplete for a decision. If so, the caller completes it and plans again.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Needs {
    pub archive: bool,
    pub index: bool,
}

impl Needs {
    fn of(draft: &Draft<'_>) -> Self {
        let (facts, outcome) = (draft.facts(), draft.outcome());
        let searches = !bring_back::occasions(facts).is_empty();
        let folds = outcome.edits.iter().any(|edit| matches!(edit.change, Change::Fold { .. }));
        let has_weighed = outcome.weighed_rounds || outcome.declined_ledger.is_some();
        let prices_notes =
            || due_notes::may_be_due(facts) && (due_notes::has_just_folded(facts) || priced::may_fold_soon(facts));
        let weighs_notes = || prices_notes() || memory::late_notes(facts).is_some();
        Self {
            archive: !facts.cx.archive.is_whole() && (searches || folds || has_weighed || weighs_notes()),
            index: searches && !facts.cx.index.is_up_to_date(facts.cx.archive),
        }
    }
}

pub(crate) fn decide<'a>(cx: &'a Context<'a>, view: &'a View, carried: &mut Carried) -> Result<Decision> {
    let recipe = Recipe::of(cx.settings);
    let mut draft =
        Draft::new(Facts::surveyed(cx, view, carried.survey.update(view, cx.head, &cx.profile)), recipe.policy);
    let (tokens_before, callers_cost) = (draft.facts().tokens(), costs::of_callers_own(draft.facts()));
    if cx.manual.is_none() {
        RULES.iter().try_for_each(|rule| draft.apply(Tier::Repair, rule.repairs(draft.facts())))?;
    }
    draft.update_preface()?;
    draft.keep_bridges()?;
    fit::check_fixed_part(draft.facts())?;
    ask_in_turn(&mut draft, Stage::Arrival)?;
    if let Some(cut) = shrink::what_can_never_fit(draft.facts()) {
        draft.act(cut)?;
    }
    if cx.manual.is_some() {
        draft.ask_last_resort(ReasonCode::Requested)?;
    } else {
        for tier in TIERS {
            draft.take(tier.info().id, tier.upkeep(draft.facts()))?;
        }
        match recipe.choosing {
            Choosing::ByThresholds => classic::run(&mut draft)?,
            Choosing::ByPrice => priced::run(&mut draft)?,
        }
    }
    fit::run(&mut draft)?;
    let needs = Needs::of(&draft);
    if cx.manual.is_none() {
        ask_in_turn(&mut draft, Stage::Departure)?;
    }
    order_background_jobs(&mut draft, &recipe.policy)?;
    Ok(conclude(draft, needs, tokens_before, callers_cost))
}

/// Asks the tiers of a stage that acts only on new content, and so lets no old round go.
fn ask_in_turn(draft: &mut Draft<'_>, stage: Stage) -> Result<()> {
    tiers::in_stage(stage).try_for_each(|tier| draft.ask(tier, &Retention::default(), None).map(drop))
}

/// Returns the background jobs that are due for a view that has been sent.
pub(crate) fn due_jobs<'a>(cx: &'a Context<'a>, view: &'a View, carried: &Carried) -> Result<Vec<Order>> {
    let policy = Recipe::of(cx.settings).policy;
    let mut draft = Draft::new(Facts::surveyed(cx, view, carried.survey.survey(view, cx.head, &cx.profile)), policy);
    order_background_jobs(&mut draft, &policy)?;
    Ok(draft.finish().1.orders)
}

fn order_background_jobs(draft: &mut Draft<'_>, policy: &Policy) -> Result<()> {
    let cx = draft.facts().cx;
    if cx.background && cx.host.complete && draft.outcome().orders.is_empty() {
        for tier in TIERS {
            let proposals = tier.background(draft.facts(), policy, &|| priced::is_fold_near(draft));
            draft.take(tier.info().id, proposals)?;
        }
    }
    Ok(())
}

fn conclude(draft: Draft<'_>, needs: Needs, tokens_before: u32, callers_cost: u64) -> Decision {
    let (marks, breakpoints) = markers::place(&draft, callers_cost);
    let (freed, uncompacted) = (draft.freed(), draft.uncompacted());
    let (facts, outcome) = draft.finish();
    let tokens_after = facts.tokens();
    let plan = Plan {
        reasons: reasons::for_every_tier(&facts, &outcome),
        jobs: outcome.orders.iter().map(|order| order.job.clone()).collect(),
        breakpoints,
        tokens_before,
        tokens_after,
        limit: facts.cx.budget.limit,
        tokens_cached: facts.cached_tokens(facts.view.items.len()).min(tokens_after.into()) as u32,
        sizes: facts.measure.sizes(tokens_after),
        edits: outcome.edits,
        pages: outcome.pages,
    };
    let cost = costs::of_view(&facts, &marks);
    let is_the_callers_own = facts.cx.freed + freed == 0
        && plan.edits.is_empty()
        && (facts.cx.marker_style.is_none() || facts.cx.profile.caching != Caching::Markers);
    let folds = facts.view.items.iter().filter(|item| !plan.edits.is_empty() && item.origin == Origin::Fold);
    Decision {
        folds: folds.map(|item| Arc::clone(&item.message)).collect(),
        cost,
        callers_cost: if is_the_callers_own { cost } else { callers_cost },
        guessed: facts.cx.scaled(facts.guessed).min(u32::MAX.into()) as u32,
        long: costs::long_tokens(&facts, &marks),
        plan,
        orders: outcome.orders,
        marks,
        raw_tokens: facts.measure.total(),
        freed,
        uncompacted_tokens: facts.cx.estimate(uncompacted),
        wanted_files: outcome.wanted_files,
        needs,
    }
}
