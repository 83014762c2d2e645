//! OpenAI Responses, where each call, result and piece of reasoning is an item of its own.

use serde_json::{Value, json};

use super::markers::MarkerStyle;
use super::openai_chat::{adjust_cache, adjust_reasoning, allows_text, mark_input};
use super::reading::{content, is_listed, malformed, plain_text, required};
use super::{Answer, Dialect, Shape};
use crate::base::error::Result;
use crate::base::json::{elements, first, string};
use crate::base::patch::{Patch, Path, path};
use crate::base::substring::without_end;
use crate::model::media::Media;
use crate::model::message::{Block, Kind, Role};
use crate::model::profile::{Profile, Provider};
use crate::model::reference::RECALL_TOOL;

const TEXT_CALLS: [&str; 2] = ["function_call", "custom_tool_call"];
/// The built-in tools that the client runs, with the field that holds each call's arguments.
const BUILT_IN_CALLS: [(&str, &str); 4] = [
    ("shell_call", "action"),
    ("local_shell_call", "action"),
    ("apply_patch_call", "operation"),
    ("computer_call", "action"),
];
/// A computer call's output must be a picture, so this one of a single pixel stands for one that has left.
const BLANK_SCREEN: &str = "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==";

pub(super) struct OpenaiResponses;

impl Dialect for OpenaiResponses {
    fn shape(&self) -> &'static Shape {
        &Shape {
            history: "input",
            head: &[
                "model",
                "max_output_tokens",
                "instructions",
                "tools",
                "tool_choice",
                "parallel_tool_calls",
                "text",
                "reasoning",
                "store",
                "prompt_cache_key",
                "prompt_cache_options",
                "prompt_cache_retention",
                "context_management",
                "previous_response_id",
                "conversation",
                "prompt",
                "storage_routing",
                "safety_identifier",
                "user",
                "service_tier",
            ],
            system: &["/instructions"],
            tools: &["/tools"],
            output_limit: &["/max_output_tokens"],
            cache_options: &["/parallel_tool_calls", "/text", "/reasoning/effort", "/prompt_cache_key"],
            terms: &["/store", "/storage_routing", "/safety_identifier", "/user", "/service_tier"],
            also_stored: &[
                "/tool_choice",
                "/reasoning",
                "/prompt_cache_options",
                "/prompt_cache_retention",
                "/context_management",
                "/prompt/id",
                "/prompt/version",
                "/store",
                "/storage_routing",
                "/safety_identifier",
                "/user",
                "/service_tier",
            ],
            tool_fields: &["type", "name", "description", "parameters", "format", "output_schema", "allowed_callers"],
            server_held: &["/previous_response_id", "/conversation"],
            result_list: None,
            results_follow_calls: false,
            opens_with_user: false,
        }
    }

    fn read(&self, item: &Value) -> Result<(Role, Vec<Block>)> {
        let whole = Path::new();
        let (sealed, program) = (string(&item["encrypted_content"]), string(&item["caller"]["caller_id"]).to_owned());
        let (role, block) = match string(&item["type"]) {
            "" | "item_reference" if item["role"].is_null() && item["id"].is_string() => {
                let may_be_call = !["rs_", "msg_"].iter().any(|start| string(&item["id"]).starts_with(start));
                (Role::Assistant, Block { may_be_call, ..Block::other(whole, item) })
            }
            "" | "message" => return Ok((role(item)?, content(&item["content"], path!["content"], part)?)),
            "reasoning" => {
                let parts = elements(&item["summary"]).iter().chain(elements(&item["content"]));
                let text = parts.map(|part| string(&part["text"])).collect::<Vec<_>>().join("\n");
                (Role::Assistant, Block::thinking(whole, &text, sealed))
            }
            "compaction" => (Role::Assistant, Block::compaction(whole, "", sealed)),
            kind if TEXT_CALLS.contains(&kind) => {
                let (id, name) = (required(item, &[], "call_id")?, required(item, &[], "name")?);
                let call = Block::call(whole, id, name, item.get("input").unwrap_or(&item["arguments"]));
                (Role::Assistant, Block { pending: item["async"] == true, program, ..call })
            }
            "function_call_output" | "custom_tool_call_output" if item["call_id"].is_string() => {
                let parts = content(&item["output"], path!["output"], part)?;
                (Role::User, Block { program, ..Block::result(whole, string(&item["call_id"]), parts) })
            }
            "additional_tools" => {
                let recall = elements(&item["tools"]).iter().find(|tool| tool["name"] == RECALL_TOOL);
                let name = recall.map(|_| RECALL_TOOL.into()).unwrap_or_default();
                (Role::System, Block { name, ..Block::other(whole, item) })
            }
            "configuration_update" | "mcp_list_tools" => (Role::System, Block::other(whole, item)),
            "mcp_call" if item["output"].is_string() => return Ok((Role::Assistant, mcp_exchange(item))),
            _ => built_in(item, program).unwrap_or_else(|| other(item)),
        };
        Ok((role, vec![block]))
    }

    fn user_message(&self, text: &str) -> Value {
        json!({"role": "user", "content": [{"type": "input_text", "text": text}]})
    }

    /// llama.cpp's server refuses a turn of the assistant's that lacks its `type`.
    fn assistant_message(&self, text: &str) -> Value {
        json!({"type": "message", "role": "assistant", "content": text})
    }

    fn replace(&self, item: &Value, block: &Block, text: &str) -> Vec<Patch> {
        vec![match block.kind {
            Kind::Result if item["type"] == "computer_call_output" => {
                Patch::set(path!["output"], json!({"type": "computer_screenshot", "image_url": BLANK_SCREEN}))
            }
            Kind::Result if item["type"] == "shell_call_output" => {
                // Each command keeps its outcome.
                let shown = |at: usize| if at == 0 { text } else { "" };
                let runs = elements(&item["output"]).iter().enumerate();
                let runs = runs.map(|(at, run)| json!({"stdout": shown(at), "stderr": "", "outcome": run["outcome"]}));
                Patch::set(path!["output"], runs.collect::<Value>())
            }
            Kind::Result => Patch::set(path!["output"], text),
            _ if !is_listed(block) => Patch::set(block.path.clone(), text),
            _ if item["role"] == "assistant" => {
                Patch::set(block.path.clone(), json!({"type": "output_text", "text": text, "annotations": []}))
            }
            _ => Patch::set(block.path.clone(), json!({"type": "input_text", "text": text})),
        }]
    }

    fn rename(&self, item: &Value, _block: &Block, id: &str) -> Vec<Patch> {
        let is_text_call = TEXT_CALLS.iter().any(|kind| string(&item["type"]).starts_with(kind));
        is_text_call.then(|| Patch::set(path!["call_id"], id)).into_iter().collect()
    }

    fn read_call<'a>(&self, call: &'a Value) -> Option<(&'a str, &'a Value)> {
        call["call_id"].as_str().and(Some((call["name"].as_str()?, &call["arguments"])))
    }

    fn result(&self, call: &Value, text: &str, _failed: bool) -> Value {
        let kind = if call["type"] == "custom_tool_call" { "custom_tool_call_output" } else { "function_call_output" };
        json!({"type": kind, "call_id": call["call_id"], "output": text})
    }

    fn tool(&self, name: &str, description: &str, parameters: Value) -> Value {
        json!({"type": "function", "name": name, "description": description, "parameters": parameters, "strict": false})
    }

    fn marker_style(&self, provider: Provider, _model: &str) -> Option<MarkerStyle> {
        (provider == Provider::Openai).then_some(MarkerStyle::Breakpoint)
    }

    fn mark(&self, item: &Value, _style: MarkerStyle, _long: bool) -> Vec<Patch> {
        match string(&item["type"]) {
            "" | "message" => mark_input(item, "content", "input_text"),
            "function_call_output" => mark_input(item, "output", "input_text"),
            _ => Vec::new(),
        }
    }

    fn adjust(&self, head: &Value, profile: &mut Profile) {
        adjust_cache(&head["prompt_cache_options"], &head["prompt_cache_retention"], profile);
        adjust_reasoning(&head["reasoning"]["context"], profile);
    }

    fn allows_text(&self, head: &Value) -> bool {
        allows_text(&head["tool_choice"], &head["text"]["format"])
    }

    fn limit_output(&self, _like: &Value, tokens: u32) -> Patch {
        Patch::set(path!["max_output_tokens"], tokens)
    }

    fn read_answer(&self, response: &Value) -> Option<Answer> {
        let items = response["output"].as_array()?.iter().filter_map(|item| self.read(item).ok());
        let blocks: Vec<_> = items.flat_map(|(_, blocks)| blocks).collect();
        Some(Answer {
            text: plain_text(&blocks),
            called_tool: blocks.iter().any(|block| block.kind == Kind::Call || block.pending),
            cut_off: !matches!(string(&response["status"]), "" | "completed"),
            opaque: None,
        })
    }
}

