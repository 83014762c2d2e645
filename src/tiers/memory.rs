//! Session memory: notes that are kept up in the background, and swapped for the messages that they cover with no
//! model call.

use super::fold::{self, Fold};
use super::tier::{Action, Policy, Proposal, Stage, Terms, Tier, TierInfo};
use super::{due_notes, snip};
use crate::facts::{Context, Facts, WayBack};
use crate::jobs::{self, Progress};
use crate::model::edit::Tier as TierId;
use crate::model::job::JobKind;
use crate::model::message::Kind;
use crate::model::reason::ReasonCode;
use crate::model::reference::Ref;
use crate::model::settings::MemorySettings;
use crate::retention::Retention;
use crate::view::ledger::{Entry, Topic};
use crate::view::rounds;

const UPDATE_TOKENS: u32 = 5_000;
/// Short of a natural pause, an update waits for this many calls.
const UPDATE_CALLS: usize = 3;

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

    /// Notes that came too late for a fold go in at once, if its ledger had no room for the words that they are about.
    fn upkeep(&self, facts: &Facts<'_>) -> Vec<Proposal> {
        if !late_notes(facts).is_some_and(|end| lacks_words(facts, end)) {
            return Vec::new();
        }
        let policy = Policy { drops_rounds_freely: true, notes_from_tokens: None };
        let terms = Terms { retention: &Retention::for_a_ledger(facts), policy: &policy, forced: None };
        let Some(fold) = fold_for_notes(facts, &terms) else { return Vec::new() };
        vec![Proposal::Act(Action::new(TierId::Memory, ReasonCode::LateNotes, Vec::new(), fold.changes(facts)))]
    }

    /// Updates the notes if they are due.
    fn background(&self, facts: &Facts<'_>, policy: &Policy, is_fold_near: &dyn Fn() -> bool) -> Vec<Proposal> {
        let cx = facts.cx;
        let Some(settings) = cx.settings.tiers.memory.get() else { return Vec::new() };
        let are_beside_a_ledger = policy.notes_from_tokens.is_none() && cx.keeps_notes_beside_the_ledger();
        let is_due = match are_beside_a_ledger {
            true => due_notes::price(facts) > 0.0 && (due_notes::are_behind(facts) || is_fold_near()),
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

/// The boundary of notes that were ordered by the time of the last fold, and are not in its ledger.
pub(crate) fn late_notes(facts: &Facts<'_>) -> Option<usize> {
    let cx = facts.cx;
    let is_wanted = cx.keeps_notes_beside_the_ledger() && cx.forgetting_price > 0.0 && !cx.held;
    let (end, notes) = jobs::latest_notes(cx).filter(|(end, _)| is_wanted && *end <= facts.view.compacted_at)?;
    (!fold::earlier_folds_hold(facts, &notes_entry(cx, end, &notes.text))).then_some(end)
}

/// Whether much that the assistant said ahead of the index `end` is neither in view nor retold there.
fn lacks_words(facts: &Facts<'_>, end: usize) -> bool {
    let (cx, mut shown) = (facts.cx, vec![false; end]);
    for entry in fold::earlier_entries(facts) {
        let messages = match &entry {
            Entry::Remark { index, .. } => *index..index + 1,
            entry => entry.topic().and_then(Topic::source).map_or(0..0, Ref::messages),
        };
        shown.iter_mut().take(messages.end).skip(messages.start).for_each(|is_shown| *is_shown = true);
    }
    let lacking = (0..end).filter(|index| !shown[*index] && facts.view.find(*index).is_none());
    due_notes::exceed(cx, &mut lacking.rev(), cx.budget.words_for_notes() / 4)
}

fn notes_entry(cx: &Context<'_>, end: usize, text: &str) -> Entry {
    Entry::passage(Topic::Notes(Ref::span(0..end)), &jobs::without_pins(cx, text))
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
    let may_snip = cx.settings.tiers.snip.is_on() && terms.policy.drops_rounds_freely;
    let goes = |round| match is_covered(round) {
        true => retention.releases(round) || retention.is_in_use(round) && (forced || cx.way_back == WayBack::None),
        false => may_snip && retention.releases(round) && snip::is_recoverable(facts, round),
    };
    let leaving = rounds::leaving(&facts.rounds, goes);
    let entry = notes_entry(cx, end, &notes.text);
    // Notes that are in view already, or older than a summary that is, have nothing to add.
    let is_outdone = jobs::successes(cx, JobKind::Summary)
        .any(|(span, _)| span.end > end && facts.view.find(span.end - 1).is_none());
    let is_in_view = fold::earlier_folds_hold(facts, &entry);
    // All that new notes cover may have left already, and the next ledger still needs them.
    let are_late = !is_in_view && may_snip && cx.has_lossless_ledger();
    if is_outdone || is_in_view && !forced || !leaving.iter().any(|&round| are_late || is_covered(round)) {
        return None;
    }
    let fold = Fold { prose: vec![entry], replaces: true, ..Fold::new(leaving) };
    let freed = facts.size_of(&fold.leaving).saturating_sub(fold.added_tokens(facts));
    let is_enough = cx.estimate(facts.measure.total() - freed) <= cx.budget.after_forced_pass().into();
    // Where the rounds would leave anyway, they had better leave for notes.
    (is_enough || may_snip && cx.has_lossless_ledger()).then_some(fold)
}
