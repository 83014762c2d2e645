//! Page: a large new result goes to the store before the model sees it. Its first page and a way back stay.

use super::changes::Changes;
use super::tier::{Action, Proposal, Stage, Terms, Tier, TierInfo};
use crate::base::tokens;
use crate::base::wrapper::escape;
use crate::facts::{Context, Facts, WayBack};
use crate::model::edit::{Change, Tier as TierId};
use crate::model::message::{Kind, RESULT_FRAME, Role};
use crate::model::reason::ReasonCode;
use crate::model::reference::RECALL_TOOL;
use crate::model::settings::ToolPolicy;
use crate::recall;
use crate::view::{At, preview, transcript};

/// About what the note under a first page takes.
const NOTE_TOKENS: u64 = 80;
/// Where a result gets less than this, as in a huge batch, its note is only its reference.
const TERSE_BELOW_TOKENS: u32 = 100;
const TERSE_NOTE_TOKENS: u64 = 10;
/// A first page of at least this size is followed by the errors and the verdict from further on.
const HIGHLIGHTS_FROM_TOKENS: u32 = 800;
/// Every result keeps at least this much of its start, which says what it is.
const LEAST_SHOWN_TOKENS: u32 = 8;
/// Old media leaves until the body is this far below the cap, so that the next image does not break the cache again.
const MEDIA_LOAD_AFTER: f64 = 0.6;

/// The results that the model has not seen, with their tools' names.
pub(super) fn new_results<'a>(facts: &'a Facts<'_>) -> impl Iterator<Item = (At, At, &'a str)> {
    // The provider ignores whatever precedes its own summary.
    let summary = facts.view.items.iter().rposition(|item| item.message.has(Kind::Compaction));
    let first_new = facts.view.position(facts.cx.sent).max(summary.unwrap_or_default());
    let pairs = facts.pairing.pairs.iter().rev().take_while(move |pair| pair.result.item >= first_new);
    let whole = pairs.filter(|pair| facts.view.slot(pair.result).replaced.is_none());
    whole.map(|pair| (pair.call, pair.result, facts.view.block(pair.call).name.as_str()))
}

pub(super) struct Paging;

impl Tier for Paging {
    fn info(&self) -> TierInfo {
        TierInfo { id: TierId::Page, stage: Stage::Arrival, needs_model: false, listed_at: 10 }
    }

    fn is_on(&self, cx: &Context<'_>) -> bool {
        cx.settings.tiers.page.is_on()
    }

    fn propose(&self, facts: &Facts<'_>, _terms: &Terms<'_>) -> Vec<Proposal> {
        let cx = facts.cx;
        let Some(settings) = cx.settings.tiers.page.get() else { return Vec::new() };
        // With no way back a cut loses the rest for good, so it is made only if the request would not fit.
        if cx.way_back == WayBack::None && settings.above_tokens.is_none() && facts.pressure().is_none() {
            return vec![Proposal::Decline(ReasonCode::NoWayBack, Vec::new())];
        }
        let usual = if cx.way_back == WayBack::None { cx.budget.limit / 4 } else { cx.budget.large_result() };
        let above = settings.above_tokens.unwrap_or(usual);
        let page = cx.page_tokens();
        let pageable =
            new_results(facts).filter(|(.., tool)| *tool != RECALL_TOOL && cx.policy(tool) != ToolPolicy::Keep);
        let results: Vec<_> = pageable.map(|(_, at, _)| (at, facts.view.block(at).tokens)).collect();
        let shown = |tokens: u32| u64::from(if tokens > above { page.min(tokens) } else { tokens });
        let mut cuts = Vec::new();
        for batch in results.chunk_by(|one, other| facts.round_of(one.0.item) == facts.round_of(other.0.item)) {
            let share = fair_share(batch.iter().map(|(_, tokens)| shown(*tokens)).collect(), cx.budget.batch().into());
            let sized = batch.iter().map(|&(at, tokens)| (at, tokens, shown(tokens).min(share)));
            cuts.extend(
                sized
                    .filter(|(_, tokens, kept)| kept + note_tokens(*kept) < u64::from(*tokens))
                    .map(|(at, _, kept)| (at, kept)),
            );
        }
        let largest = results.iter().map(|(_, tokens)| u64::from(*tokens)).max().unwrap_or_default();
        let figures = vec![("largest_new_result", largest), ("threshold", above.into())];
        let code = if results.is_empty() { ReasonCode::NothingToDo } else { ReasonCode::BelowThreshold };
        let mut changes = Changes::default();
        cuts.into_iter().rev().for_each(|(at, kept)| cut_to_first_page(facts, at, kept as u32, &mut changes));
        let action = Action::new(TierId::Page, ReasonCode::TooLarge, figures.clone(), changes);
        vec![Proposal::Decline(code, figures), Proposal::Act(action)]
    }
}

/// The largest cap under which `sizes` add up to no more than `total`.
fn fair_share(mut sizes: Vec<u64>, mut total: u64) -> u64 {
    sizes.sort_by_cached_key(|size| *size as usize);
    for (done, &size) in sizes.iter().enumerate() {
        let share = total / (sizes.len() - done) as u64;
        if size > share {
            return share;
        }
        total -= size;
    }
    u64::MAX
}

fn note_tokens(kept: u64) -> u64 {
    if kept < TERSE_BELOW_TOKENS.into() { TERSE_NOTE_TOKENS } else { NOTE_TOKENS }
}

/// Cuts a result's text to `kept` raw tokens and a note on how to read the rest. Its attachments stay.
pub(super) fn cut_to_first_page(facts: &Facts<'_>, at: At, kept: u32, changes: &mut Changes) {
    cut(facts, at, kept, true, changes);
}

