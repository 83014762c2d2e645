//! What the APIs have in common when a reply is screened for the client.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::base::json::{at, elements, string};
use crate::formats::recall_calls::RecallCall;

/// Stands between the texts of two responses, in the APIs whose clients join them.
pub(super) const BREAK: &str = "\n\n";

/// What becomes of an event of the provider's stream.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verdict {
    Pass,
    Hide,
    /// It says that the reply is over, which is not so if the model is asked again. It waits for the response's end.
    Hold,
    /// It is held too, and the response ends with it.
    Last,
}

/// What has been shown of a reply so far.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Screen {
    /// The client did not declare the recall tool, so it must not see its calls.
    pub hides_calls: bool,
    /// The client did not ask for the chunk with a Chat stream's usage.
    pub hides_usage: bool,
    /// The client has seen an earlier response begin.
    pub is_sequel: bool,
    /// The provider's indexes of this response's hidden calls.
    pub hidden: Vec<u64>,
    /// How many blocks the client has seen, and how many of them came from earlier responses.
    pub shown: u64,
    pub shown_earlier: u64,
    pub has_text: bool,
    pub owes_break: bool,
    /// The first response's id.
    pub id: Value,
    pub next_sequence_number: u64,
}

impl Screen {
    /// Whether the client's stream differs from the provider's.
    pub(crate) fn is_spliced(&self) -> bool {
        self.is_sequel || !self.hidden.is_empty()
    }

    pub(crate) fn begin_sequel(&mut self) {
        (self.is_sequel, self.shown_earlier, self.owes_break) = (true, self.shown, self.has_text);
        self.hidden.clear();
    }

    pub(super) fn hides(&self, piece: &Value) -> bool {
        self.hides_calls && is_recall(piece)
    }

    /// Notes the block that begins at an index. Some servers give each call the same index.
    pub(super) fn open(&mut self, index: &Value, block: &Value) {
        let index = index.as_u64().unwrap_or_default();
        self.hidden.retain(|hidden| *hidden != index);
        if self.hides(block) {
            self.hidden.push(index);
        } else {
            self.shown += 1;
        }
    }

    /// Gives a block's event the index that the client knows, unless the block is hidden.
    pub(super) fn renumber(&self, event: &mut Value, field: &str) -> Verdict {
        let index = event[field].as_u64().unwrap_or_default();
        if self.hidden.contains(&index) {
            return Verdict::Hide;
        }
        let hidden_ahead = self.hidden.iter().filter(|hidden| **hidden < index).count() as u64;
        if let Some(slot) = event.get_mut(field) {
            *slot = (index - hidden_ahead + self.shown_earlier).into();
        }
        Verdict::Pass
    }

    /// Gives a later response the id of the first, since SDKs refuse a stream whose id changes.
    pub(super) fn keep_id(&mut self, id: Option<&mut Value>) {
        match id {
            Some(id) if self.is_sequel && !string(&self.id).is_empty() => id.clone_from(&self.id),
            Some(id) if !string(id).is_empty() => self.id.clone_from(id),
            _ => {}
        }
    }

    /// Keeps a response's first words apart from the last words of the one before.
    pub(super) fn set_apart(&mut self, text: Option<&mut Value>) {
        if let Some(Value::String(text)) = text.filter(|text| !string(text).is_empty()) {
            self.has_text = true;
            if std::mem::take(&mut self.owes_break) {
                text.insert_str(0, BREAK);
            }
        }
    }
}

pub(super) fn is_recall(piece: &Value) -> bool {
    RecallCall::read(piece).is_some()
}

/// Adds a piece of streamed text to what has come before it.
pub(super) fn extend_text(text: &mut Value, piece: &str) {
    match text {
        Value::String(text) => text.push_str(piece),
        _ => *text = piece.into(),
    }
}

/// Sets a field, unless `object` is something else, as a server's malformed event may be.
pub(super) fn put(object: &mut Value, field: &str, value: Value) {
    if let Some(fields) = object.as_object_mut() {
        fields.insert(field.into(), value);
    }
}

pub(super) fn take(object: &mut Value, field: &str) -> Value {
    object.as_object_mut().and_then(|fields| fields.shift_remove(field)).unwrap_or_default()
}

/// How one API spells its responses and their streams.
pub(crate) trait Replies: Sync {
    /// The JSON pointer to the list in which a response has its calls.
    fn pieces(&self) -> &'static str;

    /// The JSON pointer to a response's reason for stopping.
    fn stop_reason(&self) -> &'static str;

    /// Makes an event fit for the client.
    fn screen(&self, screen: &mut Screen, event: &mut Value) -> Verdict;

    /// The response that a stream's events add up to.
    fn assemble(&self, events: Vec<Value>) -> Value;

    /// A response as the messages of a history.
    fn messages(&self, response: &Value) -> Vec<Value>;

    /// Corrects a response whose list has lost its recall calls and gained the pieces of `earlier`, which may be null.
    fn tidy(&self, earlier: &Value, joined: &mut Value);

    /// Makes a held event end the reply that the client sees, which is `joined`.
    fn close(&self, _screen: &mut Screen, _event: &mut Value, _joined: &Value) {}

    /// Takes the ending out of a held event, since the reply goes on. Returns whether anything is left to show.
    fn reopen(&self, _event: &mut Value) -> bool {
        false
    }

    /// The event by which a stream reports this error.
    fn error_event(&self, _screen: &Screen, error: &Value) -> Value {
        json!({"error": error})
    }
}

impl dyn Replies {
    /// A response's recall calls.
    pub(crate) fn recall_calls<'a>(&self, response: &'a Value) -> Vec<&'a Value> {
        elements(at(response, self.pieces())).iter().filter(|piece| is_recall(piece)).collect()
    }

    /// Empties the arguments of a recall call if they are not JSON. Some servers refuse a history that has such a call,
    /// and the client could neither see nor remove it.
    pub(crate) fn mend_recall_calls(&self, response: &mut Value) {
        let pieces = response.pointer_mut(self.pieces()).and_then(Value::as_array_mut).into_iter().flatten();
        for call in pieces.filter(|piece| is_recall(piece)) {
            let pointer = if call["function"].is_object() { "/function/arguments" } else { "/arguments" };
            if let Some(Value::String(arguments)) = call.pointer_mut(pointer)
                && !arguments.parse::<Value>().is_ok_and(|parsed| parsed.is_object())
            {
                *arguments = "{}".into();
            }
        }
    }

    /// What the client sees of a response that follows those joined in `earlier`. The usage is the last response's,
    /// which is the size of the context.
    pub(crate) fn join(&self, earlier: &Value, response: &Value) -> Value {
        let mut joined = response.clone();
        let pieces = [earlier, response].into_iter().flat_map(|response| elements(at(response, self.pieces())));
        let pieces: Vec<_> = pieces.filter(|piece| !is_recall(piece)).cloned().collect();
        let (holder, field) = self.pieces().rsplit_once('/').unwrap_or_default();
        if let Some(holder) = joined.pointer_mut(holder).filter(|holder| !pieces.is_empty() || holder[field].is_array())
        {
            put(holder, field, pieces.into());
        }
        self.tidy(earlier, &mut joined);
        joined
    }
}
