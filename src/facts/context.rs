//! Everything that the planner is told, apart from the view.

use std::ops::Range;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::budget::Budget;
use crate::base::error::Result;
use crate::base::time::Millis;
use crate::cache::{CacheState, Marks, Outlook};
use crate::formats::head::{Head, is_in_prompt};
use crate::formats::markers::MarkerStyle;
use crate::model::format::Format;
use crate::model::host::Abilities;
use crate::model::job::{JobKind, JobResult};
use crate::model::message::Marker;
use crate::model::profile::{Caching, Profile};
use crate::model::settings::{Breakpoints, Settings, ToolPolicy};
use crate::model::totals::Totals;
use crate::recall::archive::Archive;
use crate::recall::index::Index;

const LEAST_PRICED_SHARE: f64 = 0.4;

static NOTHING: LazyLock<(Archive, Index)> = LazyLock::new(Default::default);

/// How the agent can read what has left the view.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum WayBack<'a> {
    /// The recall tool.
    Tool,
    /// The agent's own file tools, in this folder.
    Files(&'a str),
    None,
}

/// A full compact that the caller asked for.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Manual<'a> {
    pub focus: &'a str,
}

/// The part of the history that a job may read. A model's text is dropped when a message that it read changes, so
/// jobs keep clear of the messages that the host is in the habit of changing.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Stability<'a> {
    /// The host is expected to leave the messages ahead of this index as they are.
    pub settled: usize,
    /// Messages that the host keeps rewriting, such as one with a clock in it. They stay in view, and no job reads them.
    pub volatile: &'a [usize],
    /// A job has had to be dropped for a change of the system prompt, so no later one is shown that prompt.
    pub hides_system_prompt: bool,
}

impl Default for Stability<'_> {
    fn default() -> Self {
        Self { settled: usize::MAX, volatile: &[], hides_system_prompt: false }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Context<'a> {
    pub settings: &'a Settings,
    pub host: &'a Abilities,
    pub head: &'a Head,
    pub profile: Profile,
    pub budget: Budget,
    /// The most bytes that the server may turn out to take. It is above the profile's cap while that is a guess.
    pub byte_ceiling: u64,
    pub cache: &'a CacheState,
    pub now: Millis,
    pub way_back: WayBack<'a>,
    /// The originals of the history, and their index.
    pub archive: &'a Archive,
    pub index: &'a Index,
    /// What a refetch is taken to cost: 1 is the usual balance, more keeps more in view, and 0 keeps no passages.
    pub forgetting_price: f64,
    /// For each message of the history, a hash of it and all before it.
    pub chain: &'a [u64],
    pub format: Format,
    /// The caller's cache markers in the head.
    pub markers: &'a [Marker],
    /// How Ebbline spells the markers that take the place of the caller's. Where it cannot place any, theirs stand.
    pub marker_style: Option<MarkerStyle>,
    pub refuses_markers: bool,
    /// What has become of the last requests, if that is known.
    pub outlook: Option<&'a Outlook>,
    /// The messages from this index on may hold attachments whose size only the provider can tell.
    pub first_uncounted: usize,
    pub pins: &'a [String],
    /// What the host's callback said of each tool.
    pub policies: Option<&'a FxHashMap<String, Option<ToolPolicy>>>,
    pub results: &'a [JobResult],
    /// Jobs that some worker holds a lease on.
    pub running: Vec<JobKind>,
    pub background: bool,
    /// How many messages the model has seen.
    pub sent: usize,
    /// Raw tokens that earlier edits took out.
    pub freed: u64,
    /// What has been spent so far, beside what the caller's own requests would have cost.
    pub totals: Totals,
    /// Only the window may force an edit.
    pub held: bool,
    /// The marks with which this very request was sent before.
    pub repeated: Option<&'a Marks>,
    /// Thinking from this message on was made under another prefix.
    pub stale_thinking: Option<usize>,
    pub stability: Stability<'a>,
    pub manual: Option<Manual<'a>>,
    /// Files that the host read afresh; `None` for one that is gone.
    pub restored: Option<&'a FxHashMap<String, Option<String>>>,
}

