//! An example of a tier, which only tests register. It takes this file, one line of [`TIERS`](super::TIERS), and a name
//! for its edits in the public list of tiers.

use super::tier::{Offer, Proposal, Stage, Terms, Tier, TierInfo};
use crate::facts::{Context, Facts};
use crate::model::edit::{Change, Tier as TierId};
use crate::model::reason::ReasonCode;
use crate::view::pairing::Pair;

/// Offers to empty the results of a tool named `toy` in the rounds that retention lets go.
pub(super) struct Toy;

impl Tier for Toy {
    fn info(&self) -> TierInfo {
        TierInfo { id: TierId::Toy, stage: Stage::Independent, needs_model: false, listed_at: 100 }
    }

    fn is_on(&self, _cx: &Context<'_>) -> bool {
        true
    }

    fn propose(&self, facts: &Facts<'_>, terms: &Terms<'_>) -> Vec<Proposal> {
        let is_spent = |pair: &&Pair| {
            facts.view.block(pair.call).name == "toy" && terms.retention.releases(facts.round_of(pair.result.item))
        };
        let results: Vec<_> = facts.pairing.pairs.iter().filter(is_spent).map(|pair| pair.result).collect();
        let Some(first) = results.first() else { return vec![Proposal::Decline(ReasonCode::NothingToDo, Vec::new())] };
        vec![Proposal::Offer(Offer {
            tier: TierId::Toy,
            first_change: first.item,
            removed: results.iter().map(|&at| (facts.round_of(at.item), facts.view.block(at).tokens.into())).collect(),
            added: results.len() as u64,
            keeps_passages: false,
            figures: Vec::new(),
            build: Box::new(move |facts| {
                let addresses = results.iter().filter_map(|&at| facts.view.address(at));
                addresses.map(|(message, block)| Change::Replace { message, block, text: "gone".into() }).collect()
            }),
        })]
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{History, apply_plan, plan_compaction};

    #[test]
    fn the_planner_prices_and_buys_a_tier_that_it_has_never_heard_of() {
        let mut messages = vec![json!({"role": "user", "content": "Play."})];
        for id in 0..12 {
            let call = json!({"id": id.to_string(), "function": {"name": "toy", "arguments": "{}"}});
            messages.push(json!({"role": "assistant", "tool_calls": [call]}));
            messages.push(json!({"role": "tool", "tool_call_id": id.to_string(), "content": "so on ".repeat(1_000)}));
        }
        let mut history = History::from(json!({"model": "gpt-5", "messages": messages}));
        history.host.page_dir = Some("pages".into());
        let plan = plan_compaction(&history, None, 0).unwrap();
        let reason = plan.reasons.last().unwrap();
        assert_eq!((reason.tier, reason.acted, reason.code), (TierId::Toy, true, ReasonCode::CacheCold));
        assert!(plan.edits.iter().all(|edit| edit.tier == TierId::Toy));
        assert_eq!(apply_plan(&history, &plan).unwrap()["messages"][2]["content"], "gone");
    }
}
