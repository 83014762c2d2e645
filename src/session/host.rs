//! The mailbox between a running command and its host, and the effects that pass through it.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::Poll;

use super::{Effect, Outcome, SessionOptions};
use crate::base::error::{Error, ErrorCode, Result};
use crate::model::event::{EVENT_VERSION, Event, EventDetail};
use crate::model::plan::Plan;
use crate::model::totals::Totals;

/// A host that never takes its events keeps only this many.
const MOST_EVENTS: usize = 10_000;

#[derive(Debug, Default)]
struct Mailbox {
    only_warnings: bool,
    wanted: Option<Effect>,
    outcome: Option<Outcome>,
    abandoned: bool,
    events: Vec<Event>,
    /// The codes of the warnings that were given already.
    warned: Vec<&'static str>,
    notes: String,
    notes_changed: bool,
    plan: Option<Arc<Plan>>,
    /// The totals of each log that the session has read.
    totals: Vec<(String, Totals)>,
}

/// A handle on a session's mailbox, for one of the session's logs.
#[derive(Debug, Clone)]
pub(crate) struct Host {
    mailbox: Arc<Mutex<Mailbox>>,
    pub(super) log: String,
}

impl Host {
    pub(super) fn new(options: &SessionOptions) -> Self {
        let mailbox = Mailbox { only_warnings: options.only_warnings, ..Mailbox::default() };
        Self { mailbox: Arc::new(Mutex::new(mailbox)), log: options.id.clone() }
    }

    pub(super) fn for_log(&self, log: &str) -> Self {
        Self { mailbox: Arc::clone(&self.mailbox), log: log.into() }
    }

    fn mailbox(&self) -> MutexGuard<'_, Mailbox> {
        self.mailbox.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for the host to perform an effect. It fails only if the command is abandoned.
    pub(super) fn perform(&self, effect: Effect) -> impl Future<Output = Result<Outcome>> {
        let mut mailbox = self.mailbox();
        (mailbox.wanted, mailbox.outcome) = (Some(effect), None);
        std::future::poll_fn(move |_| {
            let mut mailbox = self.mailbox();
            if mailbox.abandoned {
                let error = Error::new(ErrorCode::InvalidState, "session", "the call was abandoned", "Call again");
                return Poll::Ready(Err(error));
            }
            mailbox.outcome.take().map_or(Poll::Pending, |outcome| Poll::Ready(Ok(outcome)))
        })
    }

    pub(super) fn wanted(&self) -> Option<Effect> {
        self.mailbox().wanted.take()
    }

    pub(super) fn answer(&self, outcome: Outcome) {
        self.mailbox().outcome = Some(outcome);
    }

    /// Fails every effect while `wind_down` runs the command to its end.
    pub(super) fn abandon<T>(&self, wind_down: impl FnOnce() -> T) -> T {
        self.mailbox().abandoned = true;
        let ending = wind_down();
        let mut mailbox = self.mailbox();
        (mailbox.abandoned, mailbox.wanted) = (false, None);
        ending
    }

    pub(super) fn report(&self, detail: EventDetail) {
        let mut mailbox = self.mailbox();
        if mailbox.only_warnings && !matches!(detail, EventDetail::Warning { .. }) {
            return;
        }
        if mailbox.events.len() >= MOST_EVENTS {
            mailbox.events.drain(..MOST_EVENTS / 2);
        }
        mailbox.events.push(Event { v: EVENT_VERSION, session: self.log.clone(), detail });
    }

    /// Gives a warning, unless the session has given it before.
    pub(super) fn warn(&self, code: &'static str, message: String) {
        if !self.mailbox().warned.contains(&code) {
            self.mailbox().warned.push(code);
            self.report(EventDetail::Warning { code: code.into(), message });
        }
    }

    pub(crate) fn take_events(&self) -> Vec<Event> {
        std::mem::take(&mut self.mailbox().events)
    }

