//! The router, which finds the conversation that a request continues, or starts one for it.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::align::Alignment;
use super::conversations::Conversations;
use super::likeness::{self, Voice};
use crate::base::error::Result;
use crate::formats::fingerprint::chain;
use crate::log::{ConversationKey, Digest, Record, RelatedSession, Side};
use crate::model::event::EventDetail;

/// A side conversation is known by this many of its latest messages.
const MARKS: usize = 4;
/// Its marks are renewed once this many messages have followed them.
const MARKS_LAST: usize = 16;
/// Of the side conversations whose marks a request holds, this many are opened and compared with it.
const MOST_CANDIDATES: usize = 3;

impl Conversations {
    /// Gives the request to the main conversation, whatever it holds.
    pub(super) fn place_in_main(&mut self) -> Result<(ConversationKey, Alignment)> {
        let (main, reports_calls) = (self.directory().main, !self.directory().calls.is_empty());
        let (conversation, intake, cursor) = self.parts(main);
        let alignment = cursor.align(main, &mut conversation.journal.state, intake);
        let state = conversation.state();
        if alignment.overlap.dropped > 0
            && (likeness::may_be_a_strangers(state, intake, &alignment, reports_calls)
                || !likeness::continues(state, intake, &alignment)?)
        {
            conversation.journal.commit(Record::Switch {})?;
        }
        self.latest.of_main_agent = Some(main);
        Ok((main, alignment))
    }

    /// Gives the request to the conversation that it shares most with, or to a new one.
    pub(super) async fn route(&mut self) -> Result<(ConversationKey, Alignment)> {
        let format = self.intake.head()?.format;
        let mut best: Option<(ConversationKey, Alignment)> = None;
        let fingerprints: Vec<_> = match self.directory().sides.is_empty() {
            true => Vec::new(),
            false => self.intake.list.iter().map(|listed| listed.fingerprint).collect(),
        };
        for key in self.candidates(&fingerprints) {
            let is_main = key == self.directory().main;
            self.open(key).await?;
            let (conversation, intake, cursor) = self.parts(key);
            let is_unused = !conversation.state().habits.has_requests();
            if conversation.format()? != format || is_unused && !is_main && !conversation.journal.is_blank() {
                continue;
            }
            let alignment = cursor.align(key, &mut conversation.journal.state, intake);
            // Unrelated conversations may share later messages, so what ranks first is whether the opening matches.
            let first_spoken = intake.system_messages.len();
            let rank = |Alignment { matched, overlap, .. }: &Alignment| {
                let begins_alike = matched.binary_search_by_key(&first_spoken, |place| place.position).is_ok();
                (begins_alike, overlap.shared, Reverse(overlap.dropped))
            };
            if best.as_ref().is_none_or(|(_, best)| rank(&alignment) > rank(best))
                && (is_unused && is_main
                    || !is_unused && likeness::continues(conversation.state(), intake, &alignment)?)
            {
                best = Some((key, alignment));
            }
        }
        let (key, alignment) = match best {
            Some(best) => best,
            None => self.start_side().await?,
        };
        let reports_calls = !self.directory().calls.is_empty();
        if likeness::may_be_a_strangers(self.get(key).state(), &self.intake, &alignment, reports_calls) {
            self.get_mut(key).journal.commit(Record::Switch {})?;
        }
        self.settle_main(key, &alignment)?;
        if let Some(side) = key {
            self.renew_marks(side)?;
        }
        Ok((key, alignment))
    }

    /// The conversations that a list with these fingerprints may continue, the likeliest first.
    pub(super) fn candidates(&self, fingerprints: &[u64]) -> Vec<ConversationKey> {
        let directory = self.directory();
        let positions: FxHashMap<_, _> = fingerprints.iter().zip(0..).map(|(hash, at)| (Digest(*hash), at)).collect();
        let held = |side: &'_ Side| Vec::from_iter(side.marks.iter().filter_map(|mark| positions.get(mark).copied()));
        let marked = directory.sides.iter().rev().map(|side| (side.key, held(side)));
        let mut marked: Vec<_> = marked.filter(|(_, held)| !held.is_empty()).collect();
        let mut bearers = vec![0_usize; fingerprints.len()];
        marked.iter().flat_map(|(_, held)| held).for_each(|position: &usize| bearers[*position] += 1);
        // Many conversations have the same greeting, so a rare mark counts most, and then a late one.
        let best = |held: &[usize]| held.iter().copied().min_by_key(|&at| (bearers[at], Reverse(at))).unwrap_or(0);
        marked.sort_by_cached_key(|(_, held)| fingerprints.len() - best(held));
        marked.sort_by_cached_key(|(_, held)| bearers[best(held)]);
        let last = self.latest.request.map(|ticket| ticket.conversation).filter(|key| directory.rank(*key).is_some());
        let mut keys = Vec::new();
        let others = marked.into_iter().take(MOST_CANDIDATES).map(|(key, _)| Some(key));
        for key in last.into_iter().chain([directory.main, None]).chain(others) {
            if !keys.contains(&key) {
                keys.push(key);
            }
        }
        keys
    }

