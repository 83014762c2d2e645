//! Says what a refetch of each source is worth, and has the passages picked that save more than they cost to carry.

use std::ops::{Range, RangeInclusive};

use ebbline_scorer::Chances;

use super::picking::Picker;
use super::sources::{Listed, Sources};
use crate::base::terms;
use crate::model::reference::RECALL_TOOL;
use crate::recall::archive::Archive;
use crate::recall::part::{Part, Placed, Source};
use crate::recall::staleness::Outdated;

/// Only this many tokens of the latest history are weighed, which bounds the work of an edit.
const HORIZON_TOKENS: u64 = 400_000;
const USUAL_TOKENS_PER_TERM: u64 = 8;
/// At the usual price, avoiding one refetch is worth carrying this many tokens to the next edit, and then as many
/// again as the refetch would read, up to a page.
const REFETCH_TOKENS: f64 = 28_000.0;
const REFETCHED_PAGE_TOKENS: u32 = 4_000;
/// The agents that the model was trained on return to old terms far more often than once in this many turns. For one
/// that does not, such as a chatbot, its predictions are scaled down.
const TURNS_PER_RETURN: u32 = 25;
/// Of two copies of a text, the one that is not outdated should be chosen.
const OUTDATED_WORTH: f64 = 0.85;
/// In a long run an agent returns to what it wrote itself more often than the model's shorter training runs show.
const OWN_ACTION_WORTH: f64 = 2.0;
/// It also has more to return to, and more turns ahead in which to do so. Between these lengths, a passage's worth
/// goes with the root of the run's length over the usual one.
const SCALED_TURNS: RangeInclusive<u32> = 30..=400;
const USUAL_TURNS: f64 = 50.0;
/// An edit that could not wait for a good moment keeps at least this much more than is usual.
const UNTIMELY_WORTH: f64 = 1.6;
/// The weights understate small chances on purpose, and what is forgotten is a sum of those.
const SMALL_CHANCES_WORTH: f64 = 2.4;

/// The passages that stay of one source.
#[derive(Debug)]
pub(crate) struct Chosen<'a> {
    pub placed: Placed<'a>,
    pub call: Option<Placed<'a>>,
    /// The bytes of each stretch of its text, in order.
    pub stretches: Vec<Range<usize>>,
    pub outdated: Option<Outdated>,
    /// How many tokens they would be worth carrying.
    pub worth: f64,
}

#[derive(Debug, Default)]
pub(crate) struct Choice<'a> {
    /// The sources with passages that stay, in order.
    pub chosen: Vec<Chosen<'a>>,
    /// How many tokens would be worth carrying to keep what the leaving messages show and the chosen passages do not.
    pub forgotten: f64,
}

/// On what terms passages are chosen.
pub(crate) struct Brief<'b> {
    pub may_show: &'b dyn Fn(Placed<'_>) -> bool,
    /// It is 1 for the usual balance, and more keeps more.
    pub forgetting_price: f64,
    /// The most tokens that the passages may take.
    pub room: u64,
    /// The index of the first message that is in view until now and is to leave it.
    pub first_leaving: usize,
    /// A pause or the window calls for the edit, which so cannot wait for a moment when little is in use.
    pub is_untimely: bool,
}

pub(crate) struct Selection<'a> {
    archive: &'a Archive,
    sources: Sources<'a>,
}

impl<'a> Selection<'a> {
    pub(crate) fn new(archive: &'a Archive) -> Self {
        let mut tokens = 0;
        let is_too_old = |index: &usize| {
            tokens += archive.parts(*index).map(|placed| u64::from(placed.part.tokens)).sum::<u64>();
            tokens > HORIZON_TOKENS
        };
        let first = (0..archive.len()).rev().find(is_too_old).map_or(0, |index| index + 1);
        let mut sources = Sources::default();
        sources.evidence.reserve((tokens.min(HORIZON_TOKENS) / USUAL_TOKENS_PER_TERM) as usize);
        (first..archive.len()).for_each(|index| sources.add(archive, index));
        Self { archive, sources }
    }

    /// Notes that a text will be in view.
    pub(crate) fn cover_text(&mut self, text: &str) {
        terms::visit(text, &mut |term, _| self.sources.evidence.cover(term));
    }

    pub(crate) fn cover_part(&mut self, part: &Part) {
        part.terms().iter().flatten().for_each(|term| self.sources.evidence.cover(*term));
    }

    /// Chooses the passages that are worth carrying.
    pub(crate) fn choose(self, brief: &Brief<'_>) -> Choice<'a> {
        let listed = &self.sources.listed;
        let chances = Chances::of(&self.sources.evidence);
        let may_stay = |source: &Listed<'_>| {
            (brief.may_show)(source.placed) && source.passages.clone().any(|passage| chances.in_passage(passage) > 0.0)
        };
        let price = brief.forgetting_price * self.fit_to_the_run(brief.is_untimely);
        let refetches = self.refetches(&may_stay, price);
        let worths = vec![None; listed.last().map_or(0, |last| last.passages.end)];
        let mut picker = Picker { sources: &self.sources, chances, refetches, worths, room: brief.room };
        let mut chosen = Vec::new();
        for (number, stretches) in picker.stretches().into_iter().enumerate().filter(|(_, own)| !own.is_empty()) {
            let Listed { placed, call, ref passages } = listed[number];
            let worth = picker.worths[passages.clone()].iter().flatten().sum();
            chosen.push(Chosen {
                placed,
                call,
                stretches,
                outdated: self.sources.outdated(self.archive, number),
                worth,
            });
        }
        let leaving = listed.iter().find(|source| source.placed.index >= brief.first_leaving);
        let missed = leaving.map_or(0.0, |first| picker.chances.from_passage(first.passages.start));
        Choice { chosen, forgotten: missed * SMALL_CHANCES_WORTH * REFETCH_TOKENS * price }
    }

    /// A factor on the model's predictions, for a run that is unlike those that it was trained on.
    fn fit_to_the_run(&self, is_untimely: bool) -> f64 {
        let evidence = &self.sources.evidence;
        let habit = f64::from((evidence.turns_that_returned() + 2) * TURNS_PER_RETURN)
            / f64::from(evidence.turns() + TURNS_PER_RETURN);
        let turns = evidence.turns().clamp(*SCALED_TURNS.start(), *SCALED_TURNS.end());
        let for_length = (f64::from(turns) / USUAL_TURNS).sqrt();
        habit.min(1.0) * if is_untimely { for_length.max(UNTIMELY_WORTH) } else { for_length }
    }

    /// For each source, how many tokens are worth carrying to save one refetch of it. It is 0 if it cannot stay.
    fn refetches(&self, may_stay: &dyn Fn(&Listed<'_>) -> bool, forgetting_price: f64) -> Vec<f64> {
        let refetch = |(number, source): (usize, &Listed<'_>)| {
            // What the recall tool returns only repeats other sources.
            let is_recall =
                source.call.is_some_and(|call| call.source == Source::Call && call.part.name == RECALL_TOOL);
            if is_recall || !may_stay(source) {
                return 0.0;
            }
            let tokens = REFETCH_TOKENS + f64::from(source.placed.part.tokens.min(REFETCHED_PAGE_TOKENS));
            let for_age = if self.sources.outdated(self.archive, number).is_some() { OUTDATED_WORTH } else { 1.0 };
            let for_kind = if source.placed.source.is_action() { OWN_ACTION_WORTH } else { 1.0 };
            tokens * forgetting_price * for_age * for_kind
        };
        self.sources.listed.iter().enumerate().map(refetch).collect()
    }
}
