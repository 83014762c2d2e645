//! The informative part of a result: a test run's verdict, an error, the shape of some JSON or the text of a page.

use std::borrow::Cow;

use serde_json::Value;

use super::outline::{self, tells_of_a_failure};
use super::web_page::{is_web_page, page_text};
use super::{exit, findings};
use crate::base::wrapper::gist;
use crate::base::{json, tokens, words};

/// Where a host or an MCP server that wraps a tool's output says that the tool failed.
const FAILURE_FLAGS: [&str; 2] = ["/isError", "/is_error"];
const EXIT_CODES: [&str; 4] = ["/exit_code", "/exitCode", "/returncode", "/metadata/exit_code"];
/// A result reports a failure if it starts in one of these ways, or has one of the others among its first few words.
const FAILED_STARTS: [&str; 5] = ["Error ", "ERROR", "Could not", "Couldn't", "<tool_use_error>"];
const FAILED_OPENINGS: &str =
    "error: failed failed: failed. denied denied: denied. rejected rejected. refused cannot unable";
const OPENING_WORDS: usize = 4;
const STATUS_CHARS: usize = 32;
const STATUS_IN_XML: &str = " status=\"";
const USUAL_STATUSES: &str = "ok success succeeded completed done";
/// Beyond its first page, a result shows at most this many errors and closing lines, each this long.
const HIGHLIGHTS: (usize, usize) = (3, 200);
const ENDING_TOKENS: u32 = 30;
const OUTLINE_CHARS: usize = 500;
/// A page that was fetched may follow its address, status or headers.
const SIGNS_OF_A_FETCH: [&str; 3] = ["://", "url", "status: "];
const LONGEST_HEADERS: usize = 4_000;

/// One line of about `chars` characters that says most about a result.
pub(crate) fn line(text: &str, chars: usize) -> String {
    let text = &*without_colours(text);
    match exit::unwrap(text) {
        None => plain_line(text, chars),
        Some((0, output)) => plain_line(output, chars),
        Some((code, output)) => format!("(exit {code}) {}", why_it_failed(output.trim(), chars)),
    }
}

/// A command that fails may have passed its tests first. Short of an error, its last words say most.
fn why_it_failed(output: &str, chars: usize) -> String {
    let is_explained = findings::headline(output).is_some_and(findings::is_bad_news);
    match output.rsplit_once('\n') {
        Some((_, last)) if !is_explained && output.len() > chars && parsed(output).is_none() => {
            format!("…{}", gist(last, chars))
        }
        _ => plain_line(output, chars),
    }
}

/// Whether a result says that its call failed. Many formats have no flag for that.
pub(crate) fn reports_a_failure(text: &str) -> bool {
    if let Some(value) = parsed(text) {
        let is_in_the_text = || main_text(&value, text.len()).is_some_and(|inner| reports_a_failure(&inner));
        return wraps_a_failure(&value) || tells_of_a_failure(&value) || is_in_the_text();
    }
    let mut opening = text.lines().next().unwrap_or_default().split(' ').take(OPENING_WORDS);
    exit::unwrap(text).is_some_and(|(code, _)| code != 0)
        || FAILED_STARTS.iter().any(|start| text.starts_with(start))
        || opening.any(|word| words::is_among(word, FAILED_OPENINGS))
}

