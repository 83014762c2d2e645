//! A job's request. It either extends the agent's own, which reads the cache, or stands alone with the material as text.

use std::ops::Range;

use serde_json::Value;

use super::prompts;
use crate::base::patch::patched;
use crate::base::time::Millis;
use crate::base::tokens;
use crate::base::wrapper::{enclose, gist, wrap};
use crate::facts::{Context, Facts};
use crate::formats::context_management;
use crate::formats::head::Head;
use crate::formats::markers::MarkerStyle;
use crate::formats::request::{extending_head, standalone_head};
use crate::model::job::{Job, JobId, JobKind};
use crate::model::message::Role;
use crate::model::plan::Breakpoint;
use crate::model::profile::{Caching, Profile};
use crate::view::rounds::head_end;
use crate::view::{At, Item, View, transcript};

const DIGEST_TIMEOUT_MS: u32 = 60_000;
const TIMEOUT_MS: u32 = 240_000;
/// The share of a model's room that a request which stands alone may fill, by an estimate that usage never checks.
const UNCHECKED_SHARE: f64 = 0.65;
/// A model may think before it writes, out of the same output limit.
const THINKING_TOKENS: u32 = 2_000;

pub(super) struct Brief<'a> {
    pub id: JobId,
    pub model: Option<&'a str>,
    /// The cap on the answer, in raw tokens.
    pub size: u32,
}

/// A job, and all that its request is made from.
#[derive(Debug, Clone)]
pub(crate) struct Order {
    pub id: JobId,
    /// The job, without its request.
    pub job: Job,
    /// The most raw tokens that its answer keeps.
    pub size: u32,
    /// The raw size of what it is to condense.
    pub material: u32,
    /// How many messages of the history it is shown, which may be more than it is about.
    pub reads: usize,
    /// Its estimated input, and how much of that is cached.
    pub input: (u64, u64),
    head: Value,
    /// The messages that it extends.
    prefix: View,
    breakpoints: Vec<Breakpoint>,
    marker_style: Option<MarkerStyle>,
    needs_bridge: bool,
    instruction: Option<String>,
}

impl Order {
    /// The job with its request.
    pub(crate) fn to_job(&self) -> Job {
        let format = self.prefix.format;
        let bridge = self.needs_bridge.then(|| self.prefix.bridge_message());
        let instruction = self.instruction.iter().map(|text| format.dialect().user_message(text));
        let mut request = self.head.clone();
        request[format.shape().history] =
            self.prefix.items.iter().map(Item::unmarked).chain(bridge).chain(instruction).collect();
        let mut markers = Vec::new();
        if let Some((style, first)) = self.marker_style.zip(self.breakpoints.first()) {
            markers.extend(
                format.dialect().mark_head(&self.head, style, first.long).into_iter().filter(|_| first.messages == 0),
            );
            markers.extend(self.prefix.marker_patches(style, &self.breakpoints, 0));
        }
        Job { request: patched(request, markers), ..self.job.clone() }
    }

    fn alone(facts: &Facts<'_>, brief: &Brief<'_>, instruction: String, material: u64) -> Self {
        let (cx, id, format) = (facts.cx, brief.id, facts.view.format);
        let timeout_ms = if id.kind == JobKind::Digest { DIGEST_TIMEOUT_MS } else { TIMEOUT_MS };
        let deadline = cx.now.saturating_add(Millis::from(timeout_ms));
        let (kind, blocking) = (id.kind, id.kind.blocks());
        Self {
            id,
            job: Job {
                id: id.to_string(),
                kind,
                start: id.start,
                end: id.end,
                blocking,
                deadline,
                timeout_ms,
                request: Value::Null,
            },
            size: kept_size(cx, brief),
            material: material.min(u32::MAX.into()) as u32,
            reads: id.end,
            input: (cx.scaled(tokens::count(&instruction).into()), 0),
            head: standalone_head(format, &cx.head.value, brief.model, output_limit(cx, brief)),
            prefix: View::new(format),
            breakpoints: Vec::new(),
            marker_style: format
                .dialect()
                .marker_style(cx.profile.provider, &cx.head.model)
                .filter(|_| !cx.refuses_markers),
            needs_bridge: false,
            instruction: Some(instruction),
        }
    }

