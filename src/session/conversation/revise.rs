//! Updates the history to match the caller's list, and keeps the edits and jobs whose messages are unchanged.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::Conversation;
use crate::base::error::Result;
use crate::base::json;
use crate::base::patch::patched;
use crate::formats::markers::unmark;
use crate::log::{Batch, Record, Revision, State, Vacancy};
use crate::model::event::EventDetail;
use crate::model::message::{Kind, Message, Role};
use crate::session::align::{Alignment, Fill, Place};
use crate::session::intake::Intake;
use crate::session::likeness::{ONE_OFF, words};
use crate::view::rounds::head_end;
use crate::view::{Item, View};

/// A repair depends on the messages of its own round, which are assumed to lie this near.
const REPAIR_REACH: usize = 64;

impl Conversation {
    /// Carries out an alignment, and returns where each message of the list now is. With `voids_jobs`, all that a
    /// model has written about the conversation goes too.
    pub(super) async fn revise(
        &mut self,
        intake: &mut Intake,
        mut alignment: Alignment,
        voids_jobs: bool,
    ) -> Result<Vec<Place>> {
        let filling = alignment.fills.iter().map(|fill| fill.place.position);
        intake.read(filling.chain(alignment.appended.iter().copied()).collect()).await?;
        let notes = self.state().notes().to_owned();
        if voids_jobs || !alignment.only_adds(self.state()) {
            let event = self.departure_event(&alignment, intake.list.len())?;
            let is_rewind = alignment.appended.is_empty() || self.state().history.len() - alignment.cut > ONE_OFF;
            if is_rewind && alignment.vacated.is_empty() && alignment.fills.is_empty() && !voids_jobs {
                self.rewind(alignment.cut, !alignment.appended.is_empty()).await?;
            } else {
                self.replace_messages(intake, &mut alignment, voids_jobs).await?;
            }
            event.into_iter().for_each(|event| self.host.report(event));
        }
        if self.state().notes() != notes {
            self.journal.store_notes();
        }
        for &position in &alignment.appended {
            alignment.matched.push(Place { index: self.state().history.len(), position });
            intake
                .message(position)
                .into_iter()
                .for_each(|message| self.journal.commit_message(Arc::clone(message), None));
        }
        Ok(alignment.matched)
    }

    fn departure_event(&self, alignment: &Alignment, list_len: usize) -> Result<Option<EventDetail>> {
        let first_gone = alignment.vacated.first().copied().unwrap_or(alignment.cut);
        let before = alignment.matched[..alignment.matched.partition_point(|place| place.index < first_gone)].last();
        let position = before.map_or(0, |place| place.position + 1).min(list_len);
        let place = format!("{}[{position}]", self.format()?.shape().history);
        let messages_left = alignment.overlap.dropped;
        Ok((messages_left > 0).then_some(EventDetail::Branch { place, messages_left }))
    }

    /// Goes back to the first `messages` messages, and to the edits that had been made by then.
    async fn rewind(&mut self, messages: usize, goes_on: bool) -> Result<()> {
        // The edits of the request that first carried the departing message stand if they touch only what precedes it.
        let stands = |batch: &Batch| {
            batch.ground <= messages
                && (batch.at <= messages || goes_on && batch.after <= messages && batch.reach <= messages)
        };
        self.branch(messages, stands).await
    }

    /// Cuts the history to `messages`, and cancels the edits from the first batch on that does not stand.
    async fn branch(&mut self, messages: usize, stands: impl Fn(&Batch) -> bool) -> Result<()> {
        let (batches, view) = (&self.state().batches, self.view()?);
        let edits = batches.iter().take_while(|batch| stands(batch)).count();
        if edits == batches.len() {
            let record = Record::Branch { messages, edits, cached: view.position(messages) };
            return if messages < view.len { self.journal.commit(record) } else { Ok(()) };
        }
        // An edit cannot be reversed, so the state is made again from the log without those that are cancelled.
        let record = Record::Branch { messages, edits, cached: view.position(messages).min(head_end(view)) };
        let state = self.journal.rebuilt(&record).await?;
        self.journal.commit(record)?;
        self.journal.state = state;
        Ok(())
    }

