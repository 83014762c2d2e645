//! The provider writes the summary, which keeps the thinking after it valid. This tier is opt-in.

use super::changes::Changes;
use super::summary_scope;
use super::tier::{Action, Proposal, Stage, Terms, Tier, TierInfo};
use crate::facts::{Context, Facts};
use crate::formats::context_management;
use crate::jobs::{self, Progress};
use crate::model::edit::{Change, Tier as TierId};
use crate::model::message::Role;
use crate::model::reason::ReasonCode;

pub(super) struct ProviderSummary;

impl Tier for ProviderSummary {
    fn info(&self) -> TierInfo {
        TierInfo { id: TierId::Provider, stage: Stage::LastResort, needs_model: false, listed_at: 90 }
    }

    fn is_on(&self, cx: &Context<'_>) -> bool {
        cx.settings.tiers.provider.is_on()
    }

    /// Has the provider summarise everything ahead of the user's latest turn.
    fn propose(&self, facts: &Facts<'_>, terms: &Terms<'_>) -> Vec<Proposal> {
        let is_wanted = facts.cx.settings.tiers.provider.compact
            && context_management::summarises_on_demand(facts.view.format)
            && summary_scope::of(facts, terms.retention).is_some_and(|scope| scope.is_worthwhile);
        let Some((code, end)) = terms.forced.filter(|_| is_wanted).and_then(|code| Some((code, summary_end(facts)?)))
        else {
            return Vec::new();
        };
        vec![match jobs::by_provider(facts, end) {
            Progress::Done(summary) if summary.opaque.is_some() => {
                let (text, opaque) = (String::new(), summary.opaque.clone());
                let fold = Change::Fold { start: 0, end, keep: Vec::new(), text, extends: false, opaque };
                Proposal::Act(Action::new(TierId::Provider, code, Vec::new(), Changes::from_iter([fold])))
            }
            Progress::Needs(order) => Proposal::Needs(order, Vec::new()),
            Progress::Done(_) | Progress::Failed(_) => Proposal::Decline(ReasonCode::JobFailed, Vec::new()),
        }]
    }
}

/// The first message that the summary would leave in view, if there is a place to cut.
fn summary_end(facts: &Facts<'_>) -> Option<usize> {
    let (cx, view) = (facts.cx, &*facts.view);
    // The summary is an assistant message, so the first message kept must be the user's own.
    let opens_a_turn = |&at: &usize| {
        let (before, item) = (&view.items[at - 1], &view.items[at]);
        before.message.role == Role::Assistant && item.message.opens_a_turn()
    };
    let frees_enough =
        |&at: &usize| cx.manual.is_some() || facts.measure.span(at..usize::MAX) < (cx.budget.limit / 2).into();
    let is_closed = |&at: &usize| {
        let round = facts.round_of(at);
        facts
            .rounds
            .iter()
            .enumerate()
            .all(|(number, other)| if number > round { other.group > round } else { !other.open })
    };
    let cut = (1..view.items.len()).rfind(opens_a_turn).filter(frees_enough).filter(is_closed)?;
    Some(view.items[cut].index)
}
