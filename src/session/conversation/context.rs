//! What a conversation holds, and what it tells the planner.

use std::sync::Arc;

use serde_json::Value;

use rustc_hash::FxHashMap;

use crate::base::error::{Error, ErrorCode, Result};
use crate::base::time::Millis;
use crate::facts::{Budget, Context, Stability, WayBack};
use crate::log::{ConversationKey, Record, State};
use crate::model::format::Format;
use crate::model::host::Abilities;
use crate::model::job::JobId;
use crate::model::message::Kind;
use crate::model::message::Role;
use crate::model::profile::Binding;
use crate::model::reference::RECALL_TOOL;
use crate::model::settings::ToolPolicy;
use crate::planner::Carried;
use crate::recall::archive::Archive;
use crate::recall::index::Index;
use crate::session::intake::RequestHead;
use crate::session::journal::Journal;
use crate::session::redactor::Redactor;
use crate::session::{Background, Host, Mode, SessionOptions};
use crate::view::View;

/// What a session in shadow mode plans with: it calls no model and stores no page.
static NO_ABILITIES: Abilities = Abilities {
    complete: false,
    restore: false,
    redact: false,
    tool_policy: false,
    cache_edits: false,
    page_dir: None,
};

/// What the plan of the last request foresaw.
#[derive(Debug, Clone, Copy)]
pub(super) struct Expected {
    pub request: u64,
    pub tokens: u32,
    pub cached: u32,
    pub guessed: u32,
    pub long: u32,
    pub has_jobs: bool,
}

#[derive(Debug)]
pub(in crate::session) struct Conversation {
    pub key: ConversationKey,
    /// The session's options, with this conversation's log, format and abilities.
    pub options: SessionOptions,
    pub host: Host,
    pub journal: Journal,
    /// The running command has read what is new in the log.
    pub is_current: bool,
    /// What the model answered to the running command's jobs, so that a second attempt need not pay again.
    pub paid_answers: serde_json::Map<String, Value>,
    /// The head of the last request, which has more in it than the log may hold.
    pub(super) live_head: Option<Arc<RequestHead>>,
    /// The log's last head record when `live_head` was found to be logged.
    pub(super) head_logged_as: Option<u64>,
    pub(super) carried: Carried,
    pub(super) archive: Archive,
    pub(super) index: Index,
    /// What the host's callback said of each tool.
    pub(super) policies: FxHashMap<String, Option<ToolPolicy>>,
    pub(super) expected: Option<Expected>,
    /// All that the conversation may send has passed this session's redactor.
    pub(super) is_clean: bool,
}

impl Conversation {
    pub(in crate::session) fn new(key: ConversationKey, options: SessionOptions, host: &Host) -> Self {
        let host = host.for_log(&options.id);
        Self {
            journal: Journal::new(host.clone(), &options),
            key,
            options,
            host,
            is_current: false,
            paid_answers: serde_json::Map::new(),
            live_head: None,
            head_logged_as: None,
            carried: Carried::default(),
            archive: Archive::default(),
            index: Index::default(),
            policies: FxHashMap::default(),
            expected: None,
            is_clean: false,
        }
    }

    pub(in crate::session) fn state(&self) -> &State {
        &self.journal.state
    }

    pub(in crate::session) fn redactor(&self) -> Redactor {
        Redactor::new(&self.host, self.options.host.redact)
    }

    pub(in crate::session) fn format(&self) -> Result<Format> {
        self.state().format().or(self.options.settings.format).ok_or_else(no_format)
    }

    /// Writes the opening record, if the log has none.
    pub(in crate::session) fn begin_log(&mut self) -> Result<Format> {
        let format = self.format()?;
        if self.state().view.is_none() {
            self.journal.commit(Record::Session { format })?;
        }
        Ok(format)
    }

    /// The view, once a request has been prepared.
    pub(super) fn view(&self) -> Result<&View> {
        let unprepared =
            || Error::new(ErrorCode::InvalidState, "session", "no request has been prepared", "Call prepare first");
        self.state().view.as_ref().filter(|_| !self.state().head.value.is_null()).ok_or_else(unprepared)
    }

