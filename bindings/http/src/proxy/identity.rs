//! Whose request this is, and which session it goes to. Within a session, the core finds the conversation by its history.

use std::num::NonZeroUsize;
use std::sync::{Mutex, PoisonError};

use axum::http::HeaderMap;
use ebbline_text::ids::looks_random;
use ebbline_tokio::Body;
use lru::LruCache;
use reqwest::Url;
use ring::digest::{Context, SHA256};

use super::guard::header;

/// The ids of the gateway's sessions begin with this, which sets them apart in a store that others use too.
pub(crate) const SESSION_PREFIX: &str = "gateway-";
const OWN_HEADER: &str = "x-ebbline-session";
/// The headers in which Claude Code, Codex, opencode and others name their conversations.
const CLIENT_HEADERS: [&str; 5] = ["x-claude-code-session-id", "thread-id", "session-id", "session_id", "x-session-id"];
const SUBAGENT_HEADER: &str = "x-claude-code-agent-id";
/// A subagent's session has its parent's id, a dash and this many digits of a hash.
const SUBAGENT_DIGITS: usize = 8;
const KEY_HEADERS: [&str; 3] = ["x-api-key", "api-key", "x-goog-api-key"];
/// Gateways and API managers take credentials in headers of their own, whose names end in one of these.
const CREDENTIAL_ENDINGS: [&str; 6] = ["key", "token", "secret", "auth", "authorization", "assertion"];
const PER_REQUEST_ENDINGS: [&str; 3] = ["idempotency-key", "csrf-token", "request-token"];
/// A JWT begins like this, and so do the tokens of Claude's subscriptions, Google's logins and GitHub Copilot.
const LOGIN_PREFIXES: [&str; 7] = ["eyJ", "sk-ant-oat", "ya29.", "gho_", "ghu_", "github_pat_", "tid="];
const SHORTEST_RANDOM_RUN: usize = 20;
const LONGEST_CLIENT_ID: usize = 50;

const MOST_MARKS: NonZeroUsize = NonZeroUsize::new(65_536).unwrap();
/// A history is known by this many messages in a row, since a single one may be "Go on".
const MARK_MESSAGES: usize = 3;
/// The last request's mark is looked for among this many of the latest messages.
const MARK_REACH: usize = 24;

/// The credentials that a request has. Only their hash is ever kept.
pub(super) struct Credential {
    hash: String,
    /// It is an API key, whose owner pays by the token, and not a login, whose quota a job would use up.
    pub is_api_key: bool,
}

impl Credential {
    pub(super) fn of(url: &Url, headers: &HeaderMap) -> Self {
        let in_url = url.query_pairs().find(|(name, _)| name == "key").map(|(_, key)| key).unwrap_or_default();
        let (authorization, account) = (header(headers, "authorization"), header(headers, "chatgpt-account-id"));
        let keys: Vec<_> = KEY_HEADERS.iter().map(|name| header(headers, name)).chain([&*in_url]).collect();
        let bearer = authorization.strip_prefix("Bearer ").unwrap_or_default();
        let is_login =
            keys.iter().chain([&bearer]).any(|key| LOGIN_PREFIXES.iter().any(|prefix| key.starts_with(prefix)))
                || !account.is_empty()
                || headers
                    .get_all("anthropic-beta")
                    .iter()
                    .any(|betas| betas.to_str().is_ok_and(|betas| betas.contains("oauth")));
        let is_api_key = !is_login && keys.iter().chain([&bearer]).any(|key| !key.is_empty());
        let mut secrets: Vec<_> = headers.iter().filter(|(name, _)| holds_a_credential(name.as_str())).collect();
        secrets.sort_by_key(|(name, _)| name.as_str());
        let secrets = secrets.into_iter().flat_map(|(name, value)| [name.as_str().as_bytes(), value.as_bytes()]);
        Self { hash: hash(secrets.chain([account.as_bytes(), in_url.as_bytes()])), is_api_key }
    }

