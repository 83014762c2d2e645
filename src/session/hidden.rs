//! The exchanges with the recall tool that a client never saw: storing each, and putting it back into later requests.
//!
//! An exchange goes back only behind the history that it was made for, and in the place of the very reply that the
//! client was shown. So it cannot reach another conversation, and it leaves when the host changes what came before it.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use super::conversations::Conversations;
use super::hidden_cache::{Exchange, LateResult};
use super::likeness::ONE_OFF;
use crate::base::error::Result;
use crate::base::patch::{Patch, lookup, patched, path};
use crate::base::{ids, json, typed};
use crate::formats::fingerprint::chain;
use crate::log::{Digest, Hidden, Record};
use crate::model::format::Format;
use crate::model::message::{Block, Kind, Message, Role};
use crate::model::plan::Page;
use crate::model::reference::RECALL_TOOL;

/// The caches are emptied once they hold this many entries beyond what the present request needs.
const MOST_REMEMBERED_MESSAGES: usize = 1 << 16;
const MOST_REMEMBERED_EXCHANGES: usize = 256;

/// What puts the exchanges back into a request, and how much they add to it.
#[derive(Debug, Default)]
pub(super) struct Restoration {
    pub patches: Vec<Patch>,
    pub tokens: u32,
    pub grounds: Grounds,
}

/// The hashes of a client's history, with and without the messages that may be there for one request only.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Grounds {
    whole: Digest,
    early: Digest,
}

/// A client's history as hashes. System messages are left out, since hosts rewrite them as they go.
struct Outline {
    /// The hash of no messages, of the first, of the first two, and so on.
    grounds: Vec<Digest>,
    /// Where each of the assistant's turns is in the list, and how many of the hashed messages precede it.
    turns: Vec<(Range<usize>, usize)>,
}

impl Conversations {
    /// Stores an exchange of which the client was shown the messages `shown`.
    pub(super) async fn hide(
        &mut self,
        format: Format,
        grounds: Grounds,
        shown: &[Value],
        exchange: &Exchange,
    ) -> Result<()> {
        self.open(None).await?;
        let shown = self.read_clean(format, shown.iter().map(json::write)).await?;
        let messages = self.read_clean(format, exchange.messages.iter().map(json::write)).await?;
        let exchange = Exchange { messages: messages.iter().map(Message::value).collect(), ..exchange.clone() };
        let page = Page::new(json::write(&exchange));
        let (reply, is_unique) = identify(format, &shown);
        let early_ground = is_unique.then_some(grounds.early);
        let hidden = Hidden { reply, ground: grounds.whole, early_ground, page: page.key.clone() };
        self.home.begin_log()?;
        self.home.journal.add_pages([page]);
        self.home.journal.commit(Record::Hidden(hidden))
    }

