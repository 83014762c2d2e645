//! JSON text as hosts write it.

use std::borrow::Cow;
use std::ops::Range;

pub(crate) use ebbline_text::json::quoted;
use serde::Serialize;
use serde_json::Value;

use crate::base::error::{Error, ErrorCode, Result};
use crate::base::limits;
pub(crate) use crate::base::typed::typed;

const FEW_FIELDS: usize = 8;

/// Writes compact JSON. Nothing in this crate has a map key or a serialiser that could fail.
pub(crate) fn write(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

pub(crate) fn parse(text: &str, code: ErrorCode) -> Result<Value> {
    text.parse::<Value>().map_err(|error| match error.to_string() {
        cause if cause.starts_with("recursion limit") => limits::too_deep(),
        cause => Error::new(code, "", format!("this is not JSON: {cause}"), "Pass only values that JSON can hold"),
    })
}

/// Turns each escaped surrogate that has no partner into U+FFFD. JavaScript and Python strings can hold them.
pub(crate) fn repair_surrogates(json: &str) -> Cow<'_, str> {
    let unit = |at: usize| escaped_unit(json, at);
    let mut repaired = Cow::Borrowed(json);
    let mut next = 0;
    while let Some(at) = json.get(next..).and_then(|rest| rest.find("\\u")).map(|found| next + found) {
        next = at + 2;
        match unit(at).filter(|_| !is_escaped(json, at)) {
            Some(0xD800..0xDC00) if matches!(unit(at + 6), Some(0xDC00..0xE000)) => next = at + 12,
            Some(0xD800..0xE000) => repaired.to_mut().replace_range(at..at + 6, "\\ufffd"),
            _ => {}
        }
    }
    repaired
}

/// Writes out each escaped letter that is not ASCII. JSON means the same afterwards.
pub(crate) fn with_plain_letters(json: &str) -> Cow<'_, str> {
    let (mut plain, mut copied) = (String::new(), 0);
    for (at, _) in json.match_indices("\\u").filter(|(at, _)| !is_escaped(json, *at)) {
        let units = [at, at + 6].into_iter().map_while(|at| escaped_unit(json, at));
        let letter = char::decode_utf16(units).next().and_then(|letter| letter.ok());
        if let Some(letter) = letter.filter(|letter| !letter.is_ascii() && letter.is_alphanumeric()) {
            plain.push_str(&json[copied..at]);
            plain.push(letter);
            copied = at + 6 * letter.len_utf16();
        }
    }
    if copied == 0 { json.into() } else { (plain + &json[copied..]).into() }
}

fn escaped_unit(json: &str, at: usize) -> Option<u16> {
    u16::from_str_radix(json.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok()
}

/// Where the string literals of valid JSON are, their quotes included.
pub(crate) fn literals(json: &str) -> impl Iterator<Item = Range<usize>> {
    let mut quotes = json.match_indices('"').map(|(at, _)| at).filter(|&at| !is_escaped(json, at));
    std::iter::from_fn(move || Some(quotes.next()?..quotes.next()? + 1))
}

/// The number literals of valid JSON.
pub(crate) fn numbers(json: &str) -> impl Iterator<Item = &str> {
    let mut start = 0;
    let strings = literals(json).chain(std::iter::once(json.len()..json.len()));
    let between_strings = strings.map(move |string| &json[std::mem::replace(&mut start, string.end)..string.start]);
    let words = between_strings.flat_map(|text| text.split(|letter: char| "[]{}:,".contains(letter)).map(str::trim));
    words.filter(|word| word.starts_with(|first: char| first == '-' || first.is_ascii_digit()))
}

fn is_escaped(json: &str, at: usize) -> bool {
    json.as_bytes()[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1
}

/// The elements of an array; none of anything else.
pub(crate) fn elements(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A string's text; empty for anything else.
pub(crate) fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The first of the JSON pointers that leads to something other than null.
pub(crate) fn first<'a>(value: &'a Value, pointers: &[&str]) -> Option<&'a Value> {
    pointers.iter().map(|pointer| at(value, pointer)).find(|found| !found.is_null())
}

/// Returns what a JSON pointer leads to, or null. The pointer must have no escapes in it.
pub(crate) fn at<'a>(value: &'a Value, pointer: &str) -> &'a Value {
    let step = |value: &'a Value, name: &str| match value {
        Value::Array(list) => name.parse().ok().and_then(|index: usize| list.get(index)).unwrap_or(&Value::Null),
        value => field(value, name),
    };
    pointer.split('/').skip(1).fold(value, step)
}

/// Returns a field of an object, or null.
pub(crate) fn field<'a>(value: &'a Value, name: &str) -> &'a Value {
    match value {
        // Comparing a few names is quicker than hashing one.
        Value::Object(fields) if fields.len() <= FEW_FIELDS => {
            fields.iter().find(|(own, _)| *own == name).map_or(&Value::Null, |(_, field)| field)
        }
        value => &value[name],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lone_surrogates_are_repaired() {
        let broken = r#""\ud83d\ude00 \ud83d \ude00 \\ud83d \\\ud83d""#;
        assert_eq!(repair_surrogates(broken), r#""\ud83d\ude00 \ufffd \ufffd \\ud83d \\\ufffd""#);
    }

    #[test]
    fn only_letters_beyond_ascii_are_written_out() {
        let escaped = r#""M\u00fcller \ud840\udc0b \ufeff \u0022 \\u00fc \ud83d""#;
        assert_eq!(with_plain_letters(escaped), r#""Müller 𠀋 \ufeff \u0022 \\u00fc \ud83d""#);
    }

    #[test]
    fn literals_end_at_unescaped_quotes() {
        let json = r#"{"a":"x\"y\\","b":[1,""]}"#;
        let found: Vec<_> = literals(json).map(|range| &json[range]).collect();
        assert_eq!(found, [r#""a""#, r#""x\"y\\""#, r#""b""#, r#""""#]);
    }
}
