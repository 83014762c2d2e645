//! The shape of some JSON on one line, with what matters most first, since the end is often cut off.

use serde_json::Value;

use crate::base::json;
use crate::base::words::{self, is_among};
use crate::base::wrapper::gist;

/// Fields with these words in their names say how a call went, hold its answer, or are only the server's bookkeeping.
const OUTCOME_WORDS: &str = "ok error errors status success state failed failure failures";
const ANSWER_WORDS: &str = "data result results rows value answer amount";
const BOOKKEEPING_WORDS: &str = "request trace timestamp elapsed ms object meta metadata columns truncated";
const BAD_STATUSES: &str = "failed failure error declined rejected denied";
const LEAST_BAD_HTTP_STATUS: u64 = 400;
/// From this size on a number may have been rounded when it was read.
const ROUNDED_FROM: f64 = 1e16;
const DEEPEST: usize = 4;
const MOST_FIELDS: usize = 12;
const STRING_CHARS: usize = 32;

#[derive(Clone, Copy, PartialEq)]
enum Field {
    Outcome,
    Answer,
    Plain,
    /// It may be long, and would hide the plain ones behind it.
    Nested,
    Bookkeeping,
}

impl Field {
    const IN_ORDER: [Self; 5] = [Self::Outcome, Self::Answer, Self::Plain, Self::Nested, Self::Bookkeeping];

    fn of(name: &str, value: &Value) -> Self {
        let has = |list: &str| words::parts(name).any(|word| is_among(word, list));
        match value {
            Value::Null => Self::Bookkeeping,
            _ if has(OUTCOME_WORDS) || tells_of_a_failure(value) => Self::Outcome,
            _ if has(BOOKKEEPING_WORDS) => Self::Bookkeeping,
            _ if has(ANSWER_WORDS) && json::elements(value).len() <= 1 => Self::Answer,
            Value::Array(_) | Value::Object(_) => Self::Nested,
            _ => Self::Plain,
        }
    }
}

pub(super) fn of(value: &Value) -> String {
    at_depth(value, 0)
}

fn at_depth(value: &Value, depth: usize) -> String {
    match value {
        Value::String(text) => format!("\"{}\"", gist(text, STRING_CHARS)),
        Value::Array(list) if list.is_empty() => "[]".into(),
        Value::Array(list) if list.len() == 1 => format!("[{}]", at_depth(&list[0], depth)),
        Value::Array(list) if depth >= DEEPEST => format!("[{} items]", list.len()),
        Value::Array(list) => {
            let failure = list.iter().find(|item| tells_of_a_failure(item));
            let (which, item) = failure.map_or(("first", &list[0]), |item| ("among them", item));
            format!("[{} items, {which} {}]", list.len(), at_depth(item, depth + 1))
        }
        Value::Object(_) if depth >= DEEPEST => "{…}".into(),
        Value::Object(fields) => {
            let of_kind = |kind| fields.iter().filter(move |(name, field)| Field::of(name, field) == kind);
            let first = Field::IN_ORDER.into_iter().flat_map(of_kind).take(MOST_FIELDS);
            let listed: Vec<_> = first.map(|(name, field)| format!("{name}: {}", at_depth(field, depth + 1))).collect();
            format!("{{{}{}}}", listed.join(", "), if fields.len() > MOST_FIELDS { ", …" } else { "" })
        }
        number if number.is_f64() && number.as_f64().is_some_and(|size| size.abs() >= ROUNDED_FROM) => "…".into(),
        plain => json::write(plain),
    }
}

/// Whether an object's own fields say that something went wrong.
pub(super) fn tells_of_a_failure(value: &Value) -> bool {
    let status = json::first(value, &["/status_code", "/statusCode", "/status"]).unwrap_or(&Value::Null);
    json::first(value, &["/ok", "/success"]).is_some_and(|flag| *flag == false)
        || value["error"].is_object()
        || !json::string(&value["error"]).is_empty()
        || is_among(json::string(status), BAD_STATUSES)
        || status.as_u64().is_some_and(|code| code >= LEAST_BAD_HTTP_STATUS)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_answer_comes_ahead_of_the_bookkeeping() {
        for (value, start) in [
            (
                json!({"columns": ["count"], "elapsed_ms": 12, "row_count": 1, "rows": [[9123]]}),
                "{rows: [[9123]], row_count",
            ),
            (
                json!({"request_id": "r8", "message": "Processed", "data": {"status": "settled"}}),
                "{data: {status: \"settled",
            ),
            (json!({"id": "re_3", "object": "refund", "amount": 8400}), "{amount: 8400, id"),
            (
                json!({"data": {"refund": {"id": null, "userErrors": [{"message": "Too late"}]}}}),
                "{data: {refund: {userErrors: [{message: \"Too late",
            ),
        ] {
            assert!(of(&value).starts_with(start), "{}", of(&value));
        }
    }
}
