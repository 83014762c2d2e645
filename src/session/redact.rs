//! Having the host clean text before it is stored or sent.

use serde_json::Value;

use super::align::Arrival;
use super::host::failure;
use super::{Core, Effect, Outcome};
use crate::error::{ErrorCode, Result};
use crate::formats::Format;
use crate::message::{Kind, Message};
use crate::patch::{Key, Patch, Path, child, lookup};
use crate::view::render::patched;

/// Fields that hold structure, a signature or encoded bytes, which a change would break.
const UNREDACTED: [&str; 28] = [
    "type",
    "role",
    "id",
    "name",
    "status",
    "phase",
    "call_id",
    "tool_use_id",
    "tool_call_id",
    "toolCallId",
    "toolName",
    "toolset_name",
    "approvalId",
    "signature",
    "thoughtSignature",
    "thought_signature",
    "encrypted_content",
    "encrypted_index",
    "providerOptions",
    "cache_control",
    "media_type",
    "mediaType",
    "mimeType",
    "mime_type",
    "inlineData",
    "inline_data",
    "file_data",
    "extra_content",
];
/// Below these lies the user's own data, whatever its fields are called.
const DATA: [&str; 4] = ["input", "args", "response", "value"];

/// Collects the places of the strings that are text.
fn texts(value: &Value, path: Path, is_data: bool, found: &mut Vec<Path>) {
    match value {
        Value::String(text) if !text.is_empty() && !is_data_url(text) => found.push(path),
        Value::Array(list) => {
            list.iter().enumerate().for_each(|(index, element)| texts(element, child(&path, index), is_data, found))
        }
        Value::Object(fields) => {
            let is_encoded = !is_data
                && matches!(
                    crate::json::string(&value["type"]),
                    "base64" | "redacted_thinking" | "image-data" | "file-data"
                );
            for (name, field) in
                fields.iter().filter(|(name, _)| is_data || !is_encoded && !UNREDACTED.contains(&name.as_str()))
            {
                texts(field, child(&path, name.clone()), is_data || DATA.contains(&name.as_str()), found);
            }
        }
        _ => {}
    }
}

/// A stream of server-sent events starts with `data:` too.
fn is_data_url(text: &str) -> bool {
    let header = text.strip_prefix("data:").and_then(|rest| rest.split_once(','));
    header.is_some_and(|(header, _)| header.ends_with(";base64") && !header.contains(char::is_whitespace))
}

/// What carries the repair of lone surrogates in a head over to the caller's request.
pub(super) fn repairs(head: &Value) -> Vec<Patch> {
    let mut places = Vec::new();
    texts(head, Path::new(), true, &mut places);
    let repaired = |path: &Path| crate::json::string(lookup(head, path)).contains(char::REPLACEMENT_CHARACTER);
    places.into_iter().filter(repaired).map(|path| Patch::set(path.clone(), lookup(head, &path).clone())).collect()
}

impl Core {
    async fn clean(&self, texts: Vec<String>) -> Result<Vec<String>> {
        if !self.options.host.redact || texts.is_empty() {
            return Ok(texts);
        }
        let count = texts.len();
        match self.host.perform(Effect::Redact { texts }).await? {
            Outcome::Texts(cleaned) if cleaned.len() == count => Ok(cleaned),
            outcome => Err(failure(ErrorCode::CallbackFailed, "redact", outcome)),
        }
    }

    pub(super) async fn redact_text(&self, text: String) -> Result<String> {
        Ok(self.clean(vec![text]).await?.concat())
    }

    /// What cleans the strings at `places` in `value`.
    async fn cleaning(&self, value: &Value, places: Vec<Path>) -> Result<Vec<Patch>> {
        let cleaned =
            self.clean(places.iter().map(|path| crate::json::string(lookup(value, path)).to_owned()).collect()).await?;
        let changed = places.into_iter().zip(cleaned).filter(|(path, text)| lookup(value, path) != text);
        Ok(changed.map(|(path, text)| Patch::set(path, text)).collect())
    }

    /// Cleans the system prompt, and returns what does the same to the caller's request.
    pub(super) async fn redact_head(&self, format: Format, head: &mut Value) -> Result<Vec<Patch>> {
        let mut places = Vec::new();
        for pointer in format.shape().system.iter().filter(|_| self.options.host.redact) {
            let path: Path = pointer.split('/').skip(1).map(Key::from).collect();
            texts(lookup(head, &path), path, false, &mut places);
        }
        let patches = self.cleaning(head, places).await?;
        *head = patched(head.take(), patches.clone());
        Ok(patches)
    }

    pub(super) async fn redact_messages(&self, arrivals: &mut [Arrival]) -> Result<()> {
        let format = self.format()?;
        for Arrival { message, is_changed, .. } in arrivals.iter_mut().filter(|_| self.options.host.redact) {
            let (value, mut places) = (message.value(), Vec::new());
            texts(&value, Path::new(), false, &mut places);
            let is_in = |path: &Path, block: &crate::message::Block| path.starts_with(&block.path);
            places.retain(|path| {
                !message
                    .blocks
                    .iter()
                    .any(|block| block.kind == Kind::Media && block.text.is_empty() && is_in(path, block))
            });
            let mut patches = self.cleaning(&value, places).await?;
            if patches.is_empty() {
                continue;
            }
            // Signed thinking cannot be changed, so if it needs cleaning, all of it goes.
            let signed =
                || message.blocks.iter().filter(|block| block.kind == Kind::Thinking && !block.path.is_empty());
            if signed().any(|block| patches.iter().any(|patch| is_in(&patch.path, block)))
                && signed().count() < message.blocks.len()
            {
                patches.extend(signed().rev().map(|block| Patch::remove(block.path.clone())));
            }
            *message = Message::from_value(format, &patched(value, patches))?;
            *is_changed = true;
        }
        Ok(())
    }
}
