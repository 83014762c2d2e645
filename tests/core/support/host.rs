//! A driver over `ebbline::wire`, with a store in memory and callbacks that a test can swap.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use ebbline::wire::{self, Engine};
use serde_json::{Value, json};

use super::{list, number, string};

#[derive(Default, Clone)]
pub struct Store {
    pub logs: BTreeMap<String, Vec<String>>,
    pub pages: BTreeMap<(String, String), String>,
    /// The kind of effect that fails.
    pub broken: Option<&'static str>,
}

/// Answers a job with a response or plain text, or fails with the name of an error.
pub type Model = Box<dyn FnMut(&Value) -> Result<Value, &'static str>>;
/// A reply with its payload, or an error.
pub type Answer = Result<(Value, String), Value>;

pub struct Host {
    engine: Engine,
    layout: Value,
    pub store: Rc<RefCell<Store>>,
    pub model: Model,
    /// What `restore` finds.
    pub files: BTreeMap<String, String>,
    pub events: Vec<Value>,
    /// Every job that reached the model.
    pub jobs: Vec<Value>,
    pub notes: String,
    /// How many records it has read from the store.
    pub lines_read: usize,
    /// What cleans texts, if the options say that the host redacts.
    pub redact: fn(&str) -> String,
    /// Requests are prepared as an integration's are: routed, and retried after a lost race.
    pub routes: bool,
    /// Another worker's step, which is made just ahead of an append of this host's.
    pub rival: Option<Box<dyn FnOnce()>>,
    pub appends_before_rival: usize,
    options: Value,
    history: Vec<Value>,
    view: Vec<Value>,
}

/// The result of `prepare`.
pub struct Prepared {
    pub request: Value,
    pub plan: Value,
    pub cache_edits: Value,
    pub ticket: Value,
    pub conversation: Value,
}

impl Prepared {
    /// How often the JSON of the request holds `text`.
    pub fn count(&self, text: &str) -> usize {
        self.request.to_string().matches(text).count()
    }

    pub fn acted(&self, tier: &str) -> bool {
        list(&self.plan["edits"]).iter().any(|edit| edit["tier"] == tier)
    }

    pub fn tokens(&self) -> usize {
        number(&self.plan["tokens_after"])
    }
}

/// A pure function of the wire.
pub fn call(name: &str, arguments: Value) -> Result<Value, Value> {
    let mut step: Value = serde_json::from_str(&wire::call(&json!({name: arguments}).to_string())).unwrap();
    if step["error"].is_null() { Ok(step["reply"]["value"].take()) } else { Err(step["error"].take()) }
}

impl Host {
    pub fn open(options: &Value, store: Rc<RefCell<Store>>) -> Result<Self, Value> {
        let engine =
            Engine::new(&options.to_string()).map_err(|error| serde_json::from_str::<Value>(&error).unwrap())?;
        Ok(Self {
            engine,
            layout: call("layout", json!({"format": options["settings"]["format"]}))?,
            store,
            model: Box::new(|job| {
                Ok(format!("The agent worked on messages {} to {}.", job["start"], job["end"]).into())
            }),
            files: BTreeMap::new(),
            events: Vec::new(),
            jobs: Vec::new(),
            notes: String::new(),
            lines_read: 0,
            redact: str::to_owned,
            routes: false,
            rival: None,
            appends_before_rival: 0,
            options: options.clone(),
            history: Vec::new(),
            view: Vec::new(),
        })
    }

    pub fn command(&mut self, name: &str, arguments: Value) -> Answer {
        self.drive(&json!({name: arguments}).to_string(), &[])
    }

    /// Runs a command to its end. `messages` is the whole history, should the session ask for it.
    pub fn drive(&mut self, frame: &str, messages: &[Value]) -> Answer {
        let mut answer = self.engine.start(frame.into());
        loop {
            let (line, payload) = answer.split_once('\n').unwrap_or((&answer, ""));
            let mut step: Value = serde_json::from_str(line).unwrap();
            self.events.extend_from_slice(list(&step["events"]));
            if let Some(notes) = step["notes"].as_str() {
                self.notes = notes.into();
            }
            if !step["error"].is_null() {
                return Err(step["error"].take());
            }
            if step["effect"].is_null() {
                return Ok((step["reply"].take(), payload.into()));
            }
            let outcome = self.perform(&step["effect"], payload, messages);
            answer = self.engine.resume(outcome);
        }
    }

