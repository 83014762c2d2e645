//! Page: a large new result goes to the store before the model sees it. Its first page and a way back stay.

use crate::error::Result;
use crate::message::{Kind, Role};
use crate::plan::{Change, ReasonCode, Tier};
use crate::planner::{Draft, WayBack};
use crate::rules::body_limits;
use crate::settings::{Settings, ToolPolicy};
use crate::view::At;
use crate::{recall, sorted, tokens, transcript};

/// About what the note under a first page takes.
const NOTE_TOKENS: u64 = 80;
/// Old media leaves until the body is this far below the cap, so that the next image does not break the cache again.
const MEDIA_LOAD_AFTER: f64 = 0.6;

/// The raw size of a page, here and in the recall tool.
pub(crate) fn page_tokens(settings: &Settings, budget: crate::planner::budget::Budget) -> u32 {
    let tuning = settings.tiers.page.tuning();
    let half_the_threshold = tuning.and_then(|page| Some(page.above_tokens? / 2));
    tuning
        .and_then(|page| page.page_tokens)
        .or(half_the_threshold)
        .unwrap_or(budget.page())
        .clamp(16, budget.batch().max(16))
}

/// The results that the model has not seen, with their tools' names.
pub(super) fn new_results<'a>(draft: &'a Draft<'_>) -> impl Iterator<Item = (At, At, &'a str)> {
    // The provider ignores whatever precedes its own summary.
    let summary = draft.view.items.iter().rposition(|item| item.message.has(Kind::Compaction));
    let first_new = draft.view.position(draft.cx.sent).max(summary.unwrap_or_default());
    let pairs = draft.pairing.pairs.iter().rev().take_while(move |pair| pair.result.item >= first_new);
    let whole = pairs.filter(|pair| draft.view.slot(pair.result).replaced.is_none());
    whole.map(|pair| (pair.call, pair.result, draft.view.block(pair.call).name.as_str()))
}

pub(crate) fn run(draft: &mut Draft<'_>) -> Result<()> {
    let cx = draft.cx;
    let Some(settings) = cx.settings.tiers.page.get() else { return Ok(()) };
    // With no way back a cut loses the rest for good, so only a result that would crowd out the history is cut.
    let usual = if cx.way_back == WayBack::None { cx.budget.limit / 4 } else { cx.budget.large_result() };
    let above = settings.above_tokens.unwrap_or(usual);
    let page = page_tokens(cx.settings, cx.budget);
    let pageable = new_results(draft).filter(|(.., tool)| *tool != recall::TOOL && cx.policy(tool) != ToolPolicy::Keep);
    let results: Vec<_> = pageable.map(|(_, at, _)| (at, draft.view.block(at).tokens)).collect();
    let shown = |tokens: u32| u64::from(if tokens > above { page.min(tokens) } else { tokens });
    let mut cuts = Vec::new();
    for batch in results.chunk_by(|one, other| draft.round_of(one.0.item) == draft.round_of(other.0.item)) {
        let share = fair_share(batch.iter().map(|(_, tokens)| shown(*tokens)).collect(), cx.budget.batch().into());
        let sized = batch.iter().map(|&(at, tokens)| (at, tokens, shown(tokens).min(share)));
        cuts.extend(
            sized.filter(|(_, tokens, kept)| kept + NOTE_TOKENS < u64::from(*tokens)).map(|(at, _, kept)| (at, kept)),
        );
    }
    let largest = results.iter().map(|(_, tokens)| u64::from(*tokens)).max().unwrap_or_default();
    let figures = vec![("largest_new_result", largest), ("threshold", above.into())];
    let code = if results.is_empty() { ReasonCode::NothingToDo } else { ReasonCode::BelowThreshold };
    draft.note(Tier::Page, code, figures.clone());
    let changes = cuts.into_iter().rev().filter_map(|(at, kept)| first_page(draft, at, kept as u32)).collect();
    draft.act(Tier::Page, ReasonCode::TooLarge, figures, changes)
}

/// The largest cap under which `sizes` add up to no more than `total`.
fn fair_share(mut sizes: Vec<u64>, mut total: u64) -> u64 {
    sorted::by(&mut sizes, |size| *size as usize);
    for (done, &size) in sizes.iter().enumerate() {
        let share = total / (sizes.len() - done) as u64;
        if size > share {
            return share;
        }
        total -= size;
    }
    u64::MAX
}

