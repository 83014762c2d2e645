//! Reading and writing one line of a log.

use std::borrow::Cow;
use std::fmt::Write;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use xxhash_rust::xxh3::xxh3_64;

use super::message::is_page_key;
use super::{Digest, Record, StoredMessage, Vacancy};
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::{json, typed};

/// The newest version of the records. Each is written with the oldest version whose readers understand it.
const VERSION: u64 = 2;

/// What a line holds.
#[derive(Debug)]
pub(crate) enum Stored<'a> {
    Message(StoredMessage<'a>),
    Record(Record),
    /// An edit that a later branch cancels, or a kind from a later release that is marked as optional.
    Skipped,
}

/// The fields that every line has, and those of a message. The message itself stays text.
#[derive(Deserialize)]
struct Envelope<'a> {
    v: u64,
    seq: u64,
    #[serde(borrow)]
    kind: Cow<'a, str>,
    #[serde(default, deserialize_with = "typed::through_a_value")]
    optional: bool,
    fp: Option<Digest>,
    redacted_fp: Option<Digest>,
    sum: Option<Digest>,
    #[serde(default, deserialize_with = "typed::through_a_value")]
    fills: Option<Vacancy>,
    #[serde(default, deserialize_with = "typed::through_a_value")]
    pages: Vec<String>,
    #[serde(borrow)]
    message: Option<&'a RawValue>,
}

impl<'a> Stored<'a> {
    /// Reads the line that must be record `seq`.
    pub(crate) fn read(line: &'a str, seq: u64) -> Result<Self> {
        match serde_json::from_str::<Envelope<'a>>(line) {
            Ok(envelope) if envelope.v > VERSION => Err(too_new(seq)),
            Ok(envelope) if envelope.seq != seq => Err(damaged(seq, &format!("it is numbered {}", envelope.seq))),
            Ok(envelope) => envelope.open(line).map_err(|cause| damaged(seq, &cause)),
            Err(_) if line.parse::<Value>().is_ok_and(|fields| fields["v"].as_u64() > Some(VERSION)) => {
                Err(too_new(seq))
            }
            Err(error) => Err(damaged(seq, &error.to_string())),
        }
    }

    /// Appends the line for record `seq`, counted from 1. A record follows the one before it unless `parent` is given.
    pub(crate) fn write(&self, seq: u64, parent: Option<u64>, line: &mut String) {
        let _ = write!(line, "{{\"v\":{},\"seq\":{seq},", self.version());
        let _ = parent.map(|parent| write!(line, "\"parent\":{parent},"));
        match self {
            Self::Message(message) => {
                let _ = write!(line, "\"kind\":\"message\",\"fp\":\"{}\",", Digest(message.fingerprint));
                let _ = message.fills.map(|vacancy| write!(line, "\"fills\":{},", json::write(&vacancy)));
                if !message.pages.is_empty() {
                    let _ = write!(line, "\"pages\":{},", json::write(&message.pages));
                }
                let _ = write!(line, "\"sum\":\"{:08x}\",", checksum(&message.json));
                line.extend(["\"message\":", &message.json, "}"]);
            }
            Self::Record(record) => record.write(line),
            Self::Skipped => line.push_str("\"kind\":\"skipped\",\"optional\":true}"),
        }
    }

    fn version(&self) -> u64 {
        match self {
            Self::Message(message) if message.fills.is_some() => 2,
            Self::Record(record) => record.version(),
            _ => 1,
        }
    }
}

impl<'a> Envelope<'a> {
    fn open(self, line: &str) -> Result<Stored<'a>, String> {
        if self.kind != "message" {
            return match Record::read(line) {
                Ok(record) => Ok(Stored::Record(record)),
                Err(_) if self.optional => Ok(Stored::Skipped),
                Err(error) => Err(error.to_string()),
            };
        }
        let (fingerprint, message) = self.fp.zip(self.message).ok_or("it lacks its message")?;
        if !self.pages.iter().all(|key| is_page_key(key)) {
            return Err("it names a page that cannot be one".into());
        }
        let stored = StoredMessage {
            unredacted: self.redacted_fp.and(Some(fingerprint.0)),
            pages: self.pages,
            fills: self.fills,
            ..StoredMessage::new(self.redacted_fp.unwrap_or(fingerprint).0, message.get())
        };
        // A text that is not as it was written does no harm if it is only spelled differently.
        if self.sum.is_some_and(|sum| sum.0 != u64::from(checksum(&stored.json))) && stored.pages.is_empty() {
            stored.check()?;
        }
        Ok(Stored::Message(stored))
    }
}

fn checksum(json: &str) -> u32 {
    xxh3_64(json.as_bytes()) as u32
}

pub(crate) fn damaged(seq: u64, cause: &str) -> Error {
    let remedy = format!(
        "Keep a copy of the log and cut it to its first {} lines, not counting blank ones",
        seq.saturating_sub(1)
    );
    Error::new(ErrorCode::LogDamaged, format!("log line {seq}"), format!("the record cannot be read: {cause}"), remedy)
}

fn too_new(seq: u64) -> Error {
    let message = format!("the log was written by a newer release; this one reads version {VERSION}");
    Error::new(ErrorCode::LogTooNew, format!("log line {seq}"), message, "Upgrade Ebbline")
}