impl<'a> Context<'a> {
    /// A context with no past: no jobs, no pins and nothing sent.
    pub(crate) fn new(
        format: Format,
        settings: &'a Settings,
        host: &'a Abilities,
        head: &'a Head,
        cache: &'a CacheState,
        now: Millis,
    ) -> Result<Self> {
        let profile = Profile::of(format, head, &settings.profile);
        let way_back = match &host.page_dir {
            _ if head.bars_recall => WayBack::None,
            _ if head.declares_recall => WayBack::Tool,
            Some(folder) => WayBack::Files(folder),
            None => WayBack::None,
        };
        let places_markers =
            settings.breakpoints == Breakpoints::Auto && matches!(profile.caching, Caching::Markers | Caching::Ends);
        Ok(Self {
            budget: Budget::new(settings, &profile, head, None, way_back != WayBack::None)?,
            byte_ceiling: profile.max_bytes,
            format,
            marker_style: format.dialect().marker_style(profile.provider, &head.model).filter(|_| places_markers),
            refuses_markers: false,
            outlook: None,
            first_uncounted: 0,
            settings,
            host,
            head,
            profile,
            cache,
            now,
            way_back,
            archive: &NOTHING.0,
            index: &NOTHING.1,
            forgetting_price: settings.price_on_forgetting(),
            chain: &[],
            markers: &[],
            pins: &[],
            policies: None,
            results: &[],
            running: Vec::new(),
            background: true,
            sent: 0,
            freed: 0,
            totals: Totals::default(),
            held: false,
            repeated: None,
            stale_thinking: None,
            stability: Stability::default(),
            manual: None,
            restored: None,
        })
    }

    /// Which of the caller's markers in the head stay: those in the prompt, as far as they leave one for the messages.
    pub(crate) fn head_markers(&self) -> Range<usize> {
        let in_prompt = self.markers.iter().take_while(|marker| is_in_prompt(self.format, marker)).count();
        in_prompt.saturating_sub(3)..in_prompt
    }

    pub(crate) fn policy(&self, tool: &str) -> ToolPolicy {
        let from_callback = self.policies.and_then(|policies| *policies.get(tool)?);
        let from_settings = || self.settings.tools.get(tool).or_else(|| self.settings.tools.get("*")).copied();
        from_callback.or_else(from_settings).unwrap_or_default()
    }

    /// Whether old rounds can leave for a ledger and lose nothing, so that no model need write about them.
    pub(crate) fn has_lossless_ledger(&self) -> bool {
        self.way_back != WayBack::None && self.settings.tiers.snip.is_on()
    }

    /// Whether notes take over from the assistant's own words when the ledger has no more room for those.
    pub(crate) fn keeps_notes_beside_the_ledger(&self) -> bool {
        let is_unscheduled = self.settings.tiers.memory.get().is_some_and(|memory| memory.start_tokens.is_none());
        is_unscheduled && self.background && self.host.complete && self.has_lossless_ledger()
    }

    /// What is left of some tokens' worth where the price on forgetting is below the usual one.
    pub(crate) fn priced(&self, tokens: u32) -> u32 {
        (f64::from(tokens) * self.forgetting_price.clamp(LEAST_PRICED_SHARE, 1.0)) as u32
    }

    /// Whether this request, or the one that was last sent, came after a pause that outlasts the cache. A change of the
    /// tools or the system prompt empties the cache as well, and so counts as one.
    pub(crate) fn follows_a_pause(&self) -> bool {
        let (idle, lifetime) = (self.cache.idle(self.now), self.cache.lifetime(&self.profile));
        idle > lifetime || self.outlook.is_some_and(|outlook| outlook.has_just_lost_all(lifetime))
    }

    /// How many of the last few requests came after such a pause.
    pub(crate) fn recent_pauses(&self) -> usize {
        self.outlook.map_or(0, |outlook| outlook.pauses(self.cache.lifetime(&self.profile)))
    }

    /// The raw size of a page, for the page tier and the recall tool alike.
    pub(crate) fn page_tokens(&self) -> u32 {
        self.budget.page_tokens(self.settings)
    }

    /// Whether any tool has been given this policy.
    pub(crate) fn uses(&self, policy: ToolPolicy) -> bool {
        self.settings.tools.values().any(|given| *given == policy)
            || self.policies.is_some_and(|policies| policies.values().any(|given| *given == Some(policy)))
    }

    /// Whether a tool's result may leave the view while the window still has room for it.
    pub(crate) fn may_release(&self, tool: &str) -> bool {
        match self.policy(tool) {
            ToolPolicy::Rerunnable => true,
            ToolPolicy::RecallOnly => self.way_back != WayBack::None,
            ToolPolicy::Keep => false,
        }
    }

    /// The input that the provider would report for a request of `raw` tokens.
    pub(crate) fn estimate(&self, raw: u64) -> u64 {
        self.cache.calibration.correct(raw, self.profile.token_rate).round() as u64
    }

    /// The model's tokens for each raw one.
    pub(crate) fn rate(&self) -> f64 {
        self.cache.calibration.rate(self.profile.token_rate)
    }

    /// The model's tokens in a part of a request that has `raw` tokens.
    pub(crate) fn scaled(&self, raw: u64) -> u64 {
        (raw as f64 * self.rate()) as u64
    }
}
