//! Answers a search with whole passages, each under its reference.

use std::cmp::Reverse;
use std::ops::Range;

use rustc_hash::FxHashSet;
use xxhash_rust::xxh3::xxh3_64;

use super::archive::Archive;
use super::index::{Hit, Index};
use super::part::{Placed, Source};
use super::revisions;
use super::stretches::{self, Ends};
use crate::base::arithmetic::rank;
use crate::base::wrapper::gist;
use crate::base::{case, tokens, words};
use crate::view::transcript::without_headings;

const MOST_HITS: usize = 30;
/// This many of the best hits are followed by the replies that may have revised them.
const REVISED_HITS: usize = 3;
const MOST_TOKENS: u32 = 2_000;
/// A passage is left out if it shares more than this part of its words with a better one.
const NEAR_DUPLICATE: f64 = 0.8;
/// Of texts with at most two passages, this many stay that are so alike, if each has a word of its own.
const MESSAGE_PASSAGES: usize = 2;
const MOST_VARIANTS: usize = 5;
/// A passage with the query in it word for word scores this many times as much.
const EXACT_MATCH: f64 = 2.0;
/// A passage within so many messages of a better hit keeps this share of its score.
const NEAR_MESSAGES: usize = 3;
const NEAR_A_HIT: f64 = 0.6;
/// A reply gets this share of the score of its question, or half as much on top of a score of its own.
const REPLYS_SHARE: f64 = 0.9;
const NAME_CHARS: usize = 64;

/// Where a search looks.
pub(crate) struct Scope<'a> {
    pub messages: Range<usize>,
    pub is_in_view: &'a dyn Fn(usize) -> bool,
    /// The texts of ours that are in view, which show some passages of the other messages.
    pub shown: &'a [&'a str],
    /// What goes ahead of every reference.
    pub prefix: &'a str,
}

/// Returns the best passages that are out of view, or if there are none, the best of the others.
pub(crate) fn search(archive: &Archive, index: &Index, query: &str, scope: &Scope<'_>, page_tokens: u32) -> String {
    let lower = |text: &str| text.chars().map(case::lower).collect::<String>();
    let exact = lower(query);
    let is_exact = |hit: &Hit<'_>| lower(hit.text()).contains(&exact);
    let find =
        |in_view| index.find(archive, query, &|at| scope.messages.contains(&at) && (scope.is_in_view)(at) == in_view);
    let mut hits = with_replies(archive, find(false), &|at| scope.messages.contains(&at) && !(scope.is_in_view)(at));
    let mut texts = FxHashSet::default();
    hits.retain(|hit| texts.insert(xxh3_64(hit.text().as_bytes()) as u32) || is_of_a_deed(archive, hit));
    let is_unseen = |hit: &Hit<'_>| !hit.is_among(scope.shown);
    let has_unseen = hits.iter().any(is_unseen);
    if !has_unseen {
        hits.extend(find(true));
    }
    hits.iter_mut().filter(|hit| is_exact(hit)).for_each(|hit| hit.score *= EXACT_MATCH);

    let (mut answer, mut room) = (String::new(), page_tokens.min(MOST_TOKENS));
    let wanted = spread(hits).filter(|hit| !has_unseen || is_unseen(hit));
    let mut listed: Vec<_> = distinct(archive, wanted).take(MOST_HITS).collect();
    for at in (0..listed.len().min(REVISED_HITS)).rev() {
        let is_new =
            |hit: &Hit<'_>| scope.messages.contains(&hit.placed.index) && !listed.iter().any(|own| own.is_same(hit));
        let later: Vec<_> = revisions::of(archive, listed[at]).into_iter().filter(is_new).collect();
        later.into_iter().rev().for_each(|hit| listed.insert(at + 1, hit));
    }
    for hit in listed {
        let count = hit.placed.part.passages().len();
        let place = if count > 1 { format!(", part {} of {count}", hit.passage + 1) } else { String::new() };
        let outdated = index.outdated(archive, hit.placed).map(|why| format!(", outdated: {why}")).unwrap_or_default();
        let heading = format!(
            "[{}{} {}{place}{outdated}]",
            scope.prefix,
            hit.placed.reference,
            without_headings(&label(archive, hit.placed))
        );
        let text = stretches::shown(&hit.placed.part.text, &[hit.bytes()], Ends::Unmarked);
        let entry = format!("{heading}\n{}\n", without_headings(&text));
        match room.checked_sub(tokens::count(&entry)) {
            Some(left) => (answer, room) = (answer + &entry, left),
            None if answer.is_empty() => return tokens::prefix(&entry, room).into(),
            None => {}
        }
    }
    if answer.is_empty() { "Nothing matches. Try other words.".into() } else { answer.trim_end().into() }
}

