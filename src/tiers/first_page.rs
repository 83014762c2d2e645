//! Cuts one block to its first page, with a note that says how to read the rest.

use super::changes::Changes;
use crate::base::tokens;
use crate::base::wrapper::escape;
use crate::facts::{Facts, WayBack};
use crate::model::edit::Change;
use crate::model::message::Kind;
use crate::recall::{self, action::Action};
use crate::view::{At, preview, transcript};

/// About what the note under a first page takes.
pub(super) const NOTE_TOKENS: u64 = 80;
/// Where a result gets less than this, as in a huge batch, its note is only its reference.
pub(super) const TERSE_BELOW_TOKENS: u32 = 100;
pub(super) const TERSE_NOTE_TOKENS: u64 = 10;
/// A first page of at least this size is followed by the errors and the verdict from further on.
const HIGHLIGHTS_FROM_TOKENS: u32 = 800;
/// Every result keeps at least this much of its start, which says what it is.
const LEAST_SHOWN_TOKENS: u32 = 8;

pub(super) fn note_tokens(kept: u64) -> u64 {
    if kept < TERSE_BELOW_TOKENS.into() { TERSE_NOTE_TOKENS } else { NOTE_TOKENS }
}

/// Cuts a result's text to `kept` raw tokens and a note on how to read the rest. Its attachments stay.
pub(super) fn cut_to_first_page(facts: &Facts<'_>, at: At, kept: u32, changes: &mut Changes) {
    cut(facts, at, kept, true, changes);
}

pub(super) fn cut(facts: &Facts<'_>, at: At, kept: u32, keeps_media: bool, changes: &mut Changes) {
    let Some((message, block)) = facts.view.address(at) else { return };
    let (found, reference) = (facts.view.block(at), facts.view.reference(at));
    let is_whole = facts.view.slot(at).replaced.is_none();
    if is_whole && kept >= TERSE_BELOW_TOKENS && found.media.is_empty() {
        let is_said = found.kind == Kind::Text;
        let web_page =
            if is_said { None } else { preview::of_web_page(&found.text).filter(|_| !shows_a_file(facts, at)) };
        if is_said || web_page.is_some() {
            let place = changes.way_back(facts.cx, reference, || found.text.clone());
            let place = place.map(|place| format!(" For all of it: {place}")).unwrap_or_default();
            let text = match web_page {
                Some(readable) => text_of_page(&readable, &found.text, kept, &place),
                None => both_ends(&found.text, kept, &place),
            };
            changes.store(found.text.clone());
            return changes.list.push(Change::Replace { message, block, text });
        }
    }
    let start = tokens::pages(&found.text, kept.max(LEAST_SHOWN_TOKENS)).next().unwrap_or_default();
    let rest = match facts.cx.way_back {
        WayBack::Tool if is_whole && kept == facts.cx.page_tokens() && start != found.text => {
            Some(recall::invocation(&reference.to_string(), Some(2)))
        }
        // A file holds only text.
        WayBack::Files(_) if found.text.is_empty() => None,
        _ => changes.way_back(facts.cx, reference, || found.text.clone()),
    };
    let is_terse = kept < TERSE_BELOW_TOKENS && found.media.is_empty();
    if is_whole && !is_terse && !found.text.is_empty() && start != found.text {
        changes.store(found.text.clone());
    }
    let what = match (start.is_empty(), found.text.is_empty()) {
        (_, true) => format!("{} left the context.", transcript::block_text(found).trim_matches(['[', ']'])),
        _ if start == found.text => "Its attachments left the context.".to_owned(),
        _ => {
            format!("Only the first {} of {} characters are shown.", start.chars().count(), found.text.chars().count())
        }
    };
    let note = match facts.cx.way_back {
        WayBack::Tool if is_terse => format!("[Cut; see {reference}]"),
        WayBack::None if is_terse => "[Cut]".into(),
        _ => format!("[{what}{}]", rest.map(|rest| format!(" For the rest: {rest}")).unwrap_or_default()),
    };
    let further =
        if is_whole && kept >= HIGHLIGHTS_FROM_TOKENS { preview::beyond(&found.text, start.len()) } else { Vec::new() };
    let note = further.into_iter().filter(|_| start != found.text).fold(note, |note, line| format!("{note}\n[{line}]"));
    let text =
        if start.is_empty() { note } else { format!("{}\n{note}", if is_terse { start.trim_end() } else { start }) };
    let has_both = found.kind == Kind::Result && !found.media.is_empty() && !found.text_parts.is_empty();
    changes.list.push(match keeps_media && has_both {
        true => Change::Shorten { message, block, text },
        false => Change::Replace { message, block, text },
    });
}

/// An agent that reads a file wants its source, even if that is a web page.
fn shows_a_file(facts: &Facts<'_>, result: At) -> bool {
    facts.pairing.pairs.iter().rfind(|pair| pair.result == result).is_some_and(|pair| {
        let call = facts.view.block(pair.call);
        let action = Action::of(&call.name, &call.file, &call.text);
        action.only_shows && (action.is_shell || !call.file.is_empty() && !call.text.contains("://"))
    })
}

/// The question often follows a paste, so a message keeps its end as well as its start.
fn both_ends(text: &str, kept: u32, way_back: &str) -> String {
    let start = tokens::prefix(text, kept / 2);
    let end = tokens::suffix(&text[start.len()..], kept / 2);
    let left_out = text[start.len()..text.len() - end.len()].chars().count();
    format!("{start}\n[{left_out} characters are not shown here.{way_back}]\n{end}")
}

/// The start of a web page's source is mostly scripts and styles, so its text is shown instead.
fn text_of_page(whole: &str, html: &str, kept: u32, way_back: &str) -> String {
    let shown = tokens::pages(whole, kept).next().unwrap_or_default();
    let what = if shown == whole { "the text" } else { "the start of the text" };
    // An entity in the page may have been decoded to one of our own tags.
    let shown = escape(shown);
    format!("{shown}\n[This is {what} of a web page of {} characters.{way_back}]", html.chars().count())
}
