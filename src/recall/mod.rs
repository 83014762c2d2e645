//! The recall tool, through which the agent reads back what has left its context.

pub(crate) mod action;
pub(crate) mod archive;
pub(crate) mod attachments;
pub(crate) mod index;
mod lead_in;
pub(crate) mod part;
pub(crate) mod revisions;
pub(crate) mod search;
mod shell;
pub(crate) mod staleness;
pub(crate) mod stretches;
mod written_call;

use std::ops::Range;

use serde_json::{Value, json};

use crate::base::{json, tokens};
use crate::model::format::Format;
use crate::model::message::Message;
pub(crate) use crate::model::reference::RECALL_TOOL as TOOL;
use crate::model::reference::Ref;
use crate::view::transcript;

impl Format {
    /// The tools to add to requests in this format, so that the agent can read back what has left its context.
    pub fn tools(self) -> Vec<Value> {
        vec![definition(self)]
    }
}

/// It is short because every request pays for it.
pub(crate) fn definition(format: Format) -> Value {
    let description =
        "Read earlier messages that left your context. Give ref (m12, m12.1, m3-9) or query (words to find).";
    let properties = json!({"ref": {"type": "string"}, "query": {"type": "string"}, "page": {"type": "integer"}});
    format.dialect().tool(TOOL, description, json!({"type": "object", "properties": properties}))
}

/// The call that reads a reference, as a stub shows it.
pub(crate) fn invocation(reference: &str, page: Option<usize>) -> String {
    let page = page.map(|page| format!(",\"page\":{page}")).unwrap_or_default();
    format!("{TOOL}({{\"ref\":{}{page}}})", json::write(&reference))
}

/// What a call asks for. Its errors are written for the model that made it.
#[derive(Debug)]
pub(crate) struct RecallQuery {
    reference: String,
    /// A subagent, or else the session itself.
    pub child: Option<String>,
    /// The messages; all of them if the call names none.
    pub messages: Range<usize>,
    block: Option<usize>,
    /// The call names several messages, so each gets a heading even if only one of them exists.
    is_span: bool,
    pub query: String,
    page: usize,
}

impl RecallQuery {
    pub(crate) fn read(arguments: &Value) -> Result<Self, String> {
        let decoded = arguments.as_str().and_then(|text| text.parse::<Value>().ok());
        let arguments = decoded.as_ref().unwrap_or(arguments);
        let (reference, query) = (json::string(&arguments["ref"]).trim(), json::string(&arguments["query"]).trim());
        let page = match &arguments["page"] {
            Value::Null => Some(1.0),
            page => page.as_f64().or_else(|| page.as_str()?.parse::<u32>().ok().map(f64::from)),
        };
        let page = page.filter(|page| *page >= 0.0).ok_or("page must be a number, from 1.")?.max(1.0) as usize;
        let (child, place) =
            reference.rsplit_once(':').map_or((None, reference), |(child, place)| (Some(child.into()), place));
        let (messages, block) = match place {
            "" if query.is_empty() => return Err("Give ref, such as m12, or query, the words to find.".into()),
            "" => (0..usize::MAX, None),
            _ => Ref::parse(place)
                .map(|place| (place.messages(), place.block()))
                .ok_or("ref must look like m12, m12.1 or m3-9.")?,
        };
        let is_span = place.contains('-');
        Ok(Self { reference: reference.into(), child, messages, block, is_span, query: query.into(), page })
    }

    /// A text that is the same for two calls just if they ask for the same.
    pub(crate) fn identity(&self) -> String {
        json::write(&(&self.reference, &self.query, self.page))
    }

    /// Whether the call searches the whole of the session's own history.
    pub(crate) fn searches_everything(&self) -> bool {
        self.reference.is_empty()
    }

    /// What goes ahead of a message's number in references.
    pub(crate) fn scope(&self) -> String {
        self.child.as_ref().map(|child| format!("{child}:")).unwrap_or_default()
    }

    /// The page that was asked for. One block comes back exactly as it was, and pages join to the whole.
    pub(crate) fn page(&self, messages: &[(usize, Message)], page_tokens: u32) -> Result<String, String> {
        let text = match (messages, self.block) {
            ([(index, message)], Some(block)) => {
                let block = message.blocks.get(block).ok_or_else(|| format!("m{index} has no block {block}."))?;
                if block.text.is_empty() { transcript::block_text(block) } else { block.text.clone() }
            }
            ([(_, message)], None)
                if !self.is_span
                    && matches!(&message.blocks[..], [only] if !only.text.is_empty() && only.speaker().is_empty()) =>
            {
                message.blocks[0].text.clone()
            }
            _ => messages.iter().map(|(index, message)| transcript::message_text(*index, message)).collect(),
        };
        let pages: Vec<_> = tokens::pages(&text, page_tokens).collect();
        let (number, count) = (self.page, pages.len());
        match pages.get(number - 1) {
            None if count == 0 => Ok("[It is empty.]".into()),
            None => Err(format!("There is no page {number}; the last is {count}.")),
            Some(page) if number == count => Ok((*page).to_owned()),
            Some(page) => Ok(format!(
                "{page}\n[Page {number} of {count}. Next: {}]",
                invocation(&self.reference, Some(number + 1))
            )),
        }
    }
}
