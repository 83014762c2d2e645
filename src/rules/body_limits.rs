//! Providers cap a request's bytes, images and messages, whatever its tokens.

use crate::planner::Draft;
use crate::profile::Provider;
use crate::tokens::Media;

const MESSAGES: usize = 100_000;
/// Room for the fields that the core does not see, and for a client that escapes more than we do.
const BYTE_HEADROOM: f64 = 0.95;

/// Anthropic takes more than this many images only if no side of any is longer than that.
const FEW_IMAGES: u32 = 20;
const LONG_SIDE: u32 = 2_000;

/// The share of the byte cap or the image cap that the request takes, whichever is more.
pub(crate) fn media_load(draft: &Draft<'_>) -> f64 {
    load(draft, draft.measure.bytes, draft.measure.media)
}

pub(crate) fn load(draft: &Draft<'_>, bytes: u64, media: u64) -> f64 {
    let bytes = bytes as f64 / (draft.cx.profile.max_bytes.max(1) as f64 * BYTE_HEADROOM);
    bytes.max(media as f64 / f64::from(max_media(draft)).max(0.5))
}

fn max_media(draft: &Draft<'_>) -> u32 {
    let profile = &draft.cx.profile;
    if profile.provider != Provider::Anthropic || draft.measure.media <= FEW_IMAGES.into() {
        return profile.max_media;
    }
    let sides = draft.view.all_blocks().flat_map(|(_, block)| &block.media).filter_map(|media| match media {
        Media::Image { width, height } => Some(*width.max(height)),
        Media::Document { .. } => None,
    });
    let (images, longest) = sides.fold((0, 0), |(images, longest), side| (images + 1, side.max(longest)));
    if images > FEW_IMAGES && longest > LONG_SIDE { profile.max_media.min(FEW_IMAGES) } else { profile.max_media }
}

pub(crate) fn exceeded(draft: &Draft<'_>) -> bool {
    media_load(draft) > 1.0 || draft.view.items.len() > MESSAGES
}