/// A text within JSON is read in turn. Its escapes double at each level, so there are few levels.
fn plain_line(text: &str, chars: usize) -> String {
    if text.len() <= chars {
        return gist(text, chars);
    }
    if let Some(value) = parsed(text) {
        let failed = wraps_a_failure(&value);
        let main = main_text(&value, text.len());
        let has_headline = main.as_deref().and_then(findings::headline).is_some();
        // A text that reports nothing, such as a mail that was not sent, must not hide the fields that tell of a failure.
        let is_told = !failed && tells_of_a_failure(&value);
        let (main, failed) = (main.filter(|_| has_headline || !is_told), failed || is_told);
        let is_unexplained = failed && !has_headline;
        let complaint = value["stderr"].as_str().filter(|complaint| is_unexplained && !complaint.trim().is_empty());
        return match complaint.map(Cow::Borrowed).or(main) {
            Some(inner) => with_status(if failed { "failed" } else { unusual_status(&value) }, line(&inner, chars)),
            None => gist(&outline::of(&value), 2 * chars),
        };
    }
    if let Some(inner) = printed_text(text) {
        return with_status(if text.trim_end().ends_with("isError=True") { "failed" } else { "" }, line(&inner, chars));
    }
    if is_web_page(text) {
        return gist(&page_text(text), chars);
    }
    match findings::headline(text) {
        Some(telling) if findings::is_prose(telling) && text.trim_end().contains('\n') => {
            start_and(text, Some(telling), chars)
        }
        Some(telling) if !text.trim_start().starts_with(telling) => {
            format!("…{}", gist(telling.trim_matches(['=', '-']), chars))
        }
        // Hosts without tools wrap output in tags, which say nothing unless there is nothing else.
        _ if text.starts_with('<') => {
            let words = page_text(tokens::prefix(text, chars as u32 * 2));
            // A status speaks for the whole only if there is no other, and no text comes ahead of it.
            let is_the_wholes =
                |(ahead, rest): &(&str, &str)| !rest.contains(STATUS_IN_XML) && page_text(ahead).is_empty();
            let status =
                text.split_once(STATUS_IN_XML).filter(is_the_wholes).and_then(|(_, rest)| rest.split('"').next());
            with_status(status.unwrap_or_default(), gist(if words.is_empty() { text } else { &words }, chars))
        }
        // A sentence may end in the amount or the negation that matters, so one that nearly fits is not cut.
        _ if !text.trim_end().contains('\n') && text.chars().nth(2 * chars).is_none() => gist(text, 2 * chars),
        // Most programs say last, in a short line, how it went.
        _ => {
            let last = || text.lines().rfind(says_something).filter(|last| last.trim().chars().count() <= chars);
            start_and(text, findings::status(text).or_else(last), chars)
        }
    }
}

/// The start of a text, which says what it is, and a later line of it.
fn start_and(text: &str, later: Option<&str>, chars: usize) -> String {
    let start = gist(&text.lines().filter(says_something).take(chars).collect::<Vec<_>>().join("\n"), chars);
    match later.map(|line| gist(line, chars)) {
        Some(later) if !start.contains(later.trim_end_matches('…')) => format!("{start} {later}"),
        _ => start,
    }
}

fn says_something(line: &&str) -> bool {
    line.contains(|letter| !"-+=|:_ ─│┼".contains(letter))
}

/// Whether a host's wrapper says that the tool failed, so that the text inside it tells why.
fn wraps_a_failure(value: &Value) -> bool {
    json::first(value, &EXIT_CODES).and_then(Value::as_i64).is_some_and(|code| code != 0)
        || json::first(value, &FAILURE_FLAGS).is_some_and(|flag| *flag == true)
}

/// A status such as "pending", beside which the main text may not be true yet. It is empty if there is none.
fn unusual_status(value: &Value) -> &str {
    let status = json::first(value, &["/status", "/state"]).map_or("", json::string);
    if words::is_among(status, USUAL_STATUSES) { "" } else { status }
}

fn with_status(status: &str, line: String) -> String {
    if status.is_empty() { line } else { format!("({}) {line}", gist(status, STATUS_CHARS)) }
}

/// What a result that is cut to its first `shown` bytes says further on, as a line for each thing.
pub(crate) fn beyond(text: &str, shown: usize) -> Vec<String> {
    let (most, chars) = HIGHLIGHTS;
    if let Some(value) = parsed(text) {
        let main = main_text(&value, text.len());
        let mut lines = main.as_deref().map(|inner| beyond(inner, 0)).unwrap_or_default();
        if main.is_none() || wraps_a_failure(&value) || tells_of_a_failure(&value) || !unusual_status(&value).is_empty()
        {
            lines.push(format!("Its shape: {}", gist(&outline::of(&value), OUTLINE_CHARS)));
            let complaint = value["stderr"].as_str().filter(|complaint| !complaint.trim().is_empty());
            lines.extend(complaint.map(|complaint| format!("Its stderr: {}", line(complaint, chars))));
        }
        return lines;
    }
    let rest = without_colours(&text[shown..]);
    let (code, output) = exit::unwrap(&rest).unwrap_or((0, &rest));
    let highlights = findings::highlights(output, most);
    let mut lines: Vec<_> = highlights.iter().map(|line| format!("Further on: {}", gist(line, chars))).collect();
    // No list of words knows every program and language, but most say last how it went.
    let last = output.lines().map(str::trim).rfind(|line| !line.is_empty()).filter(|last| !highlights.contains(last));
    lines.extend(last.map(|last| format!("It ends: {}", gist(tokens::suffix(last, ENDING_TOKENS), chars))));
    lines.extend((code != 0).then(|| format!("Its exit code: {code}")));
    lines
}

