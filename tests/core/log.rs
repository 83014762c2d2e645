//! Resume, rewind and the log's records.

use serde_json::{Value, json};

use crate::support::agent::{Agent, Setup};
use crate::support::parts::{Part, Role};
use crate::support::text::{image, prose};
use crate::support::{FORMATS, MINUTE, string};

fn records(agent: &Agent) -> Vec<String> {
    agent.host.store.borrow().logs["test"].clone()
}

fn set_records(agent: &mut Agent, records: &[String]) {
    agent.host.store.borrow_mut().logs.insert("test".into(), records.to_vec());
    agent.reopen();
}

/// The request's very bytes.
fn bytes(agent: &mut Agent) -> String {
    agent.prepare().unwrap().request.to_string()
}

#[test]
fn resume_drift_a_resumed_or_rewound_request_is_the_same_byte_for_byte() {
    for format in FORMATS {
        let mut agent = Setup::new(format, 16_000).completes().start();
        agent.send();
        agent.host.command("pin", json!({"text": "Never push."})).unwrap();
        agent.work(1, 20_000);
        agent.work(20, 800);
        agent.compact().unwrap();
        agent.work(2, 300);
        let between = (agent.history.len(), agent.offer());
        agent.work(20, 800);
        agent.compact().unwrap();
        agent.work(1, 300);
        let live = bytes(&mut agent);
        agent.reopen();
        assert!(bytes(&mut agent) == live, "{format}");
        let last = agent.offer();
        agent.now += 30 * 24 * 60 * MINUTE;
        agent.reopen();
        let later = agent.offer();
        assert!(later.extends(&last) && last.extends(&later), "{format}");
        agent.history.truncate(between.0);
        let rewound = agent.offer();
        assert!(rewound.extends(&between.1) && between.1.extends(&rewound), "{format}");
        assert_eq!(agent.host.events_of("branch").len(), 1, "{format}");
    }
}

#[test]
fn resume_drift_a_history_that_a_database_respelt_goes_out_as_first_seen() {
    let mut agent = Setup::new("anthropic", 32_000).start();
    agent.use_tool("Read", json!({"z": 1, "a": 2}), "fn main() {}");
    agent.send();
    let live = bytes(&mut agent);
    agent.history.iter_mut().for_each(Value::sort_all_objects);
    agent.history[0]["content"] = agent.history[0]["content"][0]["text"].take();
    agent.history[1]["name"] = Value::Null;
    agent.reopen();
    assert_eq!(bytes(&mut agent), live);
    assert!(agent.host.events_of("branch").is_empty());
}

#[test]
fn a_history_that_goes_on_from_a_compacted_request_is_no_departure() {
    for format in FORMATS {
        let mut agent = Setup::new(format, 8_000).start();
        let mut whole = agent.history.clone();
        for _ in 0..30 {
            let seen = agent.history.len();
            agent.read_files(1, 600);
            whole.extend_from_slice(&agent.history[seen..]);
            let mut request = agent.send().request;
            agent.history = serde_json::from_value(request[crate::support::history_field(format)].take()).unwrap();
        }
        assert!(agent.history.len() < whole.len() && agent.host.events_of("branch").is_empty(), "{format}");
        assert!(agent.host.history().unwrap() == whole, "{format}");
    }
}

#[test]
fn log_damage_a_log_that_ends_after_any_record_opens_and_goes_on() {
    let mut agent = Setup::new("anthropic", 8_000).completes().start();
    agent.exchange("Which line?", "The one with \u{2028} and \u{0} in it.");
    agent.work(14, 700);
    let log = records(&agent);
    let mut lengths = Vec::new();
    for end in 0..=log.len() {
        set_records(&mut agent, &log[..end]);
        let history = agent.host.history().unwrap();
        assert!(agent.history.starts_with(&history), "{end}");
        lengths.push(history.len());
        agent.offer();
        assert!(agent.second_host().history().unwrap() == agent.history, "{end}");
    }
    assert!(lengths.is_sorted() && lengths.last() == Some(&agent.history.len()));
}

#[test]
fn log_damage_in_the_middle_is_reported_with_its_line() {
    let mut agent = Setup::new("anthropic", 32_000).start();
    agent.work(3, 100);
    let log = records(&agent);
    for at in 0..log.len() - 1 {
        for replacement in [vec!["\0".repeat(20)], vec![log[at][..log[at].len() / 2].to_owned()], vec![]] {
            set_records(&mut agent, &[&log[..at], &replacement, &log[at + 1..]].concat());
            let error = agent.prepare().err().unwrap_or_else(|| panic!("{replacement:?} passed at {at}"));
            assert_eq!(error["code"], "log_damaged");
            assert!(string(&error["place"]).ends_with(&format!(" {}", at + 1)), "{at}: {error}");
        }
    }
}

