//! Providers cap a request's bytes, images and messages, whatever its tokens.

use crate::planner::Draft;

const MESSAGES: usize = 100_000;
/// Room for the fields that the core does not see, and for a client that escapes more than we do.
const BYTE_HEADROOM: f64 = 0.95;

/// The share of the byte cap or the image cap that the request takes, whichever is more.
pub(crate) fn media_load(draft: &Draft<'_>) -> f64 {
    load(draft, draft.measure.bytes, draft.measure.media)
}

pub(crate) fn load(draft: &Draft<'_>, bytes: u64, media: u64) -> f64 {
    let profile = &draft.cx.profile;
    let bytes = bytes as f64 / (profile.max_bytes.max(1) as f64 * BYTE_HEADROOM);
    bytes.max(media as f64 / f64::from(profile.max_media).max(0.5))
}

pub(crate) fn exceeded(draft: &Draft<'_>) -> bool {
    media_load(draft) > 1.0 || draft.view.items.len() > MESSAGES
}
