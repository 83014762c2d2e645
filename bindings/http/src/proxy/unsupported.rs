//! Learning from a refusal that a server does not take something which the gateway has added to a request.

use ebbline_tokio::ebbline::Addition;
use ebbline_tokio::{Body, Reply};

use super::sending::Refused;

pub(super) const STREAM_OPTIONS: &str = "stream_options";

/// The gateway's own additions that a server does not take.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Unsupported {
    /// A request that has no function must not be given the recall tool.
    pub tools: bool,
    /// A stream must not be asked for its usage.
    pub stream_options: bool,
}

impl Unsupported {
    /// Adds whatever a refusal names that the client's `own` request does not have.
    pub(super) fn after(self, refused: &Refused, own: &Body, reply: &Reply) -> Self {
        let (status, message) = (Some(refused.status.as_u16()), refused.text());
        let names_tools = Addition::RecallTool.may_be_refused(status, &message);
        let names_options = Addition::StreamUsage.may_be_refused(status, &message);
        let stream_options = names_options && own.get("stream") == true && own.get(STREAM_OPTIONS).is_null();
        Self {
            // A server may quote the whole request in its refusal, so one thing is given up at a time.
            tools: self.tools || names_tools && reply.has_only_function() && (self.stream_options || !stream_options),
            stream_options: self.stream_options || stream_options,
        }
    }
}
