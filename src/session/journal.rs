//! Keeping one log's state and its store in step.
//!
//! A record is applied at once and queued; a flush writes the queue, pages first. If the store fails, the state is
//! either forgotten and read again by the next command, or, under `passthrough`, carried on with its queue.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Host, Mode, OnError, SessionOptions};
use crate::base::error::{Error, ErrorCode, Result};
use crate::log::{self, Reading, Record, RelatedSession, State, Stored, StoredMessage, Vacancy};
use crate::model::event::EventDetail;
use crate::model::format::Format;
use crate::model::message::Message;
use crate::model::plan::Page;

const NOTES_PAGE: &str = "notes.md";
/// A shorter message takes about as much room as a record that repeats it.
const SHORTEST_REPEATED: usize = 64;
/// To tell that the log is still the same one, a catch-up reads at most this many of its known records again.
const MOST_REREAD: u64 = 8;

/// The failures that the running command will retry, and that `passthrough` must therefore not swallow.
#[derive(Debug, Clone, Default)]
pub(super) struct Recovery {
    /// It starts again after losing a race with another worker.
    pub retries_races: bool,
    /// It starts again with the texts of the caller's request, if a page is lost.
    pub seeks_pages: bool,
    /// Those texts, by the keys that they would have as pages.
    pub spare_pages: Arc<FxHashMap<String, String>>,
}

impl Recovery {
    pub(super) fn cures(&self, error: &Error) -> bool {
        let is_race = matches!(error.code, ErrorCode::Conflict | ErrorCode::Locked) && *error != deleted();
        self.retries_races && is_race || self.seeks_pages && log::is_lost_page(error)
    }
}

#[derive(Debug)]
pub(super) struct Journal {
    host: Host,
    mode: Mode,
    on_error: OnError,
    pub state: State,
    /// How many records the store is known to hold.
    written: u64,
    /// The records after those, each with its parent if that is not the one before.
    queue: Vec<(Option<u64>, Stored<'static>)>,
    pages: Vec<Page>,
    /// The store failed in this command, which goes on without it.
    pub is_down: bool,
    pub recovery: Recovery,
    /// The store has held this log, even if the state has been forgotten since.
    was_stored: bool,
    /// The model may have answered requests that never reached the log.
    pub has_lost_requests: bool,
    /// The format in the log's opening record, which is known even if the rest cannot be read.
    pub stored_format: Option<Format>,
    /// In shadow mode, which reads no store, the log that the session began with.
    pub inherited: String,
    /// The log whose deletion also deletes this one, and an offset past which it has records for as long as it exists.
    pub guardian: Option<(String, u64)>,
}

/// Whether an error means that the store, or what it holds, cannot be relied on.
pub(super) fn is_store_error(error: &Error) -> bool {
    use ErrorCode::{Conflict, Locked, LogDamaged, LogTooNew, StoreFailed};
    matches!(error.code, StoreFailed | Conflict | Locked | LogDamaged | LogTooNew)
}

pub(super) fn deleted() -> Error {
    Error::new(ErrorCode::Conflict, "session", "the session was deleted", "Start a new one")
}

/// Starts a log that is deleted with its guardian. A delete that ran meanwhile may have missed it, so it is taken back
/// if the guardian is gone.
pub(super) async fn create_guarded(host: &Host, records: String, (guardian, after): &(String, u64)) -> Result<()> {
    host.append(0, records.lines().count(), records).await?;
    if host.for_log(guardian).read(*after).await?.is_empty() {
        host.delete().await?;
        return Err(deleted());
    }
    Ok(())
}

/// The logs that may hold the pages of the log `id`: itself, and those that it was forked from.
pub(super) fn page_owners<'a>(id: &str, origins: impl DoubleEndedIterator<Item = &'a RelatedSession>) -> Vec<String> {
    let forked_from = origins.rev().take_while(|origin| !origin.child).map(|origin| origin.id.clone());
    [id.to_owned()].into_iter().chain(forked_from).collect()
}

impl Journal {
    pub(super) fn new(host: Host, options: &SessionOptions) -> Self {
        Self {
            host,
            mode: options.mode,
            on_error: options.on_error,
            state: State::default(),
            written: 0,
            queue: Vec::new(),
            pages: Vec::new(),
            is_down: false,
            recovery: Recovery::default(),
            was_stored: false,
            has_lost_requests: false,
            stored_format: None,
            inherited: String::new(),
            guardian: None,
        }
    }

    pub(super) fn next_seq(&self) -> u64 {
        self.written + self.queue.len() as u64 + 1
    }

    /// Whether nothing has been read or recorded yet.
    pub(super) fn is_blank(&self) -> bool {
        self.next_seq() == 1
    }

    /// What a log that is deleted with this one needs to know of it.
    pub(super) fn as_guardian(&self) -> (String, u64) {
        (self.host.log.clone(), self.written.saturating_sub(1))
    }