fn cut(facts: &Facts<'_>, at: At, kept: u32, keeps_media: bool, changes: &mut Changes) {
    let Some((message, block)) = facts.view.address(at) else { return };
    let (found, reference) = (facts.view.block(at), facts.view.reference(at));
    let is_whole = facts.view.slot(at).replaced.is_none();
    if is_whole && kept >= TERSE_BELOW_TOKENS && found.media.is_empty() {
        let is_said = found.kind == Kind::Text;
        let web_page = if is_said { None } else { preview::of_web_page(&found.text) };
        if is_said || web_page.is_some() {
            let place = changes.way_back(facts.cx, reference, || found.text.clone());
            let place = place.map(|place| format!(" For all of it: {place}")).unwrap_or_default();
            let text = match web_page {
                Some(readable) => text_of_page(&readable, &found.text, kept, &place),
                None => both_ends(&found.text, kept, &place),
            };
            changes.store(found.text.clone());
            return changes.list.push(Change::Replace { message, block, text });
        }
    }
    let start = tokens::pages(&found.text, kept.max(LEAST_SHOWN_TOKENS)).next().unwrap_or_default();
    let rest = match facts.cx.way_back {
        WayBack::Tool if is_whole && kept == facts.cx.page_tokens() && start != found.text => {
            Some(recall::invocation(&reference.to_string(), Some(2)))
        }
        // A file holds only text.
        WayBack::Files(_) if found.text.is_empty() => None,
        _ => changes.way_back(facts.cx, reference, || found.text.clone()),
    };
    let is_terse = kept < TERSE_BELOW_TOKENS && found.media.is_empty();
    if is_whole && !is_terse && !found.text.is_empty() && start != found.text {
        changes.store(found.text.clone());
    }
    let what = match (start.is_empty(), found.text.is_empty()) {
        (_, true) => format!("{} left the context.", transcript::block_text(found).trim_matches(['[', ']'])),
        _ if start == found.text => "Its attachments left the context.".to_owned(),
        _ => {
            format!("Only the first {} of {} characters are shown.", start.chars().count(), found.text.chars().count())
        }
    };
    let note = match facts.cx.way_back {
        WayBack::Tool if is_terse => format!("[Cut; see {reference}]"),
        WayBack::None if is_terse => "[Cut]".into(),
        _ => format!("[{what}{}]", rest.map(|rest| format!(" For the rest: {rest}")).unwrap_or_default()),
    };
    let further =
        if is_whole && kept >= HIGHLIGHTS_FROM_TOKENS { preview::beyond(&found.text, start.len()) } else { Vec::new() };
    let note = further.into_iter().filter(|_| start != found.text).fold(note, |note, line| format!("{note}\n[{line}]"));
    let text =
        if start.is_empty() { note } else { format!("{}\n{note}", if is_terse { start.trim_end() } else { start }) };
    let has_both = found.kind == Kind::Result && !found.media.is_empty() && !found.text_parts.is_empty();
    changes.list.push(match keeps_media && has_both {
        true => Change::Shorten { message, block, text },
        false => Change::Replace { message, block, text },
    });
}

/// The question often follows a paste, so a message keeps its end as well as its start.
fn both_ends(text: &str, kept: u32, way_back: &str) -> String {
    let start = tokens::prefix(text, kept / 2);
    let end = tokens::suffix(&text[start.len()..], kept / 2);
    let left_out = text[start.len()..text.len() - end.len()].chars().count();
    format!("{start}\n[{left_out} characters are not shown here.{way_back}]\n{end}")
}

/// The start of a web page's source is mostly scripts and styles, so its text is shown instead.
fn text_of_page(whole: &str, html: &str, kept: u32, way_back: &str) -> String {
    let shown = tokens::pages(whole, kept).next().unwrap_or_default();
    let what = if shown == whole { "the text" } else { "the start of the text" };
    // An entity in the page may have been decoded to one of our own tags.
    let shown = escape(shown);
    format!("{shown}\n[This is {what} of a web page of {} characters.{way_back}]", html.chars().count())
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
pub(crate) fn shrink_results(facts: &Facts<'_>, code: ReasonCode) -> Option<Action> {
    shrink(facts, code, &|_, kind| kind == Kind::Result)
}

/// Also cuts what the assistant wrote, and what the user wrote or attached if there is a way back to it.
pub(crate) fn shrink_messages(facts: &Facts<'_>, code: ReasonCode) -> Option<Action> {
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
    let share = fair_share(
        blocks.iter().map(|(_, size)| *size).collect(),
        total.max(room).min(within_bytes.saturating_sub(others)),
    );
    let note = note_tokens(share.saturating_sub(NOTE_TOKENS));
    let kept = share.saturating_sub(note).min(cx.page_tokens().into()) as u32;
    let kept =
        if note == TERSE_NOTE_TOKENS { kept.saturating_sub(RESULT_FRAME).min(TERSE_BELOW_TOKENS - 1) } else { kept };
    let mut changes = Changes::default();
    for (at, size) in blocks.into_iter().filter(|(_, size)| *size > share.max(2 * note + u64::from(RESULT_FRAME))) {
        let media = size - u64::from(view.block(at).tokens);
        cut(facts, at, kept, media < share / 2, &mut changes);
    }
    Some(Action::new(TierId::Page, code, vec![("share", share.min(u32::MAX.into()))], changes))
}

/// Whether a block is a result that goes to a running program, which needs all of it.
fn is_programs(facts: &Facts<'_>, at: At) -> bool {
    facts.pairing.programmatic.iter().any(|pair| pair.result == at)
}
