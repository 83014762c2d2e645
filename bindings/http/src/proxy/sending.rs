//! Sending what the session has prepared, until the provider accepts it or there is nothing else to try.

use std::sync::Arc;
use std::time::Instant;

use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use ebbline_tokio::{Reply, Request};

use super::body;
use super::gateway::Gateway;
use super::outbound::{Outbound, answer, end_to_end};
use super::refusal::bad_gateway;
use super::unsupported::STREAM_OPTIONS;

pub(super) struct Sender {
    pub gateway: Arc<Gateway>,
    pub outbound: Outbound,
    /// In shadow mode, the client's own body, which is sent whatever was planned.
    pub own: Option<Bytes>,
    /// The server refuses the field by which a stream is asked for its usage.
    pub drops_stream_options: bool,
    pub session: String,
    pub model: String,
}

pub(super) enum Delivery {
    Accepted(Request, reqwest::Response),
    Refused(Refused),
}

/// A response that is not a success, which the client gets as it is.
pub(super) struct Refused {
    pub status: StatusCode,
    headers: HeaderMap,
    body: Bytes,
    /// The body as it reads, since some servers compress although they were asked not to.
    plain: Bytes,
}

impl Refused {
    pub(super) fn text(&self) -> String {
        String::from_utf8_lossy(&self.plain).into_owned()
    }

    async fn for_lack_of_answer(error: reqwest::Error) -> Self {
        let (parts, body) = bad_gateway(error).into_parts();
        let body = axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default();
        Self { status: parts.status, headers: parts.headers, plain: body.clone(), body }
    }
}

impl IntoResponse for Refused {
    fn into_response(self) -> Response {
        answer(self.status, self.headers, self.body.into())
    }
}

impl Sender {
    /// Sends a reply's next request, and a smaller one for as long as the provider's refusals call for that.
    pub(super) async fn deliver(&self, reply: &Reply) -> ebbline_tokio::Result<Delivery> {
        let started = Instant::now();
        let (mut request, mut attempt) = (reply.prepare().await?, 0);
        self.gateway.metrics.preparation.observe(started.elapsed().as_secs_f64());
        loop {
            let refused = match self.send(request.clone()).await {
                Delivery::Refused(refused) => refused,
                accepted => return Ok(accepted),
            };
            let may_fit =
                reply.session().rejected(&request, Some(refused.status.as_u16()), &refused.text(), attempt).await;
            // If no smaller request can be made, the provider's own error says best what is wrong.
            let smaller = if may_fit == Ok(true) { reply.prepare().await.ok() } else { None };
            let Some(smaller) = smaller else { return Ok(Delivery::Refused(refused)) };
            (request, attempt) = (smaller, attempt + 1);
        }
    }

    pub(super) async fn send(&self, request: Request) -> Delivery {
        let sent = async {
            let response = match &self.own {
                Some(own) => self.outbound.send_own(own.clone()).await?,
                None => {
                    let mut body = request.body.clone();
                    if self.drops_stream_options {
                        body.take(STREAM_OPTIONS);
                    }
                    self.outbound.send(body).await?
                }
            };
            if response.status().is_success() {
                return Ok(Delivery::Accepted(request, response));
            }
            let (status, headers) = (response.status(), end_to_end(response.headers()));
            let body = response.bytes().await?;
            let plain = body::decompress(&headers, body.clone()).await.ok().flatten().unwrap_or_else(|| body.clone());
            Ok(Delivery::Refused(Refused { status, headers, body, plain }))
        };
        match sent.await {
            Ok(delivery) => delivery,
            Err(error) => Delivery::Refused(Refused::for_lack_of_answer(error).await),
        }
    }
}
