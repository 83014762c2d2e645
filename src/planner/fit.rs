//! The window is a hard limit. Whatever the preset did, these steps give up more and more until the request fits.

use super::working_set::Surplus;
use super::{Draft, WayBack};
use crate::error::{Error, ErrorCode, Result};
use crate::plan::{ReasonCode, Tier};
use crate::rules::{body_limits, rounds};
use crate::sorted;
use crate::tiers::fold::{self, Fold};
use crate::tiers::{assembly, microcompact, page};

/// Refuses a request whose fixed part alone is too large, before any model is called for it.
pub(super) fn check_fixed_part(draft: &Draft<'_>) -> Result<()> {
    let fixed = draft.measure.sizes(draft.tokens()).fixed;
    let leading = draft.cx.scaled(draft.measure.upto(rounds::fixed_items(&draft.view)) + assembly::size(draft));
    if u64::from(fixed).min(leading) > draft.cx.budget.limit.into() { Err(too_small(draft)) } else { Ok(()) }
}

pub(super) fn run(draft: &mut Draft<'_>) -> Result<()> {
    page::old_media(draft)?;
    assembly::run(draft)?;
    let steps: [fn(&mut Draft<'_>, ReasonCode) -> Result<()>; 6] = [
        fold_old_rounds,
        fold_all_but_the_last,
        clear_old_results,
        page::shrink_results,
        tighten_ledger,
        fold_standing_rounds,
    ];
    for step in steps {
        let Some(code) = draft.pressure() else { return Ok(()) };
        step(draft, code)?;
        assembly::run(draft)?;
    }
    // From here on the user's own words go, so a mere doubt about the estimate is not reason enough.
    for step in [page::shrink_messages, fold_the_last_round] {
        let Some(code) = draft.pressure().filter(|_| is_over(draft)) else { return Ok(()) };
        step(draft, code)?;
        assembly::run(draft)?;
    }
    if is_over(draft) { Err(too_small(draft)) } else { Ok(()) }
}

fn is_over(draft: &Draft<'_>) -> bool {
    draft.tokens() > draft.cx.budget.limit || body_limits::exceeded(draft)
}

fn snip(draft: &mut Draft<'_>, code: ReasonCode, fold: Fold) -> Result<()> {
    if !draft.cx.settings.tiers.snip.is_on() {
        return Ok(());
    }
    let figures = vec![("tokens", draft.tokens().into()), ("limit", draft.cx.budget.limit.into())];
    fold::commit(draft, fold, code, figures)
}

/// With no way back this loses things for good, so it stops once there is room to go on for a while.
fn fold_old_rounds(draft: &mut Draft<'_>, code: ReasonCode) -> Result<()> {
    let old = Surplus::everything(draft);
    let mut to_free = match (draft.cx.way_back, code) {
        (WayBack::None, ReasonCode::OverWindow) => {
            draft.tokens_at_most().saturating_sub((draft.cx.budget.limit / 2).into())
        }
        _ => u64::MAX,
    };
    let oldest = old.rounds().take_while(|&round| {
        let is_needed = to_free > 0;
        to_free = to_free.saturating_sub(draft.cx.scaled(draft.round_size(round)));
        is_needed
    });
    let last = oldest.last();
    let leaving = rounds::leaving(&draft.rounds, |round| old.contains(round) && Some(round) <= last);
    snip(draft, code, Fold::new(Tier::Snip, leaving))
}

/// The recent rounds go, oldest first, and with them those that a policy wanted kept.
fn fold_all_but_the_last(draft: &mut Draft<'_>, code: ReasonCode) -> Result<()> {
    let request = draft.rounds.iter().rposition(|round| round.request);
    let may_go =
        |round: usize| round + 1 < draft.rounds.len() && Some(round) != request && !draft.rounds[round].standing;
    let mut order = rounds::leaving(&draft.rounds, may_go);
    sorted::by(&mut order, |&round| usize::from(draft.holds_kept_result(round)));
    let mut to_free = draft.tokens_at_most().saturating_sub(draft.cx.budget.after_forced_pass().into());
    let mut groups = vec![false; draft.rounds.len()];
    for &round in &order {
        groups[draft.rounds[round].group] |= to_free > 0 || code == ReasonCode::OverBodyLimit;
        to_free = to_free.saturating_sub(draft.cx.scaled(draft.round_size(round)));
    }
    let leaving = rounds::leaving(&draft.rounds, |round| groups[draft.rounds[round].group]);
    snip(draft, code, Fold::new(Tier::Snip, leaving))
}

/// Results in the rounds that could not be folded.
fn clear_old_results(draft: &mut Draft<'_>, code: ReasonCode) -> Result<()> {
    if !draft.cx.settings.tiers.microcompact.is_on() {
        return Ok(());
    }
    let is_old = |item: usize| draft.round_of(item) + 1 < draft.rounds.len();
    let pairs =
        draft.pairing.pairs.iter().filter(|pair| is_old(pair.result.item) && microcompact::is_clearable(draft, pair));
    let pairs: Vec<_> = pairs.copied().collect();
    let changes = microcompact::clear(draft, &pairs);
    draft.act(Tier::Microcompact, code, Vec::new(), changes)
}

fn tighten_ledger(draft: &mut Draft<'_>, code: ReasonCode) -> Result<()> {
    snip(draft, code, Fold { tight: true, ..Fold::new(Tier::Snip, Vec::new()) })
}

fn fold_standing_rounds(draft: &mut Draft<'_>, code: ReasonCode) -> Result<()> {
    let request = draft.rounds.iter().rposition(|round| round.request);
    let leaving = rounds::leaving(&draft.rounds, |round| round + 1 < draft.rounds.len() && Some(round) != request);
    snip(draft, code, Fold { tight: true, ..Fold::new(Tier::Snip, leaving) })
}

/// A call's arguments are never shortened, since the model would copy the mark. One that is too large goes whole.
fn fold_the_last_round(draft: &mut Draft<'_>, code: ReasonCode) -> Result<()> {
    let is_the_users_alone = |round: usize| {
        draft.view.items[draft.rounds[round].items.start].message.role != crate::message::Role::Assistant
            && draft.rounds.iter().rposition(|round| round.request) == Some(round)
    };
    let leaving = rounds::leaving(&draft.rounds, |round| !is_the_users_alone(round));
    let fold = Fold { tight: true, ..Fold::new(Tier::Snip, leaving) };
    if fold.would_cut_the_request(draft) { Ok(()) } else { snip(draft, code, fold) }
}

fn too_small(draft: &Draft<'_>) -> Error {
    let (tokens, limit) = (draft.tokens(), draft.cx.budget.limit);
    if tokens <= limit {
        let message =
            format!("{} bytes and {} images are over the provider's cap", draft.measure.bytes, draft.measure.media);
        return Error::new(ErrorCode::WindowTooSmall, "request", message, "Send smaller or fewer attachments");
    }
    let sizes = draft.measure.sizes(tokens);
    let message = format!(
        "at least {tokens} tokens must be sent and only {limit} fit: {} for tools, system prompt and pins, {} for the \
         user's messages, {} for the rest",
        sizes.fixed,
        sizes.user,
        tokens - sizes.fixed - sizes.user,
    );
    let largest = (0..draft.view.items.len()).max_by_key(|&item| draft.measure.span(item..item + 1));
    match largest
        .filter(|&item| draft.measure.span(item..item + 1) > draft.measure.total() / 2 && sizes.fixed < tokens / 2)
    {
        Some(item) => {
            let place = format!("{}[{}]", draft.view.format.shape().history, draft.view.items[item].index);
            let remedy = "Shorten this message, raise the window, or add the session's tools so that it can be paged";
            Error::new(ErrorCode::WindowTooSmall, place, message, remedy)
        }
        None => {
            let remedy = "Raise the window, lower the reserve, shorten the fixed part, or switch more tiers on";
            Error::new(ErrorCode::WindowTooSmall, "window", message, remedy)
        }
    }
}