    pub(super) async fn restore(&mut self, format: Format, lines: &str) -> Result<Restoration> {
        let lines: Vec<_> = lines.lines().collect();
        let Outline { grounds, turns } = self.outline(format, &lines).await?;
        let last = grounds.len() - 1;
        let own_grounds = Grounds { whole: grounds[last], early: grounds[last.saturating_sub(ONE_OFF)] };
        let mut restoration = Restoration { grounds: own_grounds, ..Restoration::default() };
        let hidden = self.directory().hidden.clone();
        let mut by_ground: FxHashMap<u64, Vec<&Hidden>> = FxHashMap::default();
        for hidden in &hidden {
            by_ground.entry(hidden.early_ground.unwrap_or(hidden.ground).0).or_default().push(hidden);
        }
        if self.hidden.exchanges.len() > turns.len() + MOST_REMEMBERED_EXCHANGES {
            self.hidden.exchanges.clear();
        }
        // The last turn comes first, so that each patch leaves the positions of those after it as they are.
        for (age, (turn, ahead)) in turns.into_iter().rev().enumerate() {
            // A random call id identifies a reply. So that may match although the host has changed the last messages ahead
            // of it, or any message if it is the newest turn, for which the model still awaits its results.
            let nearby = grounds[ahead.saturating_sub(ONE_OFF)..=ahead].iter();
            let nearby = nearby.filter_map(|ground| by_ground.get(&ground.0)).flatten().copied();
            let candidates = nearby.chain(hidden.iter().take(if age == 0 { usize::MAX } else { 0 }));
            let candidates: Vec<_> =
                candidates.filter(|hidden| hidden.early_ground.is_some() || hidden.ground == grounds[ahead]).collect();
            if candidates.is_empty() {
                continue;
            }
            let own = self.read_clean(format, lines[turn.clone()].iter().map(|line| (*line).to_owned())).await?;
            let (reply, _) = identify(format, &own);
            let Some(found) = candidates.into_iter().rfind(|hidden| hidden.reply == reply) else { continue };
            let Some(exchange) = self.exchange(&found.page).await? else { continue };
            restoration.patches.extend(place_results(format, &exchange, turn.end, lines.get(turn.end).copied())?);
            restoration.patches.extend(replace_turn(format, &exchange, turn, &own)?);
            restoration.tokens = restoration.tokens.saturating_add(exchange.tokens);
        }
        Ok(restoration)
    }

    async fn outline(&mut self, format: Format, lines: &[&str]) -> Result<Outline> {
        if self.hidden.messages.len() > lines.len() + MOST_REMEMBERED_MESSAGES {
            self.hidden.messages.clear();
        }
        let spellings: Vec<_> = lines.iter().map(|line| xxh3_64(line.as_bytes())).collect();
        let unknown: Vec<_> =
            (0..lines.len()).filter(|at| !self.hidden.messages.contains_key(&spellings[*at])).collect();
        let read = self.read_clean(format, unknown.iter().map(|at| lines[*at].to_owned())).await?;
        for (at, message) in unknown.into_iter().zip(read) {
            self.hidden.messages.insert(spellings[at], (message.fingerprint, message.role));
        }
        let mut outline = Outline { grounds: vec![Digest(0)], turns: Vec::new() };
        for (at, spelling) in spellings.iter().enumerate() {
            let ((fingerprint, role), ahead) = (self.hidden.messages[spelling], outline.grounds.len() - 1);
            match outline.turns.last_mut() {
                Some((turn, _)) if role == Role::Assistant && turn.end == at => turn.end += 1,
                _ if role == Role::Assistant => outline.turns.push((at..at + 1, ahead)),
                _ => {}
            }
            if role != Role::System {
                outline.grounds.push(Digest(chain(outline.grounds[ahead].0, fingerprint)));
            }
        }
        Ok(outline)
    }

    /// Reads messages as they would be stored, so that no hash gives a redacted value away.
    async fn read_clean(&self, format: Format, texts: impl Iterator<Item = String>) -> Result<Vec<Message>> {
        let parsed = texts.map(|text| Message::parse(format, &json::repair_surrogates(&text)));
        let mut messages = parsed.collect::<Result<Vec<_>>>()?;
        self.intake.redactor.messages(format, &mut messages).await?;
        Ok(messages)
    }

    /// If the page is lost, the client's own copy of the turn stands.
    async fn exchange(&mut self, page: &str) -> Result<Option<Arc<Exchange>>> {
        if !self.hidden.exchanges.contains_key(page) {
            let fields = self.host.get(page).await?.and_then(|text| text.parse::<Value>().ok());
            let exchange = fields.and_then(|fields| typed::read::<Exchange>(&fields).ok());
            self.hidden.exchanges.extend(exchange.map(|exchange| (page.to_owned(), Arc::new(exchange))));
        }
        Ok(self.hidden.exchanges.get(page).cloned())
    }
}

