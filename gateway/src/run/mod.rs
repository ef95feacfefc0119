//! An open run: its state, and the journal through which all of it reaches the store.

mod call;
mod finality;
mod live;
mod reads;
mod writes;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use asof_policies::{Instant, OperationId, RunId};
use asof_sim_services::{Chance, Draws, Intent, Kind, Namespace, Param, Params, Tenant, Watch};
pub use call::Arguments;
pub(crate) use call::LARGEST_ARGUMENTS;
use parking_lot::Mutex;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::{
    StoreError, ToolSpec,
    gateway::Common,
    journal::{Journal, Receipt},
    live::Lens,
    redact::{Graded, Redactor},
    trace::{Body, Call, Entry, Start},
};

/// Where a run takes place.
pub(crate) struct Place {
    pub(crate) common: Arc<Common>,
    /// Always locked after the run's own state.
    pub(crate) namespace: Arc<Mutex<Namespace>>,
    pub(crate) tenant: Arc<Tenant>,
    pub(crate) watch: Watch,
}

pub struct Run {
    place: Place,
    signature: String,
    /// As JSON text, which takes a fraction of the memory.
    brief: Box<str>,
    answer: Param,
    max_calls: Option<u32>,
    /// Holding this is what puts a run's calls in one order.
    state: Mutex<State>,
    ended: CancellationToken,
}

struct State {
    phase: Phase,
    calls: u32,
    draws: Draws,
    idempotent: BTreeMap<String, (Intent, OperationId)>,
    last_heard: std::time::Instant,
    /// Calls that are waiting on the real clock or on an upstream, by the order of their arrival.
    delayed: BTreeMap<u64, Call>,
    lens: Lens,
    journal: Journal,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Open,
    /// Past the endpoint, and following its operations up to this time.
    Settling(Instant),
    Closed,
}

/// One step of a run, with its state and its namespace both locked.
struct Turn<'a> {
    run: &'a Run,
    tenant: &'a Arc<Tenant>,
    state: &'a mut State,
    namespace: &'a mut Namespace,
}

impl Run {
    pub(crate) fn new(
        place: Place,
        start: Start,
        answer: Params,
        chance: Chance,
        signature: String,
    ) -> Self {
        let secrets = place.common.secrets.iter().cloned().chain([signature.clone()]);
        let credentials = &place.common.upstreams.environment.secrets;
        let graded = Graded {
            answer: answer.names().map(Into::into).collect(),
            created: place.watch.subsystems.clone(),
        };
        let redactor = Redactor::of_run(credentials, secrets.collect(), graded);
        let mut state = State {
            phase: Phase::Open,
            calls: 0,
            draws: Draws::new(chance),
            idempotent: BTreeMap::new(),
            last_heard: std::time::Instant::now(),
            delayed: BTreeMap::new(),
            lens: Lens::default(),
            journal: Journal::new(place.tenant.run.clone(), redactor),
        };
        let (brief, max_calls) = (start.brief.to_string().into(), start.max_calls);
        state.journal.record(Body::Start(start.into()));
        Self {
            answer: Param::required("answer", Kind::Object(answer), ""),
            state: Mutex::new(state),
            ended: CancellationToken::new(),
            place,
            signature,
            brief,
            max_calls,
        }
    }

    pub fn id(&self) -> &RunId {
        &self.place.tenant.run
    }

    /// The part of the run's URL that follows the server's address.
    pub fn path(&self) -> String {
        format!("/r/{}-{}", self.id(), self.signature)
    }

    pub fn brief(&self) -> Value {
        serde_json::from_str(&self.brief).unwrap_or_default()
    }

    pub(crate) fn tools(&self) -> Vec<ToolSpec> {
        let Common { world, catalog, settings, upstreams, .. } = &*self.place.common;
        catalog.listed(world, upstreams, &self.place.tenant.from, settings.mode, &self.answer)
    }

    pub fn has_ended(&self) -> bool {
        self.ended.is_cancelled()
    }

    /// Whether the finality policy has done its work.
    pub fn has_settled(&self) -> bool {
        self.state.lock().phase == Phase::Closed
    }

    /// Waits for the endpoint.
    pub async fn ended(&self) {
        self.ended.cancelled().await;
    }

    /// How long since the agent last had a call under way.
    pub fn idle_for(&self) -> Duration {
        let state = self.state.lock();
        if state.delayed.is_empty() { state.last_heard.elapsed() } else { Duration::ZERO }
    }

    /// Adds to the trace what is not a call: usage, the agent's process, the result.
    pub async fn note(&self, body: Body) -> Result<(), StoreError> {
        self.turn(|turn| turn.record(body)).1.await
    }

    /// The trace as the store holds it.
    pub async fn trace(&self) -> Result<Vec<Entry>, StoreError> {
        let id = self.id().clone();
        self.place.common.store.read(move |database| database.trace(&id)).await
    }

    pub(crate) async fn flush(&self) -> Result<(), StoreError> {
        self.turn(|_| ()).1.await
    }

    /// Takes a step, and hands what it recorded to the store before the locks are released.
    fn turn<T, Step: FnOnce(&mut Turn<'_>) -> T>(&self, step: Step) -> (T, Receipt) {
        let (mut state, mut namespace) = (self.state.lock(), self.place.namespace.lock());
        let tenant = &self.place.tenant;
        let outcome =
            step(&mut Turn { run: self, tenant, state: &mut state, namespace: &mut namespace });
        (outcome, state.journal.send(&self.place.common.store))
    }
}

impl Turn<'_> {
    fn record(&mut self, body: Body) {
        self.state.journal.record(body);
    }

    /// Commits the operations that have come due, and records what became of each.
    fn catch_up(&mut self) {
        self.namespace.catch_up();
        self.record_news();
    }

    fn record_news(&mut self) {
        for operation in self.namespace.take_news(self.tenant) {
            self.record(Body::Operation(operation.into()));
        }
    }
}
