//! All that the page shows of one run.

use std::collections::BTreeSet;

use asof_gateway::{
    Settings,
    trace::{Act, Body, Entry},
};
use asof_policies::Instant;
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    places::{How, Touch},
    steps::{self, Step, excerpt},
};
use crate::{
    score::{Requirement, RunResult, requirements},
    text,
};

/// In characters.
const LONGEST_TEXT: usize = 8000;
const LONGEST_OUTPUT: usize = 2000;

#[derive(Serialize)]
pub(super) struct Details<'a> {
    result: &'a RunResult,
    pub(super) prompt: &'a str,
    pub(super) actor: &'a str,
    role: &'a Value,
    as_of: Instant,
    settings: &'a Settings,
    /// `null` in a recording, which knows no policy.
    open: &'a Value,
    /// Those that the brief names as holding events, open or not.
    subsystems: BTreeSet<&'a str>,
    required: Vec<Requirement>,
    /// Records that came with the brief, and required ones that the run never fetched.
    records: Vec<Touch<'a>>,
    answer: Option<String>,
    /// Only with `--keys`.
    expected: Option<String>,
    steps: Vec<Step<'a>>,
    stdout: String,
    stderr: String,
}

impl<'a> Details<'a> {
    /// `None` if the trace has no start.
    pub(super) fn of(result: &'a RunResult, trace: &'a [Entry], with_key: bool) -> Option<Self> {
        let Body::Start(start) = &trace.first()?.body else { return None };
        let (mut answer, mut process) = (None, &Value::Null);
        for entry in trace {
            match &entry.body {
                Body::Call(call) => {
                    if let Some(Act::Submit { answer: given }) = &call.act {
                        answer = Some(given);
                    }
                }
                Body::Process { process: report } => process = report,
                _ => {}
            }
        }
        let (brief, required) = (&start.brief, requirements(trace));
        let given =
            list(&brief["records"]).filter_map(|one| Touch::of(&one["artifact"], How::Given));
        let missed =
            required.iter().filter(|due| !due.met).filter_map(|due| due.artifact.as_deref());
        let records =
            given.chain(missed.map(|id| Touch::named(id.to_owned(), How::Missed))).collect();
        let written_in = brief["written_in"].as_object().into_iter().flat_map(|map| map.values());
        Some(Self {
            result,
            prompt: brief["prompt"].as_str().unwrap_or_default(),
            actor: &start.actor,
            role: &brief["role"],
            as_of: start.as_of,
            settings: &start.settings,
            open: &brief["subsystems"],
            subsystems: written_in.flat_map(list).filter_map(Value::as_str).collect(),
            required,
            records,
            answer: answer.map(|answer| excerpt(answer, LONGEST_TEXT)),
            expected: with_key.then(|| expected(&start.key)).flatten(),
            steps: steps::of(trace, start, result),
            stdout: tail(&process["stdout"]),
            stderr: tail(&process["stderr"]),
        })
    }

    pub(super) fn touches(&self) -> impl Iterator<Item = &Touch<'a>> + Clone {
        self.records.iter().chain(self.steps.iter().flat_map(|step| &step.records))
    }
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn expected(key: &Value) -> Option<String> {
    let answer = key.get("answer")?;
    Some(match key.get("expect") {
        Some(checks) => excerpt(&json!({"answer": answer, "expect": checks}), LONGEST_TEXT),
        None => excerpt(answer, LONGEST_TEXT),
    })
}

/// The end of what was printed, where the cause of a crash is.
fn tail(stream: &Value) -> String {
    let backwards: String = stream.as_str().unwrap_or_default().chars().rev().collect();
    text::clip(&backwards, LONGEST_OUTPUT).chars().rev().collect()
}
