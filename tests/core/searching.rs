//! Finding what has left the view: by the recall tool's search, and unasked behind a message of the user's.

use serde_json::json;

use crate::support::agent::{Agent, BOUND_MODEL, Sent, Setup};
use crate::support::parts::{Part, Role};
use crate::support::text::prose;
use crate::support::{FORMATS, list};

/// Every command reads the last records, to see whether another worker has added any.
const RECORDS_CHECKED: usize = 2;
const FACT: &str = "The florist Hortensia delivers peonies and eucalyptus to the orangery on Friday, for 640 euros.";
const SMALL_PRINT: &str =
    "Please keep this message, have your customer card ready at our gate, and tell us early if anything changes.";
const QUESTION: &str = "When does the florist Hortensia deliver the peonies and eucalyptus to the orangery?";

/// A chat in which the reply with [`FACT`] has left the view.
fn chat(setup: Setup) -> Agent {
    let mut agent = setup.start();
    agent.exchange(&format!("{}{FACT}", prose("preamble", 300)), "Thank you.");
    for turn in 0..60 {
        agent.exchange(&prose(&format!("reply{turn}"), 500), &format!("Go on with step {turn}."));
    }
    assert!(!agent.send().shows("Hortensia"));
    agent
}

#[test]
fn a_search_matches_other_forms_of_a_word_and_answers_with_whole_passages() {
    let mut agent = chat(Setup::new("openai-chat", 16_000));
    for query in ["peony", "FLORISTS", "delivered"] {
        let answer = agent.host.recall(json!({"query": query}));
        assert!(answer.starts_with("[m2 assistant, part ") && answer.contains(FACT), "{query}: {answer}");
    }
}

#[test]
fn a_question_may_follow_an_edit_that_shortens_the_message_with_its_answer() {
    let mut agent = chat(Setup::new("openai-chat", 16_000));
    agent.host.recall(json!({"query": "peony"}));
    agent.history[2]["content"] = "Nothing is settled.".into();
    agent.exchange("Yes.", QUESTION);
    assert!(!agent.send().shows("640 euros"));
}

#[test]
fn a_search_leaves_out_near_duplicates_and_what_is_in_view() {
    let mut agent = Setup::new("anthropic", 16_000).settings(json!({"forgetting_price": 0})).start();
    let status = |number: usize| {
        format!("The heron server is up, and all of its twelve workers answer on their usual ports.\nUptime: {number}")
    };
    (0..10).for_each(|number| agent.use_tool("status", json!({}), &status(number)));
    for number in 0..10 {
        agent.use_tool("log", json!({}), &format!("{number} heron log: {}", prose("entry", 400)));
    }
    agent.use_tool("Read", json!({}), "The heron password is in the vault.");
    agent.read_files(30, 700);
    agent.use_tool("Read", json!({}), "A heron is in view.");
    agent.send();
    let answer = agent.host.recall(json!({"query": "heron"}));
    assert!(
        answer.matches("server is up").count() <= 5 && answer.contains("vault") && !answer.contains("in view"),
        "{answer}"
    );
    assert_eq!(answer.matches("heron log").count(), 1, "{answer}");
    assert!(agent.host.recall(json!({"query": "view"})).contains("A heron is in view."));
}

#[test]
fn a_search_reads_the_log_once_after_a_resume_and_never_in_a_live_session() {
    let mut agent = chat(Setup::new("anthropic", 16_000));
    let lines_read = |agent: &mut Agent| {
        let before = agent.host.lines_read;
        assert!(agent.host.recall(json!({"query": "peonies"})).contains(FACT));
        agent.host.lines_read - before
    };
    assert!(lines_read(&mut agent) <= RECORDS_CHECKED);
    agent.reopen();
    assert!(lines_read(&mut agent) > 100);
    assert!(lines_read(&mut agent) <= RECORDS_CHECKED);
}

#[test]
fn passages_that_a_new_message_concerns_come_back_behind_it_at_no_cost_to_the_cache() {
    let setups = FORMATS.map(|format| Setup::new(format, 16_000));
    for setup in setups.into_iter().chain([Setup::new("anthropic", 16_000).model(BOUND_MODEL)]) {
        let (format, mut agent) = (setup.format, chat(setup));
        let before = agent.send();
        agent.push(Role::Assistant, &[Part::Thinking(before.accepted.signature.clone()), Part::text("Done.")]);
        agent.user(QUESTION);
        let sent = agent.send();
        let last: Vec<_> = sent.parts().map(Part::words).skip_while(|words| *words != QUESTION).collect();
        assert!(matches!(last[..], [_, added] if added.contains(FACT)), "{format}: {}", sent.plan["reasons"]);
        assert!(
            sent.extends(&before) && sent.edits().len() == 1 && sent.reason("bring_back") == "relevant",
            "{format}: {}",
            sent.plan["reasons"]
        );

        agent.reopen();
        agent.push(Role::Assistant, &[Part::Thinking(sent.accepted.signature.clone()), Part::text("On Friday.")]);
        agent.user(QUESTION);
        let next = agent.send();
        assert!(next.extends(&sent) && next.count(FACT) == 1, "{format}: {}", next.plan["edits"]);
    }
}

