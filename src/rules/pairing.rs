//! Every call needs its result, and every result its call. They pair by occurrence, since ids are not always unique.

use std::cmp::Reverse;

use crate::message::{Block, Kind, Role};
use crate::plan::Change;
use crate::planner::Draft;
use crate::view::{At, View};

const INTERRUPTED: &str = "The call was interrupted, and no result was recorded.";

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Pair {
    pub call: At,
    pub result: At,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Pairing {
    /// In the order of the results. A call that reports while it runs has several.
    pub pairs: Vec<Pair>,
    /// Calls whose last result is still to come, as the provider allows.
    pub running: Vec<At>,
    unanswered: Vec<At>,
    orphans: Vec<At>,
}

struct Open<'a> {
    call: At,
    block: &'a Block,
    batch: usize,
    may_wait: bool,
}

impl Pairing {
    pub(crate) fn of(view: &View) -> Self {
        let mut pairing = Self::default();
        pairing.extend(view, 0);
        pairing
    }

    /// Whether every call has had its last result.
    pub(crate) fn is_complete(&self) -> bool {
        self.running.is_empty() && self.unanswered.is_empty()
    }

    /// Adds the items from `first` on to a pairing that is complete.
    pub(crate) fn extend(&mut self, view: &View, first: usize) {
        let shape = view.format.shape();
        let mut open: Vec<Open<'_>> = Vec::new();
        let (mut batch, mut previous) = (0, Role::System);
        for (position, item) in (first..).zip(&view.items[first..]) {
            let message = &item.message;
            // Neighbours with one role are merged, except where each message is a batch of its own.
            let merges = shape.result_list.is_some() || !shape.results_follow_calls;
            let continues = message.role == Role::Assistant && previous == Role::Assistant && merges;
            batch += usize::from(message.role == Role::Assistant && !continues);
            let answers = message.role == Role::User && message.has(Kind::Result);
            if shape.results_follow_calls && !continues && !answers {
                self.close(&mut open);
            }
            for (number, block) in message.blocks.iter().enumerate() {
                let at = At { item: position, block: number };
                match block.kind {
                    Kind::Call => open.push(Open { call: at, block, batch, may_wait: block.pending }),
                    Kind::Result => self.answer(&mut open, at, block),
                    _ => {}
                }
            }
            if shape.results_follow_calls && answers && message.has(Kind::Text) {
                self.close(&mut open);
            }
            previous = message.role;
        }
        self.close(&mut open);
        self.running = open.iter().map(|open| open.call).collect();
    }

    fn answer(&mut self, open: &mut Vec<Open<'_>>, result: At, block: &Block) {
        // Gemini's ids are optional on either side, so its results also name their tool.
        let is_named = |call: &Block| !block.name.is_empty() && call.name == block.name;
        let matching = open.iter().enumerate().filter(|(_, open)| open.block.id == block.id || is_named(open.block));
        let best = || Some(matching.min_by_key(|(_, open)| (open.block.id != block.id, Reverse(open.batch)))?.0);
        let is_only_call = matches!(&open[..], [only] if only.block.id == block.id);
        let Some(at) = is_only_call.then_some(0).or_else(best) else { return self.orphans.push(result) };
        self.pairs.push(Pair { call: open[at].call, result });
        if block.pending {
            open[at].may_wait = true;
        } else {
            open.remove(at);
        }
    }

    fn close(&mut self, open: &mut Vec<Open<'_>>) {
        if !open.is_empty() {
            self.unanswered.extend(open.extract_if(.., |open| !open.may_wait).map(|open| open.call));
        }
    }
}

pub(super) fn repairs(draft: &Draft<'_>) -> Vec<Change> {
    let (view, pairing) = (&*draft.view, &draft.pairing);
    let orphans = pairing.orphans.iter().filter_map(|at| view.address(*at));
    let mut changes: Vec<_> = orphans.map(|(message, block)| Change::Remove { message, block }).collect();
    for &call in &pairing.unanswered {
        let Some((message, block)) = view.address(call) else { continue };
        // A result that came too late for the provider's rule moves up to its call.
        let later = &pairing.orphans[pairing.orphans.partition_point(|orphan| *orphan < call)..];
        let in_round = later.iter().take_while(|orphan| draft.round_of(orphan.item) == draft.round_of(call.item));
        let late = in_round.map(|at| view.block(*at)).find(|result| result.id == view.block(call).id);
        let text = late.map(|result| result.text.trim()).filter(|text| !text.is_empty()).unwrap_or(INTERRUPTED);
        changes.push(Change::Answer { message, block, text: text.into() });
    }
    changes
}
