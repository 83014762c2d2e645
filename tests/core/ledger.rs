//! What stands in for folded rounds is in order, keeps what is in use, and does not mislead.

use std::ops::Range;

use serde_json::json;

use crate::support::agent::{Agent, Sent, Setup};
use crate::support::parts::{Part, Role};
use crate::support::text::prose;
use crate::support::{FORMATS, MINUTE, number};

#[track_caller]
pub fn ledger(sent: &Sent) -> &str {
    let ledgers: Vec<_> = sent.parts().map(Part::words).filter(|text| text.contains("<ebbline-history>")).collect();
    let [ledger] = ledgers[..] else { panic!("{} ledgers", ledgers.len()) };
    ledger
}

/// Adds unrelated work, and sends a request once the cache is cold, so that it folds.
pub fn fold(agent: &mut Agent) -> Sent {
    (0..6).for_each(|_| {
        agent.use_tool("Bash", json!({"command": format!("sleep {}", agent.history.len())}), &prose("idle", 3_000))
    });
    (0..3).for_each(|_| agent.use_tool("Bash", json!({"command": "true"}), ""));
    agent.now += 120 * MINUTE;
    agent.send()
}

/// Source code in which the lines `named`, of every 40, have names of their own.
fn module(name: &str, named: Range<usize>) -> String {
    let line = |number: usize| match named.contains(&(number % 40)) {
        true => format!("let {name}_value_{number} = compute_{name}_{number}(input);\n"),
        false => format!("let x = x + {number};\n"),
    };
    (0..600).map(line).collect()
}

fn read(agent: &mut Agent, name: &str) {
    agent.use_tool("Read", json!({"file_path": format!("src/{name}.rs")}), &module(name, 7..9));
}

fn search_for(agent: &mut Agent, names: &str) {
    for _ in 0..2 {
        agent.use_tool("Grep", json!({"pattern": names, "limit": agent.history.len()}), "No other uses.");
    }
}

#[test]
fn passages_of_a_file_that_the_agent_draws_on_stay_word_for_word_with_their_source_and_gaps() {
    for format in FORMATS {
        let mut agent = Setup::new(format, 64_000).start();
        ["lexer", "parser"].into_iter().for_each(|name| read(&mut agent, name));
        search_for(&mut agent, "lexer_value_127|compute_lexer_128");
        let sent = fold(&mut agent);
        let excerpts: Vec<_> = ledger(&sent)
            .split("<ebbline-excerpt")
            .skip(1)
            .filter_map(|rest| Some(rest.split_once("\n</ebbline-excerpt>")?.0))
            .collect();
        let (label, text) =
            excerpts.iter().find(|text| text.contains("let lexer_value")).unwrap().split_once(">\n").unwrap();
        assert!(
            text.contains("[…]") && text.split("[…]").all(|run| module("lexer", 7..9).contains(run.trim())),
            "{format}"
        );
        let reference = label.split('"').nth(1).unwrap();
        assert!(agent.host.recall(json!({"ref": reference})).starts_with(&module("lexer", 7..9)[..200]), "{format}");
        assert!(sent.count("let parser_value") < sent.count("let lexer_value") / 2, "{format}");
    }
}

#[test]
fn the_idle_lines_around_a_name_go_and_it_keeps_a_few_that_follow_it() {
    let mut agent = Setup::new("anthropic", 64_000).start();
    read(&mut agent, "lexer");
    search_for(&mut agent, "lexer_value_127|compute_lexer_128");
    let sent = fold(&mut agent);
    let stretch = ledger(&sent).split("[…]\n").find(|stretch| stretch.contains("compute_lexer_127")).unwrap();
    assert!(stretch.starts_with("let lexer_value_127") && (3..6).contains(&stretch.lines().count()), "{stretch}");
}

