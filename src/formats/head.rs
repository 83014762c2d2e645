//! The part of a request that is not its history: the model, the tools, the system prompt and the options.

use std::sync::OnceLock;

use serde_json::{Map, Value};

use crate::base::error::{Error, ErrorCode, Result};
use crate::base::json::{self, elements, first, string};
use crate::base::patch::{Key, Patch, Path, child, from_pointer, patched, path};
use crate::base::tokens;
use crate::formats::fingerprint::fingerprint;
use crate::formats::markers::unmark;
use crate::formats::request::job_fields;
use crate::model::format::Format;
use crate::model::message::{Marker, readable};
use crate::model::profile::Profile;
use crate::model::reference::RECALL_TOOL;

/// Providers explain tool use to the model in a prompt of their own.
const TOOL_PROMPT_TOKENS: u32 = 100;

#[derive(Debug, Clone, Default)]
pub(crate) struct Head {
    /// Its fields, without cache markers.
    pub value: Value,
    pub model: String,
    /// What is known of that model, which a step asks several times.
    pub model_profile: OnceLock<Profile>,
    pub output_limit: Option<u32>,
    pub tokens: u32,
    pub chars: u64,
    pub bytes: u64,
    pub has_tools: bool,
    /// The model is shown the recall tool.
    pub declares_recall: bool,
    /// The request keeps the model from calling it.
    pub bars_recall: bool,
    /// Its tools cannot be sent as they are stored.
    pub lacks_credentials: bool,
    /// It is the stored part of a head with unknown fields, which may say where and on what terms a request runs.
    pub is_partial: bool,
}

/// What differs between two heads, most far-reaching first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum HeadChange {
    Model,
    /// The tools or the system prompt.
    Prefix,
    /// An option on which the cached messages depend.
    Option,
}

/// A tool with one of these is outside the context until a search loads it.
const DEFERRED: [&str; 5] = [
    "/defer_loading",
    "/function/defer_loading",
    "/extras/defer_loading",
    "/providerOptions/anthropic/deferLoading",
    "/providerOptions/openai/deferLoading",
];

fn loaded(tools: &Value) -> impl Iterator<Item = &Value> {
    elements(tools).iter().filter(|tool| first(tool, &DEFERRED) != Some(&Value::Bool(true)))
}

/// What the model is shown of a tool. One of OpenAI's namespaces holds more tools, each of which may be deferred.
fn definition(tool: &Value) -> String {
    if !tool["tools"].is_array() {
        return json::write(tool);
    }
    let members = loaded(&tool["tools"]).cloned().collect::<Value>();
    json::write(&patched(tool.clone(), [Patch::set(path!["tools"], members)]))
}

const TOOL_CHOICES: [&str; 8] = [
    "/tool_choice",
    "/toolConfig/toolChoice",
    "/toolChoice",
    "/function_call",
    "/toolConfig/functionCallingConfig",
    "/tool_config/function_calling_config",
    "/config/toolConfig/functionCallingConfig",
    "/config/tool_config/function_calling_config",
];
/// The field of a stored head that says that it is partial.
pub(crate) const PARTIAL: &str = "ebbline_partial";

/// Whether a head lets the model call no tool, or only some that it names, of which the recall tool is not one.
fn bars_recall(head: &Value) -> bool {
    let Some(choice) = first(head, &TOOL_CHOICES) else { return false };
    let mode = string(first(choice, &["/type", "/mode"]).unwrap_or(choice)).to_ascii_lowercase();
    let names_some = first(choice, &["/allowedFunctionNames", "/allowed_function_names", "/tool/name"]).is_some();
    let is_free = matches!(mode.as_str(), "" | "auto" | "any" | "required" | "validated") && !names_some;
    !is_free && !json::write(choice).contains(RECALL_TOOL)
}

const WITHHELD: &str = "(withheld)";

/// Where tools that the provider runs, such as MCP servers, have credentials. No job is given those.
fn credentials(format: Format, head: &Value) -> Vec<Path> {
    let mut found = Vec::new();
    for pointer in format.shape().tools {
        for (number, tool) in elements(json::at(head, pointer)).iter().enumerate() {
            for field in ["/authorization", "/headers", "/args/authorization", "/args/headers"] {
                if !json::at(tool, field).is_null() {
                    found.push([child(&from_pointer(pointer), number), from_pointer(field)].concat());
                }
            }
        }
    }
    found
}

