//! What a call does, as far as its name and arguments tell: which files it names, and whether it may change anything.

use std::borrow::Cow;

pub(crate) use ebbline_scorer::Effect;
use serde_json::Value;

use super::shell::{self, has_extension};
use crate::base::json;
use crate::base::lines::Lines;
use crate::base::terms::Term;
use crate::base::words::{self, is_among};

/// The first word of a tool's name that is in one of these lists says what the tool does.
const LOOKING: &str = "read get list search grep glob view find fetch query show ls todo todowrite webfetch websearch";
const WRITING: &str =
    "write edit multiedit patch replace create insert update append modify delete remove move rename save";
const ACTING: &str = "add set send post cancel";
/// A tool that none of those lists knows only shows something if one of these words leads up to its subject.
const READING: &str = "lookup retrieve describe track calculate check validate download";
/// Besides those that write or act, a tool with one of these in its name does its work anew at each call.
const DEEDS: &str = "refund charge pay book transfer";
/// An argument whose name ends in one of these says which record is meant.
const IDENTIFIERS: &str = "id number title";
const SHELLS: &str = "bash sh shell powershell exec terminal command cmd python";
/// A tool that only passes a call on names the other tool in this argument.
const INNER_TOOL: &str = "tool_name: ";
/// Whatever its name, a tool with one of these arguments runs commands.
const COMMANDS: [&str; 2] = ["command:", "cmd:"];
/// An unknown tool that is given one of these may put it in the files that it names.
const CONTENTS: [&str; 5] = ["content:", "\"content\":", "diff:", "body:", "data:"];
/// The arguments that say what a call is for are looked for among this many.
const LEADING_ARGUMENTS: usize = 4;
const MOST_FILES: usize = 8;
/// The files of a command are looked for in its start. Further on, only a word with a folder in it counts.
const COMMAND_BYTES: usize = 400;

#[derive(Debug)]
pub(crate) struct Action {
    pub effect: Effect,
    /// The files that it names, and the last part of each path, since an agent spells one path in several ways.
    pub paths: Vec<String>,
    pub files: Vec<Term>,
    /// The ids of the orders, tickets or documents that it reads or changes.
    pub records: Vec<Term>,
    pub written: Vec<String>,
    /// Folders and patterns, any of whose files it may also write. The empty one stands for every file, as in a checkout.
    pub may_write: Vec<String>,
    /// It runs commands, so it may have written files even if it failed in the end.
    pub is_shell: bool,
    /// It is known only to show what is there. An unknown program is taken to look too, but may tell of what it did.
    pub only_shows: bool,
    /// It is known to do something anew at each call, so that no answer of its takes the place of an earlier one.
    pub is_a_deed: bool,
}

impl Action {
    /// `tool` is empty for a command in a reply's text, and `file` is empty unless an argument is known to be one.
    pub(crate) fn of(tool: &str, file: &str, arguments: &str) -> Self {
        let paths = if file.is_empty() { owned(&mut paths(arguments)) } else { vec![file.to_owned()] };
        match effect_of_tool(tool, arguments) {
            Some(effect) => Self::of_tool(tool, effect, paths, arguments),
            None => {
                let after_name = COMMANDS.iter().find_map(|name| Some(arguments.split_once(name)?.1));
                Self::of_script(&script(after_name.filter(|_| !tool.is_empty()).unwrap_or(arguments)), paths)
            }
        }
    }