    /// The same job after the first `items` items of the view, if that is a valid request that fits.
    fn extending(self, facts: &Facts<'_>, brief: &Brief<'_>, items: usize) -> Option<Self> {
        let (cx, view, dialect) = (facts.cx, &*facts.view, facts.view.format.dialect());
        let output = output_limit(cx, brief) + dialect.thinking_budget(&cx.head.value);
        let instruction = self.instruction.as_deref().map_or(0, tokens::count);
        let instruction_bytes = self.instruction.as_ref().map_or(0, String::len) as u64;
        let raw = facts.measure.upto(items) + u64::from(instruction);
        let unseen =
            facts.measure.span(view.position(cx.sent)..items) * u64::from(cx.sent > 0) + u64::from(instruction);
        let most = cx.estimate(raw) + cx.cache.calibration.doubt(raw, unseen, cx.profile.token_rate) as u64;
        let fits = most <= u64::from(cx.budget.window.saturating_sub(output).min(cx.profile.max_input));
        let cut = facts.round_of(items);
        let is_whole = facts
            .rounds
            .iter()
            .enumerate()
            .all(|(number, round)| if number < cut { !round.open } else { round.group >= cut });
        let ends_well = view.items[..items].last().is_some_and(|item| item.message.role != Role::System);
        let parts_a_pair = facts.pairing.pairs.iter().any(|pair| pair.call.item < items && items <= pair.result.item);
        if !fits
            || !ends_well
            || self.instruction.is_some() && (!is_whole || parts_a_pair)
            || facts.is_over_body_limit()
            || facts.body_limits.load(facts.measure.bytes + instruction_bytes, 0) > 1.0
            || !dialect.allows_text(&cx.head.value)
            || cx.head.lacks_credentials
            || cx.stability.hides_system_prompt
            || (0..items).any(|item| facts.is_volatile(item))
        {
            return None;
        }
        let cached = cx.cache.readable(&cx.profile, cx.now, items).min(facts.cached_items());
        let mut ends = vec![head_end(view)];
        ends.extend(cached.filter(|cached| *cached > ends[0]));
        ends.retain(|_| cached.is_some() && cx.profile.caching == Caching::Markers);
        Some(Self {
            reads: self.reads.max(view.index_after(items)),
            input: (cx.estimate(raw), facts.cached_tokens(items)),
            head: patched(extending_head(&cx.head.value), [dialect.limit_output(&cx.head.value, output)]),
            prefix: view.prefix(items),
            needs_bridge: self.instruction.is_some()
                && view.items[items - 1].message.role == Role::User
                && facts.takes_bridges(),
            breakpoints: ends
                .into_iter()
                .map(|messages| Breakpoint { messages, long: facts.caller_wants_long() })
                .collect(),
            ..self
        })
    }
}

/// A summary with a focus is another job than one without.
pub(super) fn salt<'a>(cx: &Context<'a>, kind: JobKind) -> &'a str {
    cx.manual.filter(|_| kind == JobKind::Summary).map_or("", |manual| manual.focus)
}

/// A word takes more tokens in some languages than the job's instruction allows for, and what is cut from notes is lost
/// to all later ones. So they may run over by half, unless the user has set their size.
fn kept_size(cx: &Context<'_>, brief: &Brief<'_>) -> u32 {
    let is_set = cx.settings.tiers.memory.tuning().is_some_and(|memory| memory.max_tokens.is_some());
    if brief.id.kind == JobKind::Notes && !is_set { brief.size + brief.size / 2 } else { brief.size }
}

fn output_limit(cx: &Context<'_>, brief: &Brief<'_>) -> u32 {
    brief.size.saturating_add(THINKING_TOKENS.min(cx.budget.limit / 16))
}