/// Whether a value holds any text, and so may hold a secret.
fn has_text(value: &Value) -> bool {
    match value {
        Value::Array(list) => list.iter().any(has_text),
        Value::Object(fields) => fields.values().any(has_text),
        _ => value.is_string(),
    }
}

impl Head {
    /// The part of the head that the log may hold.
    pub(crate) fn stored(&self, format: Format) -> Value {
        let shape = format.shape();
        let model = format!("/{}", format.model_field());
        let allowed =
            [&[model.as_str()], shape.system, shape.tools, shape.output_limit, shape.cache_options, shape.also_stored];
        let copy = |pointer: &str| Some(Patch::set(from_pointer(pointer), first(&self.value, &[pointer])?.clone()));
        let mut stored = patched(Value::Object(Map::new()), allowed.concat().into_iter().filter_map(copy));
        for pointer in shape.tools {
            for tool in stored.pointer_mut(pointer).and_then(Value::as_array_mut).into_iter().flatten() {
                let fields = tool.as_object_mut().into_iter().flatten();
                let unknown =
                    fields.filter(|(name, field)| !shape.tool_fields.contains(&name.as_str()) && has_text(field));
                unknown.for_each(|(_, field)| *field = WITHHELD.into());
            }
        }
        let [live, kept] = [&self.value, &stored].map(|head| job_fields(format, head));
        if self.is_partial || live != kept {
            stored[PARTIAL] = true.into();
        }
        stored
    }

    /// How many blocks the system prompt has. A string has none.
    pub(crate) fn system_blocks(&self, format: Format) -> usize {
        first(&self.value, format.shape().system).map_or(0, |prompt| elements(prompt).len())
    }

    /// The head's fields with only the first `blocks` blocks of its system prompt.
    pub(crate) fn with_system_blocks(&self, format: Format, blocks: usize) -> Value {
        let cut = |pointer: &&str| {
            let kept = elements(first(&self.value, &[pointer])?).iter().take(blocks).cloned();
            Some(Patch::set(from_pointer(pointer), kept.collect::<Value>()))
        };
        patched(self.value.clone(), format.shape().system.iter().filter_map(cut))
    }

    /// What tells the tools apart: the name of each, or its whole definition if it has no name.
    pub(crate) fn tool_names(&self, format: Format) -> Vec<String> {
        let tools = elements(first(&self.value, format.shape().tools).unwrap_or(&Value::Null)).iter();
        let tools = tools.flat_map(|tool| {
            first(tool, &["/functionDeclarations", "/function_declarations"])
                .map_or(std::slice::from_ref(tool), elements)
        });
        let names = ["/name", "/function/name", "/custom/name", "/toolSpec/name", "/type"];
        tools.map(|tool| readable(first(tool, &names).unwrap_or(tool))).collect()
    }

    /// The fields of `request` other than its history, and apart from them the caller's cache markers.
    pub(crate) fn split(format: Format, request: &Value) -> Result<(Value, Vec<Marker>)> {
        let (shape, fields) = (format.shape(), request.as_object().ok_or_else(|| invalid("request", "an object"))?);
        let field = |name: &str| Some((name.to_owned(), fields.get(name).filter(|value| !value.is_null())?.clone()));
        // Markers are found in the order in which the prompt has them: tools, system prompt, and the whole request.
        let in_order = shape.tools.iter().chain(shape.system).filter_map(|pointer| pointer.split('/').nth(1));
        let known = Value::Object(in_order.chain(shape.head.iter().copied()).filter_map(field).collect());
        let (_, markers) = fingerprint(&known).map_err(|error| error.within("request"))?;
        let names = fields.keys().filter(|name| *name != shape.history);
        let mut head = patched(Value::Object(names.filter_map(|name| field(name)).collect()), unmark(&markers));
        for path in credentials(format, &head) {
            Patch::set(path, WITHHELD).apply(&mut head);
        }
        Ok((head, markers))
    }