#[test]
fn no_line_is_trimmed_that_gives_the_kept_ones_their_meaning() {
    let each =
        |count: usize, line: &str| -> String { (0..count).map(|at| line.replace('#', &at.to_string())).collect() };
    let idle = "and so on\n".repeat(50);
    for (command, kept, meaning) in [
        ("./deploy.sh", each(6, "updated host_name_# ok\n") + "all rolled back\n", "all rolled back"),
        ("cat hosts.md", "Never wipe:\nthe main one\n".to_owned() + &each(6, "host_name_#\n"), "Never wipe:"),
        ("git diff", each(4, "-stop(host_name_#)\n") + "+if ok:\n+    stop(all)\n", "+    stop(all)"),
    ] {
        let mut agent = Setup::new("anthropic", 64_000).start();
        agent.use_tool("Bash", json!({"command": command}), &format!("{idle}\n{kept}{idle}"));
        search_for(&mut agent, "host_name_1|host_name_2");
        let sent = fold(&mut agent);
        assert!(sent.shows("host_name_3") && sent.shows(meaning), "{}", ledger(&sent));
    }
}

#[test]
fn a_fold_waits_longer_the_more_of_what_would_leave_is_in_use() {
    let first_fold = |named: Range<usize>| {
        let mut agent = Setup::new("anthropic", 400_000).start();
        (0..90).position(|number| {
            let arguments = json!({"file_path": format!("src/m{number}.rs")});
            agent.use_tool("Read", arguments, &module(&format!("m{number}"), named.clone())[..4_000]);
            agent.send().acted("snip")
        })
    };
    let (idle, in_use) = (first_fold(0..0).unwrap(), first_fold(0..20).unwrap_or(usize::MAX));
    assert!(idle + 3 < in_use, "{idle} and {in_use}");
}

#[test]
fn text_that_is_dense_with_names_is_folded_long_before_the_window_is_full() {
    let mut agent = Setup::new("anthropic", 1_000_000).start();
    let folds = (0..140).any(|number| {
        agent.use_tool(
            "Read",
            json!({"path": format!("m{number}.rs")}),
            &module(&format!("m{number}"), 0..40)[..1_500],
        );
        search_for(&mut agent, &format!("m{0}_value_3|compute_m{0}_9", number.max(4) - 4));
        agent.send().acted("snip")
    });
    assert!(folds);
}

#[test]
fn a_fold_that_pays_is_made_however_many_rounds_each_request_adds() {
    for (head_start, stride) in [(0, 2), (1, 2), (1, 3), (2, 3), (1, 7)] {
        let mut agent = Setup::new("anthropic", 400_000).start();
        agent.read_files(head_start, 10);
        let folds = (0..14).any(|_| {
            agent.read_files(stride, 2_000);
            agent.send().acted("snip")
        });
        assert!(folds, "{head_start} and {stride}");
    }
}

#[test]
fn a_passage_that_has_left_comes_back_at_the_next_fold_even_after_a_resume() {
    let mut agent = Setup::new("anthropic", 64_000).start();
    let (source, line) = (module("lexer", 5..9), "let lexer_value_128 = compute_lexer_128(input);");
    agent.use_tool("Read", json!({"file_path": "src/lexer.rs"}), &source);
    agent.read_files(20, 100);
    assert!(!fold(&mut agent).shows(line));
    agent.reopen();
    search_for(&mut agent, "lexer_value_127|compute_lexer_128");
    assert!(fold(&mut agent).shows(line));
}

#[test]
fn a_copy_of_a_file_that_was_written_to_since_says_so_and_replaced_text_is_not_shown_as_the_edits() {
    let mut agent = Setup::new("anthropic", 64_000).start();
    read(&mut agent, "lexer");
    let old = "let lexer_value_7 = compute_lexer_7(input);\nlet lexer_value_8 = compute_lexer_8(input);";
    let edit = json!({"file_path": "/work/src/lexer.rs", "old_string": old, "new_string": "let lexer_value_7 = 0;\n"});
    agent.use_tool("Edit", edit, "Done.");
    let sent = fold(&mut agent);
    assert!(ledger(&sent).contains("<ebbline-excerpt ref=\"m2\" outdated=\"written to in m3\">"), "{}", ledger(&sent));
    assert!(sent.count("compute_lexer_8(input)") <= 1);
}

#[test]
fn replaced_text_is_known_by_any_of_its_usual_names() {
    for (old, new) in [("old", "new"), ("old_text", "new_text"), ("oldContent", "newContent")] {
        let mut agent = Setup::new("anthropic", 64_000).start();
        let before = "let lexer_value_7 = compute_lexer_7(input);\nlet lexer_value_8 = compute_lexer_8(input);";
        agent.use_tool("edit", json!({"path": "lexer.rs", old: before, new: "let lexer_value_7 = 0;\n"}), "Done.");
        search_for(&mut agent, "lexer_value_7|compute_lexer_7");
        assert!(!ledger(&fold(&mut agent)).contains("\nlet lexer_value_8"), "{old}");
    }
}

