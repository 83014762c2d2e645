//! Chooses passages greedily, by the refetches that they would still save for each token, until carrying costs more.

use std::collections::BinaryHeap;

use ebbline_scorer::Chances;
use ordered_float::OrderedFloat;

use super::sources::{Listed, Sources};
use crate::base::terms;
use crate::model::reference::RECALL_TOOL;
use crate::recall::archive::{Archive, Part, Placed, Source};
use crate::recall::staleness::Outdated;

/// Only this many tokens of the latest history are weighed, which bounds the work of an edit.
const HORIZON_TOKENS: u64 = 400_000;
const USUAL_TOKENS_PER_TERM: u64 = 8;
/// The label of a source's excerpt, which its passages share, and the mark for a gap.
const FRAME_TOKENS: u32 = 45;
const GAP_TOKENS: u32 = 3;
/// At the usual price, avoiding one refetch is worth carrying this many tokens to the next edit, and then as many
/// again as the refetch would read, up to a page.
const REFETCH_TOKENS: f64 = 36_000.0;
const REFETCHED_PAGE_TOKENS: u32 = 4_000;
/// The agents that the model was trained on return to old terms far more often than once in this many turns. For one
/// that does not, such as a chatbot, its predictions are scaled down.
const TURNS_PER_RETURN: u32 = 25;
/// Of two copies of a text, the one that is not outdated should be chosen.
const OUTDATED_WORTH: f64 = 0.85;
/// In a long run an agent returns to what it wrote itself more often than the model's shorter training runs show.
const OWN_ACTION_WORTH: f64 = 2.0;

/// The passages that stay of one source.
#[derive(Debug)]
pub(crate) struct Chosen<'a> {
    pub placed: Placed<'a>,
    pub call: Option<Placed<'a>>,
    /// Their numbers within the source, in order.
    pub passages: Vec<usize>,
    pub outdated: Option<Outdated>,
    /// How many tokens they would be worth carrying.
    pub worth: f64,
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

    /// Returns the sources with passages that are worth carrying, in order. They come from the parts for which `may_show`
    /// holds, and take at most `room` tokens. `forgetting_price` is 1 for the usual balance, and more keeps more.
    pub(crate) fn choose(
        self,
        may_show: &dyn Fn(Placed<'_>) -> bool,
        forgetting_price: f64,
        mut room: u64,
    ) -> Vec<Chosen<'a>> {
        let (listed, evidence) = (&self.sources.listed, &self.sources.evidence);
        let mut chances = Chances::of(evidence);
        let may_stay = |source: &Listed<'_>| {
            may_show(source.placed) && source.passages.clone().any(|passage| chances.in_passage(passage) > 0.0)
        };
        let refetches = self.refetches(&may_stay, forgetting_price);
        let mut worths = vec![None; listed.last().map_or(0, |last| last.passages.end)];
        let weigh = |passage: usize, chances: &Chances<'_>, worths: &[Option<f64>]| {
            let number = evidence.source_of(passage);
            let source = &listed[number];
            // A reply may correct itself further on, so it is kept from some passage to its end.
            let end = if source.placed.source == Source::Reply { source.passages.end } else { passage + 1 };
            let span = passage..(passage..end).find(|later| worths[*later].is_some()).unwrap_or(end);
            let own =
                &source.placed.part.passages()[span.start - source.passages.start..span.end - source.passages.start];
            let tokens = own.iter().map(|passage| passage.tokens).sum::<u32>() + GAP_TOKENS;
            (chances.in_passage(passage) * refetches[number], tokens, span)
        };

        let (mut queue, mut frames) = (BinaryHeap::new(), vec![0; listed.len()]);
        for (number, source) in listed.iter().enumerate().filter(|(number, _)| refetches[*number] > 0.0) {
            let replaced = source.placed.part.replaced_text();
            let own = source.passages.clone().zip(source.placed.part.passages());
            let current = own.filter(|(_, own)| !replaced.contains(&own.bytes.start));
            let weighed = current.map(|(passage, _)| (passage, weigh(passage, &chances, &worths)));
            let worthy: Vec<_> = weighed.filter(|(_, (worth, tokens, _))| *worth > f64::from(*tokens)).collect();
            frames[number] = FRAME_TOKENS / worthy.len().clamp(1, 4) as u32;
            let rate = |worth: f64, tokens: u32| OrderedFloat(worth / f64::from(tokens + frames[number]));
            queue.extend(worthy.into_iter().map(|(passage, (worth, tokens, _))| (rate(worth, tokens), passage)));
        }
        while let Some((_, passage)) = queue.pop() {
            // A passage loses worth as others that show the same terms are chosen.
            let (worth, tokens, span) = weigh(passage, &chances, &worths);
            let tokens = tokens + frames[evidence.source_of(passage)];
            let rate = OrderedFloat(worth / f64::from(tokens));
            if *rate <= 1.0 || u64::from(tokens) > room {
                continue;
            }
            if queue.peek().is_some_and(|(next, _)| *next > rate) {
                queue.push((rate, passage));
                continue;
            }
            room -= u64::from(tokens);
            for chosen in span {
                worths[chosen] = Some(if chosen == passage { worth } else { 0.0 });
                chances.cover(chosen);
            }
        }
        (0..listed.len()).filter_map(|number| self.chosen(number, &worths[listed[number].passages.clone()])).collect()
    }

    /// For each source, how many tokens are worth carrying to save one refetch of it. It is 0 if it cannot stay.
    fn refetches(&self, may_stay: &dyn Fn(&Listed<'_>) -> bool, forgetting_price: f64) -> Vec<f64> {
        let evidence = &self.sources.evidence;
        let habit = f64::from((evidence.turns_that_returned() + 2) * TURNS_PER_RETURN)
            / f64::from(evidence.turns() + TURNS_PER_RETURN);
        let forgetting_price = forgetting_price * habit.min(1.0);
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

    fn chosen(&self, number: usize, worths: &[Option<f64>]) -> Option<Chosen<'a>> {
        let Listed { placed, call, .. } = self.sources.listed[number];
        let passages: Vec<_> = (0..worths.len()).filter(|at| worths[*at].is_some()).collect();
        (!passages.is_empty()).then(|| Chosen {
            placed,
            call,
            passages,
            outdated: self.sources.outdated(self.archive, number),
            worth: worths.iter().flatten().sum(),
        })
    }
}
