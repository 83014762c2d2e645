//! The action with which a reply ends, where an agent has no tools and writes one in a fence or in tags.

use serde_json::{Map, Value};

use crate::model::message::Block;

/// Splits a reply into the assistant's words and the content of the fence with which it ends.
pub(super) fn fenced(reply: &str) -> Option<(&str, &str)> {
    let (prose, fence) = reply.trim_end().strip_suffix("```")?.rsplit_once("```")?;
    Some((prose, fence.split_once('\n')?.1))
}

/// Reads the element with which a reply ends as a call. Returns it with the byte at which it starts.
pub(super) fn tagged(reply: &str) -> Option<(usize, Block)> {
    let (ahead, tag) = reply.trim_end().strip_suffix('>')?.rsplit_once("</")?;
    let opens = |at: &usize| ahead[at + 1..].strip_prefix(tag).is_some_and(|rest| rest.starts_with(['>', ' ', '=']));
    let start = ahead.rmatch_indices('<').map(|(at, _)| at).find(opens)?;
    let (tool, body, _) = element(&reply[start..])?;
    let (mut arguments, mut rest) = (Map::new(), body);
    while let Some((name, value, after)) = element(rest) {
        arguments.insert(name.into(), value.into());
        rest = after;
    }
    let (tool, arguments) = match body.parse::<Value>() {
        Ok(mut call) if call["name"].is_string() => (call["name"].take(), call["arguments"].take()),
        _ => (tool.into(), if arguments.is_empty() { body.into() } else { arguments.into() }),
    };
    Some((start, Block::call(Vec::new(), "", tool.as_str()?, &arguments)))
}

/// The name and the content of the element with which a text starts, and what follows it. `<parameter=path>` and
/// `<parameter name="path">` are named by their values.
fn element(text: &str) -> Option<(&str, &str, &str)> {
    let (opening, rest) = text.trim_start().strip_prefix('<')?.split_once('>')?;
    let tag = opening.split([' ', '=']).next()?;
    let (body, after) = rest.split_once(&format!("</{tag}>"))?;
    Some((opening.split_once('=').map_or(tag, |(_, name)| name.trim_matches('"')), body.trim_matches('\n'), after))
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
            ("<execute_bash>\nmake\n</execute_bash>", "execute_bash", "make"),
        ] {
            let prose = "<thinking>If a < b…</thinking>\nLook.\n";
            let (start, call) = tagged(&format!("{prose}{action}")).unwrap();
            assert_eq!((start, &*call.name, &*call.text), (prose.len(), tool, arguments));
        }
    }
}
