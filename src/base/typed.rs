//! Reads a JSON value as a Rust type, and names the place that is wrong.
//!
//! `serde_path_to_error` over `Value` does the same, but it makes the wasm module 27 kB larger after gzip, which takes
//! it over its limit. That crate keeps code for every shape that a type might accept, and this reader offers only the
//! shape that the type asks for. So it also refuses a list in place of an object, which a derived reader would take.

use std::cell::RefCell;

use serde::de::value::{EnumAccessDeserializer, StrDeserializer};
use serde::de::{self, DeserializeOwned, DeserializeSeed, Error as _, Expected, Unexpected, Visitor};
use serde_json::{Error as Mismatch, Number, Value};

use super::substring::split_at_last;
use crate::base::error::{Error, ErrorCode};

type Result<T, E = Mismatch> = std::result::Result<T, E>;

pub(crate) fn typed<T: DeserializeOwned>(value: &Value, code: ErrorCode) -> Result<T, Error> {
    let place = RefCell::default();
    T::deserialize(Reader { value, place: &place }).map_err(|mismatch| {
        let message = in_plain_words(mismatch.to_string());
        Error::new(code, place.take().trim_start_matches('.'), message, "Correct it, or leave it out")
    })
}

/// Reads a value that Ebbline wrote itself, where the place of a mismatch is of no use.
pub(crate) fn read<T: DeserializeOwned>(value: &Value) -> Result<T> {
    T::deserialize(Reader { value, place: &RefCell::default() })
}

/// Reads a rare field of a type that is otherwise read straight from text, so that the field's type needs one reader only.
pub(crate) fn through_a_value<'de, D: de::Deserializer<'de>, T: DeserializeOwned>(from: D) -> Result<T, D::Error> {
    read(&<Value as de::Deserialize>::deserialize(from)?).map_err(D::Error::custom)
}

/// Reads the variant of an enum that has this name, from the variant's fields.
pub(crate) fn read_variant<T: DeserializeOwned>(name: &str, fields: &Value) -> Result<T> {
    let place = &RefCell::default();
    T::deserialize(EnumAccessDeserializer::new(Variant(name, Reader { value: fields, place })))
}

/// Serde names Rust's types, which mean nothing in Python or JavaScript.
fn in_plain_words(message: String) -> String {
    let Some((found, expected)) = split_at_last(&message, ", expected ") else { return message };
    let expected = match expected.split(' ').next() {
        Some("u32") => "a whole number from 0 to 4,294,967,295",
        Some("u16" | "u64" | "usize") => "a whole number of 0 or more",
        Some("i64") => "a whole number",
        Some("f64") => "a number",
        Some("enum") => "a string",
        Some("struct") => "an object",
        _ => expected,
    };
    format!("{found}, expected {expected}")
}

/// The methods that are never inlined hold all that need not be copied for each type that is read.
#[derive(Clone, Copy)]
struct Reader<'a> {
    value: &'a Value,
    /// The place grows at its start as an error travels outwards.
    place: &'a RefCell<String>,
}

impl<'a> Reader<'a> {
    #[inline(never)]
    fn expect<T>(self, read: fn(&'a Value) -> Option<T>, expected: &dyn Expected) -> Result<T> {
        read(self.value).ok_or_else(|| self.mismatch(expected))
    }

    fn mismatch(self, expected: &dyn Expected) -> Mismatch {
        let found = match self.value {
            Value::Number(number) => return number_mismatch(number, expected),
            Value::Null => Unexpected::Unit,
            Value::Bool(value) => Unexpected::Bool(*value),
            Value::String(text) => Unexpected::Str(text),
            Value::Array(_) => Unexpected::Seq,
            Value::Object(_) => Unexpected::Map,
        };
        Mismatch::invalid_type(found, expected)
    }

    #[inline(never)]
    fn inside(self, key: Option<&str>, mismatch: Mismatch) -> Mismatch {
        if let Some(key) = key {
            self.place.borrow_mut().insert_str(0, &format!(".{key}"));
        }
        mismatch
    }
}

/// Words the mismatch as `serde_json` does, where a whole number that is out of range is a wrong value.
fn number_mismatch(number: &Number, expected: &dyn Expected) -> Mismatch {
    let found = format!("{} `{number}`", if number.is_f64() { "floating point" } else { "integer" });
    let is_out_of_range = !number.is_f64() && matches!(&*expected.to_string(), "u32" | "u64" | "usize" | "i64");
    let error = if is_out_of_range { Mismatch::invalid_value } else { Mismatch::invalid_type };
    error(Unexpected::Other(&found), expected)
}

macro_rules! scalars {
    ($($($method:ident)* => $read:ident, $visit:ident;)*) => {$($(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            let value = self.expect(Value::$read, &visitor)?;
            visitor.$visit(value)
        }
    )*)*};
}

