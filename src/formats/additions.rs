//! Telling whether a server has refused something that Ebbline added to the caller's request.

use serde::Deserialize;

use super::refusal::Refusal;

/// Servers refuse what they do not support with one of these statuses. OpenRouter answers 404.
const UNSUPPORTED_STATUSES: [u16; 4] = [400, 404, 422, 501];
/// Status 500 mostly tells of a passing failure, but llama.cpp answers so when tools need its `--jinja` flag.
const LASTING_FAILURES: [&str; 5] = ["jinja", "not support", "n't support", "unsupported", "not enabled"];
/// A model that takes tools may still write a call that its server cannot read.
const BAD_REPLIES: [&str; 3] = ["tool_use_failed", "failed to call", "parsing"];

/// Something that Ebbline adds to a request, and that not every server takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Addition {
    /// The recall tool, in a request that has no other function.
    RecallTool,
    /// The option that asks a stream for its usage.
    StreamUsage,
}

impl Addition {
    /// Whether a refusal may mean that the server does not take the addition. Only a request that is then accepted
    /// without it shows that this was the cause.
    pub fn may_be_refused(self, status: Option<u16>, message: &str) -> bool {
        let message = message.to_ascii_lowercase();
        let says = |words: &[&str]| words.iter().any(|word| message.contains(word));
        let names = match self {
            Self::RecallTool => ["tool", "function"],
            Self::StreamUsage => ["stream_options", "include_usage"],
        };
        says(&names)
            && !says(&BAD_REPLIES)
            && !Refusal::read(status, &message).overflow
            && match status {
                None | Some(500) => says(&LASTING_FAILURES),
                Some(status) => UNSUPPORTED_STATUSES.contains(&status),
            }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_lasting_refusal_of_tools_is_taken_for_one() {
        for (status, message, is_lasting) in [
            (Some(400), "\"auto\" tool choice requires --enable-auto-tool-choice", true),
            (Some(500), "tools param requires --jinja flag", true),
            (None, "Tools are not supported by this model.", true),
            (Some(400), "Failed to call a function. Code: tool_use_failed", false),
            (
                Some(400),
                "The maximum context length is 8192 tokens (9000 in the messages, 300 in the functions)",
                false,
            ),
            (Some(500), "The tool server is down; contact support", false),
            (None, "Invalid output for tool 'SupportTicket'", false),
        ] {
            assert_eq!(Addition::RecallTool.may_be_refused(status, message), is_lasting, "{message}");
        }
    }
}