    /// Takes messages out and puts others in, and leaves the edits of the rest as they are wherever it can.
    async fn replace_messages(
        &mut self,
        intake: &mut Intake,
        alignment: &mut Alignment,
        voids_jobs: bool,
    ) -> Result<()> {
        let (state, view, cut) = (self.state(), self.view()?, alignment.cut);
        // No job has read a volatile message, and what jobs took from the system prompt has been checked already.
        let first_spoken = state.first_spoken();
        let was_read = |index: &usize| *index >= first_spoken && !state.habits.volatile.contains(index);
        let changed = alignment.vacated.iter().copied().chain(alignment.fills.iter().map(|fill| fill.place.index));
        let spoils = changed.filter(was_read).chain((cut < view.len).then_some(cut)).min();
        let spoils = if voids_jobs { Some(0) } else { spoils };
        // A call or a result cannot come into view alone, so a fold around its place must go.
        let unfolds = alignment.fills.iter().find(|fill| {
            let is_folded = fill.place.index < state.fold_end && !state.history.is_unfolded(fill.place.index);
            is_folded && !is_plain(intake, fill) && !fill.is_replacement
        });
        let end = unfolds.map_or(cut, |fill| fill.place.index);
        self.branch(view.len, |batch| batch.span <= end && batch.ground <= spoils.unwrap_or(usize::MAX)).await?;

        let refreshed = self.repairs_to_redo(intake, alignment)?;
        intake.read(refreshed.iter().map(|place| place.position).collect()).await?;
        let state = self.state();
        let vacancy = |fill: &Fill| {
            let was_folded = fill.is_replacement && !state.history.is_unfolded(fill.place.index);
            (fill.place, Vacancy { index: fill.place.index, hidden: was_folded && !is_plain(intake, fill) })
        };
        let again = refreshed.iter().map(|place| (*place, Vacancy { index: place.index, hidden: false }));
        let fills: Vec<_> = alignment.fills.iter().map(vacancy).chain(again).collect();
        alignment.vacated.extend(refreshed.iter().map(|place| place.index));
        alignment.vacated.sort_by_cached_key(|index| *index);
        let revision =
            Revision { spoils, hides_system_prompt: voids_jobs, ..self.revision(intake, alignment, &fills)? };
        self.journal.commit(Record::Revise(revision))?;
        for (place, vacancy) in fills {
            let message = intake.message(place.position).into_iter();
            message.for_each(|message| self.journal.commit_message(Arc::clone(message), Some(vacancy)));
        }
        alignment.matched.extend(alignment.fills.iter().map(|fill| fill.place));
        alignment.matched.sort_by_cached_key(|place| place.index);
        Ok(())
    }

    fn revision(&self, intake: &Intake, alignment: &Alignment, fills: &[(Place, Vacancy)]) -> Result<Revision> {
        let (state, view) = (self.state(), self.view()?);
        let Alignment { vacated, cut, .. } = alignment;
        let leaving: FxHashSet<_> = vacated.iter().filter_map(|at| Some(state.history.get(*at)?.fingerprint)).collect();
        let is_rewording = |fill: &&Fill| {
            let has_moved = leaving.contains(&intake.list[fill.place.position].fingerprint);
            state.history.get(fill.place.index).is_some() && is_plain(intake, fill) && !has_moved
        };
        let shown = fills.iter().filter(|(_, vacancy)| !vacancy.hidden).map(|(place, _)| place.index);
        let in_view = vacated.iter().copied().filter(|index| state.history.is_unfolded(*index));
        let folded = vacated.len() - in_view.clone().count();
        let gone_for_good = folded - fills.iter().filter(|(_, vacancy)| vacancy.hidden).count();
        Ok(Revision {
            messages: *cut,
            vacate: vacated
                .chunk_by(|one, next| one + 1 == *next)
                .map(|run| (run[0], run[run.len() - 1] + 1))
                .collect(),
            reworded: alignment.fills.iter().filter(is_rewording).map(|fill| fill.place.index).collect(),
            cached: view.position(in_view.chain(shown).min().unwrap_or(*cut)),
            // The sizes of folded messages are not at hand, so each is taken to be of the average size.
            unfreed: state.freed * gone_for_good as u64 / state.history.folded_count().max(1) as u64,
            ..Revision::default()
        })
    }

