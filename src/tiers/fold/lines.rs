//! A ledger's line for each thing that was done.

use crate::base::arithmetic::fair_share;
use crate::base::wrapper::{gist, gist_of_ends};
use crate::facts::Context;
use crate::model::reference::Ref;
use crate::model::settings::ToolPolicy;
use crate::recall::action::Effect;
use crate::recall::part::{Part, Placed, Source};
use crate::recall::staleness::{Outdated, Updates};
use crate::view::ledger::Entry;

/// There is room for a whole command, which the agent may well want to run again.
const ARGUMENT_CHARS: usize = 300;
/// Of a longer text with several lines, only so much is shown.
const TEXT_CHARS: usize = 60;
/// Where the arguments are too long together, each still has this much.
const LEAST_ARGUMENT_CHARS: usize = 40;
const MOST_ARGUMENTS: usize = 16;
/// The value of such an argument says what it is, so a line leaves its name out if it is the only one.
const PLAIN_ARGUMENTS: [&str; 6] = ["command", "cmd", "query", "pattern", "url", "input"];
const NAME_CHARS: usize = 128;
/// When there is no room for every line, one for a call that may have changed something lasts this many times as long.
const CHANGES_LAST: usize = 4;
/// Up to this many exchanges may repeat by turns. Fewer repeats than the second figure are listed in full.
const LONGEST_CYCLE: usize = 3;
const FEWEST_COUNTED: usize = 3;
/// A long call is compared with this many before it, and is like one that ends with so many of the same bytes.
const CALLS_COMPARED: usize = 4;
const SAME_END_BYTES: usize = 16;

/// A call and its result.
#[derive(Debug, Clone, Copy)]
pub(super) struct Exchange<'a> {
    pub call: Placed<'a>,
    pub result: Option<Placed<'a>>,
    /// How often it happened, and its last call.
    times: usize,
    last: Placed<'a>,
    /// How often the user had spoken. A run ends where they do, since they may have asked for the same again.
    requests: usize,
    updates: &'a Updates,
    /// Its arguments from about where they differ from those of a call nearby that starts and ends in the same way.
    difference: &'a str,
}

/// The exchanges that begin in these messages, in order.
pub(super) fn exchanges<'a>(cx: &Context<'a>, messages: &[usize], updates: &'a Updates) -> Vec<Exchange<'a>> {
    let (mut exchanges, mut requests) = (Vec::<Exchange<'a>>::new(), 0);
    for placed in messages.iter().flat_map(|index| cx.archive.parts(*index)) {
        requests += usize::from(placed.source == Source::User);
        if placed.source.is_action() {
            let mut new =
                Exchange { call: placed, result: None, times: 1, last: placed, requests, updates, difference: "" };
            for earlier in exchanges.iter_mut().rev().take(CALLS_COMPARED) {
                let commands = [earlier.call.part.command(), placed.part.command()];
                if let Some(at) = hidden_difference(commands) {
                    [earlier.difference, new.difference] = commands.map(|command| &command[at..]);
                    break;
                }
            }
            exchanges.push(new);
        } else if let Some(call) = cx.archive.cause(placed) {
            let since_the_call = exchanges.iter_mut().rev().take_while(|exchange| exchange.call.index >= call.index);
            since_the_call
                .filter(|exchange| exchange.call.reference == call.reference)
                .for_each(|exchange| exchange.result = Some(placed));
        }
    }
    counted(&exchanges)
}

/// A byte a little ahead of where two long commands first differ, if their starts and their ends are the same.
fn hidden_difference([one, other]: [&str; 2]) -> Option<usize> {
    let [own_end, others_end] = [one, other].map(|command| command.as_bytes().last_chunk::<SAME_END_BYTES>());
    let may_be_cut = one.len().max(other.len()) > ARGUMENT_CHARS && own_end == others_end;
    let at = may_be_cut.then(|| one.bytes().zip(other.bytes()).position(|(one, other)| one != other))??;
    (TEXT_CHARS / 2..=at.saturating_sub(TEXT_CHARS / 2)).rfind(|start| one.is_char_boundary(*start))
}

/// Lists only the first turn of each cycle that repeats, as when an agent waits and asks again.
fn counted<'a>(mut rest: &[Exchange<'a>]) -> Vec<Exchange<'a>> {
    let mut counted = Vec::new();
    while !rest.is_empty() {
        let with_times = |length: usize| {
            let repeated = rest.iter().zip(&rest[length.min(rest.len())..]).take_while(|(one, next)| one.is_like(next));
            (length, 1 + repeated.count() / length)
        };
        let (length, times) =
            (1..=LONGEST_CYCLE).map(with_times).find(|(_, times)| *times >= FEWEST_COUNTED).unwrap_or((1, 1));
        let (run, after) = rest.split_at(length * times);
        for (first, last) in run.iter().zip(&run[run.len() - length..]) {
            counted.push(Exchange { times, last: last.last, ..*first });
        }
        rest = after;
    }
    counted
}

