//! An open run: its state, and the journal through which all of it reaches the store.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use asof_data::{Draws, Lazy, OperationStatus};
use asof_policies::{Instant, RunId};
use asof_sim_services::{Namespace, Participant, Snapshot};
use asof_store::{GradedFields, Journal, Receipt, Redactor, StoreError};
use asof_trace::{Body, Call, Entry, Moment, Start};
use parking_lot::Mutex;
use serde_json::{Map, Value};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    call::{
        memory::Memory,
        reader::History,
        shared::{RunContext, Shared},
    },
    conversation::user::User,
    grader::Submission,
    run::rows::OpenCopies,
    tools::{
        cache::{CacheKey, ToolFormat, UserTools},
        catalog::Catalog,
        list::ToolList,
        spec::ToolSpec,
    },
};

/// One attempt of an agent at one task, or one unscored session.
pub struct Run {
    pub(super) context: RunContext,
    pub(super) catalog: Arc<Catalog>,
    /// The list that applies to it, if any does.
    pub(super) tools: Option<ToolList>,
    /// Set if code decides any of its task.
    pub(super) grading: Option<Grading>,
    pub(super) signature: String,
    /// Holding this is what puts a run's calls in one order.
    pub(super) state: Mutex<RunState>,
    pub(super) ended: CancellationToken,
    /// The agent is no longer served at all. For an application, that may come after the endpoint.
    pub(super) stopped: CancellationToken,
    /// The application's requests that are under way, and are no calls.
    pub(super) aside: TaskTracker,
    /// Always locked before the run's state.
    pub(crate) copies: Option<Mutex<Option<OpenCopies>>>,
}

pub(super) struct RunState {
    pub(super) phase: Phase,
    /// Those that count against the budget.
    pub(super) calls: u32,
    /// Those of a run with a budget that it does not count.
    pub(super) uncounted_calls: u32,
    pub(super) draws: Draws,
    pub(super) last_reply: std::time::Instant,
    /// Calls that are waiting on the real clock or on a backend, by the order of their arrival.
    pub(super) waiting: BTreeMap<u64, Call>,
    pub(super) memory: Memory,
    /// Empty until it is submitted.
    pub(super) answer: Map<String, Value>,
    pub(super) journal: Journal,
}

/// What a grader will need from a run's start.
#[derive(Clone)]
pub(crate) struct Grading {
    pub(crate) checks: Vec<String>,
    pub(crate) start: Arc<Snapshot>,
}

pub(super) enum Phase {
    Open,
    /// Past the endpoint, and following its operations. It has the state there, if a grader is to read it.
    Settling {
        until: Instant,
        endpoint: Option<Arc<Snapshot>>,
    },
    /// Final, and waiting for its grader, who takes the submission.
    Grading(Option<Box<Submission>>),
    Closed,
}

/// A run with its state and its namespace both locked.
pub(super) struct LockedRun<'a> {
    pub(super) run: &'a Run,
    pub(super) state: &'a mut RunState,
    pub(super) namespace: &'a mut Namespace,
}

impl Run {
    pub(crate) fn new(
        context: RunContext,
        catalog: Arc<Catalog>,
        start: Start,
        graded: GradedFields,
        tools: Option<ToolList>,
        grading: Option<Grading>,
        signature: String,
    ) -> Self {
        let Shared { secrets, world, .. } = &*context.shared;
        let tokens = secrets.tokens.iter().cloned().chain([signature.clone()]).collect();
        let redactor = Redactor::of_run(&secrets.credentials, tokens, graded);
        let mut journal = Journal::new(context.id.clone(), redactor);
        journal.record(Body::Start(start.into()));
        let state = RunState {
            phase: Phase::Open,
            calls: 0,
            uncounted_calls: 0,
            draws: Draws::new(context.chance),
            last_reply: std::time::Instant::now(),
            waiting: BTreeMap::new(),
            memory: Memory { history: History::new(world), ..Memory::default() },
            answer: Map::new(),
            journal,
        };
        Self {
            context,
            catalog,
            tools,
            grading,
            signature,
            state: Mutex::new(state),
            ended: CancellationToken::new(),
            stopped: CancellationToken::new(),
            aside: TaskTracker::new(),
            copies: None,
        }
    }

    pub fn id(&self) -> &RunId {
        &self.context.id
    }

    pub fn trial(&self) -> u32 {
        self.context.start.trial
    }

    /// The part of the run's URL that follows the server's address.
    pub fn path(&self) -> String {
        format!("/r/{}-{}", self.id(), self.signature)
    }

    /// The environment variables that give an agent the URLs of the world's APIs.
    pub fn api_variables(&self, run_url: &str) -> Vec<(String, String)> {
        let named =
            self.catalog.apis().iter().filter_map(|api| Some((api.variable()?, api.base())));
        named.map(|(name, base)| (name.to_owned(), format!("{run_url}/{base}"))).collect()
    }

