//! The wire formats. Each is one [`Dialect`]; nothing outside this module knows a field's name.

pub(crate) mod additions;
mod ai_sdk;
mod anthropic;
pub(crate) mod attachment;
mod bedrock_converse;
mod blank_text;
pub(crate) mod context_management;
mod detect;
mod dialect;
pub(crate) mod fingerprint;
mod framing;
mod gemini;
pub(crate) mod head;
mod langchain;
pub(crate) mod markers;
mod message;
mod openai_chat;
mod openai_responses;
mod profile;
mod reading;
pub(crate) mod recall_calls;
pub(crate) mod redaction;
pub(crate) mod refusal;
mod refusal_wordings;
pub(crate) mod relayed;
pub(crate) mod replies;
pub(crate) mod request;
pub(crate) mod result_media;
pub(crate) mod splicer;
pub(crate) mod stream;
pub(crate) mod usage;

pub(crate) use blank_text::strip_blank_text;
pub(crate) use dialect::{Answer, Dialect, Shape};
use serde_json::Value;

use crate::base::error::{Error, ErrorCode, Result};
use crate::base::json;
use crate::model::format::Format;
use crate::model::message::{Block, Kind, Role};

impl Format {
    pub(crate) fn dialect(self) -> &'static dyn Dialect {
        match self {
            Self::Anthropic => &anthropic::Anthropic,
            Self::OpenaiChat => &openai_chat::OpenaiChat,
            Self::OpenaiResponses => &openai_responses::OpenaiResponses,
            Self::Gemini => &gemini::Gemini,
            Self::AiSdk => &ai_sdk::AiSdk,
            Self::Langchain => &langchain::Langchain,
            Self::BedrockConverse => &bedrock_converse::BedrockConverse,
        }
    }

    pub(crate) fn shape(self) -> &'static Shape {
        self.dialect().shape()
    }

    /// The field of a request that holds its history.
    pub fn history_field(self) -> &'static str {
        self.shape().history
    }

    /// A hash of a message's JSON that ignores its spelling and its cache markers. A system message has none, since it
    /// does not tell one conversation from another, and nor has a malformed one.
    pub fn fingerprint(self, message: &str) -> Option<u64> {
        let message = json::repair_surrogates(message).parse().ok()?;
        self.read(&message).ok().filter(|(role, _)| *role != Role::System)?;
        fingerprint::fingerprint(&message).ok().map(|(hash, _)| hash)
    }

    pub(crate) fn model_field(self) -> &'static str {
        self.dialect().model_field()
    }

    /// Takes a message apart, unless it plainly belongs to another format.
    pub(crate) fn read(self, message: &Value) -> Result<(Role, Vec<Block>)> {
        if !message.is_object() {
            return Err(reading::malformed(&[], "an object"));
        }
        if let Some((other, place)) = detect::foreign(self, message) {
            let message = format!("this belongs to the {} format, and the session's is {}", other.name(), self.name());
            let remedy = format!("Set format to \"{}\", or convert the history", other.name());
            return Err(Error::new(ErrorCode::WrongFormat, crate::base::patch::describe(&place), message, remedy));
        }
        let (role, mut blocks) = self.dialect().read(message)?;
        if let Some(speaker) = json::field(message, "name").as_str() {
            blocks.iter_mut().filter(|block| block.kind == Kind::Text).for_each(|block| block.name = speaker.into());
        }
        match blocks.iter().find(|block| block.kind == Kind::Call && role != Role::Assistant) {
            Some(call) => Err(reading::malformed(&call.path, "a tool call only in a message of the assistant's")),
            None => Ok((role, blocks)),
        }
    }
}
