//! The session's part in relaying a reply: it declares the recall tool, answers its calls, and keeps what was hidden.

use serde_json::Value;

use super::api::{Session, command};
use super::conversations::Conversations;
use super::journal::is_store_error;
use super::relay_steps::{Answers, Disguise, Opening, Questions};
use super::{Call, CallOrigin, LeasedJob, Mode};
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::patch::Patch;
use crate::base::time::Millis;
use crate::base::{json, tokens};
use crate::formats::relayed::{declaration, has_set_form, usage_request};
use crate::model::event::EventDetail;
use crate::model::format::Format;
use crate::recall;

/// A request without tools gets the recall tool only once it is this long, so that a single question costs no more.
const SHORTEST_CONVERSATION: usize = 4;
const SHORTEST_CONVERSATION_BYTES: usize = 4096;

impl Session {
    /// Begins a reply whose recall calls the session answers itself, unseen by the caller. `head` is the request without
    /// its history, and `messages` is that history as JSON, one message a line. If the model `refuses_tools`, a request
    /// that has no function is given none.
    ///
    /// The patches declare the tool, and put back what was hidden in earlier replies. Apply them, and make a
    /// [`Relay`](crate::Relay) of the opening. Then, for as long as the reply goes on:
    ///
    /// 1. Prepare the request with its format as the `route`, send it, and give the response to the relay's splicer.
    /// 2. Have the relay `question` the whole body, [`Self::settle`] its questions, and have the relay `conclude`.
    pub fn begin_relay<'a>(
        &'a mut self,
        format: Format,
        head: &'a Value,
        messages: &'a str,
        refuses_tools: bool,
    ) -> Call<'a, (Opening, Vec<Patch>)> {
        command!(self, retries: false, |all| all.begin_relay(format, head, messages, refuses_tools).await?)
    }

    /// Observes a relayed response to the request with this ticket, and answers its questions. Gives the jobs to start too.
    /// The client is in the middle of a reply, so a failure here is reported as an event, and does not end it.
    pub fn settle<'a>(
        &'a mut self,
        questions: &'a Questions,
        ticket: &'a str,
        now: Millis,
    ) -> Call<'a, (Answers, Vec<LeasedJob>)> {
        Call::new(self.host(), async move {
            let mut answers = Answers::default();
            if let Some(failure) = &questions.failure {
                let may_fit = self.rejected(None, failure, questions.refusals, Some(ticket)).nested().await;
                answers.may_fit = self.tolerate(may_fit);
            }
            let jobs = self.observe_share(&questions.response, Some(ticket), now, questions.share).nested().await;
            let (jobs, origin) =
                (self.tolerate(jobs), CallOrigin { requests: vec![ticket.into()], messages: String::new() });
            for call in &questions.calls {
                let result = self.run_tool(call, &origin).nested().await;
                answers.results.push(self.tolerate(result));
            }
            Ok((answers, jobs))
        })
    }

    /// Stores an exchange, so that later requests get it back. A failure is reported as [`Self::settle`] reports one.
    pub fn hide<'a>(&'a mut self, disguise: &'a Disguise) -> Call<'a, ()> {
        Call::new(self.host(), async move {
            let Disguise { format, grounds, shown, exchange } = disguise;
            let stored = command!(self, retries: true, |all| all.hide(*format, *grounds, shown, exchange).await?);
            stored.nested().await.unwrap_or_else(|error| self.report_failure(&error));
            Ok(())
        })
    }

    fn tolerate<T: Default>(&self, result: Result<T>) -> T {
        result.inspect_err(|error| self.report_failure(error)).unwrap_or_default()
    }

    fn report_failure(&self, error: &Error) {
        match error.code {
            // A server need not count tokens, and a stream may have been cut off.
            ErrorCode::InvalidUsage => {}
            code if is_store_error(error) => {
                self.host().report(EventDetail::StoreError { code, place: error.place.clone() })
            }
            _ => self.host().warn("relay_failed", format!("A response was passed on, but not recorded. {error}")),
        }
    }
}

impl Conversations {
    async fn begin_relay(
        &mut self,
        format: Format,
        head: &Value,
        lines: &str,
        refuses_tools: bool,
    ) -> Result<(Opening, Vec<Patch>)> {
        self.open(None).await?;
        self.adopt_format(Some(format));
        let (is_on, definition) = (self.options.mode == Mode::On, recall::definition(format));
        let definition_tokens = tokens::count(&json::write(&definition));
        let is_long =
            lines.len() >= SHORTEST_CONVERSATION_BYTES && lines.lines().nth(SHORTEST_CONVERSATION - 1).is_some();
        let first = lines.lines().next().unwrap_or_default();
        let declaration = declaration(format, head, first, definition, is_long);
        let has_only_function = declaration.as_ref().is_some_and(|declaration| declaration.is_only_function);
        let declaration =
            declaration.filter(|_| !(has_only_function && refuses_tools)).map(|declaration| declaration.patch);
        let usage_request = usage_request(format, head).filter(|_| is_on);
        let (hides_calls, hides_usage) = (is_on && declaration.is_some(), usage_request.is_some());
        // A request that takes no tools may take no calls either, so it gets nothing back.
        let mut restoration = if hides_calls { self.restore(format, lines).await? } else { Default::default() };
        restoration.patches.extend(declaration);
        restoration.patches.extend(usage_request);
        let added_tokens = if hides_calls { restoration.tokens.saturating_add(definition_tokens) } else { 0 };
        let opening = Opening {
            format,
            hides_calls,
            hides_usage,
            has_only_function: has_only_function && hides_calls,
            has_set_form: has_set_form(format, head),
            added_tokens,
            grounds: restoration.grounds,
        };
        Ok((opening, restoration.patches))
    }
}
