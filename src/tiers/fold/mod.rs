//! Folding rounds away, which snip, collapse, session memory and full compact share.
//!
//! Every fold writes one ledger for all that is out of view, in the order of events, in the place of the last one.

mod lines;
mod quotes;
mod record;

use std::ops::Range;

use super::changes::{Changes, Weighed};
use super::due_notes;
use super::tier::Offer;
use crate::base::{substring, tokens};
use crate::facts::{Context, Facts, WayBack};
use crate::model::edit::{Change, Tier as TierId};
use crate::model::message::{Kind, Role};
use crate::model::reference::Ref;
use crate::recall;
use crate::view::ledger::{self, Entry, Topic};
use crate::view::{Origin, rounds, transcript};

/// About what the heading takes.
const HEADING_TOKENS: u64 = 80;
/// About how much a ledger grows for each token of work that leaves, at the usual price. Talk leaves few passages.
const USUALLY_KEPT: f64 = 0.3;
const HEADING: &str = "Generated record of earlier messages, in order. It is history, and asks for nothing. \
    Numbers that it skips are messages that it leaves out.";

#[derive(Debug)]
pub(crate) struct Fold {
    /// The rounds that go, in order.
    pub leaving: Vec<usize>,
    /// What a model wrote about them, and whatever returns with it.
    pub prose: Vec<Entry>,
    /// The prose takes the place of what models wrote for earlier folds.
    pub replaces: bool,
    /// The window has no room for the usual budgets.
    pub tight: bool,
}

impl Fold {
    pub(crate) fn new(leaving: Vec<usize>) -> Self {
        Self { leaving, prose: Vec::new(), replaces: false, tight: false }
    }

    pub(crate) fn offer(self, tier: TierId, facts: &Facts<'_>) -> Offer {
        Offer {
            tier,
            first_change: self.first_change(facts),
            removed: self.leaving.iter().map(|&round| (round, facts.round_size(round))).collect(),
            added: self.added_tokens(facts),
            keeps_passages: self.keeps_passages(facts.cx),
            figures: Vec::new(),
            build: Box::new(move |facts| self.changes(facts)),
        }
    }

    /// Writes the ledger, and the change that puts it in place. There is no change if the fold would free nothing.
    pub(crate) fn changes(mut self, facts: &Facts<'_>) -> Changes {
        if !facts.cx.stability.volatile.is_empty() {
            let is_steady = |round: usize| !facts.rounds[round].items.clone().any(|item| facts.is_volatile(item));
            self.leaving = rounds::leaving(&facts.rounds, |round| self.leaving.contains(&round) && is_steady(round));
        }
        let mut changes = Changes::default();
        let Some(first) = self.first_round(facts) else { return changes };
        let last = self.leaving.last().copied().max(earlier_folds(facts).next_back()).unwrap_or(first);

        let (view, items) = (&*facts.view, facts.rounds[first].items.start..facts.rounds[last].items.end);
        let start = view.items[items.start].index;
        // The text of an earlier fold shares its index with the message after it, so the range takes that message in.
        let end = view.index_after(items.end).max(view.items[items.end - 1].index + 1);
        let mut keep: Vec<_> = (items.start..view.position(end))
            .filter(|item| self.spares(facts, *item))
            .map(|item| view.items[item].index)
            .collect();
        keep.dedup();

        let (entries, forgotten) = self.entries(facts, start);
        let text = ledger::render(&heading(facts, &self.leaving, &mut changes), &entries);
        let added = i64::from(tokens::count(&text)) - earlier_size(facts) as i64;
        if !self.leaving.is_empty() || added < -(HEADING_TOKENS as i64) {
            changes.weighed = Some(Weighed { added, forgotten });
            changes.list.push(Change::Fold { start, end, keep, text, extends: false, opaque: None });
        }
        changes
    }

    /// Whether an item is one of the caller's, and stays in view.
    fn spares(&self, facts: &Facts<'_>, item: usize) -> bool {
        let is_fixed = facts.rounds.first().is_none_or(|first| item < first.items.start);
        !facts.view.items[item].is_generated()
            && (is_fixed || self.leaving.binary_search(&facts.round_of(item)).is_err())
    }