#[test]
fn only_a_write_that_succeeds_and_is_to_the_same_file_outdates_a_copy() {
    let write = |path: &str| json!({"file_path": path, "content": "let x = 0;\n"});
    for (tool, arguments, result, warning) in [
        ("Bash", json!({"command": "rustfmt src/lexer.rs"}), "", " outdated=\"written to in m3\""),
        ("Bash", json!({"command": "git stash"}), "", " outdated=\"perhaps written to in m3\""),
        ("Bash", json!({"command": "wc src/lexer.rs > size.txt"}), "", ""),
        ("Bash", json!({"command": "sed -i s/a/b/ src/*.rs"}), "", " outdated=\"perhaps written to in m3\""),
        ("Bash", json!({"command": "rm -rf build *.log"}), "", ""),
        ("Write", write("tests/lexer.rs"), "Done.", ""),
        ("Write", write("src/lexer.rs"), "The user denied this operation.", ""),
        ("Write", write("src/lexer.rs"), "Error: permission denied", ""),
    ] {
        let mut agent = Setup::new("anthropic", 64_000).start();
        read(&mut agent, "lexer");
        agent.use_tool(tool, arguments, result);
        search_for(&mut agent, "lexer_value_127|compute_lexer_128");
        let sent = fold(&mut agent);
        let tag = ledger(&sent).lines().find(|line| line.starts_with("<ebbline-excerpt ref=\"m2\"")).unwrap();
        assert!(tag.ends_with(&format!("{warning}>")) && tag.contains("outdated") != warning.is_empty(), "{tag}");
    }
}

#[test]
fn a_file_is_known_to_have_changed_whatever_its_name_and_however_it_was_read() {
    for (tool, arguments, copy, path) in [
        ("Bash", json!({"command": "cat .env"}), "zanzibar=30", ".env"),
        ("read_file", json!({"target_file": "Dockerfile"}), "FROM zanzibar", "Dockerfile"),
        ("Grep", json!({"pattern": "z", "path": "src"}), "src/a.py:3:zanzibar = 30", "src/a.py"),
    ] {
        let mut agent = Setup::new("anthropic", 64_000).settings(json!({"forgetting_price": 0})).start();
        agent.use_tool(tool, arguments, copy);
        agent.use_tool("Write", json!({"path": path, "content": "new"}), "Done.");
        let sent = fold(&mut agent);
        assert!(sent.shows(&format!("m2 (written to since): {copy}")), "{}", ledger(&sent));
        assert!(agent.host.recall(json!({"query": "zanzibar"})).contains("outdated: written to in m3]"), "{path}");
    }
}

#[test]
fn a_call_that_is_kept_as_an_excerpt_is_not_spelt_out_twice() {
    let mut agent = Setup::new("anthropic", 64_000).start();
    let query = "SELECT order_total\nFROM shop_orders_2026 JOIN shop_refunds_2026\nUSING (order_number)";
    agent.use_tool("sql", json!({"query": query}), "3 rows");
    agent.use_tool("Grep", json!({"pattern": "x", "glob": ""}), "None");
    let sent = fold(&mut agent);
    assert!(sent.shows(query) && sent.count("SELECT") == 1 && sent.shows("Grep(pattern: x)"), "{}", ledger(&sent));
}

#[test]
fn an_old_plan_says_that_there_is_a_newer_one() {
    let mut agent = Setup::new("anthropic", 64_000).settings(json!({"forgetting_price": 0})).start();
    for status in ["pending", "completed"] {
        agent.use_tool("TodoWrite", json!({"todos": [{"content": "Migrate", "status": status}]}), "Saved.");
    }
    agent.use_tool("get_todos", json!({}), "One.");
    fold(&mut agent);
    assert!(agent.host.recall(json!({"query": "pending"})).contains("outdated: planned anew in m3]"));
    assert!(!agent.host.recall(json!({"query": "completed"})).contains("outdated"));
}

