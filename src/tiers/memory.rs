//! Session memory: notes that are kept up in the background, and swapped for the messages that they cover with no
//! model call.

use super::fold::{self, Fold};
use super::snip;
use super::tier::{Policy, Proposal, Stage, Terms, Tier, TierInfo};
use crate::facts::{Context, Facts, WayBack};
use crate::jobs::{self, Progress};
use crate::model::edit::Tier as TierId;
use crate::model::job::JobKind;
use crate::model::message::Kind;
use crate::model::reason::ReasonCode;
use crate::model::reference::Ref;
use crate::model::settings::MemorySettings;
use crate::recall::archive::Said;
use crate::view::ledger::{Entry, Topic};
use crate::view::rounds;

const UPDATE_TOKENS: u32 = 5_000;
/// Short of a natural pause, an update waits for this many calls.
const UPDATE_CALLS: usize = 3;
/// What the assistant has said is counted in at most this many of the latest messages.
const MOST_MESSAGES: usize = 1_000;

pub(super) struct Memory;

impl Tier for Memory {
    fn info(&self) -> TierInfo {
        TierInfo { id: TierId::Memory, stage: Stage::Rewrite, needs_model: true, listed_at: 70 }
    }

    fn is_on(&self, cx: &Context<'_>) -> bool {
        cx.settings.tiers.memory.is_on() && cx.background
    }

    fn propose(&self, facts: &Facts<'_>, terms: &Terms<'_>) -> Vec<Proposal> {
        if !facts.cx.settings.tiers.memory.is_on() {
            return Vec::new();
        }
        match fold_for_notes(facts, terms) {
            Some(fold) => vec![Proposal::Offer(fold.offer(TierId::Memory, facts))],
            None if terms.forced.is_some() => vec![Proposal::Decline(ReasonCode::NotReady, Vec::new())],
            None => Vec::new(),
        }
    }

    /// Updates the notes if they are due.
    fn background(&self, facts: &Facts<'_>, policy: &Policy, is_fold_near: &dyn Fn() -> bool) -> Vec<Proposal> {
        let cx = facts.cx;
        let Some(settings) = cx.settings.tiers.memory.get() else { return Vec::new() };
        let are_beside_a_ledger = policy.notes_from_tokens.is_none() && cx.keeps_notes_beside_the_ledger();
        let is_due = match are_beside_a_ledger {
            true => price_of_due_notes(facts) > 0.0 && is_fold_near(),
            false => is_due(facts, &settings, policy),
        };
        if !is_due {
            return Vec::new();
        }
        let size =
            settings.max_tokens.unwrap_or(if are_beside_a_ledger { cx.budget.notes() } else { cx.budget.summary() });
        let end = facts.view.index_after(facts.settled_items);
        match jobs::about(facts, JobKind::Notes, 0..end, settings.model.as_deref(), size) {
            Progress::Needs(order) => vec![Proposal::Needs(order, Vec::new())],
            Progress::Failed(code) => vec![Proposal::Decline(code, Vec::new())],
            Progress::Done(_) => Vec::new(),
        }
    }
}

/// Whether notes beside the ledger may be due, going by the replies in view alone.
pub(crate) fn may_be_due(facts: &Facts<'_>) -> bool {
    facts.cx.keeps_notes_beside_the_ledger() && facts.measure.said() >= (facts.cx.budget.words_for_notes() / 4).into()
}

/// What it would cost, in uncached input tokens, to bring the notes beside the ledger up to date ahead of the next fold. It is 0 while
/// the ledger can carry all that the assistant has said since the last notes.
pub(crate) fn price_of_due_notes(facts: &Facts<'_>) -> f64 {
    let cx = facts.cx;
    if !may_be_due(facts) || !has_said_enough_for_notes(facts) {
        return 0.0;
    }
    // A model may think for as long as it writes.
    let output = 2.0 * f64::from(cx.budget.notes()) * cx.rate();
    f64::from(facts.tokens()) * facts.prices.read + output * cx.profile.output_price
}

/// What the user was told always counts in full. Remarks between calls count less where forgetting is cheap.
fn has_said_enough_for_notes(facts: &Facts<'_>) -> bool {
    let (cx, mut said) = (facts.cx, 0);
    let untold = jobs::latest_notes(cx).map_or(0, |(end, _)| end)..facts.view.index_after(facts.settled_items);
    untold.rev().take(MOST_MESSAGES).any(|index| {
        said += match cx.archive.said(index) {
            Said::Answer(tokens) => tokens,
            Said::Remark(tokens) => cx.priced(tokens),
        };
        said > cx.budget.words_for_notes()
    })
}

