//! The lines of a command's output that say how it went.

use crate::base::words::is_among;

/// A success is looked for among this many of the last lines. A failure may have a long report after it.
const SUCCESS_LINES: usize = 12;
const FAILURE_LINES: usize = 2_000;
const SUCCESS_WORDS: &str = "passed passing skipped pass";
const FAILURE_WORDS: &str = "failed failing failures failure fail errors error";
/// The number after "error:" or "failure:" is a code, and no count.
const FAILURE_TALLIES: &str = "failed failures fail errors";
const SUCCESS_STARTS: [&str; 6] = ["OK", "PASS", "BUILD ", "test result", "Tests:", "Apply complete"];
/// A record says how things stand behind one of these labels.
const STATUS_LABELS: &str = "status state 状态 狀態 ステータス estado statut stato статус Статус";
const STATUS_LINES: usize = 20;
/// These also mark the end of one stage or one test, so they are a verdict only as the last line.
const CLOSING_STARTS: [&str; 2] = ["ok ", "Finished "];
const FAILURE_STARTS: [&str; 9] =
    ["CRITICAL:", "--- FAIL", "FAIL\t", "FAIL ", "FAIL:", "FAILED", "BUILD FAIL", "not ok ", "Segmentation fault"];
/// Build tools put a level ahead of every line, and some test runners a mark ahead of each count.
const LEVEL_MARKS: [&str; 2] = ["[INFO] ", "[info] "];
const COUNT_MARKS: [&str; 2] = ["#", "ℹ"];
const WORDS_OF_PROSE: usize = 3;
const TRACEBACK: &str = "Traceback (most recent call last):";
const ERROR_STARTS: [&str; 10] =
    ["error", "Error", "ERROR", "fatal", "FATAL", "FAIL", "panic:", "npm ERR", "make: ***", "! [rejected]"];
const ERROR_PHRASES: [&str; 10] = [
    ": ERROR:",
    ": error:",
    ": error[",
    ": error TS",
    ": error C",
    "panicked at",
    ": No such file",
    ": command not found",
    ": Permission denied",
    ": fatal",
];
/// A log gives a line's level after its time, or in a field. The levels of errors come first.
const LEVELS: [&str; 8] = ["error", "fatal", "critical", "warn", "warning", "notice", "info", "debug"];
const ERROR_LEVELS: usize = 3;
const LEVEL_FIELDS: [&str; 3] = [" level=", "\"level\":", "\"severity\":"];
const WORDS_UP_TO_THE_LEVEL: usize = 8;
/// Some programs draw a frame around an error.
const FRAMES: [char; 2] = [' ', '│'];
/// A line that is indented this far is quoted, as source code and commit messages are.
const QUOTED: &str = "    ";

/// The one line that says most. A failure comes before any success, since several suites may have run.
pub(super) fn headline(text: &str) -> Option<&str> {
    let closing = || {
        let last = last_lines(text, 1).find(|line| CLOSING_STARTS.iter().any(|start| opens_with(line, start)));
        let mut telling = last_lines(text, SUCCESS_LINES).filter(|line| is_verdict(line) || is_error(line));
        last.or_else(|| telling.next().filter(|line| is_verdict(line)))
    };
    let raised = || text.split(TRACEBACK).skip(1).last()?.lines().find(|line| line.starts_with(char::is_alphabetic));
    let failure = last_lines(text, FAILURE_LINES).find(|line| is_failure(line));
    let line = failure.or_else(closing).or_else(raised).or_else(|| text.lines().rfind(|line| is_exception(line)));
    line.or_else(|| text.lines().find(|line| is_error(line))).map(str::trim)
}

/// The line in which a record, such as a ticket or a transfer, says how it stands.
pub(super) fn status(text: &str) -> Option<&str> {
    let has_label = |line: &&str| {
        line.split_once([':', '：']).is_some_and(|(label, value)| is_among(label, STATUS_LABELS) && !value.is_empty())
    };
    text.lines().take(STATUS_LINES).map(|line| line.trim_start_matches("- ")).find(has_label)
}

/// Whether a headline tells of something that went wrong.
pub(super) fn is_bad_news(headline: &str) -> bool {
    is_failure(headline)
        || tallies(headline, FAILURE_TALLIES)
        || !is_verdict(headline) && !CLOSING_STARTS.iter().any(|start| headline.starts_with(start))
}

/// At most `most` errors, and then as many closing lines.
pub(super) fn highlights(text: &str, most: usize) -> Vec<&str> {
    let mut verdicts: Vec<_> = last_lines(text, SUCCESS_LINES).filter(|line| is_verdict(line)).take(most).collect();
    verdicts.extend(last_lines(text, usize::MAX).find(|line| is_failure(line)).filter(|line| !verdicts.contains(line)));
    let errors = text.lines().filter(|line| is_exception(line) || is_error(line)).map(str::trim).take(most);
    let mut errors: Vec<_> = errors.filter(|line| !verdicts.contains(line)).collect();
    errors.dedup();
    errors.extend(verdicts.iter().rev());
    errors
}

