//! What returns after a summary, so that the agent can go on at once: its plan, and the files that it last worked on.

use super::fold;
use crate::base::wrapper::gist;
use crate::facts::Facts;
use crate::model::edit::Tier as TierId;
use crate::recall::action::sets_the_plan;
use crate::view::ledger::{Entry, Topic};
use crate::view::pairing::Pair;

const PATH_CHARS: usize = 300;

/// Returns the entries to put after the summary of the `leaving` rounds, and the paths of the files among them.
pub(super) fn entries(facts: &Facts<'_>, leaving: &[usize], most_files: usize) -> (Vec<Entry>, Vec<String>) {
    let (cx, view) = (facts.cx, &*facts.view);
    let goes = |pair: &&Pair| leaving.binary_search(&facts.round_of(pair.call.item)).is_ok();
    let worked = || facts.pairing.pairs.iter().rev().filter(|pair| !view.block(pair.result).failed);
    let latest_plan = worked().find(|pair| sets_the_plan(&view.block(pair.call).name));
    let plan = match latest_plan {
        Some(pair) => Some(pair).filter(goes).map(|pair| Entry::passage(Topic::Plan, &view.block(pair.call).text)),
        None => fold::earlier_entries(facts).into_iter().rfind(|entry| entry.topic() == Some(&Topic::Plan)),
    };
    let mut paths: Vec<String> = Vec::new();
    for call in worked().filter(goes).map(|pair| view.block(pair.call)) {
        // Search tools take a folder under the same argument.
        let is_search =
            ["grep", "glob", "search", "list", "find"].iter().any(|word| call.name.to_ascii_lowercase().contains(word));
        if paths.len() < most_files && !call.file.is_empty() && !is_search && !paths.contains(&call.file) {
            paths.push(call.file.clone());
        }
    }
    // A read shows a file in its result, and a write in its arguments. An edit shows only a part, so the longest counts.
    let last_seen = |path: &str| {
        let lasts = |pair: &&Pair| goes(pair) || pair.result.item < facts.settled_items;
        let pairs = worked().filter(lasts).filter(|pair| view.block(pair.call).file == path);
        let whole = pairs.filter(|pair| view.slot(pair.result).replaced != Some(TierId::Microcompact));
        let shown = whole.map(|pair| [pair.call, pair.result].map(|at| view.block(at))).map(|[call, result]| {
            if call.tokens > result.tokens && call.text.lines().count() > 3 { call } else { result }
        });
        let shown: Vec<_> = shown.collect();
        let longest = shown.iter().map(|block| block.tokens).max()?;
        shown.into_iter().find(|block| block.tokens >= longest / 2).map(|block| block.text.clone())
    };
    let file = |path: &String| {
        let (text, current) = match cx.restored.and_then(|files| files.get(path)) {
            Some(Some(fresh)) => (fresh.clone(), true),
            _ => (last_seen(path)?, false),
        };
        Some(Entry::passage(Topic::File { path: gist(path, PATH_CHARS), current }, &text))
    };
    let mut entries: Vec<_> = plan.into_iter().chain(paths.iter().filter_map(file)).collect();
    let share = cx.budget.restored() / entries.len().max(1) as u32;
    entries.iter_mut().for_each(|entry| entry.shorten(share));
    (entries, paths)
}