    fn of_tool(tool: &str, effect: Effect, paths: Vec<String>, arguments: &str) -> Self {
        let has_content = || CONTENTS.iter().any(|name| arguments.contains(name));
        let may_write = if effect == Effect::Acts && has_content() { paths.clone() } else { Vec::new() };
        let records = Lines(arguments).take(LEADING_ARGUMENTS).filter_map(|argument| record(tool, argument)).collect();
        let written = if effect == Effect::WritesFiles { paths.clone() } else { Vec::new() };
        let has = |list: &str| tool.split(['-', '.']).flat_map(words::parts).any(|word| is_among(word, list));
        // To check in is no mere check.
        let only_shows =
            effect == Effect::Looks || effect == Effect::Acts && has(READING) && !has(ACTING) && !has("in out");
        let is_a_deed = match effect {
            Effect::WritesFiles => written.is_empty(),
            _ => !only_shows && (has(ACTING) || has(DEEDS) && !has("status")),
        };
        let files = names_of(&paths);
        Self { effect, files, paths, records, written, may_write, is_shell: false, only_shows, is_a_deed }
    }

    fn of_script(script: &str, mut paths: Vec<String>) -> Self {
        let changes = shell::changes(script);
        let (mut written, may_write) =
            (owned(&mut changes.written.into_iter()), owned(&mut changes.may_write.into_iter()));
        written.extend_from_slice(if changes.writes_named { &paths } else { &[] });
        // A file's name need not look like one, but what is printed is a file.
        paths.extend(owned(&mut changes.printed.into_iter().filter(|file| !paths.iter().any(|path| path == file))));
        let effect = match () {
            () if !written.is_empty() || !may_write.is_empty() => Effect::WritesFiles,
            () if changes.acts => Effect::Acts,
            () => Effect::Looks,
        };
        let only_shows = effect == Effect::Looks && !changes.runs_others;
        Self {
            effect,
            files: names_of(&paths),
            paths,
            records: Vec::new(),
            written,
            may_write,
            is_shell: true,
            only_shows,
            is_a_deed: false,
        }
    }
}

/// Whether a tool sets the agent's plan or its list of things to do.
pub(crate) fn sets_the_plan(tool: &str) -> bool {
    let name = tool.to_ascii_lowercase();
    let reads = name.starts_with("list") || words::parts(tool).any(|word| is_among(word, "get show view search fetch"));
    (name.contains("todo") || name.ends_with("plan")) && !name.contains("read") && !reads
}

fn owned(paths: &mut dyn Iterator<Item = &str>) -> Vec<String> {
    paths.take(MOST_FILES).map(Into::into).collect()
}

/// Some shells take a command as a list of its words, in which a script is the one after `-c`.
fn script(command: &str) -> Cow<'_, str> {
    let list = command.lines().next().filter(|line| line.starts_with(" [")).and_then(|line| line.parse::<Value>().ok());
    match list.as_ref().map(json::elements) {
        None => command.into(),
        Some([_, flag, script]) if matches!(json::string(flag), "-c" | "-lc") => json::string(script).to_owned().into(),
        Some(words) => words.iter().map(json::string).collect::<Vec<_>>().join(" ").into(),
    }
}

/// `None` means that the tool is a shell, so that its command decides.
fn effect_of_tool(tool: &str, arguments: &str) -> Option<Effect> {
    let leading = || Lines(arguments).take(LEADING_ARGUMENTS);
    let tool = leading().find_map(|line| line.strip_prefix(INNER_TOOL)).map_or(tool, str::trim_ascii);
    let of_word = |word: &str| match () {
        () if is_among(word, LOOKING) => Some(Some(Effect::Looks)),
        () if is_among(word, WRITING) => Some(Some(Effect::WritesFiles)),
        () if is_among(word, ACTING) => Some(Some(Effect::Acts)),
        () => is_among(word, SHELLS).then_some(None),
    };
    match tool.split(['-', '.']).flat_map(words::parts).find_map(of_word) {
        Some(Some(Effect::WritesFiles))
            if tool.ends_with("plan") || leading().any(|line| line.trim_ascii() == "command: view") =>
        {
            Some(Effect::Looks)
        }
        Some(Some(Effect::Looks)) if words::parts(tool).any(|word| word.eq_ignore_ascii_case("replace")) => {
            Some(Effect::WritesFiles)
        }
        Some(effect) => effect,
        None if tool.is_empty() || leading().any(|line| COMMANDS.iter().any(|name| line.starts_with(name))) => None,
        None => Some(Effect::Acts),
    }
}