/// The text of a result that is a web page.
pub(crate) fn of_web_page(text: &str) -> Option<String> {
    let text = exit::unwrap(text).filter(|(code, _)| *code == 0).map_or(text, |(_, output)| output);
    if is_web_page(text) {
        return Some(page_text(text));
    }
    let fields = parsed(text);
    let (lead, page) = match &fields {
        Some(value) => (Cow::Owned(outline::of(value)), main_text(value, text.len())?),
        None => text.split_at_checked(text.find("\n<")?).map(|(lead, page)| (lead.into(), page.into()))?,
    };
    let is_fetched = lead.starts_with("HTTP/") && lead.len() <= LONGEST_HEADERS
        || lead.len() <= OUTLINE_CHARS && SIGNS_OF_A_FETCH.iter().any(|sign| lead.contains(sign));
    (is_fetched && is_web_page(&page)).then(|| [&*lead, &page_text(&page)].join("\n"))
}

/// Leaves out a terminal's escape sequences.
fn without_colours(text: &str) -> Cow<'_, str> {
    let Some((plain, rest)) = text.split_once('\x1b') else { return text.into() };
    rest.split('\x1b').filter_map(after_sequence).fold(plain.to_owned(), |text, piece| text + piece).into()
}

/// A link or a title runs to a bell or to the next escape, and other sequences to a letter or a backslash.
fn after_sequence(piece: &str) -> Option<&str> {
    let is_link = piece.starts_with(']');
    let ends = |letter: char| if is_link { letter == '\x07' } else { letter.is_ascii_alphabetic() || letter == '\\' };
    Some(piece.split_once(ends)?.1)
}

fn parsed(text: &str) -> Option<Value> {
    text.trim_start().starts_with(['{', '[']).then(|| text.parse().ok()).flatten()
}

/// The text that makes up most of a value of `bytes` bytes, as where a host or an MCP server wraps a tool's output.
fn main_text(value: &Value, bytes: usize) -> Option<Cow<'_, str>> {
    let blocks = json::elements(value.get("content").unwrap_or(value));
    let texts: Vec<_> =
        blocks.iter().filter(|block| block["type"] == "text").filter_map(|block| block["text"].as_str()).collect();
    let largest = || value.as_object()?.values().filter_map(Value::as_str).find(|text| text.len() * 3 > bytes * 2);
    if texts.is_empty() { largest().map(Cow::Borrowed) } else { Some(texts.join("\n").into()) }
}