/// A question that matches makes its reply a hit too, since the ledger usually shows the one and not the other. The
/// hits stay in order, the best first.
pub(crate) fn with_replies<'a>(
    archive: &'a Archive,
    mut hits: Vec<Hit<'a>>,
    is_wanted: &dyn Fn(usize) -> bool,
) -> Vec<Hit<'a>> {
    let mut answered = FxHashSet::default();
    for question in hits.clone().into_iter().filter(|hit| hit.placed.source == Source::User) {
        let reply = archive
            .parts(question.placed.index + 1)
            .find(|reply| reply.source == Source::Reply && !reply.part.passages().is_empty());
        let Some(placed) = reply.filter(|reply| is_wanted(reply.index) && answered.insert(reply.index)) else {
            continue;
        };
        let score = question.score * REPLYS_SHARE;
        match hits.iter_mut().find(|hit| hit.placed.reference == placed.reference) {
            Some(best) => best.score += score / 2.0,
            None => hits.push(Hit { placed, passage: 0, score }),
        }
    }
    hits.sort_by_cached_key(|hit| usize::MAX - rank(hit.score));
    hits
}

/// Yields the best hit each time, and marks down those near it. Neighbouring messages are on one subject, and the model
/// can read around a hit by its reference.
fn spread(mut hits: Vec<Hit<'_>>) -> impl Iterator<Item = Hit<'_>> {
    std::iter::from_fn(move || {
        let best = hits.remove((0..hits.len()).min_by_key(|at| Reverse(rank(hits[*at].score)))?);
        let near = hits.iter_mut().filter(|hit| hit.placed.index.abs_diff(best.placed.index) <= NEAR_MESSAGES);
        near.for_each(|hit| hit.score *= NEAR_A_HIT);
        Some(best)
    })
}

/// Leaves out the hits that say much the same as a better one. Two whole messages from one template differ in just what
/// matters, such as an amount or a day, so a few of those stay.
pub(crate) fn distinct<'a>(archive: &'a Archive, hits: impl Iterator<Item = Hit<'a>>) -> impl Iterator<Item = Hit<'a>> {
    let mut kept: Vec<Wording> = Vec::new();
    hits.filter(move |hit| {
        let own = Wording::of(hit);
        let most = if hit.placed.part.passages().len() <= MESSAGE_PASSAGES { MOST_VARIANTS } else { 1 };
        let alike: Vec<_> = kept.iter().filter(|other| own.is_like(other)).collect();
        let has_own_word = alike.iter().all(|other| own.shared_with(other) < own.0.len());
        let is_new = alike.len() < most && (has_own_word || is_of_a_deed(archive, hit));
        kept.extend(is_new.then_some(own));
        is_new
    })
}

/// Two refunds are two events, even if their receipts are the same.
fn is_of_a_deed(archive: &Archive, hit: &Hit<'_>) -> bool {
    archive.cause(hit.placed).is_some_and(|call| call.part.action().is_a_deed)
}

/// The distinct words of a passage.
pub(crate) struct Wording(FxHashSet<u32>);

impl Wording {
    pub(crate) fn of(hit: &Hit<'_>) -> Self {
        Self(FxHashSet::from_iter(words::stems(hit.text())))
    }

    fn shared_with(&self, other: &Self) -> usize {
        self.0.intersection(&other.0).count()
    }

    pub(crate) fn is_like(&self, other: &Self) -> bool {
        let shared = self.shared_with(other);
        shared as f64 > NEAR_DUPLICATE * (self.0.len() + other.0.len() - shared) as f64
    }
}

/// Who or what a part is from.
pub(crate) fn label(archive: &Archive, placed: Placed<'_>) -> String {
    let named = |what: &str, name: &str| format!("{what} {}", gist(name, NAME_CHARS)).trim_end().to_owned();
    let tool = archive.cause(placed).filter(|cause| cause.source == Source::Call).map(|call| &call.part.name);
    match (placed.source, tool) {
        (Source::User, _) => named("user", &placed.part.name),
        (Source::Reply | Source::Command, _) => named("assistant", &placed.part.name),
        (Source::Call, _) => named("call of", &placed.part.name),
        (Source::Result, Some(tool)) if placed.part.failed => named("failed result of", tool),
        (Source::Result, Some(tool)) => named("result of", tool),
        (Source::Result | Source::Output, _) => "tool result".into(),
        (Source::Document, _) => named("document", &placed.part.name),
        (Source::Host, _) => "system".into(),
    }
}
