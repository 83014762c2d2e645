//! Tying a call of the recall tool to the request that it answers, and answering it from that request's history.

use rustc_hash::FxHashSet;
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use super::conversation::recalling::Answer;
use super::conversations::Conversations;
use super::ticket::Ticket;
use super::{CallOrigin, Recalled};
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::ids;
use crate::formats::fingerprint::chain;
use crate::formats::recall_calls::RecallCall;
use crate::log::{Asked, ConversationKey, Digest, Record, is_lost_page};
use crate::model::format::Format;
use crate::model::message::Message;
use crate::recall::archive::Archive;
use crate::recall::index::Index;
use crate::recall::search::{self, Scope};
use crate::recall::{self, RecallQuery};

const UNTIED: &str = "This call cannot be tied to one conversation, so it is not answered. Call the tool again.";
const SERVER_HELD: &str = "The server holds this conversation, so nothing of it has been put away.";
const LOST: &str = "The stored text is lost, so it cannot be read back.";

/// The history that a call may read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Tie {
    /// That with this hash.
    Request(ConversationKey, Digest),
    /// The present one of the only conversation that can have asked.
    Present(ConversationKey),
    /// None, for this reason.
    Refused(&'static str),
}

impl Tie {
    fn to(conversation: ConversationKey, history: Option<Digest>) -> Self {
        history.map_or(Self::Refused(SERVER_HELD), |history| Self::Request(conversation, history))
    }
}

/// The hashes by which a call is noted. Providers and hosts spell the same arguments in several ways.
fn hashes(call: &RecallCall) -> (Digest, Digest) {
    let arguments = RecallQuery::read(&call.arguments).map(|query| query.identity()).unwrap_or_default();
    (Digest(xxh3_64(call.id.as_bytes())), Digest(xxh3_64(arguments.as_bytes())))
}

impl Conversations {
    /// Logs whose model made the recall calls in a response, since whoever runs the tool may be unable to say.
    pub(super) fn note_recall_calls(&mut self, response: &Value, request: Ticket) -> Result<()> {
        for (call, arguments) in RecallCall::all_in(response).iter().map(hashes) {
            let asked = Asked { call, arguments, conversation: request.conversation, history: request.history };
            if !self.home.journal.is_blank() && !self.directory().calls.contains(&asked) {
                self.home.journal.commit(Record::Asked(asked))?;
            }
        }
        Ok(())
    }

    pub(super) async fn run_tool(&mut self, call: &Value, origin: &CallOrigin) -> Result<Value> {
        let own = self.open(None).await?.format()?;
        // One client may serve two formats, whose calls are told apart by their shapes.
        let reads = |format: &Format| format.dialect().read_call(call).is_some_and(|(name, _)| name == recall::TOOL);
        let others = [
            Format::OpenaiChat,
            Format::OpenaiResponses,
            Format::AiSdk,
            Format::Anthropic,
            Format::Gemini,
            Format::BedrockConverse,
        ];
        let others = others.into_iter().filter(|_| !self.directory().sides.is_empty());
        let Some((format, recall_call)) = [own].into_iter().chain(others).find(reads).zip(RecallCall::read(call))
        else {
            let message = format!("expected a call of {} in the {} format", recall::TOOL, own.name());
            return Err(Error::new(
                ErrorCode::InvalidOption,
                "call",
                message,
                "Pass the call as the response holds it",
            ));
        };
        let Recalled { text, failed, attachments } = self.recall(&recall_call, origin).await?;
        Ok(format.with_attachments(format.dialect().result(call, &text, failed), &text, attachments))
    }

    pub(super) async fn recall(&mut self, call: &RecallCall, origin: &CallOrigin) -> Result<Recalled> {
        let answer = match self.answer(call, origin).await {
            Err(error) if is_lost_page(&error) => Err(LOST.into()),
            answer => answer?,
        };
        let (failed, (text, attachments)) = (answer.is_err(), answer.unwrap_or_else(|reason| (reason, Vec::new())));
        Ok(Recalled { text, failed, attachments })
    }

    /// The inner error is what the model is told in the place of an answer.
    async fn answer(&mut self, call: &RecallCall, origin: &CallOrigin) -> Result<Answer> {
        self.open(None).await?;
        let query = match RecallQuery::read(&call.arguments) {
            Ok(query) => query,
            Err(mistake) => return Ok(Err(mistake)),
        };
        let (key, history) = match self.tie(call, origin).await? {
            Tie::Request(key, _) if self.directory().rank(key).is_none() => return Ok(Err(UNTIED.into())),
            Tie::Request(key, history) => (key, Some(history)),
            Tie::Present(key) => (key, None),
            Tie::Refused(reason) => return Ok(Err(reason.into())),
        };
        let conversation = self.open(key).await?;
        let (size, len) = (conversation.context(0)?.page_tokens(), conversation.state().history.len());
        let asked_at = history.map_or(Some(len), |history| conversation.state().len_of(history));
        if let Some(len) = asked_at.filter(|len| *len > 0 && query.searches_everything()) {
            return Ok(Ok((conversation.search(&query.query, len).await?, Vec::new())));
        }
        let originals = match conversation.originals(&query, history).await? {
            Ok(originals) if originals.is_empty() => return Ok(Err("There is no such message.".into())),
            Ok(originals) => originals,
            Err(reason) => return Ok(Err(reason.into())),
        };
        let messages = self.cleaned(self.get(key).format()?, originals).await?;
        if query.query.is_empty() {
            return self.get(key).recalled_page(&query, &messages, &call.id);
        }
        // A part of the history, a subagent's, or one that has changed since gets an index of its own.
        let (mut archive, mut index) =
            (Archive::of(messages.iter().map(|(index, message)| (*index, message))), Index::default());
        index.catch_up(&mut archive, usize::MAX);
        let scope =
            Scope { messages: query.messages.clone(), is_in_view: &|_| false, shown: &[], prefix: &query.scope() };
        Ok(Ok((search::search(&archive, &index, &query.query, &scope, size), Vec::new())))
    }