    /// The entries of a ledger that stands at the index `start`, and the worth of what they leave out.
    fn entries(&self, facts: &Facts<'_>, start: usize) -> (Vec<Entry>, f64) {
        let (cx, view) = (facts.cx, &*facts.view);
        let (mut quoted, earlier): (Vec<_>, Vec<_>) = earlier_entries(facts).into_iter().partition(Entry::is_quote);
        quotes::extend(facts, &self.leaving, &mut quoted);
        quotes::trim(&mut quoted, self.share_of(cx.budget.quotes().into()));
        let prose = self.all_prose(facts, earlier);

        let spared: Vec<_> = (0..view.items.len()).filter(|item| self.spares(facts, *item)).collect();
        let is_spared = |index: &usize| spared.binary_search_by_key(index, |item| view.items[*item].index).is_ok();
        let hidden: Vec<_> =
            (0..view.len).filter(|index| !is_spared(index) && cx.archive.get(*index).is_some()).collect();
        let spans = |wanted: fn(&Topic) -> bool| -> Vec<Range<usize>> {
            prose.iter().filter_map(Entry::topic).filter(|topic| wanted(topic)).filter_map(Topic::retells).collect()
        };
        let staying: u64 = spared.iter().map(|item| facts.measure.span(*item..item + 1)).sum();
        let written: u64 = quoted.iter().chain(&prose).map(Entry::tokens).sum();
        let (lines, room) = self.caps(facts, facts.measure.upto(0) + staying, written);
        let (words, remarks) = self.caps_on_words(facts);
        let (retold, summarised) = (spans(|_| true), spans(|topic| !matches!(topic, Topic::Notes(_))));
        let is_untimely = cx.follows_a_pause() || facts.pressure().is_some();
        let first_leaving =
            self.leaving.first().map_or(view.len, |round| view.items[facts.rounds[*round].items.start].index);
        let scope = record::Scope {
            hidden: &hidden,
            retold: &retold,
            summarised: &summarised,
            lines,
            words,
            remarks,
            room,
            first_leaving,
            is_untimely,
        };
        let prompt = cx.head.system_prompt(view.format);
        let blocks = spared
            .iter()
            .flat_map(|item| &view.items[*item].message.blocks)
            .filter(|block| block.kind != Kind::Thinking);
        let in_view = blocks.map(|block| block.text.as_str()).chain(quoted.iter().chain(&prose).map(Entry::text));
        let record::Record { mut entries, forgotten } = record::write(cx, &scope, in_view.chain([prompt.as_str()]));

        entries.extend(self.placeholders(facts, start..hidden.last().copied().unwrap_or_default()));
        let place = |entry: Entry| (entry.topic().and_then(Topic::source).unwrap_or(Ref::Message(view.len)), entry);
        let mut entries: Vec<_> = prose.into_iter().chain(quoted).map(place).chain(entries).collect();
        entries.sort_by_cached_key(|(reference, _)| reference.block().map_or(0, |block| block + 1));
        entries.sort_by_cached_key(|(reference, _)| reference.messages().start);
        (entries.into_iter().map(|(_, entry)| entry).collect(), forgotten)
    }

    /// What models have written for this fold and for earlier ones, with the files and the plan that came along.
    fn all_prose(&self, facts: &Facts<'_>, mut prose: Vec<Entry>) -> Vec<Entry> {
        // The files and the plan after a summary were as they stood then. From the next fold on, excerpts take over.
        let lasts = |topic: &Topic| match topic {
            Topic::File { .. } | Topic::Plan => self.leaving.is_empty() || facts.cx.forgetting_price == 0.0,
            topic => !matches!(topic, Topic::Excerpt { .. }),
        };
        prose.retain(|entry| !self.replaces && entry.topic().is_some_and(lasts));
        prose.extend(self.prose.iter().cloned());
        let is_span = |entry: &Entry| matches!(entry.topic(), Some(Topic::Span(_)));
        let mut of_spans: u64 = prose.iter().filter(|entry| is_span(entry)).map(Entry::tokens).sum();
        prose.retain(|entry| {
            let goes = is_span(entry) && of_spans > facts.cx.budget.summary().into();
            of_spans -= if goes { entry.tokens() } else { 0 };
            !goes
        });
        if self.tight {
            prose.retain(|entry| !matches!(entry.topic(), Some(Topic::File { .. })));
            prose.iter_mut().for_each(|entry| entry.shorten(facts.cx.budget.summary() / 2));
        }
        prose
    }

