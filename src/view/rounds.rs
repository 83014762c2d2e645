//! Where a cut is legal.
//!
//! A round is one turn of the assistant with all that answers it, up to its next turn. Any choice of whole rounds is a
//! valid history once a user message leads it: calls keep their results, reasoning its output, and a system message
//! its neighbours. Rounds that share an exchange, such as a call and a later result, form a group that stays or goes
//! as one.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::pairing::{Pair, Pairing};
use super::voice::{self, Voice};
use crate::model::message::{Block, Kind, Role};
use crate::view::{At, Item, Origin, View};

/// After this many of the user's messages in a row the next starts a round, or a group chat could never be cut.
const MONOLOGUE: usize = 16;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Round {
    /// Its positions in the view.
    pub items: Range<usize>,
    /// The first round of its group.
    pub group: usize,
    pub calls: usize,
    /// It is one generated message.
    pub generated: bool,
    /// It waits for a result that is still to come.
    pub open: bool,
    /// It holds a lasting system message that no later one repeats.
    pub standing: bool,
    /// It holds the references of deferred tools.
    pub loads_tools: bool,
    /// It holds words of the user's.
    pub request: bool,
}

impl Round {
    /// Whether the user speaks in it, and no tool is called.
    pub(crate) fn is_talk(&self) -> bool {
        self.request && self.calls == 0
    }
}

/// Whether a block of the item `at` holds something that the user said or attached.
fn is_the_users(view: &View, at: usize, block: &Block, follows_calls: bool) -> bool {
    let Item { origin, message, .. } = &view.items[at];
    let follows_an_action = || at > 0 && voice::ends_in_an_action(&view.items[at - 1].message);
    let is_spoken = |block: &Block| Voice::of(message, block).after(follows_an_action) == Voice::User;
    (*origin, message.role) == (Origin::Original, Role::User)
        && match block.kind {
            Kind::Text => is_spoken(block),
            // Where results cannot hold images, hosts send them in a message of the user's.
            Kind::Media => !follows_calls && !follows_an_action(),
            _ => false,
        }
}

/// How many leading items no fold may touch: the system prompt, and everything up to a provider's own summary.
pub(crate) fn fixed_items(view: &View) -> usize {
    let items = &view.items;
    match items.iter().rposition(|item| item.message.has(Kind::Compaction)) {
        Some(at) if items[at].origin == Origin::Fold => at + 1,
        Some(at) => (at + 1..items.len()).find(|&next| starts_round(view, next)).unwrap_or(items.len()),
        None => items.iter().take_while(|item| item.message.role == Role::System).count(),
    }
}

/// The end of the system messages that open the history.
pub(crate) fn head_end(view: &View) -> usize {
    let system = view.items.iter().take_while(|item| item.message.role == Role::System);
    system.count().min(fixed_items(view))
}

fn starts_round(view: &View, at: usize) -> bool {
    let (before, item) = (&view.items[at - 1], &view.items[at]);
    let follows_a_break = item.is_generated()
        || before.is_generated()
        || item.message.role == Role::Assistant && before.message.role != Role::Assistant;
    follows_a_break && !leads_to_a_late_result(view, at) && !leads_to_a_late_result(view, at - 1)
}

/// Whether an item is the bridge to a restated result. Both share the index of the message ahead of them, so no cut
/// may part the three.
fn leads_to_a_late_result(view: &View, at: usize) -> bool {
    let around = at.checked_sub(1).and_then(|before| view.items.get(before..at + 2));
    matches!(around, Some([before, item, next])
        if item.origin == Origin::Bridge && next.origin == Origin::Restated && !before.is_generated())
}

fn is_monologue(view: &View, items: Range<usize>) -> bool {
    let is_said = |item: &Item| item.message.opens_a_turn();
    items.len() > MONOLOGUE && view.items[items.end - 1 - MONOLOGUE..items.end].iter().all(is_said)
}

