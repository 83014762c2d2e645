//! When the notes beside a ledger must be brought up to date, and what that costs.

use ebbline_scorer::KEEP_ROUNDS;

use crate::facts::{Context, Facts};
use crate::jobs;
use crate::model::job::JobKind;
use crate::recall::archive::Said;

/// What the assistant has said is counted in at most this many of the latest messages.
const MOST_MESSAGES: usize = 1_000;

/// Whether notes beside the ledger may be due, going by the view alone.
pub(crate) fn may_be_due(facts: &Facts<'_>) -> bool {
    let has_said_much = facts.measure.said() >= (facts.cx.budget.words_for_notes() / 4).into();
    let may_wait_in_the_ledger = has_just_folded(facts) || facts.cx.running.contains(&JobKind::Notes);
    facts.cx.keeps_notes_beside_the_ledger() && (has_said_much || may_wait_in_the_ledger)
}

pub(crate) fn has_just_folded(facts: &Facts<'_>) -> bool {
    facts.view.compacted_at >= facts.cx.sent.max(1)
}

/// Whether a fold has just gone ahead of its notes. Nothing in view will call for them later, so they are written at once.
pub(super) fn are_behind(facts: &Facts<'_>) -> bool {
    has_just_folded(facts) && has_said_enough(facts, start_of_last(facts, KEEP_ROUNDS))
}

/// What it would cost, in uncached input tokens, to bring the notes beside the ledger up to date. It is 0 while
/// the ledger can carry all that the assistant has said since the last notes.
pub(crate) fn price(facts: &Facts<'_>) -> f64 {
    let cx = facts.cx;
    if !may_be_due(facts) || !has_said_enough(facts, items_that_may_leave(facts)) {
        return 0.0;
    }
    // A model may think for as long as it writes.
    let output = 2.0 * f64::from(cx.budget.notes()) * cx.rate();
    f64::from(facts.tokens()) * facts.prices.read + output * cx.profile.output_price
}

fn has_said_enough(facts: &Facts<'_>, items: usize) -> bool {
    let untold = jobs::latest_notes(facts.cx).map_or(0, |(end, _)| end)..facts.view.index_after(items);
    exceed(facts.cx, &mut untold.rev(), facts.cx.budget.words_for_notes())
}

/// Whether the assistant's words in these messages take more than `tokens`. What the user was told always counts in
/// full. Remarks between calls count less where forgetting is cheap.
pub(super) fn exceed(cx: &Context<'_>, latest_first: &mut dyn Iterator<Item = usize>, tokens: u32) -> bool {
    let mut said = 0;
    latest_first.take(MOST_MESSAGES).any(|index| {
        said += match cx.archive.said(index) {
            Said::Answer(tokens) => tokens,
            Said::Remark(tokens) => cx.priced(tokens),
        };
        said > tokens
    })
}

/// A fold at the next step leaves the last rounds whole, so their words can wait, unless they crowd the window.
fn items_that_may_leave(facts: &Facts<'_>) -> usize {
    let tail = start_of_last(facts, KEEP_ROUNDS - 1);
    let is_small = facts.measure.span(tail..facts.view.items.len()) < (facts.cx.budget.aim / 8).into();
    if is_small { tail.min(facts.settled_items) } else { facts.settled_items }
}

/// The first item of the last so many rounds.
fn start_of_last(facts: &Facts<'_>, rounds: u32) -> usize {
    facts.rounds.get(facts.tail_start(rounds as usize)).map_or(0, |round| round.items.start)
}

/// Whether notes are due, and from a model that has not just failed.
fn are_expected(facts: &Facts<'_>) -> bool {
    !jobs::has_just_failed(facts.cx, JobKind::Notes) && price(facts) > 0.0
}

/// Whether notes are expected, or are dated a moment from now, as those of a simulated run can be.
pub(crate) fn are_coming(facts: &Facts<'_>) -> bool {
    are_expected(facts) || jobs::latest_notes(facts.cx).is_some_and(|(_, notes)| notes.at > facts.cx.now)
}

/// Whether notes are coming, and the window has room for their words until then.
pub(crate) fn are_awaited(facts: &Facts<'_>) -> bool {
    facts.tokens_at_most() <= facts.cx.budget.aim.into() && facts.pressure().is_none() && are_coming(facts)
}

/// Whether a conversation that has just paused should be folded at its next pause, where that would free `freed` raw
/// tokens. The fold is then free but for its notes.
pub(crate) fn is_fold_due_at_a_pause(facts: &Facts<'_>, freed: u64) -> bool {
    // Each earlier pause has paid for those tokens too, when there were about half as many.
    let times_paid = (facts.cx.recent_pauses().max(1) + 1) as f64 / 2.0;
    let saved = facts.cx.scaled(freed) as f64 * facts.prices.write * times_paid;
    facts.cx.follows_a_pause() && (!are_expected(facts) || saved >= price(facts))
}