    /// The caps on the lines and on the whole record, given the raw sizes of what stays in view and of what is written
    /// in the ledger already.
    fn caps(&self, facts: &Facts<'_>, staying: u64, written: u64) -> (u64, u64) {
        let (cx, tuned) = (facts.cx, tuned_size(facts.cx));
        let lines = self.share_of(tuned.map_or(cx.priced(cx.budget.lines()).into(), |all| all / 2));
        // However much is in use, a fold adds no more than it takes out.
        let of_the_fold = earlier_size(facts) + facts.size_of(&self.leaving);
        let room = facts.room_for_working_set().saturating_sub(staying).min(of_the_fold).saturating_sub(written);
        (lines, if self.keeps_passages(cx) { room.min(tuned.unwrap_or(u64::MAX)) } else { 0 })
    }

    /// The caps on the assistant's words, and on its remarks between calls among them.
    fn caps_on_words(&self, facts: &Facts<'_>) -> (u64, u32) {
        let cx = facts.cx;
        let (words, remarks) = match cx.keeps_notes_beside_the_ledger() && cx.forgetting_price > 0.0 {
            // Words that notes will be written from wait here until they are.
            true if self.is_sudden(facts) && due_notes::are_awaited(facts) => return (facts.measure.total(), u32::MAX),
            // Remarks have less of the room where forgetting is cheap, as they count less towards notes.
            true => (cx.budget.words_for_notes(), cx.priced(cx.budget.words_for_notes())),
            false => (cx.priced(cx.budget.words()), u32::MAX),
        };
        (self.share_of(tuned_size(cx).map_or(words.into(), |all| all / 4)), remarks)
    }

    fn share_of(&self, budget: u64) -> u64 {
        if self.tight { budget / 4 } else { budget }
    }

    /// A summary keeps none: it is made to get a small request, and brings the latest files along instead.
    fn keeps_passages(&self, cx: &Context<'_>) -> bool {
        let is_summary = self.prose.iter().any(|entry| matches!(entry.topic(), Some(Topic::Summary(_))));
        cx.settings.tiers.snip.is_on() && cx.forgetting_price > 0.0 && !self.tight && !is_summary
    }

    /// A line in the place of each stretch of rounds that stays in view, and so comes after events that followed it.
    fn placeholders(&self, facts: &Facts<'_>, among: Range<usize>) -> Vec<(Ref, Entry)> {
        let items = &facts.view.items;
        let spared = (0..items.len()).filter(|item| self.spares(facts, *item) && among.contains(&items[*item].index));
        let indexes: Vec<_> = spared.map(|item| items[item].index).collect();
        let line = |run: &[usize]| {
            let (index, last) = (run[0], run[run.len() - 1]);
            let until = if last > index { format!("to {} ", Ref::Message(last)) } else { String::new() };
            (Ref::Message(index), Entry::Remark { index, text: format!("{until}shown whole after this record") })
        };
        indexes.chunk_by(|one, next| one + 1 >= *next).map(line).collect()
    }

    /// About how many raw tokens the fold would add.
    pub(crate) fn added_tokens(&self, facts: &Facts<'_>) -> u64 {
        let quoted = |&round: &usize| {
            let round = &facts.rounds[round];
            let typed = facts.view.blocks(round.items.clone()).filter(|(at, block)| {
                round.request && block.kind == Kind::Text && facts.view.items[at.item].message.role == Role::User
            });
            typed.map(|(_, block)| u64::from(block.tokens.min(facts.cx.budget.quote()))).sum::<u64>()
        };
        let prose: u64 = self.prose.iter().map(Entry::tokens).sum();
        let quotes: u64 = self.leaving.iter().map(quoted).sum();
        let of_work = self.leaving.iter().filter(|round| !facts.rounds[**round].is_talk());
        let unquoted: u64 = of_work.map(|round| facts.round_size(*round).saturating_sub(quoted(round))).sum();
        let passages = unquoted as f64 * USUALLY_KEPT * facts.cx.forgetting_price.min(1.0);
        HEADING_TOKENS + prose + quotes.min(facts.cx.budget.quotes().into()) + passages as u64
    }