    /// Parses stored messages. Those that may have been stored without this session's redactor pass it now.
    async fn cleaned(&self, format: Format, originals: Vec<(usize, String)>) -> Result<Vec<(usize, Message)>> {
        let clean: FxHashSet<_> = self.intake.clean_spellings().collect();
        let parsed = originals.into_iter().map(|(index, json)| Ok((index, Message::parse(format, &json)?)));
        let mut messages = parsed.collect::<Result<Vec<_>>>()?;
        if self.intake.redactor.is_on {
            let doubtful = messages.extract_if(.., |(_, message)| !clean.contains(&xxh3_64(message.json.as_bytes())));
            let (indexes, mut doubtful): (Vec<_>, Vec<_>) = doubtful.unzip();
            self.intake.redactor.messages(format, &mut doubtful).await?;
            messages.extend(indexes.into_iter().zip(doubtful));
            messages.sort_by_cached_key(|(index, _)| *index);
        }
        Ok(messages)
    }

    async fn tie(&mut self, call: &RecallCall, origin: &CallOrigin) -> Result<Tie> {
        let hashes = hashes(call);
        let noted = self.directory().calls.iter().filter(|asked| (asked.call, asked.arguments) == hashes);
        let mut noted: Vec<_> = noted.map(|asked| Tie::to(asked.conversation, asked.history)).collect();
        if !origin.requests.is_empty() {
            let tickets = origin.requests.iter().filter_map(|text| Ticket::read(text, &self.options.id));
            let requests: Vec<_> = tickets.map(|ticket| Tie::to(ticket.conversation, ticket.history)).collect();
            if let ([_], [only]) = (&origin.requests[..], &requests[..]) {
                return Ok(*only);
            }
            // All of these requests are one run's own, so the latest of them that made such a call is the one.
            return Ok(requests.into_iter().rfind(|tie| noted.contains(tie)).unwrap_or(Tie::Refused(UNTIED)));
        }
        if !origin.messages.is_empty() {
            if let Some(tie) = self.tie_by_messages(&origin.messages, &noted).await? {
                return Ok(tie);
            }
            // The host has changed these messages on their way to the model, so only a note can tie the call.
            noted.extend(noted.is_empty().then_some(Tie::Refused(UNTIED)));
        }
        // A call may be run before its response is observed, so one with a common id may be an unanswered request's.
        let unanswered = self.latest.request.filter(|_| self.latest.unanswered > 0 && !ids::looks_random(&call.id));
        if let Some(request) = unanswered.filter(|_| !noted.is_empty()) {
            noted.push(Tie::to(request.conversation, request.history));
            noted.dedup();
        }
        match noted[..] {
            [] => self.only_possible_asker().await,
            [only] => Ok(only),
            _ => self.shared_part(&noted).await,
        }
    }

    /// The request with the longest history that these messages start with.
    async fn tie_by_messages(&mut self, messages: &str, noted: &[Tie]) -> Result<Option<Tie>> {
        let fingerprints = self.intake.fingerprints_of(self.home.format()?, messages).await?;
        let mut known = noted.to_vec();
        for key in self.candidates(&fingerprints) {
            known.extend(
                self.open(key).await?.state().intact_histories().map(|(history, _)| Tie::Request(key, history)),
            );
        }
        let hash_on = |hash: &mut u64, fingerprint: &u64| {
            *hash = chain(*hash, *fingerprint);
            Some(Digest(*hash))
        };
        let starts: Vec<_> = fingerprints.iter().scan(0, hash_on).collect();
        let with =
            |start: &Digest| known.iter().find(|tie| matches!(tie, Tie::Request(_, history) if history == start));
        Ok(starts.iter().rev().find_map(with).copied())
    }

    /// Several requests have made this very call. If each passed all that the shortest passed, that much is theirs alike.
    async fn shared_part(&mut self, noted: &[Tie]) -> Result<Tie> {
        let Tie::Request(key, _) = noted[0] else { return Ok(Tie::Refused(UNTIED)) };
        let state = self.open(key).await?.state();
        let measured = noted.iter().map(|tie| match tie {
            Tie::Request(own, history) if *own == key => Some((state.len_of(*history)?, *tie)),
            _ => None,
        });
        let shortest = measured.collect::<Option<Vec<_>>>().and_then(|all| all.into_iter().min_by_key(|(len, _)| *len));
        Ok(shortest.map_or(Tie::Refused(UNTIED), |(_, tie)| tie))
    }

    /// Ties a call that was never observed, if only one conversation can have made it.
    async fn only_possible_asker(&mut self) -> Result<Tie> {
        let directory = self.directory();
        let sides = directory.sides.iter().filter(|side| side.recalls).map(|side| Some(side.key));
        let askers: Vec<_> = self.home.state().head.declares_recall.then_some(None).into_iter().chain(sides).collect();
        let key = match askers[..] {
            [] => directory.main,
            [only] => only,
            _ => return Ok(Tie::Refused(UNTIED)),
        };
        let is_server_held = self.latest.request.is_some_and(|last| last.history.is_none());
        Ok(match self.open(key).await?.state().may_have_switched() {
            true => Tie::Refused(UNTIED),
            false if is_server_held => Tie::Refused(SERVER_HELD),
            false => Tie::Present(key),
        })
    }
}
