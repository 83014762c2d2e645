//! A session that speaks frames.

use super::command::{Command, Reply};
use super::frame::{Step, open, read};
use crate::base::error::{ErrorCode, Result};
use crate::base::json;
use crate::session::{Call, Effect, Host, Next, Outcome, Session, not_under_way};

/// A session that speaks frames.
#[derive(Debug)]
pub struct Engine {
    host: Host,
    /// A command owns the session while it runs, and hands it back with its reply.
    idle: Option<Session>,
    running: Option<Call<'static, (Session, Result<Reply>)>>,
}

impl Engine {
    /// From the JSON of the session's options. The error is the JSON of an [`Error`](crate::Error).
    pub fn new(options: &str) -> Result<Self, String> {
        let session = read(options, ErrorCode::InvalidOption).and_then(Session::new);
        let session = session.map_err(|error| json::write(&error))?;
        Ok(Self { host: session.host(), idle: Some(session), running: None })
    }

    /// The JSON of the last plan, or null. Few plans are looked at, so they are written only on demand.
    pub fn plan(&self) -> String {
        json::write(&self.host.plan().as_deref())
    }

    /// The JSON of what the session has spent.
    pub fn totals(&self) -> String {
        json::write(&self.host.totals())
    }

    /// Starts a command. One that is still under way is abandoned, which loses nothing that was stored.
    pub fn start(&mut self, frame: String) -> String {
        if let Some(Ok((session, _))) = self.running.take().and_then(|mut call| call.abandon()) {
            self.idle = Some(session);
        }
        let (command, payload) = open::<Command>(frame, ErrorCode::InvalidOption);
        let Some(mut session) = self.idle.take() else { return self.answer(None) };
        let work = async move {
            let reply = async { command?.run(&mut session, payload).await }.await;
            Ok((session, reply))
        };
        let next = self.running.insert(Call::new(self.host.clone(), work)).start();
        self.answer(Some(next))
    }

    /// Goes on with the outcome of an effect.
    pub fn resume(&mut self, frame: String) -> String {
        let outcome = match open(frame, ErrorCode::CallbackFailed) {
            (Ok(Outcome::Lines { .. }), lines) => Outcome::Lines { lines },
            (Ok(Outcome::Text { .. }), text) => Outcome::Text { text },
            (Ok(outcome), _) => outcome,
            (Err(error), _) => {
                Outcome::Failed { code: None, name: "unreadable".into(), message: error.message.clone() }
            }
        };
        let next = self.running.as_mut().map(|call| call.resume(outcome));
        self.answer(next)
    }

    fn answer(&mut self, next: Option<Next<(Session, Result<Reply>)>>) -> String {
        let mut step =
            Step { events: self.host.take_events(), notes: self.host.take_changed_notes(), ..Step::default() };
        match next.unwrap_or_else(|| Next::Done(Err(not_under_way()))) {
            Next::Effect(effect) => step.effect = Some(effect),
            Next::Done(Ok((session, reply))) => {
                (self.idle, self.running) = (Some(session), None);
                (step.error, step.reply) = (reply.as_ref().err().cloned(), reply.ok());
            }
            Next::Done(Err(error)) => step.error = Some(error),
        }
        let line = json::write(&step);
        let mut frame = match (step.effect, step.reply) {
            (Some(Effect::Append { records: payload, .. } | Effect::Put { text: payload, .. }), _) => payload,
            (_, Some(Reply::History { payload } | Reply::Plan { payload })) => payload,
            _ => return line,
        };
        // The payload may be a whole history, so it is moved within its buffer and not copied to another.
        frame.insert_str(0, &(line + "\n"));
        frame
    }
}
