//! Context management that the provider does: what it reports is believed, and its blocks stay where they must.

use serde_json::json;

use crate::support::agent::{BOUND_MODEL, Setup};
use crate::support::parts::{Part, Role};
use crate::support::{list, merged, number, write};

#[test]
fn what_anthropic_cleared_no_longer_counts() {
    let settings = json!({"preset": "classic", "tiers": {"provider": {"clear_tool_uses": true}}});
    let mut agent = Setup::new("anthropic", 200_000).settings(settings).start();
    agent.work(2, 1_000);
    agent.read_files(40, 1_000);
    let input = agent.offer().accepted.input;
    let applied = json!({"context_management": {"applied_edits": [{"cleared_input_tokens": 35_000}]}});
    agent.observe(merged(json!({"usage": {"input_tokens": input - 35_000}}), &applied));
    let event = agent.host.events_of("usage").pop().unwrap();
    assert!(event["cleared"] == 35_000 && event["trusted"] == true);
    agent.read_files(1, 50);
    assert!(number(&agent.prepare().unwrap().plan["tokens_after"]) < input - 34_000);
}

#[test]
fn anthropics_own_summary_comes_first_and_keeps_the_thinking_after_it() {
    let setup = Setup::new("anthropic", 32_000).model(BOUND_MODEL).completes().only(&["full_compact", "snip"]);
    let mut agent = setup.settings(json!({"preset": "classic", "tiers": {"provider": {"compact": true}}})).start();
    let summary = Part::Compaction("Ten files were read.".into());
    let reply = write::response("anthropic", std::slice::from_ref(&summary), false);
    agent.host.model = Box::new(move |_| Ok(reply.clone()));
    agent.work(10, 1_000);
    agent.exchange("Done.", "Go on.");
    let signature = agent.send().accepted.signature;
    agent.push(Role::Assistant, &[Part::Thinking(signature), Part::call("last", "Read", json!({}))]);
    agent.push(Role::User, &[Part::result("last", "Read", "Text.")]);
    agent.send();
    agent.compact().unwrap();
    agent.reopen();
    let request = agent.prepare().unwrap().request;
    let messages = list(&request["messages"]);
    let types: Vec<_> = messages.iter().map(|message| &message["content"][0]["type"]).collect();
    assert_eq!(types, ["compaction", "text", "thinking", "tool_result"]);
    assert_eq!(messages[0]["content"], write::turn("anthropic", Role::Assistant, &[summary])[0]["content"]);
    assert_eq!(request["betas"], json!(["compact-2026-09-04"]));
}

#[test]
fn openais_compaction_item_stays_and_what_precedes_it_no_longer_counts() {
    let mut agent = Setup::new("openai-responses", 16_000).start();
    agent.read_files(40, 1_000);
    agent.push(Role::Assistant, &[Part::Compaction("sealed".into())]);
    let item = agent.history.last().unwrap().clone();
    agent.read_files(1, 50);
    let first = agent.prepare().unwrap();
    assert!(number(&first.plan["tokens_after"]) < 2_000 && list(&first.plan["edits"]).is_empty());
    agent.read_files(40, 1_000);
    let later = agent.prepare().unwrap();
    assert!(!list(&later.plan["edits"]).is_empty() && list(&later.request["input"]).contains(&item));
}
