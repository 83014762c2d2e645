//! The cuts that a request needs if it would not fit otherwise. They are credited to the page tier.

use super::changes::Changes;
use super::first_page::{NOTE_TOKENS, TERSE_BELOW_TOKENS, TERSE_NOTE_TOKENS, cut, note_tokens};
use super::tier::Action;
use crate::base::arithmetic::fair_share;
use crate::facts::{Facts, WayBack};
use crate::model::edit::Tier as TierId;
use crate::model::message::{Kind, RESULT_FRAME, Role};
use crate::model::reason::ReasonCode;
use crate::view::{At, rounds};

/// Old media leaves until the body is this far below the cap, so that the next image does not break the cache again.
const MEDIA_LOAD_AFTER: f64 = 0.6;

/// Cuts the texts of the newest round if they are too large for the window even with no history. They would be cut in the
/// end, and nothing else should leave in a vain attempt to make room for them. The user's stay if they alone would fit.
pub(crate) fn what_can_never_fit(facts: &Facts<'_>) -> Option<Action> {
    let (cx, view, code) = (facts.cx, &*facts.view, facts.pressure()?);
    let newest = facts.rounds.last().filter(|_| cx.settings.tiers.page.is_on())?.items.clone();
    let role = |at: At| view.items[at.item].message.role;
    let texts = view.blocks(newest).filter(|(_, block)| block.kind == Kind::Text);
    let mut texts: Vec<_> = texts.map(|(at, block)| (at, u64::from(block.tokens))).collect();
    let size = |of_the_assistant: bool| -> u64 {
        texts.iter().filter(|(at, _)| (role(*at) == Role::Assistant) == of_the_assistant).map(|(_, size)| size).sum()
    };
    let (fixed, users, assistants) = (facts.measure.upto(rounds::fixed_items(view)), size(false), size(true));
    let fits = |raw: u64| cx.estimate(fixed + raw) <= cx.budget.ceiling.into();
    let spares_the_users = fits(users);
    if fits(users + assistants) || !spares_the_users && cx.way_back == WayBack::None {
        return None;
    }
    texts.retain(|(at, _)| role(*at) == Role::Assistant || role(*at) == Role::User && !spares_the_users);
    let room = facts.room_for_working_set().saturating_sub(fixed + if spares_the_users { users } else { 0 });
    Some(cut_evenly(facts, code, texts, room))
}

/// Takes the oldest images and documents out while the body is over the provider's cap on bytes or images.
/// Those of the newest round go only if that round is too large even without the others.
pub(crate) fn old_media(facts: &Facts<'_>) -> Option<Action> {
    let older = facts.head_end()..facts.rounds.last().map_or(0, |round| round.items.start).max(facts.head_end());
    let older_bytes = || facts.view.items[older].iter().map(|item| item.message.json.len() as u64).sum();
    take_media_out(facts, facts.is_over_body_limit().then(older_bytes)?)
}

/// The same, once no older round is left that could make room.
pub(crate) fn any_media(facts: &Facts<'_>, _code: ReasonCode) -> Option<Action> {
    take_media_out(facts, 0)
}

/// `older_bytes` could be freed in other ways, and so do not count against the newest round.
fn take_media_out(facts: &Facts<'_>, older_bytes: u64) -> Option<Action> {
    let (mut bytes, mut media) = (facts.measure.bytes, facts.measure.media);
    if facts.body_limits.load(bytes, media) <= 1.0 || !facts.cx.settings.tiers.page.is_on() {
        return None;
    }
    let figures = vec![("bytes", bytes), ("images", media)];
    let newest = facts.rounds.last().map_or(0, |round| round.items.start);
    let mut changes = Changes::default();
    for (at, block) in facts
        .view
        .all_blocks()
        .filter(|(at, block)| !block.media.is_empty() && block.kind != Kind::Other && !is_programs(facts, *at))
    {
        let is_enough = if at.item < newest {
            facts.body_limits.load(bytes, media) <= MEDIA_LOAD_AFTER
        } else {
            bytes = bytes.min(facts.measure.bytes.saturating_sub(older_bytes));
            facts.certain_body_limits().load(bytes, media) <= 1.0
        };
        if is_enough {
            break;
        }
        let message = &facts.view.items[at.item].message;
        let all: usize = message.blocks.iter().map(|block| block.media.len()).sum();
        let text: usize = message.blocks.iter().map(|block| block.text.len()).sum();
        bytes = bytes.saturating_sub((message.json.len().saturating_sub(text) / all * block.media.len()) as u64);
        media -= block.media.iter().map(|media| u64::from(media.count())).sum::<u64>();
        cut(facts, at, u32::MAX, false, &mut changes);
    }
    Some(Action::new(TierId::Page, ReasonCode::OverBodyLimit, figures, changes))
}