    /// Gives marks to the side conversations in a log of version 1, which has none.
    pub(super) async fn mark_old_sides(&mut self) -> Result<()> {
        let unmarked = self.directory().sides.iter().filter(|side| side.marks.is_empty());
        for key in unmarked.map(|side| side.key).collect::<Vec<_>>() {
            let state = self.open(Some(key)).await?.state();
            let mut marks: Vec<_> =
                state.history.from(0).rev().take(MARKS).map(|(_, seen)| Digest(seen.fingerprint)).collect();
            // A log that is gone gets a mark that no message has, so that it is not looked for again.
            marks.extend(marks.is_empty().then_some(key));
            let side = Side { key, marks, recalls: state.head.declares_recall };
            self.home.journal.commit(Record::Side(side))?;
        }
        Ok(())
    }

    async fn start_side(&mut self) -> Result<(ConversationKey, Alignment)> {
        // Two workers that are given different requests at once must not choose the same key.
        let seed =
            self.intake.list.iter().fold(self.home.journal.next_seq(), |hash, listed| chain(hash, listed.fingerprint));
        let key = Digest(xxh3_64_with_seed(self.intake.prompt()?.as_bytes(), seed));
        let (format, origin) =
            (self.intake.head()?.format, RelatedSession { id: self.options.id.clone(), child: true });
        self.home.begin_log()?;
        self.renew_marks(key)?;
        let side = self.open(Some(key)).await?;
        side.options.settings.format = Some(format);
        if side.journal.is_blank() {
            side.begin_log()?;
            side.journal.commit(Record::Origin(origin))?;
        }
        let (side, intake, cursor) = self.parts(Some(key));
        Ok((Some(key), cursor.align(Some(key), &mut side.journal.state, intake)))
    }

    fn renew_marks(&mut self, key: Digest) -> Result<()> {
        let list = &self.intake.list;
        let spoken = &list[self.intake.system_messages.len().min(list.len() - 1)..];
        let latest = |count: usize| spoken.iter().rev().take(count).map(|listed| Digest(listed.fingerprint));
        let side = Side { key, marks: latest(MARKS).collect(), recalls: self.intake.head()?.head.declares_recall };
        let will_do = |known: &Side| {
            let held = known.marks.iter().filter(|mark| latest(MARKS_LAST).any(|own| own == **mark)).count();
            // The messages by which a new conversation is known may all be shared with other conversations.
            *known == side
                || known.recalls == side.recalls && spoken.len() > MARKS_LAST && 2 * held >= known.marks.len()
        };
        match self.directory().sides.iter().rfind(|known| known.key == key) {
            Some(known) if will_do(known) => Ok(()),
            _ => self.home.journal.commit(Record::Side(side)),
        }
    }

    /// Makes the request's conversation the main one if the main agent has gone over to it.
    fn settle_main(&mut self, key: ConversationKey, alignment: &Alignment) -> Result<()> {
        let main_key = self.directory().main;
        if key == main_key {
            self.latest.of_main_agent = Some(key);
            return Ok(());
        }
        let (main, own) = (self.get(main_key).state(), self.get(key).state());
        if own.format() != self.home.state().format() {
            return Ok(());
        }
        let (main_voice, voice) = (Voice::of_conversation(main), Voice::of_request(&self.intake)?);
        let (is_same_agent, is_new) = (voice.is_like(&main_voice), !own.habits.has_requests());
        let spoken = self.intake.list.len() - self.intake.system_messages.len();
        let main_is_trivial = main.requests.len() <= 1 && main.spoken() <= 1;
        let follows_itself = match self.latest.request {
            Some(last) => last.conversation == key,
            None => own.cache.last_request > main.cache.last_request,
        };
        let takes_over = if is_new && is_same_agent {
            // The user has edited their first message, or has begun anew.
            spoken <= likeness::SHORTEST_OPENING
        } else if !is_new && self.directory().rank(key) < self.directory().rank(main_key) {
            is_same_agent || alignment.only_adds(own) && !alignment.appended.is_empty()
        } else if is_same_agent {
            follows_itself
        } else {
            // The session's first request may have been one for a title.
            main_is_trivial && !main_voice.has_tools() && (voice.has_tools() || !is_new && spoken > 1)
        };
        let (pins, messages_left) = (main.opening_pins.clone(), main.spoken());
        if is_same_agent || takes_over {
            self.latest.of_main_agent = Some(key);
            // Pins that were made before any request bind the main agent in whichever conversation it starts.
            let journal = &mut self.get_mut(key).journal;
            pins.into_iter().filter(|_| is_new).try_for_each(|text| journal.commit(Record::Pin { text }))?;
        }
        if takes_over {
            self.home.journal.commit(Record::Main { conversation: key })?;
            if is_new && is_same_agent && messages_left > spoken.max(1) {
                let position = self.intake.system_messages.len();
                let place = format!("{}[{position}]", self.intake.head()?.format.shape().history);
                self.host.report(EventDetail::Branch { place, messages_left });
            }
        }
        Ok(())
    }
}
