//! Where cache markers go. An entry exists only where a request put one, and a request may have four.

use serde::Serialize;

use crate::message::{Kind, Role};
use crate::outgoing;
use crate::plan::Breakpoint;
use crate::planner::Draft;
use crate::planner::working_set::KEEP_ROUNDS;
use crate::profile::Caching;
use crate::rules::rounds;
use crate::sorted;
use crate::view::View;

/// A marker finds an entry within 20 positions. Counting every block as one errs on the safe side.
const LOOK_BACK: usize = 20;

/// Where a request's cache entries end, apart from the two that every request has: its head and its end.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub(crate) struct Marks {
    #[serde(rename = "marks", skip_serializing_if = "Vec::is_empty")]
    pub between: Vec<usize>,
    /// How many of all the entries, from the first, have the longer lifetime.
    #[serde(skip_serializing_if = "is_zero")]
    pub long: usize,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl Marks {
    /// Every entry's end. The first is the head, with any system messages that open the history.
    pub(crate) fn ends(&self, head: usize, messages: usize) -> impl Iterator<Item = usize> {
        [head].into_iter().chain(self.between.iter().copied()).chain([messages])
    }
}

/// The end of the system messages that open the history.
pub(crate) fn head_end(view: &View) -> usize {
    let system = view.items.iter().take_while(|item| item.message.role == Role::System);
    system.count().min(rounds::fixed_items(view))
}

pub(crate) fn place(draft: &Draft<'_>) -> (Marks, Vec<Breakpoint>) {
    let (cx, view) = (draft.cx, &*draft.view);
    let caching = cx.profile.caching;
    let (head, end) = (head_end(view), view.items.len());
    if !outgoing::owns_markers(cx, view) {
        return (Marks { between: Vec::new(), long: if caller_wants_long(draft) { 2 } else { 0 } }, Vec::new());
    }
    let marks = cx.repeated.filter(|_| draft.edits.is_empty()).cloned().unwrap_or_else(|| choose(draft, head, end));
    let all =
        marks.ends(head, end).enumerate().map(|(number, messages)| Breakpoint { messages, long: number < marks.long });
    let is_wanted =
        |breakpoint: &Breakpoint| caching == Caching::Markers || marks.between.contains(&breakpoint.messages);
    let breakpoints = all.filter(is_wanted).collect();
    (marks, breakpoints)
}

fn choose(draft: &Draft<'_>, head: usize, end: usize) -> Marks {
    let view = &*draft.view;
    let anchor = anchor(draft);
    let out_of_reach = |messages: &usize| {
        let blocks = view.blocks(*messages..end).filter(|(_, block)| block.kind != Kind::Compaction);
        blocks.take(LOOK_BACK).count() == LOOK_BACK
    };
    let second = draft.cached_items().filter(out_of_reach).or_else(|| end_of_survivors(draft));
    let mut between: Vec<_> = [Some(anchor), second].into_iter().flatten().collect();
    between.retain(|messages| (head + 1..end).contains(messages));
    sorted::by(&mut between, |messages| *messages);
    between.dedup();
    let stable = 1 + between.iter().filter(|messages| **messages <= anchor).count();
    let long = match () {
        () if caller_wants_long(draft) => between.len() + 2,
        () if draft.cx.markers.iter().any(|marker| marker.long) => 1,
        () if !draft.cx.settings.profile.long_cache.unwrap_or(true) || draft.cx.cache.pauses == 0 => 0,
        () if long_life_pays(draft) => between.len() + 2,
        // What stands ahead of the anchor is written once and read after every pause.
        () => stable,
    };
    Marks { between, long: if draft.cx.profile.long_ttl.is_some() { long } else { 0 } }
}

/// The next fold changes nothing up to here: the first ledger, or before there is one, the opening request.
fn anchor(draft: &Draft<'_>) -> usize {
    let from_the_ledger = draft.rounds.iter().skip_while(|round| !round.generated);
    let ledger = from_the_ledger.take_while(|round| round.generated).last();
    ledger.or(draft.rounds.first()).map_or(0, |round| round.items.end)
}

/// Where the rounds end that the last compaction chose to keep. The next can often leave them cached.
fn end_of_survivors(draft: &Draft<'_>) -> Option<usize> {
    let compacted_at = Some(draft.view.compacted_at).filter(|at| *at > 0)?;
    let its_tail = draft.round_of(draft.view.position(compacted_at)).checked_sub(KEEP_ROUNDS as usize)?;
    Some(draft.rounds[its_tail].items.start)
}

/// Whether the caller's own marker for the messages asks for the longer lifetime.
fn caller_wants_long(draft: &Draft<'_>) -> bool {
    let whole_request = draft.cx.markers.iter().find(|marker| marker.path.len() == 1);
    let latest = draft.view.items.iter().rev().find_map(|item| item.message.markers.last());
    whole_request.or(latest).is_some_and(|marker| marker.long)
}

/// Whether the rewrites that pauses have caused so far cost more than the longer lifetime would have.
fn long_life_pays(draft: &Draft<'_>) -> bool {
    let (cx, profile) = (draft.cx, &draft.cx.profile);
    let Some((_, long_price)) = profile.long_ttl else { return false };
    let rewritten = f64::from(cx.cache.pauses) * draft.measure.span(0..draft.view.items.len()) as f64;
    // Folds write again about as much as the conversation adds, and pauses may stop, so they must pay for it twice over.
    let written = 4.0 * draft.uncompacted() as f64;
    rewritten * (profile.write_price - profile.read_price) > written * (long_price - profile.write_price)
}
