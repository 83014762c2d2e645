//! Bring back: when the user's new message clearly concerns something out of view, its passages go behind that
//! message. The model has not seen the message yet, so this costs no cache and invalidates no thinking.

use super::changes::Changes;
use super::excerpt;
use super::tier::{Action, Proposal, Stage, Terms, Tier, TierInfo};
use crate::base::{tokens, words};
use crate::facts::{Context, Facts};
use crate::model::edit::{Change, Tier as TierId};
use crate::model::message::{Kind, Role};
use crate::model::profile::Provider;
use crate::model::reason::ReasonCode;
use crate::recall::archive::Archive;
use crate::recall::index::Hit;
use crate::recall::part::{Placed, Source};
use crate::recall::search::{self, Wording};
use crate::view::cues::Cue;
use crate::view::ledger::{self, Entry};
use crate::view::voice::Voice;
use crate::view::{At, Origin};

/// The start and the end of a long message say what it is about.
const QUERY_TOKENS: u32 = 200;
/// The frame of an excerpt.
const FRAME_TOKENS: u32 = 30;
/// At the usual price, a passage is brought back from this score on, which takes several rare words in common.
const CLEAR_SCORE: f64 = 100.0;
/// Words score less in a short conversation, where this many that occur nowhere else are enough.
const CLEAR_WORDS: f64 = 4.0;
/// A short question has few words to match. Then most of the score of its rare ones is enough, if that is worth two such.
const MOST_OF_A_QUERY: f64 = 0.8;
const FEWEST_WORDS: f64 = 2.0;
/// The other passages must reach this share of the best one's score.
const NEARLY_AS_GOOD: f64 = 0.7;
/// A reply may be revised within this many messages, as long as the user's later ones are too short for a new subject.
const REVISION_REACH: usize = 6;
const FOLLOW_UP_TOKENS: u32 = 25;

pub(super) struct BringBack;

/// The last text of the user's in a message that is new, if anything has left the view.
pub(crate) fn occasion(facts: &Facts<'_>) -> Option<At> {
    let (cx, view) = (facts.cx, &*facts.view);
    let new = view.position(cx.sent).max(facts.rounds.last()?.items.start)..view.items.len();
    let (at, _) = view.blocks(new).rfind(|(at, block)| {
        let item = &view.items[at.item];
        (item.origin, item.message.role, block.kind) == (Origin::Original, Role::User, Kind::Text)
            && Voice::of(&item.message, block) == Voice::User
    })?;
    let item = &view.items[at.item];
    let is_due = BringBack.is_on(cx) && !cx.held && item.patches.is_empty();
    (is_due && view.items.iter().any(|item| item.origin == Origin::Fold)).then_some(at)
}

impl Tier for BringBack {
    fn info(&self) -> TierInfo {
        TierInfo { id: TierId::BringBack, stage: Stage::Departure, needs_model: false, listed_at: 95 }
    }

    fn is_on(&self, cx: &Context<'_>) -> bool {
        cx.settings.tiers.bring_back.is_on() && cx.forgetting_price > 0.0
    }

    fn propose(&self, facts: &Facts<'_>, _terms: &Terms<'_>) -> Vec<Proposal> {
        let (cx, view) = (facts.cx, &*facts.view);
        let Some(at) = occasion(facts) else { return Vec::new() };
        let said = &view.block(at).text;
        let query = [tokens::prefix(said, QUERY_TOKENS / 2), tokens::suffix(said, QUERY_TOKENS / 2)].join("\n");
        let is_hidden = |message: usize| view.find(message).is_none();
        let hits = search::with_replies(cx.archive, cx.index.find(cx.archive, &query, &is_hidden), &is_hidden);
        let best = hits.first().map_or(0.0, |hit| hit.score);
        let tuned = cx.settings.tiers.bring_back.tuning().and_then(|tier| tier.max_tokens);
        let spare = u64::from(cx.budget.aim).saturating_sub(facts.tokens_at_most()) / 4;
        let mut room = u64::from(tuned.unwrap_or(cx.budget.brought_back())).min(spare) as u32;

        let threshold = least_score(cx, &query);
        let least = threshold.max(best * NEARLY_AS_GOOD);
        let shown = view.excerpting_texts();
        let clear = hits.iter().copied().take_while(|hit| hit.score >= least).filter(|hit| !hit.is_among(&shown));
        let mut fits = |hit: &Hit<'_>| {
            room.checked_sub(tokens::count(hit.text()) + FRAME_TOKENS).map(|left| room = left).is_some()
        };
        let mut chosen: Vec<_> = search::distinct(clear).take_while(&mut fits).collect();
        let later: Vec<_> = chosen
            .iter()
            .flat_map(|hit| revisions(cx.archive, *hit).into_iter().chain(latest_variant(&hits, hit)))
            .collect();
        for hit in later.into_iter().filter(|hit| is_hidden(hit.placed.index) && !hit.is_among(&shown)) {
            if chosen.iter().all(|other| other.placed.reference != hit.placed.reference) && fits(&hit) {
                chosen.push(hit);
            }
        }
        let figures =
            vec![("best_score", best as u64), ("threshold", threshold as u64), ("passages", chosen.len() as u64)];
        if chosen.is_empty() {
            return vec![Proposal::Decline(
                if best > 0.0 { ReasonCode::NotWorthIt } else { ReasonCode::NothingToDo },
                figures,
            )];
        }
        let change = Change::Append {
            message: view.items[at.item].index,
            text: ledger::render_recalled(&entries(cx, chosen)),
            // Servers of open models may hand a list of parts to a chat template that takes only a string.
            keeps_string: cx.profile.provider == Provider::Other,
        };
        vec![Proposal::Act(Action::new(TierId::BringBack, ReasonCode::Relevant, figures, Changes::from_iter([change])))]
    }
}