fn role(message: &Value) -> Result<Role> {
    match string(&message["role"]) {
        "system" | "developer" => Ok(Role::System),
        "user" => Ok(Role::User),
        "assistant" => Ok(Role::Assistant),
        _ => Err(malformed(&path!["role"], "\"system\", \"developer\", \"user\" or \"assistant\"")),
    }
}

/// Reads a built-in tool's call or output as a function's. The client answers such a call in its own time and shape.
fn built_in(item: &Value, program: String) -> Option<(Role, Block)> {
    let kind = string(&item["type"]);
    let (call, arguments) = BUILT_IN_CALLS.into_iter().find(|(call, _)| *call == without_end(kind, "_output"))?;
    let id = first(item, &["/call_id", "/id"])?.as_str()?;
    if kind == call {
        let arguments = item.get(arguments).unwrap_or(&item["actions"]);
        let call = Block::call(Path::new(), id, without_end(call, "_call"), arguments);
        return Some((Role::Assistant, Block { pending: true, program, ..call }));
    }
    let text = |text: &Value| Block::text(Path::new(), string(text));
    let parts = match &item["output"] {
        Value::Array(runs) => runs.iter().flat_map(|run| [text(&run["stdout"]), text(&run["stderr"])]).collect(),
        Value::Object(screen) if screen.get("image_url").is_some_and(|url| url == BLANK_SCREEN) => Vec::new(),
        screen @ Value::Object(_) => vec![Block::media(Path::new(), Media::image(string(&screen["image_url"])))],
        output => vec![text(output)],
    };
    let exits = elements(&item["output"]).iter().map(|run| &run["outcome"]["exit_code"]);
    let failed = item["status"] == "failed" || exits.filter_map(Value::as_i64).any(|code| code != 0);
    Some((Role::User, Block { failed, program, ..Block::result(Path::new(), id, parts) }))
}

