//! Context compaction for LLM agents that keeps the prompt cache warm and loses nothing.
//!
//! This crate is the pure core: it has no clock, file, network, thread or randomness. [`plan_compaction`] and
//! [`apply_plan`] work on one request. [`Session`] follows a whole conversation, and asks its host to call models and
//! to keep its log.

// The layers. Each imports only from those listed before it in `tests/core/layers.rs`.
mod base;
mod cache;
mod facts;
mod formats;
mod jobs;
mod log;
mod model;
mod planner;
mod recall;
mod replay;
mod retention;
mod rules;
mod session;
mod tiers;
mod view;
#[doc(hidden)]
pub mod wire;

pub use base::error::{Error, ErrorCode, ErrorFields, Result};
pub use base::patch::{Key, Op, Patch};
pub use base::time::Millis;
pub use cache::{CacheEntry, CacheState};
pub use formats::additions::Addition;
pub use formats::splicer::Splicer;
pub use model::calibration::Calibration;
pub use model::edit::{Change, Edit, Tier};
pub use model::event::{Event, EventDetail};
pub use model::format::Format;
pub use model::host::{Abilities, CacheEdit};
pub use model::job::{Job, JobKind, JobResult};
pub use model::plan::{Breakpoint, Page, Plan, Sizes};
pub use model::profile::{Binding, Caching, ProfileOverrides};
pub use model::reason::{Reason, ReasonCode};
pub use model::settings::{
    Breakpoints, BringBackSettings, ClearSettings, CollapseSettings, DigestSettings, FullCompactSettings,
    MemorySettings, PageSettings, Preset, Prompts, ProviderSettings, Settings, SnipSettings, Switch, Tiers, ToolPolicy,
};
pub use model::totals::Totals;
pub use planner::history::{History, apply_plan, plan_compaction};
#[cfg(feature = "training")]
pub use replay::training;
pub use replay::{
    Replay, ReplayBlock, ReplayCall, ReplayEdit, ReplayExplanation, ReplayNeed, ReplayOptions, ReplayPassage,
    ReplayPause, ReplayPolicy, ReplayRow, ReplayRun, ReplaySource, ReplayTotals, replay,
};
pub use session::{
    Answers, Background, Call, CallOrigin, Conclusion, Disguise, Effect, Incoming, LeasedJob, MemoryStore, Mode, Next,
    OnError, Opening, Outcome, Outgoing, Prepared, Questions, Recalled, Relay, Segment, Session, SessionOptions,
    Untouched,
};