    pub(in crate::session) fn context(&self, now: Millis) -> Result<Context<'_>> {
        self.context_of(self.state(), now)
    }

    pub(super) fn context_of<'a>(&'a self, state: &'a State, now: Millis) -> Result<Context<'a>> {
        let (options, len) = (&self.options, state.history.len());
        let host = if options.mode == Mode::On { &options.host } else { &NO_ABILITIES };
        // Another worker may have logged a later request, with another head.
        let live = self.live_head.as_ref().filter(|_| self.head_logged_as == Some(state.head_seq));
        let head = live.map_or(&state.head, |live| &live.head);
        let mut cx = Context::new(self.format()?, &options.settings, host, head, &state.cache, now)?;
        let (learnt, requests) = (&state.learnt, state.outlook.requests());
        if learnt.binds_thinking {
            cx.profile.binding = Binding::Rejected;
        }
        let stated_bytes = cx.profile.max_bytes.min(learnt.bytes.stated().unwrap_or(u64::MAX));
        cx.profile.max_bytes = cx.profile.max_bytes.min(learnt.bytes.at(requests, now).unwrap_or(u64::MAX));
        let window = learnt.window.at(requests, now).map(|window| window as u32);
        let is_refused = learnt.refused_at == Some(len);
        let way_back = match &state.view {
            _ if self.journal.is_down => WayBack::None,
            Some(view) if !head.bars_recall && declares_recall(view) => WayBack::Tool,
            _ => cx.way_back,
        };
        let budget = Budget::new(&options.settings, &cx.profile, head, window, way_back != WayBack::None)?;
        // A request for the same history as the last one is a retry, which should go out as that did.
        let last = state.requests.last().filter(|last| last.len == len);
        let is_undone = len < state.held_until;
        let is_unedited = |seq: u64| !is_undone && state.batches.last().is_none_or(|batch| batch.seq < seq);
        let leased = state.jobs.leases.iter().filter(|lease| lease.deadline > now);
        Ok(Context {
            budget: if is_refused { Budget { ceiling: budget.limit, is_certain: true, ..budget } } else { budget },
            byte_ceiling: if is_refused { cx.profile.max_bytes } else { stated_bytes },
            way_back,
            marker_style: cx.marker_style.filter(|_| !learnt.refuses_markers),
            refuses_markers: learnt.refuses_markers,
            outlook: Some(&state.outlook),
            first_uncounted: if is_refused { len } else { state.first_unanswered() },
            archive: &self.archive,
            index: &self.index,
            chain: state.history.chain(),
            markers: live.map_or(&[], |live| &live.markers),
            pins: &state.pins,
            policies: Some(&self.policies),
            results: &state.jobs.results,
            running: leased.filter_map(|lease| Some(JobId::parse(&lease.id)?.kind)).collect(),
            background: options.background != Background::Off,
            sent: state.sent(),
            freed: state.freed,
            totals: state.totals,
            held: last.is_some() || is_undone,
            repeated: last.filter(|last| is_unedited(last.seq) && last.is_intact).map(|last| &*last.marks),
            stale_thinking: [state.stale_thinking, self.foreign_thinking(state)].into_iter().flatten().min(),
            stability: Stability {
                settled: state.settled(),
                volatile: &state.habits.volatile,
                hides_system_prompt: state.habits.hides_system_prompt,
            },
            ..cx
        })
    }

    /// The first turn that cannot have answered a request of ours, where the model would have seen another view.
    fn foreign_thinking(&self, state: &State) -> Option<usize> {
        if self.journal.has_lost_requests {
            return Some(state.sent());
        }
        let view = state.view.as_ref().filter(|_| !state.batches.is_empty())?;
        let is_edited_since =
            state.batches.last().zip(state.requests.last()).is_some_and(|(batch, last)| batch.seq > last.seq);
        let new = view.items[view.position(state.sent())..].iter();
        new.skip_while(|item| item.message.role == Role::Assistant && !is_edited_since).map(|item| item.index).next()
    }
}

pub(in crate::session) fn no_format() -> Error {
    let remedy = "Set format to anthropic, openai-chat, openai-responses, gemini, ai-sdk or langchain";
    Error::new(ErrorCode::InvalidOption, "format", "the session has no format", remedy)
}

/// Whether the history opens with a list of tools, as Codex's does, that has the recall tool.
fn declares_recall(view: &View) -> bool {
    let opening = view.items.first().and_then(|item| item.message.blocks.first());
    opening.is_some_and(|block| block.kind == Kind::Other && block.name == RECALL_TOOL)
}