/// The raw tokens of material that fit a request which stands alone.
fn room(cx: &Context<'_>, view: &View, brief: &Brief<'_>, instruction: &str) -> u32 {
    let tuned = cx
        .settings
        .tiers
        .full_compact
        .tuning()
        .and_then(|tier| tier.window)
        .filter(|_| brief.id.kind == JobKind::Summary);
    let head_of = |model: &str| Head { model: model.into(), ..Head::default() };
    let other = brief.model.map(|model| Profile::of(view.format, &head_of(model), &Default::default()));
    let window =
        tuned.or(other.map(|other| other.window.min(other.max_input))).unwrap_or(u32::MAX).min(cx.budget.window);
    let rate = other.map_or(cx.rate(), |other| other.token_rate.max(cx.rate()));
    let input = window.saturating_sub(output_limit(cx, brief)).min(cx.profile.max_input);
    let fitting = (f64::from(input) / rate).min(cx.budget.fits_body.into());
    ((fitting * UNCHECKED_SHARE) as u32).saturating_sub(tokens::count(instruction))
}

/// Writes what the model is told to do. `material` is wrapped already.
fn instruction(cx: &Context<'_>, brief: &Brief<'_>, material: &[String]) -> String {
    let kind = brief.id.kind;
    let focus = Some(salt(cx, kind)).filter(|focus| !focus.is_empty());
    let focus = focus.map(|focus| format!("The caller asks you to dwell on this:\n{}", wrap("focus", "", focus)));
    // Models overshoot a stated length, and a word is more than a token.
    let length = format!("Use at most {} words.", brief.size * 2 / 5);
    let mut parts = vec![prompts::NO_TOOLS];
    parts.extend(material.iter().map(String::as_str));
    parts.push(prompts::task(kind, &cx.settings.prompts));
    parts.extend(focus.as_deref());
    parts.extend([prompts::RULES, &length, prompts::NO_TOOLS]);
    enclose("job", "", &parts.join("\n\n"))
}

/// `previous` is the boundary and the text of the notes or summary to build on.
pub(super) fn about(facts: &Facts<'_>, mut brief: Brief<'_>, previous: Option<(usize, &str)>) -> Option<Order> {
    let (cx, view, id) = (facts.cx, &*facts.view, brief.id);
    if let Some(window) =
        cx.settings.tiers.full_compact.tuning().and_then(|tier| tier.window).filter(|_| id.kind == JobKind::Summary)
    {
        brief.size = brief.size.min(window / 8);
    }
    let from = view.position(previous.map_or(id.start, |(end, _)| end)).max(head_end(view));
    let items = from..view.position(id.end).max(from);
    let mut material: Vec<_> = previous.iter().map(|(_, text)| wrap("earlier", "", text)).collect();
    let untold = match id.kind {
        JobKind::Notes => {
            untold_replies(facts, previous.map_or(0, |(end, _)| end)..id.end, room(cx, view, &brief, "") / 4 * 3)
        }
        _ => String::new(),
    };
    material
        .extend((!untold.is_empty()).then(|| wrap("transcript", " of=\"the assistant's earlier replies\"", &untold)));
    let earlier_size = u64::from(previous.map_or(0, |(_, text)| tokens::count(text)) + tokens::count(&untold));
    let size = facts.measure.span(items.clone()) + earlier_size;

    let sent = items.end.max(view.position(cx.sent).min(facts.settled_items));
    let cached = facts.cached_tokens(sent) as f64;
    let is_cheaper =
        cached * facts.prices.read + (cx.estimate(facts.measure.upto(sent)) as f64 - cached) < cx.scaled(size) as f64;
    let same_model = brief.model.is_none_or(|model| model == cx.head.model)
        && (id.kind != JobKind::Summary
            || cx.settings.tiers.full_compact.tuning().is_none_or(|tier| tier.window.is_none()));
    if same_model && !id.retry && (is_cheaper || id.kind == JobKind::Summary) {
        let bounds = (id.kind == JobKind::Collapse).then(|| bounds(view, items.clone()));
        let earlier = material.iter().filter(|_| id.kind == JobKind::Notes).cloned();
        let order =
            Order::alone(facts, &brief, instruction(cx, &brief, &earlier.chain(bounds).collect::<Vec<_>>()), size);
        if let Some(order) =
            [sent, items.end].into_iter().find_map(|items| order.clone().extending(facts, &brief, items))
        {
            return Some(order);
        }
    }

    let room = room(cx, view, &brief, &instruction(cx, &brief, &material));
    // A span gets one job, however long it is. Notes and summaries go on with the next chunk.
    let each =
        if id.kind == JobKind::Collapse && size > room.into() { room / items.len().max(1) as u32 } else { room / 2 };
    let (mut text, mut used, mut end) = (String::new(), 0, id.start.max(previous.map_or(0, |(end, _)| end)));
    for at in items.clone() {
        let whole = transcript::message_text(view.items[at].index, &view.items[at].message);
        let part = if facts.is_volatile(at) { "" } else { tokens::prefix(&whole, each) };
        used += tokens::count(part) + 1;
        if used > room {
            break;
        }
        text.extend([part, "\n"]);
        end = if at + 1 == items.end { id.end } else { view.index_after(at + 1) };
    }
    if id.kind != JobKind::Collapse {
        brief.id = JobId { retry: id.retry, ..JobId::new(cx.chain, id.kind, id.start..end, salt(cx, id.kind)) };
    }
    material.push(wrap("transcript", "", &text));
    let advances = end > previous.map_or(id.start, |(end, _)| end);
    advances.then(|| Order::alone(facts, &brief, instruction(cx, &brief, &material), u64::from(used) + earlier_size))
}

