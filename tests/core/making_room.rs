//! What stays when room is made, and in which order the rest goes when the window forces it.

use serde_json::json;

use crate::support::agent::{Setup, TASK};
use crate::support::parts::{Part, Role};
use crate::support::text::prose;
use crate::support::{MINUTE, list, string};

fn without_paging(window: usize) -> Setup {
    Setup::new("anthropic", window).settings(json!({"tiers": {"page": false}}))
}

#[test]
fn the_round_of_a_tool_that_is_marked_keep_outlasts_every_fold() {
    let mut agent = without_paging(16_000).settings(json!({"tools": {"spec": "keep"}})).start();
    agent.use_tool("spec", json!({}), &prose("spec", 500));
    let sent = agent.work(40, 700).remove(39);
    assert_eq!(sent.results()[0], prose("spec", 500));
    assert!(sent.shows("<ebbline-history>"));
}

#[test]
fn recent_rounds_go_oldest_first_and_no_more_than_must_while_the_request_stays() {
    let mut agent = without_paging(16_000).start();
    agent.send();
    agent.read_files(1, 10_000);
    agent.read_files(2, 2_000);
    let sent = agent.send();
    assert_eq!(sent.results(), ["part2", "part3"].map(|file| prose(file, 2_000)));
    assert!(sent.acted("snip") && sent.parts().any(|part| *part == Part::text(TASK)));
}

#[test]
fn where_no_round_may_go_the_newest_result_outlasts_the_others() {
    let mut agent = without_paging(16_000).only(&["microcompact"]).start();
    agent.read_files(3, 5_200);
    let sent = agent.send();
    let is_whole: Vec<_> = sent.results().iter().map(|result| result.len() > 5_000).collect();
    assert_eq!(is_whole, [false, false, true]);
}

#[test]
fn the_users_words_are_quoted_when_their_round_holds_a_call_that_cannot_fit() {
    let mut agent = Setup::new("anthropic", 8_000).start();
    agent.push(Role::Assistant, &[Part::call("big", "Write", json!({"content": prose("written", 9_000)}))]);
    agent.push(Role::User, &[Part::result("big", "Write", "Written."), Part::text("Now run the tests.")]);
    assert_eq!(agent.send().count("Now run the tests."), 1);
}

#[test]
fn nothing_else_leaves_for_a_message_that_could_never_fit() {
    for parts in [1, 2, 12] {
        let mut agent = Setup::new("anthropic", 64_000).start();
        agent.work(5, 1_000);
        agent.push(Role::Assistant, &[Part::text("Go on.")]);
        let pasted = (0..parts).map(|part| Part::text(&prose(&format!("paste{part}"), 80_000 / parts)));
        agent.push(Role::User, &Vec::from_iter(pasted));
        let sent = agent.send();
        assert!(sent.acted("page") && !sent.acted("snip") && sent.results().len() == 5, "{parts}");
    }
}

#[test]
fn a_message_of_the_users_that_would_fit_alone_outlasts_the_rest_of_its_round() {
    for is_a_result in [true, false] {
        let (mut agent, paste) = (Setup::new("anthropic", 32_000).start(), prose("paste", 17_000));
        if is_a_result {
            agent.push(Role::Assistant, &["a", "b"].map(|id| Part::call(id, "Read", json!({}))));
            let [one, other] = ["a", "b"].map(|id| Part::result(id, "Read", &prose(id, 6_000)));
            agent.push(Role::User, &[one, other, Part::text(&paste)]);
        } else {
            agent.exchange(&prose("reply", 17_000), &paste);
        }
        assert!(agent.send().shows(&paste), "{is_a_result}");
    }
}

#[test]
fn when_nothing_helps_the_error_names_the_message_or_else_the_window() {
    let place = |system: usize, paste: usize| {
        let mut agent =
            Setup { recall: false, system: prose("rule", system), ..Setup::new("anthropic", 8_000) }.start();
        agent.exchange("Go on.", &prose("paste", paste));
        string(&agent.prepare().err().unwrap()["place"]).to_owned()
    };
    assert_eq!([place(100, 9_000), place(5_000, 3_000)], ["messages[2]", "window"]);
}

#[test]
fn a_plan_asks_for_background_jobs_only_where_they_can_run() {
    for (background, complete) in [("manual", true), ("off", true), ("manual", false)] {
        let setup = Setup::new("anthropic", 64_000).settings(json!({"tiers": {"memory": {"start_tokens": 2_000}}}));
        let mut agent = setup.options(json!({"background": background, "host": {"complete": complete}})).start();
        agent.read_files(5, 1_000);
        assert_eq!(list(&agent.send().plan["jobs"]).len(), usize::from(background == "manual" && complete));
    }
}

#[test]
fn a_batch_of_calls_that_is_split_over_two_messages_needs_no_repair() {
    for format in ["anthropic", "openai-responses"] {
        let mut agent = Setup::new(format, 8_000).start();
        for id in ["a", "b"] {
            agent.push(Role::Assistant, &[Part::call(id, "Read", json!({}))]);
        }
        agent.push(Role::User, &["a", "b"].map(|id| Part::result(id, "Read", "text")));
        assert!(agent.send().edits().is_empty(), "{format}");
    }
}

#[test]
fn classic_clears_no_result_that_the_model_has_yet_to_see() {
    let mut agent = Setup::new("anthropic", 200_000).settings(json!({"preset": "classic"})).start();
    agent.work(2, 300);
    let ids: Vec<_> = (0..8).map(|number| format!("batch{number}")).collect();
    agent.push(Role::Assistant, &Vec::from_iter(ids.iter().map(|id| Part::call(id, "Read", json!({})))));
    agent.push(Role::User, &Vec::from_iter(ids.iter().map(|id| Part::result(id, "Read", &prose(id, 300)))));
    agent.now += 70 * MINUTE;
    assert_eq!(agent.send().count("[Old tool result content cleared]"), 2);
}
