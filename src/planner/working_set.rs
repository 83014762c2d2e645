//! The working set: the old rounds that the agent is likely to draw on again, and which therefore stay.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Draft;
use super::price::prices;
use crate::message::Kind;
use crate::rules::rounds;
use crate::settings::{Preset, ToolPolicy};
use crate::terms::{self, Term};

/// The agent is in the middle of using its last few rounds.
const KEEP_ROUNDS: u32 = 3;
const FRUGAL_PRICE: f64 = 0.25;
const FADE: f64 = 0.93;

/// The old rounds that nothing holds in view.
#[derive(Debug)]
pub(crate) struct Surplus {
    /// The first of the recent rounds.
    pub tail_start: usize,
    /// For each round that may go, the expected cost of fetching it back.
    losses: Vec<Option<f64>>,
    /// For each round, whether only its being in use holds it.
    in_use: Vec<bool>,
}

impl Surplus {
    /// Every old round but the latest request, standing instructions and the results of tools marked `keep`.
    pub(crate) fn everything(draft: &Draft<'_>) -> Self {
        let keep = draft.cx.settings.tiers.snip.tuning().and_then(|snip| snip.keep_rounds).unwrap_or(KEEP_ROUNDS);
        let tail_start = draft.tail_start(keep.max(1) as usize);
        let request = draft.rounds.iter().rposition(|round| round.request);
        let is_kept = |round: usize| {
            let mut blocks = draft.view.blocks(draft.rounds[round].items.clone());
            blocks.any(|(_, block)| block.kind == Kind::Call && draft.cx.policy(&block.name) == ToolPolicy::Keep)
        };
        let may_go =
            |round| round < tail_start && Some(round) != request && !draft.rounds[round].standing && !is_kept(round);
        let mut losses = vec![None; draft.rounds.len()];
        for round in rounds::leaving(&draft.rounds, may_go) {
            losses[round] = Some(0.0);
        }
        Self { tail_start, in_use: vec![false; losses.len()], losses }
    }

    pub(crate) fn contains(&self, round: usize) -> bool {
        self.losses.get(round).is_some_and(Option::is_some)
    }

    pub(crate) fn is_in_use(&self, round: usize) -> bool {
        self.in_use[round]
    }

    pub(crate) fn rounds(&self) -> impl Iterator<Item = usize> {
        (0..self.losses.len()).filter(|&round| self.contains(round))
    }

    pub(crate) fn forgetting(&self) -> f64 {
        self.losses.iter().flatten().sum()
    }
}

pub(crate) fn surplus(draft: &Draft<'_>) -> Surplus {
    let mut surplus = Surplus::everything(draft);
    let settings = draft.cx.settings;
    let price = settings.forgetting_price.unwrap_or(if settings.preset == Preset::Frugal { FRUGAL_PRICE } else { 1.0 });
    let terms_of =
        |round: usize| draft.view.items[draft.rounds[round].items.clone()].iter().map(|item| item.message.terms());
    let mut heat: FxHashMap<Term, f64> = FxHashMap::default();
    let mut weight = 1.0;
    let mut recency = vec![0.0; draft.rounds.len()];
    for round in (0..draft.rounds.len()).rev() {
        for term in terms_of(round).flat_map(|terms| &terms.used) {
            heat.entry(*term).or_insert(weight);
        }
        recency[round] = weight;
        weight *= FADE;
    }
    let mut covered: FxHashSet<Term> = FxHashSet::default();
    for round in (0..draft.rounds.len()).filter(|&round| !surplus.contains(round)) {
        covered.extend(terms_of(round).flat_map(|terms| &terms.shown));
    }
    let (read, write) = prices(draft);
    let mut room = u64::from(draft.cx.budget.working_set());
    for round in (0..draft.rounds.len()).rev().filter(|&round| surplus.losses[round].is_some()).collect::<Vec<_>>() {
        let shown = || terms_of(round).flat_map(|terms| &terms.shown);
        let related = shown()
            .filter(|term| terms::is_line(**term))
            .filter_map(|term| heat.get(term))
            .fold(recency[round], |a, b| b.max(a));
        let novel = shown().filter(|term| !covered.contains(term)).count() as f64;
        let worth = price * novel * related * 120.0;
        let size = draft.round_size(round);
        if worth > size as f64 * (write + 15.0 * read) && size <= room {
            room -= size;
            covered.extend(shown());
            (surplus.losses[round], surplus.in_use[round]) = (None, true);
        } else {
            surplus.losses[round] = Some(worth * 0.1);
        }
    }
    surplus
}
