//! What a token costs, as a multiple of one uncached input token.

use super::state::CacheState;
use crate::model::profile::Profile;
use crate::model::usage::Usage;

/// About how many requests pass between two edits, and so how many times a token that stays is read.
pub(crate) const REQUESTS_BETWEEN_EDITS: f64 = 15.0;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Prices {
    /// The cost of carrying a token through one more request.
    pub read: f64,
    /// The cost of sending a token for the first time.
    pub write: f64,
}

impl Prices {
    pub(crate) fn of(cache: &CacheState, profile: &Profile) -> Self {
        if cache.is_working(profile) {
            let write = if cache.is_all_long() { long_write_price(profile) } else { profile.write_price };
            Self { read: profile.read_price, write }
        } else {
            Self { read: 1.0, write: 1.0 }
        }
    }
}

/// The price of a write for the longer lifetime, or the usual one where there is no such lifetime.
fn long_write_price(profile: &Profile) -> f64 {
    profile.long_ttl.map_or(profile.write_price, |(_, price)| price)
}

/// What every token of a request with this much input costs, as a multiple of the price for short prompts.
fn step_factor(profile: &Profile, input: u64) -> f64 {
    profile.price_step.filter(|step| input > step.above.into()).map_or(1.0, |step| step.factor)
}

/// The cost of an input whose first `written` tokens go to the cache, and whose first `read` come from it.
pub(crate) fn input_cost(profile: &Profile, input: u64, written: u64, read: u64) -> f64 {
    let cacheable = |tokens: u64| if tokens < profile.min_cached.into() { 0 } else { tokens.min(input) };
    let (read, written) = (cacheable(read), cacheable(written.max(read)));
    let cost =
        read as f64 * profile.read_price + (written - read) as f64 * profile.write_price + (input - written) as f64;
    cost * step_factor(profile, input)
}

/// What it adds to [`input_cost`] that the first `long` tokens are cached for the longer lifetime.
pub(crate) fn long_life_cost(profile: &Profile, input: u64, long: u64, read: u64) -> f64 {
    let extra = long_write_price(profile) - profile.write_price;
    let written = if long < profile.min_cached.into() { 0 } else { long.min(input).saturating_sub(read) };
    written as f64 * extra * step_factor(profile, input)
}

pub(crate) fn output_cost(profile: &Profile, usage: Usage) -> f64 {
    f64::from(usage.output) * profile.output_price * step_factor(profile, usage.input.into())
}

/// What a call cost, by the provider's own counts.
pub(crate) fn usage_cost(profile: &Profile, usage: Usage) -> u64 {
    let (read, write) = (f64::from(usage.read.unwrap_or_default()), f64::from(usage.write));
    let plain = (f64::from(usage.input) - read - write).max(0.0);
    let long_price = long_write_price(profile);
    let written = write * profile.write_price + f64::from(usage.long_write) * (long_price - profile.write_price);
    let input = (plain + read * profile.read_price + written) * step_factor(profile, usage.input.into());
    (input + output_cost(profile, usage)) as u64
}
