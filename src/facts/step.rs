//! The facts of one step: a view, its survey, and what follows from them in the step's context.

use std::borrow::Cow;

use rustc_hash::FxHashSet;

use super::body_limits::BodyLimits;
use super::context::Context;
use crate::cache::Prices;
use crate::model::format::Format;
use crate::model::message::Kind;
use crate::model::profile::{Binding, Provider};
use crate::model::reason::ReasonCode;
use crate::model::settings::ToolPolicy;
use crate::view::pairing::Pairing;
use crate::view::rounds::{self, Round};
use crate::view::{Measure, Survey, View};

/// An edit never changes these facts: the planner makes new ones for the edited view.
pub(crate) struct Facts<'a> {
    pub cx: &'a Context<'a>,
    pub view: Cow<'a, View>,
    pub measure: Measure,
    pub pairing: Pairing,
    pub rounds: Vec<Round>,
    /// The last round that holds words of the user's.
    pub latest_request: Option<usize>,
    /// How many leading items lie in whole rounds that the host is expected to leave as they are.
    pub settled_items: usize,
    pub prices: Prices,
    pub body_limits: BodyLimits,
    /// The raw tokens by which new attachments may be smaller than they are estimated to be.
    pub guessed: u64,
    /// The rounds that define a deferred tool which the agent has gone on to call.
    defining: Vec<usize>,
    /// How many leading items no edit of this step has touched.
    untouched: usize,
}

impl<'a> Facts<'a> {
    pub(crate) fn new(cx: &'a Context<'a>, view: &'a View) -> Self {
        Self::surveyed(cx, view, Survey::afresh(view, cx.head, &cx.profile))
    }

    /// The facts of a view that has been surveyed already.
    pub(crate) fn surveyed(cx: &'a Context<'a>, view: &'a View, survey: Survey) -> Self {
        Self::derive(cx, Cow::Borrowed(view), survey, view.items.len())
    }

    /// The facts after edits that led to `view`, and left its first `untouched` items as they were.
    pub(crate) fn edited(&self, view: View, untouched: usize) -> Self {
        let survey = Survey::afresh(&view, self.cx.head, &self.cx.profile);
        Self::derive(self.cx, Cow::Owned(view), survey, self.untouched.min(untouched))
    }

    fn derive(cx: &'a Context<'a>, view: Cow<'a, View>, survey: Survey, untouched: usize) -> Self {
        let Survey { measure, pairing, rounds } = survey;
        let unsettled = view.position(cx.stability.settled);
        let first_unsettled = rounds.get(rounds.partition_point(|round| round.items.end <= unsettled));
        let new_media =
            view.blocks(view.position(cx.first_uncounted)..view.items.len()).flat_map(|(_, block)| &block.media);
        let guessed =
            new_media.map(|media| u64::from(media.tokens(cx.profile.media) - media.least_tokens(cx.profile.media)));
        Self {
            guessed: guessed.sum(),
            defining: defining_rounds(&view, &rounds),
            latest_request: rounds.iter().rposition(|round| round.request),
            settled_items: first_unsettled.map_or(view.items.len(), |round| round.items.start),
            prices: Prices::of(cx.cache, &cx.profile),
            body_limits: BodyLimits::of(&cx.profile, &view, &measure),
            cx,
            view,
            measure,
            pairing,
            rounds,
            untouched,
        }
    }

    /// The estimated input.
    pub(crate) fn tokens(&self) -> u32 {
        self.cx.estimate(self.measure.total()).min(u32::MAX.into()) as u32
    }

    pub(crate) fn is_over_body_limit(&self) -> bool {
        self.body_limits.are_exceeded(&self.view, &self.measure)
    }

    /// The caps on the body that are known, and not guessed. Only these justify cutting the newest turn.
    pub(crate) fn certain_body_limits(&self) -> BodyLimits {
        self.body_limits.with_bytes(self.cx.byte_ceiling)
    }

    pub(crate) fn is_surely_over_body_limit(&self) -> bool {
        self.certain_body_limits().are_exceeded(&self.view, &self.measure)
    }

    /// Whether an item belongs to the newest round, which the model has yet to answer.
    pub(crate) fn is_in_last_round(&self, item: usize) -> bool {
        self.round_of(item) + 1 == self.rounds.len()
    }

    /// The raw size of several rounds together.
    pub(crate) fn size_of(&self, rounds: &[usize]) -> u64 {
        rounds.iter().map(|&round| self.round_size(round)).sum()
    }

    /// Whether a round holds what the agent must go on seeing: the user's latest request, or instructions.
    pub(crate) fn holds_orders(&self, round: usize) -> bool {
        Some(round) == self.latest_request || self.holds_instructions(round)
    }

    /// Whether a round holds a standing system message, or the definition of a tool that the agent uses.
    pub(crate) fn holds_instructions(&self, round: usize) -> bool {
        self.rounds[round].standing || self.defining.contains(&round)
    }

    /// The raw size of the request up to which what is still in use may stay.
    pub(crate) fn room_for_working_set(&self) -> u64 {
        (f64::from(self.cx.budget.with_working_set()) / self.cx.rate()) as u64
    }

    /// The estimated input, if every new attachment is as small as it can be.
    pub(crate) fn tokens_at_least(&self) -> u64 {
        self.cx.estimate(self.measure.total().saturating_sub(self.guessed))
    }