#[test]
fn a_call_that_is_written_in_tags_is_listed_and_judged_like_any_other() {
    let mut agent = Setup::new("anthropic", 64_000).start();
    for (why, call, result) in [
        ("First the source.", "<read_file>\n<path>src/lexer.rs</path>\n</read_file>", &*module("lexer", 7..9)),
        (
            "Who uses it?",
            "<search_files>\n<path>src/lexer.rs</path>\n<regex>lexer_value_127</regex>\n</search_files>",
            "No",
        ),
        ("Tidy up.", "<execute_command>\n<command>rustfmt src/lexer.rs</command>\n</execute_command>", "Done"),
    ] {
        agent.push(Role::Assistant, &[Part::text(&format!("{why}\n{call}"))]);
        agent.push(Role::User, &[Part::text("[the tool that you have just asked for] Result:"), Part::text(result)]);
    }
    search_for(&mut agent, "lexer_value_127|compute_lexer_128");
    let sent = fold(&mut agent);
    for expected in ["m5 said: Tidy up.\nm5 execute_command(rustfmt src/lexer.rs)", "outdated=\"written to in m5\""] {
        assert!(sent.shows(expected) && !sent.shows("] Result:"), "{}", ledger(&sent));
    }
}

#[test]
fn a_search_says_that_a_file_was_written_to_since_and_that_a_write_failed() {
    let mut agent = Setup::new("openai-chat", 64_000).settings(json!({"forgetting_price": 0})).start();
    agent.use_tool("Read", json!({"file_path": "gate.yaml"}), "zanzibar timeout: 30");
    agent.use_tool("Write", json!({"file_path": "gate.yaml", "content": "timeout: 90"}), "Done.");
    agent.use_tool("Write", json!({"file_path": "gate.yaml", "content": "quorum: 5"}), "Error: disk full");
    fold(&mut agent);
    for (query, heading) in [("zanzibar", "outdated: written to in m4]"), ("quorum", "outdated: failed in m7]")] {
        let answer = agent.host.recall(json!({"query": query}));
        assert!(answer.lines().next().unwrap().ends_with(heading), "{answer}");
    }
}

#[test]
fn a_line_shows_what_tells_its_call_from_others() {
    let mut agent = Setup::new("anthropic", 400_000).settings(json!({"forgetting_price": 0})).start();
    agent.use_tool("delete_account", json!({"dry_run": true}), "ok");
    agent.use_tool("send_email", json!({"body": prose("letter", 200) + "\nYours", "to": "ceo"}), "ok");
    agent.use_tool("refund", json!({"because": "It broke. ".repeat(40), "order": 1042}), "ok");
    agent.use_tool("sql", json!({"query": format!("UPDATE plans\nSET {}\nWHERE id = 17", "a = 1, ".repeat(40))}), "ok");
    let sent = fold(&mut agent);
    assert!(sent.shows("order: 1042)") && sent.shows("WHERE id = 17)"), "{}", ledger(&sent));
    assert!(sent.shows("delete_account(dry_run: true)") && sent.shows("send_email(to: ceo, body"), "{}", ledger(&sent));
}

#[test]
fn however_many_folds_there_are_the_ledger_is_one_record_in_the_order_of_events() {
    for format in FORMATS {
        let mut agent = Setup::new(format, 16_000).start();
        let mut sent = Vec::new();
        for task in 0..8 {
            sent.extend(agent.work(8, 700));
            agent.exchange(&format!("Task {task} is done."), &format!("Now start on task {}.", task + 1));
        }
        sent.extend(agent.work(20, 700));
        assert!(sent.iter().filter(|sent| sent.acted("snip")).count() > 4, "{format}");
        let last = sent.last().unwrap();
        let index = |line: &str| {
            let rest = line.strip_prefix('m').or_else(|| Some(line.split_once(" ref=\"m")?.1))?;
            rest.split([' ', '.', '"']).next()?.parse::<usize>().ok()
        };
        let indexes: Vec<_> = ledger(last).lines().filter_map(index).collect();
        assert!(indexes.len() > 12 && indexes.is_sorted(), "{format}: {indexes:?}");
        assert_eq!((last.count("Generated record"), last.count("Now start on task 8.")), (1, 1), "{format}");
    }
}

