//! Who is behind a text on the user's side. Hosts put tool output and notes of their own there too.
//!
//! Mistaking the user's words for something else loses them, so a text is theirs unless it plainly is not.

use crate::base::substring::{split_at_last, without_end};
use crate::base::words;
use crate::model::message::{Block, Kind, Message, Role};

/// A tag with one of these words in its name holds what the user said, whatever other words it has.
const OF_THE_USER: &str =
    "user human feedback answer query question request args customer student player patient guest";
const OF_A_TOOL: &str = "tool observation returncode stdout stderr";
/// A person's text may stand in a tag or behind a label with one of these too.
const OF_OUTPUT: &str = "output result results response information";
/// People paste into tags with these names, and then go on in their own words.
const OF_A_PASTE: &str = "error exception warning";
const OF_THE_HOST: &str = "ide caveat ebbline";
/// People write of their system or their environment too, so only a tag made of nothing but these is the host's.
const OF_A_NOTE: &str =
    "system environment task bash agent reminder notification note notice message warning info details context";
const SOURCES_OF_NOTES: &str = "system environment notification";
/// A note of the host's with these words in it passes on what the user typed while the agent was at work.
const PASSED_ON: &str = "The user sent";
/// Output often opens with a label that ends in one of these, in upper or lower case.
const OUTPUT_LABELS: [&str; 6] =
    ["observation", "] result", "tool result", "tool output", "execution result", "exit code"];
const LONGEST_LABEL: usize = 200;
const MOST_LABEL_WORDS: usize = 4;
const LABELS_OF_A_TOOL: &str = "tool function command";
/// People name these too, so such a label must have a line to itself, and no question may end the text.
const LABELS_OF_A_SOURCE: &str = "search api web browser code execution";
/// Output may also open in these ways.
const OUTPUT_STARTS: [&str; 6] = ["exitcode:", "Call id:", "观察：", "观察结果：", "觀察：", "执行结果："];
/// A reply that ends with one of these tags speaks to the user, and calls nothing.
const OF_A_REPLY: &str = "response answer reply final final_answer output speak html p div";
/// A reply that is an object with one of these keys is a call.
const CALL_KEYS: [&str; 4] = ["\"action\":", "\"tool\":", "\"arguments\":", "\"command\":"];
const MOST_REMARK_LINES: usize = 3;
const MOST_SAID_LINES: usize = 6;
/// A tool asks the user if its name is one of the first words, or has one of them and one of the second.
const ASKING: &str = "ask question clarify";
const ASKED: &str = "user human followup";
/// In a refusal, these words lead to the user's reason for it.
const REASON_FOLLOWS: [&str; 2] = ["the user said:", "following feedback:"];
/// A fence in one of these languages holds something for the host to run.
const RUNNABLE: [&str; 8] = ["bash", "sh", "shell", "python", "py", "json", "tool", ""];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Voice {
    User,
    /// What a command or a tool returned.
    Output,
    /// Output if it follows an action that the assistant wrote as text, and otherwise the user's.
    Ambiguous,
    /// A note of the host's own, such as a reminder.
    Host,
}

impl Voice {
    /// The voice of a text block of `message`.
    pub(crate) fn of(message: &Message, block: &Block) -> Self {
        let text = block.text.trim_ascii();
        // Some hosts send the label and the output as two blocks.
        let is_labelled = has_output_label(text)
            || message.blocks.first().is_some_and(|first| {
                first.kind == Kind::Text && first.text.len() < LONGEST_LABEL && has_output_label(&first.text)
            });
        match () {
            () if text.starts_with('<') => of_tags(text),
            () if is_labelled && tags(text).any(|tag| names_one_of(tag, OF_THE_USER)) => Self::User,
            // A person may open a sentence with "Observation:" too.
            () if has_output_label(text) && is_remark(text) => Self::Ambiguous,
            () if is_labelled => Self::Output,
            () if is_listing(text) || is_json(text) || may_have_output_label(text) => Self::Ambiguous,
            () => Self::User,
        }
    }

    /// Settles an ambiguous voice.
    pub(crate) fn after(self, follows_an_action: impl FnOnce() -> bool) -> Self {
        match self {
            Self::Ambiguous if follows_an_action() => Self::Output,
            Self::Ambiguous => Self::User,
            _ => self,
        }
    }
}

