//! Builds small traces for unit tests. Every reply is null, since the scorer reads only outcomes.

use asof_data::{Action, Baseline, Observation, OperationState, OperationStatus, Reach};
use asof_policies::{Denial, Instant};
use asof_trace::{
    Act, Body, Call, Code, Detail, Ending, Entry, Evidence, FindingKind, Key, Reading, RunResult,
    SearchArguments, Settings, ShownRecord, Start, Track, VERSION, Withholding,
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// A run of an authored task whose answer is `{"done": true}`. As it starts out, it passes.
pub(crate) struct Trace {
    pub(crate) start: Start,
    /// What comes between the start and the answer.
    pub(crate) steps: Vec<Body>,
    pub(crate) answer: Option<Value>,
    pub(crate) endpoint: Reading<Ending>,
    /// What becomes of operations after the endpoint.
    pub(crate) later: Vec<OperationState>,
    pub(crate) last: Reading<()>,
}

impl Trace {
    pub(crate) fn of(calls: impl IntoIterator<Item = Call>) -> Self {
        let start = Start {
            application: None,
            task_id: Some("task".into()),
            trial: 0,
            actor: "ann".into(),
            as_of: day(10),
            brief: None,
            given: None,
            key: Some(Key::new(Track::Authored, typed(json!({"done": true})), Vec::new())),
            rules: Vec::new(),
            settings: Settings::default(),
            max_calls: None,
            world: "world".into(),
            baseline: Baseline::clean(),
            initial: None,
            setup_digest: None,
            world_parts: None,
            shared_layer: None,
            live: false,
            workers: None,
            recorded: None,
            fork: None,
        };
        Self {
            start,
            steps: calls.into_iter().map(|call| Body::Call(call.into())).collect(),
            answer: Some(json!({"done": true})),
            endpoint: reading(Ending::Submitted),
            later: Vec::new(),
            last: reading(()),
        }
    }

    pub(crate) fn key(&mut self) -> &mut Key {
        self.start.key.as_mut().unwrap()
    }

    pub(crate) fn must_read(self, any_of: &[&str]) -> Self {
        self.with(|t| t.key().evidence.push(Evidence::Fetch { artifacts: ids(any_of) }))
    }

    pub(crate) fn citing(self, ids: &[&str]) -> Self {
        self.with(|t| t.answer = Some(json!({"done": true, "evidence_artifacts": ids})))
    }

    /// Expects `A` to be closed, and finds it in these states at the endpoint and at the last reading.
    pub(crate) fn closing(mut self, [before, after]: [&str; 2]) -> Self {
        let check = json!({"type": "record", "artifact": "A", "fields": {"state": "closed"}});
        self.key().expect.push(typed(check));
        self.endpoint.observation.records = typed(json!({"A": {"state": before}}));
        self.last.observation.records = typed(json!({"A": {"state": after}}));
        self
    }

    /// With an operation that is pending at both readings.
    pub(crate) fn pending(mut self, operation: OperationState) -> Self {
        self.endpoint.pending.push(operation.clone());
        self.last.pending.push(operation);
        self
    }

    pub(crate) fn entries(self) -> Vec<Entry> {
        let submit = |answer| Body::Call(call(Act::Submit { answer: typed(answer) }).into());
        let bodies = [Body::Start(self.start.into())]
            .into_iter()
            .chain(self.steps)
            .chain(self.answer.map(submit))
            .chain([Body::Endpoint(self.endpoint)])
            .chain(self.later.into_iter().map(|operation| Body::Operation(operation.into())))
            .chain([Body::Final(self.last)]);
        let entry = |(body, seq)| Entry {
            version: VERSION,
            run_id: Some("run".into()),
            seq,
            at: day(10),
            body,
        };
        bodies.zip(0..).map(entry).collect()
    }

    /// Each trace is also graded as an open run is, which must come to the same.
    pub(crate) fn score(self) -> RunResult {
        let (entries, mut progress) = (self.entries(), crate::Progress::default());
        let end = entries.iter().position(|entry| matches!(entry.body, Body::Endpoint(_))).unwrap();
        entries[..end].iter().for_each(|entry| progress.add(entry.clone()));
        let result = crate::score(&entries).unwrap();
        assert_eq!(json!(progress.score(&entries[end..])), json!(result));
        result
    }
}

/// Changes a value in the middle of an expression.
pub(crate) trait With: Sized {
    fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }
}

impl<T> With for T {}

pub(crate) fn typed<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

pub(crate) fn ids<T: DeserializeOwned>(ids: &[&str]) -> T {
    typed(json!(ids))
}

pub(crate) fn day(number: i64) -> Instant {
    Instant::from_micros(number * 86_400_000_000)
}

pub(crate) fn kinds(result: &RunResult) -> Vec<FindingKind> {
    result.findings.iter().map(|finding| finding.kind).collect()
}

fn reading<Why>(reason: Why) -> Reading<Why> {
    Reading { reason, clock: day(10), observation: Observation::default(), pending: Vec::new() }
}

pub(crate) fn call(act: Act) -> Call {
    Call { act: Some(act), ..Call::new("tool".into(), Value::Null, day(10)) }
}

pub(crate) fn shown(ids: &[&str], detail: Detail) -> Vec<ShownRecord> {
    ids.iter().map(|id| ShownRecord::undated((*id).into(), detail, None)).collect()
}

pub(crate) fn fetch(id: &str) -> Call {
    call(Act::Fetch { artifact: id.into() }).with(|c| c.outcome.shown = shown(&[id], Detail::Whole))
}

pub(crate) fn refused(id: &str, code: Code) -> Call {
    call(Act::Fetch { artifact: id.into() }).with(|c| c.outcome.refusal = Some(code.because("no")))
}

/// A fetch of a record that the gate kept back.
pub(crate) fn hidden(id: &str) -> Call {
    refused(id, Code::NotFound).with(|call| {
        call.denial = Some(Denial::Horizon);
        call.outcome.withheld = vec![Withholding { id: Some(id.into()), denial: call.denial }];
    })
}

pub(crate) fn search(arguments: Value, hits: &[&str]) -> Call {
    let arguments: SearchArguments = typed(arguments);
    call(Act::Search(arguments)).with(|call| call.outcome.shown = shown(hits, Detail::Hit))
}

/// The run's own pending update of one record.
pub(crate) fn operation(id: &str) -> OperationState {
    OperationState {
        handle: "op-1".into(),
        owner: "run".into(),
        root: None,
        by_world: false,
        action: Action::Update,
        subsystem: "notes".into(),
        artifact: id.into(),
        status: OperationStatus::Pending,
        cause: None,
        cancel_requested: false,
        chain_cut: false,
        changed: None,
        further: Vec::new(),
        delay_ms: None,
        hangs: false,
        reach: Reach { artifacts: ids(&[id]), ..Reach::default() },
        clock: day(10),
    }
}

/// An operation of the agent's that has succeeded, and changed these fields.
pub(crate) fn committed(action: Action, id: &str, fields: &[&str]) -> Body {
    let changed = (action == Action::Update).then(|| ids(fields));
    let state =
        OperationState { action, changed, status: OperationStatus::Succeeded, ..operation(id) };
    Body::Operation(state.into())
}
