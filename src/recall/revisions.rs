//! The replies that may have revised an earlier one. "I can go down to 4,150" and "Take the other one instead" need not
//! name their subject again, so no search finds them.

use super::archive::Archive;
use super::index::Hit;
use super::part::{Placed, Source};
use crate::base::words;
use crate::view::cues::{self, Cue};

/// A reply may be revised within this many messages, as long as the user's later ones are too short for a new subject.
const REACH: usize = 6;
const FOLLOW_UP_TOKENS: u32 = 25;

/// The first passage of each such reply. One sign will do for a short reply. A long one has many words and figures, so it
/// needs two.
pub(crate) fn of<'a>(archive: &'a Archive, hit: Hit<'a>) -> Vec<Hit<'a>> {
    let reach = if hit.placed.source == Source::Reply { REACH } else { 0 };
    let later = (hit.placed.index + 1..=hit.placed.index + reach).flat_map(|index| archive.parts(index));
    let stays_on_the_subject = |placed: &Placed<'_>| match placed.source {
        Source::User if placed.index > hit.placed.index + 1 => placed.part.tokens <= FOLLOW_UP_TOKENS,
        Source::Reply => !placed.part.passages().is_empty(),
        _ => placed.part.passages().len() == 1,
    };
    let (retraction, mut revisions, mut was_asked) = (Cue::of_a_retraction(), Vec::new(), false);
    for placed in later.take_while(stays_on_the_subject) {
        let later = Hit { placed, passage: 0, ..hit };
        if placed.source == Source::Reply {
            let retracts = retraction.is_among(&words::stems(later.text()));
            let has_new_figure = has_figure(hit.text()) && has_figure(later.text());
            let revises = match placed.part.passages().len() {
                1 => retracts || has_new_figure,
                _ => retracts && has_new_figure || was_asked && (retracts || has_new_figure),
            };
            revisions.extend(revises.then_some(later));
        }
        was_asked = placed.part.tokens <= FOLLOW_UP_TOKENS && cues::is_a_question(&placed.part.text);
    }
    revisions
}

/// The number of an item in a list is no figure.
fn has_figure(text: &str) -> bool {
    text.split(' ').any(|word| word.contains(char::is_numeric) && !(word.ends_with('.') && word.contains(['\n', '*'])))
}