/// Whether a message is the assistant's and ends with an action in text, as those of agents without tools do.
pub(crate) fn ends_in_an_action(message: &Message) -> bool {
    let last = message.blocks.last().filter(|last| message.role == Role::Assistant && last.kind == Kind::Text);
    let text = last.map_or("", |last| last.text.trim_ascii_end());
    fenced(text).is_some_and(|(_, language, _)| RUNNABLE.contains(&language) || language.contains("bash"))
        || closing_tag(text).is_some_and(|tag| !words::is_among(tag, OF_A_REPLY))
        || text.contains("\nAction Input:")
        || text.starts_with('{') && text.ends_with('}') && CALL_KEYS.iter().any(|key| text.contains(key))
        || without_end(text, "\nPAUSE")
            .lines()
            .next_back()
            .is_some_and(|line| line.starts_with("Action") && line.contains(": "))
}

fn closing_tag(text: &str) -> Option<&str> {
    text.strip_suffix('>')?.rsplit_once('<')?.1.strip_prefix('/')
}

/// Splits a reply that ends in a fence into the words ahead of that, its language and its content.
pub(crate) fn fenced(reply: &str) -> Option<(&str, &str, &str)> {
    let (prose, fence) = split_at_last(reply.trim_end().strip_suffix("```")?, "```")?;
    let (language, content) = fence.split_once('\n')?;
    Some((prose, language.trim(), content))
}

/// Whether a result of this tool passes on what the user said, as an answer to a question or a reason for a refusal.
pub(crate) fn relays_the_user(tool: &str, result: &str) -> bool {
    let has = |list: &str| words::parts(tool).any(|word| words::is_among(word, list));
    words::is_among(tool, ASKING)
        || (has(ASKING) || has("input")) && has(ASKED)
        || result.starts_with("The user ") && REASON_FOLLOWS.iter().any(|words| result.contains(words))
}

/// Text that is made of elements is not the user's only if none of them is, and nothing stands between them.
fn of_tags(mut text: &str) -> Voice {
    let (mut is_a_tools, mut has_output, mut has_paste) = (false, false, false);
    while let Some(tag) = text.starts_with('<').then(|| tags(text).next()).flatten() {
        let [tool, output, paste] = [OF_A_TOOL, OF_OUTPUT, OF_A_PASTE].map(|words| names_one_of(tag, words));
        let host = is_the_hosts(tag);
        let (body, rest) = text.split_once(&format!("</{tag}>")).unwrap_or((text, ""));
        let is_users =
            names_one_of(tag, OF_THE_USER) || host && body.lines().take(2).any(|line| line.contains(PASSED_ON));
        if is_users || !(tool || output || paste || host) || tag.ends_with("format") {
            break;
        }
        text = rest.trim_ascii_start();
        (is_a_tools, has_output, has_paste) = (is_a_tools || tool, has_output || tool || output, has_paste || paste);
    }
    match text.lines().next() {
        None if is_a_tools => Voice::Output,
        None if has_output || has_paste => Voice::Ambiguous,
        None => Voice::Host,
        Some(line) if has_output || has_paste && !is_sentence(line) => Voice::Ambiguous,
        Some(_) => Voice::User,
    }
}

fn is_the_hosts(tag: &str) -> bool {
    let is_a_note = || tag.split(['_', '-']).all(|part| words::is_among(part, OF_A_NOTE)) && tag != "environment";
    names_one_of(tag, OF_THE_HOST) || names_one_of(tag, SOURCES_OF_NOTES) && is_a_note()
}

/// The names of the opening tags in a text.
fn tags(text: &str) -> impl Iterator<Item = &str> {
    let name = |rest: &'_ str| rest.find(|letter: char| !letter.is_ascii_alphanumeric() && !"_-".contains(letter));
    text.split('<').skip(1).filter_map(move |rest| Some(&rest[..name(rest)?]).filter(|name| !name.is_empty()))
}

fn names_one_of(name: &str, list: &str) -> bool {
    name.split(['_', '-', ' ', '[', ']']).any(|part| words::is_among(part, list))
}

fn has_output_label(text: &str) -> bool {
    let first_line = text.lines().next().filter(|line| line.len() < LONGEST_LABEL * 5).unwrap_or_default();
    let labels = [first_line.split_once(':').map(|(label, _)| label), first_line.strip_suffix(':')];
    labels.into_iter().flatten().map(str::to_ascii_lowercase).any(|label| {
        let label = label.split(" of [").next().unwrap_or_default();
        OUTPUT_LABELS.iter().any(|known| *known == label || label.starts_with('[') && label.ends_with(known))
    })
}

