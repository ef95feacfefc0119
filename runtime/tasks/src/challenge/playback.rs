//! Plays a list of calls, and notes what each one turned out to be and what the run changed.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use asof_data::{Action, OperationState, OperationStatus, text};
use asof_gateway::Catalog;
use asof_policies::{ArtifactId, Subsystem};
use asof_sim_services::NEW_ID_PREFIX;
use asof_store::Store;
use asof_trace::{Act, Body, Call, Ending, Entry, RunResult};
use serde_json::Value;

use crate::{Prover, SolutionCall, Task, grade, proof::Faults, send};

/// A call, with what it did when it was last played.
#[derive(Clone, Debug)]
pub(super) struct PlayedCall {
    pub(super) call: SolutionCall,
    pub(super) kind: StepKind,
    /// The ids that the run gave to its operation, and then to the records that it created.
    pub(super) new_ids: Vec<String>,
}

/// What a call turned out to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum StepKind {
    Read,
    /// A service accepted it.
    Write,
    /// It went to the user.
    Message,
    /// A wait, the answer, or a write that was refused or that repeated an idempotency key.
    Other,
}

/// A run that has been graded.
pub(super) struct Played {
    pub(super) result: RunResult,
    /// The calls that were made before the run ended.
    pub(super) steps: Vec<PlayedCall>,
    /// Sorted, so that two runs can be compared.
    effects: Vec<Effect>,
    /// Of its last state, if it ran in an environment that gives one.
    state_digest: Option<String>,
}

impl Played {
    pub(super) fn changed_anything(&self) -> bool {
        !self.effects.is_empty()
    }

    pub(super) fn changed_the_same_as(&self, other: &Self) -> bool {
        match (&self.state_digest, &other.state_digest) {
            (Some(ours), Some(theirs)) => ours == theirs,
            _ => self.effects == other.effects,
        }
    }
}

/// One change that committed, without the times and the new ids that differ from run to run.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Effect {
    action: String,
    subsystem: Subsystem,
    record: Option<ArtifactId>,
    fields: Option<Vec<String>>,
}

impl PlayedCall {
    pub(super) fn new(call: SolutionCall) -> Self {
        Self { call, kind: StepKind::Other, new_ids: Vec::new() }
    }
}

/// Operations and new records are numbered in order, so a dropped or added write shifts the ids of
/// later ones. An argument that is such an id follows its write.
pub(super) async fn play(
    prover: Prover,
    catalog: &Catalog,
    task: &Task,
    steps: &[PlayedCall],
) -> Result<Played> {
    let gateway = &prover.gateway;
    let run = gateway.open(prover.spec(task, Faults::Certain)).await?;
    let mut log =
        Log { store: gateway.store(), position: 0, effects: Vec::new(), state_digest: None };
    let (mut played, mut renamed, mut seen) = (Vec::new(), BTreeMap::new(), BTreeSet::new());
    for step in steps {
        let mut call = step.call.clone();
        rename(&mut call.args, &renamed);
        send(&run, std::slice::from_ref(&call)).await;
        let Some(traced) = log.read_on().await? else { break };
        let mut new_ids = written_ids(&traced);
        new_ids.retain(|id| seen.insert(id.clone()));
        for (old, new) in step.new_ids.iter().zip(&new_ids) {
            renamed.entry(old.clone()).or_insert_with(|| new.clone());
        }
        played.push(PlayedCall { call, kind: kind_of(&traced, task, catalog), new_ids });
    }
    run.end(Ending::Exited);
    let result = grade(gateway, &run).await?;
    log.read_on().await?;
    log.effects.sort();
    Ok(Played { result, steps: played, effects: log.effects, state_digest: log.state_digest })
}

/// Follows a store that holds one run.
struct Log<'a> {
    store: &'a Store,
    position: i64,
    effects: Vec<Effect>,
    state_digest: Option<String>,
}

impl Log<'_> {
    /// Reads the entries that are new, and gives the call among them.
    async fn read_on(&mut self) -> Result<Option<Box<Call>>> {
        let after = self.position;
        let entries: Vec<(i64, Entry)> =
            self.store.read(move |database| database.scan(after).collect()).await?;
        let mut last_call = None;
        for (position, entry) in entries {
            self.position = position;
            match entry.body {
                Body::Call(call) => last_call = Some(call),
                Body::Operation(operation) => self.effects.extend(effects_of(&operation)),
                Body::Grades(grades) => self.state_digest = grades.last.state_digest,
                _ => {}
            }
        }
        Ok(last_call)
    }
}

fn effects_of(operation: &OperationState) -> impl Iterator<Item = Effect> {
    let changes = operation.changes().filter(|change| {
        operation.status == OperationStatus::Succeeded
            && !operation.by_world
            && !(change.action == Action::Update
                && change.changed.as_ref().is_some_and(Vec::is_empty))
    });
    changes.map(|change| Effect {
        action: text::name(change.action),
        subsystem: change.subsystem,
        record: Some(change.artifact).filter(|id| !id.starts_with(NEW_ID_PREFIX)),
        fields: change.changed,
    })
}

fn kind_of(call: &Call, task: &Task, catalog: &Catalog) -> StepKind {
    match call.act {
        _ if call.outcome.write.is_some() => StepKind::Write,
        Some(Act::Message(_)) => StepKind::Message,
        // An environment's read may have side effects, such as marking mail as read.
        Some(Act::Code(_)) if task.key.is_of_environment() => StepKind::Read,
        Some(_) if catalog.only_reads(&call.tool) => StepKind::Read,
        _ => StepKind::Other,
    }
}

fn written_ids(call: &Call) -> Vec<String> {
    let Some(write) = &call.outcome.write else { return Vec::new() };
    let records = write.records.iter().filter(|id| id.starts_with(NEW_ID_PREFIX));
    let operation = write.operation.iter().map(ToString::to_string);
    operation.chain(records.map(ToString::to_string)).collect()
}

fn rename(value: &mut Value, renamed: &BTreeMap<String, String>) {
    match value {
        Value::String(text) => renamed.get(text).into_iter().for_each(|new| text.clone_from(new)),
        Value::Array(items) => items.iter_mut().for_each(|item| rename(item, renamed)),
        Value::Object(fields) => fields.values_mut().for_each(|field| rename(field, renamed)),
        _ => {}
    }
}
