//! Where cache markers go. An entry exists only where a request put one, and a request may have four.
//!
//! A write costs more than plain input, so the last marker stands ahead of whatever the host keeps changing. A write
//! that the caller would not have bought is a bet, and none is made while an earlier loss has yet to be won back.

use super::costs;
use super::draft::Draft;
use crate::cache::Marks;
use crate::facts::Facts;
use crate::model::message::Kind;
use crate::model::plan::Breakpoint;
use crate::model::profile::Caching;
use crate::view::Origin;
use crate::view::rounds::head_end;

pub(super) const MOST_MARKERS: usize = 4;
/// A marker finds an entry within 20 positions. Counting every block as one errs on the safe side.
const LOOK_BACK: usize = 20;
/// Bets go on while the bill is within this multiple of the caller's own, so that one loss does not end them for good.
const TOLERATED_BILL: f64 = 1.015;

pub(super) fn place(draft: &Draft<'_>, callers_cost: u64) -> (Marks, Vec<Breakpoint>) {
    let facts = draft.facts();
    let (cx, view) = (facts.cx, &*facts.view);
    if cx.marker_style.is_none() {
        return (Marks { long: if facts.caller_wants_long() { 2 } else { 0 }, ..Marks::default() }, Vec::new());
    }
    let repeated = cx.repeated.filter(|_| draft.outcome().edits.is_empty());
    let marks = repeated.cloned().unwrap_or_else(|| choose(draft, may_bet(draft, callers_cost)));
    // Other conversations may share the prompt up to the caller's own marker in it, and no further.
    let head = (1..=head_end(view)).rfind(|end| !view.items[end - 1].message.markers.is_empty());
    let ends = marks.ends(head.unwrap_or(head_end(view)), view.items.len());
    let ends =
        ends.enumerate().filter(|(_, end)| cx.profile.caching == Caching::Markers || marks.between.contains(end));
    let mut breakpoints: Vec<_> =
        ends.map(|(number, messages)| Breakpoint { messages, long: number < marks.long }).collect();
    if let Some(last) = breakpoints.last_mut().filter(|last| view.is_marked_within(last.messages)) {
        last.messages += 1;
    }
    (marks, breakpoints)
}

/// Whether the bill is no higher than the caller's own, or will not be once this request has read what is cached.
fn may_bet(draft: &Draft<'_>, callers_cost: u64) -> bool {
    let totals = draft.facts().cx.totals;
    let is_even = |ours: u64, theirs: u64| {
        totals.cost.saturating_add(ours) as f64
            <= totals.uncompacted_cost.saturating_add(theirs) as f64 * TOLERATED_BILL
    };
    is_even(0, 0) || is_even(costs::of_view(draft.facts(), &choose(draft, false)), callers_cost)
}

fn choose(draft: &Draft<'_>, may_bet: bool) -> Marks {
    let facts = draft.facts();
    let (cx, view) = (facts.cx, &*facts.view);
    let (head, all) = (head_end(view), view.items.len());
    let may_prolong = cx.profile.long_ttl.is_some() && cx.marker_style.is_some_and(|style| style.can_prolong());
    // A write for the longer lifetime must be read twice before it pays.
    let may_last = may_bet && cx.outlook.is_none_or(|outlook| outlook.keeps_head(view.index_after(head)));
    // Only a write can buy the longer lifetime, and the request that ends a pause is the one that writes everything.
    let has_paused =
        may_prolong && may_last && cx.settings.profile.long_cache.unwrap_or(true) && cx.cache.pauses_by(cx.now) > 0;
    let prolongs_all = facts.caller_wants_long() || has_paused && long_life_pays(facts, draft.uncompacted());
    // Where the provider writes the whole request anyway, a marker ahead of its end costs nothing.
    let is_free = cx.profile.caching != Caching::Markers || cx.profile.write_price <= 1.0;
    let durable = durable_end(facts, may_prolong && prolongs_all).filter(|_| may_bet || is_free);
    // An entry is read only through a marker at or after its end.
    let readable = facts.cached_items().filter(|_| cx.profile.caching == Caching::Markers);
    let marked_end = durable.map(|(end, _)| end).max(facts.callers_marked_end()).max(readable);
    // A provider that caches the end of every request by itself needs a marker only ahead of it.
    let (end, ahead) = match (marked_end, cx.profile.caching) {
        (None, Caching::Markers) => {
            return Marks { unmarked: true, system_blocks: steady_blocks(facts, may_bet), ..Marks::default() };
        }
        (Some(end), Caching::Markers) => (end, None),
        (ahead, _) => (all, ahead),
    };

    let out_of_reach = |messages: &usize| {
        let blocks = view.blocks(*messages..end).filter(|(_, block)| block.kind != Kind::Compaction);
        blocks.take(LOOK_BACK).count() == LOOK_BACK
    };
    let anchor = anchor(facts);
    let callers_opening = (head + 1..=anchor).find(|end| !view.items[end - 1].message.markers.is_empty());
    let rescue = facts.cached_items().filter(out_of_reach);
    let wanted =
        [ahead, callers_opening, rescue, durable.and_then(|(_, safer)| safer), Some(anchor), end_of_ledger(facts)];
    let mut between = Vec::new();
    // Where the caller marks several parts of one message, they change at different times, so all those markers stay.
    let further_in_one_message =
        view.items.iter().map(|item| item.message.markers.len().saturating_sub(1)).max().unwrap_or_default();
    let room = (MOST_MARKERS - 1 - cx.head_markers().len().max(1)).saturating_sub(further_in_one_message);
    for messages in wanted.into_iter().flatten().filter(|messages| (head + 1..end).contains(messages)) {
        if between.len() < room && !between.contains(&messages) {
            between.push(messages);
        }
    }
    between.sort_by_cached_key(|end| *end);

    let up_to = |last: usize| 1 + between.iter().filter(|messages| **messages <= last).count();
    let callers_long = view.items.iter().rposition(|item| item.message.markers.iter().any(|marker| marker.long));
    let long_lived_items =
        callers_long.map(|at| at + usize::from(view.items[at].message.markers.iter().all(|marker| marker.long)));
    let long = match () {
        () if !may_prolong => 0,
        () if prolongs_all => between.len() + 2,
        // What stands ahead of the anchor is written once and read after every pause.
        () if has_paused => up_to(anchor.max(long_lived_items.unwrap_or_default())),
        // The longer lifetime may not follow the shorter.
        () => long_lived_items.map_or(cx.markers.iter().any(|marker| marker.long).into(), up_to),
    };
    // An entry that was bought for the longer lifetime keeps it for nothing, and a shorter marker would give that up.
    let long = match cx.cache.long_lived(&cx.profile, cx.now).filter(|_| may_prolong).min(readable) {
        Some(bought) => long.max(up_to(bought) + usize::from(end <= bought)),
        None => long,
    };
    // The last block of a system prompt often holds a clock. What is written anyway can end an entry ahead of it.
    let is_first = cx.outlook.is_some_and(|outlook| outlook.requests() == 0);
    let has_room = between.len() < room && cx.head_markers().is_empty() && cx.profile.caching == Caching::Markers;
    let system_blocks =
        cx.head.system_blocks(view.format).checked_sub(1).filter(|blocks| *blocks > 0 && is_first && has_room);
    Marks { between, long, end: Some(end).filter(|end| *end < all), unmarked: false, system_blocks }
}

