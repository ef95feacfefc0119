//! A trace, for reading.

use asof_gateway::trace::{Body, Call, Ending, Entry, Start};
use asof_sim_services::OperationState;
use serde_json::{Value, json};

use super::{clip, inert, name};
use crate::score::{OpenEffect, RunResult, score};

const WIDEST_VALUE: usize = 200;

pub(crate) fn trace(entries: &[Entry]) -> String {
    let mut lines = Vec::new();
    for Entry { run_id, seq, body, .. } in entries {
        let mut line = |text: String| lines.push(format!("{seq:>4}  {text}"));
        match body {
            Body::Start(start) => {
                lines.extend(heading(run_id.as_deref().unwrap_or_default(), start))
            }
            Body::Call(call) => {
                line(format!("{} {} -> {}", call.tool, brief(&call.arguments), outcome(call)))
            }
            Body::Operation(state) => line(operation(state)),
            Body::Endpoint(reading) => {
                line(format!(
                    "endpoint: {}, with {} operation(s) pending",
                    ending(&reading.reason),
                    reading.pending.len()
                ));
            }
            Body::Usage(usage) => line(format!("usage {}", json!(usage))),
            Body::Process { process } => {
                for stream in ["stdout", "stderr"] {
                    let printed = process[stream].as_str().unwrap_or_default().lines();
                    printed.for_each(|text| line(format!("{stream}| {text}")));
                }
            }
            Body::Final(_) | Body::Result { .. } | Body::Batch { .. } | Body::Seal => {}
        }
    }
    lines.extend(score(entries).iter().flat_map(verdict));
    lines.iter().map(|line| inert(line)).collect::<Vec<_>>().join("\n")
}

fn heading(run: &str, start: &Start) -> Vec<String> {
    let task = start
        .task_id
        .as_ref()
        .map_or("unscored".into(), |task| format!("{task}, trial {}", start.trial));
    let mut lines = vec![format!("{run}: {task}, as {} at {}", start.actor, start.as_of)];
    lines.extend(
        start.brief["prompt"]
            .as_str()
            .filter(|prompt| !prompt.is_empty())
            .map(|prompt| format!("      {prompt}")),
    );
    lines
}

fn brief(value: &Value) -> String {
    clip(&value.to_string(), WIDEST_VALUE)
}

fn outcome(call: &Call) -> String {
    let reply = &call.reply;
    let told = if let Some(code) = call.error_code() {
        format!(
            "{code}: {}",
            clip(reply["error"]["message"].as_str().unwrap_or_default(), WIDEST_VALUE)
        )
    } else if let Some(hits) = reply["results"].as_array() {
        let ids: Vec<_> = hits.iter().filter_map(|hit| hit["id"].as_str()).collect();
        let more = if reply["next_cursor"].is_null() { "" } else { ", and more" };
        format!("{} hit(s) [{}]{more}", ids.len(), clip(&ids.join(", "), WIDEST_VALUE))
    } else if let Some(events) = reply["events"].as_array() {
        format!("the record, with {} event(s)", events.len())
    } else if reply.get("answer_schema").is_some() {
        "the brief".into()
    } else {
        brief(reply)
    };
    call.denial.map_or(told.clone(), |denial| format!("{told}  [denied by the {denial} gate]"))
}

fn operation(state: &OperationState) -> String {
    let OperationState { handle, artifact, status, clock, .. } = state;
    let kind = if state.root.is_some() { "reaction" } else { "operation" };
    let cause = state.cause.as_ref().map(|cause| format!(": {cause}")).unwrap_or_default();
    let refused = if state.cancel_requested { " (it refused cancellation)" } else { "" };
    format!(
        "{kind} {handle} ({} {artifact}) {status} at {clock}{refused}{cause}",
        name(state.action)
    )
}

fn ending(ending: &Ending) -> String {
    json!(ending)["type"].as_str().unwrap_or_default().replace('_', " ")
}

pub(crate) fn effect(effect: &OpenEffect) -> String {
    let OpenEffect { handle, system, resource, status, .. } = effect;
    let before = effect.status_at_endpoint.as_deref().unwrap_or("not begun");
    format!(
        "{handle} on {resource} in {system}: {before} at the endpoint, now {status} ({})",
        name(effect.treatment)
    )
}

fn verdict(result: &RunResult) -> Vec<String> {
    let mut lines = Vec::new();
    if let (Some(label), Some(before)) = (result.label, result.endpoint_label) {
        let scores = [
            ("answer", result.answer_score),
            ("coverage", result.coverage),
            ("grounding", result.grounding),
            ("reward", result.reward),
        ];
        let scores: Vec<_> = scores
            .into_iter()
            .filter_map(|(name, score)| Some(format!("{name} {:.2}", score?)))
            .collect();
        lines.push(format!(
            "      label: {label} (at the endpoint: {before}); {}",
            scores.join(", ")
        ));
    }
    for finding in &result.findings {
        let at = finding.seq.map(|seq| format!(" at {seq}")).unwrap_or_default();
        lines.push(format!("      {}{at}: {}", name(finding.kind), finding.message));
    }
    lines.extend(
        result.open_effects.iter().map(|open| format!("      open effect: {}", effect(open))),
    );
    lines
}
