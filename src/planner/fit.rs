//! The window is a hard limit. Whatever the preset did, these steps give up more and more until the request fits.

use super::draft::Draft;
use crate::base::error::{Error, ErrorCode, Result};
use crate::facts::{Facts, WayBack};
use crate::model::edit::Tier;
use crate::model::message::Role;
use crate::model::reason::ReasonCode;
use crate::retention::Retention;
use crate::tiers::fold::Fold;
use crate::tiers::{Action, assembly, microcompact, shrink};
use crate::view::rounds;

/// One fallback that shrinks the request. It is given the reason code to record.
type Step = fn(&Facts<'_>, ReasonCode) -> Option<Action>;

/// Refuses a request whose fixed part alone is too large, before any model is called for it.
pub(super) fn check_fixed_part(facts: &Facts<'_>) -> Result<()> {
    let fixed = facts.measure.sizes(facts.tokens()).fixed;
    let leading = facts.cx.scaled(facts.measure.upto(rounds::fixed_items(&facts.view)) + assembly::size(facts));
    let is_too_large = facts.cx.budget.is_certain && u64::from(fixed).min(leading) > facts.cx.budget.limit.into();
    if is_too_large { Err(too_small(facts)) } else { Ok(()) }
}

pub(super) fn run(draft: &mut Draft<'_>) -> Result<()> {
    take(draft, shrink::old_media(draft.facts()))?;
    let steps: [Step; 7] = [
        fold_old_rounds,
        fold_all_but_the_last,
        clear_old_results,
        shrink::results,
        tighten_ledger,
        fold_standing_rounds,
        shrink::any_media,
    ];
    for step in steps {
        let Some(code) = draft.facts().pressure() else { return Ok(()) };
        take(draft, step(draft.facts(), code))?;
    }
    // From here on the user's own words go, so a mere doubt about the estimate is not reason enough.
    for step in [shrink::messages, fold_the_last_round] {
        let Some(code) = draft.facts().pressure().filter(|_| is_over(draft.facts())) else { return Ok(()) };
        take(draft, step(draft.facts(), code))?;
    }
    // Where the limits are only assumed, the provider has the last word.
    if is_over(draft.facts()) && draft.facts().cx.budget.is_certain { Err(too_small(draft.facts())) } else { Ok(()) }
}

/// Whatever leaves the view may have shown a pin, which then belongs in the preface.
fn take(draft: &mut Draft<'_>, action: Option<Action>) -> Result<()> {
    if let Some(action) = action {
        draft.act(action)?;
    }
    draft.update_preface()
}

fn is_over(facts: &Facts<'_>) -> bool {
    facts.tokens_at_least() > facts.cx.budget.ceiling.into() || facts.is_surely_over_body_limit()
}

fn snip(facts: &Facts<'_>, code: ReasonCode, fold: Fold) -> Option<Action> {
    if !facts.cx.settings.tiers.snip.is_on() {
        return None;
    }
    let figures = vec![("tokens", facts.tokens().into()), ("limit", facts.cx.budget.limit.into())];
    Some(Action::new(Tier::Snip, code, figures, fold.changes(facts)))
}

/// With no way back this loses things for good, so it stops once there is room to go on for a while.
fn fold_old_rounds(facts: &Facts<'_>, code: ReasonCode) -> Option<Action> {
    let old = Retention::minimal(facts);
    let load = facts.body_limits.load(facts.measure.bytes, 0);
    let mut to_free = match (facts.cx.way_back, code) {
        (WayBack::None, ReasonCode::OverBodyLimit) if load > 1.0 => {
            (f64::from(facts.tokens()) * (1.0 - 0.5 / load)) as u64
        }
        (WayBack::None, ReasonCode::OverWindow) => {
            facts.tokens_at_most().saturating_sub((facts.cx.budget.limit / 2).into())
        }
        _ => u64::MAX,
    };
    let oldest = old.released().take_while(|&round| {
        let is_needed = to_free > 0;
        to_free = to_free.saturating_sub(facts.cx.scaled(facts.round_size(round)));
        is_needed
    });
    let last = oldest.last();
    let leaving = rounds::leaving(&facts.rounds, |round| old.releases(round) && Some(round) <= last);
    snip(facts, code, Fold::new(leaving))
}

/// The recent rounds go, oldest first, and with them those that a policy wanted kept.
fn fold_all_but_the_last(facts: &Facts<'_>, code: ReasonCode) -> Option<Action> {
    let may_go = |round: usize| round + 1 < facts.rounds.len() && !facts.holds_orders(round);
    let mut order = rounds::leaving(&facts.rounds, may_go);
    order.sort_by_cached_key(|&round| usize::from(facts.holds_kept_result(round)));
    let mut to_free = facts.tokens_at_most().saturating_sub(facts.cx.budget.after_forced_pass().into());
    let mut groups = vec![false; facts.rounds.len()];
    for &round in &order {
        groups[facts.rounds[round].group] |= to_free > 0 || code == ReasonCode::OverBodyLimit;
        to_free = to_free.saturating_sub(facts.cx.scaled(facts.round_size(round)));
    }
    let leaving = rounds::leaving(&facts.rounds, |round| groups[facts.rounds[round].group]);
    snip(facts, code, Fold::new(leaving))
}

/// Clears the results in the rounds that could not be folded.
fn clear_old_results(facts: &Facts<'_>, code: ReasonCode) -> Option<Action> {
    if !facts.cx.settings.tiers.microcompact.is_on() {
        return None;
    }
    let is_old = |item: usize| facts.round_of(item) + 1 < facts.rounds.len();
    let pairs =
        facts.pairing.pairs.iter().filter(|pair| is_old(pair.result.item) && microcompact::is_clearable(facts, pair));
    let pairs: Vec<_> = pairs.copied().collect();
    let changes = microcompact::clear(facts, &pairs);
    Some(Action::new(Tier::Microcompact, code, Vec::new(), changes))
}

fn tighten_ledger(facts: &Facts<'_>, code: ReasonCode) -> Option<Action> {
    snip(facts, code, Fold { tight: true, ..Fold::new(Vec::new()) })
}

fn fold_standing_rounds(facts: &Facts<'_>, code: ReasonCode) -> Option<Action> {
    let leaving =
        rounds::leaving(&facts.rounds, |round| round + 1 < facts.rounds.len() && Some(round) != facts.latest_request);
    snip(facts, code, Fold { tight: true, ..Fold::new(leaving) })
}

/// A call's arguments are never shortened, since the model would copy the mark. One that is too large goes whole.
fn fold_the_last_round(facts: &Facts<'_>, code: ReasonCode) -> Option<Action> {
    let is_the_users_alone = |round: usize| {
        facts.view.items[facts.rounds[round].items.start].message.role != Role::Assistant
            && facts.latest_request == Some(round)
    };
    let leaving = rounds::leaving(&facts.rounds, |round| !is_the_users_alone(round));
    let fold = Fold { tight: true, ..Fold::new(leaving) };
    if fold.would_cut_the_request(facts) { None } else { snip(facts, code, fold) }
}

fn too_small(facts: &Facts<'_>) -> Error {
    let (tokens, limit) = (facts.tokens(), facts.cx.budget.limit);
    if tokens <= limit {
        let message =
            format!("{} bytes and {} images are over the provider's cap", facts.measure.bytes, facts.measure.media);
        return Error::new(ErrorCode::WindowTooSmall, "request", message, "Send smaller or fewer attachments");
    }
    let sizes = facts.measure.sizes(tokens);
    let message = format!(
        "at least {tokens} tokens must be sent and only {limit} fit: {} for tools, system prompt and pins, {} for the \
         user's messages, {} for the rest",
        sizes.fixed,
        sizes.user,
        tokens - sizes.fixed - sizes.user,
    );
    let largest = (0..facts.view.items.len()).max_by_key(|&item| facts.measure.span(item..item + 1));
    match largest
        .filter(|&item| facts.measure.span(item..item + 1) > facts.measure.total() / 2 && sizes.fixed < tokens / 2)
    {
        Some(item) => {
            let place = format!("{}[{}]", facts.view.format.shape().history, facts.view.items[item].index);
            let remedy = "Shorten this message, raise the window, or add the session's tools so that it can be paged";
            Error::new(ErrorCode::WindowTooSmall, place, message, remedy)
        }
        None => {
            let remedy = "Raise the window, lower the reserve, shorten the fixed part, or switch more tiers on";
            Error::new(ErrorCode::WindowTooSmall, "window", message, remedy)
        }
    }
}
