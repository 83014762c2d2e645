//! Estimates, reported usage, and the limits that force an edit.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::support::agent::{Agent, BOUND_MODEL, Setup};
use crate::support::parts::{Part, Role};
use crate::support::text::{image, prose};
use crate::support::{FORMATS, number, string, write};

fn estimate(agent: &mut Agent) -> usize {
    number(&agent.prepare().unwrap().plan["tokens_before"])
}

/// How much the estimate grows by `change`.
fn growth(format: &'static str, change: impl FnOnce(&mut Agent)) -> usize {
    let mut agent = Setup::new(format, 200_000).start();
    let before = estimate(&mut agent);
    change(&mut agent);
    estimate(&mut agent) - before
}

fn last_usage(agent: &Agent) -> &Value {
    agent.host.events_of("usage").last().unwrap()
}

fn reject(agent: &mut Agent, status: u16, message: &str, attempt: u32) -> bool {
    let refusal = json!({"status": status, "message": message, "attempt": attempt});
    agent.host.command("rejected", refusal).unwrap().0["retry"] == true
}

#[test]
fn estimate_skew_chinese_costs_about_a_token_a_character() {
    let tokens = growth("openai-chat", |agent| agent.user(&"解析器打开文件时读取".repeat(1_000)));
    assert!((7_000..13_000).contains(&tokens), "{tokens}");
}

#[test]
fn estimate_skew_an_image_costs_the_same_at_any_length_of_base64() {
    for format in FORMATS {
        let cost = |bytes| growth(format, |agent| agent.push(Role::User, &[Part::Image(image(0, bytes))]));
        assert_eq!(cost(2_000_000), cost(100), "{format}");
        assert!((80..1_500).contains(&cost(100)), "{format}");
    }
    let source = json!({"type": "base64", "media_type": "image/png", "data": image(0, 2_000_000)});
    let in_result = growth("anthropic", |agent| {
        agent.use_tool("screenshot", json!({}), "");
        agent.history[2]["content"][0]["content"] = json!([{"type": "image", "source": source}]);
    });
    assert!((100..300).contains(&in_result), "{in_result}");
}

#[test]
fn estimate_skew_a_pdf_costs_by_its_pages() {
    let cost = |pages: usize, padding: usize| {
        let file = format!("%PDF-1.4 /Type /Pages {}{}", "/Type /Page ".repeat(pages), " ".repeat(padding));
        let source = json!({"type": "base64", "media_type": "application/pdf", "data": STANDARD.encode(file)});
        let message = json!({"role": "user", "content": [{"type": "document", "source": source}]});
        growth("anthropic", |agent| agent.history.push(message))
    };
    assert_eq!(cost(10, 0), cost(10, 500_000));
    assert!((25_000..45_000).contains(&cost(10, 0)) && cost(1, 0) < 4_500, "{}", cost(10, 0));
}

#[test]
fn estimate_skew_tools_and_the_system_prompt_count() {
    for format in FORMATS {
        let (long, model) = (prose("rule", 30_000), Setup::new(format, 0).model);
        for (system, description) in [(long.as_str(), "Reads."), ("Be brief.", &long)] {
            let tokens = growth(format, |agent| {
                let tools = [write::tool(format, "Read", description)];
                (agent.head, agent.history) = write::opening(format, model, system, 1_000, &tools);
                agent.user("Hello.");
            });
            assert!((22_000..42_000).contains(&tokens), "{format}: {tokens}");
        }
    }
}

#[test]
fn estimate_skew_usage_corrects_the_estimate() {
    let mut agent = Setup::new("openai-chat", 1_000_000).start();
    let mut error = 1.0;
    for _ in 0..8 {
        agent.read_files(1, 2_000);
        let sent = agent.offer();
        let reported = sent.accepted.input * 2;
        error = (number(&sent.plan["tokens_after"]) as f64 / reported as f64 - 1.0).abs();
        agent.observe(write::usage("openai-chat", reported, 0, 0));
    }
    assert!(error < 0.03, "{error}");
}

#[test]
fn usage_misread_cached_tokens_count_once_in_every_spelling() {
    for format in FORMATS {
        let mut agent = Setup::new(format, 1_000_000).start();
        agent.user(&prose("paste", 100_000));
        agent.offer();
        agent.observe(write::usage(format, 100_000, 40_000, 0));
        let usage = last_usage(&agent);
        assert_eq!((&usage["input"], &usage["cache_read"]), (&json!(100_000), &json!(40_000)), "{format}");
        assert_eq!(usage["trusted"], true, "{format}");
    }
}

