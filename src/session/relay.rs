//! Relaying a reply to a client that does not know the recall tool.
//!
//! Each time that the model has called that tool and nothing else, the host sends one more request. The client sees all
//! of the responses as one.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::conversation::observe::CallersShare;
use super::hidden_cache::{Exchange, LateResult};
use super::relay_steps::{Answers, Disguise, Opening, Questions};
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::{json, tokens};
use crate::formats::replies::Screen;
use crate::formats::splicer::{Received, Splicer};

/// One reply may take this many responses. The last one's calls of the recall tool are dropped.
const MOST_RESPONSES: u32 = 8;

const NO_MORE: &str = "There are no more recalls in this turn. Go on with what you have.";
const UNAVAILABLE: &str = "The earlier messages cannot be read just now. Go on without them.";

/// A reply that is being relayed. [`Session::begin_relay`](crate::Session::begin_relay) lists the steps.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Relay {
    /// Is given the body of each response as it arrives.
    pub splicer: Splicer,
    opening: Opening,
    responses: u32,
    refusals: u32,
    /// The response whose questions are being answered.
    received: Received,
    /// The reply so far, as the client sees it and as it really went.
    shown: Value,
    exchange: Exchange,
}

/// How a response has ended.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Conclusion {
    /// The next piece of the client's body.
    pub text: String,
    /// If the reply goes on, the messages to add to the end of the request, which is then prepared and sent again.
    pub sequel: Option<Vec<Value>>,
    /// What the session must [`hide`](crate::Session::hide) before the client is given the text.
    pub disguise: Option<Disguise>,
}

impl Relay {
    /// Fails for a format that is not an HTTP API's with JSON events.
    pub fn new(opening: Opening) -> Result<Self> {
        let Opening { format, hides_calls, hides_usage, .. } = opening;
        if format.replies().is_none() {
            let message = format!("recall cannot answer itself in the {} format", format.name());
            return Err(Error::new(ErrorCode::InvalidOption, "format", message, "Declare the tool, and run it"));
        }
        let splicer = Splicer::new(format, Screen { hides_calls, hides_usage, ..Screen::default() });
        let (received, shown, exchange) = Default::default();
        Ok(Self { splicer, opening, responses: 0, refusals: 0, received, shown, exchange })
    }

    /// Whether the recall tool is the request's only function, so that a model which takes none would refuse it for that.
    pub fn has_only_function(&self) -> bool {
        self.opening.has_only_function
    }

    /// Reads the body of a response that has ended, however much of it has come.
    pub fn question(&mut self, body: &str) -> Questions {
        self.received = self.splicer.read(body);
        if self.opening.hides_calls {
            self.splicer.replies().mend_recall_calls(&mut self.received.response);
        }
        // On its own, the caller would have paid for one input and for one output.
        let share = CallersShare {
            lacks_input: self.responses > 0,
            lacks_output: self.goes_on(),
            lacks_tokens: self.opening.added_tokens,
        };
        let calls = self.calls().into_iter().filter(|_| !self.is_out_of_recalls()).cloned().collect();
        let Received { response, failure, .. } = self.received.clone();
        Questions { response, share, failure, refusals: self.refusals, calls }
    }

    /// Takes the session's answers, and says how the reply goes on.
    pub fn conclude(&mut self, answers: Answers) -> Conclusion {
        // If the client has seen nothing of a response that failed, another can take its place.
        if answers.may_fit && !self.splicer.has_shown_content() {
            self.refusals += 1;
            return Conclusion { text: self.splicer.reopen(), sequel: Some(Vec::new()), disguise: None };
        }
        let (goes_on, mut given) = (self.goes_on(), answers.results.into_iter());
        let excuse = if self.is_out_of_recalls() { NO_MORE } else { UNAVAILABLE };
        let result = |call| {
            let given = given.next().filter(|result| !result.is_null());
            given.unwrap_or_else(|| self.opening.format.dialect().result(call, excuse, true))
        };
        let results = self.calls().into_iter().map(result).collect();
        let messages = self.take_response(results, goes_on);
        if goes_on {
            return Conclusion { text: self.splicer.reopen(), sequel: Some(messages), disguise: None };
        }
        let text = self.splicer.close(&self.received.response, &self.shown);
        Conclusion { text, sequel: None, disguise: self.disguise() }
    }

    /// The calls of the response that get a result.
    fn calls(&self) -> Vec<&Value> {
        let may_answer = self.opening.hides_calls && self.received.is_whole && self.responses + 1 < MOST_RESPONSES;
        if may_answer { self.splicer.replies().recall_calls(&self.received.response) } else { Vec::new() }
    }

    /// Whether the next response is the last, which the model is told in the place of its results.
    fn is_out_of_recalls(&self) -> bool {
        self.responses + 2 >= MOST_RESPONSES
    }

    /// Whether the model is asked again, because it has called the recall tool and nothing else.
    fn goes_on(&self) -> bool {
        let rest = || self.splicer.replies().join(&Value::Null, &self.received.response);
        !self.calls().is_empty()
            && self.opening.format.dialect().read_answer(&rest()).is_none_or(|answer| !answer.called_tool)
    }

    /// Adds the response and the results of its recall calls to the reply. Returns the messages that they make.
    fn take_response(&mut self, results: Vec<Value>, goes_on: bool) -> Vec<Value> {
        let (format, replies, response) = (self.opening.format, self.splicer.replies(), &self.received.response);
        self.responses += 1;
        if !self.opening.hides_calls {
            self.shown = response.clone();
            return Vec::new();
        }
        // Two texts of a set form do not join to one, so the earlier is left out if the client has not seen it.
        let has_text = || format.dialect().read_answer(response).is_some_and(|answer| !answer.text.trim().is_empty());
        if self.opening.has_set_form && !self.splicer.has_written() && has_text() {
            self.shown = Value::Null;
        }
        self.shown = replies.join(&self.shown, response);
        let calls = replies.recall_calls(response);
        let unseen = calls.iter().copied().chain(&results).map(|piece| tokens::count(&json::write(piece)));
        self.exchange.tokens = unseen.fold(self.exchange.tokens, u32::saturating_add);
        // A call that has got no result must not enter the history.
        let mut messages = match results.is_empty() {
            true => replies.messages(&replies.join(&Value::Null, response)),
            false => replies.messages(response),
        };
        if goes_on {
            messages.extend(format.result_messages(results));
        } else {
            let pieces = json::elements(json::at(response, replies.pieces())).iter();
            let all_calls = pieces.filter(|piece| format.dialect().read_call(piece).is_some());
            let positions = all_calls.enumerate().filter(|(_, call)| calls.contains(call));
            let late = positions.zip(results).map(|((position, _), result)| LateResult { position, result });
            self.exchange.results = late.collect();
        }
        self.exchange.messages.extend(messages.iter().cloned());
        messages
    }

    fn disguise(&mut self) -> Option<Disguise> {
        let has_hidden_part = self.responses > 1 || !self.exchange.results.is_empty();
        let shown =
            has_hidden_part.then(|| self.splicer.replies().messages(&self.shown)).filter(|shown| !shown.is_empty())?;
        let Opening { format, grounds, .. } = self.opening;
        Some(Disguise { format, grounds, shown, exchange: std::mem::take(&mut self.exchange) })
    }
}