/// The rounds after the fixed items.
pub(crate) fn survey(view: &View, pairing: &Pairing) -> Vec<Round> {
    let mut rounds = Vec::new();
    extend(&mut rounds, view, fixed_items(view), &pairing.pairs, &pairing.running);
    let mut instructions = FxHashSet::default();
    for round in rounds.iter_mut().rev() {
        for item in view.items[round.items.clone()].iter().filter(|item| item.message.role == Role::System) {
            let blocks = &item.message.blocks;
            let lasts = blocks.is_empty() || blocks.iter().any(|block| !block.transient);
            round.standing |= lasts && instructions.insert(item.message.fingerprint);
        }
    }
    rounds
}

/// Adds the items from `first` on, which hold the results of `pairs` and the `running` calls.
pub(crate) fn extend(rounds: &mut Vec<Round>, view: &View, first: usize, pairs: &[Pair], running: &[At]) {
    let mut exchanges: FxHashMap<&str, (usize, bool)> = FxHashMap::default();
    let mut ties = Vec::new();
    for at in first..view.items.len() {
        let item = &view.items[at];
        if rounds.last().is_none_or(|round| starts_round(view, at) || is_monologue(view, round.items.start..at + 1)) {
            rounds.push(Round {
                items: at..at,
                group: rounds.len(),
                generated: item.is_generated(),
                ..Round::default()
            });
        }
        let number = rounds.len() - 1;
        let round = &mut rounds[number];
        round.items.end = at + 1;
        for block in &item.message.blocks {
            round.calls += usize::from(block.kind == Kind::Call);
            round.loads_tools |= !block.loads.is_empty();
            // A program's calls stay or go with the program.
            ties.extend(exchanges.get(block.program.as_str()).map(|(earlier, _)| (*earlier, number)));
            round.request = round.request || is_the_users(view, at, block, round.calls > 0);
            if block.kind == Kind::Other && !block.id.is_empty() {
                ties.extend(exchanges.insert(&block.id, (number, block.pending)).map(|(earlier, _)| (earlier, number)));
            }
        }
    }
    let round_of = |rounds: &[Round], item: usize| rounds.partition_point(|round| round.items.end <= item);
    for pair in pairs.iter().filter(|pair| pair.result.item > pair.call.item + 1) {
        ties.push((round_of(rounds, pair.call.item), round_of(rounds, pair.result.item)));
    }
    let waiting = exchanges.values().filter(|(_, pending)| *pending).map(|(round, _)| *round);
    for number in running.iter().map(|call| round_of(rounds, call.item)).chain(waiting).collect::<Vec<_>>() {
        if let Some(round) = rounds.get_mut(number) {
            round.open = true;
        }
    }
    if !ties.is_empty() {
        join(rounds, &ties);
    }
}

/// Gives tied rounds one group.
fn join(rounds: &mut [Round], ties: &[(usize, usize)]) {
    let root = |rounds: &[Round], mut number: usize| {
        while rounds[number].group != number {
            number = rounds[number].group;
        }
        number
    };
    for &(earlier, later) in ties {
        if later < rounds.len() {
            let (one, other) = (root(rounds, earlier), root(rounds, later));
            rounds[one.max(other)].group = one.min(other);
        }
    }
    for number in 0..rounds.len() {
        rounds[number].group = rounds[rounds[number].group].group;
    }
}

/// The rounds that may go, of those that `wanted` picks: a group goes only whole, and never while it is open.
pub(crate) fn leaving(rounds: &[Round], wanted: impl Fn(usize) -> bool) -> Vec<usize> {
    let mut group_stays = vec![false; rounds.len()];
    for (number, round) in rounds.iter().enumerate() {
        group_stays[round.group] |= round.generated || round.open || !wanted(number);
    }
    (0..rounds.len()).filter(|&number| !group_stays[rounds[number].group]).collect()
}

/// The latest round, at or before `round`, ahead of which a user message may stand. None may follow a system message.
pub(crate) fn insertion_point(view: &View, rounds: &[Round], round: usize) -> usize {
    let follows_system = |number: &usize| view.items[rounds[*number].items.start - 1].message.role == Role::System;
    (1..=round).rev().find(|number| !follows_system(number)).unwrap_or_default()
}