    fn session(&self, kind: &str, name: &[u8]) -> String {
        [SESSION_PREFIX, &hash([self.hash.as_bytes(), kind.as_bytes(), name])].concat()
    }
}

/// Finds the sessions of clients that name none, from their histories.
pub(super) struct Affinity {
    /// The session in which each opening, and each run of latest messages, was last seen.
    marks: Mutex<LruCache<String, String>>,
}

impl Affinity {
    pub(super) fn new() -> Self {
        Self { marks: Mutex::new(LruCache::new(MOST_MARKS)) }
    }

    pub(super) fn session_for(&self, credential: &Credential, headers: &HeaderMap, body: &Body) -> String {
        if let Some(own) = headers.get(OWN_HEADER).filter(|own| !own.is_empty()) {
            return credential.session("own", own.as_bytes());
        }
        let Some(id) = CLIENT_HEADERS.iter().map(|name| header(headers, name)).find(|id| !id.is_empty()) else {
            return self.by_history(credential, body);
        };
        // Nobody can guess a random id, so it stands by itself, and a login that is refreshed keeps its conversation.
        let session =
            if is_random(id) { [SESSION_PREFIX, id].concat() } else { credential.session("client", id.as_bytes()) };
        match header(headers, SUBAGENT_HEADER) {
            "" => session,
            subagent => format!("{session}-{}", &hash([subagent.as_bytes()])[..SUBAGENT_DIGITS]),
        }
    }

    /// A session is named after the first message, which finds it again after a restart and on any replica. A host that
    /// changes that message with each request, or sends only its latest ones, is followed by its latest messages.
    fn by_history(&self, credential: &Credential, body: &Body) -> String {
        let messages = body.messages();
        let fingerprints = || messages.iter().map(|message| body.format().fingerprint(message));
        let mark = |kind: &str, fingerprints: &[u64]| {
            credential.session(kind, &fingerprints.iter().flat_map(|hash| hash.to_le_bytes()).collect::<Vec<_>>())
        };
        let marks = || self.marks.lock().unwrap_or_else(PoisonError::into_inner);
        let opening = mark("opening", fingerprints().flatten().next().as_slice());
        let known = marks().get(&opening).cloned();
        let reach = if known.is_some() { MARK_MESSAGES } else { MARK_REACH };
        let latest: Vec<_> = fingerprints().rev().flatten().take(reach).collect();
        let runs: Vec<_> = latest.windows(MARK_MESSAGES).map(|run| mark("run", run)).collect();
        let mut marks = marks();
        let session = known.or_else(|| runs.iter().find_map(|run| marks.get(run).cloned())).unwrap_or(opening.clone());
        for mark in runs.into_iter().take(1).chain([opening]) {
            marks.put(mark, session.clone());
        }
        session
    }
}

/// Whether a session is the one with the id `own`, or that of one of its subagents.
pub(crate) fn belongs_to(session: &str, own: &str) -> bool {
    session.strip_prefix(own).is_some_and(|rest| {
        rest.is_empty() || rest.strip_prefix('-').is_some_and(|digits| digits.len() == SUBAGENT_DIGITS)
    })
}

fn holds_a_credential(header: &str) -> bool {
    CREDENTIAL_ENDINGS.iter().any(|ending| header.ends_with(ending))
        && !PER_REQUEST_ENDINGS.iter().any(|ending| header.ends_with(ending))
        && !header.starts_with("x-ebbline-")
}

/// Whether an id is too long and random to be guessed. It must be fit for a folder's name too.
fn is_random(id: &str) -> bool {
    let is_plain =
        id.len() <= LONGEST_CLIENT_ID && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    let is_long = uuid::Uuid::try_parse(id).is_ok() || id.split(['-', '_']).any(|run| run.len() >= SHORTEST_RANDOM_RUN);
    is_plain && is_long && id.matches(char::is_numeric).count() >= 2 && looks_random(id)
}

fn hash<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    let mut context = Context::new(&SHA256);
    for part in parts {
        context.update(&(part.len() as u64).to_le_bytes());
        context.update(part);
    }
    context.finish().as_ref()[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}
