//! A request for a model's reply, from its arrival until the provider has accepted what was sent for it.

use std::panic::AssertUnwindSafe;
use std::sync::{Arc, PoisonError};

use anyhow::{Result, anyhow};
use axum::body::Bytes;
use axum::extract::Request;
use axum::http::{HeaderMap, Method};
use axum::response::{IntoResponse, Response};
use ebbline_tokio::{Body, Format, Model, Route, Session};
use futures_util::FutureExt;

use super::body;
use super::endpoint::{Endpoint, gemini_call};
use super::gateway::Gateway;
use super::identity::Credential;
use super::outbound::{Outbound, hand_on};
use super::refusal::bad_gateway;
use super::relaying::Relaying;
use super::sending::{Delivery, Sender};
use super::unsupported::{STREAM_OPTIONS, Unsupported};
use crate::metrics::name_of;
use crate::spending::Figures;

/// Agents count single files and lists of tools too, which must be counted as they are.
const SHORTEST_COUNTED_HISTORY: usize = 3;

struct ModelCall {
    gateway: Arc<Gateway>,
    outbound: Outbound,
    endpoint: Endpoint,
    headers: HeaderMap,
    /// The body as the client sent it.
    sent: Bytes,
    /// These two are empty until they are known.
    session: String,
    model: String,
}

/// Whatever goes wrong in Ebbline before the provider has accepted a request, the client's own goes out as it came.
pub(super) async fn answer(
    gateway: Arc<Gateway>,
    outbound: Outbound,
    endpoint: Endpoint,
    request: Request,
) -> Response {
    let (parts, body) = request.into_parts();
    let sent = match body::read(&parts.headers, body).await {
        Ok(sent) => sent,
        Err(refusal) => {
            gateway.metrics.count_request("refused");
            return refusal;
        }
    };
    let (session, model) = Default::default();
    let mut call = ModelCall { gateway, outbound, endpoint, headers: parts.headers, sent, session, model };
    let outcome = AssertUnwindSafe(call.compact()).catch_unwind().await;
    match outcome.unwrap_or_else(|_| Err(anyhow!("it panicked"))) {
        Ok(Outcome::Answered(response)) => response,
        Ok(Outcome::Accepted(relaying, streams)) => {
            let id = [("x-ebbline-conversation", std::mem::take(&mut call.session))];
            drop(call);
            (id, if streams { relaying.stream() } else { relaying.whole().await }).into_response()
        }
        Err(failure) => call.pass_as_it_came(&failure).await,
    }
}

enum Outcome {
    Answered(Response),
    /// With whether the client asked for a stream.
    Accepted(Box<Relaying>, bool),
}

impl ModelCall {
    async fn compact(&mut self) -> Result<Outcome> {
        let Some(plain) = body::decompress(&self.headers, self.sent.clone()).await? else {
            self.gateway.metrics.count_request("refused");
            return Ok(Outcome::Answered(body::too_large()));
        };
        let mut body = Body::parse(self.endpoint.format, str::from_utf8(&plain)?)?;
        let gemini = gemini_call(&self.outbound.url).filter(|_| self.endpoint.format == Format::Gemini);
        if let Some((model, _)) = gemini {
            body.set("model", &model.into());
        }
        let streams = gemini.map_or(body.get("stream") == true, |(_, method)| method.starts_with("stream"));
        if self.endpoint.counts && (self.gateway.is_shadow || body.messages().len() < SHORTEST_COUNTED_HISTORY) {
            self.gateway.metrics.count_request("passed");
            return Ok(Outcome::Answered(self.outbound.pass(Method::POST, Some(self.sent.clone().into())).await));
        }
        let credential = Credential::of(&self.outbound.url, &self.headers);
        self.model = body.get("model").as_str().unwrap_or_default().into();
        self.session = self.gateway.affinity.session_for(&credential, &self.headers, &body);
        let session = self.gateway.sessions.get(&self.session)?;
        if self.endpoint.counts {
            return self.count(&session, body).await.map(Outcome::Answered);
        }
        let jobs = credential.is_api_key.then(|| Arc::new(self.outbound.as_model(body.format())) as Arc<dyn Model>);
        let outcome = self.deliver(&session, body, jobs, streams).await?;
        self.gateway.metrics.count_request(if self.gateway.is_shadow { "shadowed" } else { "compacted" });
        Ok(outcome)
    }

    /// Counts what would be sent for this history, and leaves the conversation as it is.
    async fn count(&self, session: &Session, body: Body) -> Result<Response> {
        let request = session.scratch()?.begin_reply(body, Route::default()).await?.prepare().await?;
        self.gateway.metrics.count_request("counted");
        Ok(self.outbound.send(request.body).await.map_or_else(bad_gateway, hand_on))
    }

    async fn deliver(
        &self,
        session: &Session,
        body: Body,
        model: Option<Arc<dyn Model>>,
        streams: bool,
    ) -> Result<Outcome> {
        let known = || self.gateway.unsupported.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (self.outbound.url.path().to_owned(), self.model.clone());
        let mut unsupported = known().get(&key).copied().unwrap_or_default();
        loop {
            let sender = Sender {
                gateway: Arc::clone(&self.gateway),
                outbound: self.outbound.clone(),
                own: self.gateway.is_shadow.then(|| self.sent.clone()),
                drops_stream_options: unsupported.stream_options && body.get(STREAM_OPTIONS).is_null(),
                session: self.session.clone(),
                model: self.model.clone(),
            };
            let reply = session
                .begin_reply(body.clone(), Route { model: model.clone(), refuses_tools: unsupported.tools })
                .await?;
            let refused = match sender.deliver(&reply).await? {
                Delivery::Accepted(request, response) => {
                    // Only a request that is accepted without something shows that this was the cause.
                    if unsupported != Unsupported::default() {
                        known().put(key, unsupported);
                    }
                    return Ok(Outcome::Accepted(Box::new(Relaying::new(sender, reply, request, response)), streams));
                }
                Delivery::Refused(refused) => refused,
            };
            let learnt = unsupported.after(&refused, &body, &reply);
            if learnt == unsupported {
                return Ok(Outcome::Answered(refused.into_response()));
            }
            unsupported = learnt;
        }
    }

    async fn pass_as_it_came(self, failure: &anyhow::Error) -> Response {
        let Self { gateway, outbound, sent, session, model, .. } = self;
        let cause = failure.downcast_ref::<ebbline_tokio::Error>().map_or("other".into(), |error| name_of(&error.code));
        tracing::warn!(
            conversation = session,
            cause,
            "A request went out as it came: {}",
            failure.to_string().escape_debug()
        );
        gateway.metrics.count_request("failed_open");
        gateway.metrics.count_failure(&cause);
        gateway.spending.record(&session, &model, Figures { failures: 1, ..Figures::default() });
        // The session may have been deleted, or have been left half way through a step.
        gateway.sessions.evict(&session);
        outbound.pass(Method::POST, Some(sent.into())).await
    }
}
