//! Model calls as values: which one is needed next, how its request is written, and what may be used of its answer.

pub(crate) mod answer;
mod progress;
mod prompts;
mod request;

pub(crate) use progress::{
    Progress, about, by_provider, digest, has_just_failed, latest_notes, successes, without_pins,
};
pub(crate) use request::Order;