#[test]
fn a_log_from_a_newer_release_says_so() {
    let mut agent = Setup::new("anthropic", 32_000).start();
    agent.send();
    let log: Vec<_> = records(&agent).iter().map(|record| record.replacen(r#""v":1"#, r#""v":99"#, 1)).collect();
    set_records(&mut agent, &log);
    assert_eq!(agent.prepare().err().unwrap()["code"], "log_too_new");
}

#[test]
fn a_kind_of_record_from_a_later_release_is_skipped_only_if_it_is_marked_optional() {
    let opens = |optional: bool| {
        let mut agent = Setup::new("anthropic", 32_000).start();
        agent.send();
        let mut log = records(&agent);
        log.push(json!({"v": 1, "seq": log.len() + 1, "kind": "later", "optional": optional}).to_string());
        set_records(&mut agent, &log);
        agent.prepare().is_ok()
    };
    assert_eq!([true, false].map(opens), [true, false]);
}

#[test]
fn log_bloat_the_store_grows_with_new_content_alone() {
    let mut agent = Setup::new("anthropic", 16_000).completes().start();
    let mut sizes = Vec::new();
    for shot in 0..100 {
        agent.read_files(4, 1_000);
        agent.push(Role::Assistant, &[Part::text("Show me.")]);
        agent.push(Role::User, &[Part::Image(image(shot, 40_000))]);
        agent.send();
        agent.compact().unwrap();
        let store = agent.host.store.borrow();
        sizes.push(store.logs["test"].iter().chain(store.pages.values()).map(String::len).sum::<usize>());
    }
    let raw = Value::from(agent.history).to_string().len();
    assert!(sizes[99] < raw * 13 / 10, "{} against {raw}", sizes[99]);
    assert!(sizes[99] - sizes[49] < sizes[49] * 11 / 10);
}

#[test]
fn log_bloat_a_paged_result_is_stored_once() {
    let mut agent = Setup::new("anthropic", 16_000).start();
    let result = prose("big", 100_000);
    agent.use_tool("Read", json!({}), &result);
    agent.send();
    let stored: usize = records(&agent).iter().chain(agent.host.store.borrow().pages.values()).map(String::len).sum();
    assert!(stored < result.len() * 11 / 10);
    assert!(agent.second_host().history().unwrap() == agent.history);
}

#[test]
fn two_writers_the_one_that_appends_second_gets_a_conflict_and_can_go_on() {
    let mut agent = Setup::new("anthropic", 32_000).completes().only(&["full_compact"]).start();
    agent.work(12, 1_000);
    let mut other = agent.second_host();
    agent.host.model = Box::new(move |_| {
        other.command("pin", json!({"text": "Never push."})).unwrap();
        Ok("The agent read twelve files.".into())
    });
    assert_eq!(agent.compact().unwrap_err()["code"], "conflict");
    assert!(agent.send().shows("Never push."));
    assert!(agent.second_host().history().unwrap() == agent.history);
}

#[test]
fn workers_that_take_turns_send_what_one_alone_would() {
    let mut alone = Setup::new("anthropic", 8_000).start();
    let mut fleet = Setup::new("anthropic", 8_000).start();
    let mut idle = fleet.second_host();
    for step in 0..30 {
        std::mem::swap(&mut fleet.host, &mut idle);
        assert!(fleet.work(1, 600)[0].request == alone.work(1, 600)[0].request, "{step}");
    }
}

#[test]
fn with_passthrough_a_store_that_fails_loses_nothing() {
    for broken in ["read", "append", "put"] {
        let mut agent = Setup::new("anthropic", 8_000).options(json!({"on_error": "passthrough"})).start();
        agent.work(2, 600);
        agent.host.store.borrow_mut().broken = Some(broken);
        agent.work(1, 9_000);
        agent.work(15, 600);
        assert!(!agent.host.events_of("store_error").is_empty(), "{broken}");
        agent.host.store.borrow_mut().broken = None;
        agent.work(1, 600);
        assert!(agent.second_host().history().unwrap() == agent.history, "{broken}");
    }
}

#[test]
fn undo_takes_back_the_last_compaction_where_the_window_allows() {
    let mut agent = Setup::new("anthropic", 32_000).completes().only(&["full_compact"]).start();
    let before = agent.work(12, 1_000).remove(11);
    agent.compact().unwrap();
    assert!(!agent.send().extends(&before));
    assert_eq!(agent.host.command("undo", json!({})).unwrap().0["changed"], true);
    agent.reopen();
    assert!(agent.send().extends(&before));
    agent.read_files(30, 1_000);
    agent.send();
    assert_eq!(agent.host.command("undo", json!({})).unwrap().0["changed"], false);
}

#[test]
fn a_fork_reads_its_parents_pages_and_is_deleted_with_it() {
    let mut agent = Setup::new("anthropic", 8_000).start();
    agent.work(1, 9_000);
    agent.host.command("fork", json!({"id": "other"})).unwrap();
    let (mut parent, forked) = (agent.second_host(), agent.history.clone());
    agent.setup = agent.setup.options(json!({"id": "other"}));
    agent.reopen();
    assert!(agent.host.history().unwrap() == forked);
    agent.work(1, 100);
    assert!(parent.history().unwrap() == forked);
    parent.command("delete", json!({})).unwrap();
    let store = agent.host.store.borrow();
    assert!(store.logs.is_empty() && store.pages.is_empty());
}
