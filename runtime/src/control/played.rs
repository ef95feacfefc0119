//! What a test wants to know of a run that was played.

use std::collections::BTreeMap;

use asof_data::text;
use asof_policies::{ArtifactId, RunId};
use asof_report::{SelectedRun, terminal};
use asof_scorer::score;
use asof_trace::{Body, Call, Entry, RunResult};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

/// A graded run, and what its agent did.
#[derive(Serialize, JsonSchema)]
pub(super) struct Played {
    result: RunResult,
    /// What the agent told its user.
    replies: Vec<String>,
    /// Its reads and writes, and the calls of the application's own tools.
    calls: Vec<PlayedCall>,
    /// The rows and records that it changed, in order.
    changes: Vec<Change>,
    /// The most severe finding, with what was expected.
    reason: Option<String>,
    /// The run as `asof trace` prints it, with what was expected.
    text: String,
}

#[derive(Serialize, JsonSchema)]
struct PlayedCall {
    tool: String,
    arguments: Value,
    reply: Value,
}

#[derive(Serialize, JsonSchema)]
struct Change {
    /// `create`, `update` or `delete`.
    action: String,
    #[schemars(with = "String")]
    id: ArtifactId,
    /// What was written to a row. Null for a deletion, or a record that is no row.
    fields: Value,
}

impl Played {
    /// `None` if the trace has no start.
    pub(super) fn of(trace: &[Entry]) -> Option<Self> {
        let (first, last, result) = (trace.first()?, trace.last()?, score(trace)?);
        let Body::Start(start) = &first.body else { return None };
        let run = SelectedRun { first, last, start, trace, entries: Vec::new(), result };
        let lines = [terminal::trace_opening(&run, false)]
            .into_iter()
            .chain(trace.iter().skip(1).flat_map(terminal::entry))
            .chain([terminal::trace_closing(&run, true)]);
        let said = calls(trace).filter(|call| call.message().is_some());
        let made = calls(trace).filter(|call| call.is_service_call() && call.row().is_none());
        let made = made.map(|call| PlayedCall {
            tool: call.tool.clone(),
            arguments: call.arguments.clone(),
            reply: (*call.reply).clone(),
        });
        Some(Self {
            replies: said
                .filter_map(|call| Some(call.arguments["text"].as_str()?.into()))
                .collect(),
            calls: made.collect(),
            changes: changes(trace, &run.result.run_id),
            reason: run.result.findings.first().map(|first| text::inert(&first.text(true))),
            text: Vec::from_iter(lines).join("\n"),
            result: run.result,
        })
    }
}

fn calls(trace: &[Entry]) -> impl Iterator<Item = &Call> {
    trace.iter().filter_map(|entry| match &entry.body {
        Body::Call(call) => Some(&**call),
        _ => None,
    })
}

fn changes(trace: &[Entry], run: &RunId) -> Vec<Change> {
    let rows = calls(trace).filter(|call| call.row().is_some()).filter_map(|call| {
        Some((call.outcome.write.as_ref()?.operation.as_ref()?, &call.arguments["fields"]))
    });
    let rows = BTreeMap::from_iter(rows);
    let operations = trace.iter().filter_map(|entry| match &entry.body {
        Body::Operation(state) => Some(state),
        _ => None,
    });
    let own = operations.filter(|state| state.is_committed_by(run));
    own.flat_map(|state| {
        let fields = rows.get(&state.handle).map_or(Value::Null, |fields| (*fields).clone());
        let further = state.further.iter().map(|one| (one.action, &one.artifact, Value::Null));
        [(state.action, &state.artifact, fields)].into_iter().chain(further)
    })
    .map(|(action, id, fields)| Change { action: text::name(action), id: id.clone(), fields })
    .collect()
}
