//! What a conversation says, apart from how a format spells it.

use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    System,
    User,
    Assistant,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Part {
    Text(String),
    /// A PNG, in base64.
    Image(String),
    /// Known by its signature.
    Thinking(String),
    /// Only Gemini's ids may be empty.
    Call {
        id: String,
        name: String,
        arguments: Value,
    },
    Result {
        id: String,
        name: String,
        text: String,
        running: bool,
    },
    ServerCall(String),
    ServerResult(String),
    /// The provider's own summary.
    Compaction(String),
}

impl Part {
    pub fn text(text: &str) -> Self {
        Self::Text(text.into())
    }

    pub fn call(id: &str, name: &str, arguments: Value) -> Self {
        Self::Call { id: id.into(), name: name.into(), arguments }
    }

    pub fn result(id: &str, name: &str, text: &str) -> Self {
        Self::Result { id: id.into(), name: name.into(), text: text.into(), running: false }
    }

    pub fn running(id: &str, name: &str, text: &str) -> Self {
        Self::Result { id: id.into(), name: name.into(), text: text.into(), running: true }
    }

    pub fn is_call(&self) -> bool {
        matches!(self, Self::Call { .. })
    }

    pub fn is_result(&self) -> bool {
        matches!(self, Self::Result { .. })
    }

    pub fn is_thinking(&self) -> bool {
        matches!(self, Self::Thinking(_))
    }

    /// What the model reads of a text or a result.
    pub fn words(&self) -> &str {
        match self {
            Self::Text(text) | Self::Result { text, .. } | Self::Compaction(text) => text,
            _ => "",
        }
    }
}

/// A part as it stands in a request.
#[derive(Debug, Clone)]
pub struct Placed {
    pub role: Role,
    pub part: Part,
    /// The index of its message.
    pub message: usize,
    /// The lifetime of its cache marker, if it has one.
    pub marker: Option<i64>,
}