#[test]
fn usage_misread_a_sum_over_many_calls_is_distrusted() {
    for window in [32_000, 1_000_000] {
        let mut agent = Setup::new("anthropic", window).start();
        let input = agent.work(4, 1_500)[3].accepted.input;
        agent.read_files(1, 50);
        agent.offer();
        agent.observe(write::usage("anthropic", input * 12, 0, 0));
        assert_eq!(last_usage(&agent)["trusted"], false);
        assert!(estimate(&mut agent) < input * 11 / 10);
    }
}

#[test]
fn usage_misread_usage_from_before_an_edit_does_not_compact_again() {
    let mut agent = Setup::new("anthropic", 32_000).completes().only(&["full_compact"]).start();
    agent.read_files(20, 1_000);
    let before = agent.offer().accepted.input;
    agent.compact().unwrap();
    agent.observe(write::usage("anthropic", before, 0, 0));
    let sent = agent.work(1, 50).remove(0);
    assert!(sent.edits().is_empty());
    assert!(number(&sent.plan["tokens_after"]) < sent.accepted.input * 3 / 2);
}

#[test]
fn late_overflow_room_is_kept_for_the_output() {
    let mut agent = Setup::new("anthropic", 32_000).keeps_results().start();
    agent.read_files(16, 1_000);
    assert!(agent.send().accepted.input > 12_000);
    agent.head["max_tokens"] = 20_000.into();
    assert!(agent.send().accepted.input <= 12_000);
}

#[test]
fn late_overflow_the_real_limit_is_learnt_in_each_providers_words() {
    let wordings = [
        "prompt is too long: 31000 tokens > 20000 maximum",
        "This model's maximum context length is 20000 tokens. However, your messages resulted in 31000 tokens.",
        "The input token count (31000) exceeds the maximum number of tokens allowed (20000).",
        r#"{"type":"exceed_context_size_error","n_prompt_tokens":31000,"n_ctx":20000}"#,
    ];
    for wording in wordings {
        let mut agent = Setup::new("openai-chat", 64_000).keeps_results().start();
        agent.read_files(30, 1_000);
        assert!(agent.offer().accepted.input > 20_000);
        assert!(reject(&mut agent, 400, wording, 0), "{wording}");
        assert!(agent.send().accepted.input <= 20_000, "{wording}");
        agent.reopen();
        agent.read_files(25, 1_000);
        assert!(agent.send().accepted.input <= 20_000, "{wording}");
    }
}

#[test]
fn late_overflow_retries_shrink_and_end() {
    let mut agent = Setup::new("openai-responses", 200_000).keeps_results().start();
    agent.read_files(60, 1_000);
    let mut sizes = vec![agent.offer().accepted.input];
    while reject(&mut agent, 400, "context_length_exceeded", sizes.len() as u32 - 1) {
        sizes.push(agent.offer().accepted.input);
        assert!(sizes.len() <= 6);
    }
    assert!(sizes.len() > 1 && sizes[1] < sizes[0], "{sizes:?}");
}

#[test]
fn late_overflow_a_quota_error_changes_nothing() {
    let mut agent = Setup::new("openai-chat", 64_000).keeps_results().start();
    agent.read_files(30, 1_000);
    let before = agent.offer();
    assert!(!reject(&mut agent, 429, "Rate limit reached on tokens per day: Limit 20000, Requested 31000.", 0));
    assert!(!reject(&mut agent, 400, "Invalid value for temperature.", 0));
    assert_eq!(agent.offer().request, before.request);
}

#[test]
fn stale_thinking_is_dropped_and_retried_once() {
    let mut agent = Setup::new("anthropic", 32_000).model(BOUND_MODEL).start();
    agent.push(Role::Assistant, &[Part::Thinking("from elsewhere".into()), Part::text("Which branch?")]);
    agent.user("main");
    agent.prepare().unwrap();
    let message = "messages.1.content.0: The block is bound to a different conversation.";
    assert!(reject(&mut agent, 400, message, 0));
    assert!(agent.offer().shows("Which branch?"));
    assert!(!reject(&mut agent, 400, message, 1));
}