/// The text within an MCP result that a Python host has printed as it is.
fn printed_text(text: &str) -> Option<String> {
    const START: &str = "[TextContent(type='text', text=";
    let at = tokens::prefix(text, 40).find(START)?;
    let mut letters = text[at + START.len()..].chars();
    let (quote, mut inner) = (letters.next()?, String::new());
    while let Some(letter) = letters.next().filter(|letter| *letter != quote) {
        inner.push(if letter == '\\' {
            letters.next().map(|next| if next == 'n' { '\n' } else { next })?
        } else {
            letter
        });
    }
    Some(inner)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_line_shows_the_informative_part() {
        let noise = "collecting one more item\n".repeat(20);
        let items: Vec<_> = (0..30).map(|id| json!({"id": id})).collect();
        for (text, expected) in [
            (format!("{noise}===== 2 failed, 40 passed in 3s =====\n"), "…2 failed, 40 passed in 3s"),
            (format!("Traceback:\n{noise}KeyError: 'id'\n"), "…KeyError: 'id'"),
            (format!("{noise}a.c:3: error: no x\n{noise}"), "…a.c:3: error: no x"),
            (json!({"items": items, "total": 30}).to_string(), "{total: 30, items: [30 items, first {id: 0}]}"),
            (json!({"output": format!("{noise}OK\n"), "code": 0}).to_string(), "…OK"),
            (format!("<html><script>if (a<b) {noise}</script><h1>Open <b>daily</b></h1></html>"), "Open daily"),
            (json!({"content": [{"type": "text", "text": "Saved."}], "isError": false}).to_string(), "Saved."),
            (r"meta=None content=[TextContent(type='text', text='It\'s\ndone.')] isError=False".into(), "It's done."),
            (format!("{noise}\x1b[31m\x1b[1m2 failed\x1b[0m, 40 passed\n"), "…2 failed, 40 passed"),
            (json!({"stdout": noise, "stderr": "denied", "exit_code": 1}).to_string(), "(failed) denied"),
            (
                json!({"content": [{"type": "text", "text": "Not sent."}], "isError": true}).to_string(),
                "(failed) Not sent.",
            ),
            (
                json!([{"type": "text", "text": "1 done"}, {"type": "text", "text": "2 refused"}]).to_string(),
                "1 done 2 refused",
            ),
            (
                json!({"note": "x".repeat(30), "id": "y".repeat(30), "status": "failed"}).to_string(),
                &format!("{{status: \"failed\", note: \"{}\", id: \"{}\"}}", "x".repeat(30), "y".repeat(30)),
            ),
            ("{\"big\": 12345678901234567890123, \"small\": 1, \"more\": 2}".into(), "{big: …, small: 1, more: 2}"),
            ("<returncode>2</returncode>\n<output>\nNo rule\n</output>".into(), "(exit 2) No rule"),
            (format!("<r>{}</r>", "<wind a='1'/>".repeat(9)), "<r><wind a='1'/><wind a='1'/><wind a='1'/><wind a=…"),
            ("\x1b]8;;file:///a.py\x1b\\a.py\x1b]8;;\x07 is fine".into(), "a.py is fine"),
            (
                json!({"stdout": noise.clone() + "2 failed", "stderr": "old", "exit_code": 1}).to_string(),
                "(failed) …2 failed",
            ),
            (
                json!({"error": "full", "body": "Sent. ".repeat(30)}).to_string(),
                "{error: \"full\", body: \"Sent. Sent. Sent. Sent. Sent. Se…\"}",
            ),
            (
                json!([{"id": 1, "status": "refunded"}, {"id": 2, "status": "failed"}]).to_string(),
                "[2 items, among them {status: \"failed\", id: 2}]",
            ),
            (
                json!({"id": "x".repeat(30), "data": {"status": "declined"}}).to_string(),
                &format!("{{data: {{status: \"declined\"}}, id: \"{}\"}}", "x".repeat(30)),
            ),
            (
                "Die Erstattung an Frau Weber erfolgte heute leider nicht.".into(),
                "Die Erstattung an Frau Weber erfolgte heute leider nicht.",
            ),
            (
                format!("The open amount on the account of Ms Weber is: 12500.00\n{noise}"),
                "The open amount on the account of Ms Weber is: … collecting one more item",
            ),
            (format!(" total | count\n{}\n  1284 | 91", "-".repeat(50)), "total | count 1284 | 91"),
            (
                json!({"status": "error", "output": format!("{noise}KeyError: 'id'")}).to_string(),
                "(failed) …KeyError: 'id'",
            ),
            (
                format!("{noise}error: no overload for str | None\n"),
                "collecting one more item collecting one more item … error: no overload for str | None",
            ),
            (format!("Exit code: 1\nOutput:\n{noise}12 passed\nconnection reset"), "(exit 1) …connection reset"),
            (format!("{noise}2 failed\nSee the report\nExit code: 1"), "(exit 1) …2 failed"),
            (
                json!({"output": format!("Output: {noise}3 passed\nError: (none)\nExit Code: 0")}).to_string(),
                "…3 passed",
            ),
            (format!("{noise}已回滚\n"), "collecting one more item collecting one more item … 已回滚"),
            (
                format!("Transfer\n{}Status: FAILED\nBy: me", &noise[..50]),
                "Transfer collecting one more item collecting one m… Status: FAILED",
            ),
            (
                format!("Ticket 7\n{noise}2 failed delivery attempts\nDelivered"),
                "Ticket 7 collecting one more item collecting one m… 2 failed delivery attempts",
            ),
            (
                json!({"status": "pending_approval", "body": "Refunded. ".repeat(10)}).to_string(),
                &format!("(pending_approval) {}", ["Refunded."; 10].join(" ")),
            ),
            (json!({"status": "completed", "output": format!("{noise}OK")}).to_string(), "…OK"),
            ("<Reply><Transfer status=\"REJECTED\"/><Ref>R-123</Ref></Reply>".into(), "(REJECTED) R-123"),
            ("<r><case status=\"passed\"/><case status=\"failed\">3 is not 4</case></r>".into(), "3 is not 4"),
            ("<output>\nsrc/a.xml:3: <job status=\"failed\"/>\n</output>".into(), "src/a.xml:3:"),
            (noise.clone(), "collecting one more item collecting one more item …"),
        ] {
            assert_eq!(line(&text, 50), expected);
        }
    }

    #[test]
    fn a_fetched_page_is_read_behind_its_address_and_a_source_file_is_not() {
        let page = format!("<html><script>{}</script><p>Open daily</p>", "x++;".repeat(99));
        let leads =
            ["Contents of https://a.example:", "HTTP/2 200\n", "Exit code: 0\nOutput:", "<?xml version='1.0'?>"];
        let wrapped =
            [json!({"url": "a", "html": page}), json!({"status": 200, "body": page})].map(|own| own.to_string());
        for result in leads.map(|lead| format!("{lead}\n{page}")).into_iter().chain(wrapped) {
            assert_eq!(of_web_page(&result).unwrap().lines().last(), Some("Open daily"), "{result}");
        }
        assert_eq!(of_web_page(&format!("The file index.html:\n{page}")), None);
    }

    #[test]
    fn wrappers_within_wrappers_take_no_stack() {
        assert!(line(&"<returncode>1</returncode>".repeat(100_000), 50).starts_with("(exit 1) 1 1"));
    }

    #[test]
    fn errors_and_the_verdict_beyond_a_first_page_are_named() {
        let text = "first page\nfine\nerror: no linker\nfine\ntest result: FAILED. 1 failed\n";
        assert_eq!(beyond(text, 11), ["Further on: error: no linker", "Further on: test result: FAILED. 1 failed"]);
        assert_eq!(beyond("[1, 2]", 2), ["Its shape: [2 items, first 1]"]);
        let wrapped =
            json!({"stdout": "ran\n".repeat(90) + "3 passed", "stderr": "Coverage is too low", "exit_code": 2});
        let lines = beyond(&wrapped.to_string(), 9);
        assert!(lines[1].contains("exit_code: 2") && lines[2] == "Its stderr: Coverage is too low", "{lines:?}");
    }

    #[test]
    fn a_first_page_says_how_the_result_ends_in_any_language() {
        assert_eq!(beyond("开始\n迁移中\n已回滚\n", 7), ["It ends: 已回滚"]);
        assert_eq!(beyond("a\nb\nKilled\n[Finished with exit code 137]", 2), ["It ends: Killed", "Its exit code: 137"]);
    }

    #[test]
    fn a_failure_is_known_without_a_flag() {
        for (text, is_failure) in [
            ("apply_patch verification failed: no such line", true),
            ("The user denied this operation.", true),
            ("Could not find the text to replace", true),
            ("Exit code: 1\nOutput:\nno", true),
            (r#"{"error": "read-only"}"#, true),
            (r#"{"error": null, "written": 1}"#, false),
            ("Updated src/error.rs\nerror: this is the file's text", false),
            ("Added error handling to cart.py", false),
            ("Saved. No error found.", false),
            ("The file was saved with 1 lint error", false),
        ] {
            assert_eq!(reports_a_failure(text), is_failure, "{text}");
        }
    }
}