    pub(crate) fn read(format: Format, value: Value) -> Result<Self> {
        let shape = format.shape();
        let model = &value[format.model_field()];
        if !matches!(model, Value::Null | Value::String(_)) {
            return Err(invalid(format.model_field(), "a string"));
        }
        let tools = first(&value, shape.tools).unwrap_or(&Value::Null);
        if !matches!(tools, Value::Null | Value::Array(_)) {
            return Err(invalid("tools", "a list"));
        }
        let output_limit = shape.output_limit.iter().find_map(|pointer| Some((pointer, first(&value, &[pointer])?)));
        // Local servers take a negative limit for none.
        let output_limit = output_limit.filter(|(_, limit)| limit.as_f64().is_none_or(|tokens| tokens >= 0.0));
        let output_limit = output_limit.map(|(pointer, limit)| {
            let tokens = limit.as_f64().map(|tokens| tokens as u32);
            tokens.ok_or_else(|| invalid(&pointer[1..].replace('/', "."), "a number"))
        });
        let mut texts: Vec<_> = loaded(tools).map(definition).collect();
        let declares_recall = texts.iter().any(|tool| tool.contains(&format!(":\"{}\"", RECALL_TOOL)));
        let tool_prompt = if texts.is_empty() { 0 } else { TOOL_PROMPT_TOKENS };
        texts.extend(first(&value, shape.system).map(prompt_text));
        Ok(Self {
            model: string(model).to_owned(),
            model_profile: OnceLock::new(),
            output_limit: output_limit.transpose()?,
            tokens: texts.iter().map(|text| tokens::count(text)).sum::<u32>() + tool_prompt,
            chars: texts.iter().map(|text| text.chars().count() as u64).sum(),
            lacks_credentials: texts.iter().any(|text| text.contains(&json::write(&WITHHELD))),
            bytes: json::write(&value).len() as u64,
            has_tools: !elements(tools).is_empty(),
            declares_recall,
            bars_recall: bars_recall(&value),
            is_partial: value[PARTIAL] == true,
            value,
        })
    }

    pub(crate) fn system_prompt(&self, format: Format) -> String {
        first(&self.value, format.shape().system).map(prompt_text).unwrap_or_default()
    }

    /// The change from `self` to `next` that costs the most cache, with its place.
    pub(crate) fn change(&self, format: Format, next: &Value) -> Option<(HeadChange, Path)> {
        let shape = format.shape();
        let model = format!("/{}", format.model_field());
        let groups = [
            (HeadChange::Model, &[model.as_str()][..]),
            (HeadChange::Prefix, shape.tools),
            (HeadChange::Prefix, shape.system),
            (HeadChange::Option, shape.cache_options),
        ];
        let mut pointers = groups.into_iter().flat_map(|(kind, pointers)| pointers.iter().map(move |at| (kind, at)));
        pointers.find_map(|(kind, pointer)| {
            let [old, new] = [&self.value, next].map(|head| json::at(head, pointer));
            let hash = |value| fingerprint(value).map(|(hash, _)| hash).ok();

            (old != new && hash(old) != hash(new)).then(|| (kind, first_difference(old, new, from_pointer(pointer))))
        })
    }
}

/// How many blocks of the system prompt stand ahead of a place, if that place is in the system prompt.
pub(crate) fn system_blocks_ahead_of(format: Format, place: &[Key]) -> Option<usize> {
    let within = format.shape().system.iter().find_map(|pointer| place.strip_prefix(&from_pointer(pointer)[..]))?;
    Some(if let Some(Key::Index(block)) = within.first() { *block } else { 0 })
}

/// Whether a marker in the head stands in the tools or the system prompt. Any other is for the whole request.
pub(crate) fn is_in_prompt(format: Format, marker: &Marker) -> bool {
    let shape = format.shape();
    shape.tools.iter().chain(shape.system).any(|pointer| marker.path.starts_with(&from_pointer(pointer)))
}

fn invalid(place: &str, expected: &str) -> Error {
    Error::new(ErrorCode::InvalidRequest, place, format!("expected {expected}"), "Correct the request")
}

/// A system prompt is a string, or text blocks at some depth.
fn prompt_text(prompt: &Value) -> String {
    match first(prompt, &["/text", "/parts", "/content"]).unwrap_or(prompt) {
        Value::Array(parts) => parts.iter().map(prompt_text).collect::<Vec<_>>().join("\n"),
        text => readable(text),
    }
}

fn first_difference(old: &Value, new: &Value, path: Path) -> Path {
    match (old, new) {
        (Value::Array(old), Value::Array(new)) => {
            let at = old.iter().zip(new).take_while(|(old, new)| old == new).count();
            let [old, new] = [old, new].map(|list| list.get(at).unwrap_or(&Value::Null));
            // Another tool in this place is a change of order, not of one of its fields.
            if old["name"] == new["name"] { first_difference(old, new, child(&path, at)) } else { child(&path, at) }
        }
        (Value::Object(_), Value::Object(fields)) => match fields.iter().find(|(name, value)| old[name] != **value) {
            Some((name, value)) => first_difference(&old[name], value, child(&path, name.clone())),
            None => path,
        },
        _ => path,
    }
}
