//! A trace, for reading.

use asof_gateway::{
    payloads,
    trace::{Body, Call, Ending, Entry, Start},
};
use asof_sim_services::OperationState;
use serde_json::{Value, json};

use super::{clip, inert, name};
use crate::{
    export::Exported,
    score::{OpenEffect, RunResult},
};

const WIDEST_VALUE: usize = 200;

pub(crate) fn trace(run: &Exported<'_>, with_key: bool) -> String {
    let mut lines = vec![inert(&format!("{}: {}", run.result.run_id, heading(run.start)))];
    let prompt = run.start.brief["prompt"].as_str().filter(|prompt| !prompt.is_empty());
    let key = with_key.then(|| format!("key: {}", run.start.key));
    let aside = |text: String| format!("      {}", inert(&text));
    lines.extend(prompt.map(String::from).into_iter().chain(key).map(aside));
    lines.extend(run.entries.iter().filter(|entry| entry.seq > 0).flat_map(|one| entry(one)));
    lines.extend(verdict(&run.result).into_iter().map(aside));
    lines.join("\n") + "\n"
}

pub(crate) fn entry(Entry { seq, body, .. }: &Entry) -> Vec<String> {
    let lines = match body {
        Body::Start(start) => vec![heading(start)],
        Body::Call(call) => {
            vec![format!("{} {} -> {}", call.tool, brief(&call.arguments), outcome(call))]
        }
        Body::Operation(state) => vec![operation(state)],
        Body::Endpoint(reading) => {
            vec![format!(
                "endpoint: {}, with {} operation(s) pending",
                ending(&reading.reason),
                reading.pending.len()
            )]
        }
        Body::Intent(intent) => {
            vec![format!("passing on {} {}", intent.tool, brief(&intent.arguments))]
        }
        Body::Exchange { method, reply, .. } => vec![format!("{method} -> {}", brief(reply))],
        Body::UpstreamError { upstream, message } => {
            vec![format!("error from {upstream}: {message}")]
        }
        Body::Usage(usage) => vec![format!("usage {}", json!(usage))],
        Body::Process { process } => {
            let printed = |stream| {
                process[stream]
                    .as_str()
                    .unwrap_or_default()
                    .lines()
                    .map(move |text| format!("{stream}| {text}"))
            };
            printed("stdout").chain(printed("stderr")).collect()
        }
        Body::Final(_) | Body::Result { .. } | Body::Batch { .. } | Body::Seal => Vec::new(),
    };
    lines.iter().map(|line| format!("{seq:>4}  {}", inert(line))).collect()
}

fn heading(start: &Start) -> String {
    let what = match (&start.task_id, &start.recorded) {
        (Some(task), _) => format!("{task}, trial {}", start.trial),
        (None, Some(server)) => format!("a recording of {server}"),
        (None, None) => "unscored".into(),
    };
    format!("{what}, as {} at {}", start.actor, start.as_of)
}

fn brief(value: &Value) -> String {
    clip(&value.to_string(), WIDEST_VALUE)
}

fn outcome(call: &Call) -> String {
    let reply = &*call.reply;
    let told = if call.live().is_some() && call.error_code().is_none() {
        live_reply(reply)
    } else if let Some(code) = call.error_code() {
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
    let withheld = call.live().into_iter().flat_map(|live| &live.withheld).map(|one| {
        let why =
            one.denial.map_or("its pointers miss".into(), |denial| format!("the {denial} gate"));
        format!("  [out of bounds: {}, {why}]", one.id.as_deref().unwrap_or("a record"))
    });
    let told = told + &clip(&withheld.collect::<String>(), 2 * WIDEST_VALUE);
    call.denial.map_or(told.clone(), |denial| format!("{told}  [denied by the {denial} gate]"))
}

/// A recorded result is shown without its envelope, in which JSON is escaped text.
fn live_reply(reply: &Value) -> String {
    let content = payloads(reply).into_iter().next().or(reply.pointer("/content/0/text").cloned());
    let lead = if reply["isError"] == true { "error: " } else { "" };
    format!("{lead}{}", brief(content.as_ref().unwrap_or(reply)))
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

pub(crate) fn ending(ending: &Ending) -> String {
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
        lines.push(format!("label: {label} (at the endpoint: {before}); {}", scores.join(", ")));
    }
    for finding in &result.findings {
        let at = finding.seq.map(|seq| format!(" at {seq}")).unwrap_or_default();
        lines.push(format!("{}{at}: {}", name(finding.kind), finding.message));
    }
    lines.extend(result.open_effects.iter().map(|open| format!("open effect: {}", effect(open))));
    lines
}
