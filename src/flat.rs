//! Reads objects whose `kind` says which other fields they have: edits, and the log's records.
//!
//! Serde derives this by way of a buffer, which is slower and takes a twentieth of the wasm module.

use serde::de::{self, Deserialize, DeserializeOwned, Deserializer};
use serde_json::Value;

use crate::error::{ErrorCode, Result};
use crate::json;
use crate::plan::{Change, Edit};

/// Gives an object's field by name, or null.
pub(crate) struct Flat<'a>(pub &'a dyn Fn(&str) -> Result<Value>);

impl Flat<'_> {
    /// The error names the field and says what is wrong with it.
    #[inline(never)]
    pub(crate) fn get<T: DeserializeOwned>(&self, name: &str) -> Result<T, String> {
        self.0(name).and_then(|value| json::typed(&value, ErrorCode::InvalidOption)).map_err(|error| {
            let error = error.within(name);
            format!("`{}`: {}", error.place, error.message)
        })
    }

    #[inline(never)]
    pub(crate) fn or_default<T: DeserializeOwned + Default>(&self, name: &str) -> Result<T, String> {
        self.get(name).map(Option::unwrap_or_default)
    }
}

/// Builds a struct or a variant from the fields of the same names. Those after the semicolon may be absent.
macro_rules! from_fields {
    ($flat:ident, $($name:ident)::+ { $($needed:ident),* $(; $($optional:ident),*)? }) => {
        $($name)::+ {
            $($needed: $flat.get(stringify!($needed))?,)*
            $($($optional: $flat.or_default(stringify!($optional))?,)*)?
        }
    };
}
pub(crate) use from_fields;

impl<'de> Deserialize<'de> for Edit {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        edit(&Flat(&|name| Ok(value[name].clone()))).map_err(de::Error::custom)
    }
}

fn edit(flat: &Flat<'_>) -> Result<Edit, String> {
    let change = match flat.get::<String>("kind")?.as_str() {
        "replace" => from_fields!(flat, Change::Replace { message, block, text }),
        "fold" => from_fields!(flat, Change::Fold { start, end, text, opaque; keep, extends }),
        "drop_thinking" => from_fields!(flat, Change::DropThinking { start, end }),
        "remove" => from_fields!(flat, Change::Remove { message, block }),
        "answer" => from_fields!(flat, Change::Answer { message, block, text }),
        "rename" => from_fields!(flat, Change::Rename { message, block, id }),
        "results_first" => from_fields!(flat, Change::ResultsFirst { message }),
        "preface" => from_fields!(flat, Change::Preface { text }),
        "evict" => from_fields!(flat, Change::Evict { message, block, sent_with }),
        kind => return Err(format!("`{kind}` is not a kind of edit")),
    };
    Ok(Edit { tier: flat.get("tier")?, change })
}
