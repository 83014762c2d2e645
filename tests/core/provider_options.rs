//! Options, limits and usage fields that only one provider has.

use serde_json::{Value, json};

use crate::support::agent::{Agent, Setup};
use crate::support::parts::{Part, Role};
use crate::support::text::{image, square_image};
use crate::support::{MINUTE, list, merged, number};

fn with_head(setup: Setup, fields: Value) -> Agent {
    let mut agent = setup.start();
    agent.head = merged(agent.head, &fields);
    agent
}

#[test]
fn openais_explicit_cache_mode_gets_a_marker_at_the_end() {
    let is_marked = |mode: &str| {
        let options = json!({"prompt_cache_options": {"mode": mode}});
        let sent = with_head(Setup::new("openai-responses", 200_000), options).work(3, 1_000).remove(2);
        list(&sent.request["input"]).last().unwrap().to_string().contains("prompt_cache_breakpoint")
    };
    assert_eq!(["explicit", "implicit"].map(is_marked), [true, false]);
}

#[test]
fn openais_longer_cache_lifetimes_are_believed() {
    let is_warm = |model: &'static str, options: Value, pause: i64| {
        let mut agent = with_head(Setup::new("openai-responses", 200_000).model(model), options);
        agent.work(3, 1_000);
        agent.now += pause * MINUTE;
        agent.read_files(1, 50);
        number(&agent.prepare().unwrap().plan["tokens_cached"]) > 0
    };
    assert!(is_warm("gpt-6.2", json!({"prompt_cache_options": {"ttl": "12h"}}), 600));
    assert!(!is_warm("gpt-6.2", json!({}), 600));
    assert!(is_warm("gpt-5.5", json!({"prompt_cache_retention": "24h"}), 20));
    assert!(!is_warm("gpt-5.5", json!({}), 20));
}

#[test]
fn old_reasoning_counts_only_where_openai_shows_it_to_the_model() {
    let counts = |model: &'static str, context: &str| {
        let options = json!({"reasoning": {"context": context}});
        let mut agent = with_head(Setup::new("openai-responses", 200_000).model(model), options);
        agent.push(Role::Assistant, &[Part::Thinking("sealed".repeat(1_000)), Part::text("Which branch?")]);
        agent.user("main");
        number(&agent.prepare().unwrap().plan["sizes"]["thinking"]) > 0
    };
    assert_eq!([counts("gpt-5.5", "auto"), counts("gpt-5.5", "all_turns")], [false, true]);
    assert_eq!([counts("gpt-5.6", "auto"), counts("gpt-5.6", "current_turn")], [true, false]);
}

#[test]
fn anthropic_gets_more_than_20_images_only_if_none_is_over_2000_pixels() {
    let images = |count: usize, last_side: u32| {
        let mut agent = Setup::new("anthropic", 1_000_000).start();
        for shot in 1..=count {
            let data = if shot == count { square_image(last_side, shot, 100) } else { image(shot, 100) };
            agent.push(Role::Assistant, &[Part::text("And now?")]);
            agent.push(Role::User, &[Part::Image(data)]);
        }
        agent.send().parts().filter(|part| matches!(part, Part::Image(_))).count()
    };
    assert_eq!([images(20, 2_001), images(21, 2_000)], [20, 21]);
    assert!((1..=20).contains(&images(21, 2_001)));
}

#[test]
fn a_system_message_for_one_turn_does_not_hold_its_round_in_view() {
    let stays = |clear_at: &str| {
        let mut agent = Setup::new("anthropic", 8_000).only(&["snip"]).start();
        agent.read_files(2, 600);
        agent.history.push(json!({"role": "system", "content": "It is noon.", "clear_at": clear_at}));
        agent.read_files(30, 600);
        list(&agent.prepare().unwrap().request["messages"]).iter().any(|message| message["role"] == "system")
    };
    assert_eq!(["never", "next_user_message"].map(stays), [true, false]);
}

fn usage_event(usage: Value) -> Value {
    let mut agent = Setup::new("anthropic", 200_000).start();
    agent.offer();
    agent.observe(json!({"usage": merged(json!({"input_tokens": 0, "output_tokens": 0}), &usage)}));
    agent.host.events_of("usage")[0].clone()
}

#[test]
fn a_write_for_an_hour_costs_more() {
    let cost = |long: u32| {
        let split = json!({"ephemeral_1h_input_tokens": long, "ephemeral_5m_input_tokens": 1_000 - long});
        number(&usage_event(json!({"cache_creation_input_tokens": 1_000, "cache_creation": split}))["cost"])
    };
    assert_eq!([0, 400, 1_000].map(cost), [1_250, 1_550, 2_000]);
}

#[test]
fn anthropics_own_summary_is_counted_though_its_totals_leave_it_out() {
    let event = usage_event(json!({"iterations": [{"type": "compaction", "input_tokens": 900, "output_tokens": 70}]}));
    assert_eq!([number(&event["input"]), number(&event["output"])], [900, 70]);
}
