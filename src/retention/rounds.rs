//! Which whole rounds may leave the view.

use ebbline_scorer::KEEP_ROUNDS;

use super::{Brief, Selection};
use crate::facts::Facts;
use crate::model::message::{Kind, Role};
use crate::model::settings::ToolPolicy;
use crate::recall::part::Placed;
use crate::view::rounds;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Standing {
    Stays,
    /// Only the worth of its passages holds it.
    InUse,
    Released,
}

/// The default lets nothing go.
#[derive(Debug, Default)]
pub(crate) struct Retention {
    /// The first of the recent rounds.
    pub tail_start: usize,
    standings: Vec<Standing>,
}

impl Retention {
    /// Lets every old round go but the latest request, standing instructions and the results of tools marked `keep`.
    pub(crate) fn minimal(facts: &Facts<'_>) -> Self {
        Self::holding(facts, &|round| facts.holds_orders(round))
    }

    /// The retention for a ledger, which keeps the passages that are in use and can quote the latest request in its
    /// place among the events. It cannot show the user's attachments, so the latest of those stay while there is room.
    pub(crate) fn for_a_ledger(facts: &Facts<'_>) -> Self {
        let has_attachment = |round: usize| {
            let is_users = |item: usize| facts.view.items[item].message.role == Role::User;
            let mut blocks = facts.view.blocks(facts.rounds[round].items.clone());
            facts.rounds[round].request && blocks.any(|(at, block)| block.kind == Kind::Media && is_users(at.item))
        };
        let mut room = (f64::from(facts.cx.budget.attachments()) / facts.cx.rate()) as u64;
        let fits = |round: &usize| room.checked_sub(facts.round_size(*round)).map(|left| room = left).is_some();
        let attached: Vec<_> =
            (0..facts.rounds.len()).rev().filter(|round| has_attachment(*round)).filter(fits).collect();
        let is_quotable = |round: usize| {
            let is_opening = facts.rounds[..round].iter().all(|earlier| earlier.generated);
            Some(round) == facts.latest_request
                && !is_opening
                && !facts.holds_instructions(round)
                && facts.round_size(round) <= facts.cx.budget.long_quote().into()
                && !has_attachment(round)
        };
        Self::holding(facts, &|round| facts.holds_orders(round) && !is_quotable(round) || attached.contains(&round))
    }

    fn holding(facts: &Facts<'_>, must_stay: &dyn Fn(usize) -> bool) -> Self {
        let keep = facts.cx.settings.tiers.snip.tuning().and_then(|snip| snip.keep_rounds).unwrap_or(KEEP_ROUNDS);
        let tail_start = facts.tail_start(keep.max(1) as usize);
        let keeps_any = facts.cx.uses(ToolPolicy::Keep);
        let is_kept = |round: usize| keeps_any && facts.holds_kept_result(round);
        let mut standings = vec![Standing::Stays; facts.rounds.len()];
        for round in rounds::leaving(&facts.rounds, |round| round < tail_start && !must_stay(round) && !is_kept(round))
        {
            standings[round] = Standing::Released;
        }
        Self { tail_start, standings }
    }

    /// The retention for tiers that keep a round whole or not at all. A round also stays if the passages of its
    /// results are worth carrying all of it, as far as there is room. Its calls stay in view when results are cleared.
    pub(crate) fn with_working_set(facts: &Facts<'_>) -> Self {
        let (mut retention, view) = (Self::minimal(facts), &*facts.view);
        let released =
            |index: usize| Some(facts.round_of(view.find(index)?)).filter(|round| retention.releases(*round));
        let mut selection = Selection::new(facts.cx.archive);
        for (at, block) in view.all_blocks() {
            if block.kind == Kind::Call || !retention.releases(facts.round_of(at.item)) {
                selection.cover_text(&block.text);
            }
        }
        let mut worths = vec![0.0; facts.rounds.len()];
        let may_show = &|placed: Placed<'_>| released(placed.index).is_some();
        let brief = Brief {
            may_show,
            forgetting_price: facts.cx.forgetting_price,
            room: u64::MAX,
            first_leaving: view.len,
            is_untimely: false,
        };
        for chosen in selection.choose(&brief).chosen {
            released(chosen.placed.index).into_iter().for_each(|round| worths[round] += chosen.worth);
        }
        let held = facts.measure.total() - facts.size_of(&retention.released().collect::<Vec<_>>());
        let mut room = facts.room_for_working_set().saturating_sub(held);
        for round in (0..facts.rounds.len()).rev() {
            let size = facts.round_size(round);
            if worths[round] > size as f64 && size <= room {
                (retention.standings[round], room) = (Standing::InUse, room - size);
            }
        }
        retention
    }

    /// Lets the rounds ahead of `round` stay.
    pub(crate) fn spare_before(&mut self, round: usize) {
        let released = self.standings[..round].iter_mut().filter(|standing| **standing == Standing::Released);
        released.for_each(|standing| *standing = Standing::Stays);
    }

    pub(crate) fn releases(&self, round: usize) -> bool {
        self.standings.get(round) == Some(&Standing::Released)
    }

    pub(crate) fn is_in_use(&self, round: usize) -> bool {
        self.standings[round] == Standing::InUse
    }

    pub(crate) fn released(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.standings.len()).filter(|&round| self.releases(round))
    }
}
