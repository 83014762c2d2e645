//! What stays in view. `sources` tells the scorer of the history, and `selection` turns its predictions into worth.
//! `picking` takes the passages that are worth more than they cost to carry, and `trimming` cuts those down to the lines
//! that are. `rounds` says which whole rounds may leave.

#[cfg(feature = "training")]
pub(crate) mod examples;
mod picking;
mod rounds;
mod selection;
mod sources;
mod trimming;

pub(crate) use rounds::Retention;
pub(crate) use selection::{Brief, Choice, Chosen, Selection};
