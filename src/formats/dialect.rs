//! What every wire format must be able to say and do.

use serde_json::{Value, json};

use super::markers::MarkerStyle;
use crate::base::error::Result;
use crate::base::patch::{Patch, child, path};
use crate::model::message::{Block, Role};
use crate::model::profile::{Profile, Provider};

/// Where a format keeps things in a request, and how it orders a history. Places are JSON pointers; where several are
/// listed, the first that is there counts.
#[derive(Debug)]
pub(crate) struct Shape {
    /// The field that holds the history.
    pub history: &'static str,
    /// The other fields that the dialect knows. Of these, a job that stands alone repeats only the `terms`.
    pub head: &'static [&'static str],
    pub system: &'static [&'static str],
    pub tools: &'static [&'static str],
    pub output_limit: &'static [&'static str],
    /// Options whose change loses the cached messages.
    pub cache_options: &'static [&'static str],
    /// Where, for whom and on what terms a request may run. Every job's request repeats them.
    pub terms: &'static [&'static str],
    /// What the log may hold besides the model, the system prompt, the tools, the output limit and the cache options.
    /// Every other field is sent and never stored.
    pub also_stored: &'static [&'static str],
    /// The fields of a tool that the log may hold.
    pub tool_fields: &'static [&'static str],
    /// Any of these means that the server holds the history.
    pub server_held: &'static [&'static str],
    /// The list in which one message holds all the results of a batch; `None` if each result is a message.
    pub result_list: Option<&'static str>,
    /// Results must come straight after their calls, ahead of anything else.
    pub results_follow_calls: bool,
    /// The first message that is not a system one must be the user's.
    pub opens_with_user: bool,
}

/// A model's answer to a job.
#[derive(Debug, Default)]
pub(crate) struct Answer {
    /// Its text, without any thinking.
    pub text: String,
    pub called_tool: bool,
    /// It stopped at the output limit, or was refused or filtered.
    pub cut_off: bool,
    /// A message that holds the provider's own summary.
    pub opaque: Option<Value>,
}

/// How to read and change one format. Paths in patches and errors start at the message or head that was given.
pub(crate) trait Dialect: Sync {
    fn shape(&self) -> &'static Shape;

    /// The field of a request that names its model.
    fn model_field(&self) -> &'static str {
        "model"
    }

    /// The role and blocks of an object. After a `replace` it must find as many blocks, and after a `remove` one fewer.
    fn read(&self, message: &Value) -> Result<(Role, Vec<Block>)>;

    fn user_message(&self, text: &str) -> Value;

    fn assistant_message(&self, text: &str) -> Value {
        json!({"role": "assistant", "content": text})
    }

    /// Adds `text` to the end of a message's content, if that is one string.
    fn extend_string(&self, message: &Value, text: &str) -> Option<Patch> {
        Some(Patch::set(path!["content"], [message["content"].as_str()?, text].concat()))
    }

    /// Puts `text` in the place of the texts within a result, which has at least one, and leaves its other parts.
    fn shorten(&self, _message: &Value, result: &Block, text: &str) -> Vec<Patch> {
        let first = result.text_parts.first().map(|part| Patch::set(child(part, "text"), text));
        first.into_iter().chain(result.text_parts.iter().skip(1).rev().cloned().map(Patch::remove)).collect()
    }

    /// Puts `text` in place of a result's content, a text or an attachment.
    fn replace(&self, message: &Value, block: &Block, text: &str) -> Vec<Patch>;

    /// Takes out a block that is not the message's only one.
    fn remove(&self, _message: &Value, block: &Block) -> Vec<Patch> {
        vec![Patch::remove(block.path.clone())]
    }

    /// Gives a call or a result another id. No patches mean that the format pairs them without ids.
    fn rename(&self, message: &Value, block: &Block, id: &str) -> Vec<Patch>;

    /// The tool's name and the arguments (an object, or JSON text of one) of a call as a response holds it.
    fn read_call<'a>(&self, call: &'a Value) -> Option<(&'a str, &'a Value)>;

    /// What answers `call`: an element of [`Shape::result_list`], or else a whole message.
    fn result(&self, call: &Value, text: &str, failed: bool) -> Value;

    /// The message that holds one [`Self::result`].
    fn result_message(&self, result: Value) -> Value {
        result
    }

    /// Whether a missing result goes straight after its call's message, ahead of the assistant's messages that follow.
    /// `later` is the first of those that has a call, or null.
    fn answers_between(&self, _call: &Value, _later: &Value) -> bool {
        false
    }

    /// A tool's definition.
    fn tool(&self, name: &str, description: &str, parameters: Value) -> Value;

    /// How requests in this format mark the cache of this provider's model, if they can.
    fn marker_style(&self, _provider: Provider, _model: &str) -> Option<MarkerStyle> {
        None
    }

    /// Puts a cache marker at the end of a message; no patches if it cannot carry one.
    fn mark(&self, _message: &Value, _style: MarkerStyle, _long: bool) -> Vec<Patch> {
        Vec::new()
    }

    /// Puts a cache marker at the end of the tools and system prompt; no patches if they cannot carry one.
    fn mark_head(&self, _head: &Value, _style: MarkerStyle, _long: bool) -> Vec<Patch> {
        Vec::new()
    }

    /// Corrects a model's profile for the options that the head sets.
    fn adjust(&self, _head: &Value, _profile: &mut Profile) {}

    /// Whether the head lets the model answer in plain text: it forces neither a tool nor a schema.
    fn allows_text(&self, head: &Value) -> bool;

    /// Sets the output limit of a job's request. `like` is the caller's head, whose spelling it follows.
    fn limit_output(&self, like: &Value, tokens: u32) -> Patch;

    /// Output tokens that the head promises to thinking, which the output limit must leave room for.
    fn thinking_budget(&self, _head: &Value) -> u32 {
        0
    }

    /// Reads a whole response; `None` if it is not one of this format.
    fn read_answer(&self, response: &Value) -> Option<Answer>;
}

impl dyn Dialect {
    /// Adds a block of text at the end of a message of the user's.
    pub(crate) fn add_text(&self, message: &Value, text: &str) -> Vec<Patch> {
        // A message of the dialect's own shows how it spells such a block.
        let (sample, list) = (self.user_message(text), if message["parts"].is_array() { "parts" } else { "content" });
        let block = sample[list].get(0).cloned().unwrap_or_else(|| json!({"type": "text", "text": text}));
        match message[list].as_array() {
            Some(blocks) => vec![Patch::insert(path![list, blocks.len()], block)],
            None => {
                vec![Patch::wrap(path![list], json!({"type": block["type"]})), Patch::insert(path![list, 1], block)]
            }
        }
    }
}