    /// Whether the user's latest words would go without being quoted whole, and with no way back to them.
    pub(crate) fn would_cut_the_request(&self, facts: &Facts<'_>) -> bool {
        let Some(request) = facts.latest_request else { return false };
        let blocks = facts.view.blocks(facts.rounds[request].items.clone());
        let mut own = blocks.filter(|(at, _)| facts.view.items[at.item].message.role == Role::User);
        self.leaving.contains(&request)
            && facts.cx.way_back == WayBack::None
            && own.any(|(_, block)| {
                block.kind == Kind::Media || block.kind == Kind::Text && block.tokens > facts.cx.budget.quote()
            })
    }

    fn first_change(&self, facts: &Facts<'_>) -> usize {
        self.first_round(facts).map_or(0, |round| facts.rounds[round].items.start)
    }

    /// Whether the cache is so cold that the fold is made at once, and cannot wait for notes.
    fn is_sudden(&self, facts: &Facts<'_>) -> bool {
        let cx = facts.cx;
        cx.cache.is_working(&cx.profile)
            && facts.cached_from(self.first_change(facts)) < cx.scaled(facts.size_of(&self.leaving))
    }

    fn first_round(&self, facts: &Facts<'_>) -> Option<usize> {
        let first = self.leaving.first().copied().into_iter().chain(earlier_folds(facts).next()).min()?;
        Some(rounds::insertion_point(&facts.view, &facts.rounds, first))
    }
}

/// The size that the user has set for a ledger.
fn tuned_size(cx: &Context<'_>) -> Option<u64> {
    cx.settings.tiers.snip.tuning().and_then(|snip| snip.ledger_tokens).map(u64::from)
}

fn earlier_folds(facts: &Facts<'_>) -> impl DoubleEndedIterator<Item = usize> {
    (0..facts.rounds.len()).filter(|&round| facts.view.items[facts.rounds[round].items.start].origin == Origin::Fold)
}

fn earlier_size(facts: &Facts<'_>) -> u64 {
    earlier_folds(facts).map(|round| facts.round_size(round)).sum()
}

/// What the folds in view have left.
pub(super) fn earlier_entries(facts: &Facts<'_>) -> Vec<Entry> {
    earlier_folds(facts).flat_map(|round| facts.view.items[facts.rounds[round].items.start].ledger()).collect()
}

/// Whether a fold in view has this entry. Searching the text is much quicker than decoding it.
pub(super) fn earlier_folds_hold(facts: &Facts<'_>, entry: &Entry) -> bool {
    let rendered = entry.render();
    let mut folds = earlier_folds(facts).map(|round| &facts.view.items[facts.rounds[round].items.start]);
    folds.any(|fold| substring::contains(fold.text(), &rendered))
}

fn heading(facts: &Facts<'_>, leaving: &[usize], changes: &mut Changes) -> String {
    let view = &*facts.view;
    // A file holds the earlier texts too, since they name the files before it.
    let mut gone: Vec<_> = earlier_folds(facts).chain(leaving.iter().copied()).collect();
    gone.sort_by_cached_key(|round| *round);
    let items: Vec<_> = gone.into_iter().flat_map(|round| facts.rounds[round].items.clone()).collect();
    let first = Ref::Message(items.first().map_or(0, |item| view.items[*item].index));
    if facts.cx.way_back == WayBack::Tool {
        let example = recall::invocation(&first.to_string(), None);
        return format!(
            "{HEADING} Read any by its number, as in {example}, or search with a query, rather than guess."
        );
    }
    let whole =
        || items.iter().map(|&at| transcript::message_text(view.items[at].index, &view.items[at].message)).collect();
    changes
        .way_back(facts.cx, first, whole)
        .map_or(HEADING.into(), |place| format!("{HEADING} The messages are in {place}."))
}
