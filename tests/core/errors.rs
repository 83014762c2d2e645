//! Bad input gets a code, a place and a remedy, and the session stays usable.

use serde_json::{Value, json};

use crate::support::agent::Setup;
use crate::support::host::{Host, call};
use crate::support::parts::{Part, Role};
use crate::support::{FORMATS, merged, string, write};

#[track_caller]
fn assert_error<T>(outcome: Result<T, Value>, code: &str, place: &str) {
    let error = outcome.err().unwrap_or_else(|| panic!("no {code} at {place}"));
    assert_eq!((string(&error["code"]), string(&error["place"])), (code, place), "{error}");
    assert!(!string(&error["message"]).is_empty() && !string(&error["remedy"]).is_empty());
}

#[test]
fn a_bad_option_is_named() {
    let cases = [
        (json!({"window": -1}), "window"),
        (json!({"window": 0}), "window"),
        (json!({"window": 8_000, "reserve": 8_000}), "reserve"),
        (json!({"preset": "thrifty"}), "preset"),
        (json!({"profile": {"like": "nothing"}}), "profile.like"),
        (json!({"forgetting_price": -0.5}), "forgetting_price"),
        (json!({"tiers": {"snip": {"keep_rounds": "3"}}}), "tiers.snip.keep_rounds"),
        (json!({"tiers": {"snipp": true}}), "tiers.snipp"),
    ];
    for (settings, place) in cases {
        let options = json!({"id": "test", "settings": merged(json!({"format": "anthropic"}), &settings)});
        assert_error(Host::open(&options, Default::default()), "invalid_option", place);
    }
}

#[test]
fn a_malformed_message_is_named_and_the_session_goes_on() {
    let cases = [
        ("anthropic", json!(7), ""),
        ("anthropic", json!({"role": "robot", "content": "hi"}), ".role"),
        ("anthropic", json!({"role": "user", "content": [{"type": "text"}]}), ".content[0].text"),
        (
            "anthropic",
            json!({"role": "user", "content": [{"type": "tool_use", "id": "a", "name": "Read"}]}),
            ".content[0]",
        ),
        ("openai-chat", json!({"role": "robot", "content": "hi"}), ".role"),
        ("openai-responses", json!({"type": "function_call", "name": "Read"}), ".call_id"),
        ("gemini", json!({"role": "assistant", "parts": []}), ".role"),
        ("gemini", json!({"role": ["model"], "parts": []}), ".role"),
        ("gemini", json!({"role": "user", "parts": "hi"}), ".parts"),
        ("gemini", json!({"role": "model", "parts": [{"function_call": {}}]}), ".parts[0].function_call.name"),
        ("gemini", json!({"role": "user", "parts": [{"functionCall": {"name": "Read"}}]}), ".parts[0]"),
        ("ai-sdk", json!({"role": "tool", "content": "hi"}), ".content"),
        ("langchain", json!({"type": "robot", "content": "hi"}), ".type"),
        ("langchain", json!({"type": "ai", "content": "", "tool_calls": [{"id": "a"}]}), ".tool_calls[0].name"),
    ];
    for (format, message, place) in cases {
        let mut agent = Setup::new(format, 8_000).start();
        let before = agent.send();
        let place = format!("{}[{}]{place}", crate::support::history_field(format), agent.history.len());
        agent.history.push(message);
        assert_error(agent.prepare(), "invalid_message", &place);
        agent.history.pop();
        assert!(agent.work(1, 50)[0].extends(&before));
    }
}

#[test]
fn a_history_in_another_format_names_that_format() {
    for (format, other) in FORMATS.iter().flat_map(|format| FORMATS.map(|other| (format, other))) {
        let mut agent = Setup::new(format, 8_000).start();
        agent.history.extend(write::turn(other, Role::Assistant, &[Part::call("a", "Read", json!({}))]));
        agent.history.extend(write::turn(other, Role::User, &[Part::result("a", "Read", "text")]));
        let error = agent.prepare().err().unwrap_or_default();
        assert_eq!(error["code"] == "wrong_format", *format != other, "{other} in {format}: {error}");
        assert_eq!(string(&error["remedy"]).contains(other), *format != other, "{other} in {format}: {error}");
    }
}

#[test]
fn a_log_in_another_format_is_refused() {
    let mut agent = Setup::new("anthropic", 8_000).start();
    agent.send();
    agent.setup.format = "openai-chat";
    assert_eq!(agent.second_host().history().unwrap_err()["code"], "wrong_format");
}

