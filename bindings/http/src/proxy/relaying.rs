//! Passing the provider's responses to the client as one.

use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::http::header::{CONTENT_ENCODING, CONTENT_LENGTH};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use ebbline_tokio::{Reply, Request};
use serde_json::Value;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::body;
use super::outbound::{answer, end_to_end};
use super::refusal::{refuse, unreachable};
use super::sending::{Delivery, Refused, Sender};
use crate::metrics::name_of;
use crate::spending::Figures;

/// Why a reply has ended early.
enum Break {
    /// The upstream's connection broke in the middle of a response.
    Reset(String),
    /// The request for the rest of the reply was refused.
    Refused(Refused),
    HungUp,
}

/// Where the client's body is written.
enum Sink {
    Whole(String),
    Stream(mpsc::Sender<Result<String, String>>),
}

impl Sink {
    async fn write(&mut self, piece: String) {
        match self {
            Self::Whole(text) => *text += &piece,
            Self::Stream(_) if piece.is_empty() => {}
            // A client that has hung up is noticed when the upstream is next waited for.
            Self::Stream(pieces) => drop(pieces.send(Ok(piece)).await),
        }
    }
}

/// A reply whose first response has begun.
pub(super) struct Relaying {
    sender: Sender,
    reply: Reply,
    request: Request,
    response: reqwest::Response,
    /// The start of the response's body, if it has been read ahead.
    read_ahead: Option<Bytes>,
    /// Whether a reply that is no stream began with white space, which some servers send to keep the connection open.
    is_kept_alive: bool,
    hung_up: CancellationToken,
}

impl Relaying {
    pub(super) fn new(sender: Sender, reply: Reply, request: Request, response: reqwest::Response) -> Self {
        Self {
            sender,
            reply,
            request,
            response,
            read_ahead: None,
            is_kept_alive: false,
            hung_up: CancellationToken::new(),
        }
    }

    /// Answers with the whole reply, and with the headers of its last response.
    pub(super) async fn whole(mut self) -> Response {
        match self.response.chunk().await {
            Ok(chunk) => self.read_ahead = chunk,
            Err(error) => return refuse(StatusCode::BAD_GATEWAY, &unreachable(error)),
        }
        self.is_kept_alive = self.read_ahead.as_ref().is_some_and(|chunk| chunk.trim_ascii().is_empty());
        if self.is_kept_alive {
            return self.stream();
        }
        let mut sink = Sink::Whole(String::new());
        match (self.relay(&mut sink).await, sink) {
            (Ok(()), Sink::Whole(text)) => answer(self.response.status(), self.headers(), text.into()),
            (Err(Break::Refused(refused)), _) => refused.into_response(),
            (Err(Break::Reset(cause)), _) => refuse(StatusCode::BAD_GATEWAY, &cause),
            _ => unreachable!("a client that hangs up before its answer begins drops this future"),
        }
    }

    /// Answers at once, with a body that is written as the provider's events arrive.
    pub(super) fn stream(mut self) -> Response {
        let (pieces, mut receiver) = mpsc::channel::<Result<String, String>>(1);
        let (status, headers, hangs_up) = (self.response.status(), self.headers(), self.hung_up.clone().drop_guard());
        let gateway = Arc::clone(&self.sender.gateway);
        // A task of its own outlives the client, so that what a cancelled response cost is still recorded.
        gateway.tasks.clone().spawn(async move {
            gateway.metrics.streams.inc();
            let last = match self.relay(&mut Sink::Stream(pieces.clone())).await {
                Ok(()) | Err(Break::HungUp) => None,
                // An error's body would read as a reply behind the status that has gone out.
                Err(Break::Refused(refused)) if self.is_kept_alive => Some(Err(refused.status.to_string())),
                Err(Break::Refused(refused)) => Some(Ok(self.reply.fail(&refused.text()))),
                // An error breaks the client's connection too, so that it cannot take a part for the whole.
                Err(Break::Reset(cause)) => Some(Err(cause)),
            };
            drop(self);
            if let Some(last) = last {
                drop(pieces.send(last).await);
            }
            gateway.metrics.streams.dec();
        });
        let body = futures_util::stream::poll_fn(move |context| {
            // The server drops the body when the client hangs up, and this guard with it.
            let _ = &hangs_up;
            receiver.poll_recv(context)
        });
        answer(status, headers, Body::from_stream(body))
    }