/// A hash of what a turn says and calls, and whether it has a random call id. Clients join, split and trim the texts of a
/// reply and drop its thinking, so none of that counts. Arguments count only where the id is not random.
fn identify(format: Format, turn: &[Message]) -> (Digest, bool) {
    let blocks = || turn.iter().flat_map(|message| &message.blocks);
    let texts = blocks().filter(|block| block.kind == Kind::Text);
    let mut said: String = texts.flat_map(|block| block.text.split_whitespace()).collect();
    let (mut is_unique, mut arguments) = (false, 0_u64);
    for call in blocks().filter(|block| block.kind == Kind::Call) {
        // Gemini's calls often have no id, and its clients then make one up. Some servers put the tool's name in the id.
        let id = if format == Format::Gemini { "" } else { &call.id };
        let is_random = ids::looks_random(&id.replace(&call.name, ""));
        said.extend(["\0", &call.name, "\0", id]);
        // Clients reorder arguments and add nulls, and a sum over the other lines stays the same.
        let lines = call.text.lines().filter(|line| !is_random && !line.ends_with(": null"));
        arguments = lines.map(|line| xxh3_64(line.as_bytes())).fold(arguments, u64::wrapping_add);
        is_unique |= is_random;
    }
    (Digest(xxh3_64(said.as_bytes()).wrapping_add(arguments)), is_unique)
}

/// Puts the late results among the client's own, which are in the message `next` at the position `at` or start there.
fn place_results(format: Format, exchange: &Exchange, at: usize, next: Option<&str>) -> Result<Vec<Patch>> {
    let Some(next) = next.filter(|_| !exchange.results.is_empty()) else { return Ok(Vec::new()) };
    let next = Message::parse(format, &json::repair_surrogates(next))?;
    let own = next.blocks.iter().take_while(|block| block.kind == Kind::Result).count();
    let history = format.shape().history;
    if let Some(list) = format.shape().result_list.filter(|_| own > 0) {
        let insert = |(placed, late): (usize, &LateResult)| {
            Patch::insert(path![history, at, list, late.position.min(own + placed)], late.result.clone())
        };
        return Ok(exchange.results.iter().enumerate().map(insert).collect());
    }
    let messages = format.result_messages(exchange.results.iter().map(|late| late.result.clone()).collect());
    Ok((at..).zip(messages).map(|(at, message)| Patch::insert(path![history, at], message)).collect())
}

/// Puts the exchange in the place of the client's `own` messages of that turn.
fn replace_turn(format: Format, exchange: &Exchange, turn: Range<usize>, own: &[Message]) -> Result<Vec<Patch>> {
    let history = format.shape().history;
    let has_thinking = own.iter().any(|message| message.has(Kind::Thinking));
    let mut own_calls = own.iter().flat_map(|message| shown_calls(message).map(move |call| (message, call)));
    let mut messages = Vec::new();
    for stored in &exchange.messages {
        let mut read = Message::from_value(format, stored)?;
        // The client may have changed a call before it ran it, as an approval step does, and its result answers that.
        let changed = shown_calls(&read).zip(&mut own_calls).filter(|(call, (_, own))| call.text != own.text);
        let own_call = |(call, (message, own)): (&Block, (&Message, &Block))| {
            (call.path.clone(), lookup(&message.value(), &own.path).clone())
        };
        for (path, own) in changed.map(own_call).collect::<Vec<_>>() {
            let value = if path.is_empty() { own } else { patched(read.value(), [Patch::set(path, own)]) };
            read = Message::from_value(format, &value)?;
        }
        messages.extend(if has_thinking { Some(read.value()) } else { format.without_signed_thinking(&read) });
    }
    let removals = turn.clone().map(|_| Patch::remove(path![history, turn.start]));
    Ok(removals
        .chain((turn.start..).zip(messages).map(|(at, message)| Patch::insert(path![history, at], message)))
        .collect())
}

fn shown_calls(message: &Message) -> impl Iterator<Item = &Block> {
    message.blocks.iter().filter(|block| block.kind == Kind::Call && block.name != RECALL_TOOL)
}