#[test]
fn a_bad_field_of_the_request_is_named() {
    for (field, value) in [("max_tokens", json!("many")), ("model", json!(5)), ("tools", json!("Read"))] {
        let mut agent = Setup::new("anthropic", 8_000).start();
        agent.head[field] = value;
        assert_error(agent.prepare(), "invalid_request", field);
    }
}

#[test]
fn bad_usage_is_named() {
    let mut agent = Setup::new("anthropic", 8_000).start();
    agent.offer();
    for (response, place) in [(json!({"id": "a"}), "usage"), (json!({"input_tokens": -5}), "usage.input_tokens")] {
        assert_error(agent.host.command("observe", json!({"now": 0, "response": response})), "invalid_usage", place);
    }
}

#[test]
fn nesting_is_refused_past_100_levels_however_deep() {
    let outcome = |depth: usize| {
        let mut agent = Setup::new("anthropic", 8_000).start();
        let message = format!(r#"{{"role":"user","content":"hi","extra":{}{}}}"#, "[".repeat(depth), "]".repeat(depth));
        let command = json!({"prepare": {"now": 0, "kept": 0, "head": agent.head}});
        agent.host.drive(&format!("{command}\n{message}"), &[]).and_then(|_| agent.second_host().history())
    };
    assert!(outcome(100).is_ok());
    assert_error(outcome(101), "limit_exceeded", "messages[0]");
    assert_error(outcome(1_000_000), "limit_exceeded", "messages[0]");
}

#[test]
fn too_large_a_message_and_too_many_are_refused() {
    let mut agent = Setup::new("anthropic", 8_000).start();
    let command = json!({"prepare": {"now": 0, "kept": 0, "head": agent.head}});
    let large = format!("{command}\n{{\"role\":\"user\",\"content\":\"{}\"}}", "x".repeat(128 << 20));
    assert_error(agent.host.drive(&large, &[]), "limit_exceeded", "messages[0]");
    let many = format!("{command}{}", "\n{}".repeat(1_000_001));
    assert_error(agent.host.drive(&many, &[]), "limit_exceeded", "messages");
    agent.send();
}

#[test]
fn a_plan_for_another_history_is_refused() {
    let mut agent = Setup::new("anthropic", 8_000).start();
    agent.read_files(20, 600);
    let history = |messages: &[Value]| json!({"request": merged(agent.head.clone(), &json!({"messages": messages})), "settings": {"window": 8_000}});
    let plan =
        call("plan_compaction", json!({"history": history(&agent.history), "cache_state": null, "now": 0})).unwrap();
    let request = call("apply_plan", json!({"history": history(&agent.history), "plan": plan})).unwrap();
    assert!(agent.provider.accept("anthropic", &request, 0).unwrap().input <= 7_000);
    let error = call("apply_plan", json!({"history": history(&agent.history[..3]), "plan": plan})).unwrap_err();
    assert_eq!(error["code"], "invalid_plan");
}

#[test]
fn a_clock_that_goes_backwards_changes_nothing() {
    let mut agent = Setup::new("anthropic", 200_000).start();
    let before = agent.work(10, 1_000).remove(9);
    agent.now = -5_000_000;
    assert!(agent.work(1, 100)[0].extends(&before));
}

#[test]
fn a_history_that_the_server_holds_passes_through_with_one_warning() {
    let mut agent = Setup::new("openai-responses", 8_000).start();
    agent.head["previous_response_id"] = "resp_1".into();
    agent.read_files(1, 20_000);
    for _ in 0..2 {
        assert!(agent.prepare().unwrap().request["input"] == json!(agent.history));
    }
    assert_eq!(Vec::from_iter(agent.host.events.iter().map(|event| &event["code"])), ["server_held_history"]);
}

#[test]
fn recall_answers_bad_arguments_in_words_and_reads_no_path() {
    let mut agent = Setup::new("anthropic", 8_000).start();
    agent.work(1, 9_000);
    let key = agent.host.store.borrow().pages.keys().next().unwrap().1.clone();
    let cases = [json!({}), json!(7), json!({"ref": "m99"}), json!({"ref": key}), json!({"ref": "m2", "page": 1e9})];
    for arguments in cases {
        let answer = agent.host.recall(arguments.clone());
        assert!(!answer.is_empty() && !answer.contains("part1 holds"), "{arguments}: {answer}");
    }
}