    fn perform(&mut self, effect: &Value, payload: &str, messages: &[Value]) -> String {
        let failed =
            |code: Option<&str>, name: &str| json!({"failed": {"code": code, "name": name, "message": "it broke"}});
        let text = |text: Option<&String>| {
            text.map_or(r#"{"missing":{}}"#.into(), |text| format!("{{\"text\":{{}}}}\n{text}"))
        };
        let (kind, id) = (string(&effect["kind"]), string(&effect["id"]).to_owned());
        let page = (id.clone(), string(&effect["key"]).to_owned());
        if kind == "complete" {
            let outcome = self.complete(&effect["job"]);
            return outcome.map_or_else(|name| failed(None, name), |reply| json!({"response": reply})).to_string();
        }
        match self.appends_before_rival {
            _ if kind != "append" => {}
            0 => self.rival.take().into_iter().for_each(|step| step()),
            _ => self.appends_before_rival -= 1,
        }
        let mut store = self.store.borrow_mut();
        let records = store.logs.get(&id).map_or(&[][..], Vec::as_slice);
        match kind {
            _ if store.broken == Some(kind) => return failed(None, "OSError").to_string(),
            "read" => {
                let new = records.get(number(&effect["after"])..).unwrap_or_default();
                self.lines_read += new.len();
                return format!("{{\"lines\":{{}}}}\n{}", new.join("\n"));
            }
            "append" if effect["expected_seq"] != records.len() => {
                return failed(Some("conflict"), "Conflict").to_string();
            }
            "put" if records.is_empty() => return failed(Some("conflict"), "Conflict").to_string(),
            "append" => store.logs.entry(id).or_default().extend(payload.lines().map(str::to_owned)),
            "put" => drop(store.pages.insert(page, payload.into())),
            "get" => return text(store.pages.get(&page)),
            "delete" => {
                store.logs.remove(&id);
                store.pages.retain(|(owner, _), _| *owner != id);
            }
            "messages" => return format!("{{\"lines\":{{}}}}\n{}", lines(messages)),
            "restore" => return text(self.files.get(string(&effect["path"]))),
            "list" => return json!({"texts": Vec::from_iter(store.logs.keys())}).to_string(),
            "page_dir" => return text(Some(&format!("/pages/{id}"))),
            "redact" => {
                let cleaned = list(&effect["texts"]).iter().map(|text| (self.redact)(string(text)));
                return json!({"texts": Vec::from_iter(cleaned)}).to_string();
            }
            "wait" | "release" => {}
            _ => panic!("this host cannot do {effect}"),
        }
        r#"{"done":{}}"#.into()
    }

    fn complete(&mut self, job: &Value) -> Result<Value, &'static str> {
        self.jobs.push(job.clone());
        (self.model)(job)
    }

    pub fn prepare(&mut self, head: &Value, history: &[Value], now: i64) -> Result<Prepared, Value> {
        let mut seen = std::mem::take(&mut self.history);
        let kept = seen.iter().zip(history).take_while(|(old, new)| old == new).count();
        let route = self.routes.then_some(&self.options["settings"]["format"]);
        let command =
            json!({"prepare": {"now": now, "kept": kept, "head": head, "route": route, "retries": self.routes}});
        let (mut reply, _) = self.drive(&format!("{command}\n{}", lines(&history[kept..])), history)?;
        let mut request = head.clone();
        let field = string(&self.layout["history"]);
        if reply["kind"] == "untouched" {
            request[field] = history.into();
        } else {
            seen.truncate(kept);
            seen.extend_from_slice(&history[kept..]);
            self.history = seen;
            self.view.truncate(number(&reply["keep"]));
            self.view.extend(list(&reply["add"]).iter().flat_map(|segment| messages(segment, history)));
            request[field] = self.view.clone().into();
            list(&reply["patches"]).iter().for_each(|patch| apply(patch, &mut request));
        }
        Ok(Prepared {
            request,
            plan: serde_json::from_str(&self.engine.plan()).unwrap(),
            cache_edits: reply["cache_edits"].take(),
            ticket: reply["ticket"].take(),
            conversation: reply["conversation"].take(),
        })
    }