/// Each host has labels of its own, such as "Tool result (search):". A person who pastes "Output:" ends in a sentence.
fn may_have_output_label(text: &str) -> bool {
    if OUTPUT_STARTS.iter().any(|start| text.starts_with(start)) {
        return true;
    }
    let Some((label, rest)) = text.split_once(':').filter(|(label, _)| label.len() < LONGEST_LABEL) else {
        return false;
    };
    let first = label.split(' ').next().unwrap_or_default();
    let names_a_source = names_one_of(first, LABELS_OF_A_SOURCE) && rest.starts_with('\n') && !text.ends_with('?');
    let names_a_tool = names_one_of(first, LABELS_OF_A_TOOL) || label.contains('_') || names_a_source;
    let is_label = !label.contains('\n') && label.split(' ').count() <= MOST_LABEL_WORDS;
    let names_output = names_one_of(first, OF_OUTPUT) || names_a_tool && names_one_of(label, OF_OUTPUT);
    is_label && names_output && (names_a_tool || !text.lines().next_back().is_some_and(is_sentence))
}

fn is_json(text: &str) -> bool {
    text.starts_with(['{', '[']) && text.ends_with(['}', ']']) && text.contains("\":")
}

/// Whether a text goes on, after its label, in a few lines of sentences.
fn is_remark(text: &str) -> bool {
    let said =
        text.split_once(':').filter(|(label, _)| !label.contains('\n')).map_or("", |(_, said)| said.trim_start());
    let is_short = said.lines().nth(MOST_REMARK_LINES).is_none();
    is_short && !text.starts_with('[') && said.contains(' ') && said.lines().all(is_sentence)
}

/// Whether a line is mostly plain words, leaving aside the mark of an item in a list.
fn is_sentence(line: &str) -> bool {
    let item = line.trim_start_matches(|letter: char| letter.is_ascii_digit()).strip_prefix(['-', '*', '.', ')']);
    let line = item.filter(|item| item.starts_with(' ')).unwrap_or(line);
    let is_plain = |word: &&str| {
        word.chars().all(|letter| !letter.is_ascii() || letter.is_alphabetic() || ",.?!':*".contains(letter))
    };
    let words = || line.split_whitespace().take(40);
    words().filter(is_plain).count() * 10 >= words().count() * 7
}

