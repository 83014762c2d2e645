//! What a request needs besides its messages.

use crate::patch::Patch;
use crate::plan::Breakpoint;
use crate::planner::Context;
use crate::profile::Caching;
use crate::settings::Breakpoints;
use crate::tiers::provider;
use crate::view::View;
use crate::view::render::unmark;

/// Whether Ebbline's cache markers take the place of the caller's. Where it cannot place any, theirs stand.
pub(crate) fn owns_markers(cx: &Context<'_>, view: &View) -> bool {
    cx.settings.breakpoints == Breakpoints::Auto
        && matches!(cx.profile.caching, Caching::Markers | Caching::Ends)
        && view.format.dialect().can_mark(cx.profile.provider)
}

/// The patches for one request: cache markers, and the provider's own management.
pub(crate) fn patches(cx: &Context<'_>, view: &View, breakpoints: &[Breakpoint]) -> Vec<Patch> {
    let mut patches: Vec<_> = unmark(if owns_markers(cx, view) { cx.markers } else { &[] }).collect();
    patches.extend(view.marker_patches(&cx.head.value, cx.profile.provider, breakpoints));
    patches.extend(provider::patches(cx, view));
    patches
}