/// The last first.
fn last_lines(text: &str, count: usize) -> impl Iterator<Item = &str> {
    text.lines().rev().map(str::trim).filter(|line| !line.is_empty()).take(count)
}

/// The words of a line, each with the next. Only a space may part them, or a table's row such as "17,failed" would count.
fn neighbours(line: &str) -> impl Iterator<Item = (&str, &str)> {
    let words = || line.split(' ').filter(|word| !matches!(*word, "" | "test" | "tests"));
    words().zip(words().skip(1).map(|word| word.trim_end_matches([',', ';', '.'])))
}

fn is_above_zero(count: &str) -> bool {
    count.parse::<u32>().is_ok_and(|count| count > 0)
}

/// Whether a line counts some of the `outcomes` as "2 failed" and "2 tests failed" do.
fn counts(line: &str, outcomes: &str) -> bool {
    let is_outcome =
        |word: &str| word.starts_with(|first: char| first.is_ascii_lowercase()) && is_among(word, outcomes);
    neighbours(line).any(|(count, word)| is_above_zero(count) && is_outcome(word))
}

/// Whether it does so as "Failed: 2" and "# fail 2" do.
fn tallies(line: &str, outcomes: &str) -> bool {
    let is_marked = COUNT_MARKS.iter().any(|mark| line.starts_with(mark)) && neighbours(line).count() == 2;
    let is_outcome =
        |word: &str| word.strip_suffix(':').or(is_marked.then_some(word)).is_some_and(|word| is_among(word, outcomes));
    neighbours(line).any(|(word, count)| is_above_zero(count) && is_outcome(word))
}

/// Whether a line sums up a run that failed. A count must open a clause, unlike that in "Attempt 1 failed".
fn is_failure(line: &str) -> bool {
    let mut clauses = line.split([',', ';', ':', '=', '|', '(']).map(str::trim_start);
    FAILURE_STARTS.iter().any(|start| opens_with(line, start))
        || clauses
            .any(|clause| clause.starts_with(|first: char| first.is_ascii_digit()) && counts(clause, FAILURE_WORDS))
}

fn is_verdict(line: &str) -> bool {
    // A suite with no tests in it says nothing of the others.
    let is_empty_suite = line.contains(" 0 passed; 0 failed");
    [SUCCESS_WORDS, FAILURE_WORDS].iter().any(|words| counts(line, words))
        || [SUCCESS_WORDS, FAILURE_TALLIES].iter().any(|words| tallies(line, words))
        || neighbours(line).any(|(count, word)| count == "0" && is_among(word, "errors failures"))
        || line.ends_with(" to destroy.")
        || !is_empty_suite && SUCCESS_STARTS.iter().chain(&FAILURE_STARTS).any(|start| opens_with(line, start))
}

/// Whether a line opens with a verdict, and not with a longer word such as "PASSWORD" or with a table's cell.
fn opens_with(line: &str, verdict: &str) -> bool {
    let line = LEVEL_MARKS.iter().find_map(|mark| line.strip_prefix(mark)).unwrap_or(line);
    line.strip_prefix(verdict).is_some_and(|rest| {
        let goes_on = matches!(verdict, "OK" | "PASS") && rest.starts_with(char::is_alphabetic);
        (!goes_on || rest.starts_with("ED")) && !rest.trim_ascii_start().starts_with('|')
    })
}

/// Whether a headline reads like prose, as "2 failed delivery attempts" does, and so may be no verdict at all.
pub(super) fn is_prose(headline: &str) -> bool {
    let mut in_a_row = 0;
    headline.split(' ').any(|word| {
        in_a_row = if word.bytes().all(|byte| byte.is_ascii_lowercase()) { in_a_row + 1 } else { 0 };
        in_a_row >= WORDS_OF_PROSE
    })
}

/// Whether a line names an exception, as the last one of a traceback does.
fn is_exception(line: &str) -> bool {
    let name = line.trim_start().split_once(": ").map_or("", |(name, _)| name);
    (name.ends_with("Error") || name.ends_with("Exception")) && !name.contains(' ') && !line.starts_with(QUOTED)
}

fn is_error(line: &str) -> bool {
    let bare = line.trim_start_matches(FRAMES);
    let is_labelled =
        |start: &&str| bare.strip_prefix(start).is_some_and(|rest| rest.starts_with([':', '[', ' ', '!', 'E']));
    let is_a_field_in_code = line.starts_with(' ') && line.ends_with([';', ',']);
    ERROR_STARTS.iter().any(is_labelled) && !is_a_field_in_code && bare.split_ascii_whitespace().nth(1) != Some("|")
        || is_logged_error(bare)
        || line.contains([':', '\'']) && ERROR_PHRASES.iter().any(|phrase| line.contains(phrase))
}