/// Cuts the largest results that are left, until the request fits.
pub(crate) fn results(facts: &Facts<'_>, code: ReasonCode) -> Option<Action> {
    shrink(facts, code, &|_, kind| kind == Kind::Result)
}

/// Also cuts what the assistant wrote, and what the user wrote or attached if there is a way back to it.
pub(crate) fn messages(facts: &Facts<'_>, code: ReasonCode) -> Option<Action> {
    let has_way_back = facts.cx.way_back != WayBack::None;
    shrink(facts, code, &|role, kind| match (role, kind) {
        (Role::Assistant, Kind::Text) | (_, Kind::Result) => true,
        (Role::User, Kind::Text | Kind::Media) => has_way_back,
        _ => false,
    })
}

fn shrink(facts: &Facts<'_>, code: ReasonCode, may_cut: &dyn Fn(Role, Kind) -> bool) -> Option<Action> {
    let (cx, view) = (facts.cx, &*facts.view);
    if !cx.settings.tiers.page.is_on() {
        return None;
    }
    let blocks = view
        .all_blocks()
        .filter(|(at, _)| view.address(*at).is_some() && !is_programs(facts, *at))
        .filter(|(at, block)| may_cut(view.items[at.item].message.role, block.kind));
    let blocks: Vec<_> = blocks.map(|(at, block)| (at, block.size(cx.profile.media))).collect();
    let excess = facts.tokens_at_most().saturating_sub(u64::from(cx.budget.limit) * 9 / 10);
    let total = blocks.iter().map(|(_, size)| size).sum::<u64>().saturating_sub((excess as f64 / cx.rate()) as u64);
    // An estimate that is far over carries a large doubt, which goes with the text that is cut.
    let others = facts.measure.total().saturating_sub(blocks.iter().map(|(_, size)| size).sum());
    let room = ((f64::from(cx.budget.limit) * 0.7 / cx.rate()) as u64).saturating_sub(others);
    let overload = facts.body_limits.load(facts.measure.bytes, 0);
    let within_bytes = (facts.measure.total() as f64 * 0.9 / overload.max(0.9)) as u64;
    Some(cut_evenly(facts, code, blocks, total.max(room).min(within_bytes.saturating_sub(others))))
}

/// Cuts the largest of these blocks, which come with their raw sizes, so that together they take at most `room`.
fn cut_evenly(facts: &Facts<'_>, code: ReasonCode, blocks: Vec<(At, u64)>, room: u64) -> Action {
    let (cx, view) = (facts.cx, &*facts.view);
    let share = fair_share(blocks.iter().map(|(_, size)| *size).collect(), room);
    let note = note_tokens(share.saturating_sub(NOTE_TOKENS));
    let kept = share.saturating_sub(note).min(cx.page_tokens().into()) as u32;
    let kept =
        if note == TERSE_NOTE_TOKENS { kept.saturating_sub(RESULT_FRAME).min(TERSE_BELOW_TOKENS - 1) } else { kept };
    let mut changes = Changes::default();
    for (at, size) in blocks.into_iter().filter(|(_, size)| *size > share.max(2 * note + u64::from(RESULT_FRAME))) {
        let media = size - u64::from(view.block(at).tokens);
        cut(facts, at, kept, media < share / 2, &mut changes);
    }
    Action::new(TierId::Page, code, vec![("share", share.min(u32::MAX.into()))], changes)
}

/// Whether a block is a result that goes to a running program, which needs all of it.
fn is_programs(facts: &Facts<'_>, at: At) -> bool {
    facts.pairing.programmatic.iter().any(|pair| pair.result == at)
}
