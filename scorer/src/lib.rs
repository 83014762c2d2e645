//! Predicts which terms an agent will need again. This crate is a part of `ebbline`, with no stable API.
//!
//! `evidence` counts how the agent has used each term, `features` describes a term by those counts, `trees` scores that
//! description, and `chances` holds the scores of a whole history.
//!
//! Every term of a history passes through here at each fold. It is a crate of its own so that it can be optimised for
//! speed in the WebAssembly module, most of which is optimised for size.

mod chances;
mod evidence;
mod features;
mod names;
mod source;
mod trees;

pub use chances::Chances;
pub use evidence::{Evidence, KEEP_ROUNDS};
pub use names::all as feature_names;
pub use source::{Call, Effect, Kind, Source};