    /// The repaired messages near a call or a result that comes or goes. They are put in afresh, and repaired anew.
    fn repairs_to_redo(&self, intake: &Intake, alignment: &Alignment) -> Result<Vec<Place>> {
        let (state, view) = (self.state(), self.view()?);
        let is_paired = |message: &Message| message.has(Kind::Call) || message.has(Kind::Result);
        let may_have_paired = |index: &usize| {
            state.history.is_unfolded(*index) && view.find(*index).is_none_or(|at| is_paired(&view.items[at].message))
        };
        let pairs_now = |position: usize| intake.message(position).is_some_and(|message| is_paired(message));
        let leaving = alignment.vacated.iter().copied().chain(alignment.cut..view.len).filter(may_have_paired);
        let coming = alignment.fills.iter().filter(|fill| pairs_now(fill.place.position)).map(|fill| fill.place.index);
        let changes: Vec<_> = leaving.chain(coming).collect();
        let is_near = |index: &usize| changes.iter().any(|change| change.abs_diff(*index) <= REPAIR_REACH);
        let place = |index: usize| {
            let place = alignment.matched[alignment.matched.binary_search_by_key(&index, |place| place.index).ok()?];
            // A list that follows a view holds the repaired message, and not its original.
            (intake.list[place.position].fingerprint == state.history.get(index)?.fingerprint).then_some(place)
        };
        Ok(state.history.repaired().filter(is_near).filter_map(place).collect())
    }

    /// Takes the caller's spelling of a known message where that costs no cache: if only its markers have moved, or if
    /// they are the ones that go out. Otherwise the first spelling seen is sent.
    pub(super) async fn adopt_spellings(&mut self, intake: &mut Intake, places: &[Place], unmarks: bool) -> Result<()> {
        let State { history, view: Some(view), .. } = &mut self.journal.state else { return Ok(()) };
        let is_respelled = |place: &&Place| {
            let listed = intake.list[place.position];
            history
                .get(place.index)
                .is_some_and(|seen| seen.fingerprint == listed.fingerprint && seen.spelling != listed.spelling)
        };
        let new = &places[places.partition_point(|place| place.position < intake.kept)..];
        let respelled = new.iter().filter(is_respelled).filter_map(|place| Some((*place, view.find(place.index)?)));
        let respelled: Vec<_> = respelled.filter(|(_, at)| view.items[*at].patches.is_empty()).collect();
        intake.read(respelled.iter().map(|(place, _)| place.position).collect()).await?;
        let unmarked = |message: &Message| json::write(&patched(message.value(), unmark(&message.markers)));
        for (place, at) in respelled {
            let Some(message) = intake.message(place.position) else { continue };
            if !unmarks && !message.markers.is_empty() || unmarked(&view.items[at].message) == unmarked(message) {
                history.respell(place.index, intake.list[place.position].spelling);
                view.respell(at, Arc::clone(message));
            }
        }
        Ok(())
    }

    /// Whether a model's text may repeat something that the system prompt has said, and no longer says.
    pub(super) fn jobs_tell_of_old_prompt(&self, intake: &Intake) -> Result<bool> {
        let state = self.state();
        let has_jobs = !state.jobs.leases.is_empty()
            || !state.jobs.grounds.is_empty()
            || state.batches.iter().any(|batch| batch.ground > 0);
        let Some(view) = state.view.as_ref().filter(|_| has_jobs && !state.habits.hides_system_prompt) else {
            return Ok(false);
        };
        let (old, new) = (state.prompt(), intake.prompt()?);
        if old == new {
            return Ok(false);
        }
        let spoken = view.items[head_end(view)..].iter().filter(|item| !item.is_generated());
        let still_said = spoken.map(|item| item.message.text()).chain([new]).collect::<Vec<_>>().join("\n");
        let removed = &FxHashSet::from_iter(words(&old)) - &FxHashSet::from_iter(words(&still_said));
        let is_unreadable = !state.jobs.leases.is_empty() || holds_a_providers_summary(view);
        let mut written = state.jobs.results.iter().map(|result| result.text.clone()).chain(models_texts(view));
        let repeats_one = |text: String| words(&text).any(|word| removed.contains(&word));
        Ok(!removed.is_empty() && (is_unreadable || written.any(repeats_one)))
    }
}

/// Whether a new message is the user's or the system's own words, which can stand anywhere.
fn is_plain(intake: &Intake, fill: &Fill) -> bool {
    intake
        .message(fill.place.position)
        .is_some_and(|message| message.role != Role::Assistant && !message.has(Kind::Result))
}

fn holds_a_providers_summary(view: &View) -> bool {
    view.items.iter().any(|item| item.is_generated() && item.message.has(Kind::Compaction))
}

/// The passages in the view's folds that do not come word for word from a message.
pub(super) fn models_texts(view: &View) -> impl Iterator<Item = String> {
    view.items.iter().flat_map(Item::ledger).filter_map(|entry| entry.into_generated_text())
}
