//! The lines, tokens, passages, terms and words of a text, and its JSON. This crate is a part of `ebbline`, with no stable API.
//!
//! Every byte of a history passes through here. It is a crate of its own so that it can be optimised for speed in the
//! WebAssembly module, the rest of which is optimised for size.

pub mod case;
pub mod ids;
pub mod json;
pub mod lines;
pub mod passages;
mod stemming;
pub mod terms;
pub mod tokens;
pub mod words;
