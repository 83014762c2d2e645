//! Snip: whole old rounds leave, for a ledger of what was done and the user's own words.

use super::fold::Fold;
use crate::message::Kind;
use crate::plan::{ReasonCode, Tier};
use crate::planner::working_set::Surplus;
use crate::planner::{Draft, WayBack};
use crate::rules::rounds;

pub(crate) fn propose(draft: &mut Draft<'_>, surplus: &Surplus) -> Option<Fold> {
    if !draft.cx.settings.tiers.snip.is_on() {
        return None;
    }
    let leaving = rounds::leaving(&draft.rounds, |round| surplus.contains(round) && is_recoverable(draft, round));
    if leaving.is_empty() {
        let code = if surplus.rounds().next().is_some() { ReasonCode::NoWayBack } else { ReasonCode::NothingToDo };
        draft.note(Tier::Snip, code, Vec::new());
        return None;
    }
    Some(Fold::new(Tier::Snip, leaving))
}

/// Whether the agent could get back what the round told it.
pub(super) fn is_recoverable(draft: &Draft<'_>, round: usize) -> bool {
    let round = &draft.rounds[round];
    let mut calls = draft.view.blocks(round.items.clone()).filter(|(_, block)| block.kind == Kind::Call);
    draft.cx.way_back != WayBack::None || round.calls > 0 && calls.all(|(_, call)| draft.cx.may_release(&call.name))
}