#[test]
fn nothing_comes_back_for_a_message_that_concerns_nothing_or_when_the_tier_is_off() {
    for (question, is_on) in [("Thanks, that is all for the day.", true), (QUESTION, false)] {
        let mut agent = chat(Setup::new("anthropic", 16_000).settings(json!({"tiers": {"bring_back": is_on}})));
        agent.exchange("Done.", question);
        assert!(agent.send().edits().is_empty(), "{question}");
    }
}

#[test]
fn what_was_brought_back_leaves_with_its_source_and_a_string_stays_a_string_for_open_models() {
    for model in ["gpt-4.1", "qwen3-32b"] {
        let mut agent = chat(Setup::new("openai-chat", 16_000).model(model));
        agent.push(Role::Assistant, &[Part::text("Done.")]);
        agent.history.push(json!({"role": "user", "content": QUESTION}));
        let sent = agent.send();
        let content = &list(&sent.request["messages"]).last().unwrap()["content"];
        assert!(sent.shows(FACT) && content.is_string() == (model == "qwen3-32b"), "{model}");

        agent.history[2] = json!({"role": "assistant", "content": "That was withdrawn."});
        agent.exchange("On Friday.", "Good.");
        let sent = agent.send();
        assert!(!sent.shows("640 euros") && sent.shows(QUESTION), "{model}");
        assert!(!agent.host.recall(json!({"query": "peonies"})).contains("640 euros"), "{model}");
    }
}

/// The request for `question`, once the `earlier` replies and the user's answers to them have left the view.
fn asked_after(earlier: &[(&str, &str)], question: &str) -> (Agent, Sent) {
    let mut agent = Setup::new("anthropic", 16_000).start();
    earlier.iter().for_each(|(reply, answer)| agent.exchange(reply, answer));
    (0..60).for_each(|turn| agent.exchange(&prose(&format!("reply{turn}"), 500), &format!("What was step {turn}?")));
    let before = agent.send();
    assert!(earlier.iter().all(|(reply, _)| !before.shows(reply)));
    agent.exchange("Done.", question);
    let sent = agent.send();
    (agent, sent)
}

#[test]
fn an_answer_comes_back_with_the_one_that_revised_it() {
    let haggling = "That is more than I had hoped. We came to you last spring and the year before. Can you do better?";
    for (objection, revision) in [
        ("Can you do better?", "I can go down to 410."),
        (haggling, "I can go down to 410."),
        ("She is away.", "Then Odile comes instead."),
    ] {
        let (_, sent) = asked_after(&[(FACT, objection), (revision, "Thank you.")], QUESTION);
        assert!(sent.shows(FACT) && sent.shows(revision), "{objection}");
    }
}

#[test]
fn a_revision_comes_back_across_the_calls_that_led_to_it() {
    for (format, is_from_a_tool) in FORMATS.into_iter().flat_map(|format| [(format, false), (format, true)]) {
        let mut agent = Setup::new(format, 16_000).start();
        if is_from_a_tool {
            agent.use_tool("quote", json!({}), &format!("{}{FACT}", prose("terms", 300)));
        }
        agent.exchange(if is_from_a_tool { "It is 640." } else { FACT }, "Too much. Is there a discount?");
        (0..4).for_each(|page| agent.use_tool("discounts", json!({"page": page}), &prose("offer", 300)));
        agent.exchange("I can go down to 410.", "Deal.");
        (0..60).for_each(|turn| agent.exchange(&prose(&format!("reply{turn}"), 500), "Go on."));
        assert!(!agent.send().shows("down to 410"));
        agent.exchange("Done.", QUESTION);
        let sent = agent.send();
        assert!(sent.shows(FACT) && sent.shows("down to 410"), "{format}");
    }
}

#[test]
fn the_figures_of_a_new_task_revise_nothing() {
    let mut agent = Setup::new("anthropic", 16_000).start();
    agent.use_tool("Read", json!({}), "zebra_port = 8080");
    agent.exchange("It is set.", &prose("exporter", 100));
    agent.read_files(4, 100);
    agent.exchange("All 17 tests pass.", "Thank you.");
    agent.send();
    let answer = agent.host.recall(json!({"query": "zebra_port"}));
    assert!(answer.contains("8080") && !answer.contains("17 tests"), "{answer}");
}

#[test]
fn two_refunds_are_found_as_two_and_neither_outdates_the_other() {
    for receipts in [["RF-7781", "RF-7782"], ["sent", "sent"]] {
        let mut agent = Setup::new("anthropic", 16_000).start();
        for receipt in receipts {
            agent.use_tool("issue_refund", json!({"order_id": 1042}), &format!("Zanzibar refund: {receipt}"));
            agent.exchange("Done.", "Once more, please.");
        }
        agent.send();
        let answer = agent.host.recall(json!({"query": "Zanzibar"}));
        assert!(answer.matches("Zanzibar refund").count() == 2 && !answer.contains("outdated"), "{answer}");
    }
}

