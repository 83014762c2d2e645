//! What providers insist on, one rule a file. Tiers only ask [`rounds`] where a cut is legal.

pub(crate) mod blank_text;
pub(crate) mod body_limits;
pub(crate) mod bound_thinking;
mod distinct_ids;
pub(crate) mod opening;
pub(crate) mod pairing;
mod reasoning;
mod results_first;
pub(crate) mod rounds;

use crate::error::Result;
use crate::plan::{Change, Tier};
use crate::planner::Draft;

/// Mends a history that its provider would reject as it stands.
pub(crate) fn repair(draft: &mut Draft<'_>) -> Result<()> {
    let rules: [fn(&Draft<'_>) -> Vec<Change>; 7] = [
        bound_thinking::repairs,
        blank_text::repairs,
        reasoning::repairs,
        distinct_ids::repairs,
        results_first::repairs,
        pairing::repairs,
        // Removing a stray result may leave a message with nothing but reasoning ahead of it.
        reasoning::repairs,
    ];
    rules.iter().try_for_each(|rule| draft.apply(Tier::Repair, rule(draft)))
}