#[test]
fn byte_limit_old_media_leaves_until_the_body_fits() {
    const CAP: usize = 320_000;
    for format in FORMATS {
        let setup = Setup::new(format, 1_000_000).settings(json!({"profile": {"max_body_bytes": CAP}}));
        let mut agent = setup.completes().start();
        for shot in 0..40 {
            agent.push(Role::Assistant, &[Part::text("And now?")]);
            agent.push(Role::User, &[Part::Image(image(shot, 10_000))]);
        }
        let sent = agent.send();
        assert!(sent.request.to_string().len() <= CAP, "{format}");
        assert!(matches!(sent.parts().last(), Some(Part::Image(_))), "{format}");
        agent.compact().ok();
        assert!(agent.host.jobs.iter().all(|job| job["request"].to_string().len() <= CAP), "{format}");
    }
}

#[test]
fn byte_limit_the_count_of_images_is_capped_too() {
    let images = |count: usize| {
        let mut agent = Setup::new("anthropic", 200_000).settings(json!({"profile": {"max_images": 10}})).start();
        for shot in 0..count {
            agent.push(Role::Assistant, &[Part::text("And now?")]);
            agent.push(Role::User, &[Part::Image(image(shot, 100))]);
        }
        agent.send().parts().filter(|part| matches!(part, Part::Image(_))).count()
    };
    assert_eq!(images(10), 10);
    assert!((1..=10).contains(&images(11)));
}

#[test]
fn giant_item_a_result_or_a_paste_of_twice_the_window_is_paged() {
    for format in FORMATS {
        let mut agent = Setup::new(format, 8_000).start();
        agent.read_files(1, 16_000);
        assert!(agent.send().shows("part1 holds"), "{format}");
        agent.exchange("Send me the log.", &prose("paste", 16_000));
        assert!(agent.send().shows("paste holds"), "{format}");
        agent.exchange("I see.", "So what now?");
        assert!(agent.send().shows("So what now?"), "{format}");
    }
}

#[test]
fn giant_item_a_batch_has_a_total_cap() {
    let mut agent =
        Setup::new("anthropic", 32_000).settings(json!({"tiers": {"page": {"above_tokens": 3_000}}})).start();
    let ids: Vec<_> = (0..20).map(|_| agent.next_id()).collect();
    agent.push(Role::Assistant, &ids.iter().map(|id| Part::call(id, "Read", json!({}))).collect::<Vec<_>>());
    agent.push(Role::User, &ids.iter().map(|id| Part::result(id, "Read", &prose(id, 2_500))).collect::<Vec<_>>());
    let sent = agent.send();
    assert!(ids.iter().all(|id| sent.shows(&format!("{id} holds"))));
    assert_eq!(sent.reason("page"), "too_large");
}

#[test]
fn thrash_a_fixed_part_that_does_not_fit_is_an_error_with_sizes() {
    let setup = Setup { system: prose("rule", 9_000), ..Setup::new("anthropic", 8_000) };
    let mut agent = setup.completes().only(&["full_compact"]).start();
    agent.read_files(12, 500);
    for _ in 0..5 {
        let error = agent.prepare().err().unwrap();
        assert_eq!(error["code"], "window_too_small");
        assert!(string(&error["message"]).contains("system"), "{error}");
    }
    assert!(agent.host.jobs.is_empty());
    agent.head["system"] = "Be brief.".into();
    agent.send();
}

#[test]
fn thrash_a_pass_ends_well_below_the_limit_and_a_repeat_does_nothing() {
    for preset in ["balanced", "classic"] {
        let mut agent = Setup::new("anthropic", 32_000).settings(json!({"preset": preset})).completes().start();
        agent.read_files(40, 1_000);
        let (first, jobs) = (agent.offer(), agent.host.jobs.len());
        assert!(number(&first.plan["tokens_after"]) < number(&first.plan["limit"]) * 3 / 4, "{preset}");
        let again = agent.offer();
        assert!(
            again.edits().is_empty() && again.request == first.request && agent.host.jobs.len() == jobs,
            "{preset}"
        );
    }
}

#[test]
fn thrash_little_room_does_not_mean_a_summary_at_every_step() {
    let setup = Setup { system: prose("rule", 12_000), ..Setup::new("anthropic", 16_000) };
    let mut agent = setup.settings(json!({"preset": "classic"})).completes().start();
    agent.work(30, 100);
    assert!(agent.host.jobs_of("summary").len() <= 3, "{}", agent.host.jobs.len());
}

#[test]
fn thrash_the_plan_says_when_a_summary_leaves_too_little_room() {
    let setup = Setup { system: prose("rule", 22_000), ..Setup::new("anthropic", 32_000) };
    let mut agent = setup.completes().only(&["full_compact"]).start();
    agent.work(2, 100);
    agent.read_files(30, 400);
    assert_eq!(agent.send().reason("full_compact"), "will_retrigger");
}