/// Whether a text has several lines, and neither starts nor ends with one that reads like a sentence. Nor may a short
/// one do so as a whole, since a person's first and last lines may each hold a name.
fn is_listing(text: &str) -> bool {
    let mut lines = text.lines();
    let ends = [lines.next(), lines.next_back()];
    let is_said = || text.lines().nth(MOST_SAID_LINES).is_none() && is_sentence(text);
    lines.next().is_some() && !ends.into_iter().flatten().any(is_sentence) && !is_said()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::format::Format;

    fn said(role: &str, text: &str) -> Message {
        Message::from_value(Format::OpenaiChat, &serde_json::json!({"role": role, "content": text})).unwrap()
    }

    #[test]
    fn the_users_words_are_theirs_in_any_tag_and_output_is_not() {
        for (text, voice) in [
            ("<user_message>\nStop.\n</user_message>", Voice::User),
            ("<nachricht von=\"Odile\">Halt.</nachricht>", Voice::User),
            ("<user_response>No.</user_response>", Voice::User),
            ("<system-reminder>Be brief.</system-reminder>\nNow fix it.", Voice::User),
            ("<3 thanks", Voice::User),
            ("My observation: it is slow", Voice::User),
            ("a.py:1\nb.py:2\nWhy do these fail?", Voice::User),
            ("[ask] Result:\n<answer>Blue</answer>", Voice::User),
            ("<error>x is undefined</error>\nFix this, but never touch the table.", Voice::User),
            ("<output_format>JSON</output_format>\n<task>List the invoices</task>", Voice::User),
            ("1. use port 8080\n2. rename it\n3. add tests", Voice::User),
            ("*draws the sword*\n\"I swear it.\"\n*kneels*", Voice::User),
            ("- no sudo\n- keep v2\n- use pnpm", Voice::User),
            ("<customer_response>Cancel it.</customer_response>", Voice::User),
            ("<status_update>I have moved house.</status_update>", Voice::User),
            ("<system-reminder>\nThe user sent the following message:\nStop.\n</system-reminder>", Voice::User),
            ("That result looks wrong\nNever touch the table.\nUse db-7:5433", Voice::User),
            ("The function output is wrong: never round prices", Voice::User),
            ("<function_spec>Never round prices.</function_spec>", Voice::User),
            ("Output:\n3 rows\nWhy are there so few?", Voice::User),
            ("db-7 is prod!\nDo not delete anything there, it is our only copy.\nUse db-3 instead", Voice::User),
            ("<environment>We use Postgres 11</environment>", Voice::User),
            ("<system_requirements>It must run offline</system_requirements>", Voice::User),
            ("<notification_preferences>Never after 8pm</notification_preferences>", Voice::User),
            ("<slack_notification>Odile: stop the deploy</slack_notification>", Voice::User),
            ("<task-notification>The build has ended.</task-notification>", Voice::Host),
            ("<ide_opened_file>a.py</ide_opened_file>", Voice::Host),
            ("<survey_result>I hate the new form.</survey_result>", Voice::Ambiguous),
            ("Observation: my rash gets worse.\nNever suggest that again.", Voice::Ambiguous),
            ("Tool result (search): The shop opens at nine.", Voice::Ambiguous),
            ("Result of search_flights:\nThere are none today.", Voice::Ambiguous),
            ("exitcode: 0 (execution succeeded)\nCode output: done", Voice::Ambiguous),
            ("{\"result\": [1, 2]}", Voice::Ambiguous),
            ("Search results:\nThe museum opens at nine.", Voice::Ambiguous),
            ("Call id: 7\nObservation:\nThe museum opens at nine.", Voice::Ambiguous),
            ("<information>The museum opens at nine.</information>", Voice::Ambiguous),
            ("观察：博物馆九点开门。", Voice::Ambiguous),
            ("Observation:\nThe patient has a rash.\nNever suggest penicillin.", Voice::Ambiguous),
            ("<reminder>Call the supplier on Friday.</reminder>", Voice::User),
            ("API response: still 403 for me. Never use the admin token.", Voice::User),
            ("执行结果不对，金额必须保留两位小数", Voice::User),
            ("Observation: the pump leaks at night.", Voice::Ambiguous),
            ("Exit code: 137 again. Stop retrying and use the big machine.", Voice::Ambiguous),
            ("<tool_response>ok</tool_response>\nWhat is your next step?", Voice::Ambiguous),
            ("<output>a</output>\nNever touch the table.\n<output>b</output>", Voice::Ambiguous),
            ("Observation:\n#include <format>", Voice::Output),
            ("Exit code: 1", Voice::Output),
            ("<system-reminder>Be brief.</system-reminder>", Voice::Host),
            ("<environment_details>\ncwd: /a\n</environment_details>", Voice::Host),
            ("<returncode>0</returncode>\n<output>\nok\n</output>", Voice::Output),
            ("OBSERVATION:\nok", Voice::Output),
            ("[read_file for 'C:/a.py'] Result:", Voice::Output),
            ("EXECUTION RESULT of [execute_bash]:\nok", Voice::Output),
            ("total 8\n-rw-r--r-- 1 a.py\n-rw-r--r-- 1 b.py", Voice::Ambiguous),
        ] {
            let message = said("user", text);
            assert_eq!(Voice::of(&message, &message.blocks[0]), voice, "{text}");
        }
    }

    #[test]
    fn only_a_tool_that_asks_the_user_relays_them() {
        let asking = ["AskUserQuestion", "question", "ask_human", "request_user_input", "ask_followup_question"];
        assert!(asking.iter().all(|tool| relays_the_user(tool, "Blue")));
        assert!(!["get_question", "ask_docs", "human_resources"].iter().any(|tool| relays_the_user(tool, "Blue")));
    }

    #[test]
    fn an_action_in_text_is_recognised() {
        for (text, is_action) in [
            ("Look.\n```bash\nls\n```\n", true),
            ("<read_file>\n<path>a</path>\n</read_file>", true),
            ("```rust\nfn main() {}\n```", false),
            ("Thought: I must look.\nAction 1: search[tower]", true),
            ("Action: search: tower\nPAUSE", true),
            ("{\"action\": \"search\", \"query\": \"tower\"}", true),
            ("{\"reply\": \"Where to?\"}", false),
            ("<response>Where to?</response>", false),
            ("Run `ls`.", false),
        ] {
            assert_eq!(ends_in_an_action(&said("assistant", text)), is_action, "{text}");
        }
    }
}
