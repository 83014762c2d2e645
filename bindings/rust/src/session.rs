//! A session whose commands are async, and take turns.

use std::sync::Arc;
use std::time::Duration;

use ebbline::{
    Answers, Call, CallOrigin, Error, ErrorCode, Event, EventDetail, Incoming, LeasedJob, Plan, Prepared, Questions,
    Result, SessionOptions, Totals,
};
use serde_json::Value;
use tokio::sync::Mutex;
use tokio::task::JoinHandle;
use tokio_util::task::TaskTracker;

use crate::body::Body;
use crate::effects::{Effects, now};
use crate::model::Model;
use crate::stores::{MemoryStore, Scratch, Store};

const STORE_TIMEOUT: Duration = Duration::from_secs(60);

type Listener = Arc<dyn Fn(&Event) + Send + Sync>;

/// Sets a [`Session`] up.
#[derive(Clone)]
pub struct SessionBuilder {
    options: SessionOptions,
    effects: Effects,
    listener: Option<Listener>,
    jobs: Option<TaskTracker>,
}

impl SessionBuilder {
    /// Where the log is kept. By default it lasts as long as the session does.
    pub fn store(mut self, store: Arc<dyn Store>) -> Self {
        self.effects.store = store;
        self
    }

    /// How long a call of the store may take. The default is a minute.
    pub fn store_timeout(mut self, timeout: Duration) -> Self {
        self.effects.store_timeout = timeout;
        self
    }

    /// The model that writes notes and summaries. Without one, only the tiers that need none act.
    pub fn model(mut self, model: impl Model + 'static) -> Self {
        self.effects.model = Some(Arc::new(model));
        self
    }

    /// Cleans each text before it is stored or sent.
    pub fn redact(mut self, redact: impl Fn(&str) -> String + Send + Sync + 'static) -> Self {
        self.effects.redact = Some(Arc::new(redact));
        self
    }

    /// Is told of each event. Without a listener, warnings go to `tracing`.
    pub fn on_event(mut self, listener: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        self.listener = Some(Arc::new(listener));
        self
    }

    /// Runs background jobs under this tracker, so that a server can wait for those of all its sessions.
    pub fn track_jobs(mut self, tracker: TaskTracker) -> Self {
        self.jobs = Some(tracker);
        self
    }

    /// Checks the options. The log is first read by the first command.
    pub fn open(mut self) -> Result<Session> {
        self.options.host.complete = self.effects.model.is_some();
        self.options.host.redact = self.effects.redact.is_some();
        self.options.only_warnings = self.listener.is_none();
        let core = Arc::new(Mutex::new(ebbline::Session::new(self.options.clone())?));
        Ok(Session { shared: Arc::new(Shared { core, own_jobs: TaskTracker::new(), setup: self }) })
    }
}

/// A conversation's log, and the view of it that is sent to the model.
///
/// Clones share one session. Calls that overlap run one after another, and dropping one loses nothing that was stored.
#[derive(Clone)]
pub struct Session {
    shared: Arc<Shared>,
}

struct Shared {
    core: Arc<Mutex<ebbline::Session>>,
    setup: SessionBuilder,
    own_jobs: TaskTracker,
}

/// Says that a request may belong to any of the session's conversations, as one that comes through a proxy does.
#[derive(Clone, Default)]
pub struct Route {
    /// The model that runs this request's jobs, in the place of the session's own. With none, it starts no job.
    pub model: Option<Arc<dyn Model>>,
    /// The model refuses tools, so a [`Reply`](crate::Reply) adds none to a request that has no function.
    pub refuses_tools: bool,
}

/// A request to send in the place of the caller's.
#[derive(Clone)]
#[non_exhaustive]
pub struct Request {
    /// What to send.
    pub body: Body,
    /// Whether it was compacted. One whose history the server holds is not, nor is any in shadow mode.
    pub is_planned: bool,
    pub(crate) ticket: String,
    pub(crate) effects: Effects,
}