    pub(super) fn show_notes(&self, notes: &str) {
        let mut mailbox = self.mailbox();
        if mailbox.notes != notes {
            (mailbox.notes, mailbox.notes_changed) = (notes.into(), true);
        }
    }

    pub(super) fn notes(&self) -> String {
        self.mailbox().notes.clone()
    }

    pub(crate) fn take_changed_notes(&self) -> Option<String> {
        let mut mailbox = self.mailbox();
        std::mem::take(&mut mailbox.notes_changed).then(|| mailbox.notes.clone())
    }

    pub(super) fn show_totals(&self, totals: Totals) {
        let mut mailbox = self.mailbox();
        match mailbox.totals.iter_mut().find(|(log, _)| *log == self.log) {
            Some((_, known)) => *known = totals,
            None => mailbox.totals.push((self.log.clone(), totals)),
        }
    }

    pub(crate) fn totals(&self) -> Totals {
        self.mailbox().totals.iter().map(|(_, totals)| totals).fold(Totals::default(), Totals::plus)
    }

    pub(super) fn show_plan(&self, plan: Option<Arc<Plan>>) {
        self.mailbox().plan = plan;
    }

    pub(crate) fn plan(&self) -> Option<Arc<Plan>> {
        self.mailbox().plan.clone()
    }
}

/// The store's operations on this handle's log.
impl Host {
    pub(super) async fn read(&self, after: u64) -> Result<String> {
        match self.perform(Effect::Read { id: self.log.clone(), after }).await? {
            Outcome::Lines { lines } => Ok(lines),
            outcome => Err(failure(ErrorCode::StoreFailed, "store.read", outcome)),
        }
    }

    pub(super) async fn append(&self, expected_seq: u64, count: usize, records: String) -> Result<()> {
        self.expect_done("store.append", Effect::Append { id: self.log.clone(), expected_seq, count, records }).await
    }

    pub(super) async fn put(&self, key: String, text: String) -> Result<()> {
        self.expect_done("store.put", Effect::Put { id: self.log.clone(), key, text }).await
    }

    pub(super) async fn get(&self, key: &str) -> Result<Option<String>> {
        match self.perform(Effect::Get { id: self.log.clone(), key: key.into() }).await? {
            Outcome::Text { text } => Ok(Some(text)),
            Outcome::Missing {} => Ok(None),
            outcome => Err(failure(ErrorCode::StoreFailed, "store.get", outcome)),
        }
    }

    pub(super) async fn delete(&self) -> Result<()> {
        self.expect_done("store.delete", Effect::Delete { id: self.log.clone() }).await
    }

    pub(super) async fn list(&self) -> Result<Vec<String>> {
        match self.perform(Effect::List {}).await? {
            Outcome::Texts(ids) => Ok(ids),
            outcome => Err(failure(ErrorCode::StoreFailed, "store.list", outcome)),
        }
    }

    async fn expect_done(&self, place: &str, effect: Effect) -> Result<()> {
        match self.perform(effect).await? {
            Outcome::Done {} => Ok(()),
            outcome => Err(failure(ErrorCode::StoreFailed, place, outcome)),
        }
    }
}

/// The error for an effect that did not end as it should. `code` holds unless the host raised one of ours.
pub(super) fn failure(code: ErrorCode, place: &str, outcome: Outcome) -> Error {
    let (code, message) = match outcome {
        Outcome::Failed { code: Some(own), message, .. } if code == ErrorCode::StoreFailed => (own, message),
        Outcome::Failed { name, message, .. } => (code, format!("{name}: {message}")),
        _ => (code, "it returned something unusable".into()),
    };
    let remedy = match code {
        ErrorCode::Conflict => "Call again to go on from what the other writer stored, or fork the session",
        ErrorCode::CallbackFailed => "Correct the callback and call again",
        _ => "Mend the store and call again; nothing that was stored is lost",
    };
    Error::new(code, place, message.trim_end_matches('.'), remedy)
}
