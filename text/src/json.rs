//! Writes a text as a JSON string.

/// The text in quotes, with JSON's escapes.
///
/// `serde_json`'s loop over a string is generic, so it is compiled here, for speed. In the WebAssembly module all of the
/// core's JSON is then written by that one copy, which is much faster than one that is built for size.
pub fn quoted(text: &str) -> String {
    serde_json::to_string(text).unwrap_or_default()
}
