//! The replies that may have revised an earlier one. "I can go down to 4,150" and "Take the other one instead" need not
//! name their subject again, so no search finds them.

use super::archive::Archive;
use super::index::Hit;
use super::part::Source;
use crate::base::words;
use crate::view::cues::Cue;

/// A reply may be revised within this many texts, as long as the user's later ones are too short for a new subject.
const REACH: usize = 6;
/// With calls and results between them, those may lie in this many messages.
const MOST_MESSAGES: usize = 32;
const FOLLOW_UP_TOKENS: u32 = 25;
const MOST_REVISIONS: usize = 2;

/// The first passage of each of the last such replies. One sign will do for a short reply. A long one has many words and
/// figures, so it needs two, and is otherwise on a new subject.
pub(crate) fn of<'a>(archive: &'a Archive, hit: Hit<'a>) -> Vec<Hit<'a>> {
    if hit.placed.source != Source::Reply {
        return Vec::new();
    }
    let following = (hit.placed.index + 1..=hit.placed.index + MOST_MESSAGES).flat_map(|index| archive.parts(index));
    // The assistant may have to look something up before it answers an objection.
    let mut is_answered = false;
    let said = following.filter(|placed| {
        is_answered |= placed.source == Source::User;
        !is_answered || matches!(placed.source, Source::User | Source::Reply)
    });
    let (retraction, doubt, mut revisions, mut is_doubted) =
        (Cue::of_a_retraction(), Cue::of_a_doubt(), Vec::new(), false);
    for placed in said.take(REACH).take_while(|placed| !placed.part.passages().is_empty()) {
        let (later, is_short) = (Hit { placed, passage: 0, ..hit }, placed.part.passages().len() == 1);
        let stems = words::stems(later.text());
        let stays_on_the_subject = match placed.source {
            Source::Reply => {
                let has_new_figure = has_figure(hit.text()) && has_figure(later.text());
                let signs = usize::from(retraction.is_among(&stems)) + usize::from(has_new_figure);
                let revises = if is_short { signs > 0 } else { signs + usize::from(is_doubted) > 1 };
                revisions.extend(revises.then_some(later));
                is_short || revises
            }
            Source::User if placed.index > hit.placed.index + 1 => placed.part.tokens <= FOLLOW_UP_TOKENS,
            _ => is_short,
        };
        if !stays_on_the_subject {
            break;
        }
        is_doubted = doubt.is_among(&stems);
    }
    revisions.split_off(revisions.len().saturating_sub(MOST_REVISIONS))
}

/// The number of an item in a list is no figure.
fn has_figure(text: &str) -> bool {
    let numbers_an_item = |word: &str| {
        word.strip_suffix('.').is_some_and(|start| start.ends_with(char::is_numeric) && start.contains(['\n', '*']))
    };
    text.split(' ').any(|word| word.contains(char::is_numeric) && !numbers_an_item(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_price_is_a_figure_and_an_items_number_is_none() {
        assert!(has_figure("I can go down to **410**.") && has_figure("It is 410."));
        assert!(!has_figure("Do this:\n1. Rest\n\n**2. Eat**"));
    }
}
