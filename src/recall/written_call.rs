//! A call that an agent without tools writes in tags, at the end of its reply.

use serde_json::{Map, Value};

use crate::base::json;
use crate::base::substring::split_at_last;
use crate::model::message::Block;

const LONGEST_TAG: usize = 100;

#[derive(Debug)]
pub(super) struct WrittenCall {
    /// The byte of the reply at which it starts.
    pub start: usize,
    pub call: Block,
}

struct Element<'a> {
    /// `<parameter=path>` and `<parameter name="path">` are named by their values.
    name: &'a str,
    attributes: &'a str,
    content: &'a str,
    after: &'a str,
}

impl WrittenCall {
    pub(super) fn ending(reply: &str) -> Option<Self> {
        let (ahead, tag) = split_at_last(reply.trim_end().strip_suffix('>')?, "</")?;
        let opens =
            |at: &usize| ahead[at + 1..].strip_prefix(tag).is_some_and(|rest| rest.starts_with(['>', ' ', '=']));
        let start = (tag.len() <= LONGEST_TAG).then(|| ahead.rmatch_indices('<').map(|(at, _)| at).find(opens))??;
        let element = Element::starting(&reply[start..])?;
        let parsed = element.content.parse::<Value>().unwrap_or_default();
        let wrapped = parsed["name"].as_str().zip(json::first(&parsed, &["/arguments", "/parameters", "/input"]));
        let call = match wrapped {
            Some((tool, arguments)) => Block::call(Vec::new(), "", tool, arguments),
            None => Block::call(Vec::new(), "", element.name, &element.arguments()),
        };
        Some(Self { start, call })
    }
}

impl<'a> Element<'a> {
    fn starting(text: &'a str) -> Option<Self> {
        let (opening, rest) = text.trim_start().strip_prefix('<')?.split_once('>')?;
        let (tag, attributes) = opening.split_at(opening.find([' ', '=']).unwrap_or(opening.len()));
        let (content, after) = rest.split_once(&format!("</{tag}>"))?;
        let (name, attributes) = match attributes.strip_prefix(" name=\"") {
            Some(named) => named.split_once('"')?,
            None => attributes.strip_prefix('=').map_or((tag, attributes), |name| (name, "")),
        };
        Some(Self { name, attributes, content: content.trim_matches('\n'), after })
    }

    /// Its attributes and the elements in it, or else its bare content.
    fn arguments(&self) -> Value {
        let (mut arguments, mut pieces, mut rest) = (Map::new(), self.attributes.split('"'), self.content);
        while let Some((name, value)) = pieces.next().zip(pieces.next()) {
            arguments.insert(name.trim().trim_end_matches('=').into(), value.into());
        }
        while let Some(child) = Self::starting(rest) {
            arguments.insert(child.name.into(), child.content.into());
            rest = child.after;
        }
        if arguments.is_empty() {
            return rest.into();
        }
        if !rest.trim().is_empty() {
            arguments.insert("text".into(), rest.into());
        }
        arguments.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_in_tags_has_its_tool_and_its_arguments() {
        for (action, tool, arguments) in [
            ("<read_file>\n<path>a.py</path>\n<lines>1-9</lines>\n</read_file>", "read_file", "path: a.py\nlines: 1-9"),
            ("<function=bash>\n<parameter=command>ls > a</parameter>\n</function>\n", "bash", "command: ls > a"),
            ("<invoke name=\"get\"><parameter name=\"id\">7</parameter></invoke>", "get", "id: 7"),
            ("<tool_call>{\"name\": \"get\", \"arguments\": {\"id\": 7}}</tool_call>", "get", "id: 7"),
            ("<write_file path=\"a.py\">x=2</write_file>", "write_file", "path: a.py\ntext: x=2"),
            ("<create_user>{\"name\": \"Bob\"}</create_user>", "create_user", "name: Bob"),
            ("<execute_bash>\nmake\n</execute_bash>", "execute_bash", "make"),
        ] {
            let prose = "<thinking>If a < b…</thinking>\nLook.\n";
            let WrittenCall { start, call } = WrittenCall::ending(&format!("{prose}{action}")).unwrap();
            assert_eq!((start, &*call.name, &*call.text), (prose.len(), tool, arguments));
        }
    }
}