impl Session {
    /// Starts setting up a session with these options.
    pub fn builder(options: SessionOptions) -> SessionBuilder {
        let store = Arc::new(MemoryStore::default());
        let effects = Effects { store, store_timeout: STORE_TIMEOUT, model: None, redact: None };
        SessionBuilder { options, effects, listener: None, jobs: None }
    }

    /// The session's name in the store.
    pub fn id(&self) -> &str {
        &self.shared.setup.options.id
    }

    /// Returns the request to send in the place of `request`, which holds the whole history of the main conversation.
    pub async fn prepare(&self, request: &Value) -> Result<Request> {
        let format = self.run(|core| core.status()).await?.ok_or_else(|| {
            Error::new(ErrorCode::InvalidOption, "format", "the session has none", "Set settings.format")
        })?;
        self.prepare_body(&Body::parse(format, &request.to_string())?, None).await
    }

    /// Does the same for JSON text. With a route, the request continues whichever conversation shares its history.
    pub async fn prepare_body(&self, body: &Body, route: Option<&Route>) -> Result<Request> {
        let mut effects = self.effects().clone();
        if let Some(route) = route {
            effects.model.clone_from(&route.model);
        }
        let incoming = Incoming {
            now: now(),
            head: Some(body.head()?),
            route: route.map(|_| body.format()),
            lacks_model: effects.model.is_none(),
            retries: true,
            messages: body.lines(),
            ..Incoming::default()
        };
        let mut core = self.lock().await;
        let prepared = effects.run(core.prepare_incoming(incoming), Some(body)).await;
        self.report(&mut core);
        drop(core);
        let prepared = prepared?;
        let (ticket, is_planned) = match &prepared {
            Prepared::Request(outgoing) => (outgoing.ticket.clone(), true),
            Prepared::Untouched(untouched) => (untouched.ticket.clone().unwrap_or_default(), false),
        };
        Ok(Request { body: body.prepared(prepared), is_planned, ticket, effects })
    }

    /// Records the provider's response to a request, and starts the jobs that are due.
    pub async fn observe(&self, request: &Request, response: &Value) -> Result<()> {
        let mut core = self.lock().await;
        let jobs = self.effects().run(core.observe(response, Some(&request.ticket), now()), None).await;
        self.report(&mut core);
        jobs.map(|jobs| self.start(jobs, &request.effects))
    }

    /// Reports that the provider refused a request, which it had refused `attempt` times before. `message` is the body
    /// of its error. Returns whether to prepare and send the request again.
    pub async fn rejected(&self, request: &Request, status: Option<u16>, message: &str, attempt: u32) -> Result<bool> {
        let mut core = self.lock().await;
        let retry = self.effects().run(core.rejected(status, message, attempt, Some(&request.ticket)), None).await;
        self.report(&mut core);
        retry
    }

    /// Answers a call of the recall tool in the response to `request`, with a result in the same format.
    pub async fn run_tool(&self, request: &Request, call: &Value) -> Result<Value> {
        let origin = CallOrigin { requests: vec![request.ticket.clone()], messages: String::new() };
        self.effects().run(self.lock().await.run_tool(call, &origin), None).await
    }

    /// The JSON of every original message of the main conversation's current branch.
    pub async fn history(&self) -> Result<Vec<String>> {
        self.run(|core| core.history()).await
    }

    /// Keeps a text in view.
    pub async fn pin(&self, text: &str) -> Result<()> {
        self.effects().run(self.lock().await.pin(text), None).await
    }

    /// Takes a pin back, and returns whether there was one.
    pub async fn unpin(&self, text: &str) -> Result<bool> {
        self.effects().run(self.lock().await.unpin(text), None).await
    }

    /// Takes the last compaction back if the window allows, and returns whether it did.
    pub async fn undo(&self) -> Result<bool> {
        self.run(|core| core.undo()).await
    }