    pub(super) fn add_pages(&mut self, pages: impl IntoIterator<Item = Page>) {
        for page in pages {
            self.pages.retain(|queued| queued.key != page.key);
            self.pages.push(page);
        }
    }

    pub(super) fn store_notes(&mut self) {
        self.add_pages([Page { key: NOTES_PAGE.into(), text: self.state.notes().into() }]);
    }

    pub(super) fn commit(&mut self, record: Record) -> Result<()> {
        self.commit_with_folds(record, &[])
    }

    /// `folds` are messages of the record's folds that have been read already.
    pub(super) fn commit_with_folds(&mut self, record: Record, folds: &[Arc<Message>]) -> Result<()> {
        let history = &self.state.history;
        let parent = match record {
            Record::Branch { messages, .. } if messages < history.len() => {
                Some(history.from(0).rfind(|(index, _)| *index < messages).map_or(0, |(_, seen)| seen.seq))
            }
            _ => None,
        };
        self.state.apply_with_folds(self.next_seq(), &record, folds)?;
        self.queue.push((parent, Stored::Record(record)));
        Ok(())
    }

    /// Adds a message at the end of the history, or at a vacant index. A text that the log holds is only referred to.
    pub(super) fn commit_message(&mut self, message: Arc<Message>, fills: Option<Vacancy>) {
        let known = self.state.history.spelled(message.spelling());
        let known = known.filter(|known| known.fingerprint == message.fingerprint);
        let source = known.filter(|_| message.json.len() >= SHORTEST_REPEATED).map(|known| known.seq);
        let stored = StoredMessage { fills, source, ..StoredMessage::new(message.fingerprint, message.json.clone()) };
        let in_view = Some(message).filter(|_| fills.is_none_or(|vacancy| !vacancy.hidden));
        self.state.place(self.next_seq(), &stored, in_view);
        self.queue
            .push((None, source.map_or(Stored::Message(stored), |of| Stored::Record(Record::Repeat { of, fills }))));
    }

    /// Drops all that is held in memory. The next command reads the log from its start.
    pub(super) fn forget(&mut self) {
        self.was_stored |= self.written > 0;
        (self.state, self.written, self.queue, self.pages) = Default::default();
    }

    /// Under `passthrough`, turns a failure of the store into an event.
    pub(super) fn tolerate(&mut self, result: Result<()>) -> Result<()> {
        match result {
            Err(error)
                if self.on_error == OnError::Passthrough && is_store_error(&error) && !self.recovery.cures(&error) =>
            {
                self.is_down = true;
                self.host.report(EventDetail::StoreError { code: error.code, place: error.place.clone() });
                Ok(())
            }
            result => result,
        }
    }

    /// Writes the queue. Under `passthrough` a failure leaves it for the next command.
    pub(super) async fn save(&mut self) -> Result<()> {
        let flushed = if self.is_down { Ok(()) } else { self.flush().await };
        self.tolerate(flushed)
    }

    pub(super) fn is_saved(&self) -> bool {
        self.queue.is_empty() && self.pages.is_empty()
    }

    pub(super) async fn flush(&mut self) -> Result<()> {
        if self.mode == Mode::Shadow {
            self.pages.clear();
            return Ok(());
        }
        let mut records = String::new();
        for (seq, (parent, stored)) in (self.written + 1..).zip(&self.queue) {
            match stored {
                Stored::Message(message) => {
                    Stored::Message(message.extract_pages(&mut self.pages)).write(seq, *parent, &mut records)
                }
                stored => stored.write(seq, *parent, &mut records),
            }
            records.push('\n');
        }
        // A store takes pages only for a log that exists, and a record may name only a page that does. A guarded log
        // gets no text until it is sure to be deleted with its guardian.
        if self.written == 0 && (!self.pages.is_empty() || self.guardian.is_some()) {
            let rest = records.split_off(records.find('\n').map_or(0, |end| end + 1));
            self.append(std::mem::replace(&mut records, rest), 1).await?;
        }
        while let Some(Page { key, text }) = self.pages.last().cloned() {
            self.host.put(key, text).await?;
            self.pages.pop();
        }
        self.append(records, self.queue.len()).await
    }

    async fn append(&mut self, mut records: String, count: usize) -> Result<()> {
        if records.pop().is_some() {
            match self.guardian.as_ref().filter(|_| self.written == 0) {
                Some(guardian) => create_guarded(&self.host, records, guardian).await?,
                None => self.host.append(self.written, count, records).await?,
            }
            self.written += count as u64;
            self.queue.drain(..count);
            self.queue.shrink_to(8);
        }
        Ok(())
    }

