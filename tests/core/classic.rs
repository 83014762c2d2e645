//! The fixed thresholds of the `classic` preset, each from both sides.

use serde_json::{Value, json};

use crate::support::agent::{Agent, Setup};
use crate::support::host::call;
use crate::support::text::prose;
use crate::support::{MINUTE, list, merged, number, string};

const CLEARED: &str = "[Old tool result content cleared]";

fn classic(window: usize, tiers: &[&str]) -> Setup {
    Setup::new("anthropic", window).settings(json!({"preset": "classic"})).only(tiers)
}

/// The results that are sent after `count` calls of `tool` and a pause.
fn after_a_pause(tool: &str, count: usize, pause: i64) -> Vec<String> {
    let mut agent = classic(200_000, &["microcompact"]).start();
    (0..count).for_each(|_| agent.use_tool(tool, json!({}), &prose("output", 200)));
    agent.send();
    agent.exchange("Done.", "Go on.");
    // `send` adds ten seconds.
    agent.now += pause - 10_000;
    agent.send().results().into_iter().map(str::to_owned).collect()
}

fn cleared(results: &[String]) -> usize {
    results.iter().take_while(|result| *result == CLEARED).count()
}

#[test]
fn only_results_of_the_listed_tools_are_cleared() {
    for tool in ["Read", "Bash", "PowerShell", "Grep", "Glob", "WebSearch", "WebFetch", "Edit", "Write"] {
        assert_eq!(cleared(&after_a_pause(tool, 8, 61 * MINUTE)), 3, "{tool}");
    }
    for tool in ["Task", "TodoWrite", "ReadFile"] {
        assert_eq!(cleared(&after_a_pause(tool, 8, 61 * MINUTE)), 0, "{tool}");
    }
}

#[test]
fn the_cold_path_waits_for_60_idle_minutes() {
    assert_eq!(cleared(&after_a_pause("Read", 8, 60 * MINUTE - 1)), 0);
    assert_eq!(cleared(&after_a_pause("Read", 8, 60 * MINUTE)), 3);
}

#[test]
fn the_cold_path_keeps_the_latest_5() {
    assert_eq!(cleared(&after_a_pause("Read", 5, 61 * MINUTE)), 0);
    assert_eq!(cleared(&after_a_pause("Read", 6, 61 * MINUTE)), 1);
}

#[test]
fn the_cold_path_snips_what_an_earlier_pause_cleared() {
    let snips = |pause: i64| {
        let mut agent = classic(200_000, &["snip", "microcompact"]).start();
        agent.read_files(20, 300);
        agent.send();
        agent.now += 61 * MINUTE;
        assert!(agent.work(1, 300)[0].acted("microcompact"));
        agent.exchange("Done.", "Go on.");
        agent.now += pause - 10_000;
        agent.send().acted("snip")
    };
    assert_eq!([snips(60 * MINUTE - 1), snips(60 * MINUTE)], [false, true]);
}

#[test]
fn the_hot_path_deletes_all_but_5_of_more_than_10() {
    let mut agent = classic(200_000, &["microcompact"]).options(json!({"host": {"cache_edits": true}})).start();
    let sent = agent.work(12, 200);
    assert!(sent[..10].iter().all(|sent| list(&sent.cache_edits).is_empty()));
    let ids: Vec<_> = (1..=6).map(|call| format!("call_{call}")).collect();
    assert_eq!(sent[10].cache_edits, json!([{"message": 22, "call_ids": ids}]));
    assert!(sent[10].extends(&sent[9]) && sent[11].cache_edits == sent[10].cache_edits);
}

#[test]
fn the_provider_clears_at_least_140_000_at_180_000_and_keeps_thinking() {
    let edits = |window: usize, enabled: bool| {
        let settings = json!({"tiers": {"provider": {"clear_tool_uses": enabled}}});
        let mut agent = classic(window, &[]).settings(settings).start();
        agent.head["thinking"] = json!({"type": "adaptive"});
        list(&agent.send().request["context_management"]["edits"]).to_vec()
    };
    for (window, trigger, least) in [(200_000, 180_000, 140_000), (100_000, 90_000, 70_000)] {
        let edits = edits(window, true);
        let clear = edits.last().unwrap();
        assert_eq!(clear["trigger"], json!({"type": "input_tokens", "value": trigger}));
        assert_eq!(clear["clear_at_least"], json!({"type": "input_tokens", "value": least}));
        assert_eq!(edits[0], json!({"type": "clear_thinking_20251015", "keep": "all"}));
    }
    assert!(edits(200_000, false).is_empty());
}

/// An agent with no tools and no system prompt, so that its messages are all that counts.
fn bare(setup: Setup) -> Agent {
    let mut agent = setup.completes().start();
    agent.head = json!({"model": agent.head["model"], "max_tokens": agent.head["max_tokens"]});
    agent.history.clear();
    agent
}

