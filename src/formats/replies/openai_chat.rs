//! The responses of OpenAI Chat Completions.

use serde_json::{Value, json};

use super::screen::{BREAK, Replies, Screen, Verdict, extend_text, put, take};
use crate::base::json::{at, elements, string};
use crate::formats::framing::DONE;

/// A stream repeats these fields, and does not send them in pieces.
const WHOLE_FIELDS: [&str; 5] = ["role", "id", "type", "name", "format"];
const TEXT_FIELDS: [&str; 3] = ["content", "reasoning_content", "reasoning"];

pub(super) struct OpenaiChat;

impl Replies for OpenaiChat {
    fn pieces(&self) -> &'static str {
        "/choices/0/message/tool_calls"
    }

    fn stop_reason(&self) -> &'static str {
        "/choices/0/finish_reason"
    }

    fn screen(&self, screen: &mut Screen, event: &mut Value) -> Verdict {
        if *event == DONE {
            return Verdict::Last;
        }
        screen.keep_id(event.get_mut("id"));
        let has_usage = event["usage"].is_object();
        // Some servers put the usage so far into every chunk, or an empty reason for stopping.
        let ends =
            has_usage && elements(&event["choices"]).is_empty() || !string(at(event, self.stop_reason())).is_empty();
        let is_emptied = match event.pointer_mut("/choices/0/delta") {
            Some(delta) => screen_delta(screen, delta),
            None if has_usage && screen.hides_usage => return Verdict::Hide,
            None => false,
        };
        match ends {
            true if screen.is_spliced() => Verdict::Hold,
            false if is_emptied => Verdict::Hide,
            _ => Verdict::Pass,
        }
    }

    fn assemble(&self, events: Vec<Value>) -> Value {
        let (mut message, mut finish_reason, mut usage) = (json!({"role": "assistant", "content": null}), None, None);
        for event in &events {
            add_delta(&mut message, at(event, "/choices/0/delta"));
            finish_reason =
                at(event, self.stop_reason()).as_str().filter(|reason| !reason.is_empty()).or(finish_reason);
            usage = event["usage"].as_object().or(usage);
        }
        for call in message.get_mut("tool_calls").and_then(Value::as_array_mut).into_iter().flatten() {
            take(call, "index");
        }
        json!({"choices": [{"message": message, "finish_reason": finish_reason}], "usage": usage})
    }

    fn messages(&self, response: &Value) -> Vec<Value> {
        let mut message = at(response, "/choices/0/message").clone();
        // Strict servers refuse these in a request, although their own responses have them.
        if let Some(fields) = message.as_object_mut() {
            fields.retain(|name, value| name == "content" || !(value.is_null() || *value == json!([])));
        }
        if message.is_object() { vec![message] } else { Vec::new() }
    }

    fn tidy(&self, earlier: &Value, joined: &mut Value) {
        let Some(choice) = joined.pointer_mut("/choices/0").filter(|choice| choice["message"].is_object()) else {
            return;
        };
        for field in TEXT_FIELDS {
            let texts = [at(earlier, "/choices/0/message"), &choice["message"]].map(|message| string(&message[field]));
            if !texts[0].is_empty() {
                choice["message"][field] = texts.join(if texts[1].is_empty() { "" } else { BREAK }).into();
            }
        }
        if choice["finish_reason"] == "tool_calls" && elements(&choice["message"]["tool_calls"]).is_empty() {
            choice["finish_reason"] = "stop".into();
            take(&mut choice["message"], "tool_calls");
        }
    }

    fn close(&self, _screen: &mut Screen, event: &mut Value, joined: &Value) {
        if let Some(reason) = event.pointer_mut(self.stop_reason()).filter(|reason| !string(reason).is_empty()) {
            *reason = at(joined, self.stop_reason()).clone();
        }
    }

    fn reopen(&self, event: &mut Value) -> bool {
        take(event, "usage");
        let Some(choice) = event.pointer_mut("/choices/0") else { return false };
        put(choice, "finish_reason", Value::Null);
        TEXT_FIELDS.iter().any(|field| !string(&choice["delta"][field]).is_empty())
    }
}

/// Returns whether all that the delta said has been taken out.
fn screen_delta(screen: &mut Screen, delta: &mut Value) -> bool {
    // Clients that add up deltas would join a second role to the first.
    let mut has_lost = screen.is_sequel && !take(delta, "role").is_null();
    screen.set_apart(delta.get_mut("content"));
    if let Some(pieces) = delta.get_mut("tool_calls").and_then(Value::as_array_mut).filter(|pieces| !pieces.is_empty())
    {
        pieces.retain_mut(|piece| {
            if !string(&piece["function"]["name"]).is_empty() {
                screen.open(&piece["index"], piece);
            }
            screen.renumber(piece, "index") == Verdict::Pass
        });
        if pieces.is_empty() {
            take(delta, "tool_calls");
            has_lost = true;
        }
    }
    has_lost && delta.as_object().is_some_and(|fields| fields.values().all(|value| value.is_null() || value == ""))
}

/// Adds a delta to a message, or to any object within one.
fn add_delta(whole: &mut Value, delta: &Value) {
    if !whole.is_object() {
        *whole = json!({});
    }
    for (name, piece) in delta.as_object().into_iter().flatten() {
        match piece {
            Value::Null => {}
            Value::String(text) if !WHOLE_FIELDS.contains(&name.as_str()) => extend_text(&mut whole[name], text),
            Value::String(text) if text.is_empty() => {}
            Value::Object(_) => add_delta(&mut whole[name], piece),
            Value::Array(pieces) => pieces.iter().for_each(|piece| add_element(&mut whole[name], piece)),
            _ => whole[name] = piece.clone(),
        }
    }
}

/// Adds a piece to the call or the reasoning that it continues, or else to the end of the list.
fn add_element(list: &mut Value, piece: &Value) {
    let Value::Array(list) = list else { return *list = json!([piece]) };
    let may_continue = !piece["index"].is_null() || piece["function"].is_object();
    let agrees = |known: &Value, field: &str| string(&piece[field]).is_empty() || piece[field] == known[field];
    let is_continued =
        |known: &&mut Value| known["index"] == piece["index"] && agrees(known, "id") && agrees(known, "type");
    match list.iter_mut().rfind(is_continued).filter(|_| may_continue) {
        Some(known) => add_delta(known, piece),
        None => list.push(piece.clone()),
    }
}