#[test]
fn calls_are_never_merged_and_a_run_of_one_exchange_is_counted() {
    let mut agent = Setup::new("openai-chat", 64_000).start();
    for amount in [20, 20, 35] {
        agent.use_tool("issue_refund", json!({"order": "1042", "amount": amount}), "ok");
    }
    (0..9).for_each(|_| agent.use_tool("poll", json!({"job": "7"}), "pending"));
    agent.use_tool("poll", json!({"job": "7"}), "finished");
    let sent = fold(&mut agent);
    assert_eq!([sent.count("issue_refund(order: 1042, amount: 20)"), sent.count("amount: 35")], [2, 1]);
    assert!(sent.shows("(9 times until m24): pending") && sent.shows(": finished"), "{}", ledger(&sent));
}

#[test]
fn a_call_that_the_user_asks_for_again_is_listed_again() {
    let mut agent = Setup::new("openai-chat", 64_000).start();
    for _ in 0..3 {
        agent.use_tool("refund", json!({"amount": 20}), "ok");
        agent.exchange("Done.", "Another 20, please.");
    }
    assert_eq!(fold(&mut agent).count("refund(amount: 20)"), 3);
}

#[test]
fn a_line_and_a_first_page_show_the_verdict_of_a_long_test_run() {
    let mut agent = Setup::new("anthropic", 64_000).start();
    agent.use_tool(
        "Bash",
        json!({"command": "pytest"}),
        &(prose("collected", 30_000) + "=== 2 failed, 40 passed ===\n"),
    );
    let sent = agent.send();
    assert!(sent.acted("page") && sent.results()[0].ends_with("[Further on: === 2 failed, 40 passed ===]"));
    assert!(ledger(&fold(&mut agent)).contains("Bash(pytest) → m2: …2 failed, 40 passed"));
}

#[test]
fn the_first_page_of_a_web_page_is_its_text() {
    let mut agent = Setup::new("anthropic", 64_000).start();
    let html =
        format!("<!DOCTYPE html><html><style>{}</style><p>Open until <b>six</b>.</p></html>", prose("rule", 30_000));
    agent.use_tool("fetch", json!({}), &html);
    assert!(agent.send().results()[0].starts_with("Open until six .\n[This is the text of a web page"));
    assert!(agent.host.recall(json!({"ref": "m2"})).starts_with("<!DOCTYPE html>"));
}

#[test]
fn a_reply_is_never_shown_without_its_later_correction() {
    for filler in [0, 150, 600, 3_000] {
        let mut agent = Setup::new("openai-chat", 16_000).start();
        let reply = format!("The list price is 4900.00 euros.\n{}We agreed on 4350.00 euros.", prose("terms", filler));
        agent.exchange(&reply, "Thank you.");
        for turn in 0..40 {
            agent.exchange(&prose(&format!("reply{turn}"), if turn < 8 { 20 } else { 600 }), "Go on.");
            let sent = agent.work(1, 900).remove(0);
            assert!(!sent.shows("4900.00") || sent.shows("4350.00"), "{filler} at {turn}");
        }
    }
}

#[test]
fn the_price_on_forgetting_sets_how_much_stays_and_there_is_always_room_to_go_on() {
    let kept_at = |price: f64| {
        let mut agent = Setup::new("anthropic", 32_000).settings(json!({"forgetting_price": price})).start();
        (0..30).for_each(|number| read(&mut agent, &format!("module{number}")));
        agent.read_files(3, 10);
        let sent = agent.send();
        (sent.count("<ebbline-excerpt"), number(&sent.plan["tokens_after"]) as f64 / number(&sent.plan["limit"]) as f64)
    };
    let ((fewest, _), (most, share)) = (kept_at(0.0), kept_at(1_000.0));
    assert_eq!(fewest, 0);
    assert!(most > 0 && (0.55..0.8).contains(&share), "{most} excerpts take {share} of the limit");
}

#[test]
fn notes_are_written_from_the_cache_before_the_assistants_words_leave_and_nobody_waits_for_them() {
    let mut agent = Setup::new("anthropic", 64_000).completes().start();
    let decision = "We use a lock, since the queue deadlocks.";
    agent.host.model =
        Box::new(move |job| Ok(if job.to_string().contains(decision) { decision } else { "Nothing." }.into()));
    agent.exchange(decision, "Go on.");
    for turn in 0..90 {
        agent.exchange(&prose(&format!("reply{turn}"), 700), "Go on.");
        agent.now += 20_000;
        assert!(agent.send().shows(decision), "turn {turn}");
    }
    let notes = agent.host.jobs_of("notes");
    assert!((2..6).contains(&notes.len()) && notes.len() == agent.host.jobs.len(), "{} jobs", agent.host.jobs.len());
    assert!(notes.iter().all(|job| job["blocking"] == false && job["request"]["tools"] == agent.head["tools"]));
}

