//! Bring back: when the user's new message clearly concerns something out of view, its passages go behind that
//! message. The model has not seen the message yet, so this costs no cache and invalidates no thinking.

use super::changes::Changes;
use super::excerpt;
use super::tier::{Action, Proposal, Stage, Terms, Tier, TierInfo};
use crate::base::arithmetic::rank;
use crate::base::tokens;
use crate::facts::{Context, Facts};
use crate::model::edit::{Change, Tier as TierId};
use crate::model::message::{Kind, Role};
use crate::model::profile::Provider;
use crate::model::reason::ReasonCode;
use crate::recall::index::Hit;
use crate::recall::revisions;
use crate::recall::search::{self, Wording};
use crate::view::ledger::{self, Entry};
use crate::view::voice::Voice;
use crate::view::{At, Origin, cues};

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
/// A host may add texts of its own behind the user's, so this many of the last are each searched for.
const MOST_QUERIES: usize = 3;

pub(super) struct BringBack;

/// The user's new texts at the end of the view, the last first, if anything has left it.
pub(crate) fn occasions(facts: &Facts<'_>) -> Vec<At> {
    let (cx, view) = (facts.cx, &*facts.view);
    let unseen = view.position(cx.sent)..view.items.len();
    // System messages and the start of a reply may follow them. Thinking there would be bound to the message as it is.
    let is_trailing = |item: &usize| {
        let message = &view.items[*item].message;
        message.role != Role::User && message.has_only(Kind::Text)
    };
    let users_turn =
        unseen.rev().skip_while(is_trailing).take_while(|item| view.items[*item].message.role != Role::Assistant);
    let texts = users_turn.flat_map(|item| view.blocks(item..item + 1).rev()).filter(|(at, block)| {
        let item = &view.items[at.item];
        (item.origin, item.message.role, block.kind) == (Origin::Original, Role::User, Kind::Text)
            && Voice::of(&item.message, block) == Voice::User
    });
    let said: Vec<_> = texts.map(|(at, _)| at).take(MOST_QUERIES).collect();
    let is_due =
        BringBack.is_on(cx) && !cx.held && said.first().is_some_and(|at| view.items[at.item].patches.is_empty());
    if is_due && view.items.iter().any(|item| item.origin == Origin::Fold) { said } else { Vec::new() }
}

/// What is out of view and matches one of the user's texts.
struct Matches<'a> {
    hits: Vec<Hit<'a>>,
    best: f64,
    threshold: f64,
}

impl<'a> Matches<'a> {
    fn of(cx: &Context<'a>, said: &str, is_hidden: &dyn Fn(usize) -> bool) -> Self {
        let query = [tokens::prefix(said, QUERY_TOKENS / 2), tokens::suffix(said, QUERY_TOKENS / 2)].join("\n");
        let hits = search::with_replies(cx.archive, cx.index.find(cx.archive, &query, is_hidden), is_hidden);
        Self { best: hits.first().map_or(0.0, |hit| hit.score), threshold: least_score(cx, &query), hits }
    }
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
        let (said, is_hidden) = (occasions(facts), |message: usize| view.find(message).is_none());
        let mut queries = Vec::new();
        for text in said.iter().map(|at| view.block(*at).text.as_str()) {
            queries.push(text);
            queries.extend(cues::last_question(text));
        }
        let all = queries.iter().map(|query| Matches::of(cx, query, &is_hidden));
        let Some(Matches { hits, best, threshold }) = all.max_by_key(|own| rank(own.best / own.threshold)) else {
            return Vec::new();
        };
        let tuned = cx.settings.tiers.bring_back.tuning().and_then(|tier| tier.max_tokens);
        let spare = u64::from(cx.budget.aim).saturating_sub(facts.tokens_at_most()) / 4;
        let room = u64::from(tuned.unwrap_or(cx.budget.brought_back())).min(spare) as u32;

        let (least, shown) = (threshold.max(best * NEARLY_AS_GOOD), view.excerpting_texts());
        let clear = hits.iter().copied().take_while(|hit| hit.score >= least).filter(|hit| !hit.is_among(&shown));
        let mut chosen: Vec<Hit<'_>> = Vec::new();
        for hit in search::distinct(cx.archive, clear) {
            // An answer must not come back without what revised it.
            let group = [hit].into_iter().chain(revisions::of(cx.archive, hit)).chain(latest_variant(&hits, &hit));
            let before = chosen.len();
            for member in group.filter(|member| is_hidden(member.placed.index) && !member.is_among(&shown)) {
                chosen.extend(chosen.iter().all(|other| !other.is_same(&member)).then_some(member));
            }
            if chosen.iter().map(|own| tokens::count(own.text()) + FRAME_TOKENS).sum::<u32>() > room {
                chosen.truncate(before);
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
            message: view.items[said[0].item].index,
            text: ledger::render_recalled(&entries(cx, chosen)),
            // Servers of open models may hand a list of parts to a chat template that takes only a string.
            keeps_string: cx.profile.provider == Provider::Other,
        };
        vec![Proposal::Act(Action::new(TierId::BringBack, ReasonCode::Relevant, figures, Changes::from_iter([change])))]
    }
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