/// For each exchange, whether it is among the latest and weightiest that fit `cap` tokens. One in a message
/// that a model's text has told of needs no line.
pub(super) fn that_fit(
    cx: &Context<'_>,
    exchanges: &[Exchange<'_>],
    cap: u64,
    is_told: &dyn Fn(usize) -> bool,
) -> Vec<bool> {
    let age = |at: &usize| {
        let Exchange { call, result, .. } = exchanges[*at];
        let lasts = call.part.action().effect != Effect::Looks || result.is_some_and(|result| result.part.failed);
        (exchanges.len() - at) * if lasts { 1 } else { CHANGES_LAST }
    };
    let mut order: Vec<_> = (0..exchanges.len()).filter(|at| !is_told(exchanges[*at].call.index)).collect();
    order.sort_by_cached_key(age);
    let (mut fits, mut size) = (vec![false; exchanges.len()], 0);
    for at in order {
        size += exchanges[at].entry(cx).tokens();
        if size > cap {
            break;
        }
        fits[at] = true;
    }
    fits
}

impl Exchange<'_> {
    fn is_like(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|Self { call, result, requests, .. }| {
            (*requests, call.part.tool(), call.part.command(), result.map(|result| &result.part.text))
        });
        own == others
    }

    /// Whether the line shows all of the call's arguments.
    pub(super) fn is_shown_whole(&self) -> bool {
        let command = self.call.part.command().trim_end();
        command.len() <= ARGUMENT_CHARS
            && (!self.call.part.tool().is_empty() || !command.contains('\n'))
            && !command.contains(":\n")
            && command.lines().nth(MOST_ARGUMENTS).is_none()
    }

    pub(super) fn entry(&self, cx: &Context<'_>) -> Entry {
        self.entry_beside(cx, &|_| false)
    }

    /// The line where `is_excerpted` says of the call, or of the result, that an excerpt shows what the line would.
    pub(super) fn entry_beside(&self, cx: &Context<'_>, is_excerpted: &dyn Fn(Ref) -> bool) -> Entry {
        let (index, part) = (self.call.index, self.call.part);
        let call = match part.tool() {
            "" => format!("ran({})", self.told_apart(whole_or_ends(part.command()))),
            tool if part.file.is_empty() && is_excerpted(self.call.reference) => {
                format!("{}(…)", gist(tool, NAME_CHARS))
            }
            tool => format!("{}({})", gist(tool, NAME_CHARS), self.told_apart(arguments(part))),
        };
        let times = match self.times {
            1 => String::new(),
            times => format!(" ({times} times until {})", Ref::Message(self.last.index)),
        };
        let Some(result) = self.result else { return Entry::Remark { index, text: call + &times } };
        let (failed, is_a_read) = (result.part.failed, !part.file.is_empty() && part.action().effect == Effect::Looks);
        let preview = match () {
            () if is_excerpted(result.reference) || cx.policy(&part.name) == ToolPolicy::Rerunnable && !failed => {
                String::new()
            }
            () if result.part.text.is_empty() && result.part.attachments > 0 => ": an attachment".into(),
            () if is_a_read && result.part.passages().len() > 1 && !result.part.seems_failed() => {
                format!(": {} lines", result.part.text.lines().count())
            }
            () => format!("{}: {}", if failed { "" } else { self.warning(cx, result) }, result.part.preview()),
        };
        let outcome = format!("{times}{}{preview}", if failed { " failed" } else { "" });
        Entry::Exchange { index, call, result: result.reference, outcome }
    }

    fn told_apart(&self, arguments: String) -> String {
        let difference = gist(self.difference, TEXT_CHARS);
        if arguments.contains(difference.trim_end_matches('…')) {
            arguments
        } else {
            format!("{arguments}, with …{difference}")
        }
    }

    /// Says if what a result shows has changed since.
    fn warning(&self, cx: &Context<'_>, result: Placed<'_>) -> &'static str {
        let only_shows = self.call.part.action().only_shows;
        match only_shows.then(|| self.updates.why_outdated(cx.archive, result, self.last)).flatten() {
            Some(Outdated::FileChanged(_)) => " (written to since)",
            Some(Outdated::FilesMayHaveChanged(_) | Outdated::RecordMayHaveChanged(_)) => " (perhaps changed since)",
            _ => "",
        }
    }
}

/// The arguments of one line each, the start of the first that has several, and the file if it is cut from those.
fn arguments(call: &Part) -> String {
    let (short, long) = call.command().split_once(":\n").unwrap_or((call.command(), ""));
    let mut listed = match short.split_once(": ") {
        Some((name, value))
            if long.is_empty() && !short.contains('\n') && (value == call.file || PLAIN_ARGUMENTS.contains(&name)) =>
        {
            gist_of_ends(value, ARGUMENT_CHARS)
        }
        _ => each_in_its_share(short, call.action().effect),
    };
    if !long.is_empty() && !listed.ends_with('…') {
        let text = if call.file.is_empty() { whole_or_ends(long) } else { gist(long, TEXT_CHARS / 2) };
        listed = format!("{listed}: {text}");
    }
    if listed.contains(&call.file) { listed } else { format!("{}, {listed}", gist(&call.file, ARGUMENT_CHARS)) }
}

/// Two queries may differ only in the middle, so one of several lines is whole where it fits.
fn whole_or_ends(text: &str) -> String {
    gist_of_ends(text, if text.trim_end().len() <= ARGUMENT_CHARS { ARGUMENT_CHARS } else { 2 * TEXT_CHARS })
}

/// One long argument, such as a reason, must not hide the short ones that tell the call from others.
fn each_in_its_share(arguments: &str, effect: Effect) -> String {
    // Some hosts fill in every argument. An empty one matters only where it may clear something.
    let matters = |line: &&str| effect != Effect::Looks || !line.ends_with(": ");
    let lines = || arguments.lines().take(MOST_ARGUMENTS).filter(matters);
    let share = fair_share(lines().map(|line| line.len() as u64).collect(), ARGUMENT_CHARS as u64);
    let chars = share.clamp(LEAST_ARGUMENT_CHARS as u64, ARGUMENT_CHARS as u64) as usize;
    let more = arguments.lines().nth(MOST_ARGUMENTS).map(|_| "…".into());
    lines().map(|line| gist_of_ends(line, chars)).chain(more).collect::<Vec<_>>().join(", ")
}