/// How many blocks of the system prompt to cache, where the host keeps changing a later one.
fn steady_blocks(facts: &Facts<'_>, may_bet: bool) -> Option<usize> {
    let (cx, outlook) = (facts.cx, facts.cx.outlook?);
    let (idle, ttl) = (cx.cache.idle(cx.now), cx.profile.ttl);
    let steady = outlook.steady_system_blocks(idle, ttl).filter(|blocks| *blocks > 0 && may_bet);
    steady.or(outlook.readable_blocks(idle, ttl))
}

/// How many items are worth writing to the cache, and a smaller number that is safer. `None` if not even the head is.
fn durable_end(facts: &Facts<'_>, is_long: bool) -> Option<(usize, Option<usize>)> {
    let (cx, view) = (facts.cx, &*facts.view);
    let Some(outlook) = cx.outlook else { return Some((view.items.len(), None)) };
    if outlook.requests() == 0 {
        // A caller's markers say what it expects to last. With neither those nor tools, there may be no second request.
        let is_marked = view.items.iter().any(|item| !item.message.markers.is_empty());
        let may_recur = cx.head.has_tools || facts.tokens() < cx.profile.min_cached;
        return (may_recur && !is_marked).then_some((view.items.len(), None));
    }
    // Where entries are paid for and never read, two requests in a row try again now and then, ever more seldom.
    let wastes_writes = !cx.cache.is_working(&cx.profile) && !cx.cache.ignores_markers;
    if wastes_writes && outlook.requests() % (2 << cx.cache.misses.min(6)) > 1 {
        return None;
    }
    let (end, safer) = outlook.durable(view.len, cx.cache.idle(cx.now), cx.cache.lifetime_of(is_long, &cx.profile))?;
    let items = |index: usize| if index >= view.len { view.items.len() } else { view.position(index) };
    Some((items(end), safer.map(items)))
}

/// The next fold changes nothing up to here, which is the end of the opening request if that stands ahead of the ledger.
fn anchor(facts: &Facts<'_>) -> usize {
    let ledger = facts.view.items.iter().position(|item| item.origin == Origin::Fold);
    ledger.unwrap_or(facts.rounds.first().map_or(0, |round| round.items.end))
}

/// A host that goes back a few rounds can still read the ledger from the cache.
fn end_of_ledger(facts: &Facts<'_>) -> Option<usize> {
    facts.view.items.iter().rposition(|item| item.origin == Origin::Fold).map(|at| at + 1)
}

/// Whether the rewrites that pauses have caused so far cost more than the longer lifetime would have.
fn long_life_pays(facts: &Facts<'_>, uncompacted: u64) -> bool {
    let (cx, profile) = (facts.cx, &facts.cx.profile);
    let Some((_, long_price)) = profile.long_ttl else { return false };
    let rewritten = f64::from(cx.cache.pauses_by(cx.now)) * facts.measure.span(0..facts.view.items.len()) as f64;
    // Folds write again about as much as the conversation adds, and pauses may stop, so they must pay for it twice over.
    let written = 4.0 * uncompacted as f64;
    rewritten * (profile.write_price - profile.read_price) > written * (long_price - profile.write_price)
}