/// The kind and the id of the record in an argument such as `order_id`. A bare `id` is of the kind that ends the tool's name.
fn record(tool: &str, argument: &str) -> Option<Term> {
    let (name, id) = argument.trim_ascii_end().split_once(": ")?;
    match words::parts(tool).chain(words::parts(name)).collect::<Vec<_>>()[..] {
        [.., kind, last] if is_among(last, IDENTIFIERS) => {
            Some(Term::of_file(&[&kind.to_ascii_lowercase(), id].join(" ")))
        }
        _ => None,
    }
}

fn names_of(paths: &[String]) -> Vec<Term> {
    paths.iter().map(|path| name_of(path)).collect()
}

/// The last part of a path.
pub(super) fn name_of(path: &str) -> Term {
    Term::of_file(&path[path.bytes().rposition(|byte| byte == b'/' || byte == b'\\').map_or(0, |at| at + 1)..])
}

fn paths(arguments: &str) -> impl Iterator<Item = &str> {
    let mut end = 0;
    arguments.split(|letter: char| !letter.is_alphanumeric() && !"/._-".contains(letter)).filter(move |word| {
        end += word.len() + 1;
        has_extension(word) && (end < COMMAND_BYTES || word.contains('/'))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_file_is_recognised_in_every_way_of_reading_and_writing_it() {
        let read = Action::of("Read", "/work/src/cart.py", "");
        for (tool, file, arguments, effect) in [
            ("bash", "", "command: sed -n 1,40p src/cart.py", Effect::Looks),
            ("str_replace_editor", "cart.py", "command: view\npath: cart.py", Effect::Looks),
            ("str_replace_editor", "cart.py", "command: create\npath: cart.py", Effect::WritesFiles),
            ("apply_patch", "", "*** Begin Patch\n*** Update File: src/cart.py", Effect::WritesFiles),
            ("search_replace", "cart.py", "", Effect::WritesFiles),
            ("shell", "", "command: [\"bash\",\"-lc\",\"sed -i 1d cart.py\"]\nworkdir: /w", Effect::WritesFiles),
            ("appendFile", "cart.py", "", Effect::WritesFiles),
            ("execute-tool", "", "tool_name: edit_file\nparams: {\"path\":\"cart.py\"}", Effect::WritesFiles),
            ("python", "", "code: open('src/cart.py','w').write(x)", Effect::WritesFiles),
            ("", "", "sed -i s/a/b/ cart.py", Effect::WritesFiles),
            ("deploy", "C:\\src\\cart.py", "", Effect::Acts),
        ] {
            let action = Action::of(tool, file, arguments);
            assert_eq!((action.effect, action.files), (effect, read.files.clone()), "{tool} {arguments}");
        }
    }

    #[test]
    fn only_a_tool_that_does_something_other_than_write_a_file_is_a_deed() {
        for (tools, file, shows_and_does) in [
            ("issue_refund send_mail create_ticket", "", (false, true)),
            ("check_refund_status lookup_order download_invoice", "", (true, false)),
            ("refund_status check_in", "", (false, false)),
            ("edit", "a.py", (false, false)),
        ] {
            for tool in tools.split(' ') {
                let action = Action::of(tool, file, "id: 7");
                assert_eq!((action.only_shows, action.is_a_deed), shows_and_does, "{tool}");
            }
        }
    }

    #[test]
    fn a_tool_is_judged_by_whole_words_of_its_name() {
        for (tools, effect) in [
            ("set_budget add_to_list cancel_plan run_payroll execute_sql dispatch_courier", Effect::Acts),
            ("get_credit_score get_update_status mcp__crm__searchContacts update_plan TodoWrite", Effect::Looks),
        ] {
            tools.split(' ').for_each(|tool| assert_eq!(Action::of(tool, "", "id: 7").effect, effect, "{tool}"));
        }
    }
}
