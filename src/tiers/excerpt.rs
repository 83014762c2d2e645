//! The entry for the chosen passages of one source, and its label.

use std::ops::Range;

use crate::base::wrapper::gist;
use crate::recall::archive::Archive;
use crate::recall::part::{Placed, Source};
use crate::recall::search;
use crate::recall::staleness::Outdated;
use crate::recall::stretches::{self, Ends};
use crate::view::ledger::{Entry, Topic};

const LABEL_CHARS: usize = 48;

/// `stretches` are bytes of the source, in order. `from` says what the source is, and `outdated` why it may no longer
/// be true, if it may not.
pub(super) fn entry(placed: Placed<'_>, stretches: &[Range<usize>], from: String, outdated: Option<Outdated>) -> Entry {
    let outdated = outdated.as_ref().map(Outdated::to_string).unwrap_or_default();
    let text = stretches::shown(&placed.part.text, stretches, Ends::Marked);
    Entry::passage(Topic::Excerpt { source: placed.reference, from, outdated }, &text)
}

/// Shows one stretch of a source, under its label.
pub(super) fn of_stretch(archive: &Archive, placed: Placed<'_>, bytes: Range<usize>) -> Entry {
    let from = label(archive, placed, bytes.start);
    entry(placed, &[bytes], from, None)
}

/// Names a source that is shown from the byte `start` on. The label of a call or a result has the call's file, or else
/// the start of its arguments, unless that follows anyway.
pub(super) fn label(archive: &Archive, placed: Placed<'_>, start: usize) -> String {
    let Some(call) = archive.call_of(placed) else { return search::label(archive, placed) };
    let tool = if call.part.tool().is_empty() { "ran".into() } else { gist(call.part.tool(), LABEL_CHARS) };
    let arguments = match (call.part.file.as_str(), call.part.command()) {
        ("", _) if placed.source == Source::Call && start == 0 => "…".into(),
        ("", command) => gist(telling_part(command), LABEL_CHARS),
        (file, _) => end_of_path(file),
    };
    format!("{}{tool}({arguments})", if placed.source.is_action() { "your " } else { "" })
}

/// The arguments without the name of the first, and without a `cd` to where the command runs.
fn telling_part(arguments: &str) -> &str {
    let value = arguments.split_once(':').filter(|(name, _)| !name.contains(' ')).map_or(arguments, |(_, value)| value);
    let after_cd = value.trim_ascii_start().strip_prefix("cd ").and_then(|rest| rest.split_once(" && "));
    after_cd.filter(|(folder, _)| !folder.contains('\n')).map_or(value, |(_, command)| command)
}

/// A long path is cut to its file and the folder that holds it.
fn end_of_path(path: &str) -> String {
    let mut separators = path.bytes().enumerate().rev().filter(|(_, byte)| matches!(byte, b'/' | b'\\'));
    match separators.nth(1).filter(|_| path.len() > LABEL_CHARS) {
        Some((at, _)) => format!("…{}", gist(&path[at..], 2 * LABEL_CHARS)),
        None => gist(path, 2 * LABEL_CHARS),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_leaves_out_where_the_work_is_done() {
        let root = "/home/odile/projects/shop/.work/trees/release";
        assert_eq!(telling_part(&format!("command: cd {root} && make test")), "make test");
        assert_eq!(end_of_path(&format!("{root}/src/cart.py")), "…/src/cart.py");
        assert_eq!(end_of_path("shop/src/cart.py"), "shop/src/cart.py");
    }
}
