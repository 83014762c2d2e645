//! Cache markers: where they go, where they must not, and what they are reported to have saved.

use serde_json::{Value, json};

use crate::support::agent::{Agent, Setup};
use crate::support::parts::{Part, Role};
use crate::support::text::prose;
use crate::support::{MINUTE, list, number};

/// The formats that can reach Claude.
const TO_CLAUDE: [&str; 4] = ["anthropic", "openai-chat", "ai-sdk", "langchain"];

fn claude(format: &'static str) -> Agent {
    Setup { system: prose("rule", 3_000), ..Setup::new(format, 200_000).model("claude-sonnet-4-6") }.start()
}

fn set_clock(agent: &mut Agent, minute: usize) {
    let system = format!("It is 10:{minute:02}.\n{}", agent.setup.system);
    match agent.head.get_mut("system") {
        Some(field) => *field = system.into(),
        None => agent.history[0]["content"] = system.into(),
    }
}

fn is_marked(value: &Value) -> bool {
    ["cache_control", "cacheControl"].iter().any(|marker| value.to_string().contains(marker))
}

#[test]
fn writes_stop_once_a_clock_in_the_system_prompt_has_spoilt_one() {
    for format in TO_CLAUDE {
        let mut agent = claude(format);
        let step = |minute: usize| {
            set_clock(&mut agent, minute);
            agent.work(1, 500).remove(0).accepted.written
        };
        let written: Vec<_> = (0..8).map(step).collect();
        assert!(written[0] > 3_000 && written[1..].iter().all(|tokens| *tokens < 500), "{format}: {written:?}");
    }
}

#[test]
fn the_blocks_ahead_of_a_clock_are_cached_from_the_first_request_on() {
    let mut agent = claude("anthropic");
    for minute in 0..4 {
        let texts = [agent.setup.system.clone(), format!("It is 10:{minute:02}.")];
        agent.head["system"] = texts.map(|text| json!({"type": "text", "text": text})).to_vec().into();
        agent.read_files(1, 500);
        let request = agent.unjudged().request;
        assert_eq!(list(&request["system"]).iter().map(is_marked).collect::<Vec<_>>(), [true, minute == 0]);
    }
    let last = agent.host.events_of("request")[3];
    assert!(number(&last["cost"]) + 2_500 < number(&last["uncompacted_cost"]), "{last}");
}

#[test]
fn the_marker_goes_ahead_of_a_status_that_ends_each_request() {
    for format in TO_CLAUDE {
        let mut agent = claude(format);
        let mut previous = 0;
        for step in 0..8 {
            agent.read_files(1, 1_000);
            agent.user(&format!("Status {step}: all is well."));
            let sent = agent.send().accepted;
            assert!(step < 3 || sent.read + 100 > previous, "{format} read {} of {previous} at {step}", sent.read);
            previous = sent.input;
            agent.history.pop();
        }
    }
}

#[test]
fn the_callers_marker_shows_what_lasts_from_the_first_request_on() {
    let mut agent = claude("anthropic");
    agent.history[0]["content"][0]["cache_control"] = json!({"type": "ephemeral"});
    agent.history[0]["content"].as_array_mut().unwrap().push(json!({"type": "text", "text": "It is 10:00."}));
    let content = &agent.send().request["messages"][0]["content"];
    assert_eq!(list(content).iter().map(is_marked).collect::<Vec<_>>(), [true, false]);
}

#[test]
fn several_markers_in_one_message_all_stay() {
    let mut agent = claude("anthropic");
    let marked = |text: String| json!({"type": "text", "text": text, "cache_control": {"type": "ephemeral"}});
    for case in 0..4 {
        let question = json!({"type": "text", "text": "Who is liable?"});
        agent.history[0]["content"] =
            json!([marked(prose("corpus", 9_000)), marked(prose(&format!("case{case}"), 900)), question]);
        let sent = agent.send();
        assert_eq!(
            list(&sent.request["messages"][0]["content"]).iter().map(is_marked).collect::<Vec<_>>(),
            [true, true, false]
        );
    }
}

#[test]
fn a_lone_question_buys_no_write() {
    for format in TO_CLAUDE {
        let mut agent = claude(format);
        agent.head["tools"] = json!([]);
        assert_eq!(agent.send().accepted.written, 0, "{format}");
    }
}

#[test]
fn a_lost_write_is_not_followed_by_another_until_it_is_made_up_for() {
    let mut agent = claude("anthropic");
    let step = |_| {
        agent.now += 20 * MINUTE;
        agent.work(1, 1_000).remove(0).accepted.written > 0
    };
    let writes: Vec<_> = (0..12).map(step).collect();
    assert_eq!(writes[..3], [true, false, false]);
    assert!(writes[3..].contains(&true), "it never tried again");
}

#[test]
fn an_entry_that_was_bought_for_an_hour_is_read_from_then_on() {
    let mut agent = claude("anthropic");
    let step = |_| {
        agent.now += 6 * MINUTE;
        agent.work(1, 300).remove(0).accepted.read > 0
    };
    let reads: Vec<_> = (0..30).map(step).collect();
    assert!(reads.is_sorted() && reads[20], "{reads:?}");
}

