//! The replies that may have revised an earlier one. "I can go down to 4,150" and "Take the other one instead" need not
//! name their subject again, so no search finds them.

use super::archive::{Archive, Said};
use super::index::Hit;
use super::part::Source;
use crate::base::words;
use crate::view::cues::Cue;

/// A text may be revised within this many messages. If an answer to the user follows it within the second figure, calls
/// and results do not end the search, which then goes as far as the third.
const REACH: usize = 6;
const ANSWER_REACH: usize = 3;
const REACH_ACROSS_CALLS: usize = 32;
/// The user may speak so often meanwhile, if their later messages are too short for a new subject.
const MOST_TURNS: usize = 3;
const FOLLOW_UP_TOKENS: u32 = 25;
const MOST_REVISIONS: usize = 2;

/// The first passage of each of the last such replies. One sign will do for a short reply. A long one has many words and
/// figures, so it needs two, and is otherwise on a new subject.
pub(crate) fn of<'a>(archive: &'a Archive, hit: Hit<'a>) -> Vec<Hit<'a>> {
    let index = hit.placed.index;
    let is_answered = (index..=index + ANSWER_REACH).any(|index| matches!(archive.said(index), Said::Answer(_)));
    let reach = match hit.placed.source {
        Source::Reply | Source::Result if is_answered => REACH_ACROSS_CALLS,
        Source::Reply => REACH,
        _ => 0,
    };
    let following = (index + 1..=index + reach).flat_map(|index| archive.parts(index));
    let said = following.filter(|placed| !is_answered || matches!(placed.source, Source::User | Source::Reply));
    let (retraction, doubt, mut revisions) = (Cue::of_a_retraction(), Cue::of_a_doubt(), Vec::new());
    let (mut is_doubted, mut turns, mut last) = (false, 0, index + reach);
    for placed in said.take_while(|placed| !placed.part.passages().is_empty()) {
        if placed.index > last {
            break;
        }
        let (later, is_short) = (Hit { placed, passage: 0, ..hit }, placed.part.passages().len() == 1);
        let stems = words::stems(later.text());
        let stays_on_the_subject = match placed.source {
            Source::Reply => {
                let has_new_figure = has_figure(hit.text()) && has_figure(later.text());
                let signs = usize::from(retraction.is_among(&stems)) + usize::from(has_new_figure);
                let revises = if is_short { signs > 0 } else { signs + usize::from(is_doubted) > 1 };
                // Further on, what is said between calls is about the work.
                let counts = placed.index <= index + REACH || matches!(archive.said(placed.index), Said::Answer(_));
                revisions.extend((revises && counts).then_some(later));
                is_short || revises || is_answered && turns == 0
            }
            Source::User => {
                turns += 1;
                last = if placed.part.tokens > FOLLOW_UP_TOKENS { last.min(index + REACH) } else { last };
                turns == 1 || turns <= MOST_TURNS && placed.part.tokens <= FOLLOW_UP_TOKENS
            }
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