/// Whether notes are due, and from a model that has not just failed.
fn are_notes_expected(facts: &Facts<'_>) -> bool {
    !jobs::has_just_failed(facts.cx, JobKind::Notes) && price_of_due_notes(facts) > 0.0
}

/// Whether notes are expected, or are dated a moment from now, as those of a simulated run can be.
pub(crate) fn are_notes_coming(facts: &Facts<'_>) -> bool {
    are_notes_expected(facts) || jobs::latest_notes(facts.cx).is_some_and(|(_, notes)| notes.at > facts.cx.now)
}

/// Whether a fold after a pause should wait for notes.
pub(crate) fn are_notes_awaited(facts: &Facts<'_>) -> bool {
    facts.cx.follows_a_pause() && are_notes_expected(facts)
}

/// Whether a conversation that has just paused should be folded at its next pause, where that would free `freed` raw
/// tokens. The fold is then free but for its notes, and after a failure it is made whether or not they are ready.
pub(crate) fn is_fold_due_at_a_pause(facts: &Facts<'_>, freed: u64) -> bool {
    // Each earlier pause has paid for those tokens too, when there were about half as many.
    let times_paid = (facts.cx.recent_pauses().max(1) + 1) as f64 / 2.0;
    let saved = facts.cx.scaled(freed) as f64 * facts.prices.write * times_paid;
    facts.cx.follows_a_pause() && (!are_notes_awaited(facts) || saved >= price_of_due_notes(facts))
}

fn is_due(facts: &Facts<'_>, settings: &MemorySettings, policy: &Policy) -> bool {
    let cx = facts.cx;
    let boundary = jobs::latest_notes(cx).map(|(end, _)| end);
    let new = facts.view.position(boundary.unwrap_or_default())..facts.settled_items;
    if facts.rounds.first().is_none_or(|first| new.end <= new.start.max(first.items.start)) {
        return false;
    }
    let new_tokens = cx.scaled(facts.measure.span(new.clone()));
    let Some(start) = settings.start_tokens.or(policy.notes_from_tokens) else {
        // With no ledger to rely on, notes must stand for everything, so they are written when the window is in sight.
        return facts.tokens() >= policy.prepares_from(cx).max(cx.budget.limit / 3 * 2)
            && new_tokens >= (cx.budget.limit / 4).into();
    };
    if boundary.is_none() {
        return facts.tokens() >= start;
    }
    let calls = facts.view.blocks(new).filter(|(_, block)| block.kind == Kind::Call).count();
    let at_a_pause = facts.rounds.last().is_some_and(|round| round.calls == 0);
    new_tokens >= settings.update_tokens.unwrap_or(UPDATE_TOKENS).into() && (calls >= UPDATE_CALLS || at_a_pause)
}

/// Puts the notes in place of what they cover. Unless room is forced, only notes that were finished before now count.
fn fold_for_notes(facts: &Facts<'_>, terms: &Terms<'_>) -> Option<Fold> {
    let (cx, retention, forced) = (facts.cx, terms.retention, terms.forced.is_some());
    let (end, notes) = jobs::latest_notes(cx).filter(|(_, notes)| forced || notes.at <= cx.now)?;
    let is_covered = |round: usize| facts.view.index_after(facts.rounds[round].items.end) <= end;
    let may_snip =
        cx.settings.tiers.snip.is_on() && terms.policy.drops_rounds_freely && (forced || !are_notes_awaited(facts));
    let goes = |round| match is_covered(round) {
        true => retention.releases(round) || retention.is_in_use(round) && (forced || cx.way_back == WayBack::None),
        false => may_snip && retention.releases(round) && snip::is_recoverable(facts, round),
    };
    let leaving = rounds::leaving(&facts.rounds, goes);
    let entry = Entry::passage(Topic::Notes(Ref::span(0..end)), &jobs::without_pins(cx, &notes.text));
    // Notes that are in view already, or older than a summary that is, have nothing to add.
    let is_outdone = jobs::successes(cx, JobKind::Summary)
        .any(|(span, _)| span.end > end && facts.view.find(span.end - 1).is_none());
    let is_in_view = fold::earlier_folds_hold(facts, &entry);
    if is_outdone || is_in_view && !forced || !leaving.iter().any(|&round| is_covered(round)) {
        return None;
    }
    let fold = Fold { prose: vec![entry], replaces: true, ..Fold::new(leaving) };
    let freed = facts.size_of(&fold.leaving).saturating_sub(fold.added_tokens(facts));
    let is_enough = cx.estimate(facts.measure.total() - freed) <= cx.budget.after_forced_pass().into();
    // Where the rounds would leave anyway, they had better leave for notes.
    (is_enough || may_snip && cx.has_lossless_ledger()).then_some(fold)
}