    /// The stored lines of any log, after the first `after`.
    pub(super) async fn read(&self, id: &str, after: u64) -> Result<String> {
        if self.mode != Mode::Shadow {
            return self.host.for_log(id).read(after).await;
        }
        let log = if id == self.host.log { &self.inherited } else { "" };
        Ok(log.split_inclusive('\n').skip(after as usize).collect())
    }

    /// This log's lines after the first `after`, as its state has them: those stored, then those queued.
    pub(super) async fn own_lines(&self, after: u64) -> Result<String> {
        let mut lines = String::new();
        if after < self.written {
            lines = self.read(&self.host.log, after).await?;
            // Another writer may have added more since this command began.
            let own = lines.lines().take((self.written - after) as usize);
            let (count, len) = own.fold((0, 0), |(count, len), line| (count + 1, len + line.len() + 1));
            if count < self.written - after {
                let message = "the log has lost records, so the session may have been deleted";
                return Err(Error::new(ErrorCode::Conflict, "store.read", message, "Open the session again"));
            }
            lines.truncate(len - 1);
            lines.push('\n');
        }
        for (seq, (parent, stored)) in (self.written + 1..).zip(&self.queue).filter(|(seq, _)| *seq > after) {
            stored.write(seq, *parent, &mut lines);
            lines.push('\n');
        }
        Ok(lines)
    }

    /// Takes in what other writers have added.
    pub(super) async fn catch_up(&mut self) -> Result<()> {
        let (id, written) = (self.host.log.clone(), self.written);
        // The log may have been deleted and begun again. Its last request, read once more, shows whether it was.
        let last = self.state.requests.last().filter(|last| last.seq <= written && written - last.seq < MOST_REREAD);
        let after = last.map_or(written, |last| last.seq).saturating_sub(1);
        let text = self.read(&id, after).await?;
        let mut lines = text.lines();
        let known: Vec<_> = lines.by_ref().take((written - after) as usize).collect();
        let is_same_log = known.len() as u64 == written - after
            && last.is_none_or(|last| Stored::read(known[0], last.seq).is_ok_and(|stored| last.is_in(&stored)));
        if is_same_log {
            let reading = Reading::of(lines, written)?;
            if reading.count == 0 {
                // Starting the log again would bring back what was erased.
                return if written == 0 && self.was_stored { Err(deleted()) } else { Ok(()) };
            }
            if written == 0 {
                return self.start_from(reading).await;
            }
            if self.queue.is_empty() && !reading.looks_back {
                let mut state = std::mem::take(&mut self.state);
                self.written += reading.count;
                let taken = self.fold_into(&mut state, reading).await;
                self.state = state;
                return taken.inspect_err(|_| self.forget());
            }
        }
        // The log went another way than this state did, and the log is the truth.
        let whole = self.read(&id, 0).await?;
        self.start_from(Reading::of(whole.lines(), 0)?).await?;
        if self.written == 0 { Err(deleted()) } else { Ok(()) }
    }

    /// Puts the state of a whole log in the place of this one.
    pub(super) async fn start_from(&mut self, reading: Reading<'_>) -> Result<()> {
        let (mut state, written) = (State::default(), reading.count);
        self.stored_format = reading.format();
        self.fold_into(&mut state, reading).await?;
        self.has_lost_requests |= !self.queue.is_empty();
        self.forget();
        (self.state, self.written) = (state, written);
        Ok(())
    }

    /// The state that this log would give with `extra` at its end.
    pub(super) async fn rebuilt(&self, extra: &Record) -> Result<State> {
        let mut lines = self.own_lines(0).await?;
        Stored::Record(extra.clone()).write(self.next_seq(), None, &mut lines);
        let mut state = State::default();
        self.fold_into(&mut state, Reading::of(lines.lines(), 0)?).await?;
        Ok(state)
    }

    async fn fold_into(&self, state: &mut State, mut reading: Reading<'_>) -> Result<()> {
        let in_view = reading.in_view(state.history.len());
        let owners = page_owners(&self.host.log, state.origins.iter().chain(reading.origins()));
        for (_, message) in reading.messages().filter(|(position, _)| in_view[*position]) {
            self.restore_pages(&owners, message).await?;
        }
        state.take(reading, &in_view)
    }

    /// Puts a message's pages back. A lost page whose text the caller still holds is stored again.
    pub(super) async fn restore_pages(&self, owners: &[String], message: &mut StoredMessage<'_>) -> Result<()> {
        for key in std::mem::take(&mut message.pages) {
            let mut text = None;
            for owner in owners {
                if text.is_none() {
                    text = self.host.for_log(owner).get(&key).await?;
                }
            }
            if let Err(error) = message.restore(&key, text) {
                let spare = self.recovery.spare_pages.get(&key).ok_or(error)?;
                message.restore(&key, Some(spare.clone()))?;
                self.host.put(key, spare.clone()).await?;
            }
        }
        Ok(())
    }
}
