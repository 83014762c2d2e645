//! Judging whether a request goes on with a conversation, or is another one.
//!
//! Either answer keeps the messages of conversations apart, since a history is always made to match the request. What
//! is at stake is the cache, the edits that were paid for, and who sees a conversation's pins and subagents.

use rustc_hash::FxHashSet;

use super::align::Alignment;
use super::intake::Intake;
use crate::base::case;
use crate::base::error::Result;
use crate::log::State;
use crate::model::message::Role;

/// Unrelated conversations often share this many opening messages, so such a match proves nothing.
pub(super) const SHORTEST_OPENING: usize = 3;
/// They may also share the examples in their first request, which are assumed to be no more than this.
const LONGEST_OPENING: usize = 16;
/// Two histories that have each gone their own way for this many messages are two conversations.
const DIVERGED: usize = 4;
/// A host may put this many messages of its own at the end of a request, and leave them out of the next.
pub(super) const ONE_OFF: usize = 2;

/// Which agent is speaking, as far as its system prompt and its tools tell.
#[derive(Debug)]
pub(super) struct Voice {
    /// The prompt's words. Those with digits are left out, since clocks and counters change.
    words: FxHashSet<String>,
    tools: FxHashSet<String>,
}

impl Voice {
    fn new(prompt: &str, tools: Vec<String>) -> Self {
        let words = words(prompt).filter(|word| !word.contains(char::is_numeric));
        Self { words: words.collect(), tools: tools.into_iter().collect() }
    }

    pub(super) fn of_request(intake: &Intake) -> Result<Self> {
        let head = intake.head()?;
        Ok(Self::new(&intake.prompt()?, head.head.tool_names(head.format)))
    }

    pub(super) fn of_conversation(state: &State) -> Self {
        Self::new(&state.prompt(), state.format().map(|format| state.head.tool_names(format)).unwrap_or_default())
    }

    pub(super) fn has_tools(&self) -> bool {
        !self.tools.is_empty()
    }

    pub(super) fn is_like(&self, other: &Self) -> bool {
        let mostly_agree = |one: &FxHashSet<String>, other: &FxHashSet<String>| {
            2 * one.intersection(other).count() >= one.len().max(other.len())
        };
        let tools_agree = mostly_agree(&self.tools, &other.tools);
        // An agent with a prompt of its own may change its tools as it goes.
        let keeps_tools = !self.words.is_empty() && self.has_tools() && other.has_tools();
        mostly_agree(&self.words, &other.words) && (tools_agree || keeps_tools)
    }
}

/// The words of a text, in lower case.
pub(super) fn words(text: &str) -> impl Iterator<Item = String> {
    let one_sigma = |letter| if letter == 'ς' { 'σ' } else { letter };
    let lower = move |word: &str| word.chars().map(case::lower).map(one_sigma).collect();
    text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).map(lower)
}

/// Whether a request that is taken for an edit could as well be another user's, whose history is much the same.
///
/// The answer affects only the recall calls that no observed response has made. A host that `reports_calls` should have
/// none of those, so any change to its history raises the doubt.
pub(super) fn may_be_a_strangers(state: &State, intake: &Intake, alignment: &Alignment, reports_calls: bool) -> bool {
    let overlap = alignment.overlap;
    let swaps_turns =
        overlap.dropped_at_end > 1 && overlap.added_at_end > 1 || reports_calls && overlap.dropped_at_end > 0;
    let is_early = overlap.shared <= SHORTEST_OPENING + intake.system_messages.len();
    swaps_turns && !drops_a_one_off(state, intake, alignment)
        || changes_messages(state, alignment) && (is_early || reports_calls)
}

/// Whether the list has lost or changed a message in its midst, other than a system prompt or a clock.
fn changes_messages(state: &State, alignment: &Alignment) -> bool {
    let first_spoken = state.first_spoken();
    alignment.vacated.iter().any(|index| *index >= first_spoken && !state.habits.volatile.contains(index))
}

/// Whether the list has the model's reply where the last request ended with a block of the host's.
fn drops_a_one_off(state: &State, intake: &Intake, alignment: &Alignment) -> bool {
    let overlap = alignment.overlap;
    let first_added = intake.list.len().checked_sub(overlap.added_at_end).and_then(|at| intake.message(at));
    let mut dropped = state.view.iter().flat_map(|view| &view.items[view.position(overlap.end)..]);
    overlap.dropped_at_end <= ONE_OFF
        && dropped.all(|item| item.message.role != Role::Assistant)
        && first_added.is_some_and(|message| message.role == Role::Assistant)
}

/// Whether the request goes on with the conversation that has this state.
pub(super) fn continues(state: &State, intake: &Intake, alignment: &Alignment) -> Result<bool> {
    if !state.habits.has_requests() {
        return Ok(true);
    }
    let (overlap, only_adds) = (alignment.overlap, alignment.only_adds(state));
    if only_adds && overlap.shared > intake.system_messages.len() && state.head.value == intake.head()?.stored {
        return Ok(true);
    }
    // System messages are the same for everybody, so they say nothing about whose conversation it is.
    let shared_prompts = alignment.matched.partition_point(|place| place.position < intake.system_messages.len());
    let shared = overlap.shared - shared_prompts;
    let spoken = state.spoken().min(intake.list.len() - intake.system_messages.len());
    if spoken > 0 && 4 * shared < spoken {
        return Ok(false);
    }
    let first_request = state.requests.first().map_or(0, |first| first.len.saturating_sub(state.first_spoken()));
    let shares_only_an_opening = shared <= first_request.clamp(SHORTEST_OPENING, LONGEST_OPENING);
    if overlap.dropped_at_end >= DIVERGED && (overlap.added_at_end >= DIVERGED || shares_only_an_opening) {
        return Ok(false);
    }
    let changes_messages = changes_messages(state, alignment);
    let departs = overlap.dropped_at_end > 0 && !drops_a_one_off(state, intake, alignment);
    if shares_only_an_opening && changes_messages && departs {
        return Ok(false);
    }
    // A handoff to another agent keeps the whole history. A request for a title may too, but it has no tools.
    let (own, other) = (Voice::of_conversation(state), Voice::of_request(intake)?);
    let keeps_history = !changes_messages && overlap.dropped_at_end == 0;
    if !own.is_like(&other) && (!keeps_history || own.has_tools() && !other.has_tools()) {
        return Ok(false);
    }
    if state.attached_at == 0 {
        return Ok(true);
    }
    // Pins and subagents must not pass to a stranger, so where there are any, doubt counts against the request.
    let departs = departs && overlap.end < state.attached_at;
    Ok(match shares_only_an_opening {
        true => !departs && !changes_messages && own.words == other.words,
        // Editing a message or asking again adds one message at most.
        false => !departs || overlap.added_at_end <= 1,
    })
}
