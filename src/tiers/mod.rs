//! The tiers. Each proposes edits on a [`crate::planner::Draft`], and none knows a wire format.

pub(crate) mod assembly;
pub(crate) mod cache_edits;
pub(crate) mod collapse;
pub(crate) mod digest;
pub(crate) mod fold;
pub(crate) mod full_compact;
pub(crate) mod ledger;
pub(crate) mod memory;
pub(crate) mod microcompact;
pub(crate) mod page;
pub(crate) mod provider;
pub(crate) mod snip;
mod working_state;
