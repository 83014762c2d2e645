//! What `ebbline inspect` asks of a stored log. A *step* is a request that the session returned, counted from 1.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::base::error::{Error, ErrorCode, Result};
use crate::base::patch::{Patch, patched, path};
use crate::base::{json, typed};
use crate::formats::head::PARTIAL;
use crate::log::{Reading, Record, State, Stored, damaged};
use crate::model::edit::{Edit, Tier};
use crate::model::message::Message;
use crate::model::reason::ReasonCode;
use crate::recall::RecallQuery;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Question {
    /// Its size, its edits and the pages that it needs. Only this one can be answered without the pages.
    Outline,
    /// Every problem that would keep a session from resuming it or reading an original back.
    Check,
    /// The request of a step, without cache markers.
    Request(usize),
    /// The original text behind a reference such as `m12.1`.
    Original(String),
}

#[derive(Debug, Deserialize)]
pub(crate) struct Inquiry {
    question: Question,
    pages: BTreeMap<String, String>,
}

impl Inquiry {
    pub(crate) fn answer(self, log: &str) -> Result<Value> {
        let pages = &self.pages;
        let lines: Vec<_> = log.lines().collect();
        match self.question {
            Question::Outline => outline(&lines),
            Question::Check => {
                Ok(problems(&lines, pages).unwrap_or_else(|error| vec![error]).iter().map(Error::to_string).collect())
            }
            Question::Request(step) => request(&lines, step, pages),
            Question::Original(reference) => original(&lines, &reference, pages).map(Value::from),
        }
    }
}

fn read<'a>(lines: &[&'a str]) -> Result<Reading<'a>> {
    Reading::of(lines.iter().copied(), 0)
}

fn outline(lines: &[&str]) -> Result<Value> {
    let mut reading = read(lines)?;
    let mut outline = json!({"format": null, "model": null, "last_request": null, "records": lines.len()});
    let (mut steps, mut batches, mut pages) = (0, Vec::new(), Vec::new());
    // The reading has dropped what a branch or an undo cancelled, which is part of the story here.
    for ((seq, standing), line) in reading.records.iter().zip(lines) {
        match Stored::read(line, *seq)? {
            Stored::Message(message) => pages.extend(message.pages),
            Stored::Record(Record::Session { format, .. }) => outline["format"] = format.name().into(),
            Stored::Record(Record::Head { fields }) => {
                if let Some(model) = fields.get("model").or(fields.get("modelId")) {
                    outline["model"] = model.clone();
                }
            }
            Stored::Record(Record::Request { at, .. }) => (steps, outline["last_request"]) = (steps + 1, at.into()),
            Stored::Record(Record::Edits { edits, reasons, .. }) => {
                for tier in Tier::of_edits(&edits) {
                    let own = |edit: &&Edit| edit.tier == tier;
                    let stands = matches!(standing, Stored::Record(Record::Edits { edits, .. }) if edits.iter().any(|edit| own(&edit)));
                    let refs: Value = edits.iter().filter(own).filter_map(|edit| edit.change.reference()).collect();
                    let reason = reasons.get(json::string(&json!(tier))).and_then(|code| typed::read(code).ok());
                    let why = reason.map(ReasonCode::explanation);
                    batches.push(json!({"step": steps + 1, "tier": tier, "reason": reason, "explanation": why, "refs": refs, "stands": stands}));
                }
            }
            _ => {}
        }
    }
    outline["messages"] = reading.history().count().into();
    outline["steps"] = steps.into();
    outline["edits"] = Value::Array(batches);
    outline["pages"] = pages.into();
    outline["forked_from"] =
        reading.origins().rev().take_while(|origin| !origin.child).map(|origin| origin.id.clone()).collect();
    Ok(outline)
}

/// An error is a problem past which nothing can be checked.
fn problems(lines: &[&str], pages: &BTreeMap<String, String>) -> Result<Vec<Error>> {
    let mut reading = read(lines)?;
    let mut problems = reading.restore_from(pages);
    if problems.is_empty() {
        // Resuming reads only the messages that are in view.
        let positions: Vec<_> = reading.positions_of_history().collect();
        for (position, (_, message)) in positions.into_iter().zip(reading.history()) {
            problems.extend(message.check().err().map(|cause| damaged(position as u64 + 1, &cause)));
        }
    }
    if problems.is_empty() {
        problems.extend(state_of(reading).err());
    }
    Ok(problems)
}

fn state_of(reading: Reading<'_>) -> Result<State> {
    let (mut state, in_view) = (State::default(), reading.in_view(0));
    state.take(reading, &in_view)?;
    Ok(state)
}

fn request(lines: &[&str], step: usize, pages: &BTreeMap<String, String>) -> Result<Value> {
    let records = read(lines)?.records.into_iter();
    let steps: Vec<_> =
        records.filter(|(_, stored)| matches!(stored, Stored::Record(Record::Request { .. }))).collect();
    let Some((seq, _)) = step.checked_sub(1).and_then(|index| steps.get(index)) else {
        let remedy = format!("The session has {} steps, counted from 1", steps.len());
        return Err(Error::new(ErrorCode::InvalidOption, "step", format!("there is no step {step}"), remedy));
    };
    let mut reading = read(&lines[..*seq as usize])?;
    first_error(reading.restore_from(pages))?;
    let state = state_of(reading)?;
    let view = state.view.ok_or_else(|| damaged(1, "it is not an opening record"))?;
    let mut request = patched(state.head.value, [Patch::remove(path![PARTIAL])]);
    request[view.format.shape().history] = view.items.iter().map(|item| item.unmarked()).collect();
    Ok(request)
}

fn original(lines: &[&str], reference: &str, pages: &BTreeMap<String, String>) -> Result<String> {
    let invalid = |mistake: String| {
        let remedy = "Give a reference from this session's edits or stubs";
        Error::new(ErrorCode::InvalidOption, "ref", mistake.trim_end_matches('.'), remedy)
    };
    let wanted = RecallQuery::read(&json!({"ref": reference})).map_err(invalid)?;
    if let Some(child) = &wanted.child {
        return Err(invalid(format!("this one is in the session {child:?}")));
    }
    let mut reading = read(lines)?;
    let Some((_, Stored::Record(Record::Session { format, .. }))) = reading.records.first() else {
        return Err(damaged(1, "it is not an opening record"));
    };
    let (format, mut messages) = (*format, Vec::new());
    for (index, stored) in reading.history().filter(|(index, _)| wanted.messages.contains(index)) {
        first_error(stored.restore_from(pages))?;
        messages.push((index, Message::parse(format, &stored.json)?));
    }
    if messages.is_empty() {
        return Err(invalid(format!("there is no message {reference}")));
    }
    wanted.page(&messages, u32::MAX).map_err(invalid)
}

fn first_error(errors: Vec<Error>) -> Result<()> {
    errors.into_iter().next().map_or(Ok(()), Err)
}
