//! Context compaction for LLM agents that keeps the prompt cache warm and loses nothing.
//!
//! This crate is the pure core: it has no clock, file, network, thread or randomness. [`plan_compaction`] and
//! [`apply_plan`] work on one request. [`Session`] follows a whole conversation, and asks its host to call models and
//! to keep its log.

mod cache;
mod error;
mod event;
mod fingerprint;
mod flat;
mod formats;
mod head;
mod history;
#[cfg_attr(target_family = "wasm", allow(dead_code))]
mod inspect;
mod jobs;
mod json;
mod limits;
mod log;
mod message;
mod outgoing;
mod patch;
mod plan;
mod planner;
mod profile;
mod recall;
mod replay;
mod rules;
mod session;
mod settings;
mod sorted;
mod terms;
mod tiers;
mod tokens;
mod transcript;
mod typed;
mod view;
#[doc(hidden)]
pub mod wire;
mod wrapper;

pub use cache::{CacheEntry, CacheState};
pub use error::{Error, ErrorCode, Result};
pub use event::{Event, EventDetail};
pub use formats::Format;
pub use history::{History, apply_plan, plan_compaction};
pub use patch::{Key, Op, Patch};
pub use plan::*;
pub use profile::{Binding, Caching, ProfileOverrides};
pub use replay::*;
pub use session::*;
pub use settings::*;
pub use tokens::Calibration;