#[test]
fn a_question_brings_its_answer_back_from_among_other_sentences() {
    let aside = "My cousin Bartholomew lost his umbrella near Trondheim harbour yesterday.";
    for message in [format!("{aside} Hortensia delivers peonies?"), format!("Hortensia delivers peonies? {aside}")] {
        assert!(asked_after(&[(FACT, "Thank you.")], &message).1.shows(FACT), "{message}");
    }
}

#[test]
fn a_correction_with_a_long_explanation_follows_its_answer_in_a_search_too() {
    let (correction, doubt) = ("I was wrong, it is 460 euros.", "Are you sure?");
    let explained = format!("{correction}\n{}", prose("reason", 400));
    let (mut agent, sent) = asked_after(&[(FACT, doubt), (&explained, "Thank you.")], QUESTION);
    assert!(sent.shows(FACT) && sent.shows(correction));
    let (_, unrelated) =
        asked_after(&[(FACT, "How long does a passport take?"), (&prose("topic7", 400), "Thank you.")], QUESTION);
    assert!(unrelated.shows(FACT) && !unrelated.shows("topic7"));
    assert!(agent.host.recall(json!({"query": "peonies"})).contains(correction));
}

#[test]
fn an_answer_comes_back_whatever_follows_the_question() {
    let brief = "Answer briefly.";
    for followed_by in [
        json!([{"role": "user", "content": [{"type": "text", "text": QUESTION}, {"type": "text", "text": brief}]}]),
        json!([{"role": "user", "content": QUESTION}, {"role": "user", "content": "Thanks!"}]),
        json!([{"role": "user", "content": QUESTION}, {"role": "system", "content": brief}]),
        json!([{"role": "user", "content": QUESTION}, {"role": "assistant", "content": "It is"}]),
    ] {
        let mut agent = chat(Setup::new("openai-chat", 16_000));
        agent.push(Role::Assistant, &[Part::text("Done.")]);
        agent.history.extend_from_slice(list(&followed_by));
        assert!(agent.unjudged().request.to_string().contains(FACT), "{followed_by}");
    }
}

#[test]
fn a_figure_is_found_with_or_without_a_space_ahead_of_its_unit() {
    for (written, query) in [("16GB", "16 GB"), ("16 GB", "16GB")] {
        let (mut agent, _) = asked_after(&[(&format!("The laptop has {written}."), "Good.")], "Thanks.");
        let answer = agent.host.recall(json!({"query": query}));
        assert!(answer.starts_with("[m1 assistant]\nThe laptop"), "{query}: {answer}");
    }
}

#[test]
fn messages_from_one_template_are_no_duplicates() {
    let booked = |day: &str| {
        format!("The florist Hortensia will deliver the peonies and eucalyptus to the orangery on {day}. {SMALL_PRINT}")
    };
    let (first, moved, idle) = (booked("Tuesday"), booked("Friday"), prose("idle", 500));
    let earlier = [("Ask me.", QUESTION), (&*first, "Good."), (&idle, "Move it."), (&moved, "Good.")];
    let (mut agent, sent) = asked_after(&earlier, QUESTION);
    assert!(sent.shows("on Friday"));
    agent.history.truncate(agent.history.len() - 2);
    agent.send();
    let answer = agent.host.recall(json!({"query": "peonies"}));
    assert!(answer.contains("on Tuesday") && answer.contains("on Friday"), "{answer}");
}

#[test]
fn a_short_question_brings_its_answer_back() {
    let (_, sent) = asked_after(
        &[(&format!("The wifi password is sardinha22. {SMALL_PRINT}"), "Good.")],
        "What was the wifi password?",
    );
    assert!(sent.shows("sardinha22"), "{}", sent.plan["reasons"]);
}

#[test]
fn an_item_of_a_list_comes_with_the_line_that_opens_the_list() {
    let items: String = (0..30).map(|number| format!("- Take remedy{number} with your evening meal.\n")).collect();
    let list = format!("Never do any of these:\n{items}- Take ketoprofen or celecoxib for migraine.\n");
    let (mut agent, sent) = asked_after(&[(&list, "Good.")], "Is ketoprofen or celecoxib good for migraine?");
    assert!(sent.shows("Take ketoprofen") && sent.shows("Never do any of these:\n[…]\n- Take"));
    assert!(agent.host.recall(json!({"query": "remedy14"})).contains("Never do any of these:\n[…]\n- Take"));
}

#[test]
fn a_hit_says_that_its_call_was_answered_anew_and_names_the_columns_of_its_table() {
    let mut agent = Setup::new("anthropic", 16_000).settings(json!({"forgetting_price": 0})).start();
    let rows: String = (0..80).map(|number| format!("branch{number} | {number} | 4100\n")).collect();
    agent.use_tool("sql", json!({"query": "all"}), &format!("town | staff | profit\n{rows}Regensburg | 7 | 610\n"));
    agent.use_tool("sql", json!({"query": "all"}), "There are no rows.");
    agent.read_files(30, 700);
    agent.send();
    let answer = agent.host.recall(json!({"query": "Regensburg"}));
    assert!(answer.contains("outdated: run again in m4]\ntown | staff | profit\n[…]\n"), "{answer}");
}
