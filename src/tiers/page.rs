//! Page: a large new result goes to the store before the model sees it. Its first page and a way back stay.

use super::changes::Changes;
use super::first_page::{cut_to_first_page, note_tokens};
use super::tier::{Action, Proposal, Stage, Terms, Tier, TierInfo};
use crate::base::arithmetic::fair_share;
use crate::facts::{Context, Facts, WayBack};
use crate::model::edit::Tier as TierId;
use crate::model::message::Kind;
use crate::model::reason::ReasonCode;
use crate::model::reference::RECALL_TOOL;
use crate::model::settings::ToolPolicy;
use crate::view::At;

/// The results that the model has not seen, with their tools' names.
pub(super) fn new_results<'a>(facts: &'a Facts<'_>) -> impl Iterator<Item = (At, At, &'a str)> {
    // The provider ignores whatever precedes its own summary.
    let summary = facts.view.items.iter().rposition(|item| item.message.has(Kind::Compaction));
    let first_new = facts.view.position(facts.cx.sent).max(summary.unwrap_or_default());
    let pairs = facts.pairing.pairs.iter().rev().take_while(move |pair| pair.result.item >= first_new);
    let whole = pairs.filter(|pair| facts.view.slot(pair.result).replaced.is_none());
    whole.map(|pair| (pair.call, pair.result, facts.view.block(pair.call).name.as_str()))
}

pub(super) struct Paging;

impl Tier for Paging {
    fn info(&self) -> TierInfo {
        TierInfo { id: TierId::Page, stage: Stage::Arrival, needs_model: false, listed_at: 10 }
    }

    fn is_on(&self, cx: &Context<'_>) -> bool {
        cx.settings.tiers.page.is_on()
    }

    fn propose(&self, facts: &Facts<'_>, _terms: &Terms<'_>) -> Vec<Proposal> {
        let cx = facts.cx;
        let Some(settings) = cx.settings.tiers.page.get() else { return Vec::new() };
        // With no way back a cut loses the rest for good, so it is made only if the request would not fit.
        if cx.way_back == WayBack::None && settings.above_tokens.is_none() && facts.pressure().is_none() {
            return vec![Proposal::Decline(ReasonCode::NoWayBack, Vec::new())];
        }
        let usual = if cx.way_back == WayBack::None { cx.budget.limit / 4 } else { cx.budget.large_result() };
        let above = settings.above_tokens.unwrap_or(usual);
        let page = cx.page_tokens();
        let pageable =
            new_results(facts).filter(|(.., tool)| *tool != RECALL_TOOL && cx.policy(tool) != ToolPolicy::Keep);
        let results: Vec<_> = pageable.map(|(_, at, _)| (at, facts.view.block(at).tokens)).collect();
        let shown = |tokens: u32| u64::from(if tokens > above { page.min(tokens) } else { tokens });
        let mut cuts = Vec::new();
        for batch in results.chunk_by(|one, other| facts.round_of(one.0.item) == facts.round_of(other.0.item)) {
            let share = fair_share(batch.iter().map(|(_, tokens)| shown(*tokens)).collect(), cx.budget.batch().into());
            let sized = batch.iter().map(|&(at, tokens)| (at, tokens, shown(tokens).min(share)));
            cuts.extend(
                sized
                    .filter(|(_, tokens, kept)| kept + note_tokens(*kept) < u64::from(*tokens))
                    .map(|(at, _, kept)| (at, kept)),
            );
        }
        let largest = results.iter().map(|(_, tokens)| u64::from(*tokens)).max().unwrap_or_default();
        let figures = vec![("largest_new_result", largest), ("threshold", above.into())];
        let code = if results.is_empty() { ReasonCode::NothingToDo } else { ReasonCode::BelowThreshold };
        let mut changes = Changes::default();
        cuts.into_iter().rev().for_each(|(at, kept)| cut_to_first_page(facts, at, kept as u32, &mut changes));
        let action = Action::new(TierId::Page, ReasonCode::TooLarge, figures.clone(), changes);
        vec![Proposal::Decline(code, figures), Proposal::Act(action)]
    }
}