    pub fn take_jobs(&mut self, now: i64) -> Vec<Value> {
        list(&self.command("take_jobs", json!({"now": now})).unwrap().0["jobs"]).to_vec()
    }

    /// Runs a background job, and whatever follows from it.
    pub fn run_job(&mut self, leased: &Value, now: i64) {
        let (outcome, id) = (self.complete(&leased["job"]), &leased["job"]["id"]);
        let (response, error) = (outcome.as_ref().ok(), outcome.as_ref().err());
        let finish =
            json!({"conversation": leased["conversation"], "id": id, "now": now, "response": response, "error": error});
        for next in list(&self.command("finish_job", finish).unwrap().0["jobs"]) {
            self.run_job(next, now);
        }
    }

    pub fn drain(&mut self, now: i64) {
        for job in self.take_jobs(now) {
            self.run_job(&job, now);
        }
    }

    pub fn recall(&mut self, arguments: Value) -> String {
        string(&self.command("recall", json!({"arguments": arguments})).unwrap().0["text"]).into()
    }

    /// Recalls for the model that was sent the request with this ticket.
    pub fn recall_for(&mut self, ticket: &Value, arguments: Value) -> String {
        string(&self.command("recall", json!({"arguments": arguments, "requests": [ticket]})).unwrap().0["text"]).into()
    }

    pub fn history(&mut self) -> Result<Vec<Value>, Value> {
        Ok(serde_json::from_str(&self.command("history", json!({}))?.1).unwrap())
    }

    pub fn totals(&self) -> Value {
        serde_json::from_str(&self.engine.totals()).unwrap()
    }

    /// Reports a refusal of the last request, and returns whether to try again.
    pub fn rejected(&mut self, status: u16, message: &str, attempt: usize) -> bool {
        let report = json!({"status": status, "message": message, "attempt": attempt});
        self.command("rejected", report).unwrap().0["retry"] == true
    }

    pub fn events_of(&self, kind: &str) -> Vec<&Value> {
        self.events.iter().filter(|event| event["type"] == kind).collect()
    }

    pub fn jobs_of(&self, kind: &str) -> Vec<&Value> {
        self.jobs.iter().filter(|job| job["kind"] == kind).collect()
    }
}

fn lines(messages: &[Value]) -> String {
    messages.iter().map(Value::to_string).collect::<Vec<_>>().join("\n")
}

fn messages(segment: &Value, history: &[Value]) -> Vec<Value> {
    match string(&segment["kind"]) {
        "run" => history[number(&segment["start"])..number(&segment["end"])].to_vec(),
        "patched" => {
            let mut message = history[number(&segment["index"])].clone();
            list(&segment["patches"]).iter().for_each(|patch| apply(patch, &mut message));
            vec![message]
        }
        _ => vec![segment["message"].clone()],
    }
}

fn apply(patch: &Value, target: &mut Value) {
    fn enter<'a>(value: &'a mut Value, key: &Value) -> &'a mut Value {
        match key.as_str() {
            Some(field) => &mut value[field],
            None => &mut value[number(key)],
        }
    }
    let (last, parents) = list(&patch["path"]).split_last().unwrap();
    let (parent, mut value) = (parents.iter().fold(target, enter), patch["value"].clone());
    match (string(&patch["op"]), last.as_str()) {
        ("set", _) => *enter(parent, last) = value,
        ("wrap", _) => {
            value["text"] = enter(parent, last).take();
            *enter(parent, last) = json!([value]);
        }
        ("remove", Some(field)) => drop(parent.as_object_mut().unwrap().shift_remove(field)),
        ("remove", None) => drop(parent.as_array_mut().unwrap().remove(number(last))),
        ("insert", None) => parent.as_array_mut().unwrap().insert(number(last), value),
        _ => panic!("no such patch: {patch}"),
    }
}