#[test]
fn no_notes_are_paid_for_while_the_ledger_can_carry_all_that_the_assistant_said() {
    let mut agent = Setup::new("anthropic", 64_000).completes().start();
    assert!(agent.work(80, 1_000).iter().any(|sent| sent.acted("snip")));
    assert!(agent.host.jobs.is_empty());
}

#[test]
fn calls_that_repeat_by_turns_are_counted() {
    let mut agent = Setup::new("openai-chat", 64_000).start();
    for _ in 0..40 {
        agent.use_tool("wait", json!({"seconds": 30}), "ok");
        agent.use_tool("get_job", json!({"job": "7"}), "pending");
    }
    let sent = fold(&mut agent);
    assert_eq!([sent.count("wait("), sent.count("get_job("), sent.count("(40 times until")], [1, 1, 2]);
}

#[test]
fn queries_that_differ_only_in_the_middle_are_told_apart() {
    let mut agent = Setup::new("openai-chat", 64_000).settings(json!({"preset": "frugal"})).start();
    for tenant in [17, 42] {
        let query = format!("DELETE FROM orders\n{0}AND tenant = {tenant}\n{0}", "AND a = b\n".repeat(10));
        agent.use_tool("sql", json!({"query": query}), "ok");
    }
    let sent = fold(&mut agent);
    assert!(sent.shows("tenant = 17") && sent.shows("tenant = 42"), "{}", ledger(&sent));
}

#[test]
fn queries_that_are_too_long_for_a_line_are_told_apart_too() {
    for (conditions, between) in [(10, "\n"), (40, "\n"), (40, " ")] {
        let mut agent = Setup::new("openai-chat", 64_000).start();
        let (tenants, padding) = ([17, 42, 43], format!("AND ä = b{between}").repeat(conditions));
        for tenant in tenants {
            let query = format!("DELETE FROM orders {padding}AND tenant = {tenant}{between}{padding}");
            agent.use_tool("sql", json!({"query": query}), "ok");
            agent.use_tool("wait", json!({}), "ok");
        }
        let sent = fold(&mut agent);
        assert!(tenants.iter().all(|tenant| sent.shows(&format!("tenant = {tenant}"))), "{}", ledger(&sent));
    }
}

#[test]
fn a_copy_is_marked_once_any_tool_may_have_changed_its_file_or_its_record() {
    let order = |id: u32| json!({"user_id": "u1", "order_id": id});
    for (looked_at, tool, arguments, is_marked) in [
        (json!({"path": "a.yaml"}), "apply_diff", json!({"path": "a.yaml", "diff": "-2\n+9"}), true),
        (json!({"key": "a.yaml"}), "put_object", json!({"key": "a.yaml", "body": "9"}), true),
        (json!({"path": "content/a.md"}), "lint", json!({"path": "content/a.md"}), false),
        (order(7), "cancel_order", order(7), true),
        (order(7), "cancel_order", order(8), false),
        (order(7), "refund_order", order(7), true),
        (json!({"order_number": "A7"}), "reroute", json!({"order_id": "A7"}), true),
        (json!({"title": "Plan"}), "write_document", json!({"title": "Plan", "text": "9"}), true),
        (order(7), "lookup_order", order(7), false),
        (order(7), "track_shipment", order(7), false),
        (json!({"ticket_id": 7}), "update_user", json!({"user_id": 7}), false),
        (json!({"id": "d81"}), "update_document", json!({"documentId": "d81", "text": "9"}), true),
    ] {
        let mut agent = Setup::new("anthropic", 64_000).start();
        agent.use_tool("get_document", looked_at, "zanzibar: 2");
        agent.use_tool(tool, arguments, "Done.");
        assert_eq!(fold(&mut agent).shows("(perhaps changed since): zanzibar"), is_marked, "{tool}");
    }
}