impl<'de> de::Deserializer<'de> for Reader<'_> {
    type Error = Mismatch;

    scalars! {
        deserialize_bool => as_bool, visit_bool;
        deserialize_u32 deserialize_u64 => as_u64, visit_u64;
        deserialize_i64 => as_i64, visit_i64;
        deserialize_f64 => as_f64, visit_f64;
        deserialize_str deserialize_string => as_str, visit_str;
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 u8 u16 f32 char bytes byte_buf unit unit_struct newtype_struct tuple tuple_struct identifier
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.value {
            Value::Null => visitor.visit_unit(),
            Value::Bool(value) => visitor.visit_bool(*value),
            Value::Number(number) => number.deserialize_any(visitor),
            Value::String(text) => visitor.visit_str(text),
            Value::Array(_) => self.deserialize_seq(visitor),
            Value::Object(_) => self.deserialize_map(visitor),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.value.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let mut elements = Elements { outer: self, all: self.expect(Value::as_array, &visitor)?, taken: 0 };
        visitor.visit_seq(&mut elements).map_err(|mismatch| elements.locate(mismatch))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let rest = self.expect(Value::as_object, &visitor)?.iter();
        let mut fields = Fields { rest, key: None, value: self };
        visitor.visit_map(&mut fields).map_err(|mismatch| self.inside(fields.key, mismatch))
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value> {
        self.deserialize_map(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value> {
        let (name, value) = self.expect(variant, &visitor)?;
        let key = self.value.is_object().then_some(name);
        visitor.visit_enum(Variant(name, Reader { value, ..self })).map_err(|mismatch| self.inside(key, mismatch))
    }
}

struct Elements<'a> {
    outer: Reader<'a>,
    all: &'a [Value],
    taken: usize,
}

impl Elements<'_> {
    #[inline(never)]
    fn locate(&self, mismatch: Mismatch) -> Mismatch {
        self.outer.place.borrow_mut().insert_str(0, &format!("[{}]", self.taken.saturating_sub(1)));
        mismatch
    }
}

impl<'de> de::SeqAccess<'de> for Elements<'_> {
    type Error = Mismatch;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let Some(value) = self.all.get(self.taken) else { return Ok(None) };
        self.taken += 1;
        seed.deserialize(Reader { value, ..self.outer }).map(Some)
    }
}

struct Fields<'a> {
    rest: serde_json::map::Iter<'a>,
    /// The field that is being read.
    key: Option<&'a str>,
    value: Reader<'a>,
}

impl<'a> Fields<'a> {
    #[inline(never)]
    fn advance(&mut self) -> Option<&'a str> {
        self.key = self.rest.next().map(|(key, value)| {
            self.value.value = value;
            key.as_str()
        });
        self.key
    }
}

impl<'de> de::MapAccess<'de> for Fields<'_> {
    type Error = Mismatch;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.advance().map(|key| seed.deserialize(StrDeserializer::new(key))).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        seed.deserialize(self.value)
    }
}

/// A variant is a bare name, or an object whose one field is the name.
fn variant(value: &Value) -> Option<(&str, &Value)> {
    match value {
        Value::String(name) => Some((name, &Value::Null)),
        Value::Object(fields) if fields.len() == 1 => fields.iter().next().map(|(name, value)| (name.as_str(), value)),
        _ => None,
    }
}

struct Variant<'a>(&'a str, Reader<'a>);

impl<'de, 'a> de::EnumAccess<'de> for Variant<'a> {
    type Error = Mismatch;
    type Variant = Reader<'a>;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Reader<'a>)> {
        Ok((seed.deserialize(StrDeserializer::new(self.0))?, self.1))
    }
}

impl<'de> de::VariantAccess<'de> for Reader<'_> {
    type Error = Mismatch;

    fn unit_variant(self) -> Result<()> {
        self.expect(Value::as_null, &"null")
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value> {
        de::Deserializer::deserialize_seq(self, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, _: &[&str], visitor: V) -> Result<V::Value> {
        de::Deserializer::deserialize_map(self, visitor)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{ReplayOptions, Settings};

    #[test]
    fn it_reads_what_serde_json_reads() {
        let tiers = json!({"snip": false, "digest": {"tools": ["a", "b"], "model": null}, "collapse": {"max_risk": 1}});
        let value = json!({"window": 9000, "preset": "frugal", "tools": {"*": "keep"}, "tiers": tiers});
        let read: Settings = typed(&value, ErrorCode::InvalidOption).unwrap();
        assert_eq!(read, serde_json::from_value(value).unwrap());
    }

    #[test]
    fn an_error_names_the_place_and_the_cause() {
        for (value, place, cause) in [
            (json!([]), "", "invalid type: sequence"),
            (json!({"settings": {"tiers": [false]}}), "settings.tiers", "expected an object"),
            (json!({"model": 1}), "model", "invalid type: integer `1`, expected a string"),
            (json!({"explain": 1.5}), "explain", "invalid type: floating point `1.5`, expected a whole number"),
            (json!({"explian": 1}), "explian", "unknown field"),
            (json!({"policies": ["frugal", "lavish"]}), "policies[1]", "unknown variant `lavish`"),
            (json!({"pauses": [{"call": 1}]}), "pauses[0]", "missing field `minutes`"),
            (
                json!({"settings": {"window": -1}}),
                "settings.window",
                "value: integer `-1`, expected a whole number from 0",
            ),
            (json!({"settings": {"window": 1u64 << 32}}), "settings.window", "expected a whole number from 0"),
            (
                json!({"settings": {"tiers": {"snip": {"keep_rounds": "3"}}}}),
                "settings.tiers.snip.keep_rounds",
                "\"3\"",
            ),
        ] {
            let error = typed::<ReplayOptions>(&value, ErrorCode::InvalidOption).unwrap_err();
            assert_eq!(error.place, place);
            assert!(error.message.contains(cause), "{error}");
        }
    }
}
