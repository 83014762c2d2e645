//! Notes hold all that the assistant has agreed to, whenever the user returns and however the model fails.

use std::cell::Cell;
use std::rc::Rc;

use serde_json::{Value, json};

use crate::support::MINUTE;
use crate::support::agent::{Agent, Sent, Setup};
use crate::support::text::prose;

const TURNS: usize = 60;

fn agreement(turn: usize) -> String {
    format!("Agreed on item{turn}.")
}

/// Notes with every agreement that the job was shown.
fn faithful_notes(job: &Value) -> Value {
    let shown = job["request"].to_string();
    let agreements: Vec<_> = (0..TURNS).map(agreement).filter(|agreement| shown.contains(agreement)).collect();
    format!("# Agreements\n{}", agreements.join("\n")).into()
}

fn chatting() -> Agent {
    let mut agent = Setup::new("anthropic", 64_000).completes().start();
    agent.host.model = Box::new(|job| Ok(faithful_notes(job)));
    agent
}

fn turn(agent: &mut Agent, number: usize, minutes: i64) -> Sent {
    agent.exchange(&format!("{} {}", agreement(number), prose(&format!("reply{number}"), 800)), "Go on.");
    agent.now += minutes * MINUTE;
    agent.send()
}

#[test]
fn no_words_leave_at_a_pause_ahead_of_their_notes() {
    for pause_every in [1, 21] {
        let (mut agent, mut folds) = (chatting(), 0);
        for number in 0..TURNS {
            let sent = turn(&mut agent, number, if number % pause_every == 0 { 600 } else { 0 });
            assert!((0..=number).all(|earlier| sent.shows(&agreement(earlier))), "turn {number}");
            folds += usize::from(sent.acted("memory") || sent.acted("snip"));
        }
        assert!(folds > 0);
    }
}

/// One step of an agent that reads much, and now and then agrees to something at length.
fn read_and_agree(agent: &mut Agent, number: usize) {
    agent.read_files(1, 2_500);
    agent.exchange(&format!("{} {}", agreement(number), prose(&format!("reply{number}"), 500)), "Go on.");
}

#[test]
fn a_sudden_pause_is_used_for_a_fold_whose_ledger_holds_the_words_until_there_are_notes() {
    let mut agent = Setup::new("anthropic", 200_000).completes().start();
    agent.host.model = Box::new(|job| Ok(faithful_notes(job)));
    agent.send();
    for first in [0, 12, 24] {
        (first..first + 12).for_each(|number| read_and_agree(&mut agent, number));
        agent.now += 600 * MINUTE;
        let sent = agent.send();
        assert!(sent.accepted.input < 20_000, "{} from {first}", sent.accepted.input);
        assert!((0..first + 12).all(|number| sent.shows(&agreement(number))), "from {first}");
        assert!(agent.host.notes.contains(&agreement(first + 9)));
    }
}

#[test]
fn notes_are_kept_where_a_clock_in_the_system_prompt_leaves_the_cache_cold() {
    let mut agent = Setup::new("anthropic", 200_000).completes().start();
    agent.host.model = Box::new(|job| Ok(faithful_notes(job)));
    for number in 0..30 {
        agent.head["system"] = format!("It is 10:{number:02}.").into();
        read_and_agree(&mut agent, number);
        let sent = agent.send();
        assert!(
            sent.accepted.input < 30_000 && (0..=number).all(|earlier| sent.shows(&agreement(earlier))),
            "{number}"
        );
    }
    assert!((1..=6).contains(&agent.host.jobs.len()), "{}", agent.host.jobs.len());
}

#[test]
fn a_chat_that_a_new_session_takes_over_loses_no_words_for_longer_than_notes_take() {
    for (window, steps_without) in [(200_000, 0), (32_000, 1)] {
        let mut agent = Setup::new("anthropic", window).completes().start();
        agent.host.model = Box::new(|job| Ok(faithful_notes(job)));
        (0..15).for_each(|number| read_and_agree(&mut agent, number));
        let lacking = (15..20).filter(|&number| {
            let sent = turn(&mut agent, number, 1);
            !(0..=number).all(|earlier| sent.shows(&agreement(earlier)))
        });
        assert_eq!(lacking.count(), steps_without, "{window}");
    }
}

#[test]
fn neither_a_summary_nor_a_pin_makes_notes_late() {
    for compacts in [true, false] {
        let mut agent = chatting();
        assert!((0..TURNS).any(|number| turn(&mut agent, number, 0).acted("memory")));
        (0..6).for_each(|number| drop(turn(&mut agent, number, 0)));
        if compacts {
            agent.host.command("compact", json!({"now": agent.now, "focus": "the items"})).unwrap();
        } else {
            agent.host.command("pin", json!({"text": agreement(3)})).unwrap();
        }
        let sent = turn(&mut agent, 0, 0);
        assert!(!sent.acted("memory") && sent.shows("<ebbline-summary") == compacts, "{compacts}");
    }
}

