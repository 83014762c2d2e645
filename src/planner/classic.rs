//! `classic`: fixed order and fixed thresholds, with no pricing.

use super::working_set::Surplus;
use super::{Draft, Figures};
use crate::error::Result;
use crate::plan::{Change, Millis, ReasonCode, Tier};
use crate::profile::MINUTE;
use crate::rules::pairing::Pair;
use crate::rules::rounds;
use crate::settings::{ClearSettings, ToolPolicy};
use crate::tiers::fold::{self, Fold};
use crate::tiers::{cache_edits, collapse, full_compact, memory};

const CLEARABLE_TOOLS: [&str; 9] =
    ["Read", "Bash", "PowerShell", "Grep", "Glob", "WebSearch", "WebFetch", "Edit", "Write"];
const COLD_AFTER: Millis = 60 * MINUTE;
const STUB: &str = "[Old tool result content cleared]";
const KEEP_RESULTS: u32 = 5;
/// The hot path acts on more clearable results than this.
const HOT_RESULTS: usize = 10;
/// The threshold is this share of the window.
const THRESHOLD: (u64, u64) = (167_000, 200_000);

pub(super) fn run(draft: &mut Draft<'_>) -> Result<()> {
    cache_edits::settle(draft)?;
    let idle = draft.cx.cache.idle(draft.cx.now);
    let minutes = vec![("idle_minutes", (idle / MINUTE) as u64), ("threshold", (COLD_AFTER / MINUTE) as u64)];
    if draft.cx.held {
        draft.note(Tier::Microcompact, ReasonCode::Held, minutes);
    } else if idle >= COLD_AFTER {
        snip_cleared_rounds(draft, minutes.clone())?;
        clear(draft, minutes)?;
    } else {
        draft.note(Tier::Snip, ReasonCode::BelowThreshold, minutes.clone());
        draft.note(Tier::Microcompact, ReasonCode::BelowThreshold, minutes);
        hot_path(draft)?;
    }
    if let Some(code) = trigger(draft)
        && let Some(fold) = collapse::propose(draft, &Surplus::everything(draft))
    {
        fold::commit(draft, fold, code, size_figures(draft))?;
    }
    if let Some(code) = trigger(draft)
        && let Some(fold) = memory::propose(draft, &Surplus::everything(draft), true)
    {
        fold::commit(draft, fold, code, size_figures(draft))?;
    }
    match trigger(draft) {
        Some(code) => full_compact::run(draft, code),
        None => {
            draft.note(Tier::FullCompact, ReasonCode::BelowThreshold, size_figures(draft));
            Ok(())
        }
    }
}

/// Characters / 4 x 4/3, and the threshold that it is held against.
fn size(draft: &Draft<'_>) -> (u64, u64) {
    let chars: u64 = draft.view.items.iter().map(|item| item.message.chars()).sum();
    ((chars + draft.cx.head.chars).div_ceil(3), u64::from(draft.cx.budget.window) * THRESHOLD.0 / THRESHOLD.1)
}

fn size_figures(draft: &Draft<'_>) -> Figures {
    let (size, threshold) = size(draft);
    vec![("size", size), ("threshold", threshold)]
}

fn trigger(draft: &Draft<'_>) -> Option<ReasonCode> {
    let (size, threshold) = size(draft);
    (size > threshold && !draft.cx.held).then_some(ReasonCode::Threshold).or_else(|| draft.pressure())
}

/// The results that may be cleared and still stand.
fn clearable(draft: &Draft<'_>) -> Vec<Pair> {
    let is_clearable = |pair: &&Pair| {
        let (tool, slot) = (draft.view.block(pair.call).name.as_str(), draft.view.slot(pair.result));
        let listed = match draft.cx.policy(tool) {
            ToolPolicy::Rerunnable => true,
            ToolPolicy::RecallOnly => CLEARABLE_TOOLS.contains(&tool),
            ToolPolicy::Keep => false,
        };
        listed && slot.number.is_some() && slot.replaced != Some(Tier::Microcompact) && slot.evicted_with.is_none()
    };
    draft.pairing.pairs.iter().filter(is_clearable).copied().collect()
}

/// Those of them that go: not the latest few, and none that the model has yet to see.
fn outdated(draft: &Draft<'_>, settings: &ClearSettings) -> Vec<Pair> {
    let mut pairs = clearable(draft);
    pairs.truncate(pairs.len().saturating_sub(settings.keep_results.unwrap_or(KEEP_RESULTS) as usize));
    pairs.retain(|pair| draft.round_of(pair.result.item) + 1 < draft.rounds.len());
    pairs
}

fn clear(draft: &mut Draft<'_>, figures: Figures) -> Result<()> {
    let Some(settings) = draft.cx.settings.tiers.microcompact.get() else { return Ok(()) };
    let pairs = outdated(draft, &settings);
    let places = pairs.iter().filter_map(|pair| draft.view.address(pair.result));
    let changes = places.map(|(message, block)| Change::Replace { message, block, text: STUB.into() }).collect();
    draft.note(Tier::Microcompact, ReasonCode::NothingToDo, figures.clone());
    draft.act(Tier::Microcompact, ReasonCode::CacheCold, figures, changes)
}

/// Folds the rounds whose results were all cleared after an earlier pause.
fn snip_cleared_rounds(draft: &mut Draft<'_>, figures: Figures) -> Result<()> {
    let mut cleared = vec![0; draft.rounds.len() + 1];
    for pair in
        draft.pairing.pairs.iter().filter(|pair| draft.view.slot(pair.result).replaced == Some(Tier::Microcompact))
    {
        cleared[draft.round_of(pair.call.item)] += 1;
    }
    let old = Surplus::everything(draft);
    let is_spent = |round: usize| cleared[round] >= draft.rounds[round].calls.max(1) && old.contains(round);
    let leaving = rounds::leaving(&draft.rounds, is_spent);
    if leaving.is_empty() || !draft.cx.settings.tiers.snip.is_on() {
        draft.note(Tier::Snip, ReasonCode::NothingToDo, figures);
        return Ok(());
    }
    fold::commit(draft, Fold::new(Tier::Snip, leaving), ReasonCode::CacheCold, figures)
}

fn hot_path(draft: &mut Draft<'_>) -> Result<()> {
    let Some(settings) = draft.cx.settings.tiers.cache_edits.get().filter(|_| draft.cx.host.cache_edits) else {
        return Ok(());
    };
    let count = clearable(draft).len();
    let figures = vec![("results", count as u64), ("threshold", HOT_RESULTS as u64)];
    if count <= HOT_RESULTS {
        draft.note(Tier::CacheEdits, ReasonCode::BelowThreshold, figures);
        return Ok(());
    }
    let pairs = outdated(draft, &settings);
    cache_edits::evict(draft, &pairs, figures)
}