    fn headers(&self) -> HeaderMap {
        let mut headers = end_to_end(self.response.headers());
        headers.remove(CONTENT_LENGTH);
        headers.remove(CONTENT_ENCODING);
        headers
    }

    async fn relay(&mut self, sink: &mut Sink) -> Result<(), Break> {
        loop {
            let read = self.read(sink).await;
            let ending =
                self.reply.end_response(&self.request).await.map_err(|error| Break::Reset(error.to_string()))?;
            if !ending.has_usage {
                let Sender { gateway, session, model, .. } = &self.sender;
                gateway.spending.record(session, model, Figures { uncounted: 1, ..Figures::default() });
            }
            sink.write(ending.text).await;
            let has_ended = read?;
            match ending.sequel {
                Some(messages) => self.go_on(&messages).await?,
                None if has_ended => return Ok(()),
                // Whatever follows the last event is the client's too, and reading it frees the connection for reuse.
                None => return self.read(sink).await.map(drop),
            }
        }
    }

    /// Passes a response on up to its last event. Returns whether its body has ended too.
    async fn read(&mut self, sink: &mut Sink) -> Result<bool, Break> {
        if body::is_compressed(self.response.headers()) {
            let plain = self.decompressed().await?;
            sink.write(self.reply.pass(&plain)).await;
            return Ok(true);
        }
        let mut is_stalling = self.is_kept_alive;
        while !self.reply.is_response_over() {
            let Some(chunk) = self.next_chunk().await? else { return Ok(true) };
            is_stalling &= chunk.trim_ascii().is_empty();
            sink.write(if is_stalling { "\n".into() } else { self.reply.pass(&chunk) }).await;
        }
        Ok(false)
    }

    async fn next_chunk(&mut self) -> Result<Option<Bytes>, Break> {
        if self.read_ahead.is_some() {
            return Ok(self.read_ahead.take());
        }
        let chunk = self.hung_up.run_until_cancelled(self.response.chunk()).await.ok_or(Break::HungUp)?;
        chunk.map_err(|error| Break::Reset(unreachable(error)))
    }

    /// The whole body of a response from a server that compresses although it was asked not to.
    async fn decompressed(&mut self) -> Result<Bytes, Break> {
        let mut sent = Vec::new();
        while sent.len() <= body::MOST_BYTES
            && let Some(chunk) = self.next_chunk().await?
        {
            sent.extend(chunk);
        }
        let plain = body::decompress(self.response.headers(), sent.into()).await;
        let plain = plain.map_err(|error| Break::Reset(format!("the response cannot be decompressed: {error}")))?;
        plain.ok_or_else(|| Break::Reset("the response is too large once it is decompressed".into()))
    }

    async fn go_on(&mut self, messages: &[Value]) -> Result<(), Break> {
        self.sender.gateway.metrics.sequels.inc();
        let delivery = async {
            match self.sender.deliver(&self.reply).await {
                Ok(delivery) => delivery,
                // The client's own request cannot go out in the middle of a reply, so the last one is extended.
                Err(error) => {
                    tracing::warn!("A reply went on without a new plan: {error}");
                    self.sender.gateway.metrics.count_failure(&name_of(&error.code));
                    let mut request = self.request.clone();
                    request.body.extend(messages);
                    self.sender.send(request).await
                }
            }
        };
        match self.hung_up.run_until_cancelled(delivery).await.ok_or(Break::HungUp)? {
            Delivery::Accepted(request, response) => (self.request, self.response) = (request, response),
            Delivery::Refused(refused) => return Err(Break::Refused(refused)),
        }
        Ok(())
    }
}