#[test]
fn an_edit_of_the_users_last_message_is_not_taken_for_a_cold_cache() {
    let mut agent = Setup::new("anthropic", 200_000).start();
    let last = (0..22).map(|number| turn(&mut agent, number, 0)).last().unwrap();
    agent.history.pop();
    agent.user("Stop there.");
    let sent = agent.send();
    assert!(!sent.acted("snip") && sent.accepted.read + 2_000 > last.accepted.input, "{}", sent.plan["reasons"]);
}

#[test]
fn the_rounds_that_a_fold_has_kept_call_for_no_notes_straight_after_it() {
    let mut agent = Setup::new("anthropic", 32_000).completes().start();
    agent.host.model = Box::new(|job| Ok(faithful_notes(job)));
    let mut folds = 0;
    for number in 0..30 {
        agent.exchange(&format!("{} {}", agreement(number), prose("reply", 2_000)), "Go on.");
        let jobs = agent.host.jobs.len();
        let has_folded = agent.send().acted("memory");
        assert!(!has_folded || agent.host.jobs.len() == jobs, "turn {number}");
        folds += usize::from(has_folded);
    }
    assert!(folds > 1);
}

#[test]
fn notes_catch_up_on_what_left_while_the_model_was_down() {
    let (mut agent, is_down) = (chatting(), Rc::new(Cell::new(true)));
    let outage = Rc::clone(&is_down);
    agent.host.model = Box::new(move |job| if outage.get() { Err("overloaded") } else { Ok(faithful_notes(job)) });
    let during: Vec<_> = (0..26).map(|number| turn(&mut agent, number, 600)).collect();
    assert!(!during[25].shows(&agreement(0)));
    is_down.set(false);
    let after: Vec<_> = (26..TURNS).map(|number| turn(&mut agent, number, 600)).collect();
    assert!((0..TURNS).all(|number| after[after.len() - 1].shows(&agreement(number))));
}

#[test]
fn a_fold_that_pays_waits_for_notes_too() {
    let mut agent = Setup::new("anthropic", 200_000).completes().start();
    agent.host.model = Box::new(|job| Ok(faithful_notes(job)));
    let folds = (0..TURNS).filter(|&number| {
        agent.use_tool("Read", json!({"part": number}), &prose("read", 3_000 * (number % 4)));
        let sent = turn(&mut agent, number, 0);
        assert!((0..=number).all(|earlier| sent.shows(&agreement(earlier))), "turn {number}");
        sent.acted("memory")
    });
    assert!(folds.count() > 1);
}

#[test]
fn notes_are_used_however_much_of_the_ledger_the_users_words_take() {
    let mut agent = Setup::new("anthropic", 16_000).completes().start();
    agent.host.model = Box::new(|job| Ok(faithful_notes(job)));
    for number in 0..TURNS {
        agent.exchange(&format!("{} {}", agreement(number), prose("reply", 300)), &prose(&format!("ask{number}"), 600));
        agent.now += MINUTE;
        let sent = agent.send();
        assert!((0..=number).all(|earlier| sent.shows(&agreement(earlier))), "turn {number}");
    }
}

#[test]
fn a_first_answer_that_is_no_notes_stands_for_nothing() {
    let mut agent = chatting();
    agent.host.model = Box::new(|_| Ok("No notes are needed.".into()));
    assert!((0..TURNS).all(|number| !turn(&mut agent, number, 0).shows("<ebbline-notes")));
    assert!(!agent.host.jobs.is_empty());
}

#[test]
fn an_answer_that_is_no_notes_leaves_the_earlier_ones() {
    for answer in [
        "No changes are needed.\n\nThe notes are up to date.",
        "I'm sorry, but I can't help with that.\nAnything else?",
    ] {
        let mut agent = chatting();
        (0..30).for_each(|number| drop(turn(&mut agent, number, 600)));
        let (notes, jobs) = (agent.host.notes.clone(), agent.host.jobs.len());
        agent.host.model = Box::new(move |_| Ok(answer.into()));
        (30..TURNS).for_each(|number| drop(turn(&mut agent, number, 600)));
        assert!(agent.host.jobs.len() > jobs && notes.contains(&agreement(0)));
        assert_eq!(agent.host.notes, notes);
    }
}