#[test]
fn a_fold_costs_more_where_the_caller_caches_for_an_hour() {
    let first_fold = |ttl: &str| {
        let mut agent = claude("anthropic");
        agent.head["cache_control"] = json!({"type": "ephemeral", "ttl": ttl});
        agent.work(40, 2_000).iter().position(|sent| sent.acted("snip")).unwrap()
    };
    assert!(first_fold("5m") < first_fold("1h"));
}

#[test]
fn what_is_written_again_after_the_first_pause_outlasts_the_second() {
    for format in TO_CLAUDE {
        let mut agent = claude(format);
        let after_a_pause = |_| {
            agent.work(6, 300);
            agent.now += 20 * MINUTE;
            agent.work(1, 300).remove(0).accepted.read
        };
        let [first, second] = [0, 1].map(after_a_pause);
        assert!(first == 0 && second > 3_000, "{format}: {first}, {second}");
    }
}

#[test]
fn a_pause_is_used_for_a_fold_although_the_start_of_the_request_has_outlasted_it() {
    for reads in 8..15 {
        let mut agent = claude("anthropic");
        agent.history[0]["content"][0]["text"] = prose("task", 1_500).into();
        agent.work(4, 100);
        agent.now += 20 * MINUTE;
        agent.exchange("It is fixed.", "Now find out why the tests are slow.");
        agent.work(1, 100);
        agent.read_files(reads, 2_000);
        agent.now += 20 * MINUTE;
        let sent = agent.send();
        let snip = list(&sent.plan["reasons"]).iter().find(|reason| reason["tier"] == "snip").unwrap();
        assert_eq!((&snip["acted"], &snip["code"]), (&json!(true), &json!("cache_cold")), "{reads}");
    }
}

#[test]
fn markers_that_are_never_read_stop_unless_the_server_says_that_they_cost_nothing() {
    for (writes, always_marked) in [(Some(0), true), (Some(1), false), (None, false)] {
        let mut agent = claude("anthropic");
        let step = |_| {
            agent.read_files(1, 1_000);
            let sent = agent.offer();
            let written = writes.map(|share| share * sent.accepted.input);
            agent.observe(json!({
                "input_tokens": sent.accepted.input - written.unwrap_or(0),
                "cache_read_input_tokens": 0,
                "cache_creation_input_tokens": written,
            }));
            is_marked(&sent.request)
        };
        let marked: Vec<_> = (0..12).map(step).collect();
        assert_eq!(!marked.contains(&false), always_marked, "{writes:?}: {marked:?}");
    }
}

#[test]
fn a_passing_instruction_takes_no_marker() {
    let mut agent = claude("anthropic");
    agent.history.push(json!({"role": "system", "clear_at": "next_user_message", "content": "Be brief."}));
    let request = agent.unjudged().request;
    assert_eq!(list(&request["messages"]).iter().map(is_marked).collect::<Vec<_>>(), [true, false]);
}

#[test]
fn a_deferred_tool_takes_no_marker() {
    let mut agent = claude("anthropic");
    agent.head.as_object_mut().unwrap().remove("system");
    agent.head["tools"].as_array_mut().unwrap().push(json!({"name": "later", "defer_loading": true}));
    let request = agent.unjudged().request;
    assert_eq!(list(&request["tools"]).iter().map(is_marked).collect::<Vec<_>>(), [false, true, false]);
}

#[test]
fn bedrock_gets_cache_points_and_keeps_the_callers_own() {
    for (format, model) in [
        ("ai-sdk", "amazon-bedrock/us.anthropic.claude-sonnet-4-6"),
        ("langchain", "bedrock_converse/us.anthropic.claude-sonnet-4-6"),
    ] {
        let mut agent = Setup::new(format, 200_000).model(model).start();
        let point = json!({"cachePoint": {"type": "default"}});
        let task = agent.history.last_mut().unwrap();
        match format {
            "ai-sdk" => task["providerOptions"] = json!({"bedrock": point}),
            _ => task["content"].as_array_mut().unwrap().push(point),
        }
        assert!(list(&agent.unjudged().request["messages"]).last().unwrap().to_string().contains("cachePoint"));
        agent.read_files(2, 1_000);
        let prepared = agent.unjudged();
        assert!(list(&prepared.request["messages"]).last().unwrap().to_string().contains("cachePoint"), "{format}");
        assert!(prepared.count("cachePoint") <= 4 && !is_marked(&prepared.request), "{format}");
    }
}

#[test]
fn a_server_that_refuses_markers_gets_none_again() {
    for format in TO_CLAUDE {
        let mut agent = claude(format);
        assert!(is_marked(&agent.unjudged().request));
        assert!(agent.host.rejected(400, "messages.0.cache_control: Extra inputs are not permitted", 0));
        assert!(!is_marked(&agent.unjudged().request), "{format}");
        agent.reopen();
        assert!(agent.work(3, 500).iter().all(|sent| !is_marked(&sent.request)), "{format}");
    }
}

#[test]
fn a_write_that_the_caller_would_not_have_bought_is_reported_as_a_loss() {
    let mut agent = claude("anthropic");
    agent.send();
    agent.push(Role::Assistant, &[Part::text("Which branch?")]);
    agent.user("main");
    agent.send();
    let saving = |event: &&Value| number(&event["uncompacted_cost"]) as i64 - number(&event["cost"]) as i64;
    let savings: Vec<_> = agent.host.events_of("request").iter().map(saving).collect();
    assert!(savings[0] < -500 && savings[1] > 2_000, "{savings:?}");
}