/// The assistant's words that have left the view with no notes taken of them, as when the model was down. The latest
/// that fit `room` are given.
fn untold_replies(facts: &Facts<'_>, messages: Range<usize>, mut room: u32) -> String {
    let hidden = messages.rev().filter(|index| facts.view.find(*index).is_none());
    let mut replies = Vec::new();
    for placed in
        hidden.flat_map(|index| facts.cx.archive.parts(index).rev()).filter(|placed| !placed.prose().is_empty())
    {
        let reply = format!("[{} assistant]\n{}\n", placed.reference, transcript::without_headings(placed.prose()));
        let Some(left) = room.checked_sub(tokens::count(&reply)) else { break };
        replies.push(reply);
        room = left;
    }
    replies.into_iter().rev().collect()
}

/// Tells a model that sees the whole conversation which stretch is meant.
fn bounds(view: &View, items: Range<usize>) -> String {
    let step =
        |at: usize| view.items.get(at).map(|item| gist(&transcript::message_text(item.index, &item.message), 200));
    let [first, next] = [items.start, items.end].map(|at| step(at).unwrap_or_default());
    enclose("stretch", "", &format!("It starts with: {first}\nIt ends just before: {next}"))
}

pub(super) fn digest(facts: &Facts<'_>, brief: Brief<'_>, call: At, result: At) -> Option<Order> {
    let (cx, view) = (facts.cx, &*facts.view);
    let (call, result) = (view.block(call), view.block(result));
    let question = wrap("call", "", tokens::prefix(&format!("{}\n{}", call.name, call.text), brief.size));
    let room = room(cx, view, &brief, &instruction(cx, &brief, std::slice::from_ref(&question)));
    let material = [question, wrap("result", "", tokens::prefix(&result.text, room))];
    (room > brief.size).then(|| Order::alone(facts, &brief, instruction(cx, &brief, &material), result.tokens.into()))
}

/// The provider's on-demand summary takes the messages alone, with no instruction after them.
pub(super) fn by_provider(facts: &Facts<'_>, brief: Brief<'_>) -> Option<Order> {
    let (cx, items) = (facts.cx, facts.view.position(brief.id.end));
    let order = Order { instruction: None, ..Order::alone(facts, &brief, String::new(), facts.measure.span(0..items)) };
    let mut order = order.extending(facts, &brief, items)?;
    let own = cx.settings.prompts.summary.iter().map(String::as_str).chain(cx.manual.map(|manual| manual.focus));
    let patches = context_management::summary_patches(&order.head, &own.collect::<Vec<_>>().join("\n"));
    order.head = patched(order.head, patches);
    Some(order)
}