    pub(crate) fn tools(&self) -> Vec<ToolSpec> {
        self.tools_with(&self.user_tools(&self.state.lock()))
    }

    pub(super) fn user_tools(&self, state: &RunState) -> UserTools {
        User::tools(self.context.user.as_ref(), state.memory.transcript.turn)
    }

    pub(super) fn tools_with(&self, user: &UserTools) -> Vec<ToolSpec> {
        let RunContext { shared, participant, answer, .. } = &self.context;
        self.catalog.listed(
            &shared.world,
            &participant.viewpoint,
            shared.settings.mode,
            self.tools.as_ref(),
            user,
            answer,
        )
    }

    /// The tools that the run is told of, as a JSON array.
    pub fn tool_list(&self, format: ToolFormat) -> Lazy<Value> {
        let key = CacheKey {
            role: self.context.participant.viewpoint.role().map(Into::into),
            offered: self
                .tools
                .as_ref()
                .map(|list| list.entries().map(|(name, _)| name.into()).collect()),
            user: self.user_tools(&self.state.lock()),
            answer: self.context.answer.clone(),
            mode: self.context.shared.settings.mode,
            format,
        };
        self.catalog.described(&key, || self.tools_with(&key.user))
    }

    /// What `get_brief` replies.
    pub fn brief(&self) -> Lazy<Value> {
        self.context.brief.clone()
    }

    pub(crate) fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    pub fn has_ended(&self) -> bool {
        self.ended.is_cancelled()
    }

    /// Whether the finality policy has done its work.
    pub fn has_settled(&self) -> bool {
        matches!(self.state.lock().phase, Phase::Closed)
    }

    /// Waits for the endpoint.
    pub async fn ended(&self) {
        self.ended.cancelled().await;
    }

    /// How long since the agent last had a call under way.
    pub fn idle_for(&self) -> Duration {
        let state = self.state.lock();
        let is_idle = state.waiting.is_empty() && self.aside.is_empty();
        if is_idle { state.last_reply.elapsed() } else { Duration::ZERO }
    }

    /// Adds to the trace what is not a call: usage, the agent's process, the result.
    pub async fn record(&self, body: Body) -> Result<(), StoreError> {
        self.locked(|run| run.state.journal.record(body)).1.await
    }

    /// How many entries the trace has.
    pub fn trace_length(&self) -> u64 {
        self.state.lock().journal.next_seq()
    }

    /// The trace as the store holds it.
    pub async fn trace(&self) -> Result<Vec<Entry>, StoreError> {
        let id = self.id().clone();
        self.context.shared.store.read(move |database| database.trace(&id)).await
    }

    /// The trace without arguments and replies, which is all that grading reads.
    pub async fn outline(&self) -> Result<Vec<Entry>, StoreError> {
        let id = self.id().clone();
        self.context.shared.store.read(move |database| Ok(database.outline(&id)?.entries)).await
    }

    pub(crate) async fn flush(&self) -> Result<(), StoreError> {
        self.locked(|_| ()).1.await
    }

    /// Takes a step, and hands what it recorded to the store before the locks are released.
    pub(super) fn locked<T>(&self, step: impl FnOnce(&mut LockedRun<'_>) -> T) -> (T, Receipt) {
        let (mut state, mut namespace) = (self.state.lock(), self.context.namespace.lock());
        let result =
            step(&mut LockedRun { run: self, state: &mut state, namespace: &mut namespace });
        (result, state.journal.send(&self.context.shared.store))
    }
}

impl<'a> LockedRun<'a> {
    pub(super) fn participant(&self) -> &'a Participant {
        &self.run.context.participant
    }

    pub(super) fn now(&self) -> Instant {
        self.namespace.now(self.participant())
    }

    /// Commits the operations that have come due, and records what became of each.
    pub(super) fn catch_up(&mut self) {
        self.namespace.catch_up();
        self.record_operation_changes();
    }

    pub(super) fn record_operation_changes(&mut self) {
        for operation in self.namespace.take_operation_changes(self.participant()) {
            if operation.owner == self.participant().run {
                self.state
                    .memory
                    .history
                    .written
                    .extend(operation.changes().map(|change| change.artifact));
                if operation.status == OperationStatus::Failed && operation.root.is_none() {
                    self.state.memory.failed.push(operation.handle.clone());
                }
            }
            self.state.journal.record(Body::Operation(operation.into()));
        }
        let RunState { memory, journal, .. } = self.state;
        for interim in self.namespace.take_interims(&self.run.context.participant) {
            memory.record_interim(Moment::Change, interim, &self.run.context, journal);
        }
    }
}