#[test]
fn notes_within_the_words_that_were_asked_for_are_whole_and_longer_ones_are_cut_with_a_mark() {
    for (lines, ending) in [(40, "# План"), (300, "договорились подтвердить\n[…]")] {
        let mut agent = chatting();
        let line = "Сегодня стороны окончательно согласовали цену, сроки и договорились подтвердить\n";
        agent.host.model =
            Box::new(move |_| Ok(format!("Let me think.\n</think>\n{}# План", line.repeat(lines)).into()));
        (0..25).for_each(|number| drop(turn(&mut agent, number, 600)));
        assert!(agent.host.notes.starts_with("Сегодня") && agent.host.notes.ends_with(ending), "{}", agent.host.notes);
    }
}

fn wants_notes(preset: &str, mut step: impl FnMut(&mut Agent, usize)) -> bool {
    let mut agent = Setup::new("anthropic", 64_000).settings(json!({"preset": preset})).completes().start();
    let folds = (0..30).filter(|number| {
        step(&mut agent, *number);
        let sent = agent.send();
        sent.acted("snip") || sent.acted("memory")
    });
    assert!(folds.count() > 0);
    !agent.host.jobs.is_empty()
}

fn run_command(agent: &mut Agent, remark: &str, script: &str, number: usize) {
    let output = format!("<returncode>0</returncode>\n<output>\n{}\n</output>", prose(&format!("out{number}"), 1_500));
    agent.exchange(&format!("{remark}\n```bash\n{script}\n```"), &output);
}

#[test]
fn a_command_in_a_reply_calls_for_no_notes() {
    assert!(!wants_notes("balanced", |agent, number| run_command(agent, "Next.", &prose("script", 400), number)));
}

#[test]
fn frugal_takes_fewer_notes_of_remarks_between_calls_and_as_many_of_answers() {
    let remarks = |agent: &mut Agent, number| run_command(agent, &prose("remark", 150), "make", number);
    assert!(wants_notes("balanced", remarks) && !wants_notes("frugal", remarks));
    assert!(wants_notes("frugal", |agent, number| {
        agent.use_tool("Read", json!({"part": number}), &prose("read", 1_500));
        agent.exchange(&prose("answer", 150), "Go on.");
    }));
}

/// The size of the largest request in a chat of long replies, whose user is always away for so many minutes.
fn largest_request(agent: &mut Agent, reply_tokens: usize, minutes: i64) -> usize {
    let sizes = (0..TURNS).map(|number| {
        agent.exchange(&prose(&format!("reply{number}"), reply_tokens), "Go on.");
        agent.now += minutes * MINUTE;
        agent.send().accepted.input
    });
    sizes.max().unwrap()
}

#[test]
fn a_pause_that_the_longer_lifetime_outlasts_calls_for_no_notes() {
    let mut agent = Setup::new("anthropic", 200_000).completes().start();
    largest_request(&mut agent, 2_500, 10);
    assert!((1..=5).contains(&agent.host.jobs.len()), "{}", agent.host.jobs.len());
}

#[test]
fn a_cache_that_is_always_cold_makes_notes_pay_early() {
    let largest = largest_request(&mut Setup::new("openai-chat", 200_000).completes().start(), 2_500, 600);
    assert!(largest < 30_000, "{largest}");
}

#[test]
fn notes_are_written_in_a_window_that_holds_only_a_few_replies() {
    let mut agent = Setup::new("openai-chat", 8_000).completes().start();
    largest_request(&mut agent, 2_000, 0);
    assert!(!agent.host.notes.is_empty());
}

#[test]
fn notes_that_keep_failing_or_are_abandoned_are_tried_ever_more_seldom() {
    for is_abandoned in [false, true] {
        let (mut agent, mut tries) = (Setup::new("anthropic", 16_000).completes().start(), 0);
        agent.host.model = Box::new(|_| Err("overloaded"));
        for number in 0..100 {
            agent.exchange(&prose(&format!("reply{number}"), 800), "Go on.");
            agent.now += 15 * MINUTE;
            agent.offer();
            for job in agent.host.take_jobs(agent.now) {
                tries += 1;
                if !is_abandoned {
                    agent.host.run_job(&job, agent.now);
                }
            }
        }
        assert!((3..=15).contains(&tries), "{is_abandoned}: {tries}");
    }
}

#[test]
fn remarks_between_calls_do_not_push_an_answer_out_of_a_frugal_ledger() {
    let mut agent = Setup::new("anthropic", 64_000).settings(json!({"preset": "frugal"})).completes().start();
    agent.exchange("We agreed on the blue one.", "Go on.");
    (0..25).for_each(|number| run_command(&mut agent, &prose("remark", 150), "make", number));
    agent.now += 120 * MINUTE;
    let sent = agent.send();
    assert!(sent.acted("snip") && sent.shows("the blue one"));
}