/// The short replies that may have revised a reply. "I can go down to 4,150" and "Take the other one instead" need not
/// name their subject again, so no search finds them, and the earlier answer must not come back alone.
fn revisions<'a>(archive: &'a Archive, hit: Hit<'a>) -> Vec<Hit<'a>> {
    let (has_figure, correction) = (|hit: &Hit<'_>| hit.text().contains(char::is_numeric), Cue::of_a_correction());
    let revises =
        |later: &Hit<'_>| has_figure(&hit) && has_figure(later) || correction.is_among(&words::stems(later.text()));
    let reach = if hit.placed.source == Source::Reply { REVISION_REACH } else { 0 };
    let later = (hit.placed.index + 1..=hit.placed.index + reach).flat_map(|index| archive.parts(index));
    let is_short = |placed: &Placed<'_>| match placed.source {
        Source::User if placed.index > hit.placed.index + 1 => placed.part.tokens <= FOLLOW_UP_TOKENS,
        _ => placed.part.passages().len() == 1,
    };
    let replies = later.take_while(is_short).filter(|placed| placed.source == Source::Reply);
    replies.map(|placed| Hit { placed, passage: 0, ..hit }).filter(revises).collect()
}

/// The last of the later hits that say the same in nearly the same words, as a new confirmation of a moved date does.
fn latest_variant<'a>(hits: &[Hit<'a>], hit: &Hit<'a>) -> Option<Hit<'a>> {
    let wording = Wording::of(hit);
    let later = hits.iter().filter(|other| other.placed.index > hit.placed.index && other.score > hit.score / 2.0);
    let variants = later.filter(|other| other.text() != hit.text() && wording.is_like(&Wording::of(other)));
    variants.max_by_key(|other| other.placed.index).copied()
}

/// The score from which a passage is likely enough to save a refetch to be worth carrying.
fn least_score(cx: &Context<'_>, query: &str) -> f64 {
    let unique = cx.index.score_of_a_unique_word();
    let of_the_query = (cx.index.score_of_rare_words(query) * MOST_OF_A_QUERY).max(FEWEST_WORDS * unique);
    CLEAR_SCORE.min(CLEAR_WORDS * unique).min(of_the_query) / cx.forgetting_price.sqrt().sqrt()
}

fn entries(cx: &Context<'_>, mut hits: Vec<Hit<'_>>) -> Vec<Entry> {
    hits.sort_by_cached_key(|hit| hit.passage);
    hits.sort_by_cached_key(|hit| hit.placed.part.block);
    hits.sort_by_cached_key(|hit| hit.placed.index);
    let of_one_part = |hits: &[Hit<'_>]| {
        let passages: Vec<_> = hits.iter().map(|hit| hit.passage).collect();
        let placed = hits[0].placed;
        let (from, outdated) =
            (excerpt::label(cx.archive, placed, hits[0].bytes().start), cx.index.outdated(cx.archive, placed));
        excerpt::entry(placed, &placed.part.stretches(&passages), from, outdated)
    };
    hits.chunk_by(|one, next| one.placed.reference == next.placed.reference).map(of_one_part).collect()
}
