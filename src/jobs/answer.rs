//! Whether a model's answer may stand in for history.

use serde_json::Value;

use super::prompts;
use crate::base::tokens;
use crate::formats::Answer;
use crate::model::format::Format;

pub(super) const CALLED_TOOL: &str = "tool_call";
/// How models write a tool call as text.
const CALL_MARKUP: [&str; 8] = [
    "<tool_call",
    "<tool_use",
    "<function_call",
    "<function=",
    "<invoke ",
    "[TOOL_CALLS]",
    "<|tool_call",
    "<｜tool▁call",
];

/// A short answer that opens with one of these is a model's refusal, or says only that it has nothing to say.
const NON_ANSWERS: &str = "I apolog|I'm sorry|I’m sorry|I am sorry|Sorry,|I can't|I cannot|Nothing to note|\
    No notes are needed|No notes needed|No notes to|No summary is needed|No summary needed";
const LONGEST_NON_ANSWER_BYTES: usize = 300;
const CUT: &str = "\n[…]";
const CUT_TOKENS: u32 = 4;

/// The usable text of a response and any message to stand for it, or why there is none. `size` caps the text, and
/// `material` is the size of what it condenses. `replaced` are the notes whose place it would take.
pub(crate) fn read(
    format: Format,
    response: &Value,
    size: u32,
    material: u32,
    replaced: &str,
) -> Result<(String, Option<Value>), &'static str> {
    let answer = text_of(format, response).ok_or("unreadable")?;
    let text = without_echoes(without_thinking(&answer.text));
    if answer.called_tool
        || text.lines().any(|line| CALL_MARKUP.iter().any(|markup| line.trim_start().starts_with(markup)))
    {
        return Err(CALLED_TOOL);
    }
    match () {
        () if answer.cut_off => Err("cut_off"),
        () if text.is_empty() => Err("empty"),
        () if is_no_answer(&text, replaced) => Err("no_answer"),
        () if tokens::count(&text) >= material => Err("too_long"),
        () if tokens::count(&text) <= size => Ok((text, answer.opaque)),
        () => {
            let start = tokens::pages(&text, size.saturating_sub(CUT_TOKENS)).next().unwrap_or_default();
            Ok(([start.trim_end(), CUT].concat(), answer.opaque))
        }
    }
}

/// Whether a short text is an apology, or a remark such as "Nothing has changed" in the place of notes under headings.
fn is_no_answer(text: &str, replaced: &str) -> bool {
    let has_heading = |text: &str| text.lines().any(|line| line.starts_with('#'));
    text.len() <= LONGEST_NON_ANSWER_BYTES
        && (NON_ANSWERS.split('|').any(|opening| text.starts_with(opening))
            || has_heading(replaced) && !has_heading(text))
}

/// Reads a whole response, or plain text.
pub(crate) fn text_of(format: Format, response: &Value) -> Option<Answer> {
    match response {
        Value::String(text) => Some(Answer { text: text.clone(), ..Answer::default() }),
        _ => format.dialect().read_answer(response),
    }
}

/// Open models put their reasoning into the text.
fn without_thinking(text: &str) -> &str {
    let text = text.trim_start();
    let after =
        |(open, close): (&str, &str)| Some(text.strip_prefix(open)?.split_once(close).map_or("", |(_, rest)| rest));
    [("<think>", "</think>"), ("<thinking>", "</thinking>")].into_iter().find_map(after).unwrap_or_else(|| {
        // A chat template may have written the opening tag itself.
        text.split_once("\n</think>\n").filter(|(before, _)| !before.contains("<think>")).map_or(text, |(_, rest)| rest)
    })
}

/// Our rules for the job must not reach the agent, which would take the ban on tools for its own.
fn without_echoes(text: &str) -> String {
    let rules = prompts::RULES.lines().chain(prompts::NO_TOOLS.split_inclusive(". ")).map(str::trim);
    let cleaned =
        rules.chain(["<ebbline-job>", "</ebbline-job>"]).fold(text.to_owned(), |text, rule| text.replace(rule, ""));
    cleaned.trim().to_owned()
}
