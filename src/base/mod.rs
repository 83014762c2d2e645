//! Tools that know nothing of conversations: errors, limits, JSON, patches, and what `ebbline-text` knows of a text.

pub(crate) mod arithmetic;
pub(crate) mod error;
pub(crate) mod json;
pub(crate) mod limits;
pub(crate) mod patch;
pub(crate) mod substring;
pub(crate) mod time;
pub(crate) mod typed;
pub(crate) mod wrapper;

pub(crate) use ebbline_text::{case, ids, lines, passages, terms, tokens, words};
