//! The tiers, one a file, and the pieces that they share. A tier knows neither a wire format nor the preset.

pub(crate) mod assembly;
pub(crate) mod bring_back;
pub(crate) mod cache_edits;
mod changes;
mod collapse;
mod digest;
pub(crate) mod due_notes;
mod excerpt;
mod first_page;
pub(crate) mod fold;
mod full_compact;
pub(crate) mod memory;
pub(crate) mod microcompact;
mod page;
mod provider;
pub(crate) mod shrink;
mod snip;
mod summary_scope;
mod tier;
#[cfg(test)]
mod toy;
mod working_state;

pub(crate) use changes::Weighed;
pub(crate) use tier::{Action, Figures, Offer, Policy, Proposal, Stage, Terms, Tier};

/// Every tier. Those of one [`Stage`] are asked in this order.
pub(crate) const TIERS: &[&dyn Tier] = &[
    &digest::Digest,
    &page::Paging,
    &collapse::Collapse,
    &cache_edits::CacheEdits,
    &memory::Memory,
    &microcompact::Microcompact,
    &snip::Snip,
    &provider::ProviderSummary,
    &full_compact::FullCompact,
    &bring_back::BringBack,
    #[cfg(test)]
    &toy::Toy,
];

pub(crate) fn in_stage(stage: Stage) -> impl Iterator<Item = &'static dyn Tier> {
    TIERS.iter().copied().filter(move |tier| tier.info().stage == stage)
}