/// Cuts a block to `kept` raw tokens and a note on how to read the rest.
pub(super) fn first_page(draft: &mut Draft<'_>, at: At, kept: u32) -> Option<Change> {
    let (message, block) = draft.view.address(at)?;
    let item = std::sync::Arc::clone(&draft.view.items[at.item].message);
    let (found, reference) = (&item.blocks[at.block], draft.view.reference(at));
    let is_whole = draft.view.slot(at).replaced.is_none();
    let start = if kept == 0 { "" } else { tokens::pages(&found.text, kept).next().unwrap_or_default() };
    let rest = match draft.cx.way_back {
        WayBack::Tool if is_whole && kept == page_tokens(draft.cx.settings, draft.cx.budget) && start != found.text => {
            Some(recall::invocation(&reference, Some(2)))
        }
        // A file holds only text.
        WayBack::Files(_) if found.text.is_empty() => None,
        _ => draft.way_back(&reference, |_| found.text.clone()),
    };
    if is_whole && !found.text.is_empty() && start != found.text {
        draft.store(found.text.clone());
    }
    let what = match (start.is_empty(), found.text.is_empty()) {
        (_, true) => format!("{} left the context.", transcript::block_text(found).trim_matches(['[', ']'])),
        _ if start == found.text => "Its attachments left the context.".to_owned(),
        _ => {
            format!("Only the first {} of {} characters are shown.", start.chars().count(), found.text.chars().count())
        }
    };
    let note = format!("[{what}{}]", rest.map(|rest| format!(" For the rest: {rest}")).unwrap_or_default());
    let text = if start.is_empty() { note } else { format!("{start}\n{note}") };
    Some(Change::Replace { message, block, text })
}

/// Takes the oldest images and documents out while the body is over the provider's cap on bytes or images.
pub(crate) fn old_media(draft: &mut Draft<'_>) -> Result<()> {
    if body_limits::media_load(draft) <= 1.0 || !draft.cx.settings.tiers.page.is_on() {
        return Ok(());
    }
    let (mut bytes, mut media) = (draft.measure.bytes, draft.measure.media);
    let figures = vec![("bytes", bytes), ("images", media)];
    let newest = draft.rounds.last().map_or(0, |round| round.items.start);
    let mut cuts = Vec::new();
    for (at, block) in draft.view.all_blocks().filter(|(_, block)| !block.media.is_empty() && block.kind != Kind::Other)
    {
        if body_limits::load(draft, bytes, media) <= if at.item < newest { MEDIA_LOAD_AFTER } else { 1.0 } {
            break;
        }
        let message = &draft.view.items[at.item].message;
        let all: usize = message.blocks.iter().map(|block| block.media.len()).sum();
        let text: usize = message.blocks.iter().map(|block| block.text.len()).sum();
        bytes = bytes.saturating_sub((message.json.len().saturating_sub(text) / all * block.media.len()) as u64);
        media -= block.media.iter().map(|media| u64::from(media.count())).sum::<u64>();
        cuts.push(at);
    }
    let changes = cuts.into_iter().filter_map(|at| first_page(draft, at, u32::MAX)).collect();
    draft.act(Tier::Page, ReasonCode::OverBodyLimit, figures, changes)
}

/// Cuts the largest results that are left, until the request fits.
pub(crate) fn shrink_results(draft: &mut Draft<'_>, code: ReasonCode) -> Result<()> {
    shrink(draft, code, |_, kind| kind == Kind::Result)
}

/// The same for what the assistant wrote, and for what the user wrote or attached if there is a way back to it.
pub(crate) fn shrink_messages(draft: &mut Draft<'_>, code: ReasonCode) -> Result<()> {
    let has_way_back = draft.cx.way_back != WayBack::None;
    shrink(draft, code, |role, kind| match (role, kind) {
        (Role::Assistant, Kind::Text) | (_, Kind::Result) => true,
        (Role::User, Kind::Text | Kind::Media) => has_way_back,
        _ => false,
    })
}

fn shrink(draft: &mut Draft<'_>, code: ReasonCode, may_cut: impl Fn(Role, Kind) -> bool) -> Result<()> {
    let (cx, view) = (draft.cx, &*draft.view);
    if !cx.settings.tiers.page.is_on() {
        return Ok(());
    }
    let blocks = view
        .all_blocks()
        .filter(|(at, block)| view.address(*at).is_some() && may_cut(view.items[at.item].message.role, block.kind));
    let blocks: Vec<_> = blocks.map(|(at, block)| (at, block.size(cx.profile.images))).collect();
    let excess = draft.tokens_at_most().saturating_sub(u64::from(cx.budget.limit) * 9 / 10);
    let total = blocks.iter().map(|(_, size)| size).sum::<u64>().saturating_sub((excess as f64 / cx.rate()) as u64);
    // An estimate that is far over carries a large doubt, which goes with the text that is cut.
    let others = draft.measure.total().saturating_sub(blocks.iter().map(|(_, size)| size).sum());
    let room = ((f64::from(cx.budget.limit) * 0.7 / cx.rate()) as u64).saturating_sub(others);
    let share = fair_share(blocks.iter().map(|(_, size)| *size).collect(), total.max(room));
    let kept = share.saturating_sub(NOTE_TOKENS).min(page_tokens(cx.settings, cx.budget).into()) as u32;
    let cuts = blocks.into_iter().filter(|(_, size)| *size > share.max(2 * NOTE_TOKENS));
    let changes = cuts.collect::<Vec<_>>().into_iter().filter_map(|(at, _)| first_page(draft, at, kept)).collect();
    draft.act(Tier::Page, code, vec![("share", share.min(u32::MAX.into()))], changes)
}
