//! The view: the messages that a request holds, which is the history with its edits applied.

mod appended;
mod bridges;
pub(crate) mod cues;
mod edit;
mod exit;
mod findings;
mod items;
pub(crate) mod ledger;
mod outline;
pub(crate) mod pairing;
pub(crate) mod preview;
pub(crate) mod render;
mod revise;
pub(crate) mod rounds;
mod size;
mod survey;
pub(crate) mod transcript;
pub(crate) mod voice;
mod web_page;

pub(crate) use edit::{EMPTY_TURN, Touched};
pub(crate) use items::{At, Item, Origin, Slot, View};
pub(crate) use size::Measure;
pub(crate) use survey::{LastSurvey, Survey};
