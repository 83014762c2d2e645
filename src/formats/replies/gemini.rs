//! The responses of Gemini's generateContent, whose stream is a row of small responses.

use serde_json::{Value, json};

use super::screen::{BREAK, Replies, Screen, Verdict, extend_text, put, take};
use crate::base::json::{at, elements, string};

pub(super) struct Gemini;

impl Replies for Gemini {
    fn pieces(&self) -> &'static str {
        "/candidates/0/content/parts"
    }

    fn stop_reason(&self) -> &'static str {
        "/candidates/0/finishReason"
    }

    fn screen(&self, screen: &mut Screen, event: &mut Value) -> Verdict {
        let mut is_emptied = false;
        if let Some(parts) = event.pointer_mut(self.pieces()).and_then(Value::as_array_mut) {
            let before = parts.len();
            for part in parts.iter_mut().filter(|part| part["thought"] != true) {
                screen.open(&(screen.shown + screen.hidden.len() as u64).into(), part);
                screen.set_apart(part.get_mut("text"));
            }
            parts.retain(|part| !screen.hides(part));
            is_emptied = parts.is_empty() && before > 0;
        }
        match at(event, self.stop_reason()).is_null() {
            true if is_emptied => Verdict::Hide,
            true => Verdict::Pass,
            // The usage may follow, and some servers give a reason with every event. Only the body's end is certain.
            false => Verdict::Hold,
        }
    }

    fn assemble(&self, events: Vec<Value>) -> Value {
        let (mut parts, mut finish_reason, mut usage) = (Vec::<Value>::new(), None, None);
        for event in &events {
            for part in elements(at(event, self.pieces())) {
                // A signature must come back in the very part that had it.
                let continues =
                    |last: &&mut Value| is_plain(last) && is_plain(part) && last["thought"] == part["thought"];
                match parts.last_mut().filter(continues) {
                    Some(last) => extend_text(&mut last["text"], string(&part["text"])),
                    None if is_plain(part) && part["text"] == "" => {}
                    None => parts.push(part.clone()),
                }
            }
            finish_reason = at(event, self.stop_reason()).as_str().or(finish_reason);
            usage = event["usageMetadata"].as_object().or(usage);
        }
        let candidate = json!({"content": {"role": "model", "parts": parts}, "finishReason": finish_reason});
        json!({"candidates": [candidate], "usageMetadata": usage})
    }

    fn messages(&self, response: &Value) -> Vec<Value> {
        let parts = elements(at(response, self.pieces()));
        if parts.is_empty() { Vec::new() } else { vec![json!({"role": "model", "parts": parts})] }
    }

    fn tidy(&self, earlier: &Value, joined: &mut Value) {
        let is_speech = |part: &Value| part["thought"] != true && !string(&part["text"]).is_empty();
        let earlier = elements(at(earlier, self.pieces()));
        let parts = joined.pointer_mut(self.pieces()).and_then(Value::as_array_mut).into_iter().flatten();
        let first_new = parts.skip(earlier.len()).find(|part| is_speech(part));
        if let Some(part) = first_new.filter(|_| earlier.iter().any(is_speech)) {
            put(part, "text", [BREAK, string(&part["text"])].concat().into());
        }
    }

    fn reopen(&self, event: &mut Value) -> bool {
        take(event, "usageMetadata");
        event.pointer_mut("/candidates/0").map(|candidate| take(candidate, "finishReason"));
        elements(at(event, self.pieces())).iter().any(|part| part["text"] != "")
    }
}

fn is_plain(part: &Value) -> bool {
    part["text"].is_string() && part["thoughtSignature"].is_null()
}
