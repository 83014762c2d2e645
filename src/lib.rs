//! Context compaction for LLM agents.
#![allow(dead_code)]

mod error;
mod event;
mod fingerprint;
mod formats;
mod json;
mod limits;
mod message;
mod patch;
mod plan;
mod profile;
mod settings;
mod terms;
mod tokens;
pub use formats::Format;