    /// Summarises the history as it was last prepared, dwelling on `focus`.
    pub async fn compact(&self, focus: &str) -> Result<Plan> {
        let mut core = self.lock().await;
        let plan = self.effects().run(core.compact(focus, false, now()), None).await;
        self.report(&mut core);
        plan
    }

    /// Removes all that was ever stored under the session's id.
    pub async fn delete(&self) -> Result<()> {
        self.run(|core| core.delete()).await
    }

    /// The plan of the main conversation's last request.
    pub async fn plan(&self) -> Option<Arc<Plan>> {
        self.lock().await.plan()
    }

    /// What the session has spent, beside what the caller's own requests would have cost.
    pub async fn totals(&self) -> Totals {
        self.lock().await.totals()
    }

    /// The main conversation's notes; empty if there are none.
    pub async fn notes(&self) -> String {
        self.lock().await.notes()
    }

    /// Starts the background jobs that are due, and waits until none is running.
    pub async fn drain(&self) -> Result<()> {
        self.start(self.run(|core| core.take_jobs(now())).await?, self.effects());
        self.shared.own_jobs.close();
        self.shared.own_jobs.wait().await;
        Ok(())
    }

    /// A session that begins as this one's log stands, but whose changes are kept nowhere and reported to nobody.
    pub fn scratch(&self) -> Result<Self> {
        let setup = self.shared.setup.clone().store(Arc::new(Scratch::over(Arc::clone(&self.effects().store))));
        SessionBuilder { effects: Effects { model: None, ..setup.effects }, listener: Some(Arc::new(|_| {})), ..setup }
            .open()
    }

    pub(crate) fn effects(&self) -> &Effects {
        &self.shared.setup.effects
    }

    pub(crate) async fn lock(&self) -> tokio::sync::MutexGuard<'_, ebbline::Session> {
        self.shared.core.lock().await
    }

    async fn run<T>(&self, command: impl for<'a> FnOnce(&'a mut ebbline::Session) -> Call<'a, T>) -> Result<T> {
        let mut core = self.lock().await;
        let result = self.effects().run(command(&mut core), None).await;
        self.report(&mut core);
        result
    }

    pub(crate) fn report(&self, core: &mut ebbline::Session) {
        for event in core.take_events() {
            match (&self.shared.setup.listener, &event.detail) {
                (Some(listener), _) => listener(&event),
                (None, EventDetail::Warning { message, .. }) => tracing::warn!("{message}"),
                (None, _) => {}
            }
        }
    }

    /// Takes the session's next turn, in which a task of its own settles a relayed response.
    pub(crate) async fn settle(&self, questions: Questions, request: &Request) -> JoinHandle<Answers> {
        let (session, ticket, effects) = (self.clone(), request.ticket.clone(), request.effects.clone());
        let mut core = Arc::clone(&self.shared.core).lock_owned().await;
        self.spawn(async move {
            let (answers, jobs) = effects.run(core.settle(&questions, &ticket, now()), None).await.unwrap_or_default();
            session.report(&mut core);
            session.start(jobs, &effects);
            answers
        })
    }

    fn spawn<T: Send + 'static>(&self, work: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
        let tracked = self.shared.setup.jobs.as_ref().map(TaskTracker::token);
        self.shared.own_jobs.spawn(async move {
            let _tracked = tracked;
            work.await
        })
    }

    /// Runs each job in a task of its own.
    pub(crate) fn start(&self, jobs: Vec<LeasedJob>, effects: &Effects) {
        for LeasedJob { conversation, job, .. } in jobs {
            let (session, effects) = (self.clone(), effects.clone());
            self.spawn(async move {
                let id = job.id.clone();
                let outcome = effects.complete(job).await;
                let mut core = session.lock().await;
                match effects.run(core.finish_job(&conversation, &id, outcome, now()), None).await {
                    Ok(sequels) => session.start(sequels, &effects),
                    Err(error) => tracing::warn!("A job's result was not recorded. {error}"),
                }
                session.report(&mut core);
            });
        }
    }
}
