//! The changes that a request needs when the recall tool is declared and answered on the caller's behalf.

use serde_json::{Value, json};

use super::request::{bare_input, is_server_held};
use crate::base::json::{self, elements, first};
use crate::base::patch::{Patch, child, patched, path};
use crate::model::format::Format;
use crate::model::message::{Kind, Message};
use crate::model::reference::RECALL_TOOL;

/// A request with one of these takes no further tools, or its reply does not come back as one message.
const BARS_TOOLS: [&str; 5] = ["/cachedContent", "/cached_content", "/functions", "/prediction", "/web_search_options"];
/// OpenAI takes no more tools than this. A client that sends more has a server without that limit.
const MOST_TOOLS: usize = 128;
const CHOICES: [&str; 3] = ["/n", "/generationConfig/candidateCount", "/generation_config/candidate_count"];
/// The models that answer with sound or pictures often take no tools.
const MODALITIES: [&str; 3] =
    ["/modalities", "/generationConfig/responseModalities", "/generation_config/response_modalities"];
/// With these, vLLM, SGLang and llama.cpp hold a reply to a schema or a grammar.
const CONSTRAINTS: [&str; 8] = [
    "/structured_outputs",
    "/guided_json",
    "/guided_choice",
    "/guided_regex",
    "/guided_grammar",
    "/json_schema",
    "/grammar",
    "/regex",
];

/// How the recall tool is added to a request.
pub(crate) struct Declaration {
    pub patch: Patch,
    /// The request has no tools of its own, or only those that the provider runs.
    pub is_only_function: bool,
}

/// Whether a request asks for something other than free text.
pub(crate) fn has_set_form(format: Format, head: &Value) -> bool {
    !format.dialect().allows_text(head) || first(head, &CONSTRAINTS).is_some()
}

/// Adds the tool's `definition` to a request whose history opens with the message `opening`, if the request can take
/// it. One with no tools gets it only if `may_be_first`.
pub(crate) fn declaration(
    format: Format,
    head: &Value,
    opening: &str,
    definition: Value,
    may_be_first: bool,
) -> Option<Declaration> {
    let has_choices = first(head, &CHOICES).is_some_and(|count| *count != 1);
    let is_barred = has_choices || head["background"] == true || first(head, &BARS_TOOLS).is_some();
    if is_barred || is_server_held(format, head) || bare_input(format, head).is_some() {
        return None;
    }
    // Codex declares its tools in the first item of its input.
    let item = opening.contains("additional_tools").then(|| opening.parse::<Value>().ok()).flatten();
    let (place, tools) = match &item {
        Some(item) if item["type"] == "additional_tools" && head["tools"].is_null() => {
            (path![format.shape().history, 0, "tools"], &item["tools"])
        }
        _ => (path!["tools"], &head["tools"]),
    };
    let is_list = tools.is_array() || tools.is_null();
    if !is_list || elements(tools).len() == MOST_TOOLS || json::write(tools).contains(&json::write(&RECALL_TOOL)) {
        return None;
    }
    if elements(tools).is_empty() {
        let takes_tools = !has_set_form(format, head) && first(head, &MODALITIES).is_none();
        let patch = Patch::set(place, json!([definition]));
        return (may_be_first && takes_tools).then_some(Declaration { patch, is_only_function: true });
    }
    if format != Format::Gemini {
        let is_function = |tool: &Value| matches!(json::string(&tool["type"]), "" | "function" | "custom");
        // Anthropic's own tools, such as `bash`, are functions to the model, and every model there takes those.
        let is_only_function = format != Format::Anthropic && !elements(tools).iter().any(is_function);
        let patch = Patch::insert(child(&place, elements(tools).len()), definition);
        return Some(Declaration { patch, is_only_function });
    }
    // Not every Gemini model takes functions beside its built-in tools, so this one only joins other functions.
    elements(tools).iter().enumerate().find_map(|(at, tool)| {
        let field =
            ["functionDeclarations", "function_declarations"].into_iter().find(|field| tool[field].is_array())?;
        let function = definition["functionDeclarations"][0].clone();
        let patch = Patch::insert(path!["tools", at, field, elements(&tool[field]).len()], function);
        Some(Declaration { patch, is_only_function: false })
    })
}

/// Asks a Chat stream for its usage, unless the caller has decided that.
pub(crate) fn usage_request(format: Format, head: &Value) -> Option<Patch> {
    let lacks_usage = head["stream"] == true && head["stream_options"]["include_usage"].is_null();
    (format == Format::OpenaiChat && lacks_usage).then(|| Patch::set(path!["stream_options", "include_usage"], true))
}

impl Format {
    /// The messages that hold the results of one batch of calls.
    pub(crate) fn result_messages(self, results: Vec<Value>) -> Vec<Value> {
        match self.shape().result_list {
            Some(list) => vec![patched(self.dialect().result_message(Value::Null), [Patch::set(path![list], results)])],
            None => results,
        }
    }

    /// A message for a client that keeps no thinking, in the APIs that check thinking against all that came before it.
    /// `None` means that nothing is left of the message.
    pub(crate) fn without_signed_thinking(self, message: &Message) -> Option<Value> {
        let value = message.value();
        if !matches!(self, Self::Anthropic | Self::OpenaiResponses) {
            return Some(value);
        }
        if message.has_only(Kind::Thinking) {
            return None;
        }
        let thinking = message.blocks.iter().rev().filter(|block| block.kind == Kind::Thinking);
        let mut patches: Vec<_> = thinking.flat_map(|block| self.dialect().remove(&value, block)).collect();
        // An item's id makes the server look for the reasoning that came with it.
        patches.extend((self == Self::OpenaiResponses).then(|| Patch::remove(path!["id"])));
        Some(patched(value, patches))
    }
}