    /// The most that the input may turn out to be. An attachment whose size is a guess is left for the provider to judge.
    pub(crate) fn tokens_at_most(&self) -> u64 {
        let seen = self.untouched.min(self.view.position(self.cx.sent));
        // What an edit moved was counted before, so it is less in doubt than what is new.
        let unseen = match self.cx.sent {
            0 => 0,
            sent => self.measure.span(self.view.position(sent)..usize::MAX) + self.measure.span(seen..usize::MAX) / 4,
        };
        let [total, unseen] = [self.measure.total(), unseen].map(|raw| raw.saturating_sub(self.guessed));
        self.tokens_at_least() + self.cx.cache.calibration.doubt(total, unseen, self.cx.profile.token_rate) as u64
    }

    /// The hard limit that the request may break as it stands.
    pub(crate) fn pressure(&self) -> Option<ReasonCode> {
        if self.tokens_at_most() > u64::from(self.cx.budget.limit) {
            return Some(ReasonCode::OverWindow);
        }
        self.is_over_body_limit().then_some(ReasonCode::OverBodyLimit)
    }

    /// Whether a filler turn of the assistant's, a bridge, may be inserted. In Anthropic's format, models other than Claude
    /// want thinking in every such turn, which a bridge lacks. That format merges neighbours of one role, so needs none.
    pub(crate) fn takes_bridges(&self) -> bool {
        let profile = &self.cx.profile;
        let is_claude = profile.provider == Provider::Anthropic && profile.known || profile.binding != Binding::Free;
        self.view.format != Format::Anthropic
            || is_claude
            || !self.view.items.iter().any(|item| item.message.has(Kind::Thinking))
    }

    pub(crate) fn head_end(&self) -> usize {
        rounds::head_end(&self.view)
    }

    /// How many whole items the caller's own markers cache. `None` if it has placed none.
    pub(crate) fn callers_marked_end(&self) -> Option<usize> {
        let (cx, view) = (self.cx, &*self.view);
        if cx.markers.len() > cx.head_markers().end {
            return Some(view.items.len());
        }
        let last = view.items.iter().rposition(|item| !item.message.markers.is_empty());
        last.map(|at| at + usize::from(!view.is_marked_within(at))).or((!cx.markers.is_empty()).then_some(0))
    }

    /// Whether the caller's own marker for the messages asks for the longer lifetime.
    pub(crate) fn caller_wants_long(&self) -> bool {
        let whole_request = self.cx.markers.get(self.cx.head_markers().end);
        let latest = self.view.items.iter().rev().find_map(|item| item.message.markers.last());
        whole_request.or(latest).is_some_and(|marker| marker.long)
    }

    /// How many items the next request can read from the cache.
    pub(crate) fn cached_items(&self) -> Option<usize> {
        self.cx.cache.readable(&self.cx.profile, self.cx.now, self.untouched)
    }

    /// The tokens that the next request could read if only the first `unchanged` items stayed as they are.
    pub(crate) fn cached_tokens(&self, unchanged: usize) -> u64 {
        let readable = self.cx.cache.readable(&self.cx.profile, self.cx.now, unchanged.min(self.untouched));
        let tokens = readable.map_or(0, |items| self.cx.estimate(self.measure.upto(items)));
        if tokens < u64::from(self.cx.profile.min_cached) { 0 } else { tokens }
    }

    /// The cached tokens that an edit of this item would lose.
    pub(crate) fn cached_from(&self, item: usize) -> u64 {
        self.cached_tokens(self.view.items.len()).saturating_sub(self.cached_tokens(item))
    }

    /// The round that holds an item; the first for a fixed item.
    pub(crate) fn round_of(&self, item: usize) -> usize {
        self.rounds.partition_point(|round| round.items.end <= item)
    }

    /// Whether an item is one of the messages that the host keeps rewriting.
    pub(crate) fn is_volatile(&self, item: usize) -> bool {
        let item = &self.view.items[item];
        !item.is_generated() && self.cx.stability.volatile.contains(&item.index)
    }

    pub(crate) fn round_size(&self, round: usize) -> u64 {
        self.measure.span(self.rounds[round].items.clone())
    }

    /// Whether a round calls a tool that is marked `keep`.
    pub(crate) fn holds_kept_result(&self, round: usize) -> bool {
        let mut blocks = self.view.blocks(self.rounds[round].items.clone());
        blocks.any(|(_, block)| block.kind == Kind::Call && self.cx.policy(&block.name) == ToolPolicy::Keep)
    }

    /// The first of the last `keep` rounds.
    pub(crate) fn tail_start(&self, keep: usize) -> usize {
        let mut own = (0..self.rounds.len()).rev().filter(|&round| !self.rounds[round].generated);
        keep.checked_sub(1).map_or(self.rounds.len(), |last| own.nth(last).unwrap_or_default())
    }
}

/// For each deferred tool that is called in the view, the last round ahead of its latest call that loads it.
fn defining_rounds(view: &View, rounds: &[Round]) -> Vec<usize> {
    let Some(first) = rounds.iter().position(|round| round.loads_tools) else { return Vec::new() };
    let (mut defining, mut called) = (Vec::new(), FxHashSet::default());
    for (number, round) in rounds.iter().enumerate().skip(first).rev() {
        for (_, block) in view.blocks(round.items.clone()).rev() {
            called.extend((block.kind == Kind::Call).then_some(&block.name));
            let defines = block.loads.iter().filter(|tool| called.remove(tool)).count() > 0;
            defining.extend(defines.then_some(number));
        }
    }
    defining
}