/// The server puts an MCP call and its output into one item.
fn mcp_exchange(item: &Value) -> Vec<Block> {
    let (id, output) = (string(&item["id"]), Block::text(path!["output"], string(&item["output"])));
    let call = Block::call(path!["arguments"], id, string(&item["name"]), &item["arguments"]);
    let approval = Block { id: string(&item["approval_request_id"]).into(), ..Block::default() };
    vec![call, Block::result(path!["output"], id, vec![output]), approval]
}

/// An item that passes through whole, tied to its other half if it has one.
fn other(item: &Value) -> (Role, Block) {
    let kind = string(&item["type"]);
    let is_output = kind.ends_with("_output");
    let from_client = is_output && kind != "program_output" && item["execution"] != "server"
        || matches!(
            kind,
            "mcp_approval_response" | "compaction_trigger" | "current_time_reminder" | "reasoning_deadline"
        );
    let own_id = (kind == "mcp_approval_request").then_some(&item["id"]);
    let id = first(item, &["/call_id", "/approval_request_id"]).or(own_id).map_or("", string);
    let pending = !from_client && !is_output && kind != "mcp_call" && !id.is_empty();
    let block = match item["result"].as_str() {
        Some(image) if kind == "image_generation_call" => {
            Block { kind: Kind::Other, id: id.into(), ..Block::media(Path::new(), Media::image(image)) }
        }
        _ => Block::tied(Path::new(), item, id, pending),
    };
    // The tools that a search loaded stay loaded only while its output stands.
    let loads_tools = kind == "tool_search_output" && !elements(&item["tools"]).is_empty();
    let role = if from_client { Role::User } else { Role::Assistant };
    (if loads_tools { Role::System } else { role }, block)
}

fn part(part: &Value, path: Path) -> Result<Block> {
    Ok(match string(&part["type"]) {
        "input_text" | "output_text" | "text" => {
            let text = required(part, &path, "text")?;
            Block::text(path, text)
        }
        "input_image" => {
            Block::media(path, Media::image_in_detail(string(&part["image_url"]), string(&part["detail"])))
        }
        "input_audio" => Block::media(path, Media::file("audio", string(&part["input_audio"]["data"]))),
        "input_file" => Block::media(path, Media::document(string(&part["file_data"]))),
        _ => Block::other(path, part),
    })
}
