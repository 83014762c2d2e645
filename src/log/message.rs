//! A message as the log holds it. Its long strings are kept as pages named by their content, so each is stored once.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::Vacancy;
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::json;
use crate::formats::fingerprint;
use crate::model::plan::Page;

/// Any string this long is a page. A shorter one is a page only if a plan stores it anyway.
const LONG_BYTES: usize = 32 << 10;
const STAND_IN: &str = "\"ebbline:page:";
const PAGE_PLACE: &str = "page ";

#[derive(Debug, Clone)]
pub(crate) struct StoredMessage<'a> {
    pub fingerprint: u64,
    /// Logs of version 1 may also hold the fingerprint from before redaction, on which the ids of their jobs depend.
    pub unredacted: Option<u64>,
    pub json: Cow<'a, str>,
    /// The pages that hold its long strings.
    pub pages: Vec<String>,
    /// Its place, unless it goes at the end of the history.
    pub fills: Option<Vacancy>,
    /// The earlier record that holds its text, if this one only repeats it.
    pub source: Option<u64>,
}

impl<'a> StoredMessage<'a> {
    pub(crate) fn new(fingerprint: u64, json: impl Into<Cow<'a, str>>) -> Self {
        Self { fingerprint, unredacted: None, json: json.into(), pages: Vec::new(), fills: None, source: None }
    }

    /// Fails unless the message still has the fingerprint with which it was stored.
    pub(crate) fn check(&self) -> Result<(), String> {
        let value = json::parse(&self.json, ErrorCode::LogDamaged).map_err(|error| error.message.clone())?;
        let found = fingerprint::of_message(&value, &self.json).map(|(found, _)| found);
        let is_same = [found, fingerprint::of_version_1(&value)].contains(&Ok(self.fingerprint));
        is_same.then_some(()).ok_or_else(|| "its message has been changed since it was written".into())
    }

    /// Returns the message with stand-ins for its long strings, and adds their pages to `pages` unless they are there.
    pub(crate) fn extract_pages(&self, pages: &mut Vec<Page>) -> StoredMessage<'_> {
        let json: &str = &self.json;
        let shortest = pages.iter().map(|page| page.text.len()).fold(LONG_BYTES, usize::min);
        let mut stored = StoredMessage { json: json.into(), pages: Vec::new(), ..*self };
        if json.len() < shortest || json.contains(STAND_IN) {
            return stored;
        }
        let (mut rest, mut copied) = (String::new(), 0);
        for literal in json::literals(json).filter(|literal| literal.len() >= shortest) {
            let Ok(page) = serde_json::from_str(&json[literal.clone()]).map(Page::new) else { continue };
            let is_stored = pages.iter().any(|other| other.key == page.key);
            if is_stored || page.text.len() >= LONG_BYTES {
                rest.extend([&json[copied..literal.start], &stand_in(&page.key)]);
                copied = literal.end;
                stored.pages.push(page.key.clone());
                pages.extend((!is_stored).then_some(page));
            }
        }
        if copied > 0 {
            stored.json = (rest + &json[copied..]).into();
        }
        stored
    }

    /// Puts the page `key` back, given what the store holds under that key.
    pub(crate) fn restore(&mut self, key: &str, text: Option<String>) -> Result<()> {
        let cause = match text.map(Page::new) {
            Some(page) if page.key == key => {
                self.json = self.json.replace(&stand_in(key), &json::quoted(&page.text)).into();
                return Ok(());
            }
            Some(_) => "it has been changed",
            None => "it is missing",
        };
        Err(Error::new(ErrorCode::LogDamaged, format!("{PAGE_PLACE}{key}"), cause, "Restore the page from a backup"))
    }

    /// Puts back every page that it can, and returns an error for each of the others.
    pub(crate) fn restore_from(&mut self, pages: &BTreeMap<String, String>) -> Vec<Error> {
        let keys = std::mem::take(&mut self.pages);
        keys.iter().filter_map(|key| self.restore(key, pages.get(key).cloned()).err()).collect()
    }
}

fn stand_in(key: &str) -> String {
    format!("{STAND_IN}{key}\"")
}

pub(super) fn is_page_key(key: &str) -> bool {
    key.strip_suffix(".txt").is_some_and(|hash| hash.bytes().all(|digit| digit.is_ascii_hexdigit()))
}

/// Whether an error says that a page is missing or changed.
pub(crate) fn is_lost_page(error: &Error) -> bool {
    error.code == ErrorCode::LogDamaged && error.place.starts_with(PAGE_PLACE)
}

/// Every string of a message, as the page that it may have been stored as.
pub(crate) fn pages_in(json: &str) -> impl Iterator<Item = Page> {
    json::literals(json).filter_map(|literal| serde_json::from_str(&json[literal]).map(Page::new).ok())
}
