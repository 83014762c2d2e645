//! Context management on the provider's side. It is opt-in, and the one tier that speaks particular formats.

use serde_json::{Value, json};

use crate::error::Result;
use crate::formats::Format;
use crate::jobs::{self, Progress};
use crate::json::elements;
use crate::message::{Kind, Role};
use crate::patch::{Patch, path};
use crate::plan::{Change, ReasonCode, Tier};
use crate::planner::{Context, Draft};
use crate::settings::{ProviderSettings, ToolPolicy};
use crate::view::View;

const CONTEXT_EDITING_BETA: &str = "context-management-2025-06-27";
pub(crate) const COMPACTION_BETA: &str = "compact-2026-09-04";

pub(crate) fn is_on(settings: &ProviderSettings) -> bool {
    settings.clear_tool_uses || settings.keep_thinking_turns.is_some() || settings.compact
}

/// What asks the provider to manage the context. A caller's own `context_management` stands.
pub(crate) fn patches(cx: &Context<'_>, view: &View) -> Vec<Patch> {
    let (settings, head) = (&cx.settings.tiers.provider, &cx.head.value);
    let trigger = settings.trigger_tokens.unwrap_or(cx.budget.window / 10 * 9);
    let is_free = head["context_management"].is_null();
    let (mut patches, mut betas) = (Vec::new(), Vec::new());
    if view.format == Format::OpenaiResponses && settings.compact && is_free {
        patches.push(Patch::set(
            path!["context_management"],
            json!([{"type": "compaction", "compact_threshold": trigger}]),
        ));
    }
    if view.format != Format::Anthropic || !is_on(settings) {
        return patches;
    }
    if is_free && (settings.clear_tool_uses || settings.keep_thinking_turns.is_some()) {
        patches.push(Patch::set(path!["context_management"], json!({"edits": anthropic_edits(cx, trigger)})));
        betas.push(CONTEXT_EDITING_BETA);
    }
    if view.items.iter().any(|item| item.message.has(Kind::Compaction)) {
        betas.push(COMPACTION_BETA);
    }
    patches.extend(with_betas(head, &betas));
    patches
}

fn anthropic_edits(cx: &Context<'_>, trigger: u32) -> Vec<Value> {
    let settings = &cx.settings.tiers.provider;
    let thinks = matches!(cx.head.value["thinking"]["type"].as_str(), Some("enabled" | "adaptive"));
    let mut edits = Vec::new();
    // The API wants the thinking edit first.
    if thinks || settings.keep_thinking_turns.is_some() {
        let keep = settings
            .keep_thinking_turns
            .map_or(json!("all"), |turns| json!({"type": "thinking_turns", "value": turns.max(1)}));
        edits.push(json!({"type": "clear_thinking_20251015", "keep": keep}));
    }
    if settings.clear_tool_uses {
        let tokens = |value: u32| json!({"type": "input_tokens", "value": value});
        let least = settings.clear_at_least.unwrap_or(cx.budget.window / 10 * 7);
        let mut edit =
            json!({"type": "clear_tool_uses_20250919", "trigger": tokens(trigger), "clear_at_least": tokens(least)});
        let kept = cx.settings.tools.iter().filter(|(name, policy)| **policy == ToolPolicy::Keep && *name != "*");
        let kept: Vec<_> = kept.map(|(name, _)| name.as_str()).collect();
        if !kept.is_empty() {
            edit["exclude_tools"] = kept.into();
        }
        edits.push(edit);
    }
    edits
}

/// Adds to the request's `betas`, if any of `wanted` is missing.
pub(crate) fn with_betas(head: &Value, wanted: &[&str]) -> Option<Patch> {
    let own = elements(&head["betas"]);
    let missing: Vec<_> = wanted.iter().map(|beta| Value::from(*beta)).filter(|beta| !own.contains(beta)).collect();
    (!missing.is_empty()).then(|| Patch::set(path!["betas"], [own, &missing].concat()))
}

/// Has Anthropic summarise everything ahead of the user's latest turn, which keeps the thinking after it valid.
/// Returns whether that is done or under way.
pub(super) fn compact_on_demand(draft: &mut Draft<'_>, code: ReasonCode) -> Result<bool> {
    let (cx, view) = (draft.cx, &*draft.view);
    if view.format != Format::Anthropic || !cx.settings.tiers.provider.compact {
        return Ok(false);
    }
    // The summary is an assistant message, so the first message kept must be the user's own.
    let opens_a_turn = |&at: &usize| {
        let (before, item) = (&view.items[at - 1], &view.items[at]);
        before.message.role == Role::Assistant && item.message.role == Role::User && !item.message.has(Kind::Result)
    };
    let frees_enough =
        |&at: &usize| cx.manual.is_some() || draft.measure.span(at..usize::MAX) < (cx.budget.limit / 2).into();
    let is_closed = |&at: &usize| {
        let round = draft.round_of(at);
        draft
            .rounds
            .iter()
            .enumerate()
            .all(|(number, other)| if number > round { other.group > round } else { !other.open })
    };
    let Some(cut) = (1..view.items.len()).rfind(opens_a_turn).filter(frees_enough).filter(is_closed) else {
        return Ok(false);
    };
    let end = view.items[cut].index;
    match jobs::by_provider(draft, end) {
        Progress::Done(summary) if summary.opaque.is_some() => {
            let (text, opaque) = (String::new(), summary.opaque.clone());
            let fold = Change::Fold { start: 0, end, keep: Vec::new(), text, extends: false, opaque };
            draft.act(Tier::Provider, code, Vec::new(), vec![fold])?;
        }
        Progress::Needs(order) => {
            draft.orders.push(*order);
            draft.note(Tier::Provider, ReasonCode::JobPending, Vec::new());
        }
        Progress::Done(_) | Progress::Failed(_) => {
            draft.note(Tier::Provider, ReasonCode::JobFailed, Vec::new());
            return Ok(false);
        }
    }
    Ok(true)
}