fn is_logged_error(line: &str) -> bool {
    let level = |word: &str| {
        let name = word.trim_matches(['[', ']', ':']);
        LEVELS.iter().position(|level| level.eq_ignore_ascii_case(name))
    };
    let in_a_field = || {
        let value = LEVEL_FIELDS.iter().find_map(|field| Some(line.split_once(field)?.1))?;
        level(value.trim_start_matches([' ', '"']).split([' ', '"']).next()?)
    };
    let after_the_time = || {
        let is_time =
            |word: &str| word.as_bytes().windows(3).any(|part| matches!(part, [b'0'..=b'9', b':', b'0'..=b'9']));
        let words = || line.split_ascii_whitespace().take(WORDS_UP_TO_THE_LEVEL);
        // In small letters and without brackets, the word is part of the message.
        let mut labels = words().filter(|word| !word.starts_with(|first: char| first.is_ascii_lowercase()));
        (line.starts_with('[') || words().take(3).any(is_time)).then(|| labels.find_map(level))?
    };
    let has_field = line.contains("level") || line.contains("severity");
    has_field.then(in_a_field).flatten().or_else(after_the_time).is_some_and(|level| level < ERROR_LEVELS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_is_told_whatever_succeeds_around_it() {
        let (noise, trace) = ("compiling one more module\n".repeat(20), "     at test/a.js:1\n".repeat(30));
        for (before, expected, after) in [
            ("", "FAIL\tshop/pay\t0.1s", "ok  \tshop/ship\t0.2s\n"),
            ("", "test result: FAILED. 3 passed; 2 failed", "test result: ok. 0 passed; 0 failed\n"),
            ("  40 passing (2s)\n  ", "2 failing", &trace),
            ("", "80% tests passed, 2 tests failed out of 10", "Total time 3 sec\n"),
            ("12 passed in 1s\n", "make: *** [Makefile:3: all] Error 2", ""),
            ("╷\n", "│ Error: creating bucket: AccessDenied", "╵\n"),
            ("", "2026-01-01T10:00:00Z ERROR deployment rolled back", ""),
            ("", "2026-03-03 10:00:00,123 [ERROR] disk full", ""),
            ("", "2026-03-03 10:00:00 FATAL out of memory", ""),
            ("", "Mar 3 10:00:00 web app[1]: ERROR db down", ""),
            ("", "time=10:00 level=error msg=\"db down\"", ""),
            ("", "{\"time\":\"10:00\",\"level\":\"ERROR\"}", ""),
            ("", "2026/03/03 10:00:00 [error] 7#7: no upstream", ""),
            ("", "--- FAIL: TestPay (0.00s)", &"--- PASS: TestShip (0.00s)\n".repeat(300)),
            (" ", "! [rejected] main -> main", ""),
            ("Attempt 1 failed, retrying\nINFO returned 500 error\n", "BUILD SUCCESSFUL", ""),
            ("", "a.cs(3,1): error CS1002: ; expected", ""),
            ("", "CRITICAL: db-1 is down", "OK: db-3 is healthy\n"),
            ("UPDATE 12\n", "psql:up.sql:9: ERROR:  deadlock detected", "ROLLBACK\n"),
            ("Finished in 0.5 seconds\n", "42 examples, 1 failure", ""),
            ("Finished in 0.5 seconds\n", "42 examples, 0 failures", ""),
            ("", "not ok 1 - pays", "ok 2 - ships\n"),
            ("ℹ pass 1\n", "ℹ fail 1", "ℹ skipped 0\n"),
            ("INFO import done, ok: 8, failed: 2\n", "42 passed in 1s", ""),
            ("ok 2 - ships\n", "# pass 2", "# fail 0\n# skipped 0\n"),
            ("Finished `dev` profile in 1s\n", "Segmentation fault (core dumped)", ""),
            ("", "test result: ok. 42 passed; 0 failed", "test result: ok. 0 passed; 0 failed\n"),
            ("10:00:01 ERROR as expected\n", "[INFO] BUILD SUCCESS", "[INFO] Total time: 3 s\n"),
            ("", "Failed!  - Failed:     2, Passed:    40", ""),
            ("Traceback (most recent call last):\n  File \"a.py\"\n", "AssertionError", ""),
            ("", "ok  \tshop/ship\t0.2s", ""),
            ("", "Plan: 1 to add, 0 to change, 3 to destroy.", "Note: it was not saved.\n"),
            ("error: expected by this test\n", "5 passed, 0 failed", ""),
        ] {
            assert_eq!(headline(&format!("{noise}{before}{expected}\n{after}")), Some(expected));
        }
    }

    #[test]
    fn source_code_and_commit_messages_report_nothing() {
        for text in [
            "except ValueError: pass\nlog('db: error while saving')\n",
            "status | count\nFAILED | 12\nOK     | 3\n",
            "6993,Cust 6993,failed,20979\n6994, 2, failed\n",
            "npm ci --loglevel=error\n10:00:00 INFO found no CRITICAL issues\n12\tif level == ERROR:\n",
            "The account is locked.\nPASSWORD unchanged\n",
            "interface Reply {\n  error: string | null;\n}\n",
            "Failed: 0\n",
            "Customer: Ana\nPlan: Premium\n",
            "commit 1\n    TypeError: fix it\n",
            "FAILURE_LIMIT = 3\nif level == ERROR or quiet:\n",
        ] {
            assert_eq!(headline(text), None);
        }
    }
}