/// Adds 21 turns that come to `chars` characters.
fn talk(agent: &mut Agent, chars: usize) {
    let text = prose("", chars);
    for turn in 0..21 {
        let (role, length) = (["user", "assistant"][turn % 2], chars / 21 + if turn == 0 { chars % 21 } else { 0 });
        agent.history.push(json!({"role": role, "content": text[..length]}));
    }
}

#[test]
fn compaction_starts_above_167_000_of_200_000_and_in_proportion_elsewhere() {
    for (window, threshold) in [(200_000, 167_000), (100_000, 83_500)] {
        let compacts = |chars: usize| {
            let mut agent = bare(classic(window, &["full_compact"]));
            talk(&mut agent, chars);
            agent.send().acted("full_compact")
        };
        // Characters / 4 × 4/3.
        assert_eq!([compacts(threshold * 3), compacts(threshold * 3 + 3)], [false, true], "{window}");
    }
}

/// Its model's tokens are the estimator's own, so that a request can be given an exact size.
fn note_taker() -> Agent {
    bare(classic(200_000, &["memory"]).settings(json!({"profile": {"like": "gpt-4.1"}})))
}

fn estimate(agent: &Agent) -> usize {
    let request = merged(agent.head.clone(), &json!({"messages": agent.history}));
    let history = json!({"request": request, "settings": agent.setup.session_options()["settings"]});
    number(
        &call("plan_compaction", json!({"history": history, "cache_state": null, "now": 0})).unwrap()["tokens_before"],
    )
}

/// Pads the last message until the request has `tokens`, and says whether notes are then due.
fn takes_notes_at(agent: &mut Agent, tokens: usize) -> bool {
    let padding = " a".repeat(tokens - estimate(agent));
    let block = &mut agent.history.last_mut().unwrap()["content"][0];
    let field = if block["type"] == "text" { "text" } else { "content" };
    block[field] = (string(&block[field]).to_owned() + &padding).into();
    assert_eq!(estimate(agent), tokens);
    let before = agent.host.jobs.len();
    agent.offer();
    agent.host.drain(agent.now);
    agent.host.jobs.len() > before
}

#[test]
fn session_memory_starts_at_10_000_tokens() {
    let starts = |tokens: usize| {
        let mut agent = note_taker();
        agent.user("Hello.");
        takes_notes_at(&mut agent, tokens)
    };
    assert_eq!([starts(9_999), starts(10_000)], [false, true]);
}

#[test]
fn session_memory_updates_after_5_000_more_and_3_calls_or_a_pause() {
    let updates = |more: usize, calls: usize| {
        let mut agent = note_taker();
        agent.user("Hello.");
        assert!(takes_notes_at(&mut agent, 12_000));
        (0..calls).for_each(|_| agent.use_tool("Read", json!({}), "Text."));
        if calls == 0 {
            agent.exchange("Done.", "Go on.");
        }
        takes_notes_at(&mut agent, 12_000 + more)
    };
    assert_eq!([updates(4_999, 0), updates(5_000, 0)], [false, true]);
    assert_eq!([updates(5_000, 2), updates(5_000, 3), updates(4_999, 3)], [false, true, false]);
}

#[test]
fn a_full_compact_restores_the_5_latest_files() {
    let mut agent = classic(200_000, &["full_compact"]).completes().options(json!({"host": {"restore": true}})).start();
    agent.host.files = (1..=8).map(|file| (format!("src/part{file}.rs"), format!("fresh text {file}"))).collect();
    agent.read_files(8, 1_000);
    (0..30).for_each(|_| agent.use_tool("Bash", json!({}), &prose("output", 1_000)));
    agent.send();
    agent.compact().unwrap();
    let sent = agent.send();
    assert_eq!(Vec::from_iter((1..=8).filter(|file| sent.shows(&format!("fresh text {file}")))), [4, 5, 6, 7, 8]);
}

#[test]
fn the_breaker_opens_at_3_failures_and_closes_after_a_while() {
    let mut agent = classic(200_000, &["full_compact"]).completes().start();
    agent.host.model = Box::new(|_| Err("timeout"));
    agent.read_files(115, 1_000);
    let step = |agent: &mut Agent| (agent.work(1, 20)[0].reason("full_compact").to_owned(), agent.host.jobs.len());
    assert_eq!(step(&mut agent), ("job_failed".into(), 1));
    assert_eq!(step(&mut agent), ("job_failed".into(), 2));
    assert_eq!(step(&mut agent).1, 3);
    assert_eq!(step(&mut agent), ("breaker_open".into(), 3));
    agent.host.model = Box::new(|_| Ok(Value::from("Many files were read.")));
    agent.now += 59 * MINUTE;
    assert_eq!(step(&mut agent), ("threshold".into(), 4));
}
