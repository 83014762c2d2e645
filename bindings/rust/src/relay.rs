//! A reply whose recall calls the session answers itself, for a caller that has no tool loop or does not know the tool.

use ebbline::{Answers, Conclusion, Relay, Result};
use serde_json::Value;

use crate::body::Body;
use crate::session::{Request, Route, Session};

/// One reply as the caller sees it, which may take the model several responses.
///
/// Send [`Self::prepare`]'s request, give the response's body to [`Self::pass`] as it arrives, and call
/// [`Self::end_response`]. Repeat that while the reply goes on. The texts that they return make up one response's body.
pub struct Reply {
    session: Session,
    route: Route,
    relay: Relay,
    /// The caller's request with the tool, and with all that the caller has not seen.
    body: Body,
    received: String,
    /// The first bytes of a character whose others have yet to arrive.
    unfinished: Vec<u8>,
}

/// How a response has ended.
#[derive(Debug)]
#[non_exhaustive]
pub struct Ending {
    /// The next piece of the caller's body.
    pub text: String,
    /// If the reply goes on, the messages that have been added to the history.
    pub sequel: Option<Vec<Value>>,
    /// The provider has said how many tokens the response took. If not, no event tells of its cost.
    pub has_usage: bool,
}

impl Session {
    /// Begins a reply to a request that holds the whole history as its caller knows it.
    pub async fn begin_reply(&self, mut body: Body, route: Route) -> Result<Reply> {
        let (head, lines) = (body.head()?, body.lines());
        let mut core = self.lock().await;
        let begun = self.effects().run(core.begin_relay(body.format(), &head, &lines, route.refuses_tools), None).await;
        self.report(&mut core);
        let (opening, patches) = begun?;
        let relay = Relay::new(opening)?;
        body.apply(&patches);
        Ok(Reply { session: self.clone(), route, relay, body, received: String::new(), unfinished: Vec::new() })
    }
}

impl Reply {
    /// The next request to send. After a refusal that [`Session::rejected`] says is worth it, ask for it again.
    pub async fn prepare(&self) -> Result<Request> {
        self.session.prepare_body(&self.body, Some(&self.route)).await
    }

    /// Whether the recall tool is the request's only function. If a model refuses that, see [`Route::refuses_tools`].
    pub fn has_only_function(&self) -> bool {
        self.relay.has_only_function()
    }

    /// Takes the next bytes of a response's body, and returns what the caller can be given now.
    pub fn pass(&mut self, bytes: &[u8]) -> String {
        self.unfinished.extend_from_slice(bytes);
        let last = self.unfinished.utf8_chunks().last();
        let whole = self.unfinished.len() - last.map_or(0, |chunk| chunk.invalid().len());
        let rest = self.unfinished.split_off(whole);
        let start = self.received.len();
        self.received += &String::from_utf8_lossy(&std::mem::replace(&mut self.unfinished, rest));
        self.relay.splicer.pass(&self.received[start..])
    }

    /// Whether the response's last event has come, so that there is no need to wait for the end of its body.
    pub fn is_response_over(&self) -> bool {
        self.relay.splicer.is_over()
    }

    /// Records the response to `request`, however much of it has come, and answers its recall calls.
    pub async fn end_response(&mut self, request: &Request) -> Result<Ending> {
        let (session, questions) = (&self.session, self.relay.question(&std::mem::take(&mut self.received)));
        let (is_pressing, has_usage) = (questions.are_pressing(), questions.has_usage());
        let settled = session.settle(questions, request).await;
        // The caller need not wait for the store to note a plain response's usage.
        let answers = if is_pressing { settled.await.unwrap_or_default() } else { Answers::default() };
        let Conclusion { text, sequel, disguise, .. } = self.relay.conclude(answers);
        if let Some(disguise) = disguise {
            let mut core = session.lock().await;
            session.effects().run(core.hide(&disguise), None).await?;
            session.report(&mut core);
        }
        self.body.extend(sequel.as_deref().unwrap_or_default());
        Ok(Ending { text, sequel, has_usage })
    }

    /// The end of the caller's stream, if the request for the rest of the reply has failed with this body or message.
    pub fn fail(&mut self, error: &str) -> String {
        self.relay.splicer.fail(error)
    }

    /// The session that the reply belongs to.
    pub fn session(&self) -> &Session {
        &self.session
    }
}
